#include "opencv/signatures.hpp"

namespace adapter_test {
namespace {

THROUGH_THE_ADAPTER(Stereo);

TEST_P(Stereo, MatchersHaveTheirOwnFormats) {
    cv::Mat scene = random_mat({112, 24}, CV_8U, 1, 1, 255);
    const cv::Mat left = scene.colRange(0, 100);
    const cv::Mat right = scene.colRange(12, 112);
    cuda::Stream stream;
    GpuMat disparity;
    const auto blocks = cuda::createStereoBM(16, 5);
    blocks->setSpeckleRange(2);
    blocks->compute(upload_view(left), right, disparity, stream);
    cv::Mat expected = cv::Mat::zeros(left.size(), CV_8U);
    expected(cv::Rect(18, 2, 80, 20)) = 12;
    EXPECT_TRUE(near(disparity, expected));
    blocks->setNumDisparities(264);
    EXPECT_CV_ERROR(blocks->compute(left, right, disparity), "holds 256 disparities");

    scene.at<uchar>(1, 50) = 0;
    const auto paths = cuda::createStereoSGM(4, 32, 300, 1200, 5, cuda::StereoSGM::MODE_HH);
    paths->compute(left, GpuMat(right), disparity);
    EXPECT_TRUE(near(disparity(cv::Rect(20, 4, 70, 16)), cv::Mat(16, 70, CV_16S, cv::Scalar(12 * 16)), 8));
    EXPECT_EQ(cv::Mat(disparity).at<short>(1, 50), 3 * 16);
    EXPECT_EQ(cv::Mat(disparity).at<short>(9, 0), 3 * 16);
    paths->setMinDisparity(2040);
    EXPECT_CV_ERROR(paths->compute(left, right, disparity), "its result is 16S");
}

TEST_P(Stereo, DisparitiesAreReprojectedAndDrawn) {
    const cv::Mat disparity = row_of<short>({16, 8});
    const cv::Matx44f rectified(1, 0, 0, -3, 0, 1, 0, -2, 0, 0, 0, 64, 0, 0, 0.25, 0);
    GpuMat result;
    cuda::reprojectImageTo3D(GpuMat(disparity), result, rectified);
    EXPECT_TRUE(near(result, row_of<float>({-0.75, -0.5, 16, 1, -1, -1, 32, 1}, 4)));
    cuda::reprojectImageTo3D(disparity, result, rectified, 3);
    EXPECT_EQ(result.type(), CV_32FC3);
    cuda::drawColorDisp(disparity, result, 16);
    EXPECT_TRUE(near(result, row_of<uchar>({0, 0, 255, 255, 0, 255, 0, 255}, 4)));
}

}  // namespace
}  // namespace adapter_test
