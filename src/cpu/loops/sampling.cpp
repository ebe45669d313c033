#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/loops/sampling.cpp"
#include <hwy/foreach_target.h>

#include <algorithm>

#include "cpu/loops/lanes-inl.hpp"
#include "cpu/loops/sampling.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixfuse::cpu::HWY_NAMESPACE {
namespace {

using ir::Sampling;
using Floats = Vector<float>;
using Ints = Vector<std::int32_t>;
constexpr std::size_t float_lanes = hn::MaxLanes(Tag<float>());

/// Either index may be -1, for a constant border.
HWY_INLINE const std::byte* shown_pixel(const SampledTile& tile, std::size_t pixel_bytes, int column,
                                        int row) {
    return (column | row) < 0 ? tile.outside : tile.source.row(row) + column * pixel_bytes;
}

/// Lanes hold offsets of 32 bits.
HWY_INLINE bool has_short_offsets(const detail::View& source) {
    return source.end() - source.begin() <= INT32_MAX;
}

template <class T>
HWY_INLINE ir::Between<T> position_along(const SampledTile& tile, std::size_t pixel, int axis) {
    const auto part = [&](int index) {
        return tile.positions[1] != nullptr
                   ? reinterpret_cast<const T*>(tile.positions[index])[pixel]
                   : reinterpret_cast<const T*>(tile.positions[0])[pixel * tile.parts + index];
    };
    return ir::between_pixels(part(axis), tile.parts == 4 ? part(2 + axis) : 0);
}

template <class T>
void nearest_by_pixels(const SampledTile& tile) {
    const auto [width, height] = tile.source.size;
    const std::size_t bytes = size_of(tile.source.type);
    for (std::size_t p = 0; p < tile.pixels; ++p) {
        const int column = ir::tap_index(tile.border, position_along<T>(tile, p, 0).nearest(), width);
        const int row = ir::tap_index(tile.border, position_along<T>(tile, p, 1).nearest(), height);
        std::memcpy(tile.out + p * bytes, shown_pixel(tile, bytes, column, row), bytes);
    }
}

template <class T, Sampling sampling, bool guarded>
void blend_by_pixels(const SampledTile& tile) {
    using Neighbours = ir::Neighbours<sampling, T>;
    constexpr int taps = Neighbours::count;
    const auto [depth, channels] = tile.source.type;
    const std::size_t bytes = size_of(tile.source.type);
    T* out = reinterpret_cast<T*>(tile.out);
    for (std::size_t p = 0; p < tile.pixels; ++p) {
        const auto x = position_along<T>(tile, p, 0);
        const auto y = position_along<T>(tile, p, 1);
        const Neighbours across(x.fraction), down(y.fraction);
        int columns[taps], rows[taps];
        for (int tap = 0; tap < taps; ++tap) {
            columns[tap] =
                ir::tap_index(tile.border, x.index - Neighbours::before + tap, tile.source.size.width);
            rows[tap] =
                ir::tap_index(tile.border, y.index - Neighbours::before + tap, tile.source.size.height);
        }
        for (int c = 0; c < channels; ++c) {
            ir::Blend<T, guarded> sum;
            for (int j = 0; j < taps; ++j) {
                ir::Blend<T, guarded> row;
                for (int i = 0; i < taps; ++i) {
                    const std::byte* pixel = shown_pixel(tile, bytes, columns[i], rows[j]);
                    row.add(across.weights[i], static_cast<T>(detail::read_element(pixel, c, depth)));
                }
                sum.add(down.weights[j], row.result());
            }
            *out++ = sum.result();
        }
    }
}

/// An ir::Between<float> in each lane.
struct BetweenLanes {
    Ints index;
    Floats fraction;
};

HWY_INLINE BetweenLanes between_lanes(Floats coarse, Floats fine) {
    const Tag<float> d;
    const auto one = hn::Set(d, 1);
    const auto distant = hn::Set(d, ir::far_position);
    const auto is_usable =
        hn::And(hn::Lt(hn::Abs(coarse), distant), hn::Lt(hn::Abs(fine), hn::Set(d, 0x1p29F)));
    coarse = hn::IfThenElse(is_usable, coarse,
                            hn::IfThenElse(hn::Gt(coarse, hn::Zero(d)), distant, hn::Neg(distant)));
    const auto whole = hn::Floor(coarse);
    const auto rest = hn::Add(hn::Sub(coarse, whole), hn::IfThenElseZero(is_usable, fine));
    const auto carry = hn::Floor(rest);
    return {hn::Add(hn::NearestInt(whole), hn::NearestInt(carry)),
            hn::Sub(one, hn::Sub(one, hn::Sub(rest, carry)))};
}

/// x, y, and their fine parts.
HWY_INLINE std::array<Floats, 4> part_lanes(const SampledTile& tile, std::size_t pixel) {
    const Tag<float> d;
    const auto plane = [&](int part) { return reinterpret_cast<const float*>(tile.positions[part]); };
    Floats x, y, fine_x = hn::Zero(d), fine_y = fine_x;
    if (tile.positions[1] == nullptr) {
        tile.parts == 2 ? hn::LoadInterleaved2(d, plane(0) + 2 * pixel, x, y)
                        : hn::LoadInterleaved4(d, plane(0) + 4 * pixel, x, y, fine_x, fine_y);
        return {x, y, fine_x, fine_y};
    }
    if (tile.parts == 4) {
        fine_x = hn::LoadU(d, plane(2) + pixel);
        fine_y = hn::LoadU(d, plane(3) + pixel);
    }
    return {hn::LoadU(d, plane(0) + pixel), hn::LoadU(d, plane(1) + pixel), fine_x, fine_y};
}

HWY_INLINE std::array<BetweenLanes, 2> position_lanes(const SampledTile& tile, std::size_t pixel) {
    const auto [x, y, fine_x, fine_y] = part_lanes(tile, pixel);
    return {between_lanes(x, fine_x), between_lanes(y, fine_y)};
}

/// ir::tap_index in each lane.
HWY_INLINE Ints shown_lanes(int border, Ints index, int size) {
    const Tag<std::int32_t> d;
    const auto clamped = hn::Min(hn::Max(index, hn::Zero(d)), hn::Set(d, size - 1));
    const auto is_inside = hn::Eq(clamped, index);
    if (border == 0) return hn::IfThenElse(is_inside, index, hn::Set(d, -1));
    if (border == 1 || hn::AllTrue(d, is_inside)) return clamped;
    HWY_ALIGN std::int32_t lanes[float_lanes];
    hn::Store(index, d, lanes);
    for (std::int32_t& lane : lanes) lane = ir::tap_index(border, lane, size);
    return hn::Load(d, lanes);
}

HWY_INLINE Ints nearest_lanes(BetweenLanes at) {
    const Tag<std::int32_t> d;
    const auto half = hn::Set(Tag<float>(), 0.5F);
    const auto one = hn::Set(d, 1);
    const auto for_tie =
        hn::IfThenElseZero(hn::RebindMask(d, hn::Eq(at.fraction, half)), hn::And(at.index, one));
    return hn::Add(at.index, hn::IfThenElse(hn::RebindMask(d, hn::Gt(at.fraction, half)), one, for_tie));
}

/// The column and the row that are shown, either of which may be -1.
HWY_INLINE std::array<Ints, 2> nearest_pixels(const SampledTile& tile, std::size_t pixel) {
    const Tag<float> d;
    const auto [width, height] = tile.source.size;
    const auto [x, y, fine_x, fine_y] = part_lanes(tile, pixel);
    const auto is_inside = [d](Floats at, int size) HWY_ATTR {
        return hn::And(hn::Ge(at, hn::Zero(d)),
                       hn::Le(at, hn::Set(d, static_cast<float>(std::min(size - 1, 1 << 23)))));
    };
    if (tile.parts == 2 && hn::AllTrue(d, hn::And(is_inside(x, width), is_inside(y, height))))
        return {hn::NearestInt(x), hn::NearestInt(y)};
    return {shown_lanes(tile.border, nearest_lanes(between_lanes(x, fine_x)), width),
            shown_lanes(tile.border, nearest_lanes(between_lanes(y, fine_y)), height)};
}

/// `known_bytes` is the size of a pixel, or 0 for any.
template <std::size_t known_bytes>
void nearest_by_vectors(const SampledTile& given) {
    const SampledTile tile = given;  // Or each store of bytes might change it.
    const Tag<std::int32_t> d;
    const std::size_t bytes = known_bytes > 0 ? known_bytes : size_of(tile.source.type);
    const auto step = hn::Set(d, static_cast<int>(tile.source.step));
    for (std::size_t first = 0; first < tile.pixels; first += loop_granule) {
        HWY_ALIGN std::int32_t offsets[loop_granule];  // Negative for a constant border.
        auto any = hn::Zero(d);
        for (std::size_t p = 0; p < loop_granule; p += float_lanes) {
            const auto [x, y] = nearest_pixels(tile, first + p);
            const auto offset =
                hn::Or(hn::Add(hn::Mul(y, step), hn::Mul(x, hn::Set(d, static_cast<int>(bytes)))),
                       hn::BroadcastSignBit(hn::Or(x, y)));
            hn::Store(offset, d, offsets + p);
            any = hn::Or(any, offset);
        }
        std::byte* const out = tile.out + first * bytes;
        if (hn::AllFalse(d, hn::Lt(any, hn::Zero(d)))) {
            PIXFUSE_UNROLLED
            for (std::size_t p = 0; p < loop_granule; ++p)
                std::memcpy(out + p * bytes, tile.source.data + offsets[p], bytes);
            continue;
        }
        for (std::size_t p = 0; p < loop_granule; ++p)
            std::memcpy(out + p * bytes, offsets[p] < 0 ? tile.outside : tile.source.data + offsets[p],
                        bytes);
    }
}

void nearest_at_floats(const SampledTile& tile) {
    if constexpr (has_fma) {
        constexpr std::array loops{nearest_by_vectors<0>, nearest_by_vectors<1>, nearest_by_vectors<2>,
                                   nearest_by_vectors<3>, nearest_by_vectors<4>};
        const std::size_t bytes = size_of(tile.source.type);
        if (has_short_offsets(tile.source)) return loops[bytes < loops.size() ? bytes : 0](tile);
    }
    nearest_by_pixels<float>(tile);
}

/// The taps along one axis, for each lane.
template <Sampling sampling>
struct TapLanes {
    using Neighbours = ir::Neighbours<sampling, float>;

