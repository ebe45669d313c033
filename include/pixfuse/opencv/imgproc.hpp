#pragma once

#include <pixfuse/opencv/gpu_mat.hpp>

// Colour, resizing and separable filters, with the results of OpenCV's CPU functions. The codes are those of
// opencv2/imgproc.hpp.
namespace pixfuse::opencv {

/// Between grey, BGR, RGB, BGRA and RGBA; to and from HSV and YCrCb; and from NV12, as limited-range BT.601.
/// `dcn` is the result's channels, where the code leaves that open. HSV and YCrCb may have a fourth channel,
/// which is not read, and is made opaque.
inline void cvtColor(cv::InputArray src, cv::OutputArray dst, int code, int dcn = 0,
                     const Stream& stream = Stream::Null()) {
    const auto rule = [](cv::InputArray x, int conversion, int channels) {
        return rules::convert_color(detail::image(x), conversion, channels);
    };
    detail::run_pure(stream, dst, rule, src, code, dcn);
}

/// The factors count if `dsize` is empty. INTER_NEAREST, INTER_LINEAR, which is 1, or INTER_AREA.
inline void resize(cv::InputArray src, cv::OutputArray dst, cv::Size dsize, double fx = 0, double fy = 0,
                   int interpolation = 1, const Stream& stream = Stream::Null()) {
    const auto rule = [](cv::InputArray x, int width, int height, double across, double down, int method) {
        return rules::resize(detail::image(x), {width, height}, across, down, method);
    };
    detail::run_pure(stream, dst, rule, src, dsize.width, dsize.height, fx, fy, interpolation);
}

/// Nothing outside a view is read. One filter may serve several streams and threads at once.
class Filter : public cv::Algorithm {
public:
    virtual void apply(cv::InputArray src, cv::OutputArray dst, Stream& stream = Stream::Null()) = 0;
};

namespace detail {

/// `make(how)` gives the rules' filter. A negative `dstType` is the source's.
template <class Make>
cv::Ptr<Filter> make_filter(int srcType, int dstType, cv::Point anchor, int rowBorderMode,
                            int columnBorderMode, Make make) {
    struct Made final : Filter {
        explicit Made(rules::Filter made) : rule(std::move(made)) {}

        void apply(cv::InputArray src, cv::OutputArray dst, Stream& stream) override {
            run(stream, dst, [&] { return rule(image(src)); });
        }

        rules::Filter rule;
    };
    const rules::Filtering how{type_of(srcType), type_of(dstType < 0 ? srcType : dstType).depth,
                               anchor.x,         anchor.y,
                               rowBorderMode,    columnBorderMode};
    return cv::makePtr<Made>(guarded([&] { return make(how); }));
}

inline std::vector<double> taps_of(cv::InputArray kernel) {
    if (kernel.empty()) return {};
    const cv::Mat given = kernel.isGpuMat() ? cv::Mat(GpuMat(*header_in(kernel))) : kernel.getMat();
    if (given.channels() != 1 || std::min(given.rows, given.cols) != 1)
        refuse("a kernel must be one row or one column");
    cv::Mat taps;
    given.convertTo(taps, CV_64F);
    return {taps.ptr<double>(), taps.ptr<double>() + taps.total()};
}

}  // namespace detail

// Up to 31 taps along each axis. A columnBorderMode of -1 is the rowBorderMode.

/// An empty kernel leaves its axis as it is.
inline cv::Ptr<Filter> createSeparableLinearFilter(int srcType, int dstType, cv::InputArray rowKernel,
                                                   cv::InputArray columnKernel, cv::Point anchor = {-1, -1},
                                                   int rowBorderMode = cv::BORDER_DEFAULT,
                                                   int columnBorderMode = -1) {
    return detail::make_filter(
        srcType, dstType, anchor, rowBorderMode, columnBorderMode, [&](const auto& how) {
            return rules::separable_filter(how, detail::taps_of(rowKernel), detail::taps_of(columnKernel));
        });
}

inline cv::Ptr<Filter> createGaussianFilter(int srcType, int dstType, cv::Size ksize, double sigma1,
                                            double sigma2 = 0, int rowBorderMode = cv::BORDER_DEFAULT,
                                            int columnBorderMode = -1) {
    return detail::make_filter(
        srcType, dstType, {-1, -1}, rowBorderMode, columnBorderMode,
        [&](const auto& how) { return rules::gaussian_filter(how, detail::size_of(ksize), sigma1, sigma2); });
}

inline cv::Ptr<Filter> createBoxFilter(int srcType, int dstType, cv::Size ksize, cv::Point anchor = {-1, -1},
                                       int borderMode = cv::BORDER_DEFAULT,
                                       const cv::Scalar& borderVal = {}) {
    return detail::make_filter(srcType, dstType, anchor, borderMode, -1, [&](const auto& how) {
        return rules::box_filter(how, detail::size_of(ksize), detail::scalar_of(borderVal));
    });
}

inline cv::Ptr<Filter> createSobelFilter(int srcType, int dstType, int dx, int dy, int ksize = 3,
                                         double scale = 1, int rowBorderMode = cv::BORDER_DEFAULT,
                                         int columnBorderMode = -1) {
    return detail::make_filter(
        srcType, dstType, {-1, -1}, rowBorderMode, columnBorderMode,
        [&](const auto& how) { return rules::sobel_filter(how, dx, dy, ksize, scale); });
}

}  // namespace pixfuse::opencv
