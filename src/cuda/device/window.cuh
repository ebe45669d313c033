#pragma once

#include "cuda/device/elementwise.cuh"
#include "cuda/device/runs.cuh"
#include "ir/shared/windows.hpp"

// Folds over a window without a frame, or in a kernel without tiles, for the P pixels of one thread.
// Neighbouring threads share what they read through the L1 cache.
namespace pixfuse::cuda {

template <class T, int N>
__forceinline__ Vec<T, 2 * N> end_to_end(const Vec<T, N>& a, const Vec<T, N>& b) {
    return from_lanes<T, 2 * N>([&](int i) { return i < N ? lane(a, i) : lane(b, i - N); });
}

template <int pixels, unsigned form_bits, class Source>
struct Window {
    using T = typename Source::T;
    static constexpr int P = pixels;
    static constexpr int C = Source::channels;
    static constexpr int N = P * C;
    static constexpr ir::WindowForm form() { return ir::WindowForm::unpack(form_bits); }
    using Patch = Vec<T, (P + form().width - 1) * C>[form().height];

    const Source& source;
    ir::WindowGrid grid;
    int x;
    int y;

    __forceinline__ int width() const { return form().is_one_patch ? form().width : grid.width; }

    __forceinline__ void read(Patch& rows) const {
        source.template read_patch<P + form().width - 1>(rows, x - grid.left, y - grid.top, grid.border_x,
                                                         grid.border_y);
    }

    /// With room for so many cells past each row's last.
    __forceinline__ RunReader<P, Source> reader(int more = 0) const {
        return {source,
                x - grid.left,
                y - grid.top,
                (grid.width - 1) * grid.step_x + more,
                (grid.height - 1) * grid.step_y,
                grid.border_x,
                grid.border_y};
    }

    /// To the next cell in row order.
    __forceinline__ void advance(int& i, int& j) const {
        if (++i == grid.width) i = 0, ++j;
    }

    /// Calls `visit(i, j, pixels)` in row order. The pixels have been through `prepare`, a row at a time.
    template <class Prepare, class Visit>
    __forceinline__ void for_each_cell(Prepare prepare, Visit visit) const {
        if constexpr (form().is_one_patch) {
            visit_patch(prepare, visit);
        } else if constexpr (form().width > 1 && P > 1) {
            visit_neighbours(prepare, visit);
        } else {
            visit_singly(prepare, visit);
        }
    }

    template <class Prepare, class Visit>
    __forceinline__ void visit_patch(Prepare prepare, Visit visit) const {
        constexpr ir::WindowForm patch = form();
        Patch rows;
        read(rows);
#pragma unroll
        for (int j = 0; j < patch.height; ++j) {
            const auto row = prepare(rows[j]);
#pragma unroll
            for (int i = 0; i < patch.width; ++i) {
                if (patch.has(i, j)) visit(i, j, part_of<N>(row, i * C));
            }
        }
    }

    template <class Prepare, class Visit>
    __forceinline__ void visit_singly(Prepare prepare, Visit visit) const {
        const auto runs = reader();
        if (P > 1 && grid.width == 1 && runs.has_aligned_column()) return visit_column(runs, prepare, visit);
#pragma unroll 1
        for (int i = 0, j = 0; j < grid.height; advance(i, j))
            visit(i, j, prepare(runs.at(i * grid.step_x, j * grid.step_y)));
    }

    template <class Prepare, class Visit>
    __forceinline__ void visit_column(const RunReader<P, Source>& runs, Prepare prepare, Visit visit) const {
        constexpr int at_once = 4;
#pragma unroll 1
        for (int top = 0; top < grid.height; top += at_once) {
            Vec<T, N> rows[at_once];
#pragma unroll
            for (int j = 0; j < at_once; ++j)
                rows[j] = runs.in_column(min(top + j, grid.height - 1) * grid.step_y);
#pragma unroll
            for (int j = 0; j < at_once; ++j) {
                if (top + j < grid.height) visit(0, top + j, prepare(rows[j]));
            }
        }
    }

