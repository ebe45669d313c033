#pragma once

#include "cuda/device/primitives/block.cuh"

namespace pixfuse::cuda {

/// The first launch counts, and the second writes.
template <bool writes>
__forceinline__ void list_pixels(const ListArguments& a) {
    await_previous_kernel();
    const u32 first = thread_in_grid() * items_per_thread;
    const ir::Spot start{static_cast<int>(first % a.mask.width), static_cast<int>(first / a.mask.width)};
    const auto for_each_set = [&](auto visit) {
        ir::Spot spot = start;
#pragma unroll
        for (int i = 0; i < items_per_thread; ++i) {
            if (spot.y < a.mask.height && *address<u8>(a.mask, spot.x, spot.y) != 0) visit(spot);
            if (++spot.x == a.mask.width) spot = {0, spot.y + 1};
        }
    };
    u32 count = 0;
    for_each_set([&](ir::Spot) { ++count; });
    if constexpr (writes) {
        u32 place = place_in(a.tally, count);
        if (count == 0) return;
        for_each_set([&](ir::Spot spot) {
            if (place < a.entries.height) entry_of<ir::Spot>(a.entries, place++) = spot;
        });
    } else {
        add_to(a.tally, count);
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

/// One block takes the keys in batches. The first of a batch that nothing crowds is kept, until none is left.
__forceinline__ void thin_out(const RankingArguments& a, u32 count) {
    __shared__ ir::Spot batch[primitive_threads];
    __shared__ u32 free_lanes[primitive_threads / 32];
    u32 kept = 0;
    for (u32 first = 0; first < count && kept < a.entries.height; first += primitive_threads) {
        __syncthreads();  // The last batch's cells are written.
        bool is_free = first + threadIdx.x < count;
        ir::Spot spot{};
        if (is_free) {
            spot = a.ranking.spot_of(static_cast<const u64*>(a.source)[first + threadIdx.x], a.scores.width);
            is_free = !a.kept.crowd(spot, a.ranking);
        }
        batch[threadIdx.x] = spot;
        for (; kept < a.entries.height; ++kept) {
            const u32 lanes = __ballot_sync(~0U, is_free);
            if (threadIdx.x % 32 == 0) free_lanes[threadIdx.x / 32] = lanes;
            __syncthreads();
            int next = -1;
            for (int warp = primitive_threads / 32 - 1; warp >= 0; --warp) {
                if (free_lanes[warp] != 0) next = 32 * warp + __ffs(free_lanes[warp]) - 1;
            }
            __syncthreads();
            if (next < 0) break;
            if (threadIdx.x == next)
                entry_of<ir::Spot>(a.entries, kept) = a.kept.cell_of(spot, a.ranking) = spot;
            is_free = is_free && !a.ranking.are_close(spot, batch[next]);
        }
    }
    if (threadIdx.x == 0 && a.count != nullptr) *a.count = kept;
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
