#include <complex>
#include <numbers>

#include "support/backend_test.hpp"

namespace pixfuse::test {
namespace {

using Complex = std::complex<Real>;

class Signals : public DepthTest {
protected:
    /// What one rounding of a value near 1 may cost.
    static Real epsilon() { return ulp(depth(), 1); }
    static Pixels within(Real tolerance) {
        return [tolerance](int, int, int) { return tolerance; };
    }
    void check_every_extent(ConvolutionMethod method) const;
};

INSTANTIATE_TEST_SUITE_P(, Signals, testing::Combine(backends(), testing::Values(Depth::f32, Depth::f64)),
                         [](const auto& test) {
                             return backend_name(std::get<0>(test.param)) + "_" +
                                    to_string(std::get<1>(test.param));
                         });

Complex complex_at(const Mat& host, int x, int y) {
    return {at(host, x, y), host.channels() == 2 ? at(host, x, y, 1) : 0};
}
Real part(Complex z, int channel) {
    return channel == 0 ? z.real() : z.imag();
}

TEST_P(Signals, GemmWithEveryTransposition) {
    for (const int channels : {1, 2}) {
        for (const auto [rows, inner, columns] :
             {std::array{1, 1, 1}, {1, 13, 7}, {11, 1, 1}, {17, 31, 5}, {3, 0, 2}}) {
            for (int flags = 0; flags < 8; ++flags) {
                std::vector<Mat> hosts;
                std::vector<Expr> operands;
                for (const Size size : {Size{inner, rows}, Size{columns, inner}, Size{columns, rows}}) {
                    const auto index = static_cast<unsigned>(hosts.size());
                    const Mat host =
                        hosts.emplace_back(random_image(size, {depth(), channels}, index, -1, 1));
                    const bool transposed = (flags >> index & 1) != 0;
                    const Mat stored = upload_view(
                        !transposed ? host
                                    : make_image({size.height, size.width}, host.type(),
                                                 [&](int x, int y, int c) { return at(host, y, x, c); }),
                        1);
                    operands.push_back(transposed ? transpose(stored) : stored);
                }
                const auto expected = [&, n = inner](int x, int y, int c) {
                    Complex sum;
                    for (int k = 0; k < n; ++k)
                        sum += complex_at(hosts[0], k, y) * complex_at(hosts[1], x, k);
                    return part(1.5L * sum - 2.0L * complex_at(hosts[2], x, y), c);
                };
                EXPECT_TRUE(matches(get(gemm(operands[0], operands[1], 1.5, operands[2], -2)),
                                    {columns, rows}, {depth(), channels}, expected,
                                    within((inner + 4) * epsilon())))
                    << flags;
            }
        }
    }
}

TEST_P(Signals, GemmInPlaceAndFromHalfAlignedPixels) {
    const Mat numbers = upload(make_image(depth(), {9, 1, 2, 3, 4, 5, 6, 7, 8}));
    const Mat square = numbers.view({1, 0, 8, 1}).reshape({2, 2}, 2);
    eval({{square, gemm(square, square, 1, fill({2, 2}, square.type(), std::nan("")), 0)}}, stream());
    EXPECT_TRUE(identical(get(numbers), make_image(depth(), {9, -12, 42, -16, 62, -20, 98, -24, 150})));
    EXPECT_EQ(cost_of([&] { static_cast<void>(eval(gemm(numbers, transpose(numbers)), stream())); }).launches,
              1);
    EXPECT_REFUSED(gemm(numbers, numbers), "gemm: the first matrix has 9 columns, but the second has 1 rows");
    EXPECT_REFUSED(gemm(Mat({1, 1}, Depth::u8), numbers), "gemm: the depth must be 32F or 64F, not 8U");
}

/// The definition, one axis at a time.
std::vector<Complex> slow_dft(const Mat& host, bool inverse, DftOptions options) {
    const auto [width, height] = host.size();
    const auto turn = [inverse](int steps, int n) {
        return std::polar(1.0L, (inverse ? 2 : -2) * std::numbers::pi_v<Real> * (steps % n) / n);
    };
    std::vector<Complex> rows(host.size().area());
    std::vector<Complex> all(rows.size());
    const Real scale = options.scaled ? 1.0L / width / (options.by_rows ? 1 : height) : 1;
    for (int i = 0; i < width * height; ++i) {
        for (int x = 0; x < width; ++x)
            rows[i] += scale * complex_at(host, x, i / width) * turn(i % width * x, width);
    }
    if (options.by_rows) return rows;
    for (int i = 0; i < width * height; ++i) {
        for (int y = 0; y < height; ++y) all[i] += rows[y * width + i % width] * turn(i / width * y, height);
    }
    return all;
}

TEST_P(Signals, DftOfEveryForm) {
    for (const Size size : {Size{1, 1}, {2, 1}, {1, 7}, {131, 1}, {16, 10}, {13, 11}, {15, 14}}) {
        for (const DftOptions options : {DftOptions{}, {.by_rows = true, .scaled = true}, {.scaled = true}}) {
            SCOPED_TRACE(to_string(size) + (options.by_rows ? " by rows" : ""));
            const auto length = static_cast<Real>(options.by_rows ? size.width : size.area());
            const auto tolerance = within(64 * epsilon() * std::sqrt(length) / (options.scaled ? length : 1));
            const auto expect = [&](const Expr& value, Size kept, const std::vector<Complex>& spectrum) {
                EXPECT_TRUE(matches(
                    get(value), kept, {depth(), 2},
                    [&](int x, int y, int c) { return part(spectrum[y * size.width + x], c); }, tolerance));
            };
            const Mat complex = random_image(size, {depth(), 2}, 1, -1, 1);
            expect(dft(upload_view(complex, 1), options), size, slow_dft(complex, false, options));
            Mat in_place = upload(complex);
            eval({{in_place, inverse_dft(in_place, options)}}, stream());
            expect(in_place, size, slow_dft(complex, true, options));

            const Mat real = random_image(size, depth(), 2, -1, 1);
            const std::vector<Complex> spectrum = slow_dft(real, false, options);
            const Mat half = eval(real_dft(upload_view(real, 1), options), stream());
            const Mat full = eval(dft(upload(real), options), stream());
            const DftOptions back{.by_rows = options.by_rows, .scaled = !options.scaled};
            for (const Mat& source : {half, full}) {
                EXPECT_TRUE(matches(
                    get(inverse_real_dft(source, size.width, back)), size, depth(),
                    [&](int x, int y, int) { return at(real, x, y); }, within(64 * epsilon())));
            }
            // After the inverse, which must not have changed them.
            expect(half, {size.width / 2 + 1, size.height}, spectrum);
            expect(full, size, spectrum);
        }
    }
}

// A quadratic algorithm would take hours over this.
TEST_P(Signals, DftOfALargePrimeLength) {
    constexpr int prime = 200'003;
    const Mat impulse = eval(fill({prime, 1}, depth(), 0), stream());
    eval({{impulse.view({3, 0, 1, 1}), convert(Expr(1), depth())}}, stream());
    EXPECT_TRUE(matches(
        get(dft(impulse)), impulse.size(), {depth(), 2},
        [](int x, int, int c) {
            return part(std::polar(1.0L, -6 * std::numbers::pi_v<Real> * x / prime), c);
        },
        within(64 * epsilon())));
}

TEST_P(Signals, DftOfMoreSizesThanPlansAreKept) {
    for (int round = 0; round < 2; ++round) {
        for (int width = 2; width < 38; ++width) {
            EXPECT_NEAR(number(norm(dft(fill({width, 1}, depth(), 1)), Norm::inf)), width, 1e-4);
        }
    }
    EXPECT_TRUE(get(inverse_real_dft(real_dft(Mat({0, 3}, depth())), 0)).empty());
    EXPECT_REFUSED(inverse_real_dft(Mat({4, 3}, {depth(), 2}), 9),
                   "a width of 9 has a spectrum of 5 or 9 columns, not 4");
}

void Signals::check_every_extent(ConvolutionMethod method) const {
    const std::vector<std::tuple<Size, Size, int>> cases{
        {{1, 1}, {1, 1}, 1},    {{1, 37}, {1, 4}, 1},   {{53, 1}, {6, 1}, 2}, {{523, 83}, {3, 5}, 1},
        {{47, 41}, {4, 2}, 3},  {{41, 45}, {9, 19}, 1}, {{5, 3}, {8, 7}, 1},  {{7, 6}, {2, 3}, 10},
        {{30, 70}, {2, 16}, 1}, {{9, 20}, {1, 8}, 2}};
    for (const auto& [size, taps, channels] : cases) {
        const Mat host = random_image(size, {depth(), channels}, 1, -1, 1);
        const Mat kernel = random_image(taps, depth(), 2, -1, 1);
        const Mat turned = make_image(taps, depth(), [&](int x, int y, int) {
            return at(kernel, kernel.width() - 1 - x, kernel.height() - 1 - y);
        });
        const Mat full = make_image(
            {size.width + taps.width - 1, size.height + taps.height - 1}, {Depth::f64, channels},
            [&](int x, int y, int c) {
                Real sum = 0;
                for (int j = std::max(0, y - host.height() + 1); j <= std::min(y, kernel.height() - 1); ++j) {
                    for (int i = std::max(0, x - host.width() + 1); i <= std::min(x, kernel.width() - 1); ++i)
                        sum += at(kernel, i, j) * at(host, x - i, y - j, c);
                }
                return sum;
            });
        for (const auto& [extent, kept] :
             {std::pair{ConvolutionExtent::full, Rect{0, 0, full.width(), full.height()}},
              {ConvolutionExtent::same,
               {(taps.width - 1) / 2, (taps.height - 1) / 2, size.width, size.height}},
              {ConvolutionExtent::valid,
               {taps.width - 1, taps.height - 1, size.width - taps.width + 1,
                size.height - taps.height + 1}}}) {
            if (kept.width <= 0) continue;
            const Mat expected = full.view(kept);
            for (const Expr& value : {convolve(upload_view(host, 1), upload_view(kernel, 1), extent, method),
                                      correlate(upload(host), upload(turned), extent, method)}) {
                EXPECT_TRUE(matches(
                    get(value), expected.size(), host.type(),
                    [&](int x, int y, int c) { return at(expected, x, y, c); },
                    within(16 * epsilon() * std::sqrt(static_cast<Real>(taps.area())))))
                    << to_string(taps) << " extent " << static_cast<int>(extent);
            }
        }
    }
}

TEST_P(Signals, DirectConvolutionOfEveryExtent) {
    check_every_extent(ConvolutionMethod::direct);
}

TEST_P(Signals, ConvolutionByTransformsOfEveryExtent) {
    check_every_extent(ConvolutionMethod::fft);
}

// A CPU takes these in blocks, whose sides are even and odd powers of 2.
TEST_P(Signals, MiddlingKernelsOfAnyShapeGiveTheDirectSums) {
    for (const auto& [size, taps, channels, extent] :
         {std::tuple{Size{301, 203}, Size{33, 22}, 1, ConvolutionExtent::valid},
          {{611, 35}, {129, 7}, 2, ConvolutionExtent::full},
          {{9, 401}, {8, 127}, 1, ConvolutionExtent::same},
          {{150, 171}, {66, 65}, 3, ConvolutionExtent::same}}) {
        const Mat image = upload_view(random_image(size, {depth(), channels}, 1, -1, 1), 1);
        const Mat kernel = upload_view(random_image(taps, depth(), 2, -1, 1), 1);
        for (const auto filter : {convolve, correlate}) {
            EXPECT_LT(number(norm_diff(filter(image, kernel, extent, ConvolutionMethod::automatic),
                                       filter(image, kernel, extent, ConvolutionMethod::direct), Norm::inf)),
                      16 * epsilon() * std::sqrt(static_cast<Real>(taps.area())))
                << to_string(taps);
        }
    }
}

// Equal terms round the same way again and again, so a plain sum drifts with their count.
TEST_P(Signals, TheErrorOfADirectConvolutionDoesNotGrowWithTheTaps) {
    const Real term = stored_as(depth(), 99.9) * stored_as(depth(), 0.7);
    for (const Size taps : {Size{45, 45}, {301, 299}, {20'001, 1}, {1, 20'001}}) {
        const Expr image = fill({taps.width + 39, taps.height + 17}, depth(), 99.9);
        const Expr sums =
            convolve(image, fill(taps, depth(), 0.7), ConvolutionExtent::valid, ConvolutionMethod::direct);
        const Real exact = term * taps.area();
        EXPECT_TRUE(matches(
            get(sums), {40, 18}, depth(), [&](int, int, int) { return exact; },
            within(5 * epsilon() * exact)))
            << to_string(taps);
    }
}

// On a GPU both kernels go through transforms, and on a CPU the larger one does.
TEST_P(Signals, WhatIsNotFiniteReachesOnlyTheWindowsThatHoldIt) {
    struct Spot {
        int x;
        int y;
        Real value;
    };
    const std::array spots{Spot{70, 65, not_a_number}, Spot{400, 200, infinity}, Spot{410, 230, -infinity}};
    for (const auto& [side, channels, extent] : {std::tuple{63, 1, ConvolutionExtent::valid},
                                                 {33, 2, ConvolutionExtent::same},
                                                 {63, 2, ConvolutionExtent::full}}) {
        const Mat clean = random_image({640, 320}, {depth(), channels}, 1, -1, 1);
        const Mat kernel = upload(random_image({side, side}, depth(), 2, 0.1, 1));
        const Mat image = upload(clean);
        for (const Spot& spot : spots) {
            const Mat pixel = make_image({1, 1}, clean.type(), [&](int, int, int c) {
                return c == 0 ? spot.value : at(clean, spot.x, spot.y, c);
            });
            copy(pixel, image.view({spot.x, spot.y, 1, 1}), stream());
        }
        const Mat finite = get(convolve(clean, kernel, extent, ConvolutionMethod::fft));
        const int start = (clean.width() + side - 1 - finite.width()) / 2;
        const auto expected = [&, side = side](int x, int y, int c) {
            Real sum = at(finite, x, y, c);
            for (const Spot& spot : spots) {
                const auto holds = [&](int distance) { return distance >= 0 && distance < side; };
                if (c == 0 && holds(x + start - spot.x) && holds(y + start - spot.y)) sum += spot.value;
            }
            return sum;
        };
        Mat result = eval(convolve(image, kernel, extent), stream());
        EXPECT_TRUE(
            matches(get(result), finite.size(), finite.type(), expected, within(64 * side * epsilon())))
            << side;

        // The device decides what to work out again, so one graph serves spoiled images and clean ones.
        const Graph graph = Graph::capture(stream(), [&, extent = extent] {
            eval({{result, convolve(image, kernel, extent)}}, stream());
        });
        copy(clean, image, stream());
        graph.replay(stream());
        EXPECT_LT(number(norm_diff(result, finite, Norm::l1)) / finite.size().area(), 16 * side * epsilon())
            << side;
    }
}

ON_EVERY_BACKEND(Convolution);

TEST_P(Convolution, CheckingTheTransformsTakesNoLaunchOfItsOwn) {
    const Mat image = upload(random_image({300, 200}, Depth::f32, 1, -1, 1));
    std::vector<Mat> results;
    const auto launches = [&](ConvolutionMethod method) {
        const Expr value = correlate(image, image.view({0, 0, 131, 71}), ConvolutionExtent::same, method);
        return cost_of([&] { results.push_back(eval(value, stream())); }).launches;
    };
    EXPECT_EQ(launches(ConvolutionMethod::automatic), launches(ConvolutionMethod::fft));
    EXPECT_TRUE(identical(get(results[0]), get(results[1])));
}

TEST_P(Convolution, TakesAnyDepthAndWorksInPlace) {
    for (const Depth depth : all_depths) {
        const Expr result = convolve(upload(make_image(depth, {1, 2, 3})),
                                     upload(make_image(Depth::s8, {1, -2})), ConvolutionExtent::full);
        EXPECT_TRUE(identical(get(result),
                              make_image(depth == Depth::s32 || depth == Depth::f64 ? Depth::f64 : Depth::f32,
                                         {1, 0, -1, -6})));
    }
    Mat image = upload(make_image(Depth::f32, {1, 2, 3}));
    eval({{image, correlate(image, image)}}, stream());
    EXPECT_TRUE(identical(get(image), make_image(Depth::f32, {8, 14, 8})));
    EXPECT_TRUE(get(convolve(Mat(), image)).empty());
    EXPECT_REFUSED(convolve(image, Mat()), "convolve: the kernel is empty");
    EXPECT_REFUSED(correlate(image, Mat({4, 1}, Depth::f32), ConvolutionExtent::valid),
                   "the kernel of 4x1 does not fit in the image of 3x1");
}

TEST_P(Convolution, AMiddlingKernelTakesTheFasterMethod) {
    const Mat ones = eval(fill({300, 200}, Depth::f32, 1), stream());
    Mat boxes;
    const Counters cost = cost_of([&] {
        boxes = eval(convolve(ones, ones.view({0, 0, 33, 33}), ConvolutionExtent::valid), stream());
    });
    EXPECT_EQ(cost.launches > 1, device().is_cuda()) << "a CPU transforms blocks, in one step";
    EXPECT_LT(number(norm(boxes - 33 * 33, Norm::inf)), 33 * 33 * 1e-5);
}

TEST_P(Convolution, ALargeKernelLeavesNoSeams) {
    const Mat ones = eval(fill({1300, 700}, Depth::f32, 1), stream());
    const Expr boxes = convolve(ones, ones.view({0, 0, 63, 63}), ConvolutionExtent::valid);
    Mat error;
    EXPECT_GT(cost_of([&] { error = get(norm(boxes - 63 * 63, Norm::inf)); }).launches,
              device().is_cuda() ? 3U : 1U)
        << "a GPU should transform the whole image";
    EXPECT_LT(at(error, 0, 0), 63 * 63 * 1e-5);
}

TEST_P(Signals, ASmallKernelOnALargeImageGivesOneResultByEitherMethod) {
    const Mat image = upload(random_image({2048, 1030}, Depth::f32, 1, -1, 1));
    const Mat kernel = upload(random_image({7, 4}, Depth::f32, 2, -1, 1));
    const auto by = [&](ConvolutionMethod method) {
        return convolve(image, kernel, ConvolutionExtent::full, method);
    };
    EXPECT_LT(number(norm_diff(by(ConvolutionMethod::fft), by(ConvolutionMethod::direct), Norm::inf)), 1e-4);
}

}  // namespace
}  // namespace pixfuse::test
