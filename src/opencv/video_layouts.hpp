#pragma once

#include <pixfuse/mat.hpp>

#include "ops/color/planes.hpp"

// OpenCV's 8-bit video, to the bit: limited-range BT.601, with coefficients of three decimals.
namespace pixfuse::opencv::rules {

enum class VideoLayout : std::uint8_t { nv12, nv21, i420, yv12, uyvy, yuy2, yvyu };

/// Its grey is the luma as it is.
Expr from_video(const Mat& frame, VideoLayout layout, Color to);
/// For any layout but NV12 and NV21, which have no code.
Expr to_video(const ops::Primaries& picture, VideoLayout layout);

}  // namespace pixfuse::opencv::rules
