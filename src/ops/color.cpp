#include <pixfuse/channels.hpp>
#include <pixfuse/color.hpp>
#include <pixfuse/operators.hpp>
#include <pixfuse/resize.hpp>

#include <functional>
#include <limits>

#include "core/number.hpp"
#include "ops/color.hpp"
#include "ops/operands.hpp"

namespace pixfuse {
namespace {

using namespace ops;

constexpr std::string_view name = "convert_color";
constexpr Color last_color = Color::hsv_full;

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

/// One product of a weighted sum.
struct Weighted {
    Expr plane;
    double weight;
};

/// OpenCV's integer code has its coefficients in so many bits.
double coefficient(double value, Depth depth, int bits) {
    return is_float(depth) ? value : std::ldexp(std::nearbyint(std::ldexp(value, bits)), -bits);
}

/// `start` plus the products, in `depth`. For integers it is OpenCV's fixed-point arithmetic to the bit,
/// though done in 32F: the weights have `bits` bits after the point, and a half rounds up.
Expr weighted_sum(const Expr& start, std::initializer_list<Weighted> terms, Depth depth, int bits) {
    const Reals real = reals_for(depth);
    const auto add_terms = [&](Expr sum, auto part_of_weight) {
        for (const auto& [plane, weight] : terms)
            sum = real.fma(plane, part_of_weight(coefficient(weight, depth, bits)), sum);
        return sum;
    };
    if (is_float(depth)) return ir::convert(add_terms(start, std::identity()), depth);
    // Half of the last bit breaks every tie upwards, and changes no other result.
    const double tie_breaker = std::ldexp(0.5, -bits);
    if (depth == Depth::u8 && bits <= 15) {
        const auto known = ir::literal(start);
        return ir::convert(
            add_terms(known ? Expr((*known)[0] + tie_breaker) : start + tie_breaker, std::identity()), depth);
    }
    // This sum needs more than the 24 bits of 32F. Two sums don't: one with the weights rounded to 128ths,
    // and one with what is left of them, which also takes over the first one's fraction.
    const auto coarse = [](double weight) { return std::nearbyint(weight * 128) / 128; };
    const Expr rough = add_terms(start, coarse);
    const Expr whole = real.rounded(rough);
    const Expr rest =
        add_terms(rough - whole + tie_breaker, [&](double weight) { return weight - coarse(weight); });
    return ir::convert(whole + real.rounded(rest), depth);
}

Expr luminance(const Primaries& p, int bits) {
    const Depth depth = p.blue.depth();
    const double red = coefficient(0.299, depth, bits);
    const double green = coefficient(0.587, depth, bits);
    return weighted_sum(0, {{p.blue, 1 - red - green}, {p.green, green}, {p.red, red}}, depth, bits);
}

double chroma_zero(Depth depth) {
    return is_float(depth) ? 0.5 : (white(depth) + 1) / 2;
}

constexpr int ycrcb_bits = 14;

Expr to_ycrcb(const Primaries& p) {
    const Depth depth = p.blue.depth();
    const Reals real = reals_for(depth);
    const Expr y = luminance(p, ycrcb_bits);
    const auto chroma = [&](const Expr& primary, double weight) {
        return weighted_sum(chroma_zero(depth), {{real(primary) - real(y), weight}}, depth, ycrcb_bits);
    };
    return merge({y, chroma(p.red, 0.713), chroma(p.blue, 0.564)});
}

Primaries from_ycrcb(const Expr& x) {
    const Depth depth = x.depth();
    const Reals real = reals_for(depth);
    const Expr y = real(channel(x, 0));
    const Expr cr = real(channel(x, 1)) - chroma_zero(depth);
    const Expr cb = real(channel(x, 2)) - chroma_zero(depth);
    return {weighted_sum(y, {{cb, 1.773}}, depth, ycrcb_bits),
            weighted_sum(y, {{cr, -0.714}, {cb, -0.344}}, depth, ycrcb_bits),
            weighted_sum(y, {{cr, 1.403}}, depth, ycrcb_bits)};
}

Reals reals_for_hsv(Depth depth) {
    if (depth == Depth::u16) fail(name, "HSV needs 8U or a float, not ", depth);
    return reals_for(depth);
}

/// `byte_turn` is a full turn of the hue in 8U.
Expr to_hsv(const Primaries& p, double byte_turn) {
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
        hue = real.rounded(ratio(real.fma(start, spread, offset), byte_turn / 6, spread));
        saturation = ratio(spread, 255, value);
    }
    hue = real.where(apply(Op::less, {hue, real(0)}), hue + (is_float(depth) ? 360 : byte_turn), hue);
    return merge({ir::convert(hue, depth), ir::convert(saturation, depth), ir::convert(value, depth)});
}

Primaries from_hsv(const Expr& x, double byte_turn) {
    const Depth depth = x.depth();
    const Reals real = reals_for_hsv(depth);
    const Expr value = real(channel(x, 2));
    const Expr chroma = multiply(value, real(channel(x, 1)), 1 / white(depth));
    const Expr turns = real(channel(x, 0)) * (1 / (is_float(depth) ? 360 : byte_turn));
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
    if (color == Color::hsv) return from_hsv(x, 180);
    if (color == Color::hsv_full) return from_hsv(x, 255);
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
        case Color::hsv: return to_hsv(p, 180);
        case Color::hsv_full: return to_hsv(p, 256);
        default: return to_ycrcb(p);
    }
}

