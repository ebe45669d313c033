#pragma once

#include "cuda/device/bordered.cuh"
#include "cuda/device/primitives/window_arguments.hpp"

// The images of a wide median, as keys.
namespace pixfuse::cuda {

template <int bytes>
struct MedianCells {
    using Bits = Either<bytes == 8, u64, Either<bytes == 4, u32, Either<bytes == 2, u16, u8>>>;

    const MedianImages& images;
    int channel;

    // These two are negative for a constant border.
    __forceinline__ int element_at(int x) const {
        return shown_index(images.border, x, images.source.width) * images.channels + channel;
    }
    __forceinline__ int row_at(int y) const { return shown_index(images.border, y, images.source.height); }

    __forceinline__ Bits key_of(Bits bits) const {
        return bytes < 4 ? bits ^ images.middle.sign : ir::median_key(images.middle, bits);
    }
    __forceinline__ Bits key_at(int element, int row) const {
        return key_of((element | row) < 0 ? 0 : *address<Bits>(images.source, element, row));
    }

    /// Unless that is outside the image.
    __forceinline__ void store(int x, int y, Bits key) const {
        if (x >= images.target.width || y >= images.target.height) return;
        *address<Bits>(images.target, x * images.channels + channel, y) =
            bytes < 4 ? key ^ images.middle.sign : images.middle.bits_of(key);
    }
};

}  // namespace pixfuse::cuda
