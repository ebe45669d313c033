#include <limits>

#include "ops/color/planes.hpp"

// HSV and HLS: Smith, "Color gamut transform pairs", 1978.
namespace pixfuse::ops {
namespace {

constexpr double tiny = std::numeric_limits<float>::epsilon();

/// A colour's place in the hexagon of hues.
struct Hexagon {
    Hexagon(const Reals& real, const Expr& blue, const Expr& green, const Expr& red)
        : greatest(max(max(blue, green), red)), least(min(min(blue, green), red)), spread(greatest - least) {
        const Expr is_red = apply(Op::equal, {greatest, red});
        const Expr is_green = apply(Op::equal, {greatest, green});
        start = real.where(is_red, 0, real.where(is_green, 2, 4));
        offset = real.where(is_red, green - blue, real.where(is_green, blue - red, red - green));
    }

    Expr greatest;
    Expr least;
    Expr spread;
    // The hue is `start + offset / spread` sixths of a turn.
    Expr start;
    Expr offset;
};

Expr never_negative(const Reals& real, const Expr& hue, double turn) {
    return real.where(apply(Op::less, {hue, real(0)}), hue + turn, hue);
}

/// A primary is full within a sixth of a turn of its own hue, and gone from a third on.
Primaries of_hue(const Reals& real, const Expr& hue, double byte_turn, const Expr& greatest,
                 const Expr& spread) {
    const Depth depth = hue.depth();
    const Expr turns = real(hue) * (1 / (is_float(depth) ? 360 : byte_turn));
    const auto primary = [&](double own) {
        const Expr away = turns - own;
        const Expr lack = min(max(real.fma(absdiff(away, real.rounded(away)), 6, -1), 0), 1);
        return ir::convert(greatest - spread * lack, depth);
    };
    return {primary(2 / 3.0), primary(1 / 3.0), primary(0)};
}

}  // namespace

Expr to_hsv(const Primaries& p, double byte_turn) {
    const Depth depth = p.blue.depth();
    const Reals real = reals_for_bytes_or_floats(depth, "HSV");
    const auto [value, least, spread, start, offset] =
        Hexagon(real, real(p.blue), real(p.green), real(p.red));
    Expr hue;
    Expr saturation;
    if (is_float(depth)) {
        hue = real.fma(offset, 60 / (spread + tiny), start * 60);
        saturation = spread / (abs(value) + tiny);
    } else {
        // By OpenCV's 12-bit reciprocals, and rounding half up: or a hue near 0 could land on 179.
        const auto ratio = [&](const Expr& above, double scale, const Expr& below) {
            // A GPU makes a table of what depends on one byte.
            const Expr divisor = by_device(real(ir::convert(below, depth)), below);
            return real.fma(above * real.rounded(scale * 0x1p12 / max(divisor, 1)), 0x1p-12, 0x1p-13);
        };
        hue = real.rounded(ratio(real.fma(start, spread, offset), byte_turn / 6, spread));
        saturation = ratio(spread, 255, value);
    }
    hue = never_negative(real, hue, is_float(depth) ? 360 : byte_turn);
    return merge({ir::convert(hue, depth), ir::convert(saturation, depth), ir::convert(value, depth)});
}

Primaries from_hsv(const Expr& x, double byte_turn) {
    const Reals real = reals_for_bytes_or_floats(x.depth(), "HSV");
    const Expr value = real(channel(x, 2));
    return of_hue(real, channel(x, 0), byte_turn, value,
                  multiply(value, real(channel(x, 1)), 1 / white(x.depth())));
}

Expr to_hls(const Primaries& p, double byte_turn) {
    const Depth depth = p.blue.depth();
    const Reals real = reals_for_bytes_or_floats(depth, "HLS");
    const auto [greatest, least, spread, start, offset] =
        Hexagon(real, real(p.blue), real(p.green), real(p.red));
    const double turn = is_float(depth) ? 360 : byte_turn;
    const Expr hue = never_negative(real, (start + offset / max(spread, tiny)) * (turn / 6), turn);
    const Expr ends = greatest + least;
    const Expr saturation = spread * white(depth) / max(min(ends, 2 * white(depth) - ends), tiny);
    return merge({ir::convert(hue, depth), ir::convert(ends * 0.5, depth), ir::convert(saturation, depth)});
}

Primaries from_hls(const Expr& x, double byte_turn) {
    const Reals real = reals_for_bytes_or_floats(x.depth(), "HLS");
    const double full = white(x.depth());
    const Expr lightness = real(channel(x, 1));
    const Expr half_spread = multiply(min(lightness, full - lightness), real(channel(x, 2)), 1 / full);
    return of_hue(real, channel(x, 0), byte_turn, lightness + half_spread, half_spread * 2);
}

}  // namespace pixfuse::ops