    /// Each read serves P cells.
    template <class Prepare, class Visit>
    __forceinline__ void visit_neighbours(Prepare prepare, Visit visit) const {
        const auto runs = reader(P);
#pragma unroll 1
        for (int j = 0; j < grid.height; ++j) {
            decltype(prepare(runs.at(0, 0))) earlier{};
#pragma unroll 1
            for (int left = -P; left < grid.width; left += P) {
                const auto later = prepare(runs.at(left + P, j));
                const auto both = end_to_end(earlier, later);
                earlier = later;
                if (left < 0) continue;
#pragma unroll
                for (int i = 0; i < P; ++i) {
                    if (i >= grid.width - left) break;
                    visit(left + i, j, part_of<N>(both, i * C));
                }
            }
        }
    }
};

template <int P, unsigned form_bits, class Source>
__forceinline__ Window<P, form_bits, Source> window_at(const Source& source, const u32* payload, int x,
                                                       int y) {
    const auto word = constant<s32, 8>(payload);
    return {source, {word[0], word[1], word[2], word[3], word[4], word[5], word[6], word[7]}, x, y};
}

template <class To, class From, int N>
__forceinline__ Vec<To, N> as_depth(const Vec<From, N>& v) {
    if constexpr (same<To, From>) {
        return v;
    } else {
        return convert<To>(v);
    }
}

template <class T, unsigned frame_bits, class Source>
__forceinline__ Vec<T, 1> neighbour(const Source& source, int x, int y) {
    constexpr ir::Frame frame = ir::Frame::unpack(frame_bits);
    Vec<typename Source::T, 1> cell[1];
    source.template read_patch<1>(cell, x + frame.far_x(), y + frame.far_y(), frame.border_x, frame.border_y);
    return as_depth<T>(cell[0]);
}

/// Stands for the weights of a window that has none.
struct NoWeights {};

/// Does for the sums what a guard would have. It is done as soon as each has met two values, as most do at
/// once.
template <class T, class W, class WeightAt>
__forceinline__ Vec<T, W::N> keep_flat(const Vec<T, W::N>& sums, const W& window, WeightAt weight_at) {
    const ir::WindowGrid& grid = window.grid;
    const auto runs = window.reader();
    ir::Blend<T, true> guards[W::N];
    bool is_any_flat = true;
#pragma unroll 1
    for (int i = 0, j = 0; j < grid.height && is_any_flat; window.advance(i, j)) {
        if (weight_at(1 + j * grid.width + i) == 0) continue;
        const auto pixels = convert<T>(runs.at(i * grid.step_x, j * grid.step_y));
        is_any_flat = false;
#pragma unroll
        for (int e = 0; e < W::N; ++e) {
            guards[e].add(1, pixels[e]);
            is_any_flat |= guards[e].is_flat;
        }
    }
    return from_elements<T, W::N>([&](int e) {
        guards[e].sum = sums[e];
        return guards[e].result(weight_at(0));
    });
}

template <class T, class W, class Weights>
__forceinline__ Vec<T, W::N> window_sum(const W& window, Weights weights) {
    const auto weight_at = [&](int index) -> T {
        if constexpr (same<Weights, NoWeights>) {
            return 1;
        } else {
            return constant<T, 1>(weights + index * (sizeof(T) / 4))[0];
        }
    };
    constexpr bool guards_later = W::form().guarded && !W::form().is_one_patch;
    ir::Blend<T, W::form().guarded && !guards_later> sums[W::N];
    window.for_each_cell([](const auto& row) { return convert<T>(row); },
                         [&](int i, int j, const auto& pixels) {
                             const T weight = weight_at(1 + j * window.width() + i);
                             // In one patch, the form leaves out the cells of weight 0.
                             __builtin_assume(!W::form().is_one_patch || weight != 0);
                             if (weight == 0) return;
#pragma unroll
                             for (int e = 0; e < W::N; ++e) sums[e].add(weight, pixels[e]);
                         });
    const auto results = from_elements<T, W::N>([&](int e) { return sums[e].result(weight_at(0)); });
    if constexpr (guards_later) {
        return keep_flat(results, window, weight_at);
    } else {
        return results;
    }
}

/// The best of each of N elements so far. No GPU has a minimum of packed bytes. But one of 16 bits gives that
/// of their upper bytes, so the lower ones are moved there for another.
template <bool greatest, class T, int N>
struct Extrema {
    static constexpr bool splits = sizeof(T) == 1;
    using Unit = Either<splits, Either<is_signed<T>, s16, u16>, T>;
    static constexpr int count = splits ? 4 * Vec<T, N>::words : N;

    Vec<Unit, count> best;

    __forceinline__ Extrema() : best(from_elements<Unit, count>([](int) { return loser(); })) {}

    static __forceinline__ Number<Unit> loser() {
        if constexpr (is_real<T>) {
            return __uint_as_float(0x7FC00000);  // NaN loses to every number.
        } else {
            return greatest ? lowest<Unit> : highest<Unit>;
        }
    }

    __forceinline__ void add(const Vec<T, N>& v) {
        const auto units =
            from_words<Unit, count>([&](int w) { return splits ? v.word[w / 2] << w % 2 * 8 : v.word[w]; });
        best = greatest ? op::max(best, units) : op::min(best, units);
    }

    __forceinline__ Vec<T, N> result() const {
        return from_words<T, N>([&](int w) {
            return splits ? __byte_perm(best.word[2 * w], best.word[2 * w + 1], 0x3715) : best.word[w];
        });
    }
};

template <bool greatest, class T, class W>
__forceinline__ Vec<T, W::N> window_extremum(const W& window, NoWeights) {
    Extrema<greatest, T, W::N> extrema;
    window.for_each_cell([](const auto& row) { return row; },
                         [&](int, int, const auto& pixels) { extrema.add(pixels); });
    return extrema.result();
}

template <bool greatest, class T, class W>
__forceinline__ Vec<T, W::N> window_extremum(const W& window, const u32* list) {
    Extrema<greatest, T, W::N> extrema;
    const auto runs = window.reader();
#pragma unroll 1
    for (u32 index = 1; index <= list[0]; ++index) {
        const auto listed = ir::ListedCell::unpack(list[index]);
        extrema.add(runs.at(listed.i, listed.j));
    }
    return extrema.result();
}

template <class T, class W, class Weights>
__forceinline__ Vec<T, W::N> window_min(const W& window, Weights cells) {
    return window_extremum<false, T>(window, cells);
}

template <class T, class W, class Weights>
__forceinline__ Vec<T, W::N> window_max(const W& window, Weights cells) {
    return window_extremum<true, T>(window, cells);
}

}  // namespace pixfuse::cuda
