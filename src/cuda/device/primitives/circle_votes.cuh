#pragma once

#include "cuda/device/primitives/block.cuh"

namespace pixfuse::cuda {

/// Of a list in row order: how many spots are above `y`.
__forceinline__ u32 spots_above(const SpotList& list, f32 y) {
    const u32 length = length_of(list);
    u32 above = 0;
    for (u32 step = 0x80000000U >> __clz(length | 1); step != 0; step /= 2) {
        if (above + step <= length && entry_of<ir::Spot>(list.entries, above + step - 1).y < y) above += step;
    }
    return above;
}

/// A block takes a centre, and the edges of the rows within its reach.
template <int table>
__forceinline__ void vote_radii(const CircleVoteArguments& a) {
    await_previous_kernel();
    if (blockIdx.x >= length_of(a.rows)) return;
    const ir::Direction centre = entry_of<ir::Direction>(a.rows.entries, blockIdx.x);
    const f32 reach = a.radii.greatest + 1;
    // Odd lanes search for the end meanwhile.
    const u32 bound = spots_above(a.edges, threadIdx.x % 2 == 0 ? centre.y - reach : centre.y + reach);
    const u32 start = __shfl_sync(~0U, bound, 0), end = __shfl_sync(~0U, bound, 1);
    count_into<table>(address<u32>(a.votes, 0, blockIdx.x), a.votes.width, [&](auto add) {
        constexpr u32 at_once = 8;
        for (u32 first = start + threadIdx.x; first < end; first += at_once * primitive_threads) {
            uint2 spots[at_once];
#pragma unroll
            for (u32 i = 0; i < at_once; ++i)
                spots[i] = entry_of<uint2>(a.edges.entries, min(first + i * primitive_threads, end - 1));
#pragma unroll
            for (u32 i = 0; i < at_once; ++i) {
                const ir::Spot spot{static_cast<int>(spots[i].x), static_cast<int>(spots[i].y)};
                if (first + i * primitive_threads >= end || fabs(spot.x - centre.x) > reach) continue;
                if (const int column = a.radii.column_of(spot, centre); column >= 0) add(column, 1);
            }
        }
    });
}

template <int>
__forceinline__ void vote_centres(const CircleVoteArguments& a) {
    await_previous_kernel();
    const u32 edges = length_of(a.edges);
    for (u32 i = thread_in_grid(); i < edges; i += gridDim.x * primitive_threads) {
        const ir::Spot spot = entry_of<ir::Spot>(a.edges.entries, i);
        a.radii.cast(spot, *address<ir::Direction>(a.rows.entries, spot.x, spot.y), a.votes.width,
                     a.votes.height,
                     [&](ir::Spot cell) { atomicAdd(address<u32>(a.votes, cell.x, cell.y), 1); });
    }
}

}  // namespace pixfuse::cuda
