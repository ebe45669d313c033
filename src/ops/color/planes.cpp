#include "ops/color/planes.hpp"

#include <functional>
#include <limits>

#include "ops/warping.hpp"

namespace pixfuse::ops {
namespace {

/// OpenCV's integer code has its coefficients in so many bits.
double coefficient(double value, Depth depth, int bits) {
    return is_float(depth) ? value : std::ldexp(std::nearbyint(std::ldexp(value, bits)), -bits);
}

}  // namespace

Expr weighted_sum(const Expr& start, std::initializer_list<Weighted> terms, Depth depth, int bits) {
    const Reals real = reals_for(depth);
    const auto add_terms = [&](Expr sum, auto part_of_weight) {
        for (const auto& [plane, weight] : terms)
            sum = real.fma(plane, part_of_weight(coefficient(weight, depth, bits)), sum);
        return sum;
    };
    if (is_float(depth)) return ir::convert(add_terms(start, std::identity()), depth);
    // Half of the last bit breaks every tie upwards, and changes no other result.
    const double tie_breaker = std::ldexp(0.5, -bits);
    if (depth == Depth::u8 && bits <= 15) {
        const auto known = ir::literal(start);
        return ir::convert(
            add_terms(known ? Expr((*known)[0] + tie_breaker) : start + tie_breaker, std::identity()), depth);
    }
    // This sum needs more than the 24 bits of 32F. Two sums don't: one with the weights rounded to 128ths,
    // and one with what is left of them, which also takes over the first one's fraction.
    // The weights of 12 bits are XYZ's, which are larger, and get 64ths.
    const auto coarse = [parts = bits > 12 ? 128 : 64](double weight) {
        return std::nearbyint(weight * parts) / parts;
    };
    const Expr rough = add_terms(start, coarse);
    const Expr whole = real.rounded(rough);
    const Expr rest =
        add_terms(rough - whole + tie_breaker, [&](double weight) { return weight - coarse(weight); });
    return ir::convert(whole + real.rounded(rest), depth);
}

Expr weighted_bytes(double start, std::initializer_list<Weighted> terms, int bits) {
    // A CPU has one loop for a sum of bytes, even in 64F, which holds all the bits.
    const Reals wide(Depth::f64);
    Expr sum = start + std::ldexp(0.5, -bits);
    for (const auto& [plane, weight] : terms)
        sum = wide.fma(plane, coefficient(weight, Depth::u8, bits), sum);
    return by_device(weighted_sum(start, terms, Depth::u8, bits), ir::convert(sum, Depth::u8));
}

Expr luminance(const Primaries& p, int bits) {
    const Depth depth = p.blue.depth();
    const double red = coefficient(0.299, depth, bits);
    const double green = coefficient(0.587, depth, bits);
    return weighted_sum(0, {{p.blue, 1 - red - green}, {p.green, green}, {p.red, red}}, depth, bits);
}

Reals reals_for(Depth depth, std::string_view operation) {
    if (is_float(depth) || detail::is_unsigned(depth))
        return Reals(depth == Depth::f64 ? Depth::f64 : Depth::f32);
    fail(operation, "the depth must be 8U, 16U or a float, not ", depth);
}

Reals reals_for_bytes_or_floats(Depth depth, std::string_view space) {
    if (depth == Depth::u16) fail("convert_color", space, " needs 8U or a float, not ", depth);
    return reals_for(depth);
}

double white(Depth depth) {
    return is_float(depth) ? 1 : detail::round_to(depth, std::numeric_limits<double>::infinity());
}

Triple mixed(const Mixing& rows, const Triple& planes, Depth depth, int bits) {
    const auto of = [&](const std::array<double, 3>& row) {
        return weighted_sum(0, {{planes[0], row[0]}, {planes[1], row[1]}, {planes[2], row[2]}}, depth, bits);
    };
    return {of(rows[0]), of(rows[1]), of(rows[2])};
}

Mixing undoing(const Mixing& rows) {
    std::vector<double> values;
    for (const auto& row : rows) values.insert(values.end(), row.begin(), row.end());
    values = inverse_of(Matrix({3, 3}, values)).value().values();  // NOLINT(*-optional-access): it throws
    Mixing inverse{};
    for (std::size_t i = 0; i < values.size(); ++i) inverse[i / 3][i % 3] = values[i];
    return inverse;
}

}  // namespace pixfuse::ops
