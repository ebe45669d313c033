#include <thread>

#include "support/backend_test.hpp"

namespace pixfuse::test {
namespace {

ON_EVERY_BACKEND(Streams);

TEST_P(Streams, WorkWaitsBehindACallbackAndTheCallerDoesNot) {
    Mat image = eval(fill({64, 64}, Depth::u8, 1), stream());
    Mat result({1, 1}, Depth::f64, Memory::pinned, device());
    const auto run = [&] { eval({{image, image + 1}, {result, sum(image)}}, stream()); };
    run();
    Gate gate(stream());
    run();
    const Event event = stream().record();
    EXPECT_FALSE(event.done());
    EXPECT_FALSE(stream().done());
    gate.open();
    event.synchronize();
    EXPECT_TRUE(event.done());
    EXPECT_EQ(at(result, 0, 0), 2 * 4096);
}

TEST_P(Streams, AnEventOrdersTwoStreams) {
    const Stream consumer(device());
    Mat image = eval(fill({300, 300}, Depth::u8, 1), stream());
    Mat seen = eval(image + 0, stream());
    stream().synchronize();
    Gate gate(stream());
    eval({{image, image + 1}}, stream());
    consumer.wait(stream().record());
    eval({{seen, image + 10}}, consumer);
    EXPECT_FALSE(consumer.done());
    gate.open();
    EXPECT_EQ(fetch(mean(seen), consumer)[0], 12);
}

TEST_P(Streams, EventsMeasureTime) {
    const Event start = stream().record();
    stream().call([] { std::this_thread::sleep_for(std::chrono::milliseconds(5)); });
    EXPECT_GT(stream().record().milliseconds_since(start), 0);
    EXPECT_TRUE(Event().done());
    EXPECT_REFUSED(start.milliseconds_since(Event()), "never recorded");
}

TEST_P(Streams, AreDoneOnceTheirLastEventIs) {
    for (int round = 0; round < 2000; ++round) {
        stream().call([] {});
        const Event event = stream().record();
        while (!event.done()) {
        }
        ASSERT_TRUE(stream().done()) << round;
    }
}

TEST_P(Streams, ACallbacksErrorComesOutOfSynchronizeOnce) {
    stream().call([] { throw std::logic_error("from the callback"); });
    EXPECT_EQ(refusal<std::logic_error>([&] { stream().synchronize(); }), "from the callback");
    stream().call([&] { stream().synchronize(); });
    EXPECT_REFUSED(stream().synchronize(), "can't be used inside a stream's callback");
    stream().synchronize();
}

TEST_P(Streams, ACallbackGetsAStatusAndItsErrorIsNeverLost) {
    int heard = -1;
    stream().call([&](int status) { heard = status; });
    stream().synchronize();
    EXPECT_EQ(heard, 0);

    testing::internal::CaptureStderr();
    {
        const Stream brief(device());
        brief.call([] { throw std::logic_error("from the callback"); });
        brief.record().synchronize();
    }
    EXPECT_THAT(testing::internal::GetCapturedStderr(), testing::HasSubstr("from the callback"));
}

TEST_P(Streams, AnythingMayBeDestroyedWhileItsWorkIsQueued) {
    const Size size{1000, 1000};
    const auto expression = [](const Mat& a, const Mat& b) { return sum(a + b); };
    Mat result =
        eval(expression(eval(fill(size, Depth::u8, 0), stream()), eval(fill(size, Depth::u8, 0), stream())),
             stream());
    stream().synchronize();
    std::optional<Gate> gate;
    {
        const Stream brief(device());
        const Mat a = eval(fill(size, Depth::u8, 2), stream());
        const Mat b(size, Depth::u8, Memory::pinned, device());
        eval({{b, fill(size, Depth::u8, 3)}}, stream());
        stream().synchronize();
        gate.emplace(brief);
        eval({{result, expression(a, b)}}, brief);
        brief.call([held = a, event = stream().record()] {});
        stream().wait(brief.record());
    }
    // Memory that was freed too soon would be handed out again here, and overwritten.
    const Stream other(device());
    const Mat pinned(size, Depth::u8, Memory::pinned, device());
    std::fill_n(pinned.row<char>(0), size.area(), 100);
    const Mat reused = eval(fill(size, Depth::u8, 100), other);
    other.synchronize();
    gate.reset();
    EXPECT_EQ(number(result), 5e6);
}

TEST_P(Streams, AWrappedOwnerIsHeldUntilTheWorkIsDone) {
    auto owner = std::make_shared<Mat>(upload(make_image(Depth::u8, {1, 2, 3})));
    const std::weak_ptr<Mat> watcher = owner;
    Mat total = eval(sum(*owner + 0), stream());
    Gate gate(stream());
    eval({{total, sum(Mat::wrap(owner->data(), {3, 1}, Depth::u8, 0, Memory::device, device(), owner) + 1)}},
         stream());
    owner.reset();
    EXPECT_FALSE(watcher.expired());
    gate.open();
    stream().synchronize();
    EXPECT_TRUE(watcher.expired());
    EXPECT_EQ(number(total), 9);
}

}  // namespace
}  // namespace pixfuse::test
