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
#pragma unroll 1
    for (u32 y = thread / groups, group = thread % groups; y < a.source.height; y += stride_rows) {
        const int x = group * G;
        if (packed && x + G <= a.source.width) {
            const auto values = load<u8, G, Access::aligned>(a.source, x, y);
            const auto selected = masked ? load<u8, G, Access::aligned>(a.mask, x, y) : values;
#pragma unroll
            for (int i = 0; i < G; ++i) add(values[i], selected[i]);
        } else {
#pragma unroll 1
            for (int i = x; i < min(x + G, a.source.width); ++i) {
                add(*address<u8>(a.source, i * a.channels + blockIdx.y, y),
                    masked ? *address<u8>(a.mask, i, y) : 1);
            }
        }
        group += stride_groups;
        if (group >= groups) group -= groups, ++y;
    }
    __syncthreads();

    u64* totals = a.scratch + blockIdx.y * 257;
    u64 count = 0;
    if (threadIdx.x < 256) {
#pragma unroll 8
        for (int i = 0; i < 32; ++i) count += counts[threadIdx.x][(threadIdx.x + i) % 32];
    }
    if (gridDim.x > 1) {
        if (count != 0) atomicAdd(totals + threadIdx.x, count);
        if (!is_last_block(reinterpret_cast<u32*>(totals + 256), gridDim.x)) return;
        if (threadIdx.x < 256) count = atomicExch(totals + threadIdx.x, 0);
    }
    if constexpr (result == level_of_otsu) {
        const int level = otsu_level(count);
        if (threadIdx.x == 0) *static_cast<u8*>(a.result) = level;
    } else if constexpr (result == table_that_equalizes) {
        const int level = equalized_level(count);
        if (threadIdx.x < 256) static_cast<u8*>(a.result)[threadIdx.x] = level;
    } else if (threadIdx.x < 256) {
        static_cast<Either<result == counts_in_s32, s32, f64>*>(
            a.result)[threadIdx.x * a.channels + blockIdx.y] = count;
    }
}

}  // namespace pixfuse::cuda
