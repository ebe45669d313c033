#pragma once

#include "cuda/device/primitives/sorting.cuh"
#include "cuda/device/primitives/strands.cuh"

namespace pixfuse::cuda {

/// The first launch counts, and the second writes.
template <bool writes>
__forceinline__ void list_pixels(const ListArguments& a) {
    await_previous_kernel();
    u32 count = 0;
    if constexpr (writes) {
        u32 total = 0;
        constexpr u32 at_once = 4;
#pragma unroll 1
        for (u32 first = threadIdx.x; first < gridDim.x; first += at_once * primitive_threads) {
#pragma unroll
            for (u32 i = 0; i < at_once; ++i) {
                const u32 block = first + i * primitive_threads, own = a.counts[min(block, gridDim.x - 1)];
                total += block < gridDim.x ? own : 0;
                count += block < blockIdx.x ? own : 0;
            }
        }
        total = block_prefix(total).total;
        count = block_prefix(count).total;
        fill_entries(a.entries, total, a.cleared, ir::Spot{-1, -1});
        if (thread_in_grid() == 0 && a.total != nullptr) *a.total = total;
    }
    for (u32 round = 0; round < a.rounds; ++round) {
        const Strand strand(a.mask, (blockIdx.x * a.rounds + round) * primitive_threads + threadIdx.x);
        u32 bits = bits_of(strand.read_from(a.mask));
        const Prefix prefix = writes ? block_prefix(__popc(bits)) : Prefix{0, 0U + __popc(bits)};
        for (u32 place = count + prefix.before; writes && bits != 0 && place < a.entries.height;
             bits &= bits - 1)
            entry_of<ir::Spot>(a.entries, place++) = {strand.x + __ffs(bits) - 1, strand.y};
        count += prefix.total;
    }
    if constexpr (!writes) {
        count = block_prefix(count).total;
        if (threadIdx.x == 0) a.counts[blockIdx.x] = count;
    }
}

__forceinline__ void gather_pixels(const RankingArguments& a) {
    const u32 strands = Strand(a.mask).across * a.mask.height;
    for (u32 first = blockIdx.x * primitive_threads; first < strands;
         first += gridDim.x * primitive_threads) {
        const Strand strand(a.mask, first + threadIdx.x);
        u32 bits = bits_of(strand.read_from(a.mask));
        for (u64* key = reserve_keys(a.list, __popc(bits)); bits != 0; bits &= bits - 1) {
            const int x = strand.x + __ffs(bits) - 1;
            *key++ = a.ranking.key_of(*address<u32>(a.scores, x, strand.y), strand.y * a.scores.width + x);
        }
    }
    finish_gathering(a.list, gridDim.x);
}

__forceinline__ void sort_pixels(const RankingArguments& a) {
    const bool thins = a.kept.cells != nullptr;
    const KeySort sort(a.list, thins ? a.list.room : a.entries.height);
    const Plane cells{reinterpret_cast<u8*>(a.kept.cells), sizeof(ir::Spot)};
    fill_entries(cells, 0, a.kept.across * a.kept.down, ir::Spot{-1, -1});
    fill_entries(a.entries, thins ? 0 : sort.count, a.entries.height, ir::Spot{-1, -1});
    if (thread_in_grid() == 0 && a.count != nullptr) *a.count = sort.count;
    sort.run([&](u32 place, u64 key) {
        if (!thins) entry_of<ir::Spot>(a.entries, place) = a.ranking.spot_of(key, a.scores.width);
    });
}

/// A bit for each of `among`, a warp's spots, that is close to `spot`.
__forceinline__ u32 rivals_of(const ir::Ranking& ranking, ir::Spot spot, const ir::Spot* spots, u32 among) {
    // Few are within two cells, and that test needs no wide products.
    const u32 reach = 2 * min(ranking.cell, 1 << 29);
    u32 near = 0;
#pragma unroll
    for (int i = 0; i < 32; ++i) {
        if ((__sad(spots[i].x, spot.x, 0) <= reach) & (__sad(spots[i].y, spot.y, 0) <= reach))
            near |= 1U << i;
    }
    u32 close = 0;
    for (u32 rest = near & among; rest != 0; rest &= rest - 1) {
        if (ranking.are_close(spot, spots[__ffs(rest) - 1])) close |= rest & (0 - rest);
    }
    return close;
}

/// Whether the thread's spot is kept, where the earlier of two that are close wins. In each round, a spot is
/// settled once one of its earlier rivals is kept, or all of them are out.
__forceinline__ bool survives(const ir::Ranking& ranking, ir::Spot spot, bool is_open) {
    constexpr int warps = primitive_threads / 32;
    __shared__ __align__(16) ir::Spot spots[primitive_threads];
    __shared__ u32 open[warps];
    __shared__ u32 kept[warps];
    const int warp = warp_index();
    bool is_kept = false;
    const auto publish = [&] {
        const u32 open_lanes = __ballot_sync(~0U, is_open), kept_lanes = __ballot_sync(~0U, is_kept);
        __syncthreads();
        if (threadIdx.x % 32 == 0) open[warp] = open_lanes, kept[warp] = kept_lanes;
        __syncthreads();
    };
    spots[threadIdx.x] = spot;
    publish();
    u32 rivals[warps] = {};
#pragma unroll
    for (int w = 0; w < warps; ++w) {
        const u32 earlier = w < warp ? open[w] : w == warp ? open[w] & lower_lanes() : 0;
        if (is_open && earlier != 0) rivals[w] = rivals_of(ranking, spot, spots + 32 * w, earlier);
    }
    for (;;) {
        u32 any_open = 0, open_rivals = 0, kept_rivals = 0;
#pragma unroll
        for (int w = 0; w < warps; ++w)
            any_open |= open[w], open_rivals |= rivals[w] & open[w], kept_rivals |= rivals[w] & kept[w];
        if (any_open == 0) return is_kept;
        is_kept |= is_open && (open_rivals | kept_rivals) == 0;
        is_open &= open_rivals != 0 && kept_rivals == 0;
        publish();
    }
}

/// One block takes the keys in batches.
__forceinline__ void thin_out(const RankingArguments& a) {
    const KeySort sort(a.list, a.list.room);
    u32 kept = 0;
    for (u32 first = 0; first < sort.count && kept < a.entries.height; first += primitive_threads) {
        __syncthreads();  // The last batch's cells are written.
        bool is_free = first + threadIdx.x < sort.count;
        ir::Spot spot{};
        if (is_free) {
            spot = a.ranking.spot_of(sort.sorted()[first + threadIdx.x], a.scores.width);
            is_free = !a.kept.crowd(spot, a.ranking);
        }
        const bool is_kept = survives(a.ranking, spot, is_free);
        const Prefix prefix = block_prefix(is_kept);
        if (is_kept && kept + prefix.before < a.entries.height)
            entry_of<ir::Spot>(a.entries, kept + prefix.before) = a.kept.cell_of(spot, a.ranking) = spot;
        kept += prefix.total;
    }
    if (threadIdx.x == 0 && a.count != nullptr) *a.count = min(kept, a.entries.height);
}

template <int pass>
__forceinline__ void list_strongest(const RankingArguments& a) {
    await_previous_kernel();
    if constexpr (pass == RankingArguments::gather) gather_pixels(a);
    if constexpr (pass == RankingArguments::sort) sort_pixels(a);
    if constexpr (pass == RankingArguments::thin) thin_out(a);
}

}  // namespace pixfuse::cuda
