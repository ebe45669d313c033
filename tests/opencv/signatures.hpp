#pragma once

#include "opencv/support.hpp"

namespace adapter_test {

/// One call of the adapter, and how CPU OpenCV gives the same result.
struct Signature {
    using Ours = void (*)(const GpuMat& a, const GpuMat& b, const GpuMat& mask, GpuMat& dst, GpuMat& dst2,
                          cuda::Stream& s);
    using Theirs = void (*)(const cv::Mat& a, const cv::Mat& b, const cv::Mat& mask, cv::Mat& dst,
                            cv::Mat& dst2);

    const char* name;
    std::vector<int> types;
    double integer_tolerance;
    double float_tolerance;
    Ours ours;
    Theirs theirs;
    double low = 0;  ///< Of the inputs.
    double high = 255;
};

std::vector<Signature> elementwise_signatures();
std::vector<Signature> other_signatures();

#define UNUSED [[maybe_unused]]
#define OURS(...)                                                                                     \
    [](UNUSED const GpuMat& a, UNUSED const GpuMat& b, UNUSED const GpuMat& mask, UNUSED GpuMat& dst, \
       UNUSED GpuMat& dst2, UNUSED cuda::Stream& s) { __VA_ARGS__; }
#define THEIRS(...)                                                                                       \
    [](UNUSED const cv::Mat& a, UNUSED const cv::Mat& b, UNUSED const cv::Mat& mask, UNUSED cv::Mat& dst, \
       UNUSED cv::Mat& dst2) { __VA_ARGS__; }
/// The same call on both sides, with the defaults, or with a stream at the end.
#define SAME(call) OURS(cuda::call), THEIRS(cv::call)
#define STREAMED(function, ...) OURS(cuda::function(__VA_ARGS__, s)), THEIRS(cv::function(__VA_ARGS__))

inline const std::vector<int> every_depth{CV_8UC1, CV_8SC2, CV_16UC3, CV_16SC4, CV_32SC1, CV_32FC3, CV_64FC1};
inline const std::vector<int> planes{CV_8UC1, CV_8SC1, CV_16UC1, CV_16SC1, CV_32SC1, CV_32FC1, CV_64FC1};
inline const std::vector<int> usual{CV_8UC3, CV_32FC1};

inline cv::Mat as(const cv::Mat& x, int depth) {
    cv::Mat converted;
    x.convertTo(converted, depth);
    return converted;
}

inline cv::Mat plane(const cv::Mat& x, int channel) {
    cv::Mat picked;
    cv::extractChannel(x, picked, channel);
    return picked;
}

inline cv::Mat merged(const std::vector<cv::Mat>& parts) {
    cv::Mat whole;
    cv::merge(parts, whole);
    return whole;
}

/// `function(value, channel)` of each element, in the image's depth.
inline cv::Mat mapped(const cv::Mat& x, const std::function<double(double, int)>& function) {
    cv::Mat values = as(x, CV_64F);
    const int channels = x.channels();
    for (int i = 0; i < static_cast<int>(x.total()) * channels; ++i)
        values.ptr<double>()[i] = function(values.ptr<double>()[i], i % channels);
    return as(values, x.depth());
}

}  // namespace adapter_test
