#pragma once

#include <pixfuse/expr.hpp>

// Optical flow between two frames of one size and type, in any depth. A flow is 32FC2: how far each pixel of
// the earlier frame has moved, across and down. None of these makes the host wait.
// @unfused
namespace pixfuse {

/// The most levels of a pyramid, and the most iterations on each.
inline constexpr int max_flow_levels = 64;
inline constexpr int max_flow_iterations = 1000;

struct FarnebackOptions {
    /// Besides the frames themselves. Those with a side under 32 are left out.
    int levels = 5;
    /// The size of a level, over that of the one before.
    double scale = 0.5;
    /// Levels come from pyramid_down(), which is quicker. The scale must be 0.5.
    bool halving = false;
    /// The side of the square over which the flow is taken to be the same.
    int window = 13;
    /// The window is a Gaussian, not a box.
    bool gaussian = false;
    int iterations = 10;
    /// Polynomials are fitted this far each way, under a Gaussian of `sigma`; 0 is 0.3 times the radius.
    int radius = 5;
    double sigma = 1.1;
    /// A flow to start from.
    Expr guess;
};

/// The flow by Farneback's method, of one channel. As in OpenCV, it suits values of about 0 to 255.
PIXFUSE_API Expr farneback_flow(const Expr& earlier, const Expr& later, const FarnebackOptions& options = {});

struct LucasKanadeOptions {
    /// Sides are 3 to 255.
    Size window = {21, 21};
    /// Besides the frames themselves. Those no larger than the window are left out.
    int levels = 3;
    /// A point stops sooner, once a step is at most 0.01 pixel.
    int iterations = 30;
    /// Where to start: the points' places in the later frame, or for a flow, a flow.
    Expr guess;
};

/// Each has the size of the points.
struct Tracked {
    Expr points;  ///< 32FC2. One that is lost is where the coarser levels left it.
    Expr found;   ///< 8U: 255, or 0 if it is outside either frame, or its window has too little texture.
    Expr error;   ///< 32F: the window's mean absolute difference, or 0 if it is lost.
};

/// Where points have gone, by Bouguet's pyramidal form of Lucas and Kanade's method. The frames have up to 4
/// channels. `points` is any image of x and y, such as the list of strongest_corners().
PIXFUSE_API Tracked track_points(const Expr& earlier, const Expr& later, const Expr& points,
                                 const LucasKanadeOptions& options = {});

/// The flow by tracking every pixel.
PIXFUSE_API Expr lucas_kanade_flow(const Expr& earlier, const Expr& later,
                                   const LucasKanadeOptions& options = {});

struct TvL1Options {
    /// How much the frames count, against the smoothness of the flow: the paper's lambda.
    double data_weight = 0.15;
    /// The paper's theta.
    double coupling = 0.3;
    /// The paper's tau. Above 0.25 the flow may not settle.
    double time_step = 0.25;
    /// Besides the frames themselves. Those with a side under 16 are left out.
    int levels = 4;
    /// The size of a level, over that of the one before.
    double scale = 0.8;
    /// How often each level reads the later frame anew.
    int warps = 5;
    /// Of each warp. It stops sooner, once the root mean square of a step is at most `tolerance` pixels.
    int iterations = 300;
    double tolerance = 0.01;
    /// Above 0, a smooth change of the lighting is told from motion: Chambolle and Pock's gamma.
    double lighting = 0;
    /// A flow to start from.
    Expr guess;
};

/// The flow by Zach, Pock and Bischof's TV-L1, of one channel, which keeps the edges of moving things sharp.
/// It suits values of about 0 to 255. Where a frame is not finite, the flow comes from the pixels around.
PIXFUSE_API Expr tv_l1_flow(const Expr& earlier, const Expr& later, const TvL1Options& options = {});

}  // namespace pixfuse
