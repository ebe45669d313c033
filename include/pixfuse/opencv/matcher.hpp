#pragma once

#include <pixfuse/opencv/detail/settling.hpp>

#include <cstring>

// Matching descriptors by comparing all pairs, with the results of OpenCV's BFMatcher.
namespace pixfuse::opencv {
namespace detail {

inline std::vector<Mat> images(const std::vector<GpuMat>& list) {
    std::vector<Mat> all;
    all.reserve(list.size());
    for (const GpuMat& each : list) all.push_back(image(each));
    return all;
}

/// From the planes of feature_rules.hpp, a list for each query. `compact` leaves out the empty ones.
inline std::vector<std::vector<cv::DMatch>> unpacked_matches(const cv::Mat& packed, bool compact) {
    if (packed.empty()) return {};
    const bool is_in_rows =
        (packed.type() == CV_32SC1 || packed.type() == CV_32SC2) && (packed.rows == 2 || packed.rows == 3);
    if (!is_in_rows && (packed.type() != CV_32FC1 || packed.rows % 3 != 0))
        refuse("these are not a matcher's results");
    const int planes = is_in_rows ? packed.rows : 3;
    const int queries = is_in_rows ? packed.cols : packed.rows / 3;
    const int count = is_in_rows ? packed.channels() : packed.cols;
    std::vector<std::vector<cv::DMatch>> lists;
    for (int query = 0; query < queries; ++query) {
        std::vector<cv::DMatch> list;
        for (int i = 0; i < count; ++i) {
            const auto read = [&](int plane, auto& value) {
                std::memcpy(
                    &value,
                    (is_in_rows ? packed.ptr<int>(plane, query) : packed.ptr<int>(plane * queries + query)) +
                        i,
                    sizeof(value));
            };
            cv::DMatch match(query, 0, 0, 0);
            read(0, match.trainIdx);
            if (planes == 3) read(1, match.imgIdx);
            read(planes - 1, match.distance);
            if (match.trainIdx >= 0) list.push_back(match);
        }
        if (!compact || !list.empty()) lists.push_back(std::move(list));
    }
    return lists;
}

}  // namespace detail

/// Matches are by query, and the nearest first. Without trainDescriptors, those that were added are searched.
/// Of the calls with a stream, only radiusMatchAsync waits.
/// @bound_by_hand
class DescriptorMatcher : public detail::Stateful<rules::Matcher> {
public:
    using Stateful::Stateful;

    /// The norm is L1, L2, L2SQR, HAMMING or HAMMING2.
    static cv::Ptr<DescriptorMatcher> createBFMatcher(int normType = cv::NORM_L2) {
        return detail::create<DescriptorMatcher>(rules::make_matcher, normType);
    }

    virtual bool isMaskSupported() const { return true; }
    virtual void add(const std::vector<GpuMat>& descriptors) {
        collection_.insert(collection_.end(), descriptors.begin(), descriptors.end());
    }
    virtual const std::vector<GpuMat>& getTrainDescriptors() const { return collection_; }
    void clear() override { collection_.clear(); }
    bool empty() const override { return collection_.empty(); }
    /// Comparing all pairs needs no training.
    virtual void train() {}

    virtual void matchAsync(cv::InputArray queryDescriptors, cv::InputArray trainDescriptors,
                            cv::OutputArray matches, cv::InputArray mask = cv::noArray(),
                            Stream& stream = Stream::Null()) {
        knnMatchAsync(queryDescriptors, trainDescriptors, matches, 1, mask, stream);
    }
    virtual void matchAsync(cv::InputArray queryDescriptors, cv::OutputArray matches,
                            const std::vector<GpuMat>& masks = {}, Stream& stream = Stream::Null()) {
        knnMatchAsync(queryDescriptors, matches, 1, masks, stream);
    }
    virtual void matchConvert(cv::InputArray gpu_matches, std::vector<cv::DMatch>& matches) {
        const auto lists = detail::unpacked_matches(detail::on_host(gpu_matches), true);
        matches.clear();
        for (const std::vector<cv::DMatch>& list : lists) matches.push_back(list[0]);
    }
    virtual void match(cv::InputArray queryDescriptors, cv::InputArray trainDescriptors,
                       std::vector<cv::DMatch>& matches, cv::InputArray mask = cv::noArray()) {
        cv::Mat packed;
        matchAsync(queryDescriptors, trainDescriptors, packed, mask);
        matchConvert(packed, matches);
    }
    virtual void match(cv::InputArray queryDescriptors, std::vector<cv::DMatch>& matches,
                       const std::vector<GpuMat>& masks = {}) {
        cv::Mat packed;
        matchAsync(queryDescriptors, packed, masks);
        matchConvert(packed, matches);
    }

