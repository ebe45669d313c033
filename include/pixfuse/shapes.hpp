#pragma once

#include <pixfuse/lists.hpp>

// Hough transforms, on images of one channel and up to 65536 pixels each way. Shapes with more votes come
// first. None of these makes the host wait.
// @unfused
namespace pixfuse {

/// The most cells of votes.
inline constexpr int max_vote_cells = 1 << 28;

/// The lines x cos(theta) + y sin(theta) = rho that have more than `threshold` pixels of `edges`, as 32FC3:
/// rho, theta and the votes. The steps are in pixels and radians.
PIXFUSE_API Found hough_lines(const Expr& edges, double rho_step, double theta_step, int threshold,
                              int capacity = 4096);

/// The stretches of such lines, as 32SC4: x and y of both ends. A line needs `threshold` votes, or if that is
/// 0, `min_length`. A stretch ends at a gap of more than `max_gap` pixels. Neighbouring lines may share
/// pixels.
PIXFUSE_API Found hough_segments(const Expr& edges, double rho_step, double theta_step, int min_length,
                                 int max_gap, int threshold = 0, int capacity = 4096);

/// Circles in a grey image, as 32FC3: x, y and the radius. Canny's edges, at `edge_level` and half of it,
/// vote along their gradients for centres, in cells of `cell` pixels. Those above `threshold` are thinned to
/// `min_distance`. Of each of the strongest 4096, or `capacity`, every radius with a peak of as many edges is
/// a circle.
PIXFUSE_API Found hough_circles(const Expr& x, int min_radius, int max_radius, int threshold,
                                double min_distance, double edge_level = 100, double cell = 1,
                                int capacity = 4096);

}  // namespace pixfuse
