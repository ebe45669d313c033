#include "cuda/janitor.hpp"

#include <utility>

namespace pixfuse::cuda {

void Janitor::postpone(std::function<void()> calls) noexcept {
    const std::lock_guard lock(postponed_mutex_);
    postponed_.push_back(std::move(calls));
    has_work_ = true;
}

void Janitor::hold(api::Handle stream, std::uint64_t timeline, std::shared_ptr<void> resource) noexcept {
    api::Handle event = nullptr;
    if (driver().cuEventCreate(&event, api::event_without_timing) != api::success ||
        driver().cuEventRecord(event, stream) != api::success) {
        driver().cuStreamSynchronize(stream);
        if (event != nullptr) driver().cuEventDestroy(event);
        return;
    }
    const std::lock_guard lock(mutex_);
    held_[timeline].push_back({event, std::move(resource)});
    has_work_ = true;
}

void Janitor::collect() noexcept {
    if (!has_work_.load(std::memory_order_relaxed) || !has_work_.exchange(false)) return;
    const ContextScope scope(context_);
    const BesideCapture beside_capture;
    std::unique_lock postponed_lock(postponed_mutex_);
    const auto postponed = std::exchange(postponed_, {});
    postponed_lock.unlock();
    for (const auto& calls : postponed) calls();

    std::vector<std::shared_ptr<void>>
        released;  // They die after the lock: their destructors come back here.
    const std::lock_guard lock(mutex_);
    for (auto timeline = held_.begin(); timeline != held_.end();) {
        std::deque<Held>& queue = timeline->second;
        for (; !queue.empty() && driver().cuEventQuery(queue.front().event) != api::not_ready;
             queue.pop_front()) {
            driver().cuEventDestroy(queue.front().event);
            released.push_back(std::move(queue.front().resource));
        }
        timeline = queue.empty() ? held_.erase(timeline) : std::next(timeline);
    }
    if (!held_.empty()) has_work_ = true;
}

}  // namespace pixfuse::cuda
