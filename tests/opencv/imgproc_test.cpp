#include "opencv/signatures.hpp"

namespace adapter_test {
namespace {

THROUGH_THE_ADAPTER(Imgproc);

double white(int depth) {
    return depth == CV_8U ? 255 : depth == CV_16U ? 65535 : 1;
}

/// Within 1 for integers, and 1e-5 of the range for floats.
double tolerance(int depth, double range) {
    return depth < CV_32F ? 1 : 1e-5 * range;
}

class Colours : public testing::TestWithParam<std::tuple<pixfuse::Device, int>> {
    void SetUp() override { require_as_default(std::get<0>(GetParam())); }
};

TEST_P(Colours, MatchCpuOpenCv) {
    using namespace cv;
    const int code = std::get<1>(GetParam());
    const bool full_from_hsv = code == COLOR_HSV2BGR_FULL || code == COLOR_HSV2RGB_FULL;
    const bool from_hsv = code == COLOR_HSV2BGR || code == COLOR_HSV2RGB || full_from_hsv;
    const bool to_hsv = code == COLOR_BGR2HSV || code == COLOR_RGB2HSV || code == COLOR_BGR2HSV_FULL ||
                        code == COLOR_RGB2HSV_FULL;
    const bool to_grey = code == COLOR_BGR2GRAY || code == COLOR_RGB2GRAY || code == COLOR_BGRA2GRAY ||
                         code == COLOR_RGBA2GRAY;
    const bool from_four = code == COLOR_BGRA2BGR || code == COLOR_RGBA2BGR || code == COLOR_BGRA2RGBA ||
                           code == COLOR_BGRA2GRAY || code == COLOR_RGBA2GRAY;
    const int channels = code == COLOR_GRAY2BGR || code == COLOR_GRAY2BGRA ? 1 : from_four ? 4 : 3;
    for (const int depth : {CV_8U, CV_16U, CV_32F}) {
        if (depth == CV_16U && (from_hsv || to_hsv)) continue;
        Mat host = random_mat({611, 300}, CV_MAKETYPE(depth, channels), code, 0, white(depth));
        if (from_hsv && depth == CV_32F) multiply(host, Scalar(360, 1, 1), host);
        if (from_hsv && !full_from_hsv && depth == CV_8U) multiply(host, Scalar(179 / 255.0, 1, 1), host);
        host.row(0).setTo(Scalar::all(0));
        Mat expected;
        cvtColor(host, expected, code);
        GpuMat actual;
        adapter_test::cuda::cvtColor(upload_view(host), actual, code);
        const bool exact = depth == CV_32F ? code <= COLOR_RGBA2GRAY && !to_grey : !from_hsv;
        EXPECT_TRUE(near(actual, expected, exact ? 0 : tolerance(depth, to_hsv ? 360 : 1)))
            << "depth " << depth;
    }
}

INSTANTIATE_TEST_SUITE_P(, Colours,
                         testing::Combine(backends(),
                                          testing::Values(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 36, 37, 38,
                                                          39, 40, 41, 54, 55, 66, 67, 70, 71)),
                         [](const auto& test) {
                             return backend_name(std::get<0>(test.param)) + "_" +
                                    std::to_string(std::get<1>(test.param));
                         });

TEST_P(Imgproc, EveryByteColourHasOpenCvsBits) {
    cv::Mat_<cv::Vec3b> all(4096, 4096);
    for (int i = 0; i < 1 << 24; ++i) all.ptr<cv::Vec3b>()[i] = cv::Vec3b(i & 255, i >> 8 & 255, i >> 16);
    const GpuMat colours(all);
    for (const int code : {cv::COLOR_BGR2GRAY, cv::COLOR_BGR2HSV, cv::COLOR_BGR2HSV_FULL, cv::COLOR_BGR2YCrCb,
                           cv::COLOR_YCrCb2BGR}) {
        cv::Mat expected;
        cv::Mat actual;
        cv::cvtColor(all, expected, code);
        cuda::cvtColor(colours, actual, code);
        EXPECT_EQ(cv::norm(actual, expected, cv::NORM_INF), 0) << code;
    }
}

TEST_P(Imgproc, VideoFramesAndChannelCounts) {
    const cv::Mat frame = random_mat({1114, 960}, CV_8U, 1);
    cv::Mat expected;
    GpuMat actual;
    for (const int code : {cv::COLOR_YUV2BGR_NV12, cv::COLOR_YUV2RGB_NV12, cv::COLOR_YUV2BGRA_NV12,
                           cv::COLOR_YUV2RGBA_NV12, cv::COLOR_YUV2GRAY_NV12}) {
        cv::cvtColor(frame, expected, code);
        cuda::cvtColor(GpuMat(frame), actual, code);
        EXPECT_TRUE(near(actual, expected)) << code;
    }
    const cv::Mat four = random_mat({9, 5}, CV_8UC4, 2);
    cv::cvtColor(four, expected, cv::COLOR_BGR2YCrCb);
    cv::cvtColor(expected, expected, cv::COLOR_YCrCb2RGB, 4);
    cuda::cvtColor(four, actual, cv::COLOR_BGR2YCrCb);
    cuda::cvtColor(actual, actual, cv::COLOR_YCrCb2RGB, 4);
    EXPECT_TRUE(near(actual, expected));
    EXPECT_CV_ERROR(cuda::cvtColor(four, actual, 42), "unknown code 42");
    EXPECT_CV_ERROR(cuda::cvtColor(four, actual, cv::COLOR_BGR2HSV, 2), "can't give 2 channels");
    cv::cvtColor(four, expected, cv::COLOR_BGR2GRAY, 3);
    cuda::cvtColor(four, actual, cv::COLOR_BGR2GRAY, 3);
    EXPECT_TRUE(near(actual, expected));
}

TEST_P(Imgproc, AColourSpaceMayHaveAFourthChannel) {
    for (const int depth : {CV_8U, CV_32F}) {
        const cv::Mat four = random_mat({37, 5}, CV_MAKETYPE(depth, 4), 1, 0, depth == CV_8U ? 179 : 1);
        const cv::Mat three = merged({plane(four, 0), plane(four, 1), plane(four, 2)});
        const cv::Mat opaque(four.size(), depth, cv::Scalar(white(depth)));
        for (const int code : {cv::COLOR_BGR2HSV, cv::COLOR_HSV2RGB, cv::COLOR_RGB2HSV_FULL,
                               cv::COLOR_HSV2BGR_FULL, cv::COLOR_RGB2YCrCb, cv::COLOR_YCrCb2BGR}) {
            cv::Mat expected;
            GpuMat actual;
            cv::cvtColor(three, expected, code);
            cuda::cvtColor(upload_view(four), actual, code);
            EXPECT_TRUE(near(actual, expected, tolerance(depth, 360))) << code;
            for (const cv::Mat& source : {three, four}) {
                cuda::cvtColor(source, actual, code, 4);
                EXPECT_TRUE(near(actual, merged({expected, opaque}), tolerance(depth, 360))) << code;
            }
        }
    }
}

TEST_P(Imgproc, Resizes) {
    cv::ipp::setUseIPP(false);  // Where OpenCV has IPP, that rounds positions otherwise than its own code.
    cv::RNG random(5);
    const cuda::Stream stream;
    for (const int type : {CV_8UC3, CV_16UC1, CV_32FC4}) {
        for (const int method :
             {cv::INTER_NEAREST, cv::INTER_LINEAR, cv::INTER_AREA, cv::INTER_CUBIC, cv::INTER_LANCZOS4}) {
            for (int trial = 0; trial < 30; ++trial) {
                const int most = trial < 2 ? 4000 : 200;
                const double range = white(CV_MAT_DEPTH(type));
                const cv::Mat host =
                    random_mat({random.uniform(4, most), random.uniform(4, 60)}, type, trial, 0, range);
                const bool by_factors = trial % 3 == 2;
                const cv::Size size = by_factors   ? cv::Size()
                                      : trial == 3 ? host.size() / 2
                                                   : cv::Size(random.uniform(1, most), random.uniform(1, 60));
                const double fx = by_factors ? random.uniform(0.3, 2.0) : 0;
                const double fy = by_factors ? random.uniform(0.3, 2.0) : 0;
                cv::Mat expected;
                GpuMat actual;
                cv::resize(host, expected, size, fx, fy, method);
                cuda::resize(GpuMat(host), actual, size, fx, fy, method, stream);
                // OpenCV 4 rounds positions to float. tests/ops checks that ours are exact.
                const double of_position = range * host.cols * 0x1p-23;
                ASSERT_TRUE(
                    near(actual, expected,
                         method == cv::INTER_NEAREST ? 0 : tolerance(host.depth(), range) + of_position))
                    << host.size() << " to " << expected.size() << ", type " << type << ", method " << method;
            }
        }
    }
    GpuMat x(2, 2, CV_8U);
    EXPECT_CV_ERROR(cuda::resize(x, x, {4, 4}, 0, 0, cv::INTER_MAX), "interpolation 7");
    EXPECT_CV_ERROR(cuda::resize(x, x, {}), "above 0");
}

void expect_like(const cv::Ptr<cuda::Filter>& filter, int type, double range,
                 const std::function<void(const cv::Mat&, cv::Mat&)>& theirs) {
    const cv::Mat host = random_mat({283, 41}, type, 1, 0, white(CV_MAT_DEPTH(type)));
    cv::Mat expected;
    theirs(host, expected);
    GpuMat actual;
    filter->apply(upload_view(host), actual);
    EXPECT_TRUE(near(actual, expected, tolerance(expected.depth(), range))) << cv::typeToString(type);
}

TEST_P(Imgproc, GaussianFilters) {
    struct Blur {
        int type;
        cv::Size taps;
        double sigma_x;
        double sigma_y;
        int border;
    };
    for (const Blur& blur :
         {Blur{CV_32FC1, {11, 11}, 1.5, 0, cv::BORDER_DEFAULT},
          Blur{CV_8UC3, {5, 3}, 0, 0, cv::BORDER_REPLICATE}, Blur{CV_32FC1, {9, 7}, 0, 0, cv::BORDER_REFLECT},
          Blur{CV_8UC1, {}, 2, 1, cv::BORDER_CONSTANT}, Blur{CV_32FC2, {31, 13}, 0, 0, cv::BORDER_DEFAULT},
          Blur{CV_16UC1, {3, 5}, 0, 0, cv::BORDER_DEFAULT}}) {
        expect_like(
            cuda::createGaussianFilter(blur.type, -1, blur.taps, blur.sigma_x, blur.sigma_y, blur.border),
            blur.type, 1, [&](const cv::Mat& x, cv::Mat& y) {
                cv::GaussianBlur(x, y, blur.taps, blur.sigma_x, blur.sigma_y, blur.border);
            });
    }
    EXPECT_CV_ERROR(cuda::createGaussianFilter(CV_8U, CV_8U, {32, 3}, 1), "must be odd");
    GpuMat x(2, 2, CV_32F);
    EXPECT_CV_ERROR(cuda::createGaussianFilter(CV_8U, CV_8U, {3, 3}, 1)->apply(x, x),
                    "made for 8UC1, not 32FC1");
}

TEST_P(Imgproc, BoxAndSeparableFilters) {
    expect_like(cuda::createBoxFilter(CV_8UC4, CV_8UC4, {6, 31}, {1, 4}), CV_8UC4, 0,
                [](const cv::Mat& x, cv::Mat& y) {
                    cv::blur(x, y, {6, 31}, {1, 4});
                });
    expect_like(cuda::createBoxFilter(CV_32F, CV_32F, {3, 3}, {-1, -1}, cv::BORDER_CONSTANT, 0.5), CV_32F, 1,
                [](const cv::Mat& x, cv::Mat& y) {
                    cv::blur(x - 0.5, y, {3, 3}, {-1, -1}, cv::BORDER_CONSTANT);
                    y += 0.5;
                });
    const cv::Mat across = row_of<float>({0.5, -1, 2, 0.25});
    const cv::Mat down = row_of<float>({1, 0.5}).t();
    expect_like(cuda::createSeparableLinearFilter(CV_8UC1, CV_32FC1, across, GpuMat(down), {0, 1},
                                                  cv::BORDER_WRAP, cv::BORDER_REPLICATE),
                CV_8UC1, 1000, [&](const cv::Mat& x, cv::Mat& y) {
                    cv::Mat wrapped;
                    cv::copyMakeBorder(x, wrapped, 0, 0, 0, 3, cv::BORDER_WRAP);
                    cv::sepFilter2D(wrapped, y, CV_32F, across, down, {0, 1}, 0, cv::BORDER_REPLICATE);
                    y = y.colRange(0, x.cols);
                });
}

TEST_P(Imgproc, AnEmptyKernelLeavesItsAxisAlone) {
    const cv::Mat taps = row_of<float>({0.5, -1, 2, 0.25});
    expect_like(cuda::createSeparableLinearFilter(CV_8UC3, CV_32F, taps, cv::noArray(), {3, 2}), CV_8UC3, 0,
                [&](const cv::Mat& x, cv::Mat& y) {
                    cv::filter2D(x, y, CV_32F, taps, {3, 0});
                });
    expect_like(cuda::createSeparableLinearFilter(CV_8UC3, CV_32F, GpuMat(), taps), CV_8UC3, 0,
                [&](const cv::Mat& x, cv::Mat& y) { cv::filter2D(x, y, CV_32F, taps.t()); });
    expect_like(cuda::createSeparableLinearFilter(CV_8UC3, CV_32F, cv::Mat(), cv::Mat()), CV_8UC3, 0,
                [](const cv::Mat& x, cv::Mat& y) { x.convertTo(y, CV_32F); });
}

TEST_P(Imgproc, ANegativeSizeOrAnchorIsTheDefault) {
    expect_like(cuda::createGaussianFilter(CV_32F, -1, {-1, -3}, 1.5), CV_32F, 1,
                [](const cv::Mat& x, cv::Mat& y) {
                    cv::GaussianBlur(x, y, {-1, -3}, 1.5);
                });
    const cv::Mat taps = row_of<float>({0.5, -1, 2, 0.25});
    expect_like(cuda::createSeparableLinearFilter(CV_32F, -1, taps, taps, {-2, -5}), CV_32F, 1,
                [&](const cv::Mat& x, cv::Mat& y) {
                    cv::sepFilter2D(x, y, -1, taps, taps, {-2, -5});
                });
}

TEST_P(Imgproc, SobelFilters) {
    for (const auto& [dx, dy, taps] : {std::tuple(1, 0, 3), {0, 1, 1}, {2, 1, 5}, {0, 1, -1}, {3, 0, 7}}) {
        expect_like(cuda::createSobelFilter(CV_8UC1, CV_16SC1, dx, dy, taps, 0.5), CV_8UC1, 0,
                    [&, dx = dx, dy = dy, taps = taps](const cv::Mat& x, cv::Mat& y) {
                        cv::Sobel(x, y, CV_16S, dx, dy, taps, 0.5);
                    });
    }
}

TEST_P(Imgproc, ScharrFilters) {
    for (const int dx : {0, 1}) {
        expect_like(cuda::createScharrFilter(CV_8UC3, CV_16SC3, dx, 1 - dx, 0.5, cv::BORDER_REPLICATE),
                    CV_8UC3, 0, [&](const cv::Mat& x, cv::Mat& y) {
                        cv::Scharr(x, y, CV_16S, dx, 1 - dx, 0.5, 0, cv::BORDER_REPLICATE);
                    });
    }
    EXPECT_THROW(cuda::createScharrFilter(CV_8UC1, -1, 1, 1), cv::Exception);
}

TEST_P(Imgproc, DerivFilters) {
    for (const auto& [dx, dy, taps] :
         {std::tuple(1, 0, 3), {0, 1, 1}, {2, 0, 1}, {2, 1, 5}, {0, 1, -1}, {3, 0, 9}}) {
        for (const bool normalize : {false, true}) {
            cv::Mat across;
            cv::Mat down;
            cv::getDerivKernels(across, down, dx, dy, taps, normalize);
            expect_like(
                cuda::createDerivFilter(CV_8UC1, CV_32FC1, dx, dy, taps, normalize, 2), CV_8UC1, 0,
                [&](const cv::Mat& x, cv::Mat& y) { cv::sepFilter2D(x, y, CV_32F, across * 2, down); });
        }
    }
}

TEST_P(Imgproc, LinearAndLaplacianFilters) {
    const cv::Mat kernel = random_mat({6, 3}, CV_32F, 1, -0.1, 0.2);
    for (const int type : {CV_8UC1, CV_16UC4, CV_32FC3}) {
        expect_like(cuda::createLinearFilter(type, -1, kernel, {5, 0}, cv::BORDER_REFLECT), type, 1,
                    [&](const cv::Mat& x, cv::Mat& y) {
                        cv::filter2D(x, y, -1, kernel, {5, 0}, 0, cv::BORDER_REFLECT);
                    });
    }
    for (const int taps : {1, 3, 5}) {
        expect_like(cuda::createLaplacianFilter(CV_8UC1, CV_16S, taps, 0.5), CV_8UC1, 0,
                    [&](const cv::Mat& x, cv::Mat& y) { cv::Laplacian(x, y, CV_16S, taps, 0.5); });
    }
}

TEST_P(Imgproc, RowAndColumnSums) {
    expect_like(cuda::createRowSumFilter(CV_8UC1, CV_32FC1, 40, 3), CV_8UC1, 0,
                [](const cv::Mat& x, cv::Mat& y) {
                    cv::boxFilter(x, y, CV_32F, {40, 1}, {3, 0}, false);
                });
    expect_like(cuda::createColumnSumFilter(CV_8UC1, CV_32FC1, 5, -1, cv::BORDER_CONSTANT, 9), CV_8UC1, 0,
                [](const cv::Mat& x, cv::Mat& y) {
                    cv::copyMakeBorder(x, y, 2, 2, 0, 0, cv::BORDER_CONSTANT, 9);
                    cv::boxFilter(y.rowRange(2, x.rows + 2), y, CV_32F, {1, 5}, {-1, -1}, false);
                });
}

void expect_same(const cv::Ptr<cuda::Filter>& filter, int type,
                 const std::function<void(const cv::Mat&, cv::Mat&)>& theirs) {
    const cv::Mat host = random_mat({83, 21}, type, 1);
    cv::Mat expected;
    theirs(host, expected);
    GpuMat image = upload_view(host);
    filter->apply(image, image);
    EXPECT_TRUE(near(image, expected)) << cv::typeToString(type);
}

TEST_P(Imgproc, MorphologyFilters) {
    for (int op = cv::MORPH_ERODE; op <= cv::MORPH_BLACKHAT; ++op) {
        const int type = std::array{CV_8UC1, CV_8UC4, CV_32FC1}[op % 3];
        for (const cv::Mat& shape : {cv::Mat(), cv::getStructuringElement(cv::MORPH_ELLIPSE, {7, 4})}) {
            expect_same(cuda::createMorphologyFilter(op, type, shape, {-1, -1}, 1 + op % 2), type,
                        [&](const cv::Mat& x, cv::Mat& y) {
                            cv::morphologyEx(x, y, op, shape, {-1, -1}, 1 + op % 2);
                        });
        }
    }
    const cv::Mat box = cv::Mat::ones(3, 8, CV_8U);
    expect_same(cuda::createBoxMaxFilter(CV_8UC1, {8, 3}, {1, 2}), CV_8UC1,
                [&](const cv::Mat& x, cv::Mat& y) {
                    cv::dilate(x, y, box, {1, 2}, 1, cv::BORDER_DEFAULT);
                });
    expect_same(cuda::createBoxMinFilter(CV_8UC4, {8, 3}, {-1, -1}, cv::BORDER_CONSTANT, {1, 2, 3, 200}),
                CV_8UC4, [&](const cv::Mat& x, cv::Mat& y) {
                    cv::erode(x, y, box, {-1, -1}, 1, cv::BORDER_CONSTANT, {1, 2, 3, 200});
                });
    EXPECT_CV_ERROR(cuda::createMorphologyFilter(cv::MORPH_HITMISS, CV_8U, box), "operation 7");
}

TEST_P(Imgproc, MedianFilters) {
    for (const auto& [type, size] : {std::pair(CV_8UC1, 3), {CV_32FC1, 4}, {CV_8UC3, 11}, {CV_8UC1, 19}}) {
        expect_same(cuda::createMedianFilter(type, size), type,
                    [size = size](const cv::Mat& x, cv::Mat& y) { cv::medianBlur(x, y, size | 1); });
    }
}

TEST_P(Imgproc, BilateralFilters) {
    for (const auto& [type, size, sigma] :
         {std::tuple(CV_8UC3, 5, 60.0F), {CV_8UC1, -1, 20.0F}, {CV_8UC1, 1, -1.0F}}) {
        const cv::Mat host = random_mat({83, 21}, type, 1);
        cv::Mat expected;
        cv::bilateralFilter(host, expected, size, sigma, 2);
        GpuMat actual;
        cuda::bilateralFilter(upload_view(host), actual, size, sigma, 2);
        EXPECT_TRUE(near(actual, expected, 1));
    }
}

TEST_P(Imgproc, SwapChannels) {
    cv::Mat host(9, 37, CV_8UC4);
    cv::randu(host, 0, 256);
    cuda::Stream stream;
    GpuMat image(host);
    // One array, so that a call that went by its address would repeat the first order.
    std::array<int, 4> order{};
    for (const std::array<int, 4>& next : {std::array{2, 1, 0, 3}, {3, 0, 0, 1}, {3, 0, 0, 1}}) {
        order = next;
        cuda::swapChannels(image, order.data(), stream);
        cv::mixChannels(host.clone(), host, std::vector{order[0], 0, order[1], 1, order[2], 2, order[3], 3});
        EXPECT_EQ(cv::norm(cv::Mat(image), host, cv::NORM_INF), 0);
    }
    GpuMat three(4, 4, CV_8UC3);
    EXPECT_THROW(cuda::swapChannels(three, order.data()), cv::Exception);
    EXPECT_THROW(cuda::swapChannels(image, nullptr), cv::Exception);
}

}  // namespace
}  // namespace adapter_test
