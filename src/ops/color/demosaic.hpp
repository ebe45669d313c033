#pragma once

#include <pixfuse/layout.hpp>
#include <pixfuse/warping.hpp>

#include "ops/color/planes.hpp"

namespace pixfuse::ops {

/// Only a border of reflect_101 continues the pattern.
Primaries demosaiced(std::string_view operation, const Expr& x, Bayer pattern, Demosaic method,
                     Border border);

/// By means, and each outermost pixel is as the nearest inner one. The image has at least 3x3 pixels, and
/// demosaiced() accepts it.
Primaries demosaiced_from_inside(const Expr& x, Bayer pattern, bool follows_edges);

/// Masks of the first and last columns, and rows.
Cartesian outermost(Size size);

}  // namespace pixfuse::ops
