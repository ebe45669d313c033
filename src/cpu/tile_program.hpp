#pragma once

#include <vector>

#include "cpu/loops/loops.hpp"
#include "runtime/backend.hpp"

namespace pixfuse::cpu {

/// A Program with a loop and a buffer chosen for each instruction. It runs a tile of one row at a time, so
/// that what one loop writes is still in L1 for the next.
struct TileProgram final : detail::Kernel {
    struct Operation {
        Loop loop = nullptr;
        Accumulator accumulator = nullptr;
        std::size_t offset = 0;  ///< In a thread's tile buffers; for a scalar, in the call's scalars.
        std::size_t pixel_bytes = 0;
        int direct_store = -1;  ///< The view that the loop can write without a copy.
        int first_total = 0;    ///< Of a reduction.
    };

    explicit TileProgram(ir::Program source);

    /// Runs on the calling thread and, for large images, on TBB's.
    void run(const detail::Arguments& arguments) const;

    ir::Program program;
    std::vector<Operation> operations;  ///< One per instruction.
    std::vector<int> per_tile;          ///< The instructions that run for every tile.
    std::size_t tile_pixels = 0;
    std::size_t tile_bytes = 0;
    std::size_t scalar_bytes = 0;
    int totals = 0;
    /// Nothing is read after the one store's loop, so that can overwrite an input.
    bool writes_last = false;

private:
    void choose_loops();
    void assign_buffers();
};

}  // namespace pixfuse::cpu
