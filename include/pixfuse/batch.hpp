#pragma once

#include <pixfuse/eval.hpp>

namespace pixfuse {

/// The most values of one eval_batch().
inline constexpr int max_batch = 65535;

/// Writes the images one below another into `target`, each from its left edge. It is otherwise as eval().
///
/// A target with the values' channels gets whole pixels (NHWC). A target with one channel gets each channel
/// as a plane (NCHW). It has the values' depth, exactly the rows that they need, and at least the widest's
/// width. A target that is a batch, or planar, has an item of just its size and type for each value.
///
/// On a GPU, values that are built by the same calls are one launch, whatever their sizes and numbers, if
/// each is one kernel without a reduction and all their memory is the device's. What several values
/// would send through memory, such as the blur of the frame that they crop, is computed once beforehand.
PIXFUSE_API void eval_batch(std::span<const Expr> values, const Mat& target, const Stream& stream);

}  // namespace pixfuse
