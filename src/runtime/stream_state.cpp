#include "runtime/stream_state.hpp"

#include <pixfuse/fused_scope.hpp>

#include "core/fail.hpp"
#include "core/os.hpp"

namespace pixfuse {

using detail::Access;
using detail::StreamState;

Stream StreamState::open(std::shared_ptr<Queue> queue, std::shared_ptr<void> handle_owner) {
    auto state = std::make_shared<StreamState>(std::move(queue), std::move(handle_owner));
    state->queue->owner = state;
    return Access::make_stream(std::move(state));
}

StreamState::StreamState(std::shared_ptr<Queue> owned, std::shared_ptr<void> handle_owner)
    : queue(std::move(owned)),
      evaluator(queue),
      handle_owner_(std::move(handle_owner)),
      fork_generation_(os::fork_generation()) {}

StreamState::~StreamState() {
    queue->close();
}

detail::Queue& StreamState::queue_for(std::string_view operation) const {
    if (CallbackScope::active()) fail(operation, "a stream can't be used inside a stream's callback");
    if (fork_generation_ != os::fork_generation()) {
        fail<DeviceError>(operation, "the stream was made before this process forked");
    }
    return *queue;
}

detail::Queue& StreamState::flushed_queue_for(std::string_view operation) {
    Queue& checked = queue_for(operation);
    if (needs_flush_) {
        const std::lock_guard lock(mutex);
        flush();
    }
    return checked;
}

detail::Queue& StreamState::live_queue_for(std::string_view operation) {
    queue_for(operation);
    if (capturing()) fail(operation, "the stream is being captured");
    return flushed_queue_for(operation);
}

detail::Queue& StreamState::event_queue_for(std::string_view operation) {
    return recording_ != nullptr ? live_queue_for(operation) : flushed_queue_for(operation);
}

void StreamState::begin_call() {
    if (scope_error_) std::rethrow_exception(std::exchange(scope_error_, nullptr));
    evaluator.follow_capture();
}

void StreamState::write(const Mat& target, const Expr& value, const CallName* name) {
    queue_for("eval");
    const std::lock_guard lock(mutex);
    begin_call();
    submit(std::array{Access::node(value)}, std::array{&target});
    if (name != nullptr && runs_at_once()) evaluator.keep_last_run(*name);
}

bool StreamState::repeat(const CallName& name) {
    if (deferring()) return false;
    queue_for("eval");
    const std::lock_guard lock(mutex);
    begin_call();
    return runs_at_once() && evaluator.repeat(name);
}

void StreamState::flush() {
    try {
        begin_call();
    } catch (...) {
        deferred_ = {};  // Or it would run after later calls.
        throw;
    }
    run_deferred();
    needs_flush_ = false;
}

void StreamState::run_deferred() {
    if (deferred_.empty()) return;
    struct Cleanup {
        StreamState& state;
        ~Cleanup() {
            state.flushed_.values.clear();
            state.flushed_.targets.clear();
            state.flushed_roots_.clear();
            state.flushed_targets_.clear();
        }
    } const cleanup{*this};
    deferred_.take(flushed_.values, flushed_.targets);
    for (const Expr& value : flushed_.values) flushed_roots_.push_back(Access::node(value));
    for (const Mat& target : flushed_.targets) flushed_targets_.push_back(&target);
    if (!flushed_roots_.empty()) execute(flushed_roots_, flushed_targets_);
}

void StreamState::submit(std::span<const ir::Node* const> call_roots,
                         std::span<const Mat* const> call_targets) {
    using Verdict = DeferredWork::Verdict;
    if (scopes_ == 0) return execute(call_roots, call_targets);
    Verdict verdict = deferred_.offer(call_roots, call_targets, *queue);
    if (verdict == Verdict::conflicts) {
        run_deferred();
        verdict = deferred_.offer(call_roots, call_targets, *queue);
    }
    if (verdict != Verdict::deferred) return execute(call_roots, call_targets);
    needs_flush_ = true;
    for (const Mat* target : call_targets) evaluator.note_use(*target, Role::writer);
    for (const ir::Node* node : deferred_.offered()) {
        if (node->op == ir::Op::load) evaluator.note_use(node->mat, Role::reader);
    }
}

void StreamState::execute(std::span<const ir::Node* const> call_roots,
                          std::span<const Mat* const> call_targets) {
    if (!records_calls()) return evaluator.run(call_roots, call_targets);
    evaluator.check_recordable(call_roots, call_targets);
    Recording::Call call;
    for (const ir::Node* root : call_roots) call.values.push_back(ir::shared(*root));
    for (const Mat* target : call_targets) call.targets.push_back(*target);
    recording_.load()->calls.push_back(std::move(call));
}

void StreamState::open_scope() {
    queue_for("FusedScope");
    const std::lock_guard lock(mutex);
    ++scopes_;
}

void StreamState::close_scope() noexcept {
    if (fork_generation_ != os::fork_generation()) return;  // A thread that is gone may hold the mutex.
    try {
        const std::lock_guard lock(mutex);
        if (--scopes_ > 0) return;
        if (CallbackScope::active()) deferred_ = {};  // Or it would run after later calls.
        queue_for("FusedScope");
        flush();
    } catch (...) {
        keep_error(std::current_exception());
    }
}

void StreamState::keep_error(std::exception_ptr error) noexcept {
    if (fork_generation_ != os::fork_generation()) return;
    const std::lock_guard lock(mutex);
    scope_error_ = std::move(error);
    needs_flush_ = true;
}

FusedScope::FusedScope(const Stream& stream) : stream_(stream) {
    Access::state(stream_).open_scope();
}

FusedScope::~FusedScope() {
    Access::state(stream_).close_scope();
}

void FusedScope::flush() const {
    Access::state(stream_).flushed_queue_for("flush");
}

}  // namespace pixfuse
