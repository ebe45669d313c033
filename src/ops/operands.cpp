#include "ops/operands.hpp"

#include <algorithm>

#include "core/geometry.hpp"
#include "core/number.hpp"

namespace pixfuse::ops {

void check_operands(std::string_view operation, Operands operands) {
    const ir::Node* image = nullptr;
    int channels = 1;
    int items = 1;
    for (const auto& [node, unused] : operands) {
        if (node == nullptr) fail(operation, "an operand is undefined");
        if (node->items != 1) items = ir::common_items(operation, items, node->items);
        if (!node->scalar) {
            if (image != nullptr && image->size != node->size) {
                fail(operation, "sizes differ (", image->size, " and ", node->size, ")");
            }
            image = node;
        }
        if (node->type.channels == 1) continue;
        if (channels != 1 && channels != node->type.channels) {
            fail(operation, "channel counts differ (", channels, " and ", node->type.channels, ")");
        }
        channels = node->type.channels;
    }
    if (image != nullptr && channels > image->type.channels) {
        detail::check_shape(operation, image->size, {image->type.depth, channels});
    }
}

void check_image(std::string_view operation, const Expr& x) {
    check_operands(operation, {x});
    if (x.is_scalar()) fail(operation, "the operand must be an image, not a scalar");
}

void check_plane(std::string_view operation, const Expr& x) {
    check_image(operation, x);
    if (x.channels() != 1) fail(operation, "the image must have 1 channel, not ", x.channels());
}

void check_scalar(std::string_view operation, const Expr& value, int channels) {
    check_operands(operation, {value});
    if (!value.is_scalar()) fail(operation, "the value must be a scalar, not an image of ", value.size());
    if (value.channels() != 1 && value.channels() != channels) {
        fail(operation, "channel counts differ (", channels, " and ", value.channels(), ")");
    }
}

void check_mask(std::string_view operation, const Expr& x, const Expr& mask) {
    check_image(operation, x);
    if (!mask.defined()) return;
    if (mask.is_scalar()) fail(operation, "the mask must be an image, not a scalar");
    if (mask.type() != Type(Depth::u8)) fail(operation, "the mask must be 8UC1, not ", mask.type());
    ir::common_items(operation, x.items(), mask.items());
    if (mask.size() != x.size()) {
        fail(operation, "sizes differ (the image is ", x.size(), " and the mask ", mask.size(), ")");
    }
}

Depth result_depth(std::string_view operation, Operands operands, std::optional<Depth> requested) {
    check_operands(operation, operands);
    if (requested) {
        detail::check_depth(operation, *requested);
        return *requested;
    }
    const ir::Node* image = nullptr;
    for (const auto& [node, unused] : operands) {
        if (node->scalar) continue;
        if (image != nullptr && image->type.depth != node->type.depth) {
            fail(operation, "depths differ (", image->type.depth, " and ", node->type.depth, ")");
        }
        image = node;
    }
    if (image != nullptr) return image->type.depth;
    // Among scalars a plain number yields, and two other depths meet in 64F.
    std::optional<Depth> shared;
    for (const auto& [node, unused] : operands) {
        if (node->plain_number) continue;
        shared = shared.value_or(node->type.depth) == node->type.depth ? node->type.depth : Depth::f64;
    }
    return shared.value_or(Depth::f64);
}

Depth working_depth(Operands operands, Depth result) noexcept {
    if (result == Depth::s32 || result == Depth::f64) return Depth::f64;
    bool any_image = false;
    for (const auto& [node, unused] : operands) {
        if (node->scalar) continue;
        any_image = true;
        if (node->type.depth == Depth::s32 || node->type.depth == Depth::f64) return Depth::f64;
    }
    return any_image ? Depth::f32 : Depth::f64;
}

bool fits(const Expr& x, Depth depth) {
    const ir::Node* node = &ir::node_of(x);
    for (; !detail::holds(depth, node->type.depth); node = node->in[0]) {
        if (ir::widens(*node)) continue;
        if (!ir::is_literal(*node)) return false;
        for (int c = 0; c < node->type.channels; ++c) {
            if (const double value = ir::literal_at(*node, c); detail::round_to(depth, value) != value)
                return false;
        }
        break;
    }
    return true;
}

Expr for_each_item(std::string_view operation, const Expr& result, std::initializer_list<Expr> operands) {
    int items = result.items();
    for (const Expr& operand : operands)
        items = ir::common_items(operation, items, operand.defined() ? operand.items() : 1);
    return ir::with_items(result, items);
}

Expr area_of(const Expr& x) {
    if (!is_part(x)) return number(static_cast<double>(x.size().area()), Depth::f64);
    const Expr some = ir::mask(ir::pick(x, 0, 1), Depth::u8);
    return ir::make_scalar(Op::count, Depth::f64, {apply(Op::bit_or, {some, number(1, Depth::u8)})});
}

Expr keep_where(const Expr& mask, const Expr& x) {
    return mask.defined() ? apply(Op::bit_and, {x, ir::mask(mask, x.depth())}) : x;
}

}  // namespace pixfuse::ops
