#include <pixfuse/channels.hpp>
#include <pixfuse/operators.hpp>
#include <pixfuse/stereo.hpp>
#include <pixfuse/warping.hpp>

#include <cmath>

#include "ops/operands.hpp"

// What is made of a disparity.
namespace pixfuse {

Expr points_of_disparity(const Expr& disparity, const Matrix& matrix) {
    constexpr std::string_view name = "points_of_disparity";
    ops::check_plane(name, disparity);
    if (matrix.size() != Size{4, 4}) ops::fail(name, "the matrix must be 4x4, not ", matrix.size());
    const Cartesian pixel = coordinates(disparity.size());
    const Expr shift = convert(disparity, Depth::f32);
    const auto times_row = [&](std::size_t row) {
        const double* weights = &matrix.values()[4 * row];
        return scale_add(shift, weights[2],
                         add_weighted(pixel.x, weights[0], pixel.y, weights[1], weights[3]));
    };
    return merge({times_row(0), times_row(1), times_row(2)}) / times_row(3);
}

Expr draw_disparity(const Expr& disparity, double greatest) {
    constexpr std::string_view name = "draw_disparity";
    ops::check_plane(name, disparity);
    if (!(greatest > 0 && std::isfinite(greatest)))
        ops::fail(name, "the greatest disparity must be above 0, not ", greatest);
    const Expr degrees =
        floor((greatest - clip(convert(disparity, Depth::f32), 0, greatest)) * 240 / greatest);
    // A primary is full within 60 degrees of its own hue, and gone at 120. The conversion cuts off the rest.
    return convert((120 - absdiff(degrees, Scalar{240, 120, 0})) * (255.0 / 60), Depth::u8);
}

}  // namespace pixfuse
