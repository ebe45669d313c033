#include "kinds.hpp"

#include <pixfuse/pixfuse.hpp>

#include <array>

#include "support.hpp"

namespace pixfuse::python {
namespace {

using T = const Term&;
using E = const Expr&;
using Into = std::optional<Depth>;

bool is_python_number(T x) {
    return x.traits.kind == Kind::python_int || x.traits.kind == Kind::python_float;
}

bool is_real(T x) {
    return x.traits.kind != Kind::python_int && is_float(x.expr.depth());
}

bool is_unsigned(Depth depth) {
    return depth == Depth::u8 || depth == Depth::u16;
}

/// Whether every value of `narrow` is one of `wide`.
bool holds(Depth wide, Depth narrow) {
    if (wide == narrow) return true;
    return size_of(wide) > size_of(narrow) && (is_float(wide) || !is_float(narrow)) &&
           (!is_unsigned(wide) || is_unsigned(narrow));
}

Depth common_depth(Depth a, Depth b) {
    if (holds(a, b)) return a;
    if (holds(b, a)) return b;
    for (const Depth wider : {Depth::s16, Depth::s32, Depth::f32}) {
        if (holds(wider, a) && holds(wider, b)) return wider;
    }
    return Depth::f64;
}

/// For the fractions of an integer operand.
Depth float_depth_for(T x) {
    return x.expr.is_scalar() || x.expr.depth() == Depth::s32 ? Depth::f64 : Depth::f32;
}

/// Whether `x` leaves the precision to `other`. Reductions are 64F only so as to lose nothing.
bool yields_to(T x, T other) {
    return is_python_number(x) || (x.expr.is_scalar() && !other.expr.is_scalar() && is_real(x));
}

Depth quotient_depth(T a, T b) {
    if (is_real(a) || is_real(b)) return promoted_depth(a, b);
    if (a.expr.is_scalar() != b.expr.is_scalar()) return float_depth_for(a.expr.is_scalar() ? b : a);
    return common_depth(float_depth_for(a), float_depth_for(b));
}

/// Arithmetic on Python's numbers gives another.
Term with_kind(Expr result, T a, T b, bool may_be_whole = true) {
    if (!is_python_number(a) || !is_python_number(b)) return {std::move(result)};
    return {std::move(result),
            {may_be_whole && !is_real(a) && !is_real(b) ? Kind::python_int : Kind::python_float}};
}

template <Expr (*function)(E, E, Into)>
Term arithmetic(T a, T b, Into into) {
    return with_kind(function(a.expr, b.expr, into.value_or(promoted_depth(a, b))), a, b);
}

Expr product(E a, E b, Into depth) {
    return multiply(a, b, 1, depth);
}

Term quotient(T a, T b, Into into) {
    return with_kind(divide(a.expr, b.expr, 1, into.value_or(quotient_depth(a, b))), a, b, false);
}

Term matrix_product(T a, T b, Into /*into*/) {
    const Depth depth = promoted_depth(a, b);
    return {gemm(convert(a.expr, depth), convert(b.expr, depth))};
}

/// Integers of two depths meet in one. The bits of floats are left as they are.
template <Term (*function)(T, T)>
Term on_bits(T a, T b, Into /*into*/) {
    const auto is_integer = [](T x) { return !is_float(x.expr.depth()) && !x.is_truth(); };
    if (!is_integer(a) || !is_integer(b)) return function(a, b);
    const Depth depth = promoted_depth(a, b);
    return function({convert(a.expr, depth)}, {convert(b.expr, depth)});
}

template <Expr (*function)(E, E)>
Term shifted(T x, T count) {
    return {function(x.expr, count.expr)};
}

/// `masked` is for a truth, `zone`, beside an operand whose bits it does not match.
Term logical(Expr (*function)(E, E), Expr (*masked)(E zone, E other), T a, T b) {
    if (a.traits.kind == b.traits.kind && a.is_truth()) return {function(a.expr, b.expr), {a.traits.kind}};
    if (!a.is_truth() && !b.is_truth()) return {function(a.expr, b.expr)};
    const bool is_first = a.is_bool() || !b.is_truth();
    const Term& zone = is_first ? a : b;
    const Term& other = is_first ? b : a;
    if (!is_python_number(other) && other.expr.depth() != Depth::u8) return {masked(zone.expr, other.expr)};
    return {function(zone.is_bool() ? zone.expr != 0 : zone.expr, other.expr),
            {other.is_truth() ? Kind::mask : Kind::plain}};
}

template <Comparison comparison>
Term compared(T a, T b, Into /*into*/) {
    const auto as_seen_by = [](T x, T other) {
        if (x.is_bool() && other.traits.kind == Kind::mask) return x.expr != 0;
        const bool is_rounded = is_python_number(x) && !is_python_number(other) && is_real(other);
        return is_rounded ? convert(x.expr, other.expr.depth()) : x.expr;
    };
    return {compare(as_seen_by(a, b), as_seen_by(b, a), comparison), {Kind::mask}};
}

}  // namespace

Depth promoted_depth(T a, T b) {
    if (is_python_number(a) && is_python_number(b)) return Depth::f64;
    if (yields_to(a, b) || yields_to(b, a)) {
        const Term& weak = yields_to(a, b) ? a : b;
        const Term& strong = yields_to(a, b) ? b : a;
        if (const auto own = weak.traits.integer_depth; own && !is_real(strong))
            return strong.is_bool() ? *own : common_depth(*own, strong.expr.depth());
        return is_real(weak) && !is_real(strong) ? float_depth_for(strong) : strong.expr.depth();
    }
    if (a.is_bool() || b.is_bool()) return (a.is_bool() ? b : a).expr.depth();
    return common_depth(a.expr.depth(), b.expr.depth());
}

Term as_bool(T value) {
    if (value.is_bool()) return value;
    return {(value.expr != 0) & 1, {Kind::boolean, value.traits.guessed_channels, {}, value.traits.axes}};
}

Term logical_and(T a, T b) {
    return logical(
        bitwise_and, [](E zone, E x) { return pixfuse::select(zone, x, convert(0, x.depth())); }, a, b);
}

Term logical_or(T a, T b) {
    return logical(
        bitwise_or, [](E zone, E x) { return pixfuse::select(zone, x | ~x, x); }, a, b);
}

Term logical_xor(T a, T b) {
    return logical(
        bitwise_xor, [](E zone, E x) { return pixfuse::select(zone, ~x, x); }, a, b);
}

Term logical_not(T x) {
    return x.is_bool() ? Term{x.expr ^ 1, {Kind::boolean}}
                       : Term{~x.expr, {x.is_truth() ? Kind::mask : Kind::plain}};
}

void refuse_complex(std::string_view operation) {
    refuse_type(operation,
                "a complex array is two channels here, and this would treat them apart; use the named "
                "functions, such as magnitude() and multiply_spectra(), or take its real part");
}

Term operate_on(const Operator& op, T a, T b, Into into) {
    if (!a.is_complex() && !b.is_complex()) return op.apply(a, b, into);
    const std::string_view symbol = op.symbol;
    const bool are_pairs = a.expr.channels() == 2 && b.expr.channels() == 2;
    if (symbol == "mul" && are_pairs) {
        const Depth depth = promoted_depth(a, b);
        return {multiply_spectra(convert(a.expr, depth), convert(b.expr, depth)), {Kind::complex}};
    }
    const bool is_sum = symbol == "add" || symbol == "sub";
    const bool is_right_on_pairs =
        are_pairs ? is_sum || symbol == "matmul" : symbol == "mul" || (symbol == "truediv" && a.is_complex());
    if (!is_right_on_pairs) refuse_complex(op.operation);
    return {op.apply(a, b, into).expr, {Kind::complex}};
}

std::span<const Operator> operators() {
    static constexpr std::array<Operator, 19> all{{
        {"add", "add", arithmetic<add>},
        {"sub", "subtract", arithmetic<subtract>},
        {"mul", "multiply", arithmetic<product>},
        {"truediv", "divide", quotient},
        {"floordiv", "floor_divide", arithmetic<floor_divide>},
        {"mod", "modulo", arithmetic<modulo>},
        {"pow", "pow", arithmetic<pixfuse::pow>},
        {"matmul", "gemm", matrix_product, false, false},
        {"and", "bitwise_and", on_bits<logical_and>},
        {"or", "bitwise_or", on_bits<logical_or>},
        {"xor", "bitwise_xor", on_bits<logical_xor>},
        {"lshift", "shift_left", on_bits<shifted<shift_left>>},
        {"rshift", "shift_right", on_bits<shifted<shift_right>>},
        {"eq", "compare", compared<Comparison::equal>, true},
        {"ne", "compare", compared<Comparison::not_equal>, true},
        {"lt", "compare", compared<Comparison::less>, true},
        {"le", "compare", compared<Comparison::less_equal>, true},
        {"gt", "compare", compared<Comparison::greater>, true},
        {"ge", "compare", compared<Comparison::greater_equal>, true},
    }};
    return all;
}

}  // namespace pixfuse::python
