#include "opencv/signatures.hpp"

namespace adapter_test {
namespace {

const cv::Scalar colour(3, 120, 7, 300);
constexpr double dft_tolerance = 113 * 113 * 1e-4;

/// A blocking form's numbers, as a 4x1 image.
cv::Mat listed(const cv::Scalar& values) {
    return cv::Mat(values, true);
}

cv::Mat pixel(const cv::Scalar& values, int type) {
    return {1, 1, type, values};
}

int element_depth(const cv::Mat& x) {
    return std::max(x.depth(), CV_32S);
}

cv::Scalar masked_sum(const cv::Mat& x, const cv::Mat& mask) {
    cv::Mat kept;
    x.copyTo(kept, mask);
    return cv::sum(kept);
}

cv::Mat squares(const cv::Mat& x) {
    return as(x, CV_64F).mul(as(x, CV_64F));
}

struct Extrema {
    Extrema() = default;
    Extrema(const cv::Mat& x, const cv::Mat& mask) { cv::minMaxLoc(x, &low, &high, &low_at, &high_at, mask); }

    cv::Mat values() const { return row_of({low, high}); }
    cv::Mat places() const { return row_of({low_at.x, low_at.y, high_at.x, high_at.y}); }
    cv::Mat indices(int width) const {
        return row_of({low_at.y * width + low_at.x, high_at.y * width + high_at.x}).t();
    }

