#pragma once

#include "ir/shared/bilateral.hpp"

// Farneback, "Two-frame motion estimation based on polynomial expansion", 2003, with OpenCV's pyramid and
// margins. The CPU back end includes this file and NVRTC compiles it.
//
// shrink_frames takes two 8U or 32F frames. It gives what a blur and a linear resize would, in 32F, and blurs
// only the pixels that the resize reads. It sums down the columns by fused multiply-adds, and then along the
// rows by plain ones.
//
// match_polynomials takes each frame's polynomials, as a 32FC4 image and one of a_xy; and the 32FC2 flow to
// start from. It gives the flow.
namespace pixfuse::ir {

/// The taps of a Gaussian, or of a box. It is the payload of shrink_frames.
struct Bell {
    int radius;
    float halvings;  ///< Of the weight, for each unit of the squared offset.
    float peak;

    float weight(int offset) const {
        const float all = static_cast<float>(offset) * static_cast<float>(offset) * halvings;
        return offset < -radius || offset > radius ? 0 : peak * power_of_half(all);
    }
};

/// The frame's rows, or its columns, that make one of shrink_frames. Their border is reflect_101.
struct ShrunkTaps {
    ShrunkTaps(Bell blur, int index, int size, int frame_size) : bell(blur) {
        const long long twice_size = 2LL * size, place = (2LL * index + 1) * frame_size - size;
        before = static_cast<int>(place / twice_size);
        part = static_cast<float>(place - before * twice_size) / static_cast<float>(twice_size);
    }

    /// Of the one at `before + offset`, for offsets from -radius to radius + 1.
    float weight(int offset) const { return weight_between(bell.weight(offset), bell.weight(offset - 1)); }
    float weight_between(float own, float previous) const { return (1 - part) * own + part * previous; }

    Bell bell;
    int before;
    float part;
};

/// The payload of match_polynomials.
struct PolynomialMatching {
    Bell window;
    int iterations;  ///< At least 1.
};

/// Around a pixel the image is about p' A p + b' p + c. These are b_x, b_y, a_xx, a_yy and a_xy.
struct Polynomial {
    float at[5];
};

/// A'A and A'h: g_xx, g_xy, g_yy, pull_x and pull_y. Their means over the window are sums down its columns
/// and then along its rows, by fused multiply-adds in rising order, with the edge repeated.
struct FlowEquations {
    static constexpr int count = 5;
    float at[count];
};

struct alignas(8) Displacement {
    float x;
    float y;
};

/// Fits near the edge are poor, and count for less.
inline float trust_at(int index, int size) {
    const auto at = [](int distance) { return distance < 2 ? 0.14F : distance < 5 ? 0.4472F : 1; };
    return at(index) * at(size - 1 - index);
}

/// Of pixel (x, y). `later(index)` reads the later frame's Polynomial, with pixels counted in row order.
template <class Later>
FlowEquations flow_equations(const Polynomial& own, Displacement d, int x, int y, int width, int height,
                             float trust, Later later) {
    const float to_x = static_cast<float>(x) + d.x, to_y = static_cast<float>(y) + d.y;
    const bool is_inside = to_x >= 0 && to_x < static_cast<float>(width - 1) && to_y >= 0 &&
                           to_y < static_cast<float>(height - 1);
    // No branch comes before the reads, so that a GPU's thread makes them along with its others.
    const int left = is_inside ? static_cast<int>(to_x) : 0, top = is_inside ? static_cast<int>(to_y) : 0;
    const int first = top * width + left, right = width > 1 ? 1 : 0, below = height > 1 ? width : 0;
    const Polynomial corners[] = {later(first), later(first + right), later(first + below),
                                  later(first + below + right)};
    const float across = to_x - static_cast<float>(left), down = to_y - static_cast<float>(top);
    const float weights[] = {(1 - across) * (1 - down), across * (1 - down), (1 - across) * down,
                             across * down};
    float other[5];
    for (int i = 0; i < 5; ++i) {
        const float blend = corners[0].at[i] * weights[0] + corners[1].at[i] * weights[1] +
                            corners[2].at[i] * weights[2] + corners[3].at[i] * weights[3];
        other[i] = is_inside ? blend : i < 2 ? 0 : own.at[i];
    }
    const float half = trust * 0.5F;
    const float xx = (own.at[2] + other[2]) * half;
    const float yy = (own.at[3] + other[3]) * half;
    const float xy = (own.at[4] + other[4]) * half;
    const float h_x = (own.at[0] - other[0]) * half + xx * d.x + xy * d.y;
    const float h_y = (own.at[1] - other[1]) * half + xy * d.x + yy * d.y;
    return {{xx * xx + xy * xy, (xx + yy) * xy, yy * yy + xy * xy, xx * h_x + xy * h_y, xy * h_x + yy * h_y}};
}

inline Displacement solved(const FlowEquations& means) {
    const auto [g_xx, g_xy, g_yy, pull_x, pull_y] = means.at;
    constexpr float damping = 1e-3F;
    const float determinant = g_xx * g_yy - g_xy * g_xy;
    const float inverse = 1 / ((determinant > 0 ? determinant : 0) + damping);
    return {(g_yy * pull_x - g_xy * pull_y) * inverse, (g_xx * pull_y - g_xy * pull_x) * inverse};
}

}  // namespace pixfuse::ir
