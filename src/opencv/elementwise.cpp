#include <pixfuse/opencv/detail/platform.hpp>
#include <pixfuse/pixfuse.hpp>

#include <algorithm>
#include <cmath>

#include "ir/node.hpp"
#include "opencv/arguments.hpp"
#include "ops/operands.hpp"

namespace pixfuse::opencv::rules {
namespace {

constexpr std::array binary_names{"add", "subtract", "multiply",    "divide",     "absdiff",
                                  "min", "max",      "bitwise_and", "bitwise_or", "bitwise_xor"};

Scalar whole_numbers(const Scalar& numbers) {
    std::array<double, max_channels> whole;  // NOLINT(*-member-init): only the first few are used
    for (int c = 0; c < numbers.channels(); ++c) whole[c] = std::nearbyint(numbers[c]);
    return Scalar(std::span<const double>(whole.data(), numbers.channels()));
}

/// A quotient is 0 where the divisor is, for floats too.
Expr quotient(const Expr& a, const Expr& b, double scale, std::optional<Depth> depth) {
    Expr value = divide(a, b, scale, depth);
    if (!is_float(value.depth())) return value;
    if (const auto known = ir::literal(b)) {
        const auto divisors = known->values();
        if (std::find(divisors.begin(), divisors.end(), 0) == divisors.end()) return value;
    }
    return select(b == 0, 0, value);
}

/// Two images, multiplied or divided with a scale. OpenCV applies the scale to the first one, and works in
/// 32F even for a result of 32S.
Expr scaled(Binary operation, const Expr& a, const Expr& b, double scale, std::optional<Depth> depth) {
    const Depth result = ops::result_depth(binary_names[static_cast<int>(operation)], {a, b}, depth);
    const Depth work = ops::working_depth({a, b}, result == Depth::s32 ? Depth::f32 : result);
    const Expr first = multiply(a, scale, work);
    return pixfuse::convert(
        operation == Binary::multiply ? multiply(first, b, work) : quotient(first, b, 1, work), result);
}

/// multiply and divide apply a plane of floats to each of four channels.
bool is_mixed_form(Binary operation, const Operand& a, const Operand& b) {
    return (operation == Binary::multiply || operation == Binary::divide) && !a.numbers && !b.numbers &&
           (a.image.type() == Type(Depth::u8, 4) || a.image.type() == Type(Depth::s16, 4)) &&
           b.image.type() == Type(Depth::f32) && a.image.size() == b.image.size();
}

Expr combine(Binary operation, const Expr& a, const Expr& b, double scale, std::optional<Depth> depth) {
    // A number saturates to the image's depth before its bits count.
    const auto bits = [](const Expr& x, const Expr& other) {
        return x.is_scalar() ? pixfuse::convert(x, other.depth()) : x;
    };
    const bool takes_scale = operation == Binary::multiply || operation == Binary::divide;
    if (takes_scale && scale != 1 && !a.is_scalar() && !b.is_scalar())
        return scaled(operation, a, b, scale, depth);
    switch (operation) {
        case Binary::add: return add(a, b, depth);
        case Binary::subtract: return subtract(a, b, depth);
        case Binary::multiply: return multiply(a, b, scale, depth);
        case Binary::divide: return quotient(a, b, scale, depth);
        case Binary::absdiff: return absdiff(a, b);
        case Binary::min: return min(a, b);
        case Binary::max: return max(a, b);
        case Binary::bitwise_and: return bitwise_and(bits(a, b), bits(b, a));
        case Binary::bitwise_or: return bitwise_or(bits(a, b), bits(b, a));
        default: return bitwise_xor(bits(a, b), bits(b, a));
    }
}

/// The depth with the higher code, except that 16F, whose code is the highest, meets any other in a wider
/// one.
Depth higher(Depth a, Depth b) {
    if (a == b || (a != Depth::f16 && b != Depth::f16)) return std::max(a, b);
    return std::max(std::min(a, b), Depth::f32);
}

/// A scalar bound becomes the nearest value of the image's kind. One outside an integer range stays outside.
Expr rounded_bound(const Expr& bound, Depth depth) {
    if (!bound.is_scalar() || is_float(depth)) return as_compared(bound, depth);
    const auto known = ir::literal(bound);
    return known ? for_channels(whole_numbers(*known), known->channels())
                 : pixfuse::convert(bound, Depth::s32);
}

}  // namespace

Result binary(Operand a, Operand b, const Mat& mask, double scale, std::optional<Depth> depth,
              Binary operation) {
    pixfuse::detail::check_enum("binary", "operation", operation, Binary::bitwise_xor);
    if (is_mixed_form(operation, a, b)) return combine(operation, a.image, b.image, 1, a.image.depth());
    const std::string_view name = binary_names[static_cast<int>(operation)];
    const auto [left, right] = operand_pair(name, std::move(a), std::move(b));
    Result result = combine(operation, left, right, scale, depth);
    if (!mask.empty()) result.mask = mask_for(name, mask, ir::node_of(left.is_scalar() ? right : left).mat);
    return result;
}

Result compare(Operand a, Operand b, int comparison) {
    if (comparison < 0 || comparison > static_cast<int>(Comparison::not_equal))
        fail("compare", "unknown comparison ", comparison);
    const auto [left, right] = operand_pair("compare", std::move(a), std::move(b));
    return pixfuse::compare(as_compared(left, right.depth()), as_compared(right, left.depth()),
                            static_cast<Comparison>(comparison));
}

Result add_weighted(const Mat& a, double alpha, const Mat& b, double beta, double gamma,
                    std::optional<Depth> depth) {
    check_alike("addWeighted", a, b);
    return pixfuse::add_weighted(a, alpha, b, beta, gamma, depth.value_or(higher(a.depth(), b.depth())));
}

Result bitwise_not(const Mat& x, const Mat& mask) {
    return masked(pixfuse::bitwise_not(x), mask_for("bitwise_not", mask, x));
}

Result shift(const Mat& x, const Scalar& counts, bool left) {
    const Expr count = for_channels(whole_numbers(counts), x.channels());
    return left ? shift_left(x, count) : shift_right(x, count);
}

Result in_range(const Mat& x, const Operand& lower, const Operand& upper) {
    return pixfuse::in_range(x, rounded_bound(beside("inRange", lower, x), x.depth()),
                             rounded_bound(beside("inRange", upper, x), x.depth()));
}

Cartesian planes(const char* operation, const Mat& x, const Mat& y) {
    check_alike(operation, x, y);
    return {x, y};
}

Cartesian planes(const char* operation, const Mat& xy) {
    if (xy.channels() != 2) fail(operation, "one image must have 2 channels, not ", xy.channels());
    const Expr both = xy;
    return {channel(both, 0), channel(both, 1)};
}

Expr magnitude(const Cartesian& vector) {
    if (vector.x.depth() != Depth::f32 || vector.y.depth() != Depth::f32)
        return pixfuse::magnitude(vector.x, vector.y);
    return sqrt(magnitude_sqr(vector.x, vector.y));
}

Polar cart_to_polar(const Cartesian& vector, bool in_degrees) {
    return {magnitude(vector), phase(vector.x, vector.y, angle_unit(in_degrees))};
}

Cartesian polar_to_cart(const Mat& magnitude, const Mat& angle, bool in_degrees) {
    const Angle unit = angle_unit(in_degrees);
    if (magnitude.empty()) return pixfuse::polar_to_cart(1, angle, unit);
    check_alike("polarToCart", magnitude, angle);
    return pixfuse::polar_to_cart(magnitude, angle, unit);
}

Result multiply_spectra(const Mat& a, const Mat& b, double scale, bool conjugate) {
    return pixfuse::multiply_spectra(a, b, conjugate ? Conjugate::second : Conjugate::none, scale);
}

Result copy(const Mat& x, const Mat& mask) {
    return masked(x, mask_for("copyTo", mask, x, true));
}

Result fill(const Mat& target, const Scalar& value, const Mat& mask) {
    return masked(pixfuse::fill(target.size(), target.type(), for_channels(value, target.channels())),
                  mask_for("setTo", mask, target, true));
}

Result convert(const Mat& x, std::optional<Depth> depth, double alpha, double beta) {
    const Depth result = depth.value_or(x.depth());
    if (alpha == 1 && beta == 0) return pixfuse::convert(x, result);
    // With 32S on one side only, OpenCV works in 32F.
    if (x.depth() == result || x.depth() == Depth::f64 || result == Depth::f64)
        return pixfuse::convert(x, result, alpha, beta);
    return pixfuse::convert(pixfuse::convert(pixfuse::convert(x, Depth::f32), Depth::f32, alpha, beta),
                            result);
}

Result convert_fp16(const Mat& x) {
    if (x.depth() == Depth::f32)
        return {pixfuse::convert(x, Depth::f16), x.size(), {Depth::s16, x.channels()}};
    if (x.depth() != Depth::s16 && x.depth() != Depth::f16)
        fail("convertFp16", "the depth must be 32F, or 16S with the bits of 16F, not ", x.depth());
    return pixfuse::convert(
        alias(x, pixfuse::detail::address_of(x), x.size(), {Depth::f16, x.channels()}, x.step(), x.memory()),
        Depth::f32);
}

}  // namespace pixfuse::opencv::rules
