#include "support/catalogue.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#ifdef __MINGW32__
#include <quadmath.h>
#endif

namespace pixfuse::test {
namespace {

using Element = Operation::Element;
constexpr Real pi = std::numbers::pi_v<Real>;

Real lesser(Real a, Real b) {
    return std::isnan(b) || a < b || (a == b && std::signbit(a)) ? a : b;
}

Real angle_of(Real x, Real y) {
    const Real angle = std::atan2(y + 0.0L, x + 0.0L);
    return y < 0 ? angle + 2 * pi : angle;
}

Real sinusoid(Real radians, bool cosine) {
#ifdef __MINGW32__
    // Its long double functions are wrong for large angles.
    return static_cast<Real>(cosine ? cosq(radians) : sinq(radians));
#else
    return cosine ? std::cos(radians) : std::sin(radians);
#endif
}

Real sine_of_degrees(Real degrees, int quarter_turns) {
    if (!std::isfinite(degrees)) return not_a_number;
    const Real turn = std::fmod(degrees, 360);
    const Real rest = std::remainder(turn, 90);
    const int quadrant = (static_cast<int>((turn - rest) / 90) + 4 + quarter_turns) % 4;
    return (quadrant < 2 ? 1 : -1) *
           (quadrant % 2 == 0 ? std::sin(rest * pi / 180) : std::cos(rest * pi / 180));
}

Real on_bits(const Element& e, std::uint64_t (*function)(std::uint64_t, std::uint64_t)) {
    const auto bits = [&](Real x) -> std::uint64_t {
        return is_float(e.depth) || x != std::floor(x) ? to_bits(e.depth, x) : static_cast<std::int64_t>(x);
    };
    return from_bits(e.depth, function(bits(e.a), bits(e.b)));
}

Real shifted(const Element& e, bool left) {
    const auto x = static_cast<std::int64_t>(stored_as(e.depth, e.a));
    const int count = e.b < 0 || e.b > 32 ? 32 : static_cast<int>(e.b);
    return from_bits(e.depth, left ? static_cast<std::uint64_t>(x) << count : x >> count);
}

Real quotient(const Element& e, Real value) {
    return e.b == 0 && !is_float(e.result) ? 0 : value;
}

/// Python's, in W's arithmetic.
template <class W>
std::pair<W, W> divmod(W a, W b) {
    const W rest = std::fmod(a, b);
    const W cut = (a - rest) / b;
    const bool signs_differ = rest * std::copysign(W(1), b) < 0;
    const W rough = signs_differ ? cut - 1 : cut;
    const W whole = std::floor(rough) + (rough - std::floor(rough) > W(0.5) ? 1 : 0);
    return {b == 0 ? a / b : std::copysign(whole, a / b), std::copysign(signs_differ ? rest + b : rest, b)};
}

}  // namespace

// One row per operation: its name, arity and kind, the call, and the definition.
#define ROW(name, arity, kind, takes_depth, call, definition)                                            \
    {                                                                                                    \
        name, arity, Operation::kind, takes_depth,                                                       \
            [](const Expr& a, [[maybe_unused]] const Expr& b, [[maybe_unused]] std::optional<Depth> d) { \
                return call;                                                                             \
            },                                                                                           \
            [](const Element& e) -> Real { return definition; }                                          \
    }
#define IN_WORK(formula) e.in_work([]<class W>(W a, [[maybe_unused]] W b) -> W { return formula; })

const std::vector<Operation>& catalogue() {
    // clang-format off
    static const std::vector<Operation> operations{
        ROW("add", 2, exact, true, add(a, b, d), IN_WORK(a + b)),
        ROW("subtract", 2, exact, true, subtract(a, b, d), IN_WORK(a - b)),
        ROW("absdiff", 2, exact, true, absdiff(a, b, d), IN_WORK(std::fabs(a - b))),
        ROW("multiply", 2, exact, true, multiply(a, b, 1, d), IN_WORK(a * b)),
        ROW("divide", 2, exact, true, divide(a, b, 1, d), quotient(e, IN_WORK(a / b))),
        ROW("min", 2, exact, true, min(a, b, d), lesser(e.round(e.a), e.round(e.b))),
        ROW("max", 2, exact, true, max(a, b, d), -lesser(-e.round(e.a), -e.round(e.b))),
        ROW("negate", 1, exact, true, negate(a, d), -e.a),
        ROW("abs", 1, exact, true, abs(a, d), std::fabs(e.a)),
        ROW("sqr", 1, exact, true, sqr(a, d), IN_WORK(a * a)),
        ROW("sqrt", 1, exact, true, sqrt(a, d), IN_WORK(std::sqrt(a))),
        ROW("floor", 1, selection, true, floor(a, d), std::floor(e.a)),
        ROW("round", 1, selection, true, round(a, d), std::nearbyint(e.a)),
        ROW("clip", 1, selection, true, clip(a, -3, 100, d), std::clamp<Real>(e.a, -3, 100)),
        ROW("floor_divide", 2, rounded, true, floor_divide(a, b, d), quotient(e, IN_WORK(divmod(a, b).first))),
        ROW("modulo", 2, rounded, true, modulo(a, b, d), IN_WORK(divmod(a, b).second)),
        ROW("convert", 1, selection, true, convert(a, d.value_or(a.depth())), e.a),
        ROW("convert_scaled", 1, rounded, true, convert(a, d.value_or(a.depth()), 0.3, -2.5), IN_WORK(std::fma(a, W(0.3), W(-2.5)))),
        ROW("multiply_scaled", 2, rounded, true, multiply(a, b, 1 / 255.0, d), IN_WORK(a * b * W(1 / 255.0))),
        ROW("divide_scaled", 2, rounded, true, divide(a, b, 2.5, d), quotient(e, IN_WORK(a * W(2.5) / b))),
        ROW("add_weighted", 2, rounded, true, add_weighted(a, 0.7, b, 0.3, 5, d), IN_WORK(std::fma(a, W(0.7), std::fma(b, W(0.3), W(5))))),
        ROW("scale_add", 2, rounded, true, scale_add(a, -1.5, b, d), IN_WORK(std::fma(a, W(-1.5), b))),
        ROW("magnitude_sqr", 2, rounded, false, magnitude_sqr(a, b), IN_WORK(a * a + b * b)),
        ROW("exp", 1, approximate, true, exp(a, d), std::exp(e.a)),
        ROW("sin", 1, approximate, true, sin(a, d), sinusoid(e.a, false)),
        ROW("cos", 1, approximate, true, cos(a, d), sinusoid(e.a, true)),
        ROW("log", 1, approximate, true, log(a, d), std::log(e.a)),
        ROW("pow", 2, approximate, true, pow(a, b, d), std::pow(e.round(e.a), e.round(e.b))),
        ROW("magnitude", 2, approximate, false, magnitude(a, b), std::sqrt(e.round(e.a) * e.round(e.a) + e.round(e.b) * e.round(e.b))),
        ROW("phase", 2, approximate, false, phase(a, b), angle_of(e.round(e.a), e.round(e.b))),
        ROW("phase_degrees", 2, approximate, false, phase(a, b, Angle::degrees), angle_of(e.round(e.a), e.round(e.b)) * 180 / pi),
        ROW("polar_x", 1, approximate, false, polar_to_cart(3, a).x, 3 * sinusoid(e.a, true)),
        ROW("polar_y", 1, approximate, false, polar_to_cart(3, a).y, 3 * sinusoid(e.a, false)),
        ROW("polar_x_degrees", 1, approximate, false, polar_to_cart(3, a, Angle::degrees).x, 3 * sine_of_degrees(e.a, 1)),
        ROW("polar_y_degrees", 1, approximate, false, polar_to_cart(3, a, Angle::degrees).y, 3 * sine_of_degrees(e.a, 0)),
        ROW("equal", 2, comparison, false, a == b, e.a == e.b ? 255 : 0),
        ROW("not_equal", 2, comparison, false, a != b, e.a != e.b ? 255 : 0),
        ROW("less", 2, comparison, false, a < b, e.a < e.b ? 255 : 0),
        ROW("less_equal", 2, comparison, false, a <= b, e.a <= e.b ? 255 : 0),
        ROW("greater", 2, comparison, false, a > b, e.a > e.b ? 255 : 0),
        ROW("greater_equal", 2, comparison, false, a >= b, e.a >= e.b ? 255 : 0),
        ROW("threshold_binary", 2, selection, false, threshold(a, b, 100.5), e.a > e.b ? 100.5 : 0),
        ROW("threshold_binary_inverse", 2, selection, false, threshold(a, b, 300, Threshold::binary_inverse), e.a <= e.b ? 300 : 0),
        ROW("threshold_truncate", 2, selection, false, threshold(a, b, 0, Threshold::truncate), e.a > e.b ? (is_float(e.depth) ? e.b : std::floor(e.b)) : e.a),
        ROW("threshold_to_zero", 2, selection, false, threshold(a, b, 0, Threshold::to_zero), e.a > e.b ? e.a : 0),
        ROW("threshold_to_zero_inverse", 2, selection, false, threshold(a, b, 0, Threshold::to_zero_inverse), e.a <= e.b ? e.a : 0),
        ROW("select", 2, selection, false, select(a > 2, a, b), e.a > 2 ? e.a : e.b),
        ROW("bitwise_and", 2, bits, false, a & b, on_bits(e, [](auto a, auto b) { return a & b; })),
        ROW("bitwise_or", 2, bits, false, a | b, on_bits(e, [](auto a, auto b) { return a | b; })),
        ROW("bitwise_xor", 2, bits, false, a ^ b, on_bits(e, [](auto a, auto b) { return a ^ b; })),
        ROW("bitwise_not", 1, bits, false, ~a, on_bits(e, [](auto a, auto) { return ~a; })),
        ROW("shift_left", 2, shift, false, a << b, shifted(e, true)),
        ROW("shift_right", 2, shift, false, a >> b, shifted(e, false)),
    };
    // clang-format on
    return operations;
}

}  // namespace pixfuse::test
