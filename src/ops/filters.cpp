#include <pixfuse/filters.hpp>

#include <algorithm>
#include <numeric>

#include "core/geometry.hpp"
#include "core/number.hpp"
#include "ir/shared/stencils.hpp"
#include "ops/operands.hpp"

namespace pixfuse {
namespace {

using namespace ops;
using Weights = std::span<const double>;

/// The count of taps that stands for Scharr's operator.
constexpr int scharr_taps = -1;

/// The taps of one axis.
class AxisWeights {
public:
    AxisWeights(std::string_view name, std::int64_t count, double value = 0) : count_(count) {
        if (count < 1 || count > max_taps)
            fail(name, "a filter has 1 to ", max_taps, " taps along an axis, not ", count);
        taps_.fill(value);
    }
    AxisWeights(std::string_view name, Weights given) : AxisWeights(name, std::ssize(given)) {
        std::copy(given.begin(), given.end(), taps_.begin());
    }

    std::span<double> taps() { return {taps_.data(), count_}; }
    Weights taps() const { return {taps_.data(), count_}; }
    AxisWeights& scale(double factor) {
        for (double& tap : taps()) tap *= factor;
        return *this;
    }

private:
    std::array<double, max_taps> taps_{};
    std::size_t count_;
};

/// A chain of nodes whose payloads, in order, are the weights in `depth`.
Expr weight_chain(Weights across, Weights down, Depth depth) {
    std::array<ir::Payload, 2 * max_taps / ir::Payload::max_elements + 1> payloads{};
    int count = 0;
    for (const Weights axis : {across, down}) {
        for (const double weight : axis) detail::write_element(payloads.data(), count++, depth, weight);
    }
    Expr chain;
    for (auto link = detail::divide_up(count * size_of(depth), sizeof(ir::Payload)); link-- > 0;)
        chain = ir::make_scalar(Op::weights, depth, {chain}, payloads[link]);
    return chain;
}

Expr filter_node(const Expr& x, Weights across, Weights down, ir::SourceRect source_rect,
                 const FilterOptions& options) {
    const ir::FilterForm form{static_cast<int>(across.size()), static_cast<int>(down.size()),
                              static_cast<int>(options.border),
                              static_cast<int>(options.vertical_border.value_or(options.border))};
    return ir::make_image(Op::filter, x.size(), x.type(), {x, weight_chain(across, down, x.depth())}, form,
                          ir::Payload::of(source_rect));
}

Expr filter(std::string_view name, const Expr& x, const AxisWeights& across, const AxisWeights& down,
            const FilterOptions& options) {
    const Depth result = result_depth(name, {x}, options.depth);
    detail::check_enum(name, "border",
                       std::max(options.border, options.vertical_border.value_or(options.border)),
                       Border::reflect_101);
    const auto anchor = [&](int given, const AxisWeights& kernel) {
        const auto count = static_cast<int>(kernel.taps().size());
        if (given < -1 || given >= count) fail(name, "the anchor ", given, " is not among ", count, " taps");
        return given < 0 ? count / 2 : given;
    };
    const int left = anchor(options.anchor_x, across);
    const int top = anchor(options.anchor_y, down);
    const auto [width, height] = x.size();

    const Expr pixels = ir::convert(x, working_depth({x}, result));
    if (x.channels() <= ir::max_narrow_channels)
        return ir::convert(
            filter_node(pixels, across.taps(), down.taps(), {left, top, width, height}, options), result);
    // So many channels don't fit a tile. A pass for each axis has the same sums.
    constexpr std::array identity{1.0};
    const Expr columns = filter_node(pixels, identity, down.taps(), {0, top, width, height}, options);
    return ir::convert(filter_node(columns, across.taps(), identity, {left, 0, width, height}, options),
                       result);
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

Expr derivative_filter(std::string_view name, const Expr& x, int order_x, int order_y, int taps, double scale,
                       const FilterOptions& options) {
    check_image(name, x);
    if (order_x < 0 || order_y < 0 || (order_x == 0 && order_y == 0))
        fail(name, "the orders must be 0 or more, and not both 0; they are ", order_x, " and ", order_y);
    if (taps == scharr_taps && (order_x > 1 || order_y != 1 - order_x))
        fail(name, "Scharr's operator is one first derivative");
    return filter(name, x, derivative_weights(name, order_x, taps).scale(scale),
                  derivative_weights(name, order_y, taps), options);
}

}  // namespace

Expr separable_filter(const Expr& x, Weights across, Weights down, const FilterOptions& options) {
    constexpr std::string_view name = "separable_filter";
    check_image(name, x);
    return filter(name, x, {name, across}, {name, down}, options);
}

Expr gaussian_blur(const Expr& x, Size taps, double sigma_x, double sigma_y, const FilterOptions& options) {
    constexpr std::string_view name = "gaussian_blur";
    check_image(name, x);
    return filter(name, x, gaussian(name, taps.width, sigma_x, x.depth()),
                  gaussian(name, taps.height, sigma_y <= 0 ? sigma_x : sigma_y, x.depth()), options);
}

Expr box_blur(const Expr& x, Size taps, const FilterOptions& options) {
    constexpr std::string_view name = "box_blur";
    check_image(name, x);
    // The sums down the columns stay whole, so that only one axis rounds.
    return filter(name, x, {name, taps.width, 1 / static_cast<double>(taps.area())}, {name, taps.height, 1},
                  options);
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

}  // namespace pixfuse
