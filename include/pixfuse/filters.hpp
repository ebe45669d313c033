#pragma once

#include <pixfuse/layout.hpp>

#include <optional>
#include <span>

// Separable filters, for any type. Element-wise work before and after one, and reductions after it, share its
// kernel. They work in 32F, or in 64F if the image or the result is 32S or 64F, and round once. Results are
// the same bits on every device. An axis has up to 31 taps.
//
// A filter's result passes through memory only if a flip, crop, border, resize or another filter follows.
namespace pixfuse {

/// The most taps along one axis. correlate() takes any kernel.
inline constexpr int max_taps = 31;

struct FilterOptions {
    /// Of the result; the image's by default.
    std::optional<Depth> depth;
    /// Left and right. Border::constant is 0, and nothing outside a view is read.
    Border border = Border::reflect_101;
    /// Above and below, if that differs.
    std::optional<Border> vertical_border;
    /// Which tap lies on the pixel; -1 is the middle one, taps / 2.
    int anchor_x = -1;
    int anchor_y = -1;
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

/// A derivative of these orders, times `scale`. The count of taps is odd; 1 means no smoothing, and -1 is
/// Scharr's operator. Name a signed depth, or what is negative saturates.
PIXFUSE_API Expr sobel(const Expr& x, int order_x, int order_y, int taps = 3, double scale = 1,
                       const FilterOptions& options = {});

/// Scharr's first derivative along one axis, times `scale`. It gives truer directions than Sobel's.
PIXFUSE_API Expr scharr(const Expr& x, int order_x, int order_y, double scale = 1,
                        const FilterOptions& options = {});

/// As sobel(), but normalised: a ramp that rises by 1 from each pixel to the next gives 1.
PIXFUSE_API Expr derivative(const Expr& x, int order_x, int order_y, int taps = 3, double scale = 1,
                            const FilterOptions& options = {});

}  // namespace pixfuse
