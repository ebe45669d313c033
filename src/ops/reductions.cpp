#include <pixfuse/channels.hpp>
#include <pixfuse/operators.hpp>
#include <pixfuse/reductions.hpp>

#include <algorithm>

#include "core/number.hpp"
#include "ops/operands.hpp"
#include "ops/statistics.hpp"

namespace pixfuse {
namespace {

using namespace ops;

Expr zeros(int channels) {
    return ir::constant(Scalar(std::vector<double>(channels)), Depth::f64);
}

/// A sum with `channels` results: x's, or 1 to pool them.
Expr total(Op op, const Expr& x, const Expr& mask, int channels) {
    if (x.size().empty()) return for_each_item(ir::name(op), zeros(channels), {x, mask});
    const Expr counted = keep_where(mask, ir::convert(x, arithmetic_depth(x.depth())));
    return ir::make_scalar(op, {Depth::f64, channels}, {counted});
}

Expr per_channel(std::string_view name, Op op, const Expr& x, const Expr& mask) {
    check_mask(name, x, mask);
    return total(op, x, mask, x.channels());
}

/// How many pixels count, but at least 1: a total of nothing is 0 anyway.
Expr divisor(const Expr& x, const Expr& mask) {
    if (mask.defined()) return max(total(Op::count, mask, {}, 1), 1);
    return x.size().empty() ? number(1, Depth::f64) : area_of(x);
}

/// The value, x and y of the least or greatest element.
Expr extremum(Op op, const Expr& x, const Expr& mask) {
    if (x.size().empty())
        return for_each_item(ir::name(op), ir::constant({0, -1, -1}, Depth::f64), {x, mask});
    const Expr lanes = ir::convert(x, arithmetic_depth(x.depth()));
    return ir::make_scalar(op, {Depth::f64, 3},
                           {op == Op::minimum ? channel_min(lanes) : channel_max(lanes),
                            mask.defined() ? ir::mask(mask, lanes.depth()) : mask});
}

/// a - b or its magnitude, in a depth where that is exact, or else in 64F.
Expr exact_difference(const Expr& a, const Expr& b) {
    for (const auto& [plain, with_sign] : {std::pair(Depth::u8, Depth::s8), {Depth::u16, Depth::s16}}) {
        if (fits(a, plain) && fits(b, plain)) return absdiff(a, b, plain);
        if (!fits(a, with_sign) || !fits(b, with_sign)) continue;
        return absdiff(ir::pixelwise(Op::unsign, plain, {ir::convert(a, with_sign)}),
                       ir::pixelwise(Op::unsign, plain, {ir::convert(b, with_sign)}));
    }
    return subtract(a, b, Depth::f64);
}

Expr norm_of(std::string_view name, const Expr& x, Norm kind, const Expr& mask) {
    check_mask(name, x, mask);
    detail::check_enum(name, "norm", kind, Norm::inf);
    switch (kind) {
        case Norm::l1: return total(Op::abs_sum, x, mask, 1);
        case Norm::l2: return sqrt(total(Op::sqr_sum, x, mask, 1));
        case Norm::l2_sqr: return total(Op::sqr_sum, x, mask, 1);
        default: break;
    }
    const auto peak = [&](Op op, const Expr& image) { return channel(extremum(op, image, mask), 0); };
    if (detail::is_unsigned(x.depth())) return peak(Op::maximum, x);
    if (is_float(x.depth())) return peak(Op::maximum, abs(x));
    // abs(x) would saturate.
    if (x.depth() != Depth::s32) return peak(Op::maximum, exact_difference(x, 0));
    return max(abs(peak(Op::minimum, x)), abs(peak(Op::maximum, x)));
}

}  // namespace

// n * squares - sum * sum cancels, so the rounding error of the second product is put back.
Expr ops::deviation(const Expr& sum, const Expr& squares, const Expr& count) {
    const Expr zero = number(0, Depth::f64);
    const Expr minus_product = apply(Op::subtract, {zero, apply(Op::multiply, {sum, sum})});
    const Expr spread = apply(Op::subtract, {apply(Op::fma, {count, squares, minus_product}),
                                             apply(Op::fma, {sum, sum, minus_product})});
    const Expr clamped = apply(Op::select, {apply(Op::less, {spread, zero}), zero, spread});
    return apply(Op::divide, {apply(Op::sqrt, {clamped}), count});
}

Expr sum(const Expr& x, const Expr& mask) {
    return per_channel("sum", Op::sum, x, mask);
}
Expr abs_sum(const Expr& x, const Expr& mask) {
    return per_channel("abs_sum", Op::abs_sum, x, mask);
}
Expr sqr_sum(const Expr& x, const Expr& mask) {
    return per_channel("sqr_sum", Op::sqr_sum, x, mask);
}

Expr mean(const Expr& x, const Expr& mask) {
    const Expr sum = per_channel("mean", Op::sum, x, mask);
    return sum / divisor(x, mask);
}

Expr count_non_zero(const Expr& x, const Expr& mask) {
    check_mask("count_non_zero", x, mask);
    return total(Op::count, x, mask, 1);
}

Expr norm(const Expr& x, Norm kind, const Expr& mask) {
    return norm_of("norm", x, kind, mask);
}

Expr norm_diff(const Expr& a, const Expr& b, Norm kind, const Expr& mask) {
    result_depth("norm_diff", {a, b});
    return norm_of("norm_diff", exact_difference(a, b), kind, mask);
}

Extrema min_max(const Expr& x, const Expr& mask) {
    check_mask("min_max", x, mask);
    const Expr least = extremum(Op::minimum, x, mask);
    const Expr greatest = extremum(Op::maximum, x, mask);
    return {channel(least, 0), channel(greatest, 0), convert(channel(least, 1, 2), Depth::s32),
            convert(channel(greatest, 1, 2), Depth::s32)};
}

MeanStddev mean_stddev(const Expr& x, const Expr& mask) {
    const Expr sum = per_channel("mean_stddev", Op::sum, x, mask);
    const Expr count = divisor(x, mask);
    const Expr mean = apply(Op::divide, {sum, count});
    if (size_of(x.depth()) == 1 || x.size().empty()) {
        // These sums are exact in 64F.
        return {mean, deviation(sum, total(Op::sqr_sum, x, mask, x.channels()), count)};
    }
    // Squares of wider values lose the deviation to rounding, unless they are taken about a typical value.
    const Expr typical = mask.defined() ? mean : ir::make_scalar(Op::first_pixel, x.type(), {x});
    const Expr offsets = subtract(x, typical, Depth::f64);
    const Expr offset_sum = pixfuse::sum(offsets, mask);
    const Expr stddev = deviation(offset_sum, sqr_sum(offsets, mask), count);
    if (!mask.defined()) {
        if (x.depth() != Depth::u16 && x.depth() != Depth::s16) return {mean, stddev};
        // The offsets' sum is exact, so it spares the other.
        return {apply(Op::fma, {ir::convert(typical, Depth::f64), count, offset_sum}) / count, stddev};
    }
    if (is_part(x)) return {mean, stddev};
    // Finding the mean first takes a second pass, which a GPU's threads avoid by finding typical values of
    // their own.
    const Expr spread =
        ir::make_scalar(Op::spread, stddev.type(), {ir::convert(x, arithmetic_depth(x.depth())), mask});
    return {mean, ir::make_scalar(Op::by_device, stddev.type(), {sqrt(spread / count), stddev})};
}

}  // namespace pixfuse
