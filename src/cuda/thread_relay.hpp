#pragma once

#include "cuda/marker.hpp"

namespace pixfuse::cuda {

/// Makes one queue of `cudaStreamPerThread`, whose handle names another stream on each thread. A thread that
/// takes the queue over first makes its stream wait for the last one's. Lock it around each use of the
/// handle.
class ThreadRelay {
public:
    ThreadRelay(Device device, Context& context) noexcept : device_(device), context_(context) {}

    void lock() {
        std::unique_lock lock(mutex_);
        const ContextScope scope(context_.handle);
        if (!is_mine() && tail_) check(driver().cuStreamWaitEvent(stream(), tail_->event, 0), "wait");
        holder_ = this_thread();
        lock.release();
    }

    void unlock() noexcept {
        const std::lock_guard lock(mutex_, std::adopt_lock);
        extend_tail();
    }

    /// A marker behind all the queue's work, without taking it over. Null while another thread is using it.
    std::shared_ptr<CudaMarker> tail() noexcept {
        const std::unique_lock lock(mutex_, std::try_to_lock);
        if (lock && is_mine()) extend_tail();
        return lock ? tail_ : nullptr;
    }

private:
    static api::Handle stream() noexcept {
        return reinterpret_cast<api::Handle>(api::stream_per_thread);  // NOLINT(performance-no-int-to-ptr)
    }

    /// Never reused, unlike a std::thread::id.
    static std::uint64_t this_thread() noexcept {
        static std::atomic<std::uint64_t> threads = 0;
        static thread_local const std::uint64_t number = ++threads;
        return number;
    }
    bool is_mine() const noexcept { return holder_ == this_thread(); }

    void extend_tail() noexcept {
        const ContextScope scope(context_.handle);
        int status = api::capture_none;
        driver().cuStreamIsCapturing(stream(), &status);
        if (status != api::capture_none) return;  // Captured work does not run.
        try {
            auto marker = std::make_shared<CudaMarker>(device_, context_, api::event_without_timing);
            check(driver().cuEventRecord(marker->event, stream()), "record");
            tail_ = std::move(marker);
        } catch (const Error&) {
            driver().cuStreamSynchronize(stream());  // Then no marker is needed.
        }
    }

    const Device device_;
    Context& context_;
    std::recursive_mutex mutex_;
    std::uint64_t holder_ = 0;
    std::shared_ptr<CudaMarker> tail_;
};

}  // namespace pixfuse::cuda
