#pragma once

#include <pixfuse/integrals.hpp>

// Working along a batch. Every other operation treats its items one by one, and a kernel runs over them all
// in one launch.
namespace pixfuse {

/// `count` items of x, from `first` on.
/// @keeps_values @any_layout @gives_items
PIXFUSE_API Expr take_items(const Expr& x, int first, int count = 1);

/// A batch with x, which has one item, as each of its own. It takes no memory.
/// @keeps_values @gives_items
PIXFUSE_API Expr repeat_items(const Expr& x, int count);

/// A scalar for each item, such as a gain or a level: that of item i has the numbers of row i as its
/// channels.
/// @gives_items
PIXFUSE_API Expr per_item(const Expr& rows);

/// One item, with the reduction of each element over all items: a projection or the mean of a stack. It is
/// otherwise as reduce_to_row(). No items give 0. An item may have up to 2^30 elements.
/// @unfused @any_layout @folds_items
PIXFUSE_API Expr reduce_items(const Expr& x, Reduction reduction, std::optional<Depth> depth = {});

}  // namespace pixfuse
