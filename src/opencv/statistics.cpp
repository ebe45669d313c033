#include <pixfuse/pixfuse.hpp>

#include <limits>

#include "opencv/arguments.hpp"

namespace pixfuse::opencv::rules {
namespace {

enum : int {
    norm_inf = 1,
    norm_l1 = 2,
    norm_l2 = 4,
    norm_l2_sqr = 5,
    norm_hamming = 6,
    norm_hamming_2 = 7,
    norm_relative = 8,
    norm_min_max = 32,
};

constexpr double epsilon = std::numeric_limits<double>::epsilon();

/// The depth in which the stream forms give an element of x.
Depth element_depth(const Mat& x) {
    return x.depth() == Depth::f64 ? Depth::f64 : is_float(x.depth()) ? Depth::f32 : Depth::s32;
}

Norm norm_kind(std::string_view operation, int type) {
    switch (type) {
        case norm_inf: return Norm::inf;
        case norm_l1: return Norm::l1;
        case norm_l2: return Norm::l2;
        case norm_l2_sqr: return Norm::l2_sqr;
        default: fail(operation, "unknown norm ", type);
    }
}

bool is_hamming(int type) {
    return type == norm_hamming || type == norm_hamming_2;
}

/// How many bits, or pairs of bits, are not 0.
Expr hamming_weight(const Expr& x, int type, const Expr& mask) {
    if (x.depth() != Depth::u8) fail("norm", "a Hamming norm needs 8U, not ", x.depth());
    const Expr in_pairs =
        type == norm_hamming ? x - (shift_right(x, 1) & 0x55) : (x | shift_right(x, 1)) & 0x55;
    const Expr in_nibbles = (in_pairs & 0x33) + (shift_right(in_pairs, 2) & 0x33);
    return pixfuse::norm((in_nibbles & 0x0F) + shift_right(in_nibbles, 4), Norm::l1, mask);
}

Reduced stored_as(const Expr& value, Depth depth) {
    return {value, pixfuse::convert(value, depth)};
}

Extrema extrema_of(std::string_view operation, const Mat& x, const Mat& mask, bool located) {
    if (located && x.channels() != 1) fail(operation, "locations need 1 channel, not ", x.channels());
    return pixfuse::min_max(x, mask_for(operation, mask, x));
}

}  // namespace

Reduced total(const Mat& x, const Mat& mask, Total kind) {
    const Expr selected = mask_for("sum", mask, x);
    const Expr value = kind == Total::sum       ? sum(x, selected)
                       : kind == Total::abs_sum ? abs_sum(x, selected)
                                                : sqr_sum(x, selected);
    return {value, value};
}

Reduced norm(const Mat& x, int type, const Mat& mask) {
    const Expr selected = mask_for("norm", mask, x);
    if (is_hamming(type)) return stored_as(hamming_weight(x, type, selected), Depth::f64);
    return stored_as(pixfuse::norm(x, norm_kind("norm", type), selected),
                     type == norm_inf ? element_depth(x) : Depth::f64);
}

Reduced norm_diff(const Mat& a, const Mat& b, int type) {
    check_alike("norm", a, b);
    if ((type & norm_relative) != 0) {
        const int plain = type & ~norm_relative;
        return stored_as(norm_diff(a, b, plain).value / (norm(b, plain, {}).value + epsilon), Depth::f64);
    }
    if (is_hamming(type)) return stored_as(hamming_weight(a ^ b, type, {}), Depth::f64);
    const bool as_element = type == norm_inf || (type == norm_l1 && !is_float(a.depth()));
    return stored_as(pixfuse::norm_diff(a, b, norm_kind("norm", type)),
                     as_element ? element_depth(a) : Depth::f64);
}

Reduced min_max(const Mat& x, const Mat& mask) {
    const Extrema found = extrema_of("minMax", x, mask, false);
    const Expr both = merge({found.min, found.max});
    return {both, {pixfuse::convert(both, element_depth(x)), {2, 1}, element_depth(x)}};
}

Expr located_extrema(const Mat& x, const Mat& mask) {
    const Extrema found = extrema_of("minMaxLoc", x, mask, true);
    return merge({found.min, found.max, found.min_location, found.max_location});
}

std::array<Result, 2> find_min_max_loc(const Mat& x, const Mat& mask) {
    constexpr std::string_view name = "findMinMaxLoc";
    if (x.size().area() > std::numeric_limits<int>::max())
        fail(name, x.size(), " has more pixels than a 32S index reaches; use minMaxLoc");
    const Extrema found = extrema_of(name, x, mask, true);
    const auto index = [&](const Expr& location) {
        return max(scale_add(channel(location, 1), x.width(), channel(location, 0)), -1);
    };
    const Depth depth = element_depth(x);
    return {Result(pixfuse::convert(merge({found.min, found.max}), depth), {1, 2}, depth),
            Result(merge({index(found.min_location), index(found.max_location)}), {1, 2}, Depth::s32)};
}

Reduced count_non_zero(const Mat& x) {
    return stored_as(pixfuse::count_non_zero(x), Depth::s32);
}

Reduced mean_stddev(const Mat& x, const Mat& mask) {
    const MeanStddev found = pixfuse::mean_stddev(x, mask_for("meanStdDev", mask, x));
    const Expr both = merge({found.mean, found.stddev});
    return {both, {both, {2, 1}, {Depth::f64, x.channels()}}};
}

Result reduce(const Mat& x, int dimension, int operation, std::optional<Depth> depth) {
    constexpr std::array reductions{Reduction::sum, Reduction::mean, Reduction::max, Reduction::min,
                                    Reduction::sqr_sum};
    if (dimension != 0 && dimension != 1) fail("reduce", "the dimension must be 0 or 1, not ", dimension);
    if (operation < 0 || operation >= std::ssize(reductions)) fail("reduce", "unknown operation ", operation);
    const auto along = dimension == 0 ? reduce_to_row : reduce_to_column;
    const std::int64_t length = dimension == 0 ? x.height() : x.width();
    const bool may_wrap = reductions[operation] == Reduction::sum && x.depth() == Depth::u8 &&
                          depth == Depth::s32 && 255 * length > std::numeric_limits<int>::max();
    if (!may_wrap) return along(x, reductions[operation], depth.value_or(x.depth()));
    const Expr exact = along(x, Reduction::sum, Depth::f64);
    const Expr wraps = pixfuse::convert(exact, Depth::s32, 0x1p-32, 0x1p-33);
    return scale_add(wraps, -0x1p32, exact, Depth::s32);
}

Result normalize(const Mat& x, double alpha, double beta, int type, std::optional<Depth> depth,
                 const Mat& mask) {
    constexpr std::string_view name = "normalize";
    const Expr selected = mask_for(name, mask, x);
    const bool by_range = type == norm_min_max;
    const double low = by_range ? std::min(alpha, beta) : 0;
    const Expr scaled = by_range ? normalize_range(x, low, std::max(alpha, beta), depth, selected)
                                 : pixfuse::normalize(x, norm_kind(name, type), alpha, depth, selected);
    if (!is_float(x.depth())) return masked(scaled, selected);
    // What is smaller than this counts as rounding noise, and is not blown up.
    const auto range = [&] {
        const Extrema found = pixfuse::min_max(x, selected);
        return found.max - found.min;
    };
    const Expr spread = by_range ? range() : pixfuse::norm(x, norm_kind(name, type), selected);
    return masked(select(spread <= epsilon, low, scaled), selected);
}

Result integral(const Mat& x) {
    return pixfuse::integral(x, x.depth() == Depth::u8 ? Depth::s32 : Depth::f64);
}

}  // namespace pixfuse::opencv::rules
