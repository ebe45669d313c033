#pragma once

#include <pixfuse/expr.hpp>

// Lists of pixels, in images of one channel and fewer than 2^31 pixels. A list has a fixed order and stays on
// the device, so making one does not make the host wait.
// @unfused
namespace pixfuse {

/// What a search has found.
struct Found {
    /// One column, as high as the capacity. It holds the first finds, and after them -1 in every channel.
    Expr entries;
    /// A 32S scalar: how many there are, which may be more than the capacity.
    Expr count;
};

/// The x and y of the pixels that are not 0, as 32SC2, in row order. A capacity of 0 has room for all.
PIXFUSE_API Found non_zero_pixels(const Expr& x, int capacity = 0);

/// Those under the 8UC1 mask, by their 32F scores from the highest down, and among equals in row order. NaN
/// is skipped. One is dropped if an entry is closer than `min_distance`; the search then ends once the list
/// is full.
PIXFUSE_API Found strongest_pixels(const Expr& scores, int capacity, const Expr& mask = {},
                                   double min_distance = 0);

}  // namespace pixfuse
