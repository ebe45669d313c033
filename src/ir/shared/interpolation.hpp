#pragma once

#ifndef __CUDACC_RTC__
#include <cmath>
#endif

// Weighted sums, and the weights of the places between pixels. The CPU back end includes this file and NVRTC
// compiles it. It calls no library function that could round differently on the two.
namespace pixfuse::ir {

#ifndef __CUDACC_RTC__
using std::fabs;
using std::floor;
using std::fma;
using std::rint;
#endif

/// How one axis is read.
enum class Sampling : unsigned char {
    nearest,
    linear,
    area,
    area_enlarging,
    cubic,    ///< Keys's, with `cubic_sharpness` for his a.
    lanczos,  ///< Of 4 lobes.
    // These three are Pillow's: they widen as the image shrinks, and are cut at its edges.
    antialiased_linear,
    antialiased_cubic,    ///< With a = -0.5.
    antialiased_lanczos,  ///< Of 3 lobes.
    pyramid_down,
    pyramid_up,
    unchanged,
};

constexpr bool is_antialiased(Sampling sampling) {
    return sampling >= Sampling::antialiased_linear && sampling <= Sampling::antialiased_lanczos;
}

/// How many pixels are read; for area and antialiased sampling, at a scale of 1.
constexpr int taps_of(Sampling sampling) {
    constexpr int taps[] = {1, 2, 2, 2, 4, 8, 2, 4, 6, 5, 3, 1};
    return taps[static_cast<int>(sampling)];
}

/// A weighted sum, which starts from 0 and takes its taps in order, by fused multiply-adds. Floats need one
/// that is `guarded`: a tap of weight 0 takes no part, so it spreads no NaN; and where the other taps are
/// equal, the result is their value times the gain, so that rounding leaves a flat image flat.
template <class T, bool guarded>
struct Blend {
    T sum = 0;
    T latest = 0;
    bool is_empty = true;
    bool is_flat = true;

    void add(T weight, T value) {
        if constexpr (guarded) {
            if (weight == 0) return;
            is_flat &= is_empty | (value == latest);
            latest = value;
            is_empty = false;
        }
        sum = fma(weight, value, sum);
    }

    /// `gain` is what the weights would add up to without rounding.
    T result(T gain = 1) const { return guarded && is_flat ? latest * gain + 0 : sum; }
};

inline constexpr double half_turn = 3.141592653589793;

/// sin(pi * x) by Taylor's series. It is exactly 0 at whole numbers.
template <class T>
T sine_of_half_turns(T x) {
    const T whole = rint(x);
    const T angle = (x - whole) * static_cast<T>(half_turn);
    T series = 1;
    for (int n = sizeof(T) == 4 ? 12 : 22; n > 0; n -= 2)
        series = fma(angle * angle * (T{-1} / static_cast<T>(n * (n + 1))), series, T{1});
    return static_cast<int>(whole) % 2 == 0 ? angle * series : -angle * series;
}

template <class T>
T lanczos_weight(T distance, T lobes) {
    if (distance < T{0x1p-30F}) return 1;
    if (distance >= lobes) return 0;
    const T angle = distance * static_cast<T>(half_turn);
    return lobes * sine_of_half_turns(distance) * sine_of_half_turns(distance / lobes) / (angle * angle);
}

inline constexpr float cubic_sharpness = -0.75F;

/// Keys, "Cubic convolution interpolation for digital image processing", 1981.
template <class T>
T cubic_weight(T distance, T a) {
    // Both are worked out, so that a GPU has no branch.
    const T inner = fma(fma(a + 2, distance, -a - 3), distance * distance, T{1});
    const T outer = a * (distance - 1) * ((distance - 2) * (distance - 2));
    return distance <= 1 ? inner : distance < 2 ? outer : 0;
}

/// The weight of a pixel that lies `offset` away, before the weights are made to add up to 1.
template <class T>
T kernel_weight(Sampling sampling, T offset) {
    const T distance = fabs(offset);
    switch (sampling) {
        case Sampling::cubic: return cubic_weight(distance, T{cubic_sharpness});
        case Sampling::antialiased_cubic: return cubic_weight(distance, T{-0.5F});
        case Sampling::lanczos: return lanczos_weight(distance, T{4});
        case Sampling::antialiased_lanczos: return lanczos_weight(distance, T{3});
        case Sampling::pyramid_down:
        case Sampling::pyramid_up: return distance == 0 ? 6 : distance == 1 ? 4 : distance == 2 ? 1 : 0;
        default: return distance < 1 ? 1 - distance : 0;
    }
}

/// A position along one axis.
template <class T>
struct Between {
    int index;   ///< Of the pixel at or before it.
    T fraction;  ///< From 0 to 1, with no bit that 1 - fraction would lose.

    /// Half goes to even.
    int nearest() const { return index + (fraction > T{0.5F} || (fraction == T{0.5F} && index % 2 != 0)); }
};

/// Positions from here on, in either direction, are outside every image.
inline constexpr int far_position = (1 << 30) + 128;

/// The position coarse + fine, whose sum would need more bits than T has.
template <class T>
Between<T> between_pixels(T coarse, T fine) {
    if (!(fabs(coarse) < far_position && fabs(fine) < T{0x1p29F}))
        return {coarse > 0 ? far_position : -far_position, 0};
    const T whole = floor(coarse);
    const T rest = coarse - whole + fine;
    const T carry = floor(rest);
    return {static_cast<int>(whole) + static_cast<int>(carry), 1 - (1 - (rest - carry))};
}

/// The weights of the pixels around a position. The first is `before` pixels ahead of Between::index.
template <Sampling sampling, class T>
struct Neighbours {
    static constexpr int count = taps_of(sampling);
    static constexpr int before = count / 2 - 1;

    T weights[count];

    /// The weights add up to `gain`, a power of two.
    explicit Neighbours(T fraction, T gain = 1) {
        if constexpr (sampling == Sampling::linear) {
            weights[0] = fma(-fraction, gain, gain);
            weights[1] = gain - weights[0];
        } else {
            T sum = 0;
            for (int tap = 0; tap < count; ++tap)
                sum += weights[tap] = kernel_weight(sampling, static_cast<T>(tap - before) - fraction);
            for (T& weight : weights)
                weight = (sampling == Sampling::lanczos ? weight * (1 / sum) : weight) * gain;
        }
    }
};

/// A sample's Variant. It sums along the rows first, and is guarded if its source holds floats.
struct SampleForm {
    Sampling sampling;  ///< Nearest, linear, cubic or Lanczos.
    int border;         ///< A pixfuse::Border.

    static constexpr SampleForm unpack(unsigned bits) {
        return {static_cast<Sampling>(bits & 15), static_cast<int>(bits >> 4)};
    }
    constexpr unsigned packed() const { return static_cast<unsigned>(sampling) | border << 4; }
};

}  // namespace pixfuse::ir
