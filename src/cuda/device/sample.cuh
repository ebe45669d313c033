#pragma once

#include "cuda/device/bordered.cuh"
#include "cuda/device/convert.cuh"

namespace pixfuse::cuda {

/// Whether the pixels are taken as bits_as_floats(), which the weights make up for.
template <class Element, class T>
inline constexpr bool takes_bits = same<Element, u8> && same<T, f32>;

/// Adds some rows of taps to the sums.
template <class T, int taps, class Element, int N, int rows, class Blend, int C>
__forceinline__ void add_rows(const Vec<Element, N> (&patch)[rows], const T (&across)[taps], const T* down,
                              Blend (&sums)[C]) {
#pragma unroll
    for (int j = 0; j < rows; ++j) {
        Vec<T, N> row = convert<T>(patch[j]);
        if constexpr (takes_bits<Element, T>) row = bits_as_floats(patch[j]);
#pragma unroll
        for (int c = 0; c < C; ++c) {
            Blend sum;
#pragma unroll
            for (int i = 0; i < taps; ++i) sum.add(across[i], row[i * C + c]);
            sums[c].add(down[j], sum.result());
        }
    }
}

/// What a guarded ir::Blend gives, if no weight is 0.
template <class T, int taps, class Value>
__forceinline__ T blend_of_all(const T (&weights)[taps], Value value) {
    T sum = 0;
    bool is_flat = true;
#pragma unroll
    for (int i = 0; i < taps; ++i) {
        sum = fma(weights[i], value(i), sum);
        if (i > 0) is_flat &= value(i) == value(i - 1);
    }
    return is_flat ? value(taps - 1) + 0 : sum;
}

/// Of floats inside the image, where no weight is 0. It takes a third of the instructions of add_rows().
template <class T, int taps, class Source>
__forceinline__ auto blended_patch(const Source& source, int left, int top, const T (&across)[taps],
                                   const T (&down)[taps]) {
    constexpr int C = Source::channels;
    T along[taps][C];
#pragma unroll
    for (int j = 0; j < taps; ++j) {
        Vec<T, taps * C> row[1];
        source.template read_inside<taps>(row, left, top + j);
#pragma unroll
        for (int c = 0; c < C; ++c)
            along[j][c] = blend_of_all(across, [&](int i) { return row[0][i * C + c]; });
    }
    return from_elements<T, C>([&](int c) { return blend_of_all(down, [&](int j) { return along[j][c]; }); });
}

/// `is_inner` promises that the taps pass Bordered::has_inside().
template <class T, unsigned form_bits, bool is_inner, class Source, class Real>
__forceinline__ Vec<T, Source::channels> sampled_pixel(const Source& source, ir::Between<Real> x,
                                                       ir::Between<Real> y) {
    constexpr ir::SampleForm form = ir::SampleForm::unpack(form_bits);
    constexpr int C = Source::channels;
    constexpr int taps = ir::taps_of(form.sampling);
    const auto read = [&](auto& rows, int left, int top) {
        is_inner ? source.template read_inside<taps>(rows, left, top)
                 : source.template read_patch<taps>(rows, left, top, form.border, form.border);
    };
    if constexpr (form.sampling == ir::Sampling::nearest) {
        Vec<T, C> pixel[1];
        read(pixel, x.nearest(), y.nearest());
        return pixel[0];
    } else {
        using Neighbours = ir::Neighbours<form.sampling, T>;
        constexpr int rows_at_once = taps == 2 ? 2 : 1;
        constexpr bool gains = takes_bits<typename Source::T, T>;
        const Neighbours across(x.fraction, gains ? gain_of_bits_across : 1);
        const Neighbours down(y.fraction, gains ? gain_of_bits_down : 1);
        if constexpr (taps == 4 && C <= 4 && same<typename Source::T, f32> && same<T, f32>) {
            const int left = x.index - Neighbours::before, top = y.index - Neighbours::before;
            bool is_plain = source.template has_inside<taps, taps>(left, top);
#pragma unroll
            for (int i = 0; i < taps; ++i) is_plain &= across.weights[i] != 0 && down.weights[i] != 0;
            if (is_plain) return blended_patch(source, left, top, across.weights, down.weights);
        }
        const auto row_weights = from_elements<T, taps>([&](int j) { return down.weights[j]; });
        ir::Blend<T, is_real<typename Source::T>> sums[C];
#pragma unroll 1
        for (int top = 0; top < taps; top += rows_at_once) {
            Vec<typename Source::T, taps * C> rows[rows_at_once];
            read(rows, x.index - Neighbours::before, y.index - Neighbours::before + top);
            const T weight = element_of(row_weights, top)[0];
            add_rows(rows, across.weights, rows_at_once == 1 ? &weight : down.weights, sums);
        }
        return from_elements<T, C>([&](int c) { return sums[c].result(); });
    }
}

/// As ir::between_pixels(), with no conversion and no branch. A position that is NaN, or too large for this,
/// gets an index that is outside every image with 32F positions, or else clears `is_near`. Linear weights
/// round the fraction themselves.
template <bool nearest, bool has_fine>
__forceinline__ ir::Between<f32> near_position(f32 coarse, f32 fine, bool& is_near) {
    constexpr f32 large = 0x1.8p23F;  // A sum with it has its whole part in its low bits.
    const auto whole_of = [](f32 sum) { return __float_as_uint(sum) - __float_as_uint(large); };
    if constexpr (nearest && !has_fine) return {static_cast<int>(whole_of(coarse + large)), 0};
    const f32 floored = __fadd_rd(coarse, large);
    f32 rest = coarse - (floored - large);
    u32 index = whole_of(floored);
    if constexpr (has_fine) {
        rest += fine;
        const f32 carry = __fadd_rd(rest, large);
        is_near &= fabs(rest) < 0x1p20F;
        index += whole_of(carry);
        rest -= carry - large;
    }
    return {static_cast<int>(index), nearest ? 1 - (1 - rest) : rest};
}

/// P pixels. Each has 2 or 4 numbers among the positions.
template <class T, int P, unsigned form_bits, class Source, class Real, int N>
__forceinline__ auto sample(const Source& source, Vec<Real, N> positions) {
    constexpr ir::Sampling sampling = ir::SampleForm::unpack(form_bits).sampling;
    constexpr int C = Source::channels;
    constexpr int parts = N / P;
    constexpr int taps = ir::taps_of(sampling);
    Vec<T, C> pixels[P] = {};
    const auto joined = [&] {
        return from_lanes<T, P * C>([&](int i) { return lane(pixels[i / C], i % C); });
    };
    // One branch for the whole group, so that its loads are in flight together.
    if constexpr (same<Real, f32> && taps <= 2) {
        ir::Between<f32> at[P][2];
        bool is_near = true, is_inner = true;
#pragma unroll
        for (int p = 0; p < P; ++p) {
#pragma unroll
            for (int axis = 0; axis < 2; ++axis) {
                at[p][axis] = near_position<taps == 1, parts == 4>(
                    positions[p * parts + axis], positions[p * parts + (2 + axis) % parts], is_near);
            }
            // The nearest pixel may be the next one.
            constexpr int reach = taps == 1 && parts == 2 ? 1 : 2;
            is_inner &= source.template has_inside<taps, taps>(at[p][0].index, at[p][1].index, reach - taps);
        }
        if (is_near && is_inner) {
#pragma unroll
            for (int p = 0; p < P; ++p)
                pixels[p] = sampled_pixel<T, form_bits, true>(source, at[p][0], at[p][1]);
            return joined();
        }
        bool is_blank = is_near && ir::SampleForm::unpack(form_bits).border == 0;
#pragma unroll
        for (int p = 0; p < P; ++p) is_blank &= source.has_only_zeros(at[p][0].index, at[p][1].index);
        if (is_blank) return joined();
    }
#pragma unroll 1
    for (int p = 0; p < P; ++p) {
        const auto own = pop_pixel<parts>(positions);
        const auto along = [&](int axis) {
            return ir::between_pixels<Real>(own[axis], parts == 4 ? own[(2 + axis) % parts] : 0);
        };
#pragma unroll
        for (int later = 1; later < P; ++later) pixels[later - 1] = pixels[later];
        pixels[P - 1] = sampled_pixel<T, form_bits, false>(source, along(0), along(1));
    }
    return joined();
}

}  // namespace pixfuse::cuda
