#pragma once

#include "cuda/device/arguments.hpp"

// What the host passes to the primitives' kernels, and the block shapes that both rely on.
namespace pixfuse::cuda {

inline constexpr int primitive_threads = 256;

struct TransposeArguments {
    Plane source;
    Plane target;
    unsigned tiles_across;  ///< 0 to move a unit at a time.
};

/// The side of a tile in pixels: rows of 128 bytes or more, in at most 33 KiB. 0 where a pixel is a whole
/// memory sector by itself, and needs no tile.
constexpr int transpose_tile(int pixel_bytes) {
    return pixel_bytes == 1 ? 128 : pixel_bytes <= 8 ? 64 : pixel_bytes < 32 ? 32 : 0;
}

inline constexpr int histogram_threads = 1024;
inline constexpr int histogram_group = 16;

/// What a histogram's last block makes of the counts.
enum HistogramResult : int { counts_in_f64, counts_in_s32, level_of_otsu, table_that_equalizes };

struct HistogramArguments {
    Plane source;
    Plane mask;
    void* result;
    double* wide_level;           ///< Otsu's again, unless it is null.
    unsigned long long* scratch;  ///< Zeroed. For each channel, 256 words of sum_of_blocks().
    int channels;
};

struct AxisArguments {
    Plane source;  ///< For a reduction to a row, its width is in elements.
    Plane target;
    int channels;
    double divisor;
    void* partials;     ///< To a row: zeroed, an accumulator for each block and lane.
    unsigned* tickets;  ///< To a row: zeroed, one for each strip.
};

/// The elements of a row that one lane reduces down the columns.
constexpr int column_group(int element_bytes) {
    return element_bytes == 8 ? 2 : 4;
}

inline constexpr int max_integral_band = 64;
/// Up to so many bands, each adds up those above it, which is quicker than a launch of the scan.
inline constexpr unsigned max_unscanned_bands = 32;
inline constexpr int integral_threads = 1024;

/// The elements of a row that one thread adds up down a band.
constexpr int integral_band_group(int element_bytes) {
    return element_bytes < 4 ? 4 / element_bytes : 1;
}

/// The columns that a block takes at a time.
inline constexpr int integral_stretch = 4 * integral_threads;

struct IntegralArguments {
    Plane source;
    Plane target;
    /// A narrow image is turned: its pixels are a row apart, and its rows a pixel.
    unsigned source_pixel_step;
    unsigned target_pixel_step;
    void* above;   ///< For each band but the first, the totals of the columns above it.
    void* beside;  ///< For each channel, row and segment but the last: its total down to that row.
    int channels;
    int band_rows;
    unsigned bands;
    int segment_columns;  ///< Where there are too few bands to fill a GPU, each is cut into segments.
    unsigned segments;
    int segment_bits;  ///< The low bits of a block's index, which name its segment.
    bool only_totals;  ///< The pass that writes `beside`.
};

/// The rows that one thread filters.
constexpr int correlate_rows(int element_bytes) {
    return 64 / element_bytes;
}
inline constexpr int correlate_threads = 128;
/// The rows of the kernel that a thread applies at once.
inline constexpr int correlate_taps = 8;

struct CorrelateArguments {
    Plane source;  ///< Widths are in elements.
    Plane kernel;
    Plane estimate;  ///< See ir::Correlation.
    Plane target;
    int channels;
    int left;
    int top;
    int flipped;
    unsigned tiles_across;
};

}  // namespace pixfuse::cuda
