#include "bindings.hpp"
#include "laziness.hpp"
#include "parameters.hpp"
#include "submission.hpp"

namespace pixfuse::python {
namespace {

using namespace nb::literals;

class ScopeObject {
public:
    explicit ScopeObject(LaneRef lane) : named_(std::move(lane)) {}
    ScopeObject(const ScopeObject&) = delete;
    ScopeObject& operator=(const ScopeObject&) = delete;
    ~ScopeObject() { close(); }

    void enter() {
        if (scope_) refuse_value("FusedScope", "it is open already");
        lane_ = named_ ? named_ : lane_for({});
        without_gil([&] { scope_.emplace(lane_->stream); });
        ++lane_->fused_scopes;
    }

    void flush() const {
        if (!scope_) refuse_value("FusedScope", "it is not open");
        const bool blocks = lane_->blocking && lane_->captured == nullptr;
        without_gil([&] { blocks ? lane_->stream.synchronize() : scope_->flush(); });
    }

    void leave() {
        try {
            if (!lane_ || lane_->fused_scopes == 1) flush();
        } catch (...) {
            close();
            throw;
        }
        close();
    }

private:
    void close() {
        if (!scope_) return;
        --lane_->fused_scopes;
        without_gil([&] { scope_.reset(); });
    }

    LaneRef named_;
    LaneRef lane_;
    std::optional<FusedScope> scope_;
};

struct GraphObject {
    Uses uses;
    Graph graph;
    Device device;
};

GraphObject capture(const nb::callable& calls, Given<LaneRef> stream) {
    Call call("capture");
    Recording::check_not_tracing();
    LaneRef lane = stream.read(call);
    if (!lane) lane = lane_for({});
    // CUDA can't capture its default stream.
    if (const Device device = lane->device(); lane->is(device, 0))
        lane = std::make_shared<Lane>(without_gil([&] { return Stream(device); }));

    struct Capturing {
        Capturing(const LaneRef& captured, Uses& uses) : lane(captured) {
            enter_lane(lane);
            lane->captured = &uses;
        }
        ~Capturing() {
            lane->captured = nullptr;
            if (entered_lane() == lane) leave_lane(lane);
        }
        const LaneRef& lane;
        const Recording recording{Recording::Of::graph};
    };
    const Graph graph = without_gil([&] {
        return Graph::capture(lane->stream, [&] {
            const WithGil gil;
            const Capturing capturing(lane, call.uses);
            Supporter{calls}();
        });
    });
    return {std::move(call.uses), graph, lane->device()};
}

void replay(const GraphObject& self, Given<LaneRef> stream) {
    Call call("replay");
    LaneRef lane = stream.read(call);
    if (!lane) lane = current_lane(self.device);
    for (const Buffers* buffers : {&self.uses.reads, &self.uses.writes}) {
        for (const BufferRef& buffer : *buffers) buffer->check_not_freed();
    }
    Submission::run(lane, self.uses, [&] { self.graph.replay(lane->stream); });
}

}  // namespace

void bind_fusion(nb::module_& module) {
    nb::class_<ScopeObject>(
        module, "FusedScope",
        "Inside `with FusedScope():`, what is computed on the stream is put off, to run as few\n"
        "kernels. A Mat that is gone by then is never written.")
        .def(
            "__init__",
            [](ScopeObject* self, Given<LaneRef> stream) {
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
            nb::sig("def __enter__(self) -> typing.Self"))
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
