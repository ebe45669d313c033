#pragma once

#include <map>

#include "cpu/loops/mix.hpp"

namespace pixfuse::cpu {

/// By the instruction that ends each.
using Mixes = std::map<int, Mix>;

/// Gives the last instruction of each Mix the sources of its terms as operands, and drops what only it read.
/// What is left goes through read_bytes_directly(), as a Mix is known by its conversions.
Mixes extract_mixes(ir::Program& program);

}  // namespace pixfuse::cpu
