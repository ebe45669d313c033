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

template <int N>
__forceinline__ void running_totals(Running (&running)[N]) {
    __shared__ u64 of_warps[N][8];
    const u32 warp = warp_index(), lane = threadIdx.x % 32;
    if (warp < 8) {
#pragma unroll
        for (int step = 0; step < 5 * N; ++step) {
            const u64 earlier = __shfl_up_sync(~0U, running[step % N].own, 1 << step / N);
            if (lane >= 1 << step / N) running[step % N].own += earlier;
        }
#pragma unroll
        for (int i = 0; i < N && lane == 31; ++i) of_warps[i][warp] = running[i].own;
    }
    __syncthreads();
    if (warp >= 8) return;
#pragma unroll
    for (int step = 0; step < 8 * N; ++step) {
        if (step / N < warp) running[step % N].own += of_warps[step % N][step / N];
        running[step % N].total += of_warps[step % N][step / N];
    }
}

__forceinline__ int equalized_level(u64 count) {
    __shared__ u64 lowest;
    Running sums[] = {{count, 0}};
    running_totals(sums);
    const Running running = sums[0];
    if (count != 0 && running.own == count) lowest = count;
    __syncthreads();
    return nearest_byte(ir::equalized(threadIdx.x, running.own, lowest, running.total));
}

/// Thread 0 gets the level.
__forceinline__ int otsu_level(u64 count) {
    __shared__ u64 counts[256], sums[256];
    __shared__ u64 best_of_warps[8];
    __shared__ u32 contenders[8];
    const int level = threadIdx.x;
    const bool takes_part = warp_index() < 8;
    Running running[] = {{count, 0}, {count * level, 0}};
    running_totals(running);
    const ir::Split own{running[0].own, running[1].own, running[0].total, running[1].total};
    const f64 score = takes_part && count != 0 && own.parts_the_image() ? own.score() : 0;
    u64 best_score = __double_as_longlong(score);  // Positive doubles are in the order of their bits.
    if (takes_part) {
        for (int distance = 16; distance > 0; distance /= 2)
            best_score = max(best_score, __shfl_xor_sync(~0U, best_score, distance));
        if (level % 32 == 0) best_of_warps[level / 32] = best_score;
        counts[level] = own.count, sums[level] = own.sum;
    }
    __syncthreads();
    if (takes_part) {
        for (const u64 other : best_of_warps) best_score = max(best_score, other);
        const u32 close =
            __ballot_sync(~0U, score > 0 && ir::Split::contends(score, __longlong_as_double(best_score)));
        if (level % 32 == 0) contenders[level / 32] = close;
    }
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
    } else if constexpr (result == table_that_equalizes) {
        const int level = equalized_level(count);
        if (threadIdx.x < 256) static_cast<u8*>(a.result)[threadIdx.x] = level;
    } else if (threadIdx.x < 256) {
        static_cast<Either<result == counts_in_s32, s32, f64>*>(
            a.result)[threadIdx.x * a.channels + blockIdx.y] = count;
    }
}

}  // namespace pixfuse::cuda
