#pragma once

#include <mutex>

#include "runtime/deferred_work.hpp"
#include "runtime/evaluator.hpp"

namespace pixfuse::detail {

/// What Graph::capture has seen.
struct Recording {
    struct Call {
        std::vector<Expr> values;
        std::vector<Mat> targets;
    };

    Device device;
    std::vector<Call> calls;
    std::shared_ptr<Replayer> replayer;  ///< Without one, a replay evaluates the calls again.
    std::vector<Evaluator::Use> uses;    ///< With one, the memory that it touches.
};

/// What the copies of one Stream share.
class StreamState {
public:
    /// `handle_owner` is held until the queue is closed.
    static Stream open(std::shared_ptr<Queue> queue, std::shared_ptr<void> handle_owner = {});

    StreamState(std::shared_ptr<Queue> owned, std::shared_ptr<void> handle_owner);
    ~StreamState();

    /// The queue. Throws where using it would deadlock or crash: in a callback, or after a fork.
    Queue& queue_for(std::string_view operation) const;
    /// The same, once deferred work is on it.
    Queue& flushed_queue_for(std::string_view operation);
    /// Likewise, for a call that means nothing in a graph.
    Queue& live_queue_for(std::string_view operation);
    /// Events are refused by Graph::capture only: they fork and join the streams of a user's own capture.
    Queue& event_queue_for(std::string_view operation);
    /// Whether work is being recorded and not run, by Graph::capture or by the user's own CUDA capture.
    bool capturing() const noexcept { return recording_ != nullptr || queue->capturing(); }
    bool deferring() const noexcept { return scopes_ > 0; }

    /// An eval of one value, without a mask, into a target that has its size and type and is not empty.
    /// With a name, repeat() may later do the same for other images.
    void write(const Mat& target, const Expr& value, const CallName* name = nullptr);
    /// False, with nothing done, unless the call is known and can run at once.
    bool repeat(const CallName& name);

    void open_scope();
    void close_scope() noexcept;
    /// The next use of the stream throws it.
    void keep_error(std::exception_ptr error) noexcept;
    void set_recording(Recording* recording) noexcept { recording_ = recording; }

    const std::shared_ptr<Queue> queue;

    std::mutex mutex;  ///< Held for a whole eval. It guards the rest.

    /// Starts a call that allocates or evaluates. Throws the error that a scope has left.
    void begin_call();
    /// Writes each root to its target, now or when the open scope ends.
    void submit(std::span<const ir::Node* const> roots, std::span<const Mat* const> targets);
    void flush();
    /// Whether calls are kept for a graph, because the back end has none of its own.
    bool records_calls() const noexcept { return recording_ != nullptr && !evaluator.capturing(); }

    Evaluator evaluator;
    std::vector<Expr> values;
    std::vector<Mat> fresh_targets;
    std::vector<const ir::Node*> roots;
    std::vector<const Mat*> targets;

private:
    bool runs_at_once() const noexcept {
        return scopes_ == 0 && recording_ == nullptr && !evaluator.capturing();
    }
    void run_deferred();
    void execute(std::span<const ir::Node* const> roots, std::span<const Mat* const> targets);

    const std::shared_ptr<void> handle_owner_;
    const unsigned fork_generation_;
    std::atomic<Recording*> recording_ = nullptr;
    std::atomic<int> scopes_ = 0;
    std::atomic<bool> needs_flush_ = false;  ///< Lets a wait skip the mutex, which a long eval may hold.
    DeferredWork deferred_;
    Recording::Call flushed_;
    std::vector<const ir::Node*> flushed_roots_;
    std::vector<const Mat*> flushed_targets_;
    std::exception_ptr scope_error_;
};

Backend& backend_of(Device device);

}  // namespace pixfuse::detail
