#include "bindings.hpp"
#include "laziness.hpp"
#include "parameters.hpp"
#include "submission.hpp"

namespace pixfuse::python {
namespace {

using namespace nb::literals;

class ScopeObject {
public:
    explicit ScopeObject(StreamRef bound) : named_(std::move(bound)) {}
    ScopeObject(const ScopeObject&) = delete;
    ScopeObject& operator=(const ScopeObject&) = delete;
    ~ScopeObject() { close(); }

    void enter() {
        if (scope_) refuse_value("FusedScope", "it is open already");
        bound_ = named_ ? named_ : stream_for({});
        without_gil([&] { scope_.emplace(bound_->stream); });
        ++bound_->fused_scopes;
    }

    void flush() const {
        if (!scope_) refuse_value("FusedScope", "it is not open");
        const bool blocks = bound_->blocking && bound_->captured == nullptr;
        without_gil([&] { blocks ? bound_->stream.synchronize() : scope_->flush(); });
    }

    void leave() {
        try {
            if (!bound_ || bound_->fused_scopes == 1) flush();
        } catch (...) {
            close();
            throw;
        }
        close();
    }

private:
    void close() {
        if (!scope_) return;
        --bound_->fused_scopes;
        without_gil([&] { scope_.reset(); });
    }

    StreamRef named_;
    StreamRef bound_;
    std::optional<FusedScope> scope_;
};

struct GraphObject {
    Uses uses;
    Graph graph;
    Device device;
};

GraphObject capture(const nb::callable& calls, Given<StreamRef> stream) {
    Call call("capture");
    Tracing::check_not_tracing();
    StreamRef bound = stream.read(call);
    if (!bound) bound = stream_for({});
    // CUDA can't capture its default stream.
    if (const Device device = bound->device(); bound->is(device, 0))
        bound = std::make_shared<BoundStream>(without_gil([&] { return Stream(device); }));

    struct Capturing {
        Capturing(const StreamRef& captured, Uses& uses) : bound(captured) {
            enter_stream(bound);
            bound->captured = &uses;
        }
        ~Capturing() {
            bound->captured = nullptr;
            if (entered_stream() == bound) leave_stream(bound);
        }
        const StreamRef& bound;
        const Tracing recording{Tracing::Of::graph};
    };
    const Graph graph = without_gil([&] {
        return Graph::capture(bound->stream, [&] {
            const WithGil gil;
            const Capturing capturing(bound, call.uses);
            Supporter{calls}();
        });
    });
    return {std::move(call.uses), graph, bound->device()};
}

void replay(const GraphObject& self, Given<StreamRef> stream) {
    Call call("replay");
    StreamRef bound = stream.read(call);
    if (!bound) bound = threads_stream(self.device);
    for (const Buffers* buffers : {&self.uses.reads, &self.uses.writes}) {
        for (const BufferRef& buffer : *buffers) buffer->check_not_freed();
    }
    Submission::run(bound, self.uses, [&] { self.graph.replay(bound->stream); });
}

}  // namespace

void bind_fusion(nb::module_& module) {
    nb::class_<ScopeObject>(
        module, "FusedScope",
        "Inside `with FusedScope():`, what is computed on the stream is put off, to run as few\n"
        "kernels. A Mat that is gone by then is never written.")
        .def(
            "__init__",
            [](ScopeObject* self, Given<StreamRef> stream) {
                Call call("FusedScope");
                new (self) ScopeObject(stream.read(call));
            },
            "stream"_a = nb::none())
        .def(
            "__enter__",
            [](nb::pointer_and_handle<ScopeObject> self) {
                self.p->enter();
                return nb::borrow(self.h);
            },
            nb::sig("def __enter__(self) -> typing_extensions.Self"))
        .def(
            "__exit__", [](ScopeObject& self, const nb::args&) { self.leave(); },
            nb::sig("def __exit__(self, *error: object) -> None"))
        .def("flush", &ScopeObject::flush, "Queues what has been put off.");

    nb::class_<GraphObject>(module, "Graph", "Calls that are recorded once and then queued as a whole.")
        .def_static(
            "capture", capture, "calls"_a, "stream"_a = nb::none(),
            nb::sig("def capture(calls: collections.abc.Callable[[], object], stream: Stream | None = None) "
                    "-> Graph"),
            "Records what `calls()` computes, and runs none of it. Host memory and waits are refused.")
        .def("replay", replay, "stream"_a = nb::none(),
             "Queues the calls. Addresses and numbers are as they were recorded; pixels are read anew.");
}

}  // namespace pixfuse::python
