#include <cmath>

#include "support/backend_test.hpp"

namespace pixfuse::test {
namespace {

__extension__ using Exact = __int128;

/// A host image under a host mask, which may be empty, reduced the slow way.
struct Sample {
    Mat image;
    Mat mask;

    void visit(const std::function<void(int x, int y, int channel, Real value)>& visitor) const {
        for (int y = 0; y < image.height(); ++y) {
            for (int x = 0; x < image.width(); ++x) {
                for (int c = 0; c < image.channels() && (mask.empty() || at(mask, x, y) != 0); ++c)
                    visitor(x, y, c, at(image, x, y, c));
            }
        }
    }

    /// Integer sums must be exact, and float sums as good as adding doubles one by one.
    void expect_sum(const std::vector<double>& actual, Real (*term)(Real), bool pooled) const {
        const std::size_t count = pooled ? 1 : image.channels();
        std::vector<Exact> exact(count);
        std::vector<Real> real(count);
        std::vector<Real> size(count);
        visit([&](int, int, int c, Real value) {
            if (!is_float(image.depth())) exact[c % count] += static_cast<std::int64_t>(term(value));
            real[c % count] += term(value);
            size[c % count] += std::fabs(term(value));
        });
        ASSERT_EQ(actual.size(), count);
        for (std::size_t c = 0; c < count; ++c) {
            if (is_float(image.depth())) {
                EXPECT_LE(std::fabs(actual[c] - real[c]), size[c] * 1e-14) << "channel " << c;
            } else {
                EXPECT_EQ(actual[c], static_cast<double>(exact[c])) << "channel " << c;
            }
        }
    }

    /// The value, x and y.
    std::vector<double> extremum(int sign) const {
        std::vector<double> best{0, -1, -1};
        visit([&](int x, int y, int, Real value) {
            if (!std::isnan(value) && (best[1] < 0 || sign * value > sign * best[0]))
                best = {static_cast<double>(value), 1.0 * x, 1.0 * y};
        });
        return best;
    }
};

class Reductions : public DepthTest {
protected:
    /// Whole images and views, masked and not, of many shapes. Floats are finite unless `hostile`.
    void for_each_sample(bool hostile,
                         const std::function<void(const Sample&, const Expr&, const Expr&)>& check) const {
        const std::vector<std::pair<Size, int>> shapes{{{1, 1}, 1},  {{311, 127}, 1}, {{1, 90}, 1},
                                                       {{37, 5}, 2}, {{113, 29}, 3},  {{64, 4}, 4},
                                                       {{23, 3}, 5}, {{19, 31}, 21}};
        for (unsigned seed = 0; const auto& [size, channels] : shapes) {
            for (const bool masked : {false, true}) {
                const Type type(depth(), channels);
                ++seed;
                const Sample sample{hostile || !is_float(depth()) ? hostile_image(size, type, seed)
                                                                  : random_image(size, type, seed),
                                    masked ? random_mask(size, seed) : Mat()};
                SCOPED_TRACE(to_string(size) + " " + to_string(type) + (masked ? " masked" : ""));
                const Mat image =
                    masked == (channels % 2 == 1) ? upload_view(sample.image, 3) : upload(sample.image);
                check(sample, image, masked ? upload(sample.mask) : Expr());
            }
        }
    }