constexpr std::string_view nv12_name = "from_nv12";

/// The luma and the chroma of a whole frame.
std::pair<Mat, Mat> nv12_planes(const Mat& frame) {
    const auto [width, rows] = frame.size();
    if (frame.type() != Type(Depth::u8) || width % 2 != 0 || rows % 3 != 0) {
        fail(nv12_name, "a frame is 8UC1, of an even width and a multiple of 3 rows, not ", frame.size(),
             " of ", frame.type());
    }
    const int height = rows / 3 * 2;
    return {frame.view({0, 0, width, height}),
            frame.view({0, height, width, height / 2}).reshape({width / 2, height / 2}, 2)};
}

/// The blue and the red difference of each pixel, in 32F and with 0 for grey.
std::pair<Expr, Expr> nv12_differences(const Expr& chroma, Size size) {
    const Expr pairs = resize(chroma, size, Interpolation::nearest);
    return {subtract(channel(pairs, 0), 128, Depth::f32), subtract(channel(pairs, 1), 128, Depth::f32)};
}

/// The shares of red and of blue in the luma.
std::pair<double, double> luma_shares(VideoMatrix matrix) {
    switch (matrix) {
        case VideoMatrix::bt601: return {0.299, 0.114};
        case VideoMatrix::bt709: return {0.2126, 0.0722};
        default: return {0.2627, 0.0593};
    }
}

}  // namespace

Expr convert_color(const Expr& x, Color source, Color to) {
    check_image(name, x);
    detail::check_enum(name, "colour", std::max(source, to), last_color);
    if (x.channels() != channels_of(source))
        fail(name, "the image must have ", channels_of(source), " channel(s), not ", x.channels());
    return source == to ? x : in_color(primaries_of(x, source), to);
}

Expr from_nv12(const Expr& luma, const Expr& chroma, VideoMatrix matrix, VideoRange range, Color to) {
    check_image(nv12_name, luma);
    check_image(nv12_name, chroma);
    detail::check_enum(nv12_name, "matrix", matrix, VideoMatrix::bt2020);
    detail::check_enum(nv12_name, "range", range, VideoRange::full);
    detail::check_enum(nv12_name, "colour", to, last_color);
    if (luma.type() != Type(Depth::u8) || chroma.type() != Type(Depth::u8, 2))
        fail(nv12_name, "the planes must be 8UC1 and 8UC2, not ", luma.type(), " and ", chroma.type());
    if (luma.size() != Size{2 * chroma.size().width, 2 * chroma.size().height})
        fail(nv12_name, "the chroma's ", chroma.size(), " is not half of the luma's ", luma.size());

    const Reals real(Depth::f32);
    const bool limited = range == VideoRange::limited;
    const Expr y = limited ? real(luma - 16) * (255.0 / 219) : real(luma);
    if (to == Color::grey) return ir::convert(y, Depth::u8);
    const auto [u, v] = nv12_differences(chroma, luma.size());
    const auto [red, blue] = luma_shares(matrix);
    const double green = 1 - red - blue;
    const double chroma_scale = limited ? 255.0 / 224 : 1;
    const double blue_per_u = 2 * (1 - blue) * chroma_scale;
    const double red_per_v = 2 * (1 - red) * chroma_scale;
    return in_color(
        {ir::convert(real.fma(u, blue_per_u, y), Depth::u8),
         ir::convert(real.fma(u, -blue_per_u * blue / green, real.fma(v, -red_per_v * red / green, y)),
                     Depth::u8),
         ir::convert(real.fma(v, red_per_v, y), Depth::u8)},
        to);
}

Expr from_nv12(const Mat& frame, VideoMatrix matrix, VideoRange range, Color to) {
    const auto [luma, chroma] = nv12_planes(frame);
    return from_nv12(luma, chroma, matrix, range, to);
}

Expr ops::from_nv12_as_opencv(const Mat& frame, Color to) {
    const auto [luma, chroma] = nv12_planes(frame);
    if (to == Color::grey) return luma;
    constexpr int bits = 20;
    constexpr double unit = 1.0 / (1 << bits);
    const Weighted y{ir::convert(luma - 16, Depth::f32), 1220542 * unit};
    const auto [u, v] = nv12_differences(chroma, luma.size());
    return in_color({weighted_sum(0, {y, {u, 2116026 * unit}}, Depth::u8, bits),
                     weighted_sum(0, {y, {u, -409993 * unit}, {v, -852492 * unit}}, Depth::u8, bits),
                     weighted_sum(0, {y, {v, 1673527 * unit}}, Depth::u8, bits)},
                    to);
}

}  // namespace pixfuse
