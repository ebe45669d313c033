#include <thread>

#include "opencv/support.hpp"

namespace adapter_test {
namespace {

THROUGH_THE_ADAPTER(AdapterStreams);

GpuMat filled(int value) {
    return {8, 8, CV_8U, cv::Scalar(value)};
}

int value_of(const GpuMat& x) {
    return cv::Mat(x).at<uchar>(7, 7);
}

TEST_P(AdapterStreams, ABlockingCallComesAfterTheThreadsStreams) {
    GpuMat x = filled(1);
    cuda::HostMem host(cv::Mat::zeros(8, 8, CV_8U));
    const cuda::Stream stream;
    const pixfuse::Stream native = stream.native();
    const GpuMat unrelated = filled(5);
    dawdle(native);
    x.download(host, stream);
    EXPECT_EQ(value_of(unrelated), 5);
    EXPECT_EQ(host.at<uchar>(7, 7), 1);

    {
        const cuda::Stream gone;
        dawdle(gone.native());
        x.setTo(2, gone);
    }
    EXPECT_EQ(value_of(x), 2);
}

TEST_P(AdapterStreams, ABlockingCallComesAfterAnyThreadsWorkOnItsArguments) {
    GpuMat x = filled(1);
    GpuMat copy = filled(0);
    const cuda::Stream stream;
    const auto elsewhere = [&](const auto& work) {
        std::thread([&] {
            dawdle(stream.native());
            work();
        }).join();
    };
    elsewhere([&] { x.setTo(2, stream); });
    EXPECT_EQ(value_of(x), 2);
    elsewhere([&] { x.copyTo(copy, stream); });
    x.setTo(3);
    EXPECT_EQ(value_of(copy), 2);
}

TEST_P(AdapterStreams, ABlockingCallComesAfterAnyThreadsStreams) {
    const GpuMat unrelated = filled(5);
    for (const cuda::Stream& stream : {cuda::Stream(), cuda::Stream(1), cuda::Stream(pixfuse::Stream())}) {
        std::thread([&] { dawdle(stream.native()); }).join();
        EXPECT_EQ(value_of(unrelated), 5);
        EXPECT_TRUE(stream.queryIfComplete());
    }
}

TEST_P(AdapterStreams, AHeldStreamHoldsUpNoCallOnAnother) {
    const GpuMat shared = filled(3);
    const cuda::Stream theirs;
    const cuda::Stream ours;
    cv::Mat result;
    const auto work_on = [&](const cuda::Stream& stream, int turns) {
        for (int turn = 0; turn < turns; ++turn) {
            GpuMat local;
            cuda::add(shared, 2, local, cv::noArray(), -1, stream);
            if (turns > 1) local.download(result, stream);
        }
    };
    work_on(ours, 100);
    const Gate gate(theirs);
    work_on(theirs, 1);
    work_on(ours, 100);
    EXPECT_EQ(cv::sum(result)[0], 5 * 64);
    EXPECT_FALSE(theirs.queryIfComplete());
}

TEST_P(AdapterStreams, EventsAndCallbacks) {
    cuda::Stream producer;
    cuda::Stream consumer(1);
    EXPECT_TRUE(producer && !cuda::Stream::Null());
    GpuMat x = filled(1);
    GpuMat y = filled(0);
    cuda::Event start;
    cuda::Event end(cuda::Event::BLOCKING_SYNC);
    EXPECT_TRUE(end.queryIfComplete());
    start.record();
    for (const int value : {2, 3}) {
        dawdle(producer.native());
        x.setTo(value, producer);
        end.record(producer);
        EXPECT_FALSE(cuda::Stream::Null().queryIfComplete());
        consumer.waitEvent(end);
        x.copyTo(y, consumer);
        consumer.waitForCompletion();
        EXPECT_TRUE(end.queryIfComplete());
        EXPECT_EQ(value_of(y), value);
    }
    EXPECT_GE(cuda::Event::elapsedTime(start, end), 75);

    cuda::Event untimed(cuda::Event::DISABLE_TIMING | cuda::Event::BLOCKING_SYNC);
    untimed.record(producer);
    untimed.waitForCompletion();
    EXPECT_CV_ERROR(cuda::Event::elapsedTime(start, untimed), "DISABLE_TIMING");

    int calls = 0;
    const auto count = [](int status, void* counter) { *static_cast<int*>(counter) += 1 + status; };
    producer.enqueueHostCallback(count, &calls);
    cuda::Stream::Null().enqueueHostCallback(count, &calls);
    EXPECT_EQ(calls, 2);
}

TEST_P(AdapterStreams, APoolsBufferAndItsStreamDieInAnyOrder) {
    cuda::setBufferPoolUsage(true);
    cuda::setBufferPoolConfig(cuda::getDevice(), 1 << 20, 2);
    GpuMat buffer;
    {
        const cuda::Stream stream;
        cuda::BufferPool pool(stream);
        EXPECT_EQ(pool.getAllocator().get(), GpuMat::getStdAllocator());
        dawdle(stream.native());
        buffer = pool.getBuffer(cv::Size(8, 8), CV_8U).setTo(6, stream);
    }
    EXPECT_EQ(value_of(buffer), 6);
}

TEST_P(AdapterStreams, Devices) {
    const bool gpu = GetParam().is_cuda();
    EXPECT_EQ(cuda::getCudaEnabledDeviceCount() > 0, gpu);
    std::thread([] {
        cuda::setDevice(0);
        EXPECT_EQ(cuda::getDevice(), 0);
    }).join();
    EXPECT_CV_ERROR(cuda::setDevice(99), "there is no device 99");
    EXPECT_CV_ERROR(cuda::DeviceInfo(-1), "there is no device -1");

    const cuda::DeviceInfo info;
    EXPECT_TRUE(info.isCompatible() && cuda::deviceSupports(cuda::NATIVE_DOUBLE) &&
                cuda::TargetArchs::has(9, 0));
    EXPECT_EQ(info.warpSize(), gpu ? 32 : 0);
    EXPECT_EQ(info.maxThreadsDim(), gpu ? cv::Vec3i(1024, 1024, 64) : cv::Vec3i());
    std::size_t total = 0;
    std::size_t available = 0;
    info.queryMemory(total, available);
    EXPECT_TRUE(total == info.totalGlobalMem() && available <= total && (available > 0) == gpu);
    testing::internal::CaptureStdout();
    cuda::printCudaDeviceInfo(0);
    EXPECT_THAT(testing::internal::GetCapturedStdout(), testing::HasSubstr(gpu ? info.name() : "threads"));
}

}  // namespace
}  // namespace adapter_test
