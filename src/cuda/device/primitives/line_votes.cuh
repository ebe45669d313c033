#pragma once

#include "cuda/device/primitives/strands.cuh"

// The votes of edges for the lines through them.
namespace pixfuse::cuda {

/// Lists the edges in no order, but with neighbours together. The distances of a warp's edges are then close
/// at any angle, so their counts lie in different banks of shared memory.
__forceinline__ void gather_edges(const LineVoteArguments& a) {
    constexpr u32 rows = LineVoteArguments::gathered_rows, strands = primitive_threads / rows;
    const u32 across = (Strand(a.mask).across + strands - 1) / strands;
    for (u32 tile = blockIdx.x; tile / across * rows < a.mask.height; tile += gridDim.x) {
        const u32 lane = threadIdx.x % 32;
        const Strand strand(a.mask, tile % across * strands + threadIdx.x / 32 * 2 + lane % 2,
                            tile / across * rows + lane / 2);
        u32 bits = strand.is_in(a.mask) ? bits_of(strand.read_from(a.mask)) : 0;
        for (u32* edge = a.edges + reserve_places(a.gathered, __popc(bits)); bits != 0; bits &= bits - 1)
            *edge++ = static_cast<u32>(strand.y) << 16 | (strand.x + __ffs(bits) - 1);
    }
    if (is_last_block(a.gathered + 1, gridDim.x) && threadIdx.x == 0) *a.count = atomicExch(a.gathered, 0);
}

/// ir::line_distance() with no conversions, which are slow.
struct LineDistance {
    ir::Direction normal;

    __forceinline__ int operator()(u32 edge) const {
        const auto product = [edge](u32 half, f32 factor) {
            return fma(__uint_as_float(__byte_perm(edge, 0x4B000000, half)), factor, -0x1p23F * factor);
        };
        return nearest_small_whole(product(0x7410, normal.x) + product(0x7432, normal.y));
    }

    __forceinline__ int least_in(const Plane& image) const {
        return (*this)((normal.y < 0 ? image.height - 1U : 0) << 16 | (normal.x < 0 ? image.width - 1 : 0));
    }
};

/// Gives `take` the edges of the block's part of the list.
template <class Take>
__forceinline__ void for_each_edge(const LineVoteArguments& a, Take take) {
    constexpr u32 at_once = 8;
    const u32 count = *a.count;
    const u32 share = (count / gridDim.y / 32 + 1) * 32;
    const u32 end = min((blockIdx.y + 1) * share, count);
    u32 next = blockIdx.y * share + threadIdx.x;
    const auto take_some = [&](bool are_all_listed) {
        const auto is_listed = [&](u32 i) { return are_all_listed || next + i * primitive_threads < end; };
        u32 edges[at_once];
#pragma unroll
        for (u32 i = 0; i < at_once; ++i)
            edges[i] = is_listed(i) ? (a.edges + next)[i * primitive_threads] : 0;
#pragma unroll
        for (u32 i = 0; i < at_once; ++i) {
            if (is_listed(i)) take(edges[i]);
        }
    };
    for (; next + (at_once - 1) * primitive_threads < end; next += at_once * primitive_threads)
        take_some(true);
    take_some(false);
}

/// A block counts for some angles in shared memory. The distances of each span at most half a row of votes.
template <int angles>
__forceinline__ void vote_on_chip(const LineVoteArguments& a) {
    constexpr int room = many_counts / angles;
    __shared__ u32 counts[angles][room];
    const int span = a.votes.width / 2;
    LineDistance distances[angles];
    int least[angles];
    u32 origins[angles];  // The offset in bytes of the count for the line through (0, 0).
#pragma unroll
    for (int i = 0; i < angles; ++i) {
        distances[i] = {entry_of<ir::Direction>(a.normals, min(blockIdx.x * angles + i, a.votes.height - 1))};
        least[i] = distances[i].least_in(a.mask);
        origins[i] = 4 * (i * room - least[i]);
        hide_origin(origins[i]);  // Or each vote would take it apart again.
        for (int cell = threadIdx.x; cell < span; cell += primitive_threads) counts[i][cell] = 0;
    }
    __syncthreads();
    for_each_edge(a, [&](u32 edge) {
#pragma unroll
        for (int i = 0; i < angles; ++i) {
            const u32 offset = origins[i] + 4 * distances[i](edge);
            atomicAdd(reinterpret_cast<u32*>(reinterpret_cast<u8*>(counts) + offset), 1);
        }
    });
    __syncthreads();
#pragma unroll
    for (int i = 0; i < angles; ++i) {
        if (blockIdx.x * angles + i >= a.votes.height) return;
        u32* votes = address<u32>(a.votes, span + least[i], blockIdx.x * angles + i);
        for (int cell = threadIdx.x; cell < span; cell += primitive_threads) {
            if (counts[i][cell] != 0) atomicAdd(votes + cell, counts[i][cell]);
        }
    }
}

/// With no `angles_on_chip`, a block takes one angle, whose row is too long for shared memory.
template <int pass, int angles_on_chip>
__forceinline__ void vote_lines(const LineVoteArguments& a) {
    await_previous_kernel();
    if constexpr (pass == LineVoteArguments::gather) {
        gather_edges(a);
    } else if constexpr (angles_on_chip > 0) {
        vote_on_chip<angles_on_chip>(a);
    } else {
        const LineDistance distance{entry_of<ir::Direction>(a.normals, blockIdx.x)};
        u32* middle = address<u32>(a.votes, a.votes.width / 2, blockIdx.x);
        for_each_edge(a, [&](u32 edge) { atomicAdd(middle + distance(edge), 1); });
    }
}

}  // namespace pixfuse::cuda
