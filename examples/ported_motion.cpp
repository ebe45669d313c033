// A cv::cuda program, ported by its include and its namespace, and fused by one line.
#include <iostream>
#include <opencv2/imgproc.hpp>
#include <pixfuse/opencv.hpp>

namespace cuda = pixfuse::opencv;

namespace {

int changed_pixels(const cuda::GpuMat& previous, const cuda::GpuMat& frame, cuda::Stream& stream) {
    cuda::HostMem count;
    cuda::GpuMat total;
    {
        const cuda::FusedScope fused(stream);  // Without it: three kernels, and two images in memory.
        cuda::GpuMat difference;
        cuda::GpuMat moving;
        cuda::absdiff(previous, frame, difference, stream);
        cuda::threshold(difference, moving, 25, 255, cv::THRESH_BINARY, stream);
        cuda::countNonZero(moving, total, stream);
    }
    total.download(count, stream);
    stream.waitForCompletion();
    return count.createMatHeader().at<int>(0);
}

}  // namespace

int main() try {
    const cv::Mat previous(1080, 1920, CV_8U, cv::Scalar(90));
    const cv::Mat frame = previous.clone();
    frame(cv::Rect(500, 300, 40, 30)).setTo(200);

    cuda::Stream stream;
    const int changed = changed_pixels(cuda::GpuMat(previous), cuda::GpuMat(frame), stream);
    std::cout << "changed pixels: " << changed << '\n';
    return changed == 40 * 30 ? 0 : 1;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
