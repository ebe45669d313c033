#pragma once

#include <pixfuse/warping.hpp>

#include <optional>
#include <string_view>

namespace pixfuse::ops {

/// For sampling the image into a result of that size.
Depth depth_of_positions(const Expr& image, Size size, const SampleOptions& options);

/// As sample(), at positions in that depth. If it blends pixels, the result is left in that depth too.
Expr unrounded_sample(std::string_view name, const Expr& image, const Cartesian& at,
                      const SampleOptions& options);

/// Of a warp of 2 or 3 rows. Nothing if it is singular.
std::optional<Matrix> inverse_of(const Matrix& warp);

/// Turns anticlockwise about (0, 0), and then shifts. Quarter turns are exact.
Matrix rotation(double degrees, double shift_x, double shift_y);

}  // namespace pixfuse::ops
