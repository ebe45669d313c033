#pragma once

#include <pixfuse/matrix.hpp>
#include <pixfuse/polar.hpp>
#include <pixfuse/stream.hpp>

#include <array>
#include <optional>
#include <vector>

// Not for users: it may change in any release. What cv::cuda's functions accept and give, without OpenCV,
// so that the C++ adapter and Python share it. Flags and codes have OpenCV's values. An empty mask is no
// mask, and an absent depth is OpenCV's -1.
namespace pixfuse::opencv::rules {

/// An image, or numbers. One number serves every channel; of several, missing ones are 0.
struct Operand {
    Operand(Mat pixels) noexcept : image(std::move(pixels)) {}
    Operand(Scalar values) noexcept : numbers(std::move(values)) {}

    Mat image;
    std::optional<Scalar> numbers;
};

/// What goes into one output, which must be given `size` and `type` first.
struct Result {
    Result(Expr expression)
        : size(expression.size()), type(expression.type()), value(std::move(expression)) {}
    /// The channels of a scalar, spread over the pixels; or an image, as the bits of another type.
    Result(Expr expression, Size shape, Type stored_as)
        : size(shape), type(stored_as), value(std::move(expression)) {}

    Size size;
    Type type;
    Expr value;
    Expr mask;
    bool continuous = false;  ///< The output follows createContinuous, not create.
};

/// For a function that has no mask, where its rule has one.
inline constexpr struct NoMask {
    operator Mat() const noexcept { return {}; }
} no_mask;

/// For a function that has no `dtype`, where its rule has a depth. It is as a `dtype` of -1.
inline constexpr struct NoDtype {
    operator std::optional<Depth>() const noexcept { return {}; }
} no_dtype;

struct Point {
    int x;
    int y;
};

enum class Binary : std::uint8_t {
    add,
    subtract,
    multiply,
    divide,
    absdiff,
    min,
    max,
    bitwise_and,
    bitwise_or,
    bitwise_xor,
};

PIXFUSE_API Result binary(Operand a, Operand b, const Mat& mask, double scale, std::optional<Depth> depth,
                          Binary operation);
PIXFUSE_API Result compare(Operand a, Operand b, int comparison);
PIXFUSE_API Result add_weighted(const Mat& a, double alpha, const Mat& b, double beta, double gamma,
                                std::optional<Depth> depth);
PIXFUSE_API Result bitwise_not(const Mat& x, const Mat& mask);
PIXFUSE_API Result shift(const Mat& x, const Scalar& counts, bool left);
PIXFUSE_API Result in_range(const Mat& x, const Operand& lower, const Operand& upper);

struct Thresholded {
    Result image;
    Expr level;          ///< If the device finds the level: write it to host memory along with the image.
    double known_level;  ///< Otherwise.
};
/// Whether a threshold of this type may find its level in the pixels.
PIXFUSE_API bool finds_level(int type) noexcept;
/// What a level comes to in an image of this depth.
PIXFUSE_API double used_level(double level, Depth depth) noexcept;
class CvStream;
PIXFUSE_API Thresholded threshold(const Mat& x, double level, double value, int type, const CvStream& queue);

constexpr Angle angle_unit(bool in_degrees) noexcept {
    return in_degrees ? Angle::degrees : Angle::radians;
}
/// The planes of a planar form, once checked against each other.
PIXFUSE_API Cartesian planes(const char* operation, const Mat& x, const Mat& y);
/// The two channels of an interleaved form.
PIXFUSE_API Cartesian planes(const char* operation, const Mat& xy);
/// In 32F, the root of the plain sum of squares, which may overflow.
PIXFUSE_API Expr magnitude(const Cartesian& vector);
PIXFUSE_API Polar cart_to_polar(const Cartesian& vector, bool in_degrees);
/// An empty magnitude is 1.
PIXFUSE_API Cartesian polar_to_cart(const Mat& magnitude, const Mat& angle, bool in_degrees);
PIXFUSE_API Result multiply_spectra(const Mat& a, const Mat& b, double scale, bool conjugate);

PIXFUSE_API Result copy(const Mat& x, const Mat& mask);
PIXFUSE_API Result fill(const Mat& target, const Scalar& value, const Mat& mask);
PIXFUSE_API Result convert(const Mat& x, std::optional<Depth> depth, double alpha, double beta);
PIXFUSE_API Result convert_fp16(const Mat& x);
using ChannelOrder = std::array<int, 4>;
PIXFUSE_API Result swap_channels(const Mat& x, ChannelOrder order);

PIXFUSE_API Result flip(const Mat& x, int code);
PIXFUSE_API Result make_border(const Mat& x, int top, int bottom, int left, int right, int type,
                               const Scalar& value);
/// The table as 256x1. One in host memory is copied to the device.
PIXFUSE_API Mat make_table(const Mat& entries);
PIXFUSE_API Result look_up(const Mat& x, const Mat& table);

// A reduction is its value, which the blocking form fetches, and the output of the stream form.
struct Reduced {
    operator Result() const { return output; }

