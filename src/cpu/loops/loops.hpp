#pragma once

#include <array>
#include <cstddef>
#include <span>

#include "ir/program.hpp"
#include "ir/shared/totals.hpp"

// One precompiled loop for each node and depth, in the best instruction set of the running machine.
namespace pixfuse::cpu {

inline constexpr std::size_t cache_line_bytes = 64;

/// How far ahead of a loop memory should work.
inline constexpr std::size_t usual_prefetch_bytes = 2048;

/// Element-wise loops have no tail: they round their work up to a multiple of this many elements.
inline constexpr std::size_t loop_granule = 64;

/// The most elements that a loop takes at a time. Tiles are quickest as multiples of it.
inline constexpr std::size_t max_block_elements = 256;

/// The most pixels in one call of an Accumulator. It keeps the 32-bit lanes of a sum from overflowing.
inline constexpr std::size_t max_tile_pixels = 8192;

/// Interleaved pixels. The result may coincide with an operand whose pixels have the same size.
struct Tile {
    std::byte* out = nullptr;
    std::array<const std::byte*, ir::max_operands> in{};
    std::size_t pixels = 0;
    int channels = 1;
    std::array<int, ir::max_operands> in_channels{};
    /// Unless 0, the operand repeats after so many elements, a multiple of max_block_elements. A loop that
    /// rereads those few leaves L1 to the images.
    std::array<std::uint32_t, ir::max_operands> in_periods{};
    ir::Variant variant;
    /// The result is part of an image too large to stay in the cache, so a loop may write past that.
    bool outgrows_cache = false;
    /// Unless 0, the operand is an image, and a loop prefetches so many bytes past what it reads.
    std::array<std::size_t, ir::max_operands> in_ahead{};
    std::size_t out_ahead = 0;
};

using Loop = void (*)(const Tile& tile);

// Each returns null for a node that is not its own.
Loop arithmetic_loop(ir::Op op, Depth depth);
Loop function_loop(ir::Op op, Depth depth);
Loop logic_loop(ir::Op op, Depth depth, bool uniform_count);
Loop conversion_loop(ir::Op op, Depth from, Depth to);
/// A lookup's table is in[1].
Loop channel_loop(ir::Op op, Depth depth);

/// Compares in[0] with in[1], and applies `then` to the mask: bit_and with in[2], or `mask` to 8U. A `mask`
/// of in[0] that keeps its size counts as a comparison too, for a select between in[1] and in[2]. So does a
/// minimum or a maximum, for another with in[2].
Loop comparison_loop(ir::Op op, Depth depth, ir::Op then, Depth result);

/// Parts the pixels of in[0] into a plane for each channel. It rounds them up to loop_granule.
using SplitLoop = void (*)(const Tile& tile, std::array<std::byte*, 4> planes);

/// Null unless there are two to four channels.
SplitLoop split_loop(Type type);

/// Copies in[0] with its pixels in reverse order. `channels` is the pixel's size in bytes.
Loop reverse_loop();

/// Fills `out` with first, first + step, and so on.
void ramp(int first, int step, std::span<std::int32_t> out);

/// Sets a bit for each byte that is not 0, and clears the rest of the last word.
void find_non_zero(std::span<const std::uint8_t> bytes, std::uint64_t* bits);

/// The running result of a reduction, for one channel. Only the member that suits it is used.
struct Total {
    ir::WideSum exact{};
    double real = 0;
    ir::Extremum<double> best = ir::Extremum<double>::none();
};

/// Adds the tile's operands, which start at pixel (x, y), to a Total for each of their channels.
using Accumulator = void (*)(const Tile& tile, int x, int y, Total* totals);

Accumulator reduction_loop(ir::Op op, Depth depth);

/// Two reductions of one unmasked plane in one pass: memory would idle during a second.
using JointAccumulator = void (*)(const Tile& tile, int x, int y, Total& first, Total& second);

/// Null but for a minimum with a maximum, and for a sum of 8U with its sum of squares.
JointAccumulator joint_reduction_loop(ir::Op first, ir::Op second, Depth depth);

/// "AVX2", for one.
const char* instruction_set();

}  // namespace pixfuse::cpu
