#include <pixfuse/pixfuse.hpp>

#include <algorithm>

#include "opencv/arguments.hpp"
#include "opencv/video_layouts.hpp"
#include "ops/color/demosaic.hpp"
#include "ops/operands.hpp"

namespace pixfuse::opencv::rules {
namespace {

constexpr std::string_view cvt_color = "cvtColor";

using enum Color;

/// In OpenCV's lists of codes, they come in this order.
constexpr std::array with_primaries{bgr, rgb, bgra, rgba};

/// The same order of primaries, with or without alpha as the count of channels says.
Color with_channels(Color color, int channels) {
    if (color == bgr || color == bgra) return channels == 4 ? bgra : channels == 3 ? bgr : color;
    if (color == rgb || color == rgba) return channels == 4 ? rgba : channels == 3 ? rgb : color;
    return color;
}

ops::Primaries primaries_in(const Mat& x, Color color) {
    return ops::primaries_of(cvt_color, x, with_channels(color, x.channels()));
}

// Each of these functions knows some codes, and gives an undefined Expr for any other.

Expr among_primaries(const Mat& x, int code, int channels) {
    constexpr std::array from{bgr, bgra, bgr, rgba, bgr, bgra, bgr, rgb, grey, grey, bgra, rgba};
    constexpr std::array to{bgra, bgr, rgba, bgr, rgb, rgba, grey, grey, bgr, bgra, grey, grey};
    if (code < 0 || code >= std::ssize(from)) return {};
    return pixfuse::convert_color(x, with_channels(from[code], x.channels()),
                                  with_channels(to[code], channels));
}

/// A colour space has three channels, but may be stored in four. The fourth is not read, and is made opaque.
Expr with_colour_space(const Mat& x, int code, int channels) {
    // The codes of BGR. Those of RGB follow them.
    constexpr struct {
        Color space;
        int there;
        int back;
    } spaces[] = {{xyz, 32, 34},           {ycrcb, 36, 38},         {hsv, 40, 54},      {lab, 44, 56},
                  {luv, 50, 58},           {hls, 52, 60},           {hsv_full, 66, 70}, {hls_full, 68, 72},
                  {lab_of_linear, 74, 78}, {luv_of_linear, 76, 80}, {yuv, 82, 84},      {oklab, 155, 157}};
    for (const auto& [space, there, back] : spaces) {
        if (code == back || code == back + 1) {
            return pixfuse::convert_color(x.channels() == 4 ? channel(x, 0, 3) : Expr(x), space,
                                          with_channels(with_primaries[code - back], channels));
        }
        if (code != there && code != there + 1) continue;
        const Expr result = ops::in_color(cvt_color, primaries_in(x, with_primaries[code - there]), space);
        // The step from BGR to BGRA adds such a channel, whatever the other three mean.
        return channels == 4 ? pixfuse::convert_color(result, bgr, bgra) : result;
    }
    return {};
}

/// BGR565 and BGR555: a little-endian word, with blue lowest. The top bit of the second is alpha.
Expr with_words(const Mat& x, int code, int channels) {
    if (code < 12 || code > 31) return {};
    if (x.depth() != Depth::u8) fail(cvt_color, "code ", code, " needs 8U, not ", x.depth());
    constexpr std::array others{bgr, rgb, bgr, rgb, bgra, rgba, bgra, rgba, grey, grey};
    const bool six_green = code < 22;
    const int index = (code - 12) % 10;
    if (index == 0 || index == 1 || index == 4 || index == 5 || index == 8) {
        const auto [blue, green, red, alpha] = primaries_in(x, others[index]);
        if (six_green) return merge({(blue >> 3) | ((green << 3) & 0xE0), (red & 0xF8) | (green >> 5)});
        const Expr high = ((red >> 1) & 0x7C) | (green >> 6);
        return merge(
            {(blue >> 3) | ((green << 2) & 0xE0), alpha.defined() ? high | ((alpha != 0) & 0x80) : high});
    }
    if (x.channels() != 2) fail(cvt_color, "code ", code, " needs 8UC2, not ", x.type());
    const Expr low = channel(x, 0);
    const Expr high = channel(x, 1);
    return ops::in_color(cvt_color,
                         six_green ? ops::Primaries{low << 3, (high << 5) | ((low >> 3) & 0x1C), high & 0xF8}
                                   : ops::Primaries{low << 3, (high << 6) | ((low >> 2) & 0x38),
                                                    (high << 1) & 0xF8, high >= 0x80},
                         with_channels(others[index], channels));
}

Expr with_video(const Mat& x, int code, int channels) {
    using enum VideoLayout;
    // The codes of RGB and of RGBA. Those of BGR and BGRA follow them.
    constexpr struct {
        VideoLayout layout;
        std::array<int, 2> from;
        std::array<int, 2> to;
        int to_grey;
    } layouts[] = {{nv12, {90, 94}, {}, 106},           {nv21, {92, 96}, {}, 106},
                   {yv12, {98, 102}, {131, 133}, 106},  {i420, {100, 104}, {127, 129}, 106},
                   {uyvy, {107, 111}, {143, 145}, 123}, {yuy2, {115, 119}, {147, 151}, 124},
                   {yvyu, {117, 121}, {149, 153}, 124}};
    const auto color_among = [code](const std::array<int, 2>& codes) -> std::optional<Color> {
        if (code == codes[0] || code == codes[0] + 1) return code == codes[0] ? rgb : bgr;
        if (code == codes[1] || code == codes[1] + 1) return code == codes[1] ? rgba : bgra;
        return {};
    };
    for (const auto& [layout, from, to, to_grey] : layouts) {
        if (code == to_grey) return from_video(x, layout, grey);
        if (const auto color = color_among(from))
            return from_video(x, layout, with_channels(*color, channels));
        if (const auto color = color_among(to)) return to_video(primaries_in(x, *color), layout);
    }
    return {};
}

/// As BGR. The outermost pixels copy their neighbours, or with Malvar's filters are black.
Expr with_made_up_rim(std::string_view name, const Mat& x, Bayer pattern, Demosaic method) {
    using enum Demosaic;
    const auto merged = [](const ops::Primaries& colours) {
        return merge({colours.blue, colours.green, colours.red});
    };
    const Expr all = merged(
        ops::demosaiced(name, x, pattern, method, method == vng ? Border::reflect_101 : Border::replicate));
    Expr padded = pad(crop(all, {1, 1, x.width() - 2, x.height() - 2}), {1, 1, 1, 1},
                      method == malvar ? Border::constant : Border::replicate);
    if (method == vng) return padded;
    // A GPU would need a second kernel for the padding.
    if (method != malvar)
        return ops::by_device(merged(ops::demosaiced_from_inside(x, pattern, method == edge_aware)), padded);
    const Cartesian is_outer = ops::outermost(x.size());
    return ops::by_device(select(is_outer.x | is_outer.y, 0, all), padded);
}

/// `exchanged` reads the codes as cv::cuda::demosaicing does, with red and blue in each other's places.
Expr from_sensor(std::string_view name, const Mat& x, int code, int channels, bool exchanged) {
    using enum Demosaic;
    constexpr struct {
        int first;
        Color to;
        Demosaic method;
    } families[] = {{46, bgr, bilinear},   {62, bgr, vng},     {86, grey, bilinear}, {135, bgr, edge_aware},
                    {139, bgra, bilinear}, {256, bgr, malvar}, {260, grey, malvar}};
    for (const auto& [first, to, method] : families) {
        if (code < first || code > first + 3) continue;
        if (std::min(x.width(), x.height()) < 3)
            fail(name, "a Bayer image has at least 3x3 pixels, not ", x.size());
        const auto pattern = static_cast<Bayer>((code - first) ^ (exchanged ? 2 : 0));
        const Expr whole = with_made_up_rim(name, x, pattern, method);
        return pixfuse::convert_color(whole, bgr, with_channels(to, channels));
    }
    return {};
}

Expr with_alpha(const Mat& x, int code) {
    if (code != 125 && code != 126) return {};
    if (x.channels() != 4) fail(cvt_color, "code ", code, " needs 4 channels, not ", x.channels());
    return code == 125 ? premultiply(x) : unpremultiply(x);
}

Result with_checked_channels(std::string_view name, const Expr& result, int code, int channels) {
    if (!result.defined()) fail(name, "unknown code ", code);
    // Grey and the packed layouts come whatever count was asked for.
    if (channels > 0 && result.channels() > 2 && channels != result.channels())
        fail(name, "code ", code, " can't give ", channels, " channels");
    return result;
}

}  // namespace

Result convert_color(const Mat& x, int code, int channels) {
    if (x.empty()) return Expr(x);
    Expr result;
    for (const auto family : {among_primaries, with_colour_space, with_words, with_video}) {
        if (!result.defined()) result = family(x, code, channels);
    }
    if (!result.defined()) result = with_alpha(x, code);
    if (!result.defined()) result = from_sensor(cvt_color, x, code, channels, code >= 256);
    return with_checked_channels(cvt_color, result, code, channels);
}

Result demosaicing(const Mat& x, int code, int channels) {
    constexpr std::string_view name = "demosaicing";
    if (x.empty()) return Expr(x);
    // The codes that only the CPU has keep its meaning.
    const bool exchanged = code < 62 || (code >= 86 && code < 135) || code >= 256;
    return with_checked_channels(name, from_sensor(name, x, code, channels, exchanged), code, channels);
}

Result gamma_correction(const Mat& x, bool forward) {
    const auto curve = forward ? encode_gamma : decode_gamma;
    if (x.channels() != 4) return curve(x, Gamma::bt709);
    return merge({curve(channel(x, 0, 3), Gamma::bt709), channel(x, 3)});
}

Result alpha_composite(const Mat& a, const Mat& b, int operation) {
    constexpr int operators = static_cast<int>(Compositing::plus) + 1;
    if (operation < 0 || operation > 2 * operators) fail("alphaComp", "unknown operation ", operation);
    if (operation == 2 * operators) return premultiply(a);
    return composite(a, b, static_cast<Compositing>(operation % operators), operation >= operators);
}

}  // namespace pixfuse::opencv::rules