    Expr value;  ///< A 64F scalar.
    Result output;
};
enum class Total : std::uint8_t { sum, abs_sum, sqr_sum };
PIXFUSE_API Reduced total(const Mat& x, const Mat& mask, Total kind);
PIXFUSE_API Reduced norm(const Mat& x, int type, const Mat& mask);
PIXFUSE_API Reduced norm_diff(const Mat& a, const Mat& b, int type);
PIXFUSE_API Reduced min_max(const Mat& x, const Mat& mask);  ///< The least, then the greatest.
PIXFUSE_API Reduced count_non_zero(const Mat& x);
PIXFUSE_API Reduced mean_stddev(const Mat& x, const Mat& mask);  ///< The means, then the deviations.
/// A scalar of the least, the greatest, and the x and y of each.
PIXFUSE_API Expr located_extrema(const Mat& x, const Mat& mask);
/// The outputs of findMinMaxLoc.
PIXFUSE_API std::array<Result, 2> find_min_max_loc(const Mat& x, const Mat& mask);

PIXFUSE_API Result reduce(const Mat& x, int dimension, int operation, std::optional<Depth> depth);
PIXFUSE_API Result normalize(const Mat& x, double alpha, double beta, int type, std::optional<Depth> depth,
                             const Mat& mask);
PIXFUSE_API Result integral(const Mat& x);

PIXFUSE_API Result gemm(const Mat& a, const Mat& b, double alpha, const Mat& c, double beta, int flags);
PIXFUSE_API Result dft(const Mat& x, Size signal, int flags);

struct DFT {
    Size signal;
    int flags;  ///< Unlike those of dft(), they must say whether the input is complex.
};
PIXFUSE_API DFT make_dft(Size signal, int flags);
PIXFUSE_API Result compute_dft(const DFT* transform, const Mat& x);

struct Convolution {};
PIXFUSE_API Convolution make_convolution();
PIXFUSE_API Result convolve(const Convolution* convolution, const Mat& image, const Mat& kernel,
                            bool correlate);

PIXFUSE_API Result convert_color(const Mat& x, int code, int channels);
PIXFUSE_API Result demosaicing(const Mat& x, int code, int channels);
PIXFUSE_API Result gamma_correction(const Mat& x, bool forward);
PIXFUSE_API Result alpha_composite(const Mat& a, const Mat& b, int operation);
PIXFUSE_API Result bilateral_filter(const Mat& x, int diameter, double sigma_color, double sigma_space,
                                    int border);

PIXFUSE_API Result resize(const Mat& x, Size size, double factor_x, double factor_y, int interpolation);
PIXFUSE_API Result pyramid(const Mat& x, bool up);
PIXFUSE_API Result remap(const Mat& x, const Mat& first_map, const Mat& second_map, int flags, int border,
                         const Scalar& border_value);
/// `rows` is 2 for an affine warp, and 3 for a perspective one.
PIXFUSE_API Result warp(const Mat& x, const Matrix& matrix, int rows, Size size, int flags, int border,
                        const Scalar& border_value);
PIXFUSE_API Cartesian warp_maps(const Matrix& matrix, int rows, bool inverse, Size size);
PIXFUSE_API Result rotate(const Mat& x, Size size, double degrees, double shift_x, double shift_y,
                          int interpolation);

struct Filter {
    Type source;
    std::function<Expr(const Expr&)> of;
};
PIXFUSE_API Result apply_filter(const Filter* filter, const Mat& x);

// A column border of -1 is the row border.
PIXFUSE_API Filter separable_filter(Type source, std::optional<Depth> depth, const Matrix& across,
                                    const Matrix& down, Point anchor, int row_border, int column_border);
PIXFUSE_API Filter gaussian_filter(Type source, std::optional<Depth> depth, Size taps, double sigma_x,
                                   double sigma_y, int row_border, int column_border);
PIXFUSE_API Filter box_filter(Type source, std::optional<Depth> depth, Size taps, Point anchor, int border,
                              const Scalar& border_value);
PIXFUSE_API Filter derivative_filter(Type source, std::optional<Depth> depth, int order_x, int order_y,
                                     int taps, bool normalized, double scale, int row_border,
                                     int column_border);
PIXFUSE_API Filter linear_filter(Type source, std::optional<Depth> depth, const Matrix& kernel, Point anchor,
                                 int border, const Scalar& border_value);
PIXFUSE_API Filter laplacian_filter(Type source, std::optional<Depth> depth, int taps, double scale,
                                    int border, const Scalar& border_value);
PIXFUSE_API Filter line_sum_filter(Type source, std::optional<Depth> depth, bool down, int taps, int anchor,
                                   int border, const Scalar& border_value);
PIXFUSE_API Filter morphology_filter(int operation, Type source, const Matrix& shape, Point anchor,
                                     int iterations);
PIXFUSE_API Filter box_extremum_filter(Type source, bool greatest, Size taps, Point anchor, int border,
                                       const Scalar& border_value);
PIXFUSE_API Filter median_filter(Type source, int side, int partition);

}  // namespace pixfuse::opencv::rules
