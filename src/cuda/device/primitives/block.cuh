#pragma once

#include "cuda/device/collect.cuh"
#include "cuda/device/memory.cuh"
#include "cuda/device/primitives/analysis_arguments.hpp"

// What a block of primitive_threads threads does together. All of them must come to each function that has a
// barrier.
namespace pixfuse::cuda {

__forceinline__ u32 thread_in_grid() {
    return blockIdx.x * primitive_threads + threadIdx.x;
}

__forceinline__ u32 lower_lanes() {
    return (1U << threadIdx.x % 32) - 1;
}

/// A thread's column of its block's strip, in an image of that size.
struct Strip {
    __forceinline__ Strip(int width, int height) {
        const u32 across = (width + primitive_threads - 1) / primitive_threads;
        x = blockIdx.x % across * primitive_threads + threadIdx.x;
        top = blockIdx.x / across * strip_rows;
        bottom = min(top + strip_rows, height);
        is_inside = x < width;
    }

    int x;
    int top;
    int bottom;
    bool is_inside;
};

template <class T>
__forceinline__ T& entry_of(const Plane& list, u32 index) {
    return *address<T>(list, 0, index);
}

/// The grid's blocks of one layer set the entries from `first` on, and before `end`.
template <class T>
__forceinline__ void fill_entries(const Plane& list, u32 first, u32 end, T entry) {
    for (u32 i = first + thread_in_grid(); i < end; i += gridDim.x * primitive_threads)
        entry_of<T>(list, i) = entry;
}

__forceinline__ u32 length_of(const SpotList& list) {
    return list.count == nullptr ? list.entries.height : min(*list.count, list.entries.height);
}

struct Prefix {
    u32 before;  ///< The sum of the earlier threads' values.
    u32 total;
};

/// Of the values of this lane and those before it.
__forceinline__ u32 sum_through_lane(u32 sum) {
    for (int distance = 1; distance < 32; distance *= 2) {
        const u32 earlier = __shfl_up_sync(~0U, sum, distance);
        if (threadIdx.x % 32 >= distance) sum += earlier;
    }
    return sum;
}

__forceinline__ Prefix block_prefix(u32 value) {
    __shared__ u32 of_warps[primitive_threads / 32];
    const u32 sum = sum_through_lane(value);
    __syncthreads();  // The last call's readers are done.
    if (threadIdx.x % 32 == 31) of_warps[threadIdx.x / 32] = sum;
    __syncthreads();
    Prefix prefix{sum - value, 0};
    for (int warp = 0; warp < primitive_threads / 32; ++warp) {
        if (warp < threadIdx.x / 32) prefix.before += of_warps[warp];
        prefix.total += of_warps[warp];
    }
    return prefix;
}

/// The first of `count` places in a list of no order, where `taken` counts those that all blocks have had.
__forceinline__ u32 reserve_places(u32* taken, u32 count) {
    __shared__ u32 first;
    const Prefix prefix = block_prefix(count);
    if (prefix.total == 0) return 0;
    if (threadIdx.x == 0) first = atomicAdd(taken, prefix.total);
    __syncthreads();
    return first + prefix.before;
}

/// Calls `take(i, before, count)` for each `count_at(i)` below `length`, with the sum of the earlier ones.
/// Returns the sum of all.
template <class CountAt, class Take>
__forceinline__ u32 scan_in_block(u32 length, CountAt count_at, Take take) {
    constexpr u32 each = items_per_thread;
    u32 total = 0;
    for (u32 start = 0; start < length; start += primitive_threads * each) {
        const u32 first = start + threadIdx.x * each;
        u32 counts[each];
        u32 sum = 0;
#pragma unroll
        for (u32 i = 0; i < each; ++i) counts[i] = first + i < length ? count_at(first + i) : 0;
#pragma unroll
        for (u32 i = 0; i < each; ++i) sum += counts[i];
        const Prefix prefix = block_prefix(sum);
        sum = total + prefix.before;
#pragma unroll
        for (u32 i = 0; i < each; sum += counts[i++]) {
            if (first + i < length) take(first + i, sum, counts[i]);
        }
        total += prefix.total;
    }
    return total;
}

/// The first launch. Its last block adds the blocks up.
__forceinline__ void add_to(const Tally& tally, u32 count) {
    volatile u32* before = tally.before;
    const u32 of_block = block_prefix(count).total;
    if (threadIdx.x == 0) before[blockIdx.x] = of_block;
    if (!is_last_block(tally.ticket, gridDim.x)) return;
    const u32 total = scan_in_block(
        gridDim.x, [&](u32 block) -> u32 { return before[block]; },
        [&](u32 block, u32 earlier, u32) { before[block] = earlier; });
    if (threadIdx.x == 0 && tally.total != nullptr) *tally.total = min(total, 0x7FFFFFFFU);
}

/// The second launch: the place of the thread's first item.
__forceinline__ u32 place_in(const Tally& tally, u32 count) {
    return tally.before[blockIdx.x] + block_prefix(count).before;
}

/// Adds to a row of counts what `body` gives to `add(index, amount)`. With a `table` of at least as many, the
/// block first counts in shared memory.
template <int table, class Body>
__forceinline__ void count_into(u32* counts, int length, Body body) {
    if constexpr (table == 0) {
        body([&](u32 index, u32 amount) { atomicAdd(counts + index, amount); });
    } else {
        __shared__ u32 own[table];
        for (int i = threadIdx.x; i < length; i += primitive_threads) own[i] = 0;
        __syncthreads();
        body([&](u32 index, u32 amount) { atomicAdd(own + index, amount); });
        __syncthreads();
        for (int i = threadIdx.x; i < length; i += primitive_threads) {
            if (own[i] != 0) atomicAdd(counts + i, own[i]);
        }
    }
}

template <int>
__forceinline__ void clear(const ClearArguments& a) {
    await_previous_kernel();
    const u64 words = static_cast<u64>(a.target.width) * a.target.height;
    const bool is_continuous = a.target.step == 4ULL * a.target.width;
    for (u64 i = thread_in_grid(); i < words; i += gridDim.x * primitive_threads) {
        u32* word = is_continuous ? address<u32>(a.target, 0, 0) + i
                                  : address<u32>(a.target, i % a.target.width, i / a.target.width);
        *word = a.word;
    }
}

}  // namespace pixfuse::cuda
