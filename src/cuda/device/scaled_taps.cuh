#pragma once

#include "cuda/device/resize_source.cuh"

// The ResizedColumns whose count of taps depends on the scale.
namespace pixfuse::cuda {

/// The antialiased taps of a row that a whole warp computes. Each lane works out one weight.
template <class T>
struct TapsOfWarp {
    ir::KernelTaps<T> taps;
    int first = taps.first;
    int count = taps.count;
    T of_lane = taps.weight(threadIdx.x % 32);

    __forceinline__ explicit TapsOfWarp(const ir::KernelTaps<T>& unscaled) : taps(unscaled) {
        T sum = 0;
#pragma unroll 4
        for (int tap = 0; tap < min(count, 32); ++tap) sum += __shfl_sync(~0U, of_lane, tap);
#pragma unroll 1
        for (int tap = 32; tap < count; ++tap) sum += taps.weight(tap);
        taps.scale = 1 / sum;
        of_lane *= taps.scale;
    }

    __forceinline__ T weight(int tap) const {
        return tap < 32 ? __shfl_sync(~0U, of_lane, tap) : taps.weight(tap);
    }
};

/// What a row of the result reads down the columns.
template <ir::Sampling sampling, class T, bool walks>
struct ScaledRow {
    static constexpr bool shares_weights = walks && ir::is_antialiased(sampling);

    static __forceinline__ auto taps_at(const u32* payload, int y) {
        if constexpr (shares_weights) {
            return ir::unscaled_taps<T>(sampling, y, scale_along(payload, 1), size_along(payload, 1));
        } else {
            return resize_taps<sampling, T>(payload, 1, y);
        }
    }

    template <class Taps>
    static __forceinline__ auto with_weights(Taps taps) {
        // A shuffle has hidden this from the compiler.
        if constexpr (ir::has_kernel_taps(sampling)) taps.sampling = sampling;
        return Either<shares_weights, TapsOfWarp<T>, Taps>(taps);
    }
};

/// For a pass down the columns alone.
template <unsigned form_bits, class T, int P, int C, bool walks, class Source>
struct UnchangedColumns {
    using Row = ScaledRow<ir::ResizeForm::unpack(form_bits).down, T, walks>;
    using Sums = ir::Blend<T, ir::ResizeForm::unpack(form_bits).guarded>[P * C];
    static constexpr int rows_at_once = Source::reads_runs || P * C * sizeof(T) <= 24 ? 8 : 4;

    const Source& source;
    const u32* payload;
    int columns[P];
    bool reads_words;
    bool reads_runs;
    int end_of_dense_rows = 0;

    template <class Follow>
    __forceinline__ UnchangedColumns(const Source& from, const u32* words, int x, Follow follow)
        : source(from), payload(words) {
        bool are_neighbours = true;
#pragma unroll
        for (int p = 0; p < P; ++p) {
            columns[p] = follow(ir::Run{x + p, x + p, 0, true}).first;
            are_neighbours &= columns[p] == columns[0] + p;
        }
        reads_words = has_bytes_in_words<C>(source) && are_neighbours;
        reads_runs = are_neighbours && columns[0] >= shifted_margin &&
                     columns[0] + in_whole_runs(P) <= size_along(payload, 0) - shifted_margin;
    }

    __forceinline__ auto taps_down(int y) const { return Row::taps_at(payload, y); }
    __forceinline__ void prefetch(int /*y*/) const {}

    template <Reading reading>
    __forceinline__ void add_rows(int y, int count, const Vec<T, rows_at_once>& weights, Sums& sums) const {
        constexpr int length = reading == Reading::elements ? 1 : P;
#pragma unroll
        for (int i = 0; i < rows_at_once * P / length; ++i) {
            const int j = i / (P / length), p = i % (P / length);
            const auto run = run_of<length, C, reading>(source, columns[p], y, min(j, count - 1));
#pragma unroll
            for (int e = 0; e < length * C; ++e) sums[p * C + e].add(weights[j], run[e]);
        }
    }

