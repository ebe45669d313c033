#pragma once

#include <pixfuse/opencv/gpu_mat.hpp>

// Comparisons and bits. Operands and masks are as in arithmetic.hpp. A comparison uses a scalar's true value.
namespace pixfuse::opencv {

inline void compare(cv::InputArray src1, cv::InputArray src2, cv::OutputArray dst, int cmpop,
                    const Stream& stream = Stream::Null()) {
    detail::run(stream, dst, [&] {
        return rules::compare(detail::operand(src1, src2), detail::operand(src2, src1), cmpop);
    });
}
inline void compareWithScalar(cv::InputArray src1, const cv::Scalar& src2, cv::OutputArray dst, int cmpop,
                              const Stream& stream = Stream::Null()) {
    opencv::compare(src1, src2, dst, cmpop, stream);
}

/// A bound is a scalar, or an image like `src`.
template <class Lower, class Upper>
    requires(!std::is_arithmetic_v<Lower> && !std::is_arithmetic_v<Upper>)
void inRange(cv::InputArray src, const Lower& lowerb, const Upper& upperb, cv::OutputArray dst,
             const Stream& stream = Stream::Null()) {
    detail::run(stream, dst, [&] {
        return rules::in_range(detail::image(src), detail::operand(lowerb, src),
                               detail::operand(upperb, src));
    });
}
inline void inRange(cv::InputArray src, const cv::Scalar& lowerb, const cv::Scalar& upperb,
                    cv::OutputArray dst, const Stream& stream = Stream::Null()) {
    detail::run(stream, dst, [&] {
        return rules::in_range(detail::image(src), detail::scalar_of(lowerb), detail::scalar_of(upperb));
    });
}

/// Returns the threshold that it used. With THRESH_OTSU or THRESH_TRIANGLE it blocks for that.
inline double threshold(cv::InputArray src, cv::OutputArray dst, double thresh, double maxval, int type,
                        const Stream& stream = Stream::Null()) {
    return detail::guarded([&] {
        const rules::Queue& queue = detail::Access::queue(stream);
        const rules::Thresholded found = rules::threshold(detail::image(src), thresh, maxval, type, queue);
        double level = found.known_level;
        if (found.level.defined()) {
            const rules::Result returned(found.level);
            detail::Target target(dst, found.image, queue);
            queue.write(std::array{target.output(),
                                   rules::Output{&returned, Mat::wrap(&level, {1, 1}, Depth::f64), true}});
            target.commit();
        } else {
            detail::write(queue, dst, found.image);
        }
        return level;
    });
}

/// A scalar is converted to the image's depth, and then its bits count.
inline void bitwise_and(cv::InputArray src1, cv::InputArray src2, cv::OutputArray dst,
                        cv::InputArray mask = cv::noArray(), const Stream& stream = Stream::Null()) {
    detail::binary(rules::Binary::bitwise_and, src1, src2, dst, stream, mask);
}
inline void bitwise_and_with_scalar(cv::InputArray src1, const cv::Scalar& src2, cv::OutputArray dst,
                                    cv::InputArray mask = cv::noArray(),
                                    const Stream& stream = Stream::Null()) {
    opencv::bitwise_and(src1, src2, dst, mask, stream);
}

inline void bitwise_or(cv::InputArray src1, cv::InputArray src2, cv::OutputArray dst,
                       cv::InputArray mask = cv::noArray(), const Stream& stream = Stream::Null()) {
    detail::binary(rules::Binary::bitwise_or, src1, src2, dst, stream, mask);
}
inline void bitwise_or_with_scalar(cv::InputArray src1, const cv::Scalar& src2, cv::OutputArray dst,
                                   cv::InputArray mask = cv::noArray(),
                                   const Stream& stream = Stream::Null()) {
    opencv::bitwise_or(src1, src2, dst, mask, stream);
}

inline void bitwise_xor(cv::InputArray src1, cv::InputArray src2, cv::OutputArray dst,
                        cv::InputArray mask = cv::noArray(), const Stream& stream = Stream::Null()) {
    detail::binary(rules::Binary::bitwise_xor, src1, src2, dst, stream, mask);
}
inline void bitwise_xor_with_scalar(cv::InputArray src1, const cv::Scalar& src2, cv::OutputArray dst,
                                    cv::InputArray mask = cv::noArray(),
                                    const Stream& stream = Stream::Null()) {
    opencv::bitwise_xor(src1, src2, dst, mask, stream);
}

inline void bitwise_not(cv::InputArray src, cv::OutputArray dst, cv::InputArray mask = cv::noArray(),
                        const Stream& stream = Stream::Null()) {
    detail::run(stream, dst, [&] { return rules::bitwise_not(detail::image(src), detail::image(mask)); });
}

/// One count for each channel, rounded. A Scalar_<int> converts.
inline void lshift(cv::InputArray src, const cv::Scalar& val, cv::OutputArray dst,
                   const Stream& stream = Stream::Null()) {
    detail::run(stream, dst, [&] { return rules::shift(detail::image(src), detail::scalar_of(val), true); });
}
inline void rshift(cv::InputArray src, const cv::Scalar& val, cv::OutputArray dst,
                   const Stream& stream = Stream::Null()) {
    detail::run(stream, dst, [&] { return rules::shift(detail::image(src), detail::scalar_of(val), false); });
}

}  // namespace pixfuse::opencv
