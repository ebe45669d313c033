#pragma once

#include "ir/program.hpp"

// Tiers on a CPU, where a thread keeps the latest rows of each tier's results in a ring.
namespace pixfuse::ir {

/// Enough that no row is made twice, or dropped while a later tier uses it.
int ring_rows(const Program& program, std::size_t tier);

/// Whether a CPU can run the program's tiers, and gains by it.
bool suits_rings(const Program& program);

}  // namespace pixfuse::ir
