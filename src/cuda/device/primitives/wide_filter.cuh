#pragma once

#include "cuda/device/bordered.cuh"
#include "cuda/device/convert.cuh"
#include "cuda/device/primitives/sliding_sums.cuh"
#include "cuda/device/primitives/window_arguments.hpp"

// A separable filter whose taps are data. For each stride of an ir::SumRing, a thread sums down the columns
// of a few elements, and then along a run of one line. Global memory is read and written by elements, so no
// alignment, border or count of channels is a special case.
namespace pixfuse::cuda {

/// The elements of a constant border's row take no room: all are read from a few zeros.
struct __align__(16) SourceRow {
    u64 start;
    u32 element_bytes;
};

/// Some elements of each source row that a band needs. Away from the borders they lie a warp apart.
template <class Source, class T, int N, bool is_inner>
struct SourceColumns {
    static constexpr bool is_far = is_inner && sizeof(Source) < sizeof(T);
    struct Elements {
        Number<Source> at[N];
    };
    struct Run {
        const SourceRow* rows;
        const u32 (&indices)[N];

        __forceinline__ Elements read(int i) const {
            const auto row = cuda::read<u32, 4, 16>(reinterpret_cast<const u32*>(rows + i));
            const u64 start = static_cast<u64>(row.word[1]) << 32 | row.word[0];
            Elements elements;
#pragma unroll
            for (int e = 0; e < N; ++e) {
                const Source* place =
                    global_pointer<Source>(offset_by(start, indices[is_inner ? 0 : e], row.word[2]));
                elements.at[e] = read_number(place + (is_inner ? 32 * e : 0));
            }
            return elements;
        }
    };

    const SourceRow* rows;
    const u32 (&indices)[N];

    __forceinline__ Run run_at(int first) const { return {rows + first, indices}; }

    static __forceinline__ Vec<T, N> widen(const Elements& elements) {
        return from_elements<T, N>([&](int e) -> T {
            if constexpr (is_short_float<Source>) {
                return convert<T>(Vec<Source, 1>{{static_cast<u32>(elements.at[e])}})[0];
            } else if constexpr (sizeof(Source) < 4 && same<T, f32>) {
                return nearest_float(elements.at[e]);
            } else {
                return elements.at[e];
            }
        });
    }
};

/// Of a run that is less than one turn past the ring's end. Before the end, the difference wraps round and is
/// large.
__forceinline__ u32 place_in_ring(u32 run, u32 runs) {
    return min(run, run - runs);
}

/// One line of the ring, from one of its runs on.
template <class Cell>
struct RingLine {
    static constexpr bool is_far = false;
    struct Run {
        const uint4* cells;

        __forceinline__ Cell read(int i) const {
            const uint4 cell = cells[i];
            return {{cell.x, cell.y, cell.z, cell.w}};
        }
    };

    uint4* cells;
    u32 first_run;
    u32 runs;

    __forceinline__ uint4* run_cells(u32 pixel) const {
        return cells + place_in_ring(first_run + pixel / ir::SumRing::run, runs) * (ir::SumRing::run + 1);
    }
    __forceinline__ Run run_at(int first) const { return {run_cells(first)}; }
    static __forceinline__ Cell widen(const Cell& cell) { return cell; }
};

template <class Source, class T, class Result, bool guarded, int ring_bytes>
class WideFilterBand {
public:
    __forceinline__ explicit WideFilterBand(const WideFilterArguments& arguments)
        : a(arguments),
          left_(blockIdx.x % a.pieces * a.piece_pixels),
          top_(blockIdx.x / a.pieces * run),
          pixels_(min(a.piece_pixels, a.source.width - left_)) {
        const auto [left, top, width, height, step_x, step_y, border_x, border_y] = a.grid;
        for (int i = threadIdx.x; i < width + height; i += Ring::threads)
            shared().weights[i < width ? i : i - width + first_down()] =
                number(ir::WideWeights::first_across + i);
        for (int i = threadIdx.x; i < height + 2 * run; i += Ring::threads) {
            const int y = shown_index(border_y, top_ - top + min(i, height + run - 2), a.source.height);
            shared().rows[i] = y < 0 ? SourceRow{__cvta_generic_to_global(a.zeros), 0}
                                     : SourceRow{__cvta_generic_to_global(a.source.data) + y * a.source.step,
                                                 sizeof(Source)};
        }
    }

    __forceinline__ void write() {
        const int stride = a.ring.stride_runs * run, halo = a.ring.halo_runs * run;
        // The first rounds only fill the ring.
        int done = 0;
        while (done + halo > 0) done -= stride;
#pragma unroll 1
        for (; done < pixels_; done += stride) {
            __syncthreads();
            sum_columns(done, halo + min(done, 0));
            if (done < 0) continue;
            __syncthreads();
            sum_along_lines();
            __syncthreads();
            store_stride(done);
            first_run_ = place_in_ring(first_run_ + a.ring.stride_runs, a.ring.runs());
        }
    }

private:
    using Ring = ir::SumRing;
    using Sums = SlidingSums<T, guarded>;
    using Cell = typename Sums::Cell;
    static constexpr int run = Ring::run, N = Sums::lines,
                         most_taps = ir::WideWeights::most_bytes / sizeof(T);

    struct Shared {
        uint4 ring[ring_bytes / Ring::cell_bytes];
        T weights[most_taps + 2 * run];
        SourceRow rows[ir::SumRing::most_taps_down + 2 * run];
    };

    static __forceinline__ Shared& shared() {
        __shared__ Shared memory;
        return memory;
    }

    __forceinline__ T number(int index) const { return weight_at<T>(a.weights, index); }
    __forceinline__ int first_down() const { return (a.grid.width + run - 1) / run * run; }

