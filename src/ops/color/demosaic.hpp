#pragma once

#include <pixfuse/layout.hpp>

#include "ops/color/planes.hpp"

namespace pixfuse::ops {

/// Only a border of reflect_101 continues the pattern.
Primaries demosaiced(std::string_view operation, const Expr& x, Bayer pattern, Demosaic method,
                     Border border);

}  // namespace pixfuse::ops
