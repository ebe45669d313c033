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

/// As warp_total() of each, with a third of the shuffles: a lane hands half of its sums over in each round.
__forceinline__ void warp_totals(float (&values)[8]) {
#pragma unroll
    for (int half = 4; half > 0; half /= 2) {
        const bool is_upper = (threadIdx.x & 4 * half) != 0;
#pragma unroll
        for (int i = 0; i < half; ++i) {
            const float lower = values[i], upper = values[half + i];
            values[i] = (is_upper ? upper : lower) + __shfl_xor_sync(~0U, is_upper ? lower : upper, 4 * half);
        }
    }
    float total = values[0] + __shfl_xor_sync(~0U, values[0], 2);
    total += __shfl_xor_sync(~0U, total, 1);
#pragma unroll
    for (int i = 0; i < 8; ++i) values[i] = __shfl_sync(~0U, total, 4 * i);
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
        const auto add = [&](const Samples& samples) {
#pragma unroll
            for (const ir::Offset slope : samples.slopes)
                sums = {fma(slope.x, slope.x, sums.xx), fma(slope.x, slope.y, sums.xy),
                        fma(slope.y, slope.y, sums.yy)};
        };
#pragma unroll
        for (const Samples& samples : samples_) add(samples);
        for_other_runs([&](Run run) { add(samples_of(run)); });
        pulled_x_ = pulled_y_ = -(1 << 30);
        return {warp_total(sums.xx), warp_total(sums.xy), warp_total(sums.yy)};
    }

    /// Between whole pixels the pull is a blend of those at them, which serve until the corner moves on.
    __forceinline__ ir::Offset pull(ir::Corner corner) {
        if (corner.x != pulled_x_ || corner.y != pulled_y_) pull_at_whole_pixels(corner);
        return {corner.blend(pulls_[0], pulls_[1], pulls_[2], pulls_[3]),
                corner.blend(pulls_[4], pulls_[5], pulls_[6], pulls_[7])};
    }

    __forceinline__ float error(ir::Corner corner) const {
        float sum = 0;
        for_own_runs(corner, [&](Run run, const Samples& samples, const Patch<0>& pixels) {
#pragma unroll
            for (int i = 0; i < length; ++i)
                sum += i < run.count ? fabs(samples.values[i] - blend<0>(pixels, corner, i)) : 0;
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
        ir::Offset slopes[length];  ///< 0 past the window.
    };
    /// The pixels around a run, so far each way, and one more to the right and below.
    template <int margin>
    using Patch = float[length + 2 * margin + 1][2 * margin + 2];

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

    /// All runs take one branch, so that their reads are in flight together.
    template <int margin, int count>
    __forceinline__ void read(const Plane& image, ir::Corner corner, const Run* runs,
                              Patch<margin>* patches) const {
        const auto fill = [&](auto elements_of) {
#pragma unroll
            for (int i = 0; i < count; ++i) {
                const auto element_at = elements_of(corner.x + runs[i].across - margin,
                                                    corner.y + runs[i].down - margin, runs[i].channel);
#pragma unroll
                for (int y = 0; y <= length + 2 * margin; ++y) {
#pragma unroll
                    for (int x = 0; x < 2 * margin + 2; ++x) patches[i][y][x] = widened(element_at(x, y));
                }
            }
        };
        if (corner.x >= margin && corner.x + a.tracking.width + margin < image.width && corner.y >= margin &&
            corner.y + a.tracking.height + length + margin <= image.height) {
            fill([&](int left, int top, int channel) {
                const u8* first =
                    reinterpret_cast<const u8*>(address<T>(image, left * channels + channel, top));
                return [&, first](int x, int y) {
                    return reinterpret_cast<const T*>(first + y * image.step)[x * channels];
                };
            });
        } else {
            fill([&](int left, int top, int channel) {
                const int first = ir::mirrored(left, image.width);
                const Plane from_first{address<u8>(image, 0, 0) + sizeof(T) * (first * channels + channel),
                                       image.step};
                return [=, &image](int x, int y) {
                    const T* row = pixel_address<T, 1>(from_first, 0, ir::mirrored(top + y, image.height));
                    return row[(ir::mirrored(left + x, image.width) - first) * channels];
                };
            });
        }
    }

    /// As ir::Corner::blend, for the element of a run that has read() so.
    template <int margin>
    static __forceinline__ float blend(const Patch<margin>& pixels, ir::Corner corner, int i) {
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
        Patch<1> pixels;
        read<1, 1>(frame, origin_, &run, &pixels);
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
            const ir::Offset blended{between(upper.x, lower.x, origin_.part.y),
                                     between(upper.y, lower.y, origin_.part.y)};
            samples.slopes[i] = i < run.count ? blended : ir::Offset{};
            upper = lower;
        }
        return samples;
    }

    /// Those that the lane does not keep.
    template <class Visit>
    __forceinline__ void for_other_runs(Visit visit) const {
#pragma unroll 1
        for (int first = 32 * kept; has_more && first < a.runs; first += 32) visit(run_at(first));
    }

    /// Calls `visit(run, samples, pixels)`, with the later frame's pixels for a window at that corner.
    template <class Visit>
    __forceinline__ void for_own_runs(ir::Corner corner, Visit visit) const {
        Patch<0> pixels[kept];
        read<0, kept>(pair_[1], corner, runs_, pixels);
#pragma unroll
        for (int i = 0; i < kept; ++i) visit(runs_[i], samples_[i], pixels[i]);
        for_other_runs([&](Run run) {
            const Samples samples = samples_of(run);
            read<0, 1>(pair_[1], corner, &run, pixels);
            visit(run, samples, pixels[0]);
        });
    }

    __forceinline__ void pull_at_whole_pixels(ir::Corner corner) {
        pulled_x_ = corner.x, pulled_y_ = corner.y;
#pragma unroll
        for (float& sum : pulls_) sum = 0;
        for_own_runs(corner, [&](Run run, const Samples& samples, const Patch<0>& pixels) {
#pragma unroll
            for (int i = 0; i < length; ++i) {
#pragma unroll
                for (int n = 0; n < 4; ++n) {
                    // A slope of 0 would not hide a NaN past the window.
                    const float difference =
                        sizeof(T) == 1 || i < run.count ? samples.values[i] - pixels[i + n / 2][n % 2] : 0;
                    pulls_[n] = fma(samples.slopes[i].x, difference, pulls_[n]);
                    pulls_[4 + n] = fma(samples.slopes[i].y, difference, pulls_[4 + n]);
                }
            }
        });
        warp_totals(pulls_);
    }

    const TrackArguments& a;
    const Plane* pair_ = nullptr;  ///< The level's frames.
    ir::Corner origin_{};
    Run runs_[kept];
    Samples samples_[kept];
    /// Along x and then along y, with the corner at (pulled_x_, pulled_y_) and the next pixels.
    float pulls_[8]{};
    int pulled_x_ = 0;
    int pulled_y_ = 0;
};

