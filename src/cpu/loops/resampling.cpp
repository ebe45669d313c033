#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/loops/resampling.cpp"
#include <hwy/foreach_target.h>

#include <algorithm>

#include "cpu/loops/lanes-inl.hpp"
#include "cpu/loops/resampling.hpp"
#include "ir/shared/stencils.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixfuse::cpu::HWY_NAMESPACE {
namespace {

template <class T>
using GroupTag = hn::CappedTag<T, rows_at_once>;
template <class T>
constexpr std::size_t group_lanes = hn::MaxLanes(GroupTag<T>());
template <class T>
constexpr bool turns_in_registers = !is_portable && sizeof(T) == 4;

/// Of 4 or 8 lanes of 32 bits.
template <class D, std::size_t side>
HWY_INLINE void transpose_square(D d, hn::Vec<D> (&v)[side]) {
    PIXFUSE_UNROLLED
    for (std::size_t k = 0; k < side; k += 4) {
        const auto even_low = InterleaveLower(d, v[k], v[k + 2]);
        const auto odd_low = InterleaveLower(d, v[k + 1], v[k + 3]);
        const auto even_high = InterleaveUpper(d, v[k], v[k + 2]);
        const auto odd_high = InterleaveUpper(d, v[k + 1], v[k + 3]);
        v[k] = InterleaveLower(d, even_low, odd_low);
        v[k + 1] = InterleaveUpper(d, even_low, odd_low);
        v[k + 2] = InterleaveLower(d, even_high, odd_high);
        v[k + 3] = InterleaveUpper(d, even_high, odd_high);
    }
    PIXFUSE_UNROLLED
    for (std::size_t k = 0; k + 4 < side; ++k) {
        const auto lower = ConcatLowerLower(d, v[k + 4], v[k]);
        v[k + 4] = ConcatUpperUpper(d, v[k + 4], v[k]);
        v[k] = lower;
    }
}

/// Bytes are turned four to a word, and parted afterwards.
template <class Element, class T>
void take_columns(const Stretch<T>& stretch, const RowGroup<const Element>& rows) {
    const std::size_t first = stretch.first;
    const std::size_t count = stretch.elements;
    T* const columns = stretch.columns;
    std::size_t i = 0;
    if constexpr (turns_in_registers<T>) {
        constexpr std::size_t lanes = group_lanes<T>;
        constexpr std::size_t per_word = sizeof(std::int32_t) / sizeof(Element);
        const GroupTag<T> d;
        const hn::RebindToSigned<decltype(d)> words;
        const hn::Repartition<Element, decltype(d)> elements;
        for (; i + lanes * per_word <= count; i += lanes * per_word) {
            for (std::size_t top = 0; top < rows_at_once; top += lanes) {
                hn::Vec<decltype(d)> square[lanes];
                PIXFUSE_UNROLLED
                for (std::size_t k = 0; k < lanes; ++k) {
                    __builtin_prefetch(rows[top + k] + first + i + usual_prefetch_bytes / rows_at_once);
                    square[k] = hn::BitCast(d, hn::LoadU(elements, rows[top + k] + first + i));
                }
                transpose_square(d, square);
                PIXFUSE_UNROLLED
                for (std::size_t k = 0; k < lanes; ++k) {
                    T* const out = columns + (i + k * per_word) * rows_at_once + top;
                    if constexpr (per_word == 1) hn::StoreU(square[k], d, out);
                    PIXFUSE_UNROLLED
                    for (int byte = 0; byte < 4 && per_word > 1; ++byte)
                        hn::StoreU(element_in_words<Element>(d, hn::BitCast(words, square[k]), byte), d,
                                   out + byte * rows_at_once);
                }
            }
        }
    }
    for (; i < count; ++i) {
        for (int row = 0; row < rows_at_once; ++row) columns[i * rows_at_once + row] = rows[row][first + i];
    }
}

/// One channel of `at_once` pixels, whose taps start at `taps`.
template <bool guarded, std::size_t at_once, class T>
HWY_INLINE void blend_channel(const typename Stretch<T>::Tap* taps, std::size_t count, const T* columns,
                              T* sums, std::size_t stride) {
    if constexpr (has_fma) {
        const GroupTag<T> d;
        for (std::size_t top = 0; top < rows_at_once; top += hn::Lanes(d)) {
            BlendedLanes<GroupTag<T>, guarded> blends[at_once];
            for (std::size_t tap = 0; tap < count; ++tap) {
                PIXFUSE_UNROLLED
                for (std::size_t p = 0; p < at_once; ++p) {
                    const auto [offset, weight] = taps[p * count + tap];
                    blends[p].add(hn::Set(d, weight), hn::LoadU(d, columns + offset + top));
                }
            }
            PIXFUSE_UNROLLED
            for (std::size_t p = 0; p < at_once; ++p)
                hn::StoreU(blends[p].result(), d, sums + p * stride + top);
        }
    } else {
        for (std::size_t i = 0; i < at_once * rows_at_once; ++i) {
            const std::size_t p = i / rows_at_once;
            ir::Blend<T, guarded> blend;
            for (const auto [offset, weight] : std::span(taps + p * count, count))
                blend.add(weight, columns[offset + i % rows_at_once]);
            sums[p * stride + i % rows_at_once] = blend.result();
        }
    }
}

template <bool guarded, class T>
void blend_columns(const Stretch<T> stretch) {
    constexpr std::size_t at_once = guarded ? 2 : 4;
    const std::size_t stride = std::size_t{rows_at_once} * stretch.channels;
    for (std::size_t p = 0; p < stretch.pixels; p += at_once) {
        for (std::size_t lane = 0; lane < stride; lane += rows_at_once)
            blend_channel<guarded, at_once>(stretch.taps + p * stretch.taps_per_pixel, stretch.taps_per_pixel,
                                            stretch.columns + lane, stretch.sums + p * stride + lane, stride);
    }
}

template <class T>
void blend_stretch(const Stretch<T>& stretch, bool guarded, const RowGroup<T>& out, std::size_t first) {
    guarded ? blend_columns<true>(stretch) : blend_columns<false>(stretch);
    const RowGroup<T> rows = out;
    const T* const sums = stretch.sums;
    const std::size_t count = stretch.pixels * stretch.channels;
    if constexpr (turns_in_registers<T>) {
        constexpr std::size_t lanes = group_lanes<T>;
        const GroupTag<T> d;
        for (std::size_t i = 0; i < count; i += lanes) {
            for (std::size_t top = 0; top < rows_at_once; top += lanes) {
                hn::Vec<decltype(d)> square[lanes];
                PIXFUSE_UNROLLED
                for (std::size_t k = 0; k < lanes; ++k)
                    square[k] = hn::LoadU(d, sums + (i + k) * rows_at_once + top);
                transpose_square(d, square);
                PIXFUSE_UNROLLED
                for (std::size_t k = 0; k < lanes; ++k) hn::StoreU(square[k], d, rows[top + k] + first + i);
            }
        }
    } else {
        for (int row = 0; row < rows_at_once; ++row) {
            for (std::size_t i = 0; i < count; ++i) rows[row][first + i] = sums[i * rows_at_once + row];
        }
    }
}

#if HWY_TARGET < HWY_EMU128
/// Bytes move only within blocks of 16. So each lane first gets the word with its byte.
void blend_picked(std::span<const PickedTap> taps, int count, const RowGroup<const std::uint8_t>& rows,
                  const RowGroup<float>& out) {
    const Tag<float> d;
    const Tag<std::int32_t> words;
    const auto within = hn::Set(words, 3);
    const auto own_word = hn::Or(hn::ShiftLeft<2>(hn::And(hn::Iota(words, 0), within)),
                                 hn::Set(words, static_cast<std::int32_t>(0x80808000U)));
    const RowGroup<const std::uint8_t> in = rows;
    const RowGroup<float> results = out;
    for (std::size_t i = 0; !taps.empty(); i += hn::Lanes(d), taps = taps.subspan(count)) {
        Vector<float> sums[picked_rows_at_once];
        PIXFUSE_UNROLLED
        for (int row = 0; row < picked_rows_at_once; ++row) {
            sums[row] = hn::Zero(d);
            __builtin_prefetch(in[row] + taps[0].start + usual_prefetch_bytes / picked_rows_at_once);
        }
        for (const PickedTap& tap : taps.first(count)) {
            const auto picks = load_as(words, tap.picks.data());
            const auto of_words = hn::IndicesFromVec(words, hn::ShiftRight<2>(picks));
            const auto of_bytes = hn::Or(hn::And(picks, within), own_word);
            const auto weights = hn::LoadU(d, tap.weights.data());
            PIXFUSE_UNROLLED
            for (int row = 0; row < picked_rows_at_once; ++row) {
                const auto read = hn::BitCast(words, hn::LoadU(Tag<std::uint8_t>(), in[row] + tap.start));
                const auto bytes = hn::TableLookupBytesOr0(hn::TableLookupLanes(read, of_words), of_bytes);
                sums[row] = hn::MulAdd(weights, hn::ConvertTo(d, bytes), sums[row]);
            }
        }
        PIXFUSE_UNROLLED
        for (int row = 0; row < picked_rows_at_once; ++row) hn::StoreU(sums[row], d, results[row] + i);
    }
}
#endif

PickingLoop choose_picking() {
#if HWY_TARGET < HWY_EMU128
    if (has_fma) return {hn::MaxLanes(Tag<float>()), blend_picked};
#endif
    return {};
}

void apply_shuffles(std::span<const Shuffle> shuffles, const std::byte* in, std::byte* out) {
    for (const auto& [picks, from, to] : shuffles) {
#if HWY_TARGET == HWY_SCALAR
        for (std::size_t i = 0; i < Shuffle::bytes; ++i) out[to + i] = in[from + picks[i]];
#else
        const hn::FixedTag<std::uint8_t, Shuffle::bytes> d;
        const auto source = hn::LoadU(d, reinterpret_cast<const std::uint8_t*>(in + from));
        hn::StoreU(hn::TableLookupBytes(source, hn::LoadU(d, picks.data())), d,
                   reinterpret_cast<std::uint8_t*>(out + to));
#endif
    }
}

/// Of the elements from `i` on, with the weights 1, 4, 6, 4 and 1.
template <class D, class Element>
HWY_INLINE hn::Vec<D> binomial_sum(D d, const std::array<const Element*, 5>& rows, std::size_t i) {
    const auto middle = load_as(d, rows[2] + i);
    const auto inner = hn::Add(hn::Add(load_as(d, rows[1] + i), load_as(d, rows[3] + i)), middle);
    const auto outer = hn::Add(load_as(d, rows[0] + i), load_as(d, rows[4] + i));
    return hn::Add(hn::ShiftLeft<2>(inner), hn::Add(outer, hn::Add(middle, middle)));
}

void halve_row(const HalvedRow& given) {
    const auto [rows, width, narrow_channels, sums, out] = given;
    const Tag<std::uint16_t> d;
    const std::ptrdiff_t channels = narrow_channels;
    const std::size_t elements = width * channels;
    std::uint16_t* const inside = sums + 2 * channels;
    std::size_t i = 0;
    for (; i + hn::Lanes(d) <= elements; i += hn::Lanes(d))
        hn::StoreU(binomial_sum(d, rows, i), d, inside + i);
    for (; i < elements; ++i)
        inside[i] = hn::GetLane(binomial_sum(hn::CappedTag<std::uint16_t, 1>(), rows, i));
    for (const int x : {-2, -1, width, width + 1})
        std::copy_n(inside + ir::border_index(ir::Mapping::reflect_101, x, width) * channels, channels,
                    inside + x * channels);

    // Summing at every pixel, and dropping every other, is quicker than parting them first.
    const std::array<const std::uint16_t*, 5> shifted{sums, sums + channels, inside, inside + channels,
                                                      inside + 2 * channels};
    constexpr float scale = 1.0F / 256;
#if HWY_TARGET != HWY_SCALAR
    if (channels == 1) {
        const Tag<float> floats;
        for (i = 0; i < elements; i += hn::Lanes(d)) {
            const auto pairs = hn::BitCast(Tag<std::int32_t>(), binomial_sum(d, shifted, i));
            hn::StoreU(hn::Mul(element_in_words<std::uint16_t>(floats, pairs, 0), hn::Set(floats, scale)),
                       floats, out + i / 2);
        }
        return;
    }
#endif
    for (i = 0; i < elements; i += hn::Lanes(d)) hn::StoreU(binomial_sum(d, shifted, i), d, sums + i);
    const hn::CappedTag<float, 4> pixel;
    // Spare lanes land on the next pixel, so its first channels come last.
    for (std::ptrdiff_t c = (channels - 1) / hn::Lanes(pixel) * hn::Lanes(pixel); c >= 0;
         c -= hn::Lanes(pixel)) {
#pragma GCC unroll 4
        for (i = 0; 2 * i < elements; i += channels)
            hn::StoreU(hn::Mul(load_as(pixel, sums + 2 * i + c), hn::Set(pixel, scale)), pixel, out + i + c);
    }
}

template <class T>
ResamplingLoops<T> resampling_in() {
    return {take_columns<T, T>, take_columns<std::uint8_t, T>, blend_stretch<T>};
}

ResamplingLoops<float> float_resampling() {
    return resampling_in<float>();
}

ResamplingLoops<double> double_resampling() {
    return resampling_in<double>();
}

}  // namespace
}  // namespace pixfuse::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixfuse::cpu {

HWY_EXPORT(float_resampling);
HWY_EXPORT(double_resampling);
HWY_EXPORT(choose_picking);
HWY_EXPORT(apply_shuffles);
HWY_EXPORT(halve_row);

ResamplingLoops<float> resampling_loops(float /*type*/) {
    return HWY_DYNAMIC_DISPATCH(float_resampling)();
}

ResamplingLoops<double> resampling_loops(double /*type*/) {
    return HWY_DYNAMIC_DISPATCH(double_resampling)();
}

PickingLoop picking_loop() {
    return HWY_DYNAMIC_DISPATCH(choose_picking)();
}

void shuffle_row(std::span<const Shuffle> shuffles, const std::byte* in, std::byte* out) {
    HWY_DYNAMIC_DISPATCH(apply_shuffles)(shuffles, in, out);
}

void halve_bytes(const HalvedRow& row) {
    HWY_DYNAMIC_DISPATCH(halve_row)(row);
}

}  // namespace pixfuse::cpu
#endif
