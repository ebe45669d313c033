#pragma once

#include "cuda/device/tiles.cuh"
#include "ir/shared/stencils.hpp"

// A Source computes its pixels, so whatever feeds a resize is part of its kernel. It has `at<P, access>(x,
// y)`, `prefetch(x, y)`, and `reads_runs` if several neighbours cost it less than one after another.
namespace pixfuse::cuda {

/// A Source from a function of x and y.
template <class Sample>
struct PixelByPixel {
    static constexpr bool reads_runs = false, widens_bytes = false;
    Sample sample;

    template <int, Access>
    __forceinline__ auto at(int x, int y) const {
        return sample(x, y);
    }
};

template <class Sample>
__forceinline__ PixelByPixel<Sample> pixel_by_pixel(Sample sample) {
    return {sample};
}

/// The pixels, for weights that have been multiplied by gain_of().
template <int P, Access access, class Source>
__forceinline__ auto pixels_of(const Source& source, int x, int y) {
    if constexpr (Source::widens_bytes) {
        typename Source::template Loaded<P> loaded;
        source.template load<P, access>(loaded, x, y);
        return bits_as_floats(loaded.v0);
    } else {
        return source.template at<P, access>(x, y);
    }
}

template <class Source>
constexpr f32 gain_of(int axis) {
    return !Source::widens_bytes ? 1 : axis == 0 ? gain_of_bits_across : gain_of_bits_down;
}

/// So many narrow pixels are whole words.
inline constexpr int run_pixels = 4;

/// Whether runs can cover `count` pixels from `first` on.
__forceinline__ bool fits_runs(int first, int count, int width) {
    return first >= shifted_margin &&
           first + (count + run_pixels - 1) / run_pixels * run_pixels <= width - shifted_margin;
}

/// What a pixel reads along axis 0, x, or axis 1.
template <ir::Sampling sampling, bool coarse, class T>
__forceinline__ auto resize_taps(const u32* payload, int axis, int index) {
    const f64 scale = constant_at<f64>(payload, axis)[0];
    if constexpr (ir::has_kernel_taps(sampling)) {
        return ir::kernel_taps<T>(sampling, index, scale, payload[4 + axis]);
    } else {
        return ir::resampling_taps<T>(sampling, coarse, index, scale, payload[4 + axis]);
    }
}

// Each of the three below resizes the P columns from x on, where `follow` sends them, a row at a time.
// `taps_down(y)` gives what `row` takes, and may be shuffled between lanes.

template <unsigned, class T, int P, int C>
struct NearestColumns {
    const u32* payload;
    int columns[P];

    __forceinline__ int index_of(int axis, int index) const {
        return ir::nearest_index(index, constant_at<f64>(payload, axis)[0], payload[4 + axis]);
    }

    template <class Follow>
    __forceinline__ NearestColumns(const u32* words, int x, Follow follow) : payload(words) {
#pragma unroll
        for (int p = 0; p < P; ++p) columns[p] = index_of(0, follow(ir::Run{x + p, x + p, 0, true}).first);
    }

    __forceinline__ int first_column() const { return columns[0]; }
    __forceinline__ int taps_down(int y) const { return index_of(1, y); }
    __forceinline__ int middle_tap(int axis, int index) const { return index_of(axis, index); }

    template <class Source>
    __forceinline__ Vec<T, P * C> row(const Source& source, int y) const {
        Vec<T, C> pixels[P];
#pragma unroll
        for (int p = 0; p < P; ++p) pixels[p] = source.template at<1, Access::elements>(columns[p], y);
        return from_lanes<T, P * C>([&](int i) { return lane(pixels[i / C], i % C); });
    }
};

/// It keeps the sums along the source's rows, which the next row of the result may share.
template <unsigned form_bits, class T, int P, int C>
struct FixedTapColumns {
    static constexpr ir::Sampling sampling = ir::ResizeForm::unpack(form_bits).across;
    static constexpr int count = ir::taps_of(sampling);
    using Blend = ir::Blend<T, ir::ResizeForm::unpack(form_bits).guarded>;

