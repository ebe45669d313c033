#pragma once

#include <pixfuse/expr.hpp>

#include <optional>

// Element-wise arithmetic. Expr states how operands combine, and docs/numerics.md the rounding in full.
//
// An integer result is exact, rounded half to even and saturated; NaN becomes 0. Where a real number
// enters, the work is done in the "working depth": 64F if an image or the result is 32S or 64F, and
// otherwise 32F. Add, subtract, multiply, divide and sqrt follow IEEE 754. The other functions are within
// 4 ulp of the working depth.
// @any_layout
namespace pixfuse {

/// a + b
PIXFUSE_API Expr add(const Expr& a, const Expr& b, std::optional<Depth> depth = {});
/// a - b
PIXFUSE_API Expr subtract(const Expr& a, const Expr& b, std::optional<Depth> depth = {});
/// |a - b|
PIXFUSE_API Expr absdiff(const Expr& a, const Expr& b, std::optional<Depth> depth = {});
/// (a * b) * scale
PIXFUSE_API Expr multiply(const Expr& a, const Expr& b, double scale = 1, std::optional<Depth> depth = {});
/// (a * scale) / b. Where b is 0, an integer result is 0 and a float result is infinite or NaN.
PIXFUSE_API Expr divide(const Expr& a, const Expr& b, double scale = 1, std::optional<Depth> depth = {});

inline Expr multiply(const Expr& a, const Expr& b, Depth depth) {
    return multiply(a, b, 1, depth);
}
inline Expr divide(const Expr& a, const Expr& b, Depth depth) {
    return divide(a, b, 1, depth);
}

/// a / b, rounded down, as Python's `//`. Where b is 0, it is as divide().
PIXFUSE_API Expr floor_divide(const Expr& a, const Expr& b, std::optional<Depth> depth = {});
/// What floor_divide() leaves, with b's sign, as Python's `%`. Where b is 0, it is 0 for integers and else
/// NaN.
PIXFUSE_API Expr modulo(const Expr& a, const Expr& b, std::optional<Depth> depth = {});

/// The lesser at each pixel. A NaN loses to a number, and -0 is below +0.
/// @keeps_values
PIXFUSE_API Expr min(const Expr& a, const Expr& b, std::optional<Depth> depth = {});
/// The greater at each pixel. A NaN loses to a number, and +0 is above -0.
/// @keeps_values
PIXFUSE_API Expr max(const Expr& a, const Expr& b, std::optional<Depth> depth = {});
/// min(max(x, low), high), except that a NaN in x stays.
PIXFUSE_API Expr clip(const Expr& x, const Expr& low, const Expr& high, std::optional<Depth> depth = {});

/// a * alpha + b * beta + gamma, as fma(a, alpha, fma(b, beta, gamma)). The weights may be images of any
/// depth, such as an alpha plane.
PIXFUSE_API Expr add_weighted(const Expr& a, const Expr& alpha, const Expr& b, const Expr& beta,
                              const Expr& gamma = 0, std::optional<Depth> depth = {});
/// a * alpha + b, rounded once.
PIXFUSE_API Expr scale_add(const Expr& a, const Expr& alpha, const Expr& b, std::optional<Depth> depth = {});

/// -x. It saturates, so an unsigned image gives 0.
PIXFUSE_API Expr negate(const Expr& x, std::optional<Depth> depth = {});
/// |x|. It saturates: the lowest signed value becomes the highest.
PIXFUSE_API Expr abs(const Expr& x, std::optional<Depth> depth = {});
/// x * x
PIXFUSE_API Expr sqr(const Expr& x, std::optional<Depth> depth = {});
/// The square root.
PIXFUSE_API Expr sqrt(const Expr& x, std::optional<Depth> depth = {});
/// The greatest whole number that is not above x.
PIXFUSE_API Expr floor(const Expr& x, std::optional<Depth> depth = {});
/// The nearest whole number; a half goes to the even one.
PIXFUSE_API Expr round(const Expr& x, std::optional<Depth> depth = {});
/// e to the power x.
PIXFUSE_API Expr exp(const Expr& x, std::optional<Depth> depth = {});
/// The natural logarithm.
PIXFUSE_API Expr log(const Expr& x, std::optional<Depth> depth = {});
/// The sine, of radians.
PIXFUSE_API Expr sin(const Expr& x, std::optional<Depth> depth = {});
/// The cosine, of radians.
PIXFUSE_API Expr cos(const Expr& x, std::optional<Depth> depth = {});
/// As C's pow: a negative base needs a whole power, and gives NaN otherwise.
PIXFUSE_API Expr pow(const Expr& base, const Expr& power, std::optional<Depth> depth = {});

/// x in another depth. It rounds once, and saturates integers.
PIXFUSE_API Expr convert(const Expr& x, Depth depth);
/// x * scale + offset in another depth, as one fused multiply-add.
PIXFUSE_API Expr convert(const Expr& x, Depth depth, const Expr& scale, const Expr& offset = 0);

/// An image with the scalar `value`, converted to the type's depth, at every pixel.
/// @bound_by_hand
PIXFUSE_API Expr fill(Size size, Type type, const Expr& value);

}  // namespace pixfuse
