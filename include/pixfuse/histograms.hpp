#pragma once

#include <pixfuse/expr.hpp>

// Counting values, and evening out contrast. Images have fewer than 2^31 elements, and a mask is 8UC1. None
// of these makes the host wait. tables.hpp has the count of every value, and Otsu's level.
namespace pixfuse {

inline constexpr int max_bins = 1 << 24;

/// A row of 32S counts, with x's channels, for equal bins from `low` up to but without `high`. Any depth.
/// @unfused
PIXFUSE_API Expr histogram_even(const Expr& x, int bins, double low, double high, const Expr& mask = {});

/// Likewise, where bin i is from levels[i] up to but without levels[i + 1]. The levels are one row or one
/// column, and do not fall.
/// @unfused
PIXFUSE_API Expr histogram_between(const Expr& x, const Expr& levels, const Expr& mask = {});

/// A 64F scalar: the value that `percent` of all elements lie below, exactly as NumPy's. So 50 is the median.
/// NaN is skipped, and where nothing counts it is 0.
/// @any_layout @unfused
PIXFUSE_API Expr percentile(const Expr& x, double percent, const Expr& mask = {});

/// 8UC1 or 16UC1, spread so that all levels are about equally common. A flat image stays as it is.
PIXFUSE_API Expr equalize(const Expr& x);

/// The most tiles of clahe() along one axis.
inline constexpr int max_tiles = 255;

/// As equalize(), but blended from a grid of tiles: Zuiderveld's CLAHE, within 1 of OpenCV's. No bin counts
/// more than `clip_limit` times its share; 0 is no limit.
PIXFUSE_API Expr clahe(const Expr& x, double clip_limit = 40, Size tiles = {8, 8});

/// 8U: 255 where x is above the mean of the square around it less `offset`, else 0. The side is odd, and the
/// mean has x's depth.
/// @mask
PIXFUSE_API Expr adaptive_threshold(const Expr& x, int side, double offset = 0, bool gaussian = false);

}  // namespace pixfuse
