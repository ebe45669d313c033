#include "core/number.hpp"

#include <algorithm>
#include <bit>

namespace pixfuse::detail {

Half to_half(double value) noexcept {
    const unsigned sign = std::signbit(value) ? 0x8000U : 0U;
    const double magnitude = std::fabs(value);
    unsigned bits = std::isnan(value) ? 0x7E00U : 0x7C00U;
    if (magnitude < 65520) {
        // Count units in the last place; a carry out of the significand moves into the exponent by itself.
        const int exponent =
            std::max(static_cast<int>(std::bit_cast<std::uint64_t>(magnitude) >> 52) - 1023, -14);
        const auto per_unit = std::bit_cast<double>(static_cast<std::uint64_t>(1023 + 10 - exponent) << 52);
        bits = static_cast<unsigned>(std::nearbyint(magnitude * per_unit)) + ((exponent + 14U) << 10);
    }
    return {static_cast<std::uint16_t>(sign | bits)};
}

// By way of the odd one of the two floats around the value, which is never a tie, so it rounds only once.
BrainFloat to_brain_float(double value) noexcept {
    const auto nearest = static_cast<float>(value);
    if (nearest == value || std::isnan(value)) return to_brain_float(nearest);
    const std::uint32_t nearer_zero =
        std::bit_cast<std::uint32_t>(nearest) - (std::fabs(nearest) > std::fabs(value) ? 1 : 0);
    return to_brain_float(std::bit_cast<float>(nearer_zero | 1U));
}

float to_float(Half half) noexcept {
    const unsigned sign = (half.bits & 0x8000U) << 16;
    const unsigned rest = half.bits & 0x7FFFU;
    unsigned bits = (rest << 13) + (112U << 23);
    if (rest >= 0x7C00U) bits |= 0x7F800000U;
    if (rest < 0x400U) bits = std::bit_cast<unsigned>(static_cast<float>(rest) * 0x1p-24F);
    return std::bit_cast<float>(sign | bits);
}

}  // namespace pixfuse::detail
