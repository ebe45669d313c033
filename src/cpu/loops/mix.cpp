#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/loops/mix.cpp"
#include <hwy/foreach_target.h>

#include <algorithm>

#include "cpu/loops/mix.hpp"
#include "cpu/loops/narrowing-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixfuse::cpu::HWY_NAMESPACE {
namespace {

using MixLoop = decltype(Mix::loop);

#if HWY_TARGET < HWY_EMU128

/// Each lane holds a pixel. Four such vectors have as many pixels as one of bytes.
using WordTag = Tag<std::int32_t>;
using Words = Vector<std::int32_t>;
constexpr int word_lanes = hn::MaxLanes(WordTag());
using WordPlaces = std::array<std::int32_t, word_lanes>;

HWY_INLINE Words words_at(Words words, const WordPlaces& places) {
    return hn::TableLookupLanes(words, hn::IndicesFromVec(WordTag(), hn::LoadU(WordTag(), places.data())));
}

/// Vector k of four, with the bytes of each pixel at the start of its lane. Triples stay close together, as
/// bytes move only within blocks of 16: each block gets the words of its own four.
template <int pixel_bytes>
HWY_INLINE Words load_pixels(const std::uint8_t* start, std::size_t k) {
    const WordTag d;
    if constexpr (pixel_bytes < 3) {
        return load_as(d,
                       reinterpret_cast<const hwy::UnsignedFromSize<pixel_bytes>*>(start) + k * word_lanes);
    } else if constexpr (pixel_bytes == 4) {
        return hn::BitCast(d, hn::LoadU(Tag<std::uint8_t>(), start + 4 * k * word_lanes));
    } else {
        static constexpr auto places = [] {
            std::array<WordPlaces, 2> both{};
            for (int lane = 0; lane < word_lanes; ++lane) {
                both[0][lane] = lane / 4 * 3 + std::min(lane % 4, 2);
                both[1][lane] = both[0][lane] + word_lanes / 4;
            }
            return both;
        }();
        const std::uint8_t* at =
            start + (k < 3 ? 3 * k : 8) * word_lanes;  // The last ends where its pixels do.
        return words_at(hn::BitCast(d, hn::LoadU(Tag<std::uint8_t>(), at)), places[k / 3]);
    }
}

/// For the bytes of one channel of load_pixels(), with zeros above them.
HWY_INLINE Words picks_of(int pixel_bytes, int channel) {
    const WordTag d;
    const Words within = hn::And(hn::Iota(d, 0), hn::Set(d, 3));
    return hn::Add(hn::Mul(within, hn::Set(d, pixel_bytes == 3 ? 3 : 4)),
                   hn::Set(d, static_cast<std::int32_t>(0x80808000U + channel)));
}

/// A channel of load_pixels(), less a whole number below 2^22 in size.
HWY_INLINE Vector<float> less_whole(Words pixels, Words picks, float whole) {
    const Tag<float> d;
#if HWY_ARCH_X86 && HWY_TARGET < HWY_AVX2
    // As the last byte of a large float it needs no conversion.
    const Words large = hn::BitCast(WordTag(), hn::Set(d, 0x1.8p23F));
    const Words sum{_mm512_mask_shuffle_epi8(large.raw, 0x1111111111111111, pixels.raw, picks.raw)};
    return hn::Sub(hn::BitCast(d, sum), hn::Set(d, 0x1.8p23F + whole));
#else
    return hn::Sub(hn::ConvertTo(d, hn::TableLookupBytesOr0(pixels, picks)), hn::Set(d, whole));
#endif
}

/// Where the words of vector k go, once its blocks have three each: on from the vector before, and around.
[[maybe_unused]] constexpr auto places_of_triples = [] {
    std::array<WordPlaces, 4> places{};
    for (int word = 0; word < 3 * word_lanes; ++word) {
        const int own = word % (3 * word_lanes / 4);
        places[word / (3 * word_lanes / 4)][word % word_lanes] = own / 3 * 4 + own % 3;
    }
    return places;
}();

/// Vector k of three, from k and the next of four whose blocks have three words each.
HWY_INLINE Words closed_up(Words own, Words next, int k) {
#if HWY_ARCH_X86 && HWY_TARGET < HWY_AVX2
    static constexpr auto places = [] {
        std::array<WordPlaces, 3> all{};
        for (int word = 0; word < 3 * word_lanes; ++word)
            all[word / word_lanes][word % word_lanes] =
                word / 3 * 4 + word % 3 - word / word_lanes * word_lanes;
        return all;
    }();
    return {_mm512_permutex2var_epi32(own.raw, hn::LoadU(WordTag(), places[k].data()).raw, next.raw)};
#else
    return hn::IfThenElse(hn::FirstN(WordTag(), (3 - k) * word_lanes / 4),
                          words_at(own, places_of_triples[k]), words_at(next, places_of_triples[k + 1]));
#endif
}

constexpr auto places_of_singles = [] {
    WordPlaces places{};
    for (int lane = 0; lane < word_lanes; ++lane)
        places[lane] = lane % (word_lanes / 4) * 4 + lane / (word_lanes / 4);
    return places;
}();

/// Saturates to bytes. Each block gets its four from a, then those from b, and so on.
HWY_INLINE Words packed_by_blocks(Words a, Words b, Words c, Words e) {
#if HWY_TARGET == HWY_AVX2
    return {_mm256_packus_epi16(_mm256_packs_epi32(a.raw, b.raw), _mm256_packs_epi32(c.raw, e.raw))};
#elif HWY_ARCH_X86 && HWY_TARGET < HWY_AVX2
    return {_mm512_packus_epi16(_mm512_packs_epi32(a.raw, b.raw), _mm512_packs_epi32(c.raw, e.raw))};
#else
    static_assert(word_lanes == 4);
    const Words all[]{a, b, c, e};
    return hn::BitCast(WordTag(), narrowed<std::uint8_t, std::int32_t>(all));
#endif
}

/// Rounds what fits 32S. Highway's own conversion pays for what does not.
HWY_INLINE Words rounded_words(const Vector<float>* sum) {
#if HWY_TARGET == HWY_AVX2
    return {_mm256_cvtps_epi32(sum->raw)};
#elif HWY_ARCH_X86 && HWY_TARGET < HWY_AVX2
    return {_mm512_cvtps_epi32(sum->raw)};
#else
    return hn::NearestInt(*sum);
#endif
}

HWY_INLINE Words rounded_words(const Vector<double>* halves) {
    const auto large = hn::Set(Tag<double>(), 0x1.8p52);
    const Vector<double> whole[]{hn::Add(halves[0], large), hn::Add(halves[1], large)};
    return low_bits<std::int32_t, double>(whole);
}

/// The picks that make pixels of a block of packed_by_blocks(). `swaps` trades the first channel for the
/// third.
template <int channels, bool swaps>
HWY_INLINE Words interleaving() {
    alignas(16) static constexpr auto picks = [] {
        std::array<std::uint8_t, 16> all{};
        for (int byte = 0; byte < 4 * channels; ++byte) {
            const int c = byte % channels;
            all[byte] = (swaps && c % 2 == 0 ? 2 - c : c) * 4 + byte / channels;
        }
        return all;
    }();
    return hn::BitCast(WordTag(), hn::LoadDup128(Tag<std::uint8_t>(), picks.data()));
}

template <int channels>
HWY_INLINE void store_pixels(const Words (&sums)[channels][4], Words picks, std::uint8_t* out) {
    const Tag<std::uint8_t> bytes;
    Words pixels[4];
    if constexpr (channels == 1) {
        pixels[0] =
            words_at(packed_by_blocks(sums[0][0], sums[0][1], sums[0][2], sums[0][3]), places_of_singles);
    } else {
        // With three channels, two vectors share the packing of their third: the later has it in fourth
        // place.
        const auto own_picks = hn::BitCast(bytes, picks);
        const auto is_third = hn::Gt(hn::BitCast(Tag<std::int8_t>(), picks), hn::Set(Tag<std::int8_t>(), 7));
        const Words later_picks =
            hn::BitCast(WordTag(), hn::IfThenElse(hn::RebindMask(bytes, is_third),
                                                  hn::Add(own_picks, hn::Set(bytes, 4)), own_picks));
        PIXFUSE_UNROLLED
        for (int k = 0; k < 4; ++k) {
            pixels[k] =
                channels == 4
                    ? hn::TableLookupBytes(
                          packed_by_blocks(sums[0][k], sums[1][k], sums[2][k], sums[channels - 1][k]), picks)
                    : hn::TableLookupBytes(
                          packed_by_blocks(sums[0][k], sums[1][k], sums[2][k & 2], sums[2][k | 1]),
                          k % 2 == 0 ? picks : later_picks);
        }
    }
    PIXFUSE_UNROLLED
    for (int k = 0; k < channels; ++k, out += hn::Lanes(bytes)) {
        if constexpr (channels == 3) pixels[k] = closed_up(pixels[k], pixels[k + 1], k);
        hn::StoreU(hn::BitCast(bytes, pixels[k]), bytes, out);
    }
}

/// A Mix with its numbers found. Those that are absent are 0.
template <class T>
struct MixNumbers {
    std::array<std::uint8_t, Mix::term_count> floors{};
    std::array<float, Mix::term_count> offsets{};
    std::array<T, 4> starts{};
    std::array<std::array<T, Mix::term_count>, 4> weights{};
    T bound = 0;  ///< Of every sum's size.

