#pragma once

#include <pixfuse/matrix.hpp>

#include <optional>

namespace pixfuse::ops {

/// Of a warp of 2 or 3 rows. Nothing if it is singular.
std::optional<Matrix> inverse_of(const Matrix& warp);

/// Turns anticlockwise about (0, 0), and then shifts. Quarter turns are exact.
Matrix rotation(double degrees, double shift_x, double shift_y);

}  // namespace pixfuse::ops
