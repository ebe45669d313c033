#include <pixfuse/integrals.hpp>
#include <pixfuse/operators.hpp>

#include <algorithm>

#include "core/geometry.hpp"
#include "ops/operands.hpp"
#include "ops/statistics.hpp"

namespace pixfuse {
namespace {

using namespace ops;

Expr reduce_along(Op op, const Expr& x, Reduction reduction, std::optional<Depth> depth) {
    const std::string_view name = ir::name(op);
    check_image(name, x);
    detail::check_enum(name, "reduction", reduction, Reduction::sqr_sum);
    const bool selects = reduction == Reduction::min || reduction == Reduction::max;
    const Depth result = result_depth(name, {x}, depth.value_or(selects ? x.depth() : Depth::f64));
    const Size size = x.size().empty()          ? Size{}
                      : op == Op::reduce_to_row ? Size{x.size().width, 1}
                                                : Size{1, x.size().height};
    return ir::make_image(op, size, {result, x.channels()}, {ir::convert(x, arithmetic_depth(x.depth()))},
                          reduction);
}

Expr integrate(std::string_view name, const Expr& x, Depth depth, bool squares) {
    check_image(name, x);
    if (depth != Depth::f64 && depth != Depth::f32 && (depth != Depth::s32 || is_float(x.depth()))) {
        fail(name, "the depth must be 64F, 32F or, for an integer image, 32S; not ", depth, " for ",
             x.depth());
    }
    const Size size = x.size().empty() ? Size{} : Size{x.size().width + 1, x.size().height + 1};
    detail::check_shape(name, size, x.type());
    return ir::make_image(Op::integral, size, {depth, x.channels()},
                          {ir::convert(x, arithmetic_depth(x.depth()))}, ir::Variant::with_squares(squares));
}

/// The total of each box, in 64F. Beyond its edges an integral repeats them, as if the image were 0 there.
Expr box_totals(const Expr& integral, Rect rect, bool never_negative) {
    const Size size = integral.size();
    const auto corner = [&](std::int64_t x, std::int64_t y) {
        const auto left = static_cast<int>(std::clamp<std::int64_t>(-x, -size.width, size.width));
        const auto top = static_cast<int>(std::clamp<std::int64_t>(-y, -size.height, size.height));
        return convert(ir::reindex(integral, ir::Mapping::replicate, size, left, top), Depth::f64);
    };
    const std::int64_t right = std::int64_t{rect.x} + rect.width;
    const std::int64_t bottom = std::int64_t{rect.y} + rect.height;
    Expr total =
        (corner(right, bottom) - corner(rect.x, bottom)) - (corner(right, rect.y) - corner(rect.x, rect.y));
    if (integral.depth() != Depth::s32) return total;
    // Rounds so that what is left lies in [0, 2^32), or in [-2^31, 2^31).
    const Expr wraps = convert(total, Depth::s32, 0x1p-32, 0x1p-33 - (never_negative ? 0.5 : 0));
    return scale_add(wraps, -0x1p32, total, Depth::f64);
}

}  // namespace

Expr reduce_to_row(const Expr& x, Reduction reduction, std::optional<Depth> depth) {
    return reduce_along(Op::reduce_to_row, x, reduction, depth);
}

Expr reduce_to_column(const Expr& x, Reduction reduction, std::optional<Depth> depth) {
    return reduce_along(Op::reduce_to_column, x, reduction, depth);
}

Expr integral(const Expr& x, Depth depth) {
    return integrate("integral", x, depth, false);
}
Expr sqr_integral(const Expr& x, Depth depth) {
    return integrate("sqr_integral", x, depth, true);
}

Expr rect_stddev(const Expr& integral, const Expr& sqr_integral, Rect rect) {
    constexpr std::string_view name = "rect_stddev";
    check_image(name, integral);
    check_image(name, sqr_integral);
    check_operands(name, {integral, sqr_integral});
    if (integral.channels() != sqr_integral.channels()) {
        fail(name, "channel counts differ (", integral.channels(), " and ", sqr_integral.channels(), ")");
    }
    if (rect.width <= 0 || rect.height <= 0) fail(name, "the box ", rect, " is empty");
    const std::int64_t area = Size{rect.width, rect.height}.area();
    return convert(deviation(box_totals(integral, rect, false), box_totals(sqr_integral, rect, true), area),
                   Depth::f32);
}

}  // namespace pixfuse
