#pragma once

#include "ops/operands.hpp"

// The 16-bit forms of what tables.hpp has.
namespace pixfuse::ops {

/// A row of 32S, with a count for each value of the 8- or 16-bit image, from the lowest on.
Expr value_counts(std::string_view operation, const Expr& x, const Expr& mask);
Expr wide_otsu_level(const Expr& x, const Expr& mask);
Expr wide_lookup(const Expr& x, const Expr& table);

}  // namespace pixfuse::ops
