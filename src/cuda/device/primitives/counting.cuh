#pragma once

#include "cuda/device/primitives/block.cuh"

namespace pixfuse::cuda {

template <int bytes>
using BitsOf = Either<bytes == 1, u8, Either<bytes == 2, u16, Either<bytes == 4, u32, u64>>>;

/// Adds up equal neighbours before it counts them, as atomics on one address take turns.
template <class Add>
struct Repeats {
    Add add;
    u32 index = 0;
    u32 length = 0;

    __forceinline__ void count(u32 next) {
        if (next != index) finish();
        index = next;
        ++length;
    }
    __forceinline__ void finish() {
        if (length != 0) add(index, length);
        length = 0;
    }
};

/// Block (s, t) counts strip s of tile t.
template <int bytes, int table>
__forceinline__ void count_indices(const CountArguments& a) {
    await_previous_kernel();
    const Strip strip(a.tile_width, a.tile_height);
    const int across = a.indices.width / a.tile_width;
    const int x = blockIdx.y % across * a.tile_width + strip.x;
    const int top = blockIdx.y / across * a.tile_height;
    count_into<table>(address<u32>(a.counts, 0, blockIdx.y), a.counts.width, [&](auto add) {
        Repeats<decltype(add)> repeats{add};
        constexpr int at_once = 16;
        for (int first = strip.top; first < strip.bottom && strip.is_inside; first += at_once) {
            u32 indices[at_once];
            const u8* row = reinterpret_cast<const u8*>(address<BitsOf<bytes>>(a.indices, x, top + first));
#pragma unroll
            for (int i = 0; i < at_once; ++i, row += a.indices.step)
                indices[i] = first + i < strip.bottom ? *reinterpret_cast<const BitsOf<bytes>*>(row) : ~0U;
            if (a.mask.data != nullptr) {
#pragma unroll
                for (int i = 0; i < at_once; ++i) {
                    if (*address<u8>(a.mask, x, top + min(first + i, strip.bottom - 1)) == 0)
                        indices[i] = ~0U;
                }
            }
#pragma unroll
            for (int i = 0; i < at_once; ++i) {
                // In shared memory, the hardware adds up a warp's equal indices.
                if (indices[i] < a.counts.width) table > 0 ? add(indices[i], 1) : repeats.count(indices[i]);
            }
        }
        repeats.finish();
    });
}

/// A strand's worth of a row, from any column. Past the row's end they are 0.
__forceinline__ Vec<u8, strand_pixels> bytes_from(const Plane& plane, int x, int y) {
    const u8* first = address<u8>(plane, x, y);
    const int room = plane.width - x;
    if (room >= strand_pixels && reinterpret_cast<u64>(first) % 16 == 0)
        return read<u8, strand_pixels, 16>(first);
    if (x >= shifted_margin && room >= strand_pixels + shifted_margin)
        return read_shifted<u8, strand_pixels>(first);
    return from_elements<u8, strand_pixels>([&](int i) { return i < room ? first[i] : 0; });
}

/// Block (b, t) counts some rows of tile t, and the tile's last block makes its table. A thread then has a
/// level.
template <int>
__forceinline__ void tile_tables(const TileTableArguments& a) {
    static_assert(primitive_threads == 256);
    constexpr int G = strand_pixels, at_once = 4;
    __shared__ u32 counts[256];
    counts[threadIdx.x] = 0;
    const int left = blockIdx.y % a.how.across * a.how.tile_width, right = left + a.how.tile_width;
    const int top = blockIdx.y / a.how.across * a.how.tile_height + blockIdx.x * a.block_rows;
    const u32 across = (a.how.tile_width - 1) / G + 1;
    const u32 groups = across * min(a.block_rows, a.how.tile_height - blockIdx.x * a.block_rows);
    __syncthreads();
    await_previous_kernel();
#pragma unroll 1
    for (u32 first = threadIdx.x; first < groups; first += at_once * primitive_threads) {
        Vec<u8, G> values[at_once];
        int lengths[at_once];
#pragma unroll
        for (int k = 0; k < at_once; ++k) {
            const u32 group = first + k * primitive_threads;
            const int x = left + group % across * G;
            lengths[k] = group < groups ? right - x : 0;
            if (group < groups) values[k] = bytes_from(a.source, x, top + group / across);
        }
#pragma unroll
        for (int k = 0; k < at_once; ++k) {
            if (lengths[k] >= G) {
#pragma unroll
                for (int i = 0; i < G; ++i) atomicAdd(counts + values[k][i], 1);
            } else {
#pragma unroll 1
                for (int i = 0; i < lengths[k]; ++i) atomicAdd(counts + pop_pixel<1>(values[k])[0], 1);
            }
        }
    }
    __syncthreads();
    u64* word = a.scratch + blockIdx.y * 256 + threadIdx.x;
    const u32 count =
        min(static_cast<int>(sum_of_blocks(word, counts[threadIdx.x], blockIdx.x, gridDim.x)), a.how.limit);
    if (blockIdx.x + 1 < gridDim.x) return;
    const Prefix prefix = block_prefix(count);
    const u8 level = nearest_byte(a.how.level(threadIdx.x, prefix.before + count, prefix.total));
    a.how.for_places_of(blockIdx.y, [&](int row, int channel) {
        *address<u8>(a.tables, 4 * threadIdx.x + channel, row) = level;
    });
}

/// A block takes a row.
template <int>
__forceinline__ void scan_rows(const ScanArguments& a) {
    await_previous_kernel();
    const int* counts = address<int>(a.counts, 0, blockIdx.x);
    int* totals = address<int>(a.totals, 0, blockIdx.x);
    scan_in_block(
        a.counts.width, [&](u32 i) { return min(counts[i], a.most); },
        [&](u32 i, u32 before, u32 count) { totals[i] = before + count; });
}

/// Counts one digit of the keys that have the digits found so far. The last block finds the next digits.
template <int bytes>
__forceinline__ void select_ranks(const RankArguments& a) {
    using Bits = BitsOf<bytes>;
    await_previous_kernel();
    const bool is_first = a.shift == ir::top_digit_shift(bytes);
    ir::RankSearch search = is_first ? ir::RankSearch{} : *a.search;
    const Strip strip(a.source.width, a.source.height);
    count_into<2 * ir::rank_digits>(a.counts, 2 * ir::rank_digits, [&](auto add) {
        Repeats<decltype(add)> repeats{add};
        const int pixel = strip.x / a.channels;
#pragma unroll 4
        for (int y = strip.top; y < strip.bottom && strip.is_inside; ++y) {
            const Bits bits = *address<Bits>(a.source, strip.x, y);
            if (a.quantile.is_nan(bits) || (a.mask.data != nullptr && *address<u8>(a.mask, pixel, y) == 0))
                continue;
            const u64 upper = static_cast<u64>(a.quantile.key_of(bits)) >> a.shift;
            if (upper >> ir::rank_digit_bits == search.prefix[0]) {
                repeats.count(upper % ir::rank_digits);
            } else if (upper >> ir::rank_digit_bits == search.prefix[1]) {
                repeats.count(upper % ir::rank_digits + ir::rank_digits);
            }
        }
        repeats.finish();
    });
    if (!is_last_block(a.counts + 2 * ir::rank_digits, gridDim.x)) return;

    constexpr int each = ir::rank_digits / primitive_threads;
    const bool share_a_table = search.prefix[0] == search.prefix[1];
    u32 counts[each];
#pragma unroll
    for (int which = 0; which < 2; ++which) {
        u32 sum = 0;
#pragma unroll
        for (int i = 0; i < each; ++i) {
            if (which == 0 || !share_a_table)
                counts[i] = atomicExch(a.counts + which * ir::rank_digits + threadIdx.x * each + i, 0);
            sum += counts[i];
        }
        const Prefix prefix = block_prefix(sum);
        if (is_first && which == 0) {
            search = ir::RankSearch::among(prefix.total, a.quantile.fraction);
            if (threadIdx.x == 0 && a.weight != nullptr) *a.weight = search.weight;
            // With no element this stays, and the later passes find none either.
            if (threadIdx.x == 0 && prefix.total == 0) *a.search = search;
        }
        Bits& element = static_cast<Bits*>(a.elements)[which];
        if (threadIdx.x == 0 && prefix.total == 0) element = 0;
        u32 rank = search.rank[which] - prefix.before;  // It wraps in the later threads.
#pragma unroll
        for (int i = 0; i < each; rank -= counts[i++]) {
            if (rank >= counts[i]) continue;
            const u64 key = search.prefix[which] * ir::rank_digits + threadIdx.x * each + i;
            a.search->prefix[which] = key;
            a.search->rank[which] = rank;
            if (a.shift == 0) element = a.quantile.bits_of(static_cast<Bits>(key));
        }
    }
}

}  // namespace pixfuse::cuda
