#pragma once

#include <cstdint>
#include <vector>

namespace pixfuse::cpu {

/// The comparisons that find the medians of a few windows, which lie one below another. They work on numbered
/// slots, of which the first have the cells in row order.
struct MedianNetwork {
    /// The results may take the operands' slots.
    struct Comparison {
        std::uint16_t a;
        std::uint16_t b;
        std::uint16_t low;
        std::uint16_t high;
    };

    explicit MedianNetwork(int side);

    std::vector<Comparison> comparisons;
    std::vector<int> medians;  ///< The slot of each window's.
    int slots = 0;
};

}  // namespace pixfuse::cpu
