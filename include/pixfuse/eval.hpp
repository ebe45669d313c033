#pragma once

#include <pixfuse/expr.hpp>
#include <pixfuse/stream.hpp>

#include <initializer_list>
#include <span>
#include <utility>

namespace pixfuse {

/// The most outputs of one eval().
inline constexpr int max_assignments = 4096;

/// One output of eval(): `{target, value}` or `{target, value, mask}`.
///
/// A target with the value's size, type and items is written where it is. Any other is replaced by a new
/// image in the same kind of memory, and planar if it was made so, except that a view, wrapped memory or a
/// const Mat is refused. A scalar goes into a 1x1 image; to set a larger one, assign fill().
///
/// The mask is 8U, with one channel or the value's. Where it is 0, a matching target keeps its pixels
/// (they are read and written back) and an empty one gets 0. Any other target is refused.
class Assignment {
public:
    Assignment(Mat& target, Expr value, Expr mask = {}) noexcept
        : replaceable_(&target), value_(std::move(value)), mask_(std::move(mask)) {}
    Assignment(const Mat& target, Expr value, Expr mask = {}) noexcept
        : fixed_(target), value_(std::move(value)), mask_(std::move(mask)) {}

private:
    friend struct detail::StreamAccess;

    Mat* replaceable_ = nullptr;
    Mat fixed_;
    Expr value_;
    Expr mask_;
};

/// Computes all the values together, in as few passes over memory as it can, and queues that on `stream`.
///
/// Any Mat may live in any memory; one that the device can't reach is staged in stream order. The call
/// blocks only to compile a kernel the first time, for host memory (see Memory), or where it is far ahead
/// of the device. Targets may overlap
/// inputs: the result is as if every input were read first. Targets may not overlap each other.
PIXFUSE_API void eval(std::span<const Assignment> assignments, const Stream& stream);

inline void eval(std::initializer_list<Assignment> assignments, const Stream& stream) {
    eval(std::span(assignments.begin(), assignments.size()), stream);
}

/// Computes `value` into a new image on the stream's device. For a Mat, that is an upload or a deep copy.
[[nodiscard]] PIXFUSE_API Mat eval(const Expr& value, const Stream& stream);

/// Computes `value` into a new image in host memory. Blocks.
[[nodiscard]] PIXFUSE_API Mat download(const Expr& value, const Stream& stream);

/// The channels of a scalar or of a 1x1 image. Blocks.
[[nodiscard]] PIXFUSE_API Scalar fetch(const Expr& value, const Stream& stream);

/// Copies between any two kinds of memory: `eval({{target, source, mask}}, stream)`.
template <class Target>
void copy(const Expr& source, Target&& target, const Stream& stream, const Expr& mask = {}) {
    eval({Assignment(std::forward<Target>(target), source, mask)}, stream);
}

}  // namespace pixfuse
