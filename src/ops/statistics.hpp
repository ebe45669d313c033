#pragma once

#include <pixfuse/expr.hpp>

namespace pixfuse::ops {

/// The standard deviation of `count` values, from the 64F sums of the values and of their squares.
Expr deviation(const Expr& sum, const Expr& squares, const Expr& count);

}  // namespace pixfuse::ops
