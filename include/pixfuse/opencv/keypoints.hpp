#pragma once

#include <pixfuse/opencv/detail/settling.hpp>

#if __has_include(<opencv2/features2d.hpp>)
#include <opencv2/features2d.hpp>
#endif

// Detectors of keypoints, for 8UC1 images. Each call waits for their number, and where there are none its
// outputs are empty. One detector may serve several streams and threads at once.
//
// The methods override OpenCV's only where that has its module.
// NOLINTBEGIN(modernize-use-override)
namespace pixfuse::opencv {
namespace detail {

#if __has_include(<opencv2/features2d.hpp>)
using FeatureBase = cv::Feature2D;
#else
using FeatureBase = cv::Algorithm;
#endif

/// As feature_rules.hpp has them for ORB.
inline cv::Mat packed_keypoints(const std::vector<cv::KeyPoint>& keypoints) {
    cv::Mat packed(6, static_cast<int>(keypoints.size()), CV_32F);
    for (int i = 0; i < packed.cols; ++i) {
        const cv::KeyPoint& own = keypoints[i];
        int row = 0;
        for (const float value :
             {own.pt.x, own.pt.y, own.response, own.angle, static_cast<float>(own.octave), own.size})
            packed.at<float>(row++, i) = value;
    }
    return packed;
}

}  // namespace detail

class Feature2DAsync : public detail::FeatureBase {
public:
#if __has_include(<opencv2/features2d.hpp>)
    using Feature2D::compute;
    using Feature2D::detect;
#endif

    /// Provided keypoints are read, and stay as they are.
    virtual void detectAndComputeAsync(cv::InputArray image, cv::InputArray mask, cv::OutputArray keypoints,
                                       cv::OutputArray descriptors, bool useProvidedKeypoints = false,
                                       Stream& stream = Stream::Null()) = 0;
    virtual void detectAsync(cv::InputArray image, cv::OutputArray keypoints,
                             cv::InputArray mask = cv::noArray(), Stream& stream = Stream::Null()) {
        detectAndComputeAsync(image, mask, keypoints, cv::noArray(), false, stream);
    }
    virtual void computeAsync(cv::InputArray image, cv::OutputArray keypoints, cv::OutputArray descriptors,
                              Stream& stream = Stream::Null()) {
        detectAndComputeAsync(image, cv::noArray(), keypoints, descriptors, true, stream);
    }

    /// Unpacks what the calls above give.
    virtual void convert(cv::InputArray gpu_keypoints, std::vector<cv::KeyPoint>& keypoints) {
        const cv::Mat packed = detail::on_host(gpu_keypoints);
        if (!packed.empty() && (packed.type() != CV_32FC1 || (packed.rows != 2 && packed.rows != 6)))
            detail::refuse("keypoints are 2 or 6 rows of 32FC1");
        keypoints.clear();
        for (int i = 0; !packed.empty() && i < packed.cols; ++i) {
            const auto row = [&](int index) { return packed.at<float>(index, i); };
            if (packed.rows == 2) {
                keypoints.emplace_back(cv::Point2f(packed.at<cv::Point_<short>>(0, i)), 7.0F, -1.0F, row(1));
            } else {
                keypoints.emplace_back(row(0), row(1), row(5), row(3), row(2), static_cast<int>(row(4)));
            }
        }
    }

    virtual void detectAndCompute(cv::InputArray image, cv::InputArray mask,
                                  std::vector<cv::KeyPoint>& keypoints, cv::OutputArray descriptors,
                                  bool useProvidedKeypoints = false) {
        cv::Mat packed = useProvidedKeypoints ? detail::packed_keypoints(keypoints) : cv::Mat();
        detectAndComputeAsync(image, mask, packed, descriptors, useProvidedKeypoints);
        if (!useProvidedKeypoints) convert(packed, keypoints);
    }
    virtual void detect(cv::InputArray image, std::vector<cv::KeyPoint>& keypoints,
                        cv::InputArray mask = cv::noArray()) {
        detectAndCompute(image, mask, keypoints, cv::noArray());
    }
    virtual void compute(cv::InputArray image, std::vector<cv::KeyPoint>& keypoints,
                         cv::OutputArray descriptors) {
        detectAndCompute(image, cv::noArray(), keypoints, descriptors, true);
    }
};

/// Its corners are those of OpenCV's FAST, and the strongest come first.
/// @bound_by_hand
class FastFeatureDetector : public detail::Stateful<rules::Fast, Feature2DAsync> {
public:
    using Stateful::Stateful;

    static constexpr int LOCATION_ROW = 0, RESPONSE_ROW = 1, ROWS_COUNT = 2, FEATURE_SIZE = 7;
    static constexpr int TYPE_9_16 = 2;

    /// The only type is 2, TYPE_9_16.
    static cv::Ptr<FastFeatureDetector> create(int threshold = 10, bool nonmaxSuppression = true,
                                               int type = 2, int max_npoints = 5000) {
        return detail::create<FastFeatureDetector>(rules::make_fast, threshold, nonmaxSuppression, type,
                                                   max_npoints);
    }

    void detectAndComputeAsync(cv::InputArray image, cv::InputArray mask, cv::OutputArray keypoints,
                               cv::OutputArray descriptors, bool useProvidedKeypoints = false,
                               Stream& stream = Stream::Null()) override {
        detail::settle(stream, {keypoints}, [&] {
            return rules::detect_fast(state(), detail::image(image), detail::image(mask),
                                      useProvidedKeypoints || descriptors.needed());
        });
    }

