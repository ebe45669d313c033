#pragma once

#include <pixfuse/channels.hpp>
#include <pixfuse/color.hpp>
#include <pixfuse/operators.hpp>

#include "ops/operands.hpp"

// What the colour conversions share.
namespace pixfuse::ops {

/// Planes in the image's depth. Every conversion passes through these.
struct Primaries {
    Expr blue;
    Expr green;
    Expr red;
    Expr alpha;  ///< Undefined where there is none.
};

/// Arithmetic on planes, in one float depth.
class Reals {
public:
    explicit Reals(Depth depth) : depth_(depth) {}

    Expr operator()(const Expr& x) const { return ir::convert(x, depth_); }
    Expr fma(const Expr& a, const Expr& b, const Expr& c) const {
        return apply(Op::fma, {(*this)(a), (*this)(b), (*this)(c)});
    }
    /// Rounds half to even. Adding this much leaves no bits for a fraction.
    Expr rounded(const Expr& x) const {
        const Expr large = (*this)(depth_ == Depth::f32 ? 0x1.8p23 : 0x1.8p52);
        return apply(Op::subtract, {apply(Op::add, {x, large}), large});
    }
    /// `value` where a mask of any depth is set, else `otherwise`.
    Expr where(const Expr& mask, const Expr& value, const Expr& otherwise) const {
        return apply(Op::select, {ir::mask(mask, depth_), (*this)(value), (*this)(otherwise)});
    }

private:
    Depth depth_;
};

/// Refuses a depth that has no white.
Reals reals_for(Depth depth, std::string_view operation = "convert_color");
/// For the colour spaces that have no 16U form.
Reals reals_for_bytes_or_floats(Depth depth, std::string_view space);

double white(Depth depth);

/// One product of a weighted sum.
struct Weighted {
    Expr plane;
    double weight;
};

/// `start` plus the products, in `depth`. For integers it is OpenCV's fixed-point arithmetic to the bit,
/// though done in 32F: the weights have `bits` bits after the point, and a half rounds up.
Expr weighted_sum(const Expr& start, std::initializer_list<Weighted> terms, Depth depth, int bits);

/// The same in 8U, for planes of whole numbers and weights of more than 15 bits.
Expr weighted_bytes(double start, std::initializer_list<Weighted> terms, int bits);

Expr luminance(const Primaries& p, int bits);

/// Rows of weights, which make three planes from three others.
using Mixing = std::array<std::array<double, 3>, 3>;
using Triple = std::array<Expr, 3>;
/// As weighted_sum(), for each row.
Triple mixed(const Mixing& rows, const Triple& planes, Depth depth, int bits = 0);
Mixing undoing(const Mixing& rows);
inline constexpr Mixing xyz_of_rgb{
    {{0.412453, 0.357580, 0.180423}, {0.212671, 0.715160, 0.072169}, {0.019334, 0.119193, 0.950227}}};

/// Checks x against the colour space.
Primaries primaries_of(std::string_view operation, const Expr& x, Color color);
Expr in_color(std::string_view operation, const Primaries& p, Color color);

// `byte_turn` is a full turn of the hue in 8U.
Expr to_hsv(const Primaries& p, double byte_turn);
Primaries from_hsv(const Expr& x, double byte_turn);
Expr to_hls(const Primaries& p, double byte_turn);
Primaries from_hls(const Expr& x, double byte_turn);

/// Lab, Luv or Oklab.
Expr to_perceptual(const Primaries& p, Color color);
Primaries from_perceptual(const Expr& x, Color color);

}  // namespace pixfuse::ops
