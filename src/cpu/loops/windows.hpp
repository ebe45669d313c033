#pragma once

#include <span>

#include "cpu/loops/loops.hpp"
#include "cpu/median_network.hpp"

// The inner loops of the folds over a window. They round their work up to loop_granule.
namespace pixfuse::cpu {

/// For each cell of a window, the row of pixels that lie there.
using CellRows = std::span<const std::byte* const>;
/// As it goes, it prefetches as many elements of `upcoming`, unless that is null.
using FoldLoop = void (*)(CellRows cells, std::size_t elements, std::byte* out, const std::byte* upcoming);

FoldLoop extremum_loop(bool greatest, Depth depth);

/// Of 9 or 25 cells, in any depth but 64F. Floats come and go as keys.
FoldLoop median_loop(Depth depth);

/// Turns floats into signed integers of the same order, with NaN highest; or back. Null for integers.
Loop key_loop(Depth depth, bool to_keys);

inline constexpr std::size_t network_slot_bytes = 128;

/// For unsigned keys.
struct NetworkLoop {
    /// Fills the first slots from `offset` bytes into each cell's row, and makes the comparisons.
    void (*run)(const MedianNetwork& network, CellRows cells, std::size_t offset, std::byte* slots);
    int lanes;
};

NetworkLoop network_loop(std::size_t key_bytes);

/// 1 more than FAST's score where that is above the threshold, and else 0. The cells are those of
/// ir::FastCircle, in order, and then the centre.
void measure_arcs(CellRows cells, int threshold, std::size_t pixels, std::byte* out);

/// The rows are planar, and the result is not.
struct BilateralRow {
    CellRows cells;
    const float* for_distances;  ///< Of each cell.
    float per_difference;
    const std::byte* centres;
    std::size_t plane_elements;
    int channels;
    std::size_t pixels;
    std::byte* out;
};
using BilateralLoop = void (*)(const BilateralRow& row);

BilateralLoop bilateral_loop(Depth source, Depth work);

}  // namespace pixfuse::cpu
