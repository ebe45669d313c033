#pragma once

#include "cuda/device/primitives/block.cuh"
#include "cuda/device/primitives/feature_arguments.hpp"

// A block compares its queries with a tile of candidates at a time, through shared memory. A warp keeps the
// nearest 32 of each of its queries in order, one in each lane, so no distance passes through memory.
namespace pixfuse::cuda {

inline constexpr int lane_candidates = 4;
inline constexpr int tile_candidates = 32 * lane_candidates;
inline constexpr int tile_words = 16;

/// Words `first` on of `rows` rows from `top` on. Rows past the last repeat it.
template <int rows>
__forceinline__ void fetch_words(u32 (&tile)[rows][tile_words + 1], const Plane& table, int row_bytes,
                                 int top, int first, int words) {
    const bool is_aligned = (reinterpret_cast<u64>(table.data) | table.step | row_bytes) % 4 == 0;
    const int word = threadIdx.x % tile_words;
    for (int row = threadIdx.x / tile_words; row < rows && word < words;
         row += primitive_threads / tile_words) {
        const int start = 4 * (first + word);
        const u8* bytes = address<u8>(table, start, min(top + row, table.height - 1));
        u32 bits = 0;
        if (is_aligned) bits = *reinterpret_cast<const u32*>(bytes);
        for (int i = 0; !is_aligned && i < min(4, row_bytes - start); ++i)
            bits |= static_cast<u32>(bytes[i]) << 8 * i;
        tile[row][word] = bits;
    }
}

/// The sum so far is a whole number for bits, and else a 32F.
template <ir::RowSum kind>
__forceinline__ u32 add_word(u32 sum, u32 a, u32 b) {
    if constexpr (kind == ir::RowSum::bits) return sum + __popc(a ^ b);
    if constexpr (kind == ir::RowSum::bit_pairs) return sum + __popc(((a ^ b) | (a ^ b) >> 1) & 0x55555555);
    const float difference = __uint_as_float(a) - __uint_as_float(b);
    return __float_as_uint(__uint_as_float(sum) +
                           (kind == ir::RowSum::squares ? difference * difference : fabs(difference)));
}

/// The least `wanted` of all that the warp has offered. Lane i has the i-th.
struct NearestInWarp {
    u64 own = ir::no_row;
    u64 worst = ir::no_row;

    __forceinline__ void offer(u64 ranked, int wanted) {
        for (u32 lanes = __ballot_sync(~0U, ranked < worst); lanes != 0;) {
            const int lane = __ffs(lanes) - 1;
            const u64 next = __shfl_sync(~0U, ranked, lane);
            const u64 before = __shfl_up_sync(~0U, own, 1);
            if (next < own) own = threadIdx.x % 32 > 0 && next < before ? before : next;
            worst = __shfl_sync(~0U, own, wanted - 1);
            lanes = __ballot_sync(~0U, ranked < worst) & ~1U << lane;
        }
    }
};

template <int sum_kind>
__forceinline__ void match_rows(const RowMatchArguments& a) {
    constexpr auto kind = static_cast<ir::RowSum>(sum_kind);
    constexpr bool is_whole = kind == ir::RowSum::bits || kind == ir::RowSum::bit_pairs;
    constexpr int own_queries = RowMatchArguments::warp_queries;
    // A row has one more, so that the lanes of a warp read from different banks.
    __shared__ u32 queries[RowMatchArguments::block_queries][tile_words + 1];
    __shared__ u32 candidates[tile_candidates][tile_words + 1];
    await_previous_kernel();
    const int lane = threadIdx.x % 32;
    const int in_block = threadIdx.x / 32 * own_queries;
    const int top = blockIdx.x * RowMatchArguments::block_queries;
    const int count = min(*a.candidate_count, a.candidates.height);
    const int row_words = (a.row_bytes + 3) / 4;
    u64 unseen[own_queries]{};  // The least that an earlier round has not given.
    for (int given = 0; given < a.indices.width; given += 32) {
        const int wanted = min(a.indices.width - given, 32);
        NearestInWarp nearest[own_queries];
        for (int start = 0; start < count; start += tile_candidates) {
            u32 sums[own_queries][lane_candidates]{};
            for (int first = 0; first < row_words; first += tile_words) {
                const int words = min(row_words - first, tile_words);
                __syncthreads();
                fetch_words(queries, a.queries, a.row_bytes, top, first, words);
                fetch_words(candidates, a.candidates, a.row_bytes, start, first, words);
                __syncthreads();
                for (int word = 0; word < words; ++word) {
#pragma unroll
                    for (int i = 0; i < own_queries * lane_candidates; ++i) {
                        u32& sum = sums[i / lane_candidates][i % lane_candidates];
                        sum = add_word<kind>(sum, queries[in_block + i / lane_candidates][word],
                                             candidates[i % lane_candidates * 32 + lane][word]);
                    }
                }
            }
#pragma unroll
            for (int i = 0; i < own_queries * lane_candidates; ++i) {
                const int own = i / lane_candidates;
                const int query = min(top + in_block + own, a.queries.height - 1);
                const int candidate = start + i % lane_candidates * 32 + lane;
                const u32 sum = sums[own][i % lane_candidates];
                const u64 ranked =
                    ir::ranked_row(is_whole ? __float_as_uint(static_cast<float>(sum)) : sum, candidate);
                const bool counts = candidate < count && ranked >= unseen[own] &&
                                    (a.mask.data == nullptr || *address<u8>(a.mask, candidate, query) != 0);
                nearest[own].offer(counts ? ranked : ir::no_row, wanted);
            }
        }
#pragma unroll
        for (int own = 0; own < own_queries; ++own) {
            unseen[own] = nearest[own].worst + 1;
            const int query = top + in_block + own;
            if (query >= a.queries.height || lane >= wanted) continue;
            *address<u32>(a.indices, given + lane, query) = static_cast<u32>(nearest[own].own);
            if (a.sums.data != nullptr) *address<u32>(a.sums, given + lane, query) = nearest[own].own >> 32;
        }
    }
}

}  // namespace pixfuse::cuda
