#pragma once

#include <pixfuse/arithmetic.hpp>
#include <pixfuse/opencv/detail/entry.hpp>

// Either operand may be a scalar: a plain number serves every channel, and a Scalar has one for each. Only
// the depth of `dtype` counts. Under a mask a reused output keeps its other pixels, and a new one is zeroed.
namespace pixfuse::opencv {

/// src1 + src2
inline void add(cv::InputArray src1, cv::InputArray src2, cv::OutputArray dst,
                cv::InputArray mask = cv::noArray(), int dtype = -1, const Stream& stream = Stream::Null()) {
    detail::apply(stream, dst, rules::binary, src1, src2, mask, 1, dtype, rules::Binary::add);
}
/// As add(), but a single number is for the first channel only.
inline void addWithScalar(cv::InputArray src1, const cv::Scalar& src2, cv::OutputArray dst,
                          cv::InputArray mask = cv::noArray(), int dtype = -1,
                          const Stream& stream = Stream::Null()) {
    detail::apply(stream, dst, rules::binary, src1, src2, mask, 1, dtype, rules::Binary::add);
}

/// src1 - src2
inline void subtract(cv::InputArray src1, cv::InputArray src2, cv::OutputArray dst,
                     cv::InputArray mask = cv::noArray(), int dtype = -1,
                     const Stream& stream = Stream::Null()) {
    detail::apply(stream, dst, rules::binary, src1, src2, mask, 1, dtype, rules::Binary::subtract);
}
/// As subtract(), but a single number is for the first channel only.
inline void subtractWithScalar(cv::InputArray src1, const cv::Scalar& src2, cv::OutputArray dst,
                               cv::InputArray mask = cv::noArray(), int dtype = -1,
                               const Stream& stream = Stream::Null()) {
    detail::apply(stream, dst, rules::binary, src1, src2, mask, 1, dtype, rules::Binary::subtract);
}

/// src1 * src2 * scale
inline void multiply(cv::InputArray src1, cv::InputArray src2, cv::OutputArray dst, double scale = 1,
                     int dtype = -1, const Stream& stream = Stream::Null()) {
    detail::apply(stream, dst, rules::binary, src1, src2, rules::no_mask, scale, dtype,
                  rules::Binary::multiply);
}
/// As multiply(), but a single number is for the first channel only.
inline void multiplyWithScalar(cv::InputArray src1, const cv::Scalar& src2, cv::OutputArray dst,
                               double scale = 1, int dtype = -1, const Stream& stream = Stream::Null()) {
    detail::apply(stream, dst, rules::binary, src1, src2, rules::no_mask, scale, dtype,
                  rules::Binary::multiply);
}

/// src1 * scale / src2. Where the divisor is 0 the result is 0, for floats too.
inline void divide(cv::InputArray src1, cv::InputArray src2, cv::OutputArray dst, double scale = 1,
                   int dtype = -1, const Stream& stream = Stream::Null()) {
    detail::apply(stream, dst, rules::binary, src1, src2, rules::no_mask, scale, dtype,
                  rules::Binary::divide);
}
/// As divide(), but a single number is for the first channel only.
inline void divideWithScalar(cv::InputArray src1, const cv::Scalar& src2, cv::OutputArray dst,
                             double scale = 1, int dtype = -1, const Stream& stream = Stream::Null()) {
    detail::apply(stream, dst, rules::binary, src1, src2, rules::no_mask, scale, dtype,
                  rules::Binary::divide);
}

/// |src1 - src2|
inline void absdiff(cv::InputArray src1, cv::InputArray src2, cv::OutputArray dst,
                    const Stream& stream = Stream::Null()) {
    detail::apply(stream, dst, rules::binary, src1, src2, rules::no_mask, 1, rules::no_dtype,
                  rules::Binary::absdiff);
}
/// As absdiff(), but a single number is for the first channel only.
inline void absdiffWithScalar(cv::InputArray src1, const cv::Scalar& src2, cv::OutputArray dst,
                              const Stream& stream = Stream::Null()) {
    detail::apply(stream, dst, rules::binary, src1, src2, rules::no_mask, 1, rules::no_dtype,
                  rules::Binary::absdiff);
}

/// The lesser at each pixel.
inline void min(cv::InputArray src1, cv::InputArray src2, cv::OutputArray dst,
                const Stream& stream = Stream::Null()) {
    detail::apply(stream, dst, rules::binary, src1, src2, rules::no_mask, 1, rules::no_dtype,
                  rules::Binary::min);
}
/// As min(), but a single number is for the first channel only.
inline void minWithScalar(cv::InputArray src1, const cv::Scalar& src2, cv::OutputArray dst,
                          const Stream& stream = Stream::Null()) {
    detail::apply(stream, dst, rules::binary, src1, src2, rules::no_mask, 1, rules::no_dtype,
                  rules::Binary::min);
}

/// The greater at each pixel.
inline void max(cv::InputArray src1, cv::InputArray src2, cv::OutputArray dst,
                const Stream& stream = Stream::Null()) {
    detail::apply(stream, dst, rules::binary, src1, src2, rules::no_mask, 1, rules::no_dtype,
                  rules::Binary::max);
}
/// As max(), but a single number is for the first channel only.
inline void maxWithScalar(cv::InputArray src1, const cv::Scalar& src2, cv::OutputArray dst,
                          const Stream& stream = Stream::Null()) {
    detail::apply(stream, dst, rules::binary, src1, src2, rules::no_mask, 1, rules::no_dtype,
                  rules::Binary::max);
}

/// src1 * alpha + src2 * beta + gamma
inline void addWeighted(cv::InputArray src1, double alpha, cv::InputArray src2, double beta, double gamma,
                        cv::OutputArray dst, int dtype = -1, const Stream& stream = Stream::Null()) {
    detail::apply(stream, dst, rules::add_weighted, src1, alpha, src2, beta, gamma, dtype);
}
/// src1 * alpha + src2
inline void scaleAdd(cv::InputArray src1, double alpha, cv::InputArray src2, cv::OutputArray dst,
                     const Stream& stream = Stream::Null()) {
    detail::apply(stream, dst, rules::add_weighted, src1, alpha, src2, 1, 0, rules::no_dtype);
}

/// |src|
inline void abs(cv::InputArray src, cv::OutputArray dst, const Stream& stream = Stream::Null()) {
    detail::apply(stream, dst, pixfuse::abs, src, std::nullopt);
}
/// src * src
inline void sqr(cv::InputArray src, cv::OutputArray dst, const Stream& stream = Stream::Null()) {
    detail::apply(stream, dst, pixfuse::sqr, src, std::nullopt);
}
/// The square root.
inline void sqrt(cv::InputArray src, cv::OutputArray dst, const Stream& stream = Stream::Null()) {
    detail::apply(stream, dst, pixfuse::sqrt, src, std::nullopt);
}
/// e to the power src.
inline void exp(cv::InputArray src, cv::OutputArray dst, const Stream& stream = Stream::Null()) {
    detail::apply(stream, dst, pixfuse::exp, src, std::nullopt);
}
/// The natural logarithm.
inline void log(cv::InputArray src, cv::OutputArray dst, const Stream& stream = Stream::Null()) {
    detail::apply(stream, dst, pixfuse::log, src, std::nullopt);
}
/// src to that power.
inline void pow(cv::InputArray src, double power, cv::OutputArray dst,
                const Stream& stream = Stream::Null()) {
    detail::apply(stream, dst, pixfuse::pow, src, power, std::nullopt);
}

/// From 32F to the bits of 16F in a 16S image, and back.
inline void convertFp16(cv::InputArray src, cv::OutputArray dst, const Stream& stream = Stream::Null()) {
    detail::apply(stream, dst, rules::convert_fp16, src);
}

}  // namespace pixfuse::opencv
