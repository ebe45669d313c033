#pragma once

#include "planner/plan.hpp"

namespace pixfuse::detail {

/// Makes a kernel an earlier tier of the one whose frames or resize read its results, where that
/// is cheaper. The steps must be in an order that can run, with PlannedImage::written_at set; it is stale
/// afterwards.
void join_tiers(Plan& plan, const ir::Structure& structure, ir::Balance balance);

}  // namespace pixfuse::detail
