#include <algorithm>
#include <bit>
#include <cmath>

#include "support/backend_test.hpp"

namespace pixfuse::test {
namespace {

ON_EVERY_BACKEND(Keypoints);
ON_EVERY_BACKEND(NearestRows);

/// The highest threshold that the pixel passes, or -1.
int fast_score(const Mat& image, int x, int y) {
    if (std::min({x, y, image.width() - 1 - x, image.height() - 1 - y}) < 3) return -1;
    int best = 0;
    std::vector<int> circle;
    for (int i = 0; i < 16; ++i) {
        const double angle = i * std::atan(1) / 2;
        circle.push_back(static_cast<int>(at(image, x + static_cast<int>(std::lrint(3.2 * std::cos(angle))),
                                             y + static_cast<int>(std::lrint(3.2 * std::sin(angle)))) -
                                          at(image, x, y)));
    }
    for (int start = 0; start < 16; ++start) {
        std::rotate(circle.begin(), circle.begin() + 1, circle.end());
        const auto [low, high] = std::minmax_element(circle.begin(), circle.begin() + 9);
        best = std::max({best, *low, -*high});
    }
    return best - 1;
}

/// x, y and score, the strongest first.
std::vector<std::array<Real, 3>> strongest_arcs(const Mat& image, const Mat& mask, int threshold,
                                                bool peaks_only) {
    const Mat scores =
        make_image(image.size(), Depth::s32, [&](int x, int y, int) { return fast_score(image, x, y); });
    std::vector<std::array<Real, 3>> corners;
    for (int i = 0; i < image.size().area(); ++i) {
        const int x = i % image.width();
        const int y = i / image.width();
        bool counts = at(scores, x, y) >= threshold && at(mask, x, y) != 0;
        for (int n = 0; counts && peaks_only && n < 9; ++n)
            counts = n == 4 || at(scores, x, y) > std::max(at(scores, x + n % 3 - 1, y + n / 3 - 1), 0.0L);
        if (counts) corners.push_back({Real(x), Real(y), at(scores, x, y)});
    }
    std::stable_sort(corners.begin(), corners.end(), [](auto a, auto b) { return a[2] > b[2]; });
    return corners;
}

TEST_P(Keypoints, FastListsTheStrongestArcs) {
    struct Row {
        Size size;
        int brightest;
        int threshold;
        int capacity;
        bool peaks_only;
    };
    for (const Row& row : {Row{{41, 27}, 255, 12, 60, true}, Row{{41, 27}, 255, 12, 60, false},
                           Row{{271, 37}, 3, 0, 2000, true}, Row{{133, 67}, 255, 0, 4000, false},
                           Row{{132, 36}, 255, 130, 99, true}}) {
        const Mat image = random_image(row.size, Depth::u8, 1, 0, row.brightest);
        const Mat mask = random_mask(row.size, 2);
        const auto expected = strongest_arcs(image, mask, row.threshold, row.peaks_only);
        ASSERT_FALSE(expected.empty());
        const auto [entries, count] =
            fast_corners(upload_view(image, 1), row.threshold, row.capacity, row.peaks_only, mask);
        EXPECT_EQ(number(count), expected.size());
        EXPECT_TRUE(matches(get(entries), {1, row.capacity}, {Depth::s32, 3}, [&](int, int y, int c) {
            return y < std::ssize(expected) ? expected[y][c] : -1;
        })) << to_string(row.size);
    }
    EXPECT_EQ(number(fast_corners(random_image({6, 20}, Depth::u8, 1, 0, 255)).count), 0);
}

TEST_P(Keypoints, FastFindsAnArcOfAnyStartJustAboveItsThreshold) {
    for (const int contrast : {13, -13}) {
        for (int start = 0; start < 16; ++start) {
            const Mat image = make_image({7, 7}, Depth::u8, [&](int x, int y, int) {
                const auto step = static_cast<int>(std::lrint(std::atan2(y - 3, x - 3) * 2 / std::atan(1)));
                const bool is_on_circle = std::abs(std::hypot(x - 3, y - 3) - 3) < 0.2;
                return 100 + (is_on_circle && (step + 32 - start) % 16 < 9 ? contrast : 0);
            });
            ASSERT_EQ(fast_score(image, 3, 3), 12);
            EXPECT_EQ(number(fast_corners(image, 12, 4).count), 1) << contrast << " from " << start;
            EXPECT_EQ(number(fast_corners(image, 13, 4).count), 0) << contrast << " from " << start;
        }
    }
}

Mat blocky_scene(Size size) {
    const Expr cells = resize(random_image({size.width / 5, size.height / 5}, Depth::u8, 3, 0, 255), size,
                              Interpolation::nearest);
    return download(gaussian_blur(cells + random_image(size, Depth::u8, 4, 0, 20), {3, 3}, 0),
                    Stream(Device::cpu()));
}

TEST_P(Keypoints, OrbMeasuresItsCorners) {
    const Mat image = blocky_scene({70, 60});
    const Features features =
        orb_features(upload_view(image, 1), {}, {.capacity = 12, .levels = 1, .margin = 16});
    const Mat keypoints = get(features.keypoints);
    const Mat harris = get(harris_response(image, 7));
    ASSERT_EQ(number(features.count), 12);
    constexpr std::array half_widths{15, 15, 15, 15, 14, 14, 14, 13, 13, 12, 11, 10, 9, 8, 6, 3};
    for (int i = 0; i < 12; ++i) {
        const auto x = static_cast<int>(at(keypoints, 0, i, 0));
        const auto y = static_cast<int>(at(keypoints, 0, i, 1));
        std::array<Real, 2> moments{};
        for (int dy = -15; dy <= 15; ++dy) {
            for (int dx = -half_widths[std::abs(dy)]; dx <= half_widths[std::abs(dy)]; ++dx)
                moments = {moments[0] + dx * at(image, x + dx, y + dy),
                           moments[1] + dy * at(image, x + dx, y + dy)};
        }
        EXPECT_GE(fast_score(image, x, y), 20);
        EXPECT_NEAR(at(keypoints, 0, i, 2), at(harris, x, y), 1e-8);
        EXPECT_LE(at(keypoints, 0, i, 2), at(keypoints, 0, std::max(i - 1, 0), 2));
        EXPECT_NEAR(at(keypoints, 0, i, 3),
                    std::fmod(std::atan2(moments[1], moments[0]) * 45 / std::atan(1.0L) + 360, 360), 1e-3);
    }
}

TEST_P(Keypoints, OrbGivesEachLevelItsShareOfTheCorners) {
    Mat level = blocky_scene({200, 88});
    const auto left_part = [](Size size) {
        return make_image(size, Depth::u8, [&](int x, int, int) { return x < size.width * 4 / 5 ? 1 : 0; });
    };
    const Features features =
        orb_features(level, left_part(level.size()),
                     {.capacity = 70, .shrink = 2, .levels = 3, .margin = 9, .harris = false});
    const Mat keypoints = get(features.keypoints);
    int row = 0;
    for (int index = 0; index < 3; ++index) {
        auto corners = strongest_arcs(level, left_part(level.size()), 20, true);
        std::erase_if(corners, [&](auto c) {
            return std::min({c[0], c[1], level.width() - 1 - c[0], level.height() - 1 - c[1]}) < 9;
        });
        corners.resize(std::min<std::size_t>(corners.size(), 40 >> index));
        for (const auto& [x, y, score] : corners) {
            const Real scale = 1 << index;
            const auto own = [&](int channel) { return at(keypoints, 0, row, channel); };
            EXPECT_EQ((std::array{own(0), own(1), own(2), own(4), own(5)}),
                      (std::array{x * scale, y * scale, score, Real(index), 31 * scale}));
            ++row;
        }
        level = get(resize(level, {level.width() / 2, level.height() / 2}));
    }
    EXPECT_GT(row, 60);
    EXPECT_EQ(number(features.count), row);
}

TEST_P(Keypoints, OrbFindsItsPointsInATurnedImage) {
    const Mat image = blocky_scene({64, 56});
    for (const int tuple : {2, 3, 4}) {
        // The last level has no room within its margins, so the list is not full.
        const OrbOptions options{
            .capacity = 30, .shrink = 1.4, .levels = 3, .margin = 14, .tuple = tuple, .harris = tuple == 2};
        const auto described = [&](const Expr& view) {
            const Features features = orb_features(view, {}, options);
            std::array<Mat, 3> results;
            eval({{results[0], features.keypoints},
                  {results[1], features.descriptors},
                  {results[2], features.count}},
                 stream());
            return results;
        };
        const auto [points, descriptors, count] = described(image);
        const auto [others, candidates, other_count] = described(flip(transpose(image), Flip::horizontal));
        const Mat index = get(
            nearest_rows(descriptors, candidates, tuple == 2 ? Distance::hamming : Distance::hamming_pairs, 1,
                         {.query_count = as_scalar(count), .candidate_count = as_scalar(other_count)})
                .index);
        const std::array places{get(points), get(others)};
        const auto found = static_cast<int>(number(as_scalar(count)));
        ASSERT_THAT(found, testing::AllOf(testing::Gt(14), testing::Lt(30)));
        int right = 0;
        for (int i = 0; i < found; ++i) {
            const auto other = static_cast<int>(at(index, 0, i));
            right += std::hypot(55 - at(places[0], 0, i, 1) - at(places[1], 0, other, 0),
                                at(places[0], 0, i, 0) - at(places[1], 0, other, 1)) < 2
                         ? 1
                         : 0;
        }
        EXPECT_GE(right, 0.8 * found) << tuple;
        EXPECT_EQ(at(index, 0, found), -1);
        EXPECT_EQ(at(places[0], 0, found - 1, 4), 1);
        EXPECT_EQ(at(places[0], 0, found, 4), -1);
        EXPECT_TRUE(identical(get(orb_descriptors(image, points, options)), get(descriptors)));
    }
}

TEST_P(Keypoints, OrbTakesAnyImageAndAnyKeypoint) {
    EXPECT_EQ(number(orb_features(fill({1, 1}, Depth::u8, 0), {}, {.levels = 2}).count), 0);
    EXPECT_EQ(number(orb_features(fill({}, Depth::u8, 0)).count), 0);
    const Mat image = blocky_scene({40, 30});
    EXPECT_EQ(number(orb_features(image, {}, {.levels = 2, .margin = max_extent}).count), 0);
    // Each share rounds to nothing, so the last level takes all.
    const OrbOptions many{.capacity = 3, .shrink = 1.0001, .levels = max_orb_levels, .margin = 4};
    EXPECT_EQ(number(mean(channel(orb_features(image, image, many).keypoints, 4))), max_orb_levels - 1);
    const auto described = [&](const std::vector<Real>& keypoint) {
        return get(
            orb_descriptors(image, make_image({Depth::f32, 6}, keypoint), {.levels = 1, .patch = 127}));
    };
    EXPECT_TRUE(
        identical(described({1e30, not_a_number, 0, infinity, 0, 0}), described({39, 0, 0, 0, 0, 0})));
    EXPECT_GT(number(count_non_zero(described({9, 9, 0, 45, 0, 0}))), 0);
    EXPECT_EQ(number(count_non_zero(described({9, 9, 0, 45, 1, 0}))), 0);
    EXPECT_REFUSED(orb_features(merge({image, image, image})), "1 channel");
    EXPECT_REFUSED(fast_corners(convert(image, Depth::f32)), "must be 8UC1");
    EXPECT_REFUSED(orb_features(image, {}, {.shrink = 1}), "shrink by more than 1");
    EXPECT_REFUSED(orb_features(image, {}, {.levels = 99}), "levels must be 1 to 32");
    EXPECT_REFUSED(orb_descriptors(image, image), "a column of 6 channels");
}

/// The sum that orders the candidates. It is exact for small whole numbers.
Real row_sum(const Mat& queries, int query, const Mat& candidates, int candidate, Distance distance) {
    Real sum = 0;
    for (int i = 0; i < queries.width(); ++i) {
        const Real a = at(queries, i, query);
        const Real b = at(candidates, i, candidate);
        const std::uint64_t bits = to_bits(queries.depth(), a) ^ to_bits(queries.depth(), b);
        if (distance == Distance::l1) sum += std::abs(a - b);
        if (distance == Distance::l2 || distance == Distance::l2_sqr) sum += (a - b) * (a - b);
        if (distance == Distance::hamming) sum += std::popcount(bits);
        for (int pair = 0; distance == Distance::hamming_pairs && pair < 32; ++pair)
            sum += (bits >> 2 * pair & 3) != 0 ? 1 : 0;
    }
    return sum;
}

TEST_P(NearestRows, AreThoseOfAFullSort) {
    struct Row {
        Distance distance;
        Depth depth;
        int length;
        int count;
    };
    for (const Row& row :
         {Row{Distance::hamming, Depth::u8, 32, 2}, Row{Distance::hamming, Depth::u8, 7, 70},
          Row{Distance::hamming_pairs, Depth::u16, 35, 1}, Row{Distance::l1, Depth::s16, 3, 33},
          Row{Distance::l2, Depth::f32, 19, 3}, Row{Distance::l2_sqr, Depth::u8, 1, 140}}) {
        const Mat queries =
            download(round(random_image({row.length, 19}, row.depth, 1)), Stream(Device::cpu()));
        const Mat candidates =
            download(round(random_image({row.length, 135}, row.depth, 2)), Stream(Device::cpu()));
        const Mat mask = random_mask({135, 19}, 3);
        const bool is_masked = row.count % 2 == 0;
        std::vector<std::vector<std::pair<Real, int>>> sorted(19);
        for (int query = 0; query < 19; ++query) {
            for (int other = 0; other < 131; ++other) {
                if (!is_masked || at(mask, other, query) != 0)
                    sorted[query].emplace_back(row_sum(queries, query, candidates, other, row.distance),
                                               other);
            }
            std::sort(sorted[query].begin(), sorted[query].end());
            sorted[query].resize(row.count, {infinity, -1});
        }
        const auto [index, distance] =
            nearest_rows(upload_view(queries, 1), upload(candidates), row.distance, row.count,
                         {.mask = is_masked ? mask : Expr(), .candidate_count = 131});
        EXPECT_TRUE(matches(get(index), {row.count, 19}, Depth::s32, [&](int x, int y, int) {
            return sorted[y][x].second;
        })) << row.length;
        EXPECT_TRUE(matches(get(distance), {row.count, 19}, Depth::f32, [&](int x, int y, int) {
            return row.distance == Distance::l2 ? std::sqrt(static_cast<float>(sorted[y][x].first))
                                                : sorted[y][x].first;
        })) << row.length;
    }
}

TEST_P(NearestRows, LeaveOutWhatIsFarOrNoNumber) {
    const Mat query = make_image(Depth::f32, {1});
    const Mat candidates = make_image(Depth::f32, {not_a_number, 4, infinity, -1, 5}, 5);
    const auto indices = [&](const Expr& others, double farthest) {
        return get(nearest_rows(query, others, Distance::l2, 5, {farthest}).index);
    };
    EXPECT_TRUE(identical(indices(candidates, HUGE_VAL), make_image(Depth::s32, {3, 1, 4, 2, -1})));
    EXPECT_TRUE(identical(indices(candidates, 3), make_image(Depth::s32, {3, 1, -1, -1, -1})));
    EXPECT_TRUE(identical(indices(Mat(), 3), make_image(Depth::s32, {-1, -1, -1, -1, -1})));
    EXPECT_REFUSED(nearest_rows(query, candidates, Distance::hamming), "of integers");
    EXPECT_REFUSED(nearest_rows(query, transpose(candidates), Distance::l1), "the rows differ");
    EXPECT_REFUSED(nearest_rows(query, candidates, Distance::l1, 1, {.mask = query}), "the mask must be 5x1");
}

}  // namespace
}  // namespace pixfuse::test
