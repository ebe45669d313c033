#pragma once

#include <pixfuse/resize.hpp>

#include <optional>

// The chores before and after a neural network. None of these makes the host wait.
namespace pixfuse {

/// Where letterbox() puts an image of the size `source` in a result of `size`. Boxes go back by this.
PIXFUSE_API Rect letterbox_rect(Size source, Size size);

/// x as large as it fits `size` in its own proportions, in the middle of bars of the scalar `value`.
/// @keeps_values
PIXFUSE_API Expr letterbox(const Expr& x, Size size, const Expr& value = 0,
                           Interpolation interpolation = Interpolation::linear, bool antialias = false);

struct CropOptions {
    /// Each pixel is the mean of so many linear samples each way: 1 to 4.
    int samples = 1;
    /// A scalar, such as a detector's count: only so many of the first boxes are cropped.
    Expr count;
    /// The scalar for what is more than a pixel outside x, for boxes with NaN, and for those past the count;
    /// 0 by default.
    Expr outside;
    /// The result's; by default x's.
    std::optional<Depth> depth;
};

/// A batch with an item of `size` for each row of `boxes`: left, top, right and bottom, where (0, 0) is the
/// outer corner of the first pixel. They may be fractional, over the edge, and on the device. It is
/// torchvision's `roi_align` with `aligned=True`. If x is a batch, each item has one box.
/// @gives_items
PIXFUSE_API Expr crop_boxes(const Expr& x, const Expr& boxes, Size size, const CropOptions& options = {});

/// 32S: which channel is the greatest at each pixel. The first of a tie wins, and NaN counts as -infinity.
PIXFUSE_API Expr channel_argmax(const Expr& x);

/// x blended with a colour for each label, by `opacity` from 0 to 1. Row i of `palette` is the colour of
/// label i, in x's channels and units. Pixels stay as they are where the label is `background` or has no row.
PIXFUSE_API Expr overlay(const Expr& x, const Expr& labels, const Expr& palette, const Expr& opacity = 0.5,
                         int background = 0);

}  // namespace pixfuse
