#pragma once

#include "cuda/device/fixed_taps.cuh"
#include "cuda/device/scaled_taps.cuh"

namespace pixfuse::cuda {

/// Resizes the P columns from x on, where `follow` sends them, a row at a time. `taps_down(y)` gives what
/// `row` takes, and may be shuffled between lanes. If it `walks`, its whole warp takes the same rows, and may
/// ask for those above `end_of_dense_rows` early: for the first few by `prefetch(y)`.
template <unsigned form_bits, class T, int P, int C, bool walks, class Source>
using ResizedColumns =
    Either<ir::ResizeForm::unpack(form_bits).across == ir::Sampling::nearest,
           NearestColumns<T, P, C, walks, Source>,
           Either<ir::ResizeForm::unpack(form_bits).across == ir::Sampling::unchanged,
                  UnchangedColumns<form_bits, T, P, C, walks, Source>,
                  Either<ir::ResizeForm::unpack(form_bits).has_fixed_taps(),
                         FixedTapColumns<form_bits, T, P, C, walks, Source>,
                         Either<ir::ResizeForm::unpack(form_bits).down == ir::Sampling::unchanged,
                                UnchangedRows<form_bits, T, P, C, walks, Source>,
                                ScaledTapColumns<form_bits, T, P, C, walks, Source>>>>>;

/// P pixels of one row.
template <unsigned form_bits, class T, int P, int C, class Source, class Follow>
__forceinline__ Vec<T, P * C> resize(const Source& source, const u32* payload, int x, int y, Follow follow) {
    ResizedColumns<form_bits, T, P, C, false, Source> columns(source, payload, x, follow);
    return columns.row(columns.taps_down(follow(ir::Run{x, x, y, true}).y));
}

/// A resize of a swath of up to 32 rows. Each lane works out the taps of one of them.
template <unsigned form_bits, class T, int P, int C, class Source>
struct ResizeSwath {
    using Columns = ResizedColumns<form_bits, T, P, C, true, Source>;
    using Down = decltype(static_cast<Columns*>(nullptr)->taps_down(0));

    Columns columns;
    Words<Down> of_lane;

    template <class Follow>
    __forceinline__ ResizeSwath(const Source& source, const u32* payload, int x, int top, int rows,
                                Follow follow)
        : columns(source, payload, x, follow) {
        const Down own =
            columns.taps_down(follow(ir::Run{x, x, top + static_cast<int>(threadIdx.x % 32), true}).y);
        of_lane = Words<Down>::of(own);
        const int first = max(__shfl_sync(~0U, own.first, 0), 0);
        const int end = __shfl_sync(~0U, own.first + own.count, rows - 1);
        if (ir::ResizeForm::unpack(form_bits).has_fixed_taps() && end - first > rows * own.count) return;
        columns.end_of_dense_rows = min(end, size_along(payload, 1));
#pragma unroll
        for (int y = 0; y < rows_ahead; ++y) {
            if (first + y < columns.end_of_dense_rows) columns.prefetch(first + y);
        }
    }

    __forceinline__ Vec<T, P * C> row(int index) {
        Words<Down> down;
#pragma unroll
        for (int i = 0; i < down.count; ++i) down.word[i] = __shfl_sync(~0U, of_lane.word[i], index);
        return columns.row(down.totals());
    }
};

/// Of a resize with fixed taps.
template <ir::Sampling sampling, class T>
__forceinline__ int middle_tap(const u32* payload, int axis, int index) {
    const int size = size_along(payload, axis);
    if constexpr (sampling == ir::Sampling::nearest) {
        return ir::nearest_index(index, scale_along(payload, axis), size);
    } else {
        const int first = resize_taps<sampling, T>(payload, axis, index).first;
        return min(max(first + (ir::taps_of(sampling) - 1) / 2, 0), size - 1);
    }
}

/// position / scale, to about 1, for a scale of 1 or more. A second step mends the rounding of the first.
__forceinline__ int index_near(int position, ir::Scale scale) {
    using R = ir::Ruler<f32>;
    const f32 reciprocal = 1 / scale.value<f32>();
    const int rough = static_cast<int>(position * reciprocal);
    return rough + __float2int_rn(R::real(position * R::pixel - R::halves(2U * rough, scale)) * reciprocal);
}

/// A bit for each of a swath's rows from `top` on that a shrinking resize reads, by its one or two taps.
template <unsigned form_bits, class T>
__forceinline__ u32 rows_with_taps(const u32* payload, int top) {
    constexpr ir::Sampling sampling = ir::ResizeForm::unpack(form_bits).down;
    const int index = max(index_near(top, scale_along(payload, 1)) - 3, 0) + threadIdx.x % 32;
    // From the row before the swath.
    const u32 row = middle_tap<sampling, T>(payload, 1, index) - top + 1;
    u32 rows = row < 32 ? (sampling == ir::Sampling::nearest ? 1U : 3U) << row >> 1 : 0;
#pragma unroll
    for (int apart = 16; apart > 0; apart /= 2) rows |= __shfl_xor_sync(~0U, rows, apart);
    return __shfl_sync(~0U, rows, 0);
}

/// Calls `visit(x, y)` for each pixel of a shrunken `result` whose middle taps lie in the tile.
template <class Body, unsigned form_bits, class T, class Visit>
__forceinline__ void for_each_resized(const Tile& tile, const u32* payload, const Plane& result,
                                      Visit visit) {
    constexpr ir::Sampling sampling = ir::ResizeForm::unpack(form_bits).across;
    const int lane = threadIdx.x % 32;
    const int left = tile.left + Body::margin_lanes * Body::pixels;
    // Each quarter of the warp looks for one end of the pixels, near where the scale puts it.
    const int axis = lane / 16;
    const bool is_end = lane % 16 >= 8;
    const int edge = axis == 0 ? left + (is_end ? (32 - 2 * Body::margin_lanes) * Body::pixels : 0)
                               : (is_end ? tile.bottom : tile.top);
    const int size = axis == 0 ? result.width : result.height;
    const int guess = min(index_near(edge, scale_along(payload, axis)), size) - 3;
    const int index = guess + lane % 8;
    const u32 earlier = __ballot_sync(
        ~0U, index < 0 || (index < size && middle_tap<sampling, T>(payload, axis, index) < edge));
    const int found = guess + __popc(earlier >> lane / 8 * 8 & 0xFF);
    const int first_x = __shfl_sync(~0U, found, 0), end_x = __shfl_sync(~0U, found, 8);
    const int first_y = __shfl_sync(~0U, found, 16), end_y = __shfl_sync(~0U, found, 24);
#pragma unroll 1
    for (int x = first_x + lane; x < end_x; x += 64) {
#pragma unroll 1
        for (int y = first_y + threadIdx.x / 32; y < end_y; y += Body::threads / 32) {
            // Two pixels share the row's taps.
            visit(x, y);
            if (x + 32 < end_x) visit(x + 32, y);
        }
    }
}

}  // namespace pixfuse::cuda
