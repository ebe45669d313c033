#pragma once

#include <pixfuse/opencv/detail/types.hpp>

#include <mutex>

struct CUstream_st;
struct CUevent_st;

namespace cv::cuda {
struct StreamAccessor;
}

namespace pixfuse::opencv {

class Event;

namespace detail {
struct Access;
}  // namespace detail

/// A queue of work on the calling thread's device. Copies share it, and destroying one does not block.
///
/// A call on Null() blocks. It comes after the work of every Stream, and of every stream that is ordered with
/// CUDA's null stream.
class Stream {
public:
    using StreamCallback = void (*)(int status, void* userData);

    /// Ordered with CUDA's null stream.
    Stream() : Stream(std::size_t{0}) {}
    /// cudaStreamDefault or cudaStreamNonBlocking.
    explicit Stream(std::size_t cudaFlags)
        : Stream(detail::guarded([&] { return rules::CvStream::create(cudaFlags); })) {}
    /// The allocator serves this stream's BufferPool.
    template <class Allocator>
    Stream(const cv::Ptr<Allocator>& allocator) : Stream() {
        extras_->allocator = allocator;
    }
    /// Shares the native API's stream.
    explicit Stream(const pixfuse::Stream& native) : Stream(rules::CvStream::enlisted(native)) {}
    /// Shares a CUDA build's stream. This takes as long as many calls do, so keep the result.
    Stream(const cv::cuda::Stream& other)
        : Stream(detail::guarded([&] {
              return rules::CvStream::wrap(other.cudaPtr(), std::make_shared<cv::cuda::Stream>(other));
          })) {}

    // There is no moved-from state.
    Stream(const Stream&) = default;
    Stream& operator=(const Stream&) = default;
    ~Stream() = default;

    static Stream& Null() {
        static Stream& null = *new Stream(rules::CvStream());
        return null;
    }
    explicit operator bool() const noexcept { return !queue_.is_null(); }

    bool queryIfComplete() const {
        return detail::guarded([&] { return queue_.done(); });
    }
    void waitForCompletion() const {
        detail::guarded([&] { queue_.synchronize(); });
    }
    void waitEvent(const Event& event) const;
    /// The callback may not use CUDA or a stream. Its status is 0, or CUDA's code for a device error.
    void enqueueHostCallback(StreamCallback callback, void* userData) const {
        if (callback == nullptr) detail::refuse("enqueueHostCallback: the callback is null");
        detail::guarded([&] { queue_.call([=](int status) { callback(status, userData); }); });
    }

    /// The cudaStream_t, once what a FusedScope has recorded is on it. Null on the CPU.
    void* cudaPtr() const {
        return detail::guarded([&] { return queue_.handle(); });
    }
    /// The same stream for the native API, once what a FusedScope on the null stream has recorded is done.
    pixfuse::Stream native() const {
        return detail::guarded([&] { return queue_.native(); });
    }

    /// The same stream for a CUDA build's other modules. Before OpenCV 4.9, a file that uses this includes
    /// opencv2/core/cuda_stream_accessor.hpp.
    template <class Other, class Accessor = cv::cuda::StreamAccessor,
              std::enable_if_t<std::is_same_v<Other, cv::cuda::Stream>, int> = 0>
    operator Other&() const {
        void* handle = cudaPtr();
        if (handle == nullptr) return Other::Null();
        const std::lock_guard lock(extras_->mutex);
#if CV_VERSION_MAJOR * 100 + CV_VERSION_MINOR >= 409
        if (!extras_->other) extras_->other = cv::cuda::wrapStream(reinterpret_cast<std::size_t>(handle));
#else
        if (!extras_->other) extras_->other = Accessor::wrapStream(static_cast<CUstream_st*>(handle));
#endif
        return *extras_->other;
    }

private:
    friend struct detail::Access;

    struct Extras {
        cv::Ptr<cv::cuda::GpuMat::Allocator> allocator;
        std::mutex mutex;
        std::optional<cv::cuda::Stream> other;
    };

    explicit Stream(rules::CvStream queue) : queue_(std::move(queue)) {}

    rules::CvStream queue_;
    std::shared_ptr<Extras> extras_ = std::make_shared<Extras>();
};

/// A point in a stream's work, which may be recorded again. Copies share it.
class Event {
public:
    enum CreateFlags { DEFAULT = 0, BLOCKING_SYNC = 1, DISABLE_TIMING = 2, INTERPROCESS = 4 };
    friend constexpr CreateFlags operator|(CreateFlags a, CreateFlags b) noexcept {
        return static_cast<CreateFlags>(static_cast<int>(a) | static_cast<int>(b));
    }

    explicit Event(CreateFlags flags = DEFAULT)
        : marker_(detail::guarded([&] { return rules::CvEvent(flags); })) {}

    // There is no moved-from state.
    Event(const Event&) = default;
    Event& operator=(const Event&) = default;
    ~Event() = default;

    void record(const Stream& stream = Stream::Null());
    bool queryIfComplete() const {
        return detail::guarded([&] { return marker_.done(); });
    }
    void waitForCompletion() const {
        detail::guarded([&] { marker_.synchronize(); });
    }
    /// In milliseconds. Blocks until both are done.
    static float elapsedTime(const Event& start, const Event& end) {
        return static_cast<float>(
            detail::guarded([&] { return end.marker_.milliseconds_since(start.marker_); }));
    }

private:
    friend struct detail::Access;

    explicit Event(rules::CvEvent marker) : marker_(std::move(marker)) {}

    rules::CvEvent marker_;
};

struct detail::Access {
    static const rules::CvStream& queue(const Stream& stream) noexcept { return stream.queue_; }
    static const auto& allocator(const Stream& stream) noexcept { return stream.extras_->allocator; }
    static const rules::CvEvent& marker(const Event& event) noexcept { return event.marker_; }
    static Stream make(rules::CvStream queue) { return Stream(std::move(queue)); }
    static Event make(rules::CvEvent marker) { return Event(std::move(marker)); }
};

inline void Stream::waitEvent(const Event& event) const {
    detail::guarded([&] { queue_.wait(detail::Access::marker(event)); });
}

inline void Event::record(const Stream& stream) {
    detail::guarded([&] { detail::Access::queue(stream).record(marker_); });
}

/// A wrapped handle stays the caller's, and must outlive every copy of its wrapper.
struct StreamAccessor {
    static CUstream_st* getStream(const Stream& stream) {
        return static_cast<CUstream_st*>(stream.cudaPtr());
    }
    static Stream wrapStream(CUstream_st* stream) {
        return detail::Access::make(detail::guarded([&] { return rules::CvStream::wrap(stream); }));
    }
};

struct EventAccessor {
    static CUevent_st* getEvent(const Event& event) {
        return static_cast<CUevent_st*>(detail::Access::marker(event).handle());
    }
    static Event wrapEvent(CUevent_st* event) {
        return detail::Access::make(detail::guarded([&] { return rules::CvEvent(0, event); }));
    }
};

inline Stream wrapStream(std::size_t cudaStreamMemoryAddress) {
    return StreamAccessor::wrapStream(
        reinterpret_cast<CUstream_st*>(cudaStreamMemoryAddress));  // NOLINT(*-int-to-ptr)
}

}  // namespace pixfuse::opencv
