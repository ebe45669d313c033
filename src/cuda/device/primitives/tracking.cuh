#pragma once

#include "cuda/device/primitives/block.cuh"
#include "cuda/device/primitives/motion_arguments.hpp"

namespace pixfuse::cuda {

/// Every lane gets the same bits, so the warp stays together.
__forceinline__ float warp_total(float value) {
    u32 bits = __float_as_uint(value);
    for (int distance = 16; distance > 0; distance /= 2)
        bits =
            __float_as_uint(__uint_as_float(bits) + __uint_as_float(__shfl_down_sync(~0U, bits, distance)));
    return __uint_as_float(__shfl_sync(~0U, bits, 0));
}

/// A window of ir::Tracking, whose runs are dealt to a warp's lanes. Each lane keeps its first `kept`, and
/// works out any others again in each round.
template <class T, int channels, int kept, bool has_more>
class WarpWindow {
public:
    __forceinline__ explicit WarpWindow(const TrackArguments& arguments) : a(arguments) {
#pragma unroll
        for (int i = 0; i < kept; ++i) runs_[i] = run_at(32 * i);
    }

    __forceinline__ ir::Offset open(int level) {
        pair_ = a.frames[level];
        return {static_cast<float>(pair_->width), static_cast<float>(pair_->height)};
    }

    __forceinline__ ir::Texture take(ir::Corner corner) {
        origin_ = corner;
        prefetch(pair_[0]);
        prefetch(pair_[1]);
#pragma unroll
        for (int i = 0; i < kept; ++i) samples_[i] = samples_of(runs_[i]);
        ir::Texture sums;
        for_own_runs([&](Run run, const Samples& samples) {
            for_elements(run, [&](int i) {
                const ir::Offset slope = samples.slopes[i];
                sums = {fma(slope.x, slope.x, sums.xx), fma(slope.x, slope.y, sums.xy),
                        fma(slope.y, slope.y, sums.yy)};
            });
        });
        forget_pulls();
        return {warp_total(sums.xx), warp_total(sums.xy), warp_total(sums.yy)};
    }

    /// Between whole pixels the pull is a blend of those at them, which serve until the corner moves on.
    __forceinline__ ir::Offset pull(ir::Corner corner) {
        if (corner.x != pulled_x_ || corner.y != pulled_y_) pull_at_whole_pixels(corner);
        return {warp_total(corner.blend(pulls_[0].x, pulls_[1].x, pulls_[2].x, pulls_[3].x)),
                warp_total(corner.blend(pulls_[0].y, pulls_[1].y, pulls_[2].y, pulls_[3].y))};
    }

    __forceinline__ float error(ir::Corner corner) const {
        float sum = 0;
        for_own_runs([&](Run run, const Samples& samples) {
            float pixels[length + 1][2];
            read<0>(pair_[1], corner, run, pixels);
            for_elements(run, [&](int i) { sum += fabs(samples.values[i] - blend<0>(pixels, corner, i)); });
        });
        return warp_total(sum) / static_cast<float>(a.tracking.width * a.tracking.height * channels);
    }

private:
    static constexpr int length = TrackArguments::run_length;

    struct Run {
        int across;  ///< In pixels from the window's corner.
        int down;
        int channel;
        int count;  ///< Of its elements that are in the window.
    };
    struct Samples {
        float values[length];
        ir::Offset slopes[length];
    };

    /// The lane's one of the 32 from `first` on.
    __forceinline__ Run run_at(int first) const {
        const int index = first + threadIdx.x % 32;
        if (index >= a.runs) return {};
        const int column = index / channels;
        // The column is under 2^16, so this quotient is exact.
        const int band = static_cast<int>((static_cast<float>(column) + 0.5F) * (1.0F / a.tracking.width));
        return {column - band * a.tracking.width, band * length, index % channels,
                a.tracking.height - band * length};
    }

    /// The runs would wait for their rows one after another.
    __forceinline__ void prefetch(const Plane& image) const {
        const int y =
            min(max(origin_.y - 1 + min(static_cast<int>(threadIdx.x % 32), a.tracking.height + 2), 0),
                image.height - 1);
        prefetch_bytes(address<T>(image, max(origin_.x, 0) * channels, y));
        prefetch_bytes(address<T>(image, min(origin_.x + a.tracking.width, image.width - 1) * channels, y));
    }

    static __forceinline__ float widened(T element) {
        if constexpr (sizeof(T) == 1) return nearest_float(element);
        return element;
    }

    /// The pixels around a run, so far each way, and one more to the right and below.
    template <int margin>
    __forceinline__ void read(const Plane& image, ir::Corner corner, Run run,
                              float (&pixels)[length + 2 * margin + 1][2 * margin + 2]) const {
        const auto fill = [&](auto element_at) {
#pragma unroll
            for (int y = 0; y <= length + 2 * margin; ++y) {
#pragma unroll
                for (int x = 0; x < 2 * margin + 2; ++x) pixels[y][x] = widened(element_at(x, y));
            }
        };
        const int left = corner.x + run.across - margin;
        const int top = corner.y + run.down - margin;
        if (corner.x >= margin && corner.x + a.tracking.width + margin < image.width && corner.y >= margin &&
            corner.y + a.tracking.height + length + margin <= image.height) {
            const u8* first =
                reinterpret_cast<const u8*>(address<T>(image, left * channels + run.channel, top));
            fill([&](int x, int y) {
                return reinterpret_cast<const T*>(first + y * image.step)[x * channels];
            });
        } else {
            const auto column_of = [&](int x) { return ir::mirrored(left + x, image.width); };
            const Plane from_first{
                address<u8>(image, 0, 0) + sizeof(T) * (column_of(0) * channels + run.channel), image.step};
            fill([&](int x, int y) {
                const T* row = pixel_address<T, 1>(from_first, 0, ir::mirrored(top + y, image.height));
                return row[(column_of(x) - column_of(0)) * channels];
            });
        }
    }