    Ints index[Neighbours::count];
    Floats weight[Neighbours::count];

    HWY_INLINE TapLanes(BetweenLanes at, int border, int size) {
        const Tag<float> d;
        PIXFUSE_UNROLLED
        for (int tap = 0; tap < Neighbours::count; ++tap) {
            const int offset = tap - Neighbours::before;
            index[tap] = shown_lanes(border, hn::Add(at.index, hn::Set(Tag<std::int32_t>(), offset)), size);
            if constexpr (sampling == Sampling::cubic)
                weight[tap] = cubic(hn::Abs(hn::Sub(hn::Set(d, static_cast<float>(offset)), at.fraction)));
        }
        if constexpr (sampling == Sampling::linear) {
            weight[0] = hn::Sub(hn::Set(d, 1), at.fraction);
            weight[1] = at.fraction;
        } else if constexpr (sampling == Sampling::lanczos) {
            HWY_ALIGN float fractions[float_lanes], weights[Neighbours::count][float_lanes];
            hn::Store(at.fraction, d, fractions);
            for (std::size_t lane = 0; lane < float_lanes; ++lane) {
                const Neighbours neighbours(fractions[lane]);
                for (int tap = 0; tap < Neighbours::count; ++tap)
                    weights[tap][lane] = neighbours.weights[tap];
            }
            for (int tap = 0; tap < Neighbours::count; ++tap) weight[tap] = hn::Load(d, weights[tap]);
        }
    }

