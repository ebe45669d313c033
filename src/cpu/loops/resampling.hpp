#pragma once

#include <array>
#include <span>

#include "cpu/loops/loops.hpp"

// The inner loops that resize rows along their length.
namespace pixfuse::cpu {

/// So many rows are resampled together, each in a lane of a vector. Every tap is then one load, at any scale
/// and with any number of channels.
inline constexpr int rows_at_once = 8;
template <class T>
using RowGroup = std::array<T*, rows_at_once>;

/// Neighbouring pixels of the result, few enough that what they read stays in L1.
template <class T>
struct Stretch {
    struct Tap {
        std::size_t offset;  ///< In `columns`.
        T weight;
    };

    std::size_t first;  ///< The elements of a row that it reads.
    std::size_t elements;
    std::size_t pixels;  ///< A multiple of rows_at_once.
    int channels;
    int taps_per_pixel;  ///< Spare ones have the weight 0.
    const Tap* taps;
    T* columns;  ///< Room for rows_at_once values of each element that it reads,
    T* sums;     ///< and of each that it writes.
};

template <class T>
struct ResamplingLoops {
    /// These two fill the stretch's columns.
    void (*take)(const Stretch<T>& stretch, const RowGroup<const T>& rows);
    void (*take_bytes)(const Stretch<T>& stretch, const RowGroup<const std::uint8_t>& rows);
    /// Writes each pixel as an ir::Blend gives it, from element `first` of the rows on.
    void (*blend)(const Stretch<T>& stretch, bool guarded, const RowGroup<T>& rows, std::size_t first);
};

ResamplingLoops<float> resampling_loops(float);
ResamplingLoops<double> resampling_loops(double);

/// One tap of as many neighbouring elements of the result as a vector has floats, if the bytes that they read
/// lie within the length of a vector. Picking those is several times quicker than turning rows.
struct PickedTap {
    static constexpr int most_lanes = 16;

    std::array<float, most_lanes> weights;
    std::array<std::uint8_t, most_lanes> picks;  ///< From `start` on.
    std::size_t start;
};

inline constexpr int picked_rows_at_once = 4;

struct PickingLoop {
    int lanes;  ///< 0 if the instruction set has no such loop.
    /// Writes a vector of the first picked_rows_at_once rows for each `count` taps.
    void (*blend)(std::span<const PickedTap> taps, int count, const RowGroup<const std::uint8_t>& rows,
                  const RowGroup<float>& out);
};

PickingLoop picking_loop();

/// Fills some bytes of a row from one vector of another, and may spoil those after them.
struct Shuffle {
    static constexpr std::size_t bytes = 16;

    std::array<std::uint8_t, bytes> picks;
    std::size_t from;
    std::size_t to;
};
void shuffle_row(std::span<const Shuffle> shuffles, const std::byte* in, std::byte* out);

/// A row of Sampling::pyramid_down, whose sums of bytes fit 16 bits.
struct HalvedRow {
    std::array<const std::uint8_t*, 5> rows;
    int width;  ///< Of those.
    int channels;
    std::uint16_t* sums;  ///< Room for loop_granule pixels more than the rows have.
    float* out;           ///< It too may be overrun by as many.
};
void halve_bytes(const HalvedRow& row);

}  // namespace pixfuse::cpu
