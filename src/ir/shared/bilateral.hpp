#pragma once

#include "ir/shared/interpolation.hpp"

#ifndef __CUDACC_RTC__
#include <bit>
#endif

// The sums of a bilateral filter. The CPU back end includes this file and NVRTC compiles it.
namespace pixfuse::ir {

/// The polynomial that is nearest to 2^x within a half of 0, and 1 at 0. It is good to 2^-23.
inline constexpr int power_series_terms = 6;
constexpr float power_series(int term) {
    constexpr float highest_first[] = {1.3264727e-3F, 9.671513e-3F, 5.5507337e-2F,
                                       0.24022242F,   0.69314698F,  1};
    return highest_first[term];
}

/// A factor of a bilateral weight is 0 from 2 to the minus this on, so no product is subnormal.
inline constexpr float most_halvings = 36;

/// 2^-halvings, for a number that is not negative.
inline float power_of_half(float halvings) {
    constexpr float large = 0x1.8p23F;  // A sum with it is rounded, and has the result in its low bits.
    const float rounded = halvings + large;
    const float rest = rounded - large - halvings;
    float power = power_series(0);
    for (int term = 1; term < power_series_terms; ++term) power = fma(power, rest, power_series(term));
#ifdef __CUDACC_RTC__
    power = __uint_as_float(__float_as_uint(power) - (__float_as_uint(rounded) << 23));
#else
    power = std::bit_cast<float>(std::bit_cast<unsigned>(power) - (std::bit_cast<unsigned>(rounded) << 23));
#endif
    return halvings < most_halvings ? power : 0;
}

inline float halvings_for(float difference, float per_difference) {
    return difference * per_difference * difference;
}

inline float distance_weight(int squared_distance, float per_distance) {
    return power_of_half(static_cast<float>(squared_distance) * per_distance);
}

/// The sums of a bilateral filter, for one pixel of C channels. They are of differences from the centre.
/// Those of bytes, whose rounding never shows, are of the pixels.
template <class T, int C, bool is_finite = false, bool of_bytes = false>
struct Bilateral {
    T centre[C];
    T sums[C];
    T weights = 1;

    void start(const T (&pixel)[C]) {
        for (int c = 0; c < C; ++c) centre[c] = pixel[c], sums[c] = of_bytes ? pixel[c] : 0;
    }

    /// Of any pixel but the centre. The weight is 2^-(per_difference * difference^2) * for_distance.
    void add(const T (&pixel)[C], float per_difference, float for_distance) {
        T difference = fabs(pixel[0] - centre[0]);
        for (int c = 1; c < C; ++c) difference += fabs(pixel[c] - centre[c]);
        const float halvings = halvings_for(static_cast<float>(difference), per_difference);
        const T weight = power_of_half(halvings) * for_distance;
        weights += weight;
        for (int c = 0; c < C; ++c) {
            const T term = of_bytes ? pixel[c] : pixel[c] - centre[c];
            sums[c] = fma(weight, is_finite || halvings < most_halvings ? term : 0, sums[c]);
        }
    }

    T result(int c) const {
        return of_bytes ? sums[c] * (1 / weights) : fma(sums[c], 1 / weights, centre[c]);
    }
};

/// Whether a cell that lies (dx, dy) from the centre is one of a bilateral filter's.
constexpr bool is_in_ring(int dx, int dy, int radius) {
    return (dx != 0 || dy != 0) && dx * dx + dy * dy <= radius * radius;
}

}  // namespace pixfuse::ir
