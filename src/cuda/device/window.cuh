#pragma once

#include "cuda/device/bordered.cuh"
#include "cuda/device/elementwise.cuh"
#include "ir/shared/windows.hpp"

// Folds over a window without a frame, or in a kernel without tiles, for the P pixels of one thread.
// Neighbouring threads share what they read through the L1 cache.
namespace pixfuse::cuda {

template <int pixels, unsigned form_bits, class Source>
struct Window {
    using T = typename Source::T;
    static constexpr int P = pixels;
    static constexpr int C = Source::channels;
    static constexpr int N = P * C;
    static constexpr ir::WindowForm form() { return ir::WindowForm::unpack(form_bits); }
    using Patch = Vec<T, (P + form().width - 1) * C>[form().height];

    const Source& source;
    ir::WindowGrid grid;
    int x;
    int y;

    __forceinline__ int width() const { return form().is_one_patch ? form().width : grid.width; }

    /// From cell (i, j) on.
    __forceinline__ void read(Patch& rows, int i, int j) const {
        source.template read_patch<P + form().width - 1>(rows, x - grid.left + i * grid.step_x,
                                                         y - grid.top + j * grid.step_y, grid.border_x,
                                                         grid.border_y);
    }

    /// Calls `visit(i, j, pixels)` in row order. The pixels have been through `prepare`, a row at a time.
    template <class Prepare, class Visit>
    __forceinline__ void for_each_cell(Prepare prepare, Visit visit) const {
        constexpr ir::WindowForm patch = form();
        const int across = width();
        const int down = patch.is_one_patch ? patch.height : grid.height;
#pragma unroll 1
        for (int top = 0; top < down; top += patch.height) {
#pragma unroll 1
            for (int left = 0; left < across; left += patch.width) {
                Patch rows;
                read(rows, left, top);
#pragma unroll
                for (int j = 0; j < patch.height; ++j) {
                    const auto row = prepare(rows[j]);
#pragma unroll
                    for (int i = 0; i < patch.width; ++i) {
                        if (patch.has(i, j) && (i == 0 || left + i < across) && (j == 0 || top + j < down))
                            visit(left + i, top + j, part_of<N>(row, i * C));
                    }
                }
            }
        }
    }
};

template <int P, unsigned form_bits, class Source>
__forceinline__ Window<P, form_bits, Source> window_at(const Source& source, const u32* payload, int x,
                                                       int y) {
    const auto word = constant<s32, 8>(payload);
    return {source, {word[0], word[1], word[2], word[3], word[4], word[5], word[6], word[7]}, x, y};
}

template <class To, class From, int N>
__forceinline__ Vec<To, N> as_depth(const Vec<From, N>& v) {
    if constexpr (same<To, From>) {
        return v;
    } else {
        return convert<To>(v);
    }
}

template <class T, unsigned frame_bits, class Source>
__forceinline__ Vec<T, 1> neighbour(const Source& source, int x, int y) {
    constexpr ir::Frame frame = ir::Frame::unpack(frame_bits);
    Vec<typename Source::T, 1> cell[1];
    source.template read_patch<1>(cell, x + frame.far_x(), y + frame.far_y(), frame.border_x, frame.border_y);
    return as_depth<T>(cell[0]);
}

/// Stands for the weights of a window that has none.
struct NoWeights {};

// Overloads, as NVRTC 12.1 keeps a generic lambda's discarded `if constexpr` branch.
__forceinline__ bool has_cell(NoWeights, u32) {
    return true;
}
__forceinline__ bool has_cell(const u32* cells, u32 cell) {
    return (cells[cell / 32] >> cell % 32 & 1) != 0;
}

template <class T, class W, class Weights>
__forceinline__ Vec<T, W::N> window_sum(const W& window, Weights weights) {
    const auto weight_at = [&](int index) -> T {
        if constexpr (same<Weights, NoWeights>) {
            return 1;
        } else {
            return constant<T, 1>(weights + index * (sizeof(T) / 4))[0];
        }
    };
    ir::Blend<T, W::form().guarded> sums[W::N];
    window.for_each_cell([](const auto& row) { return convert<T>(row); },
                         [&](int i, int j, const auto& pixels) {
                             const T weight = weight_at(1 + j * window.width() + i);
                             // In one patch, the form leaves out the cells of weight 0.
                             __builtin_assume(!W::form().is_one_patch || weight != 0);
                             if (weight == 0) return;
#pragma unroll
                             for (int e = 0; e < W::N; ++e) sums[e].add(weight, pixels[e]);
                         });
    return from_elements<T, W::N>([&](int e) { return sums[e].result(weight_at(0)); });
}

template <bool greatest, class T, class W, class Weights>
__forceinline__ Vec<T, W::N> window_extremum(const W& window, Weights cells) {
    auto best = from_elements<T, W::N>([](int) -> Number<T> {
        if constexpr (is_real<T>) {
            return __uint_as_float(0x7FC00000);  // NaN loses to every number.
        } else {
            return greatest ? lowest<T> : highest<T>;
        }
    });
    window.for_each_cell([](const auto& row) { return row; },
                         [&](int i, int j, const auto& pixels) {
                             if (has_cell(cells, j * window.width() + i))
                                 best = greatest ? op::max(best, pixels) : op::min(best, pixels);
                         });
    return best;
}

template <class T, class W, class Weights>
__forceinline__ Vec<T, W::N> window_min(const W& window, Weights cells) {
    return window_extremum<false, T>(window, cells);
}

template <class T, class W, class Weights>
__forceinline__ Vec<T, W::N> window_max(const W& window, Weights cells) {
    return window_extremum<true, T>(window, cells);
}

}  // namespace pixfuse::cuda
