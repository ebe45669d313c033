#include <cmath>
#include <numeric>

#include "support/backend_test.hpp"
#include "support/neighbourhoods.hpp"

// Filters and colour against their definitions, and what filters share with resizes. tests/opencv compares
// them with OpenCV.
namespace pixfuse::test {
namespace {

ON_EVERY_BACKEND_AND_DEPTH(Stencils);
ON_EVERY_BACKEND(StencilRules);

Pixels filtered(const Mat& host, const std::vector<double>& across, const std::vector<double>& down,
                const FilterOptions& options) {
    return [=](int x, int y, int c) {
        Real sum = 0;
        for (int j = 0; j < std::ssize(down); ++j) {
            const int row = shown_at(options.vertical_border.value_or(options.border),
                                     y + j - options.anchor_y, host.height());
            for (int i = 0; i < std::ssize(across); ++i) {
                const int column = shown_at(options.border, x + i - options.anchor_x, host.width());
                if (row >= 0 && column >= 0) sum += Real{across[i]} * down[j] * at(host, column, row, c);
            }
        }
        return sum;
    };
}

/// Positive, with a sum below 1.
std::vector<double> taps(int count) {
    std::vector<double> weights(count);
    for (int i = 0; i < count; ++i) weights[i] = (i + 1.0) / (count * count + 1);
    return weights;
}

TEST_P(Stencils, AFilterIsItsDoubleSum) {
    const int turn = static_cast<int>(depth()) % 8;
    for (const int channels : {1, 2 + turn}) {
        const auto across = taps(channels == 1 ? 31 - turn : 1 + turn);
        const auto down = taps(channels == 1 ? 2 : 31 - 4 * turn);
        const FilterOptions options{.border = static_cast<Border>((turn + channels) % 5),
                                    .vertical_border = static_cast<Border>(turn % 5),
                                    .anchor_x = turn / 2,
                                    .anchor_y = 1};
        for (const Size size : {Size{1, 1}, Size{3, 37}, Size{channels == 1 ? 531 : 259, 18}}) {
            const Mat host = random_image(size, {depth(), channels}, 1, 0, 120);
            const Mat output = upload_view(host, 1);
            eval({{output, separable_filter(upload_view(host, 3), across, down, options)}}, stream());
            ASSERT_TRUE(matches(get(output), size, host.type(), filtered(host, across, down, options),
                                rounding(depth(), 120)));
        }
    }
}

// A GPU has another kernel for such widths, as long as they are wider than the filter's reach.
TEST_P(Stencils, WidthsOfWholeGroupsShowEveryBorder) {
    const int turn = static_cast<int>(depth());
    for (int border = 0; border < 5; ++border) {
        if (depth() != Depth::u8 && border != turn % 5 && border != (turn + 2) % 5) continue;
        const int reach = std::array{4, 8, 3, 16, 8}[(turn + border) % 5];
        const auto across = taps(2 * reach + 1);
        const auto down = taps(7);
        const FilterOptions options{.border = static_cast<Border>(border), .anchor_x = reach, .anchor_y = 3};
        for (const Size size : {Size{8, 2}, Size{16, 1}, Size{24, 3}, Size{256, 9}}) {
            const Mat host = random_image(size, {depth(), 1 + (turn + border + 2) % 4}, 1, 0, 120);
            ASSERT_TRUE(matches(get(separable_filter(upload(host), across, down, options)), size, host.type(),
                                filtered(host, across, down, options), rounding(depth(), 120)))
                << "border " << border << " at " << to_string(size);
        }
    }
}

// The rows of the output start at every place among 16 bytes.
TEST_P(Stencils, RowsAtAnyAddressAreStoredWithoutTheirNeighbours) {
    const Type type(depth(), depth() == Depth::f32 || depth() == Depth::u16 ? 3 : 1);
    const Mat host = random_image({270, 16}, type, 1, 0, 120);
    const FilterOptions options{.anchor_x = 1, .anchor_y = 1};
    const Pixels sums = filtered(host, taps(3), taps(3), options);
    const Mat wider = eval(fill({275, 16}, type, 121), stream());
    eval({{wider.view({2, 0, 270, 16}), separable_filter(upload(host), taps(3), taps(3), options)}},
         stream());
    const auto expected = [&](int x, int y, int c) { return x >= 2 && x < 272 ? sums(x - 2, y, c) : 121; };
    EXPECT_TRUE(matches(get(wider), wider.size(), type, expected, rounding(depth(), 120)));
}

// Those of large pixels count as wide sooner. The rows are longer than a GPU's block takes at a time.
TEST_P(Stencils, AWideFilterIsItsDoubleSum) {
    int turn = static_cast<int>(depth());
    for (const auto& [count, channels, size] : {std::tuple{Size{65, 9}, 1, Size{1100, 3}},
                                                {Size{3, 72}, 3, Size{350, 11}},
                                                {Size{101, 1}, 4, Size{290, 2}},
                                                {Size{41, 48}, 4, Size{7, 17}},
                                                {Size{66, 8}, 11, Size{90, 1}}}) {
        const auto across = taps(count.width);
        const auto down = taps(count.height);
        const FilterOptions options{.depth = ++turn % 3 == 0 ? Depth::f32 : depth(),
                                    .border = static_cast<Border>(turn % 5),
                                    .vertical_border = static_cast<Border>(turn / 2 % 5),
                                    .anchor_x = turn * 7 % count.width,
                                    .anchor_y = turn * 5 % count.height};
        const Mat host = random_image(size, {depth(), channels}, 1, 0, 120);
        const Expr sum = separable_filter(upload_view(host, 1), across, down, options);
        const Mat result = get(sum);
        ASSERT_TRUE(matches(result, size, sum.type(), filtered(host, across, down, options),
                            rounding(sum.depth(), 120)))
            << to_string(count);
        const Mat on_cpu = eval(separable_filter(host, across, down, options), Stream(Device::cpu()));
        ASSERT_TRUE(matches(result, size, sum.type(), bordered(on_cpu, Border::constant)))
            << to_string(count);
    }
}

// Each odd pixel ends the flat windows at another tap, and at another place among a GPU thread's results.
TEST_P(StencilRules, AWideFilterKeepsJustItsFlatWindows) {
    for (const auto& each :
         {std::pair{Size{67, 1}, Depth::f32}, {Size{3, 72}, Depth::f32}, {Size{73, 9}, Depth::f64}}) {
        const Size count = each.first;
        const Depth depth = each.second;
        const bool is_tall = count.height > count.width;
        const Size size = is_tall ? Size{4, 800} : Size{800, 2};
        const auto is_odd = [](int place) { return place % 89 == 0; };
        const Mat host = make_image(size, depth, [&](int x, int y, int) -> Real {
            const int place = is_tall ? y : x;
            return !is_odd(place) ? 0.7 : place % 2 == 0 ? 900 : not_a_number;
        });
        const auto evenly = [](int length) { return std::vector(length, 1.0 / length); };
        const FilterOptions options{.border = Border::replicate, .anchor_x = 0, .anchor_y = 0};
        const Pixels sums = filtered(host, evenly(count.width), evenly(count.height), options);
        const auto is_flat = [&](int x, int y) {
            const int first = is_tall ? y : x;
            const int last = std::min(first + std::max(count.width, count.height), 800) - 1;
            return !is_odd(first) && first / 89 == last / 89;
        };
        EXPECT_TRUE(matches(
            get(separable_filter(upload(host), evenly(count.width), evenly(count.height), options)), size,
            depth, [&](int x, int y, int c) { return is_flat(x, y) ? at(host, 1, 1, 0) : sums(x, y, c); },
            [&](int x, int y, int) { return is_flat(x, y) ? 0 : 1e-4; }))
            << to_string(count);
    }
}

TEST_P(StencilRules, AWideBoxOfFloatsIsItsSumDividedExactly) {
    for (const auto& [type, side] : {std::pair{Type(Depth::f32, 4), Size{21, 13}},
                                     {Type(Depth::f64), Size{7, 61}},
                                     {Type(Depth::f32), Size{101, 3}}}) {
        const Mat whole = random_image({150, 9}, {Depth::u8, type.channels}, 1, 0, 255);
        const Mat host = make_image(
            whole.size(), type, [&](int x, int y, int c) { return x == 0 ? infinity : at(whole, x, y, c); });
        const FilterOptions options{.anchor_x = side.width / 2, .anchor_y = side.height / 2};
        const Pixels sums =
            filtered(host, std::vector(side.width, 1.0), std::vector(side.height, 1.0), options);
        const auto quotient = [&, area = side.area(), depth = type.depth](int x, int y, int c) -> Real {
            if (depth == Depth::f32) return static_cast<float>(sums(x, y, c)) / static_cast<float>(area);
            return static_cast<double>(sums(x, y, c)) / static_cast<double>(area);
        };
        EXPECT_TRUE(matches(get(box_blur(upload(host), side, options)), host.size(), type, quotient))
            << to_string(side);
    }
}

TEST_P(StencilRules, ABoxOfBytesIsItsSum) {
    for (const auto& [channels, side, border] : {std::tuple{1, Size{21, 21}, Border::reflect_101},
                                                 {3, Size{2, 5}, Border::constant},
                                                 {4, Size{45, 1}, Border::wrap},
                                                 {2, Size{1, 50}, Border::replicate}}) {
        const FilterOptions options{
            .depth = Depth::f32, .border = border, .anchor_x = side.width / 2, .anchor_y = side.height / 2};
        const std::vector<double> across(side.width, 1);
        const std::vector<double> down(side.height, 1);
        for (const Size size : {Size{5, 3}, Size{256, 19}}) {
            const Mat host = random_image(size, {Depth::u8, channels}, 1, 0, 255);
            EXPECT_TRUE(matches(get(box_sum(upload(host), side, options)), size, {Depth::f32, channels},
                                filtered(host, across, down, options)))
                << to_string(side);
        }
    }
}

TEST_P(StencilRules, AWeightOf0SpreadsNothing) {
    const auto holes = [](int x, int y, int) -> Real {
        return x == 1 && y == 1 ? infinity : x == 3 && y == 3 ? not_a_number : x + 1;
    };
    const Mat x = upload(make_image({5, 5}, Depth::f32, holes));
    for (const Expr& same :
         {resize(x, {5, 5}), resize(x, {5, 5}, Interpolation::lanczos), resize_by(x, 1.01, 1.01),
          resize(resize(x, {15, 15}), {5, 5}), rotate(x, 360, {Interpolation::cubic}),
          separable_filter(x, std::array{0.0, 1.0, 0.0}, std::array{0.0, 1.0}),
          linear_filter(x, {{0, 0, 0, 1, 0, 0, 0}}), linear_filter(x, {{0, 0}, {0, 1}})})
        EXPECT_TRUE(matches(get(same), {5, 5}, Depth::f32, holes));
}

TEST_P(StencilRules, AFlatImageStaysFlat) {
    const Mat ones = eval(fill({32, 32}, Depth::f32, 1), stream());
    const auto is_all = [&](const Expr& value, Real expected) {
        return matches(get(value), value.size(), value.type(), [=](int, int, int) { return expected; });
    };
    for (const int side : {5, 7, 25, 49}) EXPECT_TRUE(is_all(box_blur(ones, {side, side}), 1)) << side;

    const Mat x = eval(fill({32, 32}, Depth::f32, 0.7), stream());
    const SampleOptions cubic{Interpolation::cubic, Border::reflect};
    for (const Expr& smoothed :
         {resize(x, {13, 50}), resize(x, {13, 9}, Interpolation::area),
          resize(x, {13, 50}, Interpolation::cubic), resize(x, {5, 7}, Interpolation::lanczos, true),
          pyramid_down(x), rotate(x, 10, cubic), gaussian_blur(x, {}, 9), bilateral_filter(x, 5, 1, 2),
          linear_filter(x, {{0.1, 0.2}, {0.3, 0.4}})})
        EXPECT_TRUE(is_all(smoothed, 0.7F));
    for (const Expr& slope : {sobel(x, 1, 0, 5, 0.3), scharr(x, 0, 1), laplacian(x), laplacian(x, 7),
                              derivative(convert(x, Depth::u8, 99), 1, 0, 7, 0.3, {.depth = Depth::f32})})
        EXPECT_TRUE(is_all(slope, 0));
}

TEST_P(StencilRules, TheLongestFiltersThatFuseAreTheirDoubleSums) {
    for (const auto& [type, count, border] :
         {std::tuple{Type(Depth::u8, 3), Size{63, 33}, Border::reflect_101},
          {Type(Depth::f32), Size{40, 63}, Border::wrap}}) {
        const auto across = taps(count.width);
        const auto down = taps(count.height);
        const FilterOptions options{.border = border,
                                    .vertical_border = Border::constant,
                                    .anchor_x = count.width / 2,
                                    .anchor_y = count.height / 2};
        for (const Size size : {Size{9, 70}, Size{531, 7}}) {
            const Mat host = random_image(size, type, 1, 0, 120);
            EXPECT_TRUE(matches(get(separable_filter(upload_view(host, 3), across, down, options)), size,
                                type, filtered(host, across, down, options), rounding(type.depth, 120)));
        }
    }
}

TEST_P(StencilRules, BytesTakeWeightsOfAnySize) {
    const Mat host = random_image({150, 9}, Depth::u8, 1, 0, 255);
    const Mat bytes = upload(host);
    for (const double weight : {0.0, -0.0, 0x1p-40, 0x1p-60, -0x1p20, 0x1p30}) {
        // Floats of whole weights have no guard, which would be another kernel.
        const auto filtered = [&](const Expr& x, Depth depth) {
            return get(
                separable_filter(x, std::array{weight, 1.0, 3.0}, std::array{2.0, weight, -1.0}, {depth}));
        };
        const Depth depth = weight == std::floor(weight) ? Depth::f32 : Depth::s16;
        for (const Expr& x : {Expr(bytes), bytes / 2})
            EXPECT_TRUE(
                identical(filtered(x, depth), filtered(eval(convert(x, Depth::u16), stream()), depth)))
                << weight;
    }
}

TEST_P(StencilRules, ABoxOfFloatsIsItsSumDividedExactly) {
    for (const Depth depth : {Depth::f32, Depth::f64}) {
        const Mat host = random_image({200, 40}, depth, 2, -1e6, 1e6);
        const Expr x =
            select(coordinates(host.size()).x == 70, convert(upload(host), depth, infinity), upload(host));
        for (const Size taps : {Size{3, 3}, Size{7, 11}})
            EXPECT_TRUE(identical(get(box_blur(x, taps)), get(box_sum(x, taps) / taps.area())))
                << to_string(taps);
    }
}

// Up to 256 such terms add up exactly in 32F, and so may slide. More must round as any floats do.
TEST_P(StencilRules, ABoxOfLargeWholeNumbersHasTheBitsOfOneOfFloats) {
    const Size size{150, 70};
    const Expr bytes = convert(upload(random_image(size, Depth::u8, 1, 250, 255)), Depth::f32);
    const Expr words = convert(upload(random_image(size, Depth::u16, 2, 65000, 65535)), Depth::f32);
    for (const Expr& x : {bytes * bytes, words, bytes * words}) {
        const Mat stored = eval(x, stream());
        for (const Size taps : {Size{16, 16}, Size{19, 21}})
            EXPECT_TRUE(identical(get(box_sum(x, taps)), get(box_sum(stored, taps)))) << to_string(taps);
    }
}

TEST_P(StencilRules, PositionsAndLongSumsAreExact) {
    const Mat stripes = make_image({1280, 2}, Depth::u16, [](int x, int, int) { return x % 2 * 65535; });
    const auto blend = [](int x, int, int) {
        return 65535 * std::abs(std::remainder((x + 0.5L) * 1280 / 300 - 0.5L, 2.0L));
    };
    EXPECT_TRUE(
        matches(get(resize(stripes, {300, 2})), {300, 2}, Depth::u16, blend, rounding(Depth::u16, 65535)));
    const Mat line = eval(fill({1'000'000, 1}, Depth::u8, 201), stream());
    EXPECT_EQ(number(sum(resize(line, {1, 1}, Interpolation::area))), 201);
}

TEST_P(StencilRules, WorkBeforeAndAfterSharesTheKernel) {
    const Mat a = upload(random_image({300, 70}, {Depth::u8, 3}, 1, 0, 255));
    const Mat frame = upload(random_image({300, 105}, Depth::u8, 2, 0, 255));
    using Step = std::function<Expr(const Expr&)>;
    const auto check = [&](const Expr& input, const std::vector<Step>& steps) {
        Expr fused = input;
        Mat unfused = eval(input, stream());
        for (const Step& step : steps) {
            fused = step(fused);
            unfused = eval(step(unfused), stream());
        }
        Mat result;
        EXPECT_EQ(cost_of([&] { eval({{result, fused}}, stream()); }).launches, 1);
        EXPECT_TRUE(identical(get(result), get(unfused)));
    };
    const Step grey = [](const Expr& x) { return convert_color(x, Color::bgr, Color::grey); };
    const Step blur = [](const Expr& x) { return gaussian_blur(x, {5, 5}, 0); };
    const Step shrink = [](const Expr& x) { return resize(x, {123, 45}); };
    const Step mirror = [](const Expr& x) {
        return pad(flip(x, Flip::horizontal), {1, 2, 3, 4}, Border::constant, 114);
    };
    check(a, {mirror, grey, blur, [](const Expr& x) { return count_non_zero(x > 128); }});
    check(a, {grey, blur, [](const Expr& x) { return min_max(x / 16).max_location; }});
    check(a, {[&](const Expr& x) { return add_weighted(x, 1.5, blur(x), -0.5) - sobel(x, 0, 1); }});
    check(from_nv12(frame, VideoMatrix::bt709, VideoRange::limited), {mirror, shrink, mirror, grey});
    check(a, {[](const Expr& x) { return resize_by(x, 0.3, 0.3, Interpolation::area); }, grey});
}

TEST_P(StencilRules, LargeImagesGiveTheSameBitsInPlaceAndOnTheCpu) {
    const Mat host = random_image({1203, 701}, Depth::f32, 1);
    const auto work = [](const Expr& x) {
        return x -
               gaussian_blur(resize(resize_by(x, 0.37, 0.41, Interpolation::area), x.size()), {11, 11}, 1.5);
    };
    const Mat x = upload(host);
    eval({{x, work(x)}}, stream());
    EXPECT_TRUE(identical(get(x), download(work(host), Stream(Device::cpu()))));

    const Mat y = upload(host);
    eval({{y, box_blur(y, {3, 3})}}, stream());
    EXPECT_TRUE(identical(get(y), get(box_blur(host, {3, 3}))));
    EXPECT_NEAR(number(mean(box_blur(y, {3, 3}, {.border = Border::wrap}))), number(mean(y)), 1e-6);
}

TEST_P(StencilRules, TallAndWideShapes) {
    for (const Size size : {Size{1, 700'000}, Size{700'000, 1}}) {
        const Mat x = eval(fill(size, Depth::u8, 9), stream());
        EXPECT_EQ(number(sum(box_blur(x, {3, 3}))), 9 * size.area());
        EXPECT_EQ(number(sum(resize(x, {size.height, size.width}))), 9 * size.area());
    }
}

// Its rows would take 8 GiB each.
TEST_P(StencilRules, KnownColours) {
    const Mat bgr = make_image({Depth::u8, 3}, {0, 0, 255, 0, 255, 0, 40, 20, 10});
    const auto as = [&](Color to) { return get(convert_color(bgr, Color::bgr, to)); };
    EXPECT_TRUE(identical(as(Color::grey), make_image(Depth::u8, {76, 150, 19})));
    EXPECT_TRUE(identical(as(Color::rgba),
                          make_image({Depth::u8, 4}, {255, 0, 0, 255, 0, 255, 0, 255, 10, 20, 40, 255})));
    EXPECT_TRUE(
        identical(as(Color::hsv), make_image({Depth::u8, 3}, {0, 255, 255, 60, 255, 255, 110, 191, 40})));
    EXPECT_TRUE(identical(get(convert_color(as(Color::hsv), Color::hsv, Color::bgr)), bgr));
    EXPECT_TRUE(identical(as(Color::hsv_full),
                          make_image({Depth::u8, 3}, {0, 255, 255, 85, 255, 255, 156, 191, 40})));
    EXPECT_TRUE(
        identical(get(convert_color(make_image({Depth::u8, 3}, {128, 98, 183}), Color::ycrcb, Color::bgr)),
                  make_image({Depth::u8, 3}, {226, 131, 86})));
}

TEST_P(StencilRules, KnownVideoColours) {
    const auto decoded = [&](const std::vector<Real>& frame, Color to) {
        return get(from_nv12(make_image(Depth::u8, frame, 3), VideoMatrix::bt709, VideoRange::limited, to));
    };
    EXPECT_TRUE(identical(decoded({16, 235, 0, 255, 128, 128}, Color::bgr),
                          make_image({Depth::u8, 3}, {0, 0, 0, 255, 255, 255, 0, 0, 0, 255, 255, 255}, 2)));
    EXPECT_TRUE(identical(decoded({16, 235, 0, 89, 128, 128}, Color::grey),
                          make_image(Depth::u8, {0, 255, 0, 85}, 2)));
    // Red, as nearly as high-definition video holds it.
    EXPECT_TRUE(identical(decoded({63, 63, 63, 63, 102, 240}, Color::rgb).view({0, 0, 1, 1}),
                          make_image({Depth::u8, 3}, {255, 1, 0})));
}

// The standards define the encoding. Decoding must undo it, but for the rounding to bytes.
TEST_P(StencilRules, VideoOfEveryMatrixAndRangeDecodesToItsColours) {
    const Mat colours = random_image({40, 30}, {Depth::u8, 3}, 1, 0, 255);
    const Size size{2 * colours.width(), 2 * colours.height()};
    for (const auto& [matrix, shares] : {std::pair{VideoMatrix::bt601, std::array{0.114L, 0.587L, 0.299L}},
                                         {VideoMatrix::bt709, {0.0722L, 0.7152L, 0.2126L}},
                                         {VideoMatrix::bt2020, {0.0593L, 0.6780L, 0.2627L}}}) {
        const auto brightness = [&, &of = shares](int x, int y) {
            return (of[0] * at(colours, x, y, 0) + of[1] * at(colours, x, y, 1) +
                    of[2] * at(colours, x, y, 2)) /
                   255;
        };
        for (const VideoRange range : {VideoRange::limited, VideoRange::full}) {
            const bool full = range == VideoRange::full;
            const Mat luma = make_image(size, Depth::u8, [&](int x, int y, int) {
                return (full ? 0 : 16) + (full ? 255 : 219) * brightness(x / 2, y / 2);
            });
            const Mat chroma =
                make_image(colours.size(), {Depth::u8, 2}, [&, &of = shares](int x, int y, int c) {
                    const Real difference = at(colours, x, y, 2 * c) / 255 - brightness(x, y);
                    return 128 + (full ? 255 : 224) * difference / (2 - 2 * of[2 * c]);
                });
            EXPECT_TRUE(matches(
                get(from_nv12(luma, chroma, matrix, range)), size, colours.type(),
                [&](int x, int y, int c) { return at(colours, x / 2, y / 2, c); },
                [&](int, int, int) { return full ? 1 : 2; }))
                << static_cast<int>(matrix) << (full ? " full" : " limited");
        }
    }
}

TEST_P(StencilRules, BadArgumentsAndEmptyImages) {
    const Mat x({4, 4}, Depth::u8);
    const Mat empty({0, 4}, Depth::u8);
    EXPECT_REFUSED(box_blur(x, {65536, 1}), "1 to 65535 taps along an axis, not 65536");
    EXPECT_REFUSED(gaussian_blur(x, {4, 3}, 1), "must be odd");
    EXPECT_REFUSED(gaussian_blur(x, {}, 20000), "not 120001");
    EXPECT_REFUSED(box_blur(x, {3, 3}, {.anchor_x = 3}), "the anchor 3");
    EXPECT_REFUSED(sobel(x, 3, 0), "an order of 3");
    EXPECT_REFUSED(sobel(x, 1, 1, -1), "Scharr");
    EXPECT_REFUSED(resize(x, {-1, 2}), "negative");
    EXPECT_REFUSED(resize(empty, {2, 2}), "no pixels");
    EXPECT_REFUSED(resize_by(x, 0.01, 1), "leaves none");
    EXPECT_REFUSED(resize_by(x, std::nan(""), 1), "above 0");
    EXPECT_REFUSED(convert_color(x, Color::bgr, Color::grey), "3 channel(s), not 1");
    EXPECT_REFUSED(convert_color(Mat({1, 1}, {Depth::s16, 3}), Color::bgr, Color::grey),
                   "8U, 16U or a float");
    EXPECT_REFUSED(from_nv12(x, VideoMatrix::bt601, VideoRange::full), "a multiple of 3 rows");
    EXPECT_TRUE(get(box_blur(empty, {3, 3})).empty() && get(resize_by(empty, 2, 2)).empty() &&
                get(resize(x, {})).empty());
}

}  // namespace
}  // namespace pixfuse::test
