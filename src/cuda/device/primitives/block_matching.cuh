#pragma once

#include "cuda/device/primitives/block.cuh"
#include "cuda/device/primitives/stereo_arguments.hpp"

// For each disparity in turn, a thread slides a sum down its column of the tile, and then one along a short
// run of a row. So a cost takes about as long for any size of block, and none passes through memory.
namespace pixfuse::cuda {

/// The grid's y is the copy. Above and below the image it has the nearest row.
template <int>
__forceinline__ void pack_columns(const BlockArguments& a) {
    await_previous_kernel();
    const Plane& view = blockIdx.y % 2 == 0 ? a.left : a.right;
    const u32 across = (view.width + primitive_threads - 1) / primitive_threads;
    const int x = blockIdx.x % across * primitive_threads + threadIdx.x;
    const u32 tile_row = blockIdx.x / across;
    if (x >= view.width) return;
    const int top = tile_row * block_tile_rows + (blockIdx.y < a.left_entering ? -1 : 1) * a.search.radius;
    const auto piece = from_elements<u8, block_tile_rows>(
        [&](int i) { return *address<u8>(view, x, min(max(top + i, 0), view.height - 1)); });
    ColumnPiece* row = a.pieces + (static_cast<u64>(tile_row) * a.copies + blockIdx.y) * view.width;
    write<16>(reinterpret_cast<u8*>(row + x), piece);
}

using PieceBytes = Vec<u8, block_tile_rows>;

/// A row has room for the last run to read past its end, and is so long that the lanes of a warp read pairs
/// from different banks.
using ColumnSums = u32[block_tile_rows][primitive_threads + block_tile_rows + 2];

/// A thread's column of the left view, and what it is compared with.
struct BlockColumn {
    __forceinline__ BlockColumn(const BlockArguments& a, int tile_row, int column)
        : width(a.left.width),
          pieces(a.pieces + static_cast<u64>(tile_row) * a.copies * width),
          x(column),
          whole_pieces(2 * a.search.radius / block_tile_rows),
          leaving(piece(a.left_leaving, x)),
          entering(piece(a.left_entering, x)),
          last(piece(whole_pieces * a.copies + a.left_leaving, x)),
          last_rows(from_words<u8, block_tile_rows>([&](int w) {
              return __funnelshift_lc(~0U, 0, 8 * max(2 * a.search.radius % block_tile_rows - 4 * w, 0));
          })) {}

    /// The copies of later rows of tiles count on.
    __forceinline__ PieceBytes piece(u32 copy, u32 column) const {
        const ColumnPiece* row = pieces + static_cast<u64>(copy) * width;
        return read<u8, block_tile_rows, 16>(
            global_pointer<u8>(offset_by(__cvta_generic_to_global(row), column, sizeof(ColumnPiece))));
    }

    static __forceinline__ PieceBytes distances(const PieceBytes& a, const PieceBytes& b) {
        return from_words<u8, block_tile_rows>([&](int w) { return __vabsdiffu4(a.word[w], b.word[w]); });
    }

    static __forceinline__ u32 add_squares(u32 sum, const PieceBytes& bytes, const PieceBytes& masked) {
#pragma unroll
        for (int w = 0; w < bytes.words; ++w) sum = dot_bytes<false>(bytes.word[w], masked.word[w], sum);
        return sum;
    }

    /// For each row of the tile, the squares of a block's height.
    __forceinline__ void sum_down(int disparity, ColumnSums& sums) const {
        using Copy = BlockArguments::Copy;
        const u32 there = max(x - disparity, 0);
        const PieceBytes out = distances(leaving, piece(Copy::right_leaving, there));
        const PieceBytes in = distances(entering, piece(Copy::right_entering, there));
        const PieceBytes part =
            distances(last, piece(whole_pieces * Copy::copies + Copy::right_leaving, there));
        u32 added = whole_pieces > 0 ? add_squares(0, out, out) : 0;
        added = add_squares(added, part, from_words<u8, block_tile_rows>([&](int w) {
                                return part.word[w] & last_rows.word[w];
                            }));
#pragma unroll 1
        for (u32 copy = Copy::copies; copy < whole_pieces * Copy::copies; copy += Copy::copies) {
            const PieceBytes whole =
                distances(piece(copy + Copy::left_leaving, x), piece(copy + Copy::right_leaving, there));
            added = add_squares(added, whole, whole);
        }
        u32 removed = 0;
#pragma unroll
        for (int w = 0; w < in.words; ++w) {
            const auto with_bytes = [](u32 sum, u32 word, int count) {
                return count == 0 ? sum : dot_bytes<false>(word, word & ~0U >> (32 - 8 * count), sum);
            };
#pragma unroll
            for (int i = 0; i < 4; ++i)
                sums[4 * w + i][threadIdx.x] =
                    with_bytes(added, in.word[w], i + 1) - with_bytes(removed, out.word[w], i);
            added = with_bytes(added, in.word[w], 4);
            removed = with_bytes(removed, out.word[w], 4);
        }
    }

