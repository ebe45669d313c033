#pragma once

#include <pixfuse/channels.hpp>
#include <pixfuse/layout.hpp>
#include <pixfuse/opencv/detail/entry.hpp>

// Moving pixels and looking them up, for any type.
namespace pixfuse::opencv {

inline void merge(const GpuMat* src, std::size_t n, cv::OutputArray dst,
                  const Stream& stream = Stream::Null()) {
    if (src == nullptr) detail::refuse("merge: there are no parts");
    detail::run(stream, dst, [&] {
        std::vector<Expr> parts;
        parts.reserve(n);
        for (const GpuMat& part : Span<const GpuMat>(src, n)) parts.emplace_back(detail::image(part));
        return pixfuse::merge(parts);
    });
}
inline void merge(const std::vector<GpuMat>& src, cv::OutputArray dst,
                  const Stream& stream = Stream::Null()) {
    opencv::merge(src.data(), src.size(), dst, stream);
}
/// For cv::Mats, and a CUDA build's GpuMats.
template <class Image>
void merge(const std::vector<Image>& src, cv::OutputArray dst, const Stream& stream = Stream::Null()) {
    detail::run(stream, dst, [&] {
        std::vector<Expr> parts;
        parts.reserve(src.size());
        for (const Image& part : src) parts.emplace_back(detail::image(part));
        return pixfuse::merge(parts);
    });
}

namespace detail {

/// `planes(count)` gives the images that receive the channels.
template <class Planes>
void split(cv::InputArray src, Planes planes, const Stream& stream) {
    guarded([&] {
        const Mat whole = image(src);
        std::vector<cv::_OutputArray> arrays;
        arrays.reserve(whole.channels());
        for (auto& plane : planes(whole.channels())) {
            const cv::_OutputArray& array = plane;
            arrays.push_back(array);
        }
        const auto rule = [](const Mat& x) {
            const std::vector<Expr> channels = pixfuse::split(x);
            return std::vector<rules::Result>(channels.begin(), channels.end());
        };
        run_pure_for_all(stream, arrays, rule, whole);
    });
}

}  // namespace detail

/// Planes that match are written where they are. They may be cv::Mats or a CUDA build's GpuMats too.
template <class Image>
void split(cv::InputArray src, Image* dst, const Stream& stream = Stream::Null()) {
    if (dst == nullptr) detail::refuse("split: the planes are null");
    detail::split(
        src, [&](std::size_t count) { return Span<Image>(dst, count); }, stream);
}
template <class Image>
void split(cv::InputArray src, std::vector<Image>& dst, const Stream& stream = Stream::Null()) {
    const auto planes = [&](std::size_t count) {
        dst.resize(count);
        return Span<Image>(dst);
    };
    detail::split(src, planes, stream);
}

/// Swaps rows and columns.
inline void transpose(cv::InputArray src1, cv::OutputArray dst, const Stream& stream = Stream::Null()) {
    detail::apply(stream, dst, pixfuse::transpose, src1);
}

/// 0 reverses the order of the rows, a positive code that of the columns, and a negative one both.
inline void flip(cv::InputArray src, cv::OutputArray dst, int flipCode,
                 const Stream& stream = Stream::Null()) {
    detail::apply(stream, dst, rules::flip, src, flipCode);
}

/// src with margins. Nothing outside a view is read.
inline void copyMakeBorder(cv::InputArray src, cv::OutputArray dst, int top, int bottom, int left, int right,
                           int borderType, const cv::Scalar& value = {},
                           const Stream& stream = Stream::Null()) {
    detail::apply(stream, dst, rules::make_border, src, top, bottom, left, right, borderType, value);
}

class LookUpTable : public cv::Algorithm {
public:
    /// `src` is 8U or 8S, and `dst` gets the table's depth.
    virtual void transform(cv::InputArray src, cv::OutputArray dst, Stream& stream = Stream::Null()) = 0;
};

/// 256 entries, with one channel or the source's. A host table is copied, and a continuous GpuMat is shared.
inline cv::Ptr<LookUpTable> createLookUpTable(cv::InputArray lut) {
    struct Table final : LookUpTable {
        void transform(cv::InputArray src, cv::OutputArray dst, Stream& stream) override {
            detail::run(stream, dst, [&] { return rules::look_up(detail::image(src), entries); });
        }

        Mat entries;
    };
    auto table = cv::makePtr<Table>();
    table->entries = detail::guarded([&] { return rules::make_table(detail::image(lut)); });
    return table;
}

}  // namespace pixfuse::opencv
