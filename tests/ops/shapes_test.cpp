#include <algorithm>
#include <map>
#include <numbers>

#include "support/backend_test.hpp"

namespace pixfuse::test {
namespace {

ON_EVERY_BACKEND(Searches);

constexpr double degree = std::numbers::pi / 180;

std::vector<std::vector<Real>> entries_of(const Mat& list) {
    std::vector<std::vector<Real>> entries;
    for (int i = 0; i < list.height() && at(list, 0, i, list.channels() - 1) >= 0; ++i) {
        entries.emplace_back();
        for (int c = 0; c < list.channels(); ++c) entries.back().push_back(at(list, 0, i, c));
    }
    return entries;
}

TEST_P(Searches, CannyReachesTheRim) {
    const Mat step = make_image({20, 12}, Depth::u8, [](int x, int, int) {
        return x < 10 ? 20 : x == 10 ? 110 : 200;
    });
    for (const Depth depth : {Depth::u8, Depth::u16, Depth::f32}) {
        EXPECT_TRUE(matches(get(canny(convert(step, depth), 50, 150)), {20, 12}, Depth::u8,
                            [](int x, int, int) { return x == 10 ? 255 : 0; }));
    }
    EXPECT_TRUE(matches(get(canny(transpose(step), 150, 50, 5, true)), {12, 20}, Depth::u8,
                        [](int, int y, int) { return y == 10 ? 255 : 0; }));
    EXPECT_TRUE(get(canny(Mat({0, 4}, Depth::u8), 1, 2)).empty());
    EXPECT_REFUSED(canny(merge({step, step}), 1, 2), "must have 1 channel");
}

TEST_P(Searches, LinesAreThePeaksOfTheirVotes) {
    const Mat edges = make_image({90, 70}, Depth::u8, [](int x, int y, int) {
        return y == 20 || x == 33 || x == y + 9 || (x * 7 + y * 13) % 59 == 0 ? 1 : 0;
    });
    // A block's memory holds the cells of four angles, two, one and none.
    for (const double rho : {2.5, 0.2, 0.03, 0.02, 0.01}) {
        constexpr int angles = 36;
        const int middle = static_cast<int>(120 / rho);
        std::vector votes(angles + 2, std::vector<int>(2 * middle + 1));
        for (int angle = 0; angle < angles; ++angle) {
            const auto cosine = static_cast<float>(std::cos(angle * (5 * degree)) / rho);
            const auto sine = static_cast<float>(std::sin(angle * (5 * degree)) / rho);
            for (int i = 0; i < 90 * 70; ++i) {
                const int y = i / 90;
                if (at(edges, i % 90, y) != 0)
                    ++votes[angle + 1][middle + std::lrint(static_cast<float>(i % 90) * cosine +
                                                           static_cast<float>(y) * sine)];
            }
        }
        std::vector<std::array<Real, 3>> lines;
        for (int a = 1; a <= angles; ++a) {
            for (int r = 1; r < 2 * middle; ++r) {
                const int own = votes[a][r];
                if (own > std::max({12, votes[a][r - 1], votes[a - 1][r]}) &&
                    own >= std::max(votes[a][r + 1], votes[a + 1][r]))
                    lines.push_back({(r - middle) * rho, (a - 1) * 5 * degree, static_cast<Real>(own)});
            }
        }
        std::ranges::stable_sort(lines, std::greater(), [](const auto& line) { return line[2]; });
        ASSERT_GE(lines.size(), 3U);
        const Found found = hough_lines(edges, rho, 5 * degree, 12, 30);
        EXPECT_EQ(number(found.count), lines.size());
        EXPECT_TRUE(matches(
            get(found.entries), {1, 30}, {Depth::f32, 3},
            [&](int, int i, int c) { return i < std::ssize(lines) ? lines[i][c] : -1; },
            [](int, int, int) { return 1e-5; }));
    }
    EXPECT_REFUSED(hough_lines(edges, 0, degree, 1), "must be positive");
    EXPECT_REFUSED(hough_lines(edges, 1e-4, 1e-4, 1), "the votes would need");
}

TEST_P(Searches, SegmentsEndAtGaps) {
    const Mat edges = make_image({120, 80}, Depth::u8, [](int x, int y, int) {
        const bool dashes = y == 7 && x >= 10 && (x < 50 || x >= 53) && (x < 70 || x >= 74);
        return dashes || (x == 5 && y >= 20) || (x == y + 10 && y >= 30 && y < 75) ? 255 : 0;
    });
    const Found found = hough_segments(edges, 1, 15 * degree, 30, 3, 0, 8);
    using Entries = std::vector<std::vector<Real>>;
    EXPECT_EQ(entries_of(get(found.entries)),
              (Entries{{10, 7, 69, 7}, {74, 7, 119, 7}, {5, 20, 5, 79}, {40, 30, 84, 74}}));
    const Found first = hough_segments(edges, 1, 15 * degree, 30, 4, 0, 1);
    EXPECT_EQ(entries_of(get(first.entries)), (Entries{{10, 7, 119, 7}}));
    EXPECT_EQ(number(first.count), 3);
}

/// hough_segments, by its definition.
class Segments {
public:
    Segments(const Mat& edges, double rho, int angles) : edges_(edges) {
        for (int angle = 0; angle < angles; ++angle) {
            const double theta = angle * (std::numbers::pi / angles);
            const auto [cosine, sine] = normals_.emplace_back(static_cast<float>(std::cos(theta) / rho),
                                                              static_cast<float>(std::sin(theta) / rho));
            for (int y = 0; y < edges.height(); ++y) {
                for (int x = 0; x < edges.width(); ++x) {
                    const float distance = static_cast<float>(x) * cosine + static_cast<float>(y) * sine;
                    if (is_edge(x, y)) ++votes_[{angle, std::lrint(distance)}];
                }
            }
        }
    }

