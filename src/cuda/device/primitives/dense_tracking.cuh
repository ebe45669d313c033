#pragma once

#include "cuda/device/primitives/tracking.cuh"

// track_windows for every pixel of one channel. A thread tracks a pixel.
namespace pixfuse::cuda {

/// The earlier frame under all the windows of a block.
struct WindowTile {
    static constexpr int columns = TrackArguments::dense_columns + TrackArguments::most_dense_side - 1;
    static constexpr int rows = TrackArguments::dense_rows + TrackArguments::most_dense_side - 1;
    struct alignas(8) Slope {
        float x;
        float y;
    };

    template <class T>
    __forceinline__ void fill(const Plane& frame, const ir::Tracking& tracking, int left, int top) {
        const int across = TrackArguments::dense_columns + tracking.width - 1;
        const int count = across * (TrackArguments::dense_rows + tracking.height - 1);
        const ir::Corner corner{left - tracking.width / 2,
                                top - tracking.height / 2,
                                {tracking.width % 2 == 0 ? 0.5F : 0, tracking.height % 2 == 0 ? 0.5F : 0}};
        for (int index = threadIdx.x; index < count; index += primitive_threads) {
            const int x = index % across, y = index / across;
            float at[4][4];
#pragma unroll
            for (int i = 0; i < 16; ++i) {
                at[i % 4][i / 4] =
                    *pixel_address<T, 1>(frame, ir::mirrored(corner.x + x + i % 4 - 1, frame.width),
                                         ir::mirrored(corner.y + y + i / 4 - 1, frame.height));
            }
            Slope near[4];
#pragma unroll
            for (int n = 0; n < 4; ++n) {
                const int i = n % 2, j = n / 2;
                const auto across = [&](int line) { return at[i + 2][j + line] - at[i][j + line]; };
                const auto down = [&](int line) { return at[i + line][j + 2] - at[i + line][j]; };
                const Slope inside{ir::scharr_slope(across(0), across(1), across(2)),
                                   ir::scharr_slope(down(0), down(1), down(2))};
                const bool is_inside = static_cast<u32>(corner.x + x + i) < frame.width &&
                                       static_cast<u32>(corner.y + y + j) < frame.height;
                near[n] = is_inside ? inside : Slope{};
            }
            values[y][x] = corner.blend(at[1][1], at[2][1], at[1][2], at[2][2]);
            slopes[y][x] = {corner.blend(near[0].x, near[1].x, near[2].x, near[3].x),
                            corner.blend(near[0].y, near[1].y, near[2].y, near[3].y)};
        }
    }

    Slope slopes[rows][columns];
    float values[rows][columns];
};

/// A pixel's window. Its pull is linear in the later frame, so between whole pixels it is a blend of
/// the pulls at them. Those at the nine nearest serve most rounds of a level.
template <class T>
class PixelWindow {
public:
    __forceinline__ PixelWindow(const TrackArguments& arguments, const WindowTile& tile, int x, int y)
        : a(arguments),
          tile_(tile),
          x_(x),
          y_(y),
          middle_(tile.values[y + a.tracking.height / 2][x + a.tracking.width / 2]) {}

    __forceinline__ ir::Texture take() {
        ir::Texture sums;
        for (int i = x_; i < x_ + a.tracking.width; ++i) {
#pragma unroll 4
            for (int j = y_; j < y_ + a.tracking.height; ++j) {
                const auto [x, y] = tile_.slopes[j][i];
                sums = {fma(x, x, sums.xx), fma(x, y, sums.xy), fma(y, y, sums.yy)};
                add(own_, tile_.slopes[j][i], tile_.values[j][i] - middle_);
            }
        }
        return sums;
    }

    /// The whole warp calls it. Where few lanes need other sums, it works them out together, unless they must
    /// add up in the order of take().
    __forceinline__ void come_near(ir::Corner corner, bool is_wanted, bool in_order) {
        const bool is_far =
            is_wanted && (static_cast<u32>(corner.x) - left_ > 1 || static_cast<u32>(corner.y) - top_ > 1);
        if (is_far) {
            left_ = corner.x - (corner.part.x < 0.5F ? 1 : 0);
            top_ = corner.y - (corner.part.y < 0.5F ? 1 : 0);
        }
        constexpr int few_lanes = 8;
        u32 far = __ballot_sync(~0U, is_far);
        if (in_order || __popc(far) > few_lanes) return correlate_each(is_far);
        for (; far != 0; far &= far - 1) correlate_for(__ffs(far) - 1);
    }

    __forceinline__ ir::Offset pull(ir::Corner corner) const {
        const bool is_right = corner.x != left_, is_below = corner.y != top_;
        const auto blend = [&](float ir::Offset::*axis) {
            const auto at = [&](int i, int j) {
                const auto in_row = [&](int row) {
                    return is_right ? sums_[row][i + 1].*axis : sums_[row][i].*axis;
                };
                return own_.*axis - (is_below ? in_row(j + 1) : in_row(j));
            };
            return corner.blend(at(0, 0), at(1, 0), at(0, 1), at(1, 1));
        };
        return {blend(&ir::Offset::x), blend(&ir::Offset::y)};
    }

private:
    __forceinline__ const Plane& later() const { return a.frames[0][1]; }

    static __forceinline__ void add(ir::Offset& sum, WindowTile::Slope slope, float value) {
        sum = {fma(slope.x, value, sum.x), fma(slope.y, value, sum.y)};
    }

    /// Three pixels from column x on, less `middle`.
    __forceinline__ void read_row(float (&row)[3], int x, int y, float middle) const {
        const T* first = pixel_address<T, 1>(later(), 0, ir::mirrored(y, later().height));
#pragma unroll
        for (int k = 0; k < 3; ++k)
            row[k] = static_cast<float>(first[static_cast<u32>(ir::mirrored(x + k, later().width))]) - middle;
    }

