#pragma once

#include "cuda/device/window.cuh"

namespace pixfuse::cuda {

/// What a median orders. The key of a float is a signed integer; that of a 64F only lies in a 64F's words.
template <class T>
using Key = Either<same<T, f32>, s32, T>;

/// From floats to keys, and back. All NaNs become the one with the highest key.
template <class To, class From, int N>
inline Vec<To, N> swap_keys(const Vec<From, N>& v, bool to_keys) {
    return from_words<To, N>([&](int w) -> u32 {
        if constexpr (is_real<To> || is_real<From>) {
            constexpr int words = sizeof(From) / 4;
            const u32 magnitude = w % words == words - 1 ? 0x7FFFFFFF : ~0U;
            if (to_keys && v[w / words] != v[w / words]) return magnitude;
            return static_cast<s32>(v.word[w | (words - 1)]) < 0 ? v.word[w] ^ magnitude : v.word[w];
        } else {
            return v.word[w];
        }
    });
}

template <class K, int N>
inline Vec<K, N> is_below(const Vec<K, N>& a, const Vec<K, N>& b) {
    if constexpr (same<K, f64>) {
        return from_truths<K, N>(
            [&](int i) { return __double_as_longlong(a[i]) < __double_as_longlong(b[i]); });
    } else {
        return op::less(a, b);
    }
}

/// Each element has only that bit set.
template <class K, int N>
inline Vec<K, N> with_bit(int bit) {
    constexpr u32 ones = sizeof(K) == 1 ? 0x01010101 : sizeof(K) == 2 ? 0x00010001 : 1;
    return from_words<K, N>([&](int w) { return sizeof(K) < 8 || w % 2 == bit / 32 ? ones << bit % 32 : 0; });
}

/// No GPU has a minimum of packed bytes or of 64-bit keys, so there one comparison serves both results.
template <class K, int N>
inline void put_in_order(Vec<K, N>& low, Vec<K, N>& high) {
    const Vec<K, N> a = low, b = high;
    if constexpr (sizeof(K) == 1 || sizeof(K) == 8) {
        const Vec<K, N> stays = is_below(a, b);
        low = op::select(stays, a, b);
        high = op::select(stays, b, a);
    } else {
        low = op::min(a, b);
        high = op::max(a, b);
    }
}

template <int count>
inline constexpr ir::SortingNetwork<count> network;

/// By halves, as inlining a chain of calls takes the square of its length.
template <int count, int first = 0, int last = network<count>.pairs, class Keys>
inline void sort(Keys (&keys)[count]) {
    if constexpr (last - first == 1) {
        constexpr int low = network<count>.low[first], high = network<count>.high[first];
        put_in_order(keys[low], keys[high]);
    } else {
        sort<count, first, (first + last) / 2>(keys);
        sort<count, (first + last) / 2, last>(keys);
    }
}

/// A small window is sorted. In a large one the median is found a bit at a time, from the highest: it is the
/// greatest key that has no more than half of the cells below it.
template <class T, class W>
inline Vec<T, W::N> window_median(const W& window, NoWeights) {
    using K = Key<T>;
    using Keys = Vec<K, W::N>;
    constexpr ir::WindowForm form = W::form();
    const auto keys_of = [](const auto& row) { return swap_keys<K>(row, true); };
    if constexpr (form.is_one_patch && sizeof(T) < 8) {
        constexpr int count = form.width * form.height;
        Keys keys[count];
        window.for_each_cell(keys_of,
                             [&](int i, int j, const Keys& cell) { keys[j * form.width + i] = cell; });
        sort(keys);
        return swap_keys<T>(keys[count / 2], false);
    } else {
        constexpr int bits = 8 * sizeof(K);
        const int side = window.width();
        Keys median = is_signed<K> || is_real<K> ? with_bit<K, W::N>(bits - 1) : Keys{};
#pragma unroll 1
        for (int bit = bits - 1; bit >= 0; --bit) {
            const Keys trial = op::bit_xor(median, with_bit<K, W::N>(bit));
            int below[W::N] = {};
            Keys in_row{};  // Counts that stay packed. A row has at most 255 cells.
            window.for_each_cell(keys_of, [&](int i, int, const Keys& cell) {
                const Keys ones = op::bit_and(is_below(cell, trial), with_bit<K, W::N>(0));
#pragma unroll
                for (int w = 0; w < Keys::words; ++w) in_row.word[w] += ones.word[w];
                if (i < side - 1) return;
#pragma unroll
                for (int e = 0; e < W::N; ++e)
                    below[e] += lane(in_row, e).low >> 8 * lane(in_row, e).byte & 0xFF;
                in_row = {};
            });
            median = op::select(from_truths<K, W::N>([&](int e) { return below[e] <= side * side / 2; }),
                                trial, median);
        }
        return swap_keys<T>(median, false);
    }
}

}  // namespace pixfuse::cuda
