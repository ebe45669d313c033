#pragma once

#include "support.hpp"
#include "term.hpp"

namespace pixfuse::python {

/// More than this many along the last axis of a bare array may as well be columns.
inline constexpr int max_evident_channels = 4;

/// Looks at the operands of one operation, and refuses it if its answer hangs on what their axes mean.
class ChannelGuess {
public:
    void add(const Term& operand);
    /// `treats_axes_alike` is for an operation on each element by itself, or on all of them together.
    void check(std::string_view operation, bool treats_axes_alike) const;
    /// Whether the result's channels are a guess too.
    bool applies_to(const Expr& result) const;

private:
    struct Layout {
        Size size;
        int channels = 0;  ///< 0 if there is no such operand.
    };

    Layout guessed_;    ///< An image whose channels are a guess.
    Layout plane_;      ///< An image with one channel.
    int channels_ = 0;  ///< The most that an image has.
    int row_ = 0;       ///< The length of an array or a list of numbers.
    int tuple_ = 0;     ///< The channels of any other scalar that Python's numbers make up.
};

}  // namespace pixfuse::python
