#include "support/backend_test.hpp"

namespace pixfuse::test {
namespace {

ON_EVERY_BACKEND(Scopes);

const Size small_size{40, 9};

TEST_P(Scopes, OnlyWhatLivesOnIsWritten) {
    const Mat x = upload(make_image(small_size, Depth::u8, [](int, int, int) { return 3; }));
    const Mat memory = eval(fill(small_size, Depth::u8, 9), stream());
    Mat kept;
    const Counters cost = cost_of([&] {
        const FusedScope scope(stream());
        Mat temporary = eval(x + 1, stream());
        kept = eval(temporary * 2, stream());
        // The wrapper is gone by the end, but its memory is not.
        copy(kept + 1,
             Mat::wrap(memory.data(), small_size, Depth::u8, 0, Memory::device, device(),
                       std::make_shared<int>()),
             stream());
    });
    EXPECT_EQ(cost.launches, 1);
    EXPECT_EQ(number(mean(kept)), 8);
    EXPECT_EQ(number(mean(memory)), 9);

    EXPECT_EQ(cost_of([&] {
                  const FusedScope scope(stream());
                  const Mat temporary = eval(x + 1, stream());
              }).launches,
              0);
}

TEST_P(Scopes, TheOutermostEndFlushes) {
    Mat x = eval(fill(small_size, Depth::u8, 0), stream());
    const FusedScope outer(stream());
    const auto increment = [&] {
        const FusedScope inner(stream());
        eval({{x, x + 1}}, stream());
    };
    EXPECT_EQ(cost_of(increment).launches + cost_of(increment).launches, 0);
    EXPECT_EQ(cost_of([&] { outer.flush(); }).launches, 1);
    EXPECT_EQ(number(mean(x)), 2);
}

TEST_P(Scopes, AnUnrelatedUploadDoesNotPartTheKernel) {
    const Mat host = random_image(small_size, Depth::u8, 1);
    Mat total = eval(fill(small_size, Depth::u8, 0), stream());
    const FusedScope scope(stream());
    eval({{total, total + 1}}, stream());
    const Mat later = upload(host);
    eval({{total, total + later}}, stream());
    EXPECT_EQ(cost_of([&] { scope.flush(); }).launches, 1);
    EXPECT_TRUE(identical(get(total), get(host + 1)));
}

TEST_P(Scopes, ALongSequenceIsCutIntoBoundedWork) {
    Mat x = eval(fill(small_size, Depth::s32, 0), stream());
    {
        const FusedScope scope(stream());
        for (int call = 0; call < 3000; ++call) eval({{x, x + 1}}, stream());
    }
    EXPECT_EQ(number(mean(x)), 3000);
}

TEST_P(Scopes, AnErrorAtTheEndComesFromTheNextUse) {
    Mat x = eval(fill(small_size, Depth::u8, 1), stream());
    std::optional<FusedScope> scope(stream());
    eval({{x, x + 1}}, stream());
    const Stream other(device());
    other.call([&] { scope.reset(); });
    other.synchronize();
    EXPECT_REFUSED(stream().synchronize(), "inside a stream's callback");
    EXPECT_EQ(number(mean(x)), 1);
}

/// Ends a scope where its work can't be queued.
void spoil(const Mat& x, const Stream& stream) {
    std::optional<FusedScope> scope(stream);
    eval({{x, x + 1}}, stream);
    const Stream other(stream.device());
    other.call([&] { scope.reset(); });
    other.synchronize();
}

TEST_P(Scopes, AnErrorAtTheEndOutlivesItsStream) {
    Mat x = eval(fill(small_size, Depth::u8, 1), stream());
    stream().synchronize();
    spoil(x, Stream(device()));
    EXPECT_REFUSED(get(x), "inside a stream's callback");

    testing::internal::CaptureStderr();
    stream().synchronize();
    spoil(std::exchange(x, {}), Stream(device()));
    EXPECT_THAT(
        testing::internal::GetCapturedStderr(),
        testing::AllOf(testing::StartsWith("pixfuse: queued work failed"), testing::HasSubstr("callback")));
}

TEST_P(Scopes, TakingAPointerOrTheHandleQueuesTheWork) {
    const Mat input = eval(fill(small_size, Depth::u8, 1), stream());
    const Mat output = eval(input, stream());
    const Mat bystander = eval(input, stream());
    const FusedScope scope(stream());
    const auto launches_of = [&](const std::function<void()>& look) {
        copy(input + 1, output, stream());
        return cost_of(look).launches;
    };
    EXPECT_EQ(launches_of([&] { bystander.data(); }), 0);
    EXPECT_EQ(launches_of([&] { output.row<char>(1); }), 1);
    EXPECT_EQ(launches_of([&] { input.data(); }), 1);
    EXPECT_EQ(launches_of([&] { stream().native_handle(); }), 1);
}

}  // namespace
}  // namespace pixfuse::test
