#pragma once

#include <pixfuse/expr.hpp>

#include <cstdint>

// Laying images over each other. Alpha is the last of 2 or 4 channels. In full it is 1 in floats, and the
// greatest value in 8U, 16U and 32S. It all fuses.
namespace pixfuse {

/// x with its colours times its alpha.
PIXFUSE_API Expr premultiply(const Expr& x);
/// The inverse of premultiply(). Where alpha is 0, so are the colours.
PIXFUSE_API Expr unpremultiply(const Expr& x);

/// Porter and Duff's operators: what is seen of `a` and of `b`.
enum class Compositing : std::uint8_t {
    over,       ///< a, and b where a leaves it.
    inside,     ///< a where b is.
    outside,    ///< a where b is not.
    atop,       ///< As `over`, but only where b is.
    exclusive,  ///< Each where the other is not.
    plus,       ///< Both, added.
};

/// Two images with alpha as one, whose colours are premultiplied.
PIXFUSE_API Expr composite(const Expr& a, const Expr& b, Compositing how = Compositing::over,
                           bool premultiplied = false);

/// (a * weight_a + b * weight_b) / (weight_a + weight_b + 1e-5), in the depth of a and b.
PIXFUSE_API Expr blend_linear(const Expr& a, const Expr& b, const Expr& weight_a, const Expr& weight_b);

}  // namespace pixfuse
