#pragma once

#include "cuda/device/filter.cuh"
#include "cuda/device/median.cuh"
#include "cuda/device/stacked_windows.cuh"

// The windows that have a frame. Each is used as filter_swath is, but `add` takes a Widened row.
namespace pixfuse::cuda {

template <class T, int P, int C, int R, unsigned, unsigned frame_bits>
struct neighbour_swath {
    static constexpr ir::Frame frame() { return ir::Frame::unpack(frame_bits); }

    NoWeights none;
    Vec<T, P * C> cells[R];

    template <int row, class Row>
    void add(const Row& pixels) {
        constexpr int r = row - frame().far_y();
        if constexpr (r >= 0 && r < R)
            cells[r] = part_of<P * C>(as_depth<T>(pixels.elements), Row::first + frame().far_x() * C);
    }

    template <int row>
    Vec<T, P * C> result() const {
        return cells[row];
    }
};

template <class T, int P, int C, int R, unsigned form_bits, unsigned frame_bits>
struct window_sum_swath {
    static constexpr int N = P * C;

    const u32* weights;  ///< Null if all are 1.
    Grid<ir::Blend<T, ir::WindowForm::unpack(form_bits).guarded>, R, N> sums;

    T weight(int index) const { return weights == nullptr ? 1 : weight_at<T>(weights, index); }

    template <int row, class Row>
    void add(const Row& pixels) {
        constexpr ir::WindowForm form = ir::WindowForm::unpack(form_bits);
        constexpr ir::Frame frame = ir::Frame::unpack(frame_bits);
        const auto values = as_depth<T>(pixels.elements);
#pragma unroll
        for (int j = 0; j < frame.height; ++j) {
            const int r = row + frame.top - j;
#pragma unroll
            for (int i = 0; i < frame.width; ++i) {
                if (r < 0 || r >= R || !form.has(i, j)) continue;
                const T factor = weight(1 + j * frame.width + i);
                __builtin_assume(factor != 0);  // The form leaves those cells out.
#pragma unroll
                for (int e = 0; e < N; ++e)
                    sums[r][e].add(factor, values[Row::first + (i - frame.left) * C + e]);
            }
        }
    }

    template <int row>
    Vec<T, N> result() const {
        return from_elements<T, N>([&](int e) { return sums[row][e].result(weight(0)); });
    }
};

/// N elements in the form in which a GPU orders them fastest. Narrow ones go in pairs of 16 bits: element e
/// with e + N / 2, so that the pairs of the next pixel need no shift.
template <class T, int N>
struct Comparable {
    static constexpr int pair = sizeof(T) < 4 ? 2 : 1;
    static constexpr int count = N / pair;
    using Unit = Vec<Either<sizeof(T) == 1, Either<is_signed<T>, s16, u16>, T>, pair>;

    Unit units[count];

    template <int M>
    static Unit unit_at(const Vec<T, M>& v, int e) {
        if constexpr (sizeof(T) == 1) {
            const Lane a = lane(v, e), b = lane(v, e + count);
            return {{__byte_perm(a.low, b.low, 0x4400 + 0x11 * a.byte + 0x1100 * b.byte)}};
        } else {
            return from_lanes<T, pair>([&](int i) { return lane(v, e + i * count); });
        }
    }

    template <class UnitAt, int... e>
    static Comparable of(UnitAt unit, Indices<e...>) {
        return {{unit(e)...}};
    }
    template <class UnitAt>
    static Comparable of(UnitAt unit) {
        return of(unit, typename IndicesBelow<count>::type{});
    }

    template <int M>
    static Comparable from(const Vec<T, M>& v, int first) {
        return of([&](int e) { return unit_at(v, first + e); });
    }

    Vec<T, N> elements() const {
        return from_lanes<T, N>([&](int e) { return lane(units[e % count], e / count); });
    }
};

template <bool greatest, class T, int P, int C, int R, unsigned form_bits, unsigned frame_bits>
struct ExtremumSwath {
    static constexpr int N = P * C;
    static constexpr ir::Frame frame() { return ir::Frame::unpack(frame_bits); }
    static constexpr bool is_rectangle = ir::WindowForm::unpack(form_bits).is_full();
    using Row = Comparable<T, N>;
    using Unit = typename Row::Unit;

    NoWeights none;
    Row best[R];
    Row later[R];

    static Unit better(const Unit& a, const Unit& b) { return greatest ? op::max(a, b) : op::min(a, b); }
    static Row better(const Row& a, const Row& b) {
        return Row::of([&](int e) { return better(a.units[e], b.units[e]); });
    }

    template <int row, class Wide>
    void add(const Wide& pixels) {
        if constexpr (is_rectangle) {
            fold_down<row + frame().top>(Row::from(pixels.elements, Wide::first));
        } else {
            fold_cells<row + frame().top>(pixels);
        }
    }

    template <int row>
    Vec<T, N> result() const {
        if constexpr (is_rectangle && frame().width > 1) {
            return fold_across(widened<frame().left * C, frame().right() * C>(best[row].elements()));
        } else {
            return best[row].elements();
        }
    }

