#pragma once

#include "cuda/device/bordered.cuh"
#include "cuda/device/convert.cuh"
#include "cuda/device/primitives/block.cuh"
#include "cuda/device/primitives/window_arguments.hpp"

// A box of integers, at a cost that hardly depends on its size. Each thread slides the sums of a few columns
// down a band. A box is the difference of two running totals of those along the row, which may wrap.
namespace pixfuse::cuda {

inline constexpr int box_pixels = ir::box_strip_columns / primitive_threads;

template <class T, int C>
struct ColumnSums {
    static constexpr int N = box_pixels * C;

    const BoxArguments& a;
    const Bordered<T, C, C> source{a.source, 0, {}};
    int x;
    bool is_inside;
    int columns[box_pixels];
    u32 sums[N] = {};

    __forceinline__ ColumnSums(const BoxArguments& arguments, int first)
        : a(arguments), x(first), is_inside(source.template has_inside<box_pixels, 1>(x, 0)) {
#pragma unroll
        for (int p = 0; p < box_pixels; ++p) columns[p] = shown_index(a.grid.border_x, x + p, a.source.width);
    }

    /// Every load starts before any is needed.
    template <int H>
    __forceinline__ void read(Vec<T, N> (&rows)[H], int y) const {
        if (is_inside && y >= 0 && y + H <= a.source.height)
            return source.template read_inside<box_pixels>(rows, x, y);
        int shown[H];
#pragma unroll
        for (int j = 0; j < H; ++j) shown[j] = shown_index(a.grid.border_y, y + j, a.source.height);
#pragma unroll
        for (int j = 0; j < H; ++j) rows[j] = source.read_shown(columns, shown[j]);
    }

    __forceinline__ void add(const Vec<T, N>& row) {
#pragma unroll
        for (int e = 0; e < N; ++e) {
            if constexpr (sizeof(T) == 1) {
                sums[e] = dot_bytes<is_signed<T>>(row.word[e / 4], 1 << 8 * (e % 4), sums[e]);
            } else {
                sums[e] += row[e];
            }
        }
    }

    __forceinline__ void subtract(const Vec<T, N>& row) {
#pragma unroll
        for (int e = 0; e < N; ++e) sums[e] -= row[e];
    }

    template <int H>
    __forceinline__ void add_rows(int top, int count) {
#pragma unroll 1
        for (int done = 0; done < count; done += H) {
            Vec<T, N> rows[H];
            read(rows, top + done);
#pragma unroll
            for (int j = 0; j < H; ++j) {
                if (done + j < count) add(rows[j]);
            }
        }
    }
};

/// For H rows of a strip, the total of the columns before each.
template <int C, int H>
struct RowTotals {
    static constexpr int N = box_pixels * C, warps = primitive_threads / 32;

    u32 own[H][N];

    /// Those of each thread's element e lie together.
    static __forceinline__ u32* shared(int row, int e) {
        __shared__ u32 totals[H][N][primitive_threads];
        return totals[row][e];
    }
    static __forceinline__ u32* of_warps(int row, int channel) {
        __shared__ __align__(16) u32 totals[H][C][warps];
        return totals[row][channel];
    }

    /// So far only within the warp.
    __forceinline__ void take(int row, const u32 (&columns)[N]) {
#pragma unroll
        for (int c = 0; c < C; ++c) {
            u32 sum = 0;
#pragma unroll
            for (int e = c; e < N; e += C) sum += columns[e];
            u32 total = sum_through_lane(sum);
            if (threadIdx.x % 32 == 31) of_warps(row, c)[threadIdx.x / 32] = total;
#pragma unroll
            for (int e = N - C + c; e >= 0; e -= C) own[row][e] = total -= columns[e];
        }
    }

    __forceinline__ void share() {
        __syncthreads();
#pragma unroll
        for (int i = 0; i < H * C; ++i) {
            const auto sums = read<u32, warps, 16>(of_warps(i / C, i % C));
            u32 earlier = 0;
#pragma unroll
            for (int warp = 0; warp + 1 < warps; ++warp)
                earlier += warp < threadIdx.x / 32 ? sums.word[warp] : 0;
#pragma unroll
            for (int e = i % C; e < N; e += C) shared(i / C, e)[threadIdx.x] = own[i / C][e] += earlier;
        }
        __syncthreads();
    }

    __forceinline__ u32 box(int row, int e, u32 width) const {
        const u32 end = e / C + width;
        return shared(row, end % box_pixels * C + e % C)[threadIdx.x + end / box_pixels] - own[row][e];
    }
};

template <int C, class T, int N>
__forceinline__ void store_before_edge(const Plane& target, int x, int y, const Vec<T, N>& pixels) {
    if (x + N / C <= target.width) return store<Access::shifted>(target, x * C, y, pixels);
#pragma unroll
    for (int e = 0; e < N - C; ++e) {
        if (x + e / C < target.width) store<Access::elements>(target, x * C + e, y, part_of<1>(pixels, e));
    }
}

template <class T, class Result, int C>
__forceinline__ void wide_box(const BoxArguments& a) {
    constexpr int N = box_pixels * C, H = 4 / C;
    using Real = Either<same<Result, f64>, f64, f32>;
    const int offset = threadIdx.x * box_pixels, x = blockIdx.x % a.strips * a.strip_pixels + offset;
    const int top = blockIdx.x / a.strips * a.band_rows, bottom = min(top + a.band_rows, a.target.height);
    // No result needs the columns past the last box.
    const bool is_needed = offset < a.strip_pixels + a.grid.width && x < a.target.width + a.grid.width;
    ColumnSums<T, C> columns(a, x - a.grid.left);
    await_previous_kernel();
    if (is_needed) columns.template add_rows<8 / C>(top - a.grid.top, a.grid.height - 1);
#pragma unroll 1
    for (int y = top; y < bottom; y += H) {
        Vec<T, N> entering[H] = {}, leaving[H] = {};
        if (is_needed) {
            columns.read(entering, y - a.grid.top + a.grid.height - 1);
            columns.read(leaving, y - a.grid.top);
        }
        RowTotals<C, H> totals;
#pragma unroll
        for (int j = 0; j < H; ++j) {
            columns.add(entering[j]);
            totals.take(j, columns.sums);
            columns.subtract(leaving[j]);
        }
        totals.share();
        if (offset >= a.strip_pixels) continue;
#pragma unroll
        for (int j = 0; j < H; ++j) {
            const auto boxes = from_elements<Real, N>([&](int e) {
                const auto sum = static_cast<Either<is_signed<T>, s32, u32>>(totals.box(j, e, a.grid.width));
                return is_real<Result> ? static_cast<Real>(sum) : static_cast<Real>(sum) * a.scale;
            });
            if (y + j < bottom) store_before_edge<C>(a.target, x, y + j, convert<Result>(boxes));
        }
    }
}

}  // namespace pixfuse::cuda