    /// ir::cubic_weight, for distances up to 2.
    static HWY_INLINE Floats cubic(Floats distance) {
        constexpr float a = ir::cubic_sharpness;
        const Tag<float> d;
        const auto one = hn::Set(d, 1);
        const auto from_end = hn::Sub(distance, hn::Set(d, 2));
        const auto slope = hn::MulAdd(hn::Set(d, a + 2), distance, hn::Set(d, -a - 3));
        return hn::IfThenElse(
            hn::Le(distance, one), hn::MulAdd(slope, hn::Mul(distance, distance), one),
            hn::Mul(hn::Mul(hn::Set(d, a), hn::Sub(distance, one)), hn::Mul(from_end, from_end)));
    }
};

/// Does the channels that share a word, from `first` on. The word of a row's last pixels starts early, so
/// that it lies inside the row.
template <class Element, Sampling sampling>
HWY_INLINE void blend_word(const SampledTile& tile, const TapLanes<sampling>& across,
                           const TapLanes<sampling>& down, int first, float* out) {
    using Blend = BlendedLanes<Tag<float>, is_real<Element>>;
    constexpr int taps = ir::taps_of(sampling);
    constexpr int per_word = 4 / sizeof(Element);
    const Tag<std::int32_t> d;
    const int channels = tile.source.type.channels;
    const int count = std::min(per_word, channels - first);
    std::int32_t outside = 0;
    for (int byte = 0; byte < count * static_cast<int>(sizeof(Element)); ++byte)
        outside |= static_cast<std::int32_t>(tile.outside[first * sizeof(Element) + byte]) << 8 * byte;

    Ints offsets[taps], skipped_bits[taps];
    PIXFUSE_UNROLLED
    for (int i = 0; i < taps; ++i) {
        const auto element =
            hn::Add(hn::Mul(hn::Max(across.index[i], hn::Zero(d)), hn::Set(d, channels)), hn::Set(d, first));
        const auto wanted = hn::ShiftLeft<sizeof(Element) / 2>(element);
        offsets[i] = hn::Min(wanted, hn::Set(d, static_cast<int>(tile.source.row_bytes()) - 4));
        skipped_bits[i] = hn::ShiftLeft<3>(hn::Sub(wanted, offsets[i]));
    }
    Blend sums[per_word];
#pragma GCC unroll 2
    for (int j = 0; j < taps; ++j) {
        const auto row_start =
            hn::Mul(hn::Max(down.index[j], hn::Zero(d)), hn::Set(d, static_cast<int>(tile.source.step)));
        Blend rows[per_word];
#pragma GCC unroll 2
        for (int i = 0; i < taps; ++i) {
            const auto read =
                hn::GatherOffset(d, tile.source.row<const std::int32_t>(0), hn::Add(row_start, offsets[i]));
            const auto words = hn::IfThenElse(hn::Lt(hn::Or(across.index[i], down.index[j]), hn::Zero(d)),
                                              hn::Set(d, outside), hn::Shr(read, skipped_bits[i]));
            PIXFUSE_UNROLLED
            for (int c = 0; c < per_word; ++c) {
                if (c < count)
                    rows[c].add(across.weight[i], element_in_words<Element>(Tag<float>(), words, c));
            }
        }
        PIXFUSE_UNROLLED
        for (int c = 0; c < per_word; ++c) sums[c].add(down.weight[j], rows[c].result());
    }
    PIXFUSE_UNROLLED
    for (int c = 0; c < per_word; ++c) {
        if (c < count) store_channel(sums[c].result(), out + first + c, channels);
    }
}

/// Whether all taps lie inside the image, with `spare` pixels after them.
template <Sampling sampling>
HWY_INLINE bool are_inner(BetweenLanes at, int size, int spare) {
    constexpr int taps = ir::taps_of(sampling);
    const Tag<std::int32_t> d;
    return hn::AllTrue(d, hn::And(hn::Gt(at.index, hn::Set(d, taps / 2 - 2)),
                                  hn::Lt(at.index, hn::Set(d, size - taps / 2 - spare))));
}

/// For 3 or 4 channels away from the border. With a pixel in a vector, it needs no gather.
template <class Element, Sampling sampling, int channels>
HWY_INLINE void blend_pixels(const detail::View& source, const TapLanes<sampling>& across,
                             const TapLanes<sampling>& down, float* out) {
    constexpr int taps = ir::taps_of(sampling);
    const hn::CappedTag<float, 4> d;
    using Blend = BlendedLanes<decltype(d), is_real<Element>>;
    HWY_ALIGN std::int32_t columns[float_lanes], rows[float_lanes];
    HWY_ALIGN float weights[2][taps][float_lanes];
    hn::Store(across.index[0], Tag<std::int32_t>(), columns);
    hn::Store(down.index[0], Tag<std::int32_t>(), rows);
    for (int tap = 0; tap < taps; ++tap) {
        hn::Store(across.weight[tap], Tag<float>(), weights[0][tap]);
        hn::Store(down.weight[tap], Tag<float>(), weights[1][tap]);
    }
    for (std::size_t lane = 0; lane < float_lanes; ++lane) {
        Blend sum;
#pragma GCC unroll 2
        for (int j = 0; j < taps; ++j) {
            const Element* pixel =
                source.row<Element>(rows[lane] + j) + std::ptrdiff_t{columns[lane]} * channels;
            Blend row;
            PIXFUSE_UNROLLED
            for (int i = 0; i < taps; ++i, pixel += channels)
                row.add(hn::Set(d, weights[0][i][lane]), load_as(d, pixel));
            sum.add(hn::Set(d, weights[1][j][lane]), row.result());
        }
        // The next pixel overwrites a spare lane. After the last there is none to do so.
        float last[4];
        hn::StoreU(sum.result(), d, lane + 1 < float_lanes ? out + lane * channels : last);
        if (lane + 1 == float_lanes) std::copy_n(last, channels, out + lane * channels);
    }
}

/// Whether no tap lies inside the image.
template <Sampling sampling>
HWY_INLINE bool are_outer(BetweenLanes at, int size) {
    constexpr int reach = ir::taps_of(sampling) / 2;
    const Tag<std::int32_t> d;
    return hn::AllTrue(
        d, hn::Or(hn::Lt(at.index, hn::Set(d, -reach)), hn::Gt(at.index, hn::Set(d, size + reach - 2))));
}

template <class Element, Sampling sampling>
void blend_vector(const SampledTile& tile, std::size_t first_pixel) {
    const auto [width, height] = tile.source.size;
    const int channels = tile.source.type.channels;
    float* const out = reinterpret_cast<float*>(tile.out) + first_pixel * channels;
    const auto [x, y] = position_lanes(tile, first_pixel);
    if (tile.border == 0 && (are_outer<sampling>(x, width) || are_outer<sampling>(y, height)) &&
        std::all_of(tile.outside, tile.outside + channels * sizeof(Element),
                    [](std::byte b) { return b == std::byte{}; })) {
        for (int c = 0; c < channels; ++c)
            hn::StoreU(hn::Zero(Tag<float>()), Tag<float>(), out + c * float_lanes);
        return;
    }
    const bool is_inner =
        are_inner<sampling>(x, width, channels == 3 ? 1 : 0) && are_inner<sampling>(y, height, 0);
    const TapLanes<sampling> across(x, tile.border, width);
    const TapLanes<sampling> down(y, tile.border, height);
    if (is_inner && channels == 3) return blend_pixels<Element, sampling, 3>(tile.source, across, down, out);
    if (is_inner && channels == 4) return blend_pixels<Element, sampling, 4>(tile.source, across, down, out);
    for (int first = 0; first < channels; first += 4 / sizeof(Element))
        blend_word<Element>(tile, across, down, first, out);
}

/// Linear sampling of pixels that fit a word, away from the border. Plain loads of two neighbours beat
/// gathers, if they have a pass of their own: a vector can't read several stores that are still on their way.
template <class Element, int channels>
class SmallPixels {
public:
    static void blend(const SampledTile& given) {
        const SampledTile tile = given;
        SmallPixels block;
        for (std::size_t first = 0; first < tile.pixels; first += loop_granule) {
            for (std::size_t p = 0; p < loop_granule; p += float_lanes) block.locate(tile, first, p);
            for (std::size_t p = 0; p < loop_granule; p += float_lanes) {
                if (block.is_inner_[p / float_lanes]) block.fetch(tile.source.data, tile.source.step, p);
            }
            for (std::size_t p = 0; p < loop_granule; p += float_lanes) {
                block.is_inner_[p / float_lanes]
                    ? block.weigh(p, reinterpret_cast<float*>(tile.out) + (first + p) * channels)
                    : blend_vector<Element, Sampling::linear>(given, first + p);
            }
        }
    }

private:
    static constexpr int bytes = channels * sizeof(Element);
    static constexpr int words = bytes <= 2 ? 1 : 2;  ///< That hold two pixels.

