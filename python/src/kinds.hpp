#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "term.hpp"

// NumPy's kinds, as Python's operators follow them: which depth a result has, and what a bool means.
namespace pixfuse::python {

/// The depth in which the two meet.
Depth promoted_depth(const Term& a, const Term& b);

/// True where the value is not 0.
Term as_bool(const Term& value);

/// Of a Mat that holds such a value. It has a depth, so it is no Python number.
inline Traits stored_traits(Traits traits) {
    return {traits.kind == Kind::boolean ? Kind::boolean : Kind::plain, traits.guessed_channels};
}

// A bool is a mask in these.
Term logical_and(const Term& a, const Term& b);
Term logical_or(const Term& a, const Term& b);
Term logical_xor(const Term& a, const Term& b);
Term logical_not(const Term& x);

/// One of Python's binary operators.
struct Operator {
    const char* symbol;          ///< As in `__add__`.
    std::string_view operation;  ///< For errors.
    /// `into` is the depth of the left operand, if the result is written there.
    Term (*apply)(const Term& a, const Term& b, std::optional<Depth> into);
    bool is_comparison = false;
    bool treats_axes_alike = true;
};

std::span<const Operator> operators();

}  // namespace pixfuse::python
