#pragma once

#include <pixfuse/integrals.hpp>
#include <pixfuse/opencv/detail/entry.hpp>

// A form that returns its value blocks. The others write a small image, where R is 32S for integers and else
// the source's depth. Where nothing is selected, values are 0 and locations are -1.
namespace pixfuse::opencv {

inline cv::Scalar sum(cv::InputArray src, cv::InputArray mask = cv::noArray()) {
    return detail::to_cv(
        detail::fetch(
            [&] { return rules::total(detail::image(src), detail::image(mask), rules::Total::sum).value; }),
        0, src.channels());
}
/// The sum of src: 1x1 of 64F, with the source's channels.
inline void calcSum(cv::InputArray src, cv::OutputArray dst, cv::InputArray mask = cv::noArray(),
                    const Stream& stream = Stream::Null()) {
    detail::apply(stream, dst, rules::total, src, mask, rules::Total::sum);
}

inline cv::Scalar absSum(cv::InputArray src, cv::InputArray mask = cv::noArray()) {
    return detail::to_cv(
        detail::fetch([&] {
            return rules::total(detail::image(src), detail::image(mask), rules::Total::abs_sum).value;
        }),
        0, src.channels());
}
/// The sum of |src|: 1x1 of 64F, with the source's channels.
inline void calcAbsSum(cv::InputArray src, cv::OutputArray dst, cv::InputArray mask = cv::noArray(),
                       const Stream& stream = Stream::Null()) {
    detail::apply(stream, dst, rules::total, src, mask, rules::Total::abs_sum);
}

inline cv::Scalar sqrSum(cv::InputArray src, cv::InputArray mask = cv::noArray()) {
    return detail::to_cv(
        detail::fetch([&] {
            return rules::total(detail::image(src), detail::image(mask), rules::Total::sqr_sum).value;
        }),
        0, src.channels());
}
/// The sum of src * src: 1x1 of 64F, with the source's channels.
inline void calcSqrSum(cv::InputArray src, cv::OutputArray dst, cv::InputArray mask = cv::noArray(),
                       const Stream& stream = Stream::Null()) {
    detail::apply(stream, dst, rules::total, src, mask, rules::Total::sqr_sum);
}

inline double norm(cv::InputArray src1, int normType, cv::InputArray mask = cv::noArray()) {
    return detail::fetch(
        [&] { return rules::norm(detail::image(src1), normType, detail::image(mask)).value; })[0];
}
/// The norm: 1x1 of 64F. That of NORM_INF is 32S for integers, and else has the source's depth.
inline void calcNorm(cv::InputArray src, cv::OutputArray dst, int normType,
                     cv::InputArray mask = cv::noArray(), const Stream& stream = Stream::Null()) {
    detail::apply(stream, dst, rules::norm, src, normType, mask);
}

inline double norm(cv::InputArray src1, cv::InputArray src2, int normType = cv::NORM_L2) {
    return detail::fetch(
        [&] { return rules::norm_diff(detail::image(src1), detail::image(src2), normType).value; })[0];
}
/// The norm of src1 - src2, as calcNorm() gives it; but NORM_L1 of integers is 32S, which saturates.
inline void calcNormDiff(cv::InputArray src1, cv::InputArray src2, cv::OutputArray dst,
                         int normType = cv::NORM_L2, const Stream& stream = Stream::Null()) {
    detail::apply(stream, dst, rules::norm_diff, src1, src2, normType);
}

inline void minMax(cv::InputArray src, double* minVal, double* maxVal, cv::InputArray mask = cv::noArray()) {
    const Scalar found =
        detail::fetch([&] { return rules::min_max(detail::image(src), detail::image(mask)).value; });
    if (minVal != nullptr) *minVal = found[0];
    if (maxVal != nullptr) *maxVal = found[1];
}
/// One row of the least and the greatest value: 32S for integers, and else in the source's depth.
inline void findMinMax(cv::InputArray src, cv::OutputArray dst, cv::InputArray mask = cv::noArray(),
                       const Stream& stream = Stream::Null()) {
    detail::apply(stream, dst, rules::min_max, src, mask);
}

/// Among ties, the first pixel in row order wins.
inline void minMaxLoc(cv::InputArray src, double* minVal, double* maxVal, cv::Point* minLoc,
                      cv::Point* maxLoc, cv::InputArray mask = cv::noArray()) {
    const Scalar found =
        detail::fetch([&] { return rules::located_extrema(detail::image(src), detail::image(mask)); });
    if (minVal != nullptr) *minVal = found[0];
    if (maxVal != nullptr) *maxVal = found[1];
    if (minLoc != nullptr) *minLoc = cv::Point2d(found[2], found[3]);
    if (maxLoc != nullptr) *maxLoc = cv::Point2d(found[4], found[5]);
}
/// A column of two R, and one of two 32S that are y * cols + x.
inline void findMinMaxLoc(cv::InputArray src, cv::OutputArray minMaxVals, cv::OutputArray loc,
                          cv::InputArray mask = cv::noArray(), const Stream& stream = Stream::Null()) {
    detail::run(stream, minMaxVals, loc,
                [&] { return rules::find_min_max_loc(detail::image(src), detail::image(mask)); });
}

inline int countNonZero(cv::InputArray src) {
    return cv::saturate_cast<int>(std::min<double>(
        detail::fetch([&] { return rules::count_non_zero(detail::image(src)).value; })[0], INT_MAX));
}
/// 1x1 of 32S.
inline void countNonZero(cv::InputArray src, cv::OutputArray dst, const Stream& stream = Stream::Null()) {
    detail::run(stream, dst, [&] { return rules::count_non_zero(detail::image(src)).output; });
}

inline void meanStdDev(cv::InputArray src, cv::Scalar& mean, cv::Scalar& stddev,
                       cv::InputArray mask = cv::noArray()) {
    const Scalar found =
        detail::fetch([&] { return rules::mean_stddev(detail::image(src), detail::image(mask)).value; });
    mean = detail::to_cv(found, 0, src.channels());
    stddev = detail::to_cv(found, src.channels(), src.channels());
}
/// One row of two 64F with the source's channels: the mean, and the deviation with the divisor N.
inline void meanStdDev(cv::InputArray src, cv::OutputArray dst, cv::InputArray mask,
                       const Stream& stream = Stream::Null()) {
    detail::run(stream, dst,
                [&] { return rules::mean_stddev(detail::image(src), detail::image(mask)).output; });
}
inline void meanStdDev(cv::InputArray mtx, cv::OutputArray dst, const Stream& stream = Stream::Null()) {
    opencv::meanStdDev(mtx, dst, cv::noArray(), stream);
}

/// Dimension 0 gives one row, and 1 one column.
inline void reduce(cv::InputArray mtx, cv::OutputArray vec, int dim, int reduceOp, int dtype = -1,
                   const Stream& stream = Stream::Null()) {
    detail::apply(stream, vec, rules::reduce, mtx, dim, reduceOp, dtype);
}

/// src scaled to the norm alpha, or with NORM_MINMAX onto alpha to beta.
/// The mask chooses both what is measured and what is written.
inline void normalize(cv::InputArray src, cv::OutputArray dst, double alpha, double beta, int norm_type,
                      int dtype, cv::InputArray mask = cv::noArray(), const Stream& stream = Stream::Null()) {
    detail::apply(stream, dst, rules::normalize, src, alpha, beta, norm_type, dtype, mask);
}

/// One row and column larger: 32S, which wraps, for 8U; otherwise 64F.
inline void integral(cv::InputArray src, cv::OutputArray sum, const Stream& stream = Stream::Null()) {
    detail::apply(stream, sum, rules::integral, src);
}
/// The integral of src * src, in 64F.
inline void sqrIntegral(cv::InputArray src, cv::OutputArray sqsum, const Stream& stream = Stream::Null()) {
    detail::apply(stream, sqsum, pixfuse::sqr_integral, src, Depth::f64);
}
/// The deviation of the box `rect` at each pixel, from two integrals.
/// What a box has outside the image counts as 0.
inline void rectStdDev(cv::InputArray src, cv::InputArray sqr, cv::OutputArray dst, cv::Rect rect,
                       const Stream& stream = Stream::Null()) {
    detail::apply(stream, dst, pixfuse::rect_stddev, src, sqr, rect);
}

}  // namespace pixfuse::opencv
