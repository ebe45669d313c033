#pragma once

#include <span>

#include "ir/shared/stencils.hpp"

namespace pixfuse::cpu {

/// What a pixel of a resize reads, where the weights follow no simple pattern.
template <class T>
struct ListedTaps {
    struct Tap {
        int index;
        T weight;
    };

    std::span<const Tap> taps;
    int last;  ///< The highest index.
};

/// The inner loops of resizes and filters. They touch nothing past their ends.
template <class T>
struct TapLoops {
    /// Sets `out` to the weighted sum of the rows, or with `adds` goes on from what it holds.
    void (*weigh)(std::span<const T* const> rows, const T* weights, bool adds, std::span<T> out);
    /// Sets `out` to the value that the rows share, or NaN. With `adds`, it counts as one of them.
    void (*find_flat)(std::span<const T* const> rows, bool adds, std::span<T> out);
    /// Where `flat` is not NaN, it takes the place of `out`, times the gain.
    void (*prefer_flat)(const T* flat, T gain, std::span<T> out);
    /// One pixel for each of `taps`, as an ir::Blend gives it.
    void (*resample)(const T* row, std::span<const ir::Taps<T>> taps, int channels, bool guarded, T* out);
    void (*resample_listed)(const T* row, std::span<const ListedTaps<T>> taps, int channels, bool guarded,
                            T* out);
};

TapLoops<float> tap_loops(float);
TapLoops<double> tap_loops(double);

}  // namespace pixfuse::cpu
