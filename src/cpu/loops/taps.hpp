#pragma once

#include <cstdint>
#include <span>

#include "ir/shared/stencils.hpp"

namespace pixfuse::cpu {

/// The inner loops of weighted sums of rows. Only weigh_along reads past their ends.
template <class T>
struct TapLoops {
    /// Sets `out` to the weighted sum of the rows, or with `adds` goes on from what it holds.
    void (*weigh)(std::span<const T* const> rows, const T* weights, bool adds, std::span<T> out);
    /// The same, for places in RowBuffers with a cache line to spare, and a multiple of loop_granule.
    void (*weigh_along)(std::span<const T* const> rows, const T* weights, bool adds, std::span<T> out);
    void (*weigh_bytes)(std::span<const std::uint8_t* const> rows, const T* weights, bool adds,
                        std::span<T> out);
    /// weigh_bytes of all rows but the last, and of all but the first. Each byte is converted once for both.
    void (*weigh_two_rows)(std::span<const std::uint8_t* const> rows, const T* weights, std::span<T> upper,
                           T* lower);
    /// Sets `out` to the value that the rows share, or NaN. With `adds`, it counts as one of them.
    void (*find_flat)(std::span<const T* const> rows, bool adds, std::span<T> out);
    /// Where `flat` is not NaN, it takes the place of `out`, times the gain.
    void (*prefer_flat)(const T* flat, T gain, std::span<T> out);
};

TapLoops<float> tap_loops(float);
TapLoops<double> tap_loops(double);

}  // namespace pixfuse::cpu