template <class T, int channels, int kept, bool has_more>
__forceinline__ void track_windows(const TrackArguments& a) {
    await_previous_kernel();
    u32 x, y;
    const auto find_point = [&](u32 warp) {
        const u32 index = blockIdx.x * (primitive_threads / 32) + warp;
        x = index % a.results.width, y = index / a.results.width;
    };
    find_point(warp_index());
    if (y >= a.results.height) return;
    const ir::Offset point = a.points.data != nullptr
                                 ? *address<ir::Offset>(a.points, x, y)
                                 : ir::Offset{static_cast<float>(x), static_cast<float>(y)};
    WarpWindow<T, channels, kept, has_more> window(a);
    const ir::Track track = a.tracking.follow(point, *address<ir::Offset>(a.guesses, x, y),
                                              a.points.data == nullptr, a.errors.data != nullptr, window);
    if (threadIdx.x % 32 != 0) return;
    find_point(threadIdx.x / 32);  // Again, as the window leaves no registers to keep it in.
    *address<ir::Offset>(a.results, x, y) = track.result;
    if (a.found.data != nullptr) *address<u8>(a.found, x, y) = track.is_found ? 255 : 0;
    if (a.errors.data != nullptr) *address<float>(a.errors, x, y) = track.error;
}

}  // namespace pixfuse::cuda
