#include <algorithm>
#include <cmath>
#include <numeric>

#include "support/backend_test.hpp"
#include "support/neighbourhoods.hpp"

// Folds over a window, against their definitions. tests/opencv compares them with OpenCV.
namespace pixfuse::test {
namespace {

ON_EVERY_BACKEND_AND_DEPTH(Windows);
ON_EVERY_BACKEND(WindowRules);

/// Smaller than any window, and wide enough for whole groups between its edges.
constexpr std::array window_sizes{Size{2, 1}, Size{43, 9}};

/// About a third of its values are 0, but not the first.
Matrix random_kernel(Size size) {
    std::minstd_rand random(size.width);
    std::vector<double> values(size.area());
    for (double& value : values)
        value = static_cast<double>(random() % 3) / static_cast<double>(2 * size.area());
    values[0] = -0.25;
    return {size, values};
}

/// The pixels under the cells that are not 0, in row order, and their weights.
std::vector<std::pair<Real, Real>> cells_at(const Pixels& image, const Matrix& kernel, int x, int y, int c) {
    std::vector<std::pair<Real, Real>> cells;
    for (int cell = 0; const double weight : kernel.values()) {
        if (weight != 0)
            cells.emplace_back(image(x + cell % kernel.size().width, y + cell / kernel.size().width, c),
                               weight);
        ++cell;
    }
    return cells;
}

Pixels correlated(const Pixels& image, const Matrix& kernel, int left, int top) {
    return [=](int x, int y, int c) {
        Real sum = 0;
        for (const auto& [value, weight] : cells_at(image, kernel, x - left, y - top, c))
            sum += value * weight;
        return sum;
    };
}

/// NaN takes no part.
Pixels extreme_of(const Pixels& image, const Matrix& shape, int left, int top, bool greatest) {
    return [=](int x, int y, int c) {
        Real best = not_a_number;
        for (const auto& [value, weight] : cells_at(image, shape, x - left, y - top, c)) {
            if (std::isnan(best) || (greatest ? value > best : value < best)) best = value;
        }
        return best;
    };
}

TEST_P(Windows, ALinearFilterIsItsWeightedSum) {
    int turn = 0;
    for (const Size taps : {Size{3, 3}, Size{5, 4}, Size{1, 9}, Size{7, 6}, Size{30, 19}}) {
        const Matrix kernel = random_kernel(taps);
        const FilterOptions options{.depth = depth() == Depth::u8    ? Depth::s16
                                             : depth() == Depth::u16 ? Depth::f32
                                                                     : depth(),
                                    .border = border_for(depth(), ++turn),
                                    .anchor_x = taps.width - 1,
                                    .border_value = 7};
        for (const Size size : window_sizes) {
            const Mat host = random_image(size, {depth(), channels_for(depth(), turn)}, 1, 0, 120);
            ASSERT_TRUE(matches(
                get(linear_filter(upload_view(host, 1), kernel, options)), size,
                {*options.depth, host.channels()},
                correlated(bordered(host, options.border, 7), kernel, taps.width - 1, taps.height / 2),
                rounding(*options.depth, 120)))
                << to_string(taps);
        }
    }
}

TEST_P(Windows, LongFiltersAndBoxesHaveNoSeams) {
    const Mat host = random_image({41, 6}, {depth(), channels_for(depth(), 0)}, 1, 0, 120);
    const Mat x = upload_view(host, 1);
    int turn = 0;
    for (const Size taps : {Size{37, 1}, Size{4, 69}, Size{3, 2}, Size{23, 5}, Size{600, 2}}) {
        const FilterOptions options{.border = ++turn < 5 ? border_for(depth(), turn) : Border::constant,
                                    .anchor_x = 2,
                                    .border_value = 9};
        const auto area = static_cast<double>(taps.area());
        const Pixels mean = correlated(bordered(host, options.border, 9),
                                       Matrix(taps, std::vector(taps.area(), 1 / area)), 2, taps.height / 2);
        ASSERT_TRUE(
            matches(get(box_blur(x, taps, options)), host.size(), host.type(), mean, rounding(depth(), 120)))
            << to_string(taps);
        const Expr separated =
            separable_filter(x, std::vector(taps.width, 1 / area), std::vector(taps.height, 1.0), options);
        ASSERT_TRUE(matches(get(separated), host.size(), host.type(), mean,
                            rounding(depth(), 120 * std::sqrt(taps.width))))
            << to_string(taps);
    }
}

TEST_P(Windows, ErosionAndDilationTakeTheExtremeUnderAnyShape) {
    int turn = 0;
    for (const Matrix& shape :
         {Matrix::ones({3, 3}), Matrix::ones({2, 5}), Matrix::disc(2), Matrix::ones({27, 7}),
          Matrix::ones({1, 31}), Matrix::ones({14, 1}), random_kernel({9, 6})}) {
        const bool greatest = (++turn + static_cast<int>(depth())) % 2 == 0;
        MorphologyOptions options{.border_value = 3, .anchor_x = 0, .anchor_y = 0};
        if (turn % 2 == 0) options = {.border = border_for(depth(), turn), .border_value = 3};
        const int left = options.border ? shape.size().width / 2 : 0;
        const int top = options.border ? shape.size().height / 2 : 0;
        for (const Size size : window_sizes) {
            const Mat host = hostile_image(size, {depth(), channels_for(depth(), turn)}, turn);
            const Pixels image =
                bordered(host, options.border.value_or(Border::constant), options.border ? 3 : not_a_number);
            const Pixels best = extreme_of(image, shape, left, top, greatest);
            const auto expected = [&](int x, int y, int c) {
                // Where no cell lies inside the image.
                if (std::isnan(best(x, y, c)) && !is_float(depth()))
                    return greatest ? lowest(depth()) : highest(depth());
                return best(x, y, c);
            };
            ASSERT_TRUE(matches(get((greatest ? dilate : erode)(upload_view(host, 1), shape, options)), size,
                                host.type(), expected, either_zero))
                << to_string(shape.size());
        }
    }
}

TEST_P(WindowRules, IterationsOfACrossMakeADiamond) {
    const Mat dot =
        make_image({21, 21}, Depth::u8, [](int x, int y, int) { return x == 10 && y == 10 ? 0 : 255; });
    EXPECT_TRUE(
        matches(get(erode(dot, Matrix::disc(1), {.iterations = 4})), dot.size(), Depth::u8,
                [](int x, int y, int) { return std::abs(x - 10) + std::abs(y - 10) <= 4 ? 0 : 255; }));
    EXPECT_TRUE(identical(get(dilate(dot, Matrix::disc(1), {.iterations = 0})), dot));
}

TEST_P(WindowRules, IterationsOfARectangleEqualItsPasses) {
    const Mat x = upload(random_image({37, 11}, Depth::u8, 1, 0, 255));
    for (const auto border : {std::optional<Border>(),
                              {Border::constant},
                              {Border::replicate},
                              {Border::reflect},
                              {Border::wrap}}) {
        MorphologyOptions options{.border = border, .border_value = 90, .anchor_x = 0};
        Mat passes = x;
        for (int pass = 0; pass < 3; ++pass)
            passes = eval(erode(passes, Matrix::ones({3, 2}), options), stream());
        options.iterations = 3;
        EXPECT_TRUE(identical(get(erode(x, Matrix::ones({3, 2}), options)), get(passes)));
    }
}

TEST_P(WindowRules, AShapeMayOutgrowAKernelsArguments) {
    const Mat host = random_image({9, 4}, Depth::u8, 1, 0, 255);
    std::vector<double> cells(200 * 200);
    for (const int cell : {3, 16500, 39999}) cells[cell] = 1;
    const Matrix shape({200, 200}, cells);
    EXPECT_TRUE(matches(get(erode(host, shape, {.border = Border::wrap})), host.size(), Depth::u8,
                        extreme_of(bordered(host, Border::wrap), shape, 100, 100, false)));
}

TEST_P(WindowRules, AGaussianOfSigma60) {
    const Mat host = random_image({120, 90}, Depth::f32, 1, 0, 255);
    std::vector<double> taps;
    for (int i = -240; i <= 240; ++i) taps.push_back(std::exp(-i * i / 7200.0));
    const double sum = std::accumulate(taps.begin(), taps.end(), 0.0);
    for (double& tap : taps) tap /= sum;
    const Mat columns =
        make_image(host.size(), Depth::f64,
                   correlated(bordered(host, Border::reflect_101), Matrix({1, 481}, taps), 0, 240));
    EXPECT_TRUE(matches(get(gaussian_blur(host, {}, 60)), host.size(), Depth::f32,
                        correlated(bordered(columns, Border::reflect_101), Matrix({481, 1}, taps), 240, 0),
                        [](int, int, int) { return 1e-3; }));
}

TEST_P(WindowRules, WideBoxesOfIntegersAreExact) {
    struct Case {
        Type type;
        Size taps;
        Size size;
    };
    int turn = 0;
    for (const auto& [type, taps, size] :
         {Case{Depth::u8, {65, 3}, {1003, 10}}, Case{{Depth::s8, 3}, {2, 70}, {37, 75}},
          Case{Depth::u16, {256, 256}, {5, 2}}, Case{{Depth::s16, 2}, {31, 33}, {150, 9}},
          Case{{Depth::u8, 4}, {768, 1}, {301, 2}}}) {
        const FilterOptions options{.border = static_cast<Border>(turn++ % 5), .anchor_x = taps.width / 3};
        const Real high = highest(type.depth);
        const Mat host =
            random_image(size, type, turn, type.depth == Depth::u16 ? high - 9 : lowest(type.depth), high);
        const Mat columns = make_image(
            size, {Depth::f64, type.channels},
            correlated(bordered(host, options.border), Matrix::ones({1, taps.height}), 0, taps.height / 2));
        const Mat sums = make_image(size, columns.type(),
                                    correlated(bordered(columns, options.border),
                                               Matrix::ones({taps.width, 1}), options.anchor_x, 0));
        const Mat x = upload_view(host, turn % 2);
        FilterOptions wider = options;
        wider.depth = turn % 2 == 0 ? Depth::f32 : Depth::f64;
        EXPECT_TRUE(matches(
            get(box_sum(x, taps, wider)), size, {*wider.depth, type.channels},
            [&](int column, int row, int c) { return stored_as(*wider.depth, at(sums, column, row, c)); }))
            << to_string(taps);
        const auto area = static_cast<Real>(taps.area());
        EXPECT_TRUE(matches(
            get(box_blur(x, taps, options)), size, type,
            [&](int column, int row, int c) { return at(sums, column, row, c) / area; },
            rounding(type.depth, high)))
            << to_string(taps);
    }
}

TEST_P(WindowRules, LongWindowsReadFromEveryAlignment) {
    const Matrix kernel = random_kernel({19, 2});
    int turn = 0;
    for (const Type type : {Type(Depth::u8),
                            {Depth::s8, 3},
                            {Depth::u16, 2},
                            Type(Depth::f32),
                            {Depth::f32, 3},
                            Type(Depth::f64)}) {
        const auto border = static_cast<Border>(++turn % 5);
        const Mat host = random_image({131, 10}, type, turn, 0, 120);
        const Mat x = upload_view(host, turn % 2);
        EXPECT_TRUE(matches(
            get(linear_filter(x, kernel, {.border = border})), host.size(), type,
            [sum = correlated(bordered(host, border), kernel, 9, 1), type](int column, int row, int c) {
                return std::max(sum(column, row, c), lowest(type.depth));
            },
            rounding(type.depth, 120)))
            << to_string(type);
        EXPECT_TRUE(matches(get(erode(x, kernel, {.border = border})), host.size(), type,
                            extreme_of(bordered(host, border), kernel, 9, 1, false)))
            << to_string(type);
    }
}

TEST_P(WindowRules, LargeShapesTakeEveryCellOfTheirChords) {
    std::vector<double> ring(61 * 23);
    for (int cell = 0; cell < std::ssize(ring); ++cell) {
        const int row = cell / 61;
        const double distance = std::hypot(cell % 61 - 30, 2.7 * (row - 11));
        ring[cell] = distance < 30.5 && distance > 13 ? 1 : 0;
    }
    int turn = 0;
    for (const Matrix& shape :
         {Matrix::disc(27), Matrix({61, 23}, ring), Matrix::disc(11), random_kernel({47, 33})}) {
        const Type type = std::array<Type, 4>{Depth::u8, Depth::f32, {Depth::s16, 3}, Depth::s8}[turn];
        const MorphologyOptions options{
            .border = static_cast<Border>(turn++ * 3 % 5), .border_value = 60, .anchor_x = 9, .anchor_y = 20};
        // One pixel draws the whole shape, and others lie at the borders.
        const Mat host = make_image({66, 57}, type, [](int x, int y, int c) {
            return x == 50 + c && y == 35 ? 7 : x + y == 1 ? 9 : x == 65 && y == 56 ? 5 : 100;
        });
        EXPECT_TRUE(matches(get(erode(upload_view(host, turn % 2), shape, options)), host.size(), type,
                            extreme_of(bordered(host, *options.border, 60), shape, 9, 20, false)))
            << to_string(shape.size());
    }
}

TEST_P(WindowRules, LargeImagesGiveTheSameBitsInPlaceAndOnTheCpu) {
    const Mat host = random_image({523, 301}, {Depth::f32, 3}, 1);
    const auto work = [](const Expr& x) {
        return linear_filter(x, random_kernel({4, 7})) + bilateral_filter(x, 5, 300, 2) -
               median_blur(x, 3) * erode(x, Matrix::ones({3, 3}));
    };
    const Mat x = upload(host);
    eval({{x, work(x)}}, stream());
    EXPECT_TRUE(identical(get(x), download(work(host), Stream(Device::cpu()))));
}

TEST_P(WindowRules, WindowsFitInKernelsOfEveryKind) {
    const Mat x = upload(random_image({300, 21}, {Depth::u8, 3}, 1, 0, 255));
    const Mat smooth = eval(bilateral_filter(x, 3, 50, 1), stream());
    const Mat grown = eval(dilate(x, Matrix::disc(1)), stream());
    const auto check = [&](const std::function<Expr(const Expr&, const Expr&)>& of) {
        const Expr fused = of(bilateral_filter(x, 3, 50, 1), dilate(x, Matrix::disc(1)));
        EXPECT_EQ(explain(fused, {device()}).kernels, 1);
        EXPECT_TRUE(identical(get(fused), get(of(smooth, grown))));
    };
    check([&](const Expr& a, const Expr& b) { return a - box_blur(x, {3, 3}) + b; });
    check([](const Expr& a, const Expr& b) { return count_non_zero(a < b); });
    check([&](const Expr& a, const Expr& b) { return merge({a, x, b}); });
}

TEST_P(WindowRules, ShapesThatAreMadeOfRectanglesTakeTheSameCells) {
    const Matrix lopsided{
        {0, 0, 0, 0, 0, 0, 0}, {0, 0, 1, 1, 0, 0, 0}, {1, 1, 1, 1, 1, 1, 0}, {0, 0, 0, 1, 1, 1, 0}};
    const Matrix waisted{{0, 1, 1, 1, 1, 1, 0}, {0, 0, 0, 1, 0, 0, 0}, {1, 1, 1, 1, 1, 1, 1}};
    int turn = 0;
    for (const Matrix& shape : {Matrix::disc(4), Matrix::disc(13), Matrix::disc(16), lopsided, waisted,
                                Matrix::ones({34, 5}), Matrix::ones({40, 44}), Matrix::ones({1, 47})}) {
        const Border border = std::array{Border::reflect_101, Border::constant, Border::reflect}[turn % 3];
        const bool greatest = ++turn % 2 == 0;
        // Few pixels stand out, so that each cell decides some result.
        const Mat noise = random_image({150, 70}, Depth::u16, turn, 0, 999);
        const Mat host = make_image(noise.size(), Depth::u8, [&](int x, int y, int) {
            return at(noise, x, y) > 1 ? 100 : greatest ? 101 + x : y;
        });
        const Pixels expected = extreme_of(bordered(host, border, 100), shape, shape.size().width / 2,
                                           shape.size().height / 2, greatest);
        EXPECT_TRUE(matches(
            get((greatest ? dilate : erode)(upload(host), shape, {.border = border, .border_value = 100})),
            host.size(), host.type(), expected))
            << to_string(shape.size());
    }
}

TEST_P(WindowRules, MiddlingRectanglesOfLargePixelsTakeTheSameCells) {
    const Mat host = random_image({90, 50}, {Depth::f32, 4}, 1, 0, 999);
    for (const Border border : {Border::reflect_101, Border::constant, Border::wrap}) {
        for (const Size size : {Size{23, 31}, Size{30, 3}}) {
            const Matrix shape = Matrix::ones(size);
            EXPECT_TRUE(
                matches(get(erode(upload(host), shape, {.border = border, .border_value = 1})), host.size(),
                        host.type(),
                        extreme_of(bordered(host, border, 1), shape, size.width / 2, size.height / 2, false)))
                << to_string(size);
        }
    }
}

TEST_P(WindowRules, BadArgumentsAndEmptyImages) {
    const Mat x({4, 4}, Depth::u8);
    const Mat empty({0, 4}, Depth::u8);
    EXPECT_REFUSED(Matrix({{1, 2}, {3}}), "rows differ in length");
    EXPECT_REFUSED(Matrix({2, 2}, std::vector{1.0}), "don't fill 2x2");
    EXPECT_REFUSED(Matrix::disc(INT32_MAX), "past the limit");
    EXPECT_REFUSED(Matrix::ones({-1, 1}), "negative");
    EXPECT_REFUSED(linear_filter(x, Matrix()), "not 0");
    EXPECT_REFUSED(linear_filter(x, {{1, 2}}, {.anchor_y = 1}), "the anchor 1");
    EXPECT_REFUSED(box_sum(x, {3, 3}, {.border_value = x}), "scalar");
    EXPECT_REFUSED(laplacian(x, 4), "odd");
    EXPECT_REFUSED(laplacian(x, -1), "1 or more");
    EXPECT_REFUSED(sobel(x, 1, 0, 33), "up to 31");
    EXPECT_REFUSED(erode(x, {{0, 0}}), "no cell");
    EXPECT_REFUSED(erode(x, {{1, 1}}, {.iterations = -1}), "0 to 4096");
    EXPECT_REFUSED(median_blur(x, 4), "must be odd");
    EXPECT_REFUSED(median_blur(x, 257), "1 to 255");
    EXPECT_REFUSED(bilateral_filter(x, 5, 0, 1), "above 0");
    EXPECT_REFUSED(bilateral_filter(x, 0, 1, 1e9), "0 to 255");
    EXPECT_REFUSED(bilateral_filter(Mat({1, 1}, {Depth::u8, 5}), 5, 1, 1), "1 to 4 channels");
    for (const Expr& value :
         {median_blur(empty, 3), median_blur(convert(empty, Depth::f32), 99), erode(empty, Matrix::disc(20)),
          erode(empty, Matrix::ones({40, 40})), box_blur(empty, {99, 99}), bilateral_filter(empty, 3, 1, 1),
          laplacian(empty), pyramid_up(empty)})
        EXPECT_TRUE(get(value).empty());
}

}  // namespace
}  // namespace pixfuse::test
