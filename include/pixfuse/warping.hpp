#pragma once

#include <pixfuse/layout.hpp>
#include <pixfuse/matrix.hpp>
#include <pixfuse/polar.hpp>
#include <pixfuse/resize.hpp>

// Reading an image at computed places, for any type. Whole coordinates are the centres of pixels. Positions
// are not snapped to a grid, and one that is NaN, infinite or past 2^30 is outside the image. Interpolation
// works in 32F, or in 64F for 32S and 64F, rounds once, and gives the same bits on every device.
//
// The image passes through memory. The formula of the positions, and the work that follows, share one kernel.
namespace pixfuse {

struct SampleOptions {
    /// `nearest` rounds half to even, and `area` is `linear`.
    Interpolation interpolation = Interpolation::linear;
    /// It applies to each pixel that is read, so the rim blends with it.
    Border border = Border::constant;
    /// The scalar of Border::constant, converted to the image's depth; 0 by default.
    Expr border_value;
};

/// Each pixel's own x and y, in an image of that size. They take no memory.
PIXFUSE_API Cartesian coordinates(Size size, Depth depth = Depth::f32);

/// The image at (x, y), as OpenCV's remap gives it. x and y have one channel, and give the result its size.
PIXFUSE_API Expr sample(const Expr& image, const Expr& x, const Expr& y, const SampleOptions& options = {});

/// x through 2 rows of 3 numbers, which lead from x to the result; with `inverse`, from the result to x.
/// @keeps_values
PIXFUSE_API Expr warp_affine(const Expr& x, const Matrix& matrix, Size size, bool inverse = false,
                             const SampleOptions& options = {});

/// As warp_affine(), through a homography of 3 rows.
/// @keeps_values
PIXFUSE_API Expr warp_perspective(const Expr& x, const Matrix& matrix, Size size, bool inverse = false,
                                  const SampleOptions& options = {});

/// As warp_affine() or warp_perspective(), with a matrix for each item: a row of 6 or 9 numbers, which may be
/// on the device. Positions are rounded to 32F. A singular matrix gives only the border.
/// @keeps_values @gives_items
PIXFUSE_API Expr warp_items(const Expr& x, const Expr& matrices, Size size, bool inverse = false,
                            const SampleOptions& options = {});

/// Where a warp through 2 or 3 rows reads each pixel of its result, in 32F.
PIXFUSE_API Cartesian warp_positions(const Matrix& matrix, Size size, bool inverse = false);

/// x turned anticlockwise about its centre, at the same size.
/// @keeps_values
PIXFUSE_API Expr rotate(const Expr& x, double degrees, const SampleOptions& options = {});

}  // namespace pixfuse
