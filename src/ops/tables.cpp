#include <pixfuse/operators.hpp>
#include <pixfuse/tables.hpp>

#include <algorithm>
#include <limits>

#include "core/geometry.hpp"
#include "ops/analysis/histograms.hpp"

namespace pixfuse {
namespace {

using namespace ops;

constexpr int levels = 256;

/// x times a 64F scalar, in x's depth of 32F. The scalar may lie outside that depth's range although the
/// product does not, so an extreme one is applied in two steps, of which the first is an exact power of two.
Expr times_any_scale(const Expr& x, const Expr& scale) {
    constexpr double extreme = 0x1p126;
    const Expr is_huge = abs(scale) > extreme;
    const Expr is_tiny = abs(scale) < 1 / extreme;
    const auto choose = [&](double huge, double tiny, Depth depth) {
        return select(is_huge, huge, select(is_tiny, tiny, number(1, depth)));
    };
    const Expr rest = scale * choose(1 / extreme, extreme, Depth::f64);
    return x * choose(extreme, 1 / extreme, Depth::f32) * ir::convert(rest, Depth::f32);
}

/// (x - least) / (greatest - least), or 0 if the two are equal. All three have one float depth.
Expr fraction_of_range(const Expr& x, const Expr& least, const Expr& greatest) {
    const Depth depth = x.depth();
    const Expr zero = number(0, depth);
    // A difference can overflow only if `least` is huge. Both are then halved, which keeps their ratio.
    const Expr is_huge = apply(Op::less, {number(0x1p100, depth), apply(Op::absdiff, {least, zero})});
    const Expr factor = apply(Op::select, {is_huge, number(0.5, depth), number(1, depth)});
    const Expr offset = apply(Op::subtract, {zero, apply(Op::multiply, {least, factor})});
    const Expr span = apply(Op::select, {apply(Op::equal, {least, greatest}),
                                         number(std::numeric_limits<double>::infinity(), depth),
                                         apply(Op::fma, {greatest, factor, offset})});
    return apply(Op::divide, {apply(Op::fma, {x, factor, offset}), span});
}

}  // namespace

Expr lookup(const Expr& x, const Expr& table) {
    constexpr std::string_view name = "lookup";
    check_image(name, x);
    check_image(name, table);
    if (is_float(x.depth()) || size_of(x.depth()) > 2)
        fail(name, "the image must be 8U, 8S, 16U or 16S, not ", x.depth());
    const int entries = 1 << (8 * size_of(x.depth()));
    if (table.size() != Size{entries, 1} && table.size() != Size{1, entries}) {
        fail(name, "the table must be ", entries, "x1 or 1x", entries, ", not ", table.size());
    }
    if (table.channels() != 1 && x.channels() != 1 && table.channels() != x.channels()) {
        fail(name, "channel counts differ (", x.channels(), " and ", table.channels(), ")");
    }
    const Type type(table.depth(), std::max(x.channels(), table.channels()));
    detail::check_shape(name, x.size(), type);
    if (entries > levels) return wide_lookup(x, table);
    return ir::make_image(Op::lookup, x.size(), type, {x, table});
}

Expr histogram(const Expr& x, const Expr& mask) {
    check_mask("histogram", x, mask);
    if (!detail::is_unsigned(x.depth())) fail("histogram", "the image must be 8U or 16U, not ", x.depth());
    // The parts of an image may have more pixels between them than 32S counts.
    if (x.depth() == Depth::u16 && !is_part(x))
        return ir::convert(value_counts("histogram", x, mask), Depth::f64);
    const Size size{1 << (8 * size_of(x.depth())), 1};
    const Type type(Depth::f64, x.channels());
    return x.size().empty() ? for_each_item("histogram", fill(size, type, 0), {x, mask})
                            : ir::make_image(Op::histogram, size, type, {x, mask});
}

Expr otsu_level(const Expr& x, const Expr& mask) {
    check_mask("otsu_level", x, mask);
    if (x.type() == Type(Depth::u16) || (x.type() == Type(Depth::u8) && is_part(x)))
        return wide_otsu_level(x, mask);
    if (x.type() != Type(Depth::u8)) fail("otsu_level", "the image must be 8UC1 or 16UC1, not ", x.type());
    if (x.size().empty()) return for_each_item("otsu_level", number(0, Depth::f64), {x, mask});
    // A comparison takes the first result, and stays in bytes. The host takes this one, which needs no kernel
    // of its own.
    return ir::make_scalar(Op::later_result, Depth::f64, {ir::make_scalar(Op::otsu, Depth::u8, {x, mask})},
                           {}, ir::Variant::with_result_index(1));
}

Expr normalize(const Expr& x, Norm kind, double value, std::optional<Depth> depth, const Expr& mask) {
    constexpr std::string_view name = "normalize";
    check_mask(name, x, mask);
    const Depth result = result_depth(name, {x}, depth);
    const Depth work = working_depth({x}, result);
    if (kind == Norm::l2_sqr && value < 0) fail(name, "a squared norm can't be ", value);
    const Expr found = norm(x, kind, mask);
    const Expr ratio = select(found == 0, 0, value / found);
    const Expr scale = kind == Norm::l2_sqr ? sqrt(ratio) : ratio;
    if (x.depth() == Depth::f32 && work == Depth::f32) return ir::convert(times_any_scale(x, scale), result);
    return ir::convert(apply(Op::multiply, {ir::convert(x, work), ir::convert(scale, work)}), result);
}

Expr normalize_range(const Expr& x, double low, double high, std::optional<Depth> depth, const Expr& mask) {
    check_mask("normalize_range", x, mask);
    const Depth result = result_depth("normalize_range", {x}, depth);
    const Depth work = working_depth({x}, result);
    const Extrema range = min_max(x, mask);
    const Expr fraction =
        fraction_of_range(ir::convert(x, work), ir::convert(range.min, work), ir::convert(range.max, work));
    // The fraction is exactly 0 and 1 at the ends, which must give exactly `low` and `high`.
    const double start = detail::round_to(work, low);
    const double end = detail::round_to(work, high);
    if (const double rise = detail::round_to(work, end - start); start + rise == end)
        return ir::convert(apply(Op::fma, {fraction, number(rise, work), number(start, work)}), result);
    const Expr from_low = apply(Op::fma, {fraction, number(-low, work), number(low, work)});
    return ir::convert(apply(Op::fma, {fraction, number(high, work), from_low}), result);
}

}  // namespace pixfuse
