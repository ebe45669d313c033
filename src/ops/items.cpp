#include "ops/items.hpp"

#include <pixfuse/arithmetic.hpp>
#include <pixfuse/items.hpp>

#include "core/view.hpp"
#include "ir/rewriting.hpp"

namespace pixfuse {

using namespace ops;

int ops::row_length(std::string_view operation, const char* what, const Expr& rows) {
    check_operands(operation, {rows});
    if (rows.is_scalar() || rows.items() != 1)
        fail(operation, "the ", what, " must be the rows of one image");
    detail::check_items(operation, rows.size().height, {}, {});
    return rows.size().width * rows.channels();
}

Expr ops::rows_as_pixels(const Expr& rows, bool as_items) {
    const ir::Node& node = ir::node_of(rows);
    const int count = node.size.height;
    const Type type{node.type.depth, node.size.width * node.type.channels};
    const Size size{1, as_items ? 1 : count};
    const int items = as_items ? count : 1;
    if (count == 0) return ir::with_items(fill(size, type, 0), items);
    if (node.op == Op::load) {
        const std::size_t step = node.mat.step();
        return detail::Access::alias(
            node.mat, {detail::address_of(node.mat), step, size, type, items, items > 1 ? step : 0},
            node.mat.memory());
    }
    const Expr regrouped = ir::make_image(Op::regroup, size, type, {rows});
    return ir::reshaped(ir::node_of(regrouped), {&node}, size, type, items);
}

Expr take_items(const Expr& x, int first, int count) {
    check_operands("take_items", {x});
    detail::check_item_range("take_items", first, count, x.items());
    if (count == x.items()) return x;
    if (x.items() == 1) return ir::with_items(x, count);
    const auto replace = [&](const ir::Node& node) -> Expr {
        if (node.items == 1) return ir::shared(node);
        if (node.op == Op::load) return node.mat.item(first, count);
        if (node.op != Op::regroup) return {};
        const Expr rows = ir::shared(*node.in[0]);
        return rows_as_pixels(
            ir::reindex(rows, ir::Mapping::replicate, {rows.size().width, count}, 0, -first), true);
    };
    const auto rebuild = [&](const ir::Node& node, const ir::Rewriting::NewOperands& operands) {
        return ir::reshaped(node, operands, node.size, node.type, count);
    };
    return ir::Rewriting(replace, rebuild).of(x);
}

Expr repeat_items(const Expr& x, int count) {
    constexpr std::string_view name = "repeat_items";
    check_operands(name, {x});
    if (x.items() != 1) fail(name, "the operand must have 1 item, not ", x.items());
    detail::check_items(name, count, x.size(), x.type());
    return ir::with_items(x, count);
}

Expr per_item(const Expr& rows) {
    constexpr std::string_view name = "per_item";
    check_within(name, "numbers of a row", row_length(name, "numbers", rows), 1, max_channels);
    return as_scalar(rows_as_pixels(rows, true));
}

Expr reduce_items(const Expr& x, Reduction reduction, std::optional<Depth> depth) {
    constexpr std::string_view name = "reduce_items";
    check_operands(name, {x});
    detail::check_enum(name, "reduction", reduction, Reduction::sqr_sum);
    const bool selects = reduction == Reduction::min || reduction == Reduction::max;
    const Type type{result_depth(name, {x}, depth.value_or(selects ? x.depth() : Depth::f64)), x.channels()};
    if (x.size().area() * x.channels() > max_extent)
        fail(name, x.size(), " of ", x.type(), " is past the limit of ", max_extent, " elements in an item");
    const Expr lanes = ir::convert(x, arithmetic_depth(x.depth()));
    const Expr each = ir::make_image(Op::fold_items, x.size(), type, {lanes}, reduction);
    const Expr folded = x.items() == 0
                            ? fill(x.size(), type, 0)
                            : ir::reshaped(ir::node_of(each), ir::node_of(each).in, x.size(), type, 1);
    return x.is_scalar() ? as_scalar(folded) : folded;
}

}  // namespace pixfuse
