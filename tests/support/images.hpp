#pragma once

#include <gtest/gtest.h>

#include <array>
#include <functional>
#include <pixfuse/pixfuse.hpp>
#include <random>
#include <vector>

// Host images, and arithmetic that shares no code with the library's.
namespace pixfuse {

inline void PrintTo(Depth depth, std::ostream* out) {
    *out << to_string(depth);
}
inline void PrintTo(Type type, std::ostream* out) {
    *out << to_string(type);
}
inline void PrintTo(Size size, std::ostream* out) {
    *out << to_string(size);
}
inline void PrintTo(Device device, std::ostream* out) {
    *out << to_string(device);
}

}  // namespace pixfuse

namespace pixfuse::test {

/// Holds every element, and any product of two 32-bit integers, exactly.
using Real = long double;
using Pixels = std::function<Real(int x, int y, int channel)>;

inline constexpr std::array all_depths{Depth::u8,  Depth::s8,  Depth::u16, Depth::s16, Depth::s32,
                                       Depth::f16, Depth::f32, Depth::f64, Depth::bf16};
inline constexpr Real infinity = std::numeric_limits<Real>::infinity();
inline constexpr Real not_a_number = std::numeric_limits<Real>::quiet_NaN();

Real lowest(Depth depth);
Real highest(Depth depth);
/// The distance between neighbouring values of a float depth near `value`.
Real ulp(Depth depth, Real value);
/// Rounds half to even. Integers saturate, and NaN becomes 0 in them.
Real stored_as(Depth depth, Real value);
std::uint64_t to_bits(Depth depth, Real value);
Real from_bits(Depth depth, std::uint64_t bits);

/// The ends of the depth's range and their neighbours, zeros, ties, and for floats the special values.
std::vector<Real> extremes(Depth depth);

Real at(const Mat& host, int x, int y, int channel = 0);
Mat make_image(Size size, Type type, const Pixels& pixels);
/// Elements in row order; `rows` rows.
Mat make_image(Type type, const std::vector<Real>& elements, int rows = 1);
/// Uniform from `low` to `high`, as far as the depth reaches.
Mat random_image(Size size, Type type, unsigned seed, Real low = -300, Real high = 300);
/// Extreme values, small numbers and random bits, mixed.
Mat hostile_image(Size size, Type type, unsigned seed);
/// Half zeros; the rest has any other value.
Mat random_mask(Size size, unsigned seed, int channels = 1);

/// Every element is within `tolerance` of what `expected` gives. Without one it has the same bits, any NaN
/// aside.
testing::AssertionResult matches(const Mat& actual, Size size, Type type, const Pixels& expected,
                                 const Pixels& tolerance = {});
/// The tolerance that only lets -0 and +0 stand for each other.
inline Real either_zero(int /*x*/, int /*y*/, int /*channel*/) {
    return std::numeric_limits<Real>::min();
}
testing::AssertionResult identical(const Mat& actual, const Mat& expected);

}  // namespace pixfuse::test
