#pragma once

#include "cuda/device/collect.cuh"
#include "cuda/device/elementwise.cuh"
#include "cuda/device/memory.cuh"
#include "cuda/device/tables.cuh"

// The loops of generated kernels. The generator writes a Body; these decide which thread does which pixel.
namespace pixfuse::cuda {

/// The first pixel of row y at which a group starts. In a shifted kernel it makes the accesses of one view,
/// the anchor, aligned.
template <class Body>
__forceinline__ int first_group_x(const Body& body, int y) {
    if constexpr (Body::access == Access::aligned) {
        return Body::margin;
    } else {
        constexpr int bytes = Body::anchor_pixel_bytes;
        constexpr int unit = widest_access(bytes);
        constexpr int alignment = widest_access(bytes * Body::pixels);
        const Plane& anchor = body.arguments.plane[Body::anchor];
        const u32 start = static_cast<u32>(reinterpret_cast<u64>(anchor.data)) +
                          y * static_cast<u32>(anchor.step) + Body::margin * bytes;
        return Body::margin + (0 - start) / unit * inverse_modulo_32(bytes / unit) % (alignment / unit);
    }
}

/// The pixels that no group has. The rows of the rim come last, cut into pieces as long as another row's
/// edges.
template <class Body>
__forceinline__ void visit_edges(Body& body, const Geometry& geometry) {
    constexpr int margin = Body::margin, rim = Body::rim_rows;
    const int inner_rows = rim > 0 ? max(geometry.height - 2 * rim, 0) : geometry.height;
    const u32 pieces = (geometry.width - 1) / geometry.edges_per_row + 1;
    const u32 lines = inner_rows + (geometry.height - inner_rows) * pieces;
    const u32 thread = blockIdx.x * Body::threads + threadIdx.x;
    const u32 rows_at_once = geometry.edge_blocks * Body::threads / geometry.edges_per_row;
    const int slot = thread % geometry.edges_per_row;
    if (thread / geometry.edges_per_row >= rows_at_once) return;
#pragma unroll 1
    for (u32 line = thread / geometry.edges_per_row; line < lines; line += rows_at_once) {
        int y = rim + line;
        const int head = first_group_x(body, y);
        const int in_groups = max(geometry.width - margin - head, 0) / Body::pixels * Body::pixels;
        int x = slot < head ? slot : slot + in_groups;
        if (rim > 0 && line >= inner_rows) {
            const int row = (line - inner_rows) / pieces;
            x = (line - inner_rows - row * pieces) * geometry.edges_per_row + slot;
            y = row < rim ? row : row + inner_rows;
        }
        if (x >= geometry.width) continue;
        typename Body::template Loaded<1> pixel;
        body.template load<1, Access::elements>(pixel, x, y);
        body.template apply<1, Access::elements>(pixel, x, y);
    }
}

/// Loads several groups before it uses any, to keep enough bytes in flight. The geometry's rows are bands.
template <class Body>
__forceinline__ void visit_groups(Body& body, const Geometry& geometry, u32 row, u32 group) {
    constexpr int P = Body::pixels;
    constexpr int margin = Body::margin, rim = Body::rim_rows;
    const u32 end_row = geometry.height - rim;
#pragma unroll 1
    while (rim + row * Body::band_rows < end_row) {
        typename Body::template Loaded<P> loaded[Body::unroll];
        int x[Body::unroll];
        int y[Body::unroll];
        bool real[Body::unroll];
#pragma unroll
        for (int u = 0; u < Body::unroll; ++u) {
            constexpr u32 band = Body::band_rows;
            y[u] = rim + row * band + group / band_lanes % band;
            x[u] = first_group_x(body, y[u]) +
                   (band == 1 ? group : group / (band_lanes * band) * band_lanes + group % band_lanes) * P;
            real[u] = static_cast<u32>(y[u]) < end_row &&
                      ((margin == 0 && band == 1) || x[u] + P + margin <= geometry.width);
            // A group past the end loads the first one again: a branch would keep the loads apart.
            x[u] = real[u] ? x[u] : margin;
            y[u] = real[u] ? y[u] : rim;
            body.template load<P, Body::access>(loaded[u], x[u], y[u]);
            row += geometry.stride_rows;
            group += geometry.stride_groups;
            if (group >= geometry.groups_per_row) {
                group -= geometry.groups_per_row;
                ++row;
            }
        }
#pragma unroll
        for (int u = 0; u < Body::unroll; ++u) {
            if (real[u]) body.template apply<P, Body::access>(loaded[u], x[u], y[u]);
        }
    }
}

/// It serves the reductions, and before them anything of `used_bytes`: both might not fit side by side.
template <class Body, int used_bytes = 0>
__forceinline__ u8* shared_memory() {
    constexpr int bytes =
        Body::reduces ? merge_bytes<Body::threads, typename Body::Totals>(used_bytes) : used_bytes;
    if constexpr (bytes > 0) return block_memory<bytes>();
    return nullptr;
}

template <int used_bytes = 0, class Body>
__forceinline__ void finish_reductions(Body& body, const Geometry& geometry) {
    if constexpr (Body::reduces) {
        u8* shared = shared_memory<Body, used_bytes>();
        if (!gather_blocks<Body::threads, Body::threads>(body.totals, geometry.mailboxes, shared)) return;
        merge_block<Body::threads>(body.totals, shared);
        if (threadIdx.x == 0) body.finish();
    }
}

/// In a batch the grid's second axis counts the items. These are the arguments of this block's.
template <class Arguments, class Batch>
__forceinline__ Arguments item_of(const Batch& batch) {
    constexpr int views = sizeof(batch.plane) / sizeof(Plane);
    Arguments item;
    item.geometry = batch.geometry;
    item.geometry.mailboxes += blockIdx.y * batch.item_step[views];
    item.word = batch.word;
#pragma unroll
    for (int i = 0; i < views; ++i) {
        item.plane[i] = batch.plane[i];
        item.plane[i].data += blockIdx.y * batch.item_step[i];
    }
    return item;
}

/// Where items differ in size, this copies the block's arguments to shared memory, and tells whether the item
/// has work for the block.
template <class Arguments>
__forceinline__ bool fetch_item(Arguments& shared, const Arguments* items) {
    await_previous_kernel();
    for (u32 i = threadIdx.x; i < sizeof(Arguments) / 8; i += blockDim.x)
        reinterpret_cast<u64*>(&shared)[i] = reinterpret_cast<const u64*>(items + blockIdx.y)[i];
    __syncthreads();
    return blockIdx.x < shared.geometry.blocks;
}

/// A thread takes a group of whole pixels at a time.
template <class Body, class Arguments>
__forceinline__ void run_by_groups(const Arguments& arguments) {
    const Geometry& geometry = arguments.geometry;
    const u32 thread = (blockIdx.x - geometry.edge_blocks) * Body::threads + threadIdx.x;
    const u32 row = thread < geometry.groups_per_row ? 0 : thread / geometry.groups_per_row;
    await_previous_kernel();
    Body body{arguments};
    body.begin();
    if (blockIdx.x < geometry.edge_blocks) {
        visit_edges(body, geometry);
    } else {
        visit_groups(body, geometry, row, thread - row * geometry.groups_per_row);
    }
    finish_reductions(body, geometry);
}

/// A thread takes one pixel, and a block a piece of a row: the geometry's groups are those pieces. Only the
/// blocks of a reduction take several.
template <class Body, class Arguments>
__forceinline__ void run_by_pixels(const Arguments& arguments) {
    const Geometry& geometry = arguments.geometry;
    await_previous_kernel();
    Body body{arguments};
    body.begin();
    u32 piece = blockIdx.x;
#pragma unroll 1
    do {
        const u32 y = piece / geometry.groups_per_row;
        const u32 x = (piece - y * geometry.groups_per_row) * Body::threads + threadIdx.x;
        if (x >= geometry.width) continue;
        typename Body::template Loaded<1> pixel;
        body.template load<1, Access::elements>(pixel, x, y);
        body.template apply<1, Access::elements>(pixel, x, y);
    } while (Body::reduces && (piece += gridDim.x) < geometry.groups_per_row * geometry.height);
    if constexpr (Body::reduces) {
        if (gather_in_rounds<Body::threads>(body.totals, geometry.mailboxes)) body.finish();
    }
}

/// A thread takes one element at a time, and always of the same channel. In a reduction so does its block.
/// The host makes the threads, or there the blocks, a multiple of the channels.
template <class Body, class Arguments>
__forceinline__ void run_by_elements(const Arguments& arguments) {
    constexpr u32 C = Body::channels;
    const Geometry& geometry = arguments.geometry;
    const u32 thread = blockIdx.x * Body::threads + threadIdx.x;
    const u32 channel = (Body::reduces ? blockIdx.x : thread) % C;
    const u32 pixel = Body::reduces ? blockIdx.x / C * Body::threads + threadIdx.x : thread / C;
    await_previous_kernel();
    Body body{arguments};
    body.begin();
#pragma unroll 1
    for (u32 y = pixel / geometry.width, x = pixel % geometry.width; y < geometry.height;
         y += geometry.stride_rows) {
        body.apply(x, y, channel);
        x += geometry.stride_groups;
        if (x >= geometry.width) {
            x -= geometry.width;
            ++y;
        }
    }
    if constexpr (Body::reduces) {
        constexpr u32 receivers = C == 1 ? reduction_threads : C;
        if (!gather_blocks<reduction_threads, receivers>(body.totals, geometry.mailboxes,
                                                         shared_memory<Body>()))
            return;
        if (C > 1 && threadIdx.x < C) body.finish_channel(threadIdx.x);
        merge_block<reduction_threads>(body.totals, shared_memory<Body>());
        if (threadIdx.x == 0) body.finish();
    }
}

}  // namespace pixfuse::cuda
