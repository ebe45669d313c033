#pragma once

#include <pixfuse/mat.hpp>
#include <pixfuse/scalar.hpp>

#include <type_traits>
#include <utility>

namespace pixfuse {

namespace detail {
struct Node;
}

/// The most nodes in the expressions of one eval(). An operation takes 1 to about 20.
inline constexpr int max_nodes = 1 << 22;

/// The recipe for an image or a scalar. Building one checks its arguments and computes nothing; pixels
/// are read each time it is passed to eval(). It is immutable, cheap to copy, safe to share between
/// threads, and keeps its Mats alive.
///
/// Operands combine by these rules:
/// - Images must have the same size. A scalar serves every pixel.
/// - Channel counts must be equal, or 1: one channel serves them all.
/// - So must counts of items. An operation on a batch is that operation on each item, and a reduction gives
///   a scalar for each.
/// - Images must have the same depth unless the call names a result depth, and the result has theirs.
///   A scalar counts at its true value, whatever the image's depth.
class [[nodiscard]] PIXFUSE_API Expr {
public:
    /// No expression. It is accepted only as "no mask".
    Expr() noexcept = default;
    Expr(const Mat& image);
    Expr(const Scalar& scalar);
    /// One number, or one for each channel: `in_range(x, {10, 20, 30}, 200)`.
    template <class... Numbers,
              std::enable_if_t<(sizeof...(Numbers) > 0) && detail::are_numbers<Numbers...>, int> = 0>
    Expr(Numbers... numbers) : Expr(Scalar(numbers...)) {}

    Expr(const Expr& other) noexcept;
    Expr(Expr&& other) noexcept : node_(std::exchange(other.node_, nullptr)) {}
    Expr& operator=(Expr other) noexcept {
        std::swap(node_, other.node_);
        return *this;
    }
    ~Expr();

    bool defined() const noexcept { return node_ != nullptr; }
    /// True for numbers, the results of reductions, and whatever is computed from those alone.
    bool is_scalar() const;
    /// 1x1 for a scalar.
    Size size() const;
    /// How many images, or scalars, of a batch; else 1.
    int items() const;
    Type type() const;
    Depth depth() const { return type().depth; }
    int channels() const { return type().channels; }

private:
    friend struct detail::Access;

    const detail::Node* node_ = nullptr;
};

/// A 1x1 image as a scalar: a stored reduction feeds a later expression, and the host never waits for it.
PIXFUSE_API Expr as_scalar(const Expr& pixel);

}  // namespace pixfuse
