#pragma once

#include "cuda/device/tiles.cuh"
#include "ir/shared/stencils.hpp"

// A Source computes its pixels, so whatever feeds a resize is part of its kernel. It has `at<P, access>(x,
// y)`, `prefetch(x, y)`, and `reads_runs` if several neighbours cost it less than one after another.
namespace pixfuse::cuda {

/// A Source from a function of x and y.
template <class Sample>
struct PixelByPixel {
    static constexpr bool reads_runs = false, widens_bytes = false;
    Sample sample;

    template <int, Access>
    __forceinline__ auto at(int x, int y) const {
        return sample(x, y);
    }
};

template <class Sample>
__forceinline__ PixelByPixel<Sample> pixel_by_pixel(Sample sample) {
    return {sample};
}

/// The pixels, for weights that have been multiplied by gain_of().
template <int P, Access access, class Source>
__forceinline__ auto pixels_of(const Source& source, int x, int y) {
    if constexpr (Source::widens_bytes) {
        typename Source::template Loaded<P> loaded;
        source.template load<P, access>(loaded, x, y);
        return bits_as_floats(loaded.v0);
    } else {
        return source.template at<P, access>(x, y);
    }
}

template <class Source>
constexpr f32 gain_of(int axis) {
    return !Source::widens_bytes ? 1 : axis == 0 ? gain_of_bits_across : gain_of_bits_down;
}

/// So many narrow pixels are whole words.
inline constexpr int run_pixels = 4;

constexpr int in_whole_runs(int pixels) {
    return (pixels + run_pixels - 1) / run_pixels * run_pixels;
}

/// Whether the Source is an image of bytes in memory, which it gives as `bytes()`.
template <class Source>
inline constexpr bool is_plain_bytes = Source::reads_runs && Source::widens_bytes;

/// How neighbouring pixels are read.
enum class Reading {
    elements,
    shifted,   ///< In whole runs, which stay shifted_margin pixels from the ends of the row.
    by_words,  ///< Plain bytes whose rows are whole words: anywhere in the row, and alike in all rows.
};

template <int C, class Source>
__forceinline__ bool has_rows_of_words(const Source& source) {
    if constexpr (is_plain_bytes<Source>) {
        const Plane& plane = source.bytes();
        return (reinterpret_cast<u64>(plane.data) | plane.step | plane.width * C) % 4 == 0;
    } else {
        return false;
    }
}

/// At least `count` pixels, as pixels_of() gives them.
template <int count, int C, Reading reading, class Source>
__forceinline__ auto run_of(const Source& source, int x, int y) {
    if constexpr (reading == Reading::by_words && is_plain_bytes<Source>) {
        constexpr int words = (count * C + 3) / 4;
        const u32 byte = x * C;
        const u8* row = pixel_address<u8, C>(source.bytes(), 0, y);
        const u32* first = global_pointer<u32>(offset_by(__cvta_generic_to_global(row), byte / 4, 4));
        const auto around = from_words<u32, words + 1>(
            [&](int w) { return w < words || byte % 4 + count * C > 4 * words ? first[w] : 0; });
        return bits_as_floats(from_words<u8, 4 * words>(
            [&](int w) { return __funnelshift_r(around.word[w], around.word[w + 1], 8 * byte); }));
    } else if constexpr (reading == Reading::shifted && Source::reads_runs) {
        return pixels_of<in_whole_runs(count), Access::shifted>(source, x, y);
    } else {
        return pixels_of<count, Access::elements>(source, x, y);
    }
}

// The parts of an ir::Scaling, for axis 0, x, or axis 1.
__forceinline__ ir::Scale scale_along(const u32* payload, int axis) {
    return {payload[3 * axis], payload[3 * axis + 1], payload[3 * axis + 2]};
}
__forceinline__ int size_along(const u32* payload, int axis) {
    return payload[6 + axis];
}

/// What a pixel reads along an axis.
template <ir::Sampling sampling, class T>
__forceinline__ auto resize_taps(const u32* payload, int axis, int index) {
    const ir::Scale scale = scale_along(payload, axis);
    if constexpr (ir::has_kernel_taps(sampling)) {
        return ir::kernel_taps<T>(sampling, index, scale, size_along(payload, axis));
    } else {
        return ir::resampling_taps<T>(sampling, index, scale, size_along(payload, axis));
    }
}

// Each of the three below resizes the P columns from x on, where `follow` sends them, a row at a time.
// `taps_down(y)` gives what `row` takes, and may be shuffled between lanes.

template <unsigned, class T, int P, int C>
struct NearestColumns {
    const u32* payload;
    int columns[P];

