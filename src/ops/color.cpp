#include <pixfuse/pixfuse.hpp>

#include <limits>

#include "core/number.hpp"
#include "ops/operands.hpp"

namespace pixfuse {
namespace {

using namespace ops;

constexpr std::string_view name = "convert_color";

int channels_of(Color color) {
    return color == Color::grey ? 1 : color == Color::bgra || color == Color::rgba ? 4 : 3;
}

double white(Depth depth) {
    return is_float(depth) ? 1 : detail::round_to(depth, std::numeric_limits<double>::infinity());
}

/// Planes in the image's depth. Every conversion passes through these.
struct Primaries {
    Expr blue;
    Expr green;
    Expr red;
    Expr alpha;  ///< Undefined where there is none.
};

/// Arithmetic on planes, in one float depth.
class Reals {
public:
    explicit Reals(Depth depth) : depth_(depth) {}

    Expr operator()(const Expr& x) const { return ir::convert(x, depth_); }
    Expr fma(const Expr& a, const Expr& b, const Expr& c) const {
        return apply(Op::fma, {(*this)(a), (*this)(b), (*this)(c)});
    }
    /// Rounds half to even. Adding this much leaves no bits for a fraction.
    Expr rounded(const Expr& x) const {
        const Expr large = (*this)(depth_ == Depth::f32 ? 0x1.8p23 : 0x1.8p52);
        return apply(Op::subtract, {apply(Op::add, {x, large}), large});
    }
    /// `value` where a mask of any depth is set, else `otherwise`.
    Expr where(const Expr& mask, const Expr& value, const Expr& otherwise) const {
        return apply(Op::select, {ir::mask(mask, depth_), (*this)(value), (*this)(otherwise)});
    }

private:
    Depth depth_;
};

Reals reals_for(Depth depth) {
    if (is_float(depth) || detail::is_unsigned(depth))
        return Reals(depth == Depth::f64 ? Depth::f64 : Depth::f32);
    fail(name, "the depth must be 8U, 16U or a float, not ", depth);
}

/// OpenCV's integer code has its coefficients in so many bits.
double coefficient(double value, Depth depth, int bits) {
    return is_float(depth) ? value : std::ldexp(std::nearbyint(std::ldexp(value, bits)), -bits);
}

Expr luminance(const Primaries& p, int bits) {
    const Depth depth = p.blue.depth();
    // Every partial sum is exact: a byte's in 32F, and a 16-bit value's in 64F.
    const Reals real = depth == Depth::u16 ? Reals(Depth::f64) : reals_for(depth);
    const double red = coefficient(0.299, depth, bits);
    const double green = coefficient(0.587, depth, bits);
    const double half_up = is_float(depth) ? 0 : std::ldexp(0.5, -bits);
    const Expr sum =
        real.fma(p.red, red, real.fma(p.green, green, real.fma(p.blue, 1 - red - green, half_up)));
    return ir::convert(sum, depth);
}

double chroma_zero(Depth depth) {
    return is_float(depth) ? 0.5 : (white(depth) + 1) / 2;
}

Expr to_ycrcb(const Primaries& p) {
    const Depth depth = p.blue.depth();
    const Reals real = reals_for(depth);
    const Expr y = luminance(p, 14);
    const auto chroma = [&](const Expr& primary, double factor) {
        return ir::convert(
            real.fma(real(primary) - real(y), coefficient(factor, depth, 14), chroma_zero(depth)), depth);
    };
    return merge({y, chroma(p.red, 0.713), chroma(p.blue, 0.564)});
}

Primaries from_ycrcb(const Expr& x) {
    const Depth depth = x.depth();
    const Reals real = reals_for(depth);
    const Expr y = real(channel(x, 0));
    const Expr cr = real(channel(x, 1)) - chroma_zero(depth);
    const Expr cb = real(channel(x, 2)) - chroma_zero(depth);
    const auto factor = [&](double value) { return coefficient(value, depth, 14); };
    return {ir::convert(real.fma(cb, factor(1.773), y), depth),
            ir::convert(real.fma(cb, factor(-0.344), real.fma(cr, factor(-0.714), y)), depth),
            ir::convert(real.fma(cr, factor(1.403), y), depth)};
}

Reals reals_for_hsv(Depth depth) {
    if (depth == Depth::u16) fail(name, "HSV needs 8U or a float, not ", depth);
    return reals_for(depth);
}

Expr to_hsv(const Primaries& p) {
    const Depth depth = p.blue.depth();
    const Reals real = reals_for_hsv(depth);
    const Expr blue = real(p.blue);
    const Expr green = real(p.green);
    const Expr red = real(p.red);
    const Expr value = max(max(blue, green), red);
    const Expr spread = value - min(min(blue, green), red);
    const Expr is_red = apply(Op::equal, {value, red});
    const Expr is_green = apply(Op::equal, {value, green});
    // The hue is `start + offset / spread` sixths of a turn.
    const Expr start = real.where(is_red, 0, real.where(is_green, 2, 4));
    const Expr offset = real.where(is_red, green - blue, real.where(is_green, blue - red, red - green));
    Expr hue;
    Expr saturation;
    if (is_float(depth)) {
        constexpr double tiny = std::numeric_limits<float>::epsilon();
        hue = real.fma(offset, 60 / (spread + tiny), start * 60);
        saturation = spread / (abs(value) + tiny);
    } else {
        // By OpenCV's 12-bit reciprocals, and rounding half up: or a hue near 0 could land on 179.
        const auto ratio = [&](const Expr& above, double scale, const Expr& below) {
            return real.fma(above * real.rounded(scale * 0x1p12 / max(below, 1)), 0x1p-12, 0x1p-13);
        };
        hue = real.rounded(ratio(real.fma(start, spread, offset), 30, spread));
        saturation = ratio(spread, 255, value);
    }
    hue = real.where(apply(Op::less, {hue, real(0)}), hue + (is_float(depth) ? 360 : 180), hue);
    return merge({ir::convert(hue, depth), ir::convert(saturation, depth), ir::convert(value, depth)});
}

Primaries from_hsv(const Expr& x) {
    const Depth depth = x.depth();
    const Reals real = reals_for_hsv(depth);
    const Expr value = real(channel(x, 2));
    const Expr chroma = multiply(value, real(channel(x, 1)), 1 / white(depth));
    const Expr turns = real(channel(x, 0)) * (is_float(depth) ? 1 / 360.0 : 1 / 180.0);
    // A primary is full within a sixth of a turn of its own hue, and gone from a third on.
    const auto primary = [&](double own) {
        const Expr away = turns - own;
        const Expr lack = min(max(real.fma(absdiff(away, real.rounded(away)), 6, -1), 0), 1);
        return ir::convert(value - chroma * lack, depth);
    };
    return {primary(2 / 3.0), primary(1 / 3.0), primary(0)};
}

Primaries primaries_of(const Expr& x, Color color) {
    if (color == Color::grey) return {x, x, x};
    if (color == Color::hsv) return from_hsv(x);
    if (color == Color::ycrcb) return from_ycrcb(x);
    const int blue = color == Color::bgr || color == Color::bgra ? 0 : 2;
    return {channel(x, blue), channel(x, 1), channel(x, 2 - blue),
            x.channels() == 4 ? channel(x, 3) : Expr()};
}

Expr in_color(const Primaries& p, Color color) {
    const auto alpha = [&] {
        return p.alpha.defined() ? p.alpha : number(white(p.blue.depth()), p.blue.depth());
    };
    switch (color) {
        case Color::grey: return luminance(p, 15);
        case Color::bgr: return merge({p.blue, p.green, p.red});
        case Color::rgb: return merge({p.red, p.green, p.blue});
        case Color::bgra: return merge({p.blue, p.green, p.red, alpha()});
        case Color::rgba: return merge({p.red, p.green, p.blue, alpha()});
        case Color::hsv: return to_hsv(p);
        default: return to_ycrcb(p);
    }
}

}  // namespace

Expr convert_color(const Expr& x, Color from, Color to) {
    check_image(name, x);
    detail::check_enum(name, "colour", std::max(from, to), Color::ycrcb);
    if (x.channels() != channels_of(from))
        fail(name, "the image must have ", channels_of(from), " channel(s), not ", x.channels());
    return from == to ? x : in_color(primaries_of(x, from), to);
}

Expr from_nv12(const Expr& luma, const Expr& chroma, Color to) {
    constexpr std::string_view operation = "from_nv12";
    check_image(operation, luma);
    check_image(operation, chroma);
    detail::check_enum(operation, "colour", to, Color::ycrcb);
    if (luma.type() != Type(Depth::u8) || chroma.type() != Type(Depth::u8, 2))
        fail(operation, "the planes must be 8UC1 and 8UC2, not ", luma.type(), " and ", chroma.type());
    if (luma.size() != Size{2 * chroma.size().width, 2 * chroma.size().height})
        fail(operation, "the chroma's ", chroma.size(), " is not half of the luma's ", luma.size());
    if (to == Color::grey) return luma;  // As OpenCV has it.

    const Reals real(Depth::f32);
    const Expr pairs = resize(chroma, luma.size(), Interpolation::nearest);
    const Expr y = real(luma - 16) * 1.164;
    const Expr u = real(channel(pairs, 0)) - 128;
    const Expr v = real(channel(pairs, 1)) - 128;
    return in_color({ir::convert(real.fma(u, 2.018, y), Depth::u8),
                     ir::convert(real.fma(u, -0.391, real.fma(v, -0.813, y)), Depth::u8),
                     ir::convert(real.fma(v, 1.596, y), Depth::u8)},
                    to);
}

Expr from_nv12(const Mat& frame, Color to) {
    const auto [width, rows] = frame.size();
    if (frame.type() != Type(Depth::u8) || width % 2 != 0 || rows % 3 != 0) {
        fail("from_nv12", "a frame is 8UC1, of an even width and a multiple of 3 rows, not ", frame.size(),
             " of ", frame.type());
    }
    const int height = rows / 3 * 2;
    return from_nv12(frame.view({0, 0, width, height}),
                     frame.view({0, height, width, height / 2}).reshape({width / 2, height / 2}, 2), to);
}

}  // namespace pixfuse