    /// As between_lanes(), which inside an image has less to guard against.
    static HWY_INLINE auto split(Floats coarse, Floats fine, int last, Ints& index, float* fractions) {
        const Tag<float> d;
        const auto one = hn::Set(d, 1);
        const auto whole = hn::Floor(coarse);
        const auto rest = hn::Add(hn::Sub(coarse, whole), fine);
        const auto carry = hn::Floor(rest);
        hn::Store(hn::Sub(one, hn::Sub(one, hn::Sub(rest, carry))), d, fractions);
        const auto pixel = hn::Add(whole, carry);
        index = hn::NearestInt(pixel);
        return hn::And(hn::Ge(pixel, hn::Zero(d)),
                       hn::Le(hn::Max(pixel, hn::Abs(whole)), hn::Set(d, static_cast<float>(last))));
    }

    HWY_INLINE void locate(const SampledTile& tile, std::size_t first, std::size_t p) {
        constexpr int pixels_read = (4 * words + bytes - 1) / bytes;
        const Tag<std::int32_t> d;
        const auto [x, y, fine_x, fine_y] = part_lanes(tile, first + p);
        Ints column, row;
        is_inner_[p / float_lanes] = hn::AllTrue(
            Tag<float>(),
            hn::And(split(x, fine_x, tile.source.size.width - pixels_read, column, &fractions_[0][p]),
                    split(y, fine_y, tile.source.size.height - 2, row, &fractions_[1][p])));
        const auto across = bytes == 1 ? column : hn::Mul(column, hn::Set(d, bytes));
        hn::Store(hn::Add(hn::Mul(row, hn::Set(d, static_cast<int>(tile.source.step))), across), d,
                  &offsets_[p]);
    }

