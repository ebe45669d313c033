#include "opencv/support.hpp"

// What may be passed, and how GpuMat and HostMem hold their memory.
namespace adapter_test {
namespace {

THROUGH_THE_ADAPTER(Arrays);

void doubled(cv::InputArray src, cv::OutputArray dst) {
    EXPECT_EQ(src.size(), cv::Size(3, 1));
    cuda::add(src, src, dst);
}

TEST_P(Arrays, EveryKindOfInputAndOutput) {
    const cv::Mat host = row_of<float>({1, 2, 3});
    const cv::Mat twice = row_of<float>({2, 4, 6});
    const auto through = [&](cv::InputArray src) {
        GpuMat dst;
        doubled(src, dst);
        return near(dst, twice);
    };
    EXPECT_TRUE(through(host));
    EXPECT_TRUE(through(cv::Mat_<float>(host)));
    EXPECT_TRUE(through(twice * 0.5));
    EXPECT_TRUE(through(host.getUMat(cv::ACCESS_READ)));
    EXPECT_TRUE(through(std::vector<float>{1, 2, 3}));
    EXPECT_TRUE(through(cv::Matx13f(1, 2, 3)));
    EXPECT_TRUE(through(GpuMat(host)));
    EXPECT_TRUE(through(cuda::HostMem(host)));

    const auto into = [&](auto dst) {
        doubled(GpuMat(host), dst);
        doubled(GpuMat(host), dst);  // Now it matches.
        return near(dst, twice);
    };
    EXPECT_TRUE(into(cv::Mat()));
    EXPECT_TRUE(into(cv::Mat_<float>()));
    EXPECT_TRUE(into(cv::UMat()));
    EXPECT_TRUE(into(std::vector<float>()));
    EXPECT_TRUE(into(cv::Matx13f()));
    EXPECT_TRUE(into(cuda::HostMem()));
    EXPECT_TRUE(into(GpuMat(5, 5, CV_8UC3)));
}

TEST_P(Arrays, ScalarsOfEveryKind) {
    const GpuMat x(1, 1, CV_8UC3, cv::Scalar::all(10));
    const auto plus = [&](cv::InputArray scalar) {
        cv::Mat sum;
        cuda::add(x, scalar, sum);
        return sum.at<cv::Vec3b>(0);
    };
    EXPECT_EQ(plus(2), cv::Vec3b(12, 12, 12));
    EXPECT_EQ(plus(cv::Scalar(2)), cv::Vec3b(12, 10, 10));
    EXPECT_EQ(plus(cv::Vec2i(1, -2)), cv::Vec3b(11, 8, 10));
    EXPECT_EQ(plus(std::array<float, 3>{1, 2, 3}), cv::Vec3b(11, 12, 13));
    EXPECT_EQ(plus(GpuMat(1, 1, CV_64F, cv::Scalar(4))), cv::Vec3b(14, 14, 14));
}

TEST_P(Arrays, AMatchingOutputIsWrittenWhereItIs) {
    const cv::Mat ones(2, 2, CV_8U, cv::Scalar(1));
    cv::Mat expected(4, 4, CV_8U, cv::Scalar(9));
    cv::Mat host = expected.clone();
    const GpuMat device(host);
    const cv::Rect part(1, 1, 2, 2);
    const cv::Mat mask = cv::Mat::eye(2, 2, CV_8U);
    cv::add(ones, ones, expected(part), mask);
    cuda::add(ones, ones, device(part), mask);
    cuda::add(ones, ones, host(part), mask);
    EXPECT_TRUE(near(device, expected));
    EXPECT_TRUE(near(host, expected));

    cv::Mat_<short> typed;
    cuda::subtract(ones, 3, typed);
    EXPECT_TRUE(near(typed, cv::Mat(2, 2, CV_16S, cv::Scalar(-2))));
    cuda::scaleAdd(ones, -4, ones, typed);  // Though it has no `dtype`.
    EXPECT_TRUE(near(typed, cv::Mat(2, 2, CV_16S, cv::Scalar(-3))));
}

TEST_P(Arrays, AnOutputMayBeItsOwnInputOfAnotherType) {
    GpuMat device(row_of<uchar>({1, 2}));
    cv::Mat host = row_of<uchar>({1, 2});
    device.convertTo(device, CV_32F, 0.5);
    cuda::multiply(host, 0.5, host, 1, CV_32F);
    EXPECT_TRUE(near(device, row_of<float>({0.5, 1})));
    EXPECT_TRUE(near(host, row_of<float>({0.5, 1})));
}

TEST_P(Arrays, EmptyInEmptyOut) {
    GpuMat dst(2, 2, CV_8U);
    cuda::add(GpuMat(), GpuMat(), dst);
    EXPECT_TRUE(dst.empty());
    cv::Mat host(2, 2, CV_8U);
    GpuMat().download(host);
    EXPECT_TRUE(host.empty());
    EXPECT_EQ(cuda::sum(GpuMat()), cv::Scalar());
}

TEST_P(Arrays, ErrorsNameTheirCauseAndLeaveTheOutput) {
    const GpuMat x(2, 3, CV_8U, cv::Scalar(1));
    GpuMat dst(1, 1, CV_8U, cv::Scalar(7));
    EXPECT_CV_ERROR(cuda::add(x, GpuMat(3, 2, CV_8U), dst), "add: sizes differ (3x2 and 2x3)");
    EXPECT_CV_ERROR(cuda::add(x, GpuMat(2, 3, CV_8UC3), dst), "channel counts differ");
    EXPECT_CV_ERROR(cuda::add(x, GpuMat(2, 3, CV_16U), dst), "depths differ");
    EXPECT_CV_ERROR(cuda::add(x, x, dst, GpuMat(2, 3, CV_32F)), "the mask must be 8UC1");
    EXPECT_CV_ERROR(cuda::add(1, cv::Scalar(2), dst), "both operands are scalars");
    EXPECT_CV_ERROR(cuda::add(x, x, dst.row(0)), "can't be replaced");
    EXPECT_CV_ERROR(cuda::add(x, x, cv::noArray()), "noArray");
    EXPECT_CV_ERROR(cuda::compare(x, x, dst, 6), "unknown comparison 6");
    EXPECT_CV_ERROR(cuda::threshold(x, dst, 0, 0, 5), "unknown type 5");
    EXPECT_CV_ERROR(cuda::norm(x, 3), "unknown norm 3");
    EXPECT_CV_ERROR(cuda::copyMakeBorder(x, dst, 1, 1, 1, 1, cv::BORDER_TRANSPARENT), "unknown border type");
    EXPECT_CV_ERROR(cuda::createLookUpTable(x), "256 entries");
    EXPECT_CV_ERROR(cuda::sum(GpuMat(1, 1, CV_8UC(5))), "a Scalar holds 4 channels");
    EXPECT_CV_ERROR(dst.upload(cv::Mat(std::vector{2, 2, 2}, CV_8U)), "2 dimensions");
    EXPECT_CV_ERROR(dst.create(-1, 2, CV_8U), "negative");
    EXPECT_TRUE(near(dst, row_of<uchar>({7})));
    EXPECT_EQ(error_of([] { GpuMat(1 << 30, 1 << 27, CV_64F); }).first, cv::Error::GpuApiCallError);
}

TEST_P(Arrays, GpuMatSharesViewsAndCounts) {
    const cv::Mat host = random_mat({10, 6}, CV_16UC3, 1);
    GpuMat whole(host);
    EXPECT_EQ(std::tuple(whole.rows, whole.cols, whole.step, whole.step1()), std::tuple(6, 10, 64U, 32U));
    EXPECT_EQ(std::tuple(whole.depth(), whole.channels(), whole.elemSize(), whole.elemSize1()),
              std::tuple(CV_16U, 3, 6U, 2U));
    EXPECT_FALSE(whole.isContinuous());
    EXPECT_TRUE(GpuMat(1, 9, CV_8U).isContinuous() && GpuMat(cv::Size(1, 9), CV_8U).isContinuous());
    EXPECT_EQ(whole.ptr<ushort>(2), static_cast<ushort*>(whole.cudaPtr()) + 64);
    const cuda::PtrStepSz<ushort> sized = whole;
    const cuda::PtrStep<ushort> plain = whole;
    EXPECT_EQ(std::tuple(sized.rows, sized.cols, sized.step, plain.data),
              std::tuple(6, 10, 64U, whole.ptr<ushort>()));

    GpuMat view = whole(cv::Range(1, 4), cv::Range(2, 7));
    EXPECT_TRUE(near(whole.reshape(1), host.reshape(1)));
    EXPECT_THROW(whole.reshape(1, 3), cv::Exception);
    EXPECT_THROW(whole(cv::Rect(8, 0, 3, 1)), cv::Exception);
    EXPECT_EQ(*whole.refcount, 2);
    const uchar* memory = view.data;
    view.create(3, 5, CV_16UC3);
    EXPECT_EQ(view.data, memory);

    whole.release();
    EXPECT_TRUE(whole.empty() && whole.rows == 0 && whole.step == 0);
    cv::Size size;
    cv::Point offset;
    view.locateROI(size, offset);
    EXPECT_EQ(cv::Rect(offset, size), cv::Rect(2, 1, 10, 6));
    EXPECT_TRUE(near(view.adjustROI(9, 9, 9, 9), host));
    EXPECT_TRUE(near(view.row(2).col(3), host.row(2).col(3)));
    view.assignTo(whole);
    GpuMat other;
    swap(other, whole);
    EXPECT_TRUE(whole.empty() && other.data == view.data && *view.refcount == 2);
}

TEST_P(Arrays, BuffersAreReusedWhereTheyFit) {
    GpuMat x = cuda::createContinuous(6, 10, CV_8U);
    const uchar* memory = x.data;
    cuda::createContinuous(cv::Size(20, 3), CV_8U, x);
    EXPECT_TRUE(x.isContinuous() && x.data == memory && x.size() == cv::Size(20, 3) && x.step == 20);

    x.create(50, 50, CV_8U);
    memory = x.data;
    cuda::ensureSizeIsEnough(1, 20, CV_8U, x);
    EXPECT_TRUE(x.isContinuous() && x.data == memory && x.size() == cv::Size(20, 1));
    cuda::ensureSizeIsEnough(cv::Size(50, 40), CV_8U, x);
    EXPECT_TRUE(!x.isContinuous() && x.data == memory && x.size() == cv::Size(50, 40));
    cuda::ensureSizeIsEnough(51, 5, CV_8U, x);
    EXPECT_EQ(x.size(), cv::Size(5, 51));

    const GpuMat borrowed =
        cuda::createGpuMatFromCudaMemory(x.size(), CV_8U, reinterpret_cast<std::size_t>(x.data), x.step);
    x.setTo(3);
    EXPECT_TRUE(near(borrowed, cv::Mat(x.size(), CV_8U, cv::Scalar(3))));
    EXPECT_EQ(borrowed.refcount, nullptr);
}

/// As a program's own is written, or a CUDA build's, which also gets plain cv::cuda::GpuMats.
TEST_P(Arrays, PinnedMemoryDoesNotBlock) {
    const cv::Mat host = random_mat({33, 7}, CV_8UC3, 1);
    const cuda::Stream stream;
    cuda::HostMem result(cuda::HostMem::WRITE_COMBINED);
    cv::Mat by_allocator;
    by_allocator.allocator = cuda::HostMem::getAllocator();
    GpuMat device;
    const auto relay = [&](const cuda::HostMem& source) {
        device.upload(source.createMatHeader(), stream);
        device.download(result, stream);
        device.download(by_allocator, stream);
    };
    relay(cuda::HostMem(cv::Mat::zeros(host.size(), host.type())));
    stream.waitForCompletion();
    {
        const cuda::HostMem source = cuda::HostMem(host).clone();
        Gate gate(stream);
        relay(source);
        EXPECT_FALSE(stream.queryIfComplete());
        EXPECT_EQ(cv::norm(result), 0);
    }
    stream.waitForCompletion();
    EXPECT_TRUE(near(result.reshape(1), host.reshape(1)));
    EXPECT_TRUE(near(by_allocator, host));
}

TEST_P(Arrays, SharedAndRegisteredMemory) {
    cuda::HostMem shared(3, 5, CV_8U, cuda::HostMem::SHARED);
    EXPECT_EQ(shared.step, 32);
    shared.createGpuMatHeader().setTo(4);
    EXPECT_TRUE(near(shared, cv::Mat(3, 5, CV_8U, cv::Scalar(4))));
    cuda::HostMem plain(cv::Size(5, 3), CV_8U);
    EXPECT_CV_ERROR(plain.createGpuMatHeader(), "not SHARED");
    swap(plain, shared);
    EXPECT_EQ(plain.alloc_type, cuda::HostMem::SHARED);

    cv::Mat registered(64, 64, CV_8U, cv::Scalar(0));
    const GpuMat sevens(64, 64, CV_8U, cv::Scalar(7));
    const cuda::Stream stream;
    cuda::registerPageLocked(registered);
    dawdle(stream.native());
    sevens.download(registered, stream);
    EXPECT_EQ(registered.at<uchar>(0), GetParam().is_cuda() ? 0 : 7);
    cuda::unregisterPageLocked(registered);
    EXPECT_TRUE(near(sevens, registered));
}

TEST_P(Arrays, NativeImagesAreShared) {
    const cuda::Stream stream;
    const GpuMat x(2, 2, CV_8U, cv::Scalar(3));
    const GpuMat y(pixfuse::eval(pixfuse::add(x.native(), 1), stream.native()));
    EXPECT_TRUE(near(y, cv::Mat(2, 2, CV_8U, cv::Scalar(4))));
}

}  // namespace
}  // namespace adapter_test
