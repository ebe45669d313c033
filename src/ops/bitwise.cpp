#include <pixfuse/logic.hpp>

#include <cmath>

#include "ops/operands.hpp"

namespace pixfuse {
namespace {

using namespace ops;

Expr bitwise(std::string_view name, Op op, const Expr& a, const Expr& b) {
    const Depth depth = result_depth(name, {a, b});
    return apply(op, {ir::convert(a, depth), ir::convert(b, depth)});
}

/// The count in `depth`. Saturating a large one is harmless: it still shifts everything out.
Expr shift_count(std::string_view name, const Expr& count, Depth depth) {
    if (const auto known = ir::literal(count)) {
        for (const double value : known->values()) {
            if (!(value >= 0) || value != std::floor(value)) {
                fail(name, "the count must be a whole number from 0 up, not ", value);
            }
        }
        return ir::convert(count, depth);
    }
    if (fits(count, depth)) return ir::convert(count, depth);
    constexpr int past_any_width = 64;
    return select(compare(count, 0, Comparison::less), number(past_any_width, depth),
                  ir::convert(count, depth));
}

Expr shift(std::string_view name, Op op, const Expr& x, const Expr& count) {
    check_operands(name, {x, count});
    const Depth depth = x.is_scalar() && !count.is_scalar() ? count.depth() : x.depth();
    if (is_float(depth)) fail(name, "the depth must be an integer, not ", depth);
    return apply(op, {ir::convert(x, depth), shift_count(name, count, depth)});
}

}  // namespace

Expr bitwise_and(const Expr& a, const Expr& b) {
    return bitwise("bitwise_and", Op::bit_and, a, b);
}
Expr bitwise_or(const Expr& a, const Expr& b) {
    return bitwise("bitwise_or", Op::bit_or, a, b);
}
Expr bitwise_xor(const Expr& a, const Expr& b) {
    return bitwise("bitwise_xor", Op::bit_xor, a, b);
}

Expr bitwise_not(const Expr& x) {
    check_operands("bitwise_not", {x});
    return apply(Op::bit_not, {x});
}

Expr shift_left(const Expr& x, const Expr& count) {
    return shift("shift_left", Op::shift_left, x, count);
}
Expr shift_right(const Expr& x, const Expr& count) {
    return shift("shift_right", Op::shift_right, x, count);
}

}  // namespace pixfuse
