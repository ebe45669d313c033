#pragma once

#include "cuda/device/primitives/arguments.hpp"
#include "ir/shared/stereo.hpp"

// What the host passes to the kernels of stereo.
namespace pixfuse::cuda {

/// A tile has so many rows, and a column for each thread, of which the outer ones only serve the others.
inline constexpr int block_tile_rows = 16;

/// The pixels of one column of a view, for as many rows as a tile has.
struct alignas(16) ColumnPiece {
    unsigned words[block_tile_rows / 4];
};

struct BlockArguments {
    /// The copies of the views, in pieces. As a block moves down by a tile, the rows of one piece leave it,
    /// and those of another enter.
    enum Copy { left_leaving, right_leaving, left_entering, right_entering, copies };

    Plane left;
    Plane right;
    Plane disparities;
    ir::BlockSearch search;
    int tiles_across;
    ColumnPiece* pieces;  ///< By row of tiles, copy and column.
};

/// A warp chooses the disparities of so many pixels in a row.
inline constexpr int chosen_run = 64;

struct PathArguments {
    Plane left;
    Plane right;
    Plane left_view;
    Plane right_view;
    void* sums;  ///< By direction, row, column and disparity.
    ir::PathSearch search;
};

}  // namespace pixfuse::cuda
