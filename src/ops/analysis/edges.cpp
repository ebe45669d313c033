#include <pixfuse/edges.hpp>
#include <pixfuse/filters.hpp>
#include <pixfuse/morphology.hpp>
#include <pixfuse/reductions.hpp>

#include <algorithm>
#include <limits>

#include "ops/analysis/lists.hpp"

namespace pixfuse {
namespace {

using namespace ops;

/// `classes` has 1 for weak pixels and 2 for strong ones.
Expr joined_to_strong(const Expr& classes) {
    return ir::make_image(Op::hysteresis, classes.size(), Depth::u8, {classes});
}

/// Canny, "A computational approach to edge detection", 1986. The derivatives are floats, and `stored` is the
/// narrowest depth that holds their strength.
Expr edges_of(std::string_view name, const Expr& dx, const Expr& dy, double low, double high, bool euclidean,
              Depth stored) {
    if (std::isnan(low) || std::isnan(high)) fail(name, "a level is NaN");
    const auto level = [&](double value) { return euclidean && value > 0 ? value * value : value; };
    const Expr across = abs(dx);
    const Expr down = abs(dy);
    const Expr strength = convert(euclidean ? dx * dx + dy * dy : across + down, stored);

    // The gradient is nearest to one of four directions. OpenCV has tan(22.5 degrees) in 15 bits.
    constexpr double tangent = 13573 / 32768.0;
    const Expr is_level = scale_add(across, tangent, -down) > 0;
    const Expr is_upright = scale_add(across, tangent + 2, -down) < 0;
    const Expr rises = (dx < 0) ^ (dy < 0);
    const Expr direction = select(is_level, 0, select(is_upright, 1, select(rises, 2, number(3, Depth::u8))));
    const auto greatest_of = [&](const Matrix& cells) {
        return dilate(strength, cells, {.border = Border::constant});
    };
    const auto peaks_between = [&](const Matrix& earlier, const Matrix& later) {
        return (strength > greatest_of(earlier)) & (strength >= greatest_of(later));
    };
    const Expr own = through_memory(direction);
    const Expr peaks_along_an_axis = select(own == 0, peaks_between({{1, 0, 0}}, {{0, 0, 1}}),
                                            peaks_between({{1}, {0}, {0}}, {{0}, {0}, {1}}));
    const Expr on_the_diagonal = select(own == 2, greatest_of({{0, 0, 1}, {0, 0, 0}, {1, 0, 0}}),
                                        greatest_of({{1, 0, 0}, {0, 0, 0}, {0, 0, 1}}));
    const Expr is_peak = select(own >= 2, strength > on_the_diagonal, peaks_along_an_axis);
    const Expr classes =
        select(strength > level(std::max(low, high)), 2, (strength > level(std::min(low, high))) & 1);
    return joined_to_strong(classes & is_peak);
}

/// The sums of dx * dx, dx * dy and dy * dy over a block.
std::array<Expr, 3> structure_tensor(std::string_view name, const Expr& x, int block, int taps,
                                     Border border) {
    check_plane(name, x);
    if (block < 1) fail(name, "the block's side must be 1 or more, not ", block);
    const double gain = (taps < 0 ? 8 : std::exp2(taps - 1)) * block * (x.depth() == Depth::u8 ? 255 : 1);
    const FilterOptions options{.depth = Depth::f32, .border = border};
    const Expr dx = sobel(x, 1, 0, taps, 1 / gain, options);
    const Expr dy = sobel(x, 0, 1, taps, 1 / gain, options);
    const auto sum = [&](const Expr& product) { return box_sum(product, {block, block}, options); };
    return {sum(dx * dx), sum(dx * dy), sum(dy * dy)};
}

}  // namespace

Expr hysteresis(const Expr& weak, const Expr& strong) {
    constexpr std::string_view name = "hysteresis";
    check_searchable(name, weak);
    check_searchable(name, strong);
    check_operands(name, {weak, strong});
    return joined_to_strong((weak != 0) & select(strong != 0, 2, number(1, Depth::u8)));
}

Expr canny(const Expr& x, double low, double high, int taps, bool euclidean) {
    constexpr std::string_view name = "canny";
    check_searchable(name, x);
    // Integers' strengths are compared exactly. Only the smallest squares fit the 24 bits of 32F.
    const bool is_small = size_of(x.depth()) == 1 && (taps == 1 || taps == 3);
    const bool is_wide =
        !is_float(x.depth()) && !is_small && (euclidean || taps > (size_of(x.depth()) == 1 ? 7 : 5));
    const Depth work = is_wide ? Depth::f64 : working_depth({x}, Depth::f32);
    const FilterOptions options{.depth = work, .border = Border::replicate};
    return edges_of(name, sobel(x, 1, 0, taps, 1, options), sobel(x, 0, 1, taps, 1, options), low, high,
                    euclidean, is_small && !euclidean ? Depth::s16 : work);
}

Expr canny_of_gradient(const Expr& dx, const Expr& dy, double low, double high, bool euclidean) {
    constexpr std::string_view name = "canny_of_gradient";
    check_searchable(name, dx);
    check_searchable(name, dy);
    const Depth depth = result_depth(name, {dx, dy});
    const Depth work = euclidean && !is_float(depth) ? Depth::f64 : working_depth({dx}, Depth::f32);
    return edges_of(name, convert(dx, work), convert(dy, work), low, high, euclidean, work);
}

Expr harris_response(const Expr& x, int block, int taps, double k, Border border) {
    const auto [xx, xy, yy] = structure_tensor("harris_response", x, block, taps, border);
    return xx * yy - xy * xy - sqr(xx + yy) * k;
}

Expr min_eigenvalue(const Expr& x, int block, int taps, Border border) {
    const auto [xx, xy, yy] = structure_tensor("min_eigenvalue", x, block, taps, border);
    return (xx + yy) * 0.5 - sqrt(sqr((xx - yy) * 0.5) + xy * xy);
}

Found strongest_corners(const Expr& response, int capacity, double quality, double min_distance,
                        const Expr& mask) {
    constexpr std::string_view name = "strongest_corners";
    check_searchable(name, response);
    check_mask(name, response, mask);
    if (!(quality >= 0)) fail(name, "the quality must be 0 or more, not ", quality);
    const Expr level = max(min_max(response, mask).max * quality, 0);
    // On the outermost pixels, the border wins.
    const Expr greatest =
        dilate(response, Matrix::ones({3, 3}),
               {.border = Border::constant, .border_value = std::numeric_limits<double>::infinity()});
    const Expr is_peak = (response > level) & (response == greatest);
    return ranked(name, response, mask.defined() ? is_peak & mask : is_peak, capacity, min_distance, true);
}

}  // namespace pixfuse
