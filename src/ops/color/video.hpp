#pragma once

#include <pixfuse/mat.hpp>

#include "ops/color/planes.hpp"

namespace pixfuse::ops {

/// The luma of an 8- or 16-bit 4:2:0 frame, and the rows after it.
std::pair<Mat, Mat> frame_parts(std::string_view operation, const Mat& frame);

/// A plane of half the width or height of `size`, rounded up, or of all of it. Each sample is repeated.
Expr at_full_size(std::string_view operation, const Expr& chroma, Size size);

}  // namespace pixfuse::ops
