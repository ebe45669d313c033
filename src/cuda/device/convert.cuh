#pragma once

#include "cuda/device/vec.cuh"

namespace pixfuse::cuda {

template <class T>
inline constexpr int highest = static_cast<int>(~0U >> (32 - 8 * sizeof(T) + is_signed<T>));
template <class T>
inline constexpr int lowest = is_signed<T> ? -highest<T> - 1 : 0;
/// In a word of narrow integers.
template <class T>
inline constexpr u32 sign_bits = !is_signed<T>    ? 0
                                 : sizeof(T) == 1 ? 0x80808080
                                                  : 0x80008000;

/// In integers, as GPUs before sm_80 have no instruction for it.
__forceinline__ int nearest_brain_float(f32 x) {
    const u32 bits = __float_as_uint(x);
    return x == x ? (bits + 0x7FFF + (bits >> 16 & 1)) >> 16 : 0x7FC0;
}

/// By way of the odd one of the two floats around x, which is never a tie, so it rounds only once.
__forceinline__ int nearest_brain_float(f64 x) {
    const f32 nearest = static_cast<f32>(x);
    const f32 odd =
        __uint_as_float((__float_as_uint(nearest) - (fabs(static_cast<f64>(nearest)) > fabs(x))) | 1);
    return nearest_brain_float(nearest == x ? nearest : odd);
}

/// Rounds half to even and saturates; NaN becomes 0 in integers.
template <class To, class From>
__forceinline__ Number<To> narrow(From x) {
    if constexpr (is_real<To>) {
        return static_cast<To>(x);
    } else if constexpr (same<To, f16>) {
        return nearest_half(static_cast<Either<same<From, f64>, f64, f32>>(x));
    } else if constexpr (same<To, bf16>) {
        return nearest_brain_float(static_cast<Either<same<From, f32>, f32, f64>>(x));
    } else if constexpr (same<From, f64>) {
        return x == x ? narrow<To>(__double2int_rn(x)) : 0;
    } else if constexpr (same<From, f32> && same<To, u8>) {
        return nearest_byte(x);
    } else if constexpr (same<From, f32>) {
        return narrow<To>(__float2int_rn(x));
    } else {
        return min(max(x, lowest<To>), highest<To>);
    }
}

/// Puts a narrow integer's bits under 2^23 and subtracts that: the conversion unit is four times slower.
template <class T, int N>
__forceinline__ f32 to_f32(const Vec<T, N>& v, int i) {
    if constexpr (N * sizeof(T) < 4) return nearest_float(v[i]);
    const Lane at = lane(v, i);
    const u32 selector = sizeof(T) == 1 ? 0x7440 + at.byte : 0x7410 + 0x11 * at.byte;
    return __uint_as_float(__byte_perm(at.low ^ sign_bits<T>, 0x4B000000, selector)) - (0x1p23F - lowest<T>);
}

/// rint(x) if that is under 2^22 either way. Any other x, NaN too, gives a number that is not.
__forceinline__ int nearest_small_whole(f32 x) {
    return __float_as_uint(x + 0x1.8p23F) - 0x4B400000;
}

template <class To, class From, int N>
__forceinline__ Vec<To, N> convert(const Vec<From, N>& v) {
    if constexpr (same<From, f32> && same<To, u8> && N % 4 == 0) {
        return from_words<To, N>(
            [&](int w) { return nearest_bytes(v[4 * w], v[4 * w + 1], v[4 * w + 2], v[4 * w + 3]); });
    }
    return from_elements<To, N>([&](int i) -> Number<To> {
        if constexpr (same<From, f16>) {
            return narrow<To>(widen_half(v[i]));
        } else if constexpr (same<From, bf16>) {
            return narrow<To>(__uint_as_float(static_cast<u32>(v[i]) << 16));
        } else if constexpr (sizeof(From) < 4 && (same<To, f32> || is_short_float<To>)) {
            return narrow<To>(to_f32(v, i));
        } else {
            return narrow<To>(v[i]);
        }
    });
}

// A byte's bits are a float already, 2^149 times too small. The weights of an interpolation make up for that
// exactly, if those along the rows and those down the columns are so many times greater.
inline constexpr f32 gain_of_bits_across = 0x1p120F;
inline constexpr f32 gain_of_bits_down = 0x1p29F;

template <int N>
__forceinline__ Vec<f32, N> bits_as_floats(const Vec<u8, N>& v) {
    return from_words<f32, N>(
        [&](int i) { return N < 4 ? v[i] : __byte_perm(v.word[i / 4], 0, 0x4440 + i % 4); });
}

/// Of bytes that have been converted already.
template <int N>
__forceinline__ Vec<f32, N> bits_as_floats(const Vec<f32, N>& v) {
    return from_elements<f32, N>([&](int i) { return v[i] * 0x1p-149F; });
}

template <class T, int N>
__forceinline__ auto unsign(const Vec<T, N>& v) {
    return from_words<Either<sizeof(T) == 1, u8, u16>, N>([&](int i) { return v.word[i] ^ sign_bits<T>; });
}

/// The top bit of each byte tells whether the byte is not 0.
__forceinline__ u32 nonzero_bytes(u32 word) {
    return ((word & 0x7F7F7F7F) + 0x7F7F7F7F) | word;
}

/// Likewise for the two halves.
__forceinline__ u32 nonzero_halves(u32 word) {
    return ((word & 0x7FFF7FFF) + 0x7FFF7FFF) | word;
}

/// The result of a comparison needs no test for 0, as its top bits tell.
template <class To, bool of_comparison = false, class From, int N>
__forceinline__ Vec<To, N> mask(const Vec<From, N>& v) {
    const auto tops = [&](int w) {
        return of_comparison       ? v.word[w]
               : sizeof(From) == 1 ? nonzero_bytes(v.word[w])
                                   : nonzero_halves(v.word[w]);
    };
    if constexpr (sizeof(From) == 1) {
        return from_words<To, N>([&](int i) {
            const u32 which = sizeof(To) == 1   ? 0x3210
                              : sizeof(To) == 2 ? 0x1100 + i % 2 * 0x2222
                                                : i / (sizeof(To) / 4) % 4 * 0x1111;
            return spread_signs(tops(i / sizeof(To)), which);
        });
    } else if constexpr (sizeof(From) == 2 && sizeof(To) == 1) {
        return from_words<To, N>([&](int i) {
            return spread_signs(__byte_perm(tops(2 * i), tops((2 * i + 1) % v.words), 0x7531));
        });
    } else if constexpr (sizeof(From) >= 4) {
        return from_truths<To, N>([&](int i) { return (lane(v, i).low | lane(v, i).high) != 0; });
    } else {
        return from_truths<To, N>([&](int i) { return v[i] != 0; });
    }
}

}  // namespace pixfuse::cuda
