#pragma once

#include "cuda/device/primitives/strands.cuh"

namespace pixfuse::cuda {

/// The first launch counts, and the second writes.
template <bool writes>
__forceinline__ void list_pixels(const ListArguments& a) {
    await_previous_kernel();
    const Strand strand(a.mask);
    u32 bits = bits_of(strand.read_from(a.mask));
    if constexpr (writes) {
        for (u32 place = place_in(a.tally, __popc(bits)); bits != 0 && place < a.entries.height;
             bits &= bits - 1)
            entry_of<ir::Spot>(a.entries, place++) = {strand.x + __ffs(bits) - 1, strand.y};
    } else {
        add_to(a.tally, __popc(bits));
    }
}

// The sort puts each key where the count of lesser ones says. Only the device knows how many there are.

__forceinline__ void sort_blocks(const RankingArguments& a, u32 count) {
    __shared__ u64 keys[primitive_threads];
    for (u32 first = blockIdx.x * primitive_threads; first < count; first += gridDim.x * primitive_threads) {
        const u32 length = min(count - first, static_cast<u32>(primitive_threads));
        __syncthreads();
        if (threadIdx.x < length) {
            const ir::Spot spot = static_cast<const ir::Spot*>(a.source)[first + threadIdx.x];
            keys[threadIdx.x] =
                a.ranking.key_of(*address<u32>(a.scores, spot.x, spot.y), spot.y * a.scores.width + spot.x);
        }
        __syncthreads();
        if (threadIdx.x >= length) continue;
        const u64 key = keys[threadIdx.x];
        u32 place = first;
        for (u32 i = 0; i < length; ++i) place += keys[i] < key;
        a.target[place] = key;
    }
}

__forceinline__ void merge_runs(const RankingArguments& a, u32 count) {
    const u64* keys = static_cast<const u64*>(a.source);
    for (u32 i = thread_in_grid(); i < count; i += gridDim.x * primitive_threads) {
        const u64 key = keys[i];
        const u32 first = i / a.run / merged_runs * merged_runs * a.run;
        u32 place = first;
        for (u32 run = 0, start = first; run < merged_runs && start < count; ++run, start += a.run) {
            u32 low = start;
            for (u32 high = min(start + a.run, count); low < high;) {
                const u32 middle = low + (high - low) / 2;
                keys[middle] < key ? low = middle + 1 : high = middle;
            }
            place += low - start;
        }
        a.target[place] = key;
    }
}

/// Whether the thread's spot is kept, where the earlier of two that are close wins. In each round, a spot is
/// settled once one of its earlier rivals is kept, or all of them are out.
__forceinline__ bool survives(const ir::Ranking& ranking, ir::Spot spot, bool is_open) {
    constexpr int warps = primitive_threads / 32;
    __shared__ ir::Spot spots[primitive_threads];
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
        for (u32 rest = w <= warp ? open[w] : 0; rest != 0; rest &= rest - 1) {
            if (ranking.are_close(spot, spots[32 * w + __ffs(rest) - 1])) rivals[w] |= rest & (0 - rest);
        }
        if (w == warp) rivals[w] &= lower_lanes();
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
__forceinline__ void thin_out(const RankingArguments& a, u32 count) {
    u32 kept = 0;
    for (u32 first = 0; first < count && kept < a.entries.height; first += primitive_threads) {
        __syncthreads();  // The last batch's cells are written.
        bool is_free = first + threadIdx.x < count;
        ir::Spot spot{};
        if (is_free) {
            spot = a.ranking.spot_of(static_cast<const u64*>(a.source)[first + threadIdx.x], a.scores.width);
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
    const u32 count = *a.candidates;
    if constexpr (pass == RankingArguments::sort_blocks) {
        sort_blocks(a, count);
    } else if constexpr (pass == RankingArguments::merge) {
        merge_runs(a, count);
    } else if constexpr (pass == RankingArguments::thin) {
        thin_out(a, count);
    } else {
        const u32 i = thread_in_grid();
        if (i < count && i < a.entries.height)
            entry_of<ir::Spot>(a.entries, i) =
                a.ranking.spot_of(static_cast<const u64*>(a.source)[i], a.scores.width);
        if (i == 0 && a.count != nullptr) *a.count = count;
    }
}

}  // namespace pixfuse::cuda
