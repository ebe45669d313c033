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
    const bool is_number = traits.kind == Kind::python_int || traits.kind == Kind::python_float;
    return {is_number ? Kind::plain : traits.kind, traits.guessed_channels, {}, traits.axes};
}

// In these a bool is a mask, and so is a comparison's result beside another depth.
Term logical_and(const Term& a, const Term& b);
Term logical_or(const Term& a, const Term& b);
Term logical_xor(const Term& a, const Term& b);
Term logical_not(const Term& x);

[[noreturn]] void refuse_complex(std::string_view operation);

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
/// As `op.apply`, but complex operands follow their own arithmetic.
Term operate_on(const Operator& op, const Term& a, const Term& b, std::optional<Depth> into);

}  // namespace pixfuse::python
