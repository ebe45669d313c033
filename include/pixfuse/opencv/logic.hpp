#pragma once

#include <pixfuse/opencv/detail/entry.hpp>

// Comparisons and bits. Operands and masks are as in arithmetic.hpp.
namespace pixfuse::opencv {

/// 8U: 255 where the comparison holds, else 0.
/// Floats are compared with the scalar rounded to their depth, and integers with its true value.
inline void compare(cv::InputArray src1, cv::InputArray src2, cv::OutputArray dst, int cmpop,
                    const Stream& stream = Stream::Null()) {
    detail::apply(stream, dst, rules::compare, src1, src2, cmpop);
}
/// As compare(), but a single number is for the first channel only.
inline void compareWithScalar(cv::InputArray src1, const cv::Scalar& src2, cv::OutputArray dst, int cmpop,
                              const Stream& stream = Stream::Null()) {
    detail::apply(stream, dst, rules::compare, src1, src2, cmpop);
}

/// A bound is a scalar, which is rounded to a whole number or to the float depth, or an image like `src`.
template <class Lower, class Upper,
          std::enable_if_t<!std::is_arithmetic_v<Lower> && !std::is_arithmetic_v<Upper>, int> = 0>
void inRange(cv::InputArray src, const Lower& lowerb, const Upper& upperb, cv::OutputArray dst,
             const Stream& stream = Stream::Null()) {
    detail::run(stream, dst, [&] {
        return rules::in_range(detail::image(src), detail::operand(lowerb, src),
                               detail::operand(upperb, src));
    });
}
inline void inRange(cv::InputArray src, const cv::Scalar& lowerb, const cv::Scalar& upperb,
                    cv::OutputArray dst, const Stream& stream = Stream::Null()) {
    const auto rule = [](cv::InputArray x, const cv::Scalar& lower, const cv::Scalar& upper) {
        return rules::in_range(detail::image(x), detail::scalar_of(lower), detail::scalar_of(upper));
    };
    detail::run_pure(stream, dst, rule, src, lowerb, upperb);
}

/// Floats are compared with the threshold rounded to their depth. Returns the threshold, which for integers
/// is rounded down. With THRESH_OTSU or THRESH_TRIANGLE it blocks for that.
inline double threshold(cv::InputArray src, cv::OutputArray dst, double thresh, double maxval, int type,
                        const Stream& stream = Stream::Null()) {
    if (!rules::finds_level(type)) {
        const auto rule = [](cv::InputArray x, double level, double value, int kind) {
            return rules::threshold(detail::image(x), level, value, kind, {}).image;
        };
        detail::run_pure(stream, dst, rule, src, thresh, maxval, type);
        return rules::used_level(thresh, static_cast<Depth>(src.depth()));
    }
    return detail::guarded([&] {
        const rules::CvStream& queue = detail::Access::queue(stream);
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

/// src1 & src2. A scalar is converted to the image's depth, and then its bits count.
inline void bitwise_and(cv::InputArray src1, cv::InputArray src2, cv::OutputArray dst,
                        cv::InputArray mask = cv::noArray(), const Stream& stream = Stream::Null()) {
    detail::apply(stream, dst, rules::binary, src1, src2, mask, 1, rules::no_dtype,
                  rules::Binary::bitwise_and);
}
/// As bitwise_and(), but a single number is for the first channel only.
inline void bitwise_and_with_scalar(cv::InputArray src1, const cv::Scalar& src2, cv::OutputArray dst,
                                    cv::InputArray mask = cv::noArray(),
                                    const Stream& stream = Stream::Null()) {
    detail::apply(stream, dst, rules::binary, src1, src2, mask, 1, rules::no_dtype,
                  rules::Binary::bitwise_and);
}

/// src1 | src2. A scalar is converted to the image's depth, and then its bits count.
inline void bitwise_or(cv::InputArray src1, cv::InputArray src2, cv::OutputArray dst,
                       cv::InputArray mask = cv::noArray(), const Stream& stream = Stream::Null()) {
    detail::apply(stream, dst, rules::binary, src1, src2, mask, 1, rules::no_dtype,
                  rules::Binary::bitwise_or);
}
/// As bitwise_or(), but a single number is for the first channel only.
inline void bitwise_or_with_scalar(cv::InputArray src1, const cv::Scalar& src2, cv::OutputArray dst,
                                   cv::InputArray mask = cv::noArray(),
                                   const Stream& stream = Stream::Null()) {
    detail::apply(stream, dst, rules::binary, src1, src2, mask, 1, rules::no_dtype,
                  rules::Binary::bitwise_or);
}

/// src1 ^ src2. A scalar is converted to the image's depth, and then its bits count.
inline void bitwise_xor(cv::InputArray src1, cv::InputArray src2, cv::OutputArray dst,
                        cv::InputArray mask = cv::noArray(), const Stream& stream = Stream::Null()) {
    detail::apply(stream, dst, rules::binary, src1, src2, mask, 1, rules::no_dtype,
                  rules::Binary::bitwise_xor);
}
/// As bitwise_xor(), but a single number is for the first channel only.
inline void bitwise_xor_with_scalar(cv::InputArray src1, const cv::Scalar& src2, cv::OutputArray dst,
                                    cv::InputArray mask = cv::noArray(),
                                    const Stream& stream = Stream::Null()) {
    detail::apply(stream, dst, rules::binary, src1, src2, mask, 1, rules::no_dtype,
                  rules::Binary::bitwise_xor);
}

/// ~src
inline void bitwise_not(cv::InputArray src, cv::OutputArray dst, cv::InputArray mask = cv::noArray(),
                        const Stream& stream = Stream::Null()) {
    detail::apply(stream, dst, rules::bitwise_not, src, mask);
}

/// src << val, with one count for each channel, rounded.
inline void lshift(cv::InputArray src, const cv::Scalar& val, cv::OutputArray dst,
                   const Stream& stream = Stream::Null()) {
    detail::apply(stream, dst, rules::shift, src, val, true);
}
/// src >> val, with one count for each channel, rounded.
inline void rshift(cv::InputArray src, const cv::Scalar& val, cv::OutputArray dst,
                   const Stream& stream = Stream::Null()) {
    detail::apply(stream, dst, rules::shift, src, val, false);
}

}  // namespace pixfuse::opencv
