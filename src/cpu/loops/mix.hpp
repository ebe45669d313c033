#pragma once

#include "cpu/loops/loops.hpp"

namespace pixfuse::cpu {

/// Weighted sums of three channels of bytes, rounded to the channels of a pixel of bytes: a colour matrix, as
/// one loop that never parts or joins planes. Its numbers are the instructions of scalars.
struct Mix {
    static constexpr int term_count = 3;
    static constexpr int absent = -1;
    static constexpr int one = -2;  ///< A weight that is no instruction.

    /// The channels of the tile's operands. Each term has one operand, and those of several channels are the
    /// same.
    enum class Layout : std::uint8_t { planes, plane_and_pairs, triples, quadruples };

    /// One channel, less a floor that saturates; and then, as 32F, less an offset. Only a plane has a floor,
    /// and only several sums have offsets.
    struct Term {
        int channel = 0;
        int floor = absent;
        int offset = absent;
    };

    /// Each term is added in turn by a fused multiply-add.
    struct Sum {
        int start = absent;
        bool starts_as_byte = false;
        std::array<int, term_count> weights{absent, absent, absent};
    };

    void (*loop)(const Tile& tile, const Mix& mix, const std::byte* const* scalars) = nullptr;
    std::array<Term, term_count> terms;
    std::array<Sum, 4> sums;
};

/// For 1, 3 or 4 sums in 32F or 64F; else null, as also where the instruction set has no fused multiply-add.
decltype(Mix::loop) mix_loop(Mix::Layout layout, Depth depth, int sums);

}  // namespace pixfuse::cpu
