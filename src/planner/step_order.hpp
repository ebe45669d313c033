#pragma once

#include "planner/plan.hpp"

namespace pixfuse::detail {

/// Puts off each step until just before its first reader, so that few temporaries live at once. The steps
/// must be in an order that can run, and each image's `written_at` must be set.
void put_off_steps(Plan& plan);

}  // namespace pixfuse::detail
