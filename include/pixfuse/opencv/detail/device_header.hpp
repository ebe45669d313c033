#pragma once

#include <pixfuse/opencv/detail/types.hpp>

#include <climits>

// Not for users: it may change in any release. The life of a cv::cuda::GpuMat's memory, which a stock
// OpenCV leaves out. A CUDA build keeps the same protocol, so the two can share a header.
namespace pixfuse::opencv::detail {

using Header = cv::cuda::GpuMat;

/// What the refcount of our own memory points into.
struct Allocation {
    int references;
    Mat* memory;
};

/// The allocator of GpuMats that have no other. It is never destroyed.
inline Header::Allocator* pool_allocator() noexcept;

inline Allocation& allocation_at(int* refcount) noexcept {
    return *reinterpret_cast<Allocation*>(refcount);
}

inline int* new_allocation(const Mat& memory) {
    auto owned = std::make_unique<Mat>(memory);
    auto* allocation = new Allocation{1, owned.get()};
    static_cast<void>(owned.release());
    return &allocation->references;
}

inline void delete_allocation(int* refcount) noexcept {
    const std::unique_ptr<Allocation> allocation(&allocation_at(refcount));
    const std::unique_ptr<Mat> memory(allocation->memory);
    rules::retire(*memory);
}

/// Returns the count before.
inline int add_references(int* refcount, int count) noexcept {
#ifdef __clang__
    return __extension__ CV_XADD(refcount, count);  // The macro uses C's _Atomic, which -Wpedantic reports.
#else
    return CV_XADD(refcount, count);
#endif
}

inline void release(Header& header) noexcept {
    if (header.refcount != nullptr && add_references(header.refcount, -1) == 1)
        header.allocator->free(&header);
    header.dataend = header.data = header.datastart = nullptr;
    header.step = 0;
    header.rows = header.cols = 0;
    header.refcount = nullptr;
}

/// Sets the fields of a released header, but for refcount.
inline void describe(Header& header, int rows, int cols, int type, void* data, std::size_t step) {
    header.flags = cv::Mat::MAGIC_VAL + CV_MAT_TYPE(type);
    header.rows = rows;
    header.cols = cols;
    header.step = step;
    header.dataend = header.data = header.datastart = static_cast<uchar*>(data);
    if (rows > 0 && data != nullptr) header.dataend += step * (rows - 1) + cols * header.elemSize();
    header.updateContinuityFlag();
}

/// Makes the header the owner of our own memory.
inline void adopt(Header& header, const Mat& memory) {
    const int type = code_of(memory.type());
    int* refcount = memory.empty() ? nullptr : new_allocation(memory);
    release(header);
    header.flags = cv::Mat::MAGIC_VAL + type;
    if (refcount == nullptr) return;
    describe(header, memory.height(), memory.width(), type, pixfuse::detail::address_of(memory),
             memory.step());
    header.refcount = refcount;
    header.allocator = pool_allocator();
}

inline bool matches(const Header& header, Size size, Type type) {
    return header.data != nullptr && size_of(header.size()) == size && header.type() == code_of(type);
}

/// Whether the header has the type and the area, without gaps. If so, it now has the size too.
inline bool reshape_to(Header& header, Size size, Type type) {
    if (header.data == nullptr || header.type() != code_of(type) || !header.isContinuous() ||
        size_of(header.size()).area() != size.area() || size.empty()) {
        return false;
    }
    header.rows = size.height;
    header.cols = size.width;
    header.step = header.elemSize() * size.width;
    return true;
}

/// Whether the header's own allocator has given it new memory. If that declines, the header is as it was.
inline bool allocate_by_custom(Header& header, Size size, Type type, bool continuous) {
    if (header.allocator == nullptr)
        refuse("an output is a cv::cuda::GpuMat, but this OpenCV has no CUDA; use pixfuse::opencv::GpuMat");
    if (header.allocator == pool_allocator() || size.empty()) return false;
    if (continuous && size.area() > INT_MAX)
        refuse("an allocator can't give " + to_string(size) + " as one row");
    const Size asked = continuous ? Size{static_cast<int>(size.area()), 1} : size;
    Header fresh(header.allocator);
    describe(fresh, asked.height, asked.width, code_of(type), nullptr, 0);
    if (!header.allocator->allocate(&fresh, asked.height, asked.width, fresh.elemSize())) return false;
    if (fresh.refcount != nullptr) *fresh.refcount = 1;
    const bool one_row = continuous || size.height == 1;
    describe(fresh, size.height, size.width, code_of(type), fresh.data,
             one_row ? fresh.elemSize() * size.width : fresh.step);
    release(header);
    header.swap(fresh);
    return true;
}

inline void create(Header& header, Size size, Type type, bool continuous) {
    if (size.width < 0 || size.height < 0) refuse("create: the size is negative (" + to_string(size) + ")");
    if (continuous ? reshape_to(header, size, type) : matches(header, size, type)) return;
    if (allocate_by_custom(header, size, type, continuous)) return;
    release(header);  // First, so that the old and the new need not fit at once.
    adopt(header, guarded([&] { return rules::allocate(size, type, Memory::device, continuous); }));
}

inline bool is_ours(const Header& header) noexcept {
    return header.data != nullptr && header.refcount != nullptr && header.allocator == pool_allocator();
}

/// The memory of a header that is ours, if the header shows the whole of it, just as it was made.
inline const Mat* unchanged_memory(const Header& header) noexcept {
    const Mat& whole = *allocation_at(header.refcount).memory;
    const bool unchanged = static_cast<void*>(pixfuse::detail::address_of(whole)) == header.data &&
                           whole.size() == size_of(header.size()) &&
                           static_cast<int>(whole.depth()) == header.depth() &&
                           whole.channels() == header.channels() && whole.step() == header.step &&
                           whole.memory() == Memory::device;
    return unchanged ? &whole : nullptr;
}

/// The header's pixels. They stay alive for as long as the result, or work that uses it, does.
inline Mat native(const Header& header) {
    const Type type = type_of(header.type());
    if (header.data == nullptr) return Mat::wrap(nullptr, {}, type);
    const Size size = size_of(header.size());
    if (is_ours(header)) {
        if (const Mat* whole = unchanged_memory(header)) return *whole;
        return rules::alias(*allocation_at(header.refcount).memory, header.data, size, type, header.step,
                            Memory::device);
    }
    std::shared_ptr<void> owner;
    if (header.refcount != nullptr) {
        if (const auto lease = rules::leased(header.refcount))
            return rules::alias(*lease, header.data, size, type, header.step, Memory::device);
        // A CUDA build's allocator, which we don't see freeing: so the work holds a reference.
        owner = std::shared_ptr<Header>(new Header(header), [](Header* copy) {
            release(*copy);
            delete copy;
        });
    }
    return Mat::wrap(header.data, size, type, header.step, Memory::device, rules::current_device(),
                     std::move(owner));
}

/// Comes before the program gets a pointer, so that what a FusedScope has recorded for the pixels is queued.
template <class AnyHeader>
AnyHeader& shown(AnyHeader& header) {
    if (rules::is_any_scope_open()) guarded([&] { rules::show(native(header)); });
    return header;
}

}  // namespace pixfuse::opencv::detail
