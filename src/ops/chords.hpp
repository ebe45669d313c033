#pragma once

#include "ops/windows.hpp"

namespace pixfuse::ops {

/// window_min or window_max over the cells where `shape` is not 0. There must be one. The cost grows with the
/// count of the shape's chords, which are its runs of cells along the rows.
Expr fold_chords(Op op, const Expr& x, Cells cells, std::span<const double> shape,
                 const Surroundings& outside);

}  // namespace pixfuse::ops
