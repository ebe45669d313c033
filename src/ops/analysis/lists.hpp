#pragma once

#include <pixfuse/lists.hpp>
#include <pixfuse/operators.hpp>

#include "ops/operands.hpp"

// What the searches share.
namespace pixfuse::ops {

/// Refuses an image whose elements a 32S count can't reach.
void check_countable(std::string_view operation, const Expr& x);
/// That, and more than one channel.
void check_searchable(std::string_view operation, const Expr& x);
void check_capacity(std::string_view operation, int capacity);

/// 8U: not 0 where x is not.
Expr as_mask(const Expr& x);

/// The results of a primitive that fills a list.
Found listed(Op op, std::initializer_list<Expr> operands, int capacity, Type entry,
             const ir::Payload& payload = {});
/// An empty list for each item of the image that was `searched`.
Found nothing_found(const Expr& searched, int capacity, Type entry);
/// The count as a primitive's operand.
Expr stored_count(const Found& found);

/// As strongest_pixels(), with a mask that skips NaN.
Found ranked(std::string_view operation, const Expr& scores, const Expr& mask, int capacity,
             double min_distance, bool later_first = false);

/// The image's pixel at each entry of a list.
Expr values_at(const Expr& image, const Expr& spots);
/// `entries` where the list of spots has one, and -1 after them.
Expr where_listed(const Expr& spots, const Expr& entries);

}  // namespace pixfuse::ops
