#pragma once

#include <mutex>
#include <thread>

#include "runtime/deferred_work.hpp"
#include "runtime/devices.hpp"
#include "runtime/evaluator.hpp"
#include "runtime/stream_access.hpp"

namespace pixfuse::detail {

/// An eval that has not run yet: each value goes to the target of the same index.
struct Writes {
    std::vector<Expr> values;
    std::vector<Mat> targets;
};

/// What Graph::capture has seen.
struct Recording {
    Device device;
    std::vector<Writes> calls;
    std::shared_ptr<Replayer> replayer;  ///< Without one, a replay evaluates the calls again.
    std::vector<UseTracker::Use> uses;   ///< With one, the memory that it touches.
};

/// Whether the calling thread is inside Graph::capture.
bool is_capturing_thread() noexcept;

/// What the copies of one Stream share.
class StreamState {
public:
    /// `handle_owner` is held until the queue is closed.
    static Stream open(std::shared_ptr<Queue> queue, std::shared_ptr<void> handle_owner = {});

    StreamState(std::shared_ptr<Queue> owned, std::shared_ptr<void> handle_owner);
    ~StreamState();

    /// The queue. Throws where using it would deadlock or crash: in a callback, or after a fork.
    Queue& queue_for(std::string_view operation) const;
    /// As queue_for(), once deferred work is on the queue.
    Queue& flushed_queue_for(std::string_view operation);
    /// As flushed_queue_for(), but it refuses a capture: the call would mean nothing in a graph.
    Queue& live_queue_for(std::string_view operation);
    /// Events are refused by Graph::capture only: they fork and join the streams of a user's own capture.
    Queue& event_queue_for(std::string_view operation);
    /// Whether work is being recorded and not run, by Graph::capture or by the user's own CUDA capture.
    bool capturing() const noexcept { return is_recording() || queue->capturing(); }
    bool is_recording() const noexcept { return recording_ != nullptr; }
    bool deferring() const noexcept { return scopes_ > 0; }
    bool has_deferred_work() const noexcept { return has_deferred_work_; }

    /// Runs `body` with the stream to itself. If that needs a kernel compiled, the stream is free meanwhile,
    /// and `body` then runs again. It first throws the error that a scope has left.
    template <class Body>
    auto call(std::string_view operation, const Body& body) {
        queue_for(operation).reclaimer.admit(*queue);
        return exclusively(operation, [&] {
            throw_scope_error();
            return body();
        });
    }

    /// An eval of one value, without a mask, into a target that has its size and type and is not empty.
    /// Returns whether repeat() may later do the same for other images, which takes a name.
    bool write(const Mat& target, const Expr& value, const CallName* name = nullptr) {
        return write(std::array{Access::node(value)}, std::array{&target}, name);
    }
    /// An eval of several such values, whose targets don't overlap.
    bool write(std::span<const ir::Node* const> call_roots, std::span<const Mat* const> call_targets,
               const CallName* name);
    /// False, with nothing done, unless the call is known and can run at once.
    bool repeat(const CallName& name);

    /// A device image for work queued from now on. CUDA's null stream is never captured, so need not be
    /// asked.
    Mat allocate(Size size, Type type, bool may_be_captured);

    void open_scope();
    void close_scope() noexcept;
    /// Queues the deferred work, or only if it touches `pixels`. An error waits for the next use of the
    /// stream or of the outputs. Returns whether there was any such work.
    bool flush_quietly(const View* pixels = nullptr) noexcept;
    /// The next use of the stream throws the exception that is being handled.
    void keep_current_error() noexcept;
    /// Leaves a waiting error to the outputs that it has spoilt.
    void disown_error() noexcept;
    void set_recording(Recording* recording) noexcept { recording_ = recording; }

    const std::shared_ptr<Queue> queue;
    /// Outside a scope its calls block, so whoever flushes it must wait for it too.
    std::atomic<bool> blocks = false;

    // The rest is for the body of a call().

    /// Writes each root to its target, now or when the open scope ends.
    void submit(std::span<const ir::Node* const> roots, std::span<const Mat* const> targets);
    void flush();
    /// Whether calls are kept for a graph, because the back end has none of its own.
    bool records_calls() const noexcept { return recording_ != nullptr && !evaluator.uses.capturing(); }

    Evaluator evaluator;
    std::vector<Expr> values;
    std::vector<const ir::Node*> roots;
    std::vector<const Mat*> targets;

    /// As call(), but without its preliminaries.
    template <class Body>
    auto exclusively(std::string_view operation, const Body& body) {
        while (true) {
            try {
                const Lock lock(*this, operation);
                return body();
            } catch (const Unloaded& unloaded) {
                unloaded.load();
            }
        }
    }

private:
    class Lock {
    public:
        Lock(StreamState& state, std::string_view operation);
        Lock(const Lock&) = delete;
        Lock& operator=(const Lock&) = delete;
        ~Lock();

    private:
        StreamState& state_;
    };

    bool is_mine() const noexcept {
        return holder_.load(std::memory_order_relaxed) == std::this_thread::get_id();
    }
    bool is_forked() const noexcept { return queue->fork_generation != os::fork_generation(); }
    bool runs_at_once() const noexcept {
        return scopes_ == 0 && !has_deferred_work_ && recording_ == nullptr && !evaluator.uses.capturing();
    }
    void throw_scope_error();
    void run_deferred();
    void abandon_deferred() noexcept;
    void execute(std::span<const ir::Node* const> roots, std::span<const Mat* const> targets);

    const std::shared_ptr<void> handle_owner_;
    std::mutex mutex_;
    std::atomic<std::thread::id> holder_;
    std::atomic<Recording*> recording_ = nullptr;
    std::atomic<int> scopes_ = 0;
    // These two let a wait skip the mutex, which a long eval may hold.
    std::atomic<bool> has_deferred_work_ = false;
    std::atomic<bool> has_scope_error_ = false;
    DeferredWork deferred_;
    Writes flushed_;
    std::vector<const ir::Node*> flushed_roots_;
    std::vector<const Mat*> flushed_targets_;
    std::shared_ptr<PendingError> scope_error_;  ///< Shared with the outputs that were not written.
};

/// Queues what any stream's scope has put off for these pixels, so that the program may touch them itself.
void flush_scopes_for(const Mat& mat) noexcept;
/// Whether any stream has a FusedScope.
bool is_any_scope_open() noexcept;

}  // namespace pixfuse::detail
