#pragma once

#include <pixfuse/layout.hpp>
#include <pixfuse/opencv/detail/rules.hpp>

#include "core/fail.hpp"

namespace pixfuse::opencv::rules {

using pixfuse::detail::fail;

/// The numbers as a scalar for an image of so many channels.
Expr for_channels(const Scalar& numbers, int channels);

/// A scalar is rounded to the depth of the float image that it is compared with, so 0.1f equals 0.1. Anything
/// else stays as it is.
Expr as_compared(const Expr& operand, Depth image_depth);

/// Undefined for an empty mask. Any other is checked against the image.
Expr mask_for(std::string_view operation, const Mat& mask, const Mat& image, bool per_channel = false);

Result masked(Expr value, Expr mask);

Border border_of(std::string_view operation, int type);

/// Refuses images that differ in size or channels.
void check_alike(std::string_view operation, const Mat& a, const Mat& b);

/// The operand beside `image`: an image like it, or a scalar, for which a tiny matrix may stand.
Expr beside(std::string_view operation, const Operand& operand, const Mat& image);
/// Two operands, of which at least one is an image. Images become loads.
std::pair<Expr, Expr> operand_pair(std::string_view operation, Operand&& a, Operand&& b);

}  // namespace pixfuse::opencv::rules
