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

Result bilateral_filter(const Mat& x, int diameter, double sigma_color, double sigma_space, int border) {
    const auto or_one = [](double sigma) { return sigma <= 0 ? 1 : sigma; };
    return pixfuse::bilateral_filter(x, std::max(diameter, 0), or_one(sigma_color), or_one(sigma_space),
                                     border_of("bilateralFilter", border));
}

}  // namespace pixfuse::opencv::rules
