#include <algorithm>
#include <numeric>

#include "support/backend_test.hpp"

namespace pixfuse::test {
namespace {

ON_EVERY_BACKEND(Objects);

using Spot = std::array<int, 2>;

/// Floods from each pixel, in the documented order.
std::pair<std::vector<int>, int> flooded(const Mat& mask, int connectivity) {
    const auto [width, height] = mask.size();
    std::vector<int> labels(mask.size().area());
    int count = 0;
    const auto is_new = [&, w = width, h = height](int x, int y) {
        return x >= 0 && y >= 0 && x < w && y < h && mask.row<std::uint8_t>(y)[x] != 0 &&
               labels[y * w + x] == 0;
    };
    const int rows = connectivity == 8 ? 2 : 1;
    for (int top = 0; top < height; top += rows) {
        for (int i = 0; i < width * rows; ++i) {
            if (!is_new(i / rows, top + i % rows)) continue;
            ++count;
            for (std::vector<Spot> open{{i / rows, top + i % rows}}; !open.empty();) {
                const auto [x, y] = open.back();
                open.pop_back();
                if (!is_new(x, y)) continue;
                labels[y * width + x] = count;
                open.insert(open.end(), {{x - 1, y}, {x + 1, y}, {x, y - 1}, {x, y + 1}});
                if (connectivity == 8)
                    open.insert(open.end(), {{x - 1, y - 1}, {x + 1, y - 1}, {x - 1, y + 1}, {x + 1, y + 1}});
            }
        }
    }
    return {labels, count};
}

/// One line, a pixel wide, that winds inwards.
Mat spiral(int side) {
    return make_image({side, side}, Depth::u8, [side](int x, int y, int) {
        const int ring = std::min({x, y, side - 1 - x, side - 1 - y});
        return (ring % 2 == 0) != (x == ring && y == ring + 1) ? 1 : 0;
    });
}

std::vector<Mat> hard_masks() {
    std::vector<Mat> masks{
        spiral(139), make_image({67, 35}, Depth::u8, [](int x, int y, int) { return (x + y) % 2; }),
        make_image({261, 66}, Depth::u8, [](int, int, int) { return 254; }),
        // These pass through the corners of a GPU's tiles.
        make_image({140, 40}, Depth::u8, [](int x, int y, int) { return (x + 7 * y) % 8 == 0 ? 1 : 0; }),
        make_image({140, 40}, Depth::u8, [](int x, int y, int) { return (x + y) % 8 == 7 ? 1 : 0; }),
        make_image({5, 4}, Depth::u8, [](int, int, int) { return 0; })};
    unsigned seed = 0;
    for (const Size size : {Size{1, 1}, Size{1, 70}, Size{70, 1}, Size{301, 67}, Size{64, 64}}) {
        for (const int percent : {25, 42, 60}) {
            const Mat noise = random_image(size, Depth::u8, ++seed, 0, 99);
            masks.push_back(make_image(size, Depth::u8, [&](int x, int y, int) {
                return at(noise, x, y) < percent ? 2 + x % 200 : 0;
            }));
        }
    }
    return masks;
}

TEST_P(Objects, ComponentsAreThoseOfAFlood) {
    for (const Mat& mask : hard_masks()) {
        for (const int connectivity : {4, 8}) {
            const auto expected = flooded(mask, connectivity);
            const Components found = connected_components(upload_view(mask, 3), connectivity);
            Mat labels;
            Mat count;
            eval({{labels, found.labels}, {count, found.count}}, stream());
            EXPECT_EQ(number(count), expected.second);
            EXPECT_TRUE(matches(get(labels), mask.size(), Depth::s32, [&](int x, int y, int) {
                return expected.first[y * mask.width() + x];
            })) << connectivity;
        }
    }
    EXPECT_EQ(number(connected_components(spiral(75), 4).count), 1);
    EXPECT_EQ(number(connected_components(make_image(Depth::f32, {0.25, 0, not_a_number, -0.0, -1})).count),
              3);
    EXPECT_EQ(number(connected_components(Mat({0, 3}, Depth::u8)).count), 0);
    EXPECT_REFUSED(connected_components(spiral(5), 6), "must be 4 or 8");
    EXPECT_REFUSED(connected_components(fill({65536, 32768}, Depth::u8, 1)), "fewer than 2^31");
}

TEST_P(Objects, HysteresisKeepsWhatHoldsAStrongPixel) {
    for (const Mat& weak : hard_masks()) {
        const Size size = weak.size();
        // On the right, runs hold several strong pixels.
        const Mat strong = make_image(size, Depth::u8, [](int x, int y, int) {
            return (x % 37 == 0 && y % 36 == 0) || (x > 270 && x % 3 == 0 && y % 5 == 0) ? 1 : 0;
        });
        const auto [labels, count] = flooded(weak, 8);
        std::vector<bool> kept(count + 1);
        for (int i = 0; i < size.area(); ++i) {
            if (labels[i] != 0 && at(strong, i % size.width, i / size.width) != 0) kept[labels[i]] = true;
        }
        EXPECT_TRUE(matches(
            get(hysteresis(weak, strong)), size, Depth::u8,
            [&, &all = labels](int x, int y, int) { return kept[all[y * size.width + x]] ? 255 : 0; }));
    }
}

TEST_P(Objects, RegionsAreMeasuredExactly) {
    const Size size{300, 70};
    const Mat labels = make_image(
        size, Depth::s16, [](int x, int y, int) { return (x / 23 + y / 41 * 5 + x * y % 2) % 14 - 2; });
    for (const int capacity : {6, 13}) {
        const Regions regions = measure_regions(upload_view(labels, 1), capacity);
        const Mat all = get(
            merge({convert(regions.area, Depth::f64), convert(regions.box, Depth::f64), regions.centroid}));
        EXPECT_TRUE(matches(all, {1, capacity}, {Depth::f64, 7}, [&](int, int index, int c) -> Real {
            std::vector<int> xs;
            std::vector<int> ys;
            for (int i = 0; i < size.area(); ++i) {
                if (at(labels, i % size.width, i / size.width) != index + 1) continue;
                xs.push_back(i % size.width);
                ys.push_back(i / size.width);
            }
            const auto area = static_cast<double>(xs.size());
            if (c == 0 || xs.empty()) return area;
            const std::vector<int>& along = c % 2 == 1 ? xs : ys;
            const auto [least, greatest] = std::ranges::minmax(along);
            return c < 3   ? least
                   : c < 5 ? greatest - least + 1
                           : std::accumulate(along.begin(), along.end(), 0.0) / area;
        }));
    }
    EXPECT_EQ(number(sum(measure_regions(Mat({0, 0}, Depth::s32), 3).box)), 0);
}

TEST_P(Objects, MomentsAreTheirSums) {
    const Mat x = random_image({70, 33}, Depth::s16, 1);
    std::vector<double> expected;
    for (int order = 0; order <= 3; ++order) {
        for (int q = 0; q <= order; ++q) {
            Real total = 0;
            for (int i = 0; i < x.size().area(); ++i)
                total += at(x, i % 70, i / 70) * std::pow(i % 70, order - q) * std::pow(i / 70, q);
            expected.push_back(static_cast<double>(total));
        }
    }
    EXPECT_EQ(numbers(moments(x)), expected);
    expected.resize(3);
    EXPECT_EQ(numbers(moments(x, 1)), expected);
}

testing::AssertionResult lists(const Mat& entries, const std::vector<Spot>& spots, int capacity) {
    return matches(entries, {1, capacity}, {Depth::s32, 2},
                   [&](int, int i, int c) { return i < std::ssize(spots) ? spots[i][c] : -1; });
}

std::vector<Spot> spots_in(const Mat& mask) {
    std::vector<Spot> spots;
    for (int i = 0; i < mask.size().area(); ++i) {
        if (at(mask, i % mask.width(), i / mask.width()) != 0)
            spots.push_back({i % mask.width(), i / mask.width()});
    }
    return spots;
}

TEST_P(Objects, ListsAreInRowOrderAndCountWhatTheyCannotHold) {
    std::vector<Mat> masks = hard_masks();
    // Many blocks, which on a small GPU each take several rounds.
    masks.push_back(
        make_image({1100, 500}, Depth::u8, [](int x, int y, int) { return (x + 3 * y) % 997 == 0 ? 1 : 0; }));
    for (const Mat& mask : masks) {
        const std::vector<Spot> spots = spots_in(mask);
        const int capacity = mask.height() % 2 == 0 ? static_cast<int>(spots.size()) + 2 : 7;
        const Found found = non_zero_pixels(upload_view(mask, 1), capacity);
        Mat entries;
        Mat count;
        eval({{entries, found.entries}, {count, found.count}}, stream());
        EXPECT_TRUE(lists(get(entries), spots, capacity));
        EXPECT_EQ(number(count), spots.size());
    }
    EXPECT_EQ(non_zero_pixels(spiral(9)).entries.size(), (Size{1, 81}));
    EXPECT_TRUE(lists(get(non_zero_pixels(Mat({0, 0}, Depth::u8), 2).entries), {}, 2));
    EXPECT_REFUSED(non_zero_pixels(spiral(9), -1), "the capacity must be");
}

TEST_P(Objects, TheStrongestComeFirstAndKeepTheirDistance) {
    const Size size{97, 61};
    const Mat noise = random_image(size, Depth::s16, 1, -400, 400);
    const Mat scores = make_image(size, Depth::f32, [&](int x, int y, int) {
        return x == y ? not_a_number : x == 2 * y ? -0.0 : at(noise, x, y) / 8;
    });
    const Mat mask = random_mask(size, 2);
    std::vector<Spot> sorted = spots_in(mask);
    std::erase_if(sorted, [](Spot spot) { return spot[0] == spot[1]; });
    std::ranges::stable_sort(sorted, std::greater(), [&](Spot spot) { return at(scores, spot[0], spot[1]); });
    for (const auto& [distance, capacity] :
         {std::pair{0.0, 4000}, {1.0, 9}, {1.2, 4000}, {5.0, 4000}, {7.3, 20}, {1e30, 5}}) {
        std::vector<Spot> kept;
        for (const Spot spot : sorted) {
            const auto is_close = [&, d = distance](Spot other) {
                return std::hypot(spot[0] - other[0], spot[1] - other[1]) < d;
            };
            if (std::ranges::none_of(kept, is_close)) kept.push_back(spot);
        }
        const Found found = strongest_pixels(upload_view(scores, 1), capacity, mask, distance);
        Mat entries;
        Mat count;
        eval({{entries, found.entries}, {count, found.count}}, stream());
        EXPECT_TRUE(lists(get(entries), kept, capacity)) << distance;
        EXPECT_EQ(number(count), distance > 1 ? std::min<std::size_t>(kept.size(), capacity) : kept.size());
    }
}

TEST_P(Objects, LongListsAreInOrderWhateverTheirCapacity) {
    for (const auto& [size, capacity] : {std::pair{Size{241, 17}, 4100},
                                         {Size{131, 127}, 300},
                                         {Size{131, 127}, 9001},
                                         {Size{367, 359}, 70000}}) {
        const Mat scores = random_image(size, Depth::u8, 1, 0, 255);
        std::vector<Spot> sorted = spots_in(make_image(size, Depth::u8, [](int, int, int) { return 1; }));
        std::ranges::stable_sort(sorted, std::greater(),
                                 [&](Spot spot) { return at(scores, spot[0], spot[1]); });
        EXPECT_TRUE(lists(get(strongest_pixels(scores, capacity).entries), sorted, capacity)) << capacity;
    }
}

TEST_P(Objects, AWholeAnalysisIsOneGraph) {
    Mat image = upload(make_image({64, 48}, Depth::u16, [](int, int, int) { return 0; }));
    Mat count({1, 1}, Depth::s32, Memory::device, device());
    Mat areas({1, 4}, Depth::s32, Memory::device, device());
    const auto analyse = [&] {
        const Components found =
            connected_components((image > otsu_level(image)) & (image > percentile(image, 50)));
        eval({{count, found.count}, {areas, measure_regions(found.labels, 4).area}}, stream());
    };
    const Graph graph = Graph::capture(stream(), analyse);
    for (const int side : {3, 5}) {
        copy(make_image(
                 {64, 48}, Depth::u16,
                 [side](int x, int y, int) { return x % 32 < side && y < side + x / 32 ? 40000 : 900 + x; }),
             image, stream());
        graph.replay(stream());
        EXPECT_EQ(number(count), 2);
        EXPECT_TRUE(identical(get(areas),
                              make_image(Depth::s32, {1.0L * side * side, side * (side + 1.0L), 0, 0}, 4)));
    }
}

}  // namespace
}  // namespace pixfuse::test
