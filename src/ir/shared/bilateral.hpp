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

/// A bilateral weight below 2 to the minus this is 0.
inline constexpr float most_halvings = 100;

/// The sums of a bilateral filter, for one pixel of C channels. They are of differences from the centre,
/// which is not added itself.
template <class T, int C, bool is_finite = false>
struct Bilateral {
    T centre[C];
    T sums[C] = {};
    T weights = 1;

    /// The weight is 2^-(per_difference * difference^2 + for_distance).
    void add(const T (&pixel)[C], float per_difference, float for_distance) {
        T difference = fabs(pixel[0] - centre[0]);
        for (int c = 1; c < C; ++c) difference += fabs(pixel[c] - centre[c]);
        const auto apart = static_cast<float>(difference);
        const float halvings = fma(apart * per_difference, apart, for_distance);
        constexpr float large = 0x1.8p23F;  // A sum with it is rounded, and has the result in its low bits.
        const float rounded = halvings + large;
        const float rest = rounded - large - halvings;
        float weight = power_series(0);
        for (int term = 1; term < power_series_terms; ++term) weight = fma(weight, rest, power_series(term));
        const bool counts = halvings < most_halvings;
        weight = counts ? lower_exponent(weight, rounded) : 0;
        weights += weight;
        for (int c = 0; c < C; ++c)
            sums[c] = fma(static_cast<T>(weight), is_finite || counts ? pixel[c] - centre[c] : 0, sums[c]);
    }

    T result(int c) const { return centre[c] + sums[c] / weights; }

    static float lower_exponent(float x, float low_bits) {
#ifdef __CUDACC_RTC__
        return __uint_as_float(__float_as_uint(x) - (__float_as_uint(low_bits) << 23));
#else
        return std::bit_cast<float>(std::bit_cast<unsigned>(x) - (std::bit_cast<unsigned>(low_bits) << 23));
#endif
    }
};

/// Whether a cell that lies (dx, dy) from the centre is one of a bilateral filter's.
constexpr bool is_in_ring(int dx, int dy, int radius) {
    return (dx != 0 || dy != 0) && dx * dx + dy * dy <= radius * radius;
}

}  // namespace pixfuse::ir
