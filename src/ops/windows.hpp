#pragma once

#include <pixfuse/layout.hpp>

#include "ops/operands.hpp"

// Lowers folds over a window of any size to nodes, each of which fits a kernel's arguments.
namespace pixfuse::ops {

/// What lies outside an image.
struct Surroundings {
    Border across;
    Border down;
    Expr value;  ///< A scalar; undefined is 0.
};

/// Checks its parts.
Surroundings surroundings_of(std::string_view operation, const Expr& x, Border across, Border down,
                             const Expr& value);

/// The surroundings' scalar, in `depth`.
Expr outside_value(const Surroundings& outside, Depth depth);

/// A rectangle of cells, of which (left, top) lies on the pixel.
struct Cells {
    Size size;
    int left;
    int top;
};

/// Checks the anchor, where -1 is the middle cell.
Cells anchored(std::string_view operation, Size size, int anchor_x, int anchor_y);

/// No side may be longer than a Frame's.
ir::Frame frame_of(Cells cells, const Surroundings& outside);

/// What the weights add up to. A sum that misses a whole number only by rounding is that number.
double gain_of(std::span<const double> weights);

/// window_sum, window_min or window_max over a full rectangle. A sum is in `depth`.
Expr fold_rectangle(Op op, const Expr& x, Cells cells, const Surroundings& outside, Depth depth);

/// The sum in `depth`, with a weight for each cell. `guarded` is as for an ir::Blend.
Expr weigh_cells(const Expr& x, Cells cells, std::span<const double> weights, const Surroundings& outside,
                 Depth depth, bool guarded);

/// window_min or window_max over the cells where `shape` is not 0. There must be one.
Expr fold_shape(Op op, const Expr& x, Cells cells, std::span<const double> shape,
                const Surroundings& outside);

/// window_median or bilateral, around each pixel.
Expr fold_square(Op op, const Expr& x, int side, Border border, Depth depth, const Expr& weights = {});

}  // namespace pixfuse::ops
