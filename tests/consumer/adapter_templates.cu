// Uses each of the adapter's templates, so that compiling it as C++17 checks their bodies too.
#include <pixfuse/opencv.hpp>

#ifdef __CUDACC__
#include <opencv2/core/cuda_stream_accessor.hpp>
#elif CV_VERSION_MAJOR * 100 + CV_VERSION_MINOR < 409
// Stands for opencv2/core/cuda_stream_accessor.hpp, which needs a CUDA toolkit.
struct cv::cuda::StreamAccessor {
    static Stream wrapStream(CUstream_st* handle);
};
#endif

namespace cuda = pixfuse::opencv;

static_assert(pixfuse::Size{1, 2} != pixfuse::Size{2, 1} && pixfuse::Rect{} != pixfuse::Rect{0, 0, 0, 1});
static_assert(pixfuse::Type() != pixfuse::Depth::f32 && pixfuse::Device::cpu() != pixfuse::Device::cuda());
static_assert(cuda::NATIVE_DOUBLE == cuda::FEATURE_SET_COMPUTE_13);

template <class Image>
void split_and_merge(cuda::GpuMat& image) {
    std::vector<Image> planes;
    cuda::split(image, planes);
    cuda::split(image, planes.data());
    cuda::merge(planes, image);
}
template void split_and_merge<cuda::GpuMat>(cuda::GpuMat&);
template void split_and_merge<cuda::HostMem>(cuda::GpuMat&);
template void split_and_merge<cv::Mat>(cuda::GpuMat&);
template void split_and_merge<cv::cuda::GpuMat>(cuda::GpuMat&);

void in_range(const cuda::GpuMat& image, const cv::Mat& bound, cuda::GpuMat& mask) {
    cuda::inRange(image, 10, 20, mask);
    cuda::inRange(image, {1, 2, 3}, {4, 5, 6}, mask);
    cuda::inRange(image, cv::Vec3b(1, 2, 3), bound, mask);
}

cv::cuda::Stream their_stream(const cv::Ptr<cuda::GpuMat::Allocator>& allocator) {
    const cuda::Stream stream(allocator);
    cv::cuda::Stream& theirs = stream;
    return theirs;
}

bool pointers_agree(cuda::GpuMat& image) {
    const cuda::PtrStep<float> pitched = image;
    const cuda::PtrStepSz<float> sized = image;
    return pitched.data == image.ptr<float>() && sized.data == std::as_const(image).ptr<float>();
}

pixfuse::Expr with_numbers(const cuda::GpuMat& image) {
    return pixfuse::merge({image.native(), 1, {2, 3.5}, pixfuse::Scalar(std::vector{4.0, 5.0})});
}

#ifdef __CUDACC__
__global__ void clear_corner(cuda::PtrStepSzb image) {
    image(0, 0) = 0;
}

void launch(cuda::GpuMat& image, const cuda::Stream& stream) {
    clear_corner<<<1, 1, 0, cuda::StreamAccessor::getStream(stream)>>>(image);
}
#endif
