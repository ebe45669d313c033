#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/loops/stereo.cpp"
#include <hwy/foreach_target.h>

#include <algorithm>
#include <array>

#include "cpu/loops/lanes-inl.hpp"
#include "cpu/loops/stereo.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixfuse::cpu::HWY_NAMESPACE {
namespace {

// Each is as wide as what the number of disparities is a multiple of.
using BlockTag = hn::CappedTag<std::int32_t, 8>;
template <class T>
using PathTag = hn::CappedTag<T, 32>;

template <class D>
HWY_INLINE int lanes_of(D d) {
    return static_cast<int>(hn::Lanes(d));
}

template <class D>
HWY_INLINE int least_of(D d, const hn::TFromD<D>* values, int count) {
    auto least = hn::LoadU(d, values);
    for (int i = lanes_of(d); i < count; i += lanes_of(d)) least = hn::Min(least, hn::LoadU(d, values + i));
    return hn::GetLane(hn::MinOfLanes(d, least));
}

/// The least of those that are more than 1 from `best`, which it raises, and its neighbours too.
template <class D, class T>
HWY_INLINE int rival_of(D d, T* values, int count, int best) {
    std::fill(values + std::max(best - 1, 0), values + std::min(best + 2, count), hwy::LimitsMax<T>());
    return least_of(d, values, count);
}

void add_squares(const std::uint8_t* left, const std::uint8_t* mirrored, int first, int width,
                 int disparities, int sign, std::int32_t* columns) {
    const BlockTag d;
    const hn::Rebind<std::uint8_t, BlockTag> bytes;
    for (int x = first; x < width; ++x, columns += disparities) {
        const auto own = hn::Set(d, left[x]);
        for (int i = 0; i < disparities; i += lanes_of(d)) {
            const auto difference = own - hn::PromoteTo(d, hn::LoadU(bytes, mirrored - x + i));
            const auto sum = hn::LoadU(d, columns + i);
            const auto square = difference * difference;
            hn::StoreU(sign > 0 ? sum + square : sum - square, d, columns + i);
        }
    }
}

void choose_blocks(const ir::BlockSearch& search, const std::int32_t* columns, int count, std::int16_t* out) {
    const BlockTag d;
    const int disparities = search.disparities;
    // Of the block without its last column, and of all of it.
    std::array<std::int32_t, 1 << ir::disparity_bits> partial{};
    std::array<std::int32_t, 1 << ir::disparity_bits> costs{};
    const std::int32_t* entering = columns;
    for (int column = 0; column < 2 * search.radius; ++column) {
        for (int i = 0; i < disparities; ++i) partial[i] += *entering++;
    }
    for (int x = 0; x < count; ++x, columns += disparities, entering += disparities) {
        auto least = hn::Set(d, INT32_MAX);
        auto where = hn::Zero(d);
        for (int i = 0; i < disparities; i += lanes_of(d)) {
            const auto cost = hn::LoadU(d, &partial[i]) + hn::LoadU(d, entering + i);
            hn::StoreU(cost, d, &costs[i]);
            hn::StoreU(cost - hn::LoadU(d, columns + i), d, &partial[i]);
            where = hn::IfThenElse(cost < least, hn::Set(d, i), where);
            least = hn::Min(least, cost);
        }
        const auto lowest = hn::MinOfLanes(d, least);
        const int best = hn::GetLane(hn::MinOfLanes(
            d, hn::IfThenElse(least == lowest, where + hn::Iota(d, 0), hn::Set(d, INT32_MAX))));
        const bool is_found =
            search.uniqueness == 0 ||
            search.is_unique(hn::GetLane(lowest), rival_of(d, costs.data(), disparities, best));
        out[x] = static_cast<std::int16_t>(is_found ? best : ir::no_disparity);
    }
}

void compare_codes(const std::uint32_t* left, const std::uint32_t* mirrored, int width, int disparities,
                   std::uint8_t* costs) {
    const PathTag<std::uint32_t> d;
    const hn::Rebind<std::uint8_t, decltype(d)> bytes;
    for (int x = 0; x < width; ++x, costs += disparities) {
        const auto own = hn::Set(d, left[x]);
        for (int i = 0; i < disparities; i += lanes_of(d))
            hn::StoreU(hn::U8FromU32(hn::PopulationCount(own ^ hn::LoadU(d, mirrored - x + i))), bytes,
                       costs + i);
    }
}

int extend_path(const ir::PathSearch& search, const std::uint16_t* earlier, int least,
                const std::uint8_t* costs, std::uint16_t* sums, std::uint16_t* totals, bool is_first) {
    const PathTag<std::uint16_t> d;
    const hn::Rebind<std::uint8_t, decltype(d)> bytes;
    const auto floor = hn::Set(d, least);
    const auto step = hn::Set(d, search.step_penalty);
    const auto jump = hn::Set(d, least + search.jump_penalty);
    const int disparities = search.disparities;
    auto lowest = hn::Set(d, UINT16_MAX);
    for (int i = 0; i < disparities; i += lanes_of(d)) {
        const auto beside = hn::Min(hn::LoadU(d, earlier + i - 1), hn::LoadU(d, earlier + i + 1)) + step;
        const auto sum = hn::PromoteTo(d, hn::LoadU(bytes, costs + i)) +
                         (hn::Min(hn::Min(hn::LoadU(d, earlier + i), beside), jump) - floor);
        hn::StoreU(sum, d, sums + i);
        hn::StoreU(is_first ? sum : sum + hn::LoadU(d, totals + i), d, totals + i);
        lowest = hn::Min(lowest, sum);
    }
    return hn::GetLane(hn::MinOfLanes(d, lowest));
}

int choose_path(const ir::PathSearch& search, std::uint16_t* totals, std::int32_t* of_right) {
    const PathTag<std::int32_t> d;
    const hn::Rebind<std::uint16_t, decltype(d)> halves;
    const int disparities = search.disparities;
    auto least = hn::Set(d, INT32_MAX);
    auto indices = hn::Iota(d, 0);
    for (int i = 0; i < disparities; i += lanes_of(d), indices += hn::Set(d, lanes_of(d))) {
        const auto ranked =
            hn::ShiftLeft<ir::disparity_bits>(hn::PromoteTo(d, hn::LoadU(halves, totals + i))) | indices;
        hn::StoreU(hn::Min(hn::LoadU(d, of_right + i), ranked), d, of_right + i);
        least = hn::Min(least, ranked);
    }
    const int best = ir::disparity_of(hn::GetLane(hn::MinOfLanes(d, least)));
    const std::array<int, 3> around{totals[std::max(best - 1, 0)], totals[best],
                                    totals[std::min(best + 1, disparities - 1)]};
    return search.sixteenths(best, around[1], around[0], around[2],
                             rival_of(PathTag<std::uint16_t>(), totals, disparities, best));
}

StereoLoops stereo_table() {
    return {add_squares, choose_blocks, compare_codes, extend_path, choose_path};
}

}  // namespace
}  // namespace pixfuse::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixfuse::cpu {

HWY_EXPORT(stereo_table);

StereoLoops stereo_loops() {
    return HWY_DYNAMIC_DISPATCH(stereo_table)();
}

}  // namespace pixfuse::cpu
#endif
