#pragma once

#include "ir/shared/interpolation.hpp"

// wide_filter has the sums of a `filter`, for more taps than a warp's registers hold. It scales them, and
// converts them to the result's depth. Its payload is a WindowGrid, and a constant border is 0.
//
// The host includes this file and NVRTC compiles it.
namespace pixfuse::ir {

/// Its Variant.
struct WideFilterForm {
    bool guarded;  ///< As a Blend, but no weight is then 0.
    bool in_f64;   ///< The working depth; else 32F.
};

/// Where each number lies in the chain of in[1], which is in the working depth. The weights down the columns
/// follow those across.
struct WideWeights {
    enum : int { scale, count, gain_across, gain_down, first_across };
    static constexpr int most_bytes = 2048;
};

/// A count other than 0 comes with its inverse for the scale, and with a result of floats. The product is
/// then corrected to the quotient, as ops/filtering.cpp does it for any box.
template <class T>
T scaled_sum(T sum, T scale, T count) {
    constexpr auto largest = static_cast<T>(sizeof(T) == 4 ? 0x1.fffffep127 : 0x1.fffffffffffffp1023);
    const T guess = sum * scale;
    if (count == 0) return guess;
    const T rest = fma(guess, -count, sum);
    return fma(rest < largest ? rest : largest, scale, guess);
}

/// How a GPU's block keeps the column sums of a band in shared memory. It walks along the band a *stride* at
/// a time, and the next stride needs some of the sums again, so they lie in a ring.
///
/// A cell of 16 bytes has a few rows of one element. The cells of the same rows and channel are a line, in
/// runs of `run` pixels. A spare cell after each run spreads the runs over the banks.
struct SumRing {
    static constexpr int threads = 128;
    static constexpr int run = 8;  ///< Also the rows of a band.
    static constexpr int cell_bytes = 16;
    static constexpr int most_bytes = 41 << 10;
    /// Shared memory also holds the address of each row.
    static constexpr int most_taps_down = 255;

    constexpr SumRing(int taps_across, int channels, int sum_bytes)
        : lines(channels * run * sum_bytes / cell_bytes),
          halo_runs((taps_across + run - 2) / run),
          stride_runs(threads / lines < most_runs() - halo_runs ? threads / lines : most_runs() - halo_runs),
          // Neighbouring elements then lie in different banks, too.
          pitch(runs() * (run + 1) + (((7 + channels) / channels - runs() * (run + 1)) & 7)) {}

    constexpr int most_runs() const { return (most_bytes / cell_bytes / lines - 7) / (run + 1); }
    constexpr int runs() const { return stride_runs + halo_runs; }
    constexpr int bytes() const { return lines * pitch * cell_bytes; }
    constexpr bool is_worthwhile() const { return stride_runs * lines >= threads / 4; }

    int lines;
    int halo_runs;
    int stride_runs;  ///< One for each thread in each line, if there is room.
    int pitch;        ///< Of a line, in cells.
};

}  // namespace pixfuse::ir
