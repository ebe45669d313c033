#pragma once

#include <pixfuse/types.hpp>

#include <string_view>

namespace pixfuse::detail {

void check_depth(std::string_view operation, Depth depth);

/// Refuses a negative size, a bad type, and whatever is past the limits in types.hpp.
void check_shape(std::string_view operation, std::int64_t width, std::int64_t height, Type type);

inline void check_shape(std::string_view operation, Size size, Type type) {
    check_shape(operation, size.width, size.height, type);
}

void check_items(std::string_view operation, std::int64_t items, Size size, Type type);
void check_item_range(std::string_view operation, int first, int count, int items);

void check_inside(std::string_view operation, Rect rect, Size size);

constexpr std::size_t row_bytes(Size size, Type type) noexcept {
    return static_cast<std::size_t>(size.width) * size_of(type);
}

constexpr std::size_t image_bytes(Size size, Type type) noexcept {
    return static_cast<std::size_t>(size.height) * row_bytes(size, type);
}

template <class T>
constexpr T divide_up(T value, T divisor) noexcept {
    return (value + divisor - 1) / divisor;
}

template <class T>
constexpr T round_up(T value, T multiple) noexcept {
    return divide_up(value, multiple) * multiple;
}

}  // namespace pixfuse::detail
