#pragma once

#include "backend/backend.hpp"
#include "ir/dag.hpp"
#include "memory/weak_mat.hpp"

namespace pixfuse::detail {

/// The outputs that a FusedScope has put off. Each is an expression of memory as it was before any of them,
/// so that together they are one eval.
class DeferredWork {
public:
    enum class Verdict : std::uint8_t {
        deferred,
        independent,  ///< The call can't be put off, and may run ahead of the deferred work.
        conflicts,    ///< The deferred work must run first. Then offer the call again.
    };

    Verdict offer(std::span<const ir::Node* const> roots, std::span<const Mat* const> targets,
                  const Queue& queue);

    bool empty() const noexcept { return outputs_.empty(); }
    /// Whether the deferred work reads or writes any of these pixels.
    bool touches(const View& pixels) const noexcept;
    /// Appends the outputs that someone can still read.
    void list(std::vector<Expr>& values, std::vector<Mat>& targets) const;
    void clear() noexcept;

    /// The nodes of the call that was offered last.
    std::span<const ir::Node* const> offered() const noexcept { return dag_.nodes(); }

private:
    struct DeferredOutput {
        WeakMat target;
        Expr value;
        double bound;
    };

    /// A vertex of the offered call, once deferred outputs stand in for its loads.
    struct Rewritten {
        Expr value;  ///< Undefined if nothing changed.
        double
            bound;  ///< The value's elements are whole and at most this large; infinite if that is not known.
    };

    DeferredOutput* output_at(const Mat& mat) noexcept;
    bool overlaps_output(const View& pixels) const noexcept;
    bool overlaps_input(const View& pixels) const noexcept;
    void note_input(const Mat& input);
    void rewrite(int vertex);

    std::vector<DeferredOutput> outputs_;
    std::vector<View> inputs_;
    std::vector<const Storage*> held_;  ///< The memory of the inputs, which the outputs' values keep alive.
    std::size_t held_bytes_ = 0;
    std::size_t nodes_ = 0;
    ir::Dag dag_;
    std::vector<Rewritten> rewritten_;
};

}  // namespace pixfuse::detail
