#pragma once

#include <pixfuse/expr.hpp>

#include <span>

// Not for users: it may change in any release.
namespace pixfuse::detail {

/// Whether a GPU would finish first, for values whose images and results are all in host memory.
///
/// It is an estimate from the expressions and the number of CPU threads. Nothing is timed, so the same call
/// always runs on the same device, and gives the same bits.
PIXFUSE_API bool is_worth_transfers(std::span<const Expr> values);

}  // namespace pixfuse::detail
