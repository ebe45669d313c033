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

/// CIE's L, a or b of a pixel of linear RGB.
Real lab_of(const std::array<Real, 3>& rgb, int channel) {
    const auto compressed = [&](Real red, Real green, Real blue) {
        const Real t = (red * rgb[0] + green * rgb[1] + blue * rgb[2]) / (red + green + blue);
        return t > 0.008856L ? std::cbrt(t) : 7.787L * t + 16 / 116.0L;
    };
    const Real y = compressed(0.212671L, 0.715160L, 0.072169L);
    if (channel == 0) return 116 * y - 16;
    return channel == 1 ? 500 * (compressed(0.412453L, 0.357580L, 0.180423L) - y)
                        : 200 * (y - compressed(0.019334L, 0.119193L, 0.950227L));
}

TEST_P(Colours, LabRoundsItsDefinitionOnce) {
    const Mat bytes = random_image({211, 40}, {Depth::u8, 3}, 1, 0, 255);
    const auto of_bytes = [&](int i, int j, int c) {
        const Real lab =
            lab_of({at(bytes, i, j, 0) / 255, at(bytes, i, j, 1) / 255, at(bytes, i, j, 2) / 255}, c);
        return c == 0 ? lab * 2.55L : lab + 128;
    };
    EXPECT_TRUE(matches(get(convert_color(bytes, Color::rgb, Color::lab_of_linear)), bytes.size(),
                        bytes.type(), of_bytes, within(0.5005)));
    // From far below black's line to far above white.
    for (const Real brightest : {0.02L, 1.0L, 1e3L, 1e30L}) {
        const Mat x = random_image({211, 9}, {Depth::f32, 3}, 2, 0, brightest);
        const auto of_floats = [&](int i, int j, int c) {
            return lab_of({at(x, i, j, 0), at(x, i, j, 1), at(x, i, j, 2)}, c);
        };
        const Real root = std::cbrt(std::max<Real>(brightest, 1));
        EXPECT_TRUE(matches(get(convert_color(x, Color::rgb, Color::lab_of_linear)), x.size(), x.type(),
                            of_floats, within(500 * ulp(Depth::f32, root) * (6 + std::log2(root)))))
            << brightest;
    }
    const Mat strange = get(convert_color(make_image({Depth::f32, 3}, {infinity, 0, 0, not_a_number, 0, 0}),
                                          Color::rgb, Color::lab_of_linear));
    EXPECT_EQ(at(strange, 0, 0), infinity);
    EXPECT_TRUE(std::isnan(at(strange, 1, 0)));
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

/// The method's north and north-east, on its 5x5 pixels from 1 to 25, which are turned for the other six.
Real by_variable_gradients(const Mat& rggb, int x, int y, int colour) {
    std::vector<std::array<Real, 4>> directions;  // The gradient, and the mean of each colour.
    for (int turns = 0; turns < 4; ++turns) {
        const auto place = [&](int number) {
            int dx = (number - 1) % 5 - 2;
            int dy = (number - 1) / 5 - 2;
            for (int turn = 0; turn < turns; ++turn) dx = -std::exchange(dy, dx);
            return std::pair(x + dx, y + dy);
        };
        const auto value = [&](int number) { return at(rggb, place(number).first, place(number).second); };
        const auto d = [&](int one, int other) { return std::abs(value(one) - value(other)); };
        const auto add = [&](Real gradient, const std::vector<int>& region) {
            std::array<Real, 3> sums{};
            std::array<Real, 3> counts{};
            for (const int number : region) {
                const int sensed = place(number).first % 2 + place(number).second % 2;
                sums[sensed] += value(number);
                ++counts[sensed];
            }
            directions.push_back({gradient, sums[0] / counts[0], sums[1] / counts[1], sums[2] / counts[2]});
        };
        const Real north = d(8, 18) + d(3, 13) + (d(7, 17) + d(9, 19) + d(2, 12) + d(4, 14)) / 2;
        if ((x + y) % 2 == 1) {
            add(north, {3, 13, 8, 2, 4, 12, 14});
            add(d(9, 17) + d(5, 13) + d(4, 12) + d(10, 18), {9, 4, 14, 8, 10});
        } else {
            add(north, {3, 13, 8, 7, 9});
            add(d(9, 17) + d(5, 13) + (d(8, 12) + d(14, 18) + d(4, 8) + d(10, 14)) / 2,
                {5, 13, 4, 8, 10, 14, 9});
        }
    }
    std::ranges::sort(directions);
    const Real limit = 1.5 * directions[0][0] + 0.5 * (directions[7][0] - directions[0][0]);
    Real sum = 0;
    int count = 0;
    for (; count < 8 && directions[count][0] <= limit; ++count)
        sum += directions[count][1 + colour] - directions[count][1 + x % 2 + y % 2];
    return at(rggb, x, y) + sum / count;
}

TEST_P(Colours, VariableGradientsAreThePapers) {
    const Mat rggb = random_image({39, 16}, Depth::u16, 1, 20000, 30000);
    const Mat colours = get(demosaic(rggb, Bayer::rggb, Color::rgb, Demosaic::vng));
    EXPECT_TRUE(matches(
        colours.view({2, 2, 35, 12}), {35, 12}, {Depth::u16, 3},
        [&](int x, int y, int c) { return by_variable_gradients(rggb, x + 2, y + 2, c); },
        [](int, int, int) { return 0.51; }));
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
