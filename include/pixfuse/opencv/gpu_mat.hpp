#pragma once

#include <pixfuse/opencv/detail/call.hpp>

#include <atomic>

namespace pixfuse::opencv {

using cv::cuda::DevPtr;
using cv::cuda::PtrStep;
using cv::cuda::PtrStepb;
using cv::cuda::PtrStepf;
using cv::cuda::PtrStepi;
using cv::cuda::PtrStepSz;
using cv::cuda::PtrStepSzb;
using cv::cuda::PtrStepSzf;
using cv::cuda::PtrStepSzi;
using cv::cuda::PtrSz;

/// An image in device memory. Copies and views share pixels; the last of them frees those behind the queued
/// work, your own kernels included, without a wait unless they are from an Allocator of your own.
///
/// It is a cv::cuda::GpuMat inside, which is what an InputArray or OutputArray sees of it.
class GpuMat {
    detail::Header header_;

public:
    /// The thread that lets go of the last GpuMat waits for the work that uses the memory, and then calls
    /// free(). A Graph or a native() image that uses it puts that off, and so does letting go in a callback:
    /// the allocator must outlive those.
    class Allocator : public cv::cuda::GpuMat::Allocator {
    public:
        /// Sets data, step and refcount. With false, the default memory is used instead.
        virtual bool allocate(GpuMat* mat, int rows, int cols, std::size_t elemSize) = 0;
        virtual void free(GpuMat* mat) = 0;

    private:
        bool allocate(detail::Header* header, int rows, int cols, std::size_t elemSize) final;
        void free(detail::Header* header) final;
    };
    /// Ours, or a CUDA build's.
    using AnyAllocator = cv::cuda::GpuMat::Allocator;

    static Allocator* getStdAllocator() noexcept;
    static Allocator* defaultAllocator() noexcept { return default_allocator(); }
    static void setDefaultAllocator(Allocator* allocator) {
        if (allocator == nullptr) detail::refuse("setDefaultAllocator: the allocator is null");
        default_allocator() = allocator;
    }

    GpuMat() noexcept : GpuMat(defaultAllocator()) {}
    explicit GpuMat(AnyAllocator* with) noexcept : header_(with != nullptr ? with : defaultAllocator()) {}
    GpuMat(int height, int width, int type, AnyAllocator* with = defaultAllocator()) : GpuMat(with) {
        create(height, width, type);
    }
    GpuMat(cv::Size size, int type, AnyAllocator* with = defaultAllocator())
        : GpuMat(size.height, size.width, type, with) {}
    GpuMat(int height, int width, int type, const cv::Scalar& s, AnyAllocator* with = defaultAllocator())
        : GpuMat(height, width, type, with) {
        setTo(s);
    }
    GpuMat(cv::Size size, int type, const cv::Scalar& s, AnyAllocator* with = defaultAllocator())
        : GpuMat(size.height, size.width, type, s, with) {}
    /// Borrows device memory, which must outlive the work that uses it.
    GpuMat(int height, int width, int type, void* pixels, std::size_t pitch = cv::Mat::AUTO_STEP) : GpuMat() {
        const Mat checked = detail::guarded([&] {
            return Mat::wrap(pixels, {width, height}, detail::type_of(type), height == 1 ? 0 : pitch);
        });
        detail::describe(header_, height, width, type, pixels, checked.step());
    }
    GpuMat(cv::Size size, int type, void* pixels, std::size_t pitch = cv::Mat::AUTO_STEP)
        : GpuMat(size.height, size.width, type, pixels, pitch) {}
    GpuMat(const GpuMat& m, cv::Range rowRange, cv::Range colRange)
        : header_(m.header_, rowRange, colRange) {}
    GpuMat(const GpuMat& m, cv::Rect roi) : header_(m.header_, roi) {}
    /// Uploads, and blocks.
    explicit GpuMat(cv::InputArray arr, AnyAllocator* with = defaultAllocator()) : GpuMat(with) {
        upload(arr);
    }
    /// Shares a CUDA build's image.
    GpuMat(const cv::cuda::GpuMat& m) noexcept : header_(m) {
        if (allocator == nullptr) allocator = defaultAllocator();
    }
    /// Shares the native API's image, which is in device memory.
    explicit GpuMat(const pixfuse::Mat& m) : GpuMat() {
        if (m.memory() != Memory::device) detail::refuse("GpuMat: the image is not in device memory");
        detail::adopt(header_, m);
    }

    GpuMat(const GpuMat& m) noexcept : header_(m.header_) {}
    GpuMat(GpuMat&& m) noexcept : GpuMat(m.allocator) { swap(m); }
    GpuMat& operator=(GpuMat m) noexcept {
        swap(m);
        return *this;
    }
    ~GpuMat() { release(); }

    void create(int height, int width, int type) {
        detail::create(header_, {width, height}, detail::type_of(type), false);
    }
    void create(cv::Size size, int type) { create(size.height, size.width, type); }
    void release() noexcept { detail::release(header_); }
    void swap(GpuMat& mat) noexcept { header_.swap(mat.header_); }

