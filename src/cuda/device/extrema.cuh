#pragma once

#include "cuda/device/convert.cuh"
#include "ir/shared/totals.hpp"

// What one thread keeps of a minimum or a maximum.
namespace pixfuse::cuda {

/// What every element beats or equals. NaN loses to any number.
template <bool greatest, class T>
__forceinline__ Number<T> worst() {
    if constexpr (is_real<T>) {
        return __int_as_float(0x7FC00000);
    } else {
        return greatest ? lowest<T> : highest<T>;
    }
}

/// NaN loses, and -0 counts as less than +0.
template <bool greatest, class Value>
__forceinline__ Value better_of(Value a, Value b) {
    return greatest ? max(a, b) : min(a, b);
}

/// The best of the elements that count, which have 32 bits or more.
template <bool greatest, class T, int N>
__forceinline__ Number<T> best_of(const Vec<T, N>& v, const Vec<T, N>& mask) {
    Number<T> best = worst<greatest, T>();
#pragma unroll
    for (int i = 0; i < N; ++i) {
        if (mask.word[i * sizeof(T) / 4] != 0) best = better_of<greatest>(best, v[i]);
    }
    return best;
}

/// The index of the first of them that equals `value`, or -1. A zero takes that one's sign.
template <class T, int N>
__forceinline__ int find_first(const Vec<T, N>& v, const Vec<T, N>& mask, Number<T>& value) {
    int index = -1;
#pragma unroll
    for (int i = N - 1; i >= 0; --i) {
        const bool equal = (mask.word[i * sizeof(T) / 4] != 0) & (v[i] == value);
        index = equal ? i : index;
        if constexpr (is_real<T>) value = equal ? v[i] : value;
    }
    return index;
}

/// The first best element of one channel. A thread must meet its pixels in row order.
template <bool greatest, class T>
struct Best {
    ir::Extremum<Number<T>> best;

    __forceinline__ void reset() { best = best.none(); }
    __forceinline__ void merge(const Best& other) { best.template keep_better<greatest>(other.best); }

    __forceinline__ Vec<f64, 3> result(int joined_width) const {
        const bool joined = joined_width > 0 && best.y() >= 0;
        const int x = joined ? best.x() % joined_width : best.x();
        const int y = joined ? best.x() / joined_width : best.y();
        return from_elements<f64, 3>([&](int i) {
            return i == 0 ? static_cast<f64>(best.value) : i == 1 ? x : y;
        });
    }

    template <int N>
    __forceinline__ void add(const Vec<T, N>& v, int x, int y) {
        add(v, from_words<T, N>([](int) { return ~0U; }), x, y);
    }

    template <int N>
    __forceinline__ void add(const Vec<T, N>& v, const Vec<T, N>& mask, int x, int y) {
        Number<T> value;
        int index = -1;
        if constexpr (sizeof(T) < 4) {
            find_by_keys(v, mask, value, index);
        } else {
            value = best_of<greatest>(v, mask);
            index = find_first(v, mask, value);
        }
        const bool takes =
            (index >= 0) & ((best.y() < 0) | (greatest ? value > best.value : value < best.value));
        best.place = takes ? best.at(x + index, y, value).place : best.place;
        best.value = takes ? value : best.value;
    }

private:
    /// An element above its index makes a key, and the least key wins. The keys of bytes go in pairs.
    template <int N>
    static __forceinline__ void find_by_keys(const Vec<T, N>& v, const Vec<T, N>& mask, int& value,
                                             int& index) {
        constexpr int bits = 8 * sizeof(T);
        constexpr u32 all = (1 << bits) - 1;
        constexpr u32 ones = ~0U / all;
        constexpr u32 turn = sign_bits<T> ^ (greatest ? ~0U : 0);
        u32 key = ~0U;
#pragma unroll
        for (int w = 0; w < v.words; ++w) {
            const u32 skipped = ~(mask.word[w] & v.used_bits(w));
            const u32 values = (v.word[w] ^ turn) | skipped;
            const u32 indices = ((bits == 8 ? 0x03020100 : 0x10000) + w * v.per_word * ones) | skipped;
            if constexpr (bits == 8) {
                key = __vminu2(key, __vminu2(__byte_perm(values, indices, 0x1504),
                                             __byte_perm(values, indices, 0x3726)));
            } else {
                key =
                    min(key, min(__byte_perm(values, indices, 0x1054), __byte_perm(values, indices, 0x3276)));
            }
        }
        if constexpr (bits == 8) key = min(key & 0xFFFF, key >> 16);
        value = static_cast<T>(key >> bits ^ turn);
        index = (key & all) == all ? -1 : key & all;
    }
};

/// As Best, where nobody asks for the place. Of tied floats only zeros differ, so only theirs is kept.
template <bool greatest, class T, bool narrow = (sizeof(T) < 4)>
struct Peak {
    /// Of floats, the first zero's place above its sign. Of integers, 0 once any has counted.
    u64 first;
    Number<T> value;

