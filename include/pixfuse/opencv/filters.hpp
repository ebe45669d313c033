#pragma once

#include <pixfuse/opencv/detail/entry.hpp>

// cudafilters, with the results of OpenCV's CPU functions.
namespace pixfuse::opencv {

/// One filter may serve several streams and threads at once.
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

/// As OpenCV's filter2D.
inline cv::Ptr<Filter> createLinearFilter(int srcType, int dstType, cv::InputArray kernel,
                                          cv::Point anchor = {-1, -1}, int borderMode = cv::BORDER_DEFAULT,
                                          const cv::Scalar& borderVal = {}) {
    return detail::create<Filter>(rules::linear_filter, srcType, dstType, kernel, anchor, borderMode,
                                  borderVal);
}

/// As OpenCV's Laplacian.
inline cv::Ptr<Filter> createLaplacianFilter(int srcType, int dstType, int ksize = 1, double scale = 1,
                                             int borderMode = cv::BORDER_DEFAULT,
                                             const cv::Scalar& borderVal = {}) {
    return detail::create<Filter>(rules::laplacian_filter, srcType, dstType, ksize, scale, borderMode,
                                  borderVal);
}

/// The sum of `ksize` pixels along a row.
inline cv::Ptr<Filter> createRowSumFilter(int srcType, int dstType, int ksize, int anchor = -1,
                                          int borderMode = cv::BORDER_DEFAULT,
                                          const cv::Scalar& borderVal = {}) {
    return detail::create<Filter>(rules::line_sum_filter, srcType, dstType, false, ksize, anchor, borderMode,
                                  borderVal);
}

/// The sum of `ksize` pixels down a column.
inline cv::Ptr<Filter> createColumnSumFilter(int srcType, int dstType, int ksize, int anchor = -1,
                                             int borderMode = cv::BORDER_DEFAULT,
                                             const cv::Scalar& borderVal = {}) {
    return detail::create<Filter>(rules::line_sum_filter, srcType, dstType, true, ksize, anchor, borderMode,
                                  borderVal);
}

/// As OpenCV's morphologyEx: what lies outside the image takes no part. An empty kernel is a 3x3 square.
inline cv::Ptr<Filter> createMorphologyFilter(int op, int srcType, cv::InputArray kernel,
                                              cv::Point anchor = {-1, -1}, int iterations = 1) {
    return detail::create<Filter>(rules::morphology_filter, op, srcType, kernel, anchor, iterations);
}

/// The greatest value in a box.
inline cv::Ptr<Filter> createBoxMaxFilter(int srcType, cv::Size ksize, cv::Point anchor = {-1, -1},
                                          int borderMode = cv::BORDER_DEFAULT,
                                          const cv::Scalar& borderVal = {}) {
    return detail::create<Filter>(rules::box_extremum_filter, srcType, true, ksize, anchor, borderMode,
                                  borderVal);
}

/// The least value in a box.
inline cv::Ptr<Filter> createBoxMinFilter(int srcType, cv::Size ksize, cv::Point anchor = {-1, -1},
                                          int borderMode = cv::BORDER_DEFAULT,
                                          const cv::Scalar& borderVal = {}) {
    return detail::create<Filter>(rules::box_extremum_filter, srcType, false, ksize, anchor, borderMode,
                                  borderVal);
}

/// As OpenCV's medianBlur. An even size is that of the next odd one, and `partition` has no effect.
inline cv::Ptr<Filter> createMedianFilter(int srcType, int windowSize, int partition = 128) {
    return detail::create<Filter>(rules::median_filter, srcType, windowSize, partition);
}

}  // namespace pixfuse::opencv
