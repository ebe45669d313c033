#include <pixfuse/channels.hpp>
#include <pixfuse/polar.hpp>

#include "ops/operands.hpp"

namespace pixfuse {
namespace {

using namespace ops;

Cartesian components(std::string_view name, const Expr& both) {
    check_operands(name, {both});
    if (both.channels() != 2) fail(name, "the operand must have 2 channels, not ", both.channels());
    return {ir::pick(both, 0, 1), ir::pick(both, 1, 1)};
}

/// Two operands in their working depth.
struct Pair {
    Pair(std::string_view name, const Expr& a, const Expr& b)
        : result(result_depth(name, {a, b})),
          first(ir::convert(a, working_depth({a, b}, result))),
          second(ir::convert(b, first.depth())) {}

    /// From the channels of a two-channel operand.
    static Pair of(std::string_view name, const Expr& both) {
        const auto [x, y] = components(name, both);
        return {name, x, y};
    }

    Expr finish(Op op, Operands operands) const { return ir::convert(apply(op, operands), result); }

    Depth result;
    Expr first;
    Expr second;
};

bool in_degrees(Angle unit) {
    detail::check_enum("angle", "unit", unit, Angle::degrees);
    return unit == Angle::degrees;
}

Expr times(const Expr& a, const Expr& b) {
    return apply(Op::multiply, {a, b});
}
Expr length(const Pair& v) {
    return v.finish(Op::hypot, {v.first, v.second});
}
Expr length_sqr(const Pair& v) {
    return v.finish(Op::add, {times(v.first, v.first), times(v.second, v.second)});
}

Expr direction(const Pair& v, Angle unit) {
    return v.finish(in_degrees(unit) ? Op::angle_degrees : Op::angle, {v.first, v.second});
}

Cartesian cartesian(const Pair& polar, Angle unit) {
    const auto along = [&](Op op) {
        return polar.finish(Op::multiply, {polar.first, apply(op, {polar.second})});
    };
    if (in_degrees(unit)) return {along(Op::cos_degrees), along(Op::sin_degrees)};
    return {along(Op::cos), along(Op::sin)};
}

}  // namespace

Expr magnitude(const Expr& x, const Expr& y) {
    return length({"magnitude", x, y});
}
Expr magnitude(const Expr& xy) {
    return length(Pair::of("magnitude", xy));
}
Expr magnitude_sqr(const Expr& x, const Expr& y) {
    return length_sqr({"magnitude_sqr", x, y});
}
Expr magnitude_sqr(const Expr& xy) {
    return length_sqr(Pair::of("magnitude_sqr", xy));
}
Expr phase(const Expr& x, const Expr& y, Angle unit) {
    return direction({"phase", x, y}, unit);
}
Expr phase(const Expr& xy, Angle unit) {
    return direction(Pair::of("phase", xy), unit);
}

Polar cart_to_polar(const Expr& x, const Expr& y, Angle unit) {
    const Pair vector("cart_to_polar", x, y);
    return {length(vector), direction(vector, unit)};
}

Expr cart_to_polar(const Expr& xy, Angle unit) {
    const Pair vector = Pair::of("cart_to_polar", xy);
    return merge({length(vector), direction(vector, unit)});
}

Cartesian polar_to_cart(const Expr& magnitude, const Expr& angle, Angle unit) {
    return cartesian({"polar_to_cart", magnitude, angle}, unit);
}

Expr polar_to_cart(const Expr& magnitude_angle, Angle unit) {
    const auto [x, y] = cartesian(Pair::of("polar_to_cart", magnitude_angle), unit);
    return merge({x, y});
}

Expr multiply_spectra(const Expr& a, const Expr& b, Conjugate conjugate, double scale) {
    constexpr std::string_view name = "multiply_spectra";
    detail::check_enum(name, "conjugation", conjugate, Conjugate::second);
    const Pair whole(name, a, b);
    const Cartesian u = components(name, whole.first);
    const Cartesian v = components(name, whole.second);
    const bool plain = conjugate == Conjugate::none;
    Expr product = merge({apply(plain ? Op::subtract : Op::add, {times(u.x, v.x), times(u.y, v.y)}),
                          apply(plain ? Op::add : Op::subtract, {times(u.y, v.x), times(u.x, v.y)})});
    if (scale != 1) product = times(product, number(scale, product.depth()));
    return ir::convert(product, whole.result);
}

}  // namespace pixfuse
