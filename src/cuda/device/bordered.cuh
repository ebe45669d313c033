#pragma once

#include "cuda/device/memory.cuh"
#include "ir/shared/stencils.hpp"

namespace pixfuse::cuda {

/// A call, since a patch has a dozen indices, and few threads meet a border.
static __noinline__ int index_outside(int border, int index, int size) {
    return ir::tap_index(border, index, size);
}

__forceinline__ int shown_index(int border, int index, int size) {
    if (static_cast<u32>(index) < static_cast<u32>(size)) return index;
    return border == 0 ? -1 : index_outside(border, index, size);
}

/// An image in memory that can be read anywhere. Of each pixel's `stride` channels it gives C, from
/// `first_channel` on.
template <class Element, int C, int stride>
struct Bordered {
    using T = Element;
    static constexpr int channels = C;

    const Plane& plane;
    int first_channel;
    Vec<T, C> outside;

    /// H rows of W pixels, from (x, y) on. The borders are pixfuse::Borders.
    template <int W, int H>
    __forceinline__ void read_patch(Vec<T, W * C> (&rows)[H], int x, int y, int border_x,
                                    int border_y) const {
        constexpr int N = W * C;
        // Narrow elements are read as whole words, which reach up to 3 bytes before them and 6 after.
        constexpr bool by_words = sizeof(T) < 4 && N * sizeof(T) >= 4;
        constexpr int pixel_bytes = C * sizeof(T);
        constexpr int before = by_words ? (2 + pixel_bytes) / pixel_bytes : 0;
        constexpr int after = by_words ? (5 + pixel_bytes) / pixel_bytes : 0;
        if (C == stride && x >= before && x <= plane.width - W - after && y >= 0 && y <= plane.height - H) {
#pragma unroll
            for (int j = 0; j < H; ++j) {
                const T* row = address<T>(plane, x * C, y + j);
                if constexpr (by_words) {
                    const auto words = read_shifted<T, Vec<T, N>::words * Vec<T, N>::per_word>(row);
                    rows[j] = from_words<T, N>([&](int i) { return words.word[i]; });
                } else {
                    rows[j] = read<T, N, sizeof(T)>(row);
                }
            }
            return;
        }
        int columns[W];
#pragma unroll
        for (int i = 0; i < W; ++i) columns[i] = shown_index(border_x, x + i, plane.width);
#pragma unroll
        for (int j = 0; j < H; ++j) {
            const int row = shown_index(border_y, y + j, plane.height);
            const T* start = address<T>(plane, first_channel, max(row, 0));
            rows[j] = from_elements<T, N>([&](int i) {
                const int column = columns[i / C];
                // Always read, as each branch would work out its address anew.
                const Number<T> inside =
                    read_number(start + static_cast<u32>(max(column, 0) * stride) + i % C);
                return (column | row) < 0 ? outside[i % C] : inside;
            });
        }
    }
};

/// N elements, from `first` on.
template <int N, class T, int M>
__forceinline__ Vec<T, N> part_of(const Vec<T, M>& v, int first) {
    const int byte = first * sizeof(T);
    return from_words<T, N>([&](int w) {
        const int low = byte / 4 + w;
        return __funnelshift_r(v.word[low], v.word[min(low + 1, v.words - 1)], 8 * (byte % 4));
    });
}

/// One element, whose index is known only at run time.
template <class T, int N>
__forceinline__ Vec<T, 1> element_of(const Vec<T, N>& v, int index) {
    Vec<T, 1> found = part_of<1>(v, 0);
#pragma unroll
    for (int i = 1; i < N; ++i) {
        if (i == index) found = part_of<1>(v, i);
    }
    return found;
}

}  // namespace pixfuse::cuda
