#include <algorithm>
#include <limits>

#include "ops/color/planes.hpp"

// HSV and HLS: Smith, "Color gamut transform pairs", 1978.
namespace pixfuse::ops {
namespace {

constexpr double tiny = std::numeric_limits<float>::epsilon();

/// A colour's place in the hexagon of hues.
struct Hexagon {
    Expr greatest;
    Expr least;
    Expr spread;
    // The hue is `start + offset / spread` sixths of a turn.
    Expr start;
    Expr offset;
};

Hexagon hexagon_of_reals(const Reals& real, const Expr& blue, const Expr& green, const Expr& red) {
    const Expr greatest = max(max(blue, green), red);
    const Expr least = min(min(blue, green), red);
    const Expr is_red = apply(Op::equal, {greatest, red});
    const Expr is_green = apply(Op::equal, {greatest, green});
    return {greatest, least, greatest - least, real.where(is_red, 0, real.where(is_green, 2, 4)),
            real.where(is_red, green - blue, real.where(is_green, blue - red, red - green))};
}

/// All but the offset are 8U.
Hexagon hexagon_of_bytes(const Reals& real, const Primaries& p) {
    const Expr greatest = max(max(p.blue, p.green), p.red);
    const Expr least = min(min(p.blue, p.green), p.red);
    const Expr is_red = apply(Op::equal, {greatest, p.red});
    const Expr is_green = apply(Op::equal, {greatest, p.green});
    const auto by_greatest = [&](const Expr& if_red, const Expr& if_green, const Expr& if_blue) {
        return apply(Op::select, {is_red, if_red, apply(Op::select, {is_green, if_green, if_blue})});
    };
    return {greatest, least, greatest - least,
            by_greatest(number(0, Depth::u8), number(2, Depth::u8), number(4, Depth::u8)),
            real(by_greatest(p.green, p.blue, p.red)) - real(by_greatest(p.blue, p.red, p.green))};
}

constexpr double reciprocal_unit = 0x1p12;

/// By one of OpenCV's 12-bit reciprocals, and so that it rounds half up: or a hue near 0 could land on 179.
/// Every step is exact.
Expr fixed_ratio(const Reals& real, const Expr& above, const Expr& reciprocal) {
    return real.fma(reciprocal * (1 / reciprocal_unit), above, 0.5 / reciprocal_unit);
}

/// A CPU chooses among bytes, four times as many at once, and keeps floats in registers until it must choose.
Triple hsv_of_bytes(const Reals& real, const Primaries& p, double turn) {
    const auto [value, least, spread, start, offset] = hexagon_of_bytes(real, p);
    const auto ratio = [&](const Expr& above, double scale, const Expr& below) {
        // Where `below` is 0 so is `above`. That makes NaN, which as a byte is 0.
        return fixed_ratio(real, above, apply(Op::round, {scale * reciprocal_unit / real(below)}));
    };
    const Expr hue = ratio(real.fma(start, spread, offset), turn / 6, spread);
    // -1 where the hue rounds to less than 0.
    const Expr turns = apply(Op::floor, {real.fma(hue, 0x1p-10, 0x1p-11)});
    return {ir::convert(real.fma(turns, -turn, hue), Depth::u8),
            ir::convert(ratio(real(spread), 255, value), Depth::u8), value};
}

/// The same bytes. A GPU chooses among floats, and makes a table of what depends on one byte.
Triple hsv_by_tables(const Reals& real, const Primaries& p, double turn) {
    const Expr blue = real(p.blue);
    const Expr green = real(p.green);
    const Expr red = real(p.red);
    const Expr value = max(max(blue, green), red);
    const Expr spread = value - min(min(blue, green), red);
    const auto ratio = [&](const Expr& above, double scale, const Expr& below) {
        return fixed_ratio(
            real, above, real.rounded(scale * reciprocal_unit / max(real(ir::convert(below, Depth::u8)), 1)));
    };
    const Expr sixths =
        real.where(apply(Op::equal, {value, red}), green - blue,
                   real.where(apply(Op::equal, {value, green}), real.fma(spread, 2, blue - red),
                              real.fma(spread, 4, red - green)));
    const Expr hue = ratio(sixths, turn / 6, spread);
    return {ir::convert(real.where(apply(Op::less, {hue, real(-0.5)}), hue + turn, hue), Depth::u8),
            ir::convert(ratio(spread, 255, value), Depth::u8), ir::convert(value, Depth::u8)};
}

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
    if (!is_float(depth)) {
        Triple planes = hsv_by_tables(real, p, byte_turn);
        std::ranges::transform(planes, hsv_of_bytes(real, p, byte_turn), planes.begin(), by_device);
        return merge(planes);
    }
    const auto [value, least, spread, start, offset] =
        hexagon_of_reals(real, real(p.blue), real(p.green), real(p.red));
    const Expr hue = never_negative(real, real.fma(offset, 60 / (spread + tiny), start * 60), 360);
    return merge({ir::convert(hue, depth), ir::convert(spread / (abs(value) + tiny), depth),
                  ir::convert(value, depth)});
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
        hexagon_of_reals(real, real(p.blue), real(p.green), real(p.red));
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