    HWY_INLINE MixNumbers(const Mix& mix, int sums, const std::byte* const* scalars) {
        PIXFUSE_UNROLLED
        for (int t = 0; t < Mix::term_count; ++t) {
            floors[t] = number_in<std::uint8_t>(scalars, mix.terms[t].floor);
            offsets[t] = number_in<float>(scalars, mix.terms[t].offset);
        }
        T total = 0;
        PIXFUSE_UNROLLED
        for (int c = 0; c < sums; ++c) {
            const Mix::Sum& sum = mix.sums[c];
            starts[c] = sum.starts_as_byte ? number_in<std::uint8_t>(scalars, sum.start)
                                           : number_in<T>(scalars, sum.start);
            T most = std::abs(starts[c]);
            PIXFUSE_UNROLLED
            for (int t = 0; t < Mix::term_count; ++t) {
                weights[c][t] = number_in<T>(scalars, sum.weights[t]);
                most += std::abs(weights[c][t]) * (255 + std::abs(offsets[t]));
            }
            total += most;
        }
        bound = total;
    }

    template <class Number>
    static HWY_INLINE Number number_in(const std::byte* const* scalars, int scalar) {
        return scalar >= 0 ? *reinterpret_cast<const Number*>(scalars[scalar]) : scalar == Mix::one ? 1 : 0;
    }

