#pragma once

#include "cuda/device/primitives/block.cuh"
#include "cuda/device/primitives/stereo_arguments.hpp"

// Semi-global matching. A warp holds the disparities of one pixel, `per_lane` consecutive ones in each lane.
// Each direction has its own sums, so all run at once, and none reads what another wrote.
namespace pixfuse::cuda {

/// Above any sum of a pixel's paths.
inline constexpr int no_path = 1 << 20;

__forceinline__ int warp_least(int value) {
#if __CUDA_ARCH__ >= 800
    return __reduce_min_sync(~0U, value);
#else
    for (int bit = 16; bit > 0; bit /= 2) value = min(value, __shfl_xor_sync(~0U, value, bit));
    return value;
#endif
}

/// Where a lane's sums at one pixel are.
template <class T, int per_lane>
__forceinline__ T* lane_sums(const PathArguments& a, int direction, int x, int y) {
    const u64 pixel = (static_cast<u64>(direction) * a.left.height + y) * a.left.width + x;
    return static_cast<T*>(a.sums) + (pixel * 32 + threadIdx.x % 32) * per_lane;
}

/// The census codes that a lane compares, as it goes along a line in steps of `dx` columns.
template <int per_lane, int dx, bool is_level>
struct Codes {
    __forceinline__ Codes(const PathArguments& a, int x, int y, int dy)
        : width(a.left.width),
          nearest(x - a.search.first_disparity - static_cast<int>(threadIdx.x % 32) * per_lane),
          left_place(address<u8>(a.left, 0, y) + 4LL * x),
          right_place(address<u8>(a.right, 0, y) + 4LL * nearest),
          left_step(4 * dx + (is_level ? 0 : dy * static_cast<s64>(a.left.step))),
          right_step(4 * dx + (is_level ? 0 : dy * static_cast<s64>(a.right.step))),
          left(*reinterpret_cast<const u32*>(left_place)) {
#pragma unroll
        for (int i = 0; i < per_lane; ++i) right[i] = right_code(i);
    }

    __forceinline__ u32 right_code(int i) const {
        return static_cast<u32>(nearest - i) < width ? reinterpret_cast<const u32*>(right_place)[-i] : 0;
    }

    /// Along a row, all but one of the right codes only change places.
    __forceinline__ void advance() {
        nearest += dx;
        left_place += left_step;
        right_place += right_step;
        left = *reinterpret_cast<const u32*>(left_place);
#pragma unroll
        for (int n = 0; n < per_lane; ++n) {
            const int i = dx > 0 ? per_lane - 1 - n : n;
            right[i] = is_level && n + 1 < per_lane ? right[i - dx] : right_code(i);
        }
    }

    u32 width;
    int nearest;  ///< The column of the first right code.
    const u8* left_place;
    const u8* right_place;
    s64 left_step;
    s64 right_step;
    u32 left;
    u32 right[per_lane];
};

/// A lane's sums at the last pixel of a path.
template <int per_lane>
struct PathEnd {
    int sums[per_lane]{};
    int least = 0;  ///< Of the warp.

    __forceinline__ void extend(const ir::PathSearch& search, const int (&costs)[per_lane]) {
        int lower = __shfl_up_sync(~0U, sums[per_lane - 1], 1);
        int beyond = __shfl_down_sync(~0U, sums[0], 1);
        if (threadIdx.x % 32 == 0) lower = no_path;
        if (threadIdx.x % 32 == 31) beyond = no_path;
        int own_least = 0;
#pragma unroll
        for (int i = 0; i < per_lane; ++i) {
            const int own = sums[i];
            const int beside = min(lower, i + 1 < per_lane ? sums[i + 1] : beyond) + search.step_penalty;
            sums[i] = costs[i] + min(min(own, beside) - least, search.jump_penalty);
            own_least = i == 0 ? sums[i] : min(own_least, sums[i]);
            lower = own;
        }
        least = warp_least(own_least);
    }
};

/// A slanted line is several paths, as it starts over at each side.
template <class T, int per_lane, int dx, bool is_level>
__forceinline__ void walk_line(const PathArguments& a, int direction, ir::PathLine line) {
    const int width = a.left.width;
    const s64 sums_step = (dx + (is_level ? 0 : static_cast<s64>(line.dy) * width)) * 32 * per_lane;
    constexpr bool is_slanted = dx != 0 && !is_level;
    do {
        const int steps = is_slanted ? min(line.length, dx > 0 ? width - line.x : line.x + 1) : line.length;
        Codes<per_lane, dx, is_level> codes(a, line.x, line.y, line.dy);
        T* target = lane_sums<T, per_lane>(a, direction, line.x, line.y);
        PathEnd<per_lane> end;
        const auto step = [&](bool goes_on) {
            int costs[per_lane];
#pragma unroll
            for (int i = 0; i < per_lane; ++i) costs[i] = __popc(codes.left ^ codes.right[i]);
            // A step's sums wait for the last one's, but its reads need not.
            if (goes_on) codes.advance();
            end.extend(a.search, costs);
            write<widest_access(per_lane * sizeof(T))>(
                target, from_elements<T, per_lane>([&](int i) { return end.sums[i]; }));
            if (goes_on) target += sums_step;
        };
#pragma unroll 1
        for (int taken = 1; taken < steps; ++taken) step(true);
        step(false);
        line = {dx > 0 ? 0 : width - 1, line.y + steps * line.dy, dx, line.dy, line.length - steps};
    } while (is_slanted && line.length > 0);
}

/// A warp walks a line. The grid's y is the direction.
template <class T, int per_lane, int directions>
__forceinline__ void match_paths(const PathArguments& a) {
    await_previous_kernel();
    const int direction = blockIdx.y;
    const int index = blockIdx.x * (primitive_threads / 32) + warp_index();
    if (index >= ir::PathLine::count(direction, a.left.width, a.left.height)) return;
    // The next kernel lowers these.
    for (int x = threadIdx.x % 32; direction == 0 && x < a.left.width; x += 32)
        *address<int>(a.right_view, x, index) = ir::ranked_disparity(no_path, 0);
    const ir::PathLine line = ir::PathLine::of(direction, index, a.left.width, a.left.height);
    if constexpr (directions > 4) {
        if (direction >= 4 && line.dx > 0) return walk_line<T, per_lane, 1, false>(a, direction, line);
        if (direction >= 4) return walk_line<T, per_lane, -1, false>(a, direction, line);
    }
    if (line.dx > 0) return walk_line<T, per_lane, 1, true>(a, direction, line);
    if (line.dx < 0) return walk_line<T, per_lane, -1, true>(a, direction, line);
    walk_line<T, per_lane, 0, false>(a, direction, line);
}

/// A lane's sums of all directions, as it goes along a row. They are read a pixel ahead.
template <class T, int per_lane, int directions>
struct RowOfSums {
    __forceinline__ RowOfSums(const PathArguments& a, int x, int y)
        : next(lane_sums<T, per_lane>(a, 0, x, y)),
          direction_step(static_cast<u64>(a.left.width) * a.left.height * 32 * per_lane) {
        fetch();
    }