    HWY_INLINE void fetch(const std::byte* image, std::size_t step, std::size_t first) {
        PIXFUSE_UNROLLED
        for (std::size_t p = first; p < first + float_lanes; ++p) {
            std::memcpy(&pairs_[0][p * words], image + offsets_[p], 4 * words);
            std::memcpy(&pairs_[1][p * words], image + step + offsets_[p], 4 * words);
        }
        // The next rows of the result most often need the next of the source.
        __builtin_prefetch(image + 4 * step + offsets_[first]);
    }

    HWY_INLINE void weigh(std::size_t p, float* out) const {
        using Blend = BlendedLanes<Tag<float>, is_real<Element>>;
        constexpr int per_word = 4 / sizeof(Element);
        const Tag<float> d;
        const Floats across[2]{hn::Sub(hn::Set(d, 1), hn::Load(d, &fractions_[0][p])),
                               hn::Load(d, &fractions_[0][p])};
        const Floats down[2]{hn::Sub(hn::Set(d, 1), hn::Load(d, &fractions_[1][p])),
                             hn::Load(d, &fractions_[1][p])};
        Blend sums[channels];
        PIXFUSE_UNROLLED
        for (int j = 0; j < 2; ++j) {
            Ints pair[4];
            load_planes<words>(&pairs_[j][p * words], pair[0], pair[1], pair[2], pair[3]);
            PIXFUSE_UNROLLED
            for (int c = 0; c < channels; ++c) {
                Blend row;
                PIXFUSE_UNROLLED
                for (int i = 0; i < 2; ++i) {
                    const int element = i * channels + c;
                    row.add(across[i],
                            element_in_words<Element>(d, pair[element / per_word], element % per_word));
                }
                sums[c].add(down[j], row.result());
            }
        }
        store_planes<channels>(sums[0].result(), sums[1 % channels].result(), sums[2 % channels].result(),
                               sums[3 % channels].result(), out);
    }

