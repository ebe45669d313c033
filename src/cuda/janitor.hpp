#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "cuda/driver/driver.hpp"
#include "runtime/backend.hpp"

namespace pixfuse::cuda {

/// Lets go of a GPU's resources when that is safe, without a wait and without a thread of its own.
class Janitor {
public:
    explicit Janitor(api::Handle context) : context_(context) {}

    /// Runs a destructor's CUDA calls, in the context. In a callback, where CUDA is off limits, it leaves
    /// them for collect(); in a forked child it drops them.
    template <class Calls>
    void dispose(Calls calls) noexcept {
        if (driver().forked()) return;
        if (detail::CallbackScope::active()) return postpone(std::move(calls));
        const ContextScope scope(context_);
        const BesideCapture beside_capture;
        calls();
    }

    /// Holds `resource` until the stream's work so far is done. The context must be current.
    void hold(api::Handle stream, std::uint64_t timeline, std::shared_ptr<void> resource) noexcept;

    /// Releases whatever has become free. It is cheap when nothing is held.
    void collect() noexcept;

private:
    struct Held {
        api::Handle event;
        std::shared_ptr<void> resource;
    };

    void postpone(std::function<void()> calls) noexcept;

    api::Handle context_;
    std::atomic<bool> has_work_ = false;
    std::mutex mutex_;
    std::map<std::uint64_t, std::deque<Held>> held_;  ///< By timeline, oldest first.
    /// Callbacks take this lock, so it is never held across a CUDA call.
    std::mutex postponed_mutex_;
    std::vector<std::function<void()>> postponed_;
};

}  // namespace pixfuse::cuda
