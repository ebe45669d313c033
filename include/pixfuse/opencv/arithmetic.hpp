#pragma once

#include <pixfuse/arithmetic.hpp>
#include <pixfuse/opencv/gpu_mat.hpp>

// Either operand may be a scalar: a plain number serves every channel, and a Scalar has one for each. Only
// the depth of `dtype` counts. Under a mask a reused output keeps its other pixels, and a new one is zeroed.
namespace pixfuse::opencv {

inline void add(cv::InputArray src1, cv::InputArray src2, cv::OutputArray dst,
                cv::InputArray mask = cv::noArray(), int dtype = -1, const Stream& stream = Stream::Null()) {
    detail::binary(rules::Binary::add, src1, src2, dst, stream, mask, 1, dtype);
}
inline void addWithScalar(cv::InputArray src1, const cv::Scalar& src2, cv::OutputArray dst,
                          cv::InputArray mask = cv::noArray(), int dtype = -1,
                          const Stream& stream = Stream::Null()) {
    opencv::add(src1, src2, dst, mask, dtype, stream);
}

inline void subtract(cv::InputArray src1, cv::InputArray src2, cv::OutputArray dst,
                     cv::InputArray mask = cv::noArray(), int dtype = -1,
                     const Stream& stream = Stream::Null()) {
    detail::binary(rules::Binary::subtract, src1, src2, dst, stream, mask, 1, dtype);
}
inline void subtractWithScalar(cv::InputArray src1, const cv::Scalar& src2, cv::OutputArray dst,
                               cv::InputArray mask = cv::noArray(), int dtype = -1,
                               const Stream& stream = Stream::Null()) {
    opencv::subtract(src1, src2, dst, mask, dtype, stream);
}

inline void multiply(cv::InputArray src1, cv::InputArray src2, cv::OutputArray dst, double scale = 1,
                     int dtype = -1, const Stream& stream = Stream::Null()) {
    detail::binary(rules::Binary::multiply, src1, src2, dst, stream, cv::noArray(), scale, dtype);
}
inline void multiplyWithScalar(cv::InputArray src1, const cv::Scalar& src2, cv::OutputArray dst,
                               double scale = 1, int dtype = -1, const Stream& stream = Stream::Null()) {
    opencv::multiply(src1, src2, dst, scale, dtype, stream);
}

/// Where the divisor is 0 the result is 0, for floats too.
inline void divide(cv::InputArray src1, cv::InputArray src2, cv::OutputArray dst, double scale = 1,
                   int dtype = -1, const Stream& stream = Stream::Null()) {
    detail::binary(rules::Binary::divide, src1, src2, dst, stream, cv::noArray(), scale, dtype);
}
inline void divideWithScalar(cv::InputArray src1, const cv::Scalar& src2, cv::OutputArray dst,
                             double scale = 1, int dtype = -1, const Stream& stream = Stream::Null()) {
    opencv::divide(src1, src2, dst, scale, dtype, stream);
}

inline void absdiff(cv::InputArray src1, cv::InputArray src2, cv::OutputArray dst,
                    const Stream& stream = Stream::Null()) {
    detail::binary(rules::Binary::absdiff, src1, src2, dst, stream);
}
inline void absdiffWithScalar(cv::InputArray src1, const cv::Scalar& src2, cv::OutputArray dst,
                              const Stream& stream = Stream::Null()) {
    opencv::absdiff(src1, src2, dst, stream);
}

inline void min(cv::InputArray src1, cv::InputArray src2, cv::OutputArray dst,
                const Stream& stream = Stream::Null()) {
    detail::binary(rules::Binary::min, src1, src2, dst, stream);
}
inline void minWithScalar(cv::InputArray src1, const cv::Scalar& src2, cv::OutputArray dst,
                          const Stream& stream = Stream::Null()) {
    opencv::min(src1, src2, dst, stream);
}

inline void max(cv::InputArray src1, cv::InputArray src2, cv::OutputArray dst,
                const Stream& stream = Stream::Null()) {
    detail::binary(rules::Binary::max, src1, src2, dst, stream);
}
inline void maxWithScalar(cv::InputArray src1, const cv::Scalar& src2, cv::OutputArray dst,
                          const Stream& stream = Stream::Null()) {
    opencv::max(src1, src2, dst, stream);
}

inline void addWeighted(cv::InputArray src1, double alpha, cv::InputArray src2, double beta, double gamma,
                        cv::OutputArray dst, int dtype = -1, const Stream& stream = Stream::Null()) {
    const auto rule = [](cv::InputArray x, double a, cv::InputArray y, double b, double c,
                         std::optional<Depth> depth) {
        return rules::add_weighted(detail::image(x), a, detail::image(y), b, c, depth);
    };
    detail::run_pure(stream, dst, rule, src1, alpha, src2, beta, gamma, detail::depth_of(dtype, dst));
}
inline void scaleAdd(cv::InputArray src1, double alpha, cv::InputArray src2, cv::OutputArray dst,
                     const Stream& stream = Stream::Null()) {
    opencv::addWeighted(src1, alpha, src2, 1, 0, dst, -1, stream);
}

inline void abs(cv::InputArray src, cv::OutputArray dst, const Stream& stream = Stream::Null()) {
    const auto rule = [](cv::InputArray x) { return pixfuse::abs(detail::image(x)); };
    detail::run_pure(stream, dst, rule, src);
}
inline void sqr(cv::InputArray src, cv::OutputArray dst, const Stream& stream = Stream::Null()) {
    const auto rule = [](cv::InputArray x) { return pixfuse::sqr(detail::image(x)); };
    detail::run_pure(stream, dst, rule, src);
}
inline void sqrt(cv::InputArray src, cv::OutputArray dst, const Stream& stream = Stream::Null()) {
    const auto rule = [](cv::InputArray x) { return pixfuse::sqrt(detail::image(x)); };
    detail::run_pure(stream, dst, rule, src);
}
inline void exp(cv::InputArray src, cv::OutputArray dst, const Stream& stream = Stream::Null()) {
    const auto rule = [](cv::InputArray x) { return pixfuse::exp(detail::image(x)); };
    detail::run_pure(stream, dst, rule, src);
}
inline void log(cv::InputArray src, cv::OutputArray dst, const Stream& stream = Stream::Null()) {
    const auto rule = [](cv::InputArray x) { return pixfuse::log(detail::image(x)); };
    detail::run_pure(stream, dst, rule, src);
}
inline void pow(cv::InputArray src, double power, cv::OutputArray dst,
                const Stream& stream = Stream::Null()) {
    const auto rule = [](cv::InputArray x, double exponent) {
        return pixfuse::pow(detail::image(x), exponent);
    };
    detail::run_pure(stream, dst, rule, src, power);
}

/// From 32F to the bits of 16F in a 16S image, and back.
inline void convertFp16(cv::InputArray src, cv::OutputArray dst, const Stream& stream = Stream::Null()) {
    detail::run(stream, dst, [&] { return rules::convert_fp16(detail::image(src)); });
}

}  // namespace pixfuse::opencv
