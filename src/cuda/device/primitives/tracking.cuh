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

/// A window of ir::Tracking, whose elements are dealt to a warp's lanes. Each lane keeps its first `kept`,
/// and works out any others again in each round.
template <class T, int channels, int kept>
struct WarpWindow {
    struct Element {
        int across;  ///< In pixels from the window's corner.
        int down;
        int channel;
    };
    struct Sample {
        float value;
        ir::Offset slope;
    };

    const TrackArguments& a;
    int count = a.tracking.width * a.tracking.height * channels;
    ir::Corner origin{};
    Sample samples[kept]{};

    __forceinline__ Element element_at(int index) const {
        const int pixel = index / channels;
        // The pixel is under 2^16, so this quotient is exact.
        const int down = static_cast<int>((static_cast<float>(pixel) + 0.5F) * (1.0F / a.tracking.width));
        return {pixel - down * a.tracking.width, down, index % channels};
    }

    /// The edge is repeated.
    static __forceinline__ float pixel_of(const Plane& image, ir::Corner corner, Element at, int dx, int dy) {
        return *address<T>(image,
                           min(max(corner.x + at.across + dx, 0), image.width - 1) * channels + at.channel,
                           min(max(corner.y + at.down + dy, 0), image.height - 1));
    }

    static __forceinline__ float blended(const Plane& image, ir::Corner corner, Element at, int dx = 0,
                                         int dy = 0) {
        return corner.blend(pixel_of(image, corner, at, dx, dy), pixel_of(image, corner, at, dx + 1, dy),
                            pixel_of(image, corner, at, dx, dy + 1),
                            pixel_of(image, corner, at, dx + 1, dy + 1));
    }

    __forceinline__ Sample sample_of(Element element) const {
        float at[3][3];
#pragma unroll
        for (int i = 0; i < 9; ++i)
            at[i % 3][i / 3] = blended(a.earlier, origin, element, i % 3 - 1, i / 3 - 1);
        return {at[1][1],
                {ir::scharr_slope(at[2][0] - at[0][0], at[2][1] - at[0][1], at[2][2] - at[0][2]),
                 ir::scharr_slope(at[0][2] - at[0][0], at[1][2] - at[1][0], at[2][2] - at[2][0])}};
    }

    template <class Visit>
    __forceinline__ void for_own_elements(Visit visit) const {
        int index = threadIdx.x % 32;
#pragma unroll
        for (int i = 0; i < kept; ++i, index += 32) {
            if (index < count) visit(element_at(index), samples[i]);
        }
        for (; kept == most_kept_elements && index < count; index += 32)
            visit(element_at(index), sample_of(element_at(index)));
    }

    __forceinline__ ir::Texture take(ir::Corner corner) {
        origin = corner;
#pragma unroll
        for (int i = 0; i < kept; ++i) {
            const int index = threadIdx.x % 32 + 32 * i;
            if (index < count) samples[i] = sample_of(element_at(index));
        }
        ir::Texture sums;
        for_own_elements([&](Element, const Sample& sample) {
            sums.xx += sample.slope.x * sample.slope.x;
            sums.xy += sample.slope.x * sample.slope.y;
            sums.yy += sample.slope.y * sample.slope.y;
        });
        return {warp_total(sums.xx), warp_total(sums.xy), warp_total(sums.yy)};
    }

    __forceinline__ ir::Offset pull(ir::Corner corner) const {
        ir::Offset sums{};
        for_own_elements([&](Element element, const Sample& sample) {
            const float difference = sample.value - blended(a.later, corner, element);
            sums = {sums.x + sample.slope.x * difference, sums.y + sample.slope.y * difference};
        });
        return {warp_total(sums.x), warp_total(sums.y)};
    }

    __forceinline__ float error(ir::Corner corner) const {
        float sum = 0;
        for_own_elements([&](Element element, const Sample& sample) {
            sum += fabs(sample.value - blended(a.later, corner, element));
        });
        return warp_total(sum) / static_cast<float>(count);
    }
};

template <class T, int channels, int kept>
__forceinline__ void track_windows(const TrackArguments& a) {
    await_previous_kernel();
    const u32 index = blockIdx.x * (primitive_threads / 32) + threadIdx.x / 32;
    const u32 x = index % a.shifts.width;
    const u32 y = index / a.shifts.width;
    if (y >= a.shifts.height) return;
    const ir::Offset point = a.points.data != nullptr
                                 ? *address<ir::Offset>(a.points, x, y)
                                 : ir::Offset{static_cast<float>(x), static_cast<float>(y)};
    WarpWindow<T, channels, kept> window{a};
    const ir::Track track = a.tracking.follow(point, *address<ir::Offset>(a.guesses, x, y), a.earlier.width,
                                              a.earlier.height, a.errors.data != nullptr, window);
    if (threadIdx.x % 32 != 0) return;
    *address<ir::Offset>(a.shifts, x, y) = track.shift;
    if (a.found.data != nullptr) *address<u8>(a.found, x, y) = track.is_found ? 255 : 0;
    if (a.errors.data != nullptr) *address<float>(a.errors, x, y) = track.error;
}

}  // namespace pixfuse::cuda
