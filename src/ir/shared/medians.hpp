#pragma once

#include "ir/shared/ranks.hpp"

// A wide median of more than 8 bits becomes one of bytes. The cells under a tile of the result are sorted,
// and cut into up to 256 bins of equal length. A cell's *level* is its bin. The median of a window's levels
// names a bin, and a rank among the window's cells in it, which a walk along the bin finds.
//
// The CPU back end includes this file and NVRTC compiles it.
namespace pixfuse::ir {

/// For elements of so many bytes.
constexpr Quantile middle_of(int bytes, bool is_signed, bool is_float) {
    const unsigned long long infinity = bytes == 4 ? 0x7F800000 : 0x7FF0000000000000;
    return {0.5, is_signed ? 1ULL << (8 * bytes - 1) : 0, is_float ? infinity : 0};
}

/// All NaNs have the highest key.
template <class Bits>
Bits median_key(const Quantile& middle, Bits bits) {
    return middle.is_nan(bits) ? static_cast<Bits>(~Bits{0}) : middle.key_of(bits);
}

/// Each takes one channel.
struct RankedTiles {
    static constexpr int bin_granule = 8;
    /// The most cells that a walk takes at a time.
    static constexpr int stride = 16;

    struct Origin {
        int x;  ///< In the result.
        int y;
        int channel;
    };

    RankedTiles() = default;
    /// Small tiles would sort most cells several times, and large ones have long bins. A tile is lower if
    /// that keeps it within `wanted_cells`.
    constexpr RankedTiles(int image_width, int image_height, int image_channels, int window_side,
                          int wanted_cells = 0)
        : side(window_side), channels(image_channels) {
        const int longest = (side + 63) / 32 * 32;
        across = (image_width - 1) / longest + 1;
        width = across > 1 ? longest : image_width;
        const int fitting = (wanted_cells - 2 * stride) / columns() - side + 1;
        down = (image_height - 1) / (fitting >= side && fitting < longest ? fitting : longest) + 1;
        height = (image_height - 1) / down + 1;
        bin_cells = ((cells() - 1) / (256 * bin_granule) + 1) * bin_granule;
    }

    constexpr int columns() const { return width + side - 1; }
    constexpr int rows() const { return height + side - 1; }
    constexpr int cells() const { return columns() * rows(); }
    /// With room for a walk's last stride.
    constexpr int padded_cells() const { return (cells() / stride + 2) * stride; }
    constexpr long long count() const { return 1LL * across * down * channels; }

    constexpr Origin origin_of(unsigned tile) const {
        const unsigned place = tile / channels;
        return {static_cast<int>(place % across * width), static_cast<int>(place / across * height),
                static_cast<int>(tile % channels)};
    }

    int side = 0;
    int channels = 0;
    int across = 0;
    int down = 0;
    int width = 0;  ///< Of a tile of the result.
    int height = 0;
    int bin_cells = 0;
};

}  // namespace pixfuse::ir
