#include "opencv/support.hpp"

namespace adapter_test {
namespace {

THROUGH_THE_ADAPTER(ColourCodes);

void expect_as_cpu(const cv::Mat& source, std::initializer_list<int> codes, double tolerance = 0) {
    for (const int code : codes) {
        cv::Mat expected;
        GpuMat actual;
        cv::cvtColor(source, expected, code);
        cuda::cvtColor(upload_view(source), actual, code);
        EXPECT_TRUE(near(actual, expected, tolerance))
            << "code " << code << " of " << cv::typeToString(source.type());
    }
}

TEST_P(ColourCodes, LinearSpacesHaveOpenCvsBits) {
    for (const auto& [type, full] : {std::pair{CV_8UC3, 255}, {CV_16UC3, 65535}, {CV_32FC3, 1}})
        expect_as_cpu(random_mat({301, 90}, type, 1, 0, full), {32, 33, 34, 35, 82, 83, 84, 85},
                      full == 1 ? 1e-5 : 0);
}

TEST_P(ColourCodes, OtherSpacesAreNearOpenCvsTables) {
    for (const auto& [type, full] : {std::pair{CV_8UC3, 255}, {CV_32FC3, 1}}) {
        const cv::Mat x = random_mat({301, 90}, type, 1, 0, full);
        const bool is_bytes = full == 255;
        expect_as_cpu(x, {52, 53}, is_bytes ? 1 : 0.01);
        expect_as_cpu(x, {74, 75, 50, 51, 76, 77}, is_bytes ? 2 : 0.5);
        for (const auto& [there, back] :
             {std::pair{52, 60}, {68, 72}, {44, 56}, {74, 78}, {50, 58}, {76, 80}}) {
            cv::Mat converted;
            cv::cvtColor(x, converted, there);
            expect_as_cpu(converted, {back, back + 1}, is_bytes ? 2 : 0.002);
        }
    }
}

// OpenCV's own Lab of sRGB floats comes from a coarse table, but that of linear light does not.
TEST_P(ColourCodes, LabIsThatOfTheLinearLight) {
    expect_as_cpu(random_mat({301, 90}, CV_8UC3, 1), {44, 45}, 2);
    const cv::Mat x = random_mat({301, 90}, CV_32FC3, 1, 0, 1);
    cv::Mat light;
    cv::pow((x + cv::Scalar::all(0.055)) / 1.055, 2.4, light);
    cv::Mat(x / 12.92).copyTo(light, x <= 0.04045);
    cv::Mat expected;
    GpuMat actual;
    cv::cvtColor(light, expected, cv::COLOR_LRGB2Lab);
    cuda::cvtColor(x, actual, cv::COLOR_RGB2Lab);
    EXPECT_TRUE(near(actual, expected, 0.05));
}

TEST_P(ColourCodes, WordsAndAlphaHaveOpenCvsBits) {
    expect_as_cpu(random_mat({301, 90}, CV_8UC3, 1), {12, 13, 22, 23});
    expect_as_cpu(random_mat({301, 90}, CV_8UC4, 2), {16, 17, 26, 27, 126});
    // OpenCV rounds 2 * 191 / 255 up, although it is below 1.5.
    GpuMat multiplied;
    cuda::cvtColor(row_of<uchar>({47, 255, 0, 19, 2, 1, 3, 191}, 4), multiplied, cv::COLOR_RGBA2mRGBA);
    EXPECT_TRUE(near(multiplied, row_of<uchar>({4, 19, 0, 19, 1, 1, 2, 191}, 4)));
    expect_as_cpu(random_mat({301, 90}, CV_8UC1, 3), {20, 30});
    expect_as_cpu(random_mat({301, 90}, CV_8UC2, 4), {14, 15, 18, 19, 21, 24, 25, 28, 29, 31});
}

TEST_P(ColourCodes, VideoLayoutsHaveOpenCvsBits) {
    // A chroma plane of the second ends in the middle of a row.
    for (const int height : {40, 6}) {
        expect_as_cpu(random_mat({70, height * 3 / 2}, CV_8UC1, 1),
                      {90, 91, 92, 93, 94, 95, 96, 97, 98, 99, 100, 101, 102, 103, 104, 105, 106});
        expect_as_cpu(random_mat({70, height}, CV_8UC3, 2), {127, 128, 131, 132});
        expect_as_cpu(random_mat({70, height}, CV_8UC4, 3), {129, 130, 133, 134});
    }
    expect_as_cpu(random_mat({70, 7}, CV_8UC2, 4),
                  {107, 108, 111, 112, 115, 116, 117, 118, 119, 120, 121, 122, 123, 124});
    GpuMat out;
    EXPECT_CV_ERROR(cuda::cvtColor(random_mat({7, 6}, CV_8UC3, 1), out, cv::COLOR_BGR2YUV_I420),
                    "an even size");
    EXPECT_CV_ERROR(cuda::cvtColor(random_mat({8, 6}, CV_8UC1, 1), out, cv::COLOR_YUV2BGR_YUY2),
                    "this layout is 8UC2");
}

TEST_P(ColourCodes, SensorsAreDemosaicedAsOnTheCpu) {
    for (const auto& [type, full] : {std::pair{CV_8UC1, 255}, {CV_16UC1, 65535}}) {
        const cv::Mat x = random_mat({71, 20}, type, 1, 0, full);
        expect_as_cpu(x, {46, 47, 48, 49, 135, 136, 137, 138, 139, 140, 141, 142});
        // The rim copies its neighbours, however few and of whichever colour they are.
        for (const cv::Size size : {cv::Size(3, 3), cv::Size(4, 5), cv::Size(7, 4), cv::Size(128, 33)})
            expect_as_cpu(random_mat(size, type, 2, 0, full), {46, 49, 136});
        cv::Mat expected;
        GpuMat actual;
        for (int pattern = 0; pattern < 4; ++pattern) {
            cv::cvtColor(x, expected, cv::COLOR_BayerBG2BGR + pattern);
            cv::cvtColor(expected, expected, cv::COLOR_BGR2GRAY);
            cuda::cvtColor(x, actual, cv::COLOR_BayerBG2GRAY + pattern);
            EXPECT_TRUE(near(actual, expected));
        }
        cv::cvtColor(x, expected, cv::COLOR_BayerGB2RGB);
        cuda::demosaicing(x, actual, cv::COLOR_BayerGB2BGR);
        EXPECT_TRUE(near(actual, expected));
    }
    const cv::Mat bggr = cv::repeat(cv::Mat_<uchar>({2, 2}, {10, 90, 90, 200}), 4, 4);
    cv::Mat sharp;
    cuda::demosaicing(bggr, sharp, cuda::COLOR_BayerBG2BGR_MHT);
    EXPECT_TRUE(near(sharp(cv::Rect(2, 2, 4, 4)), cv::Mat(4, 4, CV_8UC3, cv::Scalar(10, 90, 200))));
    EXPECT_EQ(cv::sum(sharp), cv::sum(sharp(cv::Rect(1, 1, 6, 6))));
    EXPECT_TRUE(
        cv::checkRange(sharp(cv::Rect(1, 1, 6, 6)).clone().reshape(1, 36).col(2), true, nullptr, 100, 256));
    cuda::cvtColor(bggr, sharp, cv::COLOR_BayerBG2BGR_VNG);
    EXPECT_TRUE(near(sharp, cv::Mat(8, 8, CV_8UC3, cv::Scalar(200, 90, 10))));
}

TEST_P(ColourCodes, ASensorsRimIsMadeUpInFloatsAndInPlace) {
    // Multiples of 4 have whole means.
    const cv::Mat x = random_mat({22, 9}, CV_8UC1, 3, 0, 30) * 4;
    cv::Mat expected;
    cv::cvtColor(x, expected, cv::COLOR_BayerGR2BGR);
    for (const int depth : {CV_16F, CV_32F, CV_64F}) {
        GpuMat image(x);
        image.convertTo(image, depth);
        cuda::cvtColor(image, image, cv::COLOR_BayerGR2BGR);
        image.convertTo(image, CV_8U);
        EXPECT_TRUE(near(image, expected)) << depth;
    }
    GpuMat grey(x);
    cuda::cvtColor(grey, grey, cv::COLOR_BayerGR2GRAY);
    cv::cvtColor(expected, expected, cv::COLOR_BGR2GRAY);
    EXPECT_TRUE(near(grey, expected));
}

TEST_P(ColourCodes, GammaAlphaAndBlending) {
    GpuMat image(row_of<uchar>({0, 4, 128, 77}, 4));
    cuda::gammaCorrection(image, image);
    EXPECT_TRUE(near(image, row_of<uchar>({0, 18, 180, 77}, 4)));
    cuda::gammaCorrection(image, image, false);
    EXPECT_TRUE(near(image, row_of<uchar>({0, 4, 128, 77}, 4)));

    const cv::Mat front = row_of<float>({1, 0, 0.5, 0.25}, 4);
    const cv::Mat behind = row_of<float>({0, 1, 0.5, 0.5}, 4);
    cuda::alphaComp(front, behind, image, cuda::ALPHA_OVER);
    EXPECT_TRUE(near(image, row_of<float>({0.25, 0.375, 0.3125, 0.625}, 4)));
    cuda::alphaComp(front, behind, image, cuda::ALPHA_IN_PREMUL);
    EXPECT_TRUE(near(image, row_of<float>({0.5, 0, 0.25, 0.125}, 4)));
    cuda::alphaComp(front, behind, image, cuda::ALPHA_PREMUL);
    EXPECT_TRUE(near(image, row_of<float>({0.25, 0, 0.125, 0.25}, 4)));

    const cv::Mat a = random_mat({50, 9}, CV_8UC3, 1);
    const cv::Mat b = random_mat({50, 9}, CV_8UC3, 2);
    const cv::Mat of_a = random_mat({50, 9}, CV_32F, 3, 0, 1);
    const cv::Mat of_b = random_mat({50, 9}, CV_32F, 4, 0, 1);
    cv::Mat expected;
    cv::blendLinear(a, b, of_a, of_b, expected);
    cuda::blendLinear(a, b, of_a, of_b, image);
    EXPECT_TRUE(near(image, expected));
}

}  // namespace
}  // namespace adapter_test
