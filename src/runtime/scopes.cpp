#include <pixfuse/error.hpp>
#include <pixfuse/fused_scope.hpp>

#include <algorithm>

#include "core/per_process.hpp"
#include "runtime/stream_state.hpp"

// The life of a FusedScope: opening, flushing, and what becomes of an error.
namespace pixfuse {
namespace detail {
namespace {

struct StreamsWithScopes {
    std::mutex mutex;
    std::vector<std::shared_ptr<StreamState>> streams;  ///< Once for each scope.
};

std::atomic<int> open_scopes = 0;

}  // namespace

void StreamState::open_scope() {
    queue_for("FusedScope");
    auto& open = per_process<StreamsWithScopes>();
    const std::lock_guard lock(open.mutex);
    open.streams.push_back(queue->owner.lock());
    ++open_scopes;
    ++scopes_;
}

void StreamState::close_scope() noexcept {
    if (is_forked()) return;  // A thread that the fork left behind may hold the mutex.
    try {
        exclusively("FusedScope", [this] { --scopes_; });
    } catch (const Error&) {
        --scopes_;
    }
    if (scopes_ == 0) flush_quietly();
    auto& open = per_process<StreamsWithScopes>();
    const std::lock_guard lock(open.mutex);
    open.streams.erase(std::find(open.streams.begin(), open.streams.end(), queue->owner.lock()));
    --open_scopes;
}

void StreamState::flush() {
    run_deferred();
    throw_scope_error();
}

bool StreamState::flush_quietly(const View* pixels) noexcept {
    if (!has_deferred_work_ || is_forked() || is_mine()) return false;
    try {
        return exclusively("FusedScope", [&] {
            if (pixels != nullptr && !deferred_.touches(*pixels)) return false;
            run_deferred();
            return true;
        });
    } catch (...) {  // Its kernel could not be compiled.
        const std::lock_guard lock(mutex_);
        abandon_deferred();
        return true;
    }
}

void StreamState::run_deferred() {
    if (!has_deferred_work_) return;
    struct Cleanup {
        StreamState& state;
        ~Cleanup() {
            state.flushed_.values.clear();
            state.flushed_.targets.clear();
            state.flushed_roots_.clear();
            state.flushed_targets_.clear();
        }
    } const cleanup{*this};
    try {
        queue_for("FusedScope");
        evaluator.follow_capture();
        deferred_.list(flushed_.values, flushed_.targets);
        for (const Expr& value : flushed_.values) flushed_roots_.push_back(Access::node(value));
        for (const Mat& target : flushed_.targets) flushed_targets_.push_back(&target);
        if (!flushed_roots_.empty()) execute(flushed_roots_, flushed_targets_);
    } catch (const Unloaded&) {
        throw;
    } catch (...) {
        abandon_deferred();
    }
    deferred_.clear();
    has_deferred_work_ = false;
}

// The stream may never be used again, so the outputs carry the error too.
void StreamState::abandon_deferred() noexcept {
    if (!scope_error_) scope_error_ = std::make_shared<PendingError>();
    scope_error_->keep_current();
    has_scope_error_ = true;
    Writes lost;
    deferred_.list(lost.values, lost.targets);
    for (const Mat& target : lost.targets) {
        if (Storage* storage = Access::storage(target)) storage->fail_next_use(scope_error_);
    }
    deferred_.clear();
    has_deferred_work_ = false;
}

void StreamState::keep_current_error() noexcept {
    if (is_forked() || is_mine()) return;
    const std::lock_guard lock(mutex_);
    abandon_deferred();
}

void StreamState::disown_error() noexcept {
    const std::lock_guard lock(mutex_);
    scope_error_ = nullptr;
}

void StreamState::throw_scope_error() {
    if (!has_scope_error_.load(std::memory_order_relaxed)) return;
    has_scope_error_ = false;
    if (scope_error_) std::exchange(scope_error_, nullptr)->throw_once();
}

bool is_any_scope_open() noexcept {
    return open_scopes.load(std::memory_order_acquire) > 0;
}

void flush_scopes_for(const Mat& mat) noexcept {
    if (!is_any_scope_open() || CallbackScope::active() || mat.empty()) return;
    auto& open = per_process<StreamsWithScopes>();
    std::unique_lock lock(open.mutex);
    const auto streams = open.streams;
    lock.unlock();
    const View pixels = View::of(mat);
    Storage* storage = Access::storage(mat);
    for (const auto& stream : streams) {
        // Another thread may hold an unrelated stream for long.
        if (storage != nullptr && !storage->block().foreign && !stream->capturing() &&
            !storage->has_user(*stream->queue))
            continue;
        if (!stream->flush_quietly(&pixels) || !stream->blocks) continue;
        try {
            stream->queue->synchronize();
        } catch (...) {
            stream->keep_current_error();
        }
    }
}

}  // namespace detail

FusedScope::FusedScope(const Stream& stream) : stream_(stream) {
    detail::StreamAccess::state(stream_).open_scope();
}

FusedScope::~FusedScope() {
    detail::StreamAccess::state(stream_).close_scope();
}

void FusedScope::flush() const {
    detail::StreamAccess::state(stream_).flushed_queue_for("flush");
}

}  // namespace pixfuse
