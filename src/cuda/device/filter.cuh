#pragma once

#include "cuda/device/traversal.cuh"
#include "ir/shared/stencils.hpp"

// Separable filters, a tile to a block. `sample(x, y)` computes one pixel of the source, so whatever feeds a
// filter is part of its kernel.
namespace pixfuse::cuda {

struct Tile {
    u8* shared;
    int left;
    int top;
};

template <class T>
__forceinline__ T weight_at(const u32* weights, int tap) {
    return constant<T, 1>(weights + tap * (sizeof(T) / 4))[0];
}

/// Of axis 0, across, or axis 1.
template <class T>
__forceinline__ T gain_of(ir::FilterForm form, const u32* weights, int axis) {
    return form.guarded ? weight_at<T>(weights, form.across + form.down + axis) : 1;
}

/// Where group `g` of this thread lies in its tile. Some lie outside it.
template <class Body>
__forceinline__ int2 place_in_tile(int g) {
    constexpr int groups_across = Body::threads / tile_group;
    return make_int2(threadIdx.x % groups_across * tile_group, g * tile_group + threadIdx.x / groups_across);
}

/// A thread sums down one column, through registers, into shared memory. Then it sums along the rows for its
/// groups, and gives each to `keep(g, pixels)`.
template <class Body, class T, int C, int form_bits, class Sample, class Keep>
__forceinline__ void filter_tile(Tile tile, Sample sample, ir::SourceRect source_rect, const u32* weights,
                                 Keep keep) {
    constexpr ir::FilterForm form = ir::FilterForm::unpack(form_bits);
    constexpr int R = Body::tile_rows;
    __shared__ int rows[R + form.down - 1];
    const auto columns = reinterpret_cast<T(*)[R][Body::threads]>(tile.shared);

    if (threadIdx.x < R + form.down - 1)
        rows[threadIdx.x] = ir::tap_index(
            form.border_y, tile.top - source_rect.top + static_cast<int>(threadIdx.x), source_rect.height);
    __syncthreads();

    const int column = tile.left + threadIdx.x;
    if (threadIdx.x < Body::tile_width + form.across - 1 && column < source_rect.width + form.across - 1) {
        const int x = ir::tap_index(form.border_x, column - source_rect.left, source_rect.width);
        ir::Blend<T, form.guarded> sums[R][C];
#pragma unroll
        for (int r = 0; r < R + form.down - 1; ++r) {
            const int y = rows[r];
            const bool outside = (form.border_x == 0 && x < 0) | (form.border_y == 0 && y < 0);
            const Vec<T, C> pixel =
                sample(form.border_x == 0 ? max(x, 0) : x, form.border_y == 0 ? max(y, 0) : y);
#pragma unroll
            for (int out = 0; out < R; ++out) {
                if (r < out || r - out >= form.down) continue;
#pragma unroll
                for (int c = 0; c < C; ++c)
                    sums[out][c].add(weight_at<T>(weights, form.across + r - out), outside ? T{0} : pixel[c]);
            }
        }
#pragma unroll
        for (int i = 0; i < R * C; ++i)
            columns[i % C][i / C][threadIdx.x] = sums[i / C][i % C].result(gain_of<T>(form, weights, 1));
    }
    __syncthreads();

    constexpr int run_length = (tile_group + form.across - 1 + 3) / 4 * 4;
#pragma unroll
    for (int g = 0; g < Body::tile_groups; ++g) {
        const int2 place = place_in_tile<Body>(g);
        ir::Blend<T, form.guarded> sums[tile_group][C];
#pragma unroll
        for (int c = 0; c < C; ++c) {
            const auto run = read<T, run_length, 16>(
                &columns[c][min(place.y, R - 1)][place.x < Body::tile_width ? place.x : 0]);
#pragma unroll
            for (int i = 0; i < form.across; ++i) {
#pragma unroll
                for (int p = 0; p < tile_group; ++p) sums[p][c].add(weight_at<T>(weights, i), run[p + i]);
            }
        }
        keep(g, from_elements<T, tile_group * C>(
                    [&](int i) { return sums[i / C][i % C].result(gain_of<T>(form, weights, 0)); }));
    }
}

/// One element, without a tile: for pixels that are too wide for one.
template <class T, int form_bits, class Sample>
__forceinline__ Vec<T, 1> filter_element(Sample sample, ir::SourceRect source_rect, const u32* weights, int x,
                                         int y) {
    constexpr ir::FilterForm form = ir::FilterForm::unpack(form_bits);
    ir::Blend<T, form.guarded> sum;
#pragma unroll 1
    for (int i = 0; i < form.across; ++i) {
        const int column = ir::tap_index(form.border_x, x - source_rect.left + i, source_rect.width);
        ir::Blend<T, form.guarded> column_sum;
#pragma unroll 1
        for (int j = 0; j < form.down; ++j) {
            const int row = ir::tap_index(form.border_y, y - source_rect.top + j, source_rect.height);
            column_sum.add(weight_at<T>(weights, form.across + j),
                           column < 0 || row < 0 ? T{0} : sample(column, row)[0]);
        }
        sum.add(weight_at<T>(weights, i), column_sum.result(gain_of<T>(form, weights, 1)));
    }
    return from_elements<T, 1>([&](int) { return sum.result(gain_of<T>(form, weights, 0)); });
}

/// Takes the first pixel off a group.
template <int C, class T, int N>
__forceinline__ Vec<T, C> pop_pixel(Vec<T, N>& group) {
    const auto first = from_lanes<T, C>([&](int i) { return lane(group, i); });
    group = from_lanes<T, N>([&](int i) { return lane(group, (i + C) % N); });
    return first;
}

/// The geometry's groups are tiles here, and its strides count blocks.
template <class Body, class Arguments>
__forceinline__ void run_by_tiles(const Arguments& arguments) {
    u8* const shared = shared_memory<Body, Body::tile_bytes>();
    const Geometry& geometry = arguments.geometry;
    await_previous_kernel();
    Body body{arguments};
    body.begin();
    auto earlier = body.totals;
#pragma unroll 1
    for (u32 row = blockIdx.x / geometry.groups_per_row, column = blockIdx.x % geometry.groups_per_row;
         row <= (geometry.height - 1) / Body::tile_rows; row += geometry.stride_rows) {
        const Tile tile{shared, static_cast<int>(column * Body::tile_width),
                        static_cast<int>(row * Body::tile_rows)};
        typename Body::template Loaded<tile_group> groups[Body::tile_groups];
        body.filter(tile, groups);
#pragma unroll
        for (int g = 0; g < Body::tile_groups; ++g) {
            const int2 place = place_in_tile<Body>(g);
            int x = tile.left + place.x;
            const int y = tile.top + place.y;
            if (place.x >= Body::tile_width || place.y >= Body::tile_rows || y >= geometry.height) continue;
            if (x + tile_group <= geometry.width) {
                body.template load<tile_group, Body::access>(groups[g], x, y);
                body.template apply<tile_group, Body::access>(groups[g], x, y);
                continue;
            }
#pragma unroll 1
            for (; x < geometry.width; ++x) {
                typename Body::template Loaded<1> pixel;
                body.pop(groups[g], pixel);
                body.template load<1, Access::elements>(pixel, x, y);
                body.template apply<1, Access::elements>(pixel, x, y);
            }
        }
        // A thread's next tile may start on an earlier row, which only a merge allows for.
        earlier.merge(body.totals);
        body.totals.reset();
        column += geometry.stride_groups;
        if (column >= geometry.groups_per_row) column -= geometry.groups_per_row, ++row;
    }
    body.totals = earlier;
    finish_reductions<Body::tile_bytes>(body, geometry);
}

}  // namespace pixfuse::cuda