    void upload(cv::InputArray arr, const Stream& stream = Stream::Null()) {
        detail::run(stream, *this, [&] { return rules::copy(detail::image(arr), {}); });
    }
    void download(cv::OutputArray dst, const Stream& stream = Stream::Null()) const { copyTo(dst, stream); }
    GpuMat clone() const {
        GpuMat copy;
        copyTo(copy);
        return copy;
    }
    void copyTo(cv::OutputArray dst, const Stream& stream = Stream::Null()) const {
        copyTo(dst, cv::noArray(), stream);
    }
    void copyTo(cv::OutputArray dst, cv::InputArray mask, const Stream& stream = Stream::Null()) const {
        const auto rule = [](cv::InputArray x, cv::InputArray where) {
            return rules::copy(detail::image(x), detail::image(where));
        };
        detail::run_pure(stream, dst, rule, cv::_InputArray(header_), mask);
    }
    GpuMat& setTo(const cv::Scalar& s, const Stream& stream = Stream::Null()) {
        return setTo(s, cv::noArray(), stream);
    }
    GpuMat& setTo(const cv::Scalar& s, cv::InputArray mask, const Stream& stream = Stream::Null()) {
        const auto rule = [](cv::InputArray x, const cv::Scalar& value, cv::InputArray where) {
            return rules::fill(detail::image(x), detail::scalar_of(value), detail::image(where));
        };
        detail::run_pure(stream, *this, rule, cv::_InputArray(header_), s, mask);
        return *this;
    }
    void convertTo(cv::OutputArray dst, int rtype, const Stream& stream = Stream::Null()) const {
        convertTo(dst, rtype, 1, 0, stream);
    }
    void convertTo(cv::OutputArray dst, int rtype, double alpha, const Stream& stream) const {
        convertTo(dst, rtype, alpha, 0, stream);
    }
    void convertTo(cv::OutputArray dst, int rtype, double alpha, double beta = 0,
                   const Stream& stream = Stream::Null()) const {
        const auto rule = [](cv::InputArray x, std::optional<Depth> depth, double scale, double shift) {
            return rules::convert(detail::image(x), depth, scale, shift);
        };
        detail::run_pure(stream, dst, rule, cv::_InputArray(header_), detail::depth_of(rtype, dst), alpha,
                         beta);
    }
    void assignTo(GpuMat& m, int type = -1) const {
        if (type >= 0) return convertTo(m, type);
        m = *this;
    }

    GpuMat row(int y) const { return rowRange(y, y + 1); }
    GpuMat col(int x) const { return colRange(x, x + 1); }
    GpuMat rowRange(int startrow, int endrow) const { return rowRange(cv::Range(startrow, endrow)); }
    GpuMat rowRange(cv::Range r) const { return {*this, r, cv::Range::all()}; }
    GpuMat colRange(int startcol, int endcol) const { return colRange(cv::Range(startcol, endcol)); }
    GpuMat colRange(cv::Range r) const { return {*this, cv::Range::all(), r}; }
    GpuMat operator()(cv::Range rowRange, cv::Range colRange) const { return {*this, rowRange, colRange}; }
    GpuMat operator()(cv::Rect roi) const { return {*this, roi}; }
    GpuMat reshape(int cn, int height = 0) const {
        // OpenCV's copies must not count, as a stock build never lets go of one.
        GpuMat reshaped(unowned().reshape(cn, height));
        reshaped.refcount = refcount;
        if (refcount != nullptr) detail::add_references(refcount, 1);
        return reshaped;
    }
    void locateROI(cv::Size& wholeSize, cv::Point& ofs) const {
        if (empty()) detail::refuse("locateROI: the image is empty");
        header_.locateROI(wholeSize, ofs);
    }
    GpuMat& adjustROI(int dtop, int dbottom, int dleft, int dright) {
        if (empty()) detail::refuse("adjustROI: the image is empty");
        header_.adjustROI(dtop, dbottom, dleft, dright);
        return *this;
    }

    // Unlike the field `data`, these first queue what a FusedScope has recorded for the pixels.
    template <class T = uchar>
    T* ptr(int y = 0) {
        return detail::shown(header_).ptr<T>(y);
    }
    template <class T = uchar>
    const T* ptr(int y = 0) const {
        return detail::shown(header_).ptr<T>(y);
    }
    void* cudaPtr() const { return detail::shown(header_).data; }
    template <class T>
    operator PtrStepSz<T>() const {
        return detail::shown(header_).operator PtrStepSz<T>();
    }
    template <class T>
    operator PtrStep<T>() const {
        return detail::shown(header_).operator PtrStep<T>();
    }

