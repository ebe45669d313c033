#include <random>

#include "support/backend_test.hpp"

// Neighbouring operations that the CPU back end runs in one loop, or the GPU through one table.
namespace pixfuse::test {
namespace {

class SharedLoops : public DepthTest {
protected:
    /// Puts a value through memory, or leaves it to be fused.
    using Pass = std::function<Expr(const Expr&)>;
    using Recipe = std::function<std::vector<Expr>(const Expr& a, const Expr& b, const Pass& pass)>;

    /// Rows hold several tiles and a tail.
    void expect_same_fused(int channels, const Recipe& recipe) const {
        const Size size{2307, 2};
        const Mat a = upload_view(hostile_image(size, {depth(), channels}, 1), 1);
        const Mat b = upload(random_image(size, {depth(), channels}, 2, -9, 9));
        const std::vector<Expr> fused = recipe(a, b, [](const Expr& x) { return x; });
        const std::vector<Expr> apart = recipe(a, b, [&](const Expr& x) { return eval(x, stream()); });
        std::vector<Mat> results(fused.size());
        std::vector<Assignment> assignments;
        for (std::size_t i = 0; i < fused.size(); ++i) assignments.emplace_back(results[i], fused[i]);
        eval(assignments, stream());
        for (std::size_t i = 0; i < fused.size(); ++i)
            EXPECT_TRUE(identical(get(results[i]), get(apart[i]))) << i;

        if (fused.back().type() != b.type()) return;
        const Mat expected = get(apart.back());
        eval({{b, fused.back()}}, stream());
        EXPECT_TRUE(identical(get(b), expected)) << "in place";
    }
};
INSTANTIATE_ON_EVERY_DEPTH(SharedLoops);

TEST_P(SharedLoops, FloatArithmeticWithEachOperandInEachPlace) {
    for (const Depth work : {Depth::f32, Depth::f64}) {
        expect_same_fused(3, [&](const Expr& a, const Expr& b, const Pass& pass) {
            const Expr x = pass(convert(a, work));
            const Expr y = pass(convert(b, work));
            const Expr early = pass(pass(x - pass(y * y)) / Scalar{3, -7, 0.1});
            const Expr root = pass(sqrt(pass(absdiff(y, pass(pass(early - 0.5) + x)))));
            Expr value = pass(scale_add(pass(y / root), 1.1, x));
            value = pass(scale_add(x, y, pass(scale_add(y, value, early))));
            value = pass(pass(floor(pass(value * 0.7))) * pass(round(pass(y * 0.5))));
            return std::vector{early, convert(pass(pass(value * y) + pass(root / root)), depth())};
        });
    }
}

TEST_P(SharedLoops, BytesInEachPlaceOfFloatArithmetic) {
    if (depth() != Depth::u8) return;
    expect_same_fused(3, [](const Expr& a, const Expr& b, const Pass& pass) {
        // No two are the same, so each conversion has one reader.
        auto next = [&, turn = 0]() mutable {
            const Expr changed = pass(a ^ ++turn);
            return pass(convert(turn % 2 == 0 ? changed : pass(changed + b), Depth::f32));
        };
        Expr value = pass(next() - pass(pass(pass(next() * next()) + next()) - next()));
        value = pass(next() / pass(pass(pass(absdiff(value, next())) * next()) / next()));
        value = pass(scale_add(next(), next(), pass(scale_add(value, next(), next()))));
        value = pass(scale_add(next(), 0.3, pass(scale_add(value, 1e-3, next()))));
        return std::vector{value, sqrt(next()),
                           convert(scale_add(value, -0.1, convert(b, Depth::f32)), Depth::u8)};
    });
}

TEST_P(SharedLoops, ExtremaOfThree) {
    expect_same_fused(1, [](const Expr& a, const Expr& b, const Pass& pass) {
        const Expr third = pass(a - b);
        return std::vector{min(third, pass(min(a, b))), max(pass(max(a, b)), third)};
    });
}

TEST_P(SharedLoops, ARangeOfJoinedPlanes) {
    expect_same_fused(1, [](const Expr& a, const Expr& b, const Pass& pass) {
        const Expr joined = pass(merge({b, a, pass(b + 1)}));
        return std::vector{in_range(joined, Scalar{-2.5, -1e300, 0}, Scalar{7, 100.5, 6}),
                           in_range(joined, -3, merge({a, a, a}))};
    });
}

TEST_P(SharedLoops, DivisionByOneNumber) {
    for (const Depth work : {Depth::f32, Depth::f64}) {
        for (const double divisor :
             {3.0, 249.0, 0.1, 0x1.fffffep0, 0x1.fffffffffffffp0, 1e-11, 1e11, 1e-38, -7.0, 0.0}) {
            expect_same_fused(1, [&](const Expr& a, const Expr& b, const Pass& pass) {
                const Expr x = pass(convert(a, work));
                const Expr y = pass(convert(b, work));
                return std::vector{x / divisor, y / divisor, pass(y * -0.37) / divisor};
            });
        }
    }
}

TEST_P(SharedLoops, ConversionsAtBothEndsOfALongRun) {
    for (const Depth work : {Depth::f32, Depth::f64}) {
        expect_same_fused(1, [&](const Expr& a, const Expr& b, const Pass& pass) {
            Expr value = pass(convert(a, work));
            for (int i = 0; i < 11; ++i) value = pass(pass(value * 0.5) + pass(convert(b, work)));
            std::vector<Expr> results;
            results.reserve(all_depths.size());
            for (const Depth result : all_depths) results.push_back(convert(value, result));
            return results;
        });
    }
}

TEST_P(SharedLoops, ComparisonsAndWhatReadsThem) {
    expect_same_fused(1, [&](const Expr& a, const Expr& b, const Pass& pass) {
        const Expr kept = pass(a <= b);
        return std::vector{kept, pass(a == b) & kept, kept & pass(a < 3),
                           threshold(pass(threshold(a, b, 5)), 4, 0, Threshold::to_zero)};
    });
}

TEST_P(SharedLoops, PicksInAnyOrder) {
    for (const int channels : {2, 3, 4}) {
        expect_same_fused(channels, [&](const Expr& a, const Expr& b, const Pass& pass) {
            std::vector<Expr> planes;
            for (int c = channels - 1; c >= 0; --c)
                planes.push_back(pass(max(pass(channel(a, c)), pass(channel(b, (c + 1) % channels)))));
            return std::vector{channel(a, 1), merge(planes)};
        });
    }
}

TEST_P(SharedLoops, CostlyFunctionsOfOneByte) {
    expect_same_fused(3, [&](const Expr& a, const Expr& b, const Pass& pass) {
        const Expr byte =
            pass(convert(absdiff(a, b), static_cast<int>(depth()) % 2 == 0 ? Depth::u8 : Depth::s8));
        const Expr real = pass(convert(byte, Depth::f32, 1 / 255.0));
        const Expr curve = pass(pow(real, 0.45));
        return std::vector<Expr>{real,
                                 curve,
                                 curve * Scalar{1, 2, 3},
                                 add(curve, b, Depth::f64),
                                 exp(pass(convert(byte, Depth::f64, 0.3))),
                                 pow(real, Scalar{0.5, 1.5, 2}),
                                 convert(pass(pass(log(real)) * real), depth(), 90)};
    });
    expect_same_fused(1, [&](const Expr& a, const Expr& /*b*/, const Pass& pass) {
        std::vector<Expr> curves;
        const Expr byte = pass(convert(a, Depth::u8));
        for (int tenths = 1; tenths <= 11; ++tenths)
            curves.push_back(convert(pass(pow(pass(convert(byte, Depth::f32)), tenths / 10.0)), depth()));
        return curves;
    });
}

ON_EVERY_BACKEND(Doubling);

TEST_P(Doubling, EachPixelComesTwiceFromAnyAddress) {
    for (const int channels : {2, 4, 8}) {
        const Mat bytes = random_image({101 * channels + 1, 1}, Depth::u8, 1, 0, 255);
        const Mat there = upload(bytes);
        for (const int first : {0, 1}) {
            const Mat pixels = there.view({first, 0, 101 * channels, 1}).reshape({101, 1}, channels);
            const Expr doubled = crop(resize(pixels, {202, 2}, Interpolation::nearest), {2, 0, 199, 2});
            EXPECT_TRUE(matches(get(doubled), {199, 2}, pixels.type(), [&](int x, int, int c) {
                return at(bytes, first + (x / 2 + 1) * channels + c, 0);
            }));
        }
    }
}

ON_EVERY_BACKEND(Mixes);

TEST_P(Mixes, WeightedSumsOfChannelsRoundAsTheirStepsDo) {
    constexpr double infinity = std::numeric_limits<double>::infinity();
    struct Numbers {
        double offset;
        std::array<std::array<double, 3>, 3> weights;  ///< A sum skips a term of 0.
    };
    const Size size{1100, 3};
    const Mat plane = random_image(size, Depth::u8, 1, 0, 255);
    const Mat plane_there = upload_view(plane, 1);
    for (const auto& [channels, sums] :
         {std::pair{1, 3}, {2, 1}, {2, 3}, {2, 4}, {3, 1}, {3, 3}, {3, 4}, {4, 1}, {4, 3}, {4, 4}, {5, 3}}) {
        if (device().is_cuda() && (channels != 2 || sums != 3))
            continue;  // Each is a dozen kernels, and all alike.
        const Mat pixels = random_image(size, {Depth::u8, channels}, 2, 0, 255);
        const Mat pixels_there = upload_view(pixels, 3);
        const auto check = [&, channels = channels, sums = sums]<class T>(T /*type*/, Depth work,
                                                                          const Numbers& numbers) {
            const int firsts = channels > 2 ? 0 : 1;  // The terms that come from the plane.
            const auto offset_of = [&](int t) { return t > 0 && sums > 1 ? numbers.offset : 0; };
            const auto channel_of = [&](int t) { return (4 - t) % channels; };
            std::vector<Expr> planes;
            for (int c = 0; c < std::min(sums, 3); ++c) {
                Expr total = 0.25;
                for (int t = 0; t < 3; ++t) {
                    Expr term = convert(t < firsts ? plane_there - 16 : channel(pixels_there, channel_of(t)),
                                        Depth::f32);
                    if (offset_of(t) != 0) term = term - offset_of(t);
                    if (numbers.weights[c][t] != 0)
                        total = scale_add(convert(term, work), numbers.weights[c][t], total);
                }
                planes.push_back(convert(total, Depth::u8));
            }
            if (sums == 4) planes.push_back(fill(size, Depth::u8, 201));
            return matches(get(merge(planes)), size, {Depth::u8, sums}, [&](int x, int y, int c) -> double {
                if (c == 3) return 201;
                T total = 0.25;
                for (int t = 0; t < 3; ++t) {
                    const double byte = t < firsts ? std::max<double>(at(plane, x, y) - 16, 0)
                                                   : at(pixels, x, y, channel_of(t));
                    const float term = static_cast<float>(byte) - static_cast<float>(offset_of(t));
                    if (numbers.weights[c][t] != 0)
                        total = std::fma(T{term}, static_cast<T>(numbers.weights[c][t]), total);
                }
                return std::isnan(total) ? 0 : std::clamp<double>(std::nearbyint(total), 0, 255);
            });
        };
        for (const Numbers& numbers :
             {Numbers{100.3, {{{0.25, 0.5, -0.3}, {-0.1, 1.7, 0.9}, {0.7, -300, 300}}}},
              Numbers{128, {{{1.16, 0, 2.02}, {1.16, -0.81, -0.39}, {1.16, 1.6, 0}}}},
              Numbers{128, {{{1.16, 1.6, 0}, {1.16, -0.81, -0.39}, {1.16, 0, 2.02}}}},
              Numbers{128, {{{1.16, 1.6, 0}, {1.16, -0.81, -0.39}, {0.9, 0, 2.02}}}},
              Numbers{127.3, {{{1.16, 1.6, 0}, {1.16, -0.81, -0.39}, {1.16, 0, 2.02}}}},
              Numbers{7, {{{1e12, -1e12, 1}, {0.5, 1e30, 0}, {1, 0, -infinity}}}},
              Numbers{infinity, {{{0.5, 0, 0}, {1, -1, 0}, {1, 1, -1}}}}}) {
            EXPECT_TRUE(check(0.0F, Depth::f32, numbers)) << channels << " to " << sums;
            EXPECT_TRUE(check(0.0, Depth::f64, numbers)) << channels << " to " << sums;
        }
    }
}

TEST_P(Mixes, OneMayOverwriteItsPixels) {
    const Mat input = random_image({1100, 3}, {Depth::u8, 3}, 1, 0, 255);
    const Mat image = upload_view(input, 1);
    eval({{image, convert_color(image, Color::bgr, Color::xyz)}}, stream());
    EXPECT_TRUE(identical(get(image), get(convert_color(input, Color::bgr, Color::xyz))));
}

ON_EVERY_BACKEND(Quotients);

// Each row keeps to one magnitude, as the CPU chooses its method for a block of neighbours.
template <class T>
void expect_ieee_quotients(Depth depth, const Stream& stream) {
    using Limits = std::numeric_limits<T>;
    constexpr int least = Limits::min_exponent - Limits::digits;
    std::mt19937_64 random(1);
    std::uniform_real_distribution<T> fraction(-1, 1);
    const Mat x({256, (Limits::max_exponent - least) / 3}, depth);
    for (int y = 0; y < x.size().height; ++y)
        std::generate_n(x.row<T>(y), 256, [&] { return std::ldexp(fraction(random), least + 3 * y); });
    const Expr on_device = eval(x, stream);
    for (int exponent = least; exponent < Limits::max_exponent; exponent += Limits::max_exponent / 16) {
        const T divisor = std::ldexp(std::abs(fraction(random)), exponent);
        const Mat expected(x.size(), depth);
        std::transform(x.row<T>(0), x.row<T>(0) + x.size().area(), expected.row<T>(0),
                       [&](T value) { return (value + value) / divisor; });
        EXPECT_TRUE(identical(download((on_device + on_device) / divisor, stream), expected)) << divisor;
    }
}

TEST_P(Quotients, RoundAsIeeeAtEveryMagnitude) {
    expect_ieee_quotients<float>(Depth::f32, stream());
    expect_ieee_quotients<double>(Depth::f64, stream());
}

ON_EVERY_BACKEND(SharedMemory);

// On a GPU, each of the three wants most of a block's.
TEST_P(SharedMemory, ServesAFilterTablesAndReductionsAtOnce) {
    const Expr blurred = box_blur(upload(random_image({700, 45}, {Depth::u8, 4}, 1, 0, 255)), {3, 3});
    const auto results = [&](const Expr& x) {
        std::vector<Expr> values{sum(x), sqr_sum(x)};
        for (int i = 1; i <= 8; ++i) values.push_back(pow(x, i / 8.0, Depth::f64));
        std::vector<Mat> outputs(values.size());
        std::vector<Assignment> assignments;
        for (std::size_t i = 0; i < values.size(); ++i) assignments.emplace_back(outputs[i], values[i]);
        EXPECT_EQ(cost_of([&] { eval(assignments, stream()); }).launches, 1);
        return outputs;
    };
    const std::vector<Mat> fused = results(blurred);
    const std::vector<Mat> apart = results(eval(blurred, stream()));
    for (std::size_t i = 0; i < fused.size(); ++i) EXPECT_TRUE(identical(get(fused[i]), get(apart[i]))) << i;
}

ON_EVERY_BACKEND(NestedBorders);

TEST_P(NestedBorders, EqualOneAtATime) {
    constexpr std::array borders{Border::constant, Border::replicate, Border::reflect, Border::wrap,
                                 Border::reflect_101};
    for (const int width : {1, 2, 3, 150}) {
        const Mat image = upload(random_image({width, 3}, {Depth::u8, 3}, 1, 0, 255));
        for (const Border inner : borders) {
            const Expr padded = pad(image, {1, 2, 70, 9}, inner, 1);
            const Mat flipped = eval(flip(eval(padded, stream()), Flip::both), stream());
            for (const Border outer : borders) {
                const Margins margins{7, 1, 300, 333};
                EXPECT_TRUE(identical(get(pad(flip(padded, Flip::both), margins, outer, 2)),
                                      get(pad(flipped, margins, outer, 2))))
                    << width << ' ' << static_cast<int>(inner) << ' ' << static_cast<int>(outer);
            }
        }
    }
}

}  // namespace
}  // namespace pixfuse::test
