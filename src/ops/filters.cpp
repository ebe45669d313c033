#include "ops/filters.hpp"

#include <algorithm>
#include <cfloat>
#include <numeric>

#include "core/geometry.hpp"
#include "core/number.hpp"
#include "ir/byte_weights.hpp"
#include "ir/shared/boxes.hpp"
#include "ir/shared/stencils.hpp"
#include "ops/windows.hpp"

namespace pixfuse {
namespace {

using namespace ops;
using Weights = std::span<const double>;

/// The count of taps that stands for Scharr's operator.
constexpr int scharr_taps = -1;

/// Binomial weights outgrow 32F's whole numbers from about here on.
constexpr int max_derivative_taps = 31;

void check_taps(std::string_view name, std::int64_t count) {
    if (count < 1 || count > max_taps)
        fail(name, "a filter has 1 to ", max_taps, " taps along an axis, not ", count);
}

/// No value is greater in size, and all are whole. Infinite unless they are narrow integers, or products of
/// two.
double whole_bound(const ir::Node& node) {
    const auto of_factor = [](const ir::Node& factor) {
        const Depth depth = (ir::widens(factor) ? *factor.in[0] : factor).type.depth;
        return is_float(depth) ? HUGE_VAL : std::exp2(8.0 * static_cast<double>(size_of(depth)));
    };
    return node.op == Op::multiply ? of_factor(*node.in[0]) * of_factor(*node.in[1]) : of_factor(node);
}

ir::TapPattern symmetry_of(Weights taps) {
    return std::equal(taps.begin(), taps.end(), taps.rbegin()) ? ir::TapPattern::symmetric
                                                               : ir::TapPattern::any;
}

ir::TapPattern pattern_of(Weights taps, bool of_integers) {
    using enum ir::TapPattern;
    if (std::ranges::count(taps, 1.0) == std::ssize(taps)) return ones;
    if (of_integers && std::ranges::equal(taps, std::array{1.0, 2.0, 1.0})) return smoothing;
    return of_integers && std::ranges::equal(taps, std::array{-1.0, 0.0, 1.0}) ? difference : any;
}

/// The taps of one axis. Few take no allocation.
class AxisWeights {
public:
    AxisWeights(std::string_view name, std::int64_t count, double value = 0) : count_(count) {
        check_taps(name, count);
        few_.fill(value);
        if (count_ > few_.size()) many_.assign(count, value);
    }
    AxisWeights(std::string_view name, Weights given) : AxisWeights(name, std::ssize(given)) {
        std::ranges::copy(given, taps().begin());
    }

    std::span<double> taps() { return {many_.empty() ? few_.data() : many_.data(), count_}; }
    Weights taps() const { return {many_.empty() ? few_.data() : many_.data(), count_}; }
    AxisWeights& scale(double factor) {
        for (double& tap : taps()) tap *= factor;
        return *this;
    }

private:
    std::array<double, ir::Frame::max_side> few_{};
    std::vector<double> many_;
    std::size_t count_;
};

/// One call's image and options, once checked. Its sums are in the working depth.
struct Filtering {
    Filtering(std::string_view operation, const Expr& image, const FilterOptions& options)
        : name(operation),
          x(image),
          result(result_depth(name, {x}, options.depth)),
          work(working_depth({x}, result)),
          outside(surroundings_of(name, x, options.border, options.vertical_border.value_or(options.border),
                                  options.border_value)),
          anchor_x(options.anchor_x),
          anchor_y(options.anchor_y) {}

    Cells cells_of(Size taps) const {
        check_taps(name, taps.width);
        check_taps(name, taps.height);
        return anchored(name, taps, anchor_x, anchor_y);
    }

    /// Whether the `filter` node serves, which fuses with the work before it.
    bool fits_a_tile(Cells cells) const {
        const auto [size, left, top] = cells;
        return std::max({left, top, size.width - 1 - left, size.height - 1 - top}) <= ir::Frame::max_reach &&
               !outside.value.defined();
    }

    Expr separable_sum(Weights across, Weights down) const;
    bool is_wide_box(Cells cells) const;
    Expr wide_box(Cells cells, Depth depth, double scale) const;
    Expr box_sum(Cells cells) const;
    Expr finished_box(Cells cells, double scale) const;
    Expr kernel_sum(const Matrix& kernel) const;

    Expr finish(const Expr& sum, double scale = 1) const {
        return ir::convert(scale == 1 ? sum : apply(Op::multiply, {sum, number(scale, work)}), result);
    }

