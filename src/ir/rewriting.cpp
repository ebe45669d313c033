#include "ir/rewriting.hpp"

#include <vector>

namespace pixfuse::ir {

Expr Rewriting::keeping_shape(const Node& node, const NewOperands& operands) {
    return operands == node.in ? shared(node) : with_operands(node, operands);
}

Expr Rewriting::of(const Expr& value) {
    struct Visit {
        const Node* node;
        bool has_operands = false;
    };
    std::vector<Visit> pending{{&node_of(value)}};
    while (!pending.empty()) {
        const auto [node, has_operands] = pending.back();
        pending.pop_back();
        if (done_.contains(node)) continue;
        if (has_operands) {
            NewOperands operands{};
            for (int i = 0; i < max_operands && node->in[i] != nullptr; ++i)
                operands[i] = &node_of(done_.at(node->in[i]));
            done_[node] = rebuild_(*node, operands);
        } else if (Expr other = replace_(*node); other.defined()) {
            done_[node] = std::move(other);
        } else {
            pending.push_back({node, true});
            for (const Node* operand : node->in) {
                if (operand != nullptr) pending.push_back({operand});
            }
        }
    }
    return done_.at(&node_of(value));
}

}  // namespace pixfuse::ir