    std::vector<double> located(const Expr& value, const Expr& location) const {
        return numbers(merge({value, location}));
    }
};

INSTANTIATE_ON_EVERY_DEPTH(Reductions);

Real itself(Real x) {
    return x;
}
Real absolute(Real x) {
    return std::fabs(x);
}
Real square(Real x) {
    return x * x;
}

TEST_P(Reductions, Sums) {
    for_each_sample(false, [&](const Sample& sample, const Expr& image, const Expr& mask) {
        std::array<Mat, 3> sums;
        EXPECT_EQ(cost_of([&] {
                      eval({{sums[0], sum(image, mask)},
                            {sums[1], abs_sum(image, mask)},
                            {sums[2], sqr_sum(image, mask)}},
                           stream());
                  }).launches,
                  1);
        sample.expect_sum(numbers(sums[0]), itself, false);
        sample.expect_sum(numbers(sums[1]), absolute, false);
        sample.expect_sum(numbers(sums[2]), square, false);
    });
}

TEST_P(Reductions, Norms) {
    for_each_sample(false, [&](const Sample& sample, const Expr& image, const Expr& mask) {
        const auto norms = numbers(merge({norm(image, Norm::l1, mask), norm(image, Norm::l2_sqr, mask),
                                          norm(image, Norm::l2, mask), norm(image, Norm::inf, mask)}));
        sample.expect_sum({norms[0]}, absolute, true);
        sample.expect_sum({norms[1]}, square, true);
        EXPECT_EQ(norms[2], std::sqrt(norms[1]));
        EXPECT_EQ(norms[3], std::max(std::fabs(sample.extremum(-1)[0]), std::fabs(sample.extremum(1)[0])));
    });
}

TEST_P(Reductions, CountAndExtremaWithSpecialValues) {
    for_each_sample(true, [&](const Sample& sample, const Expr& image, const Expr& mask) {
        sample.expect_sum(
            numbers(count_non_zero(image, mask)), [](Real x) -> Real { return x != 0 ? 1 : 0; }, true);
        const Extrema extrema = min_max(image, mask);
        EXPECT_EQ(located(extrema.min, extrema.min_location), sample.extremum(-1));
        EXPECT_EQ(located(extrema.max, extrema.max_location), sample.extremum(1));
        EXPECT_EQ(numbers(merge({extrema.min, extrema.max})),
                  (std::vector{sample.extremum(-1)[0], sample.extremum(1)[0]}));
    });
}

TEST_P(Reductions, MeanAndDeviation) {
    for_each_sample(false, [&](const Sample& sample, const Expr& image, const Expr& mask) {
        const int channels = image.channels();
        std::vector<Real> means(channels);
        std::vector<Real> squares(channels);
        Real count = 0;
        sample.visit([&](int, int, int c, Real value) { means[c] += value, count += c == 0 ? 1 : 0; });
        for (Real& mean : means) mean /= std::max<Real>(count, 1);
        sample.visit([&](int, int, int c, Real value) { squares[c] += square(value - means[c]); });
        const MeanStddev statistics = mean_stddev(image, mask);
        const auto actual = numbers(merge({statistics.mean, statistics.stddev, mean(image, mask)}));
        for (int c = 0; c < channels; ++c) {
            const auto deviation = static_cast<double>(std::sqrt(squares[c] / std::max<Real>(count, 1)));
            EXPECT_NEAR(actual[c], means[c], 1e-13 * (std::fabs(means[c]) + deviation));
            EXPECT_NEAR(actual[channels + c], deviation, 1e-12 * deviation);
            EXPECT_EQ(actual[2 * channels + c], actual[c]);
        }
    });
}

TEST_P(Reductions, DifferencesDoNotSaturate) {
    const Real low = std::max<Real>(lowest(depth()), -0x1p31L);
    const Real high = std::min<Real>(highest(depth()), 0x1p31L);
    const Mat a = upload(make_image(depth(), {low, high, 5}));
    const Mat b = upload(make_image(depth(), {high, low, 2}));
    EXPECT_EQ(number(norm_diff(a, b, Norm::inf)), high - low);
    EXPECT_EQ(number(norm_diff(a, b, Norm::l1)), 2 * (high - low) + 3);
    EXPECT_EQ(number(norm_diff(a, b, Norm::l2, upload(make_image(Depth::u8, {0, 0, 1})))), 3);
}

TEST_P(Reductions, TheFirstOfTiedExtremaWins) {
    const Size size{1000, 300};
    const Mat image = eval(fill(size, depth(), 5), stream());
    for (const Rect spot : {Rect{700, 120, 300, 1}, {3, 121, 9, 170}})
        eval({{image.view(spot), fill({spot.width, spot.height}, depth(), 9)}}, stream());
    const Extrema extrema = min_max(image);
    EXPECT_EQ(located(extrema.min, extrema.min_location), (std::vector<double>{5, 0, 0}));
    EXPECT_EQ(located(extrema.max, extrema.max_location), (std::vector<double>{9, 700, 120}));
}

TEST_P(Reductions, NothingSelected) {
    const Mat image = upload(random_image({40, 3}, {depth(), 2}, 1));
    for (const auto& [x, mask] :
         {std::pair<Expr, Expr>{image, fill(image.size(), Depth::u8, 0)}, {image.view({0, 0, 0, 3}), {}}}) {
        const Extrema extrema = min_max(x, mask);
        EXPECT_EQ(located(extrema.max, extrema.min_location), (std::vector<double>{0, -1, -1}));
        EXPECT_EQ(numbers(merge({extrema.min, extrema.max})), std::vector<double>(2));
        EXPECT_EQ(numbers(merge({sum(x, mask), mean_stddev(x, mask).stddev, norm(x, Norm::inf, mask)})),
                  std::vector<double>(5));
    }
}

TEST_P(Reductions, LargeImagesOfTheLargestValue) {
    const Size size{2047, 1531};
    const Real value = is_float(depth())                               ? 4096
                       : depth() == Depth::u8 || depth() == Depth::u16 ? highest(depth())
                                                                       : lowest(depth());
    const Mat image = eval(fill(size, {depth(), 3}, static_cast<double>(value)), stream());
    const auto whole = static_cast<Exact>(static_cast<std::int64_t>(value));
    EXPECT_EQ(numbers(sum(image)), std::vector<double>(3, static_cast<double>(whole * size.area())));
    EXPECT_EQ(number(norm(image, Norm::l2_sqr)), static_cast<double>(whole * whole * size.area() * 3));
    EXPECT_EQ(numbers(mean_stddev(image).stddev), std::vector<double>(3));
}

ON_EVERY_BACKEND(ReductionResults);

TEST_P(ReductionResults, FeedLaterExpressionsWithoutAWait) {
    const Mat host = make_image(Depth::f32, {1, 2, 3, 10});
    const Mat image = upload(host);
    Mat average;
    Mat centred;
    const auto run = [&] {
        eval({{average, mean(image)}}, stream());
        eval({{centred, image - as_scalar(average)}}, stream());
    };
    run();
    Gate gate(stream());
    EXPECT_EQ(cost_of(run).bytes_downloaded, 0);
    gate.open();
    EXPECT_TRUE(identical(get(centred), make_image(Depth::f32, {-3, -2, -1, 6})));
    EXPECT_EQ(number(sum(sqr(image - mean(image))) / count_non_zero(image > mean(image))), 50);
}

TEST_P(ReductionResults, OfImagesOfDifferentSizesCombine) {
    const Mat a = upload(make_image(Depth::u8, {1, 2, 3}));
    const Mat b = upload(make_image(Depth::s16, {10, 20, 30, 40}, 2));
    EXPECT_EQ(number(sum(b) - sum(a) * min_max(a).max), 82);
}

TEST_P(ReductionResults, ALargeMeanKeepsTheDeviation) {
    const Mat image =
        upload(make_image({500, 40}, Depth::f64, [](int x, int, int) { return 1e12L + x % 2; }));
    EXPECT_DOUBLE_EQ(number(mean_stddev(image).stddev), 0.5);
    EXPECT_DOUBLE_EQ(number(mean_stddev(image, fill(image.size(), Depth::u8, 1)).stddev), 0.5);
}

TEST_P(ReductionResults, WhatAMaskHidesDoesNotSpoilTheDeviation) {
    const Size size{1500, 700};
    const Rect shown{1203, 511, 6, 50};
    for (const double hidden : {-1e300, HUGE_VAL, std::nan("")}) {
        const Mat image = eval(fill(size, {Depth::f64, 2}, hidden), stream());
        const Mat mask = eval(fill(size, Depth::u8, 0), stream());
        const Mat part = make_image({shown.width, shown.height}, image.type(),
                                    [](int x, int y, int c) { return 1e12L + (c == 0 ? x % 2 : y % 2 * 6); });
        eval({{image.view(shown), part}, {mask.view(shown), fill(part.size(), Depth::u8, 2)}}, stream());
        EXPECT_EQ(numbers(mean_stddev(image, mask).stddev), (std::vector<double>{0.5, 3})) << hidden;
    }
}

TEST_P(ReductionResults, TheFirstZeroWinsWhateverItsSign) {
    for (const Depth depth : {Depth::f32, Depth::f64}) {
        for (const double first : {0.0, -0.0}) {
            const Mat image = eval(fill({700, 90}, depth, -first), stream());
            eval({{image.view({0, 0, 700, 41}), fill({700, 41}, depth, std::nan(""))}}, stream());
            eval({{image.view({334, 40, 9, 1}), fill({9, 1}, depth, -first)}}, stream());
            eval({{image.view({333, 40, 1, 1}), fill({1, 1}, depth, first)}}, stream());
            const Extrema extrema = min_max(image);
            EXPECT_EQ(numbers(merge({extrema.min_location, extrema.max_location})),
                      (std::vector<double>{333, 40, 333, 40}));
            for (const Expr& value : {extrema.min, extrema.max}) {
                EXPECT_EQ(std::signbit(number(value)), std::signbit(first));
                const Expr places = merge({value, extrema.min_location, extrema.max_location});
                EXPECT_EQ(std::signbit(numbers(places)[0]), std::signbit(first));
            }
        }
    }
}

TEST_P(ReductionResults, OfNaNsAloneAreZero) {
    for (const Depth depth : {Depth::f32, Depth::f64}) {
        const Extrema extrema = min_max(eval(fill({700, 9}, depth, std::nan("")), stream()));
        EXPECT_EQ(numbers(merge({extrema.min, extrema.max})), std::vector<double>(2));
    }
}

// A GPU merges the totals of its threads in one of two ways, by their size.
TEST_P(ReductionResults, OfAFewAndOfManyInOneKernel) {
    const Size size{1500, 700};
    const Mat image =
        upload(make_image(size, {Depth::s32, 2}, [](int x, int y, int c) { return c == 0 ? x : y; }));
    for (const int count : {2, 3, 9}) {
        std::vector<Expr> sums;
        std::vector<double> expected;
        for (int i = 0; i < count; ++i) {
            sums.push_back(sum(image + i));
            for (const int side : {size.width, size.height})
                expected.push_back(static_cast<double>(size.area()) * ((side - 1) / 2.0 + i));
        }
        std::vector<Mat> results(count);
        std::vector<Assignment> assignments;
        assignments.reserve(count);
        for (int i = 0; i < count; ++i) assignments.emplace_back(results[i], sums[i]);
        EXPECT_EQ(cost_of([&] { eval(assignments, stream()); }).launches, 1);
        std::vector<double> actual;
        for (const Mat& result : results) std::ranges::copy(numbers(result), std::back_inserter(actual));
        EXPECT_EQ(actual, expected) << count;
    }
}

TEST_P(ReductionResults, OfManyAtOnceAndAfterARowReduction) {
    const Mat image = eval(fill({4000, 1100}, {Depth::s32, 4}, 3), stream());
    EXPECT_EQ(number(norm(reduce_to_row(image, Reduction::max) - 3, Norm::inf)), 0);
    std::vector<Mat> sums(24);
    std::vector<Assignment> assignments;
    assignments.reserve(sums.size());
    for (int i = 0; i < std::ssize(sums); ++i) assignments.emplace_back(sums[i], sum(image + i));
    eval(assignments, stream());
    for (int i = 0; i < std::ssize(sums); ++i)
        EXPECT_EQ(numbers(sums[i]), std::vector<double>(4, 4.4e6 * (3 + i)));
}

TEST_P(ReductionResults, FloatSumsRepeatBitForBit) {
    const Mat image = upload(random_image({1201, 500}, Depth::f64, 1, -1e9, 1e9));
    const double first = number(sum(image));
    for (int repeat = 0; repeat < 20; ++repeat) EXPECT_EQ(fetch(sum(image), Stream(device()))[0], first);
}

TEST_P(ReductionResults, OfTheMostChannels) {
    const Sample sample{hostile_image({9, 5}, {Depth::s16, max_channels}, 1), random_mask({9, 5}, 2)};
    sample.expect_sum(numbers(sum(upload(sample.image), upload(sample.mask))), itself, false);
}

}  // namespace
}  // namespace pixfuse::test
