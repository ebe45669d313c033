#include <nanobind/stl/string.h>

#include "bindings.hpp"
#include "parameters.hpp"
#include "submission.hpp"

namespace pixfuse::python {
namespace {

using namespace nb::literals;
using MaybeDevice = Given<std::optional<Device>>;

void make_stream(StreamObject* self, MaybeDevice given) {
    Call call("Stream");
    const Device device = device_or_default(call, given);
    new (self) StreamObject{std::make_shared<BoundStream>(without_gil([&] { return Stream(device); }))};
}

StreamObject wrap_foreign(nb::handle stream, MaybeDevice given) {
    if (const auto* own = instance<StreamObject>(stream)) return *own;
    Call call("Stream.wrap");
    const auto handle = nb::cast<StreamHandle>(support("stream_handle")(stream));
    const std::optional<Device> device = given.read(call);
    return {wrap_stream(from_protocol(handle),
                        device ? *device : Device::cuda(nb::cast<int>(support("gpu_of_stream")(stream))),
                        stream)};
}

void bind_event(nb::module_& module) {
    nb::class_<Event>(module, "Event", "A point in a stream's work, made by Stream.record().")
        .def("done", &Event::done, "Whether the work before the event is done.")
        .def("synchronize", &Event::synchronize, nb::call_guard<WithoutGil>(),
             "Blocks until the work before the event is done.")
        .def("milliseconds_since", &Event::milliseconds_since, "start"_a, nb::call_guard<WithoutGil>(),
             "The time from an earlier event on the same device. Blocks until both are done.");
}

void bind_stream(nb::module_& module) {
    using Self = const StreamObject&;
    const nb::call_guard<WithoutGil> released;
    nb::class_<StreamObject>(
        module, "Stream",
        "A queue of work on one device. Inside `with stream:`, this thread's calls go to it.")
        .def("__init__", make_stream, "device"_a = nb::none(),
             "A new stream on 'cpu', 'cuda:N' or the default device.")
        .def_static(
            "wrap", wrap_foreign, "stream"_a, "device"_a = nb::none(),
            "PyTorch's or CuPy's stream, any object with __cuda_stream__, or a cudaStream_t as an int.")
        .def_prop_ro(
            "device", [](Self self) { return to_string(self.bound->device()); }, "'cpu' or 'cuda:N'.")
        .def(
            "done", [](Self self) { return self.bound->stream.done(); }, released,
            "Whether the work so far is done.")
        .def(
            "synchronize", [](Self self) { self.bound->stream.synchronize(); }, released,
            "Blocks until the work so far is done, and raises the first error that it met.")
        .def(
            "record", [](Self self) { return self.bound->stream.record(); }, released,
            "Marks the end of the work so far.")
        .def(
            "wait", [](Self self, const Event& event) { self.bound->stream.wait(event); }, "event"_a,
            released, "Makes later work wait for the event.")
        .def(
            "__cuda_stream__",
            [](Self self) {
                if (!self.bound->device().is_cuda())
                    refuse_value("__cuda_stream__", "the stream is the CPU's");
                return nb::make_tuple(0, reinterpret_cast<StreamHandle>(without_gil(
                                             [&] { return self.bound->stream.native_handle(); })));
            },
            nb::sig("def __cuda_stream__(self) -> tuple[int, int]"),
            "(0, the cudaStream_t), for other CUDA libraries.")
        .def(
            "__enter__",
            [](nb::pointer_and_handle<StreamObject> self) {
                enter_stream(self.p->bound);
                return nb::borrow(self.h);
            },
            nb::sig("def __enter__(self) -> Stream"))
        .def(
            "__exit__", [](Self self, const nb::args&) { leave_stream(self.bound); },
            nb::sig("def __exit__(self, *error: object) -> None"))
        .def(
            "__eq__",
            [](Self self, nb::handle other) {
                const auto* stream = instance<StreamObject>(other);
                return stream != nullptr && stream->bound == self.bound;
            },
            nb::arg("other").none(), nb::sig("def __eq__(self, other: object) -> bool"))
        .def("__hash__", [](Self self) { return std::hash<StreamRef>()(self.bound) / sizeof(void*); })
        .def("__repr__", [](Self self) { return "Stream('" + to_string(self.bound->device()) + "')"; });
}

}  // namespace

void bind_streams(nb::module_& module) {
    bind_event(module);
    bind_stream(module);
    module.def("_call_outside_streams", call_outside_streams,
               nb::sig("def _call_outside_streams(function: typing.Callable[[], object], /) -> object"));
    module.def(
        "current_stream", [] { return StreamObject{stream_for({})}; },
        "The stream of this thread's innermost `with`, or else where the default device's calls go.");
    module.def("_after_fork", [] {
        adopt_interpreter();
        forget_streams();
        forget_default_device();
    });
}

}  // namespace pixfuse::python