    virtual void setThreshold(int threshold) {
        detail::ask(rules::set<&rules::Fast::threshold>, state(), threshold);
    }
    virtual int getThreshold() const { return detail::ask(rules::get<&rules::Fast::threshold>, state()); }
    virtual void setNonmaxSuppression(bool nonmaxSuppression) {
        detail::ask(rules::set<&rules::Fast::peaks_only>, state(), nonmaxSuppression);
    }
    virtual bool getNonmaxSuppression() const {
        return detail::ask(rules::get<&rules::Fast::peaks_only>, state());
    }
    virtual void setMaxNumPoints(int maxNumPoints) {
        detail::ask(rules::set<&rules::Fast::capacity>, state(), maxNumPoints);
    }
    virtual int getMaxNumPoints() const { return detail::ask(rules::get<&rules::Fast::capacity>, state()); }
};

/// With blurForDescriptor, its descriptors can be matched against those of OpenCV's ORB.
/// @bound_by_hand
class ORB : public detail::Stateful<rules::Orb, Feature2DAsync> {
public:
    using Stateful::Stateful;

    static constexpr int X_ROW = 0, Y_ROW = 1, RESPONSE_ROW = 2, ANGLE_ROW = 3, OCTAVE_ROW = 4, SIZE_ROW = 5,
                         ROWS_COUNT = 6;
    static constexpr int HARRIS_SCORE = 0, FAST_SCORE = 1;

    /// A scoreType of 0 is HARRIS_SCORE, and 1 is FAST_SCORE.
    static cv::Ptr<ORB> create(int nfeatures = 500, float scaleFactor = 1.2F, int nlevels = 8,
                               int edgeThreshold = 31, int firstLevel = 0, int WTA_K = 2, int scoreType = 0,
                               int patchSize = 31, int fastThreshold = 20, bool blurForDescriptor = false) {
        return detail::create<ORB>(rules::make_orb, nfeatures, scaleFactor, nlevels, edgeThreshold,
                                   firstLevel, WTA_K, scoreType, patchSize, fastThreshold, blurForDescriptor);
    }

    virtual void detectAndComputeAsync(cv::InputArray image, cv::InputArray mask, cv::OutputArray keypoints,
                                       cv::OutputArray descriptors, bool useProvidedKeypoints = false,
                                       Stream& stream = Stream::Null()) {
        if (useProvidedKeypoints) {
            detail::settle(stream, {descriptors}, [&] {
                return rules::describe_orb(state(), detail::image(image), detail::image(keypoints));
            });
        } else {
            detail::settle(stream, {keypoints, descriptors}, [&] {
                return rules::detect_orb(state(), detail::image(image), detail::image(mask),
                                         descriptors.needed());
            });
        }
    }

    virtual int descriptorSize() const { return 32; }
    virtual int descriptorType() const { return CV_8U; }
    virtual int defaultNorm() const { return getWTA_K() == 2 ? cv::NORM_HAMMING : cv::NORM_HAMMING2; }

    virtual void setMaxFeatures(int maxFeatures) {
        detail::ask(rules::set<&rules::Orb::capacity>, state(), maxFeatures);
    }
    virtual int getMaxFeatures() const { return detail::ask(rules::get<&rules::Orb::capacity>, state()); }
    virtual void setScaleFactor(double scaleFactor) {
        detail::ask(rules::set<&rules::Orb::shrink>, state(), scaleFactor);
    }
    virtual double getScaleFactor() const { return detail::ask(rules::get<&rules::Orb::shrink>, state()); }
    virtual void setNLevels(int nlevels) { detail::ask(rules::set<&rules::Orb::levels>, state(), nlevels); }
    virtual int getNLevels() const { return detail::ask(rules::get<&rules::Orb::levels>, state()); }
    virtual void setEdgeThreshold(int edgeThreshold) {
        detail::ask(rules::set<&rules::Orb::margin>, state(), edgeThreshold);
    }
    virtual int getEdgeThreshold() const { return detail::ask(rules::get<&rules::Orb::margin>, state()); }
    virtual void setFirstLevel(int firstLevel) {
        detail::ask(rules::set<&rules::Orb::first_level>, state(), firstLevel);
    }
    virtual int getFirstLevel() const { return detail::ask(rules::get<&rules::Orb::first_level>, state()); }
    virtual void setWTA_K(int wta_k) { detail::ask(rules::set<&rules::Orb::tuple>, state(), wta_k); }
    virtual int getWTA_K() const { return detail::ask(rules::get<&rules::Orb::tuple>, state()); }
    virtual void setScoreType(int scoreType) {
        detail::ask(rules::set<&rules::Orb::score_type>, state(), scoreType);
    }
    virtual int getScoreType() const { return detail::ask(rules::get<&rules::Orb::score_type>, state()); }
    virtual void setPatchSize(int patchSize) {
        detail::ask(rules::set<&rules::Orb::patch>, state(), patchSize);
    }
    virtual int getPatchSize() const { return detail::ask(rules::get<&rules::Orb::patch>, state()); }
    virtual void setFastThreshold(int fastThreshold) {
        detail::ask(rules::set<&rules::Orb::threshold>, state(), fastThreshold);
    }
    virtual int getFastThreshold() const { return detail::ask(rules::get<&rules::Orb::threshold>, state()); }
    virtual void setBlurForDescriptor(bool blurForDescriptor) {
        detail::ask(rules::set<&rules::Orb::blur>, state(), blurForDescriptor);
    }
    virtual bool getBlurForDescriptor() const { return detail::ask(rules::get<&rules::Orb::blur>, state()); }
};

}  // namespace pixfuse::opencv
// NOLINTEND(modernize-use-override)