    // After van Herk (1992). The windows of a block of results all meet where the block ends, so they share
    // their folds from there, both ways.

    template <int j, int first = 0>
    void fold_down(const Row& pixels) {
        constexpr int height = frame().height, done = j - height + 1;
        constexpr int end = first + height < R ? first + height : R;
        if constexpr (j >= first && j < end) best[j] = pixels;
        if constexpr (j == end - 1) {
#pragma unroll
            for (int r = j - 1; r >= first; --r) best[r] = better(best[r], best[r + 1]);
        } else if constexpr (j >= end && done < end) {
            later[first] = j == end ? pixels : better(later[first], pixels);
            if constexpr (done >= first) best[done] = better(best[done], later[first]);
        }
        if constexpr (end < R && j >= end) fold_down<j, end>(pixels);
    }

    template <class Wide>
    static Vec<T, N> fold_across(const Wide& row) {
        constexpr int width = frame().width, results = (Row::count + C - 1) / C;
        constexpr int block = width < results ? width : results;
        return Row::of([&](int e) {
                   const auto cell = [&](int i) {
                       return Row::unit_at(row.elements, Wide::first + e + (i - frame().left) * C);
                   };
                   const int end = block - e / C % block;
                   Unit before = cell(end - 1), after = cell(end < width ? end : 0);
#pragma unroll
                   for (int i = 2; i < width + 1; ++i) {
                       if (i <= end) before = better(cell(end - i), before);
                       if (i - 1 > end) after = better(after, cell(i - 1));
                   }
                   return end < width ? better(before, after) : before;
               })
            .elements();
    }

    /// Over the cells of one row of the shape. The compiler finds the rows that are alike, and folds them
    /// once.
    template <unsigned cells, int i = 0, class Wide>
    static Row fold_line(const Wide& pixels) {
        if constexpr (cells % 2 == 0) {
            return fold_line<cells / 2, i + 1>(pixels);
        } else if constexpr (cells == 1) {
            return Row::from(pixels.elements, Wide::first + (i - frame().left) * C);
        } else {
            return better(fold_line<1, i>(pixels), fold_line<cells / 2, i + 1>(pixels));
        }
    }

    template <int source_row, int j = 0, class Wide>
    void fold_cells(const Wide& pixels) {
        constexpr unsigned all = ir::WindowForm::unpack(form_bits).cells;
        constexpr int r = source_row - j, width = frame().width;
        constexpr unsigned cells = (all >> j * width) % (1U << width);
        if constexpr (r >= 0 && r < R && cells != 0) {
            const Row line = fold_line<cells>(pixels);
            if constexpr (all % (1U << j * width) == 0) best[r] = line;
            if constexpr (all % (1U << j * width) != 0) best[r] = better(best[r], line);
        }
        if constexpr (j + 1 < frame().height) fold_cells<source_row, j + 1>(pixels);
    }
};

template <class T, int P, int C, int R, unsigned form_bits, unsigned frame_bits>
using window_min_swath = ExtremumSwath<false, T, P, C, R, form_bits, frame_bits>;
template <class T, int P, int C, int R, unsigned form_bits, unsigned frame_bits>
using window_max_swath = ExtremumSwath<true, T, P, C, R, form_bits, frame_bits>;

template <class T, int P, int C, int R, unsigned, unsigned frame_bits>
struct window_median_swath {
    static constexpr int side = ir::Frame::unpack(frame_bits).width;
    using Row = Comparable<Key<T>, P * C>;

    /// The sorted rows of one unit's windows.
    struct Keys {
        using Unit = typename Row::Unit;
        static Unit lesser(const Unit& a, const Unit& b) { return op::min(a, b); }
        static Unit greater(const Unit& a, const Unit& b) { return op::max(a, b); }

        const window_median_swath& swath;
        int unit;

        template <int>
        SortedKeys<Keys, side> sorted_row(int row) const {
            return swath.sorted[row][unit];
        }
    };

    NoWeights none;
    SortedKeys<Keys, side> sorted[R + side - 1][Row::count];

    template <int row, class Wide>
    void add(const Wide& pixels) {
        const auto keys = swap_keys<Key<T>>(pixels.elements, true);
#pragma unroll
        for (int e = 0; e < Row::count; ++e) {
            typename Row::Unit line[side];
#pragma unroll
            for (int i = 0; i < side; ++i) line[i] = Row::unit_at(keys, Wide::first + e + (i - side / 2) * C);
            sorted[row + side / 2][e] = sorted_run<Keys, side>(line);
        }
    }

    template <int row>
    Vec<T, P * C> result() const {
        const Row medians = Row::of([&](int e) {
            return StackedWindows<Keys, side>{{*this, e}}.template common_to<1>(row).at[0];
        });
        return swap_keys<T>(medians.elements(), false);
    }
};

}  // namespace pixfuse::cuda
