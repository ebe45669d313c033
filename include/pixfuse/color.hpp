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
    hsv,    ///< The hue is in degrees, or half of that in 8U. There is none for 16U.
    ycrcb,  ///< Full-range BT.601, as in JPEG.
};

/// Takes 8U, 16U or floats; changing the order of channels takes any depth. Alpha is kept where both have it.
/// Integer grey is OpenCV's exactly, and other integer results are within 1 of OpenCV's.
PIXFUSE_API Expr convert_color(const Expr& x, Color from, Color to);

/// From video's limited-range BT.601. `luma` is 8UC1, and `chroma` 8UC2 of half its width and height.
PIXFUSE_API Expr from_nv12(const Expr& luma, const Expr& chroma, Color to = Color::bgr);
/// The frame is 8UC1: the rows of luma, and then half as many of chroma.
PIXFUSE_API Expr from_nv12(const Mat& frame, Color to = Color::bgr);

}  // namespace pixfuse
