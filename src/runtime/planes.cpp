#include "runtime/planes.hpp"

#include "core/view.hpp"
#include "ir/rewriting.hpp"

namespace pixfuse::detail {
namespace {

using ir::Op;

std::optional<Mat> as_batch_of_planes(const Mat& planar) {
    View view = View::of(planar.plane(0));
    if (view.items > 1 && view.item_step != planar.channels() * planar.plane_step()) return {};
    view.items *= planar.channels();
    view.item_step = planar.plane_step();
    return Access::alias(planar, view, planar.memory());
}

bool treats_channels_alike(Op op) {
    switch (ir::family(op)) {
        case ir::Family::elementwise:
        case ir::Family::stencil:
        case ir::Family::gather: return true;
        case ir::Family::window: return op != Op::bilateral;
        default:
            return op == Op::wide_filter || op == Op::reindex || op == Op::through_memory ||
                   op == Op::by_device;
    }
}

/// The same work on a batch of one channel, whose items are the planes: it is then as quick as on grey
/// images, for any count of channels. Nothing unless the channels are treated alike, and every image that has
/// them is planar, with evenly spaced planes.
std::optional<Write> planes_as_items(const Expr& value, const Mat& planar_target) {
    const int channels = planar_target.channels();
    const std::int64_t items = std::int64_t{planar_target.items()} * channels;
    if (items > max_items) return {};
    const auto target = as_batch_of_planes(planar_target);
    if (!target) return {};

    bool is_possible = true;
    const auto replace = [&](const Node& node) -> Expr {
        const bool has_planes = node.type.channels == channels && node.items == value.items() && !node.scalar;
        if (has_planes && is_possible && treats_channels_alike(node.op)) return {};
        const auto planar = has_planes ? ir::planar_image(node) : std::nullopt;
        const auto planes = planar ? as_batch_of_planes(*planar) : std::nullopt;
        return planes ? Expr(*planes) : ir::shared(node);
    };
    const auto rebuild = [&](const Node& node, ir::Rewriting::NewOperands operands) {
        for (int i = 0; i < ir::max_operands && operands[i] != nullptr; ++i) {
            // A sample's positions may happen to have as many channels.
            const bool is_position = node.op == Op::sample && i == 2;
            if (is_position) operands[i] = node.in[i];
            const bool is_shared = operands[i] == node.in[i];
            is_possible &=
                !is_shared || (node.in[i]->items == 1 && (is_position || node.in[i]->type.channels == 1));
        }
        return ir::reshaped(node, operands, node.size, node.type.depth, static_cast<int>(items));
    };
    Expr rewritten = ir::Rewriting(replace, rebuild).of(value);
    if (!is_possible || rewritten.channels() != 1) return {};
    return Write{std::move(rewritten), *target};
}

}  // namespace

std::vector<Write> writes_for(const Expr& value, const Mat& target, bool is_alone) {
    if (!target.planar()) return {{value, target}};
    if (auto batch = is_alone ? planes_as_items(value, target) : std::nullopt) return {std::move(*batch)};
    std::vector<Write> writes;
    writes.reserve(target.channels());
    for (int c = 0; c < target.channels(); ++c) writes.push_back({ir::pick(value, c, 1), target.plane(c)});
    return writes;
}

}  // namespace pixfuse::detail
