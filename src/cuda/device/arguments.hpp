#pragma once

// What the host passes to a generated kernel. Both compile this file, so it includes nothing.
namespace pixfuse::cuda {

/// The threads of a block in a kernel that reduces, and the most blocks of one, unless it has tiles.
inline constexpr int reduction_threads = 512;
inline constexpr int plain_threads = 256;

/// A shifted load reads whole words, up to 3 bytes beyond its own, so it stays this far from a row's ends.
inline constexpr int shifted_margin = 3;

/// Where a kernel samples, its threads walk *bands* of rows, this many lanes to a row. A warp's pixels then
/// lie close together in the source at any angle.
inline constexpr int band_lanes = 8;
inline constexpr int sampled_band_rows = 8;

struct Plane {
    unsigned char* data;
    unsigned long long step;
    int width;
    int height;
};

/// How a row is split: into groups of pixels for wide accesses, and single pixels at its edges.
struct Geometry {
    int width;
    int height;
    int joined_width;         ///< Where continuous rows count as one: the width of each. Else 0.
    unsigned groups_per_row;  ///< At most, in rows that start with an edge.
    unsigned edges_per_row;   ///< Likewise.
    unsigned edge_blocks;     ///< The grid's first blocks do the edges.
    unsigned stride_rows;     ///< The threads of the other blocks, as rows and groups.
    unsigned stride_groups;
    int tile_rows;
    unsigned rows_of_tiles;
    unsigned blocks;                ///< In a batch, the grid may have more.
    unsigned long long* mailboxes;  ///< Zeroed scratch memory for reductions, which they leave zeroed.
};

}  // namespace pixfuse::cuda
