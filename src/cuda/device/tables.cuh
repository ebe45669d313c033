#pragma once

#include "cuda/device/memory.cuh"

namespace pixfuse::cuda {

/// `first` plus `size` times byte i. A dot product picks, scales and adds at once.
template <u32 size, class Byte, int N>
__forceinline__ u32 place_of_entry(const Vec<Byte, N>& bytes, int i, u32 first) {
    if constexpr (size > 255) return first + (bytes[i] & 0xFFU) * size;
    return dot_bytes<false>(bytes.word[i / 4], size << i % 4 * 8, first);
}

/// The table has 256 rows of `columns` elements. Element i uses column (first_column + i) % columns.
template <class T, int columns, class Index, int N>
__forceinline__ Vec<T, N> lookup(const Plane& table, const Vec<Index, N>& index, int first_column = 0) {
    const u8* entries = address<u8>(table, 0, 0);
    return from_elements<T, N>([&](int i) {
        const u8* row = entries + place_of_entry<columns * sizeof(T)>(index, i, 0);
        return read_number(reinterpret_cast<const T*>(row) + (first_column + i) % columns);
    });
}

/// A block's own table of a function of a byte. `id` tells a kernel's tables apart.
template <class T, int id>
struct ByteTable {
    using Entry = Either<is_short_float<T>, u16, T>;

    static __forceinline__ Entry* entries() {
        __shared__ Entry shared[256];
        return shared;
    }

    /// `function` takes a Pixel with the byte in every channel. A barrier must follow.
    template <int threads, class Pixel, class Function>
    static __forceinline__ void fill(Function function) {
#pragma unroll 1
        for (u32 byte = threadIdx.x; byte < 256; byte += threads) {
            Pixel pixel;
#pragma unroll
            for (int i = 0; i < pixel.words; ++i) pixel.word[i] = byte * 0x01010101;
            entries()[byte] = function(pixel)[0];
        }
    }

    template <class Byte, int N>
    static __forceinline__ Vec<T, N> look_up(const Vec<Byte, N>& bytes) {
        const u32 first = __cvta_generic_to_shared(entries());
        return from_elements<T, N>([&](int i) -> Number<T> {
            return *static_cast<const Entry*>(
                __cvta_shared_to_generic(place_of_entry<sizeof(T)>(bytes, i, first)));
        });
    }
};

}  // namespace pixfuse::cuda
