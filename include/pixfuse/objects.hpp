#pragma once

#include <pixfuse/expr.hpp>

// Counting and measuring objects, in images of one channel and fewer than 2^31 pixels. None of these makes
// the host wait, whatever the picture.
namespace pixfuse {

struct Components {
    Expr labels;  ///< 32S: 0 for the background, and from 1 on for the objects.
    Expr count;   ///< A 32S scalar: the greatest label.
};

/// The connected groups of pixels that are not 0. With a connectivity of 4 they join at their sides, and are
/// numbered in row order. With 8 they also join at corners, and are met two rows at a time. OpenCV numbers
/// them so too.
/// @unfused
PIXFUSE_API Components connected_components(const Expr& x, int connectivity = 8);

/// Columns, in which entry i is for label i + 1. All is 0 for a label that no pixel has.
struct Regions {
    Expr area;      ///< 32S.
    Expr box;       ///< 32SC4: left, top, width and height.
    Expr centroid;  ///< 64FC2: x and y.
};

/// The labels from 1 to `capacity` of an integer image.
/// @unfused
PIXFUSE_API Regions measure_regions(const Expr& labels, int capacity);

/// A 64F scalar of 3, 6 or 10 sums of value * x^p * y^q, up to an order p + q of 1, 2 or 3: m00, m10, m01;
/// m20, m11, m02; m30, m21, m12, m03.
PIXFUSE_API Expr moments(const Expr& x, int order = 3);

}  // namespace pixfuse
