#pragma once

#include <pixfuse/reductions.hpp>

#include <optional>

// Remapping intensities. None of these makes the host wait.
namespace pixfuse {

/// table[x], for 8U or 8S x; 8S indexes by its bits, so -1 is entry 255. The table is 256x1 or 1x256, of any
/// depth, with one channel or one for each of x's. A one-channel x takes every channel of the table, as
/// from a palette. For 16U and 16S the table has 65536 entries.
PIXFUSE_API Expr lookup(const Expr& x, const Expr& table);

/// 256x1 64F, with x's channels: how often each value occurs in the 8U image, under an 8UC1 mask. For 16U it
/// is 65536x1.
/// @unfused
PIXFUSE_API Expr histogram(const Expr& x, const Expr& mask = {});

/// A scalar for threshold(): the level that best parts an 8UC1 or 16UC1 image into x <= level and x > level,
/// by Otsu's method. Among equally good levels it is the lowest; with fewer than two distinct values it is 0.
/// @unfused
PIXFUSE_API Expr otsu_level(const Expr& x, const Expr& mask = {});

/// x scaled so that the norm of its pixels under the mask is `value`; all 0 if that norm is 0. The mask
/// only chooses what is measured: pass it to eval() as well to leave the other pixels alone.
/// @any_layout
PIXFUSE_API Expr normalize(const Expr& x, Norm kind, double value = 1, std::optional<Depth> depth = {},
                           const Expr& mask = {});

/// x mapped linearly so that its least value under the mask is `low` and its greatest is `high`; all `low`
/// if the two are equal. An infinite value leaves no range to map, so mask those out or clamp them first.
/// @any_layout
PIXFUSE_API Expr normalize_range(const Expr& x, double low, double high, std::optional<Depth> depth = {},
                                 const Expr& mask = {});

}  // namespace pixfuse
