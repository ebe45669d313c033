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

ir::WindowGrid grid_of(Cells cells, const Surroundings& outside, int step_x = 1, int step_y = 1);

/// An ir::weight_chain(). Its length is part of a plan, so only a few lengths occur.
Expr padded_chain(std::span<const double> values, Depth depth);

/// Whether an image that is a window larger is within the limits.
bool can_be_padded(const Expr& x);

/// Whether a GPU's thread has the registers for all of a window's cells.
bool is_one_patch(Size cells, Type type);

/// What the weights add up to. A sum that misses a whole number only by rounding is that number.
double gain_of(std::span<const double> weights);

/// window_sum, window_min or window_max over a full rectangle. A sum is in `depth`.
Expr fold_rectangle(Op op, const Expr& x, Cells cells, const Surroundings& outside, Depth depth);

/// The sum in `depth`, with a weight for each cell. `guarded` is as for an ir::Blend.
Expr weigh_cells(const Expr& x, Cells cells, std::span<const double> weights, const Surroundings& outside,
                 Depth depth, bool guarded);

/// window_min or window_max over the cells of one patch where `shape` is not 0. There must be one.
Expr fold_patch(Op op, const Expr& x, Cells cells, std::span<const double> shape,
                const Surroundings& outside);

/// From a pixel of the result to one of the source.
struct Offset {
    int x;
    int y;
};

/// window_min or window_max over any cells, which are in row order. Undefined if there is none.
Expr fold_listed(Op op, const Expr& x, std::span<const Offset> cells, const Surroundings& outside,
                 Size result);

/// Joins two results of window_min, or of window_max. The first may be undefined.
Expr better_of(Op op, const Expr& so_far, const Expr& part);

/// window_median or bilateral, around each pixel.
Expr fold_square(Op op, const Expr& x, int side, Border border, Depth depth, const Expr& weights = {});

}  // namespace pixfuse::ops