    __forceinline__ void fetch() {
#pragma unroll
        for (int direction = 0; direction < directions; ++direction)
            sums[direction] = read_as<T, per_lane, Access::aligned>(next + direction * direction_step);
        next += 32 * per_lane;
    }

    __forceinline__ int total(int i) const {
        u32 sum = 0;
#pragma unroll
        for (int direction = 0; direction < directions; ++direction)
            sum = same<T, u8> ? dot_bytes<false>(sums[direction].word[i / 4], 1U << i % 4 * 8, sum)
                              : sum + sums[direction][i];
        return sum;
    }

    const T* next;
    u64 direction_step;
    Vec<T, per_lane> sums[directions];
};

/// What ir::PathSearch::sixteenths() needs to know of a pixel's totals.
struct BestPath {
    int ranked;
    int before;
    int after;
    int rival;

    template <int per_lane>
    static __forceinline__ BestPath of(const int (&totals)[per_lane]) {
        const int first = threadIdx.x % 32 * per_lane;
        int ranked = ir::ranked_disparity(no_path, 0);
#pragma unroll
        for (int i = 0; i < per_lane; ++i) ranked = min(ranked, ir::ranked_disparity(totals[i], first + i));
        ranked = warp_least(ranked);
        const u32 disparity = ir::disparity_of(ranked);
        BestPath own{ranked, 0, 0, no_path};
#pragma unroll
        for (int i = 0; i < per_lane; ++i) {
            const u32 past_before = first + i + 1 - disparity;
            if (past_before == 0) own.before = totals[i];
            if (past_before == 2) own.after = totals[i];
            if (past_before > 2) own.rival = min(own.rival, totals[i]);
        }
        return {ranked, __shfl_sync(~0U, own.before, (disparity - 1) / per_lane),
                __shfl_sync(~0U, own.after, (disparity + 1) / per_lane), warp_least(own.rival)};
    }
};

template <class T, int per_lane, int directions>
__forceinline__ void choose_disparities(const PathArguments& a) {
    await_previous_kernel();
    const u32 runs = (a.left.width + chosen_run - 1) / chosen_run;
    const u32 warp = blockIdx.x * (primitive_threads / 32) + warp_index();
    const int y = warp / runs;
    if (y >= a.left.height) return;
    const int start = warp % runs * chosen_run;
    const int end = min(start + chosen_run, a.left.width);
    const int lane = threadIdx.x % 32;
    const int first = lane * per_lane;
    const int none = ir::ranked_disparity(no_path, 0);
    // At pixel x, entry i has the best so far of the right view's pixel x - (first + i). So with each pixel
    // they move up by one, and the highest is complete.
    int of_right[per_lane];
#pragma unroll
    for (int i = 0; i < per_lane; ++i) of_right[i] = none;
    const auto report = [&](int x, int ranked) {
        if (x >= 0) atomicMin(address<int>(a.right_view, x, y), ranked);
    };
    RowOfSums<T, per_lane, directions> row(a, start, y);
    for (int left = start; left < end; left += 32) {
        // Each lane keeps what one of 32 pixels gives, and then all finish theirs at once.
        BestPath best{};
        int complete = none;
        for (int x = left; x < min(left + 32, end); ++x) {
            int totals[per_lane];
#pragma unroll
            for (int i = 0; i < per_lane; ++i) totals[i] = row.total(i);
            if (x + 1 < end) row.fetch();
            int handed = __shfl_up_sync(~0U, of_right[per_lane - 1], 1);
            if (lane == 0) handed = none;
#pragma unroll
            for (int i = 0; i < per_lane; ++i) {
                const int earlier = of_right[i];
                of_right[i] = min(handed, ir::ranked_disparity(totals[i], first + i));
                handed = earlier;
            }
            const int highest = __shfl_sync(~0U, of_right[per_lane - 1], 31);
            const BestPath found = BestPath::of(totals);
            if (x == left + lane) best = found, complete = highest;
        }
        if (left + lane >= end) continue;
        report(left + lane - (32 * per_lane - 1), complete);
        *address<s16>(a.left_view, left + lane, y) =
            a.search.sixteenths(ir::disparity_of(best.ranked), best.ranked >> ir::disparity_bits, best.before,
                                best.after, best.rival);
    }
#pragma unroll
    for (int i = 0; i < per_lane; ++i) report(end - 1 - first - i, of_right[i]);
}

}  // namespace pixfuse::cuda
