#pragma once

#include <atomic>
#include <chrono>

#include "cuda/whole_device.hpp"

namespace pixfuse::cuda {

/// The driver loads a kernel only when the device's work is done, and holds up every launch until then. A
/// program that has run a call before does not expect that of it, and may have work that waits for the host.
/// So a tuned kernel takes its stand-in's place only when that work has been seen to end.
class LateLoads {
public:
    explicit LateLoads(WholeDevice& device) noexcept : device_(device) {}

    bool may_try() const noexcept { return Clock::now() >= next_try_.load(); }

    /// Waits a little for the device. After each failure, the next try comes later and waits longer.
    bool try_to_drain();

private:
    using Clock = std::chrono::steady_clock;

    WholeDevice& device_;
    std::atomic<int> failures_ = 0;
    std::atomic<Clock::time_point> next_try_;
};

}  // namespace pixfuse::cuda
