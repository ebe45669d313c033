#pragma once

#include <pixfuse/device.hpp>

#include <functional>
#include <memory>

namespace pixfuse {

namespace detail {
class Marker;
class StreamState;
struct StreamAccess;
}  // namespace detail

/// A point in a stream's work, made by Stream::record. It never changes, and copies share it.
class PIXFUSE_API Event {
public:
    /// An event that is already done.
    Event() noexcept = default;

    bool done() const;
    /// Blocks until the work before the event is done.
    void synchronize() const;
    /// The time from `start` to this event, both recorded on one device. Blocks until both are done.
    double milliseconds_since(const Event& start) const;

private:
    friend class Stream;

    std::shared_ptr<detail::Marker> marker_;
};

/// A queue of work that runs in order on one device. Only events order two streams; in particular a
/// stream is not ordered with CUDA's null stream.
///
/// Copies share the queue, and any number of threads may use it. Destroying the last copy does not block,
/// and the queued work still runs.
class PIXFUSE_API Stream {
public:
    /// A new stream on the default device.
    Stream();
    /// Throws DeviceError if the device is missing.
    explicit Stream(Device device);
    /// Queues work on an existing `cudaStream_t` of the device's primary context. The handle must outlive
    /// every copy of the result, and is not destroyed with them.
    static Stream wrap(void* cuda_stream, Device device = Device::cuda());

    // There is no moved-from state: a Stream always has a queue.
    Stream(const Stream&) noexcept = default;
    Stream& operator=(const Stream&) noexcept = default;
    ~Stream() = default;

    Device device() const noexcept;
    /// The `cudaStream_t`, for queuing other CUDA work in order; null on the CPU. What a FusedScope has
    /// recorded is queued first.
    void* native_handle() const noexcept;

    bool done() const;
    /// Blocks until the work queued so far is done, and throws the first error that it met.
    void synchronize() const;
    /// Marks the end of the work queued so far.
    Event record() const;
    /// Makes later work wait for the event. Blocks the caller only if this is a CUDA stream and the event
    /// is the CPU's.
    void wait(const Event& event) const;
    /// Runs `callback` on a library thread after the work queued so far; later work waits for it. It may
    /// not call CUDA or use a stream. What it throws comes out of the next synchronize().
    void call(std::function<void()> callback) const;
    /// A callback also runs if that work has failed. This one is told: `status` is 0, or CUDA's error code.
    void call(std::function<void(int status)> callback) const;

private:
    friend struct detail::StreamAccess;
    explicit Stream(std::shared_ptr<detail::StreamState> state) noexcept;

    std::shared_ptr<detail::StreamState> state_;
};

}  // namespace pixfuse
