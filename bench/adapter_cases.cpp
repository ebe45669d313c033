#ifdef PIXFUSE_BENCH_OPENCV
#include "adapter_cases.hpp"

#include <map>
#include <opencv2/imgproc.hpp>

namespace pixfuse::bench {
namespace {

namespace cuda = pixfuse::opencv;
using cuda::GpuMat;

void add(GpuImages& s, cuda::Stream& stream) {
    cuda::add(s.a, s.b, s.out[0], cv::noArray(), -1, stream);
}

void motion(GpuImages& s, cuda::Stream& stream) {
    GpuMat difference;
    GpuMat moving;
    cuda::absdiff(s.a, s.b, difference, stream);
    cuda::threshold(difference, moving, 25, 255, cv::THRESH_BINARY, stream);
    cuda::bitwise_and(moving, s.mask, s.out[0], cv::noArray(), stream);
    cuda::countNonZero(s.out[0], s.out[1], stream);
}

void preprocess(GpuImages& s, cuda::Stream& stream) {
    GpuMat x;
    s.a.convertTo(x, CV_32F, 1 / 255.0, stream);
    cuda::subtract(x, cv::Scalar(0.485, 0.456, 0.406), x, cv::noArray(), -1, stream);
    cuda::divide(x, cv::Scalar(0.229, 0.224, 0.225), x, 1, -1, stream);
    cuda::split(x, s.out, stream);
}

void psnr(GpuImages& s, cuda::Stream& stream) {
    GpuMat first;
    GpuMat second;
    s.a.convertTo(first, CV_32F, stream);
    s.b.convertTo(second, CV_32F, stream);
    cuda::absdiff(first, second, first, stream);
    cuda::multiply(first, first, first, 1, -1, stream);
    cuda::calcSum(first, s.out[0], cv::noArray(), stream);
}

void edges(GpuImages& s, cuda::Stream& stream) {
    GpuMat x;
    cuda::magnitude(s.a, s.b, x, stream);
    cuda::add(x, 1, x, cv::noArray(), -1, stream);
    cuda::log(x, x, stream);
    x.convertTo(s.out[0], CV_8U, 40, stream);
}

cv::Mat copy_of_bytes(const Mat& image) {
    return cv::Mat(image.height(), image.width(), CV_8UC(image.channels()), image.row<uchar>(0), image.step())
        .clone();
}

}  // namespace

GpuImages::GpuImages(const Buffers& buffers, Case::Layout layout) {
    if (layout == Case::host_inputs || layout == Case::host_all) {
        on_host = {copy_of_bytes(buffers.a), copy_of_bytes(buffers.b)};
        return;
    }
    planes = {a = GpuMat(buffers.a), b = GpuMat(buffers.b), GpuMat(buffers.c)};
    mask = GpuMat(buffers.mask);
    if (layout == Case::offset_views) out[0] = GpuMat(a.rows, a.cols + 16, a.type()).colRange(7, 7 + a.cols);
    table = cuda::createLookUpTable(GpuMat(buffers.table));
    transform = cuda::createDFT(a.size(), cv::DFT_COMPLEX_INPUT);
}

#define ADAPTED(...) [](GpuImages& s, cuda::Stream& on) { __VA_ARGS__; }

AdapterCall adapter_case(std::string_view name) {
    static const std::map<std::string_view, AdapterCall> calls{
        {"add_u8c1", add},
        {"add_u8c3", add},
        {"add_u8c3_roi", add},
        {"add_f32c1", add},
        {"add_u8c1_masked", ADAPTED(cuda::add(s.a, s.b, s.out[0], s.mask, -1, on))},
        {"subtract_scalar_u8c3",
         ADAPTED(cuda::subtract(s.a, cv::Scalar(10, 20, 30), s.out[0], cv::noArray(), -1, on))},
        {"multiply_u8c3", ADAPTED(cuda::multiply(s.a, s.b, s.out[0], 1 / 255.0, -1, on))},
        {"divide_f32c1", ADAPTED(cuda::divide(s.a, s.b, s.out[0], 1, -1, on))},
        {"absdiff_u8c3", ADAPTED(cuda::absdiff(s.a, s.b, s.out[0], on))},
        {"add_weighted_u8c3", ADAPTED(cuda::addWeighted(s.a, 0.7, s.b, 0.3, 5, s.out[0], -1, on))},
        {"bitwise_and_u8c3", ADAPTED(cuda::bitwise_and(s.a, s.b, s.out[0], cv::noArray(), on))},
        {"lshift_u16c1", ADAPTED(cuda::lshift(s.a, cv::Scalar(2), s.out[0], on))},
        {"compare_f32c1", ADAPTED(cuda::compare(s.a, s.b, s.out[0], cv::CMP_GT, on))},
        {"threshold_u8c1", ADAPTED(cuda::threshold(s.a, s.out[0], 100, 255, cv::THRESH_BINARY, on))},
        {"threshold_otsu_u8c1", ADAPTED(cuda::threshold(s.a, s.out[0], 0, 255, cv::THRESH_OTSU, on))},
        {"in_range_u8c3", ADAPTED(cuda::inRange(s.a, {10, 20, 30}, {200, 210, 220}, s.out[0], on))},
        {"lut_u8c3", ADAPTED(s.table->transform(s.a, s.out[0], on))},
        {"convert_u8c3_f32", ADAPTED(s.a.convertTo(s.out[0], CV_32F, 1 / 255.0, on))},
        {"log_f32c1", ADAPTED(cuda::log(s.a, s.out[0], on))},
        {"cart_to_polar_f32c1", ADAPTED(cuda::cartToPolar(s.a, s.b, s.out[0], s.out[1], false, on))},
        {"mul_spectrums_f32c2", ADAPTED(cuda::mulSpectrums(s.a, s.b, s.out[0], 0, true, on))},
        {"split_u8c3", ADAPTED(cuda::split(s.a, s.out, on))},
        {"merge_u8c3", ADAPTED(cuda::merge(s.planes.data(), 3, s.out[0], on))},
        {"flip_x_u8c3", ADAPTED(cuda::flip(s.a, s.out[0], 1, on))},
        {"transpose_u8c1", ADAPTED(cuda::transpose(s.a, s.out[0], on))},
        {"transpose_f32c1", ADAPTED(cuda::transpose(s.a, s.out[0], on))},
        {"border_reflect101_u8c3",
         ADAPTED(cuda::copyMakeBorder(s.a, s.out[0], 5, 5, 5, 5, cv::BORDER_REFLECT_101, {}, on))},
        {"sum_u8c3", ADAPTED(cuda::calcSum(s.a, s.out[0], cv::noArray(), on))},
        {"sum_f32c1", ADAPTED(cuda::calcSum(s.a, s.out[0], cv::noArray(), on))},
        {"norm_l2_diff_u8c1", ADAPTED(cuda::calcNormDiff(s.a, s.b, s.out[0], cv::NORM_L2, on))},
        {"mean_stddev_u8c1", ADAPTED(cuda::meanStdDev(s.a, s.out[0], on))},
        {"min_max_loc_f32c1", ADAPTED(cuda::findMinMaxLoc(s.a, s.out[0], s.out[1], cv::noArray(), on))},
        {"count_non_zero_u8c1", ADAPTED(cuda::countNonZero(s.a, s.out[0], on))},
        {"reduce_to_row_u8c1", ADAPTED(cuda::reduce(s.a, s.out[0], 0, cv::REDUCE_SUM, CV_32S, on))},
        {"reduce_to_column_f32c1", ADAPTED(cuda::reduce(s.a, s.out[0], 1, cv::REDUCE_SUM, CV_32F, on))},
        {"normalize_minmax_f32c1",
         ADAPTED(cuda::normalize(s.a, s.out[0], 0, 255, cv::NORM_MINMAX, CV_8U, cv::noArray(), on))},
        {"integral_u8c1", ADAPTED(cuda::integral(s.a, s.out[0], on))},
        {"sqr_integral_u8c1", ADAPTED(cuda::sqrIntegral(s.a, s.out[0], on))},
        {"dft_f32c2", ADAPTED(cuda::dft(s.a, s.out[0], s.a.size(), 0, on))},
        {"dft_planned_f32c2", ADAPTED(s.transform->compute(s.a, s.out[0], on))},
        {"convolve_5x5_f32c1",
         ADAPTED(s.convolution->convolve(s.a, s.b(cv::Rect{0, 0, 5, 5}), s.out[0], false, on))},
        {"convolve_63x63_f32c1",
         ADAPTED(s.convolution->convolve(s.a, s.b(cv::Rect{0, 0, 63, 63}), s.out[0], false, on))},
        {"host_upload_u8c3", ADAPTED(s.out[0].upload(s.on_host[0], on))},
        {"host_download_u8c3", ADAPTED(s.a.download(s.on_host[2], on))},
        {"host_add_u8c3",
         ADAPTED(cuda::add(s.on_host[0], s.on_host[1], s.on_host[2], cv::noArray(), -1, on))},
        {"chain_motion_u8c1", motion},
        {"chain_preprocess_u8c3", preprocess},
        {"chain_psnr_u8c3", psnr},
        {"chain_edges_f32c1", edges},
    };
    const auto found = calls.find(name);
    return found == calls.end() ? nullptr : found->second;
}

}  // namespace pixfuse::bench
#endif
