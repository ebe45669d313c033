#pragma once

#include <pixfuse/expr.hpp>

#include <cstdint>

// Comparisons, selection and bits. Expr states how operands combine.
namespace pixfuse {

enum class Comparison : std::uint8_t { equal, greater, greater_equal, less, less_equal, not_equal };

/// 8U: 255 where the comparison holds, else 0. It is exact, so images of different depths are accepted,
/// and on 8U `x > 20.7` means `x >= 21`. With NaN only not_equal holds.
/// @any_layout @mask
PIXFUSE_API Expr compare(const Expr& a, const Expr& b, Comparison comparison);

/// 8UC1: 255 where lower <= x <= upper in every channel, compared exactly; else 0.
/// @mask
PIXFUSE_API Expr in_range(const Expr& x, const Expr& lower, const Expr& upper);

/// `a` where the 8U `condition` is not 0, else `b`. A scalar is converted to the image's depth. Two scalars
/// give 64F, unless convert() gave them another depth.
/// @bound_by_hand
PIXFUSE_API Expr select(const Expr& condition, const Expr& a, const Expr& b);

enum class Threshold : std::uint8_t {
    binary,           ///< x > level ? value : 0
    binary_inverse,   ///< x <= level ? value : 0
    truncate,         ///< x > level ? level : x, with the level rounded down for integers
    to_zero,          ///< x > level ? x : 0
    to_zero_inverse,  ///< x <= level ? x : 0
};

/// By default, `value` where x > level and 0 elsewhere, in x's depth. The comparison is exact, and `value` is
/// converted to that depth.
/// @any_layout
PIXFUSE_API Expr threshold(const Expr& x, const Expr& level, const Expr& value,
                           Threshold kind = Threshold::binary);

// The bitwise operations work on the raw bits of any depth. With integers, a plain number is a bit pattern,
// so `x & ~1` and `x & 0xFF00` suit signed and unsigned depths alike; one that is fractional or has more bits
// is refused. Any other scalar is first converted to the image's depth. Two scalars must be integers.

/// a & b
/// @bound_by_hand
PIXFUSE_API Expr bitwise_and(const Expr& a, const Expr& b);
/// a | b
/// @bound_by_hand
PIXFUSE_API Expr bitwise_or(const Expr& a, const Expr& b);
/// a ^ b
/// @bound_by_hand
PIXFUSE_API Expr bitwise_xor(const Expr& a, const Expr& b);
/// ~x
/// @bound_by_hand
PIXFUSE_API Expr bitwise_not(const Expr& x);

/// x << count, for integers. Bits that leave are dropped. A count of the depth's width or more shifts
/// everything out. A negative or fractional number is refused; a negative count that comes from an image or a
/// reduction shifts everything out.
/// @any_layout
PIXFUSE_API Expr shift_left(const Expr& x, const Expr& count);
/// x >> count, for integers. The sign is kept, and counts are as for shift_left().
/// @any_layout
PIXFUSE_API Expr shift_right(const Expr& x, const Expr& count);

}  // namespace pixfuse
