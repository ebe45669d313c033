#include "cpu/worker.hpp"

#include <chrono>
#include <thread>
#include <utility>

#include "core/os.hpp"
#include "core/waiting.hpp"

namespace pixfuse::cpu {

void Worker::push(Job job) {
    const std::lock_guard lock(mutex_);
    enqueue({issued_, std::move(job)});
}

void Worker::wait_for_room() {
    constexpr std::size_t max_jobs = 4096;
    std::unique_lock lock(mutex_);
    if (jobs_.size() < max_jobs) return;
    detail::wait_interruptibly(changed_, lock, [this] { return jobs_.size() < max_jobs / 2; });
}

void Worker::enqueue(Ticket&& ticket) {
    if (!serving_) std::thread([self = shared_from_this()] { self->serve(); }).detach();
    serving_ = true;
    jobs_.push_back(std::move(ticket));
    ++issued_;
    changed_.notify_all();
}

void Worker::mark(Job reached) {
    const std::lock_guard lock(mutex_);
    finished_ == issued_ ? reached() : enqueue({issued_, std::move(reached), true});
}

bool Worker::take_turn(bool after_waiting) {
    std::unique_lock lock(mutex_);
    if (!after_waiting && finished_ != issued_) return false;
    // Once a turn is taken, the wait for it can't be given up.
    detail::wait_interruptibly(changed_, lock, [this, last = issued_] { return finished_ >= last; });
    changed_.wait(lock, [this, turn = issued_++] { return finished_ == turn; });
    return true;
}

void Worker::end_turn() noexcept {
    const std::lock_guard lock(mutex_);
    ++finished_;
    changed_.notify_all();
}

void Worker::serve() {
    std::unique_lock lock(mutex_);
    while (true) {
        changed_.wait(lock, [this] { return jobs_.empty() ? closed_ : jobs_.front().number == finished_; });
        if (jobs_.empty()) break;
        auto [number, job, is_mark] = std::move(jobs_.front());
        jobs_.pop_front();
        if (!is_mark) lock.unlock();
        try {
            job();
        } catch (...) {
            error.keep_current();
        }
        job = nullptr;  // What it holds may queue more work as it dies.
        if (!is_mark) lock.lock();
        ++finished_;
        changed_.notify_all();
    }
    serving_ = false;
    os::forget_loader_error();
}

bool Worker::idle() {
    const std::lock_guard lock(mutex_);
    return finished_ == issued_;
}

void Worker::drain() {
    std::unique_lock lock(mutex_);
    detail::wait_interruptibly(changed_, lock, [this, last = issued_] { return finished_ >= last; });
}

void Worker::close() {
    const std::lock_guard lock(mutex_);
    closed_ = true;
    changed_.notify_all();
}

namespace {

struct Exit {
    std::mutex mutex;
    std::condition_variable changed;
    int holders = 0;
    bool begun = false;

    static Exit& get() {
        static Exit& exit = *new Exit;
        return exit;
    }
};

// Made when the library is loaded, so it dies after the program's own statics, which may still use streams.
const struct ExitWatch {
    ~ExitWatch() {
        if (os::fork_generation() != 0) return;
        Exit& exit = Exit::get();
        std::unique_lock lock(exit.mutex);
        exit.begun = true;
        // Not for ever: Windows has killed the other threads by now.
        exit.changed.wait_for(lock, std::chrono::seconds(5), [&] { return exit.holders == 0; });
    }
} exit_watch;

}  // namespace

ExitGuard::ExitGuard() {
    Exit& exit = Exit::get();
    std::unique_lock lock(exit.mutex);
    exit.changed.wait(lock, [&] { return !exit.begun; });
    ++exit.holders;
}

ExitGuard::~ExitGuard() {
    Exit& exit = Exit::get();
    const std::lock_guard lock(exit.mutex);
    if (--exit.holders == 0) exit.changed.notify_all();
}

}  // namespace pixfuse::cpu
