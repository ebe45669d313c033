#include "opencv/signatures.hpp"

// Where cv::cuda and CPU OpenCV agree, the adapter gives their answer, though the native API is more exact.
namespace adapter_test {
namespace {

THROUGH_THE_ADAPTER(AgreedAnswers);

/// The float nearest to `value`, between its two neighbours.
cv::Mat floats_around(double value) {
    const auto nearest = static_cast<float>(value);
    return row_of({std::nextafter(nearest, -HUGE_VALF), nearest, std::nextafter(nearest, HUGE_VALF)});
}

TEST_P(AgreedAnswers, BoundsAreRoundedToTheImagesKind) {
    GpuMat actual;
    cuda::inRange(GpuMat(row_of<uchar>({10, 21})), 10.4, 20.6, actual);
    EXPECT_TRUE(near(actual, row_of<uchar>({255, 255})));

    cv::Mat expected;
    for (const int type : planes) {
        const cv::Mat x =
            as(row_of({-128.0, -3.0, 0.0, 0.1, 0.7, 10.0, 11.0, 20.0, 21.0, 22.0, 255.0}), type);
        for (const auto& [low, high] : {std::pair{10.4, 20.6},
                                        {10.6, 20.4},
                                        {10.5, 21.5},
                                        {0.7, 0.7},
                                        {0.1, 0.1},
                                        {-2.6, -0.4},
                                        {255.4, 300.0},
                                        {255.6, 300.0},
                                        {-300.0, -128.6}}) {
            cv::inRange(x, low, high, expected);
            cuda::inRange(GpuMat(x), low, high, actual);
            EXPECT_TRUE(near(actual, expected)) << "depth " << type << " from " << low;
            cuda::inRange(GpuMat(x), GpuMat(row_of({low})), GpuMat(row_of({high})), actual);
            EXPECT_TRUE(near(actual, expected)) << "depth " << type << " from a matrix of " << low;
        }
    }
    cuda::inRange(GpuMat(row_of<uchar>({10, 21, 10, 22}, 2)), {10.4, 0}, {10.2, 20.6}, actual);
    EXPECT_TRUE(near(actual, row_of<uchar>({255, 0})));
}

// The float 0.1f is above 0.1, and 0.7f is below 0.7.
TEST_P(AgreedAnswers, FloatsMeetAScalarInTheirOwnDepth) {
    GpuMat actual;
    cv::Mat expected;
    for (const double value : {0.1, 0.7}) {
        const cv::Mat x = floats_around(value);
        for (int comparison = cv::CMP_EQ; comparison <= cv::CMP_NE; ++comparison) {
            cv::compare(x, value, expected, comparison);
            cuda::compare(GpuMat(x), value, actual, comparison);
            EXPECT_TRUE(near(actual, expected)) << value << ", comparison " << comparison;
            cv::compare(value, x, expected, comparison);
            cuda::compare(value, GpuMat(x), actual, comparison);
            EXPECT_TRUE(near(actual, expected)) << value << " first, comparison " << comparison;
        }
        for (int type = cv::THRESH_BINARY; type <= cv::THRESH_TOZERO_INV; ++type) {
            EXPECT_EQ(cuda::threshold(GpuMat(x), actual, value, 9, type),
                      cv::threshold(x, expected, value, 9, type));
            EXPECT_TRUE(near(actual, expected)) << value << ", type " << type;
        }
    }
    cuda::compare(GpuMat(as(row_of({0.1F}), CV_16F)), 0.1, actual, cv::CMP_EQ);
    EXPECT_TRUE(near(actual, row_of<uchar>({255})));
}

TEST_P(AgreedAnswers, TruncatingTurnsNanIntoTheLevel) {
    GpuMat actual;
    cuda::threshold(GpuMat(row_of<float>({NAN, 1, 3})), actual, 2, 0, cv::THRESH_TRUNC);
    EXPECT_TRUE(near(actual, row_of<float>({2, 1, 2})));
}

TEST_P(AgreedAnswers, AScaleGoesToTheFirstImageAndStaysIn32F) {
    constexpr float scale = 0.01F;
    for (const auto& [depth, result] : {std::pair{CV_8U, CV_8U}, {CV_32F, CV_32F}, {CV_16U, CV_32S}}) {
        const double most = depth == CV_16U ? 65535 : 255;
        const cv::Mat a = random_mat({256, 64}, depth, 1, 1, most);
        const cv::Mat b = random_mat({256, 64}, depth, 2, 1, most);
        const cv::Mat first = as(a, CV_32F).mul(cv::Mat(a.size(), CV_32F, cv::Scalar(scale)));
        GpuMat actual;
        cuda::multiply(GpuMat(a), GpuMat(b), actual, scale, result);
        EXPECT_TRUE(near(actual, as(first.mul(as(b, CV_32F)), result))) << depth;
    }
    GpuMat actual;
    cuda::divide(GpuMat(row_of<ushort>({1000, 5})), GpuMat(row_of<ushort>({3, 0})), actual, 1 << 20, CV_32S);
    EXPECT_TRUE(near(actual, row_of({static_cast<int>(1000.0F * (1 << 20) / 3), 0})));
}

TEST_P(AgreedAnswers, ScalingToOrFrom32SIsDoneIn32F) {
    GpuMat actual;
    GpuMat(row_of<ushort>({65535})).convertTo(actual, CV_32S, 1001);
    EXPECT_TRUE(near(actual, row_of({static_cast<int>(65535.0F * 1001)})));
    GpuMat(row_of({16777217})).convertTo(actual, CV_32F, 1, -16777216);
    EXPECT_TRUE(near(actual, row_of({0.0F})));
    // Here the CPU works in 64F, and only cv::cuda in 32F.
    GpuMat(row_of({16777217})).convertTo(actual, CV_32S, 3);
    EXPECT_TRUE(near(actual, row_of({3 * 16777217})));
}

TEST_P(AgreedAnswers, OverflowOnTheWay) {
    GpuMat actual;
    cuda::magnitude(GpuMat(row_of<float>({3, 4, 1e20F, 0, 1e-30F, 0}, 2)), actual);
    EXPECT_TRUE(near(actual, row_of<float>({5, HUGE_VALF, 0})));
    for (const int width : {8'400'000, 9'000'000, 17'000'000}) {
        cuda::reduce(GpuMat(1, width, CV_8U, cv::Scalar(255)), actual, 1, cv::REDUCE_SUM, CV_32S);
        EXPECT_TRUE(near(actual, row_of({static_cast<int>(255U * width)})));
    }
}

}  // namespace
}  // namespace adapter_test
