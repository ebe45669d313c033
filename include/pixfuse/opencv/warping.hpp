#pragma once

#include <pixfuse/opencv/detail/entry.hpp>

// cudawarping, with the results of OpenCV's CPU functions. The codes are those of opencv2/imgproc.hpp, where
// 1 is INTER_LINEAR.
namespace pixfuse::opencv {

/// The factors count if `dsize` is empty.
inline void resize(cv::InputArray src, cv::OutputArray dst, cv::Size dsize, double fx = 0, double fy = 0,
                   int interpolation = 1, const Stream& stream = Stream::Null()) {
    detail::apply(stream, dst, rules::resize, src, dsize, fx, fy, interpolation);
}

/// The maps are two planes; or one of two channels; or the pair of 16SC2 and 16UC1 that convertMaps gives.
inline void remap(cv::InputArray src, cv::OutputArray dst, cv::InputArray xmap, cv::InputArray ymap,
                  int interpolation, int borderMode = cv::BORDER_CONSTANT, const cv::Scalar& borderValue = {},
                  const Stream& stream = Stream::Null()) {
    detail::apply(stream, dst, rules::remap, src, xmap, ymap, interpolation, borderMode, borderValue);
}

/// M has 2 rows. An empty `dsize` is the source's.
inline void warpAffine(cv::InputArray src, cv::OutputArray dst, cv::InputArray M, cv::Size dsize,
                       int flags = 1, int borderMode = cv::BORDER_CONSTANT,
                       const cv::Scalar& borderValue = {}, const Stream& stream = Stream::Null()) {
    detail::apply(stream, dst, rules::warp, src, M, 2, dsize, flags, borderMode, borderValue);
}

inline void buildWarpAffineMaps(cv::InputArray M, bool inverse, cv::Size dsize, cv::OutputArray xmap,
                                cv::OutputArray ymap, const Stream& stream = Stream::Null()) {
    detail::run(stream, xmap, ymap,
                [&] { return rules::warp_maps(detail::matrix_of(M), 2, inverse, detail::size_of(dsize)); });
}

/// M has 3 rows. An empty `dsize` is the source's.
inline void warpPerspective(cv::InputArray src, cv::OutputArray dst, cv::InputArray M, cv::Size dsize,
                            int flags = 1, int borderMode = cv::BORDER_CONSTANT,
                            const cv::Scalar& borderValue = {}, const Stream& stream = Stream::Null()) {
    detail::apply(stream, dst, rules::warp, src, M, 3, dsize, flags, borderMode, borderValue);
}

inline void buildWarpPerspectiveMaps(cv::InputArray M, bool inverse, cv::Size dsize, cv::OutputArray xmap,
                                     cv::OutputArray ymap, const Stream& stream = Stream::Null()) {
    detail::run(stream, xmap, ymap,
                [&] { return rules::warp_maps(detail::matrix_of(M), 3, inverse, detail::size_of(dsize)); });
}

/// By degrees about (0, 0), followed by the shift. The rest of `dst` is 0.
inline void rotate(cv::InputArray src, cv::OutputArray dst, cv::Size dsize, double angle, double xShift = 0,
                   double yShift = 0, int interpolation = 1, const Stream& stream = Stream::Null()) {
    detail::apply(stream, dst, rules::rotate, src, dsize, angle, xShift, yShift, interpolation);
}

/// Blurs, and keeps the even rows and columns.
inline void pyrDown(cv::InputArray src, cv::OutputArray dst, const Stream& stream = Stream::Null()) {
    detail::apply(stream, dst, rules::pyramid, src, false);
}

/// Doubles the size, and blurs.
inline void pyrUp(cv::InputArray src, cv::OutputArray dst, const Stream& stream = Stream::Null()) {
    detail::apply(stream, dst, rules::pyramid, src, true);
}

}  // namespace pixfuse::opencv
