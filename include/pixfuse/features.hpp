#pragma once

#include <pixfuse/lists.hpp>

#include <cstdint>
#include <limits>

// Points that can be found again in another view: detecting, describing and matching them. Images and masks
// are 8UC1. Lists stay on the device, so none of these makes the host wait.
// @unfused
namespace pixfuse {

/// The most levels of ORB's pyramid.
inline constexpr int max_orb_levels = 32;

/// Rosten and Drummond's FAST corners, as 32SC3: x, y and the score. 9 adjacent pixels of the 16 on a circle
/// around a corner are all more than `threshold` above it, or all below; its score is the highest threshold
/// that it passes. With `peaks_only` that is above its 8 neighbours'. They are listed as by
/// strongest_pixels().
PIXFUSE_API Found fast_corners(const Expr& x, int threshold = 10, int capacity = 5000, bool peaks_only = true,
                               const Expr& mask = {});

struct OrbOptions {
    /// Up to 4 million. The levels share it in proportion to their sides.
    int capacity = 500;
    /// The size of a level, over that of the one after.
    double shrink = 1.2;
    int levels = 8;
    /// Keypoints are at least so far from the edge, in the pixels of their level.
    int margin = 31;
    /// The level that is the image itself. Those before it are enlarged.
    int first_level = 0;
    /// How many pixels a test compares. With 3 or 4 it gives the brightest in two bits, for
    /// Distance::hamming_pairs.
    int tuple = 2;
    /// Of twice as many FAST corners, those with the best Harris response are kept.
    bool harris = true;
    /// The side of the square that is described: 2 to 127.
    int patch = 31;
    /// FAST's.
    int threshold = 20;
    /// The levels pass a Gaussian before they are described.
    bool blur = true;
};

struct Features {
    /// As Found::entries, in 32FC6: x, y, response, angle in degrees, level and size. They are by level, and
    /// then the strongest first.
    Expr keypoints;
    Expr descriptors;  ///< A row of 32 bytes for each entry; 0 after the last keypoint.
    Expr count;        ///< A 32S scalar.
};

/// Rublee, Rabaud, Konolige and Bradski's ORB. With the default patch and tuple, its descriptors can be
/// matched against those of OpenCV's.
PIXFUSE_API Features orb_features(const Expr& x, const Expr& mask = {}, const OrbOptions& options = {});

/// The descriptors of keypoints of your own, in a column as orb_features() gives it. The edge is repeated.
/// One whose level is not among the options' gets 0.
PIXFUSE_API Expr orb_descriptors(const Expr& x, const Expr& keypoints, const OrbOptions& options = {});

enum class Distance : std::uint8_t {
    l2,
    l2_sqr,
    l1,
    hamming,        ///< The bits that differ, in integers.
    hamming_pairs,  ///< The pairs of bits that do.
};

struct NearestOptions {
    /// Any farther is no match.
    double farthest = std::numeric_limits<double>::infinity();
    /// 8UC1, with a row for each query and a column for each candidate. Where it is 0 they do not match.
    Expr mask;
    /// A scalar, such as Features::count: only so many of the first queries take part.
    Expr query_count;
    /// Likewise for the candidates.
    Expr candidate_count;
};

/// Each has a row for each query, with the nearest first, and among equals the earlier.
struct Nearest {
    Expr index;     ///< 32S: the candidate's row, or -1 where there are no more.
    Expr distance;  ///< 32F; infinite where there are no more.
};

/// For each row of `queries`, the `count` nearest rows of `candidates`. Both have one channel, and the same
/// width and depth. Sums are in 32F, and the same bits on every device; a NaN is no match. A GPU compares all
/// pairs once for every 32 of `count`.
PIXFUSE_API Nearest nearest_rows(const Expr& queries, const Expr& candidates, Distance distance,
                                 int count = 1, const NearestOptions& options = {});

}  // namespace pixfuse
