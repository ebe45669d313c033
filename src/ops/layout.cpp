#include <pixfuse/arithmetic.hpp>
#include <pixfuse/layout.hpp>

#include <algorithm>
#include <cmath>

#include "core/geometry.hpp"
#include "ops/windows.hpp"

namespace pixfuse {

using namespace ops;
using ir::Mapping;

namespace {

/// An image of `size` that has x at (left, top), and the border everywhere else.
Expr placed(const Expr& x, Size size, int left, int top, Border border, const Expr& value) {
    Expr extended = ir::reindex(x, ir::mapping_of(static_cast<int>(border)), size, left, top);
    if (border != Border::constant) return extended;
    const ir::SourceRect source_rect{left, top, x.size().width, x.size().height};
    const Expr inside = ir::make_image(Op::inside, size, Depth::u8, {}, {}, ir::Payload::of(source_rect));
    return apply(Op::select, {ir::mask(inside, x.depth()), extended, ir::convert(value, x.depth())});
}

/// Up to this far, an offset is part of a kernel's structure on a GPU.
constexpr int near_offset = 3;

/// A widening conversion is left to the node, so that the narrower pixels are the ones stored.
Expr near_cell(const Expr& x, int dx, int dy, const Surroundings& outside) {
    const ir::Node& node = ir::node_of(x);
    const bool widens = node.op == Op::convert && !node.in[0]->scalar && !outside.value.defined() &&
                        size_of(node.in[0]->type) < size_of(node.type);
    const Expr source = widens ? ir::operand_of(x, 0) : x;
    const Cells cells{{std::abs(dx) + 1, std::abs(dy) + 1}, std::max(-dx, 0), std::max(-dy, 0)};
    return ir::make_image(Op::neighbour, x.size(), x.type(), {source, outside_value(outside, source.depth())},
                          frame_of(cells, outside));
}

}  // namespace

Expr flip(const Expr& x, Flip direction) {
    check_image("flip", x);
    detail::check_enum("flip", "direction", direction, Flip::both);
    constexpr std::array mappings{Mapping::flip_x, Mapping::flip_y, Mapping::flip_xy};
    return ir::reindex(x, mappings[static_cast<int>(direction)], x.size());
}

Expr crop(const Expr& x, Rect rect) {
    check_image("crop", x);
    detail::check_inside("crop", rect, x.size());
    const ir::Node& node = ir::node_of(x);
    if (node.op == Op::load) return node.mat.view(rect);
    if (node.size == Size{rect.width, rect.height}) return x;
    if (const auto planar = ir::planar_image(node)) return planar->view(rect);
    return ir::reindex(x, Mapping::replicate, {rect.width, rect.height}, -rect.x, -rect.y);
}

Expr pad(const Expr& x, Margins margins, Border border, const Expr& value) {
    constexpr std::string_view name = "pad";
    check_image(name, x);
    check_scalar(name, value, x.channels());
    detail::check_enum(name, "border", border, Border::reflect_101);
    const auto [top, bottom, left, right] = margins;
    if (top < 0 || bottom < 0 || left < 0 || right < 0) {
        fail(name, "a margin is negative (top ", top, ", bottom ", bottom, ", left ", left, ", right ", right,
             ")");
    }
    const std::int64_t width = std::int64_t{left} + x.size().width + right;
    const std::int64_t height = std::int64_t{top} + x.size().height + bottom;
    detail::check_shape(name, width, height, x.type());
    const Size size{static_cast<int>(width), static_cast<int>(height)};
    // A kernel should not depend on sizes, and a batch needs it not to. Only a stored image has no kernel to
    // spare.
    if (size == x.size() && ir::node_of(x).op == Op::load) return x;
    if (x.size().empty()) {
        if (border != Border::constant && !size.empty()) fail(name, "an empty image has no pixels to repeat");
        return ir::with_items(fill(size, x.type(), value), ir::common_items(name, x.items(), value.items()));
    }

    return placed(x, size, left, top, border, value);
}

Expr neighbour(const Expr& x, int dx, int dy, Border border, const Expr& value) {
    constexpr std::string_view name = "neighbour";
    check_image(name, x);
    check_scalar(name, value, x.channels());
    detail::check_enum(name, "border", border, Border::reflect_101);
    if (std::min(dx, dy) <= -max_extent || std::max(dx, dy) >= max_extent)
        fail(name, "the offset (", dx, ", ", dy, ") is not below ", max_extent, " each way");
    if (x.size().empty()) return x;
    Expr mapped = placed(x, x.size(), -dx, -dy, border, value);
    if (std::max(std::abs(dx), std::abs(dy)) > near_offset || border == Border::wrap) return mapped;
    // surroundings_of() would drop the sign of a zero.
    const auto known = ir::literal(value);
    const bool is_zero = known && std::ranges::all_of(known->values(), [](double element) {
                             return element == 0 && !std::signbit(element);
                         });
    const Surroundings outside{border, border, is_zero || border != Border::constant ? Expr() : value};
    return by_device(near_cell(x, dx, dy, outside), mapped);
}

Expr transpose(const Expr& x) {
    check_image("transpose", x);
    if (ir::node_of(x).op == Op::transpose) return ir::operand_of(x, 0);
    const Size size{x.size().height, x.size().width};
    detail::check_shape("transpose", size, x.type());
    return ir::make_image(Op::transpose, size, x.type(), {x});
}

}  // namespace pixfuse
