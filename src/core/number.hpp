#pragma once

#include <pixfuse/types.hpp>

#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <type_traits>

// One element at a time, on the host.
namespace pixfuse::detail {

/// The bits of a 16F element.
struct Half {
    std::uint16_t bits;
};

/// The bits of a 16BF element.
struct BrainFloat {
    std::uint16_t bits;
};

Half to_half(double value) noexcept;
float to_float(Half half) noexcept;

/// Without a branch, so that loops of it use vectors.
inline BrainFloat to_brain_float(float value) noexcept {
    const auto bits = std::bit_cast<std::uint32_t>(value);
    const std::uint32_t rounded = bits + 0x7FFFU + (bits >> 16 & 1U);
    return {static_cast<std::uint16_t>(((bits & 0x7FFFFFFFU) > 0x7F800000U ? 0x7FC00000U : rounded) >> 16)};
}
BrainFloat to_brain_float(double value) noexcept;
inline float to_float(BrainFloat element) noexcept {
    return std::bit_cast<float>(std::uint32_t{element.bits} << 16);
}

/// The floats of 16 bits, which are only loaded, converted and treated as bits.
constexpr bool is_short_float(Depth depth) noexcept {
    return depth == Depth::f16 || depth == Depth::bf16;
}

/// Rounds half to even; integers saturate, and NaN becomes 0 in them.
template <class T>
T saturate(double value) noexcept {
    if constexpr (std::is_same_v<T, Half>) {
        return to_half(value);
    } else if constexpr (std::is_same_v<T, BrainFloat>) {
        return to_brain_float(value);
    } else if constexpr (std::is_floating_point_v<T>) {
        return static_cast<T>(value);
    } else {
        using Limits = std::numeric_limits<T>;
        if (value >= Limits::max()) return Limits::max();
        if (value <= Limits::min()) return Limits::min();
        return std::isnan(value) ? T{0} : static_cast<T>(std::nearbyint(value));
    }
}

/// Calls `function` with a zero of the depth's C++ type.
template <class Function>
[[gnu::always_inline]] inline decltype(auto) with_element_type(Depth depth, Function&& function) {
    switch (depth) {
        case Depth::u8: return function(std::uint8_t{});
        case Depth::s8: return function(std::int8_t{});
        case Depth::u16: return function(std::uint16_t{});
        case Depth::s16: return function(std::int16_t{});
        case Depth::s32: return function(std::int32_t{});
        case Depth::f32: return function(float{});
        case Depth::f64: return function(double{});
        case Depth::bf16: return function(BrainFloat{});
        default: return function(Half{});
    }
}

inline void write_element(void* elements, int index, Depth depth, double value) noexcept {
    with_element_type(depth, [=]<class T>(T element) {
        element = saturate<T>(value);
        std::memcpy(static_cast<std::byte*>(elements) + index * sizeof(T), &element, sizeof(T));
    });
}

inline double read_element(const void* elements, int index, Depth depth) noexcept {
    return with_element_type(depth, [=]<class T>(T element) -> double {
        std::memcpy(&element, static_cast<const std::byte*>(elements) + index * sizeof(T), sizeof(T));
        if constexpr (std::is_class_v<T>) {
            return to_float(element);
        } else {
            return element;
        }
    });
}

/// What `value` becomes when it is stored in `depth`.
inline double round_to(Depth depth, double value) noexcept {
    std::uint64_t element = 0;
    write_element(&element, 0, depth, value);
    return read_element(&element, 0, depth);
}

constexpr bool is_unsigned(Depth depth) noexcept {
    return depth == Depth::u8 || depth == Depth::u16;
}

/// Whether `wide` holds every value of `narrow` exactly.
constexpr bool holds(Depth wide, Depth narrow) noexcept {
    if (wide == narrow) return true;
    if (size_of(wide) <= size_of(narrow)) return false;
    if (is_float(wide)) return true;
    return !is_float(narrow) && (is_unsigned(narrow) || !is_unsigned(wide));
}

}  // namespace pixfuse::detail