    __forceinline__ int index_of(int axis, int index) const {
        return ir::nearest_index(index, scale_along(payload, axis), size_along(payload, axis));
    }

    template <class Follow>
    __forceinline__ NearestColumns(const u32* words, int x, Follow follow) : payload(words) {
#pragma unroll
        for (int p = 0; p < P; ++p) columns[p] = index_of(0, follow(ir::Run{x + p, x + p, 0, true}).first);
    }

    __forceinline__ int first_column() const { return columns[0]; }
    __forceinline__ int taps_down(int y) const { return index_of(1, y); }
    __forceinline__ int middle_tap(int axis, int index) const { return index_of(axis, index); }

    template <class Source>
    __forceinline__ Vec<T, P * C> row(const Source& source, int y) const {
        Vec<T, C> pixels[P];
#pragma unroll
        for (int p = 0; p < P; ++p) pixels[p] = source.template at<1, Access::elements>(columns[p], y);
        return from_lanes<T, P * C>([&](int i) { return lane(pixels[i / C], i % C); });
    }
};

/// It keeps the sums along the source's rows, which the next row of the result may share.
template <unsigned form_bits, class T, int P, int C>
struct FixedTapColumns {
    static constexpr ir::Sampling sampling = ir::ResizeForm::unpack(form_bits).across;
    static constexpr int count = ir::taps_of(sampling);
    using Blend = ir::Blend<T, ir::ResizeForm::unpack(form_bits).guarded>;

    struct Taps {
        int first;
        T weights[count];
    };

    const u32* payload;
    Taps across[P];
    int leftmost = 0x7FFFFFFF;  ///< Of the first taps across.
    int rightmost = 0;
    T kept[count][P * C] = {};
    int first_kept = -2 * count;

    __forceinline__ Taps taps_at(int axis, int index) const {
        const auto found = resize_taps<sampling, T>(payload, axis, index);
        Taps taps{found.first};
#pragma unroll
        for (int tap = 0; tap < count; ++tap) taps.weights[tap] = found.weight(tap);
        return taps;
    }
    __forceinline__ int index_of(int axis, const Taps& taps, int tap) const {
        return ir::KernelTaps<T>{sampling, size_along(payload, axis), taps.first}.index(tap);
    }

    template <class Follow>
    __forceinline__ FixedTapColumns(const u32* words, int x, Follow follow) : payload(words) {
#pragma unroll
        for (int p = 0; p < P; ++p) {
            across[p] = taps_at(0, follow(ir::Run{x + p, x + p, 0, true}).first);
            // The last pixel is as well the second of two taps, which then both lie in the row.
            if (count == 2 && across[p].first == size_along(payload, 0) - 1 && across[p].first > 0)
                across[p] = {across[p].first - 1, {0, 1}};
            leftmost = min(leftmost, across[p].first), rightmost = max(rightmost, across[p].first);
        }
    }

    __forceinline__ int first_column() const {
        return min(max(across[0].first, 0), size_along(payload, 0) - 1);
    }
    __forceinline__ Taps taps_down(int y) const { return taps_at(1, y); }
    __forceinline__ int middle_tap(int axis, int index) const {
        return min(max(taps_at(axis, index).first + (count - 1) / 2, 0), size_along(payload, axis) - 1);
    }

    template <Reading reading, class Source>
    __forceinline__ void add_runs(const Source& source, int y, Blend (&sums)[P * C]) const {
#pragma unroll
        for (int p = 0; p < P; ++p) {
            const auto run = run_of<count, C, reading>(source, across[p].first, y);
#pragma unroll
            for (int i = 0; i < count * C; ++i)
                sums[p * C + i % C].add(across[p].weights[i / C] * gain_of<Source>(0), run[i]);
        }
    }

    template <class Source>
    __forceinline__ void sum_along(const Source& source, int y, T (&row)[P * C]) const {
        Blend sums[P * C];
        const int width = size_along(payload, 0);
        if (has_rows_of_words<C>(source) && leftmost >= 0 && rightmost <= width - count) {
            if constexpr (is_plain_bytes<Source>) add_runs<Reading::by_words>(source, y, sums);
        } else if (Source::reads_runs && leftmost >= shifted_margin &&
                   rightmost <= width - shifted_margin - in_whole_runs(count)) {
            if constexpr (Source::reads_runs) add_runs<Reading::shifted>(source, y, sums);
        } else {
#pragma unroll
            for (int i = 0; i < P * count; ++i) {
                Taps taps = across[i / count];
                // Or these indices would be worked out ahead of the loop, and take registers from all
                // threads.
                if constexpr (Source::reads_runs)
                    taps.first = computed_here(Vec<s32, 1>{{0U + taps.first}})[0];
                const auto pixel = pixels_of<1, Access::elements>(source, index_of(0, taps, i % count), y);
#pragma unroll
                for (int c = 0; c < C; ++c)
                    sums[i / count * C + c].add(taps.weights[i % count] * gain_of<Source>(0), pixel[c]);
            }
        }
#pragma unroll
        for (int e = 0; e < P * C; ++e) row[e] = sums[e].result(gain_of<Source>(0));
    }