    u32 width;
    const ColumnPiece* pieces;
    int x;
    u32 whole_pieces;  ///< In the rows of the tile's first block, less the lowest. `last` has the others.
    PieceBytes leaving;
    PieceBytes entering;
    PieceBytes last;
    PieceBytes last_rows;  ///< A mask.
};

/// For a run of pixels, the best of the costs that come in the order of their disparities.
template <bool checks_uniqueness>
struct BestBlocks {
    static constexpr int run = block_tile_rows;

    __forceinline__ BestBlocks() {
#pragma unroll
        for (int i = 0; i < run; ++i) costs[i] = earlier[i] = rivals[i] = 0x7FFFFFFF;
    }

    __forceinline__ void offer(int i, int cost, int disparity) {
        const bool is_better = cost < costs[i];
        if constexpr (checks_uniqueness) {
            const bool is_beside = disparity == disparities[i] + 1;
            rivals[i] = is_better   ? (is_beside ? earlier[i] : costs[i])
                        : is_beside ? rivals[i]
                                    : min(rivals[i], cost);
            if (is_better) earlier[i] = costs[i];
        }
        u32& pair = disparities.word[i / 2];
        if (is_better) pair = __byte_perm(pair, disparity, i % 2 == 0 ? 0x3254 : 0x5410);
        costs[i] = min(costs[i], cost);
    }

    /// Slides a block along the column sums from `columns` on.
    __forceinline__ void offer_all(const uint2* columns, int radius, int disparity) {
        u32 sum = 0;
#pragma unroll 4
        for (int i = 0; i < radius; ++i) sum += columns[i].x + columns[i].y;
        u32 left_behind = 0;
#pragma unroll
        for (int i = 0; i < run / 2; ++i) {
            const uint2 in = columns[radius + i];
            const uint2 out = columns[i];
            offer(2 * i, sum += in.x - left_behind, disparity);
            offer(2 * i + 1, sum += in.y - out.x, disparity);
            left_behind = out.y;
        }
    }

    int costs[run];
    Vec<u16, run> disparities{};
    int earlier[run];  ///< The best before this one.
    int rivals[run];
};

template <bool checks_uniqueness>
__forceinline__ void match_blocks(const BlockArguments& a) {
    constexpr int rows = block_tile_rows;
    // Two take turns, so that a disparity needs one barrier.
    __shared__ __align__(8) ColumnSums turns[2];
    await_previous_kernel();
    const int radius = a.search.radius;
    const int kept = primitive_threads - 2 * radius;
    const int left = blockIdx.x % a.tiles_across * kept;
    const int tile_row = blockIdx.x / a.tiles_across;
    const int width = a.left.width;
    const int height = a.left.height;

    // Reads are clamped to the image. What they then give serves only pixels that get no disparity.
    const BlockColumn column(a, tile_row,
                             min(max(left - radius + static_cast<int>(threadIdx.x), 0), width - 1));
    const int own_row = threadIdx.x % rows;
    const int first = threadIdx.x / rows * rows;
    const int end = min(kept, width - left);
    BestBlocks<checks_uniqueness> best;
    const bool is_searched = left + kept > a.search.first_column() && left < width - radius;
    for (int disparity = 0; is_searched && disparity < a.search.disparities; ++disparity) {
        ColumnSums& sums = turns[disparity % 2];
        if (threadIdx.x < end + 2 * radius) column.sum_down(disparity, sums);
        __syncthreads();
        if (first < end)
            best.offer_all(reinterpret_cast<const uint2*>(&sums[own_row][first]), radius, disparity);
    }

    // Through shared memory, so that a warp writes along a row. The last disparity is odd, and used the other
    // sums.
#pragma unroll
    for (int i = 0; i < rows; ++i) {
        const bool is_unique = !checks_uniqueness || a.search.is_unique(best.costs[i], best.rivals[i]);
        turns[0][own_row][first + i] = is_unique ? best.disparities[i] : ir::no_disparity;
    }
    __syncthreads();
    const int x = left + threadIdx.x;
    for (int row = 0, y = tile_row * rows; threadIdx.x < end && row < rows && y < height; ++row, ++y) {
        const bool is_found =
            x >= a.search.first_column() && x < width - radius && y >= radius && y < height - radius;
        *address<s16>(a.disparities, x, y) =
            is_found ? static_cast<int>(turns[0][row][threadIdx.x]) : ir::no_disparity;
    }
}

}  // namespace pixfuse::cuda
