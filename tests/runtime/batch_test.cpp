#include "support/backend_test.hpp"

namespace pixfuse::test {
namespace {

ON_EVERY_BACKEND(Batches);

/// Each slice holds what eval() gives for its value, and the rest of the target holds 77.
void expect_slices(const Mat& host, std::span<const Expr> values, const Stream& stream) {
    const Mat expected = download(fill(host.size(), host.type(), 77), stream);
    int top = 0;
    for (const Expr& value : values) {
        for (const Expr& slice : host.channels() == 1 ? split(value) : std::vector{value}) {
            copy(slice, expected.view({0, top, slice.size().width, slice.size().height}), stream);
            top += slice.size().height;
        }
    }
    EXPECT_TRUE(identical(host, expected));
}

TEST_P(Batches, CropsOfAnySizeAreOneLaunch) {
    const Mat frame = upload(random_image({200, 150}, {Depth::u8, 3}, 1, 0, 255));
    std::vector<Expr> values;
    for (int i = 0; i < 40; ++i) {
        const int margin = i % 3;
        const Expr crop = resize(frame.view({i, 2 * i, 30 + 3 * i, 24 + i}), {36, 24 - margin});
        values.push_back(
            convert(pad(crop, {.bottom = margin}, Border::constant, i), Depth::f32, 1.0 / (i + 1)));
    }
    for (const int channels : {1, 3}) {
        const Mat target({36, 40 * 24 * 3 / channels}, {Depth::f32, channels}, Memory::device, device());
        EXPECT_EQ(cost_of([&] { eval_batch(values, target, stream()); }).launches,
                  device().is_cuda() ? 1 : 40);
        expect_slices(get(target), values, stream());
    }
}

TEST_P(Batches, WhatItemsShareIsComputedOnce) {
    const Mat frame = upload(random_image({200, 150}, {Depth::u8, 3}, 1, 0, 255));
    const Expr blurred = gaussian_blur(frame, {5, 5}, 0);
    const Expr level = convert(mean(frame), Depth::u8);
    std::vector<Expr> values;
    values.reserve(20);
    for (int i = 0; i < 20; ++i)
        values.push_back(resize(crop(blurred, {i, 2 * i, 30 + i, 24}), {16, 8}) - level);
    const Mat target({16, 20 * 8}, frame.type(), Memory::device, device());
    EXPECT_EQ(cost_of([&] { eval_batch(values, target, stream()); }).launches, device().is_cuda() ? 2 : 21);
    expect_slices(get(target), values, stream());
}

TEST_P(Batches, AnyMixOfValuesAndMemory) {
    for (const int channels : {2, 10}) {
        const Mat host = random_image({300, 40}, {Depth::u8, channels}, 1, 0, 255);
        const Mat x = upload(host);
        const Mat part = x.view({3, 1, 50, 7});
        const std::vector<Expr> values{x + 1,
                                       part + 2,
                                       box_blur(x, {3, 3}),
                                       host + 3,
                                       box_blur(part, {3, 3}),
                                       transpose(part),
                                       x.view({0, 0, 0, 2}),
                                       part - min_max(x).max / 2};
        for (const Memory memory : {Memory::device, Memory::pinned, Memory::host}) {
            const Mat target({301, 193}, x.type(), memory, device());
            copy(fill(target.size(), target.type(), 77), target, stream());
            eval_batch(values, target, stream());
            expect_slices(get(target), values, stream());
        }
    }
}

TEST_P(Batches, InputsAreReadBeforeSlicesAreWritten) {
    const Mat x = upload(make_image(Depth::u8, {1, 2, 3}, 3));
    const std::vector<Expr> values{x.view({0, 2, 1, 1}) + 10, x.view({0, 0, 1, 1}) + 10,
                                   x.view({0, 1, 1, 1}) + 10};
    eval_batch(values, x, stream());
    EXPECT_TRUE(identical(get(x), make_image(Depth::u8, {13, 11, 12}, 3)));
}

TEST_P(Batches, WorkInScopesAndGraphs) {
    Mat x = eval(fill({8, 1}, Depth::u8, 0), stream());
    const Mat target({8, 2}, Depth::u8, Memory::device, device());
    const Graph graph = Graph::capture(stream(), [&] {
        const FusedScope scope(stream());
        eval({{x, x + 1}}, stream());
        eval_batch(std::vector{x + 10, x + 20}, target, stream());
    });
    graph.replay(stream());
    graph.replay(stream());
    EXPECT_EQ(number(mean(target)), 17);
}

TEST_P(Batches, AWrongTargetIsRefused) {
    const std::vector<Expr> values(2, Mat({4, 3}, {Depth::u8, 3}));
    const auto into = [&](Size size, Type type) { return eval_batch(values, Mat(size, type), stream()), 0; };
    EXPECT_REFUSED(into({4, 6}, Depth::u8), "need 18 rows, but the target has 6");
    EXPECT_REFUSED(into({3, 18}, Depth::u8), "wider than the target");
    EXPECT_REFUSED(into({4, 18}, Depth::f32), "need a target of that type");
    EXPECT_REFUSED((eval_batch(std::vector<Expr>(max_batch + 1), Mat(), stream()), 0), "past the limit");
}

}  // namespace
}  // namespace pixfuse::test
