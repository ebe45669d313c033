#pragma once

#include <complex>
#include <span>

#include "cpu/loops/loops.hpp"

// Correlation of blocks that fit the cache, by Fourier transforms with a line in each lane of a vector.
namespace pixfuse::cpu {

inline constexpr int shortest_block_side = 16;

/// Two blocks of real numbers, which go through the transforms as one of complex numbers. Its sides are
/// powers of 2, and its memory starts on cache lines.
template <class T>
struct BlockPair {
    Size size;
    std::array<T*, 2> parts;
    /// exp(-2 pi i k / n), where n is the longer side.
    std::span<const std::complex<T>> turns;
    T* spectrum;  ///< Room for both parts.
    T* strip;     ///< Room for 2 * shortest_block_side lines of the longer side.
};

template <class T>
struct BlockLoops {
    /// Fills the spectrum, in an order of its own.
    void (*transform)(const BlockPair<T>& pair);
    /// Each part becomes its correlation, wrapped around and times the area, with what `kernel` is the
    /// spectrum of.
    void (*correlate)(const BlockPair<T>& pair, const T* kernel);
};

BlockLoops<float> block_loops(float);
BlockLoops<double> block_loops(double);

}  // namespace pixfuse::cpu
