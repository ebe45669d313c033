#pragma once

#include <array>
#include <atomic>
#include <optional>
#include <span>
#include <string_view>

#include "core/number.hpp"
#include "ir/op.hpp"
#include "ir/payload.hpp"
#include "ir/shared/coordinates.hpp"
#include "memory/access.hpp"

namespace pixfuse::detail {

/// One immutable vertex of an expression. Operands of an element-wise node may be scalars, and may have one
/// channel where the node has more; a Program makes both broadcasts explicit.
struct Node {
    mutable std::atomic<std::uint32_t> references = 1;
    ir::Op op = ir::Op::load;
    bool scalar = false;
    bool plain_number = false;  ///< The user wrote it without a depth, so it takes the other operand's.
    ir::Variant variant;
    Type type;
    Size size{1, 1};
    int items = 1;  ///< Those of its operands, as a rule. An operand with one serves them all.
    std::array<const Node*, ir::max_operands> in{};
    ir::Payload payload;
    Mat mat;
    mutable const Node* next = nullptr;  ///< Links dead nodes.
};

}  // namespace pixfuse::detail

// Builders. They trust their arguments, which the catalogue has checked, and simplify as they go.
namespace pixfuse::ir {

using detail::Node;

inline const Node& node_of(const Expr& expr) noexcept {
    return *detail::Access::node(expr);
}

/// A list of operands, without the reference counting of a list of Exprs. Undefined Exprs at its end are
/// absent.
struct Operand {
    Operand(const Expr& expr) noexcept : node(detail::Access::node(expr)) {}
    Operand(Expr&& expr) noexcept : node(detail::Access::node(expr)), temporary(&expr) {}

    const Node* node;
    Expr* temporary = nullptr;  ///< A new node takes over its reference.
};
using Operands = std::initializer_list<Operand>;

/// Refuses counts that differ, unless one is 1.
int common_items(std::string_view operation, int a, int b);

/// Of planar channels it gives a join of their loads.
Expr load(Mat&& image);
/// The planar Mat that load() would make this node of, if there is one.
std::optional<Mat> planar_image(const Node& node);
Expr make_image(Op op, Size size, Type type, Operands operands, Variant variant = {},
                const Payload& payload = {});
Expr make_scalar(Op op, Type type, Operands operands, const Payload& payload = {}, Variant variant = {});

/// A node at its operands' pixels: an image if one of them is. `channels` is theirs by default.
Expr pixelwise(Op op, Depth depth, Operands operands, int channels = 0, Variant variant = {});

/// An element-wise node in the depth of its first operand.
inline Expr apply(Op op, Operands operands) {
    return pixelwise(op, operands.begin()->node->type.depth, operands);
}

/// The shape of one result of a primitive.
struct ResultShape {
    Size size;
    Type type;
};
/// The results of a primitive with any number of operands. With few of those and one result, make_image()
/// does the same.
std::vector<Expr> primitive(Op op, std::span<const Expr> operands, std::span<const ResultShape> results,
                            Variant variant = {}, const Payload& payload = {});

/// Converts each value to `depth`.
Expr constant(const Scalar& values, Depth depth, bool plain_number = false);

/// Nodes whose payloads, in order, hold the values in `depth`. There are `links` of them, or as few as do.
Expr weight_chain(std::span<const double> values, Depth depth, std::size_t links = 0);

/// Whether the node is a scalar that the host knows.
inline bool is_literal(const Node& node) noexcept {
    return node.scalar && family(node.op) == Family::source;
}
inline double literal_at(const Node& node, int channel) noexcept {
    const void* elements = node.payload.words.data();
    if (node.op == Op::load) elements = detail::address_of(node.mat);
    return detail::read_element(elements, channel, node.type.depth);
}
std::optional<Scalar> literal(const Expr& x);

/// Whether the node has exactly the values of in[0], in another depth.
inline bool widens(const Node& node) noexcept {
    if (node.op == Op::later_result) return node.in[0]->op == Op::otsu;
    return node.op == Op::convert && detail::holds(node.type.depth, node.in[0]->type.depth);
}

/// Whether detail::as_part() made the node. An operation must then not rely on its size.
inline bool is_part(const Node& node) noexcept {
    return node.op == Op::by_device && node.in[0] == node.in[1];
}

Expr shared(const Node& node) noexcept;
Expr operand_of(const Expr& x, int index);
/// The node, which is no load, with other operands of the same shapes.
Expr with_operands(const Node& node, const std::array<const Node*, max_operands>& operands);

/// The node, which is no load, with other operands and another shape.
Expr reshaped(const Node& node, const std::array<const Node*, max_operands>& operands, Size size, Type type,
              int items);
/// x, which has one item or so many, as so many.
Expr with_items(const Expr& x, int items);

/// The pixels that `mapping` names, in an image of `size` that has x at (left, top).
Expr reindex(const Expr& x, Mapping mapping, Size size, int left = 0, int top = 0);
Expr convert(Expr x, Depth depth);
Expr mask(Expr x, Depth depth);
Expr pick(const Expr& x, int first, int count);
Expr join(std::span<const Expr> parts);

}  // namespace pixfuse::ir
