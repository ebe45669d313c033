#pragma once

#include "cuda/device/primitives/strands.cuh"

// ir::Tracing::walk(), with a warp to each line. A lane reads each step, and then takes a word of 32.
namespace pixfuse::cuda {

/// A warp takes a square of 32 pixels each way.
__forceinline__ void pack_edges(const SegmentArguments& a) {
    const u32 lane = threadIdx.x % 32, square = thread_in_grid() / 32;
    const u32 column = square % (a.along_y.pitch / 32), row = square / (a.along_y.pitch / 32);
    if (32 * row >= a.along_x.pitch) return;
    u32 bits = 0;
#pragma unroll
    for (int part = 0; part < 32 / strand_pixels; ++part) {
        const Strand strand(a.edges, column * (32 / strand_pixels) + part, 32 * row + lane);
        if (strand.is_in(a.edges)) bits |= bits_of(strand.read_from(a.edges)) << part * strand_pixels;
    }
    a.along_x.words[column * a.along_x.pitch + 32 * row + lane] = bits;
    // To transpose the square, swap the off-diagonal quarters of ever smaller squares.
#pragma unroll
    for (u32 half = 16, lower = 0xFFFF; half != 0; half /= 2, lower ^= lower << half) {
        const u32 other = __shfl_xor_sync(~0U, bits, half);
        bits = (lane & half) == 0 ? (bits & lower) | (other & lower) << half
                                  : (bits & ~lower) | (other & ~lower) >> half;
    }
    a.along_y.words[row * a.along_y.pitch + 32 * column + lane] = bits;
}

/// Which steps of a line are edges.
struct LineReader {
    __forceinline__ LineReader(const SegmentArguments& a, const ir::Line& own)
        : line(own), edges(own.is_flat ? a.along_x : a.along_y), inverse(1 / own.aside) {}

    /// As ir::Line has it, where that is inside the image. The correction makes the quotient exact.
    __forceinline__ int aside_at(f32 step) const {
        const f32 rest = line.distance - step * line.along, guess = rest * inverse;
        return nearest_small_whole(fma(fma(-guess, line.aside, rest), inverse, guess));
    }

    /// Lane i gets the word that is i after `first`.
    __forceinline__ u32 words_from(u32 first) const {
        constexpr u32 at_once = SegmentArguments::words_at_once;
        const u32 lane = threadIdx.x % 32;
        const int start = 32 * (first + lane);
        const int one = aside_at(start), other = aside_at(start + 31);
        const u32 inside =
            __ballot_sync(~0U, start < line.steps && max(one, other) >= 0 && min(one, other) < line.room);
        u32 own = 0;
        for (u32 rest = inside; rest != 0;) {
            const u32 index = (__ffs(rest) - 1) / at_once * at_once;
            rest &= ~(((1U << at_once) - 1) << index);
            const f32 step = 32 * (first + index) + lane;
            u32 words[at_once];
#pragma unroll
            for (u32 i = 0; i < at_once; ++i) {
                const u32 aside = min(static_cast<u32>(aside_at(step + 32 * i)), edges.pitch - 1);
                words[i] = edges.words[(first + index + i) * edges.pitch + aside];
            }
            u32 taken = 0;
#pragma unroll
            for (u32 i = 0; i < at_once; ++i) {
                const u32 set = __ballot_sync(~0U, words[i] & 1U << lane);
                taken = lane % at_once == i ? set : taken;
            }
            own = lane - index < at_once ? taken : own;
        }
        return own;
    }

    const ir::Line& line;
    SegmentArguments::EdgeWords edges;
    f32 inverse;
};

/// What a warp knows of its line so far. Each lane has the same.
template <bool writes>
struct Tracer {
    const SegmentArguments& a;
    ir::Line line;
    u32 place;       ///< Of the next segment.
    int first = -1;  ///< The step at which the open segment began.
    int last = -1;

    /// `each_stretch(found)` gives `found` the ends of those that have ended in this lane.
    template <class EachStretch>
    __forceinline__ void report(EachStretch each_stretch) {
        const auto is_segment = [&](int from, int to) {
            return from >= 0 && to - from >= a.tracing.least_length;
        };
        u32 count = 0;
        each_stretch([&](int from, int to) { count += is_segment(from, to); });
        if (__ballot_sync(~0U, count) == 0) return;
        const u32 through = sum_through_lane(count);
        if constexpr (writes) {
            u32 own = place + through - count;
            each_stretch([&](int from, int to) {
                if (is_segment(from, to) && own < a.segments.height)
                    entry_of<ir::Segment>(a.segments, own++) = {line.spot_at(from), line.spot_at(to)};
            });
        }
        place += __shfl_sync(~0U, through, 31);
    }

    /// A bit for each step that is no more than a gap after one of `set`.
    __forceinline__ u32 bridged_from(u32 set) const {
        u32 bridged = set << 1;
        for (int reach = 1, rest = min(a.tracing.longest_gap, 31); rest > 0; rest -= reach, reach *= 2)
            bridged |= bridged << min(reach, rest);
        return bridged;
    }

    /// The lane's 32 steps from `start` on.
    __forceinline__ void take(int start, u32 set) {
        const auto latest = [start](u32 bits, int otherwise) {
            return bits != 0 ? start + 31 - __clz(bits) : otherwise;
        };
        // Gives the latest of the earlier lanes' steps, and moves `known` on to the latest of all.
        const auto carry = [&](u32 bits, int& known) {
            const u32 earlier = __ballot_sync(~0U, bits) & lower_lanes();
            const int theirs = __shfl_sync(~0U, latest(bits, 0), 31 - __clz(earlier | 1));
            const int before = earlier != 0 ? theirs : known;
            known = __shfl_sync(~0U, latest(bits, before), 31);
            return before;
        };
        const int before = carry(set, last);
        u32 beginnings = set & ~bridged_from(set);
        if (before >= 0 && start + __ffs(set) - 2 - before <= a.tracing.longest_gap)
            beginnings &= beginnings - 1;
        const int open = carry(beginnings, first);
        report([&](auto found) {
            int from = open;
            for (u32 rest = beginnings; rest != 0; rest &= rest - 1) {
                found(from, latest(set & (rest - 1) & ~rest, before));
                from = start + __ffs(rest) - 1;
            }
        });
    }

    __forceinline__ void walk() {
        const LineReader reader(a, line);
        for (int word = 0; 32 * word < line.steps; word += 32) {
            const u32 set = reader.words_from(word);
            if (__ballot_sync(~0U, set) != 0) take(32 * (word + threadIdx.x % 32), set);
        }
        report([&](auto found) {
            if (threadIdx.x % 32 == 0) found(first, last);
        });
    }
};

template <int pass>
__forceinline__ void trace_segments(const SegmentArguments& a) {
    using Pass = SegmentArguments;
    await_previous_kernel();
    const u32 lines = length_of(a.lines);
    if constexpr (pass == Pass::pack) {
        pack_edges(a);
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
