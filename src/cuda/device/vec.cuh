#pragma once

#include "cuda/device/instructions.cuh"

// Elements in registers. NVRTC compiles the files of this folder with every function on the device.
namespace pixfuse::cuda {

using u8 = unsigned char;
using s8 = signed char;
using u16 = unsigned short;
using s16 = short;
using u32 = unsigned;
using s32 = int;
using u64 = unsigned long long;
using s64 = long long;
using f32 = float;
using f64 = double;
struct f16 {
    u16 bits;
};
struct bf16 {
    u16 bits;
};

template <class A, class B>
inline constexpr bool same = false;
template <class A>
inline constexpr bool same<A, A> = true;

template <bool first, class A, class B>
struct Choice {
    using type = A;
};
template <class A, class B>
struct Choice<false, A, B> {
    using type = B;
};
template <bool first, class A, class B>
using Either = typename Choice<first, A, B>::type;

template <class T>
inline constexpr bool is_real = same<T, f32> || same<T, f64>;
template <class T>
inline constexpr bool is_short_float = same<T, f16> || same<T, bf16>;
template <class T>
inline constexpr bool is_signed = same<T, s8> || same<T, s16> || same<T, s32>;

/// What an element is computed in. For 16F and 16BF that is its bits.
template <class T>
using Number = Either<is_real<T>, T, int>;

/// N elements, packed as in memory. The spare bytes of the last word hold anything.
template <class T, int N>
struct Vec {
    static constexpr int count = N;
    static constexpr int bytes = N * sizeof(T);
    static constexpr int words = (bytes + 3) / 4;
    static constexpr int per_word = sizeof(T) < 4 ? 4 / sizeof(T) : 1;

    u32 word[words];

    static constexpr u32 used_bits(int w) { return 4 * w + 4 <= bytes ? ~0U : ~(~0U << bytes % 4 * 8); }

    __forceinline__ Number<T> operator[](int i) const {
        if constexpr (same<T, f64>) {
            return __hiloint2double(word[2 * i + 1], word[2 * i]);
        } else if constexpr (same<T, f32>) {
            return __uint_as_float(word[i]);
        } else {
            return static_cast<Either<is_short_float<T>, u16, T>>(word[i / per_word] >>
                                                                  i % per_word * 8 * sizeof(T));
        }
    }
};

/// An array of two dimensions. NVRTC 13.0 would give only the first row of a plain one its members' defaults.
template <class T, int rows, int columns>
struct Grid {
    T cells[rows * columns];

