#pragma once

#include "cuda/device/primitives/arguments.hpp"
#include "ir/shared/boxes.hpp"
#include "ir/shared/medians.hpp"
#include "ir/shared/wide_filters.hpp"
#include "ir/shared/windows.hpp"

// What the host passes to the kernels of wide medians, boxes and filters.
namespace pixfuse::cuda {

struct MedianImages {
    Plane source;
    Plane target;
    ir::Quantile middle;
    int channels;
    int side;
    int border;
};

/// A block takes one channel of a strip of a band.
struct MedianArguments {
    MedianImages images;
    int band_rows;
    unsigned strips;  ///< Across the image.
};

/// A thread loads a column, so the last few have no result.
inline constexpr int network_threads = 128;

/// Two narrow elements share a word, and then lie half a band apart.
constexpr int network_band_rows(int element_bytes) {
    return element_bytes < 4 ? 32 : 16;
}

inline constexpr int median_threads = 32;
/// So many neighbouring lanes share a histogram of the columns that all their windows have.
inline constexpr int median_team = 8;

inline constexpr int ranking_threads = 512;
/// The shared bytes that a block has beside its counts: one for each cell's level, and then four for its
/// place.
inline constexpr int ranking_room = 32'560;
inline constexpr int most_cells_in_room = ranking_room / 5;
/// The results of one block that walks bins.
inline constexpr int walked_pixels = 4 * primitive_threads;

/// Divides by a multiplication. The dividend times the divisor must be below 2^31.
struct SmallDivisor {
    constexpr explicit SmallDivisor(unsigned by) : divisor(by), inverse((1U << 31) / by + 1) {}

    constexpr unsigned quotient(unsigned dividend) const {
        return static_cast<unsigned>(static_cast<unsigned long long>(2 * dividend) * inverse >> 32);
    }

    unsigned divisor;
    unsigned inverse;
};

/// Each buffer has a part for each tile of a round, from `first_tile` on.
struct RankedArguments {
    MedianImages images;
    ir::RankedTiles tiles;
    SmallDivisor by_width;
    SmallDivisor by_columns;
    SmallDivisor by_bin_cells;
    unsigned first_tile;
    unsigned* sorted;  ///< The places of the cells, in the order of their keys.
    unsigned* spare;   ///< As much again. After the sort it has each result's level, and its rank there.
    unsigned char* levels;
};

struct BoxArguments {
    Plane source;
    Plane target;
    ir::WindowGrid grid;
    float scale;
    int band_rows;
    int strip_pixels;  ///< Of the result.
    unsigned strips;
};

/// A block takes a piece of a band.
struct WideFilterArguments {
    static constexpr int zero_words = ir::SumRing::cell_bytes / 4 * 32;

    Plane source;
    Plane target;
    const unsigned* zeros;  ///< For a constant border above and below.
    ir::WindowGrid grid;
    ir::SumRing ring;
    SmallDivisor channels;
    SmallDivisor stride_runs;
    int piece_pixels;
    unsigned pieces;  ///< Of each band.
    unsigned weights[ir::WideWeights::most_bytes / 4];
};

}  // namespace pixfuse::cuda
