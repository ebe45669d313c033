#pragma once

#include "cuda/device/window.cuh"

namespace pixfuse::cuda {

/// What a median orders. The key of a float is a signed integer.
template <class T>
using Key = Either<same<T, f32>, s32, T>;

/// From floats to keys, and back. All NaNs become the one with the highest key.
template <class To, class From, int N>
inline Vec<To, N> swap_keys(const Vec<From, N>& v, bool to_keys) {
    return from_words<To, N>([&](int w) -> u32 {
        if constexpr (is_real<To> || is_real<From>) {
            constexpr u32 magnitude = 0x7FFFFFFF;
            if (to_keys && v[w] != v[w]) return magnitude;
            return static_cast<s32>(v.word[w]) < 0 ? v.word[w] ^ magnitude : v.word[w];
        } else {
            return v.word[w];
        }
    });
}

/// No GPU has a minimum of packed bytes, so there one comparison serves both results.
template <class K, int N>
inline void put_in_order(Vec<K, N>& low, Vec<K, N>& high) {
    const Vec<K, N> a = low, b = high;
    if constexpr (sizeof(K) == 1) {
        const Vec<K, N> stays = op::less(a, b);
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

/// Of one patch, and not of 64F. The primitive takes any other.
template <class T, class W>
inline Vec<T, W::N> window_median(const W& window, NoWeights) {
    using Keys = Vec<Key<T>, W::N>;
    constexpr ir::WindowForm form = W::form();
    constexpr int count = form.width * form.height;
    Keys keys[count];
    window.visit_patch([](const auto& row) { return swap_keys<Key<T>>(row, true); },
                       [&](int i, int j, const Keys& cell) { keys[j * form.width + i] = cell; });
    sort(keys);
    return swap_keys<T>(keys[count / 2], false);
}

}  // namespace pixfuse::cuda
