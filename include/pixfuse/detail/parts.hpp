#pragma once

#include <pixfuse/expr.hpp>

#include <optional>
#include <span>
#include <string_view>
#include <vector>

// Not for users: it may change in any release. How Dask learns what an operation needs, if its images come in
// parts: which pixels around each part, and which totals over all parts.
namespace pixfuse::detail {

/// Marks an image as one part of a larger one. What is built on it is only for the functions below.
PIXFUSE_API Expr as_part(const Expr& image);
/// For a value that has no totals left. It can then be computed, and built on.
PIXFUSE_API Expr without_marks(const Expr& value);

/// How the pixels of some values depend on the parts, once their totals are known.
struct Reach {
    bool has_pixels = false;  ///< Otherwise only by way of totals, as a histogram does.
    Size halo;                ///< How far from its own place a pixel looks.
    int period = 1;           ///< A part must start at a multiple of this.
};

/// Nothing if a pixel may depend on any other, or on its place.
PIXFUSE_API std::optional<Reach> reach_of(const Expr& value);

/// A result that can be put together from that of each part.
struct Total {
    std::string_view kind;       ///< The name of its node.
    std::vector<Expr> operands;  ///< An image, and maybe a mask.
    Size size;
    Type type;
    double fraction = 0;  ///< Of select_ranks.
};

/// The totals that need no other. Each result of select_ranks counts as one.
PIXFUSE_API std::vector<Total> next_totals(std::span<const Expr> values);

/// The values, with an image of its size and type in place of each of next_totals().
PIXFUSE_API std::vector<Expr> with_totals(std::span<const Expr> values, std::span<const Expr> results);

}  // namespace pixfuse::detail
