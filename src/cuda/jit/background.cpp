#include "cuda/jit/background.hpp"

#include <cstdlib>
#include <deque>
#include <mutex>
#include <system_error>
#include <thread>

#include "core/os.hpp"

namespace pixfuse::cuda {
namespace {

constexpr std::size_t most_waiting_jobs = 256;

/// One thread, as NVRTC's last stage takes one kernel at a time. It ends whenever no job is left.
class Background {
public:
    using Job = std::function<void()>;

    bool add(Job job) {
        const std::lock_guard lock(mutex_);
        if (is_closed_ || waiting_.size() >= most_waiting_jobs) return false;
        if (is_busy_) {
            waiting_.push_back(std::move(job));
            return true;
        }
        if (thread_.joinable()) thread_.join();
        try {
            thread_ = std::thread(&Background::work, this, std::move(job));
        } catch (const std::system_error&) {
            return false;
        }
        is_busy_ = true;
        return true;
    }

    void close() {
        if (os::fork_generation() != fork_generation_) return;  // The thread was the parent's.
        std::unique_lock lock(mutex_);
        is_closed_ = true;
        lock.unlock();
        if (thread_.joinable()) thread_.join();
    }

private:
    void work(Job job) {
        while (true) {
            job();
            const std::lock_guard lock(mutex_);
            is_busy_ = !is_closed_ && !waiting_.empty();
            if (!is_busy_) return;
            job = std::move(waiting_.front());
            waiting_.pop_front();
        }
    }

    const unsigned fork_generation_ = os::fork_generation();
    std::mutex mutex_;
    std::thread thread_;
    std::deque<Job> waiting_;
    bool is_busy_ = false;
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
