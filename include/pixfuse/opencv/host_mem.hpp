#pragma once

#include <pixfuse/opencv/gpu_mat.hpp>

namespace pixfuse::opencv {

/// An image in pinned host memory, which streams read and write without blocking the caller. It is a cv::Mat,
/// and may be destroyed while work that uses it is queued.
class HostMem : public cv::Mat {
public:
    /// WRITE_COMBINED is ordinary pinned memory.
    enum AllocType { PAGE_LOCKED = 1, SHARED = 2, WRITE_COMBINED = 4 };

    static cv::MatAllocator* getAllocator(AllocType alloc_type = PAGE_LOCKED) {
        static auto* const packed = new detail::PinnedAllocator(false);
        static auto* const pitched = new detail::PinnedAllocator(true);
        return alloc_type == SHARED ? pitched : packed;
    }

    explicit HostMem(AllocType kind = PAGE_LOCKED) : alloc_type(kind) { allocator = getAllocator(kind); }
    HostMem(int height, int width, int type, AllocType kind = PAGE_LOCKED) : HostMem(kind) {
        create(height, width, type);
    }
    HostMem(cv::Size extent, int type, AllocType kind = PAGE_LOCKED) : HostMem(kind) { create(extent, type); }
    /// Copies, and blocks.
    explicit HostMem(cv::InputArray arr, AllocType kind = PAGE_LOCKED) : HostMem(kind) {
        detail::run(Stream::Null(), *this, [&] { return rules::copy(detail::image(arr), {}); });
    }

    // A moved-from cv::Mat would lose its allocator.
    HostMem(const HostMem&) = default;
    HostMem& operator=(const HostMem&) = default;
    ~HostMem() = default;

    HostMem clone() const { return HostMem(createMatHeader(), alloc_type); }
    void swap(HostMem& b) { std::swap(*this, b); }
    HostMem reshape(int cn, int height = 0) const {
        HostMem reshaped(alloc_type);
        static_cast<cv::Mat&>(reshaped) = cv::Mat::reshape(cn, height);
        return reshaped;
    }

    /// These two share the memory, and keep it alive.
    cv::Mat createMatHeader() const { return *this; }
    GpuMat createGpuMatHeader() const {
        if (empty()) return {};
        const pixfuse::Mat* whole = detail::PinnedAllocator::memory_of(*this);
        if (alloc_type != SHARED || whole == nullptr)
            detail::refuse("createGpuMatHeader: the memory is not SHARED");
        return GpuMat(
            rules::alias(*whole, data, {cols, rows}, detail::type_of(type()), step[0], Memory::device));
    }

    AllocType alloc_type;
};

inline void swap(HostMem& a, HostMem& b) {
    a.swap(b);
}

/// Pins a continuous Mat's memory, so that streams use it without blocking the caller.
inline void registerPageLocked(cv::Mat& m) {
    if (m.empty() || !m.isContinuous())
        detail::refuse("registerPageLocked: the Mat must be continuous and not empty");
    detail::guarded([&] { rules::pin(m.data, m.total() * m.elemSize()); });
}

inline void unregisterPageLocked(cv::Mat& m) {
    detail::guarded([&] { rules::unpin(m.data); });
}

}  // namespace pixfuse::opencv
