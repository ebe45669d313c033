#pragma once

#include <pixfuse/layout.hpp>
#include <pixfuse/lists.hpp>

// Edges and corners, in images of one channel, of any depth and of fewer than 2^31 pixels. Counts of taps are
// those of sobel(). None of these makes the host wait.
namespace pixfuse {

/// 8U: 255 where `weak` is not 0 and is joined, at sides or corners, to a pixel where `strong` is not 0
/// either.
/// @mask
PIXFUSE_API Expr hysteresis(const Expr& weak, const Expr& strong);

/// 8U: 255 on Canny's edges, with 3 or 5 taps exactly as OpenCV's CPU code finds them. The levels are of
/// |dx| + |dy| of Sobel's derivatives, or if `euclidean`, of their length.
/// @mask
PIXFUSE_API Expr canny(const Expr& x, double low, double high, int taps = 3, bool euclidean = false);
/// As canny(), from derivatives of your own.
/// @mask
PIXFUSE_API Expr canny_of_gradient(const Expr& dx, const Expr& dy, double low, double high,
                                   bool euclidean = false);

// These two are 32F, of the gradients in a square of side `block`. As in OpenCV, 8U counts as 0 to 1.

/// Harris and Stephens's measure of a corner.
PIXFUSE_API Expr harris_response(const Expr& x, int block = 3, int taps = 3, double k = 0.04,
                                 Border border = Border::reflect_101);
/// Shi and Tomasi's: the lesser eigenvalue.
PIXFUSE_API Expr min_eigenvalue(const Expr& x, int block = 3, int taps = 3,
                                Border border = Border::reflect_101);

/// Good features to track, as 32SC2: the peaks of one of those responses that are above `quality` times its
/// maximum under the mask. They are listed as by strongest_pixels(), but among equals the later comes first.
PIXFUSE_API Found strongest_corners(const Expr& response, int capacity = 1000, double quality = 0.01,
                                    double min_distance = 0, const Expr& mask = {});

}  // namespace pixfuse
