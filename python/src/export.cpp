#include <algorithm>

#include "bindings.hpp"
#include "dlpack.hpp"
#include "laziness.hpp"
#include "parameters.hpp"
#include "submission.hpp"

// Lending a Mat to other libraries.
namespace pixfuse::python {
namespace {

using namespace nb::literals;

struct StridedShape : Shape {
    explicit StridedShape(const Image& image) : Shape(image), strides(in_order(image.strides())) {
        auto packed = static_cast<std::int64_t>(image.element_bytes());
        for (int axis = rank; axis-- > 0; packed *= extents[axis])
            is_contiguous &= extents[axis] <= 1 || strides[axis] == packed;
        is_contiguous |= packed == 0;
    }

    AxisNumbers strides;  ///< In bytes.
    bool is_contiguous = true;
};

/// While it lives, another library has an array in the memory, and may write that.
class Loan {
public:
    explicit Loan(BufferRef buffer) : buffer_(std::move(buffer)) { ++buffer_->loans; }
    Loan(const Loan&) = delete;
    Loan& operator=(const Loan&) = delete;
    ~Loan() { --buffer_->loans; }

private:
    BufferRef buffer_;
};

/// Comes before any export, and before the waits for it.
void prepare_loan(const BufferRef& buffer) {
    Tracing::check_not_tracing();
    Tracing::current() != nullptr ? protect_recorded_readers(buffer, {}) : protect_readers(buffer);
}

/// The streams that PyTorch and CuPy are on, which their objects keep valid.
std::vector<StreamRef> library_streams(Device device) {
    std::vector<StreamRef> streams;
    for (const nb::handle stream : support("current_streams")(device.index())) {
        const auto handle = nb::cast<StreamHandle>(support("stream_handle")(stream));
        streams.push_back(wrap_stream(from_protocol(handle), device, stream));
    }
    return streams;
}

void lend_to_stream(Buffer& buffer, nb::handle stream) {
    const Device device = buffer.pixels.device();
    const auto number = stream.is_none() ? 1 : nb::cast<std::int64_t>(stream);
    if (number == -1) return buffer.hand_to(nullptr);
    if (number <= 0) refuse_value("__dlpack__", text_of(stream) + " is no stream; the default stream is 1");
    const StreamHandle handle = from_protocol(number);
    // Only a stream that we can keep valid may be a guest.
    for (const StreamRef& bound :
         handle == 0 ? std::vector{default_stream(device)} : library_streams(device)) {
        if (bound->handle != handle) continue;
        buffer.hand_to(bound.get());
        return buffer.keep_guest(bound);
    }
    buffer.hand_to(borrow_stream(handle, device).get());
}

template <class Managed>
nb::object capsule_of(const Image& image, bool copied) {
    struct Export {
        explicit Export(const Image& lent) : layout(lent), loan(lent.buffer) {}

        Managed managed{};
        StridedShape layout;
        Loan loan;
    };
    auto loan = std::make_unique<Export>(image);
    const Depth depth = image.mat.depth();
    for (std::int64_t& stride : loan->layout.strides)
        stride /= static_cast<std::int64_t>(image.element_bytes());
    const auto code = image.is_bool()                             ? kDLBool
                      : depth == Depth::bf16                      ? kDLBfloat
                      : is_float(depth)                           ? kDLFloat
                      : depth == Depth::u8 || depth == Depth::u16 ? kDLUInt
                                                                  : kDLInt;
    const bool on_gpu = image.buffer->on_gpu();
    Managed& managed = loan->managed;
    managed.dl_tensor = {
        detail::address_of(image.mat),
        {on_gpu ? kDLCUDA : kDLCPU, on_gpu ? image.mat.device().index() : 0},
        loan->layout.rank,
        {static_cast<std::uint8_t>(code), static_cast<std::uint8_t>(8 * image.element_bytes()), 1},
        loan->layout.extents.data(),
        loan->layout.strides.data(),
        0};
    if constexpr (std::is_same_v<Managed, DLManagedTensorVersioned>) {
        managed.version = {1, 0};  // Nothing later is used.
        managed.flags = (image.buffer->read_only ? DLPACK_FLAG_BITMASK_READ_ONLY : 0) |
                        (copied ? DLPACK_FLAG_BITMASK_IS_COPIED : 0);
    } else if (image.buffer->read_only) {
        throw nb::buffer_error("__dlpack__: DLPack before 1.0 can't say that an array is read-only");
    }
    managed.manager_ctx = loan.get();
    managed.deleter = [](Managed* self) {
        if (!nb::is_alive() || Py_IsInitialized() == 0) return;
        const nb::gil_scoped_acquire gil;
        if (!gil.is_valid()) return;
        const nb::error_scope keeps_pending_error;
        delete static_cast<Export*>(self->manager_ctx);
    };
    nb::object capsule = checked(PyCapsule_New(&managed, capsule_name<Managed>, [](PyObject* self) {
        if (PyCapsule_IsValid(self, capsule_name<Managed>) == 0) return;  // A consumer has renamed it.
        auto* unused = static_cast<Managed*>(PyCapsule_GetPointer(self, capsule_name<Managed>));
        unused->deleter(unused);
    }));
    static_cast<void>(loan.release());
    return capsule;
}

nb::tuple dlpack_device(nb::pointer_and_handle<Value> self) {
    Device device = Device::cpu();
    if (const Image* image = instance<Image>(self.h); image == nullptr) {
        Uses uses;
        for (const Source& source : self.p->sources) add_once(uses.reads, source.buffer);
        device = stream_for(uses)->device();
    } else if (image->buffer->on_gpu()) {
        device = image->mat.device();
    }
    return nb::make_tuple(static_cast<int>(device.is_cuda() ? kDLCUDA : kDLCPU), device.index());
}

nb::object to_dlpack(nb::pointer_and_handle<Value> self, nb::handle stream, nb::handle max_version,
                     nb::handle dl_device, nb::handle copy) {
    Call call("__dlpack__");
    const bool moves = !dl_device.is_none() && !dl_device.equal(dlpack_device(self));
    if (moves && nb::cast<int>(dl_device[0]) != kDLCPU)
        throw nb::buffer_error("__dlpack__: an image is exported to its own device or to the CPU");
    const Image* image = instance<Image>(self.h);
    const bool copies = moves || image == nullptr || copy.ptr() == Py_True;
    if (copies && copy.ptr() == Py_False) throw nb::buffer_error("__dlpack__: this export needs a copy");

    nb::object fresh;
    if (copies) {
        if (image == nullptr && self.p->history.length > 0 && Tracing::current() == nullptr)
            compute(call.name, std::array{nb::borrow(self.h)});
        const Term value = call.whole_term(self.h);
        const bool to_host = moves || (image != nullptr && !image->buffer->on_gpu());
        const StreamRef bound = image != nullptr && !to_host ? threads_stream(image->mat.device()) : nullptr;
        if (to_host) call.fresh_memory = Memory::host;
        fresh = call.evaluate(value, {}, {}, bound);
        image = instance<Image>(fresh);
    }
    prepare_loan(image->buffer);
    if (image->buffer->on_gpu()) {
        lend_to_stream(*image->buffer, stream);
    } else {
        image->buffer->hand_to_host();
    }
    const bool versioned = !max_version.is_none() && nb::cast<int>(max_version[0]) >= 1;
    return versioned ? capsule_of<DLManagedTensorVersioned>(*image, copies)
                     : capsule_of<DLManagedTensor>(*image, copies);
}

nb::object cuda_array_interface(const Image& image) {
    Buffer& buffer = *image.buffer;
    if (!buffer.on_gpu()) throw nb::attribute_error("only a Mat on a GPU has __cuda_array_interface__");
    if (image.mat.depth() == Depth::bf16)
        throw nb::attribute_error("__cuda_array_interface__ has no bfloat16");
    prepare_loan(image.buffer);
    buffer.is_exposed = true;
    // Consumers don't say who they are, and some ignore the stream that we name.
    const StreamRef named = threads_stream(image.mat.device());
    const std::vector<StreamRef> streams = library_streams(image.mat.device());
    buffer.hand_to(named.get());
    for (const StreamRef& bound : streams) buffer.hand_to(bound.get());
    buffer.add_guest(named);
    for (const StreamRef& bound : streams) buffer.keep_guest(bound);

    const StridedShape layout(image);
    nb::dict interface;
    interface["version"] = 3;
    interface["shape"] = layout.tuple();
    interface["strides"] =
        layout.is_contiguous ? nb::object(nb::none()) : layout.for_each_axis(layout.strides);
    interface["typestr"] = numpy_dtype(image).attr("str");
    interface["data"] =
        nb::make_tuple(reinterpret_cast<std::uintptr_t>(detail::address_of(image.mat)), buffer.read_only);
    interface["stream"] = to_protocol(named->handle);
    return interface;
}

/// What a Py_buffer points to.
struct HostLoan {
    explicit HostLoan(const Image& image) : loan(image.buffer) {
        const StridedShape layout(image);
        std::ranges::copy(layout.extents, extents.begin());
        std::ranges::copy(layout.strides, strides.begin());
    }