    template <class Taps>
    __forceinline__ Vec<T, P * C> row(Taps taps) const {
        const auto down = Row::with_weights(taps);
        Sums sums;
#pragma unroll 1
        for (int tap = 0; tap < down.count; tap += rows_at_once) {
            const auto weights = from_elements<T, rows_at_once>([&](int j) {
                const T weight = down.weight(tap + j) * gain_of<Source>(0);
                return tap + j < down.count ? weight : 0;
            });
            if (is_plain_bytes<Source> && reads_words) {
                if constexpr (is_plain_bytes<Source>)
                    add_rows<Reading::by_words>(down.first + tap, down.count - tap, weights, sums);
            } else if (Source::reads_runs && reads_runs) {
                if constexpr (Source::reads_runs)
                    add_rows<Reading::shifted>(down.first + tap, down.count - tap, weights, sums);
            } else {
                add_rows<Reading::elements>(down.first + tap, down.count - tap, weights, sums);
            }
        }
        return from_elements<T, P * C>([&](int e) { return sums[e].result() * gain_of<Source>(1); });
    }
};

/// Sums along several source rows at once, as they have the same weights.
template <unsigned form_bits, class T, int P, int C, bool walks, class Source, int rows_at_once>
struct SumsAlongRows {
    static constexpr ir::ResizeForm form() { return ir::ResizeForm::unpack(form_bits); }
    using Sums = Grid<ir::Blend<T, form().guarded>, rows_at_once, C>;

    /// One pixel's taps, in runs from tap `start` on. At the end of a row the runs start early.
    struct Column {
        decltype(resize_taps<form().across, T>(nullptr, 0, 0)) taps;
        int start;
        Vec<T, run_pixels> first_weights;

        /// Taps before the first and past the last get 0, which changes no sum.
        template <int length>
        __forceinline__ Vec<T, length> weights_from(int first) const {
            return from_elements<T, length>([&](int i) {
                const T weight = taps.weight(first + i) * gain_of<Source>(0);
                return length == 1 || static_cast<u32>(first + i) < static_cast<u32>(taps.count) ? weight : 0;
            });
        }
    };

    const Source& source;
    const u32* payload;
    Column across[P] = {};
    bool reads_runs = true;
    int end_of_dense_rows = 0;

    template <class Follow>
    __forceinline__ SumsAlongRows(const Source& from, const u32* words, int x, Follow follow)
        : source(from), payload(words) {
        const int margin = has_bytes_in_words<C>(source) ? 0 : shifted_margin;
#pragma unroll
        for (int p = 0; p < P; ++p) {
            auto& [taps, start, first_weights] = across[p];
            taps = resize_taps<form().across, T>(payload, 0, follow(ir::Run{x + p, x + p, 0, true}).first);
            const int room = size_along(payload, 0) - margin - taps.first;
            start = min(room - in_whole_runs(taps.count), 0);
            first_weights = across[p].template weights_from<run_pixels>(start);
            reads_runs &= room >= taps.count && taps.first + start >= margin;
        }
        reads_runs = holds_for_all<walks>(reads_runs);
    }

    __forceinline__ void prefetch(int /*y*/) const {}

    template <Reading reading>
    __forceinline__ void add_runs(const Column& column, int top, Sums& sums) const {
        constexpr int length = reading == Reading::elements ? 1 : run_pixels;
        const int rows_below = size_along(payload, 1) - 1 - top;
        int first = length == 1 ? 0 : column.start;
        auto weights =
            length == 1 ? column.template weights_from<length>(0) : part_of<length>(column.first_weights, 0);
        // Lanes take turns at asking for the next rows, where several of them share each piece of those.
        const int ahead = top + rows_at_once + threadIdx.x % rows_at_once;
        if (column.taps.count <= 2 * run_pixels && ahead < end_of_dense_rows)
            source.prefetch(column.taps.first, ahead);
#pragma unroll 1
        while (true) {
            const int x = column.taps.first + first;
#pragma unroll
            for (int j = 0; j < rows_at_once; ++j) {
                const auto run =
                    run_of<length, C, reading>(source, x, top, length == 1 ? min(j, rows_below) : j);
#pragma unroll
                for (int i = 0; i < length * C; ++i) sums[j][i % C].add(weights[i / C], run[i]);
            }
            first += length;
            if (first >= column.taps.count) return;
            weights = column.template weights_from<length>(first);
        }
    }

    __forceinline__ void sum_along(const Column& column, int top, Sums& sums) const {
        if constexpr (Source::reads_runs) {
            if (reads_runs && top + rows_at_once <= size_along(payload, 1)) {
                return has_bytes_in_words<C>(source) ? add_runs<Reading::by_words>(column, top, sums)
                                                     : add_runs<Reading::shifted>(column, top, sums);
            }
        }
        add_runs<Reading::elements>(column, top, sums);
    }

