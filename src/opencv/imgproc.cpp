#include <pixfuse/pixfuse.hpp>

#include <algorithm>

#include "opencv/arguments.hpp"
#include "ops/color.hpp"

namespace pixfuse::opencv::rules {
namespace {

struct Conversion {
    int code;
    Color from;
    Color to;
};

using enum Color;
// clang-format off
constexpr Conversion conversions[] = {
    {0, bgr, bgra}, {1, bgra, bgr}, {2, bgr, rgba}, {3, rgba, bgr}, {4, bgr, rgb}, {5, bgra, rgba},
    {6, bgr, grey}, {7, rgb, grey}, {8, grey, bgr}, {9, grey, bgra}, {10, bgra, grey}, {11, rgba, grey},
    {36, bgr, ycrcb}, {37, rgb, ycrcb}, {38, ycrcb, bgr}, {39, ycrcb, rgb},
    {40, bgr, hsv}, {41, rgb, hsv}, {54, hsv, bgr}, {55, hsv, rgb},
    {66, bgr, hsv_full}, {67, rgb, hsv_full}, {70, hsv_full, bgr}, {71, hsv_full, rgb},
};
/// From NV12.
constexpr Conversion video_conversions[] = {
    {90, {}, rgb}, {91, {}, bgr}, {94, {}, rgba}, {95, {}, bgra}, {106, {}, grey},
};
// clang-format on

const Conversion* find(std::span<const Conversion> table, int code) {
    const auto found =
        std::find_if(table.begin(), table.end(), [&](const Conversion& c) { return c.code == code; });
    return found == table.end() ? nullptr : &*found;
}

/// The same order of primaries, with or without alpha as the count of channels says.
Color with_channels(Color color, int channels) {
    if (color == bgr || color == bgra) return channels == 4 ? bgra : channels == 3 ? bgr : color;
    if (color == rgb || color == rgba) return channels == 4 ? rgba : channels == 3 ? rgb : color;
    return color;
}

bool is_colour_space(Color color) {
    return color == hsv || color == hsv_full || color == ycrcb;
}

/// A colour space has three channels, but may be stored in four. The fourth is not read, and is made opaque.
Expr converted(const Mat& x, const Conversion& conversion, int channels) {
    const Expr source = is_colour_space(conversion.from) && x.channels() == 4 ? channel(x, 0, 3) : Expr(x);
    Expr result = pixfuse::convert_color(source, with_channels(conversion.from, x.channels()),
                                         with_channels(conversion.to, channels));
    // The step from BGR to BGRA adds such a channel, whatever the other three mean.
    return is_colour_space(conversion.to) && channels == 4 ? pixfuse::convert_color(result, bgr, bgra)
                                                           : result;
}

/// `build(x, options)` is the native filter. Its arguments are checked now, as OpenCV does.
template <class Build>
Filter make_filter(const Filtering& how, Build build) {
    constexpr std::string_view name = "Filter";
    const FilterOptions options{how.depth, border_of(name, how.row_border),
                                border_of(name, how.column_border < 0 ? how.row_border : how.column_border),
                                std::max(how.anchor_x, -1), std::max(how.anchor_y, -1)};
    static_cast<void>(build(pixfuse::fill({1, 1}, how.source, 0), options));
    return [name, source = how.source, options, build](const Mat& x) -> Result {
        if (x.empty()) return Expr(x);
        if (x.type() != source) fail(name, "it was made for ", source, ", not ", x.type());
        return build(x, options);
    };
}

}  // namespace

Result convert_color(const Mat& x, int code, int channels) {
    constexpr std::string_view name = "cvtColor";
    Expr result;
    if (const Conversion* video = find(video_conversions, code)) {
        result = ops::from_nv12_as_opencv(x, with_channels(video->to, channels));
    } else if (const Conversion* known = find(conversions, code)) {
        if (x.empty()) return Expr(x);
        result = converted(x, *known, channels);
        if (known->to == grey) return result;  // Whatever count was asked for.
    } else {
        fail(name, "code ", code, " is none of those between grey, BGR, RGB, HSV and YCrCb, or from NV12");
    }
    if (channels > 0 && channels != result.channels())
        fail(name, "code ", code, " can't give ", channels, " channels");
    return result;
}

Result resize(const Mat& x, Size size, double factor_x, double factor_y, int interpolation) {
    if (interpolation != 0 && interpolation != 1 && interpolation != 3)
        fail("resize", "interpolation ", interpolation, " is not INTER_NEAREST, INTER_LINEAR or INTER_AREA");
    if (x.empty()) return Expr(x);
    const auto how = interpolation == 3 ? Interpolation::area : static_cast<Interpolation>(interpolation);
    return size.empty() ? resize_by(x, factor_x, factor_y, how) : pixfuse::resize(x, size, how);
}

Filter separable_filter(const Filtering& how, std::vector<double> across, std::vector<double> down) {
    // An empty kernel leaves its axis as it is.
    Filtering placed = how;
    if (across.empty()) std::tie(across, placed.anchor_x) = std::pair(std::vector{1.0}, 0);
    if (down.empty()) std::tie(down, placed.anchor_y) = std::pair(std::vector{1.0}, 0);
    return make_filter(placed, [across = std::move(across), down = std::move(down)](
                                   const Expr& x, const FilterOptions& options) {
        return pixfuse::separable_filter(x, across, down, options);
    });
}

Filter gaussian_filter(const Filtering& how, Size taps, double sigma_x, double sigma_y) {
    return make_filter(how, [=](const Expr& x, const FilterOptions& options) {
        return gaussian_blur(x, {std::max(taps.width, 0), std::max(taps.height, 0)}, sigma_x, sigma_y,
                             options);
    });
}

Filter box_filter(const Filtering& how, Size taps, const Scalar& border_value) {
    const auto values = border_value.values();
    const bool is_zero = std::all_of(values.begin(), values.end(), [](double value) { return value == 0; });
    return make_filter(how, [=](const Expr& x, const FilterOptions& options) {
        if (is_zero || options.border != Border::constant) return box_blur(x, taps, options);
        const Expr padded = pad(x, {max_taps, max_taps, max_taps, max_taps}, Border::constant,
                                for_channels(border_value, x.channels()));
        return crop(box_blur(padded, taps, options), {max_taps, max_taps, x.size().width, x.size().height});
    });
}

Filter sobel_filter(const Filtering& how, int order_x, int order_y, int taps, double scale) {
    return make_filter(how, [=](const Expr& x, const FilterOptions& options) {
        return sobel(x, order_x, order_y, taps, scale, options);
    });
}

}  // namespace pixfuse::opencv::rules
