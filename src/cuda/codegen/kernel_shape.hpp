#pragma once

#include <vector>

#include "cuda/codegen/byte_tables.hpp"
#include "ir/tiling.hpp"

namespace pixfuse::cuda {

enum class Build : std::uint8_t {
    tuned,
    quick,  ///< To compile. A thread takes one pixel or one element at a time, of any view. It has no tiers.
};

/// How a Program is spread over threads. The generator and the launcher both follow it.
struct KernelShape {
    explicit KernelShape(const ir::Program& program, Build wanted = Build::tuned,
                         ir::TileRoom room = ir::TileRoom::large);

    /// A view that is read or written in whole groups.
    struct Streamed {
        int view;
        int pixel_bytes;
        int alignment;  ///< In bytes, for a group's accesses.
    };

    bool by_tiles() const noexcept { return tiling.is_possible(); }
    /// The pixels at each end of a row that groups leave to the edges.
    int margin(bool shifted) const noexcept;
    bool by_pixels() const noexcept { return build == Build::quick && !by_elements; }

    Build build;
    bool reduces;
    /// A thread per element: where pixels are too wide for registers, and in a quick kernel with stencils.
    bool by_elements;
    int channels = 1;  ///< The most that a by-elements kernel stores or reduces.
    int threads;
    int least_blocks =
        0;  ///< That must fit a multiprocessor, which bounds the registers; 0 leaves it to the compiler.
    int pixels = 1;  ///< In a group.
    int unroll = 1;  ///< Groups that a thread loads before it computes.
    int band_rows = 1;
    /// Groups leave so many rows at the top and the bottom to the edges, and a margin at the sides: a group
    /// that met a border would hold up its warp.
    int rim_rows = 0;
    bool is_slow_to_start = false;  ///< A thread with one group would spend much of its time before that.
    ir::Tiling tiling;
    int tiled_scaling = -1;          ///< The payload of the resize, if the tiles lie in its source.
    std::vector<Streamed> streamed;  ///< Stores first: the first is the one that shifted kernels align.
    ByteTables byte_tables;
    /// Each payload's place among the kernel's 32-bit argument words, and then their number.
    std::vector<int> payload_words;
    int accumulator_words = 0;  ///< At most.

private:
    void shape_tiles(const ir::Program& program, ir::TileRoom room);
};

}  // namespace pixfuse::cuda
