#include <algorithm>
#include <cmath>
#include <numeric>

#include "support/backend_test.hpp"
#include "support/neighbourhoods.hpp"

// Medians and bilateral filters, against their definitions.
namespace pixfuse::test {
namespace {

ON_EVERY_BACKEND_AND_DEPTH(EdgeKeeping);
ON_EVERY_BACKEND(EdgeKeepingRules);

/// NaN is above all numbers, and -0 below +0.
Pixels median_of(const Mat& host, int side, Border border) {
    using Cell = std::tuple<bool, double, bool>;
    const int width = host.size().width + side - 1;
    const Pixels image = bordered(host, border);
    std::vector<Cell> padded;
    for (int y = 0; y < host.size().height + side - 1; ++y) {
        for (int e = 0; e < width * host.channels(); ++e) {
            const auto value =
                static_cast<double>(image(e / host.channels() - side / 2, y - side / 2, e % host.channels()));
            padded.push_back(std::isnan(value) ? Cell{true, 0, true}
                                               : Cell{false, value, !std::signbit(value)});
        }
    }
    return [=, channels = host.channels()](int x, int y, int c) -> Real {
        std::vector<Cell> cells(static_cast<std::size_t>(side) * side);
        for (int cell = 0; cell < side * side; ++cell)
            cells[cell] = padded[((y + cell / side) * width + x + cell % side) * channels + c];
        const auto middle = cells.begin() + side * side / 2;
        std::ranges::nth_element(cells, middle);
        return std::get<0>(*middle) ? not_a_number : std::get<1>(*middle);
    };
}

TEST_P(EdgeKeeping, AMedianIsTheMiddleOfItsSortedSquare) {
    for (const int side : {3, 5, 7, 17}) {
        const Border border = border_for(depth(), side);
        for (const Size size : {Size{2, 1}, Size{35, side < 17 ? 8 : 2}}) {
            const Mat host =
                hostile_image(size, {depth(), channels_for(depth(), side < 17 ? side / 2 - 1 : 0)}, side);
            ASSERT_TRUE(matches(get(median_blur(upload_view(host, 1), side, border)), size, host.type(),
                                median_of(host, side, border)))
                << side;
        }
    }
}

TEST_P(EdgeKeeping, ABilateralFilterWeighsByDistanceAndDifference) {
    for (const int radius : {2, 4}) {
        const Border border = border_for(depth(), radius);
        for (const Size size : {Size{2, 1}, Size{43, 11}}) {
            const Mat host =
                random_image(size, {depth(), 1 + (static_cast<int>(depth()) + radius) % 4}, 1, 0, 120);
            const auto mean = [&, image = bordered(host, border)](int x, int y, int channel) {
                Real sum = 0;
                Real weights = 0;
                for (int j = -radius; j <= radius; ++j) {
                    for (int i = -radius; i <= radius; ++i) {
                        if (i * i + j * j > radius * radius) continue;
                        Real apart = 0;
                        for (int c = 0; c < host.channels(); ++c)
                            apart += std::abs(image(x + i, y + j, c) - image(x, y, c));
                        const Real weight =
                            std::exp(-(i * i + j * j) / (2 * 9.0L) - apart * apart / (2 * 1600));
                        weights += weight;
                        sum += weight * image(x + i, y + j, channel);
                    }
                }
                return sum / weights;
            };
            // The weights are always in 32F.
            const auto tolerance = [&](int, int, int) { return rounding(depth(), 120)(0, 0, 0) + 1e-4L; };
            ASSERT_TRUE(matches(get(bilateral_filter(upload_view(host, 1), 2 * radius + 1, 40, 3, border)),
                                size, host.type(), mean, tolerance));
        }
    }
}

TEST_P(EdgeKeepingRules, WideMediansOfBytesSlideOverEveryBorder) {
    for (int turn = 0; const int side : {7, 9, 15, 21, 35, 37, 101, 255}) {
        const Border border = static_cast<Border>(++turn % 5);
        const Type type(turn % 3 == 0 ? Depth::s8 : Depth::u8, side < 30 ? 1 + turn % 3 : 1);
        const Size size = side == 15   ? Size{530, 3}
                          : side == 21 ? Size{3, 140}
                                       : Size{37, side < 99 ? 23 : 3};
        // Flat parts fill one count, and steps move the median far.
        const Mat noise = random_image(size, type, side, -128, 255);
        const Mat host = make_image(size, type, [&](int x, int y, int c) {
            return x > 20 && x < 33 ? 127 * (y / 2 % 2) : at(noise, x, y, c);
        });
        const auto middle = [&, image = bordered(host, border)](int x, int y, int c) {
            std::array<int, 384> counts{};
            for (int cell = 0; cell < side * side; ++cell)
                ++counts[128 +
                         static_cast<int>(image(x + cell % side - side / 2, y + cell / side - side / 2, c))];
            std::partial_sum(counts.begin(), counts.end(), counts.begin());
            const auto bin = std::ranges::upper_bound(counts, side * side / 2) - counts.begin();
            return static_cast<Real>(bin - 128);
        };
        EXPECT_TRUE(matches(get(median_blur(upload_view(host, 1), side, border)), size, type, middle))
            << side;
    }
}

TEST_P(EdgeKeepingRules, WideMediansHaveNoSeamsInAnyDepth) {
    struct Case {
        Type type;
        int side;
        Size size;
    };
    int turn = 0;
    for (const auto& [type, side, size] :
         {Case{Depth::s16, 9, {125, 35}}, Case{Depth::f32, 7, {127, 18}}, Case{Depth::u16, 11, {5, 34}},
          Case{{Depth::u16, 2}, 13, {70, 67}}, Case{Depth::f32, 15, {131, 5}}, Case{Depth::f64, 11, {3, 70}},
          Case{Depth::s32, 37, {99, 3}}, Case{Depth::s16, 255, {6, 3}}}) {
        const auto border = static_cast<Border>(turn++ % 5);
        // Flat parts fill several bins with one value, and steps move the median far.
        const Mat noise = hostile_image(size, type, side);
        const Mat host = make_image(size, type, [&](int x, int y, int c) {
            return x > 20 && x < 43 ? 1000 * (y / 2 % 2) : at(noise, x, y, c);
        });
        EXPECT_TRUE(matches(get(median_blur(upload_view(host, 1), side, border)), size, type,
                            median_of(host, side, border)))
            << side;
    }
}

TEST_P(EdgeKeepingRules, ABilateralFilterOfBytesIsOneOfFloatsRounded) {
    for (int turn = 0; turn < 6; ++turn) {
        const int channels = 1 + turn % 4;
        const Mat host =
            random_image({43, 7}, {channels == 2 ? Depth::s8 : Depth::u8, channels}, 1, -128, 255);
        const int diameter = std::array{65, 3, 9, 15, 5, 7}[turn];
        const double sigma = std::array{25.0, 50.0, 30.0, 100.0, 1e30, 1e-30}[turn];
        const auto smoothed = [&](const Expr& x) { return bilateral_filter(x, diameter, sigma, 6); };
        const Mat result = get(smoothed(upload_view(host, 1)));
        EXPECT_TRUE(identical(result, download(smoothed(host), Stream(Device::cpu())))) << turn;
        const Mat floats = download(smoothed(convert(host, Depth::f32)), Stream(Device::cpu()));
        EXPECT_TRUE(matches(
            result, host.size(), host.type(), [&](int x, int y, int c) { return at(floats, x, y, c); },
            rounding(host.depth(), 255)))
            << turn;
    }
}

// Their far cells weigh nearly as much as the centre, so the totals are as great as they get.
TEST_P(EdgeKeepingRules, TheWidestBilateralFiltersOfBytesAreTheCpus) {
    for (const auto& [type, diameter] :
         {std::pair{Type(Depth::u8, 3), 67}, {Type(Depth::s8), max_window_side}}) {
        const Mat host = random_image({19, 2}, type, 1, -128, 255);
        const auto smoothed = [side = diameter](const Expr& x) {
            return bilateral_filter(x, side, 300, 200);
        };
        EXPECT_TRUE(identical(get(smoothed(upload(host))), download(smoothed(host), Stream(Device::cpu()))))
            << diameter;
    }
}

TEST_P(EdgeKeepingRules, ANaNStaysWhereItIsInABilateralFilter) {
    const auto hole = [](int x, int y, int) {
        return x == 4 && y == 2 ? not_a_number : x == 1 ? infinity : 5;
    };
    EXPECT_TRUE(matches(get(bilateral_filter(make_image({20, 5}, Depth::f32, hole), 5, 10, 2)), {20, 5},
                        Depth::f32, hole));
}

TEST_P(EdgeKeepingRules, ABilateralFiltersRimMeetsItsInside) {
    int turn = 0;
    for (const auto& [channels, diameter] : {std::pair{3, 5}, {1, 9}}) {
        for (const Size size : {Size{31, 4}, Size{24, 9}, Size{32, 5}, Size{88, 19}, Size{301, 10}}) {
            const Mat host = random_image(size, {Depth::u8, channels}, ++turn, 0, 255);
            const auto smoothed = [&, side = diameter](const Expr& x) {
                return bilateral_filter(x, side, 40, 3, static_cast<Border>(turn % 5));
            };
            const Mat expected = download(smoothed(host), Stream(Device::cpu()));
            const Mat view = upload_view(host, 1);
            eval({{view, smoothed(upload(host))}}, stream());
            EXPECT_TRUE(identical(get(view), expected)) << to_string(size);
            EXPECT_TRUE(identical(get(smoothed(upload(host))), expected)) << to_string(size);
        }
    }
}

}  // namespace
}  // namespace pixfuse::test
