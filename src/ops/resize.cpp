#include <pixfuse/arithmetic.hpp>
#include <pixfuse/resize.hpp>

#include <cmath>

#include "core/geometry.hpp"
#include "ir/shared/stencils.hpp"
#include "ops/operands.hpp"

namespace pixfuse {
namespace {

using namespace ops;
using ir::Sampling;

Expr resampled(std::string_view name, const Expr& x, Size size, double factor_x, double factor_y,
               Interpolation interpolation) {
    detail::check_enum(name, "interpolation", interpolation, Interpolation::area);
    detail::check_shape(name, size, x.type());
    if (size.empty()) return fill(size, x.type(), 0);
    if (x.size().empty()) fail(name, "an empty image has no pixels to make ", size, " from");

    // By way of the factors, as OpenCV does: the last bit decides which pixel is nearest.
    const ir::Scaling scaling{1 / factor_x, 1 / factor_y, x.size().width, x.size().height, size.width};
    const Sampling sampling = interpolation == Interpolation::nearest  ? Sampling::nearest
                              : interpolation == Interpolation::linear ? Sampling::linear
                              : scaling.x >= 1 && scaling.y >= 1       ? Sampling::area
                                                                       : Sampling::area_enlarging;
    const Depth work = sampling == Sampling::nearest ? x.depth() : working_depth({x}, x.depth());
    return ir::convert(ir::make_image(Op::resize, size, {work, x.channels()}, {ir::convert(x, work)},
                                      sampling, ir::Payload::of(scaling)),
                       x.depth());
}

}  // namespace

Expr resize(const Expr& x, Size size, Interpolation interpolation) {
    check_image("resize", x);
    return resampled("resize", x, size, static_cast<double>(size.width) / x.size().width,
                     static_cast<double>(size.height) / x.size().height, interpolation);
}

Expr resize_by(const Expr& x, double factor_x, double factor_y, Interpolation interpolation) {
    constexpr std::string_view name = "resize_by";
    check_image(name, x);
    const auto scaled = [&](int length, double factor) {
        const double result = std::nearbyint(length * factor);
        if (!(factor > 0 && result <= max_extent))
            fail(name, "a factor must be above 0, and give at most ", max_extent, " pixels; it is ", factor);
        if (result == 0 && length > 0)
            fail(name, "a factor of ", factor, " leaves none of ", length, " pixels");
        return static_cast<int>(result);
    };
    return resampled(name, x, {scaled(x.size().width, factor_x), scaled(x.size().height, factor_y)}, factor_x,
                     factor_y, interpolation);
}

}  // namespace pixfuse
