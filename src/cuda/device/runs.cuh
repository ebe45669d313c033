#pragma once

#include "cuda/device/bordered.cuh"

// Reads of neighbouring pixels of a row, from any column on, in the widest accesses. The cache takes as long
// over a warp's words that lie 16 bytes apart as over all of those bytes.
namespace pixfuse::cuda {

/// Reads the aligned pieces of 16 bytes around the elements, and shifts them into place.
template <class T, int N>
__forceinline__ Vec<T, N> read_skewed(const T* source) {
    constexpr int words = Vec<T, N>::words, pieces = (words + 3) / 4;
    const u32 skew = reinterpret_cast<u64>(source) % 16;
    const u32* first = reinterpret_cast<const u32*>(reinterpret_cast<const u8*>(source) - skew);
    const auto own = read<u32, 4 * pieces, 16>(first);
    const auto next =
        skew > 16U * pieces - Vec<T, N>::bytes ? read<u32, 4, 16>(first + 4 * pieces) : Vec<u32, 4>{};
    const auto around = [&](int i) { return i < 4 * pieces ? own.word[i] : next.word[i - 4 * pieces]; };
    const auto nearer =
        from_words<u32, words + 2>([&](int i) { return skew & 8 ? around(i + 2) : around(i); });
    const auto nearest = [&](int i) { return skew & 4 ? nearer.word[i + 1] : nearer.word[i]; };
    return from_words<T, N>([&](int i) {
        return sizeof(T) < 4 ? __funnelshift_r(nearest(i), nearest(i + 1), 8 * skew) : nearest(i);
    });
}

/// Reads P pixels at a time, from places that lie up to (right, down) past (x, y). The borders are
/// pixfuse::Borders.
template <int P, class Source>
struct RunReader;

template <int P, class T, int C, int stride>
struct RunReader<P, Bordered<T, C, stride>> {
    static constexpr int N = P * C, pixel_bytes = stride * sizeof(T);
    static constexpr bool by_pieces = P > 1 && N * sizeof(T) >= 12 && C == stride;
    static constexpr int access = C == stride ? widest_access(N * sizeof(T)) : sizeof(T);
    /// Whole pieces reach so many pixels beyond those that are wanted.
    static constexpr int before = by_pieces ? (14 + pixel_bytes) / pixel_bytes : 0;
    static constexpr int after = access == 16 ? before : 2 * before;

    const Bordered<T, C, stride>& source;
    int x;
    int y;
    int right;
    int down;
    int border_x;
    int border_y;
    bool has_rows = y >= 0 && y + down < source.plane.height && source.plane.step >> 32 == 0;
    bool is_inside = has_rows && has_room(x, right);
    const T* corner = address_of(x, y);

    __forceinline__ bool has_room(int column, int more) const {
        return column >= before && column <= source.plane.width - P - after - more;
    }
    __forceinline__ const T* address_of(int column, int row) const {
        return pixel_address<T, stride>(source.plane, column, row) + source.first_channel;
    }
    static __forceinline__ bool is_aligned(const T* first) {
        return static_cast<u32>(reinterpret_cast<u64>(first)) % access == 0;
    }

    __forceinline__ bool fits_exactly(const T* first, int column) const {
        return is_aligned(first) && column >= 0 && column <= source.plane.width - P;
    }
    __forceinline__ const T* past_corner(u32 i, u32 j) const {
        const u64 top = offset_by(__cvta_generic_to_global(corner), i, pixel_bytes);
        return global_pointer<T>(offset_by(top, j, static_cast<u32>(source.plane.step)));
    }

    /// Whether in_column() may serve for at(0, j).
    __forceinline__ bool has_aligned_column() const {
        return has_rows && fits_exactly(corner, x) && source.plane.step % access == 0;
    }
    __forceinline__ Vec<T, N> in_column(u32 j) const { return read<T, N, access>(past_corner(0, j)); }

    __forceinline__ Vec<T, N> at(u32 i, u32 j) const {
        const T* first = past_corner(i, j);
        if (!is_inside) {
            const int column = x + i, row = shown_index(border_y, y + j, source.plane.height);
            first = address_of(column, row);
            if (row < 0 || !(fits_exactly(first, column) || has_room(column, 0)))
                return at_border(column, row);
        }
        if (is_aligned(first)) return read<T, N, access>(first);
        if constexpr (by_pieces) {
            return read_skewed<T, N>(first);
        } else {
            return read<T, N, sizeof(T)>(first);
        }
    }

    __forceinline__ Vec<T, N> at_border(int column, int row) const {
        int columns[P];
#pragma unroll
        for (int p = 0; p < P; ++p) columns[p] = shown_index(border_x, column + p, source.plane.width);
        return source.template read_shown<P>(columns, row);
    }
};

}  // namespace pixfuse::cuda
