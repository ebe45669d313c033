#include <pixfuse/logic.hpp>

#include <cmath>

#include "core/number.hpp"
#include "ops/operands.hpp"

namespace pixfuse {
namespace {

using namespace ops;

/// A plain number in an integer depth by its low bits; anything else by its value.
Expr as_bits(std::string_view name, const Expr& x, Depth depth) {
    if (is_float(depth) || !ir::node_of(x).plain_number) return ir::convert(x, depth);
    const Scalar numbers = *ir::literal(x);
    const double modulus = std::ldexp(1, 8 * static_cast<int>(size_of(depth)));
    const double lowest = detail::is_unsigned(depth) ? 0 : -modulus / 2;
    std::array<double, max_channels> wrapped;  // NOLINT(*-member-init): only the first few are used
    for (int c = 0; c < numbers.channels(); ++c) {
        const double value = numbers[c];
        if (value != std::floor(value) || value < -modulus || value >= modulus)
            fail(name, value, " is no bit pattern of ", depth);
        wrapped[c] = value < lowest ? value + modulus : value >= lowest + modulus ? value - modulus : value;
    }
    return ir::constant(Scalar(std::span<const double>(wrapped.data(), numbers.channels())), depth);
}

Depth bits_depth(std::string_view name, const Expr& a, const Expr& b) {
    const Depth depth = result_depth(name, {a, b});
    if (is_float(depth) && a.is_scalar() && b.is_scalar())
        fail(name, "scalars must be integers, not ", depth, "; convert() them");
    return depth;
}

Expr bitwise(std::string_view name, Op op, const Expr& a, const Expr& b) {
    const Depth depth = bits_depth(name, a, b);
    return apply(op, {as_bits(name, a, depth), as_bits(name, b, depth)});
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
    bits_depth("bitwise_not", x, x);
    return apply(Op::bit_not, {x});
}

Expr shift_left(const Expr& x, const Expr& count) {
    return shift("shift_left", Op::shift_left, x, count);
}
Expr shift_right(const Expr& x, const Expr& count) {
    return shift("shift_right", Op::shift_right, x, count);
}

}  // namespace pixfuse
