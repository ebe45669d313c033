#pragma once

#include "cuda/device/swath_rows.cuh"

namespace pixfuse::cuda {

/// As filter_swath, for the exact sums of a box over bytes in memory. In integers, one instruction picks a
/// byte and adds it, and another slides a sum by a pixel.
template <int P, int C, int R, unsigned frame_bits>
struct ByteBoxSwath {
    static constexpr int N = P * C;
    static constexpr ir::Frame frame() { return ir::Frame::unpack(frame_bits); }

    Vec<u8, N> first_rows[R];  ///< Until they leave the window.
    u32 columns[R][N];
    u32 running[N] = {};

    template <int row>
    void add(const Vec<u8, N>& pixels, int /*shift*/) {
        constexpr int j = row + frame().top, done = j - frame().height + 1;
        if constexpr (j < R) first_rows[j] = pixels;
#pragma unroll
        for (int e = 0; e < N; ++e) {
            running[e] = plus_byte<1>(running[e], pixels.word[e / 4], e % 4);
            if constexpr (done >= 0) {
                columns[done][e] = running[e];
                running[e] = plus_byte<-1>(running[e], first_rows[done].word[e / 4], e % 4);
            }
        }
    }

    /// The words are integers.
    template <int row>
    Vec<f32, N> column_sums() const {
        return from_words<f32, N>([&](int e) { return columns[row][e]; });
    }

    template <int row, class Neighbours = Shuffled>
    Vec<f32, N> result(const Neighbours& neighbours = {}) const {
        constexpr int width = frame().width;
        const Vec<f32, N> own = column_sums<row>();
        u32 sums[N] = {};
#pragma unroll
        for (int c = 0; c < C; ++c) {
            u32 run[P + width - 1];
#pragma unroll
            for (int i = 0; i < P + width - 1; ++i)
                run[i] = word_in_row(own, (i - frame().left) * C + c, neighbours);
#pragma unroll
            for (int i = 0; i < width; ++i) sums[c] += run[i];
#pragma unroll
            for (int p = 1; p < P; ++p)
                sums[p * C + c] = sums[(p - 1) * C + c] + run[p + width - 1] - run[p - 1];
        }
        return from_elements<f32, N>([&](int e) { return nearest_float(sums[e]); });
    }
};

}  // namespace pixfuse::cuda
