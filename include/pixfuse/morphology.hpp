#pragma once

#include <pixfuse/layout.hpp>
#include <pixfuse/matrix.hpp>

#include <optional>

// Morphology, for any type. A shape is the cells of a Matrix that are not 0, and is never mirrored. NaN loses
// to every number. A large rectangle costs little more than a small one.
//
// The work after an erosion or a dilation shares its kernel. On a GPU so does that before a small one.
// @keeps_values
namespace pixfuse {

inline constexpr int max_iterations = 4096;

struct MorphologyOptions {
    /// How often each erosion or dilation is done. After none the image is unchanged.
    int iterations = 1;
    /// By default what lies outside the image takes no part.
    std::optional<Border> border;
    /// The scalar of Border::constant; 0 by default.
    Expr border_value;
    /// Which cell lies on the pixel; -1 is the middle one.
    int anchor_x = -1;
    int anchor_y = -1;
};

/// The least value under the shape.
PIXFUSE_API Expr erode(const Expr& x, const Matrix& shape, const MorphologyOptions& options = {});

/// The greatest value under the shape.
PIXFUSE_API Expr dilate(const Expr& x, const Matrix& shape, const MorphologyOptions& options = {});

/// The values equal OpenCV's.
enum class Morphology : std::uint8_t {
    erode,
    dilate,
    open,       ///< Erodes, and then dilates.
    close,      ///< Dilates, and then erodes.
    gradient,   ///< The dilation minus the erosion.
    top_hat,    ///< x minus its opening.
    black_hat,  ///< The closing minus x.
};

/// One of the compounds of erosion and dilation. Differences saturate.
PIXFUSE_API Expr morphology(const Expr& x, Morphology operation, const Matrix& shape,
                            const MorphologyOptions& options = {});

}  // namespace pixfuse