    /// Of the rows from `top` on.
    __forceinline__ void sum_rows(int top, T (*rows)[P * C]) const {
#pragma unroll
        for (int p = 0; p < P; ++p) {
            Sums along;
            sum_along(across[p], top, along);
#pragma unroll
            for (int i = 0; i < rows_at_once * C; ++i)
                rows[i / C][p * C + i % C] = along.cells[i].result(gain_of<Source>(0));
        }
    }
};

/// An antialiased weight costs as much as the sums of a few rows, if the registers hold those.
template <class T, int C, bool walks>
inline constexpr bool sums_many_rows = walks && C * sizeof(T) <= 16;

/// For a pass along the rows alone.
template <unsigned form_bits, class T, int P, int C, bool walks, class Source,
          int rows_at_once = !sums_many_rows<T, C, walks> ? 1
                             : Source::widens_bytes       ? 8
                                                          : 4>
struct UnchangedRows : SumsAlongRows<form_bits, T, P, C, walks, Source, rows_at_once> {
    using UnchangedRows::SumsAlongRows::SumsAlongRows;

    T waiting[rows_at_once][P * C] = {};  ///< The rows from `next` to `end`.
    int next = 0;
    int end = 0;

    __forceinline__ OneTap taps_down(int y) const { return {y}; }

    __forceinline__ Vec<T, P * C> row(OneTap down) {
        if (down.first != next || next == end)
            this->sum_rows(down.first, waiting), end = down.first + rows_at_once;
        // As a sum of one tap, it makes -0 positive.
        const auto sums =
            from_elements<T, P * C>([&](int e) { return fma(waiting[0][e], T{gain_of<Source>(1)}, T{0}); });
        next = down.first + 1;
#pragma unroll
        for (int i = 0; i < (rows_at_once - 1) * P * C; ++i)
            waiting[i / (P * C)][i % (P * C)] = waiting[i / (P * C) + 1][i % (P * C)];
        return sums;
    }
};

/// For both axes. It keeps the sums along the source's rows for the next row.
template <unsigned form_bits, class T, int P, int C, bool walks, class Source,
          int rows_at_once = sums_many_rows<T, C, walks> ? 4 : 2>
struct ScaledTapColumns : SumsAlongRows<form_bits, T, P, C, walks, Source, rows_at_once> {
    using ScaledTapColumns::SumsAlongRows::SumsAlongRows;
    static constexpr ir::Sampling sampling = ir::ResizeForm::unpack(form_bits).down;
    /// Antialiased rows overlap by more than one.
    static constexpr int rows_kept = rows_at_once * (walks && ir::is_antialiased(sampling) ? 2 : 1);
    using Row = ScaledRow<sampling, T, walks>;
    using Blend = ir::Blend<T, ir::ResizeForm::unpack(form_bits).guarded>;

    T kept[rows_kept][P * C] = {};
    int first_kept = 0;
    int end_kept = 0;

    __forceinline__ auto taps_down(int y) const { return Row::taps_at(this->payload, y); }

    __forceinline__ void keep_next_rows() {
        constexpr int older = rows_kept - rows_at_once;
#pragma unroll
        for (int i = 0; i < older * P * C; ++i)
            kept[i / (P * C)][i % (P * C)] = kept[i / (P * C) + rows_at_once][i % (P * C)];
        this->sum_rows(end_kept, kept + older);
        end_kept += rows_at_once;
        first_kept = max(first_kept, end_kept - rows_kept);
    }

    /// Those of the last `rows` that are among the taps.
    template <int rows, class Down>
    __forceinline__ void add_kept(const Down& down, Blend (&sums)[P * C]) const {
#pragma unroll
        for (int j = 0; j < rows; ++j) {
            const int tap = end_kept - rows + j - down.first;
            if (static_cast<u32>(tap) >= static_cast<u32>(down.count)) continue;
            const T weight = down.weight(tap) * gain_of<Source>(1);
#pragma unroll
            for (int e = 0; e < P * C; ++e) sums[e].add(weight, kept[rows_kept - rows + j][e]);
        }
    }

    template <class Taps>
    __forceinline__ Vec<T, P * C> row(Taps taps) {
        const auto down = Row::with_weights(taps);
        Blend sums[P * C];
        if (walks && down.first >= first_kept && down.first < end_kept) {
            add_kept<rows_kept>(down, sums);
        } else {
            first_kept = end_kept = down.first;
        }
#pragma unroll 1
        while (end_kept < down.first + down.count) {
            keep_next_rows();
            add_kept<rows_at_once>(down, sums);
        }
        return from_elements<T, P * C>([&](int e) { return sums[e].result(gain_of<Source>(1)); });
    }
};

}  // namespace pixfuse::cuda
