#include <opencv2/features2d.hpp>
#include <set>

#include "opencv/signatures.hpp"

namespace adapter_test {
namespace {

THROUGH_THE_ADAPTER(Features);

cv::Mat tiled_floor(cv::Size size) {
    cv::Mat image;
    cv::resize(random_mat(size / 7, CV_8U, 1), image, size, 0, 0, cv::INTER_NEAREST);
    cv::GaussianBlur(image + random_mat(size, CV_8U, 2, 0, 20), image, {3, 3}, 0);
    return image;
}

auto as_set(const std::vector<cv::KeyPoint>& keypoints) {
    std::set<std::array<float, 5>> all;
    for (const cv::KeyPoint& own : keypoints)
        all.insert({own.pt.x, own.pt.y, own.response, own.size, own.angle});
    return all;
}

TEST_P(Features, FastIsTheCpus) {
    const cv::Mat image = tiled_floor({90, 70});
    const cv::Mat mask = random_mat(image.size(), CV_8U, 3) > 60;
    for (const auto& [threshold, suppresses] : {std::pair{15, true}, {0, true}, {30, false}}) {
        std::array<std::vector<cv::KeyPoint>, 2> found;
        const cv::Ptr<cv::Feature2D> ours = cuda::FastFeatureDetector::create(threshold, suppresses);
        ours->detect(upload_view(image), found[0], GpuMat(mask));
        cv::FastFeatureDetector::create(threshold, suppresses)->detect(image, found[1], mask);
        EXPECT_GT(found[1].size(), 20);
        EXPECT_EQ(as_set(found[0]), as_set(found[1]));
    }
    GpuMat packed;
    cuda::Stream stream;
    const auto detector = cuda::FastFeatureDetector::create(10, true, cv::FastFeatureDetector::TYPE_9_16, 7);
    detector->detectAsync(image, packed, cv::noArray(), stream);
    EXPECT_EQ(packed.size(), cv::Size(7, cuda::FastFeatureDetector::ROWS_COUNT));
    detector->detectAsync(image * 0, packed);
    EXPECT_TRUE(packed.empty());
    EXPECT_CV_ERROR(detector->computeAsync(image, packed, packed), "no descriptors");
    EXPECT_CV_ERROR(cuda::FastFeatureDetector::create(10, true, 0), "TYPE_9_16");
}

TEST_P(Features, OrbMatchesTheCpus) {
    const cv::Mat image = tiled_floor({160, 130});
    std::array<std::vector<cv::KeyPoint>, 2> found;
    std::array<cv::Mat, 2> descriptors;
    const auto ours = cuda::ORB::create(60, 1.2F, 3, 31, 0, 2, cv::ORB::HARRIS_SCORE, 31, 20, true);
    ours->detectAndCompute(upload_view(image), cv::noArray(), found[0], descriptors[0]);
    cv::ORB::create(60, 1.2F, 3)->detectAndCompute(image, cv::noArray(), found[1], descriptors[1]);
    ASSERT_EQ(found[0].size(), 60);
    std::vector<cv::DMatch> matches;
    cv::BFMatcher(ours->defaultNorm()).match(descriptors[0], descriptors[1], matches);
    const auto is_the_same = [&](const cv::DMatch& match) {
        const cv::KeyPoint& own = found[0][match.queryIdx];
        const cv::KeyPoint& theirs = found[1][match.trainIdx];
        return cv::norm(own.pt - theirs.pt) < 0.01 && own.octave == theirs.octave &&
               std::abs(own.size - theirs.size) < 0.01 && std::abs(own.angle - theirs.angle) < 1 &&
               std::abs(own.response / theirs.response - 1) < 0.02 && match.distance <= 8;
    };
    // The resizes round differently, which moves a few corners.
    EXPECT_GE(std::count_if(matches.begin(), matches.end(), is_the_same), 54);

    ours->setNLevels(1);
    GpuMat of_theirs;
    ours->compute(image, found[1], of_theirs);
    EXPECT_LT(cv::norm(cv::Mat(of_theirs), descriptors[1], cv::NORM_HAMMING), 2 * 60);
}

TEST_P(Features, OrbKeepsToTheLevelsThatFit) {
    const cv::Mat image = tiled_floor({100, 100});
    const auto orb = cuda::ORB::create();
    std::array<GpuMat, 3> results;
    cuda::Stream stream;
    orb->detectAndComputeAsync(image, cv::noArray(), results[0], results[1], false, stream);
    orb->computeAsync(image, results[0], results[2], stream);
    stream.waitForCompletion();
    std::vector<cv::KeyPoint> keypoints;
    orb->convert(results[0], keypoints);
    EXPECT_GT(keypoints.size(), 10);
    EXPECT_EQ(results[1].size(), cv::Size(orb->descriptorSize(), results[0].cols));
    EXPECT_TRUE(near(results[2], cv::Mat(results[1])));
    for (const cv::KeyPoint& own : keypoints) EXPECT_TRUE(own.octave <= 2 && own.pt.inside({31, 31, 38, 38}));
    orb->detectAndComputeAsync(image, cv::Mat::zeros(100, 100, CV_8U), results[0], results[1]);
    EXPECT_TRUE(results[0].empty() && results[1].empty());
}

using Lists = std::vector<std::vector<cv::DMatch>>;

/// Sorted, as the CPU leaves equals in any order.
auto as_numbers(const Lists& lists) {
    std::vector<std::set<std::tuple<float, int, int, int>>> all(lists.size());
    for (std::size_t i = 0; i < lists.size(); ++i) {
        EXPECT_TRUE(std::is_sorted(lists[i].begin(), lists[i].end()));
        for (const cv::DMatch& own : lists[i])
            all[i].emplace(own.distance, own.queryIdx, own.imgIdx, own.trainIdx);
    }
    return all;
}

TEST_P(Features, MatchesAreTheCpus) {
    for (const auto& [norm, radius] :
         {std::pair{cv::NORM_HAMMING, 128.0F}, {cv::NORM_HAMMING2, 90.0F}, {cv::NORM_L1, 2600.0F}}) {
        const cv::Mat queries = random_mat({32, 9}, CV_8U, 1);
        const std::vector images{random_mat({32, 90}, CV_8U, 2), random_mat({32, 50}, CV_8U, 3)};
        std::vector<cv::Mat> masks{random_mat({90, 9}, CV_8U, 4) > 30, random_mat({50, 9}, CV_8U, 5) > 30};
        for (cv::Mat& mask : masks) mask.row(4) = 0;
        const auto ours = cuda::DescriptorMatcher::createBFMatcher(norm);
        cv::BFMatcher theirs(norm);
        std::array<Lists, 2> lists;
        const auto are_alike = [&] {
            return !lists[1].empty() && as_numbers(lists[0]) == as_numbers(lists[1]);
        };
        for (const int k : {1, 2, 5, 200}) {
            ours->knnMatch(upload_view(queries), GpuMat(images[0]), lists[0], k, masks[0], k == 2);
            lists[1].clear();
            theirs.knnMatch(queries, images[0], lists[1], k, masks[0], k == 2);
            EXPECT_TRUE(are_alike()) << norm << ' ' << k;
        }
        ours->radiusMatch(queries, images[0], lists[0], radius);
        lists[1].clear();
        theirs.radiusMatch(queries, images[0], lists[1], radius);
        EXPECT_TRUE(are_alike()) << norm;

        ours->add({GpuMat(images[0]), GpuMat(images[1])});
        theirs.add(images);
        const std::vector on_device{GpuMat(masks[0]), GpuMat(masks[1])};
        GpuMat packed;
        cuda::Stream stream;
        ours->matchAsync(queries, packed, on_device, stream);
        stream.waitForCompletion();
        EXPECT_EQ(packed.size(), cv::Size(9, 3));
        lists.fill(Lists(1));
        ours->matchConvert(packed, lists[0][0]);
        theirs.match(queries, lists[1][0], masks);
        for (Lists& each : lists) std::sort(each[0].begin(), each[0].end());
        EXPECT_TRUE(are_alike()) << norm;
        ours->radiusMatch(queries, lists[0], radius);
        lists[1].clear();
        theirs.radiusMatch(queries, lists[1], radius);
        EXPECT_TRUE(are_alike()) << norm;
    }
}

TEST_P(Features, MatchersTakeNothingAndRefuseMisfits) {
    const auto matcher = cuda::DescriptorMatcher::createBFMatcher();
    const cv::Mat rows = random_mat({8, 3}, CV_32F, 1);
    std::vector<cv::DMatch> matches(1);
    matcher->match(rows, matches);
    EXPECT_TRUE(matcher->empty() && matches.empty());
    matcher->match(GpuMat(), rows, matches);
    EXPECT_TRUE(matches.empty());
    matcher->add({GpuMat(), GpuMat(rows)});
    matcher->match(rows.row(2), matches);
    EXPECT_EQ(as_numbers({matches}), as_numbers({{cv::DMatch(0, 2, 1, 0)}}));
    matcher->add({GpuMat(rows.colRange(0, 5))});
    EXPECT_CV_ERROR(matcher->match(rows, matches), "the rows differ");
    EXPECT_CV_ERROR(matcher->matchConvert(rows.row(0), matches), "not a matcher's results");
    EXPECT_CV_ERROR(cuda::DescriptorMatcher::createBFMatcher(cv::NORM_INF), "the norm must be");
}

}  // namespace
}  // namespace adapter_test
