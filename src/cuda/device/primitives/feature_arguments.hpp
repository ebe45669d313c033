#pragma once

#include "cuda/device/primitives/analysis_arguments.hpp"
#include "ir/shared/features.hpp"

// What the host passes to the kernels of features. A Plane without data is absent.
namespace pixfuse::cuda {

/// A block finds the strengths of so many pixels, of which the outermost only serve the others.
inline constexpr int corner_tile_width = 128;
inline constexpr int corner_tile_height = 32;

/// The grid's y is the level.
struct CornerArguments {
    enum Pass { gather, sort };

    struct Level {
        Plane image;
        Plane mask;
        KeyList list;
        int tiles_across;
        int tiles;  ///< 1 or more.
        int first_entry;
        int entries;
    };

    Plane corners;
    Plane counts;
    int threshold;
    int margin;
    int peaks_only;
    Level levels[ir::max_pyramid_levels];
};

/// The grid's y is the level.
struct KeypointArguments {
    enum Pass { measure, sort };

    struct Level {
        Plane image;
        KeyList list;  ///< With room for its corners.
        int first_corner;
        int quota;
    };

    Plane corners;
    Plane counts;
    ir::Keypoint* measured;  ///< One for each corner.
    Plane keypoints;
    int* count;
    int radius;
    int by_harris;
    Level levels[ir::max_pyramid_levels];
};

struct DescribeArguments {
    Plane poses;
    Plane descriptors;
    Plane levels[ir::max_pyramid_levels];
    ir::PatchTests tests;
};

struct RowMatchArguments {
    static constexpr int warp_queries = 2;
    static constexpr int block_queries = primitive_threads / 32 * warp_queries;

    Plane queries;
    Plane candidates;
    Plane mask;
    Plane indices;
    Plane sums;
    const int* candidate_count;
    int row_bytes;
};

}  // namespace pixfuse::cuda