    cv::Size size() const { return header_.size(); }
    int type() const { return header_.type(); }
    int depth() const { return header_.depth(); }
    int channels() const { return header_.channels(); }
    std::size_t elemSize() const { return header_.elemSize(); }
    std::size_t elemSize1() const { return header_.elemSize1(); }
    std::size_t step1() const { return header_.step1(); }
    bool isContinuous() const { return header_.isContinuous(); }
    bool empty() const { return header_.empty(); }
    void updateContinuityFlag() { header_.updateContinuityFlag(); }

    /// As an InputArray or OutputArray. A const or temporary image is written where it is, or refused.
    operator cv::_InputOutputArray() & { return {header_}; }
    operator cv::_InputOutputArray() const& { return {header_}; }
    /// Downloads, and blocks.
    explicit operator cv::Mat() const {
        cv::Mat host;
        download(host);
        return host;
    }
    /// As the output of a CUDA build's function that takes no OutputArray, such as a video's nextFrame(). Not
    /// as a const one, or `cv::Mat(image)` would be ambiguous.
    template <class Other, std::enable_if_t<std::is_same_v<Other, cv::cuda::GpuMat>, int> = 0>
    operator Other&() & {
        return header();
    }
    /// For any other parameter of that type.
    cv::cuda::GpuMat& header() { return detail::shown(header_); }
    const cv::cuda::GpuMat& header() const { return detail::shown(header_); }
    /// The same pixels for the native API, once what a FusedScope on the null stream has recorded is done.
    pixfuse::Mat native() const {
        return detail::guarded([&] {
            rules::finish_null_scope();
            return detail::native(header_);
        });
    }

    int& flags = header_.flags;
    int& rows = header_.rows;
    int& cols = header_.cols;
    std::size_t& step = header_.step;
    uchar*& data = header_.data;
    int*& refcount = header_.refcount;
    uchar*& datastart = header_.datastart;
    const uchar*& dataend = header_.dataend;
    AnyAllocator*& allocator = header_.allocator;

private:
    class Pool;

    static std::atomic<Allocator*>& default_allocator() noexcept {
        static std::atomic<Allocator*> current = getStdAllocator();
        return current;
    }

    detail::Header unowned() const {
        detail::Header copy(allocator);
        copy.flags = flags;
        copy.rows = rows;
        copy.cols = cols;
        copy.step = step;
        copy.data = data;
        copy.datastart = datastart;
        copy.dataend = dataend;
        return copy;
    }

    /// Shows a header to an Allocator as a GpuMat.
    struct Loan;
};

inline void swap(GpuMat& a, GpuMat& b) noexcept {
    a.swap(b);
}

struct GpuMat::Loan {
    explicit Loan(detail::Header& lent) noexcept : header(lent) { mat.header_.swap(header); }
    Loan(const Loan&) = delete;
    Loan& operator=(const Loan&) = delete;
    ~Loan() { mat.header_.swap(header); }

    detail::Header& header;
    GpuMat mat;
};

inline bool GpuMat::Allocator::allocate(detail::Header* header, int rows, int cols, std::size_t elemSize) {
    Loan loan(*header);
    GpuMat& mat = loan.mat;
    if (!allocate(&mat, rows, cols, elemSize)) return false;
    if (mat.refcount != nullptr && mat.allocator == this && this != getStdAllocator())
        rules::begin_lease(mat.refcount);
    return true;
}

inline void GpuMat::Allocator::free(detail::Header* header) {
    Loan loan(*header);
    if (this == getStdAllocator()) return free(&loan.mat);
    const int* refcount = loan.mat.refcount;
    auto last = std::make_shared<GpuMat>(this);
    last->flags = loan.mat.flags;  // A released image keeps its type.
    last->swap(loan.mat);
    rules::end_lease(refcount, [this, last] {
        free(last.get());
        last->refcount = nullptr;
    });
}

class GpuMat::Pool final : public Allocator {
public:
    // nvcc warns if these are hidden.
    using AnyAllocator::allocate;
    using AnyAllocator::free;

    bool allocate(GpuMat* mat, int rows, int cols, std::size_t elemSize) override {
        const Type type = mat->elemSize() == elemSize ? detail::type_of(mat->type())
                                                      : Type(Depth::u8, static_cast<int>(elemSize));
        const Mat memory = detail::guarded([&] {
            return rules::allocate({cols, rows}, type, Memory::device, false);
        });
        mat->refcount = detail::new_allocation(memory);
        mat->data = reinterpret_cast<uchar*>(pixfuse::detail::address_of(memory));
        mat->step = memory.step();
        return true;
    }

    void free(GpuMat* mat) override { detail::delete_allocation(mat->refcount); }
};

inline GpuMat::Allocator* GpuMat::getStdAllocator() noexcept {
    alignas(Pool) static std::byte never_destroyed[sizeof(Pool)];
    static Allocator* const pool = new (never_destroyed) Pool;
    return pool;
}

inline detail::Header::Allocator* detail::pool_allocator() noexcept {
    return GpuMat::getStdAllocator();
}

}  // namespace pixfuse::opencv
