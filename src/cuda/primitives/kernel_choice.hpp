#pragma once

#include <vector>

#include "backend/backend.hpp"
#include "cuda/codegen/primitive_kernel.hpp"

// Which kernels a primitive takes, given its types and the layout of its views.
namespace pixfuse::cuda {

/// The bytes that a transpose moves at a time.
int transpose_unit(const detail::PrimitiveCall& call);
PrimitiveKernel transpose_kernel(const detail::PrimitiveCall& call);

/// The image and the mask of a histogram, as one row each if they can be.
std::array<detail::View, 2> counted_views(const detail::PrimitiveCall& call);
PrimitiveKernel histogram_kernel(const detail::PrimitiveCall& call);

PrimitiveKernel reduce_to_row_kernel(const detail::PrimitiveCall& call);

/// A thread of reduce_to_column takes whole pixels up to this many channels.
inline constexpr int max_whole_pixel_channels = 4;
/// The threads that reduce one row.
int row_team(const detail::View& source);
PrimitiveKernel reduce_to_column_kernel(const detail::PrimitiveCall& call);

/// The totals of bands, their scan, and the result.
std::array<PrimitiveKernel, 3> integral_kernels(const detail::PrimitiveCall& call, bool one_row);

PrimitiveKernel correlate_kernel(const detail::PrimitiveCall& call);

}  // namespace pixfuse::cuda
