#pragma once

#include "cuda/device/bordered.cuh"
#include "cuda/device/primitives/arguments.hpp"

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

/// The columns that one lane counts: first its own, and then its share of the team's.
template <int longest_side>
struct CountedColumns {
    static constexpr int own = median_team - 1, count = own + longest_side / median_team;

    const MedianArguments& a;
    int used;
    int elements[count];  ///< In a row, or negative for a constant border.

    __forceinline__ CountedColumns(const MedianArguments& arguments, int x, int channel) : a(arguments) {
        const int member = x % median_team, left = x - member - a.side / 2;
        used = own + (a.side - member) / median_team;
#pragma unroll
        for (int i = 0; i < count; ++i) {
            const int offset = i >= own     ? own + (i - own) * median_team + member
                               : i < member ? a.side + i
                                            : i;
            elements[i] = shown_index(a.border, left + offset, a.source.width) * a.channels + channel;
        }
    }

    __forceinline__ void read(u32 (&levels)[count], int y) const {
        const int shown = shown_index(a.border, y, a.source.height);
        const u64 row = __cvta_generic_to_global(address<u8>(a.source, 0, max(shown, 0)));
#pragma unroll
        for (int i = 0; i < count; ++i)
            levels[i] = (elements[i] | shown) < 0 ? 0 : *global_pointer<u8>(offset_by(row, elements[i], 1));
    }
};

/// A block is one warp, and takes one channel of a strip of a band.
template <int longest_side>
__forceinline__ void median_of_bytes(const MedianArguments& a) {
    using Columns = CountedColumns<longest_side>;
    using Own = LevelCounts<Either<Columns::own * longest_side <= 255, u8, u16>, median_threads>;
    using Common = LevelCounts<u16, 1>;
    constexpr int own_words = Own::words * median_threads;
    constexpr int words = own_words + Common::words * (median_threads / median_team);
    __shared__ __align__(16) u32 counts[words];
    for (int w = 4 * threadIdx.x; w < words; w += 4 * median_threads) write<16>(counts + w, Vec<u32, 4>{});
    const Own own{counts + threadIdx.x};
    const Common common{counts + own_words + threadIdx.x / median_team * Common::words};

    const u32 tile = blockIdx.x / a.channels, channel = blockIdx.x % a.channels;
    const int x = tile % a.strips * median_threads + threadIdx.x;
    const int top = tile / a.strips * a.band_rows, bottom = min(top + a.band_rows, a.source.height);
    const Columns columns(a, x, channel);
    const auto count = [&](const u32(&levels)[Columns::count], int by) {
#pragma unroll
        for (int i = 0; i < Columns::count; ++i) {
            if (i < Columns::own) own.change(levels[i] ^ a.sign, by);
            if (i >= Columns::own && i < columns.used) common.change(levels[i] ^ a.sign, by);
        }
    };
    await_previous_kernel();

    const int radius = a.side / 2;
    u32 entering[Columns::count], leaving[Columns::count] = {};
    columns.read(entering, top - radius);
#pragma unroll 1
    for (int y = top - 2 * radius; y < bottom; ++y) {
        __syncwarp();
        count(entering, 1);
        columns.read(entering, y + 1 + radius);
        if (y < top) continue;
        if (y > top) count(leaving, -1);
        columns.read(leaving, y - radius);
        __syncwarp();
        u32 rank = a.side * a.side / 2;
        const int group = bin_of_rank(own.sixteen(Own::of_groups), common.sixteen(Own::of_groups), rank);
        const int level = 16 * group + bin_of_rank(own.sixteen(group), common.sixteen(group), rank);
        if (x < a.target.width) *address<u8>(a.target, x * a.channels + channel, y) = level ^ a.sign;
    }
}

}  // namespace pixfuse::cuda
