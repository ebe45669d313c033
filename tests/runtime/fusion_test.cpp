#include "support/backend_test.hpp"

namespace pixfuse::test {
namespace {

ON_EVERY_BACKEND(Fusion);

TEST_P(Fusion, APipelineWithItsReductionsIsOneLaunch) {
    const Size size{700, 500};
    const Mat a = random_image(size, Depth::u8, 1, 0, 255);
    const Mat b = random_image(size, Depth::u8, 2, 0, 255);
    const Expr moving = threshold(absdiff(upload(a), upload(b)), 25, 255);
    Mat mask;
    Mat count;
    Mat share;
    const auto run = [&] {
        eval({{mask, moving},
              {count, convert(count_non_zero(moving), Depth::s32)},
              {share, mean(moving) / 255}},
             stream());
    };
    EXPECT_EQ(cost_of(run).launches, 1);
    const Counters warm = cost_of(run);
    EXPECT_EQ(warm.compiles + warm.allocations, 0);
    int moved = 0;
    EXPECT_TRUE(matches(get(mask), size, Depth::u8, [&](int x, int y, int) {
        return std::abs(at(a, x, y) - at(b, x, y)) > 25 ? ++moved, 255 : 0;
    }));
    EXPECT_EQ(number(count), moved);
    EXPECT_DOUBLE_EQ(number(share), moved / 350000.0);
}

TEST_P(Fusion, OnlyWhatMustGoThroughMemoryTakesAny) {
    const Size size{700, 500};
    const std::size_t pixels = size.area();
    const Mat grey = upload(random_image(size, Depth::u8, 1, 0, 255));
    const Mat colour = upload(random_image(size, {Depth::u8, 3}, 2, 0, 255));
    const auto check = [&](const Expr& value, int steps, std::size_t temporary_bytes) {
        const Explanation plan = explain(value, {device()});
        SCOPED_TRACE(plan.text);
        EXPECT_EQ(plan.kernels + plan.primitives, steps);
        EXPECT_EQ(plan.temporary_bytes, temporary_bytes);
        // The run agrees with the plan. Small temporaries share memory that the stream keeps.
        Mat result = eval(value, stream());
        const Counters cost = cost_of([&] { eval({{result, value}}, stream()); });
        EXPECT_EQ(cost.launches, steps);
        EXPECT_EQ(cost.allocations > 0, temporary_bytes >= pixels);
    };
    const auto blur = [](const Expr& x) { return gaussian_blur(x, {5, 5}, 0); };
    check(count_non_zero(blur(convert_color(colour, Color::bgr, Color::grey)) > grey), 1, 0);
    check(pad(resize(flip(colour, Flip::both), {123, 45}), {1, 2, 3, 4}) * 0.5, 1, 0);
    check(grey - mean(grey), 2, sizeof(float));
    check(transpose(colour + 1), 2, 3 * pixels);
    check(flip(blur(grey), Flip::both), 2, pixels);
    // What stencils read stays on the chip, unless it comes from afar.
    const Expr smooth = blur(grey);
    check(magnitude(sobel(smooth, 1, 0, 3, 1, {Depth::f32}), sobel(smooth, 0, 1, 3, 1, {Depth::f32})), 1, 0);
    check(count_non_zero(morphology(grey > 9, Morphology::gradient, Matrix::disc(2))), 1, 0);
    check(gaussian_blur(smooth, {5, 5}, 0, 0, {.border = Border::wrap}), 2, pixels);
    // A source is stored where fusing would multiply its work, or its code.
    check(resize(resize(grey, {70, 50}, Interpolation::area), size, Interpolation::nearest), 2, 3500);
    const Expr costly = pow(grey, 0.8) + log(grey);
    check(box_blur(costly, {31, 31}), 2, pixels);
    check(neighbour(costly, 9, 0) - neighbour(costly, -9, 0), 2, pixels);
    check(neighbour(grey + 1, 1, 0) - neighbour(grey + 1, -1, 0), 1, 0);
    // A temporary goes once it has been read, so a chain holds two at a time.
    Expr chain = grey;
    for (int link = 0; link < 4; ++link) chain = transpose(chain + 1);
    check(chain, 8, 2 * pixels);
}

TEST_P(Fusion, LongPipelinesHoldFewTemporaries) {
    const Mat image({64, 64}, Depth::f32);
    const std::size_t bytes = image.size().area() * sizeof(float);
    const auto best_of = [&](int count) {
        Expr best = image;
        for (int i = 0; i < count; ++i)
            best = max(best, correlate(image, Mat({3, 3}, Depth::f32), ConvolutionExtent::same));
        return explain(best, {device()}).temporary_bytes;
    };
    // One kernel reads about 30 images.
    EXPECT_LE(best_of(256), 32 * bytes);
    const auto rounds = [&](int count) {
        Expr smooth = image;
        Expr best = image;
        for (int i = 0; i < count; ++i) {
            smooth = gaussian_blur(smooth, {3, 3}, 0);
            best = max(best, sobel(smooth, 1, 0));
        }
        return explain(best, {device()}).temporary_bytes;
    };
    EXPECT_LE(rounds(400), 32 * bytes);
}

TEST_P(Fusion, ExplainNamesTheStepsAndCountsTheirBytes) {
    const Mat x = upload(random_image({40, 30}, Depth::f32, 1));
    const Expr value = transpose(x * x + 1);
    const Counters cost = cost_of([&] {
        const Explanation plan = explain({value, sum(x)}, {device()});
        EXPECT_EQ(plan.bytes_moved, 4 * 4800 + 8);
        EXPECT_THAT(plan.text,
                    testing::ContainsRegex("1. kernel \\w*multiply\\w* over 40x30\n +reads input 0"));
        EXPECT_THAT(plan.text,
                    testing::HasSubstr("2. primitive transpose\n   reads temporary 0: 40x30 of 32FC1"));
        EXPECT_THAT(explain(value, {device(), true}).text,
                    testing::HasSubstr(device().is_cuda() ? "__global__" : "= multiply 32FC1 v0 v0"));
    });
    EXPECT_EQ(cost.launches + cost.compiles, 0);
    EXPECT_THAT(explain(value, {Device::cuda(7), true}).text, testing::HasSubstr("__global__"));
    EXPECT_EQ(explain(Mat({0, 3}, Depth::u8)).kernels, 0);
    EXPECT_REFUSED(explain(Expr()), "explain: the expression is undefined");
}

TEST_P(Fusion, SizesAndScalarsDoNotSpecialiseKernels) {
    const auto run = [&](int step) {
        const Mat image = eval(fill({10 + 13 * step, 1 + step}, Depth::f32, step), stream());
        EXPECT_EQ(number(sum(image * (step + 0.5) + 2 * step)),
                  static_cast<double>(image.size().area()) * (step * (step + 2.5)));
    };
    run(1);
    EXPECT_EQ(cost_of([&] {
                  for (int step = 2; step < 30; ++step) run(step);
              }).compiles,
              0);
}

TEST_P(Fusion, AVeryLongExpressionIsSplit) {
    const Mat image = upload(make_image(Depth::s32, {1, 2, 3}));
    Expr chain = image;
    for (int i = 0; i < 100'000; ++i) chain = chain + image;
    EXPECT_TRUE(identical(get(chain), make_image(Depth::s32, {100'001, 200'002, 300'003})));
}

TEST_P(Fusion, SharedOperandsAreComputedOnce) {
    Expr doubled = upload(make_image(Depth::f64, {1, 3}));
    for (int i = 0; i < 100; ++i) doubled += doubled;
    Mat result;
    EXPECT_EQ(cost_of([&] { result = get(doubled); }).launches, 1);
    EXPECT_TRUE(identical(result, make_image(Depth::f64, {0x1p100L, 0x3p100L})));
}

TEST_P(Fusion, ManyInputsAndManyReductionsAreSplit) {
    Expr image = fill({50, 2}, Depth::s32, 0);
    Expr total = 0;
    for (int i = 1; i <= 300; ++i) {
        const Mat term = eval(fill({50, 2}, Depth::s32, i), stream());
        image += term;
        total += sum(term);
    }
    EXPECT_EQ(number(sum(image)), 100 * 45150);
    EXPECT_EQ(number(total), 100 * 45150);
}

}  // namespace
}  // namespace pixfuse::test
