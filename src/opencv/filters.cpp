#include <pixfuse/pixfuse.hpp>

#include <algorithm>

#include "opencv/arguments.hpp"

namespace pixfuse::opencv::rules {
namespace {

constexpr std::string_view filter_name = "Filter";

FilterOptions filter_options(std::optional<Depth> depth, int row_border, int column_border,
                             Point anchor = {-1, -1}) {
    return {depth, border_of(filter_name, row_border),
            border_of(filter_name, column_border < 0 ? row_border : column_border), std::max(anchor.x, -1),
            std::max(anchor.y, -1)};
}

FilterOptions options_with_value(Type source, std::optional<Depth> depth, Point anchor, int border,
                                 const Scalar& border_value) {
    FilterOptions options = filter_options(depth, border, border, anchor);
    options.border_value = for_channels(border_value, source.channels);
    return options;
}

/// Without any, the axis is left as it is.
std::vector<double> taps_in(const Matrix& kernel) {
    if (std::min(kernel.size().width, kernel.size().height) > 1)
        fail(filter_name, "a kernel must be one row or one column, not ", kernel.size());
    return kernel.empty() ? std::vector{1.0} : kernel.values();
}

/// A filter's arguments are checked when it is made, as OpenCV's are.
Filter checked_filter(Type source, std::function<Expr(const Expr&)> of) {
    static_cast<void>(of(pixfuse::fill({1, 1}, source, 0)));
    return {source, std::move(of)};
}

}  // namespace

Result apply_filter(const Filter* filter, const Mat& x) {
    if (x.empty()) return Expr(x);
    if (x.type() != filter->source) fail(filter_name, "it was made for ", filter->source, ", not ", x.type());
    return filter->of(x);
}

Filter separable_filter(Type source, std::optional<Depth> depth, const Matrix& across, const Matrix& down,
                        Point anchor, int row_border, int column_border) {
    const FilterOptions options = filter_options(
        depth, row_border, column_border, {across.empty() ? 0 : anchor.x, down.empty() ? 0 : anchor.y});
    return checked_filter(source, [options, row = taps_in(across), column = taps_in(down)](const Expr& x) {
        return pixfuse::separable_filter(x, row, column, options);
    });
}

Filter gaussian_filter(Type source, std::optional<Depth> depth, Size taps, double sigma_x, double sigma_y,
                       int row_border, int column_border) {
    const FilterOptions options = filter_options(depth, row_border, column_border);
    const Size counts{std::max(taps.width, 0), std::max(taps.height, 0)};
    return checked_filter(source,
                          [=](const Expr& x) { return gaussian_blur(x, counts, sigma_x, sigma_y, options); });
}

Filter box_filter(Type source, std::optional<Depth> depth, Size taps, Point anchor, int border,
                  const Scalar& border_value) {
    const FilterOptions options = options_with_value(source, depth, anchor, border, border_value);
    return checked_filter(source, [=](const Expr& x) { return box_blur(x, taps, options); });
}

Filter derivative_filter(Type source, std::optional<Depth> depth, int order_x, int order_y, int taps,
                         bool normalized, double scale, int row_border, int column_border) {
    const FilterOptions options = filter_options(depth, row_border, column_border);
    return checked_filter(source, [=](const Expr& x) {
        return (normalized ? derivative : sobel)(x, order_x, order_y, taps, scale, options);
    });
}

Filter linear_filter(Type source, std::optional<Depth> depth, const Matrix& kernel, Point anchor, int border,
                     const Scalar& border_value) {
    const FilterOptions options = options_with_value(source, depth, anchor, border, border_value);
    return checked_filter(source, [=](const Expr& x) { return pixfuse::linear_filter(x, kernel, options); });
}

Filter laplacian_filter(Type source, std::optional<Depth> depth, int taps, double scale, int border,
                        const Scalar& border_value) {
    const FilterOptions options = options_with_value(source, depth, {-1, -1}, border, border_value);
    return checked_filter(source, [=](const Expr& x) { return laplacian(x, taps, scale, options); });
}

Filter line_sum_filter(Type source, std::optional<Depth> depth, bool down, int taps, int anchor, int border,
                       const Scalar& border_value) {
    const FilterOptions options =
        options_with_value(source, depth, down ? Point{0, anchor} : Point{anchor, 0}, border, border_value);
    return checked_filter(source, [=](const Expr& x) {
        return box_sum(x, down ? Size{1, taps} : Size{taps, 1}, options);
    });
}

Filter morphology_filter(int operation, Type source, const Matrix& shape, Point anchor, int iterations) {
    if (operation < 0 || operation > static_cast<int>(Morphology::black_hat))
        fail(filter_name, "operation ", operation, " is none of MORPH_ERODE to MORPH_BLACKHAT");
    const MorphologyOptions options{
        .iterations = iterations, .anchor_x = std::max(anchor.x, -1), .anchor_y = std::max(anchor.y, -1)};
    return checked_filter(source, [=, cells = shape.empty() ? Matrix::ones({3, 3}) : shape](const Expr& x) {
        return morphology(x, static_cast<Morphology>(operation), cells, options);
    });
}

Filter box_extremum_filter(Type source, bool greatest, Size taps, Point anchor, int border,
                           const Scalar& border_value) {
    const MorphologyOptions options{1, border_of(filter_name, border),
                                    for_channels(border_value, source.channels), std::max(anchor.x, -1),
                                    std::max(anchor.y, -1)};
    return checked_filter(source, [=, box = Matrix::ones(taps)](const Expr& x) {
        return (greatest ? dilate : erode)(x, box, options);
    });
}

Filter median_filter(Type source, int side, int /*partition*/) {
    return checked_filter(source, [=](const Expr& x) { return median_blur(x, side > 0 ? side | 1 : side); });
}

Result bilateral_filter(const Mat& x, int diameter, double sigma_color, double sigma_space, int border) {
    const auto or_one = [](double sigma) { return sigma <= 0 ? 1 : sigma; };
    return pixfuse::bilateral_filter(x, std::max(diameter, 0), or_one(sigma_color), or_one(sigma_space),
                                     border_of("bilateralFilter", border));
}

}  // namespace pixfuse::opencv::rules
