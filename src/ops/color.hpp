#pragma once

#include <pixfuse/color.hpp>

namespace pixfuse::ops {

/// OpenCV's own decoding, to the bit: limited-range BT.601 with coefficients of three decimals. Its grey is
/// the luma as it is.
Expr from_nv12_as_opencv(const Mat& frame, Color to);

}  // namespace pixfuse::ops
