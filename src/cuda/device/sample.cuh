#pragma once

#include "cuda/device/bordered.cuh"
#include "cuda/device/convert.cuh"

namespace pixfuse::cuda {

template <class T, unsigned form_bits, class Source, class Real>
__forceinline__ Vec<T, Source::channels> sampled_pixel(const Source& source, ir::Between<Real> x,
                                                       ir::Between<Real> y) {
    constexpr ir::SampleForm form = ir::SampleForm::unpack(form_bits);
    constexpr int C = Source::channels;
    if constexpr (form.sampling == ir::Sampling::nearest) {
        Vec<T, C> pixel[1];
        source.template read_patch<1>(pixel, x.nearest(), y.nearest(), form.border, form.border);
        return pixel[0];
    } else {
        using Neighbours = ir::Neighbours<form.sampling, T>;
        using Blend = ir::Blend<T, is_real<typename Source::T>>;
        constexpr int taps = Neighbours::count;
        constexpr int rows_at_once = taps == 2 ? 2 : 1;
        const Neighbours across(x.fraction);
        const Neighbours down(y.fraction);
        const auto row_weights = from_elements<T, taps>([&](int j) { return down.weights[j]; });
        Blend sums[C];
#pragma unroll 1
        for (int top = 0; top < taps; top += rows_at_once) {
            Vec<typename Source::T, taps * C> rows[rows_at_once];
            source.template read_patch<taps>(rows, x.index - Neighbours::before,
                                             y.index - Neighbours::before + top, form.border, form.border);
#pragma unroll
            for (int j = 0; j < rows_at_once; ++j) {
                const auto row = convert<T>(rows[j]);
#pragma unroll
                for (int c = 0; c < C; ++c) {
                    Blend sum;
#pragma unroll
                    for (int i = 0; i < taps; ++i) sum.add(across.weights[i], row[i * C + c]);
                    sums[c].add(element_of(row_weights, top + j)[0], sum.result());
                }
            }
        }
        return from_elements<T, C>([&](int c) { return sums[c].result(); });
    }
}

/// P pixels. Each has 2 or 4 numbers among the positions.
template <class T, int P, unsigned form_bits, class Source, class Real, int N>
__forceinline__ auto sample(const Source& source, const Vec<Real, N>& positions) {
    constexpr int C = Source::channels;
    constexpr int parts = N / P;
    Vec<T, C> pixels[P];
#pragma unroll
    for (int p = 0; p < P; ++p) {
        const auto along = [&](int axis) {
            const Real fine = parts == 4 ? positions[p * parts + (2 + axis) % parts] : 0;
            return ir::between_pixels(positions[p * parts + axis], fine);
        };
        pixels[p] = sampled_pixel<T, form_bits>(source, along(0), along(1));
    }
    return from_lanes<T, P * C>([&](int i) { return lane(pixels[i / C], i % C); });
}

}  // namespace pixfuse::cuda