    /// Whether three sums share their first product, and the first and the third each lack another, as those
    /// of a luma and two colour differences do. Their offsets are whole.
    HWY_INLINE bool is_sparse() const {
        const bool swaps = weights[0][1] != 0;
        for (const int c : {0, 2}) {
            if (starts[c] != starts[1] || weights[c][0] != weights[1][0] ||
                weights[c][(c == 0) == swaps ? 2 : 1] != 0)
                return false;
        }
        const auto is_whole = [](float offset) {
            return std::abs(offset) < 0x1p22F && offset + 0x1.8p23F - 0x1.8p23F == offset;
        };
        return offsets[0] == 0 && is_whole(offsets[1]) && is_whole(offsets[2]) &&
               weights[3] == std::array<T, Mix::term_count>{};
    }

    /// If `sparse`, it is the first sum that lacks the second term.
    template <bool sparse>
    HWY_INLINE Words sum(int c, const Vector<float> (&terms)[Mix::term_count]) const {
        const Tag<T> d;
        Vector<T> parts[std::is_same_v<T, float> ? 1 : 2];
        PIXFUSE_UNROLLED
        for (Vector<T>& part : parts) {
            part = hn::Set(d, starts[sparse && c < 3 ? 1 : c]);
            PIXFUSE_UNROLLED
            for (int t = 0; t < Mix::term_count; ++t) {
                if (sparse && (c == 3 || (c == 0 && t == 1) || (c == 2 && t == 2))) continue;
                const auto weight = hn::Set(d, weights[sparse && t == 0 ? 1 : c][t]);
                if constexpr (std::is_same_v<T, float>) {
                    part = hn::MulAdd(terms[t], weight, part);
                } else {
                    const hn::Half<Tag<float>> half;
                    const auto own =
                        &part == parts ? hn::LowerHalf(half, terms[t]) : hn::UpperHalf(half, terms[t]);
                    part = hn::MulAdd(hn::PromoteTo(d, own), weight, part);
                }
            }
        }
        return rounded_words(parts);
    }
};

/// For sums that may outgrow 32S, and for terms that a weight of 0 would turn into NaN.
template <class T>
HWY_NOINLINE void mix_one_by_one(const Tile& tile, const Mix& mix, const std::byte* const* scalars) {
    const MixNumbers<T> numbers(mix, tile.channels, scalars);
    for (std::size_t i = 0; i < tile.pixels; ++i) {
        std::array sums = numbers.starts;
        for (int t = 0; t < Mix::term_count; ++t) {
            const int byte = operand<std::uint8_t>(tile, t)[i * tile.in_channels[t] + mix.terms[t].channel];
            const T term = static_cast<float>(std::max(byte - numbers.floors[t], 0)) - numbers.offsets[t];
            for (int c = 0; c < tile.channels; ++c) {
                if (mix.sums[c].weights[t] != Mix::absent)
                    sums[c] = std::fma(term, numbers.weights[c][t], sums[c]);
            }
        }
        for (int c = 0; c < tile.channels; ++c)
            result<std::uint8_t>(tile)[i * tile.channels + c] = detail::saturate<std::uint8_t>(sums[c]);
    }
}

/// The first operand has pixels of `first_bytes`, and the other two of `later_bytes`.
template <class T, int channels, int first_bytes, int later_bytes, bool sparse>
HWY_INLINE void mix_vectors(const Tile& tile, const Mix& mix, MixNumbers<T> numbers) {
    const bool swaps = sparse && numbers.weights[0][1] != 0;
    if (swaps) std::swap(numbers.weights[0], numbers.weights[2]);
    const Words picks = swaps ? interleaving<channels, true>() : interleaving<channels, false>();
    const Tag<std::uint8_t> bytes;
    constexpr std::array sizes{first_bytes, later_bytes, later_bytes};
    constexpr std::array is_own{true, first_bytes == 1, later_bytes == 1};
    Words changes[Mix::term_count];  // A plane's floor, or the picks of a channel.
    PIXFUSE_UNROLLED
    for (int t = 0; t < Mix::term_count; ++t)
        changes[t] =
            sizes[t] == 1 ? hn::Set(WordTag(), numbers.floors[t]) : picks_of(sizes[t], mix.terms[t].channel);
    std::array in{operand<std::uint8_t>(tile, 0), operand<std::uint8_t>(tile, 1),
                  operand<std::uint8_t>(tile, 2)};
    const std::array ahead = tile.in_ahead;
    const std::size_t out_ahead = tile.out_ahead;
    auto* out = result<std::uint8_t>(tile);
    for (const auto* end = out + elements(tile); out < end; out += hn::Lanes(bytes) * channels) {
        Words sums[channels][4];
        PIXFUSE_UNROLLED
        for (std::size_t k = 0; k < 4; ++k) {
            Vector<float> terms[Mix::term_count];
            Words pixels = load_pixels<first_bytes>(in[0], k);
            PIXFUSE_UNROLLED
            for (int t = 0; t < Mix::term_count; ++t) {
                if (t > 0 && is_own[t]) pixels = load_pixels<later_bytes>(in[t], k);
                if (sparse && t > 0) {
                    terms[t] = less_whole(pixels, changes[t], numbers.offsets[t]);
                    continue;
                }
                const Words term =
                    sizes[t] > 1 ? hn::TableLookupBytesOr0(pixels, changes[t])
                                 : hn::BitCast(WordTag(), hn::SaturatedSub(hn::BitCast(bytes, pixels),
                                                                           hn::BitCast(bytes, changes[t])));
                terms[t] = hn::ConvertTo(Tag<float>(), term);
                if (channels > 1 && !sparse)
                    terms[t] = hn::Sub(terms[t], hn::Set(Tag<float>(), numbers.offsets[t]));
            }
            PIXFUSE_UNROLLED
            for (int c = 0; c < channels; ++c) sums[c][k] = numbers.template sum<sparse>(c, terms);
        }
        PIXFUSE_UNROLLED
        for (int t = 0; t < Mix::term_count; ++t) {
            if (is_own[t]) prefetch(ahead[t], in[t], hn::Lanes(bytes) * sizes[t]);
            in[t] += hn::Lanes(bytes) * sizes[t];
        }
        prefetch(out_ahead, out, hn::Lanes(bytes) * channels);
        store_pixels<channels>(sums, picks, out);
    }
}

template <class T, int channels, int first_bytes, int later_bytes>
void mix_pixels(const Tile& tile, const Mix& mix, const std::byte* const* scalars) {
    const MixNumbers<T> numbers(mix, channels, scalars);
    if (!(numbers.bound < 0x1p30)) return mix_one_by_one<T>(tile, mix, scalars);
    if constexpr (channels > 1 && later_bytes == 2) {
        if (numbers.is_sparse())
            return mix_vectors<T, channels, first_bytes, later_bytes, true>(tile, mix, numbers);
    }
    mix_vectors<T, channels, first_bytes, later_bytes, false>(tile, mix, numbers);
}

template <class T, int channels>
MixLoop mix_into([[maybe_unused]] Mix::Layout layout) {
    if constexpr (has_fma) {
        constexpr std::array loops{mix_pixels<T, channels, 1, 1>, mix_pixels<T, channels, 1, 2>,
                                   mix_pixels<T, channels, 3, 3>, mix_pixels<T, channels, 4, 4>};
        return loops[static_cast<int>(layout)];
    } else {
        return nullptr;
    }
}

template <class T>
MixLoop mix_in(Mix::Layout layout, int sums) {
    return sums == 1   ? mix_into<T, 1>(layout)
           : sums == 3 ? mix_into<T, 3>(layout)
           : sums == 4 ? mix_into<T, 4>(layout)
                       : nullptr;
}

MixLoop choose_mix(Mix::Layout layout, Depth depth, int sums) {
    return depth == Depth::f32 ? mix_in<float>(layout, sums) : mix_in<double>(layout, sums);
}

#else

MixLoop choose_mix(Mix::Layout /*layout*/, Depth /*depth*/, int /*sums*/) {
    return nullptr;
}

#endif

}  // namespace
}  // namespace pixfuse::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixfuse::cpu {

HWY_EXPORT(choose_mix);

decltype(Mix::loop) mix_loop(Mix::Layout layout, Depth depth, int sums) {
    return HWY_DYNAMIC_DISPATCH(choose_mix)(layout, depth, sums);
}

}  // namespace pixfuse::cpu
#endif
