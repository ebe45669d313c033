#pragma once

#include "cuda/device/collect.cuh"
#include "cuda/device/extrema.cuh"
#include "cuda/device/memory.cuh"
#include "cuda/device/primitives/arguments.hpp"
#include "cuda/device/sums.cuh"

namespace pixfuse::cuda {

/// The least or greatest value of R interleaved channels. NaN loses.
template <bool greatest, class T, int R>
struct Bound {
    Number<T> value[R];

    __forceinline__ void reset() {
#pragma unroll
        for (int r = 0; r < R; ++r) value[r] = worst<greatest, T>();
    }
    __forceinline__ void merge(const Bound& other) {
#pragma unroll
        for (int r = 0; r < R; ++r) value[r] = better_of<greatest>(value[r], other.value[r]);
    }
    template <int N>
    __forceinline__ void add(const Vec<T, N>& v) {
#pragma unroll
        for (int i = 0; i < N; ++i) value[i % R] = better_of<greatest>(value[i % R], v[i]);
    }
    __forceinline__ Vec<f64, R> result() const {
        return from_elements<f64, R>([&](int r) { return static_cast<f64>(value[r]); });
    }
};

/// `kind` is a pixfuse::Reduction.
template <int kind, class T, int R>
using AxisTotals =
    Either<kind == 2 || kind == 3, Bound<kind == 3, T, R>, Sum<kind == 4 ? Term::sqr_sum : Term::sum, T, R>>;

template <class Out, int kind>
__forceinline__ void write_total(const AxisArguments& a, int element, int y, f64 total) {
    const f64 value = kind == 1 ? total / a.divisor : total;
    store<Access::elements>(a.target, element, y,
                            from_elements<Out, 1>([&](int) { return narrow<Out>(value); }));
}

/// A lane takes a few columns, a warp a strip, and the grid's second axis shares the strip's rows.
template <class T, class Out, int kind, bool aligned>
__forceinline__ void reduce_to_row(const AxisArguments& a) {
    constexpr int V = column_group(sizeof(T));
    constexpr int warps = primitive_threads / 32;
    constexpr int unroll = sizeof(T) < 4 ? 16 : 4;
    constexpr bool is_bound = kind == 2 || kind == 3;
    using Totals = AxisTotals<kind, T, V>;
    __shared__ Totals of_warp[warps][32];
    const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    const int x = (blockIdx.x * 32 + lane) * V;
    const int stride = gridDim.y * warps;
    await_previous_kernel();

    Totals totals;
    totals.reset();
    int y = blockIdx.y * warps + warp;
    for (; x + V <= a.source.width && y < a.source.height; y += unroll * stride) {
        Vec<T, V> rows[unroll];
#pragma unroll
        for (int u = 0; u < unroll; ++u) {
            rows[u] = load < T, V,
            aligned ? Access::aligned
                    : Access::elements > (a.source, x, y + u * stride < a.source.height ? y + u * stride : y);
        }
        // Past the last row, a bound takes another row again, and a sum takes 0.
        constexpr int words = Vec<T, V>::words;
        totals.add(from_words<T, V * unroll>([&](int w) {
            return is_bound || y + w / words * stride < a.source.height ? rows[w / words].word[w % words] : 0;
        }));
    }
    for (; x < a.source.width && y < a.source.height; y += stride) {
        totals.add(from_elements<T, V>(
            [&](int i) { return read_number(address<T>(a.source, min(x + i, a.source.width - 1), y)); }));
    }

    const auto merge_warps = [&] {
        of_warp[warp][lane] = totals;
        __syncthreads();
        for (int other = 1; other < warps && warp == 0; ++other) totals.merge(of_warp[other][lane]);
    };
    if constexpr (!is_bound && sizeof(T) == 1) {
        // The sums of bytes have room for sum_of_blocks(), and a thread takes one.
        of_warp[warp][lane] = totals;
        __syncthreads();
        const int element = blockIdx.x * 32 * V + threadIdx.x;
        if (threadIdx.x >= 32 * V || element >= a.source.width) return;
        s64 sum = 0;
#pragma unroll
        for (int other = 0; other < warps; ++other)
            sum += of_warp[other][threadIdx.x / V].total[threadIdx.x % V];
        sum = sum_of_blocks(static_cast<u64*>(a.partials) + element, sum, blockIdx.y, gridDim.y);
        if (blockIdx.y + 1 == gridDim.y) write_total<Out, kind>(a, element, 0, static_cast<f64>(sum));
        return;
    }
    merge_warps();
    if (gridDim.y > 1) {
        Totals* partials = static_cast<Totals*>(a.partials) + blockIdx.x * gridDim.y * 32 + lane;
        if (warp == 0) partials[blockIdx.y * 32] = totals;
        if (!is_last_block(a.tickets + blockIdx.x, gridDim.y)) return;
        totals.reset();
#pragma unroll 4
        for (int block = warp; block < gridDim.y; block += warps) totals.merge(partials[block * 32]);
        for (int block = warp; block < gridDim.y; block += warps) partials[block * 32] = {};
        merge_warps();
    }
    const auto results = totals.result();
#pragma unroll
    for (int i = 0; i < V; ++i) {
        if (warp == 0 && x + i < a.source.width) write_total<Out, kind>(a, x + i, 0, results[i]);
    }
}

/// `team` threads, a warp or the block, share a row, P pixels each at a time. With C = 0 the channel count
/// is too large for registers, and the grid's second axis takes one each.
template <class T, class Out, int kind, int C, int P, int team>
__forceinline__ void reduce_to_column(const AxisArguments& a) {
    constexpr int R = C == 0 ? 1 : C;
    constexpr int unroll = 4;
    const int y = blockIdx.x * (primitive_threads / team) + threadIdx.x / team;
    const int groups = a.source.width / P;
    const auto element = [&](int x) { return C == 0 ? x * a.channels + blockIdx.y : x * C; };
    await_previous_kernel();
    if (y >= a.source.height) return;

    AxisTotals<kind, T, R> totals;
    totals.reset();
    for (int group = threadIdx.x % team; group < groups; group += unroll * team) {
        Vec<T, P * R> loaded[unroll];
#pragma unroll
        for (int u = 0; u < unroll; ++u) {
            loaded[u] = load < T, P * R,
            P == 1 ? Access::elements
                   : Access::aligned > (a.source, element(min(group + u * team, groups - 1) * P), y);
        }
#pragma unroll
        for (int u = 0; u < unroll; ++u) {
            if (group + u * team < groups) totals.add(loaded[u]);
        }
    }
    if (const int x = groups * P + threadIdx.x % team; x < a.source.width)
        totals.add(load<T, R, Access::elements>(a.source, element(x), y));
    if constexpr (team == 32) {
        merge_warp<32>(totals);
    } else {
        merge_block<team>(totals);
    }
    if (threadIdx.x % team != 0) return;
    const auto results = totals.result();
#pragma unroll
    for (int r = 0; r < R; ++r) write_total<Out, kind>(a, blockIdx.y + r, y, results[r]);
}

}  // namespace pixfuse::cuda