    Loan loan;
    std::array<Py_ssize_t, max_rank> extents{};
    std::array<Py_ssize_t, max_rank> strides{};
};

void fill_view(nb::handle self, Py_buffer& view, int flags) {
    static constexpr std::array formats{"B", "b", "H", "h", "i", "f", "d", "e"};
    static double no_pixels = 0;
    const auto wants = [flags](int flag) { return (flags & flag) == flag; };
    const Image* image = instance<Image>(self);
    if (image == nullptr || (image->mat.memory() == Memory::device && !image->shares_with_host))
        throw nb::buffer_error("the Mat is in device memory; numpy() copies it");
    // torch.asarray would take the bytes for floats.
    if (!wants(PyBUF_FORMAT))
        throw nb::buffer_error("a Mat is not lent without its dtype; pass memoryview(mat)");
    const Mat& mat = image->mat;
    if (wants(PyBUF_WRITABLE) && image->buffer->read_only) throw nb::buffer_error("the Mat is read-only");
    if (wants(PyBUF_F_CONTIGUOUS)) throw nb::buffer_error("a Mat is not in Fortran order");
    if (mat.depth() == Depth::bf16) throw nb::buffer_error("the buffer protocol has no bfloat16");
    const StridedShape layout(*image);
    if (!layout.is_contiguous &&
        (!wants(PyBUF_STRIDES) || wants(PyBUF_C_CONTIGUOUS) || wants(PyBUF_ANY_CONTIGUOUS)))
        throw nb::buffer_error("the Mat's rows have gaps");
    prepare_loan(image->buffer);
    image->buffer->hand_to_host();

    auto* lent = new HostLoan(*image);
    view.buf = mat.empty() ? static_cast<void*>(&no_pixels) : detail::address_of(mat);
    view.obj = self.inc_ref().ptr();
    view.len = static_cast<Py_ssize_t>(mat.size().area() * size_of(mat.type()) * mat.items());
    view.itemsize = static_cast<Py_ssize_t>(image->element_bytes());
    view.readonly = image->buffer->read_only ? 1 : 0;
    view.ndim = wants(PyBUF_ND) ? layout.rank : 1;
    view.format = const_cast<char*>(image->is_bool()    ? "?"
                                    : image->is_int64() ? (sizeof(long) == 8 ? "l" : "q")
                                                        : formats[static_cast<int>(mat.depth())]);
    view.shape = wants(PyBUF_ND) && layout.rank > 0 ? lent->extents.data() : nullptr;
    view.strides = wants(PyBUF_STRIDES) && layout.rank > 0 ? lent->strides.data() : nullptr;
    view.suboffsets = nullptr;
    view.internal = lent;
}

int get_buffer(PyObject* self, Py_buffer* view, int flags) noexcept {
    try {
        fill_view(self, *view, flags);
        return 0;
    } catch (nb::python_error& error) {
        view->obj = nullptr;
        error.restore();
        return -1;
    } catch (const std::exception& error) {
        view->obj = nullptr;
        PyErr_SetString(PyExc_BufferError, error.what());
        return -1;
    }
}

void release_buffer(PyObject* /*self*/, Py_buffer* view) noexcept {
    delete static_cast<HostLoan*>(view->internal);
}

}  // namespace

nb::object share_with_numpy(Image image) {
    // First by itself, as the buffer protocol would turn its errors into BufferError.
    image.buffer->hand_to_host();
    image.shares_with_host = true;
    return support("view_as_numpy")(std::move(image));
}

const PyType_Slot* buffer_slots() {
    static const std::array<PyType_Slot, 3> slots{
        {{Py_bf_getbuffer, reinterpret_cast<void*>(get_buffer)},
         {Py_bf_releasebuffer, reinterpret_cast<void*>(release_buffer)},
         {0, nullptr}}};
    return slots.data();
}

void bind_export(nb::class_<Value>& expr, nb::class_<Image, Value>& mat) {
    expr.def(
        "__dlpack__", to_dlpack, nb::kw_only(), "stream"_a = nb::none(), "max_version"_a = nb::none(),
        "dl_device"_a = nb::none(), "copy"_a = nb::none(),
        "Lends a Mat's pixels, once `stream` has been made to wait for them. An Expr is computed first.");
    expr.def("__dlpack_device__", dlpack_device, nb::sig("def __dlpack_device__(self) -> tuple[int, int]"));
    mat.def_prop_ro("__cuda_array_interface__", cuda_array_interface);
}

}  // namespace pixfuse::python
