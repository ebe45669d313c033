#pragma once

#include <vector>

#include "backend/backend.hpp"
#include "cpu/loops/sampling.hpp"
#include "cpu/steps.hpp"

namespace pixfuse::cpu {

/// Float sums are kept apart for each band of about this many pixels, whichever thread runs it, and then
/// added in order. So they do not depend on the number of threads.
inline constexpr std::int64_t band_pixels = 1 << 15;

/// A Program with a loop and a buffer chosen for each instruction. It runs a tile of one row at a time, so
/// that what one loop writes is still in L1 for the next.
struct TileProgram final : detail::Kernel {
    struct Operation {
        Loop loop = nullptr;
        Accumulator accumulator = nullptr;
        SampleLoop sampler = nullptr;
        bool is_mapped = false;   ///< A MappedSource reads it.
        bool is_stencil = false;  ///< A Stencil makes it: directly, unless it is mapped.
        Tile shape;               ///< All but the pointers and the number of pixels.
        std::size_t offset = 0;   ///< In a thread's tile buffers; for a scalar, in the call's scalars.
        std::size_t pixel_bytes = 0;
        int direct_store = -1;   ///< The view that the loop can write without a copy.
        int first_total = 0;     ///< Of a reduction.
        bool one_block = false;  ///< A splat of one number that only chains read, and so only at its start.
    };

    /// A value that is read from or written to the tile's own pixels of a view.
    struct Port {
        int value;
        int view;
        std::size_t pixel_bytes;
    };

    explicit TileProgram(ir::Program source);

    /// Runs on the calling thread and, for large images, on TBB's.
    void run(const detail::Arguments& arguments) const;

    ir::Program program;
    std::vector<Operation> operations;  ///< One per instruction.
    std::vector<TileProgram> sources;   ///< Of the program's stencils.
    std::vector<TileProgram> tiers;     ///< Their results have the last of the program's views.
    std::vector<Port> inputs;
    std::vector<Port> outputs;
    std::vector<LoopCall> steps;
    std::size_t tile_pixels = 0;
    std::size_t tile_bytes = 0;
    std::size_t scalar_bytes = 0;
    /// The time that a pixel takes, as the bytes that memory would deliver in it.
    std::size_t pixel_cost = 0;
    /// Without a long chain to do so, each step prefetches so many bytes of the first output's next tile.
    std::size_t fetched_by_step = 0;
    int totals = 0;
    bool has_stencils = false;  ///< Or windows.
    /// Nothing is read after the one store's loop, so that can overwrite an input.
    bool writes_last = false;
    /// No loop runs past the end of a span, as none computes.
    bool only_copies = false;

private:
    /// Returns the instructions that need a loop for every tile.
    std::vector<int> choose_loops();
    void find_plain_loops();
    void study_splats();
    void fetch_while_computing();
    void estimate_cost(std::span<const int> per_tile);
    void assign_buffers(std::span<const int> last_use);
    void choose_tile(std::size_t buffer_bytes, std::size_t hot_bytes);
    std::size_t port_bytes() const;
};

}  // namespace pixfuse::cpu
