#pragma once

#include <opencv2/imgproc.hpp>
#include <pixfuse/opencv.hpp>

#include "support/backend_test.hpp"

// Outside namespace pixfuse, as a user's program is.
namespace adapter_test {

namespace cuda = pixfuse::opencv;
using cuda::GpuMat;
using pixfuse::test::backend_name;
using pixfuse::test::backends;
using pixfuse::test::cost_of;

/// The adapter uses the process's default device, so each back end is tested by a process of its own.
void require_as_default(pixfuse::Device device);

class AdapterTest : public testing::TestWithParam<pixfuse::Device> {
    void SetUp() override { require_as_default(GetParam()); }
};

#define THROUGH_THE_ADAPTER(Suite) \
    using Suite = AdapterTest;     \
    INSTANTIATE_ON_EVERY_BACKEND(Suite)

cv::Mat random_mat(cv::Size size, int type, unsigned seed, double low = 0, double high = 255);

template <class T>
cv::Mat row_of(std::initializer_list<T> values, int channels = 1) {
    return cv::Mat(std::vector<T>(values), true).reshape(channels, 1);
}

/// A view at an odd offset of a larger image.
GpuMat upload_view(const cv::Mat& host);

/// The same size and type, and no element further off than `tolerance`. With 0, the same bits, NaN aside.
testing::AssertionResult near(cv::InputArray actual, const cv::Mat& expected, double tolerance = 0);

/// The code and message of the cv::Exception that `action` throws.
std::pair<int, std::string> error_of(const std::function<void()>& action);

#define EXPECT_CV_ERROR(statement, message)   \
    EXPECT_THAT(error_of([&] { statement; }), \
                testing::Pair(cv::Error::StsAssert, testing::HasSubstr(message)))

/// Holds a stream's later work back until it is opened or destroyed.
class Gate {
public:
    explicit Gate(const cuda::Stream& stream) : gate_(stream.native()) {}
    void open() { gate_.open(); }

private:
    pixfuse::test::Gate gate_;
};

/// Delays a stream's later work, so that whoever fails to wait for it is early.
void dawdle(const pixfuse::Stream& stream);

}  // namespace adapter_test
