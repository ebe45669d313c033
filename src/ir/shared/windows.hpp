#pragma once

// What the folds over a window read and compute. The CPU back end includes this file and NVRTC compiles it.
//
// A window's operands are its source, the scalar of a constant border in the source's depth, and a chain of
// weights. Cells count in row order. The chain holds:
//   window_sum               the gain, and a weight for each cell; without a chain they are 1
//   window_min, window_max   a count, and so many ListedCells; without a chain WindowForm::cells decides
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

/// A window's Variant. A small window is one *patch* of cells, which a GPU thread reads at once. It walks
/// through any other. The patch is then one cell, or two if those of a row are neighbours.
struct WindowForm {
    static constexpr int max_side = 5;

    int width;  ///< Of a patch.
    int height;
    /// A bit for each cell of the patch that takes part. A bilateral filter that is not one patch has its
    /// radius here, if that is structure, and else 0.
    unsigned cells;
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

/// A cell of an extremum's window, in one word.
struct ListedCell {
    static constexpr int max_side = 1 << 15;

    int i;
    int j;

    static constexpr ListedCell unpack(unsigned bits) {
        return {static_cast<int>(bits & 0xFFFF), static_cast<int>(bits >> 16)};
    }
    constexpr int packed() const { return j << 16 | i; }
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

}  // namespace pixfuse::ir
