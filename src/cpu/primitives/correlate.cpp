#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/primitives/correlate.cpp"
#include <hwy/foreach_target.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstring>
#include <numbers>

#include "core/parallel.hpp"
#include "cpu/loops/blocks.hpp"
#include "cpu/loops/lanes-inl.hpp"
#include "cpu/primitives/primitives.hpp"
#include "cpu/row_buffer.hpp"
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
                 std::span<T> tile) {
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

/// One thread's memory for a BlockPair.
template <class T>
struct BlockRoom {
    BlockRoom(Size size, std::span<const std::complex<T>> turns)
        : memory(4 * size.area() + 2 * shortest_block_side * turns.size()),
          pair{size,
               {&memory[0], &memory[size.area()]},
               turns,
               &memory[2 * size.area()],
               &memory[4 * size.area()]} {}

    RowBuffer<T> memory;
    BlockPair<T> pair;
};

/// Its rectangles are of the result's elements.
template <class T>
class Correlator {
public:
    explicit Correlator(const detail::PrimitiveCall& call)
        : image_(call.operand(0)),
          estimate_(call.operand(2)),
          target_(call.result()),
          how_(call.payload.as<ir::Correlation>()),
          taps_(call.operand(1).size) {
        for (int y = 0; y < taps_.height; ++y) {
            const T* row = call.operand(1).row<T>(y);
            weights_.insert(weights_.end(), row, row + taps_.width);
        }
        if (how_.flipped) std::reverse(weights_.begin(), weights_.end());
    }

    void run() const { how_.by_blocks ? by_blocks() : by_tiles(); }

private:
    std::int64_t count_of(Size tile) const {
        return detail::divide_up<std::int64_t>(target_.row_elements(), tile.width) *
               detail::divide_up(target_.size.height, tile.height);
    }

    /// In row order. Past the last it is empty.
    Rect part_at(std::int64_t index, Size tile) const {
        if (index >= count_of(tile)) return {};
        const int across = detail::divide_up(target_.row_elements(), tile.width);
        const int left = static_cast<int>(index % across) * tile.width;
        const int top = static_cast<int>(index / across) * tile.height;
        return {left, top, std::min(tile.width, target_.row_elements() - left),
                std::min(tile.height, target_.size.height - top)};
    }

    void gather(Rect part, std::int64_t pitch, std::span<T> tile) const {
        gather_tile(image_, part.x - std::int64_t{how_.left} * image_.type.channels,
                    std::int64_t{part.y} - how_.top, pitch, tile);
    }

    /// Copies sums that start at `first`, and tells whether they are finite.
    bool accept(Rect part, const T* first, std::size_t pitch) const {
        for (int y = 0; y < part.height; ++y) {
            if (!copy_finite(first + y * pitch, part.width, target_.row<T>(part.y + y) + part.x))
                return false;
        }
        return true;
    }

    bool accept_estimate(Rect part) const {
        const T* row = estimate_.row<T>(std::int64_t{part.y} + taps_.height - 1 - how_.top);
        return accept(part, row + part.x + std::int64_t{taps_.width - 1 - how_.left} * image_.type.channels,
                      estimate_.step / sizeof(T));
    }

    /// Of up to tile_elements in a row.
    void sum_directly(Rect part, std::vector<T>& tile) const {
        const auto filter_one_row =
            std::ssize(weights_) > ir::taps_per_partial_sum ? filter_row<T, true> : filter_row<T, false>;
        const std::int64_t channels = image_.type.channels;
        const auto padded = detail::round_up<std::int64_t>(part.width, vectors_at_once * hn::Lanes(Tag<T>()));
        const std::int64_t pitch = padded + (taps_.width - 1) * channels;
        tile.resize(pitch * (part.height + taps_.height - 1));
        gather(part, pitch, tile);
        std::array<T, tile_elements> row{};
        for (int y = 0; y < part.height; ++y) {
            T* out = target_.row<T>(part.y + y) + part.x;
            filter_one_row(&tile[y * pitch], pitch, channels, weights_.data(), taps_,
                           padded == part.width ? out : row.data(), part.width);
            if (padded != part.width) std::copy_n(row.begin(), part.width, out);
        }
    }

    void by_tiles() const {
        constexpr Size size{tile_elements, tile_rows};
        const std::size_t cost = target_.bytes() * (2 + weights_.size() / 8);
        detail::parallel_for(count_of(size), cost, [&](std::int64_t first, std::int64_t last) {
            std::vector<T> tile;
            for (std::int64_t index = first; index < last; ++index) {
                const Rect part = part_at(index, size);
                if (estimate_.data == nullptr || !accept_estimate(part)) sum_directly(part, tile);
            }
        });
    }

    /// The sums of at least half of it don't wrap around.
    static int block_side(int taps, int sums) {
        const auto wanted = static_cast<unsigned>(taps - 1 + std::min(sums, std::max(2 * (taps - 1), 32)));
        return std::clamp(static_cast<int>(std::bit_ceil(wanted)), shortest_block_side, tile_elements);
    }

    static std::vector<std::complex<T>> turns_of(int count) {
        std::vector<std::complex<T>> turns(count);
        for (int k = 0; k < count; ++k)
            turns[k] = std::complex<T>(std::polar(1.0, -2 * std::numbers::pi * k / count));
        return turns;
    }

    void by_blocks() const {
        const Size size{block_side(taps_.width, target_.size.width),
                        block_side(taps_.height, target_.size.height)};
        const Size kept{size.width - taps_.width + 1, size.height - taps_.height + 1};
        const BlockLoops<T> loops = block_loops(T{});
        const std::vector turns = turns_of(std::max(size.width, size.height));
        const BlockRoom<T> kernel(size, turns);
        for (std::size_t i = 0; i < weights_.size(); ++i)
            kernel.pair.parts[0][i / taps_.width * size.width + i % taps_.width] =
                weights_[i] / static_cast<T>(size.area());
        loops.transform(kernel.pair);

        const std::int64_t pairs = (count_of(kept) + 1) / 2;
        std::atomic<std::int64_t> taken = 0;
        detail::parallel_for(
            std::min<std::int64_t>(pairs, detail::thread_count()), 16 * target_.bytes(),
            [&](std::int64_t /*first*/, std::int64_t /*last*/) {
                if (taken >= pairs) return;
                const BlockRoom<T> room(size, turns);
                std::vector<T> tile;
                for (std::int64_t index = taken++; index < pairs; index = taken++) {
                    const std::array parts{part_at(2 * index, kept), part_at(2 * index + 1, kept)};
                    for (const int i : {0, 1})
                        gather(parts[parts[i].width > 0 ? i : 0], size.width,
                               std::span(room.pair.parts[i], size.area()));
                    loops.correlate(room.pair, kernel.pair.spectrum);
                    for (const int i : {0, 1}) {
                        if (!accept(parts[i], room.pair.parts[i], size.width)) sum_directly(parts[i], tile);
                    }
                }
            });
    }

    const View& image_;
    const View& estimate_;
    const View& target_;
    ir::Correlation how_;
    Size taps_;
    std::vector<T> weights_;
};

void run_correlate(const detail::PrimitiveCall& call) {
    call.result().type.depth == Depth::f32 ? Correlator<float>(call).run() : Correlator<double>(call).run();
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
