#pragma once

#include <pixfuse/opencv/detail/entry.hpp>

// Finding and measuring objects, with the results of OpenCV's CPU functions.
namespace pixfuse::opencv {

/// It has every method for every depth.
class TemplateMatching : public detail::Stateful<rules::Matching> {
public:
    using Stateful::Stateful;

    /// As OpenCV's matchTemplate.
    virtual void match(cv::InputArray image, cv::InputArray templ, cv::OutputArray result,
                       Stream& stream = Stream::Null()) {
        detail::apply(stream, result, rules::match, state(), image, templ);
    }
};

/// The block size has no effect.
inline cv::Ptr<TemplateMatching> createTemplateMatching(int srcType, int method,
                                                        cv::Size user_block_size = {}) {
    return detail::create<TemplateMatching>(rules::make_matching, srcType, method, user_block_size);
}

enum ConnectedComponentsAlgorithmsTypes {
    CCL_DEFAULT = -1,
    CCL_BKE = 0,
};

/// 32S labels from 1 on, as OpenCV's CPU function gives them. The connectivity is 4 or 8.
inline void connectedComponents(cv::InputArray image, cv::OutputArray labels, int connectivity = 8,
                                int ltype = CV_32S) {
    detail::apply(Stream::Null(), labels, rules::components, image, connectivity, ltype);
}
inline void connectedComponents(cv::InputArray image, cv::OutputArray labels, int connectivity, int ltype,
                                ConnectedComponentsAlgorithmsTypes /*ccltype*/) {
    opencv::connectedComponents(image, labels, connectivity, ltype);
}

enum MomentsOrder {
    FIRST_ORDER_MOMENTS = 1,
    SECOND_ORDER_MOMENTS = 2,
    THIRD_ORDER_MOMENTS = 3,
};

inline int numMoments(MomentsOrder order) {
    return (order + 1) * (order + 2) / 2;
}

/// One row of 32F or 64F: m00, m10, m01; m20, m11, m02; m30, m21, m12, m03.
inline void spatialMoments(cv::InputArray src, cv::OutputArray moments, bool binaryImage = false,
                           MomentsOrder order = THIRD_ORDER_MOMENTS, int momentsType = CV_64F,
                           const Stream& stream = Stream::Null()) {
    detail::apply(stream, moments, rules::spatial_moments, src, binaryImage, order, momentsType);
}

/// Those of higher orders count as 0. cv::Moments needs OpenCV's imgproc.
inline cv::Moments convertSpatialMoments(const cv::Mat& spatialMoments, MomentsOrder order, int momentsType) {
    const auto count = static_cast<std::size_t>(numMoments(order));
    std::array<double, 10> m{};
    if (spatialMoments.type() != momentsType || count > std::min(spatialMoments.total(), m.size()))
        detail::refuse("convertSpatialMoments: the moments are too few, or not of that type");
    const Matrix given = detail::matrix_of(spatialMoments);
    std::copy_n(given.values().begin(), count, m.begin());
    return {m[0], m[1], m[2], m[3], m[4], m[5], m[6], m[7], m[8], m[9]};
}

inline cv::Moments moments(cv::InputArray src, bool binaryImage = false,
                           MomentsOrder order = THIRD_ORDER_MOMENTS, int momentsType = CV_64F) {
    cv::Mat spatial;
    opencv::spatialMoments(src, spatial, binaryImage, order, momentsType);
    return convertSpatialMoments(spatial, order, momentsType);
}

}  // namespace pixfuse::opencv
