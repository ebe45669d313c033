#pragma once

#include <pixfuse/expr.hpp>

namespace pixfuse::ops {

/// A pyramid's next level, with the rounding of OpenCV's CPU code: a half goes up.
Expr pyramid_as_opencv(const Expr& x, bool up);

}  // namespace pixfuse::ops
