#pragma once

#include "cuda/device/collect.cuh"
#include "cuda/device/memory.cuh"
#include "cuda/device/primitives/arguments.hpp"
#include "ir/shared/equalizing.hpp"
#include "ir/shared/otsu.hpp"

namespace pixfuse::cuda {

// In the next three, thread t < 256 stands for level t. The whole block must call them.

struct Running {
    u64 own;  ///< The sum up to the thread's level, and with it.
    u64 total;
};

__forceinline__ Running running_total(u64 value) {
    __shared__ u64 of_warps[8];
    for (int distance = 1; distance < 32; distance *= 2) {
        const u64 earlier = __shfl_up_sync(~0U, value, distance);
        if (threadIdx.x % 32 >= distance) value += earlier;
    }
    __syncthreads();  // The last call's readers are done.
    if (threadIdx.x < 256 && threadIdx.x % 32 == 31) of_warps[threadIdx.x / 32] = value;
    __syncthreads();
    Running running{value, 0};
    for (int warp = 0; warp < 8; ++warp) {
        if (warp < threadIdx.x / 32) running.own += of_warps[warp];
        running.total += of_warps[warp];
    }
    return running;
}

__forceinline__ int equalized_level(u64 count) {
    __shared__ u64 lowest;
    const Running running = running_total(count);
    if (count != 0 && running.own == count) lowest = count;
    __syncthreads();
    return nearest_byte(ir::equalized(threadIdx.x, running.own, lowest, running.total));
}

/// Thread 0 gets the level.
__forceinline__ int otsu_level(u64 count) {
    __shared__ u64 counts[256], sums[256];
    __shared__ u64 best_score;
    __shared__ u32 contenders[8];
    const int level = threadIdx.x;
    const bool takes_part = level < 256;
    if (level == 0) best_score = 0;
    const Running of_counts = running_total(count), of_sums = running_total(count * level);
    const ir::Split own{of_counts.own, of_sums.own, of_counts.total, of_sums.total};
    const f64 score = takes_part && count != 0 && own.parts_the_image() ? own.score() : 0;
    u64 warp_best = __double_as_longlong(score);  // Positive doubles are in the order of their bits.
    for (int distance = 16; distance > 0; distance /= 2)
        warp_best = max(warp_best, __shfl_xor_sync(~0U, warp_best, distance));
    if (takes_part && level % 32 == 0) atomicMax(&best_score, warp_best);
    __syncthreads();
    const u32 close =
        __ballot_sync(~0U, score > 0 && ir::Split::contends(score, __longlong_as_double(best_score)));
    if (takes_part) counts[level] = own.count, sums[level] = own.sum;
    if (takes_part && level % 32 == 0) contenders[level / 32] = close;
    __syncthreads();
    const auto split_at = [&](int at) {
        return ir::Split{counts[at], sums[at], own.total_count, own.total_sum};
    };
    int best = -1;
#pragma unroll 1
    for (int warp = 0; warp < 8 && level == 0; ++warp) {
#pragma unroll 1
        for (u32 rest = contenders[warp]; rest != 0; rest &= rest - 1) {
            const int next = 32 * warp + __ffs(rest) - 1;
            if (best < 0 || split_at(next).beats(split_at(best))) best = next;
        }
    }
    return max(best, 0);
}

/// Block (b, c) counts part of channel c. `packed` says that there is one channel, in aligned rows.
template <int result, bool masked, bool packed>
__forceinline__ void histogram(const HistogramArguments& a) {
    constexpr int G = packed ? histogram_group : 1;
    // A copy for each lane, in its own bank: no two lanes of a warp ever conflict.
    __shared__ u32 counts[256][32];
    for (int i = 0; i < 256; i += histogram_threads / 32) counts[i + threadIdx.x / 32][threadIdx.x % 32] = 0;
    __syncthreads();
    await_previous_kernel();

    const u32 groups = (a.source.width + G - 1) / G;
    const u32 thread = blockIdx.x * histogram_threads + threadIdx.x;
    const u32 stride = gridDim.x * histogram_threads;
    const u32 stride_rows = stride / groups, stride_groups = stride % groups;
    const auto add = [&](int value, int selected) {
        if (!masked || selected != 0) atomicAdd(&counts[value][threadIdx.x % 32], 1);
    };
    const auto is_whole = [&](u32 group) { return packed && (group + 1) * G <= a.source.width; };
    Vec<u8, G> next_values{}, next_selected{};
    const auto fetch = [&](u32 group, u32 y) {
        if (y >= a.source.height || !is_whole(group)) return;
        next_values = load<u8, G, Access::aligned>(a.source, group * G, y);
        if (masked) next_selected = load<u8, G, Access::aligned>(a.mask, group * G, y);
    };
    u32 next_y = thread / groups, next_group = thread % groups;
    fetch(next_group, next_y);
#pragma unroll 1
    while (next_y < a.source.height) {
        const u32 y = next_y, group = next_group;
        const auto values = next_values, selected = next_selected;
        next_y += stride_rows, next_group += stride_groups;
        if (next_group >= groups) next_group -= groups, ++next_y;
        fetch(next_group, next_y);
        if (is_whole(group)) {
#pragma unroll
            for (int i = 0; i < G; ++i) add(values[i], selected[i]);
        } else {
#pragma unroll 1
            for (int i = group * G; i < min((group + 1) * G, a.source.width); ++i) {
                add(*address<u8>(a.source, i * a.channels + blockIdx.y, y),
                    masked ? *address<u8>(a.mask, i, y) : 1);
            }
        }
    }
    __syncthreads();

    u64 count = 0;
    if (threadIdx.x < 256) {
        u64 of_block = 0;
#pragma unroll
        for (int i = 0; i < 32; ++i) of_block += counts[threadIdx.x][(threadIdx.x + i) % 32];
        count = sum_of_blocks(a.scratch + blockIdx.y * 256 + threadIdx.x, of_block, blockIdx.x, gridDim.x);
    }
    if (blockIdx.x + 1 < gridDim.x) return;
    if constexpr (result == level_of_otsu) {
        const int level = otsu_level(count);
        if (threadIdx.x == 0) *static_cast<u8*>(a.result) = level;
        if (threadIdx.x == 0 && a.wide_level != nullptr) *a.wide_level = level;
    } else if constexpr (result == table_that_equalizes) {
        const int level = equalized_level(count);
        if (threadIdx.x < 256) static_cast<u8*>(a.result)[threadIdx.x] = level;
    } else if (threadIdx.x < 256) {
        static_cast<Either<result == counts_in_s32, s32, f64>*>(
            a.result)[threadIdx.x * a.channels + blockIdx.y] = count;
    }
}

}  // namespace pixfuse::cuda
