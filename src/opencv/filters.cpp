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

Filter separable_filter(Type source, std::optional<Depth> depth, Taps across, Taps down, Point anchor,
                        int row_border, int column_border) {
    if (across.empty()) std::tie(across, anchor.x) = std::pair(Taps{{1.0}}, 0);
    if (down.empty()) std::tie(down, anchor.y) = std::pair(Taps{{1.0}}, 0);
    const FilterOptions options = filter_options(depth, row_border, column_border, anchor);
    return checked_filter(source,
                          [=](const Expr& x) { return pixfuse::separable_filter(x, across, down, options); });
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
    const FilterOptions options = filter_options(depth, border, border, anchor);
    const bool is_zero = std::ranges::all_of(border_value.values(), [](double value) { return value == 0; });
    return checked_filter(source, [=](const Expr& x) {
        if (is_zero || options.border != Border::constant) return box_blur(x, taps, options);
        const Expr padded = pad(x, {max_taps, max_taps, max_taps, max_taps}, Border::constant,
                                for_channels(border_value, x.channels()));
        return crop(box_blur(padded, taps, options), {max_taps, max_taps, x.size().width, x.size().height});
    });
}

Filter derivative_filter(Type source, std::optional<Depth> depth, int order_x, int order_y, int taps,
                         bool normalized, double scale, int row_border, int column_border) {
    const FilterOptions options = filter_options(depth, row_border, column_border);
    return checked_filter(source, [=](const Expr& x) {
        return (normalized ? derivative : sobel)(x, order_x, order_y, taps, scale, options);
    });
}

}  // namespace pixfuse::opencv::rules
