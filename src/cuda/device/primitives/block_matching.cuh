#pragma once

#include "cuda/device/primitives/block.cuh"
#include "cuda/device/primitives/stereo_arguments.hpp"

// For each disparity in turn, a thread slides a sum down its column of the tile, and then one along a short
// run of a row. So a cost takes about as long for any size of block, and none passes through memory.
namespace pixfuse::cuda {

/// The best of the costs that come in the order of their disparities.
struct BestBlock {
    static constexpr int unseen = 0x7FFFFFFF;

    int cost = unseen;
    int disparity = 0;
    int earlier = unseen;  ///< The best before this one.
    int rival = unseen;

    __forceinline__ void offer(int next, int its_disparity) {
        const bool is_beside = its_disparity == disparity + 1;
        if (next < cost) {
            *this = {next, its_disparity, cost, is_beside ? earlier : cost};
        } else if (!is_beside) {
            rival = min(rival, next);
        }
    }
};

/// Goes down a column of each view. Above and below the image it stays on the nearest row.
struct ColumnWalk {
    __forceinline__ ColumnWalk(const BlockArguments& arguments, int left_x, int right_x, int top)
        : a(arguments),
          left(address<u8>(a.left, left_x, max(top, 0))),
          right(address<u8>(a.right, right_x, max(top, 0))),
          y(top) {}

    __forceinline__ int next_square() {
        const int difference = *left - *right;
        if (static_cast<u32>(y++) < a.left.height - 1) {
            left += a.left.step;
            right += a.right.step;
        }
        return difference * difference;
    }

    const BlockArguments& a;
    const u8* left;
    const u8* right;
    int y;
};

template <bool checks_uniqueness>
__forceinline__ void match_blocks(const BlockArguments& a) {
    constexpr int rows = block_tile_rows;
    // A row has one more, so that the lanes of a warp read from different banks.
    __shared__ int column_sums[rows][primitive_threads + 1];
    await_previous_kernel();
    const int radius = a.search.radius;
    const int kept = primitive_threads - 2 * radius;
    const int left = blockIdx.x % a.tiles_across * kept;
    const int top = blockIdx.x / a.tiles_across * rows;
    const int width = a.left.width;
    const int height = a.left.height;

    // Reads are clamped to the image. What they then give serves only pixels that get no disparity.
    const int column = min(max(left - radius + static_cast<int>(threadIdx.x), 0), width - 1);
    const int own_row = threadIdx.x % rows;
    const int first = threadIdx.x / rows * rows;
    BestBlock best[rows];
    const bool is_searched = left + kept > a.search.first_column();
    for (int disparity = 0; is_searched && disparity < a.search.disparities; ++disparity) {
        // The compiler would keep all of the left column, and its addresses, from one disparity to the next.
        u32 start = top - radius;
        hide_origin(start);
        ColumnWalk entering(a, column, max(column - disparity, 0), static_cast<int>(start));
        ColumnWalk leaving = entering;
        int sum = 0;
        for (int i = 0; i < 2 * radius; ++i) sum += entering.next_square();
#pragma unroll 4
        for (int row = 0; row < rows; ++row) {
            sum += entering.next_square();
            column_sums[row][threadIdx.x] = sum;
            sum -= leaving.next_square();
        }
        __syncthreads();
        const int* sums = column_sums[own_row] + first;
        sum = 0;
        for (int i = 0; first < kept && i < 2 * radius; ++i) sum += sums[i];
#pragma unroll
        for (int i = 0; i < rows; ++i) {
            if (first + i >= kept) break;
            sum += sums[i + 2 * radius];
            best[i].offer(sum, disparity);
            sum -= sums[i];
        }
        __syncthreads();
    }

    const int y = top + own_row;
#pragma unroll
    for (int i = 0; i < rows; ++i) {
        const int x = left + first + i;
        if (first + i >= kept || x >= width || y >= height) break;
        const bool is_found = x >= a.search.first_column() && x < width - radius && y >= radius &&
                              y < height - radius &&
                              (!checks_uniqueness || a.search.is_unique(best[i].cost, best[i].rival));
        *address<s16>(a.disparities, x, y) = is_found ? best[i].disparity : ir::no_disparity;
    }
}

}  // namespace pixfuse::cuda
