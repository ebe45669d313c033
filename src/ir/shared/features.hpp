#pragma once

#include "ir/shared/lists.hpp"

// What is done at one keypoint, and for one pair of descriptors. The CPU back end includes this file and
// NVRTC compiles it. `pixel_at(dx, dy)` reads around the keypoint.
namespace pixfuse::ir {

/// The pixels that FAST compares with their centre.
struct FastCircle {
    static constexpr int radius = 3;
    static constexpr int pixels = 16;

    static constexpr int dx(int pixel) {
        const int from_axis = pixel % 8 < 4 ? pixel % 8 : 8 - pixel % 8;
        return (from_axis < radius ? from_axis : radius) * (pixel % pixels < 8 ? 1 : -1);
    }
    static constexpr int dy(int pixel) { return dx(pixel + 4); }
};

inline constexpr int max_pyramid_levels = 32;

/// An entry of list_corners, whose payload is a CornerSearch.
struct FastCorner {
    int x;
    int y;
    int score;

    /// Keys rise as scores fall, and then in row order.
    unsigned long long key(int width) const {
        return static_cast<unsigned long long>(255 - score) << 32 | static_cast<unsigned>(y * width + x);
    }
    static FastCorner of(unsigned long long key, int width) {
        const auto pixel = static_cast<int>(key);
        return {pixel % width, pixel / width, 255 - static_cast<int>(key >> 32)};
    }
};

/// An entry of choose_keypoints, whose payload is a KeypointChoice.
struct Keypoint {
    float x;  ///< In the pixels of its level.
    float y;
    float response;
    float level;
    float moment_x;
    float moment_y;
};
inline constexpr Keypoint no_keypoint{-1, -1, -1, -1, -1, -1};

/// What is added up around a corner.
struct KeypointSums {
    static constexpr int harris_radius = 3;

    int moment_x = 0;
    int moment_y = 0;
    int xx = 0;  ///< Products of Sobel's derivatives, over Harris's block.
    int xy = 0;
    int yy = 0;

    /// A disc whose rows and columns are alike: a pixel is in it if its centre is within half a pixel of the
    /// circle, along the axis on which it is farther out.
    static bool is_in_disc(int dx, int dy, int radius) {
        const int across = dx < 0 ? -dx : dx;
        const int down = dy < 0 ? -dy : dy;
        const int far = across > down ? across : down;
        const int near = across + down - far;
        return (2 * far - 1) * (2 * far - 1) + 4 * near * near <= 4 * radius * radius;
    }

    template <class PixelAt>
    void add_moments(int dx, int dy, int radius, PixelAt pixel_at) {
        const int value = pixel_at(dx, dy) * (is_in_disc(dx, dy, radius) ? 1 : 0);
        moment_x += dx * value;
        moment_y += dy * value;
    }

    template <class PixelAt>
    void add_slopes(int dx, int dy, PixelAt pixel_at) {
        const int falling = pixel_at(dx + 1, dy + 1) - pixel_at(dx - 1, dy - 1);
        const int rising = pixel_at(dx + 1, dy - 1) - pixel_at(dx - 1, dy + 1);
        const int across = falling + rising + 2 * (pixel_at(dx + 1, dy) - pixel_at(dx - 1, dy));
        const int down = falling - rising + 2 * (pixel_at(dx, dy + 1) - pixel_at(dx, dy - 1));
        xx += across * across;
        xy += across * down;
        yy += down * down;
    }

    /// As harris_response() gives it for this block.
    float harris() const {
        constexpr double gain = 4 * (2 * harris_radius + 1) * 255;
        constexpr auto scale = static_cast<float>(1 / (gain * gain * gain * gain));
        const auto across = static_cast<float>(xx);
        const auto mixed = static_cast<float>(xy);
        const auto down = static_cast<float>(yy);
        return (across * down - mixed * mixed - (across + down) * (across + down) * 0.04F) * scale;
    }

    Keypoint keypoint_at(FastCorner corner, int level, bool by_harris) const {
        return {static_cast<float>(corner.x),
                static_cast<float>(corner.y),
                by_harris ? harris() : static_cast<float>(corner.score),
                static_cast<float>(level),
                static_cast<float>(moment_x),
                static_cast<float>(moment_y)};
    }
};

/// describe_keypoints takes a column of these, and then the 8UC1 levels. It gives a row of bytes for each.
/// The payload is a PatchTests::Form.
struct Pose {
    float x;  ///< Whole, and inside its level.
    float y;
    float level;  ///< -1 for no keypoint.
    float cosine;
    float sine;
};

inline constexpr int descriptor_bytes = 32;

/// The pixels that a descriptor compares. Each two of its bits have four.
struct PatchTests {
    struct Form {
        int patch;
        int tuple;
    };
    struct Point {
        signed char x;
        signed char y;
    };

    Point points[16 * descriptor_bytes];
    int tuple;

    /// The authors' table, scaled to the patch.
    static PatchTests of(Form form);

    /// Half to even, in a way that every device has.
    static int nearest(float x) {
        constexpr float shift = 3 << 22;
        return static_cast<int>((x + shift) - shift);
    }

    template <class PixelAt>
    int byte_of(int index, const Pose& pose, PixelAt pixel_at) const {
        int byte = 0;
        for (int pair = 0; pair < 4; ++pair) {
            int values[4];
            for (int i = 0; i < 4; ++i) {
                const auto x = static_cast<float>(points[16 * index + 4 * pair + i].x);
                const auto y = static_cast<float>(points[16 * index + 4 * pair + i].y);
                values[i] = pixel_at(nearest(x * pose.cosine - y * pose.sine),
                                     nearest(x * pose.sine + y * pose.cosine));
            }
            int bits = values[0] < values[1] ? 1 : 0;
            const int brighter = bits != 0 ? values[1] : values[0];
            if (tuple == 2) bits |= values[2] < values[3] ? 2 : 0;
            if (tuple > 2 && values[2] > brighter) bits = 2;
            if (tuple > 3 && values[3] > brighter && values[3] > values[2]) bits = 3;
            byte |= bits << 2 * pair;
        }
        return byte;
    }
};

/// The payload of match_rows. That takes the queries, the candidates, a 32S count of those, and maybe a mask.
/// It gives the indices and the sums of the nearest. Rows are compared word by word, in order: as 32F, or as
/// bits with 0 after the last.
enum class RowSum : unsigned char { squares, absolutes, bits, bit_pairs };

/// A sum that is no NaN and its candidate in one number, of which the least is the nearest.
inline unsigned long long ranked_row(unsigned sum_bits, int candidate) {
    return static_cast<unsigned long long>(sum_bits) << 32 | static_cast<unsigned>(candidate);
}
/// Infinitely far, and candidate -1.
inline constexpr unsigned long long no_row = 0x7F800000FFFFFFFF;

}  // namespace pixfuse::ir
