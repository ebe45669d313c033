#pragma once

#include <span>

#include "core/view.hpp"
#include "ir/shared/hough.hpp"

namespace pixfuse::cpu {

/// Does ir::Radii::cast for each spot, and adds the votes for the rows from `top` on and above `bottom`.
void cast_rays(const ir::Radii& radii, std::span<const ir::Spot> spots, const detail::View& gradients,
               const detail::View& votes, int top, int bottom);

}  // namespace pixfuse::cpu
