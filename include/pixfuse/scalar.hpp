#pragma once

#include <pixfuse/export.hpp>
#include <pixfuse/span.hpp>

#include <array>
#include <type_traits>
#include <vector>

namespace pixfuse {

namespace detail {
template <class... Types>
inline constexpr bool are_numbers = (std::is_arithmetic_v<Types> && ...);
}

/// Numbers on the host: one value, which serves every channel, or one value per channel.
class PIXFUSE_API Scalar {
public:
    Scalar() noexcept = default;
    template <class Number, std::enable_if_t<std::is_arithmetic_v<Number>, int> = 0>
    Scalar(Number value) noexcept : few_{static_cast<double>(value)} {}
    template <class... Numbers,
              std::enable_if_t<(sizeof...(Numbers) > 1) && detail::are_numbers<Numbers...>, int> = 0>
    Scalar(Numbers... values) : Scalar(std::array{static_cast<double>(values)...}) {}
    /// Takes 1 to max_channels values.
    explicit Scalar(Span<const double> values);

    int channels() const noexcept { return static_cast<int>(many_.empty() ? few_count_ : many_.size()); }
#ifdef __cpp_lib_span
    std::span<const double> values() const noexcept {
        return many_.empty() ? std::span<const double>(few_.data(), few_count_) : many_;
    }
#endif
    /// Throws ArgumentError unless 0 <= channel < channels().
    double operator[](int channel) const;

private:
    std::array<double, 4> few_{};
    std::size_t few_count_ = 1;
    std::vector<double> many_;
};

}  // namespace pixfuse
