#pragma once

#include "cuda/device/primitives/block.cuh"

namespace pixfuse::cuda {

/// Block (r, p) adds part p of the edges to row r of the votes. `column_of` gives -1 for no vote.
template <int table, class ColumnOf>
__forceinline__ void vote_in_rows(const VoteArguments& a, ColumnOf column_of) {
    await_previous_kernel();
    if (blockIdx.x >= length_of(a.rows)) return;
    const ir::Direction own = entry_of<ir::Direction>(a.rows.entries, blockIdx.x);
    const u32 edges = length_of(a.edges);
    count_into<table>(address<u32>(a.votes, 0, blockIdx.x), a.votes.width, [&](auto add) {
        constexpr u32 at_once = 4;
        for (u32 first = blockIdx.y * at_once * primitive_threads + threadIdx.x; first < edges;
             first += gridDim.y * at_once * primitive_threads) {
            uint2 spots[at_once];
#pragma unroll
            for (u32 i = 0; i < at_once; ++i)
                spots[i] = reinterpret_cast<const uint2*>(
                    a.edges.entries.data)[min(first + i * primitive_threads, edges - 1)];
#pragma unroll
            for (u32 i = 0; i < at_once; ++i) {
                const int column =
                    column_of(ir::Spot{static_cast<int>(spots[i].x), static_cast<int>(spots[i].y)}, own);
                if (column >= 0 && first + i * primitive_threads < edges) add(column, 1);
            }
        }
    });
}

template <int table>
__forceinline__ void vote_lines(const VoteArguments& a) {
    vote_in_rows<table>(a, [&](ir::Spot spot, ir::Direction normal) {
        return a.votes.width / 2 + ir::line_distance(spot, normal);
    });
}

template <int table>
__forceinline__ void vote_radii(const VoteArguments& a) {
    vote_in_rows<table>(a,
                        [&](ir::Spot spot, ir::Direction centre) { return a.radii.column_of(spot, centre); });
}

template <int>
__forceinline__ void vote_centres(const VoteArguments& a) {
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
