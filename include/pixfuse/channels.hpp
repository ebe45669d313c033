#pragma once

#include <pixfuse/expr.hpp>
#include <pixfuse/span.hpp>

#include <initializer_list>
#include <vector>

// Picking and joining channels. Within an expression these cost no pass over memory.
// @keeps_values
namespace pixfuse {

/// `count` channels of x, from `first` on.
PIXFUSE_API Expr channel(const Expr& x, int first, int count = 1);

/// Every channel of x, each by itself.
PIXFUSE_API std::vector<Expr> split(const Expr& x);

/// The channels of all parts, in order. Images must agree in size and depth; a scalar is converted to it.
/// @bound_by_hand
PIXFUSE_API Expr merge(Span<const Expr> parts);
inline Expr merge(std::initializer_list<Expr> parts) {
    return merge(Span<const Expr>(parts));
}
inline Expr merge(Span<const Mat> parts) {
    return merge(std::vector<Expr>(parts.begin(), parts.end()));
}

/// An image whose channel i is channel order[i] of x. A channel may be left out, or taken more than once.
PIXFUSE_API Expr reorder_channels(const Expr& x, const std::vector<int>& order);

/// The least channel of each pixel; a NaN loses to a number. Of a comparison: whether it holds in all
/// channels.
PIXFUSE_API Expr channel_min(const Expr& x);
/// The greatest channel of each pixel; a NaN loses to a number. Of a comparison: whether it holds in any.
PIXFUSE_API Expr channel_max(const Expr& x);

}  // namespace pixfuse
