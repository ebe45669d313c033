#pragma once

#include "cuda/device/primitives/block.cuh"
#include "cuda/device/primitives/stereo_arguments.hpp"

// Semi-global matching. A warp holds the disparities of one pixel, `per_lane` consecutive ones in each lane.
// Each direction has its own sums, so all run at once, and none reads what another wrote.
namespace pixfuse::cuda {

/// Above any sum of a pixel's paths.
inline constexpr int no_path = 1 << 20;

__forceinline__ int warp_least(int value) {
    for (int bit = 16; bit > 0; bit /= 2) value = min(value, __shfl_xor_sync(~0U, value, bit));
    return value;
}

/// A lane's sums at one pixel.
template <class T, int per_lane>
struct alignas(widest_access(sizeof(T) * per_lane)) LaneSums {
    T of[per_lane];

    static __forceinline__ LaneSums& at(const PathArguments& a, int direction, int x, int y) {
        const u64 pixel = (static_cast<u64>(direction) * a.left.height + y) * a.left.width + x;
        return static_cast<LaneSums*>(a.sums)[pixel * 32 + threadIdx.x % 32];
    }
};

/// The census codes that a lane compares at one pixel.
template <int per_lane>
struct Codes {
    __forceinline__ Codes(const PathArguments& a, int x, int y) : left(*address<u32>(a.left, x, y)) {
        const int nearest = x - a.search.first_disparity - static_cast<int>(threadIdx.x % 32) * per_lane;
#pragma unroll
        for (int i = 0; i < per_lane; ++i)
            right[i] =
                static_cast<u32>(nearest - i) < a.left.width ? *address<u32>(a.right, nearest - i, y) : 0;
    }

    u32 left;
    u32 right[per_lane];
};

/// A warp walks a line. The grid's y is the direction.
template <class T, int per_lane>
__forceinline__ void match_paths(const PathArguments& a) {
    await_previous_kernel();
    const int direction = blockIdx.y;
    const int index = thread_in_grid() / 32;
    const int lane = threadIdx.x % 32;
    if (index >= ir::PathLine::count(direction, a.left.width, a.left.height)) return;
    ir::PathLine line = ir::PathLine::of(direction, index, a.left.width, a.left.height);
    Codes<per_lane> upcoming(a, line.x, line.y);
    int sums[per_lane]{};  // Less their minimum.
    for (int step = 0; step < line.length; ++step) {
        const int x = line.x;
        const int y = line.y;
        const Codes<per_lane> codes = upcoming;
        const bool goes_on = line.advance(a.left.width);
        // A step's sums wait for the last one's, but its reads need not.
        if (step + 1 < line.length) upcoming = Codes<per_lane>(a, line.x, line.y);

        int lower = __shfl_up_sync(~0U, sums[per_lane - 1], 1);
        int beyond = __shfl_down_sync(~0U, sums[0], 1);
        if (lane == 0) lower = no_path;
        if (lane == 31) beyond = no_path;
        int least = no_path;
        LaneSums<T, per_lane> stored;
#pragma unroll
        for (int i = 0; i < per_lane; ++i) {
            const int own = sums[i];
            const int beside = min(lower, i + 1 < per_lane ? sums[i + 1] : beyond) + a.search.step_penalty;
            sums[i] = __popc(codes.left ^ codes.right[i]) + min(min(own, beside), a.search.jump_penalty);
            stored.of[i] = static_cast<T>(sums[i]);
            least = min(least, sums[i]);
            lower = own;
        }
        LaneSums<T, per_lane>::at(a, direction, x, y) = stored;
        // The next kernel lowers these.
        if (direction == 0 && lane == 0) *address<int>(a.right_view, x, y) = ir::ranked_disparity(no_path, 0);
        least = warp_least(least);
#pragma unroll
        for (int i = 0; i < per_lane; ++i) sums[i] = goes_on ? sums[i] - least : 0;
    }
}

template <class T, int per_lane, int directions>
__forceinline__ void choose_disparities(const PathArguments& a) {
    await_previous_kernel();
    const int runs = (a.left.width + chosen_run - 1) / chosen_run;
    const int y = thread_in_grid() / 32 / runs;
    if (y >= a.left.height) return;
    const int start = thread_in_grid() / 32 % runs * chosen_run;
    const int end = min(start + chosen_run, a.left.width);
    const int lane = threadIdx.x % 32;
    const int first = lane * per_lane;
    const int none = ir::ranked_disparity(no_path, 0);
    // At pixel x, entry i has the best so far of the right view's pixel x - (first + i). So with each pixel
    // they move up by one, and the highest is complete.
    int of_right[per_lane];
#pragma unroll
    for (int i = 0; i < per_lane; ++i) of_right[i] = none;
    const auto report = [&](int x, int i) {
        if (x >= first + i) atomicMin(address<int>(a.right_view, x - first - i, y), of_right[i]);
    };
    for (int x = start; x < end; ++x) {
        int totals[per_lane]{};
#pragma unroll
        for (int direction = 0; direction < directions; ++direction) {
            const LaneSums<T, per_lane> sums = LaneSums<T, per_lane>::at(a, direction, x, y);
#pragma unroll
            for (int i = 0; i < per_lane; ++i) totals[i] += sums.of[i];
        }
        int best = none;
        int handed = __shfl_up_sync(~0U, of_right[per_lane - 1], 1);
        if (lane == 0) handed = none;
#pragma unroll
        for (int i = per_lane - 1; i >= 0; --i) {
            const int ranked = ir::ranked_disparity(totals[i], first + i);
            best = min(best, ranked);
            of_right[i] = min(i > 0 ? of_right[i - 1] : handed, ranked);
        }
        if (lane == 31) report(x, per_lane - 1);

        best = warp_least(best);
        const int disparity = ir::disparity_of(best);
        int before = 0;
        int after = 0;
        int rival = no_path;
#pragma unroll
        for (int i = 0; i < per_lane; ++i) {
            const int distance = first + i - disparity;
            if (distance == -1) before = totals[i];
            if (distance == 1) after = totals[i];
            if (abs(distance) > 1) rival = min(rival, totals[i]);
        }
        before = __shfl_sync(~0U, before, max(disparity - 1, 0) / per_lane);
        after = __shfl_sync(~0U, after, min((disparity + 1) / per_lane, 31));
        rival = warp_least(rival);
        if (lane == 0)
            *address<s16>(a.left_view, x, y) =
                a.search.sixteenths(disparity, best >> ir::disparity_bits, before, after, rival);
    }
#pragma unroll
    for (int i = 0; i < per_lane; ++i) report(end - 1, i);
}

}  // namespace pixfuse::cuda
