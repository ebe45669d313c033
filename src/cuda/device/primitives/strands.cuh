#pragma once

#include "cuda/device/convert.cuh"
#include "cuda/device/primitives/block.cuh"

namespace pixfuse::cuda {

/// A thread's pixels of a plane of bytes. Threads take the strands in row order.
struct Strand {
    using Bytes = Vec<u8, strand_pixels>;

    __forceinline__ explicit Strand(const Plane& plane, u32 index = thread_in_grid())
        : across((plane.width + strand_pixels - 1) / strand_pixels),
          x(index % across * strand_pixels),
          y(index / across),
          count(y < plane.height ? min(plane.width - x, strand_pixels) : 0) {}

    __forceinline__ Strand(const Plane& plane, int column, int row)
        : across((plane.width + strand_pixels - 1) / strand_pixels),
          x(column * strand_pixels),
          y(row),
          count(min(plane.width - x, strand_pixels)) {}

    __forceinline__ bool is_in(const Plane& plane) const { return x < plane.width && y < plane.height; }

    static __forceinline__ bool is_aligned(const u8* bytes) { return reinterpret_cast<u64>(bytes) % 16 == 0; }

    /// Pixels outside the image are 0.
    __forceinline__ Bytes read_from(const Plane& plane) const {
        if (count == 0) return {};
        const u8* first = address<u8>(plane, x, y);
        if (count == strand_pixels && is_aligned(first)) return read<u8, strand_pixels, 16>(first);
        return from_elements<u8, strand_pixels>([&](int i) { return i < count ? first[i] : 0; });
    }

    /// 255 for each bit that is set, and 0 for the others.
    __forceinline__ void write_mask(const Plane& plane, u32 bits) const {
        u8* first = address<u8>(plane, x, y);
        if (count == strand_pixels && is_aligned(first)) {
            return write<16>(first, from_words<u8, strand_pixels>([&](int w) {
                                 return ((bits >> 4 * w & 15) * 0x00204081 & 0x01010101) * 255;
                             }));
        }
        for (int i = 0; i < count; ++i) first[i] = (bits >> i & 1) * 255;
    }

    u32 across;  ///< Strands in a row.
    int x;
    int y;
    int count;
};

/// A bit for each byte that has one of the bits of `which`.
__forceinline__ u32 bits_of(const Strand::Bytes& bytes, u32 which = 0xFF) {
    u32 bits = 0;
#pragma unroll
    for (int w = 0; w < bytes.words; ++w)
        bits |= (nonzero_bytes(bytes.word[w] & which * 0x01010101) & 0x80808080) * 0x00204081 >> 28 << 4 * w;
    return bits;
}

}  // namespace pixfuse::cuda