    std::vector<std::vector<Real>> found(int length, int gap, int threshold) const {
        std::vector<Cell> lines;
        for (const auto& [cell, count] : votes_) {
            if (count >= threshold && is_peak(cell)) lines.push_back(cell);
        }
        std::ranges::stable_sort(lines, std::greater(), [&](const Cell& cell) { return votes_.at(cell); });
        std::vector<std::vector<Real>> segments;
        for (const Cell& line : lines) {
            const std::vector<Step> steps = edges_along(line);
            for (std::size_t first = 0, last = 0; last < steps.size(); ++last) {
                if (last + 1 < steps.size() && steps[last + 1].index - steps[last].index - 1 <= gap) continue;
                if (steps[last].index - steps[first].index >= length)
                    segments.push_back({steps[first].x, steps[first].y, steps[last].x, steps[last].y});
                first = last + 1;
            }
        }
        return segments;
    }

private:
    using Cell = std::pair<int, long>;  ///< An angle and a distance.
    struct Step {
        int index;
        Real x;
        Real y;
    };

    bool is_edge(long x, long y) const {
        return x >= 0 && y >= 0 && x < edges_.width() && y < edges_.height() &&
               edges_.row<std::uint8_t>(y)[x] != 0;
    }

    bool is_peak(const Cell& cell) const {
        for (int i = 0; i < 9; ++i) {
            const auto other = votes_.find({cell.first + i / 3 - 1, cell.second + i % 3 - 1});
            if (other != votes_.end() && other->second + (i < 4 ? 1 : 0) > votes_.at(cell)) return false;
        }
        return true;
    }

    std::vector<Step> edges_along(const Cell& line) const {
        const auto [cosine, sine] = normals_[line.first];
        const bool is_flat = std::abs(sine) >= std::abs(cosine);
        std::vector<Step> steps;
        for (int step = 0; step < (is_flat ? edges_.width() : edges_.height()); ++step) {
            const float rest =
                static_cast<float>(line.second) - static_cast<float>(step) * (is_flat ? cosine : sine);
            const long aside = std::lrint(rest / (is_flat ? sine : cosine));
            const auto [x, y] =
                is_flat ? std::pair<long, long>(step, aside) : std::pair<long, long>(aside, step);
            if (is_edge(x, y)) steps.push_back({step, static_cast<Real>(x), static_cast<Real>(y)});
        }
        return steps;
    }

