#include <cmath>

#include "support/backend_test.hpp"

namespace pixfuse::test {
namespace {

ON_EVERY_BACKEND(Networks);

/// He, Gkioxari, Dollar and Girshick's RoIAlign, for one sample.
Real aligned_sample(const Mat& image, Real x, Real y, int c, Real outside) {
    if (!(x >= -1 && x <= image.width() && y >= -1 && y <= image.height())) return outside;
    x = std::clamp<Real>(x, 0, image.width() - 1);
    y = std::clamp<Real>(y, 0, image.height() - 1);
    Real sum = 0;
    for (int j = 0; j < image.height(); ++j) {
        for (int i = 0; i < image.width(); ++i)
            sum += std::max<Real>(1 - std::abs(x - i), 0) * std::max<Real>(1 - std::abs(y - j), 0) *
                   at(image, i, j, c);
    }
    return sum;
}

TEST_P(Networks, CropsAreRoiAligns) {
    const Mat frame = random_image({23, 17}, {Depth::u8, 3}, 1, 0, 255);
    // Inside, fractional, over two edges, mirrored, without an area, far away, and not a box at all.
    const Mat boxes =
        make_image(Depth::f32, {0,   0, 23, 17, 2.3, 4.1, 9.9, 8.2, -6.2, 10.1, 7.1,          25.3, 12.2, 9,
                                3.1, 2, 5,  5,  5,   5,   1e9, 0,   2e9,  4,    not_a_number, 0,    4,    4},
                   7);
    const Size size{6, 5};
    for (const int samples : {1, 2}) {
        Mat crops;
        const Mat on_device = upload(frame);
        const Expr value = crop_boxes(on_device, upload_view(boxes, 1), size,
                                      {.samples = samples, .outside = 7, .depth = Depth::f32});
        EXPECT_EQ(cost_of([&] { crops = eval(value, stream()); }).launches, 1);
        crops = get(crops);
        ASSERT_EQ(crops.items(), 7);
        for (int i = 0; i < 7; ++i) {
            const auto along = [&](int axis, Real place, int length) {
                return at(boxes, axis, i) + (at(boxes, 2 + axis, i) - at(boxes, axis, i)) * place / length -
                       0.5;
            };
            const auto expected = [&](int x, int y, int c) {
                Real sum = 0;
                for (int down = 0; down < samples; ++down) {
                    for (int across = 0; across < samples; ++across) {
                        sum += aligned_sample(frame, along(0, x + (across + 0.5L) / samples, size.width),
                                              along(1, y + (down + 0.5L) / samples, size.height), c, 7);
                    }
                }
                return sum / (samples * samples);
            };
            EXPECT_TRUE(
                matches(crops.item(i), size, {Depth::f32, 3}, expected, [](int, int, int) { return 2e-3; }))
                << "box " << i;
        }
    }
}

TEST_P(Networks, AWholeBoxIsAnExactCrop) {
    const Mat frame = random_image({40, 30}, {Depth::u16, 2}, 1, 0, 60000);
    const Mat box = make_image(Depth::s32, {3, 4, 19, 12});
    EXPECT_TRUE(identical(get(crop_boxes(frame, box, {16, 8})), frame.view({3, 4, 16, 8})));
}

TEST_P(Networks, ACountOnTheDeviceLeavesTheLaterItemsEmpty) {
    const Mat frame = upload(make_image({9, 9}, Depth::u8, [](int, int, int) { return 50; }));
    const Mat boxes = upload(make_image({4, 3}, Depth::s16, [](int x, int, int) { return x < 2 ? 1 : 6; }));
    for (const int count : {0, 2, 5}) {
        const Expr found = as_scalar(upload(make_image(Depth::s32, {static_cast<Real>(count)})));
        const Mat means = get(mean(crop_boxes(frame, boxes, {4, 4}, {.count = found})));
        for (int i = 0; i < 3; ++i) EXPECT_EQ(at(means.item(i), 0, 0), i < count ? 50 : 0);
    }
    const Mat none = get(crop_boxes(frame, boxes.view({0, 0, 4, 0}), {4, 5}) + 1);
    EXPECT_EQ(none.items(), 0);
    EXPECT_EQ(none.size(), (Size{4, 5}));
}

TEST_P(Networks, EachItemHasItsWarp) {
    const Mat frame = random_image({31, 22}, {Depth::f32, 2}, 1, 0, 1);
    const std::vector<Real> numbers{0.9, 0.2, 1, -0.1, 1.1, 2, 0.001, 0.002, 1, 0, 1, 3, 1, 0, -2, 0, 0, 2};
    for (const int length : {6, 9}) {
        const Mat rows = make_image(Depth::f64, numbers, 2).view({0, 0, length, 2});
        for (const bool inverse : {false, true}) {
            const Mat warped = get(warp_items(frame, upload(rows), {20, 25}, inverse));
            for (int i = 0; i < 2; ++i) {
                const Matrix matrix({3, length / 3}, {rows.row<double>(i), rows.row<double>(i) + length});
                const Mat alone =
                    get((length == 6 ? warp_affine : warp_perspective)(frame, matrix, {20, 25}, inverse, {}));
                EXPECT_TRUE(matches(
                    warped.item(i), {20, 25}, frame.type(),
                    [&](int x, int y, int c) { return at(alone, x, y, c); },
                    [](int, int, int) { return 2e-5; }));
            }
        }
    }
    const Mat singular = make_image(Depth::f32, {1, 2, 0, 2, 4, 0});
    EXPECT_TRUE(matches(get(warp_items(frame, singular, {5, 5}, false, {.border_value = 9})), {5, 5},
                        frame.type(), [](int, int, int) { return 9; }));
}

TEST_P(Networks, ALetterboxKeepsProportions) {
    EXPECT_EQ(letterbox_rect({1920, 1080}, {640, 640}), (Rect{0, 140, 640, 360}));
    EXPECT_EQ(letterbox_rect({100, 333}, {64, 64}), (Rect{22, 0, 19, 64}));
    EXPECT_EQ(letterbox_rect({5000, 1}, {8, 8}), (Rect{0, 3, 8, 1}));
    const Mat frame = upload(random_image({40, 20}, {Depth::u8, 3}, 1));
    const Mat fitted = get(resize(frame, {16, 8}));
    Mat boxed;
    EXPECT_EQ(cost_of([&] { boxed = eval(letterbox(frame, {16, 13}, {1, 2, 3}), stream()); }).launches, 1);
    EXPECT_TRUE(matches(get(boxed), {16, 13}, frame.type(), [&](int x, int y, int c) {
        return y >= 2 && y < 10 ? at(fitted, x, y - 2, c) : c + 1;
    }));
}

TEST_P(Networks, AClassifiersInputIsOneLaunch) {
    const Mat photo = upload(random_image({100, 75}, {Depth::u8, 3}, 1, 0, 255));
    const Expr small = resize(photo, {43, 32}, Interpolation::linear, true);
    const auto normalised = [](const Expr& x) {
        return convert(crop(x, {7, 2, 28, 28}), Depth::f16, {0.017, 0.018, 0.019}, -2);
    };
    const Mat input =
        Mat::batch(1, {28, 28}, {Depth::f16, 3}, pixfuse::Channels::planar, Memory::device, device());
    EXPECT_EQ(cost_of([&] { copy(normalised(small), input, stream()); }).launches, 1);
    EXPECT_TRUE(identical(get(input), get(normalised(get(small)))));
}

TEST_P(Networks, AnOverlayColoursOnlyItsLabels) {
    const Mat frame = make_image({6, 1}, {Depth::u8, 3}, [](int, int, int c) { return 100 + 10 * c; });
    const Mat palette = make_image(Depth::u8, {9, 9, 9, 200, 10, 120, 0, 0, 0}, 3);
    const Mat labels = make_image(Depth::s32, {0, 1, 2, 3, -1, 1 << 30});
    EXPECT_TRUE(identical(get(overlay(frame, labels, palette, 0.25)),
                          make_image({Depth::u8, 3}, {100, 110, 120, 125, 85, 120, 75, 82, 90, 100, 110, 120,
                                                      100, 110, 120, 100, 110, 120})));
    EXPECT_TRUE(identical(get(crop(overlay(frame, labels, palette, 1, -1), {0, 0, 2, 1})),
                          make_image({Depth::u8, 3}, {9, 9, 9, 200, 10, 120})));
}

TEST_P(Networks, BadArgumentsAreRefused) {
    const Mat frame({8, 8}, {Depth::u8, 3});
    const Mat rows({5, 2}, Depth::f32);
    EXPECT_REFUSED(crop_boxes(frame, rows, {2, 2}), "a box is a row of 4 numbers, not of 5");
    EXPECT_REFUSED(crop_boxes(repeat_items(frame, 3), rows.view({0, 0, 4, 2}), {2, 2}),
                   "crop_boxes: counts of items differ (3 and 2)");
    EXPECT_REFUSED(crop_boxes(frame, rows.view({0, 0, 4, 2}), {2, 2}, {.samples = 0}),
                   "the samples must be 1 to 4");
    EXPECT_REFUSED(crop_boxes(Mat(), rows.view({0, 0, 4, 2}), {2, 2}), "an empty image");
    EXPECT_REFUSED(warp_items(frame, rows, {2, 2}), "a row of 6 or 9 numbers, not of 5");
    EXPECT_REFUSED(letterbox(frame, {0, 4}), "letterbox: 8x8 can't be fitted into 0x4");
    EXPECT_REFUSED(overlay(frame, channel(frame, 0), rows), "the image's 3 channel(s), not 5");
    EXPECT_REFUSED(overlay(frame, fill({8, 8}, Depth::f32, 0), rows), "the labels must be integers");
}

ON_EVERY_BACKEND_AND_DEPTH(Argmax);

TEST_P(Argmax, TheFirstOfTheGreatestChannelsWins) {
    const Size size{37, 3};
    for (const int channels : {1, 3, depth() == Depth::f32 ? 70 : 9}) {
        const Mat scores = hostile_image(size, {depth(), channels}, channels);
        const auto expected = [&](int x, int y, int) {
            const auto score = [&](int c) {
                return std::isnan(at(scores, x, y, c)) ? -infinity : at(scores, x, y, c);
            };
            int best = 0;
            for (int c = 1; c < channels; ++c) best = score(c) > score(best) ? c : best;
            return best;
        };
        const Mat planar = Mat::batch(1, size, scores.type(), pixfuse::Channels::planar);
        copy(scores, planar, Stream(Device::cpu()));
        EXPECT_TRUE(matches(get(channel_argmax(scores)), size, Depth::s32, expected));
        EXPECT_TRUE(matches(get(channel_argmax(planar)), size, Depth::s32, expected));
    }
}

}  // namespace
}  // namespace pixfuse::test
