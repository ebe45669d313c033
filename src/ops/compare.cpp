#include <pixfuse/channels.hpp>
#include <pixfuse/logic.hpp>

#include <cmath>

#include "core/number.hpp"
#include "ops/operands.hpp"

// Exact comparisons, and what is built on them.
namespace pixfuse {
namespace {

using namespace ops;

constexpr Comparison mirrored(Comparison comparison) {
    switch (comparison) {
        case Comparison::greater: return Comparison::less;
        case Comparison::greater_equal: return Comparison::less_equal;
        case Comparison::less: return Comparison::greater;
        case Comparison::less_equal: return Comparison::greater_equal;
        default: return comparison;
    }
}

/// A mask, in `lanes`, which holds both operands.
Expr compare_in(Depth lanes, const Expr& left, const Expr& right, Comparison comparison) {
    const Expr a = ir::convert(left, lanes);
    const Expr b = ir::convert(right, lanes);
    switch (comparison) {
        case Comparison::equal: return apply(Op::equal, {a, b});
        case Comparison::greater: return apply(Op::less, {b, a});
        case Comparison::greater_equal: return apply(Op::less_equal, {b, a});
        case Comparison::less: return apply(Op::less, {a, b});
        case Comparison::less_equal: return apply(Op::less_equal, {a, b});
        default: return apply(Op::bit_not, {apply(Op::equal, {a, b})});
    }
}

/// The nearest value of `depth`'s kind at or below, or at or above, `value`.
double round_toward(double value, Depth depth, bool down) {
    if (!is_float(depth)) return down ? std::floor(value) : std::ceil(value);
    const double nearest = detail::round_to(depth, value);
    if (down ? nearest <= value : nearest >= value) return nearest;
    return std::nextafter(static_cast<float>(nearest), down ? -HUGE_VALF : HUGE_VALF);
}

/// A number that orders the values of `depth` as `bound` does: on integers, `> 20.7` is `> 20`.
Expr equivalent_bound(const Expr& bound, Depth depth, Comparison comparison) {
    const auto known = ir::literal(bound);
    if (!known || known->channels() > ir::Payload::max_elements || comparison == Comparison::equal)
        return bound;
    const bool down = comparison == Comparison::greater || comparison == Comparison::less_equal;
    std::array<double, ir::Payload::max_elements> rounded{};
    for (int c = 0; c < known->channels(); ++c) rounded[c] = round_toward((*known)[c], depth, down);
    return Scalar(std::span<const double>(rounded.data(), known->channels()));
}

/// A mask. The image stays in its own depth whatever the scalar is, even one that only the device knows.
Expr compare_with_scalar(const Expr& x, const Expr& scalar, Comparison comparison) {
    const Depth lanes = arithmetic_depth(x.depth());
    if (fits(scalar, lanes)) return compare_in(lanes, x, scalar, comparison);
    if (comparison == Comparison::not_equal) {
        return apply(Op::bit_not, {compare_with_scalar(x, scalar, Comparison::equal)});
    }
    if (const Expr bound = equivalent_bound(scalar, lanes, comparison); fits(bound, lanes)) {
        return compare_in(lanes, x, bound, comparison);
    }
    // No value of the depth lies between the scalar and its nearest, so only that one needs the true test.
    const Expr nearest = ir::convert(scalar, lanes);
    Expr at_nearest = keep_where(compare_in(Depth::f64, nearest, scalar, comparison),
                                 compare_in(lanes, x, nearest, Comparison::equal));
    if (comparison == Comparison::equal) return at_nearest;
    const bool below = comparison == Comparison::less || comparison == Comparison::less_equal;
    const Expr is_number = compare_in(Depth::f64, scalar, scalar, Comparison::equal);
    const Expr beyond = compare_in(lanes, x, nearest, below ? Comparison::less : Comparison::greater);
    return apply(Op::bit_or, {at_nearest, keep_where(is_number, beyond)});
}

/// A mask in `depth`.
Expr compare_as(Depth depth, const Expr& a, const Expr& b, Comparison comparison) {
    if (a.is_scalar() && !b.is_scalar()) return compare_as(depth, b, a, mirrored(comparison));
    if (b.is_scalar() && !a.is_scalar()) return ir::mask(compare_with_scalar(a, b, comparison), depth);
    Depth lanes = Depth::f64;
    for (const Depth narrower :
         {Depth::f32, Depth::s32, Depth::s16, arithmetic_depth(b.depth()), arithmetic_depth(a.depth())}) {
        if (size_of(narrower) <= size_of(lanes) && detail::holds(narrower, a.depth()) &&
            detail::holds(narrower, b.depth())) {
            lanes = narrower;
        }
    }
    return ir::mask(compare_in(lanes, a, b, comparison), depth);
}

/// `level` in `depth`; for integers, the greatest that is not above it.
Expr floor_to(Depth depth, const Expr& level) {
    Expr nearest = ir::convert(level, depth);
    if (is_float(depth) || fits(level, depth)) return nearest;
    const Expr rounded_up = compare_in(Depth::f64, nearest, level, Comparison::greater);
    return apply(Op::subtract, {nearest, keep_where(rounded_up, number(1, depth))});
}

}  // namespace

Expr compare(const Expr& a, const Expr& b, Comparison comparison) {
    check_operands("compare", {a, b});
    detail::check_enum("compare", "comparison", comparison, Comparison::not_equal);
    return compare_as(Depth::u8, a, b, comparison);
}

Expr in_range(const Expr& x, const Expr& lower, const Expr& upper) {
    check_operands("in_range", {x, lower, upper});
    const auto inside = [](const Expr& of, const Expr& low, const Expr& high) {
        return apply(Op::bit_and, {compare_as(of.depth(), of, low, Comparison::greater_equal),
                                   compare_as(of.depth(), of, high, Comparison::less_equal)});
    };
    const auto as_bytes = [&](const Expr& mask) {
        return x.depth() == Depth::u8 ? mask : ir::mask(mask, Depth::u8);
    };
    if (x.is_scalar() || ir::node_of(x).op != Op::join || x.channels() > 4)
        return channel_min(as_bytes(inside(x, lower, upper)));
    // Planes need not be joined, only to have their masks parted again.
    Expr in_all;
    for (int c = 0; c < x.channels(); ++c) {
        const auto own = [c](const Expr& of) { return of.channels() > 1 ? channel(of, c) : of; };
        const Expr in_own = inside(own(x), own(lower), own(upper));
        in_all = c == 0 ? in_own : apply(Op::bit_and, {in_all, in_own});
    }
    return as_bytes(in_all);
}

Expr threshold(const Expr& x, const Expr& level, const Expr& value, Threshold kind) {
    check_operands("threshold", {x, level, value});
    detail::check_enum("threshold", "kind", kind, Threshold::to_zero_inverse);
    const Depth depth = x.depth();
    const bool inverse = kind == Threshold::binary_inverse || kind == Threshold::to_zero_inverse;
    const Expr passes = compare_as(depth, x, level, inverse ? Comparison::less_equal : Comparison::greater);
    if (kind == Threshold::truncate) return apply(Op::select, {passes, floor_to(depth, level), x});
    const bool binary = kind == Threshold::binary || kind == Threshold::binary_inverse;
    return apply(Op::bit_and, {passes, binary ? ir::convert(value, depth) : x});
}

Expr select(const Expr& condition, const Expr& a, const Expr& b) {
    check_operands("select", {condition, a, b});
    if (condition.depth() != Depth::u8) fail("select", "the condition must be 8U, not ", condition.depth());
    const Depth depth = result_depth("select", {a, b});
    return apply(Op::select, {ir::mask(condition, depth), ir::convert(a, depth), ir::convert(b, depth)});
}

}  // namespace pixfuse
