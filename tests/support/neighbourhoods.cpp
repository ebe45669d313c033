#include "support/neighbourhoods.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace pixfuse::test {

Pixels rounding(Depth depth, Real largest) {
    const Real sums = largest * (depth == Depth::s32 || depth == Depth::f64 ? 1e-13 : 2e-6);
    return [=](int, int, int) { return sums + (is_float(depth) ? ulp(depth, largest) : 0.5); };
}

int channels_for(Depth depth, int turn) {
    return std::array{1, 3, 4, 1, 2, 9, 1, 6}[(static_cast<int>(depth) + turn) % 8];
}

Border border_for(Depth depth, int turn) {
    return static_cast<Border>((static_cast<int>(depth) + turn) % 5);
}

int shown_at(Border border, int index, int size) {
    while (index < 0 || index >= size) {
        const int skip = border == Border::reflect_101 && size > 1 ? 1 : 0;
        switch (border) {
            case Border::constant: return -1;
            case Border::replicate: return std::clamp(index, 0, size - 1);
            case Border::wrap: index += index < 0 ? size : -size; break;
            default: index = index < 0 ? skip - 1 - index : 2 * size - 1 - skip - index;
        }
    }
    return index;
}

Pixels bordered(const Mat& host, Border border, Real value) {
    return [=](int x, int y, int c) {
        const int column = shown_at(border, x, host.width());
        const int row = shown_at(border, y, host.height());
        return column < 0 || row < 0 ? value : at(host, column, row, c);
    };
}

Real cubic_kernel(Real distance, Real a) {
    const Real t = std::abs(distance);
    return t < 1   ? (a + 2) * t * t * t - (a + 3) * t * t + 1
           : t < 2 ? a * (t * t * t - 5 * t * t + 8 * t - 4)
                   : 0;
}

Real lanczos_kernel(Real distance, int lobes) {
    const auto sinc = [](Real t) {
        return t == 0 ? 1 : std::sin(std::numbers::pi_v<Real> * t) / (std::numbers::pi_v<Real> * t);
    };
    return std::abs(distance) < lobes ? sinc(distance) * sinc(distance / lobes) : 0;
}

Real interpolation_weight(Interpolation how, Real position, int index) {
    if (how == Interpolation::linear) return std::max<Real>(1 - std::abs(position - index), 0);
    if (how == Interpolation::cubic) return cubic_kernel(position - index, -0.75);
    Real sum = 0;
    for (int tap = -3; tap <= 4; ++tap) sum += lanczos_kernel(std::floor(position) + tap - position, 4);
    return lanczos_kernel(position - index, 4) / sum;
}

}  // namespace pixfuse::test
