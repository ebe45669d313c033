#pragma once

#include "cuda/device/memory.cuh"

namespace pixfuse::cuda {

/// The table has 256 rows of `columns` elements. Element i uses column (first_column + i) % columns.
template <class T, int columns, class Index, int N>
__forceinline__ Vec<T, N> lookup(const Plane& table, const Vec<Index, N>& index, int first_column = 0) {
    const T* entries = address<T>(table, 0, 0);
    return from_elements<T, N>([&](int i) {
        return read_number(entries + ((index[i] & 0xFFU) * columns + (first_column + i) % columns));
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
        return from_elements<T, N>([&](int i) -> Number<T> { return entries()[bytes[i] & 0xFF]; });
    }
};

}  // namespace pixfuse::cuda
