#pragma once

#include <pixfuse/expr.hpp>

#include <optional>

#include "layout.hpp"

namespace pixfuse::python {

/// What NumPy knows of a value, and pixfuse's depths can't say.
enum class Kind : std::uint8_t {
    plain,
    boolean,      ///< 8U, and only 0 or 1.
    mask,         ///< 8U, from a comparison: 255 is true.
    complex,      ///< Two channels, from a complex array.
    int64,        ///< 32S, with a low and a high half for each channel. See wide_integers.hpp.
    python_int,   ///< 64F, and takes the other operand's depth.
    python_float  ///< 64F, and takes the other operand's depth if that is a float.
};

struct Traits {
    Kind kind = Kind::plain;
    bool guessed_channels = false;  ///< The last axis of a bare array, which may be something else.
    /// Of NumPy's integers that were read as a python_int. Its int64 has none, and is like Python's.
    std::optional<Depth> integer_depth;
    Axes axes;
};

/// An expression as Python sees it.
struct Term {
    bool is_bool() const { return traits.kind == Kind::boolean; }
    bool is_truth() const { return is_bool() || traits.kind == Kind::mask; }
    bool is_complex() const { return traits.kind == Kind::complex; }
    bool is_int64() const { return traits.kind == Kind::int64; }
    int channels() const { return expr.channels() / (is_int64() ? 2 : 1); }
    Layout layout() const { return traits.axes.layout_of(expr.is_scalar(), channels()); }

    Expr expr;
    Traits traits;
};

}  // namespace pixfuse::python
