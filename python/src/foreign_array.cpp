#include "foreign_array.hpp"

#include <algorithm>
#include <bit>

#include "library.hpp"

namespace pixfuse::python {
namespace {

using namespace nb::literals;

std::shared_ptr<void> share(nb::object object) {
    return std::make_shared<nb::object>(std::move(object));
}

/// Without `strides`, the array is C-contiguous.
template <class Number>
void set_axes(ArrayView& array, int rank, const Number* extents, const Number* strides, std::int64_t unit) {
    array.rank = rank;
    std::uint64_t packed = array.item_bytes;
    for (int axis = std::min(rank, max_rank) - 1; axis >= 0; --axis) {
        array.extents[axis] = extents[axis];
        // Unsigned, as some producers divide a negative stride by the item's size without its sign.
        array.strides[axis] = static_cast<std::int64_t>(
            strides != nullptr ? static_cast<std::uint64_t>(strides[axis]) * unit : packed);
        packed *= extents[axis];
    }
}

/// Makes the current stream wait for what the library has queued so far.
void follow_library(ForeignArray& array, const ArrayLibrary& library) {
    array.library = &library;
    array.home = library.current_stream(array.device);
    if (library.name == ArrayLibrary::Name::torch) follow_current_stream_of(library);
    array.ready_on = threads_stream(array.device);
    if (array.ready_on->captured != nullptr || array.ready_on->is(array.device, *array.home)) return;
    const StreamRef home = borrow_stream(*array.home, array.device);
    detail::Ordering ordering;
    ordering.add(home->stream);
    without_gil([&] { ordering.precede(array.ready_on->stream); });
}

Element element_of_format(std::string_view format) {
    if (format == "Zf" || format == "Zd") return Element::complex;
    if (format.size() != 1) return Element::other;
    const auto is_in = [&](std::string_view codes) {
        return codes.find(format[0]) != std::string_view::npos;
    };
    if (is_in("bhilqn")) return Element::signed_integer;
    if (is_in("BHILQN")) return Element::unsigned_integer;
    if (is_in("efd")) return Element::real;
    return format[0] == '?' ? Element::boolean : Element::other;
}

/// By the letter that NumPy has for it.
Element element_of_letter(char kind) {
    return static_cast<Element>(std::string_view("iufcb").find(kind) + 1);  // In Element's order.
}

bool is_swapped(char order) {
    return std::endian::native == std::endian::little ? order == '>' || order == '!' : order == '<';
}

std::optional<ForeignArray> from_buffer(nb::handle object) {
    struct HeldView {
        Py_buffer view{};
        ~HeldView() { PyBuffer_Release(&view); }
    };
    if (PyObject_CheckBuffer(object.ptr()) == 0) return {};
    auto held = std::make_shared<HeldView>();
    const Py_buffer& view = held->view;
    if (PyObject_GetBuffer(object.ptr(), &held->view, PyBUF_RECORDS_RO) != 0) {
        PyErr_Clear();  // The array may be on a GPU.
        return {};
    }
    ForeignArray array{{.data = view.buf, .item_bytes = view.itemsize, .read_only = view.readonly != 0}};
    std::string_view format = view.format != nullptr ? view.format : "B";
    if (format.find_first_of("@=<>!") == 0) {
        array.swapped = is_swapped(format[0]) && view.itemsize > 1;
        format.remove_prefix(1);
    }
    array.element = element_of_format(format);
    set_axes(array, view.ndim, view.shape, view.strides, 1);
    array.owner = std::move(held);
    return array;
}

Device device_of(std::string_view operation, int type, int index) {
    if (type == kDLCUDA || type == kDLCUDAManaged) return Device::cuda(index);
    if (type != kDLCPU && type != kDLCUDAHost) {
        refuse_type(operation, "the array is on neither the CPU nor a CUDA GPU (its DLPack device type is " +
                                   std::to_string(type) + ")");
    }
    return Device::cpu();
}

ArrayView from_tensor(std::string_view operation, const DLTensor& tensor, std::uint64_t flags) {
    ArrayView array{
        .data = static_cast<std::byte*>(tensor.data) + tensor.byte_offset,
        .item_bytes = tensor.dtype.bits / 8,
        .read_only = (flags & (DLPACK_FLAG_BITMASK_READ_ONLY | DLPACK_FLAG_BITMASK_IS_COPIED)) != 0,
        .device = device_of(operation, tensor.device.device_type, tensor.device.device_id)};
    switch (tensor.dtype.code) {
        case kDLInt: array.element = Element::signed_integer; break;
        case kDLUInt: array.element = Element::unsigned_integer; break;
        case kDLFloat: array.element = Element::real; break;
        case kDLBfloat: array.element = Element::brain_float; break;
        case kDLComplex: array.element = Element::complex; break;
        case kDLBool: array.element = Element::boolean; break;
        default: break;
    }
    if (tensor.dtype.lanes != 1) array.element = Element::other;
    set_axes(array, tensor.ndim, tensor.shape, tensor.strides, array.item_bytes);
    return array;
}

std::optional<ForeignArray> from_exchange_api(std::string_view operation, nb::handle object,
                                              const ArrayLibrary& library) {
    DLManagedTensorVersioned* managed = nullptr;
    if (library.exchange->managed_tensor_from_py_object_no_sync(object.ptr(), &managed) != 0)
        throw nb::python_error();
    const auto release = [](DLManagedTensorVersioned* tensor) {
        if (tensor->deleter != nullptr) tensor->deleter(tensor);
    };
    std::shared_ptr<DLManagedTensorVersioned> owner(managed, release);
    ForeignArray array{from_tensor(operation, managed->dl_tensor, managed->flags), std::move(owner)};
    if (array.element == Element::complex) return {};  // Only __dlpack__ refuses a lazily conjugated tensor.
    if (array.device.is_cuda()) follow_library(array, library);
    return array;
}

/// By its attributes, which is several times quicker than either protocol.
ArrayView from_cupy(nb::handle object) {
    struct Known {
        nb::object dtype;
        Element element;
        std::int64_t item_bytes;
        bool swapped;
    };
    constexpr std::size_t most_known = 16;
    static auto& known = *new std::vector<Known>;
    const nb::object dtype = attribute<"dtype">(object);
    auto type = std::ranges::find_if(known, [&](const Known& each) { return each.dtype.is(dtype); });
    if (type == known.end()) {
        Known fresh{dtype, element_of_letter(text_of(dtype.attr("kind"))[0]),
                    nb::cast<std::int64_t>(dtype.attr("itemsize")), !nb::cast<bool>(dtype.attr("isnative"))};
        if (known.size() == most_known) known.pop_back();
        type = known.insert(known.end(), std::move(fresh));
    }
    ArrayView array{.element = type->element, .item_bytes = type->item_bytes, .swapped = type->swapped};

    const nb::object memory = attribute<"data">(object);
    array.data = PyLong_AsVoidPtr(attribute<"ptr">(memory).ptr());
    array.device = Device::cuda(nb::cast<int>(attribute<"device_id">(memory)));
    const nb::object extents = attribute<"shape">(object);
    array.rank = static_cast<int>(nb::len(extents));
    const int known_axes = std::min(array.rank, max_rank);
    for (int axis = 0; axis < known_axes; ++axis)
        array.extents[axis] = PyLong_AsLongLong(peek(extents, axis).ptr());
    if (attribute<"_c_contiguous">(object).ptr() == Py_True) {
        const auto packed = array.extents;
        set_axes<std::int64_t>(array, array.rank, packed.data(), nullptr, 1);
        return array;
    }
    const nb::object strides = attribute<"strides">(object);
    for (int axis = 0; axis < known_axes; ++axis)
        array.strides[axis] = PyLong_AsLongLong(peek(strides, axis).ptr());
    return array;
}

ForeignArray from_dlpack(std::string_view operation, nb::handle object, const ArrayLibrary& library) {
    const nb::object place = object.attr("__dlpack_device__")();
    const Device device = device_of(operation, nb::cast<int>(place[0]), nb::cast<int>(nb::int_(place[1])));
    const StreamRef bound =
        device.is_cuda() && !library.has_current_stream() ? threads_stream(device) : nullptr;
    nb::object stream = nb::none();
    if (device.is_cuda())
        stream = bound && bound->captured == nullptr ? nb::int_(to_protocol(bound->handle)) : nb::int_(-1);

    nb::object capsule;
    try {
        capsule = object.attr("__dlpack__")("stream"_a = stream, "max_version"_a = nb::make_tuple(1, 0));
    } catch (const nb::python_error& error) {
        if (!error.matches(PyExc_TypeError)) throw;
        capsule = object.attr("__dlpack__")("stream"_a = stream);
    }

    // The capsule stays unconsumed, so it calls the deleter when we let go of it.
    ForeignArray array;
    if (PyCapsule_IsValid(capsule.ptr(), capsule_name<DLManagedTensorVersioned>) != 0) {
        const auto* managed = static_cast<const DLManagedTensorVersioned*>(
            PyCapsule_GetPointer(capsule.ptr(), capsule_name<DLManagedTensorVersioned>));
        if (managed->version.major != 1)
            refuse_type(operation, "DLPack " + std::to_string(managed->version.major) + " is not supported");
        array = {from_tensor(operation, managed->dl_tensor, managed->flags), share(capsule)};
    } else {
        const auto* managed = static_cast<const DLManagedTensor*>(
            PyCapsule_GetPointer(capsule.ptr(), capsule_name<DLManagedTensor>));
        if (managed == nullptr) throw nb::python_error();
        array = {from_tensor(operation, managed->dl_tensor, 0), share(capsule)};
    }
    array.ready_on = bound;
    if (bound) array.producer = nb::borrow(object);
    if (device.is_cuda() && !bound) follow_library(array, library);
    return array;
}

ForeignArray from_cuda_array_interface(std::string_view operation, nb::handle object, nb::handle interface) {
    const auto field = [&](const char* name) { return interface.attr("get")(name); };
    if (!field("mask").is_none()) refuse_type(operation, "masked arrays are not supported");
    const std::string type = text_of(interface["typestr"]);
    const auto address = nb::cast<std::uintptr_t>(interface["data"][0]);
    ForeignArray array{{.data = reinterpret_cast<void*>(address),  // NOLINT(performance-no-int-to-ptr)
                        .item_bytes = std::stoi(type.substr(2)),
                        .read_only = static_cast<bool>(nb::bool_(interface["data"][1])),
                        .device = Device::cuda(nb::cast<int>(support("gpu_of_pointer")(address)))},
                       share(nb::borrow(object))};
    array.swapped = is_swapped(type[0]) && array.item_bytes > 1;
    array.element = element_of_letter(type[1]);

    const auto numbers = [](nb::handle sequence) {
        std::vector<std::int64_t> values;
        for (const nb::handle item : sequence) values.push_back(nb::cast<std::int64_t>(item));
        return values;
    };
    const auto extents = numbers(interface["shape"]);
    const auto strides = field("strides").is_none() ? std::vector<std::int64_t>() : numbers(field("strides"));
    if (!strides.empty() && strides.size() != extents.size())
        refuse_value(operation, "the array's shape and strides differ in length");
    set_axes(array, static_cast<int>(extents.size()), extents.data(),
             strides.empty() ? nullptr : strides.data(), 1);

    if (const nb::object stream = field("stream"); !stream.is_none()) {
        const auto number = nb::cast<StreamHandle>(stream);
        if (number == 0) refuse_value(operation, "__cuda_array_interface__ may not name stream 0");
        array.guest = borrow_stream(from_protocol(number), array.device);
    }
    return array;
}

std::optional<ForeignArray> from_library(std::string_view operation, nb::handle object,
                                         const ArrayLibrary& library) {
    if (const auto view = ArrayView::glimpse(operation, object, library)) {
        ForeignArray array{*view, share(nb::borrow(object))};
        if (array.device.is_cuda()) follow_library(array, library);
        return array;
    }
    if (library.exchange != nullptr) {
        if (auto array = from_exchange_api(operation, object, library)) return array;
    }
    // The array interface is the better of the two if only it can tell us the producer's stream.
    if (!library.has_current_stream()) {
        const nb::object interface = nb::getattr(object, "__cuda_array_interface__", nb::none());
        if (!interface.is_none() &&
            (!nb::hasattr(object, "__dlpack__") || !interface.attr("get")("stream").is_none()))
            return from_cuda_array_interface(operation, object, interface);
        if (nb::hasattr(object, "__array_interface__")) {
            const nb::object converted = support("as_numpy")(object);
            auto array = from_buffer(converted);
            return array ? array : ForeignArray{{.rank = nb::cast<int>(converted.attr("ndim"))}};
        }
    }
    if (nb::hasattr(object, "__dlpack__")) return from_dlpack(operation, object, library);
    return {};
}

}  // namespace

std::optional<ArrayView> ArrayView::glimpse(std::string_view operation, nb::handle object,
                                            const ArrayLibrary& library) {
    if (library.name == ArrayLibrary::Name::cupy) return from_cupy(object);
    if (library.name != ArrayLibrary::Name::torch || library.exchange == nullptr) return {};
    DLTensor view;
    if (library.exchange->dltensor_from_py_object_no_sync(object.ptr(), &view) != 0) throw nb::python_error();
    if (view.dtype.code == kDLComplex) return {};
    return from_tensor(operation, view, 0);
}

std::optional<ForeignArray> ForeignArray::of(std::string_view operation, nb::handle object) {
    const ArrayLibrary& library = ArrayLibrary::of(object);
    if (library.is_masked)
        refuse_type(operation, "masked arrays are not supported; pass filled(), or `data` and a mask");
    if (library.name == ArrayLibrary::Name::other) {
        if (auto array = from_buffer(object)) return array;
    }
    auto array = from_library(operation, object, library);
    if (array) array->is_tensor = library.name == ArrayLibrary::Name::torch;
    return array;
}

}  // namespace pixfuse::python
