#include "support/backend_test.hpp"

namespace pixfuse::test {
namespace {

ON_EVERY_BACKEND(Eval);

TEST_P(Eval, EveryAlignmentAndWidthOfAView) {
    for (const Type type : {Type(Depth::u8), Type(Depth::u8, 3), Type(Depth::s16, 2), Type(Depth::f32, 3)}) {
        const Mat host = random_image({99, 3}, type, 1, 0, 50);
        const Mat source = upload(host);
        const std::array numbers{1.0, 2.0, 3.0};
        const Scalar added(std::span<const double>(numbers.data(), type.channels));
        for (int left = 0; left < 17; ++left) {
            for (const int width : {1, 5, 15, 16, 21, 22, 23, 37, 38, 64, 70}) {
                const Mat target = eval(fill({101, 3}, type, 200), stream());
                const int from = left * 5 % 17;
                const Expr value = source.view({from, 0, width, 3}) + added;
                Mat total;
                eval({{target.view({left, 0, width, 3}), value}, {total, norm(value, Norm::l1)}}, stream());
                const Mat result = get(target);
                Real sum = 0;
                ASSERT_TRUE(matches(result, target.size(), type,
                                    [&](int x, int y, int c) -> Real {
                                        if (x < left || x >= left + width) return 200;
                                        sum += at(result, x, y, c);
                                        return at(host, x - left + from, y, c) + added[c];
                                    }))
                    << left << " " << width;
                ASSERT_EQ(number(total), sum);
            }
        }
    }
}

TEST_P(Eval, OutputsMayOverlapInputs) {
    const Size size{900, 400};
    const Mat host = random_image(size, Depth::u8, 1, 0, 200);
    for (const auto& [dx, dy] : {std::pair{1, 0}, {0, 1}, {-1, -1}}) {
        const Mat image = upload(host);
        const Rect from{1, 1, size.width - 2, size.height - 2};
        const Mat to = image.view({1 + dx, 1 + dy, from.width, from.height});
        eval({{to, image.view(from) + 1}}, stream());
        EXPECT_TRUE(matches(get(to), to.size(), Depth::u8,
                            [&](int x, int y, int) { return at(host, x + 1, y + 1) + 1; }));
    }
}

TEST_P(Eval, AllInputsAreReadBeforeAnyOutputIsWritten) {
    const Mat first = random_image({640, 3}, Depth::s16, 1);
    const Mat second = random_image({640, 3}, Depth::s16, 2);
    Mat a = upload(first);
    Mat b = upload(second);
    eval({{a, b}, {b, a}}, stream());
    EXPECT_TRUE(identical(get(a), second));
    EXPECT_TRUE(identical(get(b), first));

    // Here `a` is written a kernel before the one that reads it last.
    const double count = number(count_non_zero(b));
    eval({{a, b + 1}, {b, a - count_non_zero(b)}}, stream());
    EXPECT_TRUE(matches(get(a), a.size(), a.type(), [&](int x, int y, int) { return at(first, x, y) + 1; }));
    EXPECT_TRUE(
        matches(get(b), b.size(), b.type(), [&](int x, int y, int) { return at(second, x, y) - count; }));
}

TEST_P(Eval, InPlaceAndSideBySideNeedNoTemporary) {
    Mat image = eval(fill({1000, 200}, Depth::u8, 1), stream());
    const Counters cost = cost_of([&] {
        eval({{image, image + 1}}, stream());
        eval({{image.view({500, 0, 500, 200}), image.view({0, 0, 500, 200}) + 1}}, stream());
    });
    EXPECT_EQ(cost.launches, 2);
    EXPECT_EQ(cost.allocations, 0);
    EXPECT_EQ(number(sum(image)), 500'000);
}

TEST_P(Eval, AMatchingOutputIsKeptAndAnotherIsReplacedInItsOwnMemory) {
    const Expr value = fill({30, 20}, Depth::f32, 2);
    for (const Memory memory : {Memory::host, Memory::pinned, Memory::device}) {
        Mat output({3, 3}, Depth::u8, memory, device());
        eval({{output, value}}, stream());
        const void* data = output.data();
        eval({{output, value + 1}}, stream());
        EXPECT_EQ(output.data(), data);
        EXPECT_EQ(output.memory(), memory);
        EXPECT_EQ(number(sum(output)), 1800);
    }
}

TEST_P(Eval, AnInputMayBeReplacedByAnotherType) {
    Mat image = upload(make_image(Depth::u8, {1, 2}));
    eval({{image, convert(image, Depth::f64, 0.5)}}, stream());
    EXPECT_TRUE(identical(get(image), make_image(Depth::f64, {0.5, 1})));
}

TEST_P(Eval, OnlyAPlainNumberTakesTheOtherScalarsDepth) {
    const Expr byte = convert(1, Depth::u8);
    EXPECT_EQ(number(byte + 300), 255);
    EXPECT_EQ(number(byte + convert(300, Depth::f64)), 301);
    EXPECT_EQ(number(byte + sum(Mat()) - 1.5), -0.5);
    EXPECT_EQ(number(convert(0x1234, Depth::s16) & 0xFF00), 0x1200);
    EXPECT_EQ(number(convert(7, Depth::u8) & ~1), 6);
    const int red = 200;
    EXPECT_EQ(numbers(add({red, 2, 0.5}, Scalar(1, 2, 3))), (std::vector<double>{201, 4, 3.5}));
    EXPECT_REFUSED(Expr(6) & 3, "bitwise_and: scalars must be integers, not 64F");
}

TEST_P(Eval, EmptyInEmptyOut) {
    const Mat empty({0, 5}, {Depth::s16, 3}, Memory::device, device());
    Mat output = upload(make_image(Depth::u8, {1}));
    EXPECT_EQ(cost_of([&] { eval({{output, sqrt(empty + empty, Depth::f32)}}, stream()); }).launches, 0);
    EXPECT_EQ(output.size(), (Size{0, 5}));
    EXPECT_EQ(output.type(), Type(Depth::f32, 3));
    EXPECT_TRUE(get(Mat() * 2).empty());
}

TEST_P(Eval, ExtremeShapes) {
    for (const Size size : {Size{1, 700'000}, Size{700'000, 1}}) {
        const Mat parent = eval(fill({size.width + 1, size.height}, Depth::f32, 3), stream());
        const Mat squares = eval(sqr(parent.view({1, 0, size.width, size.height})), stream());
        EXPECT_EQ(number(count_non_zero(squares == 9)), 700'000);
    }
}

TEST_P(Eval, WrappedMemoryIsUsedWhereItIs) {
    std::array<std::int16_t, 6> pixels{1, 2, -1, 3, 4, -1};
    const Mat wrapped = Mat::wrap(pixels.data(), {2, 2}, Depth::s16, 6);
    eval({{wrapped, wrapped * 10}}, stream());
    EXPECT_THAT(pixels, testing::ElementsAre(10, 20, -1, 30, 40, -1));

    const Mat owned = upload(make_image(Depth::u8, {1, 2, 3, 4}));
    const auto half = [&](int start) {
        return Mat::wrap(owned.row<std::uint8_t>(0) + start, {2, 1}, Depth::u8, 0, Memory::device, device());
    };
    EXPECT_TRUE(identical(get(half(0) + half(2)), make_image(Depth::u8, {4, 6})));
    EXPECT_TRUE(identical(get(owned.reshape({1, 2}, 2)), make_image({Depth::u8, 2}, {1, 2, 3, 4}, 2)));
}

TEST_P(Eval, ARefusedCallWritesNothing) {
    Mat good = upload(make_image(Depth::u8, {1, 2, 3, 4}));
    Mat fresh;
    Mat view = good.view({0, 0, 2, 1});
    EXPECT_REFUSED(eval({{fresh, good}, {good, good + 1}, {view, good}}, stream()),
                   "eval: the value is 4x1 of 8UC1, but the output is 2x1");
    EXPECT_REFUSED(eval({{good, good + 1}, {view, view}}, stream()), "eval: outputs 0 and 1 overlap");
    EXPECT_REFUSED(eval({{fresh, good}, {fresh, good}}, stream()), "eval: outputs 0 and 1 overlap");
    EXPECT_REFUSED(eval({{good, 5}}, stream()), "assign fill()");
    EXPECT_REFUSED(eval({{good, good, view}}, stream()),
                   "eval: sizes differ (the value is 4x1 and the mask 2x1)");
    EXPECT_REFUSED(eval({{good, good, convert(good, Depth::f32)}}, stream()), "the mask must be 8U");
    EXPECT_REFUSED(eval({{good, select(good, 1, 2), good}}, stream()),
                   "under a mask the output must be empty or 4x1 of 64FC1");
    EXPECT_REFUSED(eval({{good, Expr()}}, stream()), "undefined");
    EXPECT_REFUSED(eval(std::vector<Assignment>(max_assignments + 1, {good, good}), stream()),
                   "past the limit of 4096");
    EXPECT_REFUSED(fetch(good, stream()), "fetch: the value must be a scalar or 1x1, not 4x1");
    EXPECT_TRUE(fresh.empty());
    EXPECT_TRUE(identical(get(good), make_image(Depth::u8, {1, 2, 3, 4})));
}

TEST_P(Eval, RunningOutOfMemoryLeavesTheStreamUsable) {
    Mat output = upload(make_image(Depth::u8, {7}));
    EXPECT_THAT(refusal<OutOfMemoryError>([&] {
                    eval({{output, fill({1 << 28, 1 << 28}, Depth::f32, 0)}}, stream());
                }),
                testing::HasSubstr("allocate: no room for"));
    EXPECT_EQ(number(output + 1), 8);
}

TEST(Arguments, AreRefusedWithTheCause) {
    const Mat a({640, 480}, Depth::u8);
    const Mat colour({640, 480}, {Depth::u8, 3});
    const Mat real({640, 480}, Depth::f32);
    EXPECT_EQ(refusal([&] {
                  return a + Mat({320, 240}, Depth::u8);
              }),
              "add: sizes differ (640x480 and 320x240)");
    EXPECT_REFUSED(a - real, "subtract: depths differ (8U and 32F)");
    EXPECT_REFUSED((colour * Scalar{1, 2}), "multiply: channel counts differ (3 and 2)");
    EXPECT_REFUSED(a + Expr(), "add: an operand is undefined");
    EXPECT_REFUSED(real << 1, "shift_left: the depth must be an integer, not 32F");
    EXPECT_REFUSED(a >> -1, "shift_right: the count must be a whole number from 0 up, not -1");
    EXPECT_REFUSED(select(real, a, a), "select: the condition must be 8U, not 32F");
    EXPECT_REFUSED(sum(a, colour), "sum: the mask must be 8UC1, not 8UC3");
    EXPECT_REFUSED(sum(3), "sum: the operand must be an image");
    EXPECT_REFUSED(channel(colour, 2, 2), "channel: 8UC3 does not have 2 channel(s) from 2 on");
    EXPECT_REFUSED(merge({a, real}), "merge: depths differ (8U and 32F)");
    EXPECT_REFUSED(merge(std::vector<Expr>(171, colour)), "merge: an image has 1 to 512 channels, not 513");
    EXPECT_REFUSED(magnitude(colour), "magnitude: the operand must have 2 channels, not 3");
    EXPECT_REFUSED(as_scalar(a), "as_scalar: the image must be 1x1, not 640x480");
    EXPECT_REFUSED(convert(a, static_cast<Depth>(9)), "convert: unknown depth 9");
    EXPECT_REFUSED(a.view({600, 0, 41, 1}), "view: the rectangle 41x1 at (600, 0) is not inside 640x480");
    EXPECT_REFUSED(a.view({0, 0, 2, 2}).reshape({4, 1}, 1), "reshape: the rows have gaps");
    EXPECT_REFUSED(Mat({-1, 2}, Depth::u8), "Mat: the size is negative");
    EXPECT_REFUSED(Mat({max_extent, 1}, {Depth::u8, 2}), "past the limit");
    EXPECT_REFUSED(Mat::wrap(a.data(), {4, 4}, Depth::f32, 8),
                   "wrap: the step of 8 bytes is less than a row of 16");
    EXPECT_REFUSED(Mat::wrap(a.row<char>(0) + 1, {4, 4}, Depth::f32), "must be multiples of 4");
    EXPECT_REFUSED(Scalar(1)[1], "Scalar: there is no channel 1 among 1");
    EXPECT_REFUSED(Device::parse("cuda:x"), "\"cuda:x\" is not one of cpu, cuda and cuda:N");
}

TEST(Devices, AMissingOneIsAnErrorThatSaysWhy) {
    EXPECT_THAT(refusal<DeviceError>([] { return Stream(Device::cuda(99)); }),
                testing::StartsWith("cuda:99: not available, because "));
    EXPECT_EQ(Device::parse("cuda:3"), Device::cuda(3));
    EXPECT_THAT(describe_system(), testing::HasSubstr("default device: " + to_string(default_device())));
}

}  // namespace
}  // namespace pixfuse::test
