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
