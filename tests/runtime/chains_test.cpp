#include "support/backend_test.hpp"

// Steps that read each other's neighbourhoods, which run as the tiers of one kernel.
namespace pixfuse::test {
namespace {

using Step = std::function<Expr(const Expr&)>;
using Chain = std::vector<Step>;

/// Smaller than any window; one tile; several, in whole groups; and several, with a cut group.
constexpr std::array chain_sizes{Size{1, 1}, Size{3, 2}, Size{8, 40}, Size{528, 75}, Size{261, 70}};

Expr fused(const Expr& input, const Chain& chain) {
    Expr value = input;
    for (const Step& step : chain) value = step(value);
    return value;
}

Mat one_by_one_on_the_cpu(const Mat& input, const Chain& chain) {
    const Stream cpu(Device::cpu());
    Mat value = input;
    for (const Step& step : chain) value = download(step(value), cpu);
    return value;
}

Step blur_with(Border border, Size taps = {5, 5}) {
    return [=](const Expr& x) { return gaussian_blur(x, taps, 1.1, 0, {.border = border}); };
}

ON_EVERY_BACKEND_AND_DEPTH(Chains);

TEST_P(Chains, EachStepKeepsItsBorderAndItsRounding) {
    const int turn = static_cast<int>(depth());
    const auto border = [turn](int step) { return static_cast<Border>((turn + step) % 5); };
    const Step lopsided = [&](const Expr& x) {
        return box_blur(x, {4, 3}, {.border = border(2), .anchor_x = 0, .anchor_y = 2});
    };
    const Step gradient = [&](const Expr& x) {
        return morphology(x, Morphology::gradient, Matrix::disc(1), {.border = border(0), .border_value = 9});
    };
    const Step median = [&](const Expr& x) { return median_blur(x, 3, border(1)); };
    const Step shifted = [&](const Expr& x) { return max(neighbour(x, -3, 2, border(4), 5), x); };
    const Step wide_closing = [](const Expr& x) {
        return morphology(x, Morphology::close, Matrix::ones({9, 11}));
    };
    const Step mirror = [](const Expr& x) { return flip(x, Flip::both); };
    for (const Chain& chain : {Chain{blur_with(border(1)), lopsided, blur_with(border(4), {1, 7})},
                               Chain{mirror, gradient, median, shifted}, Chain{wide_closing}}) {
        for (const Size size : chain_sizes) {
            SCOPED_TRACE(to_string(size));
            const Mat input = hostile_image(size, {depth(), 1 + turn % 3}, size.width);
            EXPECT_TRUE(identical(get(fused(upload(input), chain)), one_by_one_on_the_cpu(input, chain)));
        }
    }
}

TEST_P(Chains, AShrinkingResizeFindsEachPixelInOneTile) {
    const int turn = static_cast<int>(depth());
    constexpr std::array kinds{Interpolation::nearest, Interpolation::linear, Interpolation::cubic};
    for (const Size size : chain_sizes) {
        const Mat input = random_image(size, {depth(), 1 + 2 * (turn % 2)}, size.width);
        for (const double factor : {1.0, 0.73, 0.5, 0.011}) {
            const Size smaller{std::max(static_cast<int>(size.width * factor), 1),
                               std::max(static_cast<int>(size.height * std::sqrt(factor)), 1)};
            const Chain chain{blur_with(Border::reflect, {3, 3}),
                              [&](const Expr& x) { return resize(x, smaller, kinds[turn % 3]) + 1; }};
            EXPECT_TRUE(identical(get(fused(upload(input), chain)), one_by_one_on_the_cpu(input, chain)))
                << to_string(size) << " to " << to_string(smaller);
        }
    }
}

ON_EVERY_BACKEND(ChainRules);

TEST_P(ChainRules, TheUsualOnesAreOneLaunch) {
    const Mat colour = upload(random_image({300, 90}, {Depth::u8, 3}, 1, 0, 255));
    const Mat grey = upload(random_image({300, 90}, Depth::u8, 2, 0, 255));
    const auto blur = blur_with(Border::reflect_101);
    const Expr smooth = blur(convert_color(colour, Color::bgr, Color::grey));
    const auto local_mean = [](const Expr& x) { return box_blur(x, {9, 9}, {Depth::f32}); };
    const Expr variance = local_mean(sqr(convert(grey, Depth::f32))) - sqr(local_mean(grey));
    for (const Expr& value :
         {magnitude(sobel(smooth, 1, 0, 3, 1, {Depth::f32}), sobel(smooth, 0, 1, 3, 1, {Depth::f32})) > 60,
          harris_response(grey, 5), local_mean(variance / (variance + 100)) * convert(grey, Depth::f32),
          resize(blur(colour), {150, 45}, Interpolation::nearest),
          count_non_zero(morphology(grey > 99, Morphology::open, Matrix::disc(2)))}) {
        for (const Device planned : {Device::cpu(), Device::cuda()}) {
            const Explanation plan = explain(value, {planned});
            EXPECT_EQ(plan.kernels + plan.primitives, 1) << plan;
            EXPECT_EQ(plan.temporary_bytes, 0);
        }
        EXPECT_TRUE(identical(get(value), download(value, Stream(Device::cpu()))));
    }
}

TEST_P(ChainRules, StepsMayReadSeveralEarlierOnesDownATallImage) {
    const Stream cpu(Device::cpu());
    using Pass = std::function<Expr(const Expr&)>;
    const auto pipeline = [](const Expr& x, const Pass& pass) {
        const Expr first = pass(box_blur(x, {3, 5}, {.border = Border::reflect, .anchor_y = 0}));
        const Expr second = pass(box_blur(first, {2, 4}, {.border = Border::reflect_101, .anchor_y = 3}));
        const Expr third =
            pass(dilate(second, Matrix::ones({3, 3}), {.border = Border::constant}) - first / 2);
        const Expr last = absdiff(first, median_blur(third, 3)) + erode(second, Matrix::disc(1));
        return std::array{last, sum(last),
                          resize(last, {x.size().width / 2, x.size().height / 3}, Interpolation::nearest)};
    };
    for (const Size size : {Size{2, 3}, Size{203, 700}, Size{4200, 23}}) {
        const Mat input = random_image(size, Depth::u8, 1, 0, 255);
        const auto together = pipeline(upload_view(input, 1), [](const Expr& x) { return x; });
        const auto apart = pipeline(input, [&](const Expr& x) { return download(x, cpu); });
        for (std::size_t i = 0; i < together.size(); ++i)
            EXPECT_TRUE(identical(get(together[i]), download(apart[i], cpu))) << to_string(size) << ' ' << i;
    }
}

TEST_P(ChainRules, AStepMayReadAnEarlierOneWithSeveralBorders) {
    const auto step_with = [](const FilterOptions& one, const FilterOptions& other) -> Step {
        return [=](const Expr& x) { return absdiff(box_blur(x, {5, 7}, one), box_blur(x, {7, 3}, other)); };
    };
    const auto first = blur_with(Border::reflect);
    const Step agreeing = step_with({.border = Border::reflect_101, .vertical_border = Border::constant},
                                    {.border = Border::constant, .vertical_border = Border::replicate});
    const Step differing = step_with({.border = Border::reflect_101}, {.border = Border::replicate});
    for (const Chain& chain : {Chain{first, agreeing, blur_with(Border::reflect)}, Chain{first, differing}}) {
        for (const Size size : chain_sizes) {
            const Mat input = random_image(size, Depth::u8, 1, 0, 255);
            EXPECT_TRUE(identical(get(fused(upload(input), chain)), one_by_one_on_the_cpu(input, chain)))
                << to_string(size);
        }
    }
    EXPECT_EQ(explain(agreeing(first(Mat({64, 64}, Depth::u8))), {Device::cuda()}).kernels, 1);
}

TEST_P(ChainRules, AFilterOfAResizeOfAFilterReadsTheRightRows) {
    const Mat input = random_image({90, 70}, Depth::u8, 1, 0, 255);
    const auto blur = blur_with(Border::replicate);
    const Chain chain{blur, [](const Expr& x) { return resize(x, {50, 31}, Interpolation::nearest); }, blur};
    EXPECT_TRUE(identical(get(fused(upload(input), chain)), one_by_one_on_the_cpu(input, chain)));
}

TEST_P(ChainRules, AnEarlierStepMayBeAnOutputAndOverwriteItsInput) {
    const Mat input = random_image({261, 70}, Depth::u8, 1, 0, 255);
    const auto blur = blur_with(Border::replicate);
    const Stream cpu(Device::cpu());
    Mat image = upload_view(input, 3);
    Mat second;
    Mat brightest;
    const Expr once = blur(image);
    const Expr twice = blur(once) - image / 2;
    eval({{image, once}, {second, twice}, {brightest, min_max(twice).max_location}}, stream());
    const Mat expected = download(blur(blur(input)) - input / 2, cpu);
    EXPECT_TRUE(identical(get(image), download(blur(input), cpu)));
    EXPECT_TRUE(identical(get(second), expected));
    EXPECT_TRUE(identical(get(brightest), download(min_max(expected).max_location, cpu)));
}

TEST_P(ChainRules, AFiltersSourceMayBeFlatOrComeFromAComputedTable) {
    const auto blur = blur_with(Border::constant);
    const Expr table = convert(255 - coordinates({256, 1}).x, Depth::u8);
    const Chain inverted{[&](const Expr& x) { return lookup(x, table); }, blur};
    for (const Size size : {Size{256, 1}, Size{40, 30}}) {
        const Mat input = random_image(size, Depth::u8, 1, 0, 255);
        EXPECT_TRUE(identical(get(fused(upload(input), inverted)), one_by_one_on_the_cpu(input, inverted)));
        const Mat flat = make_image(size, Depth::f32, [](int, int, int) { return 200; });
        EXPECT_TRUE(identical(get(blur(fill(size, Depth::f32, 200))), one_by_one_on_the_cpu(flat, {blur})));
    }
}

TEST_P(ChainRules, WideFiltersAndTheirSumsAreRightAcrossTiles) {
    const Stream cpu(Device::cpu());
    for (const Size size : {Size{5, 3}, Size{1100, 41}, Size{517, 9}}) {
        const Mat input = random_image(size, {Depth::u8, 3}, 1, 0, 255);
        const auto both = [](const Expr& x) {
            return absdiff(gaussian_blur(x, {31, 29}, 5, 0, {.border = Border::wrap}),
                           box_blur(x, {25, 27}, {.border = Border::constant, .anchor_x = 24})) +
                   x;
        };
        Mat image;
        Mat total;
        const Expr value = both(upload(input));
        eval({{image, value}, {total, sum(value)}}, stream());
        EXPECT_TRUE(identical(get(image), download(both(input), cpu)));
        EXPECT_TRUE(identical(get(total), download(sum(both(input)), cpu)));
    }
}

TEST_P(ChainRules, ASumOfManyFiltersTakesItsChannelsInTurns) {
    const Stream cpu(Device::cpu());
    const auto blur = [](const Expr& x, int side) { return gaussian_blur(x, {side, side}, 2); };
    using Formula = std::function<Expr(const Expr&, const Expr&)>;
    // Whole numbers, whose sums have no order.
    const auto of_floats = [](const Formula& formula) -> Formula {
        return [=](const Expr& a, const Expr& b) {
            return convert(formula(convert(a, Depth::f32), convert(b, Depth::f32)), Depth::s16);
        };
    };
    const Formula likeness = of_floats([&](const Expr& x, const Expr& y) {
        return (blur(x * y, 11) - blur(x, 11) * blur(y, 11)) / (blur(x * x + y * y, 11) + 1) * 9000;
    });
    const Formula in_tiers = of_floats(
        [&](const Expr& x, const Expr& y) { return blur(sqr(blur(x, 7) - blur(y, 7)), 7) - blur(x * y, 5); });
    const Formula median = [](const Expr& a, const Expr&) { return median_blur(a, 5); };
    for (const auto& [formula, type, size] : {std::tuple{likeness, Type(Depth::u8, 3), Size{232, 37}},
                                              {likeness, Type(Depth::u16, 3), Size{3, 2}},
                                              {in_tiers, Type(Depth::u8, 4), Size{117, 29}},
                                              {median, Type(Depth::u8, 3), Size{131, 9}}}) {
        const Mat first = random_image(size, type, 1, 0, 255);
        const Mat second = random_image(size, type, 2, 0, 255);
        const Expr total = sum(formula(upload(first), upload(second)));
        EXPECT_THAT(explain(total, {Device::cuda(), true}).text, testing::HasSubstr("end_turn"))
            << to_string(size);
        EXPECT_TRUE(identical(get(total), download(sum(download(formula(first, second), cpu)), cpu)))
            << to_string(size);
    }
}

TEST_P(ChainRules, AStoreAtAnyAddressTouchesOnlyItsView) {
    const Size size{259, 5};
    const Mat input = random_image(size, {Depth::u8, 3}, 1, 0, 255);
    const Mat eroded = download(erode(input, Matrix::ones({3, 3})), Stream(Device::cpu()));
    const Mat canvas = eval(fill({size.width + 4, size.height + 2}, input.type(), 7), stream());
    eval({{canvas.view({1, 1, size.width, size.height}), erode(upload(input), Matrix::ones({3, 3}))}},
         stream());
    EXPECT_TRUE(matches(get(canvas), canvas.size(), input.type(), [&](int x, int y, int c) {
        return x >= 1 && x <= size.width && y >= 1 && y <= size.height ? at(eroded, x - 1, y - 1, c) : 7;
    }));
}

TEST_P(ChainRules, DividingByANumberIsCorrectlyRounded) {
    const Size size{64, 9};
    for (const Mat& input : {hostile_image(size, Depth::f32, 1), random_image(size, Depth::f32, 2)}) {
        for (const float divisor : {3.0F, 1.9999999F, 81.0F, -7.0F, 0.0F, 1e-20F, 3e38F}) {
            const Expr quotient = neighbour(upload(input), 0, 0) / Expr(static_cast<double>(divisor));
            EXPECT_TRUE(matches(get(quotient), size, Depth::f32, [&](int x, int y, int) {
                return static_cast<float>(at(input, x, y)) / divisor;
            })) << divisor;
        }
    }
}

}  // namespace
}  // namespace pixfuse::test
