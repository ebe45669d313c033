#pragma once

#include "cuda/device/primitives/block.cuh"

// A sort in one launch, of keys whose count only the device knows. Each round puts a key where the count of
// lesser ones in its group says. The groups of one round are the sorted runs of the next.
namespace pixfuse::cuda {

/// Room for the thread's keys. All of the block must call it.
__forceinline__ u64* reserve_keys(const KeyList& list, u32 count) {
    __shared__ u32 first;
    const Prefix prefix = block_prefix(count);
    if (prefix.total == 0) return nullptr;
    if (threadIdx.x == 0) first = atomicAdd(list.gathered, prefix.total);
    __syncthreads();
    return list.keys + first + prefix.before;
}

/// Each of the `blocks` blocks that gather keys ends with this.
__forceinline__ void finish_gathering(const KeyList& list, u32 blocks) {
    if (is_last_block(list.gathered + 1, blocks) && threadIdx.x == 0)
        *list.progress = {atomicExch(list.gathered, 0), 0, 0};
}

struct KeySort {
    static constexpr int warps = primitive_threads / 32;
    static constexpr int longest_bits = 12;
    /// A later round merges 2 to this power of runs.
    static constexpr int merge_bits = 4;

    /// Only the least `wanted` come out in order.
    __forceinline__ KeySort(const KeyList& keys, u32 least)
        : list(keys), count(keys.progress->keys), wanted(least) {
        // The first round compares all pairs of a group. Up to 2^24 pairs cost less than another round.
        const int count_bits = 32 - __clz(max(count, 2U) - 1);
        first_bits = min(max(2 * longest_bits - count_bits, 8), longest_bits);
        rounds = 1 + max(count_bits - first_bits + merge_bits - 1, 0) / merge_bits;
    }

    __forceinline__ u64* keys_before(u32 round) const { return list.keys + round % 2 * list.room; }
    __forceinline__ const u64* sorted() const { return keys_before(rounds); }

    /// The warp's share of the lesser keys among `length` that are in no order.
    static __forceinline__ u32 count_lesser(const u64* group, u32 length, u64 key) {
        __shared__ __align__(16) u64 copy[1 << longest_bits];
        constexpr u32 at_once = 8;
        const u32 padded = (length + at_once - 1) / at_once * at_once;
#pragma unroll 8
        for (u32 i = threadIdx.x; i < padded; i += primitive_threads) copy[i] = i < length ? group[i] : ~0ULL;
        __syncthreads();
        u32 lesser = 0;
#pragma unroll 2
        for (u32 first = threadIdx.x / 32 * at_once; first < padded; first += warps * at_once) {
#pragma unroll
            for (u32 i = 0; i < at_once; ++i) lesser += copy[first + i] < key;
        }
        return lesser;
    }

    /// Likewise in sorted runs, of which it searches several at once.
    __forceinline__ u32 search_lesser(const u64* group, u32 length, int run_bits, u64 key) const {
        constexpr int own = (1 << merge_bits) / warps;
        const u32 kept = min(1U << run_bits, wanted);
        u32 low[own];
        u32 end[own];
        u32 starts = 0;
#pragma unroll
        for (int i = 0; i < own; ++i) {
            low[i] =
                min(static_cast<u64>(threadIdx.x / 32 + i * warps) << run_bits, static_cast<u64>(length));
            end[i] = min(low[i] + kept, length);
            starts += low[i];
        }
        for (u32 step = low[0] < end[0] ? 0x80000000U >> __clz(kept) : 0; step != 0; step /= 2) {
            u64 probes[own];
#pragma unroll
            for (int i = 0; i < own; ++i)
                probes[i] = low[i] + step <= end[i] ? group[low[i] + step - 1] : key;
#pragma unroll
            for (int i = 0; i < own; ++i) low[i] += probes[i] < key ? step : 0;
        }
        u32 lesser = 0 - starts;
#pragma unroll
        for (int i = 0; i < own; ++i) lesser += low[i];
        return lesser;
    }

    /// The block moves the keys from `first` on, one for each lane.
    template <class Take>
    __forceinline__ void place(u32 round, u32 first, Take take) const {
        static_assert(sorted_together == 32);
        __shared__ u32 shares[warps][32];
        const int group_bits = min(first_bits + static_cast<int>(round) * merge_bits, 31);
        const int run_bits = round == 0 ? 0 : first_bits + (round - 1) * merge_bits;
        const auto is_kept = [&](u32 index) {
            return index < count && (index & ((1U << run_bits) - 1)) < wanted;
        };
        if (!is_kept(first)) return;
        const u32 start = first >> group_bits << group_bits;
        const u32 length = min(count - start, 1U << group_bits);
        const u64* keys = keys_before(round);
        const u32 lane = threadIdx.x % 32;
        const u64 key = is_kept(first + lane) ? keys[first + lane] : 0;
        const u32 share = round == 0 ? count_lesser(keys + start, length, key)
                                     : search_lesser(keys + start, length, run_bits, key);
        shares[threadIdx.x / 32][lane] = share;
        __syncthreads();
        u32 lesser = 0;
        for (int warp = 0; threadIdx.x < 32 && warp < warps; ++warp) lesser += shares[warp][lane];
        __syncthreads();
        if (threadIdx.x >= 32 || !is_kept(first + lane) || lesser >= wanted) return;
        keys_before(round + 1)[start + lesser] = key;
        if (round + 1 == rounds) take(lesser, key);
    }

    /// Blocks take the tasks in order, so one only waits for blocks that are running.
    __forceinline__ u32 await_task(u32 per_round) const {
        __shared__ u32 task;
        if (threadIdx.x == 0) {
            task = atomicAdd(&list.progress->tasks_taken, 1);
            const u32 earlier = task < rounds * per_round ? task / per_round * per_round : 0;
            while (*static_cast<volatile u32*>(&list.progress->tasks_done) < earlier) {
            }
            if (earlier > 0) __threadfence();
        }
        __syncthreads();
        return task;
    }

    __forceinline__ void finish_task() const {
        __syncthreads();
        if (threadIdx.x != 0) return;
        __threadfence();
        atomicAdd(&list.progress->tasks_done, 1);
    }

    /// Calls `take(place, key)` for each wanted key, in some thread of the grid's layer.
    template <class Take>
    __forceinline__ void run(Take take) const {
        const u32 per_round = min(gridDim.x, (count + sorted_together - 1) / sorted_together);
        if (blockIdx.x >= per_round) return;
        for (;;) {
            const u32 task = rounds == 1 ? blockIdx.x : await_task(per_round);
            if (task >= rounds * per_round) return;
            for (u32 first = task % per_round * sorted_together; first < count;
                 first += per_round * sorted_together)
                place(task / per_round, first, take);
            if (rounds == 1) return;
            finish_task();
        }
    }

    const KeyList& list;
    u32 count;
    u32 wanted;
    int first_bits;  ///< A group of the first round has 2 to this power of keys.
    u32 rounds;
};

}  // namespace pixfuse::cuda
