#pragma once

#include <pixfuse/expr.hpp>

#include <cstdint>

// Vectors and complex numbers, as two planes or as one two-channel image. Results have the operands'
// depth, and are computed in the working depth (see arithmetic.hpp), within 4 ulp.
namespace pixfuse {

enum class Angle : std::uint8_t { radians, degrees };

struct Polar {
    Expr magnitude;
    Expr angle;
};

struct Cartesian {
    Expr x;
    Expr y;
};

/// sqrt(x*x + y*y), without overflow or underflow on the way.
PIXFUSE_API Expr magnitude(const Expr& x, const Expr& y);
/// The same, of channels (x, y).
PIXFUSE_API Expr magnitude(const Expr& xy);

/// x*x + y*y, with each product rounded.
PIXFUSE_API Expr magnitude_sqr(const Expr& x, const Expr& y);
/// The same, of channels (x, y).
PIXFUSE_API Expr magnitude_sqr(const Expr& xy);

/// The angle of (x, y), from 0 to a full turn inclusive; 0 at the origin.
PIXFUSE_API Expr phase(const Expr& x, const Expr& y, Angle unit = Angle::radians);
/// The same, of channels (x, y).
PIXFUSE_API Expr phase(const Expr& xy, Angle unit = Angle::radians);

/// The magnitude and the phase together.
PIXFUSE_API Polar cart_to_polar(const Expr& x, const Expr& y, Angle unit = Angle::radians);
/// From channels (x, y) to channels (magnitude, angle).
PIXFUSE_API Expr cart_to_polar(const Expr& xy, Angle unit = Angle::radians);

/// The x and y of vectors. In degrees, whole quarter turns are exact.
PIXFUSE_API Cartesian polar_to_cart(const Expr& magnitude, const Expr& angle, Angle unit = Angle::radians);
/// From channels (magnitude, angle) to channels (x, y).
PIXFUSE_API Expr polar_to_cart(const Expr& magnitude_angle, Angle unit = Angle::radians);

enum class Conjugate : std::uint8_t { none, second };

/// The complex product of two-channel operands, times `scale`. Each real product and sum is rounded.
/// @bound_by_hand
PIXFUSE_API Expr multiply_spectra(const Expr& a, const Expr& b, Conjugate conjugate = Conjugate::none,
                                  double scale = 1);

}  // namespace pixfuse
