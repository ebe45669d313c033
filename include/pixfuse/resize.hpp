#pragma once

#include <pixfuse/expr.hpp>

#include <cstdint>

// Resizing, for any type, with the pixel positions of OpenCV's CPU code. It fuses with what comes before and
// after it. Interpolation works in 32F, or in 64F for 32S and 64F, and rounds once.
//
// The result of a `linear` or `area` resize passes through memory only if another, or a filter, follows.
// @keeps_values
namespace pixfuse {

enum class Interpolation : std::uint8_t {
    nearest,  ///< Pixel x is the source's floor(x * scale).
    linear,   ///< Centres meet: x + 0.5 lies at (x + 0.5) * scale. The edge is repeated.
    area,     ///< The mean of what a pixel covers. If either axis grows, it blends two pixels on both.
};

/// x at another size.
PIXFUSE_API Expr resize(const Expr& x, Size size, Interpolation interpolation = Interpolation::linear);

/// x, so many times as wide and as high. The size is rounded; the scale is that of the factors themselves.
PIXFUSE_API Expr resize_by(const Expr& x, double factor_x, double factor_y,
                           Interpolation interpolation = Interpolation::linear);

}  // namespace pixfuse
