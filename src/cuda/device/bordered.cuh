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

    /// Several narrow pixels are read as whole words, which reach up to 3 bytes before them and 6 after.
    static constexpr bool by_words(int pixels) {
        return pixels > 1 && sizeof(T) < 4 && pixels * C * sizeof(T) >= 4;
    }

    /// A pixel of 2, 4, 8 or 16 bytes is one access, where the image is aligned for that.
    static constexpr bool at_once(int pixels) {
        return pixels == 1 && C > 1 && widest_access(C * sizeof(T)) == C * sizeof(T);
    }

    /// Whether read_inside() may read W by H pixels from (x, y) on, and also from `more` further each way.
    template <int W, int H>
    __forceinline__ bool has_inside(int x, int y, int more = 0) const {
        constexpr int pixel_bytes = C * sizeof(T);
        constexpr u32 before = by_words(W) ? (2 + pixel_bytes) / pixel_bytes : 0;
        constexpr int after = by_words(W) ? (5 + pixel_bytes) / pixel_bytes : 0;
        const u32 columns = max(plane.width - W - after - more + 1 - static_cast<int>(before), 0);
        const bool is_aligned =
            !at_once(W) || (reinterpret_cast<u64>(plane.data) | plane.step) % pixel_bytes == 0;
        const u32 rows = is_aligned ? max(plane.height - H - more + 1, 0) : 0;
        return (C == stride) & (x - before < columns) & (static_cast<u32>(y) < rows);
    }

    /// Whether 2 by 2 pixels from (x, y) on would all be a constant border's 0.
    __forceinline__ bool has_only_zeros(int x, int y) const {
        u32 bits = 0;
#pragma unroll
        for (int w = 0; w < outside.words; ++w) bits |= outside.word[w] & outside.used_bits(w);
        return (bits == 0) & ((x + 1U > plane.width) | (y + 1U > plane.height));
    }

    __forceinline__ const u8* address_of(int x, int y) const {
        // A row of narrow elements has less than 2^32 bytes.
        if constexpr (sizeof(T) < 4) return address<u8>(plane, static_cast<u32>(x) * (C * u32{sizeof(T)}), y);
        return pixel_address<u8, C * sizeof(T)>(plane, x, y);
    }

    template <int W>
    static __forceinline__ Vec<T, W * C> read_row(const u8* address) {
        constexpr int N = W * C;
        const T* first = reinterpret_cast<const T*>(address);
        if constexpr (by_words(W)) {
            const auto words = read_shifted<T, Vec<T, N>::words * Vec<T, N>::per_word, N>(first);
            return from_words<T, N>([&](int i) { return words.word[i]; });
        } else {
            return read < T, N, at_once(W) ? C * sizeof(T) : sizeof(T) > (first);
        }
    }

    template <int W, int H>
    __forceinline__ void read_inside(Vec<T, W * C> (&rows)[H], int x, int y) const {
        const u8* row = address_of(x, y);
#pragma unroll
        for (int j = 0; j < H; ++j, row += plane.step) rows[j] = read_row<W>(row);
    }

    /// The pixels of these columns of a row. A negative one is a constant border's.
    template <int W>
    __forceinline__ Vec<T, W * C> read_shown(const int (&columns)[W], int row) const {
        const T* start = address<T>(plane, first_channel, max(row, 0));
        return from_elements<T, W * C>([&](int i) {
            const int column = columns[i / C];
            // Always read, as each branch would work out its address anew.
            const Number<T> inside = read_number(start + static_cast<u32>(max(column, 0) * stride) + i % C);
            return (column | row) < 0 ? outside[i % C] : inside;
        });
    }

    /// H rows of W pixels, from (x, y) on. The borders are pixfuse::Borders.
    template <int W, int H>
    __forceinline__ void read_patch(Vec<T, W * C> (&rows)[H], int x, int y, int border_x,
                                    int border_y) const {
        if (has_inside<W, H>(x, y)) return read_inside<W>(rows, x, y);
        int columns[W];
#pragma unroll
        for (int i = 0; i < W; ++i) columns[i] = shown_index(border_x, x + i, plane.width);
#pragma unroll
        for (int j = 0; j < H; ++j)
            rows[j] = read_shown<W>(columns, shown_index(border_y, y + j, plane.height));
    }
};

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
