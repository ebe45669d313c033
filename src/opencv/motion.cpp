#include <pixfuse/opencv/detail/motion_rules.hpp>
#include <pixfuse/pixfuse.hpp>

#include <algorithm>
#include <cmath>

#include "opencv/arguments.hpp"

namespace pixfuse::opencv::rules {
namespace {

/// OpenCV's factories take a number of 0 or less for their default.
template <class T>
T positive_or(T value, T otherwise) {
    return value > 0 ? value : otherwise;
}

/// `learn` takes the rate and the model. The automatic rate of frame n is 1 / (pace * n), until that meets
/// the history.
template <class State, class Learn>
Updated next_frame(std::string_view name, State* state, const Mat& frame, double rate, int pace,
                   Learn learn) {
    if (state->history < 1) fail(name, "the history must be 1 or more, not ", state->history);
    if (std::isnan(rate)) fail(name, "the rate is NaN");
    Learned* learned = &state->learned;
    if (frame.empty()) {
        const Expr none = pixfuse::fill(frame.size(), Depth::u8, 0);
        return {none, none, {}, [](const Mat& /*model*/) {}};
    }
    const bool fits =
        learned->size == frame.size() && learned->type == frame.type() && learned->modes == state->modes;
    const Learned next{
        {}, frame.size(), frame.type(), state->modes, fits && rate < 1 ? learned->frames + 1 : 1};
    if (rate < 0 || next.frames == 1)
        rate = 1.0 / static_cast<double>(std::min<std::int64_t>(pace * next.frames, state->history));
    const Segmented result = learn(rate, next.frames > 1 ? Expr(learned->model) : Expr());
    return {result.mask, result.model, fits ? learned->model : Mat(), [learned, next](const Mat& model) {
                *learned = next;
                learned->model = model;
            }};
}

Result background_of(const Learned& learned, double background_ratio) {
    const Expr like_a_frame = pixfuse::fill(learned.size, learned.type, 0);
    return learned.frames == 0
               ? like_a_frame
               : background_image(learned.model, like_a_frame, background_ratio, learned.modes);
}

Expr guess_if(std::string_view name, bool is_used, const Mat& guess, const Mat& subject) {
    if (!is_used || subject.empty()) return {};
    if (guess.empty()) fail(name, "it is set to use an initial flow, but none is given");
    return guess;
}

}  // namespace

Mog2 make_mog2(int history, double threshold, bool detects_shadows) {
    constexpr Mog2Options usual;
    return {positive_or(history, 500),
            positive_or(threshold, usual.threshold),
            detects_shadows,
            usual.shadow_value,
            usual.darkest_shadow,
            usual.modes,
            usual.background_ratio,
            usual.joining_threshold,
            usual.first_variance,
            usual.least_variance,
            usual.greatest_variance,
            usual.pruning,
            {}};
}

Updated apply_mog2(Mog2* state, const Mat& frame, double rate) {
    const Mog2Options options{state->threshold,         state->detects_shadows ? state->shadow_value : 255,
                              state->darkest_shadow,    state->modes,
                              state->background_ratio,  state->joining_threshold,
                              state->first_variance,    state->least_variance,
                              state->greatest_variance, state->pruning};
    return next_frame("BackgroundSubtractorMOG2", state, frame, rate, 2,
                      [&](double used, const Expr& model) { return mog2(frame, used, model, options); });
}

Result background_of_mog2(const Mog2* state) {
    return background_of(state->learned, state->background_ratio);
}

Mog make_mog(int history, int modes, double background_ratio, double noise) {
    constexpr MogOptions usual;
    return {positive_or(history, 200),
            positive_or(modes, usual.modes),
            std::min(positive_or(background_ratio, usual.background_ratio), 1.0),
            positive_or(noise, usual.noise),
            {}};
}

Updated apply_mog(Mog* state, const Mat& frame, double rate) {
    return next_frame("BackgroundSubtractorMOG", state, frame, rate, 1, [&](double used, const Expr& model) {
        return mog(frame, used, model, {state->modes, state->background_ratio, state->noise});
    });
}

Result background_of_mog(const Mog* state) {
    return background_of(state->learned, state->background_ratio);
}

Farneback make_farneback(int levels, double scale, bool halving, int window, int iterations, int radius,
                         double sigma, int flags) {
    return {levels, scale, halving, window, iterations, radius, sigma, flags};
}

Result flow_by_farneback(const Farneback* settings, const Mat& earlier, const Mat& later, const Mat& guess) {
    constexpr std::string_view name = "FarnebackOpticalFlow";
    constexpr int uses_guess = 4;
    constexpr int gaussian = 256;
    const auto [levels, scale, halving, window, iterations, radius, sigma, flags] = *settings;
    if ((flags & ~(uses_guess | gaussian)) != 0) fail(name, "unknown flags ", flags);
    return farneback_flow(earlier, later,
                          {levels, scale, halving, window, (flags & gaussian) != 0, iterations, radius, sigma,
                           guess_if(name, (flags & uses_guess) != 0, guess, earlier)});
}

TvL1 make_tv_l1(double time_step, double data_weight, double coupling, int scales, int warps,
                double tolerance, int iterations, double scale, double lighting, bool uses_guess) {
    return {time_step, data_weight, coupling, scales,   warps,
            tolerance, iterations,  scale,    lighting, uses_guess};
}

Result flow_by_tv_l1(const TvL1* settings, const Mat& earlier, const Mat& later, const Mat& guess) {
    constexpr std::string_view name = "OpticalFlowDual_TVL1";
    const auto [time_step, data_weight, coupling, scales, warps, tolerance, iterations, scale, lighting,
                uses_guess] = *settings;
    if (scales < 1) fail(name, "the number of scales must be 1 or more, not ", scales);
    const auto up_to_255 = [](const Mat& frame) {
        return is_float(frame.depth()) ? pixfuse::convert(frame, Depth::f32, 255) : Expr(frame);
    };
    return tv_l1_flow(up_to_255(earlier), up_to_255(later),
                      {data_weight, coupling, time_step, scales - 1, scale, warps, iterations, tolerance,
                       lighting, guess_if(name, uses_guess, guess, earlier)});
}

DenseLk make_dense_lk(Size window, int levels, int iterations, bool uses_guess) {
    return {window, levels, iterations, uses_guess};
}

Result flow_by_lk(const DenseLk* settings, const Mat& earlier, const Mat& later, const Mat& guess) {
    const auto [window, levels, iterations, uses_guess] = *settings;
    return lucas_kanade_flow(
        earlier, later,
        {window, levels, iterations, guess_if("DensePyrLKOpticalFlow", uses_guess, guess, earlier)});
}

SparseLk make_sparse_lk(Size window, int levels, int iterations, bool uses_guess) {
    return {window, levels, iterations, uses_guess};
}

std::vector<Result> track(const SparseLk* settings, const Mat& earlier, const Mat& later, const Mat& points,
                          const Mat& guess) {
    const auto [window, levels, iterations, uses_guess] = *settings;
    const auto [moved, found, error] = track_points(
        earlier, later, points.empty() ? Mat({}, {Depth::f32, 2}) : points,
        {window, levels, iterations, guess_if("SparsePyrLKOpticalFlow", uses_guess, guess, points)});
    return {moved, found & 1, error};
}

}  // namespace pixfuse::opencv::rules
