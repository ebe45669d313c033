#pragma once

#include <pixfuse/expr.hpp>

// Telling what moves from the background, by a mixture of Gaussians for each pixel. A frame has any depth and
// up to 4 channels, of which the fourth is not read. Variances are in its units, and the defaults suit values
// of 0 to 255. A pixel with NaN or an infinity is foreground, and is not learned. A frame
// that is computed pixel by pixel, as by a colour conversion, is computed in the same launch.
//
// A model is a 32F image. Leave it out for the first frame, and then pass the last result's. Computing the
// new one into the same image updates it in place. The rate is a scalar: the weight of the new frame, where 0
// learns nothing and 1 starts over. OpenCV's MOG2 has 1 / min(2 n, 500) for frame n.
namespace pixfuse {

/// The most Gaussians for each pixel.
inline constexpr int max_modes = 64;

struct Segmented {
    Expr mask;  ///< 8U: 0 for the background, and 255 for the foreground.
    Expr model;
};

struct Mog2Options {
    /// A pixel is background within this many variances of a leading mode, by its squared distance.
    double threshold = 16;
    /// What the mask has for a shadow. With 255, none is looked for.
    int shadow_value = 127;
    /// A shadow is at least this bright, as a share of the background.
    double darkest_shadow = 0.5;
    int modes = 5;
    /// A mode leads if those before it weigh less than this.
    double background_ratio = 0.9;
    /// As `threshold`, for joining a mode and not starting one.
    double joining_threshold = 9;
    double first_variance = 15;
    double least_variance = 4;
    double greatest_variance = 75;
    /// Each frame takes this times the rate from every weight, so that idle modes end.
    double pruning = 0.05;
};

/// Zivkovic's model, which is OpenCV's MOG2.
/// @unfused
PIXFUSE_API Segmented mog2(const Expr& frame, const Expr& rate, const Expr& model = {},
                           const Mog2Options& options = {});

struct MogOptions {
    int modes = 5;
    double background_ratio = 0.7;
    /// The least deviation of each channel.
    double noise = 15;
};

/// KaewTraKulPong and Bowden's model, which is OpenCV's MOG.
/// @unfused
PIXFUSE_API Segmented mog(const Expr& frame, const Expr& rate, const Expr& model = {},
                          const MogOptions& options = {});

/// The weighted mean of the leading modes of either model, in the size and type of `frame`, which is not
/// read.
PIXFUSE_API Expr background_image(const Expr& model, const Expr& frame, double background_ratio = 0.9,
                                  int modes = 5);

}  // namespace pixfuse