    struct Taps {
        int first;
        T weights[count];
    };

    const u32* payload;
    Taps across[P];
    bool is_inner = true;
    T kept[count][P * C] = {};
    int first_kept = -2 * count;

    __forceinline__ Taps taps_at(int axis, int index) const {
        const auto found =
            resize_taps<sampling, ir::ResizeForm::unpack(form_bits).coarse, T>(payload, axis, index);
        Taps taps{found.first};
#pragma unroll
        for (int tap = 0; tap < count; ++tap) taps.weights[tap] = found.weight(tap);
        return taps;
    }
    __forceinline__ int index_of(int axis, const Taps& taps, int tap) const {
        return ir::KernelTaps<T>{sampling, static_cast<int>(payload[4 + axis]), taps.first}.index(tap);
    }

    template <class Follow>
    __forceinline__ FixedTapColumns(const u32* words, int x, Follow follow) : payload(words) {
#pragma unroll
        for (int p = 0; p < P; ++p) {
            across[p] = taps_at(0, follow(ir::Run{x + p, x + p, 0, true}).first);
            is_inner &= fits_runs(across[p].first, count, payload[4]);
        }
    }

    __forceinline__ int first_column() const {
        return min(max(across[0].first, 0), static_cast<int>(payload[4]) - 1);
    }
    __forceinline__ Taps taps_down(int y) const { return taps_at(1, y); }
    __forceinline__ int middle_tap(int axis, int index) const {
        return min(max(taps_at(axis, index).first + (count - 1) / 2, 0),
                   static_cast<int>(payload[4 + axis]) - 1);
    }

    template <class Source>
    __forceinline__ void sum_along(const Source& source, int y, T (&row)[P * C]) const {
        Blend sums[P * C];
        if (Source::reads_runs && is_inner) {
            if constexpr (Source::reads_runs) {
                constexpr int length = (count + run_pixels - 1) / run_pixels * run_pixels;
#pragma unroll
                for (int p = 0; p < P; ++p) {
                    const auto run = pixels_of<length, Access::shifted>(source, across[p].first, y);
#pragma unroll
                    for (int i = 0; i < count * C; ++i)
                        sums[p * C + i % C].add(across[p].weights[i / C] * gain_of<Source>(0), run[i]);
                }
            }
        } else {
#pragma unroll
            for (int i = 0; i < P * count; ++i) {
                Taps taps = across[i / count];
                // Or these indices would be worked out ahead of the loop, and take registers from all
                // threads.
                if constexpr (Source::reads_runs)
                    taps.first = computed_here(Vec<s32, 1>{{0U + taps.first}})[0];
                const auto pixel = pixels_of<1, Access::elements>(source, index_of(0, taps, i % count), y);
#pragma unroll
                for (int c = 0; c < C; ++c)
                    sums[i / count * C + c].add(taps.weights[i % count] * gain_of<Source>(0), pixel[c]);
            }
        }
#pragma unroll
        for (int e = 0; e < P * C; ++e) row[e] = sums[e].result(gain_of<Source>(0));
    }

    template <class Source>
    __forceinline__ Vec<T, P * C> row(const Source& source, const Taps& down) {
        const int missing = min(static_cast<u32>(down.first - first_kept), static_cast<u32>(count));
        first_kept = down.first;
#pragma unroll 1
        for (int tap = count - missing; tap < count; ++tap) {
#pragma unroll
            for (int i = 0; i < (count - 1) * P * C; ++i)
                kept[i / (P * C)][i % (P * C)] = kept[i / (P * C) + 1][i % (P * C)];
            sum_along(source, index_of(1, down, tap), kept[count - 1]);
        }
        return from_elements<T, P * C>([&](int e) {
            Blend sum;
#pragma unroll
            for (int tap = 0; tap < count; ++tap)
                sum.add(down.weights[tap] * gain_of<Source>(1), kept[tap][e]);
            return sum.result(gain_of<Source>(1));
        });
    }
};

/// For taps whose count depends on the scale. Taps past the last get a weight of 0, which changes no sum.
template <unsigned form_bits, class T, int P, int C>
struct ScaledTapColumns {
    static constexpr ir::ResizeForm form() { return ir::ResizeForm::unpack(form_bits); }
    static constexpr int rows_at_once = form().down == ir::Sampling::unchanged     ? 1
                                        : form().across == ir::Sampling::unchanged ? 4
                                                                                   : 2;
    using Blend = ir::Blend<T, form().guarded>;
    using Across = decltype(resize_taps<form().across, false, T>(nullptr, 0, 0));

