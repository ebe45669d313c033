#pragma once

#include "ir/shared/interpolation.hpp"

#ifndef __CUDACC_RTC__
#include <bit>
#endif

// Positions along one axis of a resize. Most GPUs are slow in 64F, so work in 32F finds them in integers. The
// CPU back end includes this file and NVRTC compiles it.
namespace pixfuse::ir {

/// Source pixels for each pixel of the result, in three digits of 32 bits. From 2^-12 on they hold a double
/// exactly.
struct Scale {
    unsigned whole;
    unsigned high;
    unsigned low;

    /// Rounded up.
    static Scale of(double value) {
        const double fraction = -floor((floor(value) - value) * 0x1p64);
        const auto bits = static_cast<unsigned long long>(fraction);
        return {static_cast<unsigned>(value), static_cast<unsigned>(bits >> 32), static_cast<unsigned>(bits)};
    }

    template <class T = double>
    T value() const {
        return fma(fma(static_cast<T>(low), T{0x1p-32F}, static_cast<T>(high)), T{0x1p-32F},
                   static_cast<T>(whole));
    }

    /// count * scale + nudge * 2^-64, in whole units of 2^-32.
    unsigned long long times(unsigned count, unsigned long long nudge) const {
        const unsigned long long wide = count;
        return (wide * whole << 32) + wide * high + ((wide * low + nudge) >> 32);
    }
};

/// Arithmetic on positions, for work in T. A Number is added, compared and multiplied by integers as usual.
template <class T>
struct Ruler {
    using Number = long long;
    static constexpr Number pixel = 1LL << 32;

    /// Where so many half pixels of the result end.
    static Number halves(unsigned count, Scale scale) {
        return static_cast<Number>(scale.times(count, pixel) / 2);
    }
    static int floor_of(Number x) { return static_cast<int>(x >> 32); }
    static T fraction_of(Number x) { return static_cast<T>(static_cast<unsigned>(x)) * T{0x1p-32F}; }
    static T real(Number x) { return static_cast<T>(floor_of(x)) + fraction_of(x); }
};

template <>
struct Ruler<double> {
    using Number = double;
    static constexpr Number pixel = 1;

    static Number halves(unsigned count, Scale scale) { return count * 0.5 * scale.value(); }
    static int floor_of(Number x) { return static_cast<int>(floor(x)); }
    static double fraction_of(Number x) { return x - floor(x); }
    static double real(Number x) { return x; }
};

/// The whole part of index * scale as a product of doubles, which is OpenCV's: a product that lacks at most
/// half of its last bit is the next integer.
inline int nearest_index(int index, Scale scale, int size) {
    const auto whole = static_cast<unsigned>(scale.times(index, 0) >> 32);
#ifdef __CUDACC_RTC__
    const int bits = 32 - __clz(whole | 1) - (whole == 0 ? 1 : 0);
#else
    const auto bits = static_cast<int>(std::bit_width(whole));
#endif
    const auto found = static_cast<int>(scale.times(index, 1ULL << (10 + bits)) >> 32);
    return found < size ? found : size - 1;
}

}  // namespace pixfuse::ir
