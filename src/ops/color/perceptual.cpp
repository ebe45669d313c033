#include <pixfuse/tables.hpp>
#include <pixfuse/warping.hpp>

#include "ops/color/planes.hpp"

// Gamma, and the colour spaces that are made from linear light: CIE 1976's, and Ottosson's Oklab (2020).
namespace pixfuse {
namespace ops {
namespace {

/// Light is encoded as slope * light up to the knee, and as (1 + offset) * light^power - offset above it.
struct GammaCurve {
    double slope;
    double knee;
    double offset;
    double power;
};

GammaCurve curve_of(Gamma gamma) {
    if (gamma == Gamma::srgb) return {12.92, 0.04045 / 12.92, 0.055, 1 / 2.4};
    return {4.5, 0.018, 0.099, 0.45};
}

/// Quicker than pow, for a positive base and a small exponent.
Expr raised(const Expr& base, double exponent) {
    return exp(log(base) * exponent);
}

// These two take and give floats, where white is 1.
Expr encoded(const Expr& light, Gamma gamma) {
    const auto [slope, knee, offset, power] = curve_of(gamma);
    return select(light < knee, light * slope, scale_add(raised(light, power), 1 + offset, -offset));
}

Expr decoded(const Expr& code, Gamma gamma) {
    const auto [slope, knee, offset, power] = curve_of(gamma);
    return select(code < knee * slope, code * (1 / slope),
                  raised((code + offset) * (1 / (1 + offset)), 1 / power));
}

/// `function` of x, which gets floats where white is 1. Bytes go through a table.
template <class Function>
Expr of_fractions(const Reals& real, const Expr& x, Function function) {
    if (x.depth() != Depth::u8) return function(is_float(x.depth()) ? real(x) : real(x) / white(x.depth()));
    return lookup(x, function(coordinates({256, 1}).x / 255));
}

Expr scaled_to(Depth depth, const Expr& fraction) {
    return ir::convert(is_float(depth) ? fraction : fraction * white(depth), depth);
}

Expr with_gamma(std::string_view name, const Expr& x, Gamma gamma, Expr (*curve)(const Expr&, Gamma)) {
    check_image(name, x);
    detail::check_enum(name, "gamma", gamma, Gamma::bt709);
    return of_fractions(reals_for(x.depth(), name), x,
                        [&](const Expr& fraction) { return scaled_to(x.depth(), curve(fraction, gamma)); });
}

constexpr std::array<double, 3> white_xyz{0.950456, 1, 1.088754};
constexpr double white_denominator = white_xyz[0] + 15 + 3 * white_xyz[2];
constexpr double white_u = 4 * white_xyz[0] / white_denominator;
constexpr double white_v = 9 / white_denominator;

/// CIE's cube root is a line near black.
constexpr double dark = 0.008856;
constexpr double dark_slope = 7.787;
constexpr double black = 16 / 116.0;

/// Of normal numbers above 0.
Expr cube_root(const Expr& t) {
    return t.depth() == Depth::f32 ? apply(Op::cube_root, {t}) : raised(t, 1 / 3.0);
}

Expr compressed(const Expr& t) {
    return Reals(t.depth()).where(apply(Op::less, {number(dark, t.depth()), t}), cube_root(t),
                                  scale_add(t, dark_slope, black));
}

Expr expanded(const Expr& f) {
    return select(f > dark_slope * dark + black, f * f * f, (f - black) * (1 / dark_slope));
}

/// From RGB to XYZ as fractions of white's.
Mixing relative_xyz() {
    Mixing rows = xyz_of_rgb;
    for (std::size_t i = 0; i < rows.size(); ++i) {
        for (double& weight : rows[i]) weight /= white_xyz[i];
    }
    return rows;
}

Triple lab_of(const Triple& light) {
    const auto [x, y, z] = mixed(relative_xyz(), light, light[0].depth());
    const Expr middle = compressed(y);
    return {scale_add(middle, 116, -16), (compressed(x) - middle) * 500, (middle - compressed(z)) * 200};
}

Triple light_of_lab(const Triple& lab) {
    const Expr middle = scale_add(lab[0], 1 / 116.0, black);
    return mixed(undoing(relative_xyz()),
                 {expanded(scale_add(lab[1], 1 / 500.0, middle)), expanded(middle),
                  expanded(scale_add(lab[2], -1 / 200.0, middle))},
                 middle.depth());
}

Triple luv_of(const Triple& light) {
    const auto [x, y, z] = mixed(xyz_of_rgb, light, light[0].depth());
    const Expr lightness = scale_add(compressed(y), 116, -16);
    const Expr share = 1 / max(scale_add(z, 3, scale_add(y, 15, x)), 0x1p-60);
    return {lightness, lightness * scale_add(x * share, 13 * 4, -13 * white_u),
            lightness * scale_add(y * share, 13 * 9, -13 * white_v)};
}

Triple light_of_luv(const Triple& luv) {
    const auto& [lightness, u, v] = luv;
    const Expr y = expanded(scale_add(lightness, 1 / 116.0, black));
    // These are 13 L times the chromaticity. A v below that of every real colour would overflow X and Z.
    const Expr across = scale_add(lightness, 13 * white_u, u);
    const Expr up = scale_add(lightness, 13 * white_v, v);
    const Expr share = clip(0.25 / up, -0.25, 0.25) * y;
    return mixed(
        undoing(xyz_of_rgb),
        {across * share * 9, y, scale_add(scale_add(across, -3, lightness * (12 * 13)), share, y * -5)},
        y.depth());
}

constexpr Mixing cones_of_rgb{{{0.4122214708, 0.5363325363, 0.0514459929},
                               {0.2119034982, 0.6806995451, 0.1073969566},
                               {0.0883024619, 0.2817188376, 0.6299787005}}};
constexpr Mixing oklab_of_roots{{{0.2104542553, 0.7936177850, -0.0040720468},
                                 {1.9779984951, -2.4285922050, 0.4505937099},
                                 {0.0259040371, 0.7827717662, -0.8086757660}}};

Triple oklab_of(const Triple& light) {
    Triple cones = mixed(cones_of_rgb, light, light[0].depth());
    for (Expr& cone : cones) cone = cube_root(max(cone, 0x1p-100));
    return mixed(oklab_of_roots, cones, cones[0].depth());
}

Triple light_of_oklab(const Triple& oklab) {
    Triple cones = mixed(undoing(oklab_of_roots), oklab, oklab[0].depth());
    for (Expr& cone : cones) cone = cone * cone * cone;
    return mixed(undoing(cones_of_rgb), cones, cones[0].depth());
}

struct PerceptualSpace {
    std::string_view name;
    Triple (*of_light)(const Triple&);
    Triple (*to_light)(const Triple&);
    // A byte holds value * scale + offset.
    std::array<double, 3> scale;
    std::array<double, 3> offset;
};

PerceptualSpace space_of(Color color) {
    if (color == Color::oklab) return {"Oklab", oklab_of, light_of_oklab, {255, 255, 255}, {0, 128, 128}};
    if (color == Color::lab || color == Color::lab_of_linear)
        return {"Lab", lab_of, light_of_lab, {2.55, 1, 1}, {0, 128, 128}};
    return {"Luv",
            luv_of,
            light_of_luv,
            {2.55, 255 / 354.0, 255 / 262.0},
            {0, 134 * 255 / 354.0, 140 * 255 / 262.0}};
}

bool is_of_linear(Color color) {
    return color == Color::lab_of_linear || color == Color::luv_of_linear;
}

}  // namespace

Expr to_perceptual(const Primaries& p, Color color) {
    const Depth depth = p.blue.depth();
    const PerceptualSpace space = space_of(color);
    const Reals real = reals_for_bytes_or_floats(depth, space.name);
    const auto light = [&](const Expr& primary) {
        if (is_of_linear(color)) return real(primary) * (1 / white(depth));
        return of_fractions(real, primary, [](const Expr& code) { return decoded(code, Gamma::srgb); });
    };
    Triple planes = space.of_light({light(p.red), light(p.green), light(p.blue)});
    for (std::size_t i = 0; i < planes.size(); ++i) {
        planes[i] = is_float(depth) ? ir::convert(planes[i], depth)
                                    : convert(planes[i], depth, space.scale[i], space.offset[i]);
    }
    return merge(planes);
}

Primaries from_perceptual(const Expr& x, Color color) {
    const Depth depth = x.depth();
    const PerceptualSpace space = space_of(color);
    const Reals real = reals_for_bytes_or_floats(depth, space.name);
    Triple planes;
    for (int i = 0; i < 3; ++i) {
        planes[i] = real(channel(x, i));
        if (!is_float(depth)) planes[i] = (planes[i] - space.offset[i]) * (1 / space.scale[i]);
    }
    planes = space.to_light(planes);
    for (Expr& plane : planes) {
        plane = clip(plane, 0, 1);
        plane = scaled_to(depth, is_of_linear(color) ? plane : encoded(plane, Gamma::srgb));
    }
    return {planes[2], planes[1], planes[0]};
}

}  // namespace ops

Expr encode_gamma(const Expr& x, Gamma gamma) {
    return ops::with_gamma("encode_gamma", x, gamma, ops::encoded);
}

Expr decode_gamma(const Expr& x, Gamma gamma) {
    return ops::with_gamma("decode_gamma", x, gamma, ops::decoded);
}

}  // namespace pixfuse
