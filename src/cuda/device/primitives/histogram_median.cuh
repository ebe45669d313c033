#pragma once

#include "cuda/device/bordered.cuh"
#include "cuda/device/primitives/window_arguments.hpp"

// The median of a wide window of bytes. Each lane slides down one column with a histogram of its window, as
// Huang, Yang and Tang do ("A fast two-dimensional median filtering algorithm", 1979). That is the sum of
// two: one that its team keeps together, and one of the few columns that not all of the team have.
namespace pixfuse::cuda {

/// Sixteen counts, two to a word.
using SixteenCounts = Vec<u16, 16>;

/// A count for each of the 256 levels, and then one for each group of 16. Its words lie `stride` apart.
template <class Count, int stride>
struct LevelCounts {
    static constexpr int per_word = 4 / sizeof(Count), words = (256 + 16) / per_word;
    static constexpr int of_groups = 16;

    u32* first;

    /// Counts may borrow from their neighbours for a while: the sum of all changes is right.
    __forceinline__ void change(u32 level, int by) const {
        const auto add = [&](u32* counts, u32 bin) {
            atomicAdd(counts + bin / per_word * stride, static_cast<u32>(by) << bin * (32 / per_word) % 32);
        };
        add(first, level);
        add(first + 256 / per_word * stride, level / 16);
    }

    /// Those of a group's levels, or `of_groups`.
    __forceinline__ SixteenCounts sixteen(int group) const {
        const u32* at = first + group * (16 / per_word) * stride;
        if constexpr (stride == 1) return read<u16, 16, 16>(reinterpret_cast<const u16*>(at));
        return from_words<u16, 16>([&](int w) {
            return per_word == 2 ? at[w * stride]
                                 : __byte_perm(at[w / 2 * stride], 0, 0x4140 + w % 2 * 0x202);
        });
    }
};

/// The bin that has the cell of that rank, which becomes its rank in the bin.
__forceinline__ int bin_of_rank(const SixteenCounts& a, const SixteenCounts& b, u32& rank) {
    auto counts = from_words<u16, 16>([&](int w) { return a.word[w] + b.word[w]; });
    int bin = 0;
    const auto passes = [&](u32 cells, int bins) {
        const bool is_later = cells <= rank;
        if (is_later) rank -= cells, bin += bins;
        return is_later;
    };
#pragma unroll
    for (int half = 4; half > 0; half /= 2) {
        u32 sums = 0;
#pragma unroll
        for (int w = 0; w < half; ++w) sums += counts.word[w];
        const bool is_later = passes(sums * 0x10001 >> 16, 2 * half);
#pragma unroll
        for (int w = 0; w < half; ++w) counts.word[w] = is_later ? counts.word[half + w] : counts.word[w];
    }
    passes(counts[0], 1);
    return bin;
}

/// One channel of an image of bytes, and the side of the windows on it.
struct WindowedBytes {
    Plane plane;
    int channels;
    int channel;
    int side;
    int border;
    u32 sign;  ///< The bit that orders signed bytes as unsigned ones, or 0.
};

/// The columns that one lane counts: first its own, and then its share of the team's.
template <int longest_side>
struct CountedColumns {
    static constexpr int own = median_team - 1, count = own + longest_side / median_team;

    const WindowedBytes& source;
    int used;
    int elements[count];  ///< In a row, or negative for a constant border.

    __forceinline__ CountedColumns(const WindowedBytes& bytes, int left) : source(bytes) {
        const int member = threadIdx.x % median_team;
        used = own + (source.side - member) / median_team;
#pragma unroll
        for (int i = 0; i < count; ++i) {
            const int offset = i >= own     ? own + (i - own) * median_team + member
                               : i < member ? source.side + i
                                            : i;
            const int column = shown_index(source.border, left - member + offset, source.plane.width);
            elements[i] = column * source.channels + source.channel;
        }
    }

    __forceinline__ void read(u32 (&levels)[count], int y) const {
        const int shown = shown_index(source.border, y, source.plane.height);
        const u64 row = __cvta_generic_to_global(address<u8>(source.plane, 0, max(shown, 0)));
#pragma unroll
        for (int i = 0; i < count; ++i)
            levels[i] = (elements[i] | shown) < 0 ? 0 : *global_pointer<u8>(offset_by(row, elements[i], 1));
    }
};

/// A block is one warp, whose lanes have neighbouring windows. Each slides its own down from (left, top), and
/// calls `take(j, level, rank)` with the median of each of so many, and its rank among the cells that equal
/// it.
template <int longest_side, class Take>
__forceinline__ void slide_histograms(const WindowedBytes& source, int left, int top, int windows,
                                      Take take) {
    using Columns = CountedColumns<longest_side>;
    using Own = LevelCounts<Either<Columns::own * longest_side <= 255, u8, u16>, median_threads>;
    using Common = LevelCounts<u16, 1>;
    constexpr int own_words = Own::words * median_threads;
    constexpr int words = own_words + Common::words * (median_threads / median_team);
    __shared__ __align__(16) u32 counts[words];
    for (int w = 4 * threadIdx.x; w < words; w += 4 * median_threads) write<16>(counts + w, Vec<u32, 4>{});
    const Own own{counts + threadIdx.x};
    const Common common{counts + own_words + threadIdx.x / median_team * Common::words};

    const Columns columns(source, left);
    const auto count = [&](const u32(&levels)[Columns::count], int by) {
#pragma unroll
        for (int i = 0; i < Columns::count; ++i) {
            if (i < Columns::own) own.change(levels[i] ^ source.sign, by);
            if (i >= Columns::own && i < columns.used) common.change(levels[i] ^ source.sign, by);
        }
    };
    await_previous_kernel();

    u32 entering[Columns::count], leaving[Columns::count] = {};
    columns.read(entering, top);
#pragma unroll 1
    for (int j = 1 - source.side; j < windows; ++j) {
        __syncwarp();
        count(entering, 1);
        columns.read(entering, top + j + source.side);
        if (j < 0) continue;
        if (j > 0) count(leaving, -1);
        columns.read(leaving, top + j);
        __syncwarp();
        u32 rank = source.side * source.side / 2;
        const int group = bin_of_rank(own.sixteen(Own::of_groups), common.sixteen(Own::of_groups), rank);
        const int level = 16 * group + bin_of_rank(own.sixteen(group), common.sixteen(group), rank);
        take(j, level, rank);
    }
}

template <int longest_side>
__forceinline__ void wide_median(const MedianArguments& a) {
    const MedianImages& images = a.images;
    const u32 tile = blockIdx.x / images.channels, sign = static_cast<u32>(images.middle.sign);
    const int channel = blockIdx.x % images.channels, radius = images.side / 2;
    const int x = tile % a.strips * median_threads + threadIdx.x, top = tile / a.strips * a.band_rows;
    slide_histograms<longest_side>(
        {images.source, images.channels, channel, images.side, images.border, sign}, x - radius, top - radius,
        min(a.band_rows, images.source.height - top), [&](int j, int level, u32) {
            if (x < images.target.width)
                *address<u8>(images.target, x * images.channels + channel, top + j) = level ^ sign;
        });
}

}  // namespace pixfuse::cuda
