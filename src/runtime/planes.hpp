#pragma once

#include <optional>

#include "ir/node.hpp"

namespace pixfuse::detail {

struct PlanesAsItems {
    Expr value;
    Mat target;
};

/// The same work on a batch of one channel, whose items are the planes: it is then as quick as on grey
/// images, for any count of channels. Nothing unless the channels are treated alike, and every image that has
/// them is planar, with evenly spaced planes.
std::optional<PlanesAsItems> planes_as_items(const Expr& value, const Mat& planar_target);

}  // namespace pixfuse::detail
