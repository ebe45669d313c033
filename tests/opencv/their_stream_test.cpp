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
