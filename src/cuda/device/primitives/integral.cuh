#pragma once

#include "cuda/device/collect.cuh"
#include "cuda/device/memory.cuh"
#include "cuda/device/primitives/arguments.hpp"

// Three kernels: the column totals of each band of rows, their running totals, and then each band by
// itself. Segments of bands take the last one twice. S is what sums are kept in: f64, or u32, which wraps.
namespace pixfuse::cuda {

template <class S, bool squares, class T>
__forceinline__ S integral_term(T x) {
    if constexpr (sizeof(T) == 1) return squares ? x * x : x;
    return squares ? static_cast<S>(x) * static_cast<S>(x) : static_cast<S>(x);
}

template <class T>
__forceinline__ T* integral_element(const Plane& plane, u32 pixel_step, int x, int y, int channel) {
    return global_pointer<T>(
        offset_by(__cvta_generic_to_global(address<T>(plane, channel, y)), x, pixel_step));
}

/// Whether the elements of a row are neighbours, and each V of them can be read at once.
template <class T, int V>
__forceinline__ bool has_aligned_groups(const IntegralArguments& a) {
    return a.source_pixel_step == a.channels * sizeof(T) &&
           (reinterpret_cast<u64>(a.source.data) | a.source.step) % widest_access(V * sizeof(T)) == 0;
}

/// A thread takes V neighbouring elements.
template <class T, class S, bool squares>
__forceinline__ void integral_bands(const IntegralArguments& a) {
    constexpr int V = integral_band_group(sizeof(T));
    const u32 elements = a.source.width * a.channels;
    const u32 blocks_across = (elements - 1) / (primitive_threads * V) + 1;
    const u32 band = blockIdx.x / blocks_across;
    const u32 x = (blockIdx.x % blocks_across * primitive_threads + threadIdx.x) * V;
    await_previous_kernel();
    if (x >= elements) return;
    const u32 top = band * a.band_rows;
    // A band's total of bytes fits a word.
    using Total = Either<sizeof(T) == 1, int, S>;
    Total totals[V] = {};
    const auto add_rows = [&](auto row_at) {
        constexpr int at_once = sizeof(T) == 1 ? 20 : 8;
#pragma unroll 1
        for (int first = 0; first < a.band_rows; first += at_once) {
            Vec<T, V> rows[at_once];
#pragma unroll
            for (int r = 0; r < at_once; ++r)
                rows[r] = first + r < a.band_rows ? row_at(top + first + r) : Vec<T, V>{};
#pragma unroll
            for (int i = 0; i < at_once * V; ++i)
                totals[i % V] += integral_term<Total, squares>(static_cast<T>(rows[i / V][i % V]));
        }
    };
    if (has_aligned_groups<T, V>(a) && x + V <= elements) {
        add_rows([&](int y) { return load<T, V, Access::aligned>(a.source, x, y); });
    } else {
        const u8* columns[V];
#pragma unroll
        for (int i = 0; i < V; ++i) {
            const u32 own = min(x + i, elements - 1);
            columns[i] = reinterpret_cast<const u8*>(
                integral_element<T>(a.source, a.source_pixel_step, own / a.channels, 0, own % a.channels));
        }
        add_rows([&](u32 y) {
            return from_elements<T, V>(
                [&](int i) { return *reinterpret_cast<const T*>(columns[i] + y * a.source.step); });
        });
    }
#pragma unroll
    for (int i = 0; i < V; ++i) {
        if (x + i < elements) static_cast<S*>(a.above)[static_cast<u64>(band) * elements + x + i] = totals[i];
    }
}

/// A block takes 32 columns, and each of its warps a run of bands.
template <class S>
__forceinline__ void integral_scan(const IntegralArguments& a) {
    constexpr int warps = integral_threads / 32;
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

/// The totals of the segments in row y of the block's channel.
template <class S>
__forceinline__ S* segment_totals(const IntegralArguments& a, int y) {
    return static_cast<S*>(a.beside) +
           (static_cast<u64>(blockIdx.y) * a.source.height + y) * (a.segments - 1);
}

/// What lies left of a segment, for each of the rows from `top` on.
template <class S>
__forceinline__ void add_earlier_segments(const IntegralArguments& a, u32 segment, int top, int rows,
                                          S* totals) {
#pragma unroll 1
    for (int r = warp_index(); r < rows; r += integral_threads / 32) {
        S total = 0;
        for (u32 earlier = threadIdx.x % 32; earlier < segment; earlier += 32)
            total += segment_totals<S>(a, top + r)[earlier];
        total = running_total<32>(total);
        if (threadIdx.x % 32 == 31) totals[r] = total;
    }
}

/// Block (b, c) does channel c of a segment of a band: a stretch of columns at a time, V to a thread, R rows
/// at once.
template <class T, class S, class Out, bool squares, bool one_channel, bool one_row>
__forceinline__ void integral(const IntegralArguments& a) {
    constexpr int V = integral_stretch / integral_threads;
    constexpr int R = one_row ? 1 : sizeof(S) == 8 || sizeof(T) == 4 ? 2 : 4;
    constexpr int warps = integral_threads / 32;
    __shared__ S warp_totals[R][warps];
    __shared__ S left_of_warp[R][warps + 1];
    __shared__ S left_of_stretch[max_integral_band + R];
    __shared__ __align__(16) Out staged[warps][32 * V];
    const int lane = threadIdx.x % 32, warp = warp_index();
    const int channels = one_channel ? 1 : a.channels;
    const int width = a.source.width;
    const u32 own_band = one_row ? 0 : blockIdx.x >> a.segment_bits;
    const u32 segment = blockIdx.x - (own_band << a.segment_bits);
    if (segment + a.only_totals >= a.segments) return await_previous_kernel();
    const int begin = segment * a.segment_columns, end = begin + min(a.segment_columns, width - begin);
    const int top = own_band * a.band_rows;
    const int rows = one_row ? 1 : min(a.band_rows, a.source.height - top);
    const S* above = static_cast<const S*>(a.above) + blockIdx.y;
    const int first_band = a.bands > max_unscanned_bands ? max(own_band, 1U) - 1 : 0;
    const auto out = [&](int x, int y) {
        return integral_element<Out>(a.target, a.target_pixel_step, x, y, blockIdx.y);
    };
    const bool continues = segment > 0 && !a.only_totals;
    if (threadIdx.x < rows + R && (!continues || threadIdx.x >= rows)) left_of_stretch[threadIdx.x] = 0;
    await_previous_kernel();

    if (continues) add_earlier_segments(a, segment, top, rows, left_of_stretch);
    if (!a.only_totals) {
        if (segment == 0 && threadIdx.x < rows) *out(0, top + 1 + threadIdx.x) = 0;
        if (blockIdx.x == 0 && threadIdx.x == 0) *out(0, 0) = 0;
        for (int x = begin + threadIdx.x; x < end && top == 0; x += integral_threads) *out(x + 1, 0) = 0;
    }
#pragma unroll 1
    for (int left = begin; left < end; left += integral_stretch) {
        // What lies past the band repeats its edge. It only reaches totals that are not written.
        const auto column = [&](int i) { return min(left + threadIdx.x * V + i, width - 1); };
        const bool idle = left + warp * 32 * V >= width;
        Vec<T, V> next[R];
        const bool is_whole =
            one_channel && has_aligned_groups<T, V>(a) && left + (threadIdx.x + 1) * V <= width;
        const auto fetch = [&](int first) {
            const auto y_of = [&](int r) { return top + min(first + r, rows - 1); };
            if (is_whole) {
#pragma unroll
                for (int r = 0; r < R; ++r)
                    next[r] = load<T, V, Access::aligned>(a.source, column(0), y_of(r));
                return;
            }
#pragma unroll
            for (int r = 0; r < R; ++r) {
                next[r] = from_elements<T, V>([&](int i) {
                    return *integral_element<T>(a.source, a.source_pixel_step, column(i), y_of(r),
                                                blockIdx.y);
                });
            }
        };
        if (!idle) fetch(0);
        if (one_row && left + integral_stretch < end)
            prefetch_bytes(
                integral_element<T>(a.source, a.source_pixel_step, column(integral_stretch), top, 0));
        S columns[V] = {};
#pragma unroll 4
        for (int band = first_band; band < (idle ? 0 : own_band); ++band) {
#pragma unroll
            for (int i = 0; i < V; ++i)
                columns[i] += above[static_cast<u64>(band) * width * channels + column(i) * channels];
        }

#pragma unroll 1
        for (int first = 0; first < rows; first += R) {
            S sums[R][V];  // From the warp's first column on.
            if (idle && lane < R) warp_totals[lane][warp] = 0;
#pragma unroll
            for (int r = 0; r < R && !idle; ++r) {
#pragma unroll
                for (int i = 0; i < V; ++i) {
                    columns[i] += integral_term<S, squares>(static_cast<T>(next[r][i]));
                    sums[r][i] = i == 0 ? columns[0] : sums[r][i - 1] + columns[i];
                }
                const S through_thread = running_total<32>(sums[r][V - 1]);
                if (lane == 31) warp_totals[r][warp] = through_thread;
                const S left_of_thread = __shfl_up_sync(~0U, through_thread, 1);
#pragma unroll
                for (int i = 0; i < V; ++i) sums[r][i] += lane == 0 ? 0 : left_of_thread;
            }
            // Narrow elements leave registers to fetch sooner.
            if (sizeof(T) < 4 && !idle && first + R < rows) fetch(first + R);
            __syncthreads();
            if (warp < R) {
                const S carried = left_of_stretch[first + warp];
                const S through_warp = carried + running_total<warps>(warp_totals[warp][lane]);
                left_of_warp[warp][lane + 1] = through_warp;
                __syncwarp();
                if (lane == warps - 1)
                    left_of_warp[warp][0] = carried, left_of_stretch[first + warp] = through_warp;
            }
            __syncthreads();
            if (idle) continue;
            if (sizeof(T) >= 4 && first + R < rows) fetch(first + R);
            if (a.only_totals) continue;
#pragma unroll
            for (int r = 0; r < R; ++r) {
                // Through shared memory, so that a warp's stores fill whole lines of the cache.
#pragma unroll
                for (int i = 0; i < V; ++i) staged[warp][lane * V + i] = left_of_warp[r][warp] + sums[r][i];
                __syncwarp();
                u8* start = reinterpret_cast<u8*>(out(left + warp * 32 * V + 1, top + first + r + 1));
                const u32 length = first + r < rows ? min(width - left - warp * 32 * V, 32 * V) : 0;
                const int index = lane - static_cast<int>(reinterpret_cast<u64>(start) % 128 / sizeof(Out));
                u8* place = start + static_cast<s64>(index) * a.target_pixel_step;
#pragma unroll
                for (int i = 0; i <= V; ++i, place += 32ULL * a.target_pixel_step) {
                    if (index + 32 * i < length)
                        *reinterpret_cast<Out*>(place) = staged[warp][index + 32 * i];
                }
                __syncwarp();
            }
        }
    }
    if (a.only_totals && threadIdx.x < rows)
        segment_totals<S>(a, top + threadIdx.x)[segment] = left_of_stretch[threadIdx.x];
}

}  // namespace pixfuse::cuda
