#include <pixfuse/layout.hpp>
#include <pixfuse/resize.hpp>

#include "algorithms/motion/frames.hpp"
#include "ir/shared/tracking.hpp"

namespace pixfuse {
namespace {

using namespace ops;

/// Both frames at each level, from the finest on.
class TrackingPyramid {
public:
    TrackingPyramid(std::string_view name, const Expr& earlier, const Expr& later,
                    const LucasKanadeOptions& options)
        : window_(options.window), iterations_(options.iterations) {
        check_flow_frames(name, earlier, later, options.levels, options.iterations);
        for (const int side : {window_.width, window_.height})
            check_within(name, "window's sides", side, 3, 255);
        levels_.push_back({as_bytes_or_floats(earlier), as_bytes_or_floats(later)});
        const auto has_room = [&](Size finer) {
            return (finer.width + 1) / 2 > window_.width && (finer.height + 1) / 2 > window_.height;
        };
        while (top() < options.levels && has_room(size(top())))
            levels_.push_back({pyramid_down(levels_.back()[0]), pyramid_down(levels_.back()[1])});
    }

    int top() const { return static_cast<int>(levels_.size()) - 1; }
    Size size(int level) const { return levels_[level][0].size(); }

    /// The shifts of the level's own pixels. Those given are in the pixels of the level above, or for the top
    /// one, in the frames'.
    Expr flow(int level, const Expr& shifts) const {
        return track({levels_[level][0], levels_[level][1], shifts}, 1,
                     level == top() ? std::ldexp(1.0F, -level) : 2, 0)[0];
    }

    Tracked follow(const Expr& points, const Expr& guesses) const {
        std::vector<Expr> operands;
        for (const std::array<Expr, 2>& frames : levels_)
            operands.insert(operands.end(), frames.begin(), frames.end());
        operands.insert(operands.end(), {guesses, points});
        // OpenCV's limit for points, which the rounding of bytes alone does not reach.
        const float least_texture =
            operands[0].depth() == Depth::u8 ? 0.1024F * static_cast<float>(window_.area()) : 0;
        const std::vector<Expr> results = track(operands, top() + 1, std::ldexp(1.0F, -top()), least_texture);
        return {results[0], results[1], results[2]};
    }

private:
    std::vector<Expr> track(const std::vector<Expr>& operands, int levels, float shift_scale,
                            float least_texture) const {
        const ir::Tracking tracking{window_.width, window_.height, iterations_,
                                    levels,        shift_scale,    least_texture};
        const Size size = operands.back().size();
        const std::array<ir::ResultShape, 3> shapes{
            {{size, {Depth::f32, 2}}, {size, Depth::u8}, {size, Depth::f32}}};
        return ir::primitive(Op::track_windows, operands, shapes, {}, ir::Payload::of(tracking));
    }

    Size window_;
    int iterations_;
    std::vector<std::array<Expr, 2>> levels_;
};

}  // namespace

Tracked track_points(const Expr& earlier, const Expr& later, const Expr& points,
                     const LucasKanadeOptions& options) {
    constexpr std::string_view name = "track_points";
    const TrackingPyramid pyramid(name, earlier, later, options);
    check_countable(name, points);
    if (points.channels() != 2)
        fail(name, "points have 2 channels, x and y, as in an array of shape (n, 1, 2); these have ",
             points.channels());
    const Expr places = convert(points, Depth::f32);
    const Expr guess = checked_guess(name, options.guess, points.size());
    if (points.size().empty() || earlier.size().empty()) {
        const auto each = [&](const Expr& result) {
            return for_each_item(name, result, {earlier, later, points});
        };
        return {each(places), each(fill(points.size(), Depth::u8, 0)),
                each(fill(points.size(), Depth::f32, 0))};
    }
    return pyramid.follow(places, options.guess.defined() ? guess : places);
}

Expr lucas_kanade_flow(const Expr& earlier, const Expr& later, const LucasKanadeOptions& options) {
    constexpr std::string_view name = "lucas_kanade_flow";
    const TrackingPyramid pyramid(name, earlier, later, options);
    Expr flow = checked_guess(name, options.guess, earlier.size());
    if (earlier.size().empty()) return for_each_item(name, flow, {earlier, later});
    const Size coarsest = pyramid.size(pyramid.top());
    flow = options.guess.defined() ? resize(flow, coarsest, Interpolation::area)
                                   : fill(coarsest, flow.type(), 0);
    for (int level = pyramid.top(); level > 0; --level) {
        const auto [width, height] = pyramid.size(level - 1);
        flow =
            crop(resize_by(pyramid.flow(level, flow), 2, 2, Interpolation::nearest), {0, 0, width, height});
    }
    return pyramid.flow(0, flow);
}

}  // namespace pixfuse
