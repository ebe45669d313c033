#pragma once

#include <pixfuse/expr.hpp>

#include <cstdint>

// Colour, by OpenCV's definitions. It all fuses.
namespace pixfuse {

/// White and full alpha are 255 in 8U, 65535 in 16U and 1 in floats.
enum class Color : std::uint8_t {
    grey,
    bgr,
    rgb,
    bgra,
    rgba,
    hsv,       ///< The hue is in degrees, or half of that in 8U. There is none for 16U.
    ycrcb,     ///< Full-range BT.601, as in JPEG.
    hsv_full,  ///< As hsv, but a turn of an 8U hue is 256 on the way in, and 255 on the way back.
};

/// x in another colour space. It takes 8U, 16U or floats; changing the order of channels takes any depth.
/// Alpha is kept where both have it. Integer results are OpenCV's exactly, except that those from HSV are
/// within 1.
PIXFUSE_API Expr convert_color(const Expr& x, Color source, Color to);

// A frame's pixels don't tell how they were encoded. Its stream or its decoder does.

/// The standard whose weights made luma and chroma from red, green and blue.
enum class VideoMatrix : std::uint8_t {
    bt601,   ///< Standard definition, and JPEG.
    bt709,   ///< High definition.
    bt2020,  ///< Ultra-high definition, with non-constant luminance.
};

enum class VideoRange : std::uint8_t {
    limited,  ///< Luma runs from 16 to 235, and chroma from 16 to 240. Luma below 16 counts as 16.
    full,     ///< Both run from 0 to 255.
};

/// A video decoder's frame. `luma` is 8UC1, and `chroma` 8UC2 of half its width and height. The result is 8U
/// of the full range, grey too. Its primaries and its gamma stay the video's.
PIXFUSE_API Expr from_nv12(const Expr& luma, const Expr& chroma, VideoMatrix matrix, VideoRange range,
                           Color to = Color::bgr);
/// The frame is 8UC1: the rows of luma, and then half as many of chroma.
PIXFUSE_API Expr from_nv12(const Mat& frame, VideoMatrix matrix, VideoRange range, Color to = Color::bgr);

}  // namespace pixfuse
