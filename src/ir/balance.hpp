#pragma once

#include <array>

namespace pixfuse::ir {

/// What a GPU's memory and its 64F cost beside its arithmetic. A GPU counts as the nearest of a few kinds, so
/// that a recording can hold the kernels of them all.
struct Balance {
    /// `double_ratio` is how many times slower 64F is than 32F.
    static constexpr Balance nearest(double instructions_per_byte, int double_ratio) noexcept {
        return {instructions_per_byte > 17 ? 30 : 10, double_ratio > 4 ? 16 : 1};
    }
    static constexpr std::array<Balance, 4> all() noexcept {
        return {{{10, 1}, {10, 16}, {30, 1}, {30, 16}}};
    }

    friend bool operator==(Balance, Balance) = default;

    int cost_of_byte = 10;  ///< Of traffic, in instructions.
    int cost_of_64f = 1;    ///< How many times slower a filter of it runs. About half of that is arithmetic.
};

}  // namespace pixfuse::ir
