#pragma once

#include <pixfuse/expr.hpp>

#include <cstdint>

// Finding a patch in an image.
namespace pixfuse {

/// A sum over a window I and the patch T, in all channels. The values equal OpenCV's.
enum class Match : std::uint8_t {
    sqdiff,         ///< Of (I - T)^2.
    sqdiff_normed,  ///< Divided by the root of the sums of I^2 and of T^2. It is at most 1, also where that
                    ///< is 0.
    ccorr,          ///< Of I T.
    ccorr_normed,   ///< Divided likewise, or 0.
    ccoeff,         ///< Of I T, each less its channel's mean.
    ccoeff_normed,  ///< The correlation coefficient. It is 0 in a flat window, and 1 for a flat patch.
};

/// 32FC1: how well the patch matches with its top left corner at each place where it fits. Both have one
/// type. Means are taken out before the sums, so flat windows lose no precision. Past 8 bits it works in 64F.
/// A large patch takes Fourier transforms, as in correlate().
/// @unfused
PIXFUSE_API Expr match_template(const Expr& image, const Expr& patch, Match method = Match::ccoeff_normed);

}  // namespace pixfuse
