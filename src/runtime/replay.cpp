#include <pixfuse/graph.hpp>

#include <algorithm>

#include "backend/cuda_interop.hpp"
#include "core/fail.hpp"
#include "runtime/stream_state.hpp"

namespace pixfuse {

using detail::Access;
using detail::fail;
using detail::Recording;
using detail::StreamAccess;
using detail::StreamState;

namespace {

thread_local int threads_captures = 0;

}  // namespace

bool detail::is_capturing_thread() noexcept {
    return threads_captures > 0;
}

Graph::Graph(std::shared_ptr<Recording> recording) noexcept : recording_(std::move(recording)) {}

Graph Graph::capture(const Stream& stream, const std::function<void()>& calls) {
    constexpr std::string_view operation = "capture";
    if (!calls) fail(operation, "the function is empty");
    StreamState& state = StreamAccess::state(stream);
    detail::Queue& queue = state.queue_for(operation);
    auto recording = std::make_shared<Recording>(Recording{queue.device});

    std::optional<cuda::CaptureTurn> turn;
    if (queue.device.is_cuda()) turn.emplace(queue.device.index());
    state.call(operation, [&] {
        if (state.capturing()) fail(operation, "the stream is already being captured");
        state.flush();
        queue.begin_capture();
        state.set_recording(recording.get());
        state.evaluator.uses.log_into(&recording->uses);
    });

    std::exception_ptr error;
    const auto attempt = [&error](const auto& step) {
        try {
            step();
        } catch (...) {
            if (!error) error = std::current_exception();
        }
    };
    ++threads_captures;
    attempt(calls);
    --threads_captures;
    attempt([&] { state.flushed_queue_for(operation); });
    state.exclusively(operation, [&] {
        state.set_recording(nullptr);
        state.evaluator.uses.log_into(nullptr);
        attempt([&] { recording->replayer = queue.end_capture(); });
        attempt([&] { state.evaluator.follow_capture(); });
    });
    if (error) std::rethrow_exception(error);
    return Graph(std::move(recording));
}

void Graph::replay(const Stream& stream) const {
    constexpr std::string_view operation = "replay";
    StreamState& state = StreamAccess::state(stream);
    detail::Queue& queue = state.queue_for(operation);
    if (queue.device != recording_->device)
        fail(operation, "the graph is for ", recording_->device, ", and the stream for ", queue.device);
    state.call(operation, [&] {
        if (state.capturing()) fail(operation, "the stream is being captured");
        state.flush();
        state.evaluator.follow_capture();
        if (recording_->replayer) {
            for (const auto& use : recording_->uses) state.evaluator.uses.note(use);
            return recording_->replayer->replay(queue);
        }
        std::vector<const ir::Node*> roots;
        std::vector<const Mat*> targets;
        for (const detail::Writes& call : recording_->calls) {
            roots.clear();
            targets.clear();
            for (const Expr& value : call.values) roots.push_back(Access::node(value));
            for (const Mat& target : call.targets) targets.push_back(&target);
            state.evaluator.run(roots, targets);
        }
    });
}

}  // namespace pixfuse
