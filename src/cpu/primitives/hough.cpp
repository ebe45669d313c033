#include "ir/shared/hough.hpp"

#include <algorithm>

#include "core/parallel.hpp"
#include "cpu/loops/rays.hpp"
#include "cpu/primitives/primitives.hpp"
#include "cpu/primitives/runs.hpp"

namespace pixfuse::cpu {
namespace {

/// How many entries of a list are in use.
int entries_in(const detail::View& list, const detail::View& count) {
    return std::min(list.size.height, *count.row<int>(0));
}

/// Those of a list in row order from `top` on, and above `bottom`.
std::span<const ir::Spot> spots_between(std::span<const ir::Spot> spots, double top, double bottom) {
    const auto first_from = [&](double y) {
        return std::ranges::partition_point(spots, [y](ir::Spot spot) { return spot.y < y; });
    };
    return {first_from(top), first_from(bottom)};
}

}  // namespace

void vote_lines(const detail::PrimitiveCall& call) {
    const std::vector<ir::Spot> spots = spots_of(call.operand(0));
    const detail::View& votes = call.result();
    set_bytes(votes, 0);
    detail::parallel_for(votes.size.height, 8 * spots.size() * votes.size.height,
                         [&](std::int64_t first, std::int64_t last) {
                             for (std::int64_t angle = first; angle < last; ++angle) {
                                 const ir::Direction normal = *call.operand(1).row<ir::Direction>(angle);
                                 int* middle = votes.row<int>(angle) + votes.size.width / 2;
                                 for (const ir::Spot spot : spots) ++middle[ir::line_distance(spot, normal)];
                             }
                         });
}

void trace_segments(const detail::PrimitiveCall& call) {
    const auto tracing = call.payload.as<ir::Tracing>();
    const detail::View& edges = call.operand(0);
    std::vector<std::vector<ir::Segment>> found(entries_in(call.operand(2), call.operand(3)));
    const auto is_set = [&](ir::Spot spot) { return edges.row<std::uint8_t>(spot.y)[spot.x] != 0; };
    detail::parallel_for(
        std::ssize(found), 16 * found.size() * edges.size.width, [&](std::int64_t first, std::int64_t last) {
            for (std::int64_t line = first; line < last; ++line) {
                const auto [column, angle] = *call.operand(2).row<ir::Spot>(line);
                tracing.walk({column - tracing.middle, *call.operand(1).row<ir::Direction>(angle),
                              edges.size.width, edges.size.height},
                             is_set, [&](const ir::Segment& segment) { found[line].push_back(segment); });
            }
        });
    ListWriter<ir::Segment> list(call.result());
    for (const auto& of_line : found) {
        for (const ir::Segment& segment : of_line) list.add(segment);
    }
    write_count(call.result(1), list.count());
}

void vote_centres(const detail::PrimitiveCall& call) {
    const auto radii = call.payload.as<ir::Radii>();
    const detail::View& votes = call.result();
    set_bytes(votes, 0);
    const std::vector<ir::Spot> spots = spots_of(call.operand(0));
    const int down = votes.size.height;
    // A thread counts the votes for its own rows, so spots near those are cast by several.
    const int bands = detail::thread_count();
    const std::size_t cost = 32 * spots.size() * (radii.greatest - radii.least + 1);
    detail::parallel_for(bands, cost, [&](std::int64_t first, std::int64_t last) {
        const std::int64_t top = first * down / bands;
        const std::int64_t bottom = last * down / bands;
        const double reach = radii.greatest * (1 + 0x1p-20) + call.operand(0).size.height * 0x1p-20 + 1;
        const auto row_at = [&](std::int64_t cell) {
            return static_cast<double>(cell) / radii.cells_per_pixel;
        };
        cast_rays(radii, spots_between(spots, row_at(top) - reach, row_at(bottom) + reach), call.operand(1),
                  votes, static_cast<int>(top), static_cast<int>(bottom));
    });
}

void vote_radii(const detail::PrimitiveCall& call) {
    const auto radii = call.payload.as<ir::Radii>();
    const std::vector<ir::Spot> spots = spots_of(call.operand(0));
    const detail::View& votes = call.result();
    set_bytes(votes, 0);
    const int centres = entries_in(call.operand(1), call.operand(2));
    const auto reach = static_cast<float>(radii.greatest + 1);
    detail::parallel_for(centres, spots.size() * centres, [&](std::int64_t first, std::int64_t last) {
        for (std::int64_t index = first; index < last; ++index) {
            const ir::Direction centre = *call.operand(1).row<ir::Direction>(index);
            for (const ir::Spot spot : spots_between(spots, centre.y - reach, centre.y + reach)) {
                if (std::abs(static_cast<float>(spot.x) - centre.x) > reach) continue;
                if (const int column = radii.column_of(spot, centre); column >= 0)
                    ++votes.row<int>(index)[column];
            }
        }
    });
}

}  // namespace pixfuse::cpu
