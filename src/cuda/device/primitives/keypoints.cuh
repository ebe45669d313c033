#pragma once

#include "cuda/device/primitives/feature_arguments.hpp"
#include "cuda/device/primitives/sorting.cuh"

// A warp takes a keypoint.
namespace pixfuse::cuda {

__forceinline__ int warp_sum(int value) {
    for (int distance = 16; distance > 0; distance /= 2) value += __shfl_xor_sync(~0U, value, distance);
    return value;
}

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

__forceinline__ void measure_corners(const KeypointArguments& a, const KeypointArguments::Level& level) {
    const u32 index = thread_in_grid() / 32;
    const int lane = threadIdx.x % 32;
    const u32 count = min(entry_of<u32>(a.counts, blockIdx.y), level.list.room);
    if (thread_in_grid() == 0) *level.list.progress = {count, 0, 0};
    if (index >= count) return;
    const ir::FastCorner corner = entry_of<ir::FastCorner>(a.corners, level.first_corner + index);
    const Surroundings pixel_at{level.image, corner.x, corner.y};
    ir::KeypointSums sums;
    for (int dx = lane - a.radius; dx <= a.radius; dx += 32) {
#pragma unroll 8
        for (int dy = -a.radius; dy <= a.radius; ++dy) sums.add_moments(dx, dy, a.radius, pixel_at);
    }
    constexpr int side = 2 * ir::KeypointSums::harris_radius + 1;
    for (int i = lane; i < side * side; i += 32)
        sums.add_slopes(i % side - side / 2, i / side - side / 2, pixel_at);
    sums = {warp_sum(sums.moment_x), warp_sum(sums.moment_y), warp_sum(sums.xx), warp_sum(sums.xy),
            warp_sum(sums.yy)};
    if (lane != 0) return;
    const ir::Keypoint keypoint = sums.keypoint_at(corner, blockIdx.y, a.by_harris);
    a.measured[level.first_corner + index] = keypoint;
    level.list.keys[index] = ir::Ranking{}.key_of(__float_as_uint(keypoint.response), index);
}

__forceinline__ void sort_keypoints(const KeypointArguments& a, const KeypointArguments::Level& level) {
    static_assert(ir::max_pyramid_levels <= 32);
    const u32 lane = threadIdx.x % 32;
    const int of_level = lane < gridDim.y ? min(entry_of<int>(a.counts, lane), a.levels[lane].quota) : 0;
    const int first = warp_sum(lane < blockIdx.y ? of_level : 0);
    if (blockIdx.y == 0) {
        const int count = warp_sum(of_level);
        constexpr ir::Keypoint none = ir::no_keypoint;
        fill_entries(a.keypoints, count, a.keypoints.height, none);
        if (thread_in_grid() == 0 && a.count != nullptr) *a.count = count;
    }
    KeySort(level.list, level.quota).run([&](u32 place, u64 key) {
        entry_of<ir::Keypoint>(a.keypoints, first + place) =
            a.measured[level.first_corner + static_cast<u32>(key)];
    });
}

template <int pass>
__forceinline__ void choose_keypoints(const KeypointArguments& a) {
    await_previous_kernel();
    if constexpr (pass == KeypointArguments::measure) measure_corners(a, a.levels[blockIdx.y]);
    if constexpr (pass == KeypointArguments::sort) sort_keypoints(a, a.levels[blockIdx.y]);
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
