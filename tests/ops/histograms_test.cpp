#include <algorithm>

#include "support/backend_test.hpp"

namespace pixfuse::test {
namespace {

ON_EVERY_BACKEND_AND_DEPTH(Counting);
ON_EVERY_BACKEND(Levels);

/// Of one channel, or with -1 of all. NaN is left out.
std::vector<Real> sorted_values(const Mat& x, const Mat& mask, int only = -1) {
    std::vector<Real> values;
    for (int i = 0; i < x.size().area() * x.channels(); ++i) {
        const int pixel = i / x.channels();
        const Real value = at(x, pixel % x.width(), pixel / x.width(), i % x.channels());
        const bool counts = mask.empty() || at(mask, pixel % x.width(), pixel / x.width()) != 0;
        if (counts && !std::isnan(value) && (only < 0 || only == i % x.channels())) values.push_back(value);
    }
    std::ranges::sort(values);
    return values;
}

TEST_P(Counting, BinsHoldTheirLowerLevelAndNotTheirUpper) {
    const Mat x = hostile_image({270, 35}, {depth(), 2}, 1);
    const Mat mask = random_mask(x.size(), 2);
    const std::array values{sorted_values(x, mask, 0), sorted_values(x, mask, 1)};
    const auto between = [&](const std::vector<Real>& levels) {
        return [&values, levels](int bin, int, int c) {
            return std::ranges::lower_bound(values[c], levels[bin + 1]) -
                   std::ranges::lower_bound(values[c], levels[bin]);
        };
    };
    const Type type(Depth::s32, 2);
    const Mat view = upload_view(x, 1);
    EXPECT_TRUE(
        matches(get(histogram_even(view, 4, -3, 7, mask)), {4, 1}, type, between({-3, -0.5, 2, 4.5, 7})));
    const std::vector<Real> levels{-infinity, -128, -1, 0, 0, 0.5, 127, 255, 256, 65535, 1e9};
    EXPECT_TRUE(matches(get(histogram_between(view, make_image(Depth::f64, levels), mask)), {10, 1}, type,
                        between(levels)));
    EXPECT_EQ(number(sum(histogram_even(Mat({0, 2}, depth()), 3, 0, 1))), 0);
    EXPECT_REFUSED(histogram_even(x, 4, 1, 1), "is empty");
    EXPECT_REFUSED(histogram_even(x, 0, 0, 1), "bins, not 0");
}

TEST_P(Counting, PercentilesAreExact) {
    for (const Mat& x : {hostile_image({270, 35}, {depth(), 2}, 3), random_image({8, 1}, depth(), 4)}) {
        for (const Mat& mask : {Mat(), random_mask(x.size(), 5)}) {
            const std::vector<Real> values = sorted_values(x, mask);
            for (const double percent : {0.0, 31.25, 50.0, 100.0}) {
                const Real place = percent / 100 * static_cast<double>(values.size() - 1);
                const Real lower = values[static_cast<std::size_t>(place)];
                const Real upper = values[static_cast<std::size_t>(std::ceil(place))];
                const Real expected =
                    lower == upper ? lower : lower + (upper - lower) * (place - std::floor(place));
                EXPECT_DOUBLE_EQ(number(percentile(x, percent, mask.empty() ? Expr() : mask)),
                                 static_cast<double>(expected))
                    << percent;
            }
        }
    }
    const Mat x = random_image({9, 2}, depth(), 1);
    EXPECT_EQ(number(percentile(x, 50, fill(x.size(), Depth::u8, 0))), 0);
    EXPECT_REFUSED(percentile(x, 101), "must be 0 to 100");
}

TEST_P(Levels, SixteenBitsHaveCountsALevelAndTables) {
    const Mat noise = random_image({300, 40}, Depth::u16, 1, 0, 9000);
    const Mat x = make_image(noise.size(), Depth::u16,
                             [&](int i, int j, int) { return at(noise, i, j) + (i < 90 ? 56535 : 7); });
    const std::vector<Real> values = sorted_values(x, {});
    EXPECT_TRUE(matches(get(histogram(x)), {65536, 1}, Depth::f64,
                        [&](int v, int, int) { return std::ranges::equal_range(values, v).size(); }));
    EXPECT_EQ(number(otsu_level(x)), values[210 * 40 - 1]);
    EXPECT_EQ(number(otsu_level(fill({5, 5}, Depth::u16, 300))), 0);

    const Mat palette = random_image({1, 65536}, {Depth::u8, 3}, 2, 0, 255);
    EXPECT_TRUE(matches(get(lookup(x, palette)), x.size(), palette.type(), [&](int i, int j, int c) {
        return at(palette, 0, static_cast<int>(at(x, i, j)), c);
    }));
    const Mat pairs = hostile_image({33, 4}, {Depth::s16, 2}, 3);
    const Mat table = random_image({65536, 1}, {Depth::f64, 2}, 4);
    EXPECT_TRUE(matches(get(lookup(pairs, table)), pairs.size(), table.type(), [&](int i, int j, int c) {
        return at(table, static_cast<int>(to_bits(Depth::s16, at(pairs, i, j, c))), 0, c);
    }));

    const auto first = static_cast<Real>(std::ranges::count(values, values[0]));
    EXPECT_TRUE(matches(
        get(equalize(x)), x.size(), Depth::u16,
        [&](int i, int j, int) {
            return (std::ranges::upper_bound(values, at(x, i, j)) - values.begin() - first) * 65535 /
                   (values.size() - first);
        },
        [](int, int, int) { return 0.5001; }));
}

TEST_P(Levels, BytesAreEqualizedByTheirRanks) {
    const Mat x = random_image({301, 70}, Depth::u8, 1, 40, 180);
    const std::vector<Real> values = sorted_values(x, {});
    const auto first = static_cast<Real>(std::ranges::count(values, values[0]));
    EXPECT_TRUE(matches(
        get(equalize(upload(x))), x.size(), Depth::u8,
        [&](int i, int j, int) {
            return (std::ranges::upper_bound(values, at(x, i, j)) - values.begin() - first) * 255 /
                   (values.size() - first);
        },
        [](int, int, int) { return 0.5001; }));
    const Expr flat = fill({9, 5}, Depth::u8, 77);
    EXPECT_TRUE(identical(get(equalize(flat)), get(flat)));
}

/// Zuiderveld's table for the tile that starts at `left` and `top`.
std::vector<Real> tile_table(const Mat& x, int left, int top, int side, int limit) {
    const int bins = x.depth() == Depth::u8 ? 256 : 65536;
    std::vector<int> counts(bins);
    for (int i = 0; i < side * side; ++i) ++counts[static_cast<int>(at(x, left + i % side, top + i / side))];
    int excess = 0;
    for (int& count : counts) {
        excess += std::max(count - limit, 0);
        count = std::min(count, limit);
    }
    for (int i = 0; i < excess % bins; ++i) ++counts[static_cast<std::size_t>(i) * (bins / (excess % bins))];
    std::vector<Real> table;
    int running = 0;
    for (const int count : counts) {
        running += count + excess / bins;
        table.push_back(stored_as(x.depth(), running * (bins - 1.0L) / (side * side)));
    }
    return table;
}

auto clahe_of(const Mat& x, int side, int limit) {
    const int columns = x.width() / side;
    const int rows = x.height() / side;
    std::vector<std::vector<Real>> tables(static_cast<std::size_t>(columns) * rows);
    for (int tile = 0; tile < columns * rows; ++tile)
        tables[tile] = tile_table(x, tile % columns * side, tile / columns * side, side, limit);
    return [=](int i, int j, int) {
        const Real across = std::clamp<Real>(1.0L * i / side - 0.5, 0, columns - 1);
        const Real down = std::clamp<Real>(1.0L * j / side - 0.5, 0, rows - 1);
        Real blend = 0;
        for (int tile = 0; tile < columns * rows; ++tile) {
            const int row = tile / columns;
            blend += tables[tile][static_cast<int>(at(x, i, j))] *
                     std::max<Real>(1 - std::abs(across - tile % columns), 0) *
                     std::max<Real>(1 - std::abs(down - row), 0);
        }
        return stored_as(x.depth(), blend);
    };
}

TEST_P(Levels, ClaheBlendsTheTablesOfItsTiles) {
    // On a GPU the largest tile takes several blocks, and the smallest is narrower than a thread's share.
    for (const auto& [side, tiles] : {std::pair{64, Size{3, 2}}, {128, Size{1, 2}}, {8, Size{7, 3}}}) {
        const Mat noise = random_image({tiles.width * side, tiles.height * side}, Depth::u8, 1, 0, 20);
        const Mat x = make_image(noise.size(), Depth::u8,
                                 [&](int i, int j, int) { return at(noise, i, j) + (i + j) / 2.0; });
        const auto expected = clahe_of(x, side, std::max(3 * side * side / 256, 1));
        for (const Mat& placed : {upload_view(x, 1), upload(x)})
            EXPECT_TRUE(matches(get(clahe(placed, 3, tiles)), x.size(), Depth::u8, expected)) << side;
    }
    const Mat wide = random_image({16, 16}, Depth::u16, 2, 30000, 30040);
    EXPECT_TRUE(matches(get(clahe(wide, 2500, {2, 2})), wide.size(), Depth::u16, clahe_of(wide, 8, 2)));
    const Expr x = fill({9, 9}, Depth::u8, 1);
    EXPECT_REFUSED(clahe(x, 3, {0, 2}), "tiles each way");
    EXPECT_REFUSED(clahe(convert(x, Depth::f32)), "8UC1 or 16UC1");
}

TEST_P(Levels, AnAdaptiveThresholdTakesAnyOffset) {
    for (const Depth depth : {Depth::u8, Depth::s8, Depth::u16}) {
        const Mat x = random_image({70, 33}, depth, 1, -128, 255);
        const Mat mean = get(box_blur(x, {5, 5}, {.border = Border::replicate}));
        for (const double offset : {-300.0, -40.0, -2.5, 0.0, 0.5, 1.0, 40.0, 300.0}) {
            const auto passes = [&](int i, int j, int) {
                return at(x, i, j) > at(mean, i, j) - offset ? 255 : 0;
            };
            EXPECT_TRUE(matches(get(adaptive_threshold(x, 5, offset)), x.size(), Depth::u8, passes))
                << to_string(depth) << " less " << offset;
        }
    }
}

}  // namespace
}  // namespace pixfuse::test
