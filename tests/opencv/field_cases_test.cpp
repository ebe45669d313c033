#include <thread>

#include "opencv/support.hpp"

// Inputs that went wrong for users of cv::cuda, and the habits of it that stay.
namespace adapter_test {
namespace {

THROUGH_THE_ADAPTER(AdapterFieldCases);

TEST_P(AdapterFieldCases, ValuesAtTheEndsOfTheirTypes) {
    GpuMat dst;
    cuda::multiply(GpuMat(row_of<ushort>({60000, 50000, 200, 4})),
                   GpuMat(row_of<ushort>({60000, 50000, 200, 5})), dst);
    EXPECT_TRUE(near(dst, row_of<ushort>({65535, 65535, 40000, 20})));
    cuda::abs(GpuMat(row_of<short>({-32768, -7})), dst);
    EXPECT_TRUE(near(dst, row_of<short>({32767, 7})));
    cuda::compare(GpuMat(row_of<ushort>({20, 21})), 20.7, dst, cv::CMP_GT);
    EXPECT_TRUE(near(dst, row_of<uchar>({0, 255})));
    cuda::pow(GpuMat(row_of<float>({-3, -1, 0, 2})), 3, dst);
    EXPECT_TRUE(near(dst, row_of<float>({-27, -1, 0, 8})));
    GpuMat(row_of<uchar>({200, 1, 0}, 3)).convertTo(dst, CV_16F);
    cv::Mat half;
    row_of<float>({200, 1, 0}, 3).convertTo(half, CV_16F);
    EXPECT_TRUE(near(dst, half));
}

TEST_P(AdapterFieldCases, Transforms) {
    GpuMat dst;
    cuda::dft(GpuMat(4, 4, CV_32FC2, cv::Scalar(1, 0)), dst, {4, 4},
              cv::DFT_ROWS | cv::DFT_INVERSE | cv::DFT_SCALE);
    EXPECT_TRUE(near(dst, cv::repeat(row_of<float>({1, 0, 0, 0, 0, 0, 0, 0}, 2), 4, 1), 1e-6));
    cuda::dft(GpuMat(row_of<float>({4, 3, 2, 1})), dst, {4, 1}, cv::DFT_COMPLEX_OUTPUT);
    EXPECT_TRUE(near(dst, row_of<float>({10, 0, 2, -2, 2, 0, 2, 2}, 2), 1e-6));
    EXPECT_CV_ERROR(cuda::dft(dst, dst, {8, 1}), "sizes differ");
    EXPECT_CV_ERROR(cuda::createDFT({4, 1}, 0)->compute(dst, dst), "lack DFT_COMPLEX_INPUT");
}

TEST_P(AdapterFieldCases, Statistics) {
    GpuMat dst;
    cuda::reduce(GpuMat(row_of<float>({1, 2, 3, 4, 5, 6}).reshape(1, 2)), dst, 1, cv::REDUCE_SUM);
    EXPECT_TRUE(near(dst, row_of<float>({6, 15}).t()));
    EXPECT_EQ(cuda::threshold(GpuMat(row_of<uchar>({10, 10, 180, 180})), dst, 0, 255, cv::THRESH_OTSU), 10);
    EXPECT_TRUE(near(dst, row_of<uchar>({0, 0, 255, 255})));
    EXPECT_EQ(cuda::norm(GpuMat(row_of<uchar>({2, 3, 6}, 3)), cv::NORM_L2), 7);

    const GpuMat nothing(2, 3, CV_8U, cv::Scalar(0));
    GpuMat places;
    cuda::findMinMaxLoc(nothing, dst, places, nothing);
    EXPECT_TRUE(near(dst, row_of({0, 0}).t()));
    EXPECT_TRUE(near(places, row_of({-1, -1}).t()));
    cuda::normalize(GpuMat(row_of<double>({1e-20, 3e-20})), dst, 2, 9, cv::NORM_MINMAX, -1);
    EXPECT_TRUE(near(dst, row_of<double>({2, 2})));
}

TEST_P(AdapterFieldCases, ViewsAndShapes) {
    GpuMat dst;
    cuda::bitwise_and(GpuMat(6, 24, CV_8U, cv::Scalar(0xAA)).colRange(1, 17),
                      GpuMat(6, 24, CV_8U, cv::Scalar(0x0F)).colRange(1, 17), dst);
    EXPECT_TRUE(near(dst, cv::Mat(6, 16, CV_8U, cv::Scalar(0x0A))));

    cv::Mat host = random_mat({113, 113}, CV_8U, 1);
    dst.upload(host);
    cuda::flip(dst, dst, 1);
    cv::flip(host, host, 1);
    EXPECT_TRUE(near(dst, host));

    cuda::sqr(GpuMat(700'000, 1, CV_32F, cv::Scalar(3)), dst);
    EXPECT_TRUE(near(dst, cv::Mat(700'000, 1, CV_32F, cv::Scalar(9))));
    for (const cv::Mat& tall : {random_mat({4, 1'200'000}, CV_32F, 2), random_mat({3, 2}, CV_8UC3, 3)}) {
        cuda::transpose(GpuMat(tall), dst);
        EXPECT_TRUE(near(dst, tall.t()));
    }
}

TEST_P(AdapterFieldCases, Channels) {
    const GpuMat colour(2, 2, CV_8UC3, cv::Scalar(1, 2, 3));
    GpuMat dst;
    cuda::bitwise_and(colour, colour, dst, GpuMat(cv::Mat::eye(2, 2, CV_8U)));
    EXPECT_TRUE(near(dst, row_of<uchar>({1, 2, 3, 0, 0, 0, 0, 0, 0, 1, 2, 3}, 3).reshape(3, 2)));

    std::vector<GpuMat> six;
    for (const int value : {0, 1, 2, 3, 4, 5}) six.emplace_back(2, 2, CV_8U, cv::Scalar(value));
    cuda::merge(six, dst);
    EXPECT_TRUE(near(dst, cv::repeat(row_of<uchar>({0, 1, 2, 3, 4, 5}, 6), 2, 2)));
}

TEST_P(AdapterFieldCases, BlockingSumsOnManyThreads) {
    std::vector<std::jthread> threads;
    for (const int k : {1, 2, 3, 4, 5, 6, 7, 8}) {
        threads.emplace_back([k] {
            const GpuMat x(64, 64, CV_8U, cv::Scalar(k));
            for (int call = 0; call < 300; ++call) ASSERT_EQ(cuda::sqrSum(x)[0], 4096 * k * k);
        });
    }
}

TEST_P(AdapterFieldCases, HostArguments) {
    const cuda::Stream stream;
    for (const int side : {128, 113}) {
        const cv::Mat host = random_mat({side, side}, CV_8U, side);
        cuda::HostMem result;
        cuda::meanStdDev(upload_view(host), result, stream);
        stream.waitForCompletion();
        cv::Scalar mean;
        cv::Scalar deviation;
        cv::meanStdDev(host, mean, deviation);
        EXPECT_TRUE(near(result, row_of({mean[0], deviation[0]}), 1e-9));

        cv::Mat sum;
        cuda::add(host, GpuMat(host), sum);
        EXPECT_TRUE(near(sum, host + host));
    }
}

TEST_P(AdapterFieldCases, TwoWrappedBuffersAreTwo) {
    const GpuMat first(1, 4, CV_8U, cv::Scalar(1));
    const GpuMat second(1, 4, CV_8U, cv::Scalar(2));
    cuda::add(GpuMat(1, 4, CV_8U, first.data), 5, GpuMat(1, 4, CV_8U, second.data));
    EXPECT_TRUE(near(first, row_of<uchar>({1, 1, 1, 1})));
    EXPECT_TRUE(near(second, row_of<uchar>({6, 6, 6, 6})));
}

TEST_P(AdapterFieldCases, AWarmReductionAllocatesNothing) {
    const GpuMat x(64, 64, CV_8U, cv::Scalar(1));
    cuda::sum(x);
    EXPECT_EQ(cost_of([&] { cuda::sum(x); }).allocations, 0);
}

TEST_P(AdapterFieldCases, AFloatDividedByZeroIsZero) {
    const GpuMat x(row_of<float>({6, 0, -1, 5}, 2));
    GpuMat dst;
    cuda::divide(x, GpuMat(row_of<float>({2, 0, 0, -0.0F}, 2)), dst);
    EXPECT_TRUE(near(dst, row_of<float>({3, 0, 0, 0}, 2)));
    cuda::divide(x, cv::Scalar(2, 0), dst);
    EXPECT_TRUE(near(dst, row_of<float>({3, 0, -0.5, 0}, 2)));
}

TEST_P(AdapterFieldCases, BordersStayInsideAView) {
    GpuMat dst;
    cuda::copyMakeBorder(upload_view(row_of<uchar>({1, 2})), dst, 0, 0, 1, 1, cv::BORDER_REPLICATE);
    EXPECT_TRUE(near(dst, row_of<uchar>({1, 1, 2, 2})));
}

}  // namespace
}  // namespace adapter_test
