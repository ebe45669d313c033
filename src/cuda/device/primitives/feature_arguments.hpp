#pragma once

#include "cuda/device/primitives/arguments.hpp"
#include "ir/shared/features.hpp"

// What the host passes to the kernels of features. A Plane without data is absent.
namespace pixfuse::cuda {

struct MeasureArguments {
    Plane image;
    Plane spots;
    Plane sums;
    int radius;
};

struct DescribeArguments {
    Plane poses;
    Plane descriptors;
    Plane levels[ir::max_described_levels];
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
