#pragma once

#include <pixfuse/flow.hpp>

#include "ops/analysis/lists.hpp"

// What the operations on sequences share.
namespace pixfuse::ops {

inline void check_frame(std::string_view operation, const Expr& frame) {
    check_countable(operation, frame);
    if (frame.channels() > 4) fail(operation, "a frame has up to 4 channels, not ", frame.channels());
}

inline void check_flow_frames(std::string_view operation, const Expr& earlier, const Expr& later, int levels,
                              int iterations) {
    check_frame(operation, earlier);
    check_frame(operation, later);
    if (earlier.size() != later.size() || earlier.type() != later.type())
        fail(operation, "the frames differ: ", earlier.size(), " of ", earlier.type(), ", and ", later.size(),
             " of ", later.type());
    check_within(operation, "levels", levels, 0, max_flow_levels);
    check_within(operation, "iterations", iterations, 0, max_flow_iterations);
}

/// As 32FC2, or 0 where there is none.
inline Expr checked_guess(std::string_view operation, const Expr& guess, Size size) {
    if (!guess.defined()) return fill(size, {Depth::f32, 2}, 0);
    check_image(operation, guess);
    if (guess.size() != size || guess.channels() != 2)
        fail(operation, "the guess must be ", size, " of 2 channels, not ", guess.size(), " of ",
             guess.type());
    return convert(guess, Depth::f32);
}

/// The primitives take only these two depths.
inline Expr as_bytes_or_floats(const Expr& frame) {
    return frame.depth() == Depth::u8 ? frame : convert(frame, Depth::f32);
}

}  // namespace pixfuse::ops
