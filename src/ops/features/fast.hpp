#pragma once

#include <pixfuse/features.hpp>

#include "ops/analysis/lists.hpp"

namespace pixfuse::ops {

/// Refuses anything but an 8UC1 image, and a mask that does not fit it.
void check_grey_bytes(std::string_view operation, const Expr& x, const Expr& mask = {});

struct FastCorners {
    Found spots;
    Expr scores;  ///< 8U, for each entry.
};

/// As fast_corners(), at least `margin` from the edge.
FastCorners listed_fast_corners(std::string_view operation, const Expr& x, int threshold, int capacity,
                                bool peaks_only, const Expr& mask, int margin);

}  // namespace pixfuse::ops
