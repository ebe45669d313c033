#pragma once

#include "cuda/device/vec.cuh"

// Real functions of one element.
namespace pixfuse::cuda {

inline constexpr f64 pi = 3.141592653589793;

/// Whether numbers that are not negative lie within some bounds, or are 0. A group that passes takes a short
/// way, with one branch for all its elements.
struct Magnitudes {
    u32 least = ~0U;  ///< Their bits, less 1: so that 0 does not count.
    u32 greatest = 0;

    void add(f32 x) {
        least = min(least, __float_as_uint(x) - 1);
        greatest = max(greatest, __float_as_uint(x));
    }
    bool lie_within(f32 low, f32 high) const {
        return least >= __float_as_uint(low) && greatest < __float_as_uint(high);
    }
};

static __noinline__ f32 root_of(f32 x) {
    return ::sqrt(x);
}

template <class T, int N>
inline Vec<T, N> roots_of(const Vec<T, N>& v) {
    if constexpr (same<T, f32> && N > 1) {
        Magnitudes magnitudes;
#pragma unroll
        for (int i = 0; i < N; ++i) magnitudes.add(v[i]);
        if (magnitudes.lie_within(0x1p-100F, 0x1p125F))
            return from_elements<T, N>([&](int i) { return root_of_ordinary<true>(v[i]); });
        return from_elements<T, N>([&](int i) { return root_of(v[i]); });
    } else {
        return from_elements<T, N>([&](int i) { return ::sqrt(v[i]); });
    }
}

/// Scales by a power of two where the squares would overflow or underflow.
template <class T>
__forceinline__ T length(T x, T y) {
    constexpr T large = same<T, f32> ? 0x1p50 : 0x1p450;
    constexpr T scale = same<T, f32> ? 0x1p90 : 0x1p650;
    const T longer = fmax(fabs(x), fabs(y));
    const T before = longer > large ? 1 / scale : longer < 1 / large ? scale : 1;
    const T after = longer > large ? scale : longer < 1 / large ? 1 / scale : 1;
    x *= before;
    y *= before;
    return ::sqrt(x * x + y * y) * after;
}

static __noinline__ f32 length_of(f32 x, f32 y) {
    return length(x, y);
}

template <class T, int N>
inline Vec<T, N> lengths_of(const Vec<T, N>& x, const Vec<T, N>& y) {
    if constexpr (same<T, f32> && N > 1) {
        Magnitudes magnitudes;
#pragma unroll
        for (int i = 0; i < N; ++i) magnitudes.add(fabs(x[i]) + fabs(y[i]));
        if (magnitudes.lie_within(0x1p-49F, 0x1p50F))
            return from_elements<T, N>(
                [&](int i) { return root_of_ordinary<true>(x[i] * x[i] + y[i] * y[i]); });
        return from_elements<T, N>([&](int i) { return length_of(x[i], y[i]); });
    } else {
        return from_elements<T, N>([&](int i) { return length(x[i], y[i]); });
    }
}

static __noinline__ f32 quotient_of(f32 a, f32 b) {
    return a / b;
}

/// Correctly rounded, with one branch for the group where a division has one for each element. After
/// Brisebarre, Muller and Raina, "Accelerating correctly rounded floating-point division when the divisor is
/// known in advance", 2004.
template <int N>
inline Vec<f32, N> divide_all(const Vec<f32, N>& a, f32 divisor) {
    const f32 reciprocal = 1 / divisor;
    f32 greatest = 0;
    u32 least = ~0U;  // Twice the bits of a magnitude, less 1: so that 0 does not count.
#pragma unroll
    for (int i = 0; i < N; ++i) greatest = fmax(greatest, fabs(a[i])), least = min(least, 2 * a.word[i] - 1);
    if (!(divisor > 0x1p-30F && divisor < 0x1p30F && greatest < 0x1p90F &&
          least > 2 * __float_as_uint(0x1p-60F)))
        return from_elements<f32, N>([&](int i) { return quotient_of(a[i], divisor); });
    return from_elements<f32, N>([&](int i) {
        const f32 estimate = a[i] * reciprocal;
        return fma(-fma(estimate, divisor, -a[i]), reciprocal, estimate);
    });
}

template <bool degrees, class T>
__forceinline__ T direction(T x, T y) {
    constexpr T quarter = degrees ? 90 : pi / 2;
    const T across = fabs(x);
    const T up = fabs(y);
    const bool steep = up > across;
    const T shorter = steep ? across : up;
    const T longer = steep ? up : across;
    const T slope = across == up ? static_cast<T>(up != 0) : shorter / longer;
    T turn = atan(slope);
    if constexpr (degrees) {
        constexpr T per_radian = 180 / pi;
        constexpr T least_normal = same<T, f32> ? 0x1p-126 : 0x1p-1022;
        // A subnormal slope has lost bits that the angle in degrees needs.
        turn = slope < least_normal && shorter > 0 ? shorter * (per_radian / longer) : turn * per_radian;
    }
    if (steep) turn = quarter - turn;
    if (x < 0) turn = 2 * quarter - turn;
    return y < 0 ? 4 * quarter - turn : turn;
}

/// Folds the angle into a quarter turn either side of 0 while it is still exact, in degrees.
template <bool cosine, class T>
__forceinline__ T sinusoid_of_degrees(T x) {
    if (!(fabs(x) < 0x1p20F)) x = fmod(x, T{360});
    const T angle = ::fma(rint(x * static_cast<T>(1.0 / 360)), T{-360}, x);
    const T folded = cosine ? 90 - fabs(angle) : fabs(angle) < 90 ? angle : copysign(T{180}, angle) - angle;
    // Half turns reach sinpi with one rounding, and it has no slow path for large arguments.
    // It would magnify the rounding of a subnormal quotient, though.
    return fabs(folded) < 0x1p-40F ? folded * static_cast<T>(pi / 180) : sinpi(folded / 180);
}

}  // namespace pixfuse::cuda
