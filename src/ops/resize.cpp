#include "ops/resize.hpp"

#include <pixfuse/arithmetic.hpp>
#include <pixfuse/channels.hpp>
#include <pixfuse/layout.hpp>
#include <pixfuse/resize.hpp>

#include <cmath>

#include "core/geometry.hpp"
#include "ir/shared/stencils.hpp"
#include "ops/operands.hpp"

namespace pixfuse {
namespace {

using namespace ops;
using ir::Sampling;

/// Past this many source pixels for each of the result's, a pass for each axis keeps more threads busy.
constexpr double most_taps_in_one_pass = 256;
/// A longer sum in 32F would lose too much.
constexpr double most_taps_in_floats = 256;

/// One resize node over `pixels`, which have been made of x.
Expr resize_node(const Expr& x, const Expr& pixels, Size size, Sampling across, Sampling down, double scale_x,
                 double scale_y) {
    // Crops of any sizes share a kernel, as a batch needs them to.
    const bool is_computed = ir::node_of(x).op != Op::load;
    const ir::ResizeForm form{across, down, across != Sampling::nearest && is_float(x.depth()),
                              is_computed && scale_x >= 1 && scale_y >= 1};
    const ir::Scaling scaling{ir::Scale::of(scale_x), ir::Scale::of(scale_y), pixels.size().width,
                              pixels.size().height};
    return ir::make_image(Op::resize, size, pixels.type(), {pixels}, form, ir::Payload::of(scaling));
}

Expr with_half_going_up(const Expr& sum, Depth depth) {
    return ir::convert(apply(Op::floor, {apply(Op::add, {sum, number(0.5, sum.depth())})}), depth);
}

Expr in_two_passes(const Expr& x, Size size, Sampling sampling, double scale_x, double scale_y) {
    // Pillow takes the rows first, and rounds to bytes after each pass. That shows where it clips an
    // overshoot.
    const bool clips =
        ir::is_antialiased(sampling) && sampling != Sampling::antialiased_linear && x.depth() == Depth::u8;
    const auto pass = [&](const Expr& of, int length, bool down, double scale) {
        const bool is_long = ir::taps_of(sampling) * scale / 2 > most_taps_in_floats;
        const Expr pixels = ir::convert(of, is_long ? Depth::f64 : working_depth({x}, x.depth()));
        const auto [width, height] = of.size();
        constexpr Sampling unchanged = Sampling::unchanged;
        const Expr sum = down ? resize_node(x, pixels, {width, length}, unchanged, sampling, scale_x, scale)
                              : resize_node(x, pixels, {length, height}, sampling, unchanged, scale, scale_y);
        return clips ? with_half_going_up(sum, Depth::u8) : sum;
    };
    // From `far_bytes` apart, each of a GPU's threads reads cache lines of its own, which is slower than a
    // transpose.
    const auto narrowed = [&](const Expr& of, double far_bytes, std::optional<Depth> depth) {
        const auto stored = [&](const Expr& sum) { return ir::convert(sum, depth.value_or(sum.depth())); };
        Expr direct = stored(pass(of, size.width, false, scale_x));
        if (scale_x * static_cast<double>(size_of(of.type())) < far_bytes) return direct;
        return by_device(transpose(stored(pass(transpose(of), size.width, true, scale_x))), direct);
    };
    // Down the columns, neighbouring pixels are summed side by side. So that pass should take the most.
    constexpr double least_steep_scale = 4;
    if (!clips && scale_y >= least_steep_scale)
        return narrowed(pass(x, size.height, true, scale_y), 384, x.depth());
    return ir::convert(pass(narrowed(x, 192, {}), size.height, true, scale_y), x.depth());
}

Sampling sampling_of(Interpolation interpolation, bool antialias, bool shrinks) {
    switch (interpolation) {
        case Interpolation::nearest: return Sampling::nearest;
        case Interpolation::linear: return antialias ? Sampling::antialiased_linear : Sampling::linear;
        case Interpolation::area: return shrinks ? Sampling::area : Sampling::area_enlarging;
        case Interpolation::cubic: return antialias ? Sampling::antialiased_cubic : Sampling::cubic;
        default: return antialias ? Sampling::antialiased_lanczos : Sampling::lanczos;
    }
}

/// If x only has the channels of a stored image in another order, that order. Else it is empty.
std::vector<int> order_of_stored_channels(const Expr& x) {
    const ir::Node& node = ir::node_of(x);
    if (node.op != Op::join) return {};
    std::vector<int> order;
    for (const ir::Node* part : node.in) {
        if (part == nullptr) break;
        if (part->op != Op::pick || part->type.channels != 1 || part->in[0] != node.in[0]->in[0]) return {};
        order.push_back(part->variant.first_channel());
    }
    const ir::Node& stored = *node.in[0]->in[0];
    return stored.op == Op::load && stored.type == node.type ? order : std::vector<int>();
}

Expr resampled(std::string_view name, const Expr& x, Size size, double factor_x, double factor_y,
               Interpolation interpolation, bool antialias) {
    detail::check_enum(name, "interpolation", interpolation, Interpolation::lanczos);
    detail::check_shape(name, size, x.type());
    if (size.empty()) return ir::with_items(fill(size, x.type(), 0), x.items());
    if (x.size().empty()) fail(name, "an empty image has no pixels to make ", size, " from");
    // Stored pixels are read as whole words, and computed ones element by element.
    if (const std::vector<int> order = order_of_stored_channels(x);
        !order.empty() && size.area() < x.size().area()) {
        const Expr stored = ir::operand_of(ir::operand_of(x, 0), 0);
        return reorder_channels(resampled(name, stored, size, factor_x, factor_y, interpolation, antialias),
                                order);
    }

    // By way of the factors, as OpenCV does: the last bit decides which pixel is nearest.
    const double scale_x = size == x.size() ? 1 : 1 / factor_x;
    const double scale_y = size == x.size() ? 1 : 1 / factor_y;
    const Sampling sampling = sampling_of(interpolation, antialias, scale_x >= 1 && scale_y >= 1);
    const double taps =
        sampling == Sampling::area ? scale_x * scale_y : 4 * std::max(scale_x, 1.0) * std::max(scale_y, 1.0);
    if (sampling == Sampling::area || sampling == Sampling::antialiased_linear ? taps > most_taps_in_one_pass
                                                                               : ir::is_antialiased(sampling))
        return in_two_passes(x, size, sampling, scale_x, scale_y);
    const Depth work = sampling == Sampling::nearest ? x.depth() : working_depth({x}, x.depth());
    return ir::convert(resize_node(x, ir::convert(x, work), size, sampling, sampling, scale_x, scale_y),
                       x.depth());
}

/// In the working depth.
Expr pyramid_sum(const Expr& x, bool up) {
    const std::string_view name = up ? "pyramid_up" : "pyramid_down";
    check_image(name, x);
    const auto scaled = [up](std::int64_t length) { return up ? 2 * length : (length + 1) / 2; };
    detail::check_shape(name, scaled(x.size().width), scaled(x.size().height), x.type());
    const Size size{static_cast<int>(scaled(x.size().width)), static_cast<int>(scaled(x.size().height))};
    const Sampling sampling = up ? Sampling::pyramid_up : Sampling::pyramid_down;
    const double scale = up ? 0.5 : 2;
    return resize_node(x, ir::convert(x, working_depth({x}, x.depth())), size, sampling, sampling, scale,
                       scale);
}

}  // namespace

Expr ops::pyramid_as_opencv(const Expr& x, bool up) {
    const Expr sum = pyramid_sum(x, up);
    return is_float(x.depth()) ? ir::convert(sum, x.depth()) : with_half_going_up(sum, x.depth());
}

Expr pyramid_down(const Expr& x) {
    Expr sum = pyramid_sum(x, false);
    return ir::convert(std::move(sum), x.depth());
}

Expr pyramid_up(const Expr& x) {
    Expr sum = pyramid_sum(x, true);
    return ir::convert(std::move(sum), x.depth());
}

Expr resize(const Expr& x, Size size, Interpolation interpolation, bool antialias) {
    check_image("resize", x);
    return resampled("resize", x, size, static_cast<double>(size.width) / x.size().width,
                     static_cast<double>(size.height) / x.size().height, interpolation, antialias);
}

Expr resize_by(const Expr& x, double factor_x, double factor_y, Interpolation interpolation, bool antialias) {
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
                     factor_y, interpolation, antialias);
}

}  // namespace pixfuse
