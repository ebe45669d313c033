#pragma once

#include "cuda/device/swath_rows.cuh"
#include "ir/shared/stencils.hpp"

namespace pixfuse::cuda {

/// A separable filter's weights, among the kernel's arguments.
template <class T, unsigned form_bits, unsigned frame_bits>
struct FilterWeights {
    static constexpr int width = ir::Frame::unpack(frame_bits).width;
    static constexpr int height = ir::Frame::unpack(frame_bits).height;
    static constexpr ir::FilterForm form() { return ir::FilterForm::unpack(form_bits); }
    static constexpr bool guarded = form().guarded;

    const u32* words;

    /// The fewer different weights, the more of them stay in registers.
    T weight(ir::TapPattern pattern, int first, int count, int tap) const {
        switch (pattern) {
            case ir::TapPattern::ones: return 1;
            case ir::TapPattern::smoothing: return tap == 1 ? 2 : 1;
            case ir::TapPattern::difference: return tap - 1;
            case ir::TapPattern::symmetric: return weight_at<T>(words, first + min(tap, count - 1 - tap));
            default: return weight_at<T>(words, first + tap);
        }
    }
    T across(int i) const { return weight(form().across, 0, width, i); }
    /// A loop over the rows of a tall filter would have to work out the mirrored tap.
    T down(int j) const {
        constexpr bool is_tall = height > 17 && form().down == ir::TapPattern::symmetric;
        return weight(is_tall ? ir::TapPattern::any : form().down, width, height, j);
    }
    T gain_across() const { return guarded ? weight_at<T>(words, width + height) : 1; }
    T gain_down() const { return guarded ? weight_at<T>(words, width + height + 1) : 1; }
};

/// A separable filter of a swath of R rows. As for every node with a frame, `add` takes the source's rows in
/// order, where row 0 is the swath's first, and `result` may be called once a row has all that it needs.
template <class T, int P, int C, int R, unsigned form_bits, unsigned frame_bits>
struct filter_swath {
    static constexpr int N = P * C;
    static constexpr ir::Frame frame() { return ir::Frame::unpack(frame_bits); }
    using Weights = FilterWeights<T, form_bits, frame_bits>;
    using Blend = ir::Blend<T, Weights::guarded>;
    /// Exact sums are differences of running ones.
    static constexpr bool slides = Weights::form().counts;
    // A sum of known weights may leave out the 0 that it starts from. It then differs only where all its
    // terms are -0. Integers never are, and the sums across make a box's 0 positive.
    static constexpr bool has_known_weights = ir::has_known_weights(Weights::form().down);
    static constexpr bool is_of_integers = Weights::form().across > ir::TapPattern::ones ||
                                           Weights::form().down > ir::TapPattern::ones;

    /// The compiler would keep a multiplication by 1 or by 0.
    static void add_tap(Blend& blend, T weight, T value, bool starts_sum) {
        if (!has_known_weights || weight == 2) return blend.add(weight, value);
        const T term = weight < 0 ? -value : value;
        if (weight != 0) blend.sum = starts_sum ? term : blend.sum + term;
    }

    Weights weights;
    Grid<Blend, R, N> columns;
    T running[N] = {};

    /// Rows that count in every result may come from a loop: they then lie `shift` below `row`.
    template <int row>
    void add(const Vec<T, N>& pixels, int shift = 0) {
        constexpr int j = row + frame().top, done = j - frame().height + 1;
#pragma unroll
        for (int e = 0; e < N; ++e) {
            if constexpr (slides && frame().height > 2) {
                if constexpr (j < R) columns[j][e].sum = running[e];
                running[e] += pixels[e];
                if constexpr (done >= 0) columns[done][e].sum = running[e] - columns[done][e].sum;
            } else {
#pragma unroll
                for (int r = done > 0 ? done : 0; r < (j < R ? j + 1 : R); ++r)
                    add_tap(columns[r][e], weights.down(j - r + shift), pixels[e], r == j);
            }
        }
    }

    template <int row>
    Vec<T, N> column_sums() const {
        return from_elements<T, N>([&](int e) { return columns[row][e].result(weights.gain_down()); });
    }

    template <int row, class Neighbours = Shuffled>
    Vec<T, N> result(const Neighbours& neighbours = {}) const {
        return sum_across(column_sums<row>(), neighbours);
    }

    template <class Neighbours>
    Vec<T, N> sum_across(const Vec<T, N>& own, const Neighbours& neighbours) const {
        constexpr int width = frame().width, span = P + width - 1;
        Blend sums[N];
#pragma unroll
        for (int c = 0; c < C; ++c) {
            T run[span];
#pragma unroll
            for (int i = 0; i < span; ++i) {
                constexpr int words = sizeof(T) / 4;
                run[i] = from_words<T, 1>([&](int w) {
                    return word_in_row(own, ((i - frame().left) * C + c) * words + w, neighbours);
                })[0];
            }
#pragma unroll
            for (int p = 0; p < P; ++p) {
                if (slides && width > 2 && p > 0) {
                    sums[p * C + c].sum = sums[(p - 1) * C + c].sum + (run[p + width - 1] - run[p - 1]);
                    continue;
                }
#pragma unroll
                for (int i = 0; i < width; ++i)
                    add_tap(sums[p * C + c], weights.across(i), run[p + i], i == 0 && is_of_integers);
            }
        }
        return from_elements<T, N>([&](int e) { return sums[e].result(weights.gain_across()); });
    }
};

/// One element, for pixels that are too wide for a swath. `sample(x, y)` computes one of the source.
template <class T, unsigned form_bits, unsigned frame_bits, class Sample>
inline Vec<T, 1> filter_element(Sample sample, const u32* words, const Geometry& image, int x, int y) {
    constexpr ir::Frame frame = ir::Frame::unpack(frame_bits);
    using Weights = FilterWeights<T, form_bits, frame_bits>;
    const Weights weights{words};
    constexpr T unit =
        ir::FilterForm::unpack(form_bits).weighs_bytes ? 0x1p-149F : 1;  // As bits_as_floats().
    ir::Blend<T, Weights::guarded> sum;
#pragma unroll 1
    for (int i = 0; i < frame.width; ++i) {
        const int column = ir::tap_index(frame.border_x, x - frame.left + i, image.width);
        ir::Blend<T, Weights::guarded> column_sum;
#pragma unroll 1
        for (int j = 0; j < frame.height; ++j) {
            const int row = ir::tap_index(frame.border_y, y - frame.top + j, image.height);
            column_sum.add(weights.down(j), column < 0 || row < 0 ? T{0} : sample(column, row)[0] * unit);
        }
        sum.add(weights.across(i), column_sum.result(weights.gain_down()));
    }
    return from_elements<T, 1>([&](int) { return sum.result(weights.gain_across()); });
}

}  // namespace pixfuse::cuda
