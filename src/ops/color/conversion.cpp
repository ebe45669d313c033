#include "ops/color/planes.hpp"

namespace pixfuse {
namespace ops {
namespace {

void check_color(std::string_view operation, const Expr& x, Color color) {
    check_image(operation, x);
    detail::check_enum(operation, "colour", color, Color::oklab);
    const int channels = color == Color::grey ? 1 : color == Color::bgra || color == Color::rgba ? 4 : 3;
    if (x.channels() != channels)
        fail(operation, "the image must have ", channels, " channel(s), not ", x.channels());
}

double chroma_zero(Depth depth) {
    return is_float(depth) ? 0.5 : (white(depth) + 1) / 2;
}

constexpr int chroma_bits = 14;
constexpr int xyz_bits = 12;

/// A space of the luma, and of red's and blue's differences from it.
struct Differences {
    int red_channel;
    double of_red;
    double of_blue;
    double to_red;
    double to_blue;
    double red_to_green;
    double blue_to_green;
};
constexpr Differences ycrcb{1, 0.713, 0.564, 1.403, 1.773, -0.714, -0.344};
constexpr Differences yuv{2, 0.877, 0.492, 1.140, 2.032, -0.581, -0.395};

Expr to_differences(const Primaries& p, const Differences& space) {
    const Depth depth = p.blue.depth();
    const Reals real = reals_for(depth);
    const Expr y = luminance(p, chroma_bits);
    const auto chroma = [&](const Expr& primary, double weight) {
        return weighted_sum(chroma_zero(depth), {{real(primary) - real(y), weight}}, depth, chroma_bits);
    };
    const Expr red = chroma(p.red, space.of_red);
    const Expr blue = chroma(p.blue, space.of_blue);
    return space.red_channel == 1 ? merge({y, red, blue}) : merge({y, blue, red});
}

Primaries from_differences(const Expr& x, const Differences& space) {
    const Depth depth = x.depth();
    const Reals real = reals_for(depth);
    const Expr y = real(channel(x, 0));
    const Expr red = real(channel(x, space.red_channel)) - chroma_zero(depth);
    const Expr blue = real(channel(x, 3 - space.red_channel)) - chroma_zero(depth);
    return {weighted_sum(y, {{blue, space.to_blue}}, depth, chroma_bits),
            weighted_sum(y, {{red, space.red_to_green}, {blue, space.blue_to_green}}, depth, chroma_bits),
            weighted_sum(y, {{red, space.to_red}}, depth, chroma_bits)};
}

Primaries from_xyz(const Expr& x) {
    const auto [red, green, blue] =
        mixed(undoing(xyz_of_rgb), {channel(x, 0), channel(x, 1), channel(x, 2)}, x.depth(), xyz_bits);
    return {blue, green, red};
}

}  // namespace

Primaries primaries_of(std::string_view operation, const Expr& x, Color color) {
    check_color(operation, x, color);
    const auto alpha = [&] { return x.channels() == 4 ? channel(x, 3) : Expr(); };
    switch (color) {
        case Color::grey: return {x, x, x};
        case Color::bgr:
        case Color::bgra: return {channel(x, 0), channel(x, 1), channel(x, 2), alpha()};
        case Color::rgb:
        case Color::rgba: return {channel(x, 2), channel(x, 1), channel(x, 0), alpha()};
        case Color::hsv: return from_hsv(x, 180);
        case Color::hsv_full: return from_hsv(x, 255);
        case Color::hls: return from_hls(x, 180);
        case Color::hls_full: return from_hls(x, 255);
        case Color::ycrcb: return from_differences(x, ycrcb);
        case Color::yuv: return from_differences(x, yuv);
        case Color::xyz: return from_xyz(x);
        default: return from_perceptual(x, color);
    }
}

Expr in_color(std::string_view operation, const Primaries& p, Color color) {
    detail::check_enum(operation, "colour", color, Color::oklab);
    const Depth depth = p.blue.depth();
    const auto alpha = [&] { return p.alpha.defined() ? p.alpha : number(white(depth), depth); };
    switch (color) {
        case Color::grey: return luminance(p, 15);
        case Color::bgr: return merge({p.blue, p.green, p.red});
        case Color::rgb: return merge({p.red, p.green, p.blue});
        case Color::bgra: return merge({p.blue, p.green, p.red, alpha()});
        case Color::rgba: return merge({p.red, p.green, p.blue, alpha()});
        case Color::hsv: return to_hsv(p, 180);
        case Color::hsv_full: return to_hsv(p, 256);
        case Color::hls: return to_hls(p, 180);
        case Color::hls_full: return to_hls(p, 255);
        case Color::ycrcb: return to_differences(p, ycrcb);
        case Color::yuv: return to_differences(p, yuv);
        case Color::xyz: return merge(mixed(xyz_of_rgb, {p.red, p.green, p.blue}, depth, xyz_bits));
        default: return to_perceptual(p, color);
    }
}

}  // namespace ops

Expr convert_color(const Expr& x, Color source, Color to) {
    constexpr std::string_view name = "convert_color";
    ops::check_color(name, x, source);
    return source == to ? x : ops::in_color(name, ops::primaries_of(name, x, source), to);
}

}  // namespace pixfuse
