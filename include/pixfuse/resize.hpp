#pragma once

#include <pixfuse/expr.hpp>

#include <cstdint>

// Resizing, for any type, with the pixel positions of OpenCV's CPU code. It fuses with what comes before and
// after it. Interpolation works in 32F, or in 64F for 32S and 64F, and rounds once.
//
// The result of any but a `nearest` resize passes through memory if another follows, or on a CPU a filter.
// @keeps_values
namespace pixfuse {

enum class Interpolation : std::uint8_t {
    nearest,  ///< Pixel x is the source's floor(x * scale).
    linear,   ///< Centres meet: x + 0.5 lies at (x + 0.5) * scale. The edge is repeated.
    area,     ///< The mean of what a pixel covers. If either axis grows, it blends two pixels on both.
    cubic,    ///< As `linear`, from 4 pixels each way.
    lanczos,  ///< From 8 pixels each way.
};

/// x at another size. With `antialias`, `linear`, `cubic` and `lanczos` are Pillow's, which take in more
/// pixels as they shrink; 8U results are within 1 of what Pillow gives when it resizes the rows first.
PIXFUSE_API Expr resize(const Expr& x, Size size, Interpolation interpolation = Interpolation::linear,
                        bool antialias = false);

/// x, so many times as wide and as high. The size is rounded; the scale is that of the factors themselves,
/// unless the size stays.
PIXFUSE_API Expr resize_by(const Expr& x, double factor_x, double factor_y,
                           Interpolation interpolation = Interpolation::linear, bool antialias = false);

/// The next level of a Gaussian pyramid: a blur by (1, 4, 6, 4, 1), of which the even rows and columns stay.
PIXFUSE_API Expr pyramid_down(const Expr& x);

/// x at twice the size, through the same blur.
PIXFUSE_API Expr pyramid_up(const Expr& x);

}  // namespace pixfuse
