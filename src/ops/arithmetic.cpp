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
    Expr quotient = ir::convert(apply(Op::divide, {dividend, ir::convert(b, work)}), result);
    if (is_float(result)) return quotient;
    if (!is_float(b.depth())) return keep_where(b, quotient);
    // The divisor's own value decides: one that only rounds to 0 in the working depth saturates instead.
    const Depth exact = arithmetic_depth(b.depth());
    return keep_where(apply(Op::absdiff, {ir::convert(b, exact), number(0, exact)}), quotient);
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