    __forceinline__ void reset() { *this = {~0ULL, worst<greatest, T>()}; }
    __forceinline__ void merge(const Peak& other) {
        *this = {min(first, other.first), better_of<greatest>(value, other.value)};
    }

    __forceinline__ Vec<f64, 3> result(int /*joined_width*/) const {
        const bool found = is_real<T> ? value == value : first == 0;
        const f64 zero = is_real<T> && found && first % 2 == 1 ? -0.0 : 0.0;
        return from_elements<f64, 3>([&](int /*i*/) { return found && value != 0 ? value : zero; });
    }

    template <int N>
    __forceinline__ void add(const Vec<T, N>& v, int x, int y) {
        add(v, from_words<T, N>([](int) { return ~0U; }), x, y);
    }

    template <int N>
    __forceinline__ void add(const Vec<T, N>& v, const Vec<T, N>& mask, int x, int y) {
        Number<T> best = best_of<greatest>(v, mask);
        value = better_of<greatest>(value, best);
        if constexpr (!is_real<T>) {
#pragma unroll
            for (int i = 0; i < N; ++i) first = mask.word[i] != 0 ? 0 : first;
        } else if (best == 0 && first == ~0ULL) {
            const int index = find_first(v, mask, best);
            first = ir::Extremum<T>::at(x + index, y, best).place << 1 | (copysign(T{1}, best) < 0);
        }
    }
};

/// It compares two narrow integers at a time.
template <bool greatest, class T>
struct Peak<greatest, T, true> {
    u32 pair;  ///< Bytes are in the upper half of each.
    u32 found;

    __forceinline__ void reset() { *this = {worst_word, 0}; }
    __forceinline__ void merge(const Peak& other) { *this = {better(pair, other.pair), found | other.found}; }

    __forceinline__ Vec<f64, 3> result(int /*joined_width*/) const {
        const T value = better(pair, pair << 16) >> 32 - 8 * sizeof(T);
        return from_elements<f64, 3>([&](int /*i*/) { return found != 0 ? value : 0; });
    }

    template <int N>
    __forceinline__ void add(const Vec<T, N>& v, int x, int y) {
        add(v, from_words<T, N>([](int) { return ~0U; }), x, y);
    }

    template <int N>
    __forceinline__ void add(const Vec<T, N>& v, const Vec<T, N>& mask, int /*x*/, int /*y*/) {
#pragma unroll
        for (int w = 0; w < v.words; ++w) {
            const u32 counted = mask.word[w] & v.used_bits(w);
            const u32 word = (v.word[w] & counted) | (worst_word & ~counted);
            pair = better(pair, sizeof(T) == 1 ? better(word, word << 8) : word);
            found |= counted;
        }
    }

private:
    static constexpr u32 worst_word = greatest ? sign_bits<T> : ~sign_bits<T>;

    static __forceinline__ u32 better(u32 a, u32 b) {
        if constexpr (is_signed<T>) return greatest ? __vmaxs2(a, b) : __vmins2(a, b);
        return greatest ? __vmaxu2(a, b) : __vminu2(a, b);
    }
};

}  // namespace pixfuse::cuda
