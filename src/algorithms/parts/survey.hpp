#pragma once

#include <pixfuse/detail/parts.hpp>

#include "ir/node.hpp"

namespace pixfuse::detail {

/// For a value that has no totals left. It can then be computed, and built on.
Expr without_marks(const Expr& value);

/// The nodes that take all parts' pixels, and need no other such node.
std::vector<const Node*> next_totals(std::span<const Expr> values);

/// The values, with a 64F image of its size and channels in place of each of next_totals().
std::vector<Expr> with_totals(std::span<const Expr> values, std::span<const Expr> results);

}  // namespace pixfuse::detail
