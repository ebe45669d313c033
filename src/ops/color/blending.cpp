#include <pixfuse/blending.hpp>

#include "ops/color/planes.hpp"

namespace pixfuse {
namespace {

using namespace ops;

/// An image whose last channel is alpha, as floats in its own units.
struct Layer {
    Layer(std::string_view name, const Expr& x) {
        check_image(name, x);
        if (x.channels() != 2 && x.channels() != 4)
            fail(name, "an image with alpha has 2 or 4 channels, not ", x.channels());
        if (x.depth() == Depth::s8 || x.depth() == Depth::s16)
            fail(name, "the depth ", x.depth(), " has no full alpha");
        const Depth work = working_depth({x}, x.depth());
        color = ir::convert(channel(x, 0, x.channels() - 1), work);
        alpha = ir::convert(channel(x, x.channels() - 1), work);
        opacity = alpha / white(x.depth());
    }

    Expr color;
    Expr alpha;
    Expr opacity;  ///< From 0 to 1.
};

Expr with_alpha_of(const Expr& x, const Expr& color) {
    return merge({ir::convert(color, x.depth()), channel(x, x.channels() - 1)});
}

}  // namespace

Expr premultiply(const Expr& x) {
    const Layer layer("premultiply", x);
    return with_alpha_of(x, layer.color * layer.opacity);
}

Expr unpremultiply(const Expr& x) {
    const Layer layer("unpremultiply", x);
    const Expr scaled = layer.color * white(x.depth());
    // For integers a half rounds up, as in OpenCV.
    const Expr color = is_float(x.depth()) ? scaled / layer.alpha : floor(scaled / layer.alpha + 0.5);
    return with_alpha_of(x, select(layer.alpha == 0, 0, color));
}

Expr composite(const Expr& a, const Expr& b, Compositing how, bool premultiplied) {
    constexpr std::string_view name = "composite";
    const Layer first(name, a);
    const Layer second(name, b);
    const Depth depth = result_depth(name, {a, b});
    detail::check_enum(name, "compositing", how, Compositing::plus);
    using enum Compositing;
    const Expr p = how == over || how == plus     ? 1
                   : how == inside || how == atop ? second.opacity
                                                  : 1 - second.opacity;
    const Expr q = how == plus ? 1 : how == inside || how == outside ? 0 : 1 - first.opacity;
    const auto light = [&](const Layer& layer) {
        return merge({premultiplied ? layer.color : layer.color * layer.opacity, layer.alpha});
    };
    return ir::convert(add_weighted(light(first), p, light(second), q), depth);
}

Expr blend_linear(const Expr& a, const Expr& b, const Expr& weight_a, const Expr& weight_b) {
    constexpr std::string_view name = "blend_linear";
    const Depth depth = result_depth(name, {a, b});
    check_operands(name, {a, b, weight_a, weight_b});
    const Reals real(working_depth({a, b}, depth));
    const Expr total = real(weight_a) + real(weight_b) + 1e-5;
    return ir::convert(real.fma(a, weight_a, real(b) * real(weight_b)) / total, depth);
}

}  // namespace pixfuse
