#include <algorithm>
#include <bit>
#include <cmath>

#include "support/backend_test.hpp"

namespace pixfuse::test {
namespace {

ON_EVERY_BACKEND(Stereo);

/// Numbers by pixel. Outside, the edge is repeated.
struct Grid {
    Grid(Size shape, const std::function<int(int, int)>& value_at) : size(shape) {
        for (int i = 0; i < size.area(); ++i) values.push_back(value_at(i % size.width, i / size.width));
    }
    explicit Grid(const Mat& image)
        : Grid(image.size(), [&](int x, int y) { return static_cast<int>(at(image, x, y)); }) {}

    int operator()(int x, int y) const {
        return values[std::clamp(y, 0, size.height - 1) * size.width + std::clamp(x, 0, size.width - 1)];
    }
    int slope(int x, int y) const {
        const auto step = [&](int dy) { return (*this)(x + 1, y + dy) - (*this)(x - 1, y + dy); };
        return step(-1) + 2 * step(0) + step(1);
    }
    int median(int x, int y) const {
        std::array<int, 9> cells{};
        for (int i = 0; i < 9; ++i) cells[i] = (*this)(x + i % 3 - 1, y + i / 3 - 1);
        std::sort(cells.begin(), cells.end());
        return cells[4];
    }

    Size size;
    std::vector<int> values;
};

/// A noisy right view whose upper half is `far` and whose lower half is `near`. Both have a flat stripe.
std::array<Mat, 2> views(Size size, int far, int near) {
    const Mat texture = random_image({size.width + 200, size.height}, Depth::u8, 1, 20, 220);
    const Mat noise = random_image(size, Depth::u8, 2, 0, 9);
    const auto scene = [&](int x, int y) { return x >= 40 && x < 52 ? 99 : at(texture, x + 50, y); };
    return {make_image(size, Depth::u8, [&](int x, int y, int) { return scene(x, y); }),
            make_image(size, Depth::u8, [&](int x, int y, int) {
                return scene(x + (y < size.height / 2 ? far : near), y) + at(noise, x, y);
            })};
}

/// The lowest of the cheapest, and the least cost that is more than 1 from it.
std::pair<int, int> best_and_rival(const std::vector<int>& costs) {
    const auto best = static_cast<int>(std::min_element(costs.begin(), costs.end()) - costs.begin());
    int rival = INT32_MAX;
    for (int d = 0; d < std::ssize(costs); ++d)
        rival = std::abs(d - best) > 1 ? std::min(rival, costs[d]) : rival;
    return {best, rival};
}

Real block_match_at(const Grid& left, const Grid& right, const BlockMatchOptions& options, int x, int y) {
    const int radius = options.block / 2;
    if (x < options.disparities + radius || x >= left.size.width - radius || y < radius ||
        y >= left.size.height - radius)
        return not_a_number;
    std::vector<int> costs(options.disparities);
    int texture = 0;
    for (int v = y - radius; v <= y + radius; ++v) {
        for (int u = x - radius; u <= x + radius; ++u) {
            texture += std::abs(left.slope(u, v));
            for (int d = 0; d < options.disparities; ++d) {
                const int difference = left(u, v) - right(u - d, v);
                costs[d] += difference * difference;
            }
        }
    }
    const auto [best, rival] = best_and_rival(costs);
    const bool is_doubtful =
        options.uniqueness > 0 && 100.0 * rival <= costs[best] * (100.0 + options.uniqueness);
    return is_doubtful || texture < options.least_texture * options.block * options.block ? not_a_number
                                                                                          : best;
}

TEST_P(Stereo, BlocksHaveTheLeastSquares) {
    for (const auto& [size, options] :
         {std::pair{Size{283, 21}, BlockMatchOptions{.disparities = 8, .block = 3, .uniqueness = 60}},
          {Size{70, 37}, {.disparities = 24, .block = 5, .prefilter = Prefilter::sobel}},
          {Size{115, 103}, {.disparities = 8, .block = 101, .least_texture = 0}},
          {Size{261, 35}, {.disparities = 8, .block = 17}},
          {Size{53, 50}, {.disparities = 16, .block = 19, .uniqueness = 15}},
          {Size{61, 49}, {.disparities = 8, .block = 47}},
          {Size{9, 2}, {}}}) {
        const auto [left, right] = views(size, 2, 7);
        const auto seen = [is_filtered = options.prefilter == Prefilter::sobel](const Grid& view) {
            return Grid(view.size, [&](int x, int y) {
                return is_filtered ? std::clamp(view.slope(x, y), -31, 31) + 31 : view(x, y);
            });
        };
        const std::array both{seen(Grid(left)), seen(Grid(right))};
        EXPECT_TRUE(matches(
            get(block_disparity(upload_view(left, 1), right, options)), size, Depth::f32,
            [&, how = options](int x, int y, int) { return block_match_at(both[0], both[1], how, x, y); }))
            << to_string(size);
    }
}

TEST_P(Stereo, ContrastSeesThroughBrightness) {
    const auto [left, right] = views({40, 16}, 5, 5);
    const Expr found = block_disparity(left / 4, right / 4 + 190, {8, 5, Prefilter::contrast});
    EXPECT_EQ(number(mean(crop(found, {12, 2, 20, 12}))), 5);
}

/// By pixel and disparity.
using PathSums = std::vector<std::vector<int>>;

PathSums path_totals(const Grid& left, const Grid& right, const SemiGlobalOptions& options) {
    const auto census = [&](const Grid& view) {
        return Grid(view.size, [&](int x, int y) {
            int code = 0;
            for (int i = 0, bit = 0; i < 35; ++i) {
                if (i == 0 || i == 6 || i == 17 || i == 28 || i == 34) continue;
                const int rise = view(x + i % 7 - 3, y + i / 7 - 2) - view(x, y);
                code = 2 * code + (std::array{rise > 0, rise > 6, rise < -6}[bit++ % 3] ? 1 : 0);
            }
            return code;
        });
    };
    const std::array codes{census(left), census(right)};
    const int width = left.size.width;
    const auto area = static_cast<int>(left.size.area());
    const int count = options.disparities;
    PathSums totals(area, std::vector<int>(count));
    for (int way = 0; way < 9; ++way) {
        const int dx = way % 3 - 1;
        const int dy = way / 3 - 1;
        if (way == 4 || (dx * dy != 0 && !options.diagonals)) continue;
        PathSums sums(area);
        for (int step = 0; step < area; ++step) {
            const int pixel = way > 4 ? step : area - 1 - step;
            const int x = pixel % width;
            const int y = pixel / width;
            const bool starts = x - dx < 0 || x - dx >= width || y - dy < 0 || y - dy >= left.size.height;
            const std::vector<int> before = starts ? std::vector<int>(count) : sums[pixel - dy * width - dx];
            const int least = *std::min_element(before.begin(), before.end());
            for (int d = 0; d < count; ++d) {
                const int there = x - options.first_disparity - d;
                const unsigned differing =
                    codes[0](x, y) ^ (there >= 0 && there < width ? codes[1](there, y) : 0);
                const int beside = std::min(before[std::max(d - 1, 0)], before[std::min(d + 1, count - 1)]);
                sums[pixel].push_back(
                    std::popcount(differing) - least +
                    std::min({before[d], beside + options.step_penalty, least + options.jump_penalty}));
                totals[pixel][d] += sums[pixel][d];
            }
        }
    }
    return totals;
}

Mat semi_global_match(const Grid& left, const Grid& right, const SemiGlobalOptions& options) {
    const PathSums totals = path_totals(left, right, options);
    const int width = left.size.width;
    const Grid of_left(left.size, [&](int x, int y) {
        const std::vector<int>& own = totals[y * width + x];
        const auto [best, rival] = best_and_rival(own);
        if (rival * (100 - options.uniqueness) < 100 * own[best]) return INT32_MAX;
        if (best == 0 || best + 1 == options.disparities) return 16 * best;
        const int slope = std::max(own[best - 1], own[best + 1]) - own[best];
        return 16 * best + static_cast<int>(std::floor(8.0 * (own[best - 1] - own[best + 1]) / slope + 0.5));
    });
    const Grid of_right(left.size, [&](int x, int y) {
        std::vector<int> diagonal(std::min(options.disparities, width - x));
        for (int d = 0; d < std::ssize(diagonal); ++d) diagonal[d] = totals[y * width + x + d][d];
        return best_and_rival(diagonal).first;
    });
    return make_image(left.size, Depth::f32, [&](int x, int y, int) {
        const int sixteenths = of_left.median(x, y);
        const int there = x - sixteenths / 16;
        const bool is_lost = sixteenths == INT32_MAX || there < options.first_disparity ||
                             there - options.first_disparity >= width ||
                             (there >= 0 && std::abs(of_right.median(there, y) - sixteenths / 16) > 1);
        return is_lost ? not_a_number : sixteenths / 16.0L + options.first_disparity;
    });
}

TEST_P(Stereo, PathsAddUp) {
    for (const auto& [size, options] : {std::pair{Size{75, 10}, SemiGlobalOptions{.disparities = 32}},
                                        {Size{11, 14}, {96, -9, 300, 8000, 15, true}},
                                        {Size{75, 10}, {32, 0, 10, 120, 5, false}},
                                        {Size{1, 1}, {.disparities = 32}},
                                        {Size{37, 5}, {64, 3, 7, 225, 0, true}}}) {
        const auto [left, right] = views(size, options.first_disparity + 2, options.first_disparity + 6);
        EXPECT_TRUE(identical(get(semi_global_disparity(upload_view(left, 3), right, options)),
                              semi_global_match(Grid(left), Grid(right), options)))
            << to_string(size);
    }
}

TEST_P(Stereo, PathsFindTheDepthWhateverThePenalties) {
    const auto [left, right] = views({90, 20}, 12, 12);
    for (const int jump : {120, 1200}) {
        const Expr found = semi_global_disparity(convert(left, Depth::u16, 200),
                                                 convert(right, Depth::u16, 90), {32, 0, jump / 4, jump});
        EXPECT_GT(number(mean(crop(abs(found - 12) <= 1, {20, 4, 62, 12}))), 0.95 * 255);
    }
}

TEST_P(Stereo, DisparitiesBecomePointsAndColours) {
    const Mat disparity = make_image(Depth::f32, {8, 0, not_a_number, 2, 4, 1}, 2);
    const Matrix rectified{{1, 0, 0, -1.5}, {0, 1, 0, -0.5}, {0, 0, 0, 700}, {0, 0, 0.125, 0}};
    EXPECT_TRUE(matches(get(points_of_disparity(disparity, rectified)), {3, 2}, {Depth::f32, 3},
                        [&](int x, int y, int c) {
                            return std::array{x - 1.5L, y - 0.5L, 700.0L}[c] * 8 / at(disparity, x, y);
                        }));
    EXPECT_TRUE(identical(
        get(draw_disparity(disparity, 8)),
        make_image({Depth::u8, 3}, {0, 0, 255, 255, 0, 0, 0, 0, 0, 255, 255, 0, 0, 255, 0, 255, 128, 0}, 2)));
}

TEST_P(Stereo, RefusesWhatDoesNotFit) {
    const Expr view = fill({40, 40}, Depth::u8, 1);
    EXPECT_REFUSED(block_disparity(view, crop(view, {0, 0, 9, 9})), "the views differ");
    EXPECT_REFUSED(block_disparity(view, view, {12}), "multiple of 8 up to 512");
    EXPECT_REFUSED(block_disparity(view, view, {8, 4}), "must be odd");
    EXPECT_REFUSED(block_disparity(convert(view, Depth::u16), convert(view, Depth::u16)), "must be 8U");
    EXPECT_REFUSED(semi_global_disparity(view, view, {48}), "multiple of 32");
    EXPECT_REFUSED(semi_global_disparity(view, view, {.jump_penalty = 9000}), "0 to 8000");
    EXPECT_REFUSED(points_of_disparity(view, Matrix::ones({3, 3})), "must be 4x4");
    EXPECT_REFUSED(draw_disparity(view, 0), "above 0");
}

}  // namespace
}  // namespace pixfuse::test
