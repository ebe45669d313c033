#pragma once

#include <pixfuse/export.hpp>

#include <cstddef>
#include <cstdint>
#include <string>

namespace pixfuse {

/// The type of one channel of one pixel. The values equal OpenCV's depth codes. bf16 is bfloat16: the upper
/// half of a 32F.
enum class Depth : std::uint8_t { u8, s8, u16, s16, s32, f32, f64, f16, bf16 };

inline constexpr int max_channels = 512;

/// The most rows of an image, and the most elements (width times channels) of one row.
inline constexpr int max_extent = 1 << 30;

/// The most images of a batch.
inline constexpr int max_items = 1 << 24;

constexpr std::size_t size_of(Depth depth) noexcept {
    switch (depth) {
        case Depth::u8:
        case Depth::s8: return 1;
        case Depth::s32:
        case Depth::f32: return 4;
        case Depth::f64: return 8;
        default: return 2;
    }
}

constexpr bool is_float(Depth depth) noexcept {
    return depth >= Depth::f32;
}

/// The type of a pixel: channels of one depth. A bare Depth means one channel.
struct Type {
    Depth depth = Depth::u8;
    int channels = 1;

    constexpr Type() noexcept = default;
    constexpr Type(Depth element, int count = 1) noexcept : depth(element), channels(count) {}
    friend constexpr bool operator==(Type a, Type b) noexcept {
        return a.depth == b.depth && a.channels == b.channels;
    }
    friend constexpr bool operator!=(Type a, Type b) noexcept { return !(a == b); }
};

constexpr std::size_t size_of(Type type) noexcept {
    return size_of(type.depth) * static_cast<std::size_t>(type.channels);
}

struct Size {
    int width = 0;
    int height = 0;

    constexpr std::int64_t area() const noexcept { return std::int64_t{width} * height; }
    constexpr bool empty() const noexcept { return width <= 0 || height <= 0; }
    friend constexpr bool operator==(Size a, Size b) noexcept {
        return a.width == b.width && a.height == b.height;
    }
    friend constexpr bool operator!=(Size a, Size b) noexcept { return !(a == b); }
};

struct Rect {
    int x = 0;
    int y = 0;
    int width = 0;
    int height = 0;

    friend constexpr bool operator==(Rect a, Rect b) noexcept {
        return a.x == b.x && a.y == b.y && a.width == b.width && a.height == b.height;
    }
    friend constexpr bool operator!=(Rect a, Rect b) noexcept { return !(a == b); }
};

PIXFUSE_API std::string to_string(Depth depth);  ///< "8U"
PIXFUSE_API std::string to_string(Type type);    ///< "8UC3"
PIXFUSE_API std::string to_string(Size size);    ///< "640x480", width first

}  // namespace pixfuse
