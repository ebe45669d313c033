#pragma once

#include <pixfuse/expr.hpp>

#include <span>
#include <vector>

namespace pixfuse::detail {

/// The values, with each select_ranks made of counts, which add up over parts.
std::vector<Expr> with_ranks_by_counts(std::span<const Expr> values);

}  // namespace pixfuse::detail
