#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/loops/mixtures.cpp"
#include <hwy/foreach_target.h>

#include <algorithm>

#include "cpu/loops/lanes-inl.hpp"
#include "cpu/loops/mixtures.hpp"

// The operations are in the order of ir/shared/mixtures.hpp, which gives the same bits.
HWY_BEFORE_NAMESPACE();
namespace pixfuse::cpu::HWY_NAMESPACE {
namespace {

using ModeTag = hn::CappedTag<float, 16>;

/// As ir::Fading::of(), where `gain` is the rate for the mode that is joined, and else 0.
HWY_INLINE hn::Vec<ModeTag> faded(hn::Vec<ModeTag> weight, const ir::Fading& fading, float gain) {
    const ModeTag d;
    const auto pruned = hn::Set(d, fading.pruned);
    const auto next = hn::Set(d, 1 - fading.rate) * weight - pruned + hn::Set(d, gain);
    return hn::IfThenElseZero(next >= pruned, next);
}

HWY_INLINE void store_where(hn::Mask<ModeTag> is_wanted, hn::Vec<ModeTag> value, float* place) {
    const ModeTag d;
    hn::StoreU(hn::IfThenElse(is_wanted, value, hn::LoadU(d, place)), d, place);
}

/// Gives all modes their new weights. `own` is the first one's, before they are scaled.
HWY_INLINE void weigh_anew(const MixtureRow& row, int x, hn::Mask<ModeTag> is_still, hn::Vec<ModeTag> own,
                           const ir::Fading& fading) {
    const ModeTag d;
    const auto for_later_modes = [&](const auto& visit) HWY_ATTR {
        auto has_mode = is_still;
        for (int mode = 1; mode < row.capacity; ++mode) {
            float* weights = row.field(mode, 0) + x;
            has_mode = hn::And(has_mode, hn::LoadU(d, weights) > hn::Zero(d));
            if (hn::AllFalse(d, has_mode)) return;
            visit(has_mode, faded(hn::LoadU(d, weights), fading, 0), weights);
        }
    };
    auto total = own;
    for_later_modes([&](auto has_mode, auto weight, float* /*place*/)
                        HWY_ATTR { total += hn::IfThenElseZero(has_mode, weight); });
    const auto scale = hn::Set(d, 1) / total;
    for_later_modes([&](auto has_mode, auto weight, float* place)
                        HWY_ATTR { store_where(has_mode, weight * scale, place); });
    store_where(is_still, own * scale, row.field(0, 0) + x);
}

template <int channels>
int learn_still(const MixtureRow& given, const ir::Mixture& mixture, const ir::Learning& learning,
                int* others) {
    const ModeTag d;
    const MixtureRow row = given;
    const int lanes = static_cast<int>(hn::Lanes(d));
    const ir::Fading fading{learning.rate, learning.rate * mixture.pruning};
    const auto away = [&](int x, int c) HWY_ATTR {
        return hn::LoadU(d, row.frame + std::ptrdiff_t{c} * row.width + x) -
               hn::LoadU(d, row.field(0, 1 + c) + x);
    };
    const auto threshold = hn::Set(d, std::min(mixture.threshold, mixture.joining_threshold));
    const auto least = hn::Set(d, learning.least_variance);
    const auto greatest = hn::Set(d, learning.greatest_variance);
    int count = 0;
    int x = 0;
    for (; x + lanes <= row.width && mixture.background_ratio > 0; x += lanes) {
        auto distance = hn::Zero(d);
        for (int c = 0; c < channels; ++c) distance += away(x, c) * away(x, c);
        const auto old_weight = hn::LoadU(d, row.field(0, 0) + x);
        const auto weight = faded(old_weight, fading, learning.rate);
        auto variance = hn::LoadU(d, row.field(0, 1 + channels) + x);
        const auto is_still =
            hn::And(hn::And(old_weight > hn::Zero(d), weight > hn::Zero(d)), distance < threshold * variance);

        const auto share = hn::Set(d, learning.rate) / weight;
        for (int c = 0; c < channels; ++c) {
            float* means = row.field(0, 1 + c) + x;
            store_where(is_still, hn::LoadU(d, means) + share * away(x, c), means);
        }
        variance += share * (distance - variance);
        variance = hn::IfThenElse(variance < least, least, variance);
        store_where(is_still, hn::IfThenElse(variance > greatest, greatest, variance),
                    row.field(0, 1 + channels) + x);
        weigh_anew(row, x, is_still, weight, fading);

        if (hn::AllTrue(d, is_still)) continue;
        std::uint8_t bits[8];
        hn::StoreMaskBits(d, is_still, bits);
        for (int lane = 0; lane < lanes; ++lane) {
            others[count] = x + lane;
            count += ~bits[lane / 8] >> lane % 8 & 1;
        }
    }
    while (x < row.width) others[count++] = x++;
    return count;
}

StillLoop still_loop_of(int channels) {
    return channels == 1 ? learn_still<1> : channels == 2 ? learn_still<2> : learn_still<3>;
}

}  // namespace
}  // namespace pixfuse::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixfuse::cpu {

HWY_EXPORT(still_loop_of);

StillLoop still_loop(int channels) {
    return HWY_DYNAMIC_DISPATCH(still_loop_of)(channels);
}

}  // namespace pixfuse::cpu
#endif
