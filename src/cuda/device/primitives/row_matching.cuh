#pragma once

#include "cuda/device/primitives/block.cuh"
#include "cuda/device/primitives/feature_arguments.hpp"

// A block compares its queries with a tile of candidates at a time, through shared memory. A warp keeps the
// nearest 32 of each of its queries in order, one in each lane, so no distance passes through memory.
namespace pixfuse::cuda {

inline constexpr int lane_candidates = 4;
inline constexpr int tile_candidates = 32 * lane_candidates;
/// Rows are read in quads of four words, and a tile has so many of each.
inline constexpr int tile_quads = 4;

using Quad = Vec<u32, 4>;

template <int rows>
struct alignas(16) RowTile {
    /// A row has one more, so that the lanes of a warp read from different banks.
    u32 words[rows][4 * (tile_quads + 1)];

    __forceinline__ Quad quad(int row, int index) const { return read<u32, 4, 16>(words[row] + 4 * index); }

    /// `quads` from `first` on, of the rows from `top` on. Rows past the last repeat it, and bytes past a
    /// row's end are 0.
    __forceinline__ void fetch(const Plane& table, int row_bytes, int top, int first, int quads) {
        static_assert(2 * rows <= primitive_threads);
        const u32 skew = (reinterpret_cast<u64>(table.data) | table.step | row_bytes) % 16;
        const int row = threadIdx.x / 2;
        const u8* bytes = address<u8>(table, 0, min(top + row, table.height - 1));
#pragma unroll
        for (int index = threadIdx.x % 2; index < tile_quads; index += 2) {
            if (row >= rows || index >= quads) break;
            const int start = 16 * (first + index);
            const auto word_at = [&](int w) -> u32 {
                const int at = start + 4 * w;
                if (skew % 4 == 0) return at < row_bytes ? *reinterpret_cast<const u32*>(bytes + at) : 0;
                return from_elements<u8, 4>([&](int i) { return at + i < row_bytes ? bytes[at + i] : 0; })
                    .word[0];
            };
            write<16>(words[row] + 4 * index,
                      skew == 0 ? read<u32, 4, 16>(reinterpret_cast<const u32*>(bytes + start))
                                : from_words<u32, 4>(word_at));
        }
    }
};

/// The sum so far is a whole number for bits, and else a 32F.
template <ir::RowSum kind>
__forceinline__ u32 add_word(u32 sum, u32 a, u32 b) {
    if constexpr (kind == ir::RowSum::bits) return sum + __popc(a ^ b);
    if constexpr (kind == ir::RowSum::bit_pairs) return sum + __popc(((a ^ b) | (a ^ b) >> 1) & 0x55555555);
    const float difference = __uint_as_float(a) - __uint_as_float(b);
    return __float_as_uint(__uint_as_float(sum) +
                           (kind == ir::RowSum::squares ? difference * difference : fabs(difference)));
}

template <ir::RowSum kind>
__forceinline__ u32 add_quad(u32 sum, const Quad& a, const Quad& b) {
    if constexpr (kind == ir::RowSum::bits) {
        // Counting bits is slow, so a full adder first makes two words of three.
        const u32 x = a.word[0] ^ b.word[0], y = a.word[1] ^ b.word[1], z = a.word[2] ^ b.word[2];
        return add_word<kind>(sum + __popc(x ^ y ^ z), a.word[3], b.word[3]) +
               2 * __popc((x & y) | (z & (x | y)));
    } else {
#pragma unroll
        for (int w = 0; w < a.words; ++w) sum = add_word<kind>(sum, a.word[w], b.word[w]);
        return sum;
    }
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
    __shared__ RowTile<RowMatchArguments::block_queries> queries;
    __shared__ RowTile<tile_candidates> candidates;
    await_previous_kernel();
    const int lane = threadIdx.x % 32;
    const int in_block = threadIdx.x / 32 * own_queries;
    const int top = blockIdx.x * RowMatchArguments::block_queries;
    const int count = min(*a.candidate_count, a.candidates.height);
    const int row_quads = (a.row_bytes + 15) / 16;
    u64 unseen[own_queries]{};  // The least that an earlier round has not given.
    for (int given = 0; given < a.indices.width; given += 32) {
        const int wanted = min(a.indices.width - given, 32);
        NearestInWarp nearest[own_queries];
        for (int start = 0; start < count; start += tile_candidates) {
            u32 sums[own_queries][lane_candidates]{};
            for (int first = 0; first < row_quads; first += tile_quads) {
                const int quads = min(row_quads - first, tile_quads);
                __syncthreads();
                if (start == 0 || row_quads > tile_quads)
                    queries.fetch(a.queries, a.row_bytes, top, first, quads);
                candidates.fetch(a.candidates, a.row_bytes, start, first, quads);
                __syncthreads();
#pragma unroll 1
                for (int index = 0; index < quads; ++index) {
#pragma unroll
                    for (int i = 0; i < own_queries * lane_candidates; ++i) {
                        u32& sum = sums[i / lane_candidates][i % lane_candidates];
                        sum = add_quad<kind>(sum, queries.quad(in_block + i / lane_candidates, index),
                                             candidates.quad(i % lane_candidates * 32 + lane, index));
                    }
                }
            }
            const auto bits_of_sum = [](u32 sum) {
                return is_whole ? __float_as_uint(static_cast<float>(sum)) : sum;
            };
#pragma unroll
            for (int own = 0; own < own_queries; ++own) {
                u32 least = ~0U;
#pragma unroll
                for (const u32 sum : sums[own]) least = min(least, sum);
                // Most tiles have nothing nearer.
                if (__all_sync(~0U, ir::ranked_row(bits_of_sum(least), start) >= nearest[own].worst))
                    continue;
                const int query = min(top + in_block + own, a.queries.height - 1);
#pragma unroll
                for (int i = 0; i < lane_candidates; ++i) {
                    const int candidate = start + i * 32 + lane;
                    const u64 ranked = ir::ranked_row(bits_of_sum(sums[own][i]), candidate);
                    const bool counts =
                        candidate < count && ranked >= unseen[own] &&
                        (a.mask.data == nullptr || *address<u8>(a.mask, candidate, query) != 0);
                    nearest[own].offer(counts ? ranked : ir::no_row, wanted);
                }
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
