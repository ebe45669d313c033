#include "opencv/support.hpp"

// A stock OpenCV's Stream only throws. These few members stand in for a CUDA build's, and take the place of
// the library's in this program.
namespace cv::cuda {

class Stream::Impl {
public:
    explicit Impl(void* given) : handle(given) {}

    void* handle;
};

struct StreamAccessor {
    static Stream wrapStream(CUstream_st* handle) { return {makePtr<Stream::Impl>(handle)}; }
};

void* Stream::cudaPtr() const {
    return impl_->handle;
}

Stream& Stream::Null() {
    static Stream null = StreamAccessor::wrapStream(nullptr);
    return null;
}

#if CV_VERSION_MAJOR * 100 + CV_VERSION_MINOR >= 409
Stream wrapStream(std::size_t handle) {
    return StreamAccessor::wrapStream(reinterpret_cast<CUstream_st*>(handle));
}
#endif

}  // namespace cv::cuda

namespace adapter_test {
namespace {

THROUGH_THE_ADAPTER(TheirStreams);
THROUGH_THE_ADAPTER(TheirModules);

/// As a CUDA build's VideoReader, which creates the frame with the frame's allocator.
bool next_frame(cv::cuda::GpuMat& frame, cv::cuda::Stream& stream = cv::cuda::Stream::Null()) {
    if (frame.empty()) {
        frame.flags = cv::Mat::MAGIC_VAL + CV_8UC4;
        frame.rows = 3;
        frame.cols = 5;
        if (!frame.allocator->allocate(&frame, frame.rows, frame.cols, frame.elemSize())) return false;
        frame.updateContinuityFlag();
        frame.datastart = frame.data;
        frame.dataend = frame.data + frame.step * (frame.rows - 1) + frame.cols * frame.elemSize();
        *frame.refcount = 1;
    }
    GpuMat(frame.size(), frame.type(), frame.data, frame.step).setTo(cv::Scalar::all(7), stream);
    return true;
}

/// As a cascade's detectMultiScale().
const uchar* pixels_in_their_module(cv::InputArray image, cv::OutputArray objects,
                                    cv::cuda::Stream& /*stream*/) {
    EXPECT_TRUE(image.isGpuMat() && objects.isGpuMat());
    return static_cast<const cv::cuda::GpuMat*>(image.getObj())->data;
}

TEST_P(TheirModules, TakeOurImagesAndStreams) {
    cuda::Stream stream;
    GpuMat frame;
    GpuMat objects;
    ASSERT_TRUE(next_frame(frame));
    const uchar* pixels = frame.data;
    {
        const cuda::FusedScope scope(stream);
        frame.setTo(1, stream);
        ASSERT_TRUE(next_frame(frame, stream));
    }
    cuda::add(frame, frame, frame, cv::noArray(), -1, stream);
    EXPECT_EQ(pixels_in_their_module(frame, objects, stream), pixels);
    stream.waitForCompletion();
    const cv::Mat host(frame);
    EXPECT_TRUE(near(host, cv::Mat(3, 5, CV_8UC4, cv::Scalar::all(14))));
}

void* handle_in_their_module(cv::cuda::Stream& stream) {
    return stream.cudaPtr();
}

TEST_P(TheirStreams, PassInAndOut) {
    cuda::Stream ours;
    EXPECT_EQ(handle_in_their_module(ours), ours.cudaPtr());
    EXPECT_EQ(handle_in_their_module(cuda::Stream::Null()), nullptr);

    const cv::cuda::Stream theirs =
        cv::cuda::StreamAccessor::wrapStream(cuda::StreamAccessor::getStream(ours));
    cuda::HostMem host(cv::Mat::zeros(2, 2, CV_8U));
    const GpuMat x(2, 2, CV_8U, cv::Scalar(3));
    dawdle(ours.native());
    x.download(host, theirs);
    ours.waitForCompletion();
    EXPECT_EQ(cv::sum(host)[0], 12);
    EXPECT_FALSE(cuda::Stream(cv::cuda::Stream::Null()));
}

}  // namespace
}  // namespace adapter_test
