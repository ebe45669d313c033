#pragma once

#include "cuda/device/memory.cuh"
#include "ir/shared/stencils.hpp"

// `sample(x, y)` computes one pixel of the source, so whatever feeds a resize is part of its kernel.
namespace pixfuse::cuda {

/// What a pixel reads along axis 0, x, or axis 1: an index, or else taps.
template <ir::Sampling sampling, class T>
__forceinline__ auto resize_taps(const u32* payload, int axis, int index) {
    const f64 scale = constant<f64, 2>(payload)[axis];
    if constexpr (sampling == ir::Sampling::nearest) {
        return ir::nearest_index(index, scale, payload[4 + axis]);
    } else {
        return ir::resampling_taps<T>(sampling, index, scale, payload[4 + axis]);
    }
}

template <ir::Sampling sampling, class T, int C, class Sample, class Taps>
__forceinline__ Vec<T, C> resized_pixel(Sample sample, const Taps& across, const Taps& down) {
    if constexpr (sampling == ir::Sampling::nearest) {
        return sample(across, down);
    } else {
        T sums[C] = {};
#pragma unroll sampling == ir::Sampling::area ? 1 : 2
        for (int j = 0; j < down.count; ++j) {
            T row[C] = {};
#pragma unroll 2
            for (int i = 0; i < across.count; ++i) {
                const Vec<T, C> pixel = sample(across.index(i), down.index(j));
#pragma unroll
                for (int c = 0; c < C; ++c) row[c] = fma(across.weight(i), pixel[c], row[c]);
            }
#pragma unroll
            for (int c = 0; c < C; ++c) sums[c] = fma(down.weight(j), row[c], sums[c]);
        }
        return from_elements<T, C>([&](int c) { return sums[c]; });
    }
}

/// P pixels, from where `follow` sends them.
template <ir::Sampling sampling, class T, int P, int C, class Sample, class Follow>
__forceinline__ Vec<T, P * C> resize(Sample sample, const u32* payload, int x, int y, Follow follow) {
    Vec<T, C> pixels[P];
    const auto down = resize_taps<sampling, T>(payload, 1, follow(ir::Run{x, x, y, true}).y);
#pragma unroll
    for (int p = 0; p < P; ++p) {
        const auto across =
            resize_taps<sampling, T>(payload, 0, follow(ir::Run{x + p, x + p, y, true}).first);
        pixels[p] = resized_pixel<sampling, T, C>(sample, across, down);
    }
    return from_lanes<T, P * C>([&](int i) { return lane(pixels[i / C], i % C); });
}

}  // namespace pixfuse::cuda
