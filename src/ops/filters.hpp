#pragma once

#include <pixfuse/filters.hpp>

namespace pixfuse::ops {

/// As separable_filter() of 32F with the edge repeated, but rounding may show in a flat image, and a weight
/// of 0 spreads a NaN. With weights of both signs that is several times quicker.
Expr unguarded_filter(const Expr& x, std::span<const double> across, std::span<const double> down);

}  // namespace pixfuse::ops
