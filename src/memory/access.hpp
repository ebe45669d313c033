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
    static Mat make_mat(std::shared_ptr<Storage> storage, Size size, Type type, Memory memory, Device device,
                        int items = 1, Channels channels = Channels::interleaved);
    /// How it was asked for, even if it is empty or has one channel.
    static Channels channels(const Mat& mat) noexcept { return mat.channels_; }

    /// `view`, which lies in the memory of `whole` and shares its owner.
    static Mat alias(const Mat& whole, const View& view, Memory memory) noexcept;

    /// The Mat of which `first` is the first plane.
    static Mat from_planes(const Mat& first, int planes, std::size_t plane_step) noexcept;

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

/// Calls `visit` with each plane of a planar Mat, and with any other as it is. Only such parts have a View.
template <class Visit>
void for_each_part(const Mat& mat, const Visit& visit) {
    if (!mat.planar()) return visit(mat);
    for (int c = 0; c < mat.channels(); ++c) visit(mat.plane(c));
}

}  // namespace pixfuse::detail
