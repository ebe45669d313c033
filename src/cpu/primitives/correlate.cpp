#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/primitives/correlate.cpp"
#include <hwy/foreach_target.h>

#include <algorithm>
#include <cstring>

#include "core/parallel.hpp"
#include "cpu/loops/lanes-inl.hpp"
#include "cpu/primitives/primitives.hpp"
#include "ir/shared/correlation.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixfuse::cpu::HWY_NAMESPACE {
namespace {

using detail::View;

constexpr int tile_rows = 64;
constexpr int tile_elements = 512;
constexpr std::size_t vectors_at_once = 8;

/// Copies the part of the image that starts at element `left` of row `top`, with zeros for what is outside.
template <class T>
void gather_tile(const View& image, std::int64_t left, std::int64_t top, std::int64_t pitch,
                 std::vector<T>& tile) {
    const std::int64_t first = std::max<std::int64_t>(left, 0);
    const std::int64_t last = std::min<std::int64_t>(left + pitch, image.row_elements());
    const std::int64_t bottom = std::min<std::int64_t>(top + std::ssize(tile) / pitch, image.size.height);
    if (first > left || last < left + pitch || top < 0 || bottom < top + std::ssize(tile) / pitch)
        std::fill(tile.begin(), tile.end(), T{0});
    for (std::int64_t y = std::max<std::int64_t>(top, 0); y < bottom && first < last; ++y) {
        std::copy(image.row<T>(y) + first, image.row<T>(y) + last, &tile[(y - top) * pitch + first - left]);
    }
}

template <class T>
HWY_INLINE auto is_finite(Vector<T> x) {
    return hn::Le(hn::Abs(x), hn::Set(Tag<T>(), std::numeric_limits<T>::max()));
}

/// Adds a partial sum to the total, and leaves in it what that addition rounded away.
template <class T>
HWY_INLINE void carry_over(Vector<T>& sum, Vector<T>& total) {
    const auto larger = hn::Add(total, sum);
    const auto lost = hn::Sub(sum, hn::Sub(larger, total));
    // Beside an infinite total the loss is infinite or NaN, and would turn the total into NaN.
    sum = hn::IfThenElseZero(is_finite<T>(lost), lost);
    total = larger;
}

/// Fills `out` to a multiple of vectors_at_once vectors, which stay in registers over all the taps. A kernel
/// with more taps than one partial sum takes is `compensated`.
template <class T, bool compensated>
void filter_row(const T* in, std::size_t pitch, std::size_t channels, const T* weights, Size taps, T* out,
                std::size_t count) {
    const Tag<T> d;
    const std::size_t lanes = hn::Lanes(d);
    for (std::size_t x = 0; x < count; x += vectors_at_once * lanes) {
        Vector<T> sums[vectors_at_once];
        Vector<T> totals[vectors_at_once];
        PIXFUSE_UNROLLED
        for (std::size_t v = 0; v < vectors_at_once; ++v) sums[v] = totals[v] = hn::Zero(d);
        const T* weight = weights;
        for (int j = 0; j < taps.height; ++j) {
            const T* pixels = in + j * pitch + x;
            for (int i = 0; i < taps.width; ++i, pixels += channels) {
                const auto factor = hn::Set(d, *weight++);
                PIXFUSE_UNROLLED
                for (std::size_t v = 0; v < vectors_at_once; ++v)
                    sums[v] = hn::MulAdd(factor, hn::LoadU(d, pixels + v * lanes), sums[v]);
                if (!compensated || HWY_LIKELY((weight - weights) % ir::taps_per_partial_sum != 0)) continue;
                PIXFUSE_UNROLLED
                for (std::size_t v = 0; v < vectors_at_once; ++v) carry_over<T>(sums[v], totals[v]);
            }
        }
        PIXFUSE_UNROLLED
        for (std::size_t v = 0; v < vectors_at_once; ++v)
            hn::StoreU(compensated ? hn::Add(totals[v], sums[v]) : sums[v], d, out + x + v * lanes);
    }
}

/// Tells whether all the elements are finite.
template <class T>
bool copy_finite(const T* in, std::size_t count, T* out) {
    const Tag<T> d;
    auto finite = is_finite<T>(hn::Zero(d));
    std::size_t x = 0;
    for (; x + hn::Lanes(d) <= count; x += hn::Lanes(d)) {
        const auto values = hn::LoadU(d, in + x);
        finite = hn::And(finite, is_finite<T>(values));
        hn::StoreU(values, d, out + x);
    }
    std::copy(in + x, in + count, out + x);
    return hn::AllTrue(d, finite) &&
           std::all_of(in + x, in + count, [](T value) { return std::isfinite(value); });
}

template <class T>
void filter(const View& image, const View& kernel, const View& estimate, const View& target,
            ir::Correlation how) {
    std::vector<T> weights;
    for (int y = 0; y < kernel.size.height; ++y)
        weights.insert(weights.end(), kernel.row<T>(y), kernel.row<T>(y) + kernel.size.width);
    if (how.flipped) std::reverse(weights.begin(), weights.end());
    const auto filter_one_row =
        std::ssize(weights) > ir::taps_per_partial_sum ? filter_row<T, true> : filter_row<T, false>;

    const std::int64_t channels = image.type.channels;
    const std::int64_t across = detail::divide_up(target.row_elements(), tile_elements);
    const std::int64_t tiles = across * detail::divide_up(target.size.height, tile_rows);
    const auto accept_estimate = [&](std::int64_t left, std::int64_t top, std::size_t count,
                                     std::int64_t rows) {
        const std::int64_t column = left + (kernel.size.width - 1 - how.left) * channels;
        const std::int64_t first_row = kernel.size.height - 1 - how.top;
        for (std::int64_t y = top; y < top + rows; ++y) {
            if (!copy_finite(estimate.row<T>(first_row + y) + column, count, target.row<T>(y) + left))
                return false;
        }
        return true;
    };
    detail::parallel_for(
        tiles, target.bytes() * (2 + weights.size() / 8), [&](std::int64_t first, std::int64_t last) {
            std::vector<T> tile;
            std::array<T, tile_elements> row{};
            for (std::int64_t index = first; index < last; ++index) {
                const std::int64_t left = index % across * tile_elements;
                const std::int64_t top = index / across * tile_rows;
                const auto count = std::min<std::size_t>(tile_elements, target.row_elements() - left);
                const auto rows = std::min<std::int64_t>(tile_rows, target.size.height - top);
                if (estimate.data != nullptr && accept_estimate(left, top, count, rows)) continue;
                const auto padded =
                    static_cast<std::int64_t>(detail::round_up(count, vectors_at_once * hn::Lanes(Tag<T>())));
                const std::int64_t pitch = padded + (kernel.size.width - 1) * channels;
                tile.resize(pitch * (rows + kernel.size.height - 1));
                gather_tile(image, left - how.left * channels, top - how.top, pitch, tile);
                for (std::int64_t y = 0; y < rows; ++y) {
                    T* out = target.row<T>(top + y) + left;
                    const bool fits = static_cast<std::size_t>(padded) == count;
                    filter_one_row(&tile[y * pitch], pitch, channels, weights.data(), kernel.size,
                                   fits ? out : row.data(), count);
                    if (!fits) std::copy_n(row.begin(), count, out);
                }
            }
        });
}

void run_correlate(const detail::PrimitiveCall& call) {
    const auto run = call.result().type.depth == Depth::f32 ? filter<float> : filter<double>;
    run(call.operand(0), call.operand(1), call.operand(2), call.result(), call.payload.as<ir::Correlation>());
}

}  // namespace
}  // namespace pixfuse::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixfuse::cpu {

HWY_EXPORT(run_correlate);

void correlate(const detail::PrimitiveCall& call) {
    HWY_DYNAMIC_DISPATCH(run_correlate)(call);
}

}  // namespace pixfuse::cpu
#endif
