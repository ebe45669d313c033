#pragma once

#include <pixfuse/expr.hpp>

#include <cstdint>

// Whole-image reductions. Each gives a 64F scalar expression, computed in the same pass as what feeds it.
// Evaluate it into a 1x1 Mat, use it in another expression, or fetch() it.
//
// A mask is 8UC1, of the image's size; pixels where it is 0 do not count. Where none counts, results are 0.
// Integer sums are exact, then rounded once to 64F. Float sums accumulate in 64F, in an order that depends
// on the expression, its memory layout and the device, but not on timing: a repeat gives the same bits.
namespace pixfuse {

/// The sum of each channel.
PIXFUSE_API Expr sum(const Expr& x, const Expr& mask = {});
/// The sum of |x| in each channel.
PIXFUSE_API Expr abs_sum(const Expr& x, const Expr& mask = {});
/// The sum of x * x in each channel.
PIXFUSE_API Expr sqr_sum(const Expr& x, const Expr& mask = {});
/// The mean of each channel.
PIXFUSE_API Expr mean(const Expr& x, const Expr& mask = {});

/// How many elements are not 0, over all channels. NaN counts, and -0 does not.
/// @any_layout
PIXFUSE_API Expr count_non_zero(const Expr& x, const Expr& mask = {});

enum class Norm : std::uint8_t { l1, l2, l2_sqr, inf };

/// A norm over all channels. `inf` skips NaN. `l2` is the root of a 64F sum of squares, which overflows and
/// underflows as that does.
/// @any_layout
PIXFUSE_API Expr norm(const Expr& x, Norm kind = Norm::l2, const Expr& mask = {});
/// The norm of a - b, where the difference does not saturate.
/// @any_layout
PIXFUSE_API Expr norm_diff(const Expr& a, const Expr& b, Norm kind = Norm::l2, const Expr& mask = {});

struct Extrema {
    Expr min;
    Expr max;
    Expr min_location;  ///< 32SC2: x, y. Both are -1 where nothing counts.
    Expr max_location;
};

/// The extrema over all channels, and where they are. NaN is skipped, and among ties the first pixel in row
/// order wins.
PIXFUSE_API Extrema min_max(const Expr& x, const Expr& mask = {});

struct MeanStddev {
    Expr mean;
    Expr stddev;  ///< With the divisor N.
};

/// The mean and the deviation of each channel. A large mean does not cost the deviation its accuracy; for
/// that, a masked image of more than 8 bits takes two passes on the CPU.
PIXFUSE_API MeanStddev mean_stddev(const Expr& x, const Expr& mask = {});

}  // namespace pixfuse
