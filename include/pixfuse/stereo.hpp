#pragma once

#include <pixfuse/expr.hpp>
#include <pixfuse/matrix.hpp>

#include <cstdint>

// Depth from two rectified views of one size and type. A disparity is 32FC1, in pixels: the left view's (x,
// y) is the right view's (x - disparity, y). It is NaN where no match was found. Results are the same bits on
// every device, and none of these makes the host wait.
namespace pixfuse {

/// The most disparities of one search.
inline constexpr int max_disparities = 512;

enum class Prefilter : std::uint8_t {
    none,
    sobel,     ///< Sobel's derivative along the rows.
    contrast,  ///< 4 times what a pixel is above the mean of a square.
};

struct BlockMatchOptions {
    /// How many are tried, from 0 on. A multiple of 8.
    int disparities = 64;
    /// The side of the square that is compared: odd, 3 to 101.
    int block = 19;
    /// It makes up for views of different brightness.
    Prefilter prefilter = Prefilter::none;
    /// The side of Prefilter::contrast's square.
    int prefilter_side = 9;
    /// A prefilter's result is cut to this, either way from 0. It is 1 to 127.
    int prefilter_limit = 31;
    /// A block has no match if its mean |Sobel's derivative along the rows| is less, after the prefilter.
    double least_texture = 3;
    /// Above 0, a match must be cheaper by more than so many per cent than all but its neighbours.
    int uniqueness = 0;
};

/// The whole disparity at which a block of 8UC1 pixels has the least sum of squared differences; among
/// equals, the lowest. Half a block at each edge has none, nor have `disparities` more columns on the left.
/// @unfused
PIXFUSE_API Expr block_disparity(const Expr& left, const Expr& right, const BlockMatchOptions& options = {});

struct SemiGlobalOptions {
    /// How many are tried. A multiple of 32.
    int disparities = 128;
    /// The lowest, which may be negative.
    int first_disparity = 0;
    /// What a change of 1 between neighbours costs. A pixel is compared with 30 neighbours, and each
    /// comparison in which a match differs costs 1.
    int step_penalty = 20;
    /// What a greater change costs, up to 8000.
    int jump_penalty = 60;
    /// A match must be cheaper by so many per cent than all but its neighbours.
    int uniqueness = 5;
    /// Paths run along the diagonals too.
    bool diagonals = false;
};

/// The disparity in steps of 1/16, by Hirschmueller's semi-global matching of census codes, for one
/// channel of any depth. It passes a 3x3 median, and is kept where the right view agrees within 1. For each
/// pixel and disparity a GPU needs 4 bytes, twice that with `diagonals`, and twice again for a jump penalty
/// over 225; a CPU needs 3.
/// @unfused
PIXFUSE_API Expr semi_global_disparity(const Expr& left, const Expr& right,
                                       const SemiGlobalOptions& options = {});

/// 32FC3: (X, Y, Z) / W of `matrix` times (x, y, disparity, 1). The matrix is the 4x4 Q of a rectification,
/// and the disparity has any depth.
PIXFUSE_API Expr points_of_disparity(const Expr& disparity, const Matrix& matrix);

/// 8UC3, as BGR: hues from blue at 0 to red at `greatest`, and black for NaN.
PIXFUSE_API Expr draw_disparity(const Expr& disparity, double greatest);

}  // namespace pixfuse
