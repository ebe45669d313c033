#pragma once

#include "ir/shared/interpolation.hpp"

// What the folds over a window read and compute. The CPU back end includes this file and NVRTC compiles it.
//
// A window's operands are its source, the scalar of a constant border in the source's depth, and a chain of
// weights. Cells count in row order. The chain holds:
//   window_sum               the gain, and a weight for each cell; without a chain they are 1
//   window_min, window_max   a bit for each cell; without a chain WindowForm::cells decides
//   bilateral                two 32F, Bilateral's `per_difference` and `per_distance`
namespace pixfuse::ir {

/// A window's payload. For the result's pixel (x, y), cell (i, j) is the source's pixel
/// (x - left + i * step_x, y - top + j * step_y).
struct WindowGrid {
    int left;
    int top;
    int width;  ///< In cells.
    int height;
    int step_x;
    int step_y;
    int border_x;  ///< A pixfuse::Border.
    int border_y;
};

/// A window's Variant. A GPU thread reads a *patch* of neighbouring cells at once. A small window is one
/// patch, and a loop covers any other with patches.
struct WindowForm {
    static constexpr int max_side = 5;

    int width;  ///< Of a patch.
    int height;
    unsigned cells;  ///< A bit for each cell of the patch that takes part.
    bool is_one_patch;
    bool guarded;  ///< As a Blend.

    constexpr bool has(int i, int j) const { return (cells >> (j * width + i) & 1) != 0; }
    constexpr bool is_full() const { return cells == (1U << width * height) - 1; }

    static constexpr WindowForm unpack(unsigned bits) {
        const int shape = static_cast<int>(bits >> 2 & 31);
        return {shape % max_side + 1, shape / max_side + 1, bits >> 7, (bits & 1) != 0, (bits & 2) != 0};
    }
    constexpr unsigned packed() const {
        const auto shape = static_cast<unsigned>((height - 1) * max_side + width - 1);
        return cells << 7 | shape << 2 | (guarded ? 2U : 0U) | (is_one_patch ? 1U : 0U);
    }
};

/// A run of cells as `count` pieces of `step`, and a rest. Folding each piece, and then those results, takes
/// about twice the root of the length.
struct Pieces {
    int step = 1;
    int count = 0;
    int rest = 0;

    constexpr explicit Pieces(int length) {
        while (step * step < length) ++step;
        count = length / step;
        rest = length % step;
    }
};

/// Batcher's merge exchange (Knuth, volume 3, algorithm 5.2.2 M): putting each pair in order sorts `count`
/// values. Where only the median is used, the compiler drops the rest.
template <int count>
struct SortingNetwork {
    unsigned char low[count * count] = {};
    unsigned char high[count * count] = {};
    int pairs = 0;

    constexpr SortingNetwork() {
        int top = 1;
        while (2 * top < count) top *= 2;
        for (int p = top; p > 0; p /= 2) {
            for (int q = top, r = 0, gap = p; gap > 0; gap = q - p, q /= 2, r = p) {
                for (int i = 0; i + gap < count; ++i) {
                    if ((i & p) != r) continue;
                    low[pairs] = static_cast<unsigned char>(i);
                    high[pairs++] = static_cast<unsigned char>(i + gap);
                }
            }
        }
    }
};

/// Taylor's coefficients of 2^x, the highest first. Within a half of 0 they are good to 2^-22.
constexpr float power_series(int term) {
    constexpr float terms[] = {
        1.540353e-4F, 1.3333558e-3F, 9.618129e-3F, 5.550411e-2F, 0.2402265F, 0.6931472F, 1};
    return terms[term];
}
inline constexpr int power_series_terms = 7;

/// A bilateral weight below 2 to the minus this is 0.
inline constexpr float most_halvings = 100;

/// The sums of a bilateral filter, for one pixel of C channels. They are of differences from the centre,
/// which is not added itself.
template <class T, int C>
struct Bilateral {
    T centre[C];
    T sums[C] = {};
    T weights = 1;

    /// The weight is 2^-(per_difference * difference^2 + for_distance).
    void add(const T (&pixel)[C], float per_difference, float for_distance) {
        T difference = fabs(pixel[0] - centre[0]);
        for (int c = 1; c < C; ++c) difference += fabs(pixel[c] - centre[c]);
        const auto apart = static_cast<float>(difference);
        const float halvings = fma(apart * per_difference, apart, for_distance);
        if (!(halvings < most_halvings)) return;
        const float whole = rint(halvings);
        float weight = power_series(0);
        for (int term = 1; term < power_series_terms; ++term)
            weight = fma(weight, whole - halvings, power_series(term));
        weight *= power_of_two(-static_cast<int>(whole));
        weights += weight;
        for (int c = 0; c < C; ++c) sums[c] = fma(static_cast<T>(weight), pixel[c] - centre[c], sums[c]);
    }

    T result(int c) const { return centre[c] + sums[c] / weights; }

    static float power_of_two(int exponent) {
#ifdef __CUDACC_RTC__
        return __int_as_float((127 + exponent) << 23);
#else
        return std::ldexp(1.0F, exponent);
#endif
    }
};

/// Whether a cell that lies (dx, dy) from the centre is one of a bilateral filter's.
constexpr bool is_in_ring(int dx, int dy, int radius) {
    return (dx != 0 || dy != 0) && dx * dx + dy * dy <= radius * radius;
}

}  // namespace pixfuse::ir
