#pragma once

#include <cstdint>

#include "ir/shared/features.hpp"

namespace pixfuse::cpu {

/// A group has word 0 of so many candidates, then their word 1, and so on. So each has a lane, and its sum is
/// in the order of its words.
inline constexpr int group_candidates = 64;

/// Gives the 32F sums between a query and each of a group, and returns whether any is at most `bound`.
using RowSumLoop = bool (*)(const std::uint32_t* query, const std::uint32_t* group, int words, float bound,
                            float* sums);

RowSumLoop row_sum_loop(ir::RowSum kind);

}  // namespace pixfuse::cpu
