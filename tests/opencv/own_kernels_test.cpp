#include "opencv/support.hpp"

// The adapter beside a program's own streams and kernels.
#ifdef __linux__
#include <thread>

#include "support/own_cuda.hpp"

namespace adapter_test {
namespace {

namespace own_cuda = pixfuse::test::own_cuda;
using own_cuda::OwnStream;

using OwnKernels = AdapterTest;
INSTANTIATE_TEST_SUITE_P(, OwnKernels, testing::Values(pixfuse::Device::cuda()),
                         [](const auto&) { return "cuda"; });

const cv::Size own_size(64, 16);

void slowly_fill(void* stream, const GpuMat& x, int value, int milliseconds = 60) {
    own_cuda::slowly_fill(stream, x.data, x.step * x.rows, value, milliseconds);
}

double mean_of(const GpuMat& x) {
    return cv::mean(cv::Mat(x))[0];
}

/// Loading a kernel waits for the device, which would hide a missing wait in the first run.
void twice(const std::function<void(bool is_warm)>& scenario) {
    scenario(false);
    scenario(true);
}

TEST_P(OwnKernels, ComeBeforeACallWithoutAStream) {
    const OwnStream blocking(true);
    const cuda::Stream ours;
    const cuda::Stream apart(1);
    const GpuMat x(own_size, CV_8U);
    GpuMat y;
    int value = 0;
    void* const per_thread = reinterpret_cast<void*>(2);  // NOLINT(performance-no-int-to-ptr)
    twice([&](bool /*is_warm*/) {
        for (void* stream :
             {blocking.handle, static_cast<void*>(nullptr), per_thread, ours.cudaPtr(), apart.cudaPtr()}) {
            const auto fill_elsewhere = [&] { std::thread([&] { slowly_fill(stream, x, ++value); }).join(); };
            fill_elsewhere();
            EXPECT_EQ(cuda::sum(x)[0], value * own_size.area());
            fill_elsewhere();
            EXPECT_EQ(mean_of(x), value);
            slowly_fill(stream, x, ++value);
            cuda::add(x, 1, y);
            EXPECT_EQ(mean_of(y), value + 1);
        }
    });
}

TEST_P(OwnKernels, OnTheNullStreamComeBeforeAStreamAndAWait) {
    const GpuMat x(own_size, CV_8U);
    GpuMat y;
    const cuda::Stream stream;
    cuda::HostMem shared(own_size, CV_8U, cuda::HostMem::SHARED);
    twice([&](bool is_warm) {
        slowly_fill(cuda::StreamAccessor::getStream(cuda::Stream::Null()), x, is_warm ? 3 : 2);
        x.copyTo(y, stream);
        EXPECT_EQ(mean_of(y), is_warm ? 3 : 2);
        slowly_fill(nullptr, shared.createGpuMatHeader(), is_warm ? 5 : 4);
        cuda::Stream::Null().waitForCompletion();
        EXPECT_EQ(cv::mean(shared)[0], is_warm ? 5 : 4);
    });
}

TEST_P(OwnKernels, OnAnyStreamAreDoneWhenACallThatComputesReturns) {
    const OwnStream apart(false);
    const GpuMat theirs(own_size, CV_8U);
    GpuMat ours(own_size, CV_8U, cv::Scalar(0));
    twice([&](bool /*is_warm*/) {
        slowly_fill(apart.handle, theirs, 1);
        cuda::add(ours, 1, ours);
        EXPECT_TRUE(apart.done());
    });
}

TEST_P(OwnKernels, KeepDroppedMemoryFromBeingReusedAndHoldUpNoStream) {
    const OwnStream apart(false);
    const cuda::Stream stream(1);
    const GpuMat ones(own_size, CV_8U, cv::Scalar(1));
    const std::vector<std::function<GpuMat()>> makers{
        [&] { return GpuMat(own_size, CV_8U).setTo(2, stream); },
        [&] { return cuda::BufferPool(stream).getBuffer(own_size, CV_8U).setTo(2, stream); },
        [&] {
            GpuMat output;
            cuda::add(ones, ones, output, cv::noArray(), -1, stream);
            return output;
        },
        [&] {
            GpuMat output;
            const cuda::FusedScope scope(stream);
            cuda::add(ones, ones, output, cv::noArray(), -1, stream);
            return output;
        }};
    for (const auto& make : makers) {
        twice([&](bool is_warm) {
            GpuMat dropped = make();
            stream.waitForCompletion();
            slowly_fill(apart.handle, dropped, 9, is_warm ? 1000 : 0);
            dropped.release();
            std::vector<GpuMat> later;
            for (int turn = 0; turn < 200; ++turn) {
                const GpuMat made = make();
                if (turn % 2 == 0) later.push_back(made);
            }
            stream.waitForCompletion();
            EXPECT_TRUE(!is_warm || !apart.done());
            apart.synchronize();
            for (const GpuMat& image : later) ASSERT_EQ(mean_of(image), 2);
        });
    }
}

TEST_P(OwnKernels, KeepANativeImageAndPinnedMemoryFromBeingReused) {
    const OwnStream apart(false);
    const pixfuse::Stream stream;
    const pixfuse::Expr twos = pixfuse::fill({64, 16}, pixfuse::Depth::u8, 2);
    for (const pixfuse::Memory memory : {pixfuse::Memory::device, pixfuse::Memory::pinned}) {
        const auto make = [&] {
            pixfuse::Mat image({}, {}, memory);
            pixfuse::copy(twos, image, stream);
            stream.synchronize();
            return image;
        };
        twice([&](bool /*is_warm*/) {
            own_cuda::slowly_fill(apart.handle, make().data(), own_size.area(), 9);
            const pixfuse::Mat later = make();
            apart.synchronize();
            EXPECT_EQ(pixfuse::fetch(pixfuse::mean(later), stream)[0], 2);
        });
    }
}

TEST_P(OwnKernels, SeeWhatAScopeHasRecorded) {
    const cuda::Stream stream;
    void* const handle = stream.cudaPtr();
    GpuMat x(own_size, CV_8U, cv::Scalar(1));
    GpuMat y;
    {
        const cuda::FusedScope scope(stream);
        cuda::add(x, 1, y, cv::noArray(), -1, stream);
        own_cuda::slowly_fill(handle, cuda::PtrStepSzb(x).data, x.step * x.rows, 7, 0);
        cuda::add(x, y, y, cv::noArray(), -1, stream);
    }
    EXPECT_EQ(mean_of(y), 9);
}

TEST_P(OwnKernels, OnAPerThreadStreamComeBeforeALargeTransfer) {
    void* const per_thread = reinterpret_cast<void*>(2);  // NOLINT(performance-no-int-to-ptr)
    const cuda::Stream stream = cuda::wrapStream(2);
    const cv::Mat host = random_mat({4096, 2048}, CV_8U, 1);
    GpuMat x(host);
    const GpuMat last_row = x.row(x.rows - 1);
    cv::Mat back;
    twice([&](bool /*is_warm*/) {
        slowly_fill(per_thread, last_row, 9);
        x.download(back, stream);
        EXPECT_EQ(cv::mean(back.row(back.rows - 1))[0], 9);
        slowly_fill(per_thread, last_row, 8);
        x.upload(host, stream);
        std::thread([&] { x.download(back, stream); }).join();
        EXPECT_TRUE(near(back, host));
    });
}

TEST_P(OwnKernels, OnManagedMemoryComeBeforeItsUpload) {
    const cuda::Stream stream;
    void* managed = nullptr;
    ASSERT_EQ(own_cuda::driver("cuMemAllocManaged", &managed, static_cast<std::size_t>(own_size.area()), 1U),
              0);
    cv::Mat host(own_size, CV_8U, managed);
    GpuMat x;
    twice([&](bool is_warm) {
        own_cuda::slowly_fill(stream.cudaPtr(), managed, own_size.area(), is_warm ? 4 : 3);
        x.upload(host, stream);
        cuda::add(x, 1, host, cv::noArray(), -1, stream);
        EXPECT_EQ(cv::mean(host)[0], is_warm ? 5 : 4);
    });
    EXPECT_EQ(own_cuda::driver("cuMemFree_v2", managed), 0);
}

TEST_P(OwnKernels, ShareStreamsAndEvents) {
    const OwnStream own(false);
    const cuda::Stream wrapped = cuda::wrapStream(reinterpret_cast<std::size_t>(own.handle));
    EXPECT_EQ(cuda::StreamAccessor::getStream(wrapped), own.handle);
    const cuda::Event event;
    cuda::Event borrowed = cuda::EventAccessor::wrapEvent(cuda::EventAccessor::getEvent(event));
    Gate gate(wrapped);
    borrowed.record(wrapped);
    EXPECT_FALSE(event.queryIfComplete());
    gate.open();
    event.waitForCompletion();
    EXPECT_TRUE(own.done());
}

}  // namespace
}  // namespace adapter_test
#endif
