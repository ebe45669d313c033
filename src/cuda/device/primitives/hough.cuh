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
        for (u32 i = blockIdx.y * primitive_threads + threadIdx.x; i < edges;
             i += gridDim.y * primitive_threads) {
            const int column = column_of(entry_of<ir::Spot>(a.edges.entries, i), own);
            if (column >= 0) add(column, 1);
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

/// A thread walks a line. The first launch counts its segments, and the second writes them.
template <bool writes>
__forceinline__ void trace_segments(const SegmentArguments& a) {
    await_previous_kernel();
    const u32 line = thread_in_grid();
    const auto walk = [&](auto found) {
        const ir::Spot cell = entry_of<ir::Spot>(a.lines.entries, line);
        a.tracing.walk(
            cell.x, entry_of<ir::Direction>(a.normals, cell.y), a.edges.width, a.edges.height,
            [&](ir::Spot spot) { return *address<u8>(a.edges, spot.x, spot.y) != 0; }, found);
    };
    const bool has_line = line < length_of(a.lines);
    if constexpr (writes) {
        const u32 count = has_line ? a.counts[line] : 0;
        u32 place = place_in(a.tally, count);
        if (count == 0 || place >= a.segments.height) return;
        walk([&](const ir::Segment& segment) {
            if (place < a.segments.height) entry_of<ir::Segment>(a.segments, place++) = segment;
        });
    } else {
        u32 count = 0;
        if (has_line) {
            walk([&](const ir::Segment&) { ++count; });
            a.counts[line] = count;
        }
        add_to(a.tally, count);
    }
}

}  // namespace pixfuse::cuda