    double low = 0;
    double high = 0;
    cv::Point low_at;
    cv::Point high_at;
};

cv::Mat statistics(const cv::Mat& x, const cv::Mat& mask) {
    cv::Scalar mean;
    cv::Scalar deviation;
    cv::meanStdDev(as(x, CV_64F), mean, deviation, mask);
    cv::Mat both(1, 2, CV_64FC(x.channels()), mean);
    both.col(1).setTo(deviation);
    return both;
}

cv::Mat statistics_of(const cv::Scalar& mean, const cv::Scalar& deviation, int channels) {
    cv::Mat both(1, 2, CV_64FC(channels), mean);
    both.col(1).setTo(deviation);
    return both;
}

cv::Mat box_deviations(const cv::Mat& x, cv::Rect box) {
    cv::Mat padded;
    cv::copyMakeBorder(as(x, CV_64F), padded, 0, box.br().y, 0, box.br().x, cv::BORDER_CONSTANT);
    cv::Mat_<float> deviations(x.rows + 1, x.cols + 1);
    deviations.forEach([&](float& deviation, const int* at) {
        cv::Scalar mean;
        cv::Scalar spread;
        cv::meanStdDev(padded(box + cv::Point(at[1], at[0])), mean, spread);
        deviation = static_cast<float>(spread[0]);
    });
    return cv::Mat(deviations);
}

cv::Mat spectrum(const cv::Mat& x, int flags = 0) {
    cv::Mat full;
    cv::dft(x, full, flags | cv::DFT_COMPLEX_OUTPUT);
    return full;
}

cv::Mat filtered(const cv::Mat& x, const cv::Mat& kernel, bool correlates) {
    cv::Mat turned;
    cv::flip(kernel, turned, -1);
    cv::Mat whole;
    cv::filter2D(as(x, CV_64F), whole, -1, as(correlates ? kernel : turned, CV_64F),
                 correlates ? cv::Point(0, 0) : cv::Point(kernel.cols - 1, kernel.rows - 1), 0,
                 cv::BORDER_CONSTANT);
    return as(whole({0, 0, x.cols - kernel.cols + 1, x.rows - kernel.rows + 1}), CV_32F);
}

cv::Mat table(int type) {
    return random_mat({16, 16}, type, 5);
}

}  // namespace

// clang-format off
std::vector<Signature> other_signatures() {
    return {
        {"upload_download", every_depth, 0, 0, OURS(cv::Mat host; a.download(host, s); dst.upload(host, s); b.download(host); dst2.upload(host)), THEIRS(dst = a; dst2 = b)},
        {"copyTo", every_depth, 0, 0, OURS(a.copyTo(dst, s); b.copyTo(dst2, mask, s)), THEIRS(dst = a; b.copyTo(dst2, mask))},
        {"copyTo_channel_mask", {CV_8UC3}, 0, 0, OURS(a.copyTo(dst, b); dst2 = a.clone()), THEIRS(a.copyTo(dst, b); dst2 = a), 0, 2},
        {"setTo", every_depth, 0, 0, OURS(a.copyTo(dst); dst.setTo(colour, mask, s); a.copyTo(dst2); dst2.setTo(colour)), THEIRS(a.copyTo(dst); dst.setTo(colour, mask); dst2 = cv::Mat(a.size(), a.type(), colour))},
        {"convertTo", every_depth, 0, 1e-4, OURS(a.convertTo(dst, CV_16S); a.convertTo(dst2, CV_32F, s)), THEIRS(dst = as(a, CV_16S); dst2 = as(a, CV_32F))},
        {"convertTo_scaled", every_depth, 1, 1e-4, OURS(a.convertTo(dst, -1, 0.4, 3); a.convertTo(dst2, CV_32F, 0.25, s)), THEIRS(a.convertTo(dst, -1, 0.4, 3); a.convertTo(dst2, CV_32F, 0.25))},
        {"assignTo", usual, 0, 0, OURS(a.assignTo(dst, CV_64F); a.convertTo(dst2, CV_64F, 2, 1, s)), THEIRS(dst = as(a, CV_64F); a.convertTo(dst2, CV_64F, 2, 1))},

        {"merge_vector", planes, 0, 0, OURS(cuda::merge({a, b, a}, dst, s)), THEIRS(dst = merged({a, b, a}))},
        {"merge_pointer", usual, 0, 0, OURS(const std::array parts{a, b}; cuda::merge(parts.data(), parts.size(), dst)), THEIRS(dst = merged({a, b}))},
        {"split_vector", {CV_8UC2, CV_64FC2}, 0, 0, OURS(std::vector<GpuMat> parts{dst, dst2, dst2}; cuda::split(a, parts, s); dst = parts.front(); dst2 = parts.back()), THEIRS(dst = plane(a, 0); dst2 = plane(a, 1))},
        {"split_pointer", {CV_8UC3, CV_32FC3}, 0, 0, OURS(std::array<GpuMat, 3> parts{dst, GpuMat(), dst2}; cuda::split(a, parts.data()); dst = parts[0]; dst2 = parts[2]), THEIRS(dst = plane(a, 0); dst2 = plane(a, 2))},
        {"transpose", every_depth, 0, 0, STREAMED(transpose, a.rowRange(0, 100), dst)},
        {"flip_rows", every_depth, 0, 0, STREAMED(flip, a, dst, 0)},
        {"flip_columns", usual, 0, 0, SAME(flip(a, dst, 1))},
        {"flip_both", usual, 0, 0, SAME(flip(a, dst, -1))},
        {"border_constant", every_depth, 0, 0, STREAMED(copyMakeBorder, a, dst, 1, 2, 3, 4, cv::BORDER_CONSTANT, colour)},
        {"border_replicate", usual, 0, 0, SAME(copyMakeBorder(a, dst, 1, 2, 3, 4, cv::BORDER_REPLICATE | cv::BORDER_ISOLATED))},
        {"border_reflect", usual, 0, 0, SAME(copyMakeBorder(a, dst, 1, 2, 300, 4, cv::BORDER_REFLECT))},
        {"border_wrap", usual, 0, 0, SAME(copyMakeBorder(a, dst, 1, 2, 3, 4, cv::BORDER_WRAP))},
        {"border_reflect_101", usual, 0, 0, SAME(copyMakeBorder(a, dst, 1, 2, 3, 4, cv::BORDER_REFLECT_101))},
        {"lut_host_table", {CV_8UC1, CV_8UC3}, 0, 0, OURS(cuda::createLookUpTable(table(CV_8U))->transform(a, dst, s)), THEIRS(cv::LUT(a, table(CV_8U), dst))},
        {"lut_device_table", {CV_8UC3}, 0, 0, OURS(cuda::createLookUpTable(GpuMat(table(CV_32FC3).reshape(0, 1)))->transform(a, dst)), THEIRS(cv::LUT(a, table(CV_32FC3), dst))},

        {"sum", every_depth, 0, 0.5, OURS(dst.upload(listed(cuda::sum(a))); cuda::calcSum(a, dst2, mask, s)), THEIRS(dst = listed(cv::sum(a)); dst2 = pixel(masked_sum(a, mask), CV_64FC(a.channels())))},
        {"absSum", every_depth, 0, 0.5, OURS(dst.upload(listed(cuda::absSum(a, mask))); cuda::calcAbsSum(a, dst2)), THEIRS(const cv::Mat x = cv::abs(as(a, CV_64F)); dst = listed(masked_sum(x, mask)); dst2 = pixel(cv::sum(x), x.type())), -255},
        {"sqrSum", every_depth, 0, 0.5, OURS(dst.upload(listed(cuda::sqrSum(a))); cuda::calcSqrSum(a, dst2, mask, s)), THEIRS(dst = listed(cv::sum(squares(a))); dst2 = pixel(masked_sum(squares(a), mask), CV_64FC(a.channels())))},
        {"norm_inf", every_depth, 0, 0, OURS(dst.upload(listed(cuda::norm(a, cv::NORM_INF))); cuda::calcNorm(a, dst2, cv::NORM_INF, mask, s)), THEIRS(dst = listed(cv::norm(as(a, CV_64F), cv::NORM_INF)); dst2 = pixel(cv::norm(as(a, CV_64F), cv::NORM_INF, mask), element_depth(a))), -255},
        {"norm_l1_l2", every_depth, 0, 1e-6, OURS(dst.upload(listed(cuda::norm(a, cv::NORM_L1, mask))); cuda::calcNorm(a, dst2, cv::NORM_L2)), THEIRS(dst = listed(cv::norm(as(a, CV_64F), cv::NORM_L1, mask)); dst2 = pixel(cv::norm(as(a, CV_64F)), CV_64F))},
        {"norm_hamming", {CV_8UC1}, 0, 0, OURS(dst.upload(listed({cuda::norm(a, cv::NORM_HAMMING), cuda::norm(a, cv::NORM_HAMMING2), cuda::norm(a, b, cv::NORM_HAMMING), cuda::norm(a, cv::NORM_L2SQR)}))), THEIRS(dst = listed({cv::norm(a, cv::NORM_HAMMING), cv::norm(a, cv::NORM_HAMMING2), cv::norm(a, b, cv::NORM_HAMMING), cv::norm(a, cv::NORM_L2SQR)}))},
        {"norm_diff", {CV_8UC1, CV_16SC3}, 0, 0, OURS(dst.upload(listed({cuda::norm(a, b), cuda::norm(a, b, cv::NORM_L1), cuda::norm(a, b, cv::NORM_INF), cuda::norm(a, b, cv::NORM_RELATIVE | cv::NORM_L1)})); cuda::calcNormDiff(a, b, dst2)), THEIRS(dst = listed({cv::norm(a, b), cv::norm(a, b, cv::NORM_L1), cv::norm(a, b, cv::NORM_INF), cv::norm(a, b, cv::NORM_RELATIVE | cv::NORM_L1)}); dst2 = pixel(cv::norm(a, b), CV_64F))},
        {"calcNormDiff", {CV_8UC1}, 0, 0, OURS(cuda::calcNormDiff(a, b, dst, cv::NORM_L1, s); cuda::calcNormDiff(a, b, dst2, cv::NORM_INF, s)), THEIRS(dst = pixel(cv::norm(a, b, cv::NORM_L1), CV_32S); dst2 = pixel(cv::norm(a, b, cv::NORM_INF), CV_32S))},
        {"minMax", planes, 0, 0, OURS(Extrema e; cuda::minMax(a, &e.low, nullptr); cuda::minMax(a, nullptr, &e.high, cv::noArray()); dst.upload(e.values()); cuda::findMinMax(a, dst2, mask, s)), THEIRS(dst = Extrema(a, {}).values(); dst2 = as(Extrema(a, mask).values(), element_depth(a)))},
        {"minMaxLoc", planes, 0, 0, OURS(Extrema e; cuda::minMaxLoc(a, &e.low, &e.high, &e.low_at, &e.high_at, mask); dst.upload(e.values()); dst2.upload(e.places())), THEIRS(dst = Extrema(a, mask).values(); dst2 = Extrema(a, mask).places())},
        {"findMinMaxLoc", planes, 0, 0, OURS(cuda::findMinMaxLoc(a, dst, dst2, mask, s)), THEIRS(dst = as(Extrema(a, mask).values().t(), element_depth(a)); dst2 = Extrema(a, mask).indices(a.cols))},
        {"countNonZero", planes, 0, 0, OURS(dst.upload(listed(cuda::countNonZero(a))); cuda::countNonZero(b, dst2, s)), THEIRS(dst = listed(cv::countNonZero(a)); dst2 = pixel(cv::countNonZero(b), CV_32S)), 0, 2},
        {"meanStdDev", {CV_8UC1, CV_32FC1, CV_16UC3}, 0, 1e-5, OURS(cv::Scalar m; cv::Scalar d; cuda::meanStdDev(a, m, d); dst.upload(statistics_of(m, d, a.channels())); cuda::meanStdDev(b, dst2, s)), THEIRS(dst = statistics(a, {}); dst2 = statistics(b, {}))},
        {"meanStdDev_masked", {CV_8UC1, CV_32FC1}, 0, 1e-5, OURS(cv::Scalar m; cv::Scalar d; cuda::meanStdDev(a, m, d, mask); dst.upload(statistics_of(m, d, 1)); cuda::meanStdDev(b, dst2, mask, s)), THEIRS(dst = statistics(a, mask); dst2 = statistics(b, mask))},
        {"reduce_sum", {CV_8UC1, CV_16SC3, CV_32FC4}, 0, 0.02, OURS(cuda::reduce(a, dst, 0, cv::REDUCE_SUM, CV_32F, s); cuda::reduce(a, dst2, 1, cv::REDUCE_SUM, CV_64F, s)), THEIRS(cv::reduce(as(a, CV_64F), dst, 0, cv::REDUCE_SUM); dst = as(dst, CV_32F); cv::reduce(as(a, CV_64F), dst2, 1, cv::REDUCE_SUM))},
        {"reduce_avg", usual, 0, 0.02, SAME(reduce(a, dst, 0, cv::REDUCE_AVG))},
        {"reduce_max_min", usual, 0, 0, OURS(cuda::reduce(a, dst, 1, cv::REDUCE_MAX); cuda::reduce(a, dst2, 0, cv::REDUCE_MIN)), THEIRS(cv::reduce(a, dst, 1, cv::REDUCE_MAX); cv::reduce(a, dst2, 0, cv::REDUCE_MIN))},
        {"reduce_sum2", {CV_8UC1}, 0, 0, OURS(cuda::reduce(a, dst, 0, 4, CV_64F)), THEIRS(cv::reduce(squares(a), dst, 0, cv::REDUCE_SUM))},
        {"normalize_minmax", planes, 1, 1e-4, STREAMED(normalize, a, dst, 100, 2, cv::NORM_MINMAX, -1, mask)},
        {"normalize_l2", usual, 1, 1e-4, SAME(normalize(a, dst, 900, 0, cv::NORM_L2, CV_32F))},
        {"normalize_l1_inf", usual, 1, 1e-4, OURS(cuda::normalize(a, dst, 5e5, 0, cv::NORM_L1, -1); cuda::normalize(a, dst2, 50, 0, cv::NORM_INF, CV_8U)), THEIRS(cv::normalize(a, dst, 5e5, 0, cv::NORM_L1); cv::normalize(a, dst2, 50, 0, cv::NORM_INF, CV_8U))},
        {"integrals", {CV_8UC1, CV_8UC3, CV_16UC1}, 0, 0, OURS(cuda::integral(a, dst, s); cuda::sqrIntegral(a, dst2, s)), THEIRS(cv::integral(a, dst, dst2))},
        {"rectStdDev", {CV_8UC1}, 0, 1e-4, OURS(GpuMat sums; GpuMat squared; cuda::integral(a, sums); cuda::sqrIntegral(a, squared); cuda::rectStdDev(sums, squared, dst, {1, 2, 4, 3}, s)), THEIRS(dst = box_deviations(a, {1, 2, 4, 3}))},

        {"gemm", {CV_32FC1, CV_32FC2}, 0, 0.1, SAME(gemm(a, b, 0.5, cv::noArray(), 0, dst)), -10, 10},
        {"gemm_transposed", {CV_32FC1, CV_32FC2}, 0, 0.1, STREAMED(gemm, a.rowRange(0, 50), b.colRange(0, 50), 0.5, a, 2, dst, cv::GEMM_1_T | cv::GEMM_2_T | cv::GEMM_3_T), -10, 10},
        {"gemm_64f", {CV_64FC1, CV_64FC2}, 0, 1e-10, STREAMED(gemm, a, b, 0.5, a, 2, dst, cv::GEMM_2_T), -10, 10},
        {"dft_complex", {CV_32FC2, CV_64FC2}, 0, dft_tolerance, OURS(cuda::dft(a, dst, a.size(), 0, s); cuda::dft(a, dst2, a.size(), cv::DFT_INVERSE | cv::DFT_ROWS)), THEIRS(cv::dft(a, dst); cv::dft(a, dst2, cv::DFT_INVERSE | cv::DFT_ROWS)), 0, 10},
        {"dft_real", {CV_32FC1}, 0, dft_tolerance, OURS(cuda::dft(a, dst, a.size()); cuda::dft(a, dst2, a.size(), cv::DFT_COMPLEX_OUTPUT, s)), THEIRS(dst = spectrum(a).colRange(0, a.cols / 2 + 1); dst2 = spectrum(a)), 0, 10},
        {"dft_round_trip", {CV_32FC1}, 0, 1e-4, OURS(GpuMat half; cuda::dft(a, half, a.size(), 0, s); cuda::dft(half, dst, a.size(), cv::DFT_REAL_OUTPUT | cv::DFT_SCALE, s)), THEIRS(dst = a), 0, 10},
        {"dft_column", {CV_32FC1}, 0, 1e-3, OURS(cuda::dft(a.col(0), dst, {1, a.rows}); cuda::dft(dst, dst2, {1, a.rows}, cv::DFT_REAL_OUTPUT | cv::DFT_SCALE)), THEIRS(dst = spectrum(a.col(0).t()).colRange(0, a.rows / 2 + 1).t(); dst2 = a.col(0)), 0, 10},
        {"createDFT", {CV_32FC2}, 0, 1e-4, OURS(cuda::createDFT(a.size(), cv::DFT_COMPLEX_INPUT | cv::DFT_ROWS | cv::DFT_SCALE)->compute(a, dst, s)), THEIRS(cv::dft(a, dst, cv::DFT_ROWS | cv::DFT_SCALE)), 0, 10},
        {"convolve", {CV_32FC1}, 0, 0.1, OURS(const auto filter = cuda::createConvolution(); filter->convolve(a, b({0, 0, 7, 4}), dst); filter->convolve(a, b({0, 0, 7, 4}), dst2, true, s)), THEIRS(dst = filtered(a, b({0, 0, 7, 4}), false); dst2 = filtered(a, b({0, 0, 7, 4}), true)), 0, 10},
        {"convolve_large", {CV_32FC1}, 0, 0.1, OURS(cuda::createConvolution({64, 64})->convolve(a, b({0, 0, 45, 50}), dst, false, s)), THEIRS(dst = filtered(a, b({0, 0, 45, 50}), false)), 0, 1},
    };
}
// clang-format on

}  // namespace adapter_test
