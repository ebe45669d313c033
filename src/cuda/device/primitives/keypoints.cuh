#pragma once

#include "cuda/device/primitives/block.cuh"
#include "cuda/device/primitives/feature_arguments.hpp"

// A warp takes a keypoint.
namespace pixfuse::cuda {

/// Reads around a pixel. The edge is repeated.
struct Surroundings {
    const Plane& image;
    int x;
    int y;

    __forceinline__ int operator()(int dx, int dy) const {
        return *address<u8>(image, min(max(x + dx, 0), image.width - 1),
                            min(max(y + dy, 0), image.height - 1));
    }
};

template <int>
__forceinline__ void measure_keypoints(const MeasureArguments& a) {
    await_previous_kernel();
    const u32 index = thread_in_grid() / 32;
    const int lane = threadIdx.x % 32;
    if (index >= a.spots.height) return;
    const ir::Spot spot = entry_of<ir::Spot>(a.spots, index);
    const Surroundings pixel_at{a.image, spot.x, spot.y};
    ir::KeypointSums sums;
    if (spot.x >= 0) {
        for (int dx = lane - a.radius; dx <= a.radius; dx += 32) {
            for (int dy = -a.radius; dy <= a.radius; ++dy) sums.add_moments(dx, dy, a.radius, pixel_at);
        }
        constexpr int side = 2 * ir::KeypointSums::harris_radius + 1;
        for (int i = lane; i < side * side; i += 32)
            sums.add_slopes(i % side - side / 2, i / side - side / 2, pixel_at);
    }
    const auto total = [](int value) {
        for (int distance = 16; distance > 0; distance /= 2) value += __shfl_xor_sync(~0U, value, distance);
        return value;
    };
    sums = {total(sums.moment_x), total(sums.moment_y), total(sums.xx), total(sums.xy), total(sums.yy)};
    if (lane == 0) entry_of<ir::KeypointSums>(a.sums, index) = sums;
}

template <int>
__forceinline__ void describe_keypoints(const DescribeArguments& a) {
    static_assert(ir::descriptor_bytes == 32);
    await_previous_kernel();
    const u32 index = thread_in_grid() / 32;
    const int lane = threadIdx.x % 32;
    if (index >= a.poses.height) return;
    const ir::Pose pose = entry_of<ir::Pose>(a.poses, index);
    int byte = 0;
    if (pose.level >= 0) {
        const Plane& level = a.levels[static_cast<int>(pose.level)];
        byte = a.tests.byte_of(lane, pose,
                               Surroundings{level, static_cast<int>(pose.x), static_cast<int>(pose.y)});
    }
    *address<u8>(a.descriptors, lane, index) = byte;
}

}  // namespace pixfuse::cuda
