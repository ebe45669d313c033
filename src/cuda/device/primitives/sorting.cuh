#pragma once

#include "cuda/device/primitives/block.cuh"

// A sort in one launch, of keys whose count only the device knows. Each round puts a key where the count of
// lesser ones in its group says. The groups of one round are the sorted runs of the next.
namespace pixfuse::cuda {

/// Room for the thread's keys. All of the block must call it.
__forceinline__ u64* reserve_keys(const KeyList& list, u32 count) {
    return list.keys + reserve_places(list.gathered, count);
}

/// Each of the `blocks` blocks that gather keys ends with this.
__forceinline__ void finish_gathering(const KeyList& list, u32 blocks) {
    if (is_last_block(list.gathered + 1, blocks) && threadIdx.x == 0)
        *list.progress = {atomicExch(list.gathered, 0), 0, 0};
}

/// A group of the first round has at most 2 to this power of keys.
inline constexpr int longest_group_bits = 12;

struct SortRound {
    /// A thread searches so many runs at once, as each step waits for memory.
    static constexpr int searched_at_once = 4;

    /// Only the least `wanted` keys of a run go on.
    __forceinline__ SortRound(u32 all, u32 wanted, int of_run, int of_group)
        : count(all), run_bits(of_run), group_bits(min(of_group, 31)), kept(min(1U << run_bits, wanted)) {
        // Few keys keep the GPU busy only if several threads work on each. Nor does a batch gain from being
        // so long that a thread must search twice.
        const u32 moved = (count >> run_bits) * kept + min(count % (1U << run_bits), kept);
        const u32 runs = run_bits == 0 ? 1 : ((min(count, 1U << group_bits) - 1) >> run_bits) + 1;
        while (sharers() / 2 * searched_at_once >= runs && moved >> batch_bits > gridDim.x) ++batch_bits;
    }

    __forceinline__ u32 sharers() const { return primitive_threads >> batch_bits; }
    __forceinline__ u32 own_share() const { return threadIdx.x >> batch_bits; }
    __forceinline__ bool is_kept(u32 index) const { return index < count && index % (1U << run_bits) < kept; }

    /// The first key of a batch. It leaves out those that have none that is kept.
    __forceinline__ u64 start_of(u32 batch) const {
        if (run_bits == 0) return static_cast<u64>(batch) << batch_bits;
        const u32 per_run = ((kept - 1) >> batch_bits) + 1;
        return (static_cast<u64>(batch / per_run) << run_bits) + (batch % per_run << batch_bits);
    }

    /// The thread's share of the lesser keys among `length` that are in no order.
    __forceinline__ u32 count_lesser(const u64* group, u32 length, u64 key) const {
        __shared__ __align__(16) u64 copy[1 << longest_group_bits];
        constexpr u32 at_once = 8;
        const u32 padded = (length + at_once - 1) / at_once * at_once;
#pragma unroll 1
        for (u32 first = threadIdx.x; first < padded; first += at_once * primitive_threads) {
            u64 own[at_once];
#pragma unroll
            for (u32 i = 0; i < at_once; ++i) own[i] = group[min(first + i * primitive_threads, length - 1)];
#pragma unroll
            for (u32 i = 0; i < at_once; ++i) {
                const u32 index = first + i * primitive_threads;
                if (index < padded) copy[index] = index < length ? own[i] : ~0ULL;
            }
        }
        __syncthreads();
        u32 negated = 0;
#pragma unroll 2
        for (u32 first = own_share() * at_once; first < padded; first += sharers() * at_once) {
            const auto others = read<u32, 2 * at_once, 16>(reinterpret_cast<const u32*>(copy + first));
#pragma unroll
            for (u32 i = 0; i < at_once; ++i)
                negated = minus_if_below(negated, others.word[2 * i], others.word[2 * i + 1], key);
        }
        return 0 - negated;
    }

