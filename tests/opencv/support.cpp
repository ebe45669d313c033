#include "opencv/support.hpp"

#include <thread>

namespace adapter_test {

void require_as_default(pixfuse::Device device) {
    pixfuse::test::require(device);
    if (testing::Test::IsSkipped() || testing::Test::HasFatalFailure()) return;
    if (pixfuse::default_device() != device) GTEST_SKIP() << "PIXFUSE_DEVICE names another device";
}

cv::Mat random_mat(cv::Size size, int type, unsigned seed, double low, double high) {
    cv::Mat values(size.height, size.width * CV_MAT_CN(type), CV_64F);
    cv::RNG(seed * 7919 + 1).fill(values, cv::RNG::UNIFORM, low, high);
    values.convertTo(values, CV_MAT_DEPTH(type));
    return values.reshape(CV_MAT_CN(type));
}

GpuMat upload_view(const cv::Mat& host) {
    const GpuMat whole(host.rows + 3, host.cols + 8, host.type(), cv::Scalar::all(77));
    GpuMat view = whole({3, 1, host.cols, host.rows});
    view.upload(host);
    return view;
}

testing::AssertionResult near(cv::InputArray actual, const cv::Mat& expected, double tolerance) {
    const cv::Mat host = actual.isGpuMat()
                             ? cv::Mat(GpuMat(*static_cast<const cv::cuda::GpuMat*>(actual.getObj())))
                             : actual.getMat();
    if (host.rows != expected.rows || host.cols != expected.cols || host.type() != expected.type()) {
        return testing::AssertionFailure() << host.size() << cv::typeToString(host.type()) << " is not "
                                           << expected.size() << cv::typeToString(expected.type());
    }
    cv::Mat got;
    cv::Mat wanted;
    host.convertTo(got, CV_64F);
    expected.convertTo(wanted, CV_64F);
    for (int y = 0; y < got.rows; ++y) {
        for (int i = 0; i < got.cols * got.channels(); ++i) {
            const double a = got.ptr<double>(y)[i];
            const double b = wanted.ptr<double>(y)[i];
            if (a == b || std::abs(a - b) <= tolerance || (std::isnan(a) && std::isnan(b))) continue;
            return testing::AssertionFailure()
                   << "row " << y << ", element " << i << ": " << a << " is not " << b;
        }
    }
    return testing::AssertionSuccess();
}

std::pair<int, std::string> error_of(const std::function<void()>& action) {
    try {
        action();
    } catch (const cv::Exception& error) {
        return {error.code, error.err};
    }
    return {0, "nothing was thrown"};
}

void dawdle(const pixfuse::Stream& stream) {
    stream.call([] { std::this_thread::sleep_for(std::chrono::milliseconds(40)); });
}

}  // namespace adapter_test
