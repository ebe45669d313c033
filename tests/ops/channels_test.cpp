#include <cmath>

#include "support/backend_test.hpp"

namespace pixfuse::test {
namespace {

ON_EVERY_BACKEND_AND_DEPTH(Channels);

constexpr Size size{83, 3};

TEST_P(Channels, SplitAndMergeAreOneLaunchEach) {
    for (const int channels : {1, 2, 3, 4, 6, 10}) {
        const Mat host = hostile_image(size, {depth(), channels}, channels);
        const std::vector<Expr> parts = split(upload_view(host, channels % 3));
        std::vector<Mat> planes(channels);
        std::vector<Assignment> outputs;
        outputs.reserve(channels);
        for (int c = 0; c < channels; ++c) outputs.emplace_back(planes[c], parts[c]);
        EXPECT_EQ(cost_of([&] { eval(outputs, stream()); }).launches, 1);
        for (int c = 0; c < channels; ++c) {
            EXPECT_TRUE(
                matches(get(planes[c]), size, depth(), [&](int x, int y, int) { return at(host, x, y, c); }));
        }
        Mat merged;
        EXPECT_EQ(cost_of([&] {
                      merged = eval(merge(std::vector<Expr>(planes.begin(), planes.end())), stream());
                  }).launches,
                  1);
        EXPECT_TRUE(identical(get(merged), host));
    }
}

TEST_P(Channels, ReorderingInPlace) {
    for (const int channels : {3, 4, 12}) {
        const Mat host = hostile_image(size, {depth(), channels}, 1);
        Mat image = upload(host);
        eval({{image, merge({channel(image, 2, channels - 2), channel(image, 0, 2)})}}, stream());
        EXPECT_TRUE(matches(get(image), size, host.type(),
                            [&](int x, int y, int c) { return at(host, x, y, (c + 2) % channels); }));
    }
}

TEST_P(Channels, ReorderTakesAnyChannels) {
    const Mat host = hostile_image(size, {depth(), 4}, 1);
    const Mat image = upload_view(host, 1);
    const std::vector order{3, 0, 0, 2, 3};
    EXPECT_TRUE(matches(get(reorder_channels(image, order)), size, {depth(), 5},
                        [&](int x, int y, int c) { return at(host, x, y, order[c]); }));
    EXPECT_REFUSED(reorder_channels(image, {0, 4}), "has no channel 4");
    EXPECT_REFUSED(reorder_channels(image, {}), "channels, not 0");
}

TEST_P(Channels, MergeConvertsScalars) {
    const Mat host = hostile_image(size, {depth(), 3}, 2);
    EXPECT_TRUE(matches(get(merge({upload(host), 300.5})), size, {depth(), 4},
                        [&](int x, int y, int c) { return c < 3 ? at(host, x, y, c) : 300.5; }));
}

TEST_P(Channels, LeastAndGreatestChannel) {
    for (const int channels : {2, 3, 4, 5, 40}) {
        const Mat host = hostile_image(size, {depth(), channels}, 3);
        const auto fold = [&](Real (*better)(Real, Real)) {
            return [&host, channels, better](int x, int y, int) {
                Real best = not_a_number;
                for (int c = 0; c < channels; ++c) best = better(best, at(host, x, y, c));
                return best;
            };
        };
        EXPECT_TRUE(matches(get(channel_min(upload(host))), size, depth(), fold(std::fmin), either_zero));
        EXPECT_TRUE(matches(get(channel_max(upload(host))), size, depth(), fold(std::fmax), either_zero));
    }
}

TEST_P(Channels, InRangeUsesTheBoundsTrueValues) {
    for (const int channels : {1, 2, 3, 4, 9}) {
        const Mat host = random_image(size, {depth(), channels}, 4, -3, 120);
        std::vector<double> lower(channels, -300.0);
        std::vector<double> upper(channels, 1e6);
        lower.front() = 10.5;
        upper.back() = 99.9;
        const Expr inside = in_range(upload(host), Scalar(lower), Scalar(upper));
        EXPECT_TRUE(matches(get(inside), size, Depth::u8, [&](int x, int y, int) {
            return at(host, x, y, 0) >= 10.5 && at(host, x, y, channels - 1) <= 99.9 ? 255 : 0;
        }));
    }
}

TEST_P(Channels, FillAndMaskedCopy) {
    for (const int channels : {1, 3, 4, 7, 64}) {
        std::vector<double> values(channels);
        for (int c = 0; c < channels; ++c) values[c] = 100.5 * c - 0.5;
        const Type type(depth(), channels);
        Mat image = eval(fill(size, type, Scalar(values)), stream());
        const Mat source = hostile_image(size, type, 5);
        const Mat mask = random_mask(size, 6, channels == 3 ? 3 : 1);
        copy(upload(source), image, stream(), upload(mask));
        EXPECT_TRUE(matches(get(image), size, type, [&](int x, int y, int c) {
            return at(mask, x, y, c % mask.channels()) != 0 ? at(source, x, y, c) : values[c];
        }));
    }
}

TEST_P(Channels, InterleavedPolarFormsEqualPlanarOnes) {
    const Mat both = upload(random_image(size, {depth(), 2}, 7));
    const Mat a = eval(channel(both, 0), stream());
    const Mat b = eval(channel(both, 1), stream());
    EXPECT_TRUE(identical(get(magnitude(both)), get(magnitude(a, b))));
    EXPECT_TRUE(identical(get(magnitude_sqr(both)), get(magnitude_sqr(a, b))));
    for (const Angle unit : {Angle::radians, Angle::degrees}) {
        const Mat polar = get(merge({magnitude(a, b), phase(a, b, unit)}));
        const Polar planes = cart_to_polar(a, b, unit);
        EXPECT_TRUE(identical(get(cart_to_polar(both, unit)), polar));
        EXPECT_TRUE(identical(get(merge({planes.magnitude, planes.angle})), polar));
        EXPECT_TRUE(identical(get(phase(both, unit)), get(planes.angle)));
        const Cartesian xy = polar_to_cart(a, b, unit);
        EXPECT_TRUE(identical(get(polar_to_cart(both, unit)), get(merge({xy.x, xy.y}))));
    }
}

TEST_P(Channels, ProductOfSpectra) {
    // Small whole numbers make every product and sum exact.
    const auto whole = [](unsigned seed) {
        const Mat numbers = random_image(size, {Depth::s8, 2}, seed, -9, 9);
        return make_image(size, {depth(), 2}, [&](int x, int y, int c) { return at(numbers, x, y, c); });
    };
    const Mat a = whole(8);
    const Mat b = whole(9);
    for (const int sign : {1, -1}) {
        const Expr product =
            multiply_spectra(upload(a), upload(b), sign > 0 ? Conjugate::none : Conjugate::second, 0.25);
        const auto expected = [&](int x, int y, int c) {
            const Real turned = sign * at(b, x, y, 1);
            return (c == 0 ? at(a, x, y, 0) * at(b, x, y, 0) - at(a, x, y, 1) * turned
                           : at(a, x, y, 1) * at(b, x, y, 0) + at(a, x, y, 0) * turned) /
                   4;
        };
        EXPECT_TRUE(matches(get(product), size, a.type(), expected));
    }
}

TEST_P(Channels, BlendingWithAnAlphaPlane) {
    const Mat a = random_image(size, {depth(), 3}, 1, 0, 100);
    const Mat b = random_image(size, {depth(), 3}, 2, 0, 100);
    const Mat choice = random_mask(size, 3);
    const Expr alpha = select(upload(choice), convert(Expr(1), Depth::f32), 0);
    EXPECT_TRUE(matches(get(add_weighted(upload(a), alpha, upload(b), 1 - alpha)), size, a.type(),
                        [&](int x, int y, int c) { return at(at(choice, x, y) != 0 ? a : b, x, y, c); }));
}

ON_EVERY_BACKEND(ManyChannels);

TEST_P(ManyChannels, TheMostChannelsSplitAndMerge) {
    const Mat host = hostile_image({7, 3}, {Depth::u16, max_channels}, 1);
    const std::vector<Expr> parts = split(upload(host));
    std::vector<Mat> planes(max_channels);
    std::vector<Assignment> outputs;
    outputs.reserve(max_channels);
    for (int c = 0; c < max_channels; ++c) outputs.emplace_back(planes[c], parts[c]);
    eval(outputs, stream());
    EXPECT_TRUE(matches(get(merge(std::vector<Expr>(planes.rbegin(), planes.rend()))), host.size(),
                        host.type(),
                        [&](int x, int y, int c) { return at(host, x, y, max_channels - 1 - c); }));
}

TEST_P(ManyChannels, RepeatedMixingStaysSmall) {
    const Mat host = random_image({9, 2}, {Depth::s32, 16}, 2);
    Expr image = upload(host);
    for (int turn = 0; turn < 40; ++turn) image = merge({channel(image, 1, 15), channel(image, 0)}) + 1;
    EXPECT_TRUE(matches(get(image), host.size(), host.type(),
                        [&](int x, int y, int c) { return at(host, x, y, (c + 40) % 16) + 40; }));
}

ON_EVERY_BACKEND(LargeChannels);

// The CPU writes these past its cache.
TEST_P(LargeChannels, MergeUndoesSplit) {
    for (const Type type :
         {Type(Depth::u8, 3), Type(Depth::u16, 2), Type(Depth::f32, 4), Type(Depth::f64, 3)}) {
        const int height = static_cast<int>((6 << 20) / size_of(type) / 1001);
        const Mat image =
            eval(pad(random_image({1001, 7}, type, 1), {.bottom = height}, Border::wrap), stream());
        std::vector<Mat> stored(type.channels);
        std::vector<Assignment> parts;
        parts.reserve(stored.size());
        for (int c = 0; c < type.channels; ++c) parts.emplace_back(stored[c], channel(image, c));
        eval(parts, stream());
        const std::vector<Expr> planes(stored.begin(), stored.end());
        const Mat wider = eval(fill({1024, image.height()}, type, 5), stream());
        const Mat view = wider.view({0, 0, image.width(), image.height()});
        for (const Mat& merged : {eval(fill(image.size(), type, 5), stream()), view}) {
            eval({{merged, merge(planes)}}, stream());
            EXPECT_EQ(number(norm_diff(merged, image, Norm::inf)), 0) << to_string(type);
        }
        EXPECT_EQ(number(count_non_zero(wider.view({1001, 0, 23, image.height()}) != 5)), 0);
    }
}

}  // namespace
}  // namespace pixfuse::test
