#include "ops/warping.hpp"

#include <pixfuse/pixfuse.hpp>

#include "opencv/arguments.hpp"
#include "ops/resize.hpp"

namespace pixfuse::opencv::rules {
namespace {

constexpr int fill_outliers = 8;  // It has no effect, as in OpenCV.
constexpr int inverse_map = 16;
constexpr int relative_map = 32;

Interpolation interpolation_of(std::string_view name, int code) {
    using enum Interpolation;
    constexpr std::array by_code{nearest, linear, cubic, area, lanczos, linear};
    if (code < 0 || code >= std::ssize(by_code))
        fail(name, "interpolation ", code,
             " is none of INTER_NEAREST, LINEAR, CUBIC, AREA, LANCZOS4 and LINEAR_EXACT");
    return by_code[code];
}

SampleOptions sample_options(std::string_view name, const Mat& x, int interpolation, int border,
                             const Scalar& border_value) {
    return {interpolation_of(name, interpolation), border_of(name, border),
            for_channels(border_value, x.channels())};
}

/// From the result to the source. OpenCV takes zeros for the inverse of a singular matrix.
Matrix backwards(std::string_view name, const Matrix& matrix, int rows, bool is_inverse) {
    if (matrix.size() != Size{3, rows})
        fail(name, "M must have ", rows, " rows of 3 numbers, not ", matrix.size().height, " of ",
             matrix.size().width);
    if (is_inverse) return matrix;
    if (std::optional<Matrix> inverse = ops::inverse_of(matrix)) return *inverse;
    return rows == 2 ? Matrix{{0, 0, 0}, {0, 0, 0}} : Matrix{{0, 0, 0}, {0, 0, 0}, {0, 0, 1}};
}

Cartesian positions_in(const Mat& first, const Mat& second) {
    if (first.channels() == 1 && !second.empty()) return {first, second};
    if (first.channels() == 2 && second.empty()) return {channel(first, 0), channel(first, 1)};
    if (first.type() != Type(Depth::s16, 2) || size_of(second.depth()) != 2 || is_float(second.depth()))
        fail("remap", "the maps must be two planes, one of two channels, or 16SC2 and 16UC1");
    // The second map has five bits of each fraction.
    const auto with_fraction = [&](int axis) {
        return scale_add(pixfuse::convert((Expr(second) >> 5 * axis) & 31, Depth::f32), 1.0 / 32,
                         pixfuse::convert(channel(first, axis), Depth::f32));
    };
    return {with_fraction(0), with_fraction(1)};
}

}  // namespace

Result resize(const Mat& x, Size size, double factor_x, double factor_y, int interpolation) {
    const Interpolation how = interpolation_of("resize", interpolation);
    if (x.empty()) return Expr(x);
    return size.empty() ? resize_by(x, factor_x, factor_y, how) : pixfuse::resize(x, size, how);
}

Result pyramid(const Mat& x, bool up) {
    return ops::pyramid_as_opencv(x, up);
}

Result remap(const Mat& x, const Mat& first_map, const Mat& second_map, int flags, int border,
             const Scalar& border_value) {
    const SampleOptions options =
        sample_options("remap", x, flags & ~(relative_map | inverse_map), border, border_value);
    if (x.empty()) return Expr(x);
    const Cartesian at = positions_in(first_map, second_map);
    if ((flags & relative_map) == 0) return sample(x, at.x, at.y, options);
    const Cartesian own = coordinates(first_map.size());
    const Depth depth = first_map.depth() == Depth::f64 ? Depth::f64 : Depth::f32;
    return sample(x, add(at.x, own.x, depth), add(at.y, own.y, depth), options);
}

Result warp(const Mat& x, const Matrix& matrix, int rows, Size size, int flags, int border,
            const Scalar& border_value) {
    const std::string_view name = rows == 2 ? "warpAffine" : "warpPerspective";
    const SampleOptions options =
        sample_options(name, x, flags & ~(inverse_map | fill_outliers), border, border_value);
    const Matrix inverse = backwards(name, matrix, rows, (flags & inverse_map) != 0);
    if (x.empty()) return Expr(x);
    return (rows == 2 ? warp_affine : warp_perspective)(x, inverse, size.empty() ? x.size() : size, true,
                                                        options);
}

Cartesian warp_maps(const Matrix& matrix, int rows, bool inverse, Size size) {
    const std::string_view name = rows == 2 ? "buildWarpAffineMaps" : "buildWarpPerspectiveMaps";
    return warp_positions(backwards(name, matrix, rows, inverse), size, true);
}

Result rotate(const Mat& x, Size size, double degrees, double shift_x, double shift_y, int interpolation) {
    const SampleOptions options{interpolation_of("rotate", interpolation)};
    if (x.empty()) return Expr(x);
    return warp_affine(x, ops::rotation(degrees, shift_x, shift_y), size, false, options);
}

}  // namespace pixfuse::opencv::rules
