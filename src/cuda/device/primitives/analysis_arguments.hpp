#pragma once

#include "cuda/device/primitives/arguments.hpp"
#include "ir/shared/equalizing.hpp"
#include "ir/shared/hough.hpp"
#include "ir/shared/ranks.hpp"
#include "ir/shared/regions.hpp"

// What the host passes to the kernels that count, list, label and vote. Each has primitive_threads threads,
// and each image fewer than 2^31 elements. A Plane without data is absent.
namespace pixfuse::cuda {

/// A block takes a strip of this many rows, and each of its threads one column of it.
inline constexpr int strip_rows = 32;
/// Where order matters, a thread takes this many neighbouring items.
inline constexpr int items_per_thread = 8;

/// A thread takes so many neighbouring bytes of a mask.
inline constexpr int strand_pixels = 16;

struct ClearArguments {
    Plane target;  ///< Its width is in words.
    unsigned word;
};

/// Turns the counts of a grid's threads into places in a list, over two launches of the same grid.
struct Tally {
    unsigned* before;  ///< For each block, the count of the blocks before it.
    unsigned* ticket;  ///< Zeroed.
    int* total;
};

/// A list in a primitive's own memory, or in a result.
struct SpotList {
    Plane entries;  ///< One in each row.
    const int* count;
};

struct CountArguments {
    Plane indices;
    Plane mask;
    Plane counts;
    int tile_width;
    int tile_height;
};

/// Up to this many counts, a block keeps its own in shared memory. There is a kernel for each.
inline constexpr int few_counts = 1024;
inline constexpr int many_counts = 10240;

struct TileTableArguments {
    Plane source;
    Plane tables;
    ir::TileTables how;
    int block_rows;
    unsigned long long* scratch;  ///< Zeroed. For each tile of several blocks, 256 words of sum_of_blocks().
};

struct ScanArguments {
    Plane counts;
    Plane totals;
    int most;
};

struct RankArguments {
    Plane source;  ///< Its width is in elements.
    Plane mask;
    int channels;
    int shift;  ///< Of the digit.
    ir::Quantile quantile;
    ir::RankSearch* search;
    unsigned* counts;  ///< Zeroed: two tables, and a ticket.
    void* elements;
    double* weight;
};

struct ListArguments {
    Plane mask;
    Plane entries;
    unsigned rounds;   ///< A thread takes so many strands.
    unsigned* counts;  ///< Of each block.
    int* total;
    int cleared;  ///< The entries after the last, and before this one, become -1.
};

struct SortProgress {
    unsigned keys;
    unsigned tasks_taken;
    unsigned tasks_done;
};

/// Keys that all differ. One launch gathers them in any order, and the next sorts them.
struct KeyList {
    unsigned long long* keys;  ///< Twice `room`.
    unsigned room;
    SortProgress* progress;
    unsigned* gathered;  ///< Zeroed: a count, and a ticket.
};

/// A block of the sort places at least 2 to this power of keys at once.
inline constexpr int fewest_sorted_bits = 3;

struct RankingArguments {
    enum Pass { gather, sort, thin };

    Plane mask;
    Plane scores;
    ir::Ranking ranking;
    KeyList list;
    ir::KeptSpots kept;  ///< Without cells if the list is not thinned.
    Plane entries;
    int* count;
};

/// Components are trees of cells: single pixels, or if corners join, squares of four.
/// Of labels and of hysteresis.
struct ForestArguments {
    enum Pass { join_in_tile, join_tiles, paint, count_roots, number_roots };
    /// Which pixels are joined. Hysteresis joins by corners too.
    enum Contact { by_sides, by_corners, by_strength };

    static constexpr int tile_strands = 8;
    static constexpr int tile_rows = primitive_threads / tile_strands;
    /// Tiles are joined by a thread for each pair of pixels of the first row, and for each other strand at a
    /// side.
    static constexpr int top_threads = tile_strands * strand_pixels / 2;
    static constexpr int rim_threads = top_threads + 2 * tile_rows;

    /// Labels by corners are in the order of squares of four pixels, so two rows share their nodes.
    static constexpr int row_halvings(int contact) { return contact == by_corners ? 1 : 0; }

    Plane mask;
    Plane target;
    int tiles_across;
    /// For each strand, a bit for each pixel that is not 0. Above those, hysteresis has a bit for each pixel
    /// that is still in doubt, and labels one for each node that was a root in its tile.
    unsigned* runs;
    int* parents;  ///< For node 0, and for each pair of pixels. Only those where runs begin are set.
    Tally tally;
};

struct RegionArguments {
    Plane labels;
    ir::RegionTotals* totals;  ///< Zeroed.
    Plane areas;
    Plane boxes;
    Plane centroids;
};

struct LineVoteArguments {
    enum Pass { gather, vote };

    /// A block gathers from so many rows at once.
    static constexpr int gathered_rows = 16;

    Plane mask;
    Plane normals;
    Plane votes;
    unsigned* edges;     ///< Each has its x in the lower half, and its y in the upper.
    unsigned* count;     ///< Of the edges.
    unsigned* gathered;  ///< Zeroed: a count, and a ticket.
};

struct CircleVoteArguments {
    SpotList edges;
    SpotList rows;  ///< The centres, or else the gradient.
    Plane votes;
    ir::Radii radii;
};

struct SegmentArguments {
    enum Pass { pack, count, add_up, find_places, write };

    /// A warp reads so many words of a line at once.
    static constexpr int words_at_once = 8;

    /// The edges, as words of 32 steps along one axis. The words of the same steps are neighbours, and at
    /// least the last of them is past the image, and so 0.
    struct EdgeWords {
        unsigned* words;
        unsigned pitch;
    };

    Plane edges;
    Plane normals;
    SpotList lines;
    ir::Tracing tracing;
    Plane segments;
    EdgeWords along_x;
    EdgeWords along_y;
    unsigned* counts;  ///< For each line: its segments, and then the place of its first.
    Tally tally;
};

}  // namespace pixfuse::cuda
