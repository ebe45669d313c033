#pragma once

#include "cuda/device/memory.cuh"
#include "ir/shared/stencils.hpp"

// `sample(x, y)` computes one pixel of the source, so whatever feeds a resize is part of its kernel.
namespace pixfuse::cuda {

template <ir::Sampling sampling, class T, int C, class Sample>
__forceinline__ Vec<T, C> resized_pixel(Sample sample, const u32* payload, int x, int y) {
    const auto scale = constant<f64, 2>(payload);
    const int width = payload[4], height = payload[5];
    if constexpr (sampling == ir::Sampling::nearest) {
        return sample(ir::nearest_index(x, scale[0], width), ir::nearest_index(y, scale[1], height));
    } else {
        const auto across = ir::resampling_taps<T>(sampling, x, scale[0], width);
        const auto down = ir::resampling_taps<T>(sampling, y, scale[1], height);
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
#pragma unroll
    for (int p = 0; p < P; ++p) {
        const ir::Run run = follow(ir::Run{x + p, x + p, y, true});
        pixels[p] = resized_pixel<sampling, T, C>(sample, payload, run.first, run.y);
    }
    return from_lanes<T, P * C>([&](int i) { return lane(pixels[i / C], i % C); });
}

}  // namespace pixfuse::cuda
