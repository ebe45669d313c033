#pragma once

#include "cuda/device/resize_source.cuh"

// A step down a pyramid, of bytes in memory. Its sums are exact in any order, so they can be of integers.
namespace pixfuse::cuda {

/// As a ResizeSwath, for a group of 4 pixels.
template <int C>
struct HalvingSwath {
    static constexpr int P = 4, piece = 8;
    /// A run has the bytes of the group's own 8 source pixels, and whole pieces for the two before and the
    /// one after them.
    static constexpr int before = (2 * C + piece - 1) / piece * piece, own = 2 * P * C;
    using Run = Vec<u8, before + own + piece>;

    Plane plane;
    int left;  ///< In the source, as are the rows.
    int top;
    u32 last_row[P * C] = {};
    u32 earlier_rows[P * C] = {};  ///< What the three rows up to the last give to the next result.

    /// Threads past the image repeat its last group.
    HalvingSwath(const Plane& source, int x, int y)
        : plane(source), left(min(2 * x, (source.width - 1) / (2 * P) * (2 * P))), top(2 * y) {}

    static int shown(int index, int size) {
        return ir::KernelTaps<f32>{ir::Sampling::pyramid_down, size, index}.index(0);
    }

    /// Where the group touches an edge, the reflection comes from its own pixels.
    Run aligned_run(const u8* start) const {
        const bool is_first = left == 0, is_last = left + 2 * P == plane.width;
        const auto middle = read<u8, own, piece>(start);
        const auto head = read<u8, before, piece>(is_first ? start : start - before);
        const auto tail = read<u8, piece, piece>(is_last ? start : start + own);
        const auto mirrored_head = from_lanes<u8, before>([&](int i) {
            const int byte = max(i - before + 2 * C, 0);
            return lane(middle, (2 - byte / C) * C + byte % C);
        });
        const auto mirrored_tail =
            from_lanes<u8, piece>([&](int i) { return lane(middle, own - 2 * C + min(i, C - 1)); });
        return from_words<u8, Run::count>([&](int w) {
            if (w < head.words) return is_first ? mirrored_head.word[w] : head.word[w];
            const int later = w - head.words - middle.words;
            return later < 0 ? middle.word[w - head.words]
                   : is_last ? mirrored_tail.word[later]
                             : tail.word[later];
        });
    }

    Run run_by_elements(const u8* row) const {
        return from_elements<u8, Run::count>([&](int i) -> int {
            const int byte = i - before + 2 * C;
            if (byte < 0 || byte >= own + 3 * C) return 0;
            return row[static_cast<u32>(shown(left - 2 + byte / C, plane.width) * C) + byte % C];
        });
    }

    /// Rows y and y + 1.
    void read_runs(Run (&runs)[2], int y) const {
        const u8* rows[] = {pixel_address<u8, C>(plane, 0, shown(y, plane.height)),
                            pixel_address<u8, C>(plane, 0, shown(y + 1, plane.height))};
        const int start = left * C, after = plane.width * C - start - own;
        if ((reinterpret_cast<u64>(plane.data) | plane.step) % piece == 0 && (after == 0 || after >= piece)) {
            runs[0] = aligned_run(rows[0] + start), runs[1] = aligned_run(rows[1] + start);
        } else if (start >= before + shifted_margin && after >= piece + shifted_margin) {
            runs[0] = read_shifted<u8, Run::count>(rows[0] + start - before);
            runs[1] = read_shifted<u8, Run::count>(rows[1] + start - before);
        } else {
            runs[0] = run_by_elements(rows[0]), runs[1] = run_by_elements(rows[1]);
        }
    }

    /// Channel c of four pixels. The run's pixels count from the second before the group's own.
    static u32 four_of_channel(const Run& run, int pixel, int c) {
        return four_bytes(run, [&](int i) { return before + min(pixel - 2 + i, 2 * P) * C + c; });
    }

    /// Of element e of the group, with the weights 1, 4, 6, 4 and 1 times `factor`.
    static u32 sum_along(const Run& run, int e, u32 factor) {
        const int pixel = e / C / 2 * 4;
        const u64 weights = 0x0104060401ULL * factor << e / C % 2 * 16;
        return dot_bytes<false>(four_of_channel(run, pixel + 4, e % C), weights >> 32,
                                dot_bytes<false>(four_of_channel(run, pixel, e % C), weights, 0));
    }

    /// Rows must come in order. Each takes two more of the source, and the first four others before those.
    Vec<f32, P * C> row(int index) {
        u32 sums[P * C];
#pragma unroll 1
        for (int step = index == 0 ? -2 : index; step <= index; ++step) {
            Run runs[2];
            read_runs(runs, top + 2 * step + 1);
#pragma unroll
            for (int e = 0; e < P * C; ++e) {
                const u32 odd = sum_along(runs[0], e, 4), even = sum_along(runs[1], e, 1);
                sums[e] = earlier_rows[e] + odd + even;
                earlier_rows[e] = last_row[e] + odd + 6 * even;
                last_row[e] = even;
            }
        }
        return from_elements<f32, P * C>([&](int e) { return nearest_float(sums[e]) * (1.0F / 256); });
    }
};

}  // namespace pixfuse::cuda
