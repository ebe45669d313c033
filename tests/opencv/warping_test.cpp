#include "opencv/support.hpp"

// OpenCV 4 snaps positions to 32nds of a pixel, so those here lie on that grid.
namespace adapter_test {
namespace {

THROUGH_THE_ADAPTER(Warping);

TEST_P(Warping, AffineAndPerspectiveWarps) {
    const cv::Matx23d affine(0.75, 0.125, -3.03125, -0.25, 1.25, 2.03125);
    const cv::Matx33d homography(1.5, 0.25, -6.0625, -0.5, 2.5, 4.0625, 0, 0, 2);
    int border = 0;
    for (const int type : {CV_8UC3, CV_32FC1}) {
        const cv::Mat host = random_mat({61, 23}, type, 1);
        for (const int how : {cv::INTER_NEAREST, cv::INTER_LINEAR, cv::INTER_CUBIC, cv::INTER_LANCZOS4}) {
            const int flags = how | cv::WARP_INVERSE_MAP;
            const double tolerance = how == cv::INTER_NEAREST ? 0 : type == CV_32FC1 ? 1e-3 : 1;
            border = (border + 1) % 5;
            cv::Mat expected;
            GpuMat actual;
            cv::warpAffine(host, expected, affine, {70, 30}, flags, border, {1, 2, 3});
            cuda::warpAffine(upload_view(host), actual, affine, {70, 30}, flags, border, {1, 2, 3});
            EXPECT_TRUE(near(actual, expected, tolerance)) << how;
            cuda::warpPerspective(upload_view(host), actual, cv::Mat(homography.inv()), {70, 30}, how, border,
                                  {1, 2, 3});
            EXPECT_TRUE(near(actual, expected, tolerance)) << how;
        }
    }
}

TEST_P(Warping, AMatrixIsReadAnewAtEachCall) {
    const GpuMat image(row_of<uchar>({1, 2, 3, 4}));
    cuda::Stream stream;
    GpuMat on_device;
    GpuMat result;
    for (const int shift : {1, 1, 2, 1}) {
        on_device.upload(cv::Mat(cv::Matx23d(1, 0, shift, 0, 1, 0)));
        cuda::warpAffine(image, result, on_device, {}, cv::INTER_LINEAR, cv::BORDER_CONSTANT, {}, stream);
        EXPECT_TRUE(near(result, shift == 1 ? row_of<uchar>({0, 1, 2, 3}) : row_of<uchar>({0, 0, 1, 2})));
    }
    cuda::warpAffine(image, result, cv::Matx23d::zeros(), {});
    EXPECT_TRUE(near(result, row_of<uchar>({1, 1, 1, 1})));
    EXPECT_CV_ERROR(cuda::warpAffine(image, result, cv::Matx33d::eye(), {}), "2 rows of 3 numbers");
    EXPECT_CV_ERROR(cuda::warpAffine(image, result, cv::Matx23d::eye(), {}, 1, cv::BORDER_TRANSPARENT),
                    "border");
}

TEST_P(Warping, RemapTakesEveryFormOfMap) {
    const cv::Mat host = random_mat({61, 23}, CV_8UC3, 1);
    GpuMat xmap;
    GpuMat ymap;
    const cv::Matx23d affine(0.75, 0.125, -3.03125, -0.25, 1.25, 2.0625);
    cuda::buildWarpAffineMaps(affine, true, {70, 30}, xmap, ymap);
    cv::Mat expected;
    cv::warpAffine(host, expected, affine, {70, 30}, cv::INTER_LINEAR | cv::WARP_INVERSE_MAP,
                   cv::BORDER_REFLECT);
    const auto check = [&](cv::InputArray first, cv::InputArray second, int flags) {
        GpuMat actual;
        cuda::remap(GpuMat(host), actual, first, second, flags, cv::BORDER_REFLECT);
        EXPECT_TRUE(near(actual, expected, 1));
    };
    check(xmap, ymap, cv::INTER_LINEAR);
    for (const int type : {CV_32FC2, CV_16SC2}) {
        cv::Mat first;
        cv::Mat second;
        cv::convertMaps(cv::Mat(xmap), cv::Mat(ymap), first, second, type);
        check(first, second, cv::INTER_LINEAR);
    }
    cuda::buildWarpPerspectiveMaps(cv::Matx33d(-0.25, 0.125, -3.03125, -0.25, 0.25, 2.0625, 0, 0, 1), true,
                                   {70, 30}, xmap, ymap);
    constexpr int relative_map = 32;
    check(xmap, ymap, cv::INTER_LINEAR | relative_map);
    EXPECT_CV_ERROR(check(xmap, cv::noArray(), cv::INTER_LINEAR), "the maps must be");
}

TEST_P(Warping, RotationIsAboutTheOrigin) {
    const cv::Mat host = random_mat({13, 7}, CV_16UC1, 1);
    cv::Mat expected;
    cv::rotate(host, expected, cv::ROTATE_90_COUNTERCLOCKWISE);
    GpuMat actual;
    cuda::rotate(GpuMat(host), actual, {7, 13}, 90, 0, 12, cv::INTER_CUBIC);
    EXPECT_TRUE(near(actual, expected));
}

TEST_P(Warping, PyramidsRoundAsTheCpuDoes) {
    for (const int type : {CV_8UC3, CV_16SC1, CV_16UC4, CV_32FC1}) {
        const cv::Mat host = random_mat({61, 24}, type, 1, -200, 255);
        const double tolerance = type == CV_32FC1 ? 1e-4 : 0;
        cv::Mat expected;
        GpuMat actual;
        cv::pyrDown(host, expected);
        cuda::pyrDown(upload_view(host), actual);
        EXPECT_TRUE(near(actual, expected, tolerance));
        cv::pyrUp(host, expected);
        cuda::pyrUp(upload_view(host), actual);
        EXPECT_TRUE(near(actual, expected, tolerance));
    }
}

}  // namespace
}  // namespace adapter_test