    __forceinline__ T* operator[](int row) { return cells + row * columns; }
    __forceinline__ const T* operator[](int row) const { return cells + row * columns; }
};

/// The same value. The compiler can't tell, so it keeps the value, and never works it out again where it is
/// used.
template <class T, int N>
__forceinline__ Vec<T, N> computed_here(Vec<T, N> v) {
#pragma unroll
    for (int w = 0; w < v.words; ++w) hide_origin(v.word[w]);
    return v;
}

template <class T, int N, class Element>
__forceinline__ Vec<T, N> pack_elements(Element element) {
    Vec<T, N> v;
    const auto at = [&](int i) -> u32 { return i < N ? element(i) : 0; };
#pragma unroll
    for (int i = 0; i < N; i += v.per_word) {
        if constexpr (same<T, f64>) {
            const f64 x = element(i);
            v.word[2 * i] = __double2loint(x);
            v.word[2 * i + 1] = __double2hiint(x);
        } else if constexpr (same<T, f32>) {
            v.word[i] = __float_as_uint(element(i));
        } else if constexpr (sizeof(T) == 4) {
            v.word[i] = element(i);
        } else if constexpr (sizeof(T) == 2) {
            v.word[i / 2] = __byte_perm(at(i), at(i + 1), 0x5410);
        } else {
            v.word[i / 4] = __byte_perm(__byte_perm(at(i), at(i + 1), 0x40),
                                        __byte_perm(at(i + 2), at(i + 3), 0x40), 0x5410);
        }
    }
    return v;
}

// Here and in other files, one element has a case of its own only so that the compiler is done sooner.

/// Element i is `element(i)`, cut to the type's bits.
template <class T, int N, class Element>
__forceinline__ Vec<T, N> from_elements(Element element) {
    if constexpr (N == 1 && same<T, f32>) {
        return {{__float_as_uint(element(0))}};
    } else if constexpr (N == 1 && sizeof(T) <= 4) {
        return {{static_cast<u32>(element(0))}};
    } else {
        return pack_elements<T, N>(element);
    }
}

template <int... i>
struct Indices {
    using Doubled = Indices<i..., int{sizeof...(i)} + i...>;
    using Extended = Indices<i..., sizeof...(i)>;
};
/// By halves, as NVRTC nests only 200 templates.
template <int count>
struct IndicesBelow {
    using Even = typename IndicesBelow<count / 2>::type::Doubled;
    using type = Either<count % 2 == 0, Even, typename Even::Extended>;
};
template <>
struct IndicesBelow<0> {
    using type = Indices<>;
};

/// With no loop, as a kernel has thousands of these, and each loop takes the compiler long.
template <class V, class Word, int... i>
__forceinline__ V words_at(Word word, Indices<i...>) {
    return {{static_cast<u32>(word(i))...}};
}

template <class T, int N, class Word>
__forceinline__ Vec<T, N> from_words(Word word) {
    if constexpr (N * sizeof(T) <= 4) {
        return {{static_cast<u32>(word(0))}};
    } else {
        return words_at<Vec<T, N>>(word, typename IndicesBelow<Vec<T, N>::words>::type{});
    }
}

/// All bits set in the elements where `holds(i)`.
template <class T, int N, class Predicate>
__forceinline__ Vec<T, N> from_truths(Predicate holds) {
    if constexpr (sizeof(T) >= 4) {
        return from_words<T, N>([&](int i) { return holds(i / (sizeof(T) / 4)) ? ~0U : 0U; });
    } else {
        return from_elements<T, N>([&](int i) { return holds(i) ? -1 : 0; });
    }
}

/// An element where it lies in its registers, so that moving it is one byte permutation at most.
struct Lane {
    u32 low;
    u32 high;
    int byte;
};

template <class T, int N>
__forceinline__ Lane lane(const Vec<T, N>& v, int i) {
    const int byte = i * sizeof(T);
    return {v.word[byte / 4], v.word[byte / 4 + (sizeof(T) == 8)], byte % 4};
}

/// Element i is the one at `source(i)`.
template <class T, int N, class Source>
__forceinline__ Vec<T, N> from_lanes(Source source) {
    const auto at = [&](int i) { return source(i < N ? i : N - 1); };
    return from_words<T, N>([&](int w) -> u32 {
        if constexpr (sizeof(T) == 8) {
            return w % 2 == 0 ? at(w / 2).low : at(w / 2).high;
        } else if constexpr (sizeof(T) == 4) {
            return at(w).low;
        } else if constexpr (sizeof(T) == 2) {
            const Lane a = at(2 * w), b = at(2 * w + 1);
            return __byte_perm(a.low, b.low, 0x5410 + 0x11 * a.byte + 0x1100 * b.byte);
        } else {
            const Lane a = at(4 * w), b = at(4 * w + 1), c = at(4 * w + 2), d = at(4 * w + 3);
            return __byte_perm(__byte_perm(a.low, b.low, 0x40 + a.byte + 0x10 * b.byte),
                               __byte_perm(c.low, d.low, 0x40 + c.byte + 0x10 * d.byte), 0x5410);
        }
    });
}

/// A word whose byte i is byte `place(i)` of v. It takes a permutation for each word after the first that
/// those span, so it suits bytes that lie close together.
template <class T, int N, class Place>
__forceinline__ u32 four_bytes(const Vec<T, N>& v, Place place) {
    const int first = min(min(place(0), place(1)), min(place(2), place(3))) / 4;
    const int last = max(max(place(0), place(1)), max(place(2), place(3))) / 4;
    u32 four = v.word[first];
#pragma unroll
    for (int w = first + 1; w <= max(last, first + 1); ++w) {
        u32 picks = 0;
#pragma unroll
        for (int i = 0; i < 4; ++i)
            picks |= (place(i) / 4 == w ? 4 + place(i) % 4 : w == first + 1 ? place(i) % 4 : i) << 4 * i;
        four = __byte_perm(four, v.word[min(w, v.words - 1)], picks);
    }
    return four;
}

/// N elements, from `first` on.
template <int N, class T, int M>
__forceinline__ Vec<T, N> part_of(const Vec<T, M>& v, int first) {
    const int byte = first * sizeof(T);
    return from_words<T, N>([&](int w) {
        const int low = byte / 4 + w;
        return __funnelshift_r(v.word[low], v.word[min(low + 1, v.words - 1)], 8 * (byte % 4));
    });
}

/// Takes the first pixel off a group.
template <int C, class T, int N>
__forceinline__ Vec<T, C> pop_pixel(Vec<T, N>& group) {
    const auto first = from_lanes<T, C>([&](int i) { return lane(group, i); });
    group = from_lanes<T, N>([&](int i) { return lane(group, (i + C) % N); });
    return first;
}

/// A constant among the kernel's arguments.
template <class T, int N>
__forceinline__ Vec<T, N> constant(const u32* words) {
    return from_words<T, N>([&](int i) { return words[i]; });
}

template <class T>
inline T weight_at(const u32* weights, int tap) {
    return constant<T, 1>(weights + tap * (sizeof(T) / 4))[0];
}

}  // namespace pixfuse::cuda
