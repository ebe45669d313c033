#include <pixfuse/arithmetic.hpp>

#include "core/geometry.hpp"
#include "core/number.hpp"
#include "ops/operands.hpp"

namespace pixfuse {
namespace {

using namespace ops;

/// For operations that exist on integers: stays in them wherever saturating there gives the exact result.
Expr saturating(std::string_view name, Op op, const Expr& a, const Expr& b, std::optional<Depth> depth) {
    const Depth result = result_depth(name, {a, b}, depth);
    const auto serves = [&](Depth lanes) {
        return !is_float(result) && detail::holds(lanes, result) && fits(a, lanes) && fits(b, lanes);
    };
    const Depth lanes = serves(result)       ? result
                        : serves(Depth::s16) ? Depth::s16
                                             : working_depth({a, b}, result);
    return ir::convert(apply(op, {ir::convert(a, lanes), ir::convert(b, lanes)}), result);
}

Expr function(std::string_view name, Op op, const Expr& x, std::optional<Depth> depth) {
    const Depth result = result_depth(name, {x}, depth);
    return ir::convert(apply(op, {ir::convert(x, working_depth({x}, result))}), result);
}

Expr product(std::string_view name, const Expr& a, const Expr& b, double scale, std::optional<Depth> depth) {
    const Depth result = result_depth(name, {a, b}, depth);
    const Depth work = working_depth({a, b}, result);
    Expr value = apply(Op::multiply, {ir::convert(a, work), ir::convert(b, work)});
    if (scale != 1) value = apply(Op::multiply, {value, number(scale, work)});
    return ir::convert(value, result);
}

Expr fused_multiply_add(const Expr& a, const Expr& b, const Expr& c, Depth work) {
    return apply(Op::fma, {ir::convert(a, work), ir::convert(b, work), ir::convert(c, work)});
}

Expr to_whole(std::string_view name, Op op, const Expr& x, std::optional<Depth> depth) {
    const Depth result = result_depth(name, {x}, depth);
    if (!is_float(x.depth())) return ir::convert(x, result);
    return ir::convert(apply(op, {ir::convert(x, arithmetic_depth(x.depth()))}), result);
}

/// 0 where b is, if the value is an integer.
Expr zero_where_zero(const Expr& b, const Expr& value) {
    if (is_float(value.depth())) return value;
    if (!is_float(b.depth())) return keep_where(b, value);
    // The divisor's own value decides: one that only rounds to 0 in the working depth saturates instead.
    const Depth exact = arithmetic_depth(b.depth());
    return keep_where(apply(Op::absdiff, {ir::convert(b, exact), number(0, exact)}), value);
}

Expr floored_division(std::string_view name, Op op, const Expr& a, const Expr& b,
                      std::optional<Depth> depth) {
    const Depth result = result_depth(name, {a, b}, depth);
    const Depth work = working_depth({a, b}, result);
    const Expr dividend = ir::convert(a, work);
    const Expr divisor = ir::convert(b, work);
    // A quotient of these is never rounded up to a whole number, so a plain division does.
    const auto is_small_integer = [work](const Expr& x) {
        return fits(x, Depth::u16) || fits(x, work == Depth::f64 ? Depth::s32 : Depth::s16);
    };
    if (is_float(result) || !is_small_integer(a) || !is_small_integer(b))
        return zero_where_zero(b, ir::convert(apply(op, {dividend, divisor}), result));
    const Expr quotient = apply(Op::floor, {apply(Op::divide, {dividend, divisor})});
    if (op == Op::floor_divide) return zero_where_zero(b, ir::convert(quotient, result));
    return ir::convert(apply(Op::subtract, {dividend, apply(Op::multiply, {quotient, divisor})}), result);
}

}  // namespace

Expr add(const Expr& a, const Expr& b, std::optional<Depth> depth) {
    return saturating("add", Op::add, a, b, depth);
}

Expr subtract(const Expr& a, const Expr& b, std::optional<Depth> depth) {
    return saturating("subtract", Op::subtract, a, b, depth);
}

Expr absdiff(const Expr& a, const Expr& b, std::optional<Depth> depth) {
    return saturating("absdiff", Op::absdiff, a, b, depth);
}

Expr min(const Expr& a, const Expr& b, std::optional<Depth> depth) {
    return saturating("min", Op::min, a, b, depth);
}
Expr max(const Expr& a, const Expr& b, std::optional<Depth> depth) {
    return saturating("max", Op::max, a, b, depth);
}
Expr clip(const Expr& x, const Expr& low, const Expr& high, std::optional<Depth> depth) {
    const Depth result = result_depth("clip", {x, low, high}, depth);
    // Converting keeps the order of values, so it may come first.
    Expr clipped = min(max(x, low, result), high, result);
    if (!is_float(x.depth())) return clipped;
    const Expr own = ir::convert(x, arithmetic_depth(x.depth()));
    return apply(Op::select,
                 {ir::mask(apply(Op::equal, {own, own}), result), clipped, ir::convert(x, result)});
}
Expr abs(const Expr& x, std::optional<Depth> depth) {
    return saturating("abs", Op::absdiff, x, 0, depth);
}

// -0 - x turns the sign of either zero, which 0 - x does not.
Expr negate(const Expr& x, std::optional<Depth> depth) {
    return saturating("negate", Op::subtract, -0.0, x, depth);
}

Expr multiply(const Expr& a, const Expr& b, double scale, std::optional<Depth> depth) {
    return product("multiply", a, b, scale, depth);
}

Expr sqr(const Expr& x, std::optional<Depth> depth) {
    return product("sqr", x, x, 1, depth);
}

Expr divide(const Expr& a, const Expr& b, double scale, std::optional<Depth> depth) {
    const Depth result = result_depth("divide", {a, b}, depth);
    const Depth work = working_depth({a, b}, result);
    Expr dividend = ir::convert(a, work);
    if (scale != 1) dividend = apply(Op::multiply, {dividend, number(scale, work)});
    return zero_where_zero(b, ir::convert(apply(Op::divide, {dividend, ir::convert(b, work)}), result));
}

Expr floor_divide(const Expr& a, const Expr& b, std::optional<Depth> depth) {
    return floored_division("floor_divide", Op::floor_divide, a, b, depth);
}

Expr modulo(const Expr& a, const Expr& b, std::optional<Depth> depth) {
    return floored_division("modulo", Op::modulo, a, b, depth);
}

Expr add_weighted(const Expr& a, const Expr& alpha, const Expr& b, const Expr& beta, const Expr& gamma,
                  std::optional<Depth> depth) {
    check_operands("add_weighted", {a, alpha, b, beta, gamma});
    const Depth result = result_depth("add_weighted", {a, b}, depth);
    const Depth work = working_depth({a, b}, result);
    return ir::convert(fused_multiply_add(a, alpha, fused_multiply_add(b, beta, gamma, work), work), result);
}

Expr scale_add(const Expr& a, const Expr& alpha, const Expr& b, std::optional<Depth> depth) {
    check_operands("scale_add", {a, alpha, b});
    const Depth result = result_depth("scale_add", {a, b}, depth);
    return ir::convert(fused_multiply_add(a, alpha, b, working_depth({a, b}, result)), result);
}

Expr sqrt(const Expr& x, std::optional<Depth> depth) {
    return function("sqrt", Op::sqrt, x, depth);
}
Expr floor(const Expr& x, std::optional<Depth> depth) {
    return to_whole("floor", Op::floor, x, depth);
}
Expr round(const Expr& x, std::optional<Depth> depth) {
    return to_whole("round", Op::round, x, depth);
}
Expr sin(const Expr& x, std::optional<Depth> depth) {
    return function("sin", Op::sin, x, depth);
}

Expr cos(const Expr& x, std::optional<Depth> depth) {
    return function("cos", Op::cos, x, depth);
}

Expr exp(const Expr& x, std::optional<Depth> depth) {
    return function("exp", Op::exp, x, depth);
}
Expr log(const Expr& x, std::optional<Depth> depth) {
    return function("log", Op::log, x, depth);
}

Expr pow(const Expr& base, const Expr& power, std::optional<Depth> depth) {
    const Depth result = result_depth("pow", {base, power}, depth);
    const Depth work = working_depth({base, power}, result);
    return ir::convert(apply(Op::pow, {ir::convert(base, work), ir::convert(power, work)}), result);
}

Expr convert(const Expr& x, Depth depth) {
    return ir::convert(x, result_depth("convert", {x}, depth));
}

Expr convert(const Expr& x, Depth depth, const Expr& scale, const Expr& offset) {
    const Depth result = result_depth("convert", {x, scale, offset}, depth);
    return ir::convert(fused_multiply_add(x, scale, offset, working_depth({x}, result)), result);
}

Expr fill(Size size, Type type, const Expr& value) {
    detail::check_shape("fill", size, type);
    check_scalar("fill", value, type.channels);
    return ir::make_image(Op::splat, size, type, {ir::convert(value, type.depth)});
}

Expr as_scalar(const Expr& pixel) {
    check_operands("as_scalar", {pixel});
    if (pixel.size() != Size{1, 1}) fail("as_scalar", "the image must be 1x1, not ", pixel.size());
    return pixel.is_scalar() ? pixel : ir::make_scalar(Op::first_pixel, pixel.type(), {pixel});
}

}  // namespace pixfuse
