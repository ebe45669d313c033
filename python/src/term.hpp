#pragma once

#include <pixfuse/expr.hpp>

namespace pixfuse::python {

/// What NumPy knows of a value, and pixfuse's depths can't say.
enum class Kind : std::uint8_t {
    plain,
    boolean,      ///< 8U, and only 0 or 1.
    python_int,   ///< 64F, and takes the other operand's depth.
    python_float  ///< Likewise, if that is a float.
};

struct Traits {
    Kind kind = Kind::plain;
    bool guessed_channels = false;  ///< The last axis of a bare array, which may be something else.
};

/// An expression as Python sees it.
struct Term {
    bool is_bool() const { return traits.kind == Kind::boolean; }

    Expr expr;
    Traits traits;
};

}  // namespace pixfuse::python