    /// As ir::Corner::blend, for the element of a run that has read() so.
    template <int margin>
    static __forceinline__ float blend(const float (&pixels)[length + 2 * margin + 1][2 * margin + 2],
                                       ir::Corner corner, int i) {
        const auto along = [&](int y) {
            return between(pixels[y + margin][margin], pixels[y + margin][margin + 1], corner.part.x);
        };
        return between(along(i), along(i + 1), corner.part.y);
    }

    static __forceinline__ float between(float from, float to, float part) {
        return fma(part, to - from, from);
    }

    /// The slopes are blended along the rows first, with no weight for a column outside the frame.
    __forceinline__ Samples samples_of(Run run) const {
        const Plane& frame = pair_[0];
        float pixels[length + 3][4];
        read<1>(frame, origin_, run, pixels);
        const u32 column = origin_.x + run.across;
        const float own = column < frame.width ? 1 - origin_.part.x : 0;
        const float next = column + 1 < frame.width ? origin_.part.x : 0;
        const auto across = [&](int y) {
            return fma(own, pixels[y][2] - pixels[y][0], next * (pixels[y][3] - pixels[y][1]));
        };
        const auto smoothed = [&](int y) {
            const auto at = [&](int x) { return fma(own, pixels[y][x], next * pixels[y][x + 1]); };
            return ir::scharr_slope(at(0), at(1), at(2));
        };
        const auto slope = [&](int y) {
            const ir::Offset inside{ir::scharr_slope(across(y), across(y + 1), across(y + 2)),
                                    smoothed(y + 2) - smoothed(y)};
            return static_cast<u32>(origin_.y + run.down + y) < frame.height ? inside : ir::Offset{};
        };
        Samples samples;
        ir::Offset upper = slope(0);
#pragma unroll
        for (int i = 0; i < length; ++i) {
            const ir::Offset lower = slope(i + 1);
            samples.values[i] = blend<1>(pixels, origin_, i);
            samples.slopes[i] = {between(upper.x, lower.x, origin_.part.y),
                                 between(upper.y, lower.y, origin_.part.y)};
            upper = lower;
        }
        return samples;
    }

    template <class Visit>
    __forceinline__ void for_own_runs(Visit visit) const {
#pragma unroll
        for (int i = 0; i < kept; ++i) visit(runs_[i], samples_[i]);
#pragma unroll 1
        for (int first = 32 * kept; has_more && first < a.runs; first += 32)
            visit(run_at(first), samples_of(run_at(first)));
    }

    template <class Visit>
    static __forceinline__ void for_elements(Run run, Visit visit) {
#pragma unroll
        for (int i = 0; i < length; ++i) {
            if (i < run.count) visit(i);
        }
    }

    __forceinline__ void forget_pulls() {
        pulled_x_ = pulled_y_ = -(1 << 30);
#pragma unroll
        for (ir::Offset& sum : pulls_) sum = {};
    }

    __forceinline__ void pull_at_whole_pixels(ir::Corner corner) {
        forget_pulls();
        pulled_x_ = corner.x, pulled_y_ = corner.y;
        for_own_runs([&](Run run, const Samples& samples) {
            float pixels[length + 1][2];
            read<0>(pair_[1], corner, run, pixels);
            for_elements(run, [&](int i) {
                const ir::Offset slope = samples.slopes[i];
#pragma unroll
                for (int n = 0; n < 4; ++n) {
                    const float difference = samples.values[i] - pixels[i + n / 2][n % 2];
                    pulls_[n] = {fma(slope.x, difference, pulls_[n].x),
                                 fma(slope.y, difference, pulls_[n].y)};
                }
            });
        });
    }

    const TrackArguments& a;
    const Plane* pair_ = nullptr;  ///< The level's frames.
    ir::Corner origin_{};
    Run runs_[kept];
    Samples samples_[kept];
    /// The lane's share, with the corner at (pulled_x_, pulled_y_) and the next pixels.
    ir::Offset pulls_[4]{};
    int pulled_x_ = 0;
    int pulled_y_ = 0;
};

template <class T, int channels, int kept, bool has_more>
__forceinline__ void track_windows(const TrackArguments& a) {
    await_previous_kernel();
    const u32 index = blockIdx.x * (primitive_threads / 32) + warp_index();
    const u32 x = index % a.results.width;
    const u32 y = index / a.results.width;
    if (y >= a.results.height) return;
    const ir::Offset point = a.points.data != nullptr
                                 ? *address<ir::Offset>(a.points, x, y)
                                 : ir::Offset{static_cast<float>(x), static_cast<float>(y)};
    WarpWindow<T, channels, kept, has_more> window(a);
    const ir::Track track = a.tracking.follow(point, *address<ir::Offset>(a.guesses, x, y),
                                              a.points.data == nullptr, a.errors.data != nullptr, window);
    if (threadIdx.x % 32 != 0) return;
    *address<ir::Offset>(a.results, x, y) = track.result;
    if (a.found.data != nullptr) *address<u8>(a.found, x, y) = track.is_found ? 255 : 0;
    if (a.errors.data != nullptr) *address<float>(a.errors, x, y) = track.error;
}

}  // namespace pixfuse::cuda
