#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/loops/row_sums.cpp"
#include <hwy/foreach_target.h>

#include "cpu/loops/lanes-inl.hpp"
#include "cpu/loops/row_sums.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixfuse::cpu::HWY_NAMESPACE {
namespace {

template <ir::RowSum kind>
bool sum_rows(const std::uint32_t* query, const std::uint32_t* group, int words, float bound, float* sums) {
    constexpr int at_once = 4;
    const hn::CappedTag<float, group_candidates / at_once> d;
    const hn::RebindToUnsigned<decltype(d)> bits;
    const hn::RebindToSigned<decltype(d)> whole;
    const std::size_t lanes = hn::Lanes(d);
    auto is_near = hn::FirstN(d, 0);
    for (std::size_t first = 0; first < group_candidates; first += at_once * lanes) {
        hn::Vec<decltype(d)> totals[at_once];
        PIXFUSE_UNROLLED
        for (auto& total : totals) total = hn::Zero(d);
        const std::uint32_t* others = group + first;
        for (int word = 0; word < words; ++word, others += group_candidates) {
            const auto own = hn::Set(bits, query[word]);
            PIXFUSE_UNROLLED
            for (int v = 0; v < at_once; ++v) {
                const auto other = hn::LoadU(bits, others + v * lanes);
                if constexpr (kind == ir::RowSum::bits || kind == ir::RowSum::bit_pairs) {
                    auto differing = own ^ other;
                    if constexpr (kind == ir::RowSum::bit_pairs)
                        differing = (differing | hn::ShiftRight<1>(differing)) & hn::Set(bits, 0x55555555);
                    totals[v] += hn::ConvertTo(d, hn::BitCast(whole, hn::PopulationCount(differing)));
                } else {
                    const auto difference = hn::BitCast(d, own) - hn::BitCast(d, other);
                    totals[v] += kind == ir::RowSum::squares ? difference * difference : hn::Abs(difference);
                }
            }
        }
        PIXFUSE_UNROLLED
        for (int v = 0; v < at_once; ++v) {
            hn::StoreU(totals[v], d, sums + first + v * lanes);
            is_near = hn::Or(is_near, totals[v] <= hn::Set(d, bound));
        }
    }
    return !hn::AllFalse(d, is_near);
}

RowSumLoop row_sums_of(ir::RowSum kind) {
    constexpr RowSumLoop loops[] = {sum_rows<ir::RowSum::squares>, sum_rows<ir::RowSum::absolutes>,
                                    sum_rows<ir::RowSum::bits>, sum_rows<ir::RowSum::bit_pairs>};
    return loops[static_cast<int>(kind)];
}

}  // namespace
}  // namespace pixfuse::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixfuse::cpu {

HWY_EXPORT(row_sums_of);

RowSumLoop row_sum_loop(ir::RowSum kind) {
    return HWY_DYNAMIC_DISPATCH(row_sums_of)(kind);
}

}  // namespace pixfuse::cpu
#endif
