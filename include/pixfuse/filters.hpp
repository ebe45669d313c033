#pragma once

#include <pixfuse/layout.hpp>
#include <pixfuse/matrix.hpp>

#include <optional>
#include <span>

// Filters, for any type. They work in 32F, or in 64F if the image or the result is 32S or 64F, and round
// once. Results are the same bits on every device. A tap of weight 0 takes no part, so it spreads no NaN.
//
// Element-wise work and reductions after a filter share its kernel, unless it is wide: above 63 taps for a
// separable one, or fewer for large pixels on a GPU. So does the work before such a separable one, and on a
// GPU that before a linear filter or a median of up to 5x5, filters included.
namespace pixfuse {

/// The most taps along one axis.
inline constexpr int max_taps = (1 << 16) - 1;
/// The longest side of the window of a median, or of a bilateral filter.
inline constexpr int max_window_side = 255;

struct FilterOptions {
    /// Of the result; the image's by default.
    std::optional<Depth> depth;
    /// Left and right. Nothing outside a view is read.
    Border border = Border::reflect_101;
    /// Above and below, if that differs.
    std::optional<Border> vertical_border;
    /// Which tap lies on the pixel; -1 is the middle one, taps / 2.
    int anchor_x = -1;
    int anchor_y = -1;
    /// The scalar of Border::constant, converted to the image's depth; 0 by default.
    Expr border_value;
};

/// Correlates the columns with `down`, and then the rows with `across`. The taps are copied.
PIXFUSE_API Expr separable_filter(const Expr& x, std::span<const double> across, std::span<const double> down,
                                  const FilterOptions& options = {});

/// A Gaussian blur. Counts of taps are odd. As in OpenCV, a count of 0 follows from its sigma, a sigma of 0
/// from its count, and a `sigma_y` of 0 is `sigma_x`.
PIXFUSE_API Expr gaussian_blur(const Expr& x, Size taps, double sigma_x, double sigma_y = 0,
                               const FilterOptions& options = {});

/// The mean of a box.
PIXFUSE_API Expr box_blur(const Expr& x, Size taps, const FilterOptions& options = {});

/// The sum of a box. Name a wider depth, or it saturates.
PIXFUSE_API Expr box_sum(const Expr& x, Size taps, const FilterOptions& options = {});

/// Correlates x with a kernel of any size, as OpenCV's filter2D does. For a kernel that is an image, and for
/// large ones, there is correlate().
PIXFUSE_API Expr linear_filter(const Expr& x, const Matrix& kernel, const FilterOptions& options = {});

/// A derivative of these orders, times `scale`. The count of taps is odd, up to 31; 1 means no smoothing, and
/// -1 is Scharr's operator. Name a signed depth, or what is negative saturates.
PIXFUSE_API Expr sobel(const Expr& x, int order_x, int order_y, int taps = 3, double scale = 1,
                       const FilterOptions& options = {});

/// Scharr's first derivative along one axis, times `scale`. It gives truer directions than Sobel's.
PIXFUSE_API Expr scharr(const Expr& x, int order_x, int order_y, double scale = 1,
                        const FilterOptions& options = {});

/// As sobel(), but normalised: a ramp that rises by 1 from each pixel to the next gives 1.
PIXFUSE_API Expr derivative(const Expr& x, int order_x, int order_y, int taps = 3, double scale = 1,
                            const FilterOptions& options = {});

/// The sum of the two second derivatives, times `scale`. The taps are those of sobel().
PIXFUSE_API Expr laplacian(const Expr& x, int taps = 1, double scale = 1, const FilterOptions& options = {});

/// The median of each channel in a square, whose side is odd. NaN counts as above every number.
/// @keeps_values
PIXFUSE_API Expr median_blur(const Expr& x, int side, Border border = Border::replicate);

/// A blur that keeps edges, for up to 4 channels: the mean of a disc, weighted by Gaussians of the distance,
/// and of the sum of the channels' differences from the centre. A `diameter` of 0 follows from `sigma_space`.
/// A NaN stays where it is.
PIXFUSE_API Expr bilateral_filter(const Expr& x, int diameter, double sigma_color, double sigma_space,
                                  Border border = Border::reflect_101);

}  // namespace pixfuse