    /// Of a stride. A warp's are neighbours, so whole warps are idle where few are needed.
    static __forceinline__ u32 own_element(int e) {
        return (threadIdx.x / 32 * N + e) * 32 + threadIdx.x % 32;
    }

    __forceinline__ RingLine<Cell> line(u32 index, u32 runs_on = 0) const {
        const u32 runs = a.ring.runs();
        return {shared().ring + index * a.ring.pitch, place_in_ring(first_run_ + runs_on, runs), runs};
    }

    /// The cell of the rows from `part * N` on. The pixel counts from the first that the stride needs.
    __forceinline__ T* cell_of(u32 pixel, u32 channel, int part) const {
        uint4* const first = line(channel).run_cells(pixel) + pixel % run;
        return reinterpret_cast<T*>(first + part * (a.channels.divisor * a.ring.pitch));
    }

    /// As many pixels as a stride has, from `first` on, for the stride that has `done` pixels before it.
    __forceinline__ void sum_columns(int done, int first) const {
        const int needed = pixels_ + a.grid.width - 1 - max(done, 0);
        const u32 count = max(min(needed, first + a.ring.stride_runs * run), 0);
        u32 indices[N];
        u32 is_blank = 0;
        bool is_needed = false, is_inner = true;
#pragma unroll
        for (int e = 0; e < N; ++e) {
            const u32 apart = a.channels.quotient(own_element(e));
            const int x = shown_index(a.grid.border_x, left_ + max(done, 0) - a.grid.left + first + apart,
                                      a.source.width);
            indices[e] = (max(x, 0) - apart) * a.channels.divisor + own_element(e);
            is_inner &= indices[e] == indices[0] + 32 * e;
            is_blank |= (x < 0) << e;
            is_needed |= first + apart < count;
        }
        if (__ballot_sync(~0U, is_needed) == 0) return;
        const auto sum = [&](const auto& columns) {
            return Sums(columns, shared().weights + first_down(), a.grid.height,
                        number(ir::WideWeights::gain_down));
        };
        const Sums down = __all_sync(~0U, is_inner)
                              ? sum(SourceColumns<Source, T, N, true>{shared().rows, indices})
                              : sum(SourceColumns<Source, T, N, false>{shared().rows, indices});
#pragma unroll
        for (int e = 0; e < N; ++e) {
            const u32 apart = a.channels.quotient(own_element(e));
            if (first + apart >= count) continue;
#pragma unroll
            for (int part = 0; part < run / N; ++part) {
                T* cell = cell_of(first + apart, own_element(e) - apart * a.channels.divisor, part);
                cuda::write<Ring::cell_bytes>(
                    cell, from_elements<T, N>([&](int row) { return down.sums[part * N + row][e]; }));
                if (is_blank >> e & 1) cuda::write<Ring::cell_bytes>(cell, Cell{});
            }
        }
    }

    /// The results take the place of the column sums that no later stride needs.
    __forceinline__ void sum_along_lines() const {
        const u32 index = a.stride_runs.quotient(threadIdx.x),
                  own_run = threadIdx.x - index * a.ring.stride_runs;
        const RingLine<Cell> own = line(min(index, a.ring.lines - 1), own_run);
        const Sums across(own, shared().weights, a.grid.width, number(ir::WideWeights::gain_across));
        __syncthreads();
        if (index >= a.ring.lines) return;
#pragma unroll
        for (int p = 0; p < run; ++p) {
            cuda::write<Ring::cell_bytes>(reinterpret_cast<T*>(own.run_cells(0) + p),
                                          from_elements<T, N>([&](int row) { return across.sums[p][row]; }));
        }
    }

    __forceinline__ void store_stride(int done) const {
        const u32 count = min(pixels_ - done, a.ring.stride_runs * run);
        Cell cells[N][run / N];
        bool is_inside[N];
#pragma unroll
        for (int e = 0; e < N; ++e) {
            const u32 pixel = a.channels.quotient(own_element(e));
            is_inside[e] = pixel < count;
#pragma unroll
            for (int part = 0; part < run / N; ++part)
                cells[e][part] = read<T, N, Ring::cell_bytes>(
                    cell_of(min(pixel, count - 1), own_element(e) - pixel * a.channels.divisor, part));
        }
        const T scale = number(ir::WideWeights::scale);
        const T area = is_real<Result> || is_short_float<Result> ? number(ir::WideWeights::count) : 0;
        u8* row = reinterpret_cast<u8*>(
            address<Result>(a.target, (left_ + done) * a.channels.divisor + own_element(0), top_));
#pragma unroll
        for (int y = 0; y < run; ++y, row += a.target.step) {
            if (top_ + y == a.target.height) return;
#pragma unroll
            for (int e = 0; e < N; ++e) {
                const auto result = from_elements<T, 1>(
                    [&](int) { return ir::scaled_sum(cells[e][y / N][y % N], scale, area); });
                if (is_inside[e])
                    cuda::write<sizeof(Result)>(reinterpret_cast<Result*>(row) + 32 * e,
                                                convert<Result>(result));
            }
        }
    }

    const WideFilterArguments& a;
    int left_;
    int top_;
    int pixels_;
    u32 first_run_ = 0;  ///< In the ring, of the first pixel that the stride needs.
};

template <class Source, class T, class Result, int ring_bytes, bool guarded = false>
__forceinline__ void wide_filter(const WideFilterArguments& a) {
    WideFilterBand<Source, T, Result, guarded, ring_bytes> band(a);
    await_previous_kernel();
    band.write();
}

/// A kernel of its own, as the guards need more registers.
template <class Source, class T, class Result, int ring_bytes>
__forceinline__ void guarded_wide_filter(const WideFilterArguments& a) {
    wide_filter<Source, T, Result, ring_bytes, true>(a);
}

}  // namespace pixfuse::cuda
