#include "runtime/stream_state.hpp"

#include "core/fail.hpp"

namespace pixfuse::detail {

Stream StreamState::open(std::shared_ptr<Queue> queue, std::shared_ptr<void> handle_owner) {
    auto state = std::make_shared<StreamState>(std::move(queue), std::move(handle_owner));
    state->queue->owner = state;
    return StreamAccess::make_stream(std::move(state));
}

StreamState::StreamState(std::shared_ptr<Queue> owned, std::shared_ptr<void> handle_owner)
    : queue(std::move(owned)), evaluator(queue), handle_owner_(std::move(handle_owner)) {}

StreamState::~StreamState() {
    queue->close();
}

StreamState::Lock::Lock(StreamState& state, std::string_view operation) : state_(state) {
    // A signal handler or an owner's destructor may run in the middle of a call.
    if (state.is_mine()) fail(operation, "the stream can't be used while this thread is in a call on it");
    std::unique_lock lock(state.mutex_);
    if (state.queue->encloses_calls && !CallbackScope::active()) state.queue->begin_call();
    lock.release();
    state.holder_.store(std::this_thread::get_id(), std::memory_order_relaxed);
}

StreamState::Lock::~Lock() {
    if (state_.queue->encloses_calls && !CallbackScope::active()) state_.queue->end_call();
    state_.holder_.store({}, std::memory_order_relaxed);
    state_.mutex_.unlock();
}

Queue& StreamState::queue_for(std::string_view operation) const {
    if (CallbackScope::active()) fail(operation, "a stream can't be used inside a stream's callback");
    if (is_forked()) fail<DeviceError>(operation, "the stream was made before this process forked");
    return *queue;
}

Queue& StreamState::flushed_queue_for(std::string_view operation) {
    Queue& checked = queue_for(operation);
    flush_quietly();
    if (has_scope_error_) exclusively(operation, [this] { throw_scope_error(); });
    return checked;
}

Queue& StreamState::live_queue_for(std::string_view operation) {
    queue_for(operation);
    if (capturing()) fail(operation, "the stream is being captured");
    return flushed_queue_for(operation);
}

Queue& StreamState::event_queue_for(std::string_view operation) {
    return recording_ != nullptr ? live_queue_for(operation) : flushed_queue_for(operation);
}

bool StreamState::write(std::span<const ir::Node* const> call_roots, std::span<const Mat* const> call_targets,
                        const CallName* name) {
    return call("eval", [&] {
        evaluator.follow_capture();
        submit(call_roots, call_targets);
        return name != nullptr && runs_at_once() && evaluator.keep_last_run(*name);
    });
}

Mat StreamState::allocate(Size size, Type type, bool may_be_captured) {
    return call("create", [&] {
        if (may_be_captured) evaluator.follow_capture();
        return evaluator.uses.allocate(size, type);
    });
}

bool StreamState::repeat(const CallName& name) {
    return !deferring() && call("eval", [&] {
        evaluator.follow_capture();
        return runs_at_once() && evaluator.repeat(name);
    });
}

void StreamState::submit(std::span<const ir::Node* const> call_roots,
                         std::span<const Mat* const> call_targets) {
    using Verdict = DeferredWork::Verdict;
    // The last scope's work may still be waiting for its kernel to be compiled.
    if (scopes_ == 0 && has_deferred_work_) flush();
    if (scopes_ == 0) return execute(call_roots, call_targets);
    Verdict verdict = deferred_.offer(call_roots, call_targets, *queue);
    if (verdict == Verdict::conflicts) {
        flush();
        verdict = deferred_.offer(call_roots, call_targets, *queue);
    }
    if (verdict != Verdict::deferred) return execute(call_roots, call_targets);
    has_deferred_work_ = true;
    for (const Mat* target : call_targets) evaluator.uses.note(*target, Role::writer);
    for (const ir::Node* node : deferred_.offered()) {
        if (node->op == ir::Op::load) evaluator.uses.note(node->mat, Role::reader);
    }
}

void StreamState::execute(std::span<const ir::Node* const> call_roots,
                          std::span<const Mat* const> call_targets) {
    for (const Mat* target : call_targets) {
        if (Storage* storage = Access::storage(*target))
            storage->awaits_first_write.store(false, std::memory_order_relaxed);
    }
    if (!records_calls()) return evaluator.run(call_roots, call_targets);
    evaluator.check_recordable(call_roots, call_targets);
    Writes call;
    for (const ir::Node* root : call_roots) call.values.push_back(ir::shared(*root));
    for (const Mat* target : call_targets) call.targets.push_back(*target);
    recording_.load()->calls.push_back(std::move(call));
}

}  // namespace pixfuse::detail
