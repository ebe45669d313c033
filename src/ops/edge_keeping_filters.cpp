#include <pixfuse/filters.hpp>

#include <numbers>

#include "ops/windows.hpp"

namespace pixfuse {

using namespace ops;

Expr median_blur(const Expr& x, int side, Border border) {
    constexpr std::string_view name = "median_blur";
    check_image(name, x);
    detail::check_enum(name, "border", border, Border::reflect_101);
    if (side < 1 || side > max_window_side || side % 2 == 0)
        fail(name, "the side must be odd, from 1 to ", max_window_side, ", not ", side);
    if (side == 1) return x;
    const Depth work = arithmetic_depth(x.depth());
    const Expr stored = ir::convert(x, work);
    if (is_one_patch({side, side}, stored.type()) && work != Depth::f64)
        return ir::convert(fold_square(Op::window_median, stored, side, border, work), x.depth());
    const ir::WindowGrid grid = grid_of({{side, side}, side / 2, side / 2}, {border, border});
    return ir::convert(
        ir::make_image(Op::wide_median, x.size(), stored.type(), {stored}, {}, ir::Payload::of(grid)),
        x.depth());
}

Expr bilateral_filter(const Expr& x, int diameter, double sigma_color, double sigma_space, Border border) {
    constexpr std::string_view name = "bilateral_filter";
    check_image(name, x);
    detail::check_enum(name, "border", border, Border::reflect_101);
    if (x.channels() > 4) fail(name, "the image must have 1 to 4 channels, not ", x.channels());
    if (!(sigma_color > 0 && sigma_space > 0))
        fail(name, "the sigmas must be above 0; they are ", sigma_color, " and ", sigma_space);
    const double radius = std::max(diameter == 0 ? std::nearbyint(1.5 * sigma_space) : diameter >> 1, 1.0);
    if (diameter < 0 || 2 * radius + 1 > max_window_side)
        fail(name, "the diameter must be 0 to ", max_window_side, ", not ",
             diameter < 0 ? diameter : 2 * radius + 1);

    // Infinity times a difference of 0 would be NaN.
    const auto halvings = [](double sigma) {
        return std::min<double>(std::numbers::log2e / (2 * sigma * sigma), std::numeric_limits<float>::max());
    };
    const Expr factors =
        ir::weight_chain(std::array{halvings(sigma_color), halvings(sigma_space)}, Depth::f32);
    return ir::convert(
        fold_square(Op::bilateral, ir::convert(x, arithmetic_depth(x.depth())),
                    2 * static_cast<int>(radius) + 1, border, working_depth({x}, x.depth()), factors),
        x.depth());
}

}  // namespace pixfuse
