#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/loops/rays.cpp"
#include <hwy/foreach_target.h>

#include "cpu/loops/lanes-inl.hpp"
#include "cpu/loops/rays.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixfuse::cpu::HWY_NAMESPACE {
namespace {

/// Each lane casts from one spot. Neighbours along an edge then vote in the same cache lines at each radius.
class RayCaster {
public:
    HWY_INLINE RayCaster(const ir::Radii& radii, const detail::View& votes, int top, int bottom)
        : radii_(radii), votes_(votes), top_(top), bottom_(bottom) {}

    void cast(std::span<const ir::Spot> spots, const detail::View& gradients) {
        const Tag<float> d;
        for (std::size_t first = 0; first < spots.size(); first += lanes) {
            // Spare lanes have no gradient, and so no place.
            HWY_ALIGN float parts[4][lanes]{};
            for (std::size_t i = first; i < std::min(first + lanes, spots.size()); ++i) {
                const ir::Direction gradient = gradients.row<ir::Direction>(spots[i].y)[spots[i].x];
                parts[0][i - first] = static_cast<float>(spots[i].x);
                parts[1][i - first] = static_cast<float>(spots[i].y);
                parts[2][i - first] = gradient.x;
                parts[3][i - first] = gradient.y;
                if (i + lanes < spots.size())
                    __builtin_prefetch(gradients.row<ir::Direction>(spots[i + lanes].y) + spots[i + lanes].x);
            }
            const Places from{hn::Load(d, parts[0]), hn::Load(d, parts[1])};
            const auto dx = hn::Load(d, parts[2]), dy = hn::Load(d, parts[3]);
            const auto length = hn::Sqrt(hn::Add(hn::Mul(dx, dx), hn::Mul(dy, dy)));
            cast_one_way(from, {hn::Div(dx, length), hn::Div(dy, length)});
            cast_one_way(from, {hn::Div(hn::Neg(dx), length), hn::Div(hn::Neg(dy), length)});
        }
        add_listed(count_);
    }

private:
    static constexpr std::size_t lanes = hn::MaxLanes(Tag<float>());
    static constexpr std::size_t most_listed = 512;

    struct Places {
        Vector<float> x;
        Vector<float> y;
    };

    HWY_INLINE void cast_one_way(Places from, Places way) {
        const Tag<float> d;
        const Tag<std::int32_t> cells;
        const auto scale = hn::Set(d, radii_.cells_per_pixel);
        const auto across = hn::Set(d, static_cast<float>(votes_.size.width));
        const auto down = hn::Set(d, static_cast<float>(votes_.size.height));
        const auto step = hn::Set(cells, static_cast<int>(votes_.step / sizeof(int)));
        const auto above = hn::Set(cells, top_ - 1), below = hn::Set(cells, bottom_);
        auto is_inside = hn::FirstN(d, lanes);
        std::size_t count = count_;  // A copy, as each store to the list might change the member.
        for (int radius = radii_.least, last = radii_.greatest; radius <= last; ++radius) {
            const auto away = hn::Set(d, static_cast<float>(radius));
            const auto x = hn::Mul(hn::Add(from.x, hn::Mul(away, way.x)), scale);
            const auto y = hn::Mul(hn::Add(from.y, hn::Mul(away, way.y)), scale);
            is_inside = hn::And(is_inside, hn::And(hn::And(hn::Ge(x, hn::Zero(d)), hn::Lt(x, across)),
                                                   hn::And(hn::Ge(y, hn::Zero(d)), hn::Lt(y, down))));
            if (hn::AllFalse(d, is_inside)) break;
            const auto row = hn::ConvertTo(cells, hn::IfThenElseZero(is_inside, y));
            const auto column = hn::ConvertTo(cells, hn::IfThenElseZero(is_inside, x));
            const auto is_own =
                hn::And(hn::RebindMask(cells, is_inside), hn::And(hn::Gt(row, above), hn::Lt(row, below)));
            hn::StoreU(hn::Compress(hn::Add(hn::Mul(row, step), column), is_own), cells, listed_ + count);
            count += hn::CountTrue(cells, is_own);
            if (count >= most_listed) add_listed(std::exchange(count, 0));
        }
        count_ = count;
    }

    HWY_INLINE void add_listed(std::size_t count) {
        int* const votes = votes_.row<int>(0);
#pragma GCC unroll 8
        for (const std::int32_t cell : std::span(listed_, count)) ++votes[cell];
    }

    ir::Radii radii_;
    detail::View votes_;
    int top_;
    int bottom_;
    std::size_t count_ = 0;
    std::int32_t listed_[most_listed + lanes]{};
};

void cast_from_spots(const ir::Radii& radii, std::span<const ir::Spot> spots, const detail::View& gradients,
                     const detail::View& votes, int top, int bottom) {
    RayCaster(radii, votes, top, bottom).cast(spots, gradients);
}

}  // namespace
}  // namespace pixfuse::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixfuse::cpu {

HWY_EXPORT(cast_from_spots);

void cast_rays(const ir::Radii& radii, std::span<const ir::Spot> spots, const detail::View& gradients,
               const detail::View& votes, int top, int bottom) {
    HWY_DYNAMIC_DISPATCH(cast_from_spots)(radii, spots, gradients, votes, top, bottom);
}

}  // namespace pixfuse::cpu
#endif
