#pragma once

// Takes the place of src/cuda/device/instructions.cuh, by the definitions in the PTX manual.
namespace pixfuse::cuda {

__forceinline__ void await_previous_kernel() {}
inline void light_fence() {}
inline unsigned read_acquiring(const unsigned* place) {
    return *place;
}
__forceinline__ void hide_origin(unsigned& /*word*/) {}

__forceinline__ unsigned short nearest_half(double x) {
    const unsigned sign = __builtin_signbit(x) ? 0x8000 : 0;
    if (x != x) return 0x7FFF;
    if (fabs(x) >= 65520) return sign | 0x7C00;
    // A significand that is rounded up to 2 carries into the exponent.
    const int exponent = fabs(x) < 0x1p-14 ? -14 : __builtin_ilogb(x);
    return sign | (((exponent + 14) << 10) + static_cast<int>(rint(__builtin_ldexp(fabs(x), 10 - exponent))));
}

__forceinline__ float widen_half(int bits) {
    const int exponent = bits >> 10 & 31;
    const int fraction = bits & 1023;
    const float size = exponent == 31  ? __uint_as_float(0x7F800000 | fraction << 13)
                       : exponent == 0 ? __builtin_ldexpf(fraction, -24)
                                       : __builtin_ldexpf(1024 + fraction, exponent - 25);
    return (bits & 0x8000) != 0 ? -size : size;
}

__forceinline__ int nearest_byte(float x) {
    return min(max(__float2int_rn(x), 0), 255);
}

/// A read, so that a wild address shows.
inline void prefetch_bytes(const void* address) {
    static_cast<void>(*static_cast<const volatile char*>(address));
}

inline unsigned nearest_bytes(float a, float b, float c, float d) {
    return nearest_byte(a) | nearest_byte(b) << 8 | nearest_byte(c) << 16 | (0U + nearest_byte(d)) << 24;
}

inline unsigned long long offset_by(unsigned long long base, unsigned count, unsigned size) {
    return base + 1ULL * count * size;
}

__forceinline__ float nearest_float(int whole) {
    return static_cast<float>(whole);
}

template <bool or_zero = false>
inline float root_of_ordinary(float x) {
    return sqrt(x);
}

inline float reciprocal_of_ordinary(float x) {
    return 1 / x;
}

inline float cube_root_of_ordinary(float x) {
    return __builtin_exp2f(__builtin_log2f(x) * (1.0F / 3));
}

__forceinline__ int add_saturated(int a, int b) {
    return __double2int_rn(static_cast<double>(a) + b);
}

__forceinline__ int subtract_saturated(int a, int b) {
    return __double2int_rn(static_cast<double>(a) - b);
}

__forceinline__ unsigned minus_if_below(unsigned count, unsigned low, unsigned high,
                                        unsigned long long bound) {
    return count - ((static_cast<unsigned long long>(high) << 32 | low) < bound);
}

__forceinline__ unsigned spread_signs(unsigned word, unsigned which = 0x3210) {
    return (__byte_perm(word, 0, which) >> 7 & 0x01010101) * 0xFF;
}

inline unsigned lanes_that_agree(unsigned word, unsigned bit) {
    return lanes_with(values_of_warp(~0U, word & bit), word & bit);
}

template <bool with_signs>
__forceinline__ unsigned dot_bytes(unsigned a, unsigned b, unsigned sum) {
    for (int shift = 0; shift < 32; shift += 8) {
        sum += with_signs ? static_cast<signed char>(a >> shift) * static_cast<signed char>(b >> shift)
                          : (a >> shift & 0xFF) * (b >> shift & 0xFF);
    }
    return sum;
}

template <signed char factor>
__forceinline__ unsigned plus_byte(unsigned sum, unsigned word, int byte) {
    return sum + factor * (word >> 8 * byte & 0xFF);
}

}  // namespace pixfuse::cuda
