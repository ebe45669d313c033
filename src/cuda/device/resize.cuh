#pragma once

#include "cuda/device/memory.cuh"
#include "ir/shared/stencils.hpp"

// `sample(x, y)` computes one pixel of the source, so whatever feeds a resize is part of its kernel.
namespace pixfuse::cuda {

/// What a pixel reads along axis 0, x, or axis 1: an index, or else taps.
template <ir::Sampling sampling, bool coarse, class T>
__forceinline__ auto resize_taps(const u32* payload, int axis, int index) {
    const f64 scale = constant<f64, 2>(payload)[axis];
    if constexpr (sampling == ir::Sampling::nearest) {
        return ir::nearest_index(index, scale, payload[4 + axis]);
    } else if constexpr (ir::has_kernel_taps(sampling)) {
        return ir::kernel_taps<T>(sampling, index, scale, payload[4 + axis]);
    } else {
        return ir::resampling_taps<T>(sampling, coarse, index, scale, payload[4 + axis]);
    }
}

template <unsigned form_bits, class T, int C, class Sample, class Across, class Down>
__forceinline__ Vec<T, C> resized_pixel(Sample sample, const Across& across, const Down& down) {
    constexpr ir::ResizeForm form = ir::ResizeForm::unpack(form_bits);
    if constexpr (form.across == ir::Sampling::nearest) {
        return sample(across, down);
    } else {
        constexpr int rows_at_once =
            form.down == ir::Sampling::area || ir::has_kernel_taps(form.down) ? 1 : 2;
        constexpr int taps_at_once = ir::is_antialiased(form.across) ? 2 : ir::taps_of(form.across);
        ir::Blend<T, form.guarded> sums[C];
#pragma unroll rows_at_once
        for (int j = 0; j < down.count; ++j) {
            ir::Blend<T, form.guarded> row[C];
#pragma unroll taps_at_once
            for (int i = 0; i < across.count; ++i) {
                const Vec<T, C> pixel = sample(across.index(i), down.index(j));
#pragma unroll
                for (int c = 0; c < C; ++c) row[c].add(across.weight(i), pixel[c]);
            }
#pragma unroll
            for (int c = 0; c < C; ++c) sums[c].add(down.weight(j), row[c].result());
        }
        return from_elements<T, C>([&](int c) { return sums[c].result(); });
    }
}

/// P pixels, from where `follow` sends them.
template <unsigned form_bits, class T, int P, int C, class Sample, class Follow>
__forceinline__ Vec<T, P * C> resize(Sample sample, const u32* payload, int x, int y, Follow follow) {
    constexpr ir::ResizeForm form = ir::ResizeForm::unpack(form_bits);
    Vec<T, C> pixels[P];
    const auto down = resize_taps<form.down, form.coarse, T>(payload, 1, follow(ir::Run{x, x, y, true}).y);
#pragma unroll
    for (int p = 0; p < P; ++p) {
        const auto across = resize_taps<form.across, form.coarse, T>(
            payload, 0, follow(ir::Run{x + p, x + p, y, true}).first);
        pixels[p] = resized_pixel<form_bits, T, C>(sample, across, down);
    }
    return from_lanes<T, P * C>([&](int i) { return lane(pixels[i / C], i % C); });
}

}  // namespace pixfuse::cuda
