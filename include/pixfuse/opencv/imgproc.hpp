#pragma once

#include <pixfuse/blending.hpp>
#include <pixfuse/opencv/detail/entry.hpp>

// Colour, blending and smoothing, with the results of OpenCV's CPU functions. The codes are those of
// opencv2/imgproc.hpp.
namespace pixfuse::opencv {

/// Every code of OpenCV's CPU. Video is limited-range BT.601. `dcn` is the result's
/// channels, where the code leaves that open. A colour space may have a fourth channel, which is not read,
/// and is made opaque.
inline void cvtColor(cv::InputArray src, cv::OutputArray dst, int code, int dcn = 0,
                     const Stream& stream = Stream::Null()) {
    detail::apply(stream, dst, rules::convert_color, src, code, dcn);
}

enum DemosaicTypes {
    COLOR_BayerBG2BGR_MHT = 256,
    COLOR_BayerGB2BGR_MHT = 257,
    COLOR_BayerRG2BGR_MHT = 258,
    COLOR_BayerGR2BGR_MHT = 259,
    COLOR_BayerBG2RGB_MHT = 258,
    COLOR_BayerGB2RGB_MHT = 259,
    COLOR_BayerRG2RGB_MHT = 256,
    COLOR_BayerGR2RGB_MHT = 257,
    COLOR_BayerBG2GRAY_MHT = 260,
    COLOR_BayerGB2GRAY_MHT = 261,
    COLOR_BayerRG2GRAY_MHT = 262,
    COLOR_BayerGR2GRAY_MHT = 263,
};

/// As in cv::cuda, red and blue are the other way round than in cvtColor.
inline void demosaicing(cv::InputArray src, cv::OutputArray dst, int code, int dcn = -1,
                        const Stream& stream = Stream::Null()) {
    detail::apply(stream, dst, rules::demosaicing, src, code, dcn);
}

/// BT.709's curve, or its inverse. Alpha is copied.
inline void gammaCorrection(cv::InputArray src, cv::OutputArray dst, bool forward = true,
                            const Stream& stream = Stream::Null()) {
    detail::apply(stream, dst, rules::gamma_correction, src, forward);
}

enum AlphaCompTypes {
    ALPHA_OVER,
    ALPHA_IN,
    ALPHA_OUT,
    ALPHA_ATOP,
    ALPHA_XOR,
    ALPHA_PLUS,
    ALPHA_OVER_PREMUL,
    ALPHA_IN_PREMUL,
    ALPHA_OUT_PREMUL,
    ALPHA_ATOP_PREMUL,
    ALPHA_XOR_PREMUL,
    ALPHA_PLUS_PREMUL,
    ALPHA_PREMUL,
};

/// Porter and Duff's operators. The result's colours are premultiplied.
inline void alphaComp(cv::InputArray img1, cv::InputArray img2, cv::OutputArray dst, int alpha_op,
                      const Stream& stream = Stream::Null()) {
    detail::apply(stream, dst, rules::alpha_composite, img1, img2, alpha_op);
}

/// The mean of two images, with a weight for each pixel of each.
inline void blendLinear(cv::InputArray img1, cv::InputArray img2, cv::InputArray weights1,
                        cv::InputArray weights2, cv::OutputArray result,
                        const Stream& stream = Stream::Null()) {
    detail::apply(stream, result, pixfuse::blend_linear, img1, img2, weights1, weights2);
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
