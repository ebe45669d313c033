#pragma once

#include "cuda/device/memory.cuh"
#include "cuda/device/primitives/arguments.hpp"
#include "ir/shared/correlation.hpp"

namespace pixfuse::cuda {

/// Applies `taps` rows of one kernel column. The R + taps - 1 pixels are loaded once and used many times.
template <int taps, int R, class T, class Pixel, class Weight>
__forceinline__ void apply_taps(T (&sums)[R], Pixel pixel, Weight weight) {
    T window[R + taps - 1];
#pragma unroll
    for (int r = 0; r < R + taps - 1; ++r) window[r] = pixel(r);
#pragma unroll
    for (int j = 0; j < taps; ++j) {
        const T factor = weight(j);
#pragma unroll
        for (int r = 0; r < R; ++r) sums[r] = fma(factor, window[r + j], sums[r]);
    }
}

template <class T>
__forceinline__ bool is_finite(T x) {
    return fabs(x) < __int_as_float(0x7F800000);
}

/// Adds the partial sums to the totals, and leaves in them what that addition rounded away.
template <int R, class T>
__forceinline__ void carry_over(T (&sums)[R], T (&totals)[R]) {
#pragma unroll
    for (int r = 0; r < R; ++r) {
        const T total = totals[r] + sums[r];
        const T lost = sums[r] - (total - totals[r]);
        // Beside an infinite total the loss is infinite or NaN, and would turn the total into NaN.
        sums[r] = is_finite(lost) ? lost : 0;
        totals[r] = total;
    }
}

template <bool checked, int last_taps, bool tall, bool compensated, int R, class T>
__forceinline__ void filter_column(const CorrelateArguments& a, s64 left, int top, T (&sums)[R]) {
    T totals[R] = {};
    int summed_taps = 0;
    const s64 weight_step = a.flipped ? -static_cast<s64>(a.kernel.step) : a.kernel.step;
    for (int first = 0; first < (tall ? a.kernel.height : 1); first += correlate_taps) {
#pragma unroll 1
        for (int i = 0; i < a.kernel.width; ++i) {
            const s64 x = left + i * static_cast<s64>(a.channels);
            const u8* pixels = a.source.data + (top + first) * static_cast<s64>(a.source.step) +
                               x * static_cast<s64>(sizeof(T));
            const T* weights = a.flipped
                                   ? address<T>(a.kernel, a.kernel.width - 1 - i, a.kernel.height - 1 - first)
                                   : address<T>(a.kernel, i, first);
            const u32 height = x >= 0 && x < a.source.width ? a.source.height : 0;
            const auto pixel = [&](int r) {
                return !checked || static_cast<u32>(top + first + r) < height
                           ? __ldca(reinterpret_cast<const T*>(pixels + r * a.source.step))
                           : 0;
            };
            const auto weight = [&](int j) {
                return __ldca(
                    reinterpret_cast<const T*>(reinterpret_cast<const u8*>(weights) + j * weight_step));
            };
            if (tall && (last_taps == correlate_taps || a.kernel.height - first > last_taps)) {
                apply_taps<correlate_taps>(sums, pixel, weight);
                summed_taps += correlate_taps;
            } else {
                apply_taps<last_taps>(sums, pixel, weight);
                summed_taps += last_taps;
            }
            if (compensated && summed_taps >= ir::taps_per_partial_sum) {
                carry_over(sums, totals);
                summed_taps = 0;
            }
        }
    }
    if constexpr (compensated) {
#pragma unroll
        for (int r = 0; r < R; ++r) sums[r] += totals[r];
    }
}

template <int R, class T>
__forceinline__ void store_column(const Plane& target, int x, int y, const T (&values)[R]) {
#pragma unroll
    for (int r = 0; r < R; ++r) {
        if (x < target.width && y + r < target.height) *address<T>(target, x, y + r) = values[r];
    }
}

/// Copies the estimate to the target, if all of the warp's part of it is finite. The whole warp must call it.
template <int R, class T>
__forceinline__ bool accept_estimate(const CorrelateArguments& a, int x, int y) {
    // A thread past the target's edge loads the last element again: a branch would keep the loads apart.
    const int column = min(x, a.target.width - 1) + (a.kernel.width - 1 - a.left) * a.channels;
    const int first_row = a.kernel.height - 1 - a.top;
    T values[R];
#pragma unroll
    for (int r = 0; r < R; ++r)
        values[r] = *address<T>(a.estimate, column, first_row + min(y + r, a.target.height - 1));
    bool finite = true;
#pragma unroll
    for (int r = 0; r < R; ++r) finite &= is_finite(values[r]);
    if (!__all_sync(~0U, finite)) return false;
    store_column(a.target, x, y, values);
    return true;
}

/// A thread filters R rows of one element's column. L1 serves the pixels that neighbours share, so any
/// kernel size and channel count work. It takes the kernel's rows in runs of correlate_taps, if that is
/// `tall`, and then the last ones. A kernel with more taps than one partial sum takes is `compensated`.
template <class T, int last_taps, bool tall, bool compensated, bool has_estimate>
__forceinline__ void correlate(const CorrelateArguments& a) {
    constexpr int R = correlate_rows(sizeof(T));
    const int x = blockIdx.x % a.tiles_across * correlate_threads + threadIdx.x;
    const int y = blockIdx.x / a.tiles_across * R;
    const s64 left = x - static_cast<s64>(a.left) * a.channels;
    const int top = y - a.top;
    const bool inner = left >= 0 && left + (a.kernel.width - 1LL) * a.channels < a.source.width && top >= 0 &&
                       top + R - 1 <= a.source.height - a.kernel.height;
    await_previous_kernel();
    if constexpr (has_estimate) {
        if (accept_estimate<R, T>(a, x, y)) return;
    }
    T sums[R] = {};
    if (__all_sync(~0U, inner)) {
        filter_column<false, last_taps, tall, compensated>(a, left, top, sums);
    } else if (x < a.target.width) {
        filter_column<true, last_taps, tall, compensated>(a, left, top, sums);
    }
    store_column(a.target, x, y, sums);
}

}  // namespace pixfuse::cuda
