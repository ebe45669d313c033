#pragma once

#include <pixfuse/expr.hpp>

#include <cstdint>
#include <optional>

// Totals along rows, columns and rectangles. Channels are kept apart.
namespace pixfuse {

enum class Reduction : std::uint8_t { sum, mean, min, max, sqr_sum };

/// One row, with a value for each column. Sums accumulate as in reductions.hpp and are then converted: by
/// default to 64F, while min and max keep x's depth. Those two skip NaN, and give NaN where there is nothing
/// else. An empty image gives an empty result.
/// @unfused
PIXFUSE_API Expr reduce_to_row(const Expr& x, Reduction reduction, std::optional<Depth> depth = {});
/// As reduce_to_row(), but one column, with a value for each row.
/// @unfused
PIXFUSE_API Expr reduce_to_column(const Expr& x, Reduction reduction, std::optional<Depth> depth = {});

/// One row and one column larger than x: entry (x, y) is the total above y and left of x.
///
/// The depth is 64F, which is exact for integers up to 2^53; 32F, which is that rounded; or, for integer
/// images, 32S. That one wraps modulo 2^32, so a box's total is right whenever the total itself fits.
/// An empty image gives an empty result.
/// @unfused
PIXFUSE_API Expr integral(const Expr& x, Depth depth = Depth::f64);
/// The integral of x * x.
/// @unfused
PIXFUSE_API Expr sqr_integral(const Expr& x, Depth depth = Depth::f64);

/// 32F, of the integrals' size: at each (x, y), the deviation of the box `rect` moved by (x, y). What
/// a box has outside the image counts as 0, and nothing outside the integrals is read. With 32S integrals, a
/// box's sum must be below 2^31 and its sum of squares below 2^32.
PIXFUSE_API Expr rect_stddev(const Expr& integral, const Expr& sqr_integral, Rect rect);

}  // namespace pixfuse
