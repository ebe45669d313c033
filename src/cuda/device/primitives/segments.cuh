#pragma once

#include "cuda/device/primitives/strands.cuh"

// ir::Tracing::walk(), with a warp to each line and a lane to each step.
namespace pixfuse::cuda {

/// The edges are kept as squares of bits, each one sector of memory: a line at any angle then reads few.
__forceinline__ u16& edge_bits(const SegmentArguments& a, u32 x, u32 y) {
    const u32 across = (a.edges.width + strand_pixels - 1) / strand_pixels;
    return a.squares[(y / strand_pixels * across + x / strand_pixels) * strand_pixels + y % strand_pixels];
}

/// What a warp knows of its line so far. Each lane has the same.
template <bool writes>
struct Tracer {
    const SegmentArguments& a;
    ir::Line line;
    u32 place;       ///< Of the next segment.
    int first = -1;  ///< The step at which the open segment began.
    int last = 0;

    /// In each lane where `ends`, a segment has ended.
    __forceinline__ void report(bool ends, int from, int to) {
        const bool counts = ends && from >= 0 && to - from >= a.tracing.least_length;
        const u32 lanes = __ballot_sync(~0U, counts);
        const u32 own = place + __popc(lanes & lower_lanes());
        if (writes && counts && own < a.segments.height)
            entry_of<ir::Segment>(a.segments, own) = {line.spot_at(from), line.spot_at(to)};
        place += __popc(lanes);
    }

    __forceinline__ bool is_set(int step) const {
        if (!line.is_inside(step)) return false;
        const ir::Spot spot = line.spot_at(step);
        return (edge_bits(a, spot.x, spot.y) >> spot.x % strand_pixels & 1) != 0;
    }

    /// The 32 steps from `start` on.
    __forceinline__ void take(int start, bool is_own_set) {
        const u32 set = __ballot_sync(~0U, is_own_set);
        if (set == 0) return;
        const auto latest = [start](u32 lanes, int otherwise) {
            return lanes != 0 ? start + 31 - __clz(lanes) : otherwise;
        };
        const int step = start + threadIdx.x % 32;
        const int before = latest(set & lower_lanes(), first < 0 ? -1 : last);
        const bool begins = is_own_set && (before < 0 || step - before - 1 > a.tracing.longest_gap);
        const u32 beginnings = __ballot_sync(~0U, begins);
        report(begins, latest(beginnings & lower_lanes(), first), before);
        first = latest(beginnings, first);
        last = latest(set, last);
    }

    __forceinline__ void walk() {
        constexpr int at_once = 4 * 32;
        const int lane = threadIdx.x % 32;
        for (int base = 0; base < line.steps; base += 32 * at_once) {
            // Each lane looks whether one stretch meets the image.
            const int from = base + lane * at_once;
            const f32 one = line.aside_at(from), other = line.aside_at(from + at_once - 1);
            u32 stretches = __ballot_sync(
                ~0U, from < line.steps && fmax(one, other) >= 0 && fmin(one, other) < line.room);
            for (; stretches != 0; stretches &= stretches - 1) {
                const int start = base + (__ffs(stretches) - 1) * at_once;
                bool sets[at_once / 32];
#pragma unroll
                for (int i = 0; i < at_once / 32; ++i) sets[i] = is_set(start + 32 * i + lane);
#pragma unroll
                for (int i = 0; i < at_once / 32; ++i) take(start + 32 * i, sets[i]);
            }
        }
        report(lane == 0, first, last);
    }
};

template <int pass>
__forceinline__ void trace_segments(const SegmentArguments& a) {
    using Pass = SegmentArguments;
    await_previous_kernel();
    const u32 lines = length_of(a.lines);
    if constexpr (pass == Pass::pack) {
        const Strand strand(a.edges);
        if (strand.count > 0) edge_bits(a, strand.x, strand.y) = bits_of(strand.read_from(a.edges));
    } else if constexpr (pass == Pass::add_up || pass == Pass::find_places) {
        const u32 line = thread_in_grid();
        const u32 count = line < lines ? a.counts[line] : 0;
        if constexpr (pass == Pass::add_up) return add_to(a.tally, count);
        const u32 place = place_in(a.tally, count);
        if (line < lines) a.counts[line] = count > 0 ? place : ~0U;
    } else {
        constexpr bool writes = pass == Pass::write;
        constexpr u32 warps = primitive_threads / 32;
        for (u32 line = blockIdx.x * warps + warp_index(); line < lines; line += gridDim.x * warps) {
            const u32 place = writes ? a.counts[line] : 0;
            if (place >= a.segments.height) continue;
            const ir::Spot cell = entry_of<ir::Spot>(a.lines.entries, line);
            Tracer<writes> tracer{a,
                                  {cell.x - a.tracing.middle, entry_of<ir::Direction>(a.normals, cell.y),
                                   a.edges.width, a.edges.height},
                                  place};
            tracer.walk();
            if (!writes && threadIdx.x % 32 == 0) a.counts[line] = tracer.place;
        }
    }
}

}  // namespace pixfuse::cuda
