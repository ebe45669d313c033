#pragma once

#include "cuda/device/convert.cuh"
#include "cuda/device/functions.cuh"
#include "ir/shared/division.hpp"

// One function for each element-wise and channel node, under the node's name.
namespace pixfuse::cuda::op {

using cuda::convert;
using cuda::mask;
using cuda::unsign;

#define PIXFUSE_UNARY(name)   \
    template <class T, int N> \
    __forceinline__ Vec<T, N> name(const Vec<T, N>& a)
#define PIXFUSE_BINARY(name)  \
    template <class T, int N> \
    __forceinline__ Vec<T, N> name(const Vec<T, N>& a, const Vec<T, N>& b)
#define PIXFUSE_TERNARY(name) \
    template <class T, int N> \
    __forceinline__ Vec<T, N> name(const Vec<T, N>& a, const Vec<T, N>& b, const Vec<T, N>& c)
#define PIXFUSE_EACH(kind, value) return from_##kind<T, N>([&](int i) { return value; });

// Bytes stay packed: one intrinsic does the four of a word. 16-bit elements do so only to be ordered, as
// NVRTC 12.1 gives wrong values on sm_90 through the intrinsics of their arithmetic.
#define PIXFUSE_PACKED(on_u8, on_s8, ...)                \
    if constexpr (same<T, u8>) {                         \
        PIXFUSE_EACH(words, on_u8(a.word[i], b.word[i])) \
    } else if constexpr (same<T, s8>) {                  \
        PIXFUSE_EACH(words, on_s8(a.word[i], b.word[i])) \
    } else {                                             \
        __VA_ARGS__                                      \
    }

#define PIXFUSE_ORDERED(name, otherwise)                    \
    if constexpr (same<T, u16>) {                           \
        PIXFUSE_EACH(words, name##u2(a.word[i], b.word[i])) \
    } else if constexpr (same<T, s16>) {                    \
        PIXFUSE_EACH(words, name##s2(a.word[i], b.word[i])) \
    } else {                                                \
        PIXFUSE_PACKED(name##u4, name##s4, otherwise)       \
    }

template <class T, bool subtracts>
__forceinline__ Number<T> saturated_sum(Number<T> a, Number<T> b) {
    if constexpr (!same<T, s32>) {
        return narrow<T>(subtracts ? a - b : a + b);
    } else {
        return subtracts ? subtract_saturated(a, b) : add_saturated(a, b);
    }
}

template <class T>
__forceinline__ Number<T> distance(Number<T> a, Number<T> b) {
    if constexpr (is_real<T>) {
        return fabs(a - b);
    } else {
        return ::min(__sad(a, b, 0), static_cast<u32>(highest<T>));
    }
}

__forceinline__ u32 distance_s8(u32 a, u32 b) {
    const u32 unsigned_distance = __vabsdiffu4(a ^ 0x80808080, b ^ 0x80808080);
    return (unsigned_distance | spread_signs(unsigned_distance)) & 0x7F7F7F7F;
}

template <class T>
__forceinline__ u32 bit_count(int count) {
    return static_cast<u32>(count) & ~0U >> (32 - 8 * sizeof(T));
}

// clang-format off
PIXFUSE_BINARY(add) { PIXFUSE_PACKED(__vaddus4, __vaddss4, PIXFUSE_EACH(elements, (saturated_sum<T, false>(a[i], b[i])))) }
PIXFUSE_BINARY(subtract) { PIXFUSE_PACKED(__vsubus4, __vsubss4, PIXFUSE_EACH(elements, (saturated_sum<T, true>(a[i], b[i])))) }
PIXFUSE_BINARY(absdiff) { PIXFUSE_PACKED(__vabsdiffu4, distance_s8, PIXFUSE_EACH(elements, distance<T>(a[i], b[i]))) }
PIXFUSE_BINARY(average) { PIXFUSE_EACH(words, (a.word[i] | b.word[i]) - ((a.word[i] ^ b.word[i]) >> 1 & (sizeof(T) == 1 ? 0x7F7F7F7F : 0x7FFF7FFF))) }
PIXFUSE_BINARY(min) { PIXFUSE_ORDERED(__vmin, PIXFUSE_EACH(elements, ::min(a[i], b[i]))) }
PIXFUSE_BINARY(max) { PIXFUSE_ORDERED(__vmax, PIXFUSE_EACH(elements, ::max(a[i], b[i]))) }
PIXFUSE_BINARY(equal) { PIXFUSE_PACKED(__vcmpeq4, __vcmpeq4, PIXFUSE_EACH(truths, a[i] == b[i])) }
PIXFUSE_BINARY(less) { PIXFUSE_ORDERED(__vcmplt, PIXFUSE_EACH(truths, a[i] < b[i])) }
PIXFUSE_BINARY(less_equal) { PIXFUSE_ORDERED(__vcmple, PIXFUSE_EACH(truths, a[i] <= b[i])) }

PIXFUSE_BINARY(bit_and) { PIXFUSE_EACH(words, a.word[i] & b.word[i]) }
PIXFUSE_BINARY(bit_or) { PIXFUSE_EACH(words, a.word[i] | b.word[i]) }
PIXFUSE_BINARY(bit_xor) { PIXFUSE_EACH(words, a.word[i] ^ b.word[i]) }
PIXFUSE_UNARY(bit_not) { PIXFUSE_EACH(words, ~a.word[i]) }
PIXFUSE_TERNARY(select) { PIXFUSE_EACH(words, (a.word[i] & b.word[i]) | (~a.word[i] & c.word[i])) }
// The funnel shifts clamp their count to 32.
PIXFUSE_BINARY(shift_left) { PIXFUSE_EACH(elements, __funnelshift_lc(0, a[i], bit_count<T>(b[i]))) }
PIXFUSE_BINARY(shift_right) { PIXFUSE_EACH(elements, __funnelshift_rc(a[i], a[i] >> 31, bit_count<T>(b[i]))) }

PIXFUSE_BINARY(multiply) { PIXFUSE_EACH(elements, a[i] * b[i]) }
PIXFUSE_BINARY(divide) { PIXFUSE_EACH(elements, a[i] / b[i]) }
PIXFUSE_TERNARY(fma) { PIXFUSE_EACH(elements, ::fma(a[i], b[i], c[i])) }
PIXFUSE_UNARY(sqrt) { return roots_of(a); }
PIXFUSE_UNARY(cube_root) { PIXFUSE_EACH(elements, cube_root_of_ordinary(a[i])) }
PIXFUSE_UNARY(floor) { PIXFUSE_EACH(elements, ::floor(a[i])) }
PIXFUSE_UNARY(round) { PIXFUSE_EACH(elements, ::rint(a[i])) }
PIXFUSE_BINARY(floor_divide) { PIXFUSE_EACH(elements, ir::floored_quotient(a[i], b[i])) }
PIXFUSE_BINARY(modulo) { PIXFUSE_EACH(elements, ir::floored_remainder(a[i], b[i])) }
PIXFUSE_UNARY(exp) { PIXFUSE_EACH(elements, ::exp(a[i])) }
PIXFUSE_UNARY(log) { PIXFUSE_EACH(elements, ::log(a[i])) }
PIXFUSE_BINARY(pow) { PIXFUSE_EACH(elements, ::pow(a[i], b[i])) }
PIXFUSE_BINARY(hypot) { return lengths_of(a, b); }
PIXFUSE_BINARY(angle) { PIXFUSE_EACH(elements, direction<false>(a[i], b[i])) }
PIXFUSE_BINARY(angle_degrees) { PIXFUSE_EACH(elements, direction<true>(a[i], b[i])) }
PIXFUSE_UNARY(sin) { PIXFUSE_EACH(elements, ::sin(a[i])) }
PIXFUSE_UNARY(cos) { PIXFUSE_EACH(elements, ::cos(a[i])) }
PIXFUSE_UNARY(sin_degrees) { PIXFUSE_EACH(elements, sinusoid_of_degrees<false>(a[i])) }
PIXFUSE_UNARY(cos_degrees) { PIXFUSE_EACH(elements, sinusoid_of_degrees<true>(a[i])) }
// clang-format on

/// The average of two averages is 1 too high where it and either of them were rounded up.
template <class T, int N>
__forceinline__ Vec<T, N> average_of_four(const Vec<T, N>& a, const Vec<T, N>& b, const Vec<T, N>& c,
                                          const Vec<T, N>& d) {
    const auto one = average(a, b), other = average(c, d), rough = average(one, other);
    const auto odd = bit_and(bit_or(bit_xor(a, b), bit_xor(c, d)), bit_xor(one, other));
    PIXFUSE_EACH(words, rough.word[i] - (odd.word[i] & (sizeof(T) == 1 ? 0x01010101 : 0x00010001)))
}

// Channels. A Vec holds P pixels, and C is the result's channels.

template <int P, int C, class T, int N>
__forceinline__ Vec<T, P * C> splat(const Vec<T, N>& scalar) {
    if constexpr (P * C == N) {
        return scalar;
    } else {
        // The words repeat, so only the first few are put together. Early NVRTC 12 can crash on that for
        // sm_90.
        constexpr int period = __CUDACC_VER_MAJOR__ > 12 ? N * Vec<T, N>::per_word : P * C;
        const auto first = from_lanes<T, period>([&](int i) { return lane(scalar, i % N); });
        return from_words<T, P * C>([&](int i) { return first.word[i % first.words]; });
    }
}

template <int P, int C, class T>
__forceinline__ Vec<T, P * C> repeat(const Vec<T, P>& v) {
    return from_lanes<T, P * C>([&](int i) { return lane(v, i / C); });
}

template <int P, int C, class T, int N>
__forceinline__ Vec<T, P * C> pick(const Vec<T, N>& v, int first) {
    return from_lanes<T, P * C>([&](int i) { return lane(v, i / C * (N / P) + first + i % C); });
}

/// A pick of narrow integers as 32F. They are not packed on the way.
template <int P, int C, class T, int N>
__forceinline__ Vec<f32, P * C> pick_as_floats(const Vec<T, N>& v, int first) {
    return from_elements<f32, P * C>([&](int i) { return to_f32(v, i / C * (N / P) + first + i % C); });
}

template <int P, class T, int N, class... Rest>
__forceinline__ Lane joined_lane(int pixel, int channel, const Vec<T, N>& v, const Rest&... rest) {
    if constexpr (sizeof...(Rest) > 0) {
        if (channel >= N / P) return joined_lane<P>(pixel, channel - N / P, rest...);
    }
    return lane(v, pixel * (N / P) + channel);
}

template <int P, int C, class T, int N, class... Rest>
__forceinline__ Vec<T, P * C> join(const Vec<T, N>& first, const Rest&... rest) {
    return from_lanes<T, P * C>([&](int i) { return joined_lane<P>(i / C, i % C, first, rest...); });
}

template <int P, bool greatest, class T, int N>
__forceinline__ Vec<T, P> fold(const Vec<T, N>& v) {
    Vec<T, P> best = pick<P, 1>(v, 0);
#pragma unroll
    for (int c = 1; c < N / P; ++c)
        best = greatest ? max(best, pick<P, 1>(v, c)) : min(best, pick<P, 1>(v, c));
    return best;
}

template <int P, int C, class T, int N>
__forceinline__ Vec<T, P> fold_min(const Vec<T, N>& v) {
    return fold<P, false>(v);
}

template <int P, int C, class T, int N>
__forceinline__ Vec<T, P> fold_max(const Vec<T, N>& v) {
    return fold<P, true>(v);
}

}  // namespace pixfuse::cuda::op
