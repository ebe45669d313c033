#pragma once

#include "cuda/device/memory.cuh"
#include "cuda/device/primitives/arguments.hpp"

// Three kernels: the column totals of each band of rows, their running totals, and then each band by
// itself. S is what sums are kept in: f64, or u32, which wraps.
namespace pixfuse::cuda {

template <class S, bool squares, class T>
__forceinline__ S integral_term(T x) {
    if constexpr (sizeof(T) == 1) return squares ? x * x : x;
    return squares ? static_cast<S>(x) * static_cast<S>(x) : static_cast<S>(x);
}

template <class T, class S, bool squares>
__forceinline__ void integral_bands(const IntegralArguments& a) {
    const u32 elements = a.source.width * a.channels;
    const u32 blocks_across = (elements + primitive_threads - 1) / primitive_threads;
    const u32 band = blockIdx.x / blocks_across;
    const u32 x = blockIdx.x % blocks_across * primitive_threads + threadIdx.x;
    await_previous_kernel();
    if (x >= elements) return;
    S total = 0;
#pragma unroll
    for (int r = 0; r < integral_band; ++r) total += integral_term<S, squares>(*address<T>(a.source, x, band * integral_band + r));
    static_cast<S*>(a.above)[static_cast<u64>(band) * elements + x] = total;
}

/// A block takes 32 columns, and each of its warps a run of bands.
template <class S>
__forceinline__ void integral_scan(const IntegralArguments& a) {
    constexpr int warps = integral_scan_threads / 32;
    __shared__ S of_warp[warps][32];
    const u64 elements = a.source.width * a.channels;
    const u32 lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    const u32 run = (a.bands - 1 + warps - 1) / warps;
    const u32 first = warp * run;
    const u32 last = blockIdx.x * 32 + lane < elements ? min(first + run, a.bands - 1) : 0;
    S* column = static_cast<S*>(a.above) + blockIdx.x * 32 + lane;
    await_previous_kernel();
    S total = 0;
#pragma unroll 4
    for (u32 band = first; band < last; ++band) total += column[band * elements];
    of_warp[warp][lane] = total;
    __syncthreads();
    total = 0;
    for (u32 earlier = 0; earlier < warp; ++earlier) total += of_warp[earlier][lane];
    for (u32 band = first; band < last; ++band) column[band * elements] = total += column[band * elements];
}

template <int lanes, class S>
__forceinline__ S running_total(S value) {
#pragma unroll
    for (int distance = 1; distance < lanes; distance *= 2) {
        const S earlier = __shfl_up_sync(~0U, value, distance);
        if (threadIdx.x % 32 >= distance) value += earlier;
    }
    return value;
}

/// Block (b, c) does channel c of band b, a stretch of columns at a time and V columns to a thread.
template <class T, class S, class Out, bool squares, bool one_channel>
__forceinline__ void integral(const IntegralArguments& a) {
    constexpr int V = 4;
    constexpr int R = integral_band;
    constexpr int warps = integral_threads / 32;
    static_assert(warps == R, "each warp scans the warps' totals of one row");
    __shared__ S warp_totals[R][warps];
    __shared__ S left_of_warp[R][warps + 1];
    __shared__ __align__(16) Out staged[warps][32 * V];
    const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    const int channels = one_channel ? 1 : a.channels;
    const int width = a.source.width;
    const int top = blockIdx.x * R;
    const int rows = min(R, a.source.height - top);
    const S* above = static_cast<const S*>(a.above) + (blockIdx.x - 1ULL) * width * channels + blockIdx.y;
    const auto out = [&](int x, int y) { return address<Out>(a.target, x * channels + blockIdx.y, y); };
    await_previous_kernel();

    if (threadIdx.x < rows) *out(0, top + 1 + threadIdx.x) = 0;
    for (int x = threadIdx.x; x <= width && top == 0; x += integral_threads) *out(x, 0) = 0;
    S left_of_stretch = 0;  // Of row `warp`.
    for (int left = 0; left < width; left += integral_threads * V) {
        const int x = left + threadIdx.x * V;
        // What lies past the image repeats its edge. It only reaches totals that are not written.
        const auto column = [&](int i) { return min(x + i, width - 1) * channels; };
        Vec<T, V> pixels[R];
#pragma unroll
        for (int r = 0; r < R; ++r) {
            const T* row = address<T>(a.source, blockIdx.y, top + min(r, rows - 1));
            pixels[r] = from_elements<T, V>([&](int i) { return row[column(i)]; });
        }
        S columns[V];
        S total = 0;
#pragma unroll
        for (int i = 0; i < V; ++i) total += columns[i] = top == 0 ? 0 : above[column(i)];

        S left_of_thread[R];
#pragma unroll
        for (int r = 0; r < R; ++r) {
#pragma unroll
            for (int i = 0; i < V; ++i) total += integral_term<S, squares>(static_cast<T>(pixels[r][i]));
            const S through_thread = running_total<32>(total);
            if (lane == 31) warp_totals[r][warp] = through_thread;
            left_of_thread[r] = __shfl_up_sync(~0U, through_thread, 1);
        }
        __syncthreads();
        const S through_warp = left_of_stretch + running_total<warps>(warp_totals[warp][lane % warps]);
        if (lane < warps) left_of_warp[warp][lane + 1] = through_warp;
        if (lane == 0) left_of_warp[warp][0] = left_of_stretch;
        left_of_stretch = __shfl_sync(~0U, through_warp, warps - 1);
        __syncthreads();

#pragma unroll
        for (int r = 0; r < R; ++r) {
            S running = left_of_warp[r][warp] + (lane == 0 ? 0 : left_of_thread[r]);
#pragma unroll
            for (int i = 0; i < V; ++i) {
                columns[i] += integral_term<S, squares>(static_cast<T>(pixels[r][i]));
                staged[warp][lane * V + i] = running += columns[i];
            }
            // Through shared memory, so that a warp's stores are neighbours.
            __syncwarp();
#pragma unroll
            for (int i = 0; i < V; ++i) {
                const int at = left + warp * 32 * V + 32 * i + lane;
                if (r < rows && at < width) *out(at + 1, top + r + 1) = staged[warp][32 * i + lane];
            }
            __syncwarp();
        }
    }
}

}  // namespace pixfuse::cuda
