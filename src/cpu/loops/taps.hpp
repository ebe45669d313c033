#pragma once

#include <span>

#include "ir/shared/stencils.hpp"

namespace pixfuse::cpu {

/// The inner loops of resizes and filters. They touch nothing past their ends.
template <class T>
struct TapLoops {
    /// Sets `out` to the weighted sum of the rows, or with `adds` goes on from what it holds.
    void (*weigh)(std::span<const T* const> rows, const T* weights, bool adds, std::span<T> out);
    /// One pixel for each of `taps`.
    void (*resample)(const T* row, std::span<const ir::Taps<T>> taps, int channels, T* out);
};

TapLoops<float> tap_loops(float);
TapLoops<double> tap_loops(double);

}  // namespace pixfuse::cpu
