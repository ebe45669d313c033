#pragma once

#include <pixfuse/export.hpp>

#include <array>
#include <initializer_list>
#include <span>
#include <vector>

namespace pixfuse {

/// Numbers on the host: one value, which serves every channel, or one value per channel.
class PIXFUSE_API Scalar {
public:
    Scalar(double value = 0) noexcept : few_{value} {}
    Scalar(std::initializer_list<double> values) : Scalar(std::span(values.begin(), values.size())) {}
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
