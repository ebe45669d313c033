#pragma once

#include <functional>
#include <unordered_map>

#include "ir/node.hpp"

namespace pixfuse::ir {

/// Builds expressions again, each node once and its operands first. It is not recursive.
class Rewriting {
public:
    using NewOperands = std::array<const Node*, max_operands>;
    /// What stands for a node whose operands need no visit; or else no expression.
    using Replace = std::function<Expr(const Node&)>;
    using Rebuild = std::function<Expr(const Node&, const NewOperands&)>;

    explicit Rewriting(Replace replace, Rebuild rebuild = keeping_shape)
        : replace_(std::move(replace)), rebuild_(std::move(rebuild)) {}

    /// The value must outlive the Rewriting.
    Expr of(const Expr& value);

    static Expr keeping_shape(const Node& node, const NewOperands& operands);

private:
    Replace replace_;
    Rebuild rebuild_;
    std::unordered_map<const Node*, Expr> done_;
};

}  // namespace pixfuse::ir
