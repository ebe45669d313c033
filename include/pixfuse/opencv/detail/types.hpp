#pragma once

#include <opencv2/core.hpp>
#include <opencv2/core/cuda.hpp>
#include <pixfuse/error.hpp>
#include <pixfuse/opencv/detail/platform.hpp>
#include <pixfuse/opencv/detail/queue.hpp>

// Not for users: it may change in any release. OpenCV's small types and errors, to and from ours.
namespace pixfuse::opencv::detail {

[[noreturn]] inline void refuse(const std::string& message, cv::Error::Code code = cv::Error::StsAssert) {
    cv::error(code, message, "pixfuse", __FILE__, __LINE__);
}

/// Calls `function`, and throws its errors as cv::Exception.
template <class Function>
decltype(auto) guarded(Function&& function) {
    try {
        return function();
    } catch (const ArgumentError& error) {
        refuse(error.what());
    } catch (const Error& error) {
        refuse(error.what(), cv::Error::GpuApiCallError);
    }
}

// Only through OpenCV's macros, as version 5 has another encoding, and more depths.
inline Type type_of(int code) {
    if (CV_MAT_DEPTH(code) > CV_16F)
        refuse("pixfuse has no depth like that of " + cv::typeToString(code),
               cv::Error::StsUnsupportedFormat);
    return {static_cast<Depth>(CV_MAT_DEPTH(code)), CV_MAT_CN(code)};
}

inline int code_of(Type type) {
    if (type.channels > CV_CN_MAX) refuse("this OpenCV has no type " + to_string(type));
    return CV_MAKETYPE(static_cast<int>(type.depth), type.channels);
}

/// A `dtype` argument. Without one, an output of a fixed type, such as a Mat_, decides.
inline std::optional<Depth> depth_of(int dtype, cv::OutputArray dst) {
    if (dtype >= 0) return type_of(dtype).depth;
    if (dst.fixedType()) return type_of(dst.type()).depth;
    return {};
}

inline Size size_of(cv::Size size) noexcept {
    return {size.width, size.height};
}

inline Scalar scalar_of(const cv::Scalar& values) {
    return {values[0], values[1], values[2], values[3]};
}

/// `count` channels, from `first` on.
inline cv::Scalar to_cv(const Scalar& values, int first, int count) {
    if (count > 4)
        refuse("a Scalar holds 4 channels, not " + std::to_string(count) + "; use the stream form");
    cv::Scalar result;
    for (int c = 0; c < count; ++c) result[c] = values[first + c];
    return result;
}

}  // namespace pixfuse::opencv::detail
