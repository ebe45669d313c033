#pragma once

#include <pixfuse/expr.hpp>

namespace pixfuse::detail {

struct View;

/// The library's way into the private members of Mat and Expr.
struct Access {
    static Storage* storage(const Mat& mat) noexcept { return mat.storage_.get(); }
    static std::shared_ptr<Storage>& shared_storage(Mat& mat) noexcept { return mat.storage_; }
    /// Whether the Mat is a view or wraps foreign memory.
    static bool borrowed(const Mat& mat) noexcept { return mat.borrowed_; }
    /// A continuous Mat that owns `storage`, which is null if the size is empty.
    static Mat make_mat(std::shared_ptr<Storage> storage, Size size, Type type, Memory memory, Device device);

    /// `view`, which lies in the memory of `whole` and shares its owner.
    static Mat alias(const Mat& whole, const View& view, Memory memory) noexcept;

    static const Node* node(const Expr& expr) noexcept { return expr.node_; }
    /// Takes over one reference to `node`.
    static Expr adopt(const Node* node) noexcept {
        Expr expr;
        expr.node_ = node;
        return expr;
    }
    /// Gives up the Expr's reference to its node.
    static const Node* detach(Expr& expr) noexcept { return std::exchange(expr.node_, nullptr); }
};

}  // namespace pixfuse::detail
