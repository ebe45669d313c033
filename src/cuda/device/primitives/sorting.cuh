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
        // Few keys keep the GPU busy only if several threads work on each.
        own_bits = fewest_sorted_bits;
        while (sharers() > 1 && count >> own_bits >= 2 * gridDim.x) ++own_bits;
    }

    __forceinline__ u32 sharers() const { return primitive_threads >> own_bits; }
    __forceinline__ u32 own_share() const { return threadIdx.x >> own_bits; }

    __forceinline__ u64* keys_before(u32 round) const { return list.keys + round % 2 * list.room; }
    __forceinline__ const u64* sorted() const { return keys_before(rounds); }

    /// The thread's share of the lesser keys among `length` that are in no order.
    __forceinline__ u32 count_lesser(const u64* group, u32 length, u64 key) const {
        __shared__ __align__(16) u64 copy[1 << longest_bits];
        constexpr u32 at_once = 8;
        const u32 padded = (length + at_once - 1) / at_once * at_once;
#pragma unroll 8
        for (u32 i = threadIdx.x; i < padded; i += primitive_threads) copy[i] = i < length ? group[i] : ~0ULL;
        __syncthreads();
        u32 lesser = 0;
#pragma unroll 2
        for (u32 first = own_share() * at_once; first < padded; first += sharers() * at_once) {
#pragma unroll
            for (u32 i = 0; i < at_once; ++i) lesser += copy[first + i] < key;
        }
        return lesser;
    }

    /// Likewise in sorted runs, of which it searches two at once.
    __forceinline__ u32 search_lesser(const u64* group, u32 length, int run_bits, u64 key) const {
        const u32 kept = min(1U << run_bits, wanted);
        const u32 last_run = (length - 1) >> run_bits;
        u32 lesser = 0;
        for (u32 run = own_share(); run <= last_run; run += 2 * sharers()) {
            const u32 starts[]{run << run_bits,
                               run + sharers() <= last_run ? (run + sharers()) << run_bits : length};
            u32 low[]{starts[0], starts[1]};
            for (u32 step = 0x80000000U >> __clz(kept); step != 0; step /= 2) {
                const auto probe = [&](int i) {
                    return low[i] + step <= min(starts[i] + kept, length) ? group[low[i] + step - 1] : key;
                };
                const u64 probes[]{probe(0), probe(1)};
                low[0] += probes[0] < key ? step : 0;
                low[1] += probes[1] < key ? step : 0;
            }
            lesser += low[0] - starts[0] + low[1] - starts[1];
        }
        return lesser;
    }

    /// The block moves its keys, from `first` on.
    template <class Take>
    __forceinline__ void place(u32 round, u32 first, Take take) const {
        __shared__ u32 shares[primitive_threads];
        const int group_bits = min(first_bits + static_cast<int>(round) * merge_bits, 31);
        const int run_bits = round == 0 ? 0 : first_bits + (round - 1) * merge_bits;
        const auto is_kept = [&](u32 index) {
            return index < count && (index & ((1U << run_bits) - 1)) < wanted;
        };
        if (!is_kept(first)) return;
        const u32 start = first >> group_bits << group_bits;
        const u32 length = min(count - start, 1U << group_bits);
        const u64* keys = keys_before(round);
        const u32 own = first + (threadIdx.x & ((1U << own_bits) - 1));
        const u64 key = is_kept(own) ? keys[own] : 0;
        shares[threadIdx.x] = round == 0 ? count_lesser(keys + start, length, key)
                                         : search_lesser(keys + start, length, run_bits, key);
        __syncthreads();
        u32 lesser = 0;
        for (u32 i = 0; own_share() == 0 && i < sharers(); ++i)
            lesser += shares[(i << own_bits) + threadIdx.x];
        __syncthreads();
        if (own_share() > 0 || !is_kept(own) || lesser >= wanted) return;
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
        const u32 per_round = min(gridDim.x, (count + (1U << own_bits) - 1) >> own_bits);
        if (blockIdx.x >= per_round) return;
        for (;;) {
            const u32 task = rounds == 1 ? blockIdx.x : await_task(per_round);
            if (task >= rounds * per_round) return;
            for (u32 first = task % per_round << own_bits; first < count; first += per_round << own_bits)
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
    int own_bits;  ///< A block places 2 to this power of keys at once. Its threads share their work.
};

}  // namespace pixfuse::cuda
