#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/loops/relaxation.cpp"
#include <hwy/foreach_target.h>

#include <cmath>

#include "cpu/loops/lanes-inl.hpp"
#include "cpu/loops/relaxation.hpp"

// The operations are in the order of cuda/device/primitives/flow_tile.cuh, which gives the same bits.
HWY_BEFORE_NAMESPACE();
namespace pixfuse::cpu::HWY_NAMESPACE {
namespace {

using FlowTag = hn::CappedTag<float, FlowRow::margin>;

/// a * b + c, rounded once.
HWY_INLINE hn::Vec<FlowTag> fused(hn::Vec<FlowTag> a, hn::Vec<FlowTag> b, hn::Vec<FlowTag> c) {
    if constexpr (has_fma) return hn::MulAdd(a, b, c);
    const FlowTag d;
    float lanes[3][FlowRow::margin];
    hn::StoreU(a, d, lanes[0]);
    hn::StoreU(b, d, lanes[1]);
    hn::StoreU(c, d, lanes[2]);
    for (std::size_t i = 0; i < hn::Lanes(d); ++i)
        lanes[0][i] = std::fma(lanes[0][i], lanes[1][i], lanes[2][i]);
    return hn::LoadU(d, lanes[0]);
}

template <int components>
std::uint64_t move_flow(const ir::Relaxation& how, const FlowRow& own, const FlowRow& upper) {
    const FlowTag d;
    const hn::RebindToSigned<FlowTag> whole;
    const FlowRow row = own;
    const FlowRow above = upper;
    const int lanes = static_cast<int>(hn::Lanes(d));
    const auto longest = hn::Set(d, how.longest_step);
    const auto coupling = hn::Set(d, how.coupling);
    const auto lighting = hn::Set(d, how.lighting);
    const auto units_per_change = hn::Set(d, how.units_per_change);
    std::uint64_t units = 0;
    for (int x = 0; x < row.width; x += lanes) {
        const hn::Vec<FlowTag> g[3] = {hn::LoadU(d, row.plane(FlowRow::g_x) + x),
                                       hn::LoadU(d, row.plane(FlowRow::g_y) + x), lighting};
        auto residual = hn::LoadU(d, row.plane(FlowRow::offset) + x);
        PIXFUSE_UNROLLED
        for (int c = 0; c < components; ++c) residual = fused(g[c], hn::LoadU(d, row.u(c) + x), residual);
        const auto step = hn::Min(
            hn::Max(residual * hn::LoadU(d, row.plane(FlowRow::per_texture) + x), hn::Neg(longest)), longest);
        auto squares = hn::Zero(d);
        PIXFUSE_UNROLLED
        for (int c = 0; c < components; ++c) {
            const auto divergence = (hn::LoadU(d, row.p(c, 0) + x) - hn::LoadU(d, row.p(c, 0) + x - 1)) +
                                    (hn::LoadU(d, row.p(c, 1) + x) - hn::LoadU(d, above.p(c, 1) + x));
            const auto change = fused(coupling, divergence, hn::Neg(g[c] * step));
            hn::StoreU(hn::LoadU(d, row.u(c) + x) + change, d, row.u(c) + x);
            squares = fused(change, change, squares);
        }
        // Past the width nothing changes. The units of 16 lanes fit 31 bits.
        const auto counted = hn::Min(squares * units_per_change, hn::Set(d, ir::Relaxation::most_units));
        units += hn::GetLane(hn::SumOfLanes(whole, hn::ConvertTo(whole, counted)));
    }
    return units;
}

template <int components>
void move_duals(const ir::Relaxation& how, const FlowRow& own, const FlowRow& lower) {
    const FlowTag d;
    const FlowRow row = own;
    const FlowRow below = lower;
    const int lanes = static_cast<int>(hn::Lanes(d));
    const auto one = hn::Set(d, 1);
    const auto rate = hn::Set(d, how.dual_step);
    const auto least_roughness = hn::Set(d, ir::Relaxation::least_roughness);
    for (int x = 0; x < row.width; x += lanes) {
        const auto has_right = hn::FirstN(d, std::min(row.width - 1 - x, lanes));
        PIXFUSE_UNROLLED
        for (int c = 0; c < components; ++c) {
            const auto u = hn::LoadU(d, row.u(c) + x);
            const auto across = hn::IfThenElseZero(has_right, hn::LoadU(d, row.u(c) + x + 1) - u);
            const auto down = hn::LoadU(d, below.u(c) + x) - u;
            const auto roughness = fused(across, across, fused(down, down, least_roughness));
            const auto shrink = one / fused(rate, hn::Sqrt(roughness), one);
            hn::StoreU(fused(rate, across, hn::LoadU(d, row.p(c, 0) + x)) * shrink, d, row.p(c, 0) + x);
            hn::StoreU(fused(rate, down, hn::LoadU(d, row.p(c, 1) + x)) * shrink, d, row.p(c, 1) + x);
        }
    }
}

RelaxationLoops relaxation_of(int components) {
    return components == 2 ? RelaxationLoops{move_flow<2>, move_duals<2>}
                           : RelaxationLoops{move_flow<3>, move_duals<3>};
}

}  // namespace
}  // namespace pixfuse::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixfuse::cpu {

HWY_EXPORT(relaxation_of);

RelaxationLoops relaxation_loops(int components) {
    return HWY_DYNAMIC_DISPATCH(relaxation_of)(components);
}

}  // namespace pixfuse::cpu
#endif
