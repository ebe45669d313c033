#include "support/backend_test.hpp"
#include "support/own_cuda.hpp"

// A program's own stream capture, in the strictest mode, around our calls.
namespace pixfuse::test {
namespace {

using own_cuda::driver;

using OwnCapture = BackendTest;
INSTANTIATE_TEST_SUITE_P(, OwnCapture, testing::Values(Device::cuda()), [](const auto&) { return "cuda"; });

TEST_P(OwnCapture, TakesInOurCallsWithTheirAllocationsAndFrees) {
    const Size size{500, 300};
    void* context = nullptr;
    ASSERT_EQ(driver("cuDevicePrimaryCtxRetain", &context, 0), 0);
    ASSERT_EQ(driver("cuCtxPushCurrent_v2", context), 0);
    const Mat x = eval(fill(size, Depth::u16, 0), stream());
    const Stream side(device());
    Mat earlier = eval(x + 1, stream());
    stream().synchronize();
    static_cast<void>(download(earlier, side));
    void* handle = stream().native_handle();

    constexpr int global_mode = 0;
    ASSERT_EQ(driver("cuStreamBeginCapture_v2", handle, global_mode), 0);
    Mat total;
    {
        earlier = {};
        // Lent memory waits for the whole device, and asking about that would spoil the capture.
        for (int turn = 0; turn < 40; ++turn)
            EXPECT_NE(Mat(size, Depth::u8, Memory::device, device()).data(), nullptr);
        const Mat allocated(size, Depth::u16, Memory::device, device());
        eval({{allocated, min(x + 2, 999)}}, Stream::wrap(handle, device()));
        side.wait(stream().record());
        eval({{total, sum(transpose(allocated))}}, side);
        stream().wait(side.record());
        EXPECT_REFUSED(number(total), "return a value");
    }
    void* graph = nullptr;
    void* executable = nullptr;
    ASSERT_EQ(driver("cuStreamEndCapture", handle, &graph), 0);
    ASSERT_EQ(driver("cuGraphInstantiateWithFlags", &executable, graph, 0ULL), 0);
    ASSERT_EQ(driver("cuGraphDestroy", graph), 0);

    for (const int value : {1, 5}) {
        trim_memory(device());
        const Mat bystander = eval(fill(size, Depth::u16, 7), stream());
        copy(fill(size, Depth::u16, value), x, stream());
        ASSERT_EQ(driver("cuGraphLaunch", executable, handle), 0);
        EXPECT_EQ(number(total), (value + 2) * size.area());
        EXPECT_EQ(number(mean(bystander)), 7);
    }
    EXPECT_EQ(driver("cuGraphExecDestroy", executable), 0);
    EXPECT_EQ(driver("cuCtxPopCurrent_v2", &context), 0);
}

}  // namespace
}  // namespace pixfuse::test