    /// Likewise in sorted runs.
    __forceinline__ u32 search_lesser(const u64* group, u32 length, u64 key) const {
        constexpr int at_once = searched_at_once;
        const u32 last_run = (length - 1) >> run_bits;
        const u64 before_group = __cvta_generic_to_global(group) - sizeof(u64);
        u32 lesser = 0;
        for (u32 first = own_share(); first <= last_run; first += at_once * sharers()) {
            u32 low[at_once];
            u32 end[at_once];
#pragma unroll
            for (int i = 0; i < at_once; ++i) {
                const u32 run = first + i * sharers();
                low[i] = run <= last_run ? run << run_bits : length;
                end[i] = min(low[i] + kept, length);
                lesser -= low[i];
            }
#pragma unroll 1
            for (u32 step = 0x80000000U >> __clz(kept); step != 0; step /= 2) {
                u64 probes[at_once];
#pragma unroll
                for (int i = 0; i < at_once; ++i)
                    probes[i] = *global_pointer<u64>(
                        offset_by(before_group, min(low[i] + step, end[i]), sizeof(u64)));
#pragma unroll
                for (int i = 0; i < at_once; ++i)
                    low[i] = probes[i] < key ? min(low[i] + step, end[i]) : low[i];
            }
#pragma unroll
            for (int i = 0; i < at_once; ++i) lesser += low[i];
        }
        return lesser;
    }

    /// Calls `move(group_start, lesser, key)` for each kept key of the batch that starts at `first`.
    template <class Move>
    __forceinline__ void place(const u64* keys, u32 first, Move move) const {
        __shared__ u32 shares[primitive_threads];
        const u32 start = first >> group_bits << group_bits;
        const u32 length = min(count - start, 1U << group_bits);
        const u32 own = first + threadIdx.x % (1U << batch_bits);
        const u64 key = is_kept(own) ? keys[own] : 0;
        shares[threadIdx.x] = run_bits == 0 ? count_lesser(keys + start, length, key)
                                            : search_lesser(keys + start, length, key);
        __syncthreads();
        u32 lesser = 0;
        for (u32 i = 0; own_share() == 0 && i < sharers(); ++i)
            lesser += shares[(i << batch_bits) + threadIdx.x];
        __syncthreads();
        if (own_share() == 0 && is_kept(own)) move(start, lesser, key);
    }

    u32 count;
    int run_bits;  ///< A run has 2 to this power of keys.
    int group_bits;
    u32 kept;                             ///< Of each run.
    int batch_bits = fewest_sorted_bits;  ///< A block takes a batch at once.
};

struct KeySort {
    /// Only the least `wanted` come out in order.
    __forceinline__ KeySort(const KeyList& keys, u32 least)
        : list(keys), count(keys.progress->keys), wanted(least) {
        // The first round compares all pairs of a group. Up to 2^24 pairs cost less than another round.
        const int count_bits = 32 - __clz(max(count, 2U) - 1);
        first_bits = min(max(2 * longest_group_bits - count_bits, 8), longest_group_bits);
        // So do up to 2^22 searches of runs. Past that, a group has 16 runs.
        const int most_merge_bits = max(22 - count_bits, 4), rest = max(count_bits - first_bits, 0);
        rounds = 1 + (rest + most_merge_bits - 1) / most_merge_bits;
        merge_bits = rounds == 1 ? 0 : (rest + rounds - 2) / (rounds - 1);
    }

    __forceinline__ u64* keys_before(u32 round) const { return list.keys + round % 2 * list.room; }
    __forceinline__ const u64* sorted() const { return keys_before(rounds); }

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
        const u32 per_round = min(gridDim.x, (count + (1U << fewest_sorted_bits) - 1) >> fewest_sorted_bits);
        if (blockIdx.x >= per_round || wanted == 0) return;
        for (;;) {
            const u32 task = rounds == 1 ? blockIdx.x : await_task(per_round);
            const u32 index = task / per_round;
            if (index >= rounds) return;
            const int group_bits = first_bits + index * merge_bits;
            const SortRound round(count, wanted, index == 0 ? 0 : group_bits - merge_bits, group_bits);
            for (u32 batch = task % per_round;; batch += per_round) {
                const u64 first = round.start_of(batch);
                if (first >= count) break;
                round.place(keys_before(index), first, [&](u32 start, u32 lesser, u64 key) {
                    if (lesser >= wanted) return;
                    keys_before(index + 1)[start + lesser] = key;
                    if (index + 1 == rounds) take(lesser, key);
                });
            }
            if (rounds == 1) return;
            finish_task();
        }
    }

    const KeyList& list;
    u32 count;
    u32 wanted;
    int first_bits;  ///< A group of the first round has 2 to this power of keys.
    int merge_bits;  ///< One of a later round has 2 to this power of runs.
    u32 rounds;
};

}  // namespace pixfuse::cuda
