#include "bench.hpp"

// The cases as OpenCV's CPU functions, where OpenCV is installed.
#ifdef PIXFUSE_BENCH_OPENCV

#include <map>
#include <opencv2/core.hpp>
#include <opencv2/imgproc.hpp>
#include <opencv2/video.hpp>

namespace pixfuse::bench {
namespace {

/// The memory of a set of Buffers.
struct Images {
    cv::Mat a;
    cv::Mat b;
    cv::Mat c;
    cv::Mat mask;
    cv::Mat table;
    std::array<cv::Mat, 3> out;
    std::array<cv::Mat, 2> maps;
};

/// All the sets share these, so they stay in the cache as far as they fit: OpenCV at its best.
using Temporaries = std::array<cv::Mat, 2>;

using Call = void (*)(Images&, Temporaries&);

cv::Mat wrap(const Mat& mat) {
    static const std::map<Depth, int> depths{{Depth::u8, CV_8U},
                                             {Depth::u16, CV_16U},
                                             {Depth::s32, CV_32S},
                                             {Depth::f32, CV_32F},
                                             {Depth::f64, CV_64F}};
    if (mat.empty()) return {};
    return {mat.height(), mat.width(), CV_MAKETYPE(depths.at(mat.depth()), mat.channels()), mat.data(),
            mat.step()};
}

/// As in motion_cases.cpp, but all the sets share one model.
void segment(Images& s, int modes) {
    static std::pair<cv::Size, int> learned;
    static cv::Ptr<cv::BackgroundSubtractor> model;
    if (const std::pair wanted(s.a.size(), modes); std::exchange(learned, wanted) != wanted) {
        model = cv::createBackgroundSubtractorMOG2();
        for (int mode = 0; mode < modes; ++mode)
            model->apply(s.a ^ cv::Scalar::all(64 * mode), s.out[0], 1.0 / (mode + 1));
    }
    model->apply(s.a, s.out[0], 0.002);
}

cv::Mat as_cv(const Matrix& matrix, int depth) {
    cv::Mat converted;
    cv::Mat(matrix.values()).reshape(1, matrix.size().height).convertTo(converted, depth);
    return converted;
}

void put(cv::Mat& pixel, const cv::Scalar& values) {
    pixel.setTo(values);
}

void mean_stddev_case(Images& s, Temporaries& /*unused*/) {
    cv::Scalar mean;
    cv::Scalar stddev;
    cv::meanStdDev(s.a, mean, stddev);
    put(s.out[0], {mean[0], stddev[0]});
}

void min_max_loc_case(Images& s, Temporaries& /*unused*/) {
    cv::Scalar values;
    cv::Point least;
    cv::Point greatest;
    cv::minMaxLoc(s.a, &values[0], &values[1], &least, &greatest);
    put(s.out[0], values);
    put(s.out[1], cv::Scalar(least.x, least.y, greatest.x, greatest.y));
}

/// filter2D correlates, and has no extent that leaves the borders out.
template <int side>
void convolve_case(Images& s, Temporaries& t) {
    cv::flip(s.b(cv::Rect(0, 0, side, side)), t[0], -1);
    cv::filter2D(s.a(cv::Rect({}, s.out[0].size())), s.out[0], -1, t[0], {0, 0});
}

void chain_motion(Images& s, Temporaries& t) {
    cv::absdiff(s.a, s.b, t[0]);
    cv::threshold(t[0], t[0], 25, 255, cv::THRESH_BINARY);
    cv::bitwise_and(t[0], s.mask, s.out[0]);
    put(s.out[1], cv::countNonZero(s.out[0]));
}

void chain_preprocess(Images& s, Temporaries& t) {
    s.a.convertTo(t[0], CV_32F, 1 / 255.0);
    cv::subtract(t[0], cv::Scalar(0.485, 0.456, 0.406), t[0]);
    cv::divide(t[0], cv::Scalar(0.229, 0.224, 0.225), t[0]);
    cv::split(t[0], s.out.data());
}

void chain_psnr(Images& s, Temporaries& t) {
    s.a.convertTo(t[0], CV_32F);
    s.b.convertTo(t[1], CV_32F);
    cv::absdiff(t[0], t[1], t[0]);
    cv::multiply(t[0], t[0], t[0]);
    put(s.out[0], cv::sum(t[0]));
}

void chain_edges(Images& s, Temporaries& t) {
    cv::magnitude(s.a, s.b, t[0]);
    cv::add(t[0], 1, t[0]);
    cv::log(t[0], t[0]);
    t[0].convertTo(s.out[0], CV_8U, 40);
}

#define CALL(...) [](Images& s, [[maybe_unused]] Temporaries& t) { __VA_ARGS__; }

void histogram_case(Images& s, Temporaries& /*t*/) {
    static cv::Mat column;
    cv::calcHist(std::vector{s.a}, {0}, cv::noArray(), column, {256}, {0, 256});
    column.reshape(1, 1).convertTo(s.out[0], CV_64F);
}

void clahe_case(Images& s, Temporaries& /*t*/) {
    static const cv::Ptr<cv::CLAHE> clahe = cv::createCLAHE(2);
    clahe->apply(s.a, s.out[0]);
}

const std::map<std::string, Call>& calls() {
    static const std::map<std::string, Call> all{
        {"add_u8c1", CALL(cv::add(s.a, s.b, s.out[0]))},
        {"add_u8c3", CALL(cv::add(s.a, s.b, s.out[0]))},
        {"add_u8c3_roi", CALL(cv::add(s.a, s.b, s.out[0]))},
        {"add_u8c1_masked", CALL(cv::add(s.a, s.b, s.out[0], s.mask))},
        {"add_f32c1", CALL(cv::add(s.a, s.b, s.out[0]))},
        {"subtract_scalar_u8c3", CALL(cv::subtract(s.a, cv::Scalar(10, 20, 30), s.out[0]))},
        {"multiply_u8c3", CALL(cv::multiply(s.a, s.b, s.out[0], 1 / 255.0))},
        {"divide_f32c1", CALL(cv::divide(s.a, s.b, s.out[0]))},
        {"absdiff_u8c3", CALL(cv::absdiff(s.a, s.b, s.out[0]))},
        {"add_weighted_u8c3", CALL(cv::addWeighted(s.a, 0.7, s.b, 0.3, 5, s.out[0]))},
        {"bitwise_and_u8c3", CALL(cv::bitwise_and(s.a, s.b, s.out[0]))},
        // It has no shift. Nothing saturates here, so its fastest product serves.
        {"lshift_u16c1", CALL(s.a.convertTo(s.out[0], CV_16U, 4))},
        {"compare_f32c1", CALL(cv::compare(s.a, s.b, s.out[0], cv::CMP_GT))},
        {"threshold_u8c1", CALL(cv::threshold(s.a, s.out[0], 100, 255, cv::THRESH_BINARY))},
        {"threshold_otsu_u8c1", CALL(cv::threshold(s.a, s.out[0], 0, 255, cv::THRESH_OTSU))},
        {"in_range_u8c3",
         CALL(cv::inRange(s.a, cv::Scalar(10, 20, 30), cv::Scalar(200, 210, 220), s.out[0]))},
        {"lut_u8c3", CALL(cv::LUT(s.a, s.table, s.out[0]))},
        {"convert_u8c3_f32", CALL(s.a.convertTo(s.out[0], CV_32F, 1 / 255.0))},
        {"log_f32c1", CALL(cv::log(s.a, s.out[0]))},
        {"cart_to_polar_f32c1", CALL(cv::cartToPolar(s.a, s.b, s.out[0], s.out[1]))},
        {"mul_spectrums_f32c2", CALL(cv::mulSpectrums(s.a, s.b, s.out[0], 0, true))},
        {"split_u8c3", CALL(cv::split(s.a, s.out.data()))},
        {"merge_u8c3", CALL(cv::merge(std::array{s.a, s.b, s.c}.data(), 3, s.out[0]))},
        {"flip_x_u8c3", CALL(cv::flip(s.a, s.out[0], 1))},
        {"transpose_u8c1", CALL(cv::transpose(s.a, s.out[0]))},
        {"transpose_f32c1", CALL(cv::transpose(s.a, s.out[0]))},
        {"border_reflect101_u8c3",
         CALL(cv::copyMakeBorder(s.a, s.out[0], 5, 5, 5, 5, cv::BORDER_REFLECT_101))},
        {"sum_u8c3", CALL(put(s.out[0], cv::sum(s.a)))},
        {"sum_f32c1", CALL(put(s.out[0], cv::sum(s.a)))},
        {"norm_l2_diff_u8c1", CALL(put(s.out[0], cv::norm(s.a, s.b)))},
        {"mean_stddev_u8c1", mean_stddev_case},
        {"min_max_loc_f32c1", min_max_loc_case},
        {"count_non_zero_u8c1", CALL(put(s.out[0], cv::countNonZero(s.a)))},
        {"reduce_to_row_u8c1", CALL(cv::reduce(s.a, s.out[0], 0, cv::REDUCE_SUM, CV_32S))},
        {"reduce_to_column_f32c1", CALL(cv::reduce(s.a, s.out[0], 1, cv::REDUCE_SUM, CV_32F))},
        {"normalize_minmax_f32c1", CALL(cv::normalize(s.a, s.out[0], 0, 255, cv::NORM_MINMAX, CV_8U))},
        {"integral_u8c1", CALL(cv::integral(s.a, s.out[0], CV_32S))},
        // It can't leave the plain sums out.
        {"sqr_integral_u8c1", CALL(cv::integral(s.a, t[0], s.out[0], CV_32S, CV_64F))},
        {"dft_f32c2", CALL(cv::dft(s.a, s.out[0]))},
        {"convolve_5x5_f32c1", convolve_case<5>},
        {"convolve_63x63_f32c1", convolve_case<63>},
        {"imgproc_grey_u8c3", CALL(cv::cvtColor(s.a, s.out[0], cv::COLOR_BGR2GRAY))},
        {"imgproc_gaussian_f32c1",
         CALL(cv::GaussianBlur(s.a, s.out[0], {11, 11}, 1.5, 0, cv::BORDER_REPLICATE))},
        {"imgproc_gaussian_u8c3", CALL(cv::GaussianBlur(s.a, s.out[0], {5, 5}, 1, 0, cv::BORDER_REPLICATE))},
        {"imgproc_resize_u8c3", CALL(cv::resize(s.a, s.out[0], {}, 0.575, 0.575))},
        {"imgproc_gaussian_31_u8c3", CALL(cv::GaussianBlur(s.a, s.out[0], {31, 31}, 6.2))},
        {"imgproc_gaussian_3_u8c1", CALL(cv::GaussianBlur(s.a, s.out[0], {3, 3}, 0.6))},
        {"imgproc_sobel_u8c1_f32", CALL(cv::Sobel(s.a, s.out[0], CV_32F, 1, 0))},
        {"imgproc_box_21_u8c1", CALL(cv::blur(s.a, s.out[0], {21, 21}))},
        {"imgproc_laplacian_3_u8c1", CALL(cv::Laplacian(s.a, s.out[0], -1, 3))},
        {"imgproc_linear_5_u8c1", CALL(cv::filter2D(s.a, s.out[0], -1, as_cv(uneven_kernel(), CV_32F)))},
        {"imgproc_erode_3_u8c1", CALL(cv::erode(s.a, s.out[0], cv::Mat()))},
        {"imgproc_dilate_15_u8c1", CALL(cv::dilate(s.a, s.out[0], cv::Mat::ones(15, 15, CV_8U)))},
        {"imgproc_open_disc_5_u8c1",
         CALL(cv::morphologyEx(s.a, s.out[0], cv::MORPH_OPEN, as_cv(ellipse_5(), CV_8U)))},
        {"imgproc_median_3_u8c1", CALL(cv::medianBlur(s.a, s.out[0], 3))},
        {"imgproc_median_5_u8c1", CALL(cv::medianBlur(s.a, s.out[0], 5))},
        {"imgproc_median_11_u8c1", CALL(cv::medianBlur(s.a, s.out[0], 11))},
        {"imgproc_bilateral_5_u8c3", CALL(cv::bilateralFilter(s.a, s.out[0], 5, 30, 3))},
        {"imgproc_bilateral_9_u8c3", CALL(cv::bilateralFilter(s.a, s.out[0], 9, 30, 3))},
        {"imgproc_resize_two_thirds_u8c3",
         CALL(cv::resize(s.a, s.out[0], s.out[0].size(), 0, 0, cv::INTER_LINEAR))},
        {"imgproc_resize_double_u8c3",
         CALL(cv::resize(s.a, s.out[0], s.out[0].size(), 0, 0, cv::INTER_LINEAR))},
        {"imgproc_resize_cubic_u8c3",
         CALL(cv::resize(s.a, s.out[0], s.out[0].size(), 0, 0, cv::INTER_CUBIC))},
        {"imgproc_resize_area_224_u8c3",
         CALL(cv::resize(s.a, s.out[0], s.out[0].size(), 0, 0, cv::INTER_AREA))},
        {"imgproc_resize_area_u8c3", CALL(cv::resize(s.a, s.out[0], s.out[0].size(), 0, 0, cv::INTER_AREA))},
        {"imgproc_warp_affine_u8c3",
         CALL(cv::warpAffine(s.a, s.out[0], as_cv(turn_of({s.a.cols, s.a.rows}), CV_64F), s.a.size()))},
        {"imgproc_warp_perspective_u8c3",
         CALL(cv::warpPerspective(s.a, s.out[0], as_cv(tilt(), CV_64F), s.a.size()))},
        {"imgproc_remap_u8c3", CALL(cv::remap(s.a, s.out[0], s.maps[0], s.maps[1], cv::INTER_LINEAR))},
        {"imgproc_pyr_down_u8c3", CALL(cv::pyrDown(s.a, s.out[0]))},
        {"imgproc_hsv_u8c3", CALL(cv::cvtColor(s.a, s.out[0], cv::COLOR_BGR2HSV))},
        {"imgproc_lab_u8c3", CALL(cv::cvtColor(s.a, s.out[0], cv::COLOR_BGR2Lab))},
        {"imgproc_bayer_u8c1", CALL(cv::cvtColor(s.a, s.out[0], cv::COLOR_BayerBG2BGR))},
        {"imgproc_nv12", CALL(cv::cvtColor(s.maps[0], s.out[0], cv::COLOR_YUV2BGR_NV12))},
        {"imgproc_histogram_u8c1", histogram_case},
        {"imgproc_equalize_u8c1", CALL(cv::equalizeHist(s.a, s.out[0]))},
        {"imgproc_clahe_u8c1", clahe_case},
        {"imgproc_adaptive_15_u8c1",
         CALL(cv::adaptiveThreshold(s.a, s.out[0], 255, cv::ADAPTIVE_THRESH_MEAN_C, cv::THRESH_BINARY, 15,
                                    3))},
        {"imgproc_canny_u8c1", CALL(cv::Canny(s.a, s.out[0], 60, 180))},
        {"imgproc_mog2_u8c3", CALL(segment(s, 1))},
        {"imgproc_mog2_busy_u8c3", CALL(segment(s, 4))},
        {"imgproc_flow_farneback",
         CALL(cv::calcOpticalFlowFarneback(s.a, s.maps[0], s.out[0], 0.5, 5, 13, 10, 5, 1.1, 0))},
        {"imgproc_flow_2000_points",
         CALL(cv::calcOpticalFlowPyrLK(s.a, s.maps[0], s.maps[1], s.out[0], s.out[1], s.out[2]))},
        {"imgproc_harris_u8c1", CALL(cv::cornerHarris(s.a, s.out[0], 5, 3, 0.04))},
        {"imgproc_good_features_u8c1", CALL(cv::goodFeaturesToTrack(s.a, t[0], 1000, 0.01, 10))},
        {"imgproc_hough_lines", CALL(cv::HoughLines(s.a, t[0], 1, CV_PI / 180, 250))},
        {"imgproc_hough_segments", CALL(cv::HoughLinesP(s.a, t[0], 1, CV_PI / 180, 100, 100, 5))},
        {"imgproc_hough_circles",
         CALL(cv::HoughCircles(s.a, t[0], cv::HOUGH_GRADIENT, 1, 30, 150, 40, 10, 60))},
        {"imgproc_template_32_u8c1",
         CALL(cv::matchTemplate(s.a, s.a(cv::Rect(40, 40, 32, 32)), s.out[0], cv::TM_CCOEFF_NORMED))},
        {"imgproc_components_u8c1", CALL(cv::connectedComponents(s.a, s.out[0]))},
        {"chain_motion_u8c1", chain_motion},
        {"chain_preprocess_u8c3", chain_preprocess},
        {"chain_psnr_u8c3", chain_psnr},
        {"chain_edges_f32c1", chain_edges},
    };
    return all;
}

/// OpenCV 4 snaps a warp's positions to 32nds of a pixel on both axes, and a Gaussian's taps to 256ths.
/// Its Lab of bytes comes from tables, which are up to 2.6 off.
double most_levels_apart(const Case& which) {
    const auto has = [&](const char* part) { return which.name.find(part) != std::string::npos; };
    return has("_warp_") || has("_remap_") ? 256.0 / 32 : has("_lab_") ? 3 : has("_gaussian_") ? 2 : 1;
}

/// Shows that OpenCV does the same job. It rounds otherwise, and its angles are approximate.
void check(const Case& which, Call call, Images& set, Temporaries& temporaries) {
    if (which.name.starts_with("imgproc_hough_") || which.name.starts_with("imgproc_good_")) {
        // Its lists have other layouts, and its segments and circles another method.
        call(set, temporaries);
        if (temporaries[0].empty() != (set.out[1].at<int>(0) == 0) && set.a.rows > 256)
            throw std::runtime_error("only one of the two finds anything in " + which.name);
        return;
    }
    if (which.name.starts_with("imgproc_flow_")) {
        // Where the picture has only noise, rounding decides.
        const cv::Mat flow = set.out[0].clone();
        set.out[0].setTo(0);
        call(set, temporaries);
        if (cv::mean(cv::Mat(cv::abs(flow - set.out[0])).reshape(1) > 0.05)[0] > 255 * 0.1 &&
            set.a.rows > 256)
            throw std::runtime_error("OpenCV gives another result for " + which.name);
        return;
    }
    std::array<cv::Mat, 3> ours;
    for (std::size_t i = 0; i < ours.size() && !set.out[i].empty(); ++i) {
        ours[i] = set.out[i].clone();
        set.out[i].setTo(0);
    }
    call(set, temporaries);
    for (std::size_t i = 0; i < ours.size() && !ours[i].empty(); ++i) {
        const double tolerance =
            ours[i].depth() == CV_8U ? most_levels_apart(which) : 1e-3 * cv::norm(ours[i], cv::NORM_INF);
        // It makes up the outermost pixels of a Bayer image in another way.
        const int rim = which.name == "imgproc_bayer_u8c1" ? 1 : 0;
        const cv::Rect part(rim, rim, ours[i].cols - 2 * rim, ours[i].rows - 2 * rim);
        if (cv::norm(ours[i](part), set.out[i](part), cv::NORM_INF) > tolerance)
            throw std::runtime_error("OpenCV gives another result for " + which.name);
    }
}

}  // namespace

std::string set_up_cpu_opencv(int threads) {
    cv::setNumThreads(threads);
    return cv::getVersionString();
}

IndexedCall cpu_opencv_case(const Case& which, const std::vector<Buffers>& sets) {
    const auto found = calls().find(which.name);
    if (found == calls().end()) return {};
    std::vector<Images> images;
    images.reserve(sets.size());
    for (const Buffers& s : sets) {
        images.push_back({wrap(s.a),
                          wrap(s.b),
                          wrap(s.c),
                          wrap(s.mask),
                          wrap(s.table),
                          {wrap(s.out[0]), wrap(s.out[1]), wrap(s.out[2])},
                          {wrap(s.maps[0]), wrap(s.maps[1])}});
    }
    Temporaries temporaries;
    check(which, found->second, images.back(), temporaries);
    return [call = found->second, images, temporaries](int i) mutable {
        call(images[i % images.size()], temporaries);
    };
}

IndexedCall cpu_opencv_gemm(const Mat& a, const Mat& b, const Mat& product) {
    return [a = wrap(a), b = wrap(b), product = wrap(product)](int /*index*/) {
        cv::gemm(a, b, 1, cv::noArray(), 0, product);
    };
}

}  // namespace pixfuse::bench

#else

namespace pixfuse::bench {

std::string set_up_cpu_opencv(int /*threads*/) {
    return {};
}

IndexedCall cpu_opencv_case(const Case& /*which*/, const std::vector<Buffers>& /*sets*/) {
    return {};
}

IndexedCall cpu_opencv_gemm(const Mat& /*a*/, const Mat& /*b*/, const Mat& /*product*/) {
    return {};
}

}  // namespace pixfuse::bench

#endif
