#pragma once

#include "ops/operands.hpp"

namespace pixfuse::ops {

/// How many numbers each row has. It refuses anything but a single image.
int row_length(std::string_view operation, const char* what, const Expr& rows);

/// Each row as one pixel: of a column, or with `as_items`, of an item of its own.
Expr rows_as_pixels(const Expr& rows, bool as_items);

}  // namespace pixfuse::ops
