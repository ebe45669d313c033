#pragma once

// The host includes this file and NVRTC compiles it.
namespace pixfuse::ir {

/// The cells of a filter or a small window, where they are part of a kernel's structure. A GPU's warp then
/// holds them in registers.
struct Frame {
    static constexpr int max_reach = 31;  ///< From the pixel, each way.
    static constexpr int max_side = 2 * max_reach + 1;
    /// Of an extremum, whose rows all stay in registers.
    static constexpr int max_rectangle_side = 31;

    int width = 0;  ///< 0 where there is no frame.
    int height = 0;
    int left = 0;  ///< The cell that lies on the pixel.
    int top = 0;
    int border_x = 0;  ///< A pixfuse::Border.
    int border_y = 0;
    bool has_value = false;  ///< A constant border may be other than 0.

    constexpr int right() const { return width - 1 - left; }
    constexpr int bottom() const { return height - 1 - top; }
    /// Of the one cell of a `neighbour`, which is the corner across from the pixel.
    constexpr int far_x() const { return right() - left; }
    constexpr int far_y() const { return bottom() - top; }

    static constexpr Frame unpack(unsigned packed) {
        const auto bits = static_cast<int>(packed);
        return {bits & 63,      bits >> 6 & 63, bits >> 12 & 31, bits >> 17 & 31,
                bits >> 22 & 7, bits >> 25 & 7, bits >> 28 != 0};
    }
    constexpr unsigned packed() const {
        return width | height << 6 | left << 12 | top << 17 | border_x << 22 | border_y << 25 |
               (has_value ? 1 << 28 : 0);
    }
};

}  // namespace pixfuse::ir
