#include <pixfuse/opencv/detail/platform.hpp>
#include <pixfuse/pixfuse.hpp>

#include <algorithm>
#include <cmath>

#include "ir/node.hpp"
#include "opencv/arguments.hpp"

namespace pixfuse::opencv::rules {
namespace {

constexpr std::array binary_names{"add", "subtract", "multiply",    "divide",     "absdiff",
                                  "min", "max",      "bitwise_and", "bitwise_or", "bitwise_xor"};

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

}  // namespace

Result binary(Binary operation, Operand a, Operand b, const BinaryOptions& options) {
    pixfuse::detail::check_enum("binary", "operation", operation, Binary::bitwise_xor);
    if (is_mixed_form(operation, a, b)) return combine(operation, a.image, b.image, 1, a.image.depth());
    const std::string_view name = binary_names[static_cast<int>(operation)];
    const auto [left, right] = operand_pair(name, std::move(a), std::move(b));
    Result result = combine(operation, left, right, options.scale, options.depth);
    if (!options.mask.empty())
        result.mask = mask_for(name, options.mask, ir::node_of(left.is_scalar() ? right : left).mat);
    return result;
}

Result compare(Operand a, Operand b, int comparison) {
    if (comparison < 0 || comparison > static_cast<int>(Comparison::not_equal))
        fail("compare", "unknown comparison ", comparison);
    const auto [left, right] = operand_pair("compare", std::move(a), std::move(b));
    return pixfuse::compare(left, right, static_cast<Comparison>(comparison));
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
    std::vector<double> whole(counts.values().begin(), counts.values().end());
    for (double& count : whole) count = std::nearbyint(count);
    const Expr count = for_channels(Scalar(whole), x.channels());
    return left ? shift_left(x, count) : shift_right(x, count);
}

Result in_range(const Mat& x, const Operand& lower, const Operand& upper) {
    return pixfuse::in_range(x, beside("inRange", lower, x), beside("inRange", upper, x));
}

Cartesian planes(const char* operation, const Mat& x, const Mat& y) {
    check_alike(operation, x, y);
    return {x, y};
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
    return alpha == 1 && beta == 0 ? pixfuse::convert(x, result) : pixfuse::convert(x, result, alpha, beta);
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
