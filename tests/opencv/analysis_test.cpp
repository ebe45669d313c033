#include "opencv/signatures.hpp"

namespace adapter_test {
namespace {

THROUGH_THE_ADAPTER(Analysis);

/// Smooth hills, with a little noise on them.
cv::Mat hills(cv::Size size, int type, unsigned seed) {
    const double full = CV_MAT_DEPTH(type) == CV_8U ? 255 : CV_MAT_DEPTH(type) == CV_16U ? 65535 : 1;
    cv::Mat image;
    cv::resize(random_mat({size.width / 7 + 1, size.height / 7 + 1}, type, seed, 0, full), image, size, 0, 0,
               cv::INTER_CUBIC);
    return image + random_mat(size, type, seed, 0, full / 20);
}

cv::Mat cpu_counts(const cv::Mat& x, int bins, std::vector<float> range, const cv::Mat& mask = {}) {
    cv::Mat counts;
    const float* ranges = range.data();
    cv::calcHist(&x, 1, nullptr, mask, counts, 1, &bins, &ranges, range.size() == 2);
    counts.reshape(1, 1).convertTo(counts, CV_32S);
    return counts;
}

TEST_P(Analysis, HistogramsAreTheCpus) {
    const cv::Mat four = hills({301, 77}, CV_8UC4, 1);
    const cv::Mat x = plane(four, 1);
    GpuMat counts;
    cuda::calcHist(upload_view(x), counts);
    EXPECT_TRUE(near(counts, cpu_counts(x, 256, {0, 256})));
    cuda::calcHist(x, plane(four, 0) > 99, counts);
    EXPECT_TRUE(near(counts, cpu_counts(x, 256, {0, 256}, plane(four, 0) > 99)));
    cuda::histEven(upload_view(x), counts, 30, 20, 201);
    EXPECT_TRUE(near(counts, cpu_counts(x, 30, {20, 201})));
    GpuMat levels[4];
    for (GpuMat& own : levels) cuda::evenLevels(own, 31, 20, 201);
    cuda::histRange(x, counts, levels[0]);
    EXPECT_TRUE(near(counts, cpu_counts(x, 30, {20, 201})));
    const cv::Mat real = hills({50, 40}, CV_32F, 2);
    cuda::histRange(real, counts, row_of<float>({0.1F, 0.2F, 0.75F}));
    EXPECT_TRUE(near(counts, cpu_counts(real, 2, {0.1F, 0.2F, 0.75F})));

    GpuMat each[4];
    int bins[4] = {8, 16, 300, 1};
    int lower[4] = {0, 0, 0, 7};
    int upper[4] = {256, 128, 300, 9};
    cuda::histEven(four, each, bins, lower, upper);
    for (int c = 0; c < 4; ++c)
        EXPECT_TRUE(near(each[c], cpu_counts(plane(four, c), bins[c],
                                             {static_cast<float>(lower[c]), static_cast<float>(upper[c])})));
    cuda::histRange(four, each, levels);
    EXPECT_TRUE(near(each[1], cpu_counts(x, 30, {20, 201})));
}

TEST_P(Analysis, EqualisingIsTheCpus) {
    cv::Mat expected;
    GpuMat actual;
    for (const cv::Mat& x :
         {cv::Mat(hills({301, 77}, CV_8U, 1) / 3 + 40), cv::Mat(5, 5, CV_8U, cv::Scalar(9))}) {
        cv::equalizeHist(x, expected);
        cuda::equalizeHist(upload_view(x), actual);
        EXPECT_TRUE(near(actual, expected));
    }
    const cv::Ptr<cv::CLAHE> ours = cuda::createCLAHE();
    EXPECT_EQ(ours->getTilesGridSize(), cv::Size(8, 8));
    for (const auto& [type, limit, tiles] : {std::tuple{CV_8U, 40.0, cv::Size(8, 8)},
                                             {CV_8U, 2.0, {5, 7}},
                                             {CV_8U, 0.0, {1, 1}},
                                             {CV_16U, 300.0, {3, 2}}}) {
        ours->setClipLimit(limit);
        ours->setTilesGridSize(tiles);
        for (const cv::Size size : {cv::Size(320, 240), cv::Size(301, 77), cv::Size(9, 9)}) {
            const cv::Mat x = hills(size, type, 2);
            cv::createCLAHE(limit, tiles)->apply(x, expected);
            ours->apply(upload_view(x), actual);
            EXPECT_TRUE(near(actual, expected, 1)) << limit << " " << size;
        }
    }
    ours->collectGarbage();
}

TEST_P(Analysis, CannysEdgesAreTheCpus) {
    const cv::Mat x = hills({301, 177}, CV_8U, 1);
    const auto detector = cuda::createCannyEdgeDetector(0, 0);
    cv::Mat expected;
    GpuMat actual;
    for (const auto& [taps, low, high] : {std::tuple{3, 60.0, 200.5}, {3, 0.0, 30.0}, {5, 2500.0, 900.0}}) {
        for (const bool euclidean : {false, true}) {
            detector->setLowThreshold(low);
            detector->setHighThreshold(high);
            detector->setAppertureSize(taps);
            detector->setL2Gradient(euclidean);
            cv::Canny(x, expected, low, high, taps, euclidean);
            ASSERT_GT(cv::countNonZero(expected), 1000);
            detector->detect(upload_view(x), actual);
            EXPECT_TRUE(near(actual, expected)) << taps << " " << euclidean;
            std::array<cv::Mat, 2> gradient;
            for (const int axis : {0, 1}) {
                cv::Sobel(x, gradient[axis], CV_16S, 1 - axis, axis, taps, 1, 0, cv::BORDER_REPLICATE);
                if (euclidean) gradient[axis].convertTo(gradient[axis], CV_32S);
            }
            detector->detect(gradient[0], gradient[1], actual);
            EXPECT_TRUE(near(actual, expected));
        }
    }
    EXPECT_EQ(detector->getAppertureSize(), 5);
}

TEST_P(Analysis, CornersAreTheCpus) {
    cv::Mat expected;
    GpuMat actual;
    for (const int type : {CV_8U, CV_32F}) {
        const cv::Mat x = hills({201, 133}, type, 1);
        for (const auto& [block, taps, border] : {std::tuple{3, 3, cv::BORDER_REFLECT101},
                                                  {2, 5, cv::BORDER_REPLICATE},
                                                  {7, -1, cv::BORDER_REFLECT}}) {
            cv::cornerHarris(x, expected, block, taps, 0.04, border);
            cuda::createHarrisCorner(type, block, taps, 0.04, border)->compute(upload_view(x), actual);
            EXPECT_TRUE(near(actual, expected, 1e-5 * cv::norm(expected, cv::NORM_INF)));
            cv::cornerMinEigenVal(x, expected, block, taps, border);
            cuda::createMinEigenValCorner(type, block, taps, border)->compute(x, actual);
            EXPECT_TRUE(near(actual, expected, 1e-5 * cv::norm(expected, cv::NORM_INF)));
        }
        const cv::Mat mask = hills(x.size(), CV_8U, 2) > 99;
        for (const auto& [most, distance, harris] :
             {std::tuple{0, 0.0, false}, {40, 9.5, false}, {1000, 4.0, true}}) {
            cv::goodFeaturesToTrack(x, expected, most, 0.05, distance, mask, 3, harris);
            const auto detector = cuda::createGoodFeaturesToTrackDetector(type, 5, 0.05, 0, 3, harris);
            detector->setMaxCorners(most);
            detector->setMinDistance(distance);
            detector->detect(x, actual, mask);
            EXPECT_TRUE(near(actual, expected.reshape(2, 1)));
        }
    }
    cuda::createGoodFeaturesToTrackDetector(CV_8U)->detect(cv::Mat::ones(9, 9, CV_8U), actual);
    EXPECT_TRUE(actual.empty());
}

TEST_P(Analysis, HoughDetectorsFindWhatWasDrawn) {
    cv::Mat edges = cv::Mat::zeros(120, 200, CV_8U);
    cv::line(edges, {10, 30}, {180, 30}, 255);
    cv::line(edges, {50, 40}, {50, 110}, 255);
    cuda::Stream stream;
    GpuMat found;
    const auto lines = cuda::createHoughLinesDetector(1, CV_PI / 180, 60);
    lines->detect(upload_view(edges), found, stream);
    std::vector<cv::Vec2f> ours;
    std::vector<cv::Vec2f> theirs;
    cv::Mat votes;
    lines->downloadResults(found, ours, votes);
    cv::HoughLines(edges, theirs, 1, CV_PI / 180, 60);
    EXPECT_EQ(found.rows, 2);
    EXPECT_TRUE(near(ours, cv::Mat(theirs).t(), 1e-6));
    EXPECT_TRUE(near(votes.colRange(0, 2), row_of<int>({171, 72})));
    for (const int capacity : {3, 1}) {
        cuda::createHoughLinesDetector(1, CV_PI / 180, 70, true, capacity)->detect(edges, found);
        const cv::Mat rows(found);
        EXPECT_TRUE(near(cv::Mat(1, 2 * rows.cols, CV_32S, rows.row(1).data),
                         capacity == 1 ? row_of<int>({171, 0}) : row_of<int>({171, 72, 0, 0})));
    }
    lines->setThreshold(500);
    lines->detect(edges, found);
    lines->downloadResults(found, ours);
    EXPECT_TRUE(found.empty() && ours.empty());

    cuda::createHoughSegmentDetector(1, CV_PI / 180, 60, 2)->detect(edges, found);
    EXPECT_TRUE(near(found, row_of<int>({10, 30, 180, 30, 50, 40, 50, 110}, 4)));

    cv::Mat disc(100, 100, CV_8U, cv::Scalar(20));
    cv::circle(disc, {48, 52}, 20, 220, cv::FILLED, cv::LINE_AA);
    cuda::createHoughCirclesDetector(2, 30, 100, 40, 10, 30)->detect(disc, found);
    EXPECT_TRUE(near(found, row_of<float>({48, 52, 20}, 3), 1));
}

TEST_P(Analysis, MatchesLabelsAndMomentsAreTheCpus) {
    cv::Mat expected;
    GpuMat actual;
    for (const int type : {CV_8UC3, CV_32FC1}) {
        const cv::Mat x = hills({90, 60}, type, 1);
        for (int method = cv::TM_SQDIFF; method <= cv::TM_CCOEFF_NORMED; ++method) {
            const cv::Mat patch = method % 2 == 0 ? x(cv::Rect(7, 9, 12, 10)) : x(cv::Rect(7, 9, 41, 37));
            cv::matchTemplate(x, patch, expected, method);
            cuda::createTemplateMatching(type, method)->match(upload_view(x), patch, actual);
            EXPECT_TRUE(near(actual, expected, 1e-4 * cv::norm(expected, cv::NORM_INF))) << method;
        }
    }
    const cv::Mat mask = random_mat({301, 177}, CV_8U, 2) > 150;
    for (const int connectivity : {4, 8}) {
        cv::connectedComponents(mask, expected, connectivity);
        cuda::connectedComponents(upload_view(mask), actual, connectivity, CV_32S, cuda::CCL_BKE);
        EXPECT_TRUE(near(actual, expected));
    }
    for (const bool binary : {false, true}) {
        const cv::Moments theirs = cv::moments(mask, binary);
        const cv::Moments ours = cuda::moments(upload_view(mask), binary);
        EXPECT_EQ(ours.m21, theirs.m21);
        EXPECT_DOUBLE_EQ(ours.nu03, theirs.nu03);
        cuda::spatialMoments(mask, actual, binary, cuda::FIRST_ORDER_MOMENTS, CV_32F);
        EXPECT_EQ(actual.size(), cv::Size(cuda::numMoments(cuda::FIRST_ORDER_MOMENTS), 1));
        EXPECT_EQ(cuda::convertSpatialMoments(cv::Mat(actual), cuda::FIRST_ORDER_MOMENTS, CV_32F).m01,
                  static_cast<float>(theirs.m01));
    }
}

}  // namespace
}  // namespace adapter_test
