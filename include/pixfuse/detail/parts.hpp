#pragma once

#include <pixfuse/expr.hpp>

#include <optional>
#include <span>
#include <vector>

// Not for users: it may change in any release. How Dask learns what an operation needs, if its images come in
// parts: which pixels around each part, and which totals over all parts.
namespace pixfuse::detail {

/// Marks an image as one part of a larger one. What is built on it is only for the functions below.
PIXFUSE_API Expr as_part(const Expr& image);

/// How the pixels of some values depend on the parts, once their totals are known.
struct Reach {
    bool has_pixels = false;  ///< Otherwise only by way of totals, as a histogram does.
    Size halo;                ///< How far from its own place a pixel looks.
    int period = 1;           ///< A part must start at a multiple of this.
};

/// Nothing if a pixel may depend on any other, or on its place.
PIXFUSE_API std::optional<Reach> reach_of(const Expr& value);

/// What one part gives to a result over all parts.
struct Total {
    /// The result is the exact sum of all parts' terms, rounded once. They have its shape.
    std::vector<Expr> terms;
    /// With this scalar, it is the one term of the part whose rank is least, channel by channel.
    Expr rank;
};

/// Either values that can be computed, or the totals that they need next.
struct Resolved {
    std::vector<Expr> values;
    std::vector<Total> totals;
};

/// Puts in the 64F results of earlier totals, round by round. The part's pixels start at (left, top).
PIXFUSE_API Resolved resolve(std::span<const Expr> values, std::span<const std::vector<Expr>> rounds,
                             double left, double top);

}  // namespace pixfuse::detail
