#include "ops/analysis/edges.hpp"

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
    const bool is_whole = !is_float(stored);
    // A product of small floats might underflow.
    const Expr rises = is_whole ? dx * dy < 0 : (dx < 0) ^ (dy < 0);
    const auto choose = [](const Expr& mask, int way, const Expr& otherwise) {
        return apply(Op::select, {mask, number(way, Depth::u8), otherwise});
    };
    const Expr direction = choose(is_level, 0, choose(is_upright, 1, choose(rises, 2, number(3, Depth::u8))));
    const auto greatest_of = [&](const Matrix& cells) {
        return dilate(strength, cells, {.border = Border::constant});
    };
    const Expr own = through_memory(direction);
    const Expr on_the_diagonal = select(own == 2, greatest_of({{0, 0, 1}, {0, 0, 0}, {1, 0, 0}}),
                                        greatest_of({{1, 0, 0}, {0, 0, 0}, {0, 0, 1}}));
    const std::array in_row{greatest_of({{1, 0, 0}}), greatest_of({{0, 0, 1}})};
    const std::array in_column{greatest_of({{1}, {0}, {0}}), greatest_of({{0}, {0}, {1}})};
    const auto by_direction = [level_way = own == 0, upright_way = own == 1](
                                  const Expr& of_row, const Expr& of_column, const Expr& of_diagonal) {
        return select(level_way, of_row, select(upright_way, of_column, of_diagonal));
    };
    // Of two equals along an axis, the earlier is a peak.
    const auto beats = [&](const std::array<Expr, 2>& rivals) {
        return (strength > rivals[0]) & (strength >= rivals[1]);
    };
    const double weak = level(std::min(low, high));
    const Expr is_strong = strength > level(std::max(low, high));
    // A GPU chooses faster than it compares, and a CPU chooses fastest among bytes.
    const Expr before = by_direction(in_row[0], in_column[0], on_the_diagonal);
    const Expr after = by_direction(in_row[1], in_column[1], on_the_diagonal);
    const Expr is_peak = by_device(beats({before, after}),
                                   by_direction(beats(in_row), beats(in_column), strength > on_the_diagonal));
    const Expr classes = select(is_strong, 2, (strength > weak) & 1) & is_peak;
    if (!is_whole || weak < 0) return joined_to_strong(classes);
    // Among whole numbers the lower level is one more rival, which spares a comparison.
    const Expr is_edge =
        beats({max(before, number(std::min<double>(std::floor(weak), INT16_MAX), stored)), after});
    return joined_to_strong(by_device(select(is_strong, 2, number(1, Depth::u8)) & is_edge, classes));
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

ops::TracedEdges ops::traced_edges(std::string_view name, const Expr& x, double low, double high, int taps,
                                   bool euclidean) {
    check_searchable(name, x);
    // Integers' strengths are compared exactly. Only the smallest squares fit the 24 bits of 32F.
    const bool is_small = size_of(x.depth()) == 1 && (taps == 1 || taps == 3);
    const bool is_wide =
        !is_float(x.depth()) && !is_small && (euclidean || taps > (size_of(x.depth()) == 1 ? 7 : 5));
    const Depth work = is_wide ? Depth::f64 : working_depth({x}, Depth::f32);
    const FilterOptions options{.depth = work, .border = Border::replicate};
    const Expr dx = sobel(x, 1, 0, taps, 1, options);
    const Expr dy = sobel(x, 0, 1, taps, 1, options);
    return {edges_of(name, dx, dy, low, high, euclidean, is_small && !euclidean ? Depth::s16 : work), dx, dy};
}

Expr canny(const Expr& x, double low, double high, int taps, bool euclidean) {
    return traced_edges("canny", x, low, high, taps, euclidean).mask;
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
