#include "cuda/jit/background.hpp"

#include <algorithm>
#include <cstdlib>
#include <deque>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

#include "core/os.hpp"
#include "core/parallel.hpp"

namespace pixfuse::cuda {
namespace {

constexpr std::size_t most_waiting_jobs = 256;

/// Each thread ends when no job is left for it.
class Background {
public:
    using Job = std::function<void()>;

    bool add(Job job) {
        const std::lock_guard lock(mutex_);
        if (is_closed_ || waiting_.size() >= most_waiting_jobs) return false;
        const auto idle = std::ranges::find(workers_, false, &Worker::is_busy);
        if (idle == workers_.end()) {
            waiting_.push_back(std::move(job));
            return true;
        }
        if (idle->thread.joinable()) idle->thread.join();
        try {
            idle->thread = std::thread(&Background::work, this, std::ref(*idle), std::move(job));
        } catch (const std::system_error&) {
            return false;
        }
        idle->is_busy = true;
        return true;
    }

    void close() {
        if (os::fork_generation() != fork_generation_) return;  // The threads were the parent's.
        std::unique_lock lock(mutex_);
        is_closed_ = true;
        lock.unlock();
        for (Worker& worker : workers_) {
            if (worker.thread.joinable()) worker.thread.join();
        }
    }

private:
    struct Worker {
        std::thread thread;
        bool is_busy = false;
    };

    void work(Worker& worker, Job job) {
        while (true) {
            job();
            const std::lock_guard lock(mutex_);
            worker.is_busy = !is_closed_ && !waiting_.empty();
            if (!worker.is_busy) return;
            job = std::move(waiting_.front());
            waiting_.pop_front();
        }
    }

    const unsigned fork_generation_ = os::fork_generation();
    std::mutex mutex_;
    // Most of the cores stay the program's.
    std::vector<Worker> workers_ = std::vector<Worker>(std::clamp(detail::thread_count() / 4, 1, 4));
    std::deque<Job> waiting_;
    bool is_closed_ = false;
};

}  // namespace

bool run_in_background(std::function<void()> job) {
    static Background& background = *new Background;
    static const bool closes_at_exit = [] {
        // Closing at dlclose would wait under the loader's lock, which NVRTC may need.
        os::stay_loaded();
        return std::atexit([] { background.close(); }) == 0;
    }();
    return closes_at_exit && background.add(std::move(job));
}

}  // namespace pixfuse::cuda
