#include <algorithm>
#include <bit>

#include "cpu/primitives/primitives.hpp"
#include "cpu/primitives/runs.hpp"

namespace pixfuse::cpu {

void list_pixels(const detail::PrimitiveCall& call) {
    ListWriter<ir::Spot> list(call.result());
    for_each_spot(call.operand(0), [&](ir::Spot spot) { list.add(spot); });
    write_count(call.result(1), list.count());
}

void list_strongest(const detail::PrimitiveCall& call) {
    const auto ranking = call.payload.as<ir::Ranking>();
    const detail::View& scores = call.operand(1);
    const auto [width, height] = scores.size;
    std::vector<std::uint64_t> keys;
    for_each_spot(call.operand(0), [&](ir::Spot spot) {
        const float score = scores.row<float>(spot.y)[spot.x];
        keys.push_back(ranking.key_of(std::bit_cast<unsigned>(score), spot.y * width + spot.x));
    });

    const bool thins = ranking.least_squared_distance > 0;
    ir::KeptSpots kept{nullptr, detail::divide_up(width, ranking.cell),
                       detail::divide_up(height, ranking.cell)};
    std::vector<ir::Spot> cells(thins ? static_cast<std::size_t>(kept.across) * kept.down : 0, {-1, -1});
    kept.cells = cells.data();
    ListWriter<ir::Spot> list(call.result());
    // The list is often full long before the last key, so each round sorts only the next few.
    std::ptrdiff_t round = 2 * static_cast<std::ptrdiff_t>(call.result().size.height);
    for (auto next = keys.begin(); next != keys.end() && !list.is_full(); round *= 4) {
        const auto end = next + std::min(round, keys.end() - next);
        std::nth_element(next, end, keys.end());
        std::sort(next, end);
        for (; next != end && !list.is_full(); ++next) {
            const ir::Spot spot = ranking.spot_of(*next, width);
            if (thins && kept.crowd(spot, ranking)) continue;
            if (thins) kept.cell_of(spot, ranking) = spot;
            list.add(spot);
        }
    }
    write_count(call.result(1), thins ? list.count() : std::ssize(keys));
}

}  // namespace pixfuse::cpu
