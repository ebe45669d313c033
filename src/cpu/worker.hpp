#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>

#include "core/pending_error.hpp"

namespace pixfuse::cpu {

/// Runs jobs in order. Its thread starts with the first job that is queued, and ends after close().
class Worker : public std::enable_shared_from_this<Worker> {
public:
    using Job = std::function<void()>;

    /// Queues the job. What it throws is kept in `error`.
    void push(Job job);
    /// Blocks while the queue is full, as a GPU's launch does.
    void wait_for_room();

    /// Calls `reached` when the jobs so far are done, and finishes its turn in the same instant: whoever
    /// hears from it finds the worker idle. It must not throw or use the worker.
    void mark(Job reached);

    /// Runs `work` on the calling thread, in order, if nothing is queued or `after_waiting`; else returns
    /// false. The hand-over to a thread costs more than a small image does.
    template <class Work>
    bool run_here(bool after_waiting, const Work& work) {
        if (!take_turn(after_waiting)) return false;
        struct Turn {
            Worker& worker;
            ~Turn() { worker.end_turn(); }
        } const turn{*this};
        work();
        return true;
    }

    bool idle();
    /// For a child process, which may not take the lock, and has no other thread to fear.
    bool was_idle_at_fork() const noexcept { return finished_ == issued_; }
    /// Blocks until the jobs queued so far are done.
    void drain();
    void close();

    detail::PendingError error;

private:
    bool take_turn(bool after_waiting);
    void end_turn() noexcept;
    void serve();

    struct Ticket {
        std::uint64_t number;
        Job job;
        bool is_mark = false;
    };

    /// With the mutex held.
    void enqueue(Ticket&& ticket);

    std::mutex mutex_;
    std::condition_variable changed_;
    std::deque<Ticket> jobs_;
    std::uint64_t issued_ = 0;    ///< Turns handed out, to queued jobs and to callers alike.
    std::uint64_t finished_ = 0;  ///< Also the number of the turn that may run.
    bool serving_ = false;
    bool closed_ = false;
};

/// Held around queued work on pixels. Once the process is exiting it blocks for ever, and exit waits for
/// those who hold it: so no worker runs on while the libraries it calls are torn down.
class ExitGuard {
public:
    ExitGuard();
    ExitGuard(const ExitGuard&) = delete;
    ExitGuard& operator=(const ExitGuard&) = delete;
    ~ExitGuard();
};

}  // namespace pixfuse::cpu