    template <class Source>
    __forceinline__ Vec<T, P * C> row(const Source& source, const Taps& down) {
        const int missing = min(static_cast<u32>(down.first - first_kept), static_cast<u32>(count));
        first_kept = down.first;
#pragma unroll 1
        for (int tap = count - missing; tap < count; ++tap) {
#pragma unroll
            for (int i = 0; i < (count - 1) * P * C; ++i)
                kept[i / (P * C)][i % (P * C)] = kept[i / (P * C) + 1][i % (P * C)];
            sum_along(source, index_of(1, down, tap), kept[count - 1]);
        }
        return from_elements<T, P * C>([&](int e) {
            Blend sum;
#pragma unroll
            for (int tap = 0; tap < count; ++tap)
                sum.add(down.weights[tap] * gain_of<Source>(1), kept[tap][e]);
            return sum.result(gain_of<Source>(1));
        });
    }
};

/// The antialiased taps of a row that a whole warp computes. Each lane works out one weight.
template <class T>
struct TapsOfWarp {
    ir::KernelTaps<T> taps;
    int first = taps.first;
    int count = taps.count;
    T of_lane = taps.weight(threadIdx.x % 32);

    __forceinline__ explicit TapsOfWarp(const ir::KernelTaps<T>& unscaled) : taps(unscaled) {
        T sum = 0;
#pragma unroll 4
        for (int tap = 0; tap < min(count, 32); ++tap) sum += __shfl_sync(~0U, of_lane, tap);
#pragma unroll 1
        for (int tap = 32; tap < count; ++tap) sum += taps.weight(tap);
        taps.scale = 1 / sum;
        of_lane *= taps.scale;
    }

    __forceinline__ T weight(int tap) const {
        return tap < 32 ? __shfl_sync(~0U, of_lane, tap) : taps.weight(tap);
    }
};

/// For taps whose count depends on the scale. It sums along several source rows at once, as they have the
/// same weights, and keeps those sums for the next row. If it `walks`, its whole warp takes the same rows.
template <unsigned form_bits, class T, int P, int C, bool walks>
struct ScaledTapColumns {
    static constexpr ir::ResizeForm form() { return ir::ResizeForm::unpack(form_bits); }
    static constexpr bool is_narrow = C * sizeof(T) <= 16;
    static constexpr int rows_at_once = form().across == ir::Sampling::unchanged
                                            ? (P * C * sizeof(T) <= 24 ? 8 : 4)
                                        : walks && is_narrow                     ? 4
                                        : form().down == ir::Sampling::unchanged ? 1
                                                                                 : 2;
    /// Antialiased rows overlap by more than one.
    static constexpr int rows_kept =
        rows_at_once * (walks && form().across == form().down && ir::is_antialiased(form().down) ? 2 : 1);
    static constexpr bool shares_weights = walks && ir::is_antialiased(form().down);
    using Blend = ir::Blend<T, form().guarded>;
    using Across = decltype(resize_taps<form().across, T>(nullptr, 0, 0));

    const u32* payload;
    Across across[P] = {};
    T kept[rows_kept][P * C] = {};
    int first_kept = 0;
    int end_kept = 0;

    template <class Follow>
    __forceinline__ ScaledTapColumns(const u32* words, int x, Follow follow) : payload(words) {
#pragma unroll
        for (int p = 0; p < P; ++p)
            across[p] =
                resize_taps<form().across, T>(payload, 0, follow(ir::Run{x + p, x + p, 0, true}).first);
    }

    __forceinline__ auto taps_down(int y) const {
        if constexpr (shares_weights) {
            return ir::unscaled_taps<T>(form().down, y, scale_along(payload, 1), size_along(payload, 1));
        } else {
            return resize_taps<form().down, T>(payload, 1, y);
        }
    }

