#include <pixfuse/channels.hpp>
#include <pixfuse/warping.hpp>

#include <algorithm>
#include <numbers>

#include "algorithms/motion/frames.hpp"
#include "ir/shared/polynomials.hpp"
#include "ops/filters.hpp"

namespace pixfuse {
namespace {

using namespace ops;

/// The images of an ir::Polynomial.
struct Polynomials {
    Expr first_four;
    Expr a_xy;
};

/// Under Gaussian weights 1, x and x^2 less its mean are orthogonal, so each coefficient is one separable
/// filter.
Polynomials fitted(const Expr& image, int radius, double sigma) {
    const auto taps = [radius](auto of_offset) {
        std::vector<double> values;
        for (int x = -radius; x <= radius; ++x) values.push_back(of_offset(static_cast<double>(x)));
        return values;
    };
    const auto bell = [sigma](double x) { return std::exp(-x * x / (2 * sigma * sigma)); };
    const auto fitting = [&](auto basis) {
        double norm = 0;
        for (const double term : taps([&](double x) { return bell(x) * basis(x) * basis(x); })) norm += term;
        return taps([&](double x) { return bell(x) * basis(x) / norm; });
    };
    const std::vector<double> flat = fitting([](double) { return 1.0; });
    double mean_square = 0;
    for (int x = -radius; x <= radius; ++x) mean_square += flat[x + radius] * x * x;
    const std::vector<double> slope = fitting([](double x) { return x; });
    const std::vector<double> bend = fitting([&](double x) { return x * x - mean_square; });
    const auto filtered = [&](const std::vector<double>& across, const std::vector<double>& down) {
        return unguarded_filter(image, across, down);
    };
    return {merge({filtered(slope, flat), filtered(flat, slope), filtered(bend, flat), filtered(flat, bend)}),
            filtered(slope, slope) * 0.5};
}

/// A sigma of 0 gives a box.
ir::Bell bell_of(int radius, double sigma) {
    ir::Bell bell{radius, sigma > 0 ? static_cast<float>(std::numbers::log2e / (2 * sigma * sigma)) : 0, 1};
    double sum = 0;
    for (int offset = -radius; offset <= radius; ++offset) sum += bell.weight(offset);
    bell.peak = static_cast<float>(1 / sum);
    return bell;
}

Expr halved(const Expr& frame, int times) {
    return times == 0 ? convert(frame, Depth::f32) : pyramid_down(halved(frame, times - 1));
}

std::vector<Expr> at_level(const Expr& earlier, const Expr& later, int level,
                           const FarnebackOptions& options) {
    if (options.halving) return {halved(earlier, level), halved(later, level)};
    if (level == 0)
        return {gaussian_blur(convert(earlier, Depth::f32), {3, 3}, 0),
                gaussian_blur(convert(later, Depth::f32), {3, 3}, 0)};
    const double scale = std::pow(options.scale, level);
    const double sigma = (1 / scale - 1) / 2;
    const int taps = std::max(static_cast<int>(std::lrint(5 * sigma)) | 1, 3);
    const Size size{static_cast<int>(std::lrint(earlier.size().width * scale)),
                    static_cast<int>(std::lrint(earlier.size().height * scale))};
    const std::array<ir::ResultShape, 2> shapes{{{size, Depth::f32}, {size, Depth::f32}}};
    return ir::primitive(Op::shrink_frames,
                         std::array{as_bytes_or_floats(earlier), as_bytes_or_floats(later)}, shapes, {},
                         ir::Payload::of(bell_of(taps / 2, sigma)));
}

Expr improved(const Expr& flow, const Expr& earlier, const Expr& later, const FarnebackOptions& options) {
    if (options.iterations == 0) return flow;
    const double sigma = options.sigma > 0 ? options.sigma : 0.3 * options.radius;
    const Polynomials first = fitted(earlier, options.radius, sigma);
    const Polynomials second = fitted(later, options.radius, sigma);
    const int radius = options.window / 2;
    const ir::PolynomialMatching matching{bell_of(radius, options.gaussian ? 0.3 * radius : 0),
                                          options.iterations};
    const std::array operands{first.first_four, first.a_xy, second.first_four, second.a_xy, flow};
    const std::array<ir::ResultShape, 1> shapes{{{flow.size(), flow.type()}}};
    return ir::primitive(Op::match_polynomials, operands, shapes, {}, ir::Payload::of(matching))[0];
}

}  // namespace

Expr farneback_flow(const Expr& earlier, const Expr& later, const FarnebackOptions& options) {
    constexpr std::string_view name = "farneback_flow";
    check_flow_frames(name, earlier, later, options.levels, options.iterations);
    check_plane(name, earlier);
    if (!(options.scale > 0 && options.scale < 1) || (options.halving && options.scale != 0.5))
        fail(name, "the scale must be between 0 and 1, and 0.5 with halving; it is ", options.scale);
    check_within(name, "window", options.window, 1, max_taps);
    check_within(name, "radius", options.radius, 1, 255);
    if (options.sigma != 0) check_within(name, "sigma, unless it is 0,", options.sigma, 0.2, 1e6);
    Expr guess = checked_guess(name, options.guess, earlier.size());
    if (earlier.size().empty()) return for_each_item(name, guess, {earlier, later});

    constexpr int least_side = 32;
    const int shorter = std::min(earlier.size().width, earlier.size().height);
    int top = 0;
    while (top < options.levels && shorter * std::pow(options.scale, top + 1) >= least_side) ++top;
    Expr flow;
    for (int level = top; level >= 0; --level) {
        const std::vector<Expr> frames = at_level(earlier, later, level, options);
        const Size size = frames[0].size();
        flow = level < top ? resize(flow, size) * (1 / options.scale)
               : options.guess.defined()
                   ? resize(guess, size, Interpolation::area) * std::pow(options.scale, top)
                   : fill(size, guess.type(), 0);
        flow = improved(flow, frames[0], frames[1], options);
    }
    return flow;
}

}  // namespace pixfuse
