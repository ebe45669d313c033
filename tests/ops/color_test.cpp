#include <algorithm>

#include "support/backend_test.hpp"

// tests/opencv/color_test.cpp compares every conversion that OpenCV 4 has.
namespace pixfuse::test {
namespace {

ON_EVERY_BACKEND(Colours);

Pixels within(Real tolerance) {
    return [tolerance](int, int, int) { return tolerance; };
}

TEST_P(Colours, PerceptualSpacesHaveTheirPublishedValuesAndComeBack) {
    const Mat red = make_image({Depth::f32, 3}, {1, 0, 0});
    const Mat x = random_image({40, 5}, {Depth::f32, 3}, 1, 0, 1);
    const std::tuple<Color, std::array<Real, 3>, Real> spaces[] = {
        {Color::lab, {53.24, 80.09, 67.20}, 0.01},
        {Color::luv, {53.24, 175.01, 37.75}, 0.02},
        {Color::oklab, {0.627955, 0.224863, 0.125846}, 1e-5},
        {Color::hls, {0, 0.5, 1}, 1e-6}};
    for (const auto& [space, values, tolerance] : spaces) {
        EXPECT_TRUE(matches(
            get(convert_color(red, Color::rgb, space)), {1, 1}, red.type(),
            [&, &v = values](int, int, int c) { return v[c]; }, within(tolerance)));
        EXPECT_TRUE(matches(
            get(convert_color(convert_color(x, Color::rgb, space), space, Color::rgb)), x.size(), x.type(),
            [&](int i, int j, int c) { return at(x, i, j, c); }, within(2e-4)));
    }
    EXPECT_REFUSED(convert_color(convert(x, Depth::u16), Color::rgb, Color::lab), "Lab needs 8U or a float");
}

TEST_P(Colours, GammaFollowsItsStandards) {
    for (const Depth depth : {Depth::u8, Depth::u16, Depth::f32}) {
        const Real full = is_float(depth) ? 1 : highest(depth);
        const Mat x = make_image({256, 1}, depth, [&](int i, int, int) { return i * full / 255; });
        const auto curve = [&](auto function) {
            return [&x, full, function](int i, int, int) { return full * function(at(x, i, 0) / full); };
        };
        const Pixels tolerance = within(is_float(depth) ? 1e-6 : 0.52);
        EXPECT_TRUE(matches(get(encode_gamma(x, Gamma::bt709)), x.size(), depth, curve([](Real v) {
                                return v < 0.018 ? 4.5 * v : 1.099 * std::pow(v, 0.45) - 0.099;
                            }),
                            tolerance));
        EXPECT_TRUE(matches(get(decode_gamma(x)), x.size(), depth, curve([](Real v) {
                                return v <= 0.04045 ? v / 12.92 : std::pow((v + 0.055) / 1.055, 2.4);
                            }),
                            tolerance));
    }
}

TEST_P(Colours, DemosaicingRestoresPlanesOfColour) {
    const auto scene = [](int x, int y, int c) -> Real { return 100 + 2000 * c + (c + 1) * 8 * x + 12 * y; };
    const std::array<std::array<int, 4>, 4> sensed{{{0, 1, 1, 2}, {1, 0, 2, 1}, {2, 1, 1, 0}, {1, 2, 0, 1}}};
    for (int pattern = 0; pattern < 4; ++pattern) {
        const auto own = [&](int x, int y) { return sensed[pattern][y % 2 * 2 + x % 2]; };
        const Mat ramps =
            make_image({37, 10}, Depth::u16, [&](int x, int y, int) { return scene(x, y, own(x, y)); });
        const Mat flat =
            make_image({5, 2}, Depth::u16, [&](int x, int y, int) { return scene(0, 0, own(x, y)); });
        for (const Demosaic method : {Demosaic::bilinear, Demosaic::edge_aware, Demosaic::malvar}) {
            const auto restored = [&](const Mat& x) {
                return get(demosaic(x, static_cast<Bayer>(pattern), Color::rgb, method));
            };
            EXPECT_TRUE(matches(restored(ramps).view({2, 2, 33, 6}), {33, 6}, {Depth::u16, 3},
                                [&](int x, int y, int c) { return scene(x + 2, y + 2, c); }));
            EXPECT_TRUE(matches(restored(flat), flat.size(), {Depth::u16, 3},
                                [&](int, int, int c) { return scene(0, 0, c); }));
        }
    }
    // A green sample of 8 adds the middle weight of the paper's filters to the other colours.
    const Mat dot =
        make_image({7, 7}, Depth::f32, [](int x, int y, int) { return x == 3 && y == 2 ? 8 : 0; });
    EXPECT_EQ(numbers(crop(demosaic(dot, Bayer::rggb, Color::rgb, Demosaic::malvar), {3, 2, 1, 1})),
              (std::vector<double>{5, 8, 5}));
    EXPECT_REFUSED(demosaic(dot.view({0, 0, 7, 1}), Bayer::rggb), "the least is 2x2");
}

TEST_P(Colours, VariableGradientsLeaveNoFringeAtAnEdge) {
    // Colours differ by the same everywhere, and the brightness has a slope and a step.
    for (const bool is_upright : {true, false}) {
        const auto scene = [&](int x, int y, int c) -> Real {
            return 20 + 30 * c + (is_upright ? y + (x > 8 ? 140 : 0) : x + (y > 7 ? 140 : 0));
        };
        const Mat sensed =
            make_image({19, 16}, Depth::u8, [&](int x, int y, int) { return scene(x, y, x % 2 + y % 2); });
        const auto restores = [&](Demosaic method) {
            return matches(get(demosaic(sensed, Bayer::rggb, Color::rgb, method)).view({2, 2, 15, 12}),
                           {15, 12}, {Depth::u8, 3},
                           [&](int x, int y, int c) { return scene(x + 2, y + 2, c); });
        };
        EXPECT_TRUE(restores(Demosaic::vng)) << is_upright;
        EXPECT_FALSE(restores(Demosaic::bilinear)) << is_upright;
    }
}

TEST_P(Colours, VideoOfOddSizesAndTenBitsComesBack) {
    const Mat blocks = random_image({19, 4}, {Depth::u16, 3}, 1, 0, 65535);
    const Mat x =
        make_image({37, 7}, blocks.type(), [&](int i, int j, int c) { return at(blocks, i / 2, j / 2, c); });
    for (const VideoRange range : {VideoRange::limited, VideoRange::full}) {
        const Nv12 planes = to_nv12(x, Color::rgb, VideoMatrix::bt2020, range, 10);
        const Mat luma = get(planes.luma);
        const Mat chroma = get(planes.chroma);
        EXPECT_EQ(chroma.size(), blocks.size());
        EXPECT_EQ(number(count_non_zero(luma & 63) + count_non_zero(chroma & 63)), 0);
        const Mat back = get(from_nv12(luma, chroma, VideoMatrix::bt2020, range, Color::rgb, 10));
        // Half a step of the luma, and of the blue difference times 1.88.
        EXPECT_TRUE(matches(
            back, x.size(), x.type(), [&](int i, int j, int c) { return at(x, i, j, c); }, within(108)));
        EXPECT_TRUE(identical(get(from_yuv_planes(luma, channel(chroma, 0), channel(chroma, 1),
                                                  VideoMatrix::bt2020, range, Color::rgb, 10)),
                              back));
    }
    const auto pure_red = [&](Depth depth, int bits) {
        const Nv12 planes = to_nv12(fill({1, 1}, {depth, 3}, {0, 0, 65535}), Color::bgr, VideoMatrix::bt709,
                                    VideoRange::limited, bits);
        return numbers(merge({planes.luma, planes.chroma}));
    };
    EXPECT_EQ(pure_red(Depth::u8, 0), (std::vector<double>{63, 102, 240}));
    EXPECT_EQ(pure_red(Depth::u16, 10), (std::vector<double>{250 * 64, 409 * 64, 960 * 64}));
    EXPECT_REFUSED(pure_red(Depth::u8, 10), "can't have 10 bits");
}

TEST_P(Colours, AVideoFrameMayBeComputed) {
    const Mat low_bits = random_image({38, 15}, Depth::u16, 1, 0, 1023);
    const auto decoded = [&](const Expr& frame) {
        return get(from_nv12(frame, VideoMatrix::bt709, VideoRange::limited, Color::bgr, 10));
    };
    EXPECT_TRUE(identical(decoded(low_bits << 6), decoded(get(low_bits << 6))));
}

TEST_P(Colours, CompositingFollowsPorterAndDuff) {
    const Mat a = random_image({33, 3}, {Depth::u8, 4}, 1, 0, 255);
    const Mat b = random_image({33, 3}, {Depth::u8, 4}, 2, 0, 255);
    for (int how = 0; how < 6; ++how) {
        const bool premultiplied = how % 2 == 1;
        EXPECT_TRUE(matches(
            get(composite(a, b, static_cast<Compositing>(how), premultiplied)), a.size(), a.type(),
            [&](int x, int y, int c) {
                const Real own = at(a, x, y, 3) / 255;
                const Real other = at(b, x, y, 3) / 255;
                const std::array<Real, 6> p{1, other, 1 - other, other, 1 - other, 1};
                const std::array<Real, 6> q{1 - own, 0, 0, 1 - own, 1 - own, 1};
                const bool as_is = premultiplied || c == 3;
                return std::min<Real>(p[how] * at(a, x, y, c) * (as_is ? 1 : own) +
                                          q[how] * at(b, x, y, c) * (as_is ? 1 : other),
                                      255);
            },
            within(0.501)))
            << how;
    }
    EXPECT_REFUSED(premultiply(channel(a, 0, 3)), "2 or 4 channels");
}

}  // namespace
}  // namespace pixfuse::test