    /// From tap `start` on. Those before the first and past the last get a weight of 0, which changes no sum.
    template <Reading reading, class Source>
    __forceinline__ void add_runs(const Source& source, const Across& taps, int start,
                                  Grid<Blend, rows_at_once, C>& sums) const {
        constexpr int length = reading == Reading::elements ? 1 : run_pixels;
#pragma unroll 1
        for (int first = start; first < taps.count; first += length) {
            const auto weights = from_elements<T, length>([&](int i) {
                const T weight = taps.weight(first + i) * gain_of<Source>(0);
                return length == 1 || static_cast<u32>(first + i) < static_cast<u32>(taps.count) ? weight : 0;
            });
#pragma unroll
            for (int j = 0; j < rows_at_once; ++j) {
                const auto run = run_of<length, C, reading>(source, taps.first + first,
                                                            min(end_kept + j, size_along(payload, 1) - 1));
#pragma unroll
                for (int i = 0; i < length * C; ++i) sums[j][i % C].add(weights[i / C], run[i]);
            }
        }
    }

    template <class Source>
    __forceinline__ void sum_along(const Source& source, const Across& taps,
                                   Grid<Blend, rows_at_once, C>& sums) const {
        if constexpr (Source::reads_runs && form().across != ir::Sampling::unchanged) {
            const bool by_words = has_rows_of_words<C>(source);
            const int margin = by_words ? 0 : shifted_margin;
            // At the end of a row the runs start early.
            const int room = size_along(payload, 0) - margin - taps.first;
            const int start = min(room - in_whole_runs(taps.count), 0);
            if (room >= taps.count && taps.first + start >= margin) {
                return by_words ? add_runs<Reading::by_words>(source, taps, start, sums)
                                : add_runs<Reading::shifted>(source, taps, start, sums);
            }
        }
        add_runs<Reading::elements>(source, taps, 0, sums);
    }

    template <class Source>
    __forceinline__ void keep_next_rows(const Source& source) {
        constexpr int older = rows_kept - rows_at_once;
#pragma unroll
        for (int i = 0; i < older * P * C; ++i)
            kept[i / (P * C)][i % (P * C)] = kept[i / (P * C) + rows_at_once][i % (P * C)];
#pragma unroll
        for (int p = 0; p < P; ++p) {
            Grid<Blend, rows_at_once, C> along;
            sum_along(source, across[p], along);
#pragma unroll
            for (int i = 0; i < rows_at_once * C; ++i)
                kept[older + i / C][p * C + i % C] = along.cells[i].result(gain_of<Source>(0));
        }
        end_kept += rows_at_once;
        first_kept = max(first_kept, end_kept - rows_kept);
    }

    /// Those of the last `rows` that are among the taps.
    template <int rows, class Down>
    __forceinline__ void add_kept(const Down& down, T gain, Blend (&sums)[P * C]) const {
#pragma unroll
        for (int j = 0; j < rows; ++j) {
            const int tap = end_kept - rows + j - down.first;
            if (static_cast<u32>(tap) >= static_cast<u32>(down.count)) continue;
            const T weight = down.weight(tap) * gain;
#pragma unroll
            for (int e = 0; e < P * C; ++e) sums[e].add(weight, kept[rows_kept - rows + j][e]);
        }
    }

    template <class Source, class Down>
    __forceinline__ Vec<T, P * C> row(const Source& source, Down taps) {
        // A shuffle has hidden this from the compiler.
        if constexpr (ir::has_kernel_taps(form().down)) taps.sampling = form().down;
        const Either<shares_weights, TapsOfWarp<T>, Down> down(taps);
        Blend sums[P * C];
        if (walks && form().across != ir::Sampling::unchanged && down.first >= first_kept &&
            down.first < end_kept) {
            add_kept<rows_kept>(down, gain_of<Source>(1), sums);
        } else {
            first_kept = end_kept = down.first;
        }
#pragma unroll 1
        while (end_kept < down.first + down.count) {
            keep_next_rows(source);
            add_kept<rows_at_once>(down, gain_of<Source>(1), sums);
        }
        return from_elements<T, P * C>([&](int e) { return sums[e].result(gain_of<Source>(1)); });
    }
};

template <unsigned form_bits, class T, int P, int C, bool walks = false>
using ResizedColumns =
    Either<ir::ResizeForm::unpack(form_bits).across == ir::Sampling::nearest,
           NearestColumns<form_bits, T, P, C>,
           Either<ir::ResizeForm::unpack(form_bits).has_fixed_taps(), FixedTapColumns<form_bits, T, P, C>,
                  ScaledTapColumns<form_bits, T, P, C, walks>>>;

/// P pixels of one row.
template <unsigned form_bits, class T, int P, int C, class Source, class Follow>
__forceinline__ Vec<T, P * C> resize(const Source& source, const u32* payload, int x, int y, Follow follow) {
    ResizedColumns<form_bits, T, P, C> columns(payload, x, follow);
    return columns.row(source, columns.taps_down(follow(ir::Run{x, x, y, true}).y));
}

/// A resize of a swath of up to 32 rows. Each lane works out the taps of one of them.
template <unsigned form_bits, class T, int P, int C>
struct ResizeSwath {
    using Columns = ResizedColumns<form_bits, T, P, C, true>;
    using Down = decltype(static_cast<Columns*>(nullptr)->taps_down(0));