    const u32* payload;
    Across across[P] = {};

    template <class Follow>
    __forceinline__ ScaledTapColumns(const u32* words, int x, Follow follow) : payload(words) {
#pragma unroll
        for (int p = 0; p < P; ++p)
            across[p] = resize_taps<form().across, false, T>(payload, 0,
                                                             follow(ir::Run{x + p, x + p, 0, true}).first);
    }

    __forceinline__ int taps_down(int y) const { return y; }

    template <int length, Access access, class Source>
    static __forceinline__ void sum_along(const Source& source, const Across& taps,
                                          const int (&rows)[rows_at_once],
                                          Grid<Blend, rows_at_once, C>& sums) {
#pragma unroll 1
        for (int first = 0; first < taps.count; first += length) {
#pragma unroll
            for (int j = 0; j < rows_at_once; ++j) {
                const auto run = pixels_of<length, access>(source, taps.index(first), rows[j]);
#pragma unroll
                for (int i = 0; i < length; ++i) {
                    const T weight =
                        i == 0 || first + i < taps.count ? taps.weight(first + i) * gain_of<Source>(0) : 0;
#pragma unroll
                    for (int c = 0; c < C; ++c) sums[j][c].add(weight, run[i * C + c]);
                }
            }
        }
    }

    template <class Source, class Down>
    __forceinline__ Vec<T, C> pixel(const Source& source, const Across& taps, const Down& down) const {
        constexpr bool by_runs = Source::reads_runs && form().across != ir::Sampling::unchanged;
        Blend sums[C];
#pragma unroll 1
        for (int first = 0; first < down.count; first += rows_at_once) {
            int rows[rows_at_once];
#pragma unroll
            for (int j = 0; j < rows_at_once; ++j) rows[j] = down.index(min(first + j, down.count - 1));
            Grid<Blend, rows_at_once, C> along;
            if (by_runs && fits_runs(taps.first, taps.count, payload[4])) {
                sum_along<by_runs ? run_pixels : 1, Access::shifted>(source, taps, rows, along);
            } else {
                sum_along<1, Access::elements>(source, taps, rows, along);
            }
#pragma unroll
            for (int j = 0; j < rows_at_once; ++j) {
                const T weight =
                    j == 0 || first + j < down.count ? down.weight(first + j) * gain_of<Source>(1) : 0;
#pragma unroll
                for (int c = 0; c < C; ++c) sums[c].add(weight, along[j][c].result(gain_of<Source>(0)));
            }
        }
        return from_elements<T, C>([&](int c) { return sums[c].result(gain_of<Source>(1)); });
    }

    template <class Source>
    __forceinline__ Vec<T, P * C> row(const Source& source, int y) const {
        const auto down = resize_taps<form().down, false, T>(payload, 1, y);
        Vec<T, C> pixels[P];
#pragma unroll
        for (int p = 0; p < P; ++p) pixels[p] = pixel(source, across[p], down);
        return from_lanes<T, P * C>([&](int i) { return lane(pixels[i / C], i % C); });
    }
};

template <unsigned form_bits, class T, int P, int C>
using ResizedColumns =
    Either<ir::ResizeForm::unpack(form_bits).across == ir::Sampling::nearest,
           NearestColumns<form_bits, T, P, C>,
           Either<ir::ResizeForm::unpack(form_bits).has_fixed_taps(), FixedTapColumns<form_bits, T, P, C>,
                  ScaledTapColumns<form_bits, T, P, C>>>;

/// P pixels of one row.
template <unsigned form_bits, class T, int P, int C, class Source, class Follow>
__forceinline__ Vec<T, P * C> resize(const Source& source, const u32* payload, int x, int y, Follow follow) {
    ResizedColumns<form_bits, T, P, C> columns(payload, x, follow);
    return columns.row(source, columns.taps_down(follow(ir::Run{x, x, y, true}).y));
}

/// A resize of a swath of up to 32 rows. Each lane works out the taps of one of them.
template <unsigned form_bits, class T, int P, int C>
struct ResizeSwath {
    using Columns = ResizedColumns<form_bits, T, P, C>;
    using Down = decltype(static_cast<Columns*>(nullptr)->taps_down(0));

