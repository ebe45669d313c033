#include <pixfuse/pixfuse.hpp>

#include "backend/entry_points.hpp"
#include "ir/node.hpp"
#include "planner/plan.hpp"

// warm_cache(), and which kernels it counts as common.
namespace pixfuse {
namespace {

/// Each inner list is the outputs of one eval.
std::vector<std::vector<Expr>> common_calls(Type type) {
    const auto image = [](Type of) { return Mat({2, 2}, of); };
    const Mat a = image(type);
    const Mat b = image(type);
    std::vector<std::vector<Expr>> calls;
    for (const Expr& value : {Expr(a),
                              fill(a.size(), type, 0),
                              a + b,
                              a - b,
                              a * b,
                              a / b,
                              a + 1,
                              a - 1,
                              a * 2,
                              a / 2,
                              absdiff(a, b),
                              min(a, b),
                              max(a, b),
                              a & b,
                              a | b,
                              a ^ b,
                              ~a,
                              a > b,
                              a > 1,
                              a < 1,
                              a == 1,
                              threshold(a, 1, 255),
                              in_range(a, 1, 2),
                              add_weighted(a, 0.5, b, 0.5),
                              convert(a, Depth::u8),
                              convert(a, Depth::f32),
                              convert(a, Depth::u8, 2),
                              convert(a, Depth::f32, 2),
                              flip(a, Flip::horizontal),
                              flip(a, Flip::vertical),
                              sum(a),
                              mean(a),
                              count_non_zero(a),
                              norm(a),
                              norm_diff(a, b)}) {
        calls.push_back({value});
    }
    const Extrema extrema = min_max(a);
    const MeanStddev statistics = mean_stddev(a);
    std::vector<Expr> planes(type.channels);
    for (Expr& plane : planes) plane = image(type.depth);
    calls.insert(calls.end(), {{extrema.min, extrema.max},
                               {extrema.min, extrema.max, extrema.min_location, extrema.max_location},
                               {statistics.mean, statistics.stddev},
                               split(a),
                               {merge(planes)}});
    return calls;
}

std::vector<ir::Program> common_programs() {
    std::vector<ir::Program> programs;
    ir::Dag dag;
    for (const Type type : {Type(Depth::u8), Type(Depth::u8, 3), Type(Depth::u8, 4), Type(Depth::u16),
                            Type(Depth::f32), Type(Depth::f32, 3)}) {
        for (const std::vector<Expr>& outputs : common_calls(type)) {
            std::vector<const ir::Node*> roots;
            roots.reserve(outputs.size());
            for (const Expr& output : outputs) roots.push_back(&ir::node_of(output));
            dag.read(roots, true);
            for (detail::Step& step : detail::make_plan(dag.structure(), {}).steps)
                programs.push_back(std::move(step.program));
        }
    }
    return programs;
}

}  // namespace

std::size_t warm_cache(const WarmOptions& options) {
    return cuda::warm(options.recording.empty() ? common_programs() : std::vector<ir::Program>(), options);
}

}  // namespace pixfuse