    virtual void knnMatchAsync(cv::InputArray queryDescriptors, cv::InputArray trainDescriptors,
                               cv::OutputArray matches, int k, cv::InputArray mask = cv::noArray(),
                               Stream& stream = Stream::Null()) {
        detail::settle(stream, {matches}, [&] {
            return rules::match_nearest(state(), detail::image(queryDescriptors),
                                        {detail::image(trainDescriptors)}, {detail::image(mask)}, false, k);
        });
    }
    virtual void knnMatchAsync(cv::InputArray queryDescriptors, cv::OutputArray matches, int k,
                               const std::vector<GpuMat>& masks = {}, Stream& stream = Stream::Null()) {
        detail::settle(stream, {matches}, [&] {
            return rules::match_nearest(state(), detail::image(queryDescriptors), detail::images(collection_),
                                        detail::images(masks), true, k);
        });
    }
    virtual void knnMatchConvert(cv::InputArray gpu_matches, std::vector<std::vector<cv::DMatch>>& matches,
                                 bool compactResult = false) {
        matches = detail::unpacked_matches(detail::on_host(gpu_matches), compactResult);
    }
    virtual void knnMatch(cv::InputArray queryDescriptors, cv::InputArray trainDescriptors,
                          std::vector<std::vector<cv::DMatch>>& matches, int k,
                          cv::InputArray mask = cv::noArray(), bool compactResult = false) {
        cv::Mat packed;
        knnMatchAsync(queryDescriptors, trainDescriptors, packed, k, mask);
        knnMatchConvert(packed, matches, compactResult);
    }
    virtual void knnMatch(cv::InputArray queryDescriptors, std::vector<std::vector<cv::DMatch>>& matches,
                          int k, const std::vector<GpuMat>& masks = {}, bool compactResult = false) {
        cv::Mat packed;
        knnMatchAsync(queryDescriptors, packed, k, masks);
        knnMatchConvert(packed, matches, compactResult);
    }

    virtual void radiusMatchAsync(cv::InputArray queryDescriptors, cv::InputArray trainDescriptors,
                                  cv::OutputArray matches, float maxDistance,
                                  cv::InputArray mask = cv::noArray(), Stream& stream = Stream::Null()) {
        detail::settle(stream, {matches}, [&] {
            return rules::match_within(state(), detail::image(queryDescriptors),
                                       {detail::image(trainDescriptors)}, {detail::image(mask)}, maxDistance);
        });
    }
    virtual void radiusMatchAsync(cv::InputArray queryDescriptors, cv::OutputArray matches, float maxDistance,
                                  const std::vector<GpuMat>& masks = {}, Stream& stream = Stream::Null()) {
        detail::settle(stream, {matches}, [&] {
            return rules::match_within(state(), detail::image(queryDescriptors), detail::images(collection_),
                                       detail::images(masks), maxDistance);
        });
    }
    virtual void radiusMatchConvert(cv::InputArray gpu_matches, std::vector<std::vector<cv::DMatch>>& matches,
                                    bool compactResult = false) {
        matches = detail::unpacked_matches(detail::on_host(gpu_matches), compactResult);
    }
    virtual void radiusMatch(cv::InputArray queryDescriptors, cv::InputArray trainDescriptors,
                             std::vector<std::vector<cv::DMatch>>& matches, float maxDistance,
                             cv::InputArray mask = cv::noArray(), bool compactResult = false) {
        cv::Mat packed;
        radiusMatchAsync(queryDescriptors, trainDescriptors, packed, maxDistance, mask);
        radiusMatchConvert(packed, matches, compactResult);
    }
    virtual void radiusMatch(cv::InputArray queryDescriptors, std::vector<std::vector<cv::DMatch>>& matches,
                             float maxDistance, const std::vector<GpuMat>& masks = {},
                             bool compactResult = false) {
        cv::Mat packed;
        radiusMatchAsync(queryDescriptors, packed, maxDistance, masks);
        radiusMatchConvert(packed, matches, compactResult);
    }

private:
    std::vector<GpuMat> collection_;
};

}  // namespace pixfuse::opencv
