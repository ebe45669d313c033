#pragma once

#include <pixfuse/expr.hpp>

namespace pixfuse::ops {

/// The top left of the full convolution, as large as the valid part.
Expr convolve_from_origin(const Expr& image, const Expr& kernel);

}  // namespace pixfuse::ops
