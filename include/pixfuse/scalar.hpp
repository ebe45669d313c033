#pragma once

#include <pixfuse/export.hpp>

#include <array>
#include <span>
#include <type_traits>
#include <vector>

namespace pixfuse {

/// Numbers on the host: one value, which serves every channel, or one value per channel.
class PIXFUSE_API Scalar {
public:
    Scalar() noexcept = default;
    template <class Number>
        requires std::is_arithmetic_v<Number>
    Scalar(Number value) noexcept : few_{static_cast<double>(value)} {}
    template <class... Numbers>
        requires(sizeof...(Numbers) > 1 && (std::is_arithmetic_v<Numbers> && ...))
    Scalar(Numbers... values) : Scalar(std::array{static_cast<double>(values)...}) {}
    /// Takes 1 to max_channels values.
    explicit Scalar(std::span<const double> values);

    int channels() const noexcept { return static_cast<int>(values().size()); }
    std::span<const double> values() const noexcept {
        return many_.empty() ? std::span<const double>(few_.data(), few_count_) : many_;
    }
    /// Throws ArgumentError unless 0 <= channel < channels().
    double operator[](int channel) const;

private:
    std::array<double, 4> few_{};
    std::size_t few_count_ = 1;
    std::vector<double> many_;
};

}  // namespace pixfuse
