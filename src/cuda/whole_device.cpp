#include "cuda/whole_device.hpp"

#include <algorithm>
#include <future>

#include "cuda/marker.hpp"

namespace pixfuse::cuda {
namespace {

/// Reached when a thread's wait ends.
class ThreadMarker final : public detail::Marker {
public:
    using Marker::Marker;

    bool done() override { return reached_; }
    void synchronize() override {
        std::unique_lock lock(mutex_);
        detail::wait_interruptibly(changed_, lock, [this] { return done(); });
    }
    double milliseconds_since(Marker& /*start*/) override { return 0; }  // Only the reclaimer sees it.

    void reach() {
        const std::lock_guard lock(mutex_);
        reached_ = true;
        changed_.notify_all();
    }

private:
    std::mutex mutex_;
    std::condition_variable changed_;
    std::atomic<bool> reached_ = false;
};

}  // namespace

void WholeDevice::keep_until_done(detail::Held held) noexcept {
    if (!driver().forked()) context_.reclaimer.hold(*this, std::move(held));
}

bool WholeDevice::sees_a_capture() noexcept {
    if (is_capture_unseen_) return true;
    // This fails, harmlessly, while any stream that is ordered with the null stream is being captured.
    int status = api::capture_none;
    if (driver().cuStreamIsCapturing(nullptr, &status) == api::capture_implicit) return true;
    const std::lock_guard lock(queues_mutex_);
    return std::any_of(queues_.begin(), queues_.end(), std::mem_fn(&detail::Queue::capturing));
}

std::shared_ptr<detail::Marker> WholeDevice::mark() noexcept {
    if (!try_begin_turn()) return nullptr;
    const ContextScope scope(context_.handle);
    const BesideCapture beside_capture;
    std::shared_ptr<detail::Marker> marker;
    try {
        if (!sees_a_capture())
            marker = driver().cuCtxRecordEvent != nullptr ? mark_by_event() : mark_by_thread();
    } catch (const std::exception&) {  // The next call tries again.
    }
    end_turn();
    return marker;
}

std::shared_ptr<detail::Marker> WholeDevice::mark_by_event() {
    auto marker = std::make_shared<CudaMarker>(device_, context_, api::event_without_timing);
    check(driver().cuCtxRecordEvent(context_.handle, marker->event), "record");
    return marker;
}

// For drivers before CUDA 12.5. One thread at a time is enough: what it misses goes into the next batch.
std::shared_ptr<detail::Marker> WholeDevice::mark_by_thread() {
    auto marker = std::make_shared<ThreadMarker>(device_);
    const std::lock_guard lock(mutex_);
    if (has_waiting_thread_) return nullptr;
    std::thread([this, marker] {
        const ContextScope scope(context_.handle);
        const BesideCapture beside_capture;
        api::Status status = driver().cuCtxSynchronize();
        // A capture that we could not see has refused the wait. Any other error is the end of the work.
        for (; status == api::capture_unsupported; status = driver().cuCtxSynchronize())
            std::this_thread::sleep_for(std::chrono::milliseconds(100));
        std::unique_lock ending(mutex_);
        has_waiting_thread_ = false;
        ending.unlock();
        end_turn();
        marker->reach();
    }).detach();
    has_waiting_thread_ = true;
    ++turns_;
    return marker;
}

bool WholeDevice::synchronize() {
    const ContextScope scope(context_.handle);
    if (sees_a_capture()) return false;
    const std::uint64_t ticket = context_.reclaimer.ticket(*this);
    if (detail::interruption_check() != nullptr && driver().cuCtxRecordEvent != nullptr) {
        mark_by_event()->synchronize();
    } else {
        check(driver().cuCtxSynchronize(), "synchronize");
    }
    context_.reclaimer.release(*this, ticket);
    return true;
}

void WholeDevice::watch(detail::Queue& queue) {
    const std::lock_guard lock(queues_mutex_);
    queues_.insert(&queue);
}

void WholeDevice::forget(detail::Queue& queue) noexcept {
    const std::lock_guard lock(queues_mutex_);
    queues_.erase(&queue);
}

void WholeDevice::begin_capture() {
    std::unique_lock lock(mutex_);
    ++captures_;
    changed_.wait(lock, [this] { return turns_ == 0; });
}

void WholeDevice::end_capture() noexcept {
    const std::lock_guard lock(mutex_);
    if (--captures_ == 0) changed_.notify_all();
}

void WholeDevice::begin_turn() {
    std::unique_lock lock(mutex_);
    detail::wait_interruptibly(changed_, lock, [this] { return captures_ == 0; });
    ++turns_;
}

bool WholeDevice::try_begin_turn() noexcept {
    const std::lock_guard lock(mutex_);
    if (captures_ == 0) ++turns_;
    return captures_ == 0;
}

void WholeDevice::end_turn() noexcept {
    const std::lock_guard lock(mutex_);
    if (--turns_ == 0 && captures_ > 0) changed_.notify_all();
}

}  // namespace pixfuse::cuda
