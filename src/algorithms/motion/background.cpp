#include <pixfuse/background.hpp>
#include <pixfuse/channels.hpp>
#include <pixfuse/layout.hpp>

#include <algorithm>

#include "algorithms/motion/frames.hpp"
#include "core/geometry.hpp"
#include "ir/shared/mixtures.hpp"
#include "ops/color/planes.hpp"

namespace pixfuse {
namespace {

using namespace ops;

int compared_channels(const Expr& frame) {
    return std::min(frame.channels(), 3);
}

/// An ir::Learning. It needs no kernel of its own if the host knows the rate.
Expr learning_of(const Expr& rate, const Scalar& variances) {
    if (const auto known = ir::literal(rate))
        return ir::weight_chain(std::array{(*known)[0], variances[0], variances[1], variances[2]},
                                Depth::f32);
    return merge({clip(convert(rate, Depth::f32), 0, 1), ir::constant(variances, Depth::f32)});
}

Segmented learned(std::string_view name, const Expr& frame, const Expr& rate, const Expr& model, int modes,
                  const ir::Mixture& mixture, const Scalar& variances) {
    check_frame(name, frame);
    check_scalar(name, rate, 1);
    if (const auto known = ir::literal(rate)) check_within(name, "rate", (*known)[0], 0, 1);
    check_within(name, "modes", modes, 1, max_modes);
    check_within(name, "background ratio", mixture.background_ratio, 0, 1);
    const std::int64_t width =
        std::int64_t{frame.size().width} * ir::fields_of(mixture.kind, compared_channels(frame));
    const std::int64_t height = std::int64_t{frame.size().height} * modes;
    detail::check_shape(name, width, height, Depth::f32);
    const Size size{static_cast<int>(width), static_cast<int>(height)};
    if (frame.size().empty())
        return {for_each_item(name, fill(frame.size(), Depth::u8, 0), {frame, rate, model}),
                for_each_item(name, fill(size, Depth::f32, 0), {frame, rate, model})};

    std::vector operands{as_bytes_or_floats(frame), learning_of(rate, variances)};
    if (model.defined() && !model.size().empty()) {
        if (model.size() != size || model.type() != Type(Depth::f32))
            fail(name, "the model is not one of this kind, with ", modes, " modes, for frames of ",
                 frame.size(), " of ", frame.type(), "; leave it out to start over");
        operands.push_back(model);
    }
    const std::array<ir::ResultShape, 2> shapes{{{size, Depth::f32}, {frame.size(), Depth::u8}}};
    const std::vector<Expr> results =
        ir::primitive(Op::learn_mixture, operands, shapes, {}, ir::Payload::of(mixture));
    return {results[1], results[0]};
}

}  // namespace

Segmented mog2(const Expr& frame, const Expr& rate, const Expr& model, const Mog2Options& options) {
    constexpr std::string_view name = "mog2";
    constexpr double large = 1e30;
    check_within(name, "threshold", options.threshold, 0, large);
    check_within(name, "joining threshold", options.joining_threshold, 0, large);
    check_within(name, "shadow value", options.shadow_value, 0, 255);
    check_within(name, "darkest shadow", options.darkest_shadow, 0, 1);
    check_within(name, "pruning", options.pruning, 0, 0.99);
    for (const double variance : {options.first_variance, options.least_variance, options.greatest_variance})
        check_within(name, "variances", variance, 0, large);
    const ir::Mixture mixture{ir::Mixture::mog2,
                              static_cast<float>(options.background_ratio),
                              static_cast<float>(options.threshold),
                              static_cast<float>(options.joining_threshold),
                              static_cast<float>(options.pruning),
                              static_cast<float>(options.darkest_shadow),
                              options.shadow_value};
    return learned(name, frame, rate, model, options.modes, mixture,
                   {options.first_variance, options.least_variance, options.greatest_variance});
}

Segmented mog(const Expr& frame, const Expr& rate, const Expr& model, const MogOptions& options) {
    constexpr std::string_view name = "mog";
    check_within(name, "noise", options.noise, 1e-15, 1e15);
    constexpr float deviations = 2.5F;
    constexpr double first_variance = 30 * 30;
    return learned(name, frame, rate, model, options.modes,
                   {ir::Mixture::mog, static_cast<float>(options.background_ratio), deviations * deviations},
                   {first_variance, options.noise * options.noise, 0});
}

Expr background_image(const Expr& model, const Expr& frame, double background_ratio, int modes) {
    constexpr std::string_view name = "background_image";
    check_plane(name, model);
    check_frame(name, frame);
    check_within(name, "background ratio", background_ratio, 0, 1);
    const Size size = frame.size();
    if (size.empty()) return for_each_item(name, frame, {model});
    const int channels = compared_channels(frame);
    check_within(name, "modes", modes, 1, max_modes);
    const auto is_of = [&](ir::Mixture::Kind kind) {
        return model.size().width == std::int64_t{size.width} * ir::fields_of(kind, channels);
    };
    if (model.depth() != Depth::f32 || !(is_of(ir::Mixture::mog2) || is_of(ir::Mixture::mog)) ||
        model.size().height != std::int64_t{size.height} * modes)
        fail(name, model.size(), " of ", model.type(), " is no model with ", modes, " modes for frames of ",
             size, " of ", frame.type());

    const auto field = [&](int mode, int index) {
        return crop(model, {index * size.width, mode * size.height, size.width, size.height});
    };
    Expr total = fill(size, Depth::f32, 0);
    std::vector<Expr> sums(channels, total);
    for (int mode = 0; mode < modes; ++mode) {
        const Expr weight = select(total <= background_ratio, field(mode, 0), 0);
        for (int c = 0; c < channels; ++c) sums[c] += weight * field(mode, 1 + c);
        total += weight;
    }
    for (Expr& sum : sums) sum = convert(select(total > 0, sum / total, 0), frame.depth());
    if (frame.channels() == 4) sums.push_back(fill(size, frame.depth(), white(frame.depth())));
    return merge(sums);
}

}  // namespace pixfuse
