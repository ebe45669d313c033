#include <pixfuse/channels.hpp>
#include <pixfuse/morphology.hpp>
#include <pixfuse/shapes.hpp>
#include <pixfuse/warping.hpp>

#include <algorithm>
#include <numbers>

#include "core/geometry.hpp"
#include "ir/shared/hough.hpp"
#include "ops/analysis/edges.hpp"
#include "ops/analysis/lists.hpp"

// Duda and Hart (1972) for lines, and the two stages of Yuen and others (1990) for circles.
namespace pixfuse {
namespace {

using namespace ops;

/// Positions are worked out in 32F.
constexpr int longest_voting_side = 1 << 16;

void check_voters(std::string_view name, const Expr& x, int capacity) {
    check_searchable(name, x);
    check_capacity(name, capacity);
    if (std::max(x.size().width, x.size().height) > longest_voting_side)
        fail(name, "the image has up to ", longest_voting_side, " pixels each way, not ", x.size());
}

Size size_of_votes(std::string_view name, double width, double height) {
    if (!(width * height <= max_vote_cells) || width > 1 << 23)
        fail(name, "the votes would need ", width, "x", height, " cells, but the most are ", max_vote_cells,
             ", and 2^23 in a row");
    return {static_cast<int>(width), static_cast<int>(height)};
}

/// Above the `earlier` neighbours and not below the `later` ones, so that one of two equals is a peak.
Expr peaks_of(const Expr& votes, const Matrix& earlier, const Matrix& later) {
    const MorphologyOptions outside{.border = Border::constant};
    return (votes > dilate(votes, earlier, outside)) & (votes >= dilate(votes, later, outside));
}

Expr peaks_among_four(const Expr& votes) {
    return peaks_of(votes, {{0, 1, 0}, {1, 0, 0}, {0, 0, 0}}, {{0, 0, 0}, {0, 0, 1}, {0, 1, 0}});
}

struct LineVotes {
    LineVotes(std::string_view name, const Expr& edges, double rho_step, double theta_step) {
        if (!(rho_step > 0 && std::isfinite(rho_step) && theta_step > 0 &&
              theta_step <= std::numbers::pi + 1e-6))
            fail(name, "the steps must be positive, and the angle's at most pi; they are ", rho_step, " and ",
                 theta_step);
        const double reach = std::ceil(std::hypot(edges.size().width, edges.size().height) / rho_step) + 2;
        const Size size = size_of_votes(name, 2 * reach + 1, std::nearbyint(std::numbers::pi / theta_step));
        middle = size.width / 2;
        const Expr theta = coordinates({1, size.height}, Depth::f64).y * theta_step;
        // Any longer step gives the same votes, but its normals would vanish in 32F.
        normals = convert(merge({cos(theta), sin(theta)}) / std::min(rho_step, 0x1p60), Depth::f32);
        votes = ir::make_image(Op::vote_lines, size, Depth::s32, {edges, normals});
    }

    int middle;
    Expr normals;
    Expr votes;
};

}  // namespace

Found hough_lines(const Expr& edges, double rho_step, double theta_step, int threshold, int capacity) {
    constexpr std::string_view name = "hough_lines";
    check_voters(name, edges, capacity);
    const auto [middle, normals, votes] = LineVotes(name, as_mask(edges), rho_step, theta_step);
    if (edges.size().empty()) return nothing_found(edges, capacity, {Depth::f32, 3});
    const auto [cells, count] =
        ranked(name, votes, peaks_among_four(votes) & (votes > threshold), capacity, 0);
    const Expr lines = merge({convert(channel(cells, 0) - middle, Depth::f32, rho_step),
                              convert(channel(cells, 1), Depth::f32, theta_step),
                              convert(values_at(votes, cells), Depth::f32)});
    return {where_listed(cells, lines), count};
}

Found hough_segments(const Expr& edges, double rho_step, double theta_step, int min_length, int max_gap,
                     int threshold, int capacity) {
    constexpr std::string_view name = "hough_segments";
    check_voters(name, edges, capacity);
    if (std::min({min_length, max_gap, threshold}) < 0)
        fail(name, "the length, the gap and the threshold must be 0 or more");
    const Expr mask = as_mask(edges);
    const auto [middle, normals, votes] = LineVotes(name, mask, rho_step, theta_step);
    if (edges.size().empty()) return nothing_found(edges, capacity, {Depth::s32, 4});
    const Expr is_peak =
        peaks_of(votes, {{1, 1, 1}, {1, 0, 0}, {0, 0, 0}}, {{0, 0, 0}, {0, 0, 1}, {1, 1, 1}});
    // No two peaks touch.
    const int most_peaks =
        detail::divide_up(votes.size().width, 2) * detail::divide_up(votes.size().height, 2);
    const Found lines =
        ranked(name, votes, is_peak & (votes >= (threshold > 0 ? threshold : min_length)), most_peaks, 0);
    return listed(Op::trace_segments, {mask, normals, lines.entries, stored_count(lines)}, capacity,
                  {Depth::s32, 4}, ir::Payload::of(ir::Tracing{middle, min_length, max_gap}));
}

Found hough_circles(const Expr& x, int min_radius, int max_radius, int threshold, double min_distance,
                    double edge_level, double cell, int capacity) {
    constexpr std::string_view name = "hough_circles";
    constexpr int fewest_centres = 4096;
    check_voters(name, x, capacity);
    if (min_radius < 0 || max_radius < std::max(min_radius, 1))
        fail(name, "the radii from ", min_radius, " to ", max_radius, " are no range");
    if (!(cell > 0 && std::isfinite(cell) && edge_level > 0 && threshold > 0))
        fail(name, "the cell, the edge level and the threshold must be positive, not ", cell, ", ",
             edge_level, " and ", threshold);
    const auto [width, height] = x.size();
    const ir::Radii radii{min_radius, std::min(max_radius, static_cast<int>(std::hypot(width, height))),
                          static_cast<float>(1 / cell)};
    if (x.size().empty() || radii.greatest < radii.least) return nothing_found(x, capacity, {Depth::f32, 3});

    const auto [edges, dx, dy] = traced_edges(name, x, edge_level / 2, edge_level);
    const Expr gradient = convert(merge({dx, dy}), Depth::f32);
    const Expr votes = ir::make_image(Op::vote_centres,
                                      size_of_votes(name, std::ceil(width / cell), std::ceil(height / cell)),
                                      Depth::s32, {edges, gradient}, {}, ir::Payload::of(radii));
    const int most_centres =
        static_cast<int>(std::min<std::int64_t>(std::max(capacity, fewest_centres), votes.size().area()));
    const Found cells =
        ranked(name, votes, peaks_among_four(votes) & (votes > threshold), most_centres, min_distance / cell);
    const Expr centres = convert(cells.entries, Depth::f32, cell, cell / 2);

    const Expr counts =
        ir::make_image(Op::vote_radii, size_of_votes(name, radii.greatest - radii.least + 1, most_centres),
                       Depth::s32, {edges, centres, stored_count(cells)}, {}, ir::Payload::of(radii));
    const auto [peaks, count] =
        non_zero_pixels(peaks_of(counts, {{1, 0, 0}}, {{0, 0, 1}}) & (counts >= threshold), capacity);
    const Expr circles = merge({sample(centres, 0, channel(peaks, 1), {Interpolation::nearest}),
                                add(channel(peaks, 0), min_radius, Depth::f32)});
    return {where_listed(peaks, circles), count};
}

}  // namespace pixfuse
