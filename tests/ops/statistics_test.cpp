#include <cmath>

#include "support/backend_test.hpp"

// Row and column reductions, integrals, normalisation and histograms.
namespace pixfuse::test {
namespace {

ON_EVERY_BACKEND_AND_DEPTH(Totals);

const std::vector<std::pair<Size, int>> shapes{{{1, 1}, 1},     {{1, 1301}, 1},  {{4311, 1}, 1},
                                               {{4224, 19}, 1}, {{144, 277}, 1}, {{37, 19}, 2},
                                               {{112, 18}, 3},  {{29, 5}, 4},    {{13, 17}, 11}};

/// Whole numbers, so that sums are exact in any order.
Mat whole_numbers(Size size, Type type, unsigned seed) {
    const Mat numbers =
        random_image(size, {Depth::s32, type.channels}, seed, type.depth == Depth::f16 ? -2000 : -70000,
                     type.depth == Depth::f16 ? 2000 : 70000);
    const Real scale = size_of(type.depth) == 1 ? 1.0L / 256 : 1;
    return make_image(size, type, [&](int x, int y, int c) { return at(numbers, x, y, c) * scale; });
}

TEST_P(Totals, RowsAndColumns) {
    for (const auto& [size, channels] : shapes) {
        for (const Reduction kind :
             {Reduction::sum, Reduction::mean, Reduction::min, Reduction::max, Reduction::sqr_sum}) {
            const bool selects = kind == Reduction::min || kind == Reduction::max;
            const Mat host = selects ? hostile_image(size, {depth(), channels}, 1)
                                     : whole_numbers(size, {depth(), channels}, 1);
            const Mat image = size.width % 2 == 1 ? upload_view(host, 1) : upload(host);
            const auto reduce = [&](int count, const std::function<Real(int)>& value) -> Real {
                Real total = selects ? not_a_number : 0;
                for (int i = 0; i < count; ++i) {
                    const Real x = value(i);
                    total = kind == Reduction::min ? std::fmin(total, x)
                            : selects              ? std::fmax(total, x)
                                                   : total + (kind == Reduction::sqr_sum ? x * x : x);
                }
                return kind == Reduction::mean ? static_cast<double>(total) / count : total;
            };
            const std::optional<Depth> asked = kind == Reduction::mean ? depth()
                                               : kind == Reduction::sum && channels == 3
                                                   ? Depth::s16
                                                   : std::optional<Depth>();
            const Type type(asked.value_or(selects ? depth() : Depth::f64), channels);
            EXPECT_TRUE(matches(
                get(reduce_to_row(image, kind, asked)), {size.width, 1}, type,
                [&](int x, int, int c) {
                    return reduce(host.height(), [&](int y) { return at(host, x, y, c); });
                },
                either_zero))
                << static_cast<int>(kind);
            EXPECT_TRUE(matches(
                get(reduce_to_column(image, kind, asked)), {1, size.height}, type,
                [&](int, int y, int c) {
                    return reduce(host.width(), [&](int x) { return at(host, x, y, c); });
                },
                either_zero))
                << static_cast<int>(kind);
        }
    }
}

TEST_P(Totals, LongSumsOfTheLargestValueAreExact) {
    const Real value = is_float(depth()) ? 4096 : highest(depth());
    const Mat column = eval(fill({1, 1 << 17}, depth(), static_cast<double>(value)), stream());
    const auto expected = static_cast<double>(value * value * (1 << 17));
    EXPECT_EQ(number(reduce_to_row(column, Reduction::sqr_sum)), expected);
    EXPECT_EQ(number(reduce_to_column(column.reshape({1 << 17, 1}, 1), Reduction::sqr_sum)), expected);
}

TEST_P(Totals, Integrals) {
    auto all_shapes = shapes;
    // A GPU cuts a long image into segments, and turns a tall one.
    if (depth() == Depth::u8)
        all_shapes.insert(all_shapes.end(), {{{25001, 1}, 1}, {{3, 16500}, 2}, {{1, 16500}, 1}});
    if (depth() == Depth::f32) all_shapes.insert(all_shapes.end(), {{{16401, 9}, 1}, {{9, 4100}, 1}});
    for (const auto& [size, channels] : all_shapes) {
        const Mat host = whole_numbers(size, {depth(), channels}, 2);
        const Mat image = upload_view(host, 1);
        const Size larger{size.width + 1, size.height + 1};
        for (const bool squares : {false, true}) {
            std::vector<Real> table(larger.area() * channels);
            const auto entry = [&, n = channels](int x, int y, int c) -> Real& {
                return table[(y * larger.width + x) * n + c];
            };
            for (int i = 0; i < size.area() * channels; ++i) {
                const int c = i % channels;
                const int x = i / channels % size.width;
                const int y = i / channels / size.width;
                entry(x + 1, y + 1, c) = at(host, x, y, c) * (squares ? at(host, x, y, c) : 1) +
                                         entry(x, y + 1, c) + entry(x + 1, y, c) - entry(x, y, c);
            }
            const auto integrate = squares ? sqr_integral : integral;
            EXPECT_TRUE(matches(get(integrate(image, Depth::f64)), larger, {Depth::f64, channels}, entry));
            const Depth narrow = is_float(depth()) || channels == 2 ? Depth::f32 : Depth::s32;
            EXPECT_TRUE(matches(get(integrate(upload(host), narrow)), larger, {narrow, channels},
                                [&](int x, int y, int c) {
                                    return narrow == Depth::f32
                                               ? entry(x, y, c)
                                               : from_bits(narrow, static_cast<std::int64_t>(entry(x, y, c)));
                                }));
        }
    }
}

TEST_P(Totals, BoxDeviationsNeverReadOutside) {
    const Mat host = whole_numbers({23, 11}, {depth(), 2}, 3);
    const Mat sums = upload_view(get(integral(upload(host), is_float(depth()) ? Depth::f64 : Depth::s32)), 1);
    const Mat squares = upload_view(get(sqr_integral(upload(host))), 1);
    for (const Rect box : {Rect{0, 0, 1, 1}, {1, 2, 5, 3}, {-3, -2, 7, 30}, {INT32_MAX, INT32_MIN, 9, 2}}) {
        const auto deviation = [&](int left, int top, int c) {
            Real sum = 0;
            Real sum_of_squares = 0;
            for (std::int64_t y = top + std::int64_t{box.y}, rows = 0; rows < box.height; ++y, ++rows) {
                for (std::int64_t x = left + std::int64_t{box.x}, columns = 0; columns < box.width;
                     ++x, ++columns) {
                    const Real value = x >= 0 && x < 23 && y >= 0 && y < 11
                                           ? at(host, static_cast<int>(x), static_cast<int>(y), c)
                                           : 0;
                    sum += value;
                    sum_of_squares += value * value;
                }
            }
            return std::sqrt(box.width * box.height * sum_of_squares - sum * sum) / (box.width * box.height);
        };
        EXPECT_TRUE(matches(get(rect_stddev(sums, squares, box)), {24, 12}, {Depth::f32, 2}, deviation,
                            [&](int x, int y, int c) { return 1e-12 * deviation(x, y, c); }));
    }
}

TEST_P(Totals, Normalize) {
    const Mat host = make_image(depth(), {2, 100, 3, 6, 1, 0}, 2);
    const Mat mask = upload(make_image(Depth::u8, {1, 0, 1, 1, 0, 0}, 2));
    const auto expect = [&](const Expr& value, Real scale, Real offset) {
        const auto expected = [&](int x, int y, int) { return at(host, x, y) * scale + offset; };
        EXPECT_TRUE(matches(get(value), host.size(), Depth::f32, expected,
                            [&](int x, int y, int) { return 2 * ulp(Depth::f32, expected(x, y, 0)); }));
    };
    const Mat image = upload_view(host, 1);
    expect(normalize(image, Norm::l1, 2, Depth::f32, mask), 2 / 11.0L, 0);
    expect(normalize(image, Norm::l2, 1, Depth::f32, mask), 1 / 7.0L, 0);
    expect(normalize(image, Norm::l2_sqr, 4, Depth::f32, mask), 2 / 7.0L, 0);
    expect(normalize(image, Norm::inf, 3, Depth::f32), 0.03L, 0);
    expect(normalize_range(image, 10, 12, Depth::f32, mask), 0.5, 9);
    expect(normalize(image * 0, Norm::l2, 1, Depth::f32), 0, 0);
    expect(normalize_range(image * 0 + 3, 7, 9, Depth::f32), 0, 7);

    Mat in_place = upload(host);
    eval({{in_place, normalize_range(in_place, 0, 120, {}, mask), mask}}, stream());
    EXPECT_TRUE(identical(get(in_place), make_image(depth(), {0, 100, 30, 120, 1, 0}, 2)));
}

TEST_P(Totals, ANormalizedRangeEndsExactly) {
    for (int most = 1; most < 128; ++most) {
        const Mat image = upload(make_image(depth(), {0, static_cast<Real>(most)}));
        EXPECT_TRUE(identical(get(normalize_range(image, 1, 0, Depth::f32)), make_image(Depth::f32, {1, 0})));
        EXPECT_TRUE(
            identical(get(normalize_range(image, 0.1, 255, Depth::f64)), make_image(Depth::f64, {0.1, 255})));
    }
    const Mat widest =
        upload(make_image(depth(), {0, is_float(depth()) ? ulp(depth(), 0) : highest(depth())}));
    EXPECT_TRUE(identical(get(normalize_range(widest, 0, 1, Depth::f32)), make_image(Depth::f32, {0, 1})));
}

TEST_P(Totals, NormalizingReachesBothEndsOfTheDepth) {
    const Real most = highest(depth());
    const Mat widest = upload(make_image(depth(), {lowest(depth()), most}));
    EXPECT_TRUE(identical(get(normalize_range(widest, 3, 200, Depth::u8)), make_image(Depth::u8, {3, 200})));
    if (depth() != Depth::f32) return;
    EXPECT_TRUE(identical(get(normalize_range(upload(make_image(depth(), {-most, 0, most / 2, most})), 0, 4)),
                          make_image(depth(), {0, 2, 3, 4})));
    // Neither these norms nor their scales are normal numbers of 32F.
    for (const auto& [unit, value] : {std::pair{0x1p125L, 0x1p-20}, {0x1p-149L, 0x1p20}}) {
        const Mat image = upload(make_image(depth(), {7 * unit, -5 * unit, 0, 4 * unit}));
        const Real part = value / 16;
        EXPECT_TRUE(identical(get(normalize(image, Norm::l1, value)),
                              make_image(depth(), {7 * part, -5 * part, 0, 4 * part})));
    }
}

TEST_P(Totals, EmptyImages) {
    const Mat empty({5, 0}, depth());
    for (const Expr& value : {reduce_to_row(empty, Reduction::max), reduce_to_column(empty, Reduction::sum),
                              integral(empty), normalize(empty, Norm::l2), normalize_range(empty, 0, 1),
                              rect_stddev(empty, empty, {0, 0, 1, 1})}) {
        EXPECT_TRUE(get(value).empty());
    }
    EXPECT_REFUSED(integral(empty, Depth::u16),
                   "integral: the depth must be 64F, 32F or, for an integer image, 32S");
}

ON_EVERY_BACKEND(Boxes);

TEST_P(Boxes, SquaresIn32SUseAllTheirBits) {
    const Expr image = pad(fill({200, 200}, Depth::u8, 255), {.right = 200});
    EXPECT_EQ(number(crop(
                  rect_stddev(integral(image, Depth::s32), sqr_integral(image, Depth::s32), {0, 0, 400, 200}),
                  {0, 0, 1, 1})),
              127.5);
}

ON_EVERY_BACKEND(Histograms);

TEST_P(Histograms, CountEveryChannel) {
    for (const auto& [size, channels] : shapes) {
        const Mat host = random_image(size, {Depth::u8, channels}, 1, 0, 255);
        const Mat mask = random_mask(size, 2);
        for (const bool masked : {false, true}) {
            std::vector<Real> counts(256 * std::size_t(channels));
            for (int i = 0; i < size.area() * channels; ++i) {
                const int x = i / channels % size.width;
                const int y = i / channels / size.width;
                if (!masked || at(mask, x, y) != 0)
                    ++counts[static_cast<int>(at(host, x, y, i % channels)) * channels + i % channels];
            }
            for (const Mat& image : {upload(host), upload_view(host, 3)}) {
                EXPECT_TRUE(identical(get(histogram(image, masked ? upload(mask) : Expr())),
                                      make_image({Depth::f64, channels}, counts)));
            }
        }
    }
    EXPECT_EQ(number(sum(histogram(Mat()))), 0);
}

/// The level with the least variance within its two classes.
int slow_otsu(const Mat& image) {
    int best_level = 0;
    Real least = infinity;
    for (int level = 0; level < 255; ++level) {
        std::array<std::array<Real, 3>, 2> moments{};
        for (int x = 0; x < image.width(); ++x) {
            auto& [count, sum, squares] = moments[at(image, x, 0) > level ? 1 : 0];
            count += 1, sum += at(image, x, 0), squares += at(image, x, 0) * at(image, x, 0);
        }
        Real spread = 0;
        for (const auto& [count, sum, squares] : moments) spread += squares - sum * sum / count;
        if (spread < least - 1e-9) least = spread, best_level = level;
    }
    return best_level;
}

TEST_P(Histograms, OtsuFindsTheLowestOfTheBestLevels) {
    for (unsigned seed = 0; seed < 40; ++seed) {
        const Mat host = random_image({1 + static_cast<int>(seed * seed) / 3, 1}, Depth::u8, seed, 3 * seed,
                                      seed % 2 == 0 ? 255 : 3 * seed + 4);
        EXPECT_EQ(number(otsu_level(upload(host))), slow_otsu(host)) << seed;
    }
    // Two different splits are exactly as good, in an image too large for 64F to show it.
    const Mat three_levels = upload(make_image(Depth::u8, {31, 100, 100, 100, 169}));
    EXPECT_EQ(number(otsu_level(pad(three_levels, {0, 2000, 0, 5 * 1234}, Border::wrap))), 31);
    EXPECT_EQ(number(otsu_level(three_levels, three_levels > 50)), 100);
    EXPECT_EQ(number(otsu_level(three_levels) / 2), 15.5);
    EXPECT_EQ(number(otsu_level(fill({9, 9}, Depth::u8, 77))), 0);
    EXPECT_EQ(number(otsu_level(Mat())), 0);
}

TEST_P(Histograms, OtsusLevelTakesNoLaunchOfItsOwn) {
    const Mat image = upload(make_image(Depth::u8, {10, 20, 180, 210}));
    const Expr level = otsu_level(image);
    Mat binary;
    double on_host = 0;
    const std::uint64_t before = counters().launches;
    eval({{binary, threshold(image, level, 255)}, {Mat::wrap(&on_host, {1, 1}, Depth::f64), level}},
         stream());
    EXPECT_EQ(counters().launches - before, 2);
    EXPECT_EQ(on_host, 20);
    EXPECT_TRUE(identical(get(binary), make_image(Depth::u8, {0, 0, 255, 255})));
}

TEST_P(Histograms, OtsuAndNormalizeDoNotWaitForTheHost) {
    const Mat image = upload(make_image(Depth::u8, {10, 20, 180, 210}));
    Mat binary;
    Mat stretched;
    const auto run = [&] {
        eval(
            {{binary, threshold(image, otsu_level(image), 255)}, {stretched, normalize_range(image, 0, 100)}},
            stream());
    };
    run();
    Gate gate(stream());
    run();
    gate.open();
    EXPECT_TRUE(identical(get(binary), make_image(Depth::u8, {0, 0, 255, 255})));
    EXPECT_TRUE(identical(get(stretched), make_image(Depth::u8, {0, 5, 85, 100})));
}

}  // namespace
}  // namespace pixfuse::test
