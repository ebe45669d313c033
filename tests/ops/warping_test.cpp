#include <cmath>

#include "support/backend_test.hpp"
#include "support/neighbourhoods.hpp"

// Reading at computed places, against the definitions. tests/opencv compares them with OpenCV.
namespace pixfuse::test {
namespace {

ON_EVERY_BACKEND_AND_DEPTH(Samples);
ON_EVERY_BACKEND(Warps);

constexpr std::array interpolations{Interpolation::nearest, Interpolation::linear, Interpolation::cubic,
                                    Interpolation::lanczos};

Real value_at(const Pixels& image, Interpolation how, Real x, Real y, int c) {
    if (how == Interpolation::nearest)
        return image(static_cast<int>(std::nearbyint(x)), static_cast<int>(std::nearbyint(y)), c);
    const int reach = how == Interpolation::linear ? 1 : how == Interpolation::cubic ? 2 : 4;
    const int left = static_cast<int>(std::floor(x)) - reach + 1;
    const int top = static_cast<int>(std::floor(y)) - reach + 1;
    std::vector<Real> across(2 * static_cast<std::size_t>(reach));
    for (int i = 0; i < 2 * reach; ++i) across[i] = interpolation_weight(how, x, left + i);
    Real sum = 0;
    for (int j = top; j < top + 2 * reach; ++j) {
        const Real of_row = interpolation_weight(how, y, j);
        for (int i = 0; i < 2 * reach; ++i) sum += of_row * across[i] * image(left + i, j, c);
    }
    return sum;
}

TEST_P(Samples, WeighThePixelsAroundTheirPlace) {
    int turn = static_cast<int>(depth());
    for (const Interpolation how : interpolations) {
        for (const int channels : {1, std::array{3, 2, 4, 9, 5}[turn % 5]}) {
            const SampleOptions options{how, static_cast<Border>(++turn % 5), 55};
            for (const Size size : {Size{1, 1}, Size{19, 13}}) {
                const Mat host = random_image(size, {depth(), channels}, 1, 50, 80);
                // In quarters, so that ties occur.
                const auto positions = [](unsigned seed, int length) {
                    const Mat quarters = random_image({37, 3}, Depth::s16, seed, -24, 4 * length + 24);
                    return make_image(quarters.size(), Depth::f32,
                                      [&](int x, int y, int) { return at(quarters, x, y) / 4 + y * 0.01L; });
                };
                const Mat xs = positions(2, size.width);
                const Mat ys = positions(3, size.height);
                const auto expected = [&, image = bordered(host, options.border, 55)](int x, int y, int c) {
                    return value_at(image, how, at(xs, x, y), at(ys, x, y), c);
                };
                ASSERT_TRUE(matches(get(sample(upload_view(host, 1), xs, upload_view(ys, 1), options)),
                                    xs.size(), host.type(), expected,
                                    how == Interpolation::nearest ? Pixels() : rounding(depth(), 120)))
                    << static_cast<int>(how) << " with " << channels;
            }
        }
    }
}

// Runs of pixels that are all far from the border have a path of their own.
TEST_P(Samples, ASmoothWarpIsItsSamples) {
    const Mat host = random_image({60, 14}, {depth(), 3 + static_cast<int>(depth()) % 2}, 1, 50, 80);
    for (const Interpolation how : {Interpolation::linear, Interpolation::cubic, Interpolation::lanczos}) {
        const auto expected = [&, image = bordered(host, Border::constant)](int x, int y, int c) {
            return value_at(image, how, 0.875L * x - 0.25L * y, 0.015625L * x + 2.5L * y, c);
        };
        const Expr warped =
            warp_affine(upload(host), {{0.875, -0.25, 0}, {0.015625, 2.5, 0}}, {72, 6}, true, {how});
        const Pixels tolerance = rounding(depth(), 120);
        ASSERT_TRUE(matches(
            get(warped), {72, 6}, host.type(),
            [&](int x, int y, int c) { return std::max(expected(x, y, c), lowest(depth())); }, tolerance));
    }
}

// A CPU reads these two at a time.
TEST_P(Warps, SmallPixelsBlendLikeOthers) {
    for (const Type type : {Type(Depth::u8), Type(Depth::u8, 4), Type(Depth::u16), Type(Depth::f32)}) {
        const Mat host = random_image({70, 6}, type, 1, 0, 255);
        const auto expected = [image = bordered(host, Border::constant)](int x, int y, int c) {
            return value_at(image, Interpolation::linear, 0.875L * x - 0.25L * y, x / 64.0L + 1.5L * y, c);
        };
        const Expr warped = warp_affine(upload(host), {{0.875, -0.25, 0}, {1 / 64.0, 1.5, 0}}, {83, 5}, true);
        EXPECT_TRUE(matches(get(warped), {83, 5}, type, expected, rounding(type.depth, 255)));
    }
}

TEST_P(Samples, WildPositionsAreOutside) {
    const Mat host = random_image({6, 5}, {depth(), 3}, 1, 0, 100);
    const std::vector<Real> wild{not_a_number, infinity, -infinity, 1e30,  -1e30,
                                 0x1p31,       -0x1p31,  0x1p30,    0x1p32};
    const Mat positions = make_image(static_cast<int>(depth()) % 2 == 0 ? Depth::f32 : Depth::f64, wild);
    const Interpolation how = interpolations[static_cast<int>(depth()) / 2 % 4];
    for (const Expr& value : {sample(host, positions, 2, {how, Border::constant, {7, 8, 9}}),
                              sample(host, 2, positions, {how, Border::constant, {7, 8, 9}})})
        EXPECT_TRUE(
            matches(get(value), positions.size(), host.type(), [](int, int, int c) { return 7 + c; }));
    EXPECT_TRUE(matches(get(sample(host, positions, 2, {how, Border::replicate})), positions.size(),
                        host.type(), [&](int x, int, int c) { return at(host, wild[x] > 0 ? 5 : 0, 2, c); }));
}

// In plain 32F, positions this far out would be off by a ten-thousandth of a pixel, which is 6 levels.
TEST_P(Warps, PositionsAreExact) {
    const Mat stripes = make_image({4000, 9}, Depth::u16, [](int x, int, int) { return x % 2 * 65535; });
    const Size size{3000, 4};
    const Pixels image = bordered(stripes, Border::constant);
    for (const Real tilt : {0.0L, 3e-5L}) {
        const Matrix back{{1.3137, 0.71, 0.123}, {0.0007, 1.1, 0.3}, {static_cast<double>(tilt), 0, 1}};
        const Expr warped =
            tilt > 0 ? warp_perspective(stripes, back, size, true)
                     : warp_affine(stripes, {{1.3137, 0.71, 0.123}, {0.0007, 1.1, 0.3}}, size, true);
        const auto expected = [&](int x, int y, int) {
            const auto row = [&](int first) {
                return Real{back.values()[first]} * x + Real{back.values()[first + 1]} * y +
                       back.values()[first + 2];
            };
            return value_at(image, Interpolation::linear, row(0) / row(6), row(3) / row(6), 0);
        };
        EXPECT_TRUE(matches(get(warped), size, Depth::u16, expected, rounding(Depth::u16, 65535)));
    }
    const Mat far_out = make_image(Depth::f64, {3000.0001});
    EXPECT_EQ(number(sum(sample(stripes, far_out, 1))), 7);
}

TEST_P(Warps, AMatrixLeadsFromTheImageToTheResult) {
    const Mat host = random_image({50, 40}, {Depth::u8, 3}, 1, 0, 255);
    const Pixels image = bordered(host, Border::constant);
    const Mat x = upload(host);
    eval({{x, warp_affine(x, {{1, 0, 0}, {0, 1, 3}}, x.size())}}, stream());
    EXPECT_TRUE(
        matches(get(x), host.size(), host.type(), [&](int i, int j, int c) { return image(i, j - 3, c); }));

    // A homography means the same at any scale.
    const Matrix swaps{{0, 1e-60, 0}, {1e-60, 0, 2e-60}, {0, 0, 1e-60}};
    EXPECT_TRUE(matches(get(warp_perspective(host, swaps, {45, 45})), {45, 45}, host.type(),
                        [&](int i, int j, int c) { return image(j - 2, i, c); }));
    const Cartesian positions = warp_positions(swaps, {5, 4});
    EXPECT_TRUE(matches(
        get(merge({positions.x, positions.y})), {5, 4}, {Depth::f32, 2},
        [](int i, int j, int c) { return c == 0 ? j - 2 : i; }, either_zero));
}

TEST_P(Warps, AZeroDenominatorIsOutside) {
    const Mat nines = eval(fill({8, 8}, Depth::u8, 9), stream());
    EXPECT_TRUE(identical(get(warp_perspective(nines, {{0, 0, 1}, {0, 0, 1}, {1, 0, -1}}, {3, 1}, true)),
                          make_image(Depth::u8, {0, 0, 9})));
}

TEST_P(Warps, QuarterTurnsAreExact) {
    const Mat square = hostile_image({9, 9}, Depth::f32, 1);
    const Mat turned = get(flip(transpose(square), Flip::vertical));
    for (const double degrees : {90, -270}) {
        EXPECT_TRUE(matches(
            get(rotate(square, degrees, {Interpolation::lanczos})), square.size(), Depth::f32,
            [&](int x, int y, int) { return at(turned, x, y); }, either_zero));
    }
}

TEST_P(Warps, CoordinatesFollowFlipsAndBorders) {
    const auto [x, y] = coordinates({70, 3}, Depth::s32);
    const Expr moved = pad(flip(merge({x, y}), Flip::both), {2, 0, 5, 90}, Border::reflect);
    const auto expected = [](int i, int j, int c) {
        return c % 2 == 0 ? 69 - shown_at(Border::reflect, i - 5, 70)
                          : 2 - shown_at(Border::reflect, j - 2, 3);
    };
    EXPECT_TRUE(matches(get(moved), {165, 5}, {Depth::s32, 2}, expected));
    EXPECT_TRUE(matches(get(merge(std::vector(5, moved))), {165, 5}, {Depth::s32, 10}, expected));
    EXPECT_EQ(number(as_scalar(crop(x, {7, 1, 1, 1}))), 7);
    EXPECT_EQ(number(sum(y)), 210);
}

TEST_P(Warps, ALensModelIsOneKernel) {
    const Mat frame = upload(random_image({200, 120}, {Depth::u8, 3}, 1, 0, 255));
    const auto [x, y] = coordinates(frame.size());
    const Expr stretch = 1 + (sqr(x - 100) + sqr(y - 60)) * 1e-5;
    const Expr at_x = (x - 100) * stretch + 100;
    const Expr at_y = (y - 60) * stretch + 60;
    const Expr fused = convert_color(sample(frame, at_x, at_y), Color::bgr, Color::grey);
    EXPECT_EQ(explain(fused, {device()}).kernels, 1);
    const Mat apart = eval(sample(frame, eval(at_x, stream()), eval(at_y, stream())), stream());
    EXPECT_TRUE(identical(get(fused), get(convert_color(apart, Color::bgr, Color::grey))));
}

TEST_P(Warps, ANeighbourIsThePixelAtAnOffset) {
    const Mat host = random_image({45, 4}, {Depth::u8, 3}, 1, 0, 255);
    for (const Border border : {Border::constant, Border::wrap, Border::reflect_101}) {
        for (const auto& [dx, dy] : {std::pair(1, -2), {-50, 0}}) {
            EXPECT_TRUE(matches(get(neighbour(host, dx, dy, border, 7)), host.size(), host.type(),
                                [&, dx = dx, dy = dy](int x, int y, int c) {
                                    return bordered(host, border, 7)(x + dx, y + dy, c);
                                }));
        }
    }
}

TEST_P(Warps, LargeImagesGiveTheSameBitsAsOnTheCpu) {
    const Mat host = random_image({403, 201}, Depth::f32, 1);
    const Matrix tilted{{0.9, 0.1, 3}, {-0.2, 1.1, 7}, {1e-4, -2e-4, 1}};
    for (const Interpolation how : interpolations) {
        const Expr value = warp_perspective(host, tilted, host.size(), false, {how}) +
                           resize(resize(host, {99, 70}, how, true), host.size(), how);
        EXPECT_TRUE(identical(get(value), download(value, Stream(Device::cpu()))));
    }
}

TEST_P(Warps, ACubicKeepsFlatFloatsFlat) {
    for (const int channels : {1, 4}) {
        const Mat image = make_image({31, 22}, {Depth::f32, channels}, [](int x, int y, int c) {
            return x < 16 ? 0.3L + c : y == 9 ? INFINITY : std::sin(x * y + c);
        });
        // The second has weights of 0 down the columns.
        for (const Matrix& matrix :
             {Matrix{{1, 0.01, 0.3}, {0.02, 1, 0.4}}, Matrix{{1, 0.01, 0.3}, {0, 1, 0}}}) {
            const Expr warped = warp_affine(image, matrix, image.size(), true, {Interpolation::cubic});
            const Mat found = get(warped);
            EXPECT_TRUE(identical(found.view({2, 2, 10, 16}), image.view({2, 2, 10, 16})));
            EXPECT_TRUE(identical(found, download(warped, Stream(Device::cpu()))));
        }
    }
}

TEST_P(Warps, BadArgumentsAndEmptyImages) {
    const Mat x({4, 4}, Depth::u8);
    const Mat empty({0, 4}, Depth::u8);
    const Matrix unmoved{{1, 0, 0}, {0, 1, 0}};
    EXPECT_REFUSED(warp_perspective(x, unmoved, x.size()), "3 rows of 3 numbers, not 2 of 3");
    EXPECT_REFUSED(warp_affine(x, {{1, 2, 0}, {2, 4, 0}}, x.size()), "singular");
    EXPECT_REFUSED(warp_affine(x, {{1, 0, std::nan("")}, {0, 1, 0}}, x.size()), "not finite");
    EXPECT_REFUSED(warp_affine(x, unmoved, {-1, 2}), "negative");
    EXPECT_REFUSED(warp_affine(empty, unmoved, {2, 2}), "no pixels");
    EXPECT_REFUSED(rotate(x, std::nan("")), "the angle is");
    EXPECT_REFUSED(sample(x, 1, 2), "must be an image");
    EXPECT_REFUSED(sample(x, x, Mat({3, 4}, Depth::u8)), "sizes differ");
    EXPECT_REFUSED(sample(x, merge({x, x}), x), "one channel");
    EXPECT_REFUSED(neighbour(x, INT32_MIN, 0), "the offset");
    for (const Expr& value :
         {warp_affine(x, unmoved, {}), sample(x, empty, empty), rotate(empty, 3), neighbour(empty, 1, 1)})
        EXPECT_TRUE(get(value).empty());
}

}  // namespace
}  // namespace pixfuse::test
