#pragma once

#include <vector>

#include "cuda/codegen/byte_tables.hpp"

namespace pixfuse::cuda {

/// How a Program is spread over threads. The generator and the launcher both follow it.
struct KernelShape {
    explicit KernelShape(const ir::Program& program);

    /// A view that the pixel stage reads or writes at the pixel's own coordinates.
    struct Streamed {
        int view;
        int pixel_bytes;
        int alignment;  ///< In bytes, for a group's accesses.
    };

    bool by_tiles() const noexcept { return !tile.empty(); }

    bool reduces;
    bool by_elements;  ///< A thread per element, where pixels are too wide for registers.
    int channels = 1;  ///< Of what a by-elements kernel stores or reduces.
    int threads;
    int least_blocks =
        0;  ///< That must fit a multiprocessor, which bounds the registers; 0 leaves it to the compiler.
    int pixels = 1;                  ///< In a group.
    int unroll = 1;                  ///< Groups that a thread loads before it computes.
    Size tile;                       ///< The pixels that a block filters at once, if it has filters.
    int tile_bytes = 0;              ///< Of shared memory.
    std::vector<Streamed> streamed;  ///< Stores first: the first is the one that shifted kernels align.
    ByteTables byte_tables;
    /// Each payload's place among the kernel's 32-bit argument words, and then their number.
    std::vector<int> payload_words;
    int accumulator_words = 0;  ///< At most.
};

}  // namespace pixfuse::cuda
