#include "ops/filters.hpp"

#include <algorithm>
#include <numeric>

#include "ops/filtering.hpp"

namespace pixfuse {
namespace {

using namespace ops;

/// The count of taps that stands for Scharr's operator.
constexpr int scharr_taps = -1;

/// Binomial weights outgrow 32F's whole numbers from about here on.
constexpr int max_derivative_taps = 31;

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
    return filter.separable(across, down, {filter.result});
}

Expr gaussian_blur(const Expr& x, Size taps, double sigma_x, double sigma_y, const FilterOptions& options) {
    constexpr std::string_view name = "gaussian_blur";
    check_image(name, x);
    const Filtering filter(name, x, options);
    return filter.separable(gaussian(name, taps.width, sigma_x, x.depth()).taps(),
                            gaussian(name, taps.height, sigma_y <= 0 ? sigma_x : sigma_y, x.depth()).taps(),
                            {filter.result});
}

Expr box_blur(const Expr& x, Size taps, const FilterOptions& options) {
    constexpr std::string_view name = "box_blur";
    check_image(name, x);
    const Filtering filter(name, x, options);
    const Cells cells = filter.cells_of(taps);
    const auto area = static_cast<double>(taps.area());
    // A rounded 1 / area would show in floats.
    return filter.box(cells, {filter.result, 1 / area, is_float(filter.result) ? area : 0});
}

Expr box_sum(const Expr& x, Size taps, const FilterOptions& options) {
    check_image("box_sum", x);
    const Filtering filter("box_sum", x, options);
    return filter.box(filter.cells_of(taps), {filter.result});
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
