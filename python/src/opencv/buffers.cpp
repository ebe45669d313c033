#include <nanobind/stl/string.h>
#include <pixfuse/opencv/detail/platform.hpp>
#include <pixfuse/opencv/detail/queue.hpp>

#include "bindings.hpp"
#include "laziness.hpp"
#include "opencv/outcome.hpp"

// What GpuMat, HostMem, Stream and DeviceInfo are made of.
namespace pixfuse::python {
namespace {

Type type_of(int depth, int channels) {
    return {static_cast<Depth>(depth), channels};
}

Image image_of(const Mat& mat) {
    return {mat, std::make_shared<Buffer>(mat)};
}

std::uintptr_t address_of(const Image& image) {
    return reinterpret_cast<std::uintptr_t>(detail::address_of(image.mat));
}

/// For the program's own kernels, which we can't see.
std::uintptr_t expose(const Image& image) {
    Buffer& buffer = *image.buffer;
    protect_readers(image.buffer);
    buffer.is_exposed = true;
    buffer.hand_to(nullptr);
    if (buffer.on_gpu()) buffer.keep_guest(default_stream(image.mat.device()));
    return address_of(image);
}

void bind_slot(nb::module_& m) {
    nb::class_<Slot>(m, "Slot")
        .def("__init__",
             [](Slot* self, bool pinned) {
                 new (self) Slot{{}, pinned ? Memory::pinned : Memory::device};
             })
        .def_prop_rw(
            "_mat", [](const Slot& self) { return self.image ? nb::cast(Image(*self.image)) : nb::none(); },
            [](Slot& self, const Image* image) {
                self.image = image != nullptr ? std::optional(*image) : std::nullopt;
            },
            nb::arg().none());

    m.def("allocate", [](int rows, int columns, int depth, int channels, bool pinned, bool continuous) {
        return image_of(without_gil([&] {
            return rules::allocate({columns, rows}, type_of(depth, channels),
                                   pinned ? Memory::pinned : Memory::device, continuous);
        }));
    });
    m.def("borrow", [](std::uintptr_t address, int rows, int columns, int depth, int channels,
                       std::size_t step) {
        // NOLINTNEXTLINE(performance-no-int-to-ptr)
        void* const data = reinterpret_cast<void*>(address);
        const Mat wrapped = Mat::wrap(data, {columns, rows}, type_of(depth, channels), step, Memory::device,
                                      without_gil(rules::current_device));
        Image image = image_of(detail::with_owner(wrapped, nullptr, {}));  // So that its users are known.
        image.buffer->is_exposed = true;
        return image;
    });
    m.def("reshape", [](const Image& image, int rows, int columns, int channels) {
        return Image(image.mat.reshape({columns, rows}, channels), image.buffer);
    });
    m.def(
        "channels",
        [](Given<Mat> image) {
            Call call("polar");
            return image.read(call).channels();
        },
        nb::arg().none());
    m.def("whole", [](const Image& image) { return Image(image.buffer->pixels, image.buffer); });
    m.def("address", address_of);
    m.def("expose", expose);
    m.def("header", [](const Image& image) {
        image.buffer->is_stream_ordered = true;
        return share_with_numpy(image);
    });
    m.def("step", [](const Image& image) { return image.mat.step(); });
    m.def("continuous", [](const Image& image) { return image.mat.continuous(); });
}

void bind_platform(nb::module_& m) {
    const nb::call_guard<WithoutGil> released;
    m.def("make_stream", [](std::size_t flags) {
        return StreamObject{std::make_shared<BoundStream>(
            without_gil([&] { return rules::CvStream::create(flags).native(); }))};
    });
    m.def("null_stream", [] { return StreamObject{null_stream()}; });
    m.def("block", [](const StreamObject& null) {
        if (null_calls_block(*null.bound))
            without_gil([&] { rules::as_null_call(null.bound->stream, {}, [] {}); });
    });
    m.def("gpu_count", rules::gpu_count, released);
    m.def(
        "current_device", [] { return rules::current_device().index(); }, released);
    m.def("set_device", rules::set_device, released);
    m.def(
        "device_at", [](int number) { return to_string(rules::device_at(number)); }, released);
    m.def(
        "device_name", [](int number) { return rules::device_facts(number).name; }, released);
    m.def(
        "total_bytes", [](int number) { return rules::device_facts(number).total_bytes; }, released);
    m.def("free_bytes", rules::free_bytes, released);
    m.def("attribute", rules::attribute, released);
    // NOLINTBEGIN(performance-no-int-to-ptr)
    m.def(
        "pin",
        [](std::uintptr_t address, std::size_t bytes) {
            rules::pin(reinterpret_cast<void*>(address), bytes);
        },
        released);
    m.def(
        "unpin", [](std::uintptr_t address) { rules::unpin(reinterpret_cast<void*>(address)); }, released);
    // NOLINTEND(performance-no-int-to-ptr)
}

}  // namespace

void bind_buffers(nb::module_& module) {
    bind_slot(module);
    bind_platform(module);
}

}  // namespace pixfuse::python
