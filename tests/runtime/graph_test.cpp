#include "support/backend_test.hpp"

// memory_test.cpp replays every operation.
namespace pixfuse::test {
namespace {

ON_EVERY_BACKEND(Graphs);

const Size size{300, 200};

TEST_P(Graphs, CaptureRunsNothingAndEachReplayRunsAll) {
    Mat x = eval(fill(size, {Depth::f32, 5}, 0), stream());
    const Graph graph = Graph::capture(stream(), [&] {
        const Mat temporary = eval(x + Scalar(1, 2, 3, 4, 5), stream());
        eval({{x, transpose(transpose(temporary) + 1)}}, stream());
    });
    EXPECT_EQ(number(norm(x)), 0);
    for (int replay = 0; replay < 3; ++replay) {
        graph.replay(stream());
        // This would get the temporary's memory if the graph did not keep it.
        const Mat other = eval(fill(size, x.type(), 7), stream());
        graph.replay(stream());
        EXPECT_EQ(number(norm(other, Norm::inf)), 7);
    }
    EXPECT_EQ(numbers(mean(x)), (std::vector<double>{12, 18, 24, 30, 36}));
}

TEST_P(Graphs, MayDieWhileAReplayIsQueued) {
    Mat total;
    std::optional<Graph> graph;
    {
        const Stream gone(device());
        const Mat x = eval(fill(size, Depth::u8, 2), gone);
        gone.synchronize();
        graph = Graph::capture(gone, [&] { eval({{total, sum(x)}}, gone); });
    }
    graph->replay(stream());
    stream().synchronize();
    Gate gate(stream());
    graph->replay(stream());
    graph.reset();
    const Stream other(device());
    const Mat reuses_memory = eval(fill(size, Depth::u8, 9), other);
    gate.open();
    EXPECT_EQ(number(total), 2 * size.area());
}

TEST_P(Graphs, WhatCannotBeRepeatedIsRefusedAndSpoilsNothing) {
    Mat x = eval(fill(size, Depth::u8, 1), stream());
    const Graph graph = Graph::capture(stream(), [&] {
        EXPECT_REFUSED(upload(Mat(size, Depth::u8)), "can't use host memory");
        EXPECT_REFUSED(number(sum(x)), "return a value");
        EXPECT_REFUSED(stream().synchronize(), "being captured");
        EXPECT_REFUSED(stream().record(), "being captured");
        EXPECT_REFUSED(stream().call([] {}), "being captured");
        EXPECT_REFUSED(Graph::capture(stream(), [] {}), "already being captured");
        eval({{x, x + 1}}, stream());
    });
    const auto throws = [&] {
        eval({{x, x + 10}}, stream());
        throw std::out_of_range("mine");
    };
    EXPECT_THROW(static_cast<void>(Graph::capture(stream(), throws)), std::out_of_range);
    Graph::capture(stream(), [] {}).replay(stream());
    graph.replay(stream());
    EXPECT_EQ(number(mean(x)), 2);
    if (device().is_cuda()) {
        EXPECT_REFUSED(graph.replay(Stream(Device::cpu())), "the graph is for cuda:0");
    }
}

}  // namespace
}  // namespace pixfuse::test