    Mat edges_;
    std::vector<std::pair<float, float>> normals_;
    std::map<Cell, int> votes_;
};

TEST_P(Searches, SegmentsAreTheStretchesOfTheirLines) {
    // A GPU's warp takes 1024 steps at a time, in words of 32.
    for (const auto& [size, rho] :
         {std::pair{Size{1090, 21}, 1.0}, {Size{19, 1056}, 1.5}, {Size{256, 63}, 2.0}}) {
        const Mat noise = random_image(size, Depth::u8, size.width, 0, 99);
        const Mat edges = make_image(size, Depth::u8, [&](int x, int y, int) {
            return at(noise, x, y) < std::array{2, 50, 15, 97, 0}[(x + y) / 83 % 5] ? 255 : 0;
        });
        const Segments segments(edges, rho, 7);
        for (const auto& [length, gap] :
             {std::pair{0, 0}, {3, 1}, {20, 6}, {40, 30}, {9, 31}, {70, 32}, {1, INT32_MAX}}) {
            const auto expected = segments.found(length, gap, 35);
            ASSERT_FALSE(expected.empty());
            const Found found =
                hough_segments(upload_view(edges, 1), rho, std::numbers::pi / 7, length, gap, 35, 9000);
            EXPECT_EQ(entries_of(get(found.entries)), expected) << to_string(size) << length << ' ' << gap;
        }
    }
}

TEST_P(Searches, AHugeStepOfDistanceLeavesTheLinesThroughTheOrigin) {
    const Mat edges = make_image({40, 30}, Depth::u8, [](int x, int, int) { return x == 0 ? 255 : 0; });
    for (const double rho : {1e3, 1e300}) {
        EXPECT_THAT(entries_of(get(hough_segments(edges, rho, 45 * degree, 10, 0).entries)),
                    testing::ElementsAre(testing::ElementsAre(0, 0, 0, 29)));
    }
}

TEST_P(Searches, CirclesAreFoundWhereTheyWereDrawn) {
    const std::vector<std::array<Real, 3>> drawn{{40.5, 44.5, 25}, {110.5, 30.5, 14}};
    const Mat x = make_image({140, 90}, Depth::u8, [&](int i, int j, int) {
        Real light = 30;
        for (const auto& [cx, cy, r] : drawn)
            light += 180 * std::clamp<Real>(0.5 + (r - std::hypot(i - cx, j - cy)) / 2, 0, 1);
        return light;
    });
    const auto circles = entries_of(get(hough_circles(x, 8, 40, 40, 10).entries));
    ASSERT_EQ(circles.size(), 2U);
    for (int i = 0; i < 6; ++i) EXPECT_EQ(circles[i / 3][i % 3], drawn[i / 3][i % 3]);
    EXPECT_EQ(number(hough_circles(x, 500, 600, 40, 10).count), 0);
    EXPECT_REFUSED(hough_circles(x, 9, 8, 40, 10), "are no range");
    EXPECT_REFUSED(hough_circles(x, 0, 0, 40, 10), "are no range");
}

TEST_P(Searches, ACircleMayReachPastTheRim) {
    const Mat x = make_image({71, 53}, Depth::u8, [](int i, int j, int) {
        return 30 + 180 * std::clamp<Real>(0.5 + (30 - std::hypot(i - 59.0, j - 9.0)) / 2, 0, 1);
    });
    const auto circles = entries_of(get(hough_circles(x, 3, 200, 30, 80, 100, 2).entries));
    ASSERT_EQ(circles.size(), 1U);
    EXPECT_THAT(circles[0], testing::ElementsAre(59, 9, 30));
}

/// Each method, by its definition.
Real match_at(const Mat& image, const Mat& patch, Match method, int left, int top) {
    Real products = 0, differences = 0, of_window = 0, of_patch = 0;  // NOLINT(*-isolate-declaration)
    const auto area = static_cast<int>(patch.size().area());
    for (int c = 0; c < image.channels(); ++c) {
        const auto a = [&](int i) { return at(image, left + i % patch.width(), top + i / patch.width(), c); };
        const auto b = [&](int i) { return at(patch, i % patch.width(), i / patch.width(), c); };
        std::array<Real, 2> sums{};
        for (int i = 0; i < area && method >= Match::ccoeff; ++i) sums = {sums[0] + a(i), sums[1] + b(i)};
        for (int i = 0; i < area; ++i) {
            const Real own = a(i) - sums[0] / area;
            const Real other = b(i) - sums[1] / area;
            products += own * other;
            differences += (own - other) * (own - other);
            of_window += own * own;
            of_patch += other * other;
        }
    }
    const Real norm = std::sqrt(of_window * of_patch);
    if (method == Match::sqdiff) return differences;
    if (method == Match::sqdiff_normed) return norm == 0 ? 1 : std::min<Real>(differences / norm, 1);
    return method == Match::ccorr || method == Match::ccoeff ? products : norm == 0 ? 0 : products / norm;
}

TEST_P(Searches, MatchingLosesNothingInFlatWindows) {
    for (const Type type : {Type(Depth::u8), Type(Depth::u16, 2), Type(Depth::f32)}) {
        const Real bright = type.depth == Depth::u8 ? 240 : 60000;
        const Mat noise = random_image({44, 30}, type, 1, 0, 7);
        const Mat image = make_image(noise.size(), type, [&](int x, int y, int c) {
            return x < 12 ? 0 : y < 12 ? bright : bright + at(noise, x, y, c);
        });
        const Mat patch = image.view({36, 23, 8, 7});
        for (int code = 0; code <= static_cast<int>(Match::ccoeff_normed); ++code) {
            const auto method = static_cast<Match>(code);
            const auto expected = [&](int x, int y, int) { return match_at(image, patch, method, x, y); };
            EXPECT_TRUE(matches(get(match_template(image, patch, method)), {37, 24}, Depth::f32, expected,
                                [&](int x, int y, int) {
                                    return code % 2 == 1 ? 1e-4 : 0.02 + 1e-6 * std::abs(expected(x, y, 0));
                                }))
                << code;
        }
    }
    const Mat holed = make_image(
        {20, 9}, Depth::f32, [](int x, int y, int) { return x == 10 && y == 0 ? not_a_number : x * y % 7; });
    const Expr result = match_template(holed, holed.view({1, 2, 4, 3}));
    EXPECT_EQ(number(count_non_zero(compare(result, result, Comparison::not_equal))), 4);
    EXPECT_REFUSED(match_template(holed.view({1, 2, 4, 3}), holed), "does not fit");
}

}  // namespace
}  // namespace pixfuse::test
