#pragma once

#include <pixfuse/opencv/detail/entry.hpp>

// Colour, resizing and separable filters, with the results of OpenCV's CPU functions. The codes are those of
// opencv2/imgproc.hpp.
namespace pixfuse::opencv {

/// Between grey, BGR, RGB, BGRA and RGBA; to and from HSV and YCrCb; and from NV12, as limited-range BT.601.
/// `dcn` is the result's channels, where the code leaves that open. HSV and YCrCb may have a fourth channel,
/// which is not read, and is made opaque.
inline void cvtColor(cv::InputArray src, cv::OutputArray dst, int code, int dcn = 0,
                     const Stream& stream = Stream::Null()) {
    detail::apply(stream, dst, rules::convert_color, src, code, dcn);
}

/// In place, on four channels of any depth: the new channel i is the old channel dstOrder[i].
inline void swapChannels(cv::InputOutputArray image, const int dstOrder[4],
                         const Stream& stream = Stream::Null()) {
    detail::apply(stream, image, rules::swap_channels, image, dstOrder);
}

/// The factors count if `dsize` is empty. INTER_NEAREST, INTER_LINEAR, which is 1, or INTER_AREA.
inline void resize(cv::InputArray src, cv::OutputArray dst, cv::Size dsize, double fx = 0, double fy = 0,
                   int interpolation = 1, const Stream& stream = Stream::Null()) {
    detail::apply(stream, dst, rules::resize, src, dsize, fx, fy, interpolation);
}

/// It has up to 31 taps along each axis. One filter may serve several streams and threads at once.
class Filter : public detail::Stateful<rules::Filter> {
public:
    using Stateful::Stateful;

    /// Nothing outside a view is read.
    virtual void apply(cv::InputArray src, cv::OutputArray dst, Stream& stream = Stream::Null()) {
        detail::apply(stream, dst, rules::apply_filter, state(), src);
    }
};

// A columnBorderMode of -1 is the rowBorderMode.

/// Correlates the rows with one kernel and the columns with the other. An empty one is skipped.
inline cv::Ptr<Filter> createSeparableLinearFilter(int srcType, int dstType, cv::InputArray rowKernel,
                                                   cv::InputArray columnKernel, cv::Point anchor = {-1, -1},
                                                   int rowBorderMode = cv::BORDER_DEFAULT,
                                                   int columnBorderMode = -1) {
    return detail::create<Filter>(rules::separable_filter, srcType, dstType, rowKernel, columnKernel, anchor,
                                  rowBorderMode, columnBorderMode);
}

/// As OpenCV's GaussianBlur.
inline cv::Ptr<Filter> createGaussianFilter(int srcType, int dstType, cv::Size ksize, double sigma1,
                                            double sigma2 = 0, int rowBorderMode = cv::BORDER_DEFAULT,
                                            int columnBorderMode = -1) {
    return detail::create<Filter>(rules::gaussian_filter, srcType, dstType, ksize, sigma1, sigma2,
                                  rowBorderMode, columnBorderMode);
}

/// As OpenCV's blur.
inline cv::Ptr<Filter> createBoxFilter(int srcType, int dstType, cv::Size ksize, cv::Point anchor = {-1, -1},
                                       int borderMode = cv::BORDER_DEFAULT,
                                       const cv::Scalar& borderVal = {}) {
    return detail::create<Filter>(rules::box_filter, srcType, dstType, ksize, anchor, borderMode, borderVal);
}

/// As OpenCV's Sobel.
inline cv::Ptr<Filter> createSobelFilter(int srcType, int dstType, int dx, int dy, int ksize = 3,
                                         double scale = 1, int rowBorderMode = cv::BORDER_DEFAULT,
                                         int columnBorderMode = -1) {
    return detail::create<Filter>(rules::derivative_filter, srcType, dstType, dx, dy, ksize, false, scale,
                                  rowBorderMode, columnBorderMode);
}

/// As OpenCV's Scharr.
inline cv::Ptr<Filter> createScharrFilter(int srcType, int dstType, int dx, int dy, double scale = 1,
                                          int rowBorderMode = cv::BORDER_DEFAULT, int columnBorderMode = -1) {
    return detail::create<Filter>(rules::derivative_filter, srcType, dstType, dx, dy, -1, false, scale,
                                  rowBorderMode, columnBorderMode);
}

/// With the kernels of OpenCV's getDerivKernels. A ksize of -1 is Scharr's operator.
inline cv::Ptr<Filter> createDerivFilter(int srcType, int dstType, int dx, int dy, int ksize,
                                         bool normalize = false, double scale = 1,
                                         int rowBorderMode = cv::BORDER_DEFAULT, int columnBorderMode = -1) {
    return detail::create<Filter>(rules::derivative_filter, srcType, dstType, dx, dy, ksize, normalize, scale,
                                  rowBorderMode, columnBorderMode);
}

}  // namespace pixfuse::opencv
