#pragma once

#include <pixfuse/opencv/detail/entry.hpp>

// Colour and smoothing, with the results of OpenCV's CPU functions. The codes are those of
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

/// A sigma of 0 or less is 1, and such a size follows from `sigma_spatial`.
inline void bilateralFilter(cv::InputArray src, cv::OutputArray dst, int kernel_size, float sigma_color,
                            float sigma_spatial, int borderMode = cv::BORDER_DEFAULT,
                            const Stream& stream = Stream::Null()) {
    detail::apply(stream, dst, rules::bilateral_filter, src, kernel_size, sigma_color, sigma_spatial,
                  borderMode);
}

}  // namespace pixfuse::opencv
