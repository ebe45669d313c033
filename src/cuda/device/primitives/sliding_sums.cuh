#pragma once

#include "cuda/device/memory.cuh"
#include "ir/shared/interpolation.hpp"
#include "ir/shared/wide_filters.hpp"

namespace pixfuse::cuda {

/// The ir::Blends of a run of neighbouring windows, in several lines side by side. Each value is read once,
/// and serves all the windows from registers.
///
/// A Line has `run_at(first)`, for a multiple of a run, whose `read(i)` gives a value of each line. `widen`
/// makes a Cell of those. It `is_far` if reads should start a run early, and may be read two runs past its
/// end.
template <class T, bool guarded>
class SlidingSums {
public:
    static constexpr int run = ir::SumRing::run, lines = ir::SumRing::cell_bytes / sizeof(T);
    using Cell = Vec<T, lines>;

    /// The weights are in shared memory, aligned, with room for a whole run.
    template <class Line>
    __forceinline__ SlidingSums(const Line& line, const T* weights, int taps, T gain) {
        decltype(line.run_at(0).read(0)) coming[run];
#pragma unroll
        for (int i = 0; i < run; ++i) window_[i] = line.widen(line.run_at(0).read(i));
#pragma unroll
        for (int i = 0; Line::is_far && i < run; ++i) coming[i] = line.run_at(run).read(i);
        // Whether a line changes among the values that all its windows share. Those of the first run are not.
        bool is_mixed[lines] = {};
        int first = 0;
        const auto replace_oldest = [&](int i, const Cell& newest) {
#pragma unroll
            for (int e = 0; guarded && e < lines; ++e)
                is_mixed[e] |= window_[i][e] != window_[(i + 1) % run][e];
            window_[i] = newest;
        };
#pragma unroll 1
        for (; taps - first > run; first += run) {
            const auto factors = read<T, run, 16>(weights + first);
            const auto ahead = line.run_at(first + (Line::is_far ? 2 : 1) * run);
#pragma unroll
            for (int i = 0; i < run; ++i) {
                add(factors[i], i);
                replace_oldest(i, line.widen(Line::is_far ? coming[i] : ahead.read(i)));
                if (Line::is_far) coming[i] = ahead.read(i);
            }
#pragma unroll
            for (bool& each : is_mixed) each &= first > 0;
        }
        const auto factors = read<T, run, 16>(weights + first);
#pragma unroll
        for (int i = 0; i < run; ++i) {
            add(factors[i], i);
            if (first + i + 1 == taps) break;
            replace_oldest(i, line.widen(Line::is_far ? coming[i] : line.run_at(first + run).read(i)));
        }
        if constexpr (guarded) keep_flat(line, taps, gain, is_mixed);
    }

    T sums[run][lines] = {};

private:
    /// The first window's value is window_[oldest].
    __forceinline__ void add(T weight, int oldest) {
#pragma unroll
        for (int i = 0; i < run * lines; ++i) {
            T& sum = sums[i / lines][i % lines];
            sum = fma(weight, window_[(oldest + i / lines) % run][i % lines], sum);
        }
    }

    /// Looks at the values that `is_mixed` has not seen: those up to the second run's first, and those past
    /// the first window.
    template <class Line>
    __forceinline__ void keep_flat(const Line& line, int taps, T gain, const bool (&is_mixed)[lines]) {
        constexpr u32 all = (1 << run) - 1;
        u32 flat[lines], any_flat = 0;  // A bit for each window.
#pragma unroll
        for (int e = 0; e < lines; ++e) any_flat |= flat[e] = is_mixed[e] && taps > run ? 0 : all;
        if (any_flat == 0) return;
        const auto at = [&](u32 index) {
            return line.widen(line.run_at(index / run * run).read(index % run));
        };
#pragma unroll 3
        for (int i = 1; i < 2 * run; ++i) {
            const int index = i <= run ? i : i + max(taps - run - 1, 0);
            const Cell earlier = at(index - 1), later = at(index);
            const u32 spanning = all >> max(run - index, 0) & all << max(index - taps + 1, 0);
#pragma unroll
            for (int e = 0; e < lines; ++e) flat[e] &= earlier[e] == later[e] ? all : ~spanning;
        }
#pragma unroll
        for (int i = 0; i < run; ++i) {
            const Cell values = at(i);
#pragma unroll
            for (int e = 0; e < lines; ++e) sums[i][e] = flat[e] >> i & 1 ? values[e] * gain + 0 : sums[i][e];
        }
    }

    Cell window_[run];
};

}  // namespace pixfuse::cuda
