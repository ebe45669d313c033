#include <cmath>
#include <numeric>

#include "support/backend_test.hpp"
#include "support/neighbourhoods.hpp"

// Resizes and pyramids, against their definitions. tests/opencv compares them with OpenCV.
namespace pixfuse::test {
namespace {

ON_EVERY_BACKEND_AND_DEPTH(Resizes);
ON_EVERY_BACKEND(ResizeRules);

/// The share of source pixel `source` in pixel `index`.
Real share(Interpolation how, int index, int source, int from, int to) {
    const Real scale = Real(from) / to;
    if (how == Interpolation::nearest) return source == index * from / to ? 1 : 0;
    if (how == Interpolation::linear)
        return std::max<Real>(
            1 - std::abs(std::clamp<Real>((index + 0.5L) * scale - 0.5L, 0, from - 1) - source), 0);
    return std::max<Real>(
               std::min<Real>((index + 1) * scale, source + 1) - std::max<Real>(index * scale, source), 0) /
           scale;
}

// The ratios are binary fractions, so that no position is rounded.
TEST_P(Resizes, AResizeWeighsWhatItCovers) {
    const std::vector<std::pair<Size, Size>> sizes{
        {{44, 21}, {16, 4}}, {{5, 3}, {160, 16}}, {{1, 1}, {2, 4}}, {{37, 9}, {1, 1}}};
    for (const int channels : {1, 2 + static_cast<int>(depth())}) {
        for (const Interpolation how : {Interpolation::nearest, Interpolation::linear, Interpolation::area}) {
            for (const auto& [from, to] : sizes) {
                const Mat host = random_image(from, {depth(), channels}, 1, 0, 120);
                const auto expected = [&, from = from, to = to](int x, int y, int c) {
                    Real sum = 0;
                    for (int j = 0; j < from.height; ++j) {
                        const Real of_row = share(how, y, j, from.height, to.height);
                        for (int i = 0; i < from.width && of_row > 0; ++i)
                            sum += of_row * share(how, x, i, from.width, to.width) * at(host, i, j, c);
                    }
                    return sum;
                };
                ASSERT_TRUE(matches(get(resize(upload_view(host, 1), to, how)), to, host.type(), expected,
                                    how == Interpolation::nearest ? Pixels() : rounding(depth(), 120)))
                    << to_string(from) << " to " << to_string(to) << ", method " << static_cast<int>(how);
            }
        }
    }
}

/// A separable resampling, in which `shares(index, length)` has the weight of each source pixel. The length
/// is negative for the vertical axis.
Pixels resampled(const Mat& host, const std::function<std::vector<Real>(int, int)>& shares) {
    return [=](int x, int y, int c) {
        const auto across = shares(x, host.width());
        const auto down = shares(y, -host.height());
        Real sum = 0;
        for (int j = 0; j < host.height(); ++j) {
            for (int i = 0; i < host.width() && down[j] != 0; ++i)
                sum += across[i] == 0 ? 0 : down[j] * across[i] * at(host, i, j, c);
        }
        return sum;
    };
}

TEST_P(Resizes, CubicAndLanczosResizesRepeatTheEdge) {
    const int channels = 1 + static_cast<int>(depth()) * 3 % 11;
    for (const Interpolation how : {Interpolation::cubic, Interpolation::lanczos}) {
        for (const auto& [from, to] : {std::pair<Size, Size>{{23, 9}, {15, 14}}, {{2, 1}, {71, 3}}}) {
            const Mat host = random_image(from, {depth(), channels}, 1, 40, 80);
            const auto shares = [&, to = to](int index, int length) {
                const int size = std::abs(length);
                const Real position = (index + 0.5L) * size / (length > 0 ? to.width : to.height) - 0.5L;
                std::vector<Real> weights(size);
                for (int i = -5; i < size + 5; ++i)
                    weights[std::clamp(i, 0, size - 1)] += interpolation_weight(how, position, i);
                return weights;
            };
            ASSERT_TRUE(matches(get(resize(upload_view(host, 1), to, how)), to, host.type(),
                                resampled(host, shares), rounding(depth(), 120)));
        }
    }
}

TEST_P(Resizes, AnAntialiasedResizeWidensItsKernel) {
    const int channels = 1 + static_cast<int>(depth()) * 3 % 11;
    const auto how =
        std::array{Interpolation::cubic, Interpolation::linear, Interpolation::lanczos}[channels % 3];
    for (const auto& [from, to] :
         {std::pair<Size, Size>{{57, 30}, {9, 7}}, {{5, 40}, {11, 1}}, {{70, 45}, {3, 4}}}) {
        const Mat host = random_image(from, {depth(), channels}, 1, 40, 80);
        const auto shares = [&, to = to](int index, int length) {
            const Real scale = Real(std::abs(length)) / (length > 0 ? to.width : to.height);
            std::vector<Real> weights;
            for (int i = 0; i < std::abs(length); ++i) {
                const Real distance = (i + 0.5L - (index + 0.5L) * scale) / std::max<Real>(scale, 1);
                weights.push_back(how == Interpolation::cubic ? cubic_kernel(distance, -0.5)
                                  : how == Interpolation::lanczos
                                      ? lanczos_kernel(distance, 3)
                                      : std::max<Real>(1 - std::abs(distance), 0));
            }
            const Real sum = std::accumulate(weights.begin(), weights.end(), 0.0L);
            for (Real& weight : weights) weight /= sum;
            return weights;
        };
        // Bytes are rounded after each axis.
        const Pixels tolerance =
            depth() == Depth::u8 ? [](int, int, int) { return 1.2L; } : rounding(depth(), 120);
        ASSERT_TRUE(matches(get(resize(upload_view(host, 1), to, how, true)), to, host.type(),
                            resampled(host, shares), tolerance));
    }
}

TEST_P(Resizes, PyramidsBlurByBinomials) {
    for (const Size size : {Size{1, 1}, Size{2, 3}, Size{37, 12}}) {
        const int channels = depth() == Depth::u8 && size.width == 2 ? 6 : 1 + static_cast<int>(depth()) % 4;
        const Mat host = random_image(size, {depth(), channels}, 1, 0, 120);
        const auto halved = [](int index, int length) {
            std::vector<Real> weights(std::abs(length));
            for (int i = 0; i < 5; ++i)
                weights[shown_at(Border::reflect_101, 2 * index + i - 2, std::abs(length))] +=
                    std::array{1, 4, 6, 4, 1}[i] / 16.0L;
            return weights;
        };
        const auto doubled = [](int index, int length) {
            std::vector<Real> weights(std::abs(length));
            for (int i = -1; i <= 1; ++i) {
                const int shown = shown_at(i < 0 ? Border::reflect_101 : Border::replicate, index / 2 + i,
                                           std::abs(length));
                weights[shown] += (index % 2 == 0 ? std::array{1, 6, 1} : std::array{0, 4, 4})[i + 1] / 8.0L;
            }
            return weights;
        };
        ASSERT_TRUE(matches(get(pyramid_down(upload_view(host, 1))),
                            {(size.width + 1) / 2, (size.height + 1) / 2}, host.type(),
                            resampled(host, halved), rounding(depth(), 120)));
        ASSERT_TRUE(matches(get(pyramid_up(upload_view(host, 1))), {2 * size.width, 2 * size.height},
                            host.type(), resampled(host, doubled), rounding(depth(), 120)));
    }
}

TEST_P(ResizeRules, BytesGoDownAPyramidAsFloatsDo) {
    for (const int channels : {1, 2, 3, 4}) {
        for (const Size size : {Size{8, 1}, Size{16, 70}, Size{272, 37}, Size{277, 6}, Size{3, 2}}) {
            const Mat host = random_image(size, {Depth::u8, channels}, 1, 0, 255);
            const Mat expected =
                download(convert(pyramid_down(convert(host, Depth::f64)), Depth::u8), Stream(Device::cpu()));
            for (const Mat& image : {upload(host), upload_view(host, 1)})
                EXPECT_TRUE(identical(get(pyramid_down(image)), expected)) << to_string(size) << channels;
        }
    }
}

// A CPU picks the taps of bytes from vectors as long as they lie near enough, and filters two rows at once.
TEST_P(ResizeRules, BytesAreResizedAndFilteredAsWiderIntegersAre) {
    for (const int channels : {1, 3, 4, 21}) {
        if (device().is_cuda() && channels != 3) continue;
        const Mat bytes = upload_view(random_image({277, 23}, {Depth::u8, channels}, 1, 0, 255), 1);
        for (const Expr& x : {Expr(bytes), flip(bytes, Flip::both) + 9}) {
            const Mat wide = eval(convert(x, Depth::u16), stream());
            const auto is_same = [&](auto operation) {
                return identical(get(operation(x)), get(convert(operation(wide), Depth::u8)));
            };
            for (const Size size : {Size{1, 1}, {65, 5}, {80, 23}, {161, 14}, {700, 51}}) {
                for (const Interpolation how : {Interpolation::linear, Interpolation::cubic})
                    EXPECT_TRUE(is_same([&](const Expr& of) { return resize(of, size, how); }))
                        << to_string(size) << channels;
            }
            EXPECT_TRUE(is_same([](const Expr& of) { return pyramid_up(of); })) << channels;
            EXPECT_TRUE(is_same([](const Expr& of) { return gaussian_blur(of, {9, 7}, 2); })) << channels;
        }
    }
}

TEST_P(ResizeRules, NearestPixelsAreThoseOfAProductOfDoubles) {
    for (const auto& [from, to] :
         {std::pair{1000, 2900}, {49, 343}, {3, 3003}, {5005, 715}, {6, 9}, {2999, 1111}}) {
        const Mat columns = make_image({from, 1}, Depth::u16, [](int x, int, int) { return x; });
        const double scale = 1 / (1.0 * to / from);
        EXPECT_TRUE(matches(get(resize(columns, {to, 1}, Interpolation::nearest)), {to, 1}, Depth::u16,
                            [=](int x, int, int) { return std::floor(x * scale); }))
            << from;
    }
}

TEST_P(ResizeRules, RowsThatShareTheirSourceHaveTheCpusBits) {
    const Mat host = random_image({70, 300}, {Depth::u8, 3}, 1, 0, 255);
    for (const Size size : {Size{47, 204}, Size{9, 33}, Size{40, 410}}) {
        const auto work = [size](const Expr& x, int how) {
            const Expr resized = resize(x, size, static_cast<Interpolation>(1 + how % 3), true);
            return how < 3 ? resized : flip(resized, Flip::vertical);
        };
        for (int how = 0; how < 4; ++how) {
            EXPECT_TRUE(
                identical(get(work(upload(host), how)), download(work(host, how), Stream(Device::cpu()))))
                << to_string(size) << how;
        }
    }
}

TEST_P(ResizeRules, ACornerOfAHugeResizeTakesLittleMemory) {
    const Mat ramp = make_image(Depth::f64, {0, 8});
    const Expr huge = resize(ramp, {max_extent, 4}, Interpolation::linear);
    EXPECT_TRUE(matches(get(flip(crop(huge, {max_extent / 2, 0, 4, 4}), Flip::horizontal)), {4, 4},
                        Depth::f64, [](int x, int, int) { return 4 + (3.5L - x) * 16 / max_extent; }));
}

TEST_P(ResizeRules, NarrowPixelsAreRepeatedAtEveryScale) {
    for (const Type type : {Type(Depth::u8), Type(Depth::u8, 2), Type(Depth::u16)}) {
        const Mat host = random_image({144, 5}, type, 1, 0, 255);
        for (const int width : {576, 288, 180, 144, 96, 72, 36}) {
            const Size size{width, 20};
            const auto nearest = [&](int x, int y, int c) {
                return at(host, static_cast<int>(x * (1 / (width / 144.0))), y / 4, c);
            };
            for (const Mat& image : {upload(host), upload_view(host, 1)})
                EXPECT_TRUE(matches(get(resize(image, size, Interpolation::nearest)), size, type, nearest))
                    << width;
        }
    }
}

TEST_P(ResizeRules, RowsOfWholeWordsGiveWhatOthersDo) {
    using enum Interpolation;
    const Mat host = random_image({400, 45}, {Depth::u8, 3}, 1, 0, 255);
    for (const auto& [how, antialias] :
         {std::pair{linear, false}, {cubic, false}, {area, false}, {linear, true}, {cubic, true}}) {
        for (const Size size : {Size{268, 31}, Size{68, 7}, Size{4, 1}}) {
            const Mat expected = download(resize(host, size, how, antialias), Stream(Device::cpu()));
            for (const Mat& image : {upload(host), upload_view(host, 1)})
                EXPECT_TRUE(identical(get(resize(image, size, how, antialias)), expected)) << to_string(size);
        }
    }
}

TEST_P(ResizeRules, TwoPassesKeepTheSignOfASumThatUnderflows) {
    const Mat tiny =
        make_image({90, 7}, Depth::f32, [](int x, int, int) { return -(1 + x % 2) * 0x1p-149L; });
    for (const Size size : {Size{9, 7}, Size{9, 2}, Size{2, 1}}) {
        const Expr small =
            resize(tiny, size, size.width > 2 ? Interpolation::cubic : Interpolation::area, true);
        EXPECT_TRUE(identical(get(small), download(small, Stream(Device::cpu())))) << to_string(size);
    }
}

}  // namespace
}  // namespace pixfuse::test