    /// Whether rounding, or a NaN, can show in the result. Sums of whole numbers are exact.
    bool needs_guard(Weights weights) const {
        if (!guards) return false;
        const auto is_whole = [](double weight) { return weight == std::floor(weight); };
        return is_float(x.depth()) || (is_float(result) && !std::ranges::all_of(weights, is_whole));
    }

    Expr stored_image() const { return ir::convert(x, arithmetic_depth(x.depth())); }
    Expr tile_node(const Expr& pixels, Weights across, Weights down, int left, int top, bool guarded) const;

    std::string_view name;
    const Expr& x;
    Depth result;
    Depth work;
    Surroundings outside;
    int anchor_x;
    int anchor_y;
    bool guards = true;
};

Expr Filtering::tile_node(const Expr& pixels, Weights across, Weights down, int left, int top,
                          bool guarded) const {
    const bool of_integers = !is_float(x.depth()) && !guarded;
    std::array patterns{pattern_of(across, of_integers), pattern_of(down, of_integers)};
    const bool are_known = std::ranges::all_of(patterns, ir::has_known_weights);
    if (!are_known) patterns = {symmetry_of(across), symmetry_of(down)};
    // A running sum may hold the rows of a swath besides those of the window.
    const auto most_terms = static_cast<double>(std::max(across.size() * down.size(), down.size() + 64));
    const bool is_box = std::ranges::count(patterns, ir::TapPattern::ones) == 2;
    const bool counts = is_box && most_terms * whole_bound(ir::node_of(pixels)) <= 0x1p24;
    const auto are_modest = [](Weights taps) {
        return std::ranges::all_of(taps, [](double tap) {
            return tap == 0 || (std::abs(tap) >= 0x1p-40 && std::abs(tap) <= 0x1p20);
        });
    };
    // Bytes that the caller has converted are likely to be needed as floats anyway.
    const bool has_bytes = work == Depth::f32 && x.depth() == Depth::u8;
    const ir::FilterForm form{guarded, counts,
                              has_bytes && !guarded && !are_known &&
                                  x.channels() <= ir::max_narrow_channels && are_modest(across) &&
                                  are_modest(down),
                              patterns[0], patterns[1]};
    const ir::Frame frame =
        frame_of({{static_cast<int>(across.size()), static_cast<int>(down.size())}, left, top}, outside);
    std::array<double, 2 * ir::Frame::max_side + 2> weights{};
    double* const gains = std::ranges::copy(down, std::ranges::copy(across, weights.data()).out).out;
    for (std::size_t tap = 0; form.weighs_bytes && tap < across.size() + down.size(); ++tap)
        weights[tap] *= tap < across.size() ? ir::byte_gain_across : ir::byte_gain_down;
    if (guarded) std::ranges::copy(std::array{gain_of(across), gain_of(down)}, gains);
    return ir::make_image(Op::filter, x.size(), pixels.type(),
                          {pixels, ir::weight_chain(Weights(weights).first(form.weights(frame)), work)},
                          {form, frame});
}

Expr Filtering::separable_sum(Weights across, Weights down) const {
    const Cells cells = cells_of({static_cast<int>(across.size()), static_cast<int>(down.size())});
    const auto [taps, left, top] = cells;
    const bool may_show = needs_guard(across) || needs_guard(down);
    if (!fits_a_tile(cells)) {
        const Expr columns =
            weigh_cells(stored_image(), {{1, taps.height}, 0, top}, down, outside, work, may_show);
        Surroundings beside = outside;
        if (beside.value.defined())
            beside.value = apply(Op::multiply, {outside_value(outside, work), number(gain_of(down), work)});
        return weigh_cells(columns, {{taps.width, 1}, left, 0}, across, beside, work, may_show);
    }
    // Positive taps neither cancel nor hide a pixel, and a guard would be most of a blur's work.
    const bool guarded = may_show && std::min(std::ranges::min(across), std::ranges::min(down)) <= 0;
    const Expr pixels = ir::convert(x, work);
    if (x.channels() <= ir::max_narrow_channels) return tile_node(pixels, across, down, left, top, guarded);
    // So many channels don't fit a tile. A pass for each axis has the same sums.
    constexpr std::array identity{1.0};
    return tile_node(tile_node(pixels, identity, down, 0, top, guarded), across, identity, left, 0, guarded);
}

/// A tile's sums of bytes slide, but those of 16 bits would not be exact. So they cost as much as a blur's.
bool Filtering::is_wide_box(Cells cells) const {
    constexpr int most_added_taps = 50;
    const auto bytes = static_cast<int>(size_of(x.depth()));
    const auto [width, height] = cells.size;
    const bool is_slow = !fits_a_tile(cells) || (bytes > 1 && width + height > most_added_taps);
    return is_slow && bytes <= 2 && !is_float(x.depth()) && !outside.value.defined() &&
           x.channels() <= ir::max_box_channels && width <= ir::max_box_width &&
           cells.size.area() <= ir::max_box_area(bytes);
}

Expr Filtering::wide_box(Cells cells, Depth depth, double scale) const {
    return ir::make_image(Op::wide_box, x.size(), {depth, x.channels()},
                          {x, ir::weight_chain(std::array{scale}, Depth::f32)}, {},
                          ir::Payload::of(grid_of(cells, outside)));
}

Expr Filtering::box_sum(Cells cells) const {
    if (is_wide_box(cells)) return wide_box(cells, work, 1);
    if (!fits_a_tile(cells)) return fold_rectangle(Op::window_sum, stored_image(), cells, outside, work);
    return separable_sum(AxisWeights(name, cells.size.width, 1).taps(),
                         AxisWeights(name, cells.size.height, 1).taps());
}

Expr Filtering::finished_box(Cells cells, double scale) const {
    return result == x.depth() && is_wide_box(cells) ? wide_box(cells, result, scale)
                                                     : finish(box_sum(cells), scale);
}

Expr Filtering::kernel_sum(const Matrix& kernel) const {
    return weigh_cells(stored_image(), cells_of(kernel.size()), kernel.values(), outside, work,
                       needs_guard(kernel.values()));
}

/// Markstein's correction of a product, which takes a GPU a third as long as a division. For a whole number
/// below 2^22 it is correctly rounded, but for ties among subnormals.
Expr divided_by_count(const Expr& sum, double count, bool is_finite) {
    const Depth depth = sum.depth();
    if (count >= 0x1p22) return apply(Op::divide, {sum, number(count, depth)});
    const Expr inverse = number(1 / count, depth);
    const Expr guess = apply(Op::multiply, {sum, inverse});
    Expr rest = apply(Op::fma, {guess, number(-count, depth), sum});
    // That of an infinity is NaN, which loses to any number.
    if (!is_finite) rest = apply(Op::min, {rest, number(depth == Depth::f32 ? FLT_MAX : DBL_MAX, depth)});
    return apply(Op::fma, {rest, inverse, guess});
}

AxisWeights gaussian(std::string_view name, int count, double sigma, Depth depth) {
    if (!std::isfinite(sigma)) fail(name, "sigma is ", sigma);
    if (count == 0 && sigma > 0)
        count = static_cast<int>(std::nearbyint(std::min(sigma, 1e6) * (depth == Depth::u8 ? 6 : 8) + 1)) | 1;
    AxisWeights kernel(name, count);
    if (count % 2 == 0) fail(name, "the count of taps must be odd, not ", count);
    // OpenCV's short kernels are fixed, in 256ths from the middle out.
    constexpr std::array<std::array<double, 5>, 5> fixed{
        {{256}, {128, 64}, {96, 64, 16}, {72, 56, 28, 8}, {60, 51, 30, 13, 4}}};
    const int middle = count / 2;
    const double spread = sigma > 0 ? sigma : 0.3 * (middle - 1) + 0.8;
    for (int distance = 0; distance <= middle; ++distance) {
        const double ratio = distance / spread;
        kernel.taps()[middle - distance] = kernel.taps()[middle + distance] =
            sigma <= 0 && middle < std::ssize(fixed) ? fixed[middle][distance] : std::exp(-ratio * ratio / 2);
    }
    return kernel.scale(1 / std::accumulate(kernel.taps().begin(), kernel.taps().end(), 0.0));
}

/// The coefficients of (z + 1)^(count - 1 - order) * (z - 1)^order.
AxisWeights derivative_weights(std::string_view name, int order, int count) {
    if (count == scharr_taps)
        return {name, order == 0 ? std::array{3.0, 10.0, 3.0} : std::array{-1.0, 0.0, 1.0}};
    if (count == 1 && order > 0) count = 3;
    if (count > max_derivative_taps)
        fail(name, "a derivative has up to ", max_derivative_taps, " taps, not ", count);
    AxisWeights kernel(name, count);
    if (count % 2 == 0 || order >= count)
        fail(name, "an order of ", order, " needs an odd count of taps above it, not ", count);
    const std::span<double> taps = kernel.taps();
    taps[0] = 1;
    for (int degree = 1; degree < count; ++degree) {
        const double sign = degree <= order ? -1 : 1;
        for (int i = degree; i >= 0; --i) taps[i] = sign * taps[i] + (i > 0 ? taps[i - 1] : 0);
    }
    return kernel;
}

Expr derivative_sum(const Filtering& filter, int order_x, int order_y, int taps) {
    return filter.separable_sum(derivative_weights(filter.name, order_x, taps).taps(),
                                derivative_weights(filter.name, order_y, taps).taps());
}

Expr derivative_filter(std::string_view name, const Expr& x, int order_x, int order_y, int taps, double scale,
                       const FilterOptions& options) {
    check_image(name, x);
    if (order_x < 0 || order_y < 0 || (order_x == 0 && order_y == 0))
        fail(name, "the orders must be 0 or more, and not both 0; they are ", order_x, " and ", order_y);
    if (taps == scharr_taps && (order_x > 1 || order_y != 1 - order_x))
        fail(name, "Scharr's operator is one first derivative");
    const Filtering filter(name, x, options);
    return filter.finish(derivative_sum(filter, order_x, order_y, taps), scale);
}

}  // namespace

Expr ops::unguarded_filter(const Expr& x, Weights across, Weights down) {
    Filtering filter("separable_filter", x, {.border = Border::replicate});
    filter.guards = false;
    return filter.separable_sum(across, down);
}

Expr separable_filter(const Expr& x, Weights across, Weights down, const FilterOptions& options) {
    constexpr std::string_view name = "separable_filter";
    check_image(name, x);
    check_taps(name, std::ssize(across));
    check_taps(name, std::ssize(down));
    const Filtering filter(name, x, options);
    return filter.finish(filter.separable_sum(across, down));
}

Expr gaussian_blur(const Expr& x, Size taps, double sigma_x, double sigma_y, const FilterOptions& options) {
    constexpr std::string_view name = "gaussian_blur";
    check_image(name, x);
    const Filtering filter(name, x, options);
    return filter.finish(filter.separable_sum(
        gaussian(name, taps.width, sigma_x, x.depth()).taps(),
        gaussian(name, taps.height, sigma_y <= 0 ? sigma_x : sigma_y, x.depth()).taps()));
}

Expr box_blur(const Expr& x, Size taps, const FilterOptions& options) {
    constexpr std::string_view name = "box_blur";
    check_image(name, x);
    const Filtering filter(name, x, options);
    const Cells cells = filter.cells_of(taps);
    const auto area = static_cast<double>(taps.area());
    // A rounded 1 / area would show in floats.
    if (!is_float(filter.result)) return filter.finished_box(cells, 1 / area);
    const bool is_finite = std::isfinite(whole_bound(ir::node_of(x))) && !filter.outside.value.defined();
    return filter.finish(divided_by_count(filter.box_sum(cells), area, is_finite));
}

Expr box_sum(const Expr& x, Size taps, const FilterOptions& options) {
    check_image("box_sum", x);
    const Filtering filter("box_sum", x, options);
    return filter.finished_box(filter.cells_of(taps), 1);
}

Expr linear_filter(const Expr& x, const Matrix& kernel, const FilterOptions& options) {
    check_image("linear_filter", x);
    const Filtering filter("linear_filter", x, options);
    return filter.finish(filter.kernel_sum(kernel));
}

Expr sobel(const Expr& x, int order_x, int order_y, int taps, double scale, const FilterOptions& options) {
    return derivative_filter("sobel", x, order_x, order_y, taps, scale, options);
}

Expr scharr(const Expr& x, int order_x, int order_y, double scale, const FilterOptions& options) {
    return derivative_filter("scharr", x, order_x, order_y, scharr_taps, scale, options);
}

Expr derivative(const Expr& x, int order_x, int order_y, int taps, double scale,
                const FilterOptions& options) {
    // Each factor (z + 1) of the weights doubles the result.
    const auto doublings = [taps](int order) { return (taps == 1 && order > 0 ? 3.0 : taps) - 1 - order; };
    const double gain = taps == scharr_taps ? 32 : std::exp2(doublings(order_x) + doublings(order_y));
    return derivative_filter("derivative", x, order_x, order_y, taps, scale / gain, options);
}

Expr laplacian(const Expr& x, int taps, double scale, const FilterOptions& options) {
    constexpr std::string_view name = "laplacian";
    check_image(name, x);
    if (taps < 1) fail(name, "the count of taps must be 1 or more, not ", taps);
    const Filtering filter(name, x, options);
    static const Matrix cross{{0, 1, 0}, {1, -4, 1}, {0, 1, 0}};
    static const Matrix corners{{2, 0, 2}, {0, -8, 0}, {2, 0, 2}};
    if (taps == 1 || taps == 3) return filter.finish(filter.kernel_sum(taps == 1 ? cross : corners), scale);
    return filter.finish(
        apply(Op::add, {derivative_sum(filter, 2, 0, taps), derivative_sum(filter, 0, 2, taps)}), scale);
}

}  // namespace pixfuse
