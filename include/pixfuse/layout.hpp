#pragma once

#include <pixfuse/expr.hpp>

#include <cstdint>

// Moving pixels, for any type.
// @keeps_values
namespace pixfuse {

enum class Flip : std::uint8_t {
    horizontal,  ///< Reverses the order of the columns.
    vertical,    ///< Reverses the order of the rows.
    both,
};

/// x with the order of its columns, its rows or both reversed.
PIXFUSE_API Expr flip(const Expr& x, Flip direction);

/// A rectangle of x, which must lie inside it.
PIXFUSE_API Expr crop(const Expr& x, Rect rect);

/// What lies outside the row `abcd`.
enum class Border : std::uint8_t {
    constant,     ///< vvv|abcd|vvv
    replicate,    ///< aaa|abcd|ddd
    reflect,      ///< cba|abcd|dcb
    wrap,         ///< bcd|abcd|abc
    reflect_101,  ///< dcb|abcd|cba
};

struct Margins {
    int top = 0;
    int bottom = 0;
    int left = 0;
    int right = 0;
};

/// x with margins, which may be wider than x. The scalar `value` serves a constant border, converted to x's
/// depth. Nothing outside a view is read. Only a constant border can make pixels from an empty image.
PIXFUSE_API Expr pad(const Expr& x, Margins margins, Border border = Border::constant, const Expr& value = 0);

/// At each pixel, the one that lies `dx` to the right and `dy` below. A formula of a few such reads is a
/// filter of your own. The scalar `value` serves a constant border.
PIXFUSE_API Expr neighbour(const Expr& x, int dx, int dy, Border border = Border::reflect_101,
                           const Expr& value = 0);

/// Swaps rows and columns.
/// @unfused
PIXFUSE_API Expr transpose(const Expr& x);

}  // namespace pixfuse
