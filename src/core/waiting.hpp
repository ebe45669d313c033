#pragma once

#include <chrono>
#include <condition_variable>
#include <thread>

// Waits that end early on a thread that has called make_waits_interruptible().
namespace pixfuse::detail {

using InterruptionCheck = void (*)();

/// The calling thread's; null if its waits can't be interrupted.
InterruptionCheck interruption_check() noexcept;

inline constexpr std::chrono::milliseconds interruption_period{20};

/// Calls `block`, or on an interruptible thread polls `is_done`.
template <class IsDone, class Block>
void wait_interruptibly(const IsDone& is_done, const Block& block) {
    using Clock = std::chrono::steady_clock;
    const InterruptionCheck check = interruption_check();
    if (check == nullptr) return block();
    // A short wait spins, as the CUDA driver's does. A long one can afford to notice its end late.
    bool is_long = false;
    for (auto next_check = Clock::now() + interruption_period; !is_done();) {
        if (is_long) std::this_thread::sleep_for(std::chrono::microseconds(100));
        if (Clock::now() < next_check) continue;
        check();
        is_long = true;
        next_check = Clock::now() + interruption_period;
    }
}

/// As `changed.wait(lock, is_done)`. If it is interrupted, the lock is left open.
template <class IsDone>
void wait_interruptibly(std::condition_variable& changed, std::unique_lock<std::mutex>& lock,
                        const IsDone& is_done) {
    const InterruptionCheck check = interruption_check();
    if (check == nullptr) return changed.wait(lock, is_done);
    while (!is_done() && !changed.wait_for(lock, interruption_period, is_done)) {
        lock.unlock();
        check();
        lock.lock();
    }
}

}  // namespace pixfuse::detail