    Columns columns;
    Words<Down> of_lane;

    template <class Follow>
    __forceinline__ ResizeSwath(const u32* payload, int x, int top, Follow follow)
        : columns(payload, x, follow),
          of_lane(Words<Down>::of(
              columns.taps_down(follow(ir::Run{x, x, top + static_cast<int>(threadIdx.x % 32), true}).y))) {}

    /// The rows are read one after another, so they are asked for now, if the swath reads all in their range.
    template <class Source>
    __forceinline__ void prefetch(const Source& source, int rows) const {
        if constexpr (ir::ResizeForm::unpack(form_bits).has_fixed_taps()) {
            constexpr int taps = ir::taps_of(ir::ResizeForm::unpack(form_bits).down);
            // The taps of a row begin with its first.
            const int top = __shfl_sync(~0U, of_lane.word[0], 0);
            const int bottom = __shfl_sync(~0U, of_lane.word[0], rows - 1) + taps;
            if (bottom - top > rows * taps) return;
#pragma unroll 1
            for (int y = max(top, 0); y < min(bottom, static_cast<int>(columns.payload[5])); ++y)
                source.prefetch(columns.first_column(), y);
        }
    }

    template <class Source>
    __forceinline__ Vec<T, P * C> row(const Source& source, int index) {
        Words<Down> down;
#pragma unroll
        for (int i = 0; i < down.count; ++i) down.word[i] = __shfl_sync(~0U, of_lane.word[i], index);
        return columns.row(source, down.totals());
    }
};

/// Calls `visit(x, y)` for each pixel of a shrunken `result` whose middle taps lie in the tile.
template <class Body, unsigned form_bits, class T, class Visit>
__forceinline__ void for_each_resized(const Tile& tile, const u32* payload, const Plane& result,
                                      Visit visit) {
    const ResizedColumns<form_bits, T, 1, 1> taps(payload, 0, [](ir::Run run) { return run; });
    const int lane = threadIdx.x % 32;
    const int left = tile.left + Body::margin_lanes * Body::pixels;
    // Each quarter of the warp looks for one end of the pixels, near where the scale puts it.
    const int axis = lane / 16;
    const bool is_end = lane % 16 >= 8;
    const int edge = axis == 0 ? left + (is_end ? (32 - 2 * Body::margin_lanes) * Body::pixels : 0)
                               : (is_end ? tile.bottom : tile.top);
    const int size = axis == 0 ? result.width : result.height;
    const int guess =
        static_cast<int>(fmin(edge / constant_at<f64>(payload, axis)[0], static_cast<f64>(size))) - 3;
    const int index = guess + lane % 8;
    const u32 earlier =
        __ballot_sync(~0U, index < 0 || (index < size && taps.middle_tap(axis, index) < edge));
    const int found = guess + __popc(earlier >> lane / 8 * 8 & 0xFF);
    const int first_x = __shfl_sync(~0U, found, 0), end_x = __shfl_sync(~0U, found, 8);
    const int first_y = __shfl_sync(~0U, found, 16), end_y = __shfl_sync(~0U, found, 24);
#pragma unroll 1
    for (int x = first_x + lane; x < end_x; x += 32) {
#pragma unroll 1
        for (int y = first_y + threadIdx.x / 32; y < end_y; y += Body::threads / 32) visit(x, y);
    }
}

}  // namespace pixfuse::cuda
