#include <opencv2/video.hpp>

#include "opencv/signatures.hpp"

namespace adapter_test {
namespace {

THROUGH_THE_ADAPTER(Motion);

cv::Mat blotches(cv::Size size, int type, unsigned seed) {
    cv::Mat image;
    cv::resize(random_mat(size / 6, type, seed), image, size, 0, 0, cv::INTER_CUBIC);
    return image;
}

/// A noisy scene, over which an object and a shadow pass.
cv::Mat street(int type, int time) {
    cv::Mat frame = blotches({90, 60}, type, 1) + random_mat({90, 60}, type, 100 + time, 0, 12);
    blotches({18, 18}, type, 2).copyTo(frame(cv::Rect(time * 5 % 70, 8, 18, 18)));
    frame(cv::Rect(time * 3 % 70, 35, 20, 20)) *= 0.7;
    return frame;
}

cv::Mat turned(const cv::Mat& image) {
    cv::Mat moved;
    cv::warpAffine(image, moved, cv::Matx23d(1, 0.01, 2.3, -0.01, 1, -1.4), image.size(), cv::INTER_CUBIC,
                   cv::BORDER_REFLECT);
    return moved;
}

double share_apart(const cv::Mat& ours, const cv::Mat& theirs, double tolerance) {
    cv::Mat distance;
    cv::absdiff(ours.reshape(1), theirs.reshape(1), distance);
    return 1 - cv::countNonZero(distance <= tolerance) / static_cast<double>(distance.total());
}

TEST_P(Motion, Mog2IsTheCpus) {
    cuda::Stream stream;
    const cv::Ptr<cuda::BackgroundSubtractorMOG2> ours = cuda::createBackgroundSubtractorMOG2(30, 12);
    const cv::Ptr<cv::BackgroundSubtractorMOG2> theirs = cv::createBackgroundSubtractorMOG2(30, 12);
    for (cv::BackgroundSubtractorMOG2* each :
         {static_cast<cv::BackgroundSubtractorMOG2*>(ours.get()), theirs.get()}) {
        each->setShadowValue(50);
        each->setShadowThreshold(0.6);
        each->setNMixtures(4);
        each->setBackgroundRatio(0.8);
        each->setVarThresholdGen(8);
        each->setVarInit(20);
        each->setVarMin(6);
        each->setVarMax(60);
        each->setComplexityReductionThreshold(0.1);
    }
    GpuMat mask;
    cv::Mat expected;
    // A new type starts over, and so does a rate of 1.
    for (const int type : {CV_8UC3, CV_8UC1}) {
        for (int time = 0; time < 40; ++time) {
            const double rate = time == 25 ? 1 : time == 20 ? 0 : time > 30 ? 0.02 : -1;
            ours->apply(upload_view(street(type, time)), mask, rate, stream);
            theirs->apply(street(type, time), expected, rate);
            ASSERT_LT(share_apart(cv::Mat(mask), expected, 0), 0.002) << time;
        }
        for (const int value : {0, 50, 255}) EXPECT_GT(cv::countNonZero(expected == value), 50);
        cv::Mat background;
        ours->getBackgroundImage(background);
        theirs->getBackgroundImage(expected);
        EXPECT_LT(share_apart(background, expected, 1), 0.002);
    }
}

TEST_P(Motion, ModelsShareNothing) {
    const std::array<cv::Ptr<cv::BackgroundSubtractor>, 3> models{
        cuda::createBackgroundSubtractorMOG2(100, 16, false),
        cuda::createBackgroundSubtractorMOG2(100, 2500, false),
        cuda::createBackgroundSubtractorMOG(100, 3, 0.7, 5)};
    cv::Mat frame(16, 16, CV_8U, cv::Scalar(100));
    GpuMat result;
    models[0]->getBackgroundImage(result);
    EXPECT_TRUE(result.empty());
    for (int time = 0; time < 20; ++time) {
        const cuda::FusedScope fused;
        for (const auto& model : models) model->apply(GpuMat(frame), result);
    }
    for (const auto& model : models) {
        model->getBackgroundImage(result);
        EXPECT_TRUE(near(result, frame));
    }
    frame(cv::Rect(3, 5, 4, 4)) = 150;
    for (const auto& model : models) {
        model->apply(frame, result);
        EXPECT_TRUE(near(result, frame > (model == models[1] ? 150 : 100)));
    }
}

TEST_P(Motion, ARefusedFrameTeachesNothing) {
    const auto model = cuda::createBackgroundSubtractorMOG();
    const cv::Mat frame = street(CV_8UC3, 0);
    GpuMat result;
    model->apply(frame, result);
    EXPECT_CV_ERROR(model->apply(cv::Mat::zeros(4, 4, CV_8UC(5)), result), "up to 4 channels");
    EXPECT_CV_ERROR(model->apply(street(CV_8UC1, 9), cv::noArray()), "noArray");
    EXPECT_CV_ERROR(model->apply(frame, frame, result), "a known foreground");
    model->apply(cv::Mat(), result);
    model->getBackgroundImage(result);
    EXPECT_TRUE(near(result, frame));
}

TEST_P(Motion, FarnebackIsTheCpus) {
    const cv::Mat earlier = blotches({150, 131}, CV_8U, 3);
    const cv::Mat later = turned(earlier);
    for (const int flags : {0, cv::OPTFLOW_FARNEBACK_GAUSSIAN | cv::OPTFLOW_USE_INITIAL_FLOW}) {
        const double scale = flags == 0 ? 0.5 : 0.7;
        const int radius = flags == 0 ? 5 : 7;
        cv::Mat expected(earlier.size(), CV_32FC2, cv::Scalar(2, -2));
        GpuMat flow(expected);
        const cv::Ptr<cuda::DenseOpticalFlow> ours =
            cuda::FarnebackOpticalFlow::create(3, scale, false, 13, 2, radius, 1.3, flags);
        ours->calc(upload_view(earlier), later, flow);
        cv::calcOpticalFlowFarneback(earlier, later, expected, scale, 3, 13, 2, radius, 1.3, flags);
        EXPECT_TRUE(near(flow, expected, 1e-3));
    }
    GpuMat none;
    EXPECT_CV_ERROR(
        cuda::FarnebackOpticalFlow::create(5, 0.5, true, 13, 1, 5, 1.1, 4)->calc(earlier, later, none),
        "none is given");
}

TEST_P(Motion, TvL1TakesFloatsAsZeroToOne) {
    const cv::Mat earlier = blotches({48, 48}, CV_8U, 3);
    const std::array frames{earlier, turned(earlier)};
    std::array<cv::Mat, 2> floats;
    for (int i = 0; i < 2; ++i) frames[i].convertTo(floats[i], CV_32F, 1 / 255.0);
    const cv::Ptr<cuda::DenseOpticalFlow> ours =
        cuda::OpticalFlowDual_TVL1::create(0.25, 0.15, 0.3, 3, 3, 0.01, 40, 0.6);
    for (const auto& pair : {frames, floats}) {
        GpuMat flow;
        ours->calc(upload_view(pair[0]), pair[1], flow);
        EXPECT_TRUE(near(flow(cv::Rect(24, 24, 1, 1)), row_of<float>({2.54F, -1.64F}, 2), 0.1));
    }
}

TEST_P(Motion, TrackedPointsAreTheCpus) {
    const cv::Mat earlier = blotches({200, 180}, CV_8U, 3);
    const cv::Mat later = turned(earlier);
    const cv::Mat points = random_mat({40, 1}, CV_32FC2, 4, 25, 150);
    std::array<cv::Mat, 3> expected;
    cv::calcOpticalFlowPyrLK(earlier, later, points, expected[0], expected[1], expected[2]);
    const cv::Ptr<cuda::SparseOpticalFlow> ours = cuda::SparsePyrLKOpticalFlow::create();
    std::array<GpuMat, 3> results;
    ours->calc(GpuMat(earlier), GpuMat(later), GpuMat(points), results[0], results[1], results[2]);
    EXPECT_TRUE(near(results[0], expected[0].reshape(2, 1), 0.01));
    EXPECT_TRUE(near(results[1], expected[1].reshape(1, 1)));
    EXPECT_TRUE(near(results[2], expected[2].reshape(1, 1), 0.1));

    std::vector<cv::Point2f> moved;
    std::vector<uchar> status;
    ours->calc(earlier, later, std::vector<cv::Point2f>(points), moved, status);
    EXPECT_TRUE(near(results[0], cv::Mat(moved).reshape(2, 1)));
    EXPECT_THAT(status, testing::ElementsAreArray(std::vector<uchar>(40, 1)));
    ours->calc(earlier, later, GpuMat(), results[0], results[1]);
    EXPECT_TRUE(results[0].empty() && results[1].empty());

    GpuMat flow;
    cuda::DensePyrLKOpticalFlow::create({21, 21})->calc(earlier(cv::Rect(0, 0, 48, 48)),
                                                        later(cv::Rect(0, 0, 48, 48)), flow);
    EXPECT_TRUE(near(flow(cv::Rect(24, 24, 1, 1)), row_of<float>({2.54F, -1.64F}, 2), 0.05));
}

}  // namespace
}  // namespace adapter_test
