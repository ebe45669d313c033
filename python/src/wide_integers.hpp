#pragma once

#include "term.hpp"

// No depth is 64 bits of integer. An int64 value is stored, copied and lent as its halves, and operations
// read it as int32.
namespace pixfuse::python {

/// An int64 value as int32, saturated. Any other is left as it is.
Term narrowed(Term value);

/// The halves of the value as an int64, rounded half to even and saturated.
Expr halves_of(const Expr& value);

}  // namespace pixfuse::python
