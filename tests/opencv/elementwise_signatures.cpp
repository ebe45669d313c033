#include "opencv/signatures.hpp"

namespace adapter_test {
namespace {

const cv::Scalar numbers(3.25, 120, -7, 200);
const cv::Scalar bits(0x0F, 0xA5, 0x33, 0x7C);
const cv::Scalar counts(1, 2, 3, 4);
const std::vector<int> integers{CV_8UC1, CV_8SC3, CV_16UC4, CV_16SC1, CV_32SC3};
const std::vector<int> floats{CV_32FC1, CV_64FC1};
const std::vector<int> pairs{CV_32FC2, CV_64FC2};

cv::Mat filled_like(const cv::Mat& x, const cv::Scalar& value) {
    return {x.size(), x.type(), value};
}

cv::Mat compared(const cv::Mat& x, const cv::Scalar& values, int comparison) {
    std::vector<cv::Mat> results(x.channels());
    for (int c = 0; c < x.channels(); ++c) cv::compare(plane(x, c), values[c], results[c], comparison);
    return merged(results);
}

cv::Mat weighted(const cv::Mat& pixels, const cv::Mat& weights, bool divides) {
    const cv::Mat four = as(merged({weights, weights, weights, weights}), CV_64F);
    return as(divides ? as(pixels, CV_64F) / four : as(pixels, CV_64F).mul(four), pixels.depth());
}

GpuMat float_plane(const GpuMat& x) {
    return GpuMat(as(plane(cv::Mat(x), 0), CV_32F));
}

/// CPU OpenCV's own sines are too rough for the tolerance.
void to_cartesian(const cv::Mat& magnitude, const cv::Mat& angle, cv::Mat& x, cv::Mat& y, double unit) {
    const cv::Mat length = as(magnitude, CV_64F);
    const cv::Mat turn = as(angle, CV_64F) * unit;
    x = as(length.mul(mapped(turn, [](double v, int) { return std::cos(v); })), angle.depth());
    y = as(length.mul(mapped(turn, [](double v, int) { return std::sin(v); })), angle.depth());
}

constexpr double degree = CV_PI / 180;

}  // namespace

// clang-format off
std::vector<Signature> elementwise_signatures() {
    return {
        {"add", every_depth, 0, 1e-4, SAME(add(a, b, dst))},
        {"add_masked_wider", usual, 0, 1e-4, STREAMED(add, a, b, dst, mask, CV_32F)},
        {"add_narrower", {CV_16SC1}, 0, 0, STREAMED(add, a, b, dst, cv::noArray(), CV_8U)},
        {"add_scalar", every_depth, 1, 1e-4, SAME(add(a, numbers, dst))},
        {"add_plain_number", usual, 0, 1e-4, SAME(add(a, 5, dst))},
        {"add_vec", {CV_8UC3}, 0, 0, OURS(cuda::add(a, cv::Vec3b(1, 2, 3), dst)), THEIRS(cv::add(a, cv::Scalar(1, 2, 3), dst))},
        {"add_mat_as_scalar", {CV_8UC3}, 0, 0, SAME(add(a, row_of({1.0, 2.0, 3.0}), dst))},
        {"addWithScalar", usual, 1, 1e-4, OURS(cuda::addWithScalar(a, numbers, dst, mask, -1, s)), THEIRS(cv::add(a, numbers, dst, mask))},
        {"subtract", every_depth, 0, 1e-4, SAME(subtract(a, b, dst))},
        {"subtract_masked", usual, 0, 1e-4, STREAMED(subtract, a, b, dst, mask, -1)},
        {"subtract_from_scalar", usual, 0, 1e-4, SAME(subtract(bits, a, dst))},
        {"subtractWithScalar", usual, 1, 1e-4, OURS(cuda::subtractWithScalar(a, numbers, dst)), THEIRS(cv::subtract(a, numbers, dst))},
        {"multiply", every_depth, 0, 1e-2, SAME(multiply(a, b, dst))},
        {"multiply_scaled", usual, 1, 1e-2, STREAMED(multiply, a, b, dst, 1 / 255.0, CV_32F)},
        {"multiplyWithScalar", usual, 1, 1e-2, OURS(cuda::multiplyWithScalar(a, numbers, dst, 0.5, -1, s)), THEIRS(cv::multiply(a, numbers, dst, 0.5))},
        {"multiply_mixed", {CV_8UC4, CV_16SC4}, 1, 0, OURS(cuda::multiply(a, float_plane(b), dst)), THEIRS(dst = weighted(a, plane(b, 0), false)), 0, 20},
        {"divide", every_depth, 1, 1e-4, SAME(divide(a, b, dst)), 1},
        {"divide_scaled", usual, 1, 1e-2, STREAMED(divide, a, b, dst, 3.5, -1), 1},
        {"divide_scalar_by", usual, 1, 1e-4, SAME(divide(bits, a, dst)), 1},
        {"divideWithScalar", usual, 1, 1e-4, OURS(cuda::divideWithScalar(a, numbers, dst, 1, -1, s)), THEIRS(cv::divide(a, numbers, dst))},
        {"divide_mixed", {CV_8UC4, CV_16SC4}, 1, 0, OURS(cuda::divide(a, float_plane(b), dst)), THEIRS(dst = weighted(a, plane(b, 0), true)), 1},
        {"absdiff", every_depth, 0, 0, STREAMED(absdiff, a, b, dst)},
        {"absdiffWithScalar", usual, 1, 1e-5, OURS(cuda::absdiffWithScalar(a, bits, dst, s)), THEIRS(cv::absdiff(a, bits, dst))},
        {"min", every_depth, 0, 0, OURS(cuda::min(a, b, dst, s)), THEIRS(dst = cv::min(a, b))},
        {"max", every_depth, 0, 0, OURS(cuda::max(a, b, dst)), THEIRS(dst = cv::max(a, b))},
        {"minWithScalar", usual, 0, 1e-5, OURS(cuda::minWithScalar(a, numbers, dst, s)), THEIRS(dst = cv::min(a, filled_like(a, numbers)))},
        {"maxWithScalar", usual, 0, 1e-5, OURS(cuda::maxWithScalar(a, numbers, dst)), THEIRS(dst = cv::max(a, filled_like(a, numbers)))},
        {"addWeighted", every_depth, 1, 1e-3, SAME(addWeighted(a, 0.7, b, -0.3, 5, dst))},
        {"addWeighted_depths", {CV_8UC1}, 1, 1e-3, OURS(cuda::addWeighted(a, 0.7, float_plane(b), 0.3, 5, dst, -1, s)), THEIRS(cv::addWeighted(a, 0.7, as(b, CV_32F), 0.3, 5, dst, CV_32F))},
        {"scaleAdd", usual, 1, 1e-3, STREAMED(scaleAdd, a, 0.4, b, dst)},

        {"abs", every_depth, 0, 0, OURS(cuda::abs(a, dst, s)), THEIRS(dst = cv::abs(a)), -255},
        {"sqr", every_depth, 0, 0, OURS(cuda::sqr(a, dst, s)), THEIRS(cv::multiply(a, a, dst))},
        {"sqrt", every_depth, 1, 1e-5, OURS(cuda::sqrt(a, dst, s)), THEIRS(dst = mapped(a, [](double v, int) { return std::sqrt(v); }))},
        {"log", every_depth, 1, 1e-6, OURS(cuda::log(a, dst, s)), THEIRS(dst = mapped(a, [](double v, int) { return std::log(v); })), 1},
        {"exp", every_depth, 1, 1e-2, OURS(cuda::exp(a, dst, s)), THEIRS(dst = mapped(a, [](double v, int) { return std::exp(v); })), 0, 10},
        {"pow", every_depth, 0, 0.1, STREAMED(pow, a, 3, dst), 0, 10},
        {"convertFp16", {CV_32FC3}, 0, 0, OURS(cuda::convertFp16(a, dst, s); cuda::convertFp16(dst, dst2, s)), THEIRS(const cv::Mat half = as(a, CV_16F); cv::Mat(a.size(), CV_16SC3, half.data).copyTo(dst); dst2 = as(half, CV_32F))},

        {"compare_eq", every_depth, 0, 0, STREAMED(compare, a, b, dst, cv::CMP_EQ), 0, 9},
        {"compare_gt", usual, 0, 0, SAME(compare(a, b, dst, cv::CMP_GT)), 0, 9},
        {"compare_ge", usual, 0, 0, SAME(compare(a, b, dst, cv::CMP_GE)), 0, 9},
        {"compare_lt", usual, 0, 0, SAME(compare(a, b, dst, cv::CMP_LT)), 0, 9},
        {"compare_le", usual, 0, 0, SAME(compare(a, b, dst, cv::CMP_LE)), 0, 9},
        {"compare_ne", usual, 0, 0, SAME(compare(a, b, dst, cv::CMP_NE)), 0, 9},
        {"compare_scalar_first", {CV_8UC1}, 0, 0, SAME(compare(2.6, a, dst, cv::CMP_LT)), 0, 9},
        {"compareWithScalar", every_depth, 0, 0, OURS(cuda::compareWithScalar(a, numbers, dst, cv::CMP_GE, s)), THEIRS(dst = compared(a, numbers, cv::CMP_GE))},
        {"inRange", every_depth, 0, 0, OURS(cuda::inRange(a, {10, 20, 30, 5}, {200, 210, 220, 250}, dst, s)), THEIRS(cv::inRange(a, cv::Scalar(10, 20, 30, 5), cv::Scalar(200, 210, 220, 250), dst))},
        {"inRange_arrays", usual, 0, 0, SAME(inRange(a, b, a, dst))},
        {"threshold_binary", every_depth, 0, 0, OURS(dst2.upload(cv::Scalar(cuda::threshold(a, dst, 100.5, 120.25, cv::THRESH_BINARY, s)))), THEIRS(const bool whole = a.depth() < CV_32F; dst = mapped(a, [](double v, int) { return v > 100.5 ? 120.25 : 0; }); dst2 = cv::Mat(cv::Scalar(whole ? 100 : 100.5)))},
        {"threshold_binary_inv", usual, 0, 0, STREAMED(threshold, a, dst, 100.5, 300, cv::THRESH_BINARY_INV)},
        {"threshold_trunc", usual, 0, 0, SAME(threshold(a, dst, 100.5, 0, cv::THRESH_TRUNC))},
        {"threshold_tozero", usual, 0, 0, SAME(threshold(a, dst, 100.5, 0, cv::THRESH_TOZERO))},
        {"threshold_tozero_inv", usual, 0, 0, SAME(threshold(a, dst, 100.5, 0, cv::THRESH_TOZERO_INV))},
        {"threshold_otsu", {CV_8UC1, CV_16UC1}, 0, 0, OURS(dst2.upload(cv::Scalar(cuda::threshold(a, dst, 0, 255, cv::THRESH_OTSU, s)))), THEIRS(dst2 = cv::Mat(cv::Scalar(cv::threshold(a, dst, 0, 255, cv::THRESH_OTSU))))},
        {"threshold_triangle", {CV_8UC1}, 0, 0, OURS(cuda::min(a, b, dst, s); dst2.upload(cv::Scalar(cuda::threshold(dst, dst, 0, 255, cv::THRESH_TRIANGLE, s)))), THEIRS(dst2 = cv::Mat(cv::Scalar(cv::threshold(cv::min(a, b), dst, 0, 255, cv::THRESH_TRIANGLE))))},
        {"threshold_triangle_left", {CV_8UC1}, 0, 0, OURS(cuda::max(a, b, dst); cuda::threshold(dst, dst, 0, 255, cv::THRESH_TRIANGLE)), THEIRS(cv::threshold(cv::max(a, b), dst, 0, 255, cv::THRESH_TRIANGLE))},

        {"bitwise_and", every_depth, 0, 0, STREAMED(bitwise_and, a, b, dst, mask)},
        {"bitwise_or", usual, 0, 0, SAME(bitwise_or(a, b, dst))},
        {"bitwise_xor", usual, 0, 0, SAME(bitwise_xor(a, b, dst))},
        {"bitwise_not", usual, 0, 0, STREAMED(bitwise_not, a, dst, mask)},
        {"bitwise_and_with_scalar", every_depth, 0, 0, OURS(cuda::bitwise_and_with_scalar(a, numbers, dst, mask, s)), THEIRS(cv::bitwise_and(a, numbers, dst, mask))},
        {"bitwise_or_with_scalar", usual, 0, 0, OURS(cuda::bitwise_or_with_scalar(a, bits, dst)), THEIRS(cv::bitwise_or(a, bits, dst))},
        {"bitwise_xor_with_scalar", usual, 0, 0, OURS(cuda::bitwise_xor_with_scalar(a, bits, dst)), THEIRS(cv::bitwise_xor(a, bits, dst))},
        {"lshift", integers, 0, 0, OURS(cuda::lshift(a, cv::Scalar_<int>(1, 2, 3, 4), dst, s)), THEIRS(dst = mapped(a, [](double v, int c) { return std::ldexp(v, c + 1); })), 0, 7},
        {"rshift", integers, 0, 0, OURS(cuda::rshift(a, counts, dst)), THEIRS(dst = mapped(a, [](double v, int c) { return std::floor(std::ldexp(v, -c - 1)); })), -255},

        {"magnitude", floats, 0, 1e-4, STREAMED(magnitude, a, b, dst)},
        {"magnitude_xy", pairs, 0, 1e-4, OURS(cuda::magnitude(a, dst, s)), THEIRS(cv::magnitude(plane(a, 0), plane(a, 1), dst))},
        {"magnitudeSqr", floats, 0, 0.1, OURS(cuda::magnitudeSqr(a, b, dst, s)), THEIRS(dst = a.mul(a) + b.mul(b))},
        {"magnitudeSqr_xy", pairs, 0, 0.1, OURS(cuda::magnitudeSqr(a, dst)), THEIRS(dst = plane(a.mul(a), 0) + plane(a.mul(a), 1))},
        {"phase", floats, 0, 1e-3, SAME(phase(a, b, dst)), -255},
        {"phase_xy", pairs, 0, 1e-2, OURS(cuda::phase(a, dst, true, s)), THEIRS(cv::phase(plane(a, 0), plane(a, 1), dst, true)), -255},
        {"cartToPolar", floats, 0, 1e-3, STREAMED(cartToPolar, a, b, dst, dst2, false)},
        {"cartToPolar_xy", pairs, 0, 1e-2, OURS(cuda::cartToPolar(a, dst, dst2, true, s)), THEIRS(cv::cartToPolar(plane(a, 0), plane(a, 1), dst, dst2, true))},
        {"cartToPolar_pairs", pairs, 0, 1e-3, OURS(cuda::cartToPolar(a, dst)), THEIRS(cv::Mat m; cv::Mat t; cv::cartToPolar(plane(a, 0), plane(a, 1), m, t); dst = merged({m, t}))},
        {"polarToCart", floats, 0, 1e-4, OURS(cuda::polarToCart(a, b, dst, dst2, true, s)), THEIRS(to_cartesian(a, b, dst, dst2, degree))},
        {"polarToCart_unit", floats, 0, 1e-4, OURS(cuda::polarToCart(GpuMat(), b, dst, dst2)), THEIRS(to_cartesian(filled_like(b, 1), b, dst, dst2, 1))},
        {"polarToCart_xy", floats, 0, 1e-4, OURS(cuda::polarToCart(a, b, dst, false, s)), THEIRS(cv::Mat x; cv::Mat y; to_cartesian(a, b, x, y, 1); dst = merged({x, y}))},
        {"polarToCart_pairs", pairs, 0, 1e-4, OURS(cuda::polarToCart(a, dst, true)), THEIRS(cv::Mat x; cv::Mat y; to_cartesian(plane(a, 0), plane(a, 1), x, y, degree); dst = merged({x, y}))},
        {"mulSpectrums", pairs, 0, 1e-2, STREAMED(mulSpectrums, a, b, dst, 0, true), 0, 10},
        {"mulAndScaleSpectrums", pairs, 0, 1e-2, OURS(cuda::mulAndScaleSpectrums(a, b, dst, cv::DFT_ROWS, 0.25F)), THEIRS(cv::mulSpectrums(a, b, dst, 0); dst *= 0.25), 0, 10},
    };
}
// clang-format on

}  // namespace adapter_test