    Columns columns;
    Words<Down> of_lane;

    template <class Follow>
    __forceinline__ ResizeSwath(const u32* payload, int x, int top, Follow follow)
        : columns(payload, x, follow),
          of_lane(Words<Down>::of(
              columns.taps_down(follow(ir::Run{x, x, top + static_cast<int>(threadIdx.x % 32), true}).y))) {}

    /// The rows are read one after another, so they are asked for now, if the swath reads all in their range.
    template <class Source>
    __forceinline__ void prefetch(const Source& source, int rows) const {
        if constexpr (ir::ResizeForm::unpack(form_bits).has_fixed_taps()) {
            constexpr int taps = ir::taps_of(ir::ResizeForm::unpack(form_bits).down);
            // The taps of a row begin with its first.
            const int top = __shfl_sync(~0U, of_lane.word[0], 0);
            const int bottom = __shfl_sync(~0U, of_lane.word[0], rows - 1) + taps;
            if (bottom - top > rows * taps) return;
#pragma unroll 1
            for (int y = max(top, 0); y < min(bottom, size_along(columns.payload, 1)); ++y)
                source.prefetch(columns.first_column(), y);
        }
    }

    template <class Source>
    __forceinline__ Vec<T, P * C> row(const Source& source, int index) {
        Words<Down> down;
#pragma unroll
        for (int i = 0; i < down.count; ++i) down.word[i] = __shfl_sync(~0U, of_lane.word[i], index);
        return columns.row(source, down.totals());
    }
};

/// position / scale, to about 1, for a scale of 1 or more. A second step mends the rounding of the first.
__forceinline__ int index_near(int position, ir::Scale scale) {
    using R = ir::Ruler<f32>;
    const f32 reciprocal = 1 / scale.value<f32>();
    const int rough = static_cast<int>(position * reciprocal);
    return rough + __float2int_rn(R::real(position * R::pixel - R::halves(2U * rough, scale)) * reciprocal);
}

/// Calls `visit(x, y)` for each pixel of a shrunken `result` whose middle taps lie in the tile.
template <class Body, unsigned form_bits, class T, class Visit>
__forceinline__ void for_each_resized(const Tile& tile, const u32* payload, const Plane& result,
                                      Visit visit) {
    const ResizedColumns<form_bits, T, 1, 1> taps(payload, 0, [](ir::Run run) { return run; });
    const int lane = threadIdx.x % 32;
    const int left = tile.left + Body::margin_lanes * Body::pixels;
    // Each quarter of the warp looks for one end of the pixels, near where the scale puts it.
    const int axis = lane / 16;
    const bool is_end = lane % 16 >= 8;
    const int edge = axis == 0 ? left + (is_end ? (32 - 2 * Body::margin_lanes) * Body::pixels : 0)
                               : (is_end ? tile.bottom : tile.top);
    const int size = axis == 0 ? result.width : result.height;
    const int guess = min(index_near(edge, scale_along(payload, axis)), size) - 3;
    const int index = guess + lane % 8;
    const u32 earlier =
        __ballot_sync(~0U, index < 0 || (index < size && taps.middle_tap(axis, index) < edge));
    const int found = guess + __popc(earlier >> lane / 8 * 8 & 0xFF);
    const int first_x = __shfl_sync(~0U, found, 0), end_x = __shfl_sync(~0U, found, 8);
    const int first_y = __shfl_sync(~0U, found, 16), end_y = __shfl_sync(~0U, found, 24);
#pragma unroll 1
    for (int x = first_x + lane; x < end_x; x += 64) {
#pragma unroll 1
        for (int y = first_y + threadIdx.x / 32; y < end_y; y += Body::threads / 32) {
            // Two pixels share the row's taps.
            visit(x, y);
            if (x + 32 < end_x) visit(x + 32, y);
        }
    }
}

}  // namespace pixfuse::cuda
