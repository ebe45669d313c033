#pragma once

#include <pixfuse/features.hpp>

#include <span>

#include "ir/corner_search.hpp"
#include "ops/analysis/lists.hpp"

namespace pixfuse::ops {

/// Refuses anything but an 8UC1 image, and a mask that does not fit it.
void check_grey_bytes(std::string_view operation, const Expr& x, const Expr& mask = {});

/// The two results of list_corners.
std::vector<Expr> listed_corners(std::span<const Expr> levels_and_masks, const ir::CornerSearch& search);

}  // namespace pixfuse::ops
