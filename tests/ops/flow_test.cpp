#include <algorithm>
#include <cmath>

#include "support/backend_test.hpp"

namespace pixfuse::test {
namespace {

ON_EVERY_BACKEND(Flows);

/// Waves of several lengths, moved by a known amount.
Mat waves(Size size, Type type, Real dx = 0, Real dy = 0) {
    return make_image(size, type, [=](int i, int j, int c) {
        const Real x = i - dx;
        const Real y = j - dy;
        return 125 + 40 * std::sin(x / 11 + c) + 35 * std::cos(y / 9) + 20 * std::sin(x / 3 + y / 7) +
               20 * std::cos(y / 2.5 - x / 5 + c);
    });
}

double worst_miss(const Mat& flow, int margin, Real dx, Real dy) {
    Real worst = 0;
    for (int y = margin; y < flow.height() - margin; ++y) {
        for (int x = margin; x < flow.width() - margin; ++x) {
            const Real miss = std::hypot(at(flow, x, y, 0) - dx, at(flow, x, y, 1) - dy);
            worst = miss <= worst ? worst : std::isnan(miss) ? infinity : miss;
        }
    }
    return static_cast<double>(worst);
}

TEST_P(Flows, FarnebackFindsAShift) {
    constexpr Size size{91, 70};
    const Mat earlier = upload_view(waves(size, Depth::f32), 1);
    const Mat later = upload(waves(size, Depth::f32, 3.4, -2.2));
    const Expr flow = farneback_flow(earlier, later, {.iterations = 3});
    EXPECT_LT(worst_miss(get(flow), 20, 3.4, -2.2), 0.05);
    EXPECT_TRUE(identical(get(flow), download(flow, Stream(Device::cpu()))));
    const Expr guess = fill(size, {Depth::f32, 2}, {3, -2});
    EXPECT_EQ(worst_miss(get(farneback_flow(earlier, later, {.iterations = 0, .guess = guess})), 0, 3, -2),
              0);
}

TEST_P(Flows, FarnebackTakesAnyWindowAndScale) {
    constexpr Size size{530, 150};
    const Mat earlier = upload_view(waves(size, Depth::u8), 3);
    const Mat later = upload(waves(size, Depth::u8, -1.5, 0.75));
    for (const FarnebackOptions& options :
         {FarnebackOptions{.scale = 0.8, .window = 25, .iterations = 2},
          {.levels = 0, .window = 27, .iterations = 3},
          {.levels = 1, .window = 101, .gaussian = true, .iterations = 2}}) {
        const Expr flow = farneback_flow(earlier, later, options);
        EXPECT_LT(worst_miss(get(flow), 25, -1.5, 0.75), 0.1) << options.window;
        EXPECT_TRUE(identical(get(flow), download(flow, Stream(Device::cpu())))) << options.window;
    }
    const Expr dot = fill({1, 1}, Depth::u8, 9);
    EXPECT_LT(worst_miss(get(farneback_flow(dot, dot, {.window = 1})), 0, 0, 0), 1e-9);
}

/// The first warp of TV-L1 from no flow, by the paper's steps. Returns the flow and the iterations that it
/// took.
std::pair<Mat, int> first_warp(const Mat& earlier, const Mat& later, const TvL1Options& options) {
    const int width = earlier.width();
    const int height = earlier.height();
    struct Pixel {
        std::array<double, 3> g, u, p_x, p_y;
        double difference;
    };
    std::vector<Pixel> pixels;
    for (int i = 0; i < width * height; ++i) {
        const auto beside = [&](int dx, int dy) {
            return static_cast<double>(at(later, std::clamp(i % width + dx, 0, width - 1),
                                          std::clamp(i / width + dy, 0, height - 1)));
        };
        pixels.push_back(
            {{(beside(1, 0) - beside(-1, 0)) / 2, (beside(0, 1) - beside(0, -1)) / 2, options.lighting},
             {},
             {},
             {},
             beside(0, 0) - static_cast<double>(at(earlier, i % width, i / width))});
    }
    const double limit = options.data_weight * options.coupling;
    const double rate = options.time_step / options.coupling;
    int iterations = 0;
    for (double change = HUGE_VAL;
         iterations < options.iterations && std::sqrt(change / (width * height)) > options.tolerance;
         ++iterations) {
        change = 0;
        for (int i = 0; i < width * height; ++i) {
            auto& [g, u, p_x, p_y, difference] = pixels[i];
            const double residual = difference + g[0] * u[0] + g[1] * u[1] + g[2] * u[2];
            const double step = std::clamp(residual / (g[0] * g[0] + g[1] * g[1] + 1e-30), -limit, limit);
            for (int c = 0; c < 3; ++c) {
                const double divergence = p_x[c] - (i % width > 0 ? pixels[i - 1].p_x[c] : 0) + p_y[c] -
                                          (i >= width ? pixels[i - width].p_y[c] : 0);
                const double move = options.coupling * divergence - g[c] * step;
                u[c] += move;
                change += move * move;
            }
        }
        for (int i = 0; i < 3 * width * height; ++i) {
            const int c = i % 3;
            Pixel& own = pixels[i / 3];
            const double across = i / 3 % width + 1 < width ? pixels[i / 3 + 1].u[c] - own.u[c] : 0;
            const double down = i / 3 / width + 1 < height ? pixels[i / 3 + width].u[c] - own.u[c] : 0;
            own.p_x[c] = (own.p_x[c] + rate * across) / (1 + rate * std::hypot(across, down));
            own.p_y[c] = (own.p_y[c] + rate * down) / (1 + rate * std::hypot(across, down));
        }
    }
    return {make_image(earlier.size(), {Depth::f64, 2},
                       [&](int x, int y, int c) { return pixels[y * width + x].u[c]; }),
            iterations};
}

TEST_P(Flows, TvL1TakesThePapersStepsAndStopsOnTime) {
    constexpr Size size{61, 59};
    const Mat earlier = waves(size, Depth::f32);
    const Mat later = waves(size, Depth::f32, 0.7, -0.4);
    for (const auto& [tolerance, lighting] : {std::pair{0.0, 0.0}, {0.03, 0.0}, {0.05, 0.5}, {9.0, 0.0}}) {
        const TvL1Options options{.levels = 0,
                                  .warps = 1,
                                  .iterations = tolerance > 0 ? 30 : 7,
                                  .tolerance = tolerance,
                                  .lighting = lighting};
        const std::pair expected = first_warp(earlier, later, options);
        ASSERT_LT(expected.second, 30);
        EXPECT_TRUE(matches(
            get(tv_l1_flow(upload_view(earlier, 1), later, options)), size, {Depth::f32, 2},
            [&](int x, int y, int c) { return at(expected.first, x, y, c); },
            [](int, int, int) { return 1e-3; }))
            << tolerance;
    }
}

TEST_P(Flows, TvL1HasTheSameBitsOnEveryDevice) {
    for (const Size size : {Size{113, 3}, Size{2, 97}, Size{112, 48}}) {
        const Mat earlier = random_image(size, Depth::u8, 1);
        const Expr flow = tv_l1_flow(earlier, box_blur(earlier, {3, 3}),
                                     {.levels = 0, .warps = 2, .iterations = 18, .tolerance = 0.1});
        const Mat view = upload_view(get(fill(size, {Depth::f32, 2}, 0)), 1);
        eval({{view, flow}}, stream());
        EXPECT_TRUE(identical(get(view), download(flow, Stream(Device::cpu())))) << size.width;
    }
}

TEST_P(Flows, TvL1HasTheSameBitsWithMoreTilesThanBlocks) {
    const Mat earlier = random_image({1001, 603}, Depth::u8, 1);
    const Expr flow = tv_l1_flow(earlier, box_blur(earlier, {3, 3}),
                                 {.levels = 1, .warps = 2, .iterations = 40, .tolerance = 0.05});
    EXPECT_TRUE(identical(get(flow), download(flow, Stream(Device::cpu()))));
}

TEST_P(Flows, TvL1FindsAShiftAroundAHole) {
    constexpr Size size{48, 40};
    const Mat earlier = waves(size, Depth::f32);
    earlier.row<float>(20)[20] = NAN;
    const Mat later = upload(waves(size, Depth::f32, 1.6, -1.2));
    const Expr flow = tv_l1_flow(earlier, later, {.levels = 1, .scale = 0.6, .warps = 3, .iterations = 24});
    EXPECT_LT(worst_miss(get(flow), 10, 1.6, -1.2), 0.1);
    EXPECT_TRUE(identical(get(flow), download(flow, Stream(Device::cpu()))));
    const Expr guess = fill(size, {Depth::f32, 2}, {3, -2});
    EXPECT_LT(
        worst_miss(get(tv_l1_flow(earlier, later, {.levels = 1, .warps = 0, .guess = guess})), 0, 3, -2),
        1e-5);
    EXPECT_EQ(
        get(tv_l1_flow(fill({1, 1}, Depth::u8, 1), fill({1, 1}, Depth::u8, 9), {.warps = 1, .iterations = 5}))
            .size(),
        (Size{1, 1}));
}

TEST_P(Flows, PointsAreTracked) {
    constexpr Size size{120, 100};
    const Mat points = make_image({5, 3}, {Depth::f32, 2},
                                  [](int x, int y, int c) { return c == 0 ? 30.3 + 12 * x : 35 + 14.5 * y; });
    for (const auto& [type, window] : {std::pair{Type(Depth::u8), Size{21, 21}},
                                       {Type(Depth::u8, 3), Size{23, 16}},
                                       {Type(Depth::f64), Size{9, 13}}}) {
        const Tracked tracked =
            track_points(upload_view(waves(size, type), 2), waves(size, type, 7.3, -5.6), points, {window});
        EXPECT_LT(worst_miss(get(tracked.points - points), 0, 7.3, -5.6), 0.05) << to_string(type);
        EXPECT_EQ(number(mean(tracked.found)), 255);
        EXPECT_THAT(number(mean(tracked.error)), testing::AllOf(testing::Gt(0.01), testing::Lt(0.7)));
    }
    // Without a pyramid this is too far, but for the guess.
    const auto far = [&](const Expr& guess) {
        const Expr moved = track_points(waves(size, Depth::u8), waves(size, Depth::u8, 24, 0), points,
                                        {.levels = 0, .guess = guess})
                               .points;
        return worst_miss(get(moved - points), 0, 24, 0);
    };
    EXPECT_GT(far({}), 1);
    EXPECT_LT(far(points + Scalar{23, 1}), 0.02);
}

/// One step of Lucas and Kanade's method from no shift, by the paper's sums.
std::array<Real, 2> first_step(const Mat& earlier, const Mat& later, Real x, Real y, Size window) {
    const auto pixel = [](const Mat& image, int i, int j, int c) {
        const auto mirrored = [](int index, int last) {
            return index > last ? 2 * last - index : std::abs(index);
        };
        return at(image, mirrored(i, image.width() - 1), mirrored(j, image.height() - 1), c);
    };
    const auto slope = [&](int i, int j, int c, int dx, int dy) {
        Real sum = 0;
        if (i < 0 || j < 0 || i >= earlier.width() || j >= earlier.height()) return sum;
        for (const int aside : {-1, 0, 1}) {
            sum += (aside == 0 ? 10 : 3) * (pixel(earlier, i + aside * dy + dx, j + aside * dx + dy, c) -
                                            pixel(earlier, i + aside * dy - dx, j + aside * dx - dy, c));
        }
        return sum / 32;
    };
    Real xx = 0, xy = 0, yy = 0, pull_x = 0, pull_y = 0;
    for (int index = 0; index < window.area() * earlier.channels(); ++index) {
        const int c = index % earlier.channels();
        const int row = index / earlier.channels() / window.width;
        const Real u = x + index / earlier.channels() % window.width - (window.width - 1) / 2.0L;
        const Real v = y + row - (window.height - 1) / 2.0L;
        Real g_x = 0, g_y = 0, difference = 0;
        for (int tap = 0; tap < 4; ++tap) {
            const int i = static_cast<int>(std::floor(u)) + tap % 2;
            const int j = static_cast<int>(std::floor(v)) + tap / 2;
            const Real weight = (1 - std::abs(u - i)) * (1 - std::abs(v - j));
            g_x += weight * slope(i, j, c, 1, 0);
            g_y += weight * slope(i, j, c, 0, 1);
            difference += weight * (pixel(earlier, i, j, c) - pixel(later, i, j, c));
        }
        xx += g_x * g_x, xy += g_x * g_y, yy += g_y * g_y;
        pull_x += g_x * difference, pull_y += g_y * difference;
    }
    const Real determinant = xx * yy - xy * xy;
    return {(yy * pull_x - xy * pull_y) / determinant, (xx * pull_y - xy * pull_x) / determinant};
}

TEST_P(Flows, APointTakesThePapersStepUpToTheEdges) {
    constexpr Size size{45, 43};
    const Mat points = make_image({6, 5}, {Depth::f32, 2}, [](int x, int y, int c) {
        return c == 0 ? 1.25 + 8.25 * x : 1.5 + 9.875 * y;
    });
    for (const auto& [type, window] : {std::pair{Type(Depth::u8), Size{20, 17}},
                                       {Type(Depth::u8, 3), Size{15, 11}},
                                       {Type(Depth::f32), Size{9, 4}}}) {
        const Mat earlier = random_image(size, type, 1, 0, 255);
        const Mat later = get(earlier * 0.75 + random_image(size, type, 2, 0, 60));
        const Tracked tracked = track_points(upload_view(earlier, 1), upload(later), points, {window, 0, 1});
        const Size extent = window;
        EXPECT_TRUE(matches(
            get(tracked.points), points.size(), points.type(),
            [&](int x, int y, int c) {
                return at(points, x, y, c) +
                       first_step(earlier, later, at(points, x, y, 0), at(points, x, y, 1), extent)[c];
            },
            [](int, int, int) { return 1e-4; }))
            << to_string(type);
    }
}

TEST_P(Flows, PointsThatCannotBeTrackedAreLost) {
    const Mat frame = upload(waves({60, 50}, Depth::u8));
    const Mat points =
        make_image({Depth::f32, 2}, {-1, -1, 60, 9, not_a_number, 3, 1e30, -infinity, 0, 49, 25.5, 20});
    const auto found = [&](const Expr& earlier, const Expr& guess) {
        return get(track_points(earlier, earlier, points, {.guess = guess}).found);
    };
    const Mat none = make_image(Depth::u8, {0, 0, 0, 0, 0, 0});
    EXPECT_TRUE(identical(found(frame, {}), make_image(Depth::u8, {0, 0, 0, 0, 255, 255})));
    EXPECT_TRUE(identical(found(frame, points + 1e20), none));
    EXPECT_TRUE(identical(found(fill(frame.size(), Depth::u8, 77), {}), none));
    EXPECT_TRUE(identical(found(convert(coordinates(frame.size()).x, Depth::u8), {}), none));
    EXPECT_TRUE(identical(found(random_image(frame.size(), Depth::u8, 1, 100, 101), {}), none));
    EXPECT_TRUE(identical(found(fill({1, 1}, Depth::u8, 77), {}), none));
    EXPECT_EQ(get(track_points(frame, frame, Mat({0, 1}, {Depth::f32, 2})).points).size(), (Size{0, 1}));
}

TEST_P(Flows, EveryPixelIsTracked) {
    constexpr Size size{41, 33};
    const Mat earlier = upload(waves(size, Depth::f32));
    const Mat later = upload(waves(size, Depth::f32, -2.5, 1.25));
    const Mat flow = get(lucas_kanade_flow(earlier, later, {{11, 11}}));
    EXPECT_LT(worst_miss(flow, 9, -2.5, 1.25), 0.1);
    const Expr guess = fill(size, {Depth::f32, 2}, {6, -4});
    EXPECT_EQ(worst_miss(get(lucas_kanade_flow(earlier, later, {{11, 11}, 3, 0, guess})), 0, 6, -4), 0);
}

TEST_P(Flows, APixelIsTrackedAsAPointIs) {
    constexpr Size size{70, 19};
    const auto [x, y] = coordinates(size);
    const Expr points = merge({x, y});
    const Mat earlier = upload_view(waves(size, Depth::u8), 1);
    const Mat later = upload(waves(size, Depth::u8, 1.7, -0.6));
    for (const Size window : {Size{13, 13}, Size{6, 9}, Size{41, 40}, Size{43, 7}}) {
        // Floats have no limit on a point's texture. Rounding may add a last step, of up to 0.01.
        const LucasKanadeOptions options{.window = window, .levels = 0, .iterations = 2};
        const Expr moved =
            track_points(convert(earlier, Depth::f32), convert(later, Depth::f32), points, options).points -
            points;
        const Expr apart = absdiff(lucas_kanade_flow(earlier, later, options), moved);
        EXPECT_LT(number(norm(apart, Norm::inf)), 0.011) << to_string(window);
        EXPECT_LT(number(norm(apart, Norm::l1)) / size.area(), 1e-4) << to_string(window);
    }
    EXPECT_EQ(number(norm(lucas_kanade_flow(earlier, earlier), Norm::inf)), 0);
}

TEST_P(Flows, RefuseWhatDoesNotFit) {
    const Expr frame = fill({40, 40}, Depth::u8, 1);
    EXPECT_REFUSED(farneback_flow(frame, crop(frame, {0, 0, 9, 9})), "the frames differ");
    EXPECT_REFUSED(farneback_flow(frame, frame, {.scale = 1}), "the scale must be");
    EXPECT_REFUSED(farneback_flow(frame, frame, {.guess = frame}), "the guess must be 40x40 of 2 channels");
    EXPECT_REFUSED(tv_l1_flow(frame, frame, {.coupling = 0}), "the coupling must be");
    EXPECT_REFUSED(lucas_kanade_flow(frame, frame, {{2, 9}}), "sides must be 3 to 255");
    EXPECT_REFUSED(lucas_kanade_flow(frame, frame, {.iterations = 1 << 30}), "iterations must be 0 to 1000");
    EXPECT_REFUSED(track_points(frame, frame, frame), "points have 2 channels");
}

}  // namespace
}  // namespace pixfuse::test