    __forceinline__ void correlate_for(int lane) {
        static_assert(TrackArguments::dense_columns == 32);
        const int left = __shfl_sync(~0U, static_cast<u32>(left_), lane),
                  top = __shfl_sync(~0U, static_cast<u32>(top_), lane);
        const float middle = __uint_as_float(__shfl_sync(~0U, __float_as_uint(middle_), lane));
        ir::Offset sums[9] = {};
#pragma unroll 2
        for (u32 cell = x_; cell < a.tracking.width * a.tracking.height; cell += 32) {
            const int i = cell % a.tracking.width, j = cell / a.tracking.width;
#pragma unroll
            for (int row = 0; row < 3; ++row) {
                float pixels[3];
                read_row(pixels, left + i, top + j + row, middle);
#pragma unroll
                for (int k = 0; k < 3; ++k) add(sums[3 * row + k], tile_.slopes[y_ + j][lane + i], pixels[k]);
            }
        }
#pragma unroll
        for (int n = 0; n < 9; ++n) {
            const ir::Offset total{warp_total(sums[n].x), warp_total(sums[n].y)};
            if (x_ == lane) sums_[n / 3][n % 3] = total;
        }
    }

    __forceinline__ void correlate_each(bool is_far) {
        const bool is_inside = left_ >= 0 && left_ + a.tracking.width + 2 <= later().width && top_ >= 0 &&
                               top_ + a.tracking.height + 2 <= later().height;
        const bool are_inside = __all_sync(~0U, is_inside || !is_far);
        if (is_far) are_inside ? correlate<true>() : correlate<false>();
    }

    template <bool is_inside>
    __forceinline__ void correlate() {
#pragma unroll
        for (int n = 0; n < 9; ++n) sums_[n / 3][n % 3] = {};
#pragma unroll 1
        for (int i = 0; i < a.tracking.width; ++i) {
            float pixels[3][3];
            const u8* next =
                is_inside ? reinterpret_cast<const u8*>(address<T>(later(), left_ + i, top_)) : nullptr;
            const auto read_next = [&](float(&row)[3], int j) {
                if (!is_inside) return read_row(row, left_ + i, top_ + j, middle_);
#pragma unroll
                for (int k = 0; k < 3; ++k)
                    row[k] = static_cast<float>(reinterpret_cast<const T*>(next)[k]) - middle_;
                next += later().step;
            };
            read_next(pixels[1], 0);
            read_next(pixels[2], 1);
#pragma unroll 3
            for (int j = 0; j < a.tracking.height; ++j) {
#pragma unroll
                for (int n = 0; n < 6; ++n) pixels[n / 3][n % 3] = pixels[n / 3 + 1][n % 3];
                read_next(pixels[2], j + 2);
#pragma unroll
                for (int n = 0; n < 9; ++n)
                    add(sums_[n / 3][n % 3], tile_.slopes[y_ + j][x_ + i], pixels[n / 3][n % 3]);
            }
        }
    }

    const TrackArguments& a;
    const WindowTile& tile_;
    int x_;  ///< Of the window in the tile.
    int y_;
    float middle_;             ///< Pixels count from this, so that little cancels.
    ir::Offset own_{};         ///< The sum of the slopes times the earlier frame.
    ir::Offset sums_[3][3]{};  ///< And times the later one, with the window's corner at (left_, top_) and on.
    int left_ = -(1 << 30);
    int top_ = 0;
};

template <class T>
__forceinline__ void track_pixels(const TrackArguments& a) {
    constexpr int columns = TrackArguments::dense_columns;
    __shared__ WindowTile tile;
    const u32 across = (a.results.width - 1) / columns + 1;
    const int left = blockIdx.x % across * columns, top = blockIdx.x / across * TrackArguments::dense_rows;
    await_previous_kernel();
    tile.fill<T>(a.frames[0][0], a.tracking, left, top);
    __syncthreads();
    const int x = left + threadIdx.x % columns, y = top + threadIdx.x / columns;
    if (y >= a.results.height) return;
    const ir::Offset given = *address<ir::Offset>(a.guesses, min(x, a.results.width - 1), y);
    const ir::Offset guess{given.x * a.tracking.shift_scale, given.y * a.tracking.shift_scale};
    const ir::Offset size{static_cast<float>(a.results.width), static_cast<float>(a.results.height)};

    // As ir::Tracking::follow_on(), but lanes that are done stay to help the others.
    PixelWindow<T> window(a, tile, x - left, y - top);
    ir::Stepper stepper(window.take(), a.tracking.least_texture);
    ir::Offset shift = guess;
    const auto target = [&] {
        return ir::Offset{static_cast<float>(x) + shift.x, static_cast<float>(y) + shift.y};
    };
    bool is_moving = x < a.results.width && stepper.has_texture;
    for (int round = 0; round < a.tracking.iterations; ++round) {
        is_moving = is_moving && a.tracking.can_reach(target(), size);
        if (__ballot_sync(~0U, is_moving) == 0) break;
        const ir::Corner corner = a.tracking.corner_of(is_moving ? target() : ir::Offset{});
        // In the same order, equal frames pull by exactly 0.
        window.come_near(corner, is_moving, round == 0);
        if (is_moving) is_moving = stepper.move(shift, window.pull(corner));
    }
    if (x < a.results.width)
        *address<ir::Offset>(a.results, x, y) = ir::can_track(target(), size) ? shift : guess;
}

}  // namespace pixfuse::cuda
