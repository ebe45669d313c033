#include <pixfuse/channels.hpp>
#include <pixfuse/filters.hpp>
#include <pixfuse/warping.hpp>

#include <algorithm>

#include "ops/motion/frames.hpp"

// Farneback, "Two-frame motion estimation based on polynomial expansion", 2003, with OpenCV's pyramid and
// margins.
namespace pixfuse {
namespace {

using namespace ops;

/// Around each pixel the image is about p' A p + b' p + c.
struct Polynomial {
    Expr b_x;
    Expr b_y;
    Expr a_xx;
    Expr a_yy;
    Expr a_xy;
};

/// Under Gaussian weights 1, x and x^2 less its mean are orthogonal, so each coefficient is one separable
/// filter.
Polynomial fitted(const Expr& image, int radius, double sigma) {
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
        return separable_filter(image, across, down, {.border = Border::replicate});
    };
    return {filtered(slope, flat), filtered(flat, slope), filtered(bend, flat), filtered(flat, bend),
            filtered(slope, slope) * 0.5};
}

/// Fits near the edge are poor, and count for less.
Expr trust_in(Size size) {
    const auto at = [](const Expr& distance) {
        return select(distance < 2, 0.14, select(distance < 5, 0.4472, number(1, Depth::f32)));
    };
    const auto [x, y] = coordinates(size);
    return at(x) * at(size.width - 1 - x) * at(y) * at(size.height - 1 - y);
}

/// One level of both frames.
class FarnebackLevel {
public:
    FarnebackLevel(const Expr& earlier, const Expr& later, const FarnebackOptions& options)
        : size_(earlier.size()),
          side_(options.window / 2 * 2 + 1),
          gaussian_(options.gaussian),
          trust_(through_memory(trust_in(size_))) {
        const double sigma = options.sigma > 0 ? options.sigma : 0.3 * options.radius;
        earlier_ = fitted(earlier, options.radius, sigma);
        for (Expr* plane : {&earlier_.b_x, &earlier_.b_y, &earlier_.a_xx, &earlier_.a_yy, &earlier_.a_xy})
            *plane = through_memory(*plane);
        const Polynomial other = fitted(later, options.radius, sigma);
        later_ = {merge({other.b_x, other.b_y, other.a_xx, other.a_yy}), other.a_xy};
    }

    /// Solves A d = h by least squares over the window.
    Cartesian improved(const Cartesian& flow) const {
        const Expr dx = through_memory(flow.x);
        const Expr dy = through_memory(flow.y);
        const Cartesian pixel = coordinates(size_);
        const Expr x = pixel.x + dx;
        const Expr y = pixel.y + dy;
        const Expr is_inside = (x >= 0) & (x < size_.width - 1) & (y >= 0) & (y < size_.height - 1);
        const Expr four = sample(later_[0], x, y);
        const auto mean_with = [&](const Expr& own, const Expr& other) {
            return select(is_inside, (own + other) * 0.5, own) * trust_;
        };
        const Expr xx = mean_with(earlier_.a_xx, channel(four, 2));
        const Expr yy = mean_with(earlier_.a_yy, channel(four, 3));
        const Expr xy = mean_with(earlier_.a_xy, sample(later_[1], x, y));
        const Expr half_trust = trust_ * 0.5;
        const Expr h_x =
            (earlier_.b_x - select(is_inside, channel(four, 0), 0)) * half_trust + xx * dx + xy * dy;
        const Expr h_y =
            (earlier_.b_y - select(is_inside, channel(four, 1), 0)) * half_trust + xy * dx + yy * dy;

        const Expr g_xx = averaged(xx * xx + xy * xy);
        const Expr g_xy = averaged((xx + yy) * xy);
        const Expr g_yy = averaged(yy * yy + xy * xy);
        const Expr pull_x = averaged(xx * h_x + xy * h_y);
        const Expr pull_y = averaged(xy * h_x + yy * h_y);
        constexpr double damping = 1e-3;
        const Expr inverse = 1 / (max(g_xx * g_yy - g_xy * g_xy, 0) + damping);
        return {(g_yy * pull_x - g_xy * pull_y) * inverse, (g_xx * pull_y - g_xy * pull_x) * inverse};
    }

private:
    Expr averaged(const Expr& x) const {
        const FilterOptions options{.border = Border::replicate};
        if (gaussian_) return gaussian_blur(x, {side_, side_}, 0.15 * (side_ - 1), 0, options);
        // Quicker than box_blur(), which takes care to keep a flat image flat.
        const std::vector<double> box(side_, 1.0 / side_);
        return separable_filter(x, box, box, options);
    }

    Size size_;
    int side_;
    bool gaussian_;
    Expr trust_;
    Polynomial earlier_;
    std::array<Expr, 2> later_;  ///< The five coefficients, in two images to sample.
};

Expr at_level(const Expr& frame, int level, const FarnebackOptions& options) {
    if (options.halving) return level == 0 ? frame : pyramid_down(at_level(frame, level - 1, options));
    const double scale = std::pow(options.scale, level);
    const double sigma = (1 / scale - 1) / 2;
    const int taps = std::max(static_cast<int>(std::lrint(5 * sigma)) | 1, 3);
    const Expr blurred = gaussian_blur(frame, {taps, taps}, sigma);
    return level == 0 ? blurred
                      : resize(blurred, {static_cast<int>(std::lrint(frame.size().width * scale)),
                                         static_cast<int>(std::lrint(frame.size().height * scale))});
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
    const std::array frames{convert(earlier, Depth::f32), convert(later, Depth::f32)};
    Cartesian flow;
    for (int level = top; level >= 0; --level) {
        const Expr first = at_level(frames[0], level, options);
        const auto brought = [&](int axis, const Expr& coarser) {
            if (level < top) return resize(coarser, first.size()) / options.scale;
            if (!options.guess.defined()) return fill(first.size(), Depth::f32, 0);
            return resize(channel(guess, axis), first.size(), Interpolation::area) *
                   std::pow(options.scale, top);
        };
        flow = {brought(0, flow.x), brought(1, flow.y)};
        const FarnebackLevel both(first, at_level(frames[1], level, options), options);
        for (int round = 0; round < options.iterations; ++round) flow = both.improved(flow);
    }
    return merge({flow.x, flow.y});
}

}  // namespace pixfuse
