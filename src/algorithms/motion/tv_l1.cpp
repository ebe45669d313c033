#include <pixfuse/channels.hpp>
#include <pixfuse/filters.hpp>
#include <pixfuse/warping.hpp>

#include <algorithm>

#include "algorithms/motion/frames.hpp"
#include "ir/shared/relaxation.hpp"

// The pyramid and the warps around the iterations of ir/shared/relaxation.hpp.
namespace pixfuse {
namespace {

using namespace ops;

/// 0 in every channel where one is not a number that can be squared.
Expr where_finite(const Expr& x) {
    return select(in_range(x, -1e15, 1e15), x, 0);
}

/// Both frames at each level, from the finest on.
std::vector<std::array<Expr, 2>> scaled_pairs(const Expr& earlier, const Expr& later,
                                              const TvL1Options& options) {
    constexpr int least_side = 16;
    std::vector<std::array<Expr, 2>> levels{{convert(earlier, Depth::f32), convert(later, Depth::f32)}};
    while (std::ssize(levels) <= options.levels) {
        const std::array finer = levels.back();
        const int shorter = std::min(finer[0].size().width, finer[0].size().height);
        if (std::lrint(shorter * options.scale) < least_side) break;
        levels.push_back({through_memory(resize_by(finer[0], options.scale, options.scale)),
                          through_memory(resize_by(finer[1], options.scale, options.scale))});
    }
    return levels;
}

/// The flow after all the warps of one level.
Expr relaxed(const Expr& earlier, const Expr& later, Expr flow, const TvL1Options& options) {
    const double units = options.tolerance > 0 ? ir::Relaxation::units_at_tolerance : 0;
    const ir::Relaxation relaxation{
        static_cast<float>(options.data_weight * options.coupling),
        static_cast<float>(options.coupling),
        static_cast<float>(options.time_step / options.coupling),
        static_cast<float>(options.lighting),
        static_cast<float>(units / std::pow(std::max(options.tolerance, 1e-12), 2)),
        options.iterations};
    const FilterOptions replicated{.border = Border::replicate};
    const Expr with_slopes =
        merge({sobel(later, 1, 0, 1, 0.5, replicated), sobel(later, 0, 1, 1, 0.5, replicated), later});
    const Cartesian pixel = coordinates(flow.size());
    Expr duals = fill(flow.size(), {Depth::f32, 2 * flow.channels()}, 0);
    const std::array<ir::ResultShape, 2> shapes{{{flow.size(), flow.type()}, {flow.size(), duals.type()}}};
    for (int warp = 0; warp < options.warps && options.iterations > 0; ++warp) {
        const Expr dx = channel(flow, 0);
        const Expr dy = channel(flow, 1);
        // Outside the frame there is no slope, so the flow there follows its neighbours.
        const std::vector<Expr> there =
            split(sample(with_slopes, pixel.x + dx, pixel.y + dy, {Interpolation::cubic}));
        const Expr terms = merge({there[0], there[1], there[2] - there[0] * dx - there[1] * dy - earlier});
        const std::vector<Expr> next =
            ir::primitive(Op::relax_flow, std::array{where_finite(terms), flow, duals}, shapes, {},
                          ir::Payload::of(relaxation));
        flow = next[0];
        duals = next[1];
    }
    return flow;
}

}  // namespace

Expr tv_l1_flow(const Expr& earlier, const Expr& later, const TvL1Options& options) {
    constexpr std::string_view name = "tv_l1_flow";
    check_flow_frames(name, earlier, later, options.levels, options.iterations);
    check_plane(name, earlier);
    if (!(options.scale > 0 && options.scale < 1))
        fail(name, "the scale must be between 0 and 1; it is ", options.scale);
    check_within(name, "number of warps", options.warps, 0, max_flow_iterations);
    check_within(name, "data weight", options.data_weight, 0, 1e6);
    check_within(name, "coupling", options.coupling, 1e-6, 1e3);
    check_within(name, "time step", options.time_step, 0, 1e3);
    check_within(name, "tolerance", options.tolerance, 0, 1e6);
    check_within(name, "lighting", options.lighting, 0, 1e3);
    Expr flow = checked_guess(name, options.guess, earlier.size());
    if (earlier.size().empty()) return for_each_item(name, flow, {earlier, later});

    const std::vector<std::array<Expr, 2>> levels = scaled_pairs(earlier, later, options);
    const Size coarsest = levels.back()[0].size();
    flow = options.guess.defined() ? resize(where_finite(flow), coarsest, Interpolation::area) *
                                         std::pow(options.scale, static_cast<double>(levels.size() - 1))
                                   : fill(coarsest, flow.type(), 0);
    const double growth = 1 / options.scale;
    const bool is_lit = options.lighting > 0;
    if (is_lit) flow = merge({flow, 0});
    for (auto level = levels.rbegin(); level != levels.rend(); ++level) {
        const auto& [first, second] = *level;
        if (level != levels.rbegin())
            flow = through_memory(resize(flow, first.size()) * (is_lit ? Scalar{growth, growth, 1} : growth));
        flow = relaxed(first, second, flow, options);
    }
    return channel(flow, 0, 2);
}

}  // namespace pixfuse
