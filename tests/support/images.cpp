#include "support/images.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <iomanip>

namespace pixfuse::test {
namespace {

struct Format {
    int precision;
    int min_exponent;
    int max_exponent;
};

Format format(Depth depth) {
    if (depth == Depth::f16) return {11, -14, 15};
    if (depth == Depth::bf16) return {8, -126, 127};
    return depth == Depth::f32 ? Format{24, -126, 127} : Format{53, -1022, 1023};
}

int bits_in(Depth depth) {
    return 8 * static_cast<int>(size_of(depth));
}
bool has_sign(Depth depth) {
    return depth != Depth::u8 && depth != Depth::u16;
}

std::byte* element(const Mat& host, int x, int y, int channel) {
    return host.row<std::byte>(y) +
           (static_cast<std::size_t>(x) * host.channels() + channel) * size_of(host.depth());
}

}  // namespace

Real highest(Depth depth) {
    if (!is_float(depth)) return static_cast<Real>((1LL << (bits_in(depth) - (has_sign(depth) ? 1 : 0))) - 1);
    return std::ldexp(2 - std::ldexp(1.0L, 1 - format(depth).precision), format(depth).max_exponent);
}

Real lowest(Depth depth) {
    return !has_sign(depth) ? 0 : -highest(depth) - (is_float(depth) ? 0 : 1);
}

Real ulp(Depth depth, Real value) {
    const Format f = format(depth);
    return std::ldexp(1.0L, std::clamp(std::ilogb(value), f.min_exponent, f.max_exponent) - f.precision + 1);
}

Real stored_as(Depth depth, Real value) {
    if (depth == Depth::f64) return static_cast<double>(value);
    if (depth == Depth::f32) return static_cast<float>(value);
    if (!is_float(depth))
        return std::isnan(value) ? 0 : std::clamp(std::rint(value), lowest(depth), highest(depth)) + 0.0L;
    if (!std::isfinite(value)) return value;
    const Real rounded = std::rint(value / ulp(depth, value)) * ulp(depth, value);
    return std::fabs(rounded) > highest(depth) ? std::copysign(infinity, value) : rounded;
}

std::uint64_t to_bits(Depth depth, Real value) {
    value = stored_as(depth, value);
    if (depth == Depth::f64) return std::bit_cast<std::uint64_t>(static_cast<double>(value));
    if (depth == Depth::f32) return std::bit_cast<std::uint32_t>(static_cast<float>(value));
    if (depth == Depth::bf16) return std::bit_cast<std::uint32_t>(static_cast<float>(value)) >> 16;
    if (depth != Depth::f16) return static_cast<std::int64_t>(value) & ((1ULL << bits_in(depth)) - 1);
    const std::uint64_t sign = std::signbit(value) ? 0x8000 : 0;
    if (!std::isfinite(value)) return sign | (std::isnan(value) ? 0x7E00 : 0x7C00);
    const auto units = static_cast<std::uint64_t>(std::fabs(value) / ulp(depth, value));
    return sign | (units < 1024 ? units : (std::ilogb(value) + 15ULL) << 10 | (units - 1024));
}

Real from_bits(Depth depth, std::uint64_t bits) {
    switch (depth) {
        case Depth::u8: return static_cast<std::uint8_t>(bits);
        case Depth::s8: return static_cast<std::int8_t>(bits);
        case Depth::u16: return static_cast<std::uint16_t>(bits);
        case Depth::s16: return static_cast<std::int16_t>(bits);
        case Depth::s32: return static_cast<std::int32_t>(bits);
        case Depth::f32: return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
        case Depth::f64: return std::bit_cast<double>(bits);
        case Depth::bf16: return std::bit_cast<float>(static_cast<std::uint32_t>(bits << 16));
        default: break;
    }
    const int exponent = static_cast<int>(bits >> 10 & 31);
    const auto fraction = static_cast<Real>(bits & 1023);
    Real magnitude = exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(1024 + fraction, exponent - 25);
    if (exponent == 31) magnitude = fraction == 0 ? infinity : not_a_number;
    return std::copysign(magnitude, (bits & 0x8000) != 0 ? -1.0L : 1.0L);
}

std::vector<Real> extremes(Depth depth) {
    std::vector<Real> values{0,
                             1,
                             -1,
                             2,
                             3,
                             -3,
                             7,
                             90,
                             127,
                             128,
                             -128,
                             180,
                             255,
                             256,
                             46341,
                             60000,
                             16777217,
                             lowest(depth),
                             lowest(depth) + 1,
                             highest(depth) - 1,
                             highest(depth),
                             highest(depth) / 2};
    if (is_float(depth)) {
        const Real tiny = ulp(depth, 0);
        values.insert(values.end(),
                      {-0.0L, 0.5L, 1.5L, 2.5L, -2.5L, 254.5L, 0.1L, 1e-20L, 88.5L, -100, 709, 2147483647.5L,
                       65519.99L, tiny, -tiny, 3000 * tiny, infinity, -infinity, not_a_number});
    }
    for (Real& value : values) value = stored_as(depth, value);
    return values;
}

Real at(const Mat& host, int x, int y, int channel) {
    std::uint64_t bits = 0;
    std::memcpy(&bits, element(host, x, y, channel), size_of(host.depth()));
    return from_bits(host.depth(), bits);
}

Mat make_image(Size size, Type type, const Pixels& pixels) {
    Mat image(size, type);
    for (int y = 0; y < size.height; ++y) {
        for (int x = 0; x < size.width; ++x) {
            for (int c = 0; c < type.channels; ++c) {
                const std::uint64_t bits = to_bits(type.depth, pixels(x, y, c));
                std::memcpy(element(image, x, y, c), &bits, size_of(type.depth));
            }
        }
    }
    return image;
}

Mat make_image(Type type, const std::vector<Real>& elements, int rows) {
    const Size size{static_cast<int>(elements.size()) / type.channels / rows, rows};
    return make_image(size, type, [&, next = 0](int, int, int) mutable { return elements[next++]; });
}

Mat random_image(Size size, Type type, unsigned seed, Real low, Real high) {
    std::mt19937 random(seed);
    low = std::max(low, lowest(type.depth));
    high = std::min(high, highest(type.depth));
    return make_image(size, type, [&](int, int, int) { return low + (high - low) * (random() / 0x1p32L); });
}

Mat hostile_image(Size size, Type type, unsigned seed) {
    std::mt19937_64 random(seed);
    const std::vector<Real> special = extremes(type.depth);
    return make_image(size, type, [&](int, int, int) {
        const auto kind = random() % 4;
        if (kind == 0) return special[random() % special.size()];
        if (kind == 1) return from_bits(type.depth, random());
        return (static_cast<Real>(random() % 100000) - 30000) / (kind == 2 ? 250 : 7000);
    });
}

Mat random_mask(Size size, unsigned seed, int channels) {
    std::mt19937 random(seed);
    return make_image(size, {Depth::u8, channels},
                      [&](int, int, int) { return random() % 2 == 0 ? 0 : 1 << random() % 8; });
}

testing::AssertionResult matches(const Mat& actual, Size size, Type type, const Pixels& expected,
                                 const Pixels& tolerance) {
    if (actual.size() != size || actual.type() != type) {
        return testing::AssertionFailure()
               << "got " << to_string(actual.size()) << " of " << to_string(actual.type()) << ", expected "
               << to_string(size) << " of " << to_string(type);
    }
    for (int y = 0; y < size.height; ++y) {
        for (int x = 0; x < size.width; ++x) {
            for (int c = 0; c < type.channels; ++c) {
                const Real got = at(actual, x, y, c);
                const Real exact = expected(x, y, c);
                const Real want = stored_as(type.depth, exact);
                const Real slack = tolerance ? tolerance(x, y, c) : 0;
                if (std::isnan(got) && std::isnan(want)) continue;
                if (got == want && (slack > 0 || std::signbit(got) == std::signbit(want))) continue;
                // A narrower result is the rounding of something within the tolerance.
                if (slack > 0 && got >= stored_as(type.depth, exact - slack) &&
                    got <= stored_as(type.depth, exact + slack))
                    continue;
                return testing::AssertionFailure()
                       << std::setprecision(20) << "at (" << x << ", " << y << ") channel " << c << " of "
                       << to_string(size) << " " << to_string(type) << ": got " << got << ", expected "
                       << want;
            }
        }
    }
    return testing::AssertionSuccess();
}

testing::AssertionResult identical(const Mat& actual, const Mat& expected) {
    return matches(actual, expected.size(), expected.type(),
                   [&](int x, int y, int c) { return at(expected, x, y, c); });
}

}  // namespace pixfuse::test