    HWY_ALIGN float fractions_[2][loop_granule];
    HWY_ALIGN std::int32_t offsets_[loop_granule];
    HWY_ALIGN std::int32_t pairs_[2][loop_granule * words];  ///< From the upper row, and from the lower.
    bool is_inner_[loop_granule / float_lanes];
};

template <class Element, Sampling sampling>
void blend_at_floats(const SampledTile& tile) {
    const detail::View& source = tile.source;
    if constexpr (has_fma) {
        if (source.row_bytes() >= 4 && has_short_offsets(source)) {
            if constexpr (sampling == Sampling::linear && (std::is_unsigned_v<Element> || is_real<Element>)) {
                if (source.type.channels == 1) return SmallPixels<Element, 1>::blend(tile);
            }
            if constexpr (sampling == Sampling::linear && std::is_same_v<Element, std::uint8_t>) {
                if (source.type.channels == 3) return SmallPixels<Element, 3>::blend(tile);
                if (source.type.channels == 4) return SmallPixels<Element, 4>::blend(tile);
            }
            for (std::size_t p = 0; p < tile.pixels; p += float_lanes)
                blend_vector<Element, sampling>(tile, p);
            return;
        }
    }
    blend_by_pixels<float, sampling, is_real<Element>>(tile);
}

template <Sampling sampling>
SampleLoop choose_blend(Depth source, Depth positions) {
    if (positions == Depth::f64)
        return is_float(source) ? blend_by_pixels<double, sampling, true>
                                : blend_by_pixels<double, sampling, false>;
    switch (source) {
        case Depth::u8: return blend_at_floats<std::uint8_t, sampling>;
        case Depth::s8: return blend_at_floats<std::int8_t, sampling>;
        case Depth::u16: return blend_at_floats<std::uint16_t, sampling>;
        case Depth::s16: return blend_at_floats<std::int16_t, sampling>;
        default: return blend_at_floats<float, sampling>;
    }
}

SampleLoop choose_sample(Sampling sampling, Depth source, Depth positions) {
    switch (sampling) {
        case Sampling::nearest:
            return positions == Depth::f64 ? nearest_by_pixels<double> : nearest_at_floats;
        case Sampling::linear: return choose_blend<Sampling::linear>(source, positions);
        case Sampling::cubic: return choose_blend<Sampling::cubic>(source, positions);
        default: return choose_blend<Sampling::lanczos>(source, positions);
    }
}

}  // namespace
}  // namespace pixfuse::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixfuse::cpu {

HWY_EXPORT(choose_sample);

SampleLoop sample_loop(ir::Sampling sampling, Depth source, Depth positions) {
    return HWY_DYNAMIC_DISPATCH(choose_sample)(sampling, source, positions);
}

}  // namespace pixfuse::cpu
#endif
