#include "opencv/signatures.hpp"

// The pipelines that users write, against CPU OpenCV. Each runs eagerly and in a scope, and stays on the
// device.
namespace adapter_test {
namespace {

class Pipelines : public AdapterTest {
protected:
    /// Runs `calls` and then `check`, without and with a scope.
    static void run(const std::function<void(cuda::Stream&)>& calls, const std::function<void()>& check) {
        for (const bool in_scope : {false, true}) {
            cuda::Stream stream;
            const pixfuse::Counters cost = cost_of([&] {
                std::optional<cuda::FusedScope> scope;
                if (in_scope) scope.emplace(stream);
                calls(stream);
            });
            EXPECT_EQ(cost.bytes_uploaded + cost.bytes_downloaded, 0);
            check();
        }
    }

    /// Smooth, as a photograph is.
    static cv::Mat scene(int type, unsigned seed) {
        cv::Mat image;
        cv::resize(random_mat({20, 15}, type, seed), image, {320, 240}, 0, 0, cv::INTER_CUBIC);
        return image;
    }

    const cv::_InputArray& none = cv::noArray();
};
INSTANTIATE_ON_EVERY_BACKEND(Pipelines);

TEST_P(Pipelines, Motion) {
    const std::array frames{scene(CV_8UC3, 1), scene(CV_8UC3, 2)};
    std::array<cv::Mat, 2> grey;
    for (const int i : {0, 1}) {
        cv::resize(frames[i], grey[i], {200, 150});
        cv::cvtColor(grey[i], grey[i], cv::COLOR_BGR2GRAY);
        cv::GaussianBlur(grey[i], grey[i], {5, 5}, 0);
    }
    cv::Mat difference;
    cv::absdiff(grey[0], grey[1], difference);

    const std::array uploaded{GpuMat(frames[0]), GpuMat(frames[1])};
    GpuMat count;
    const auto calls = [&](cuda::Stream& s) {
        std::array<GpuMat, 2> x;
        for (const int i : {0, 1}) {
            cuda::resize(uploaded[i], x[i], {200, 150}, 0, 0, cv::INTER_LINEAR, s);
            cuda::cvtColor(x[i], x[i], cv::COLOR_BGR2GRAY, 0, s);
            cuda::createGaussianFilter(CV_8U, CV_8U, {5, 5}, 0)->apply(x[i], x[i], s);
        }
        cuda::absdiff(x[0], x[1], x[0], s);
        cuda::threshold(x[0], x[0], 25, 255, cv::THRESH_BINARY, s);
        cuda::countNonZero(x[0], count, s);
    };
    // Each frame may be off by 1.
    run(calls, [&] {
        EXPECT_THAT(cv::Mat(count).at<int>(0),
                    testing::AllOf(testing::Ge(cv::countNonZero(difference > 27)),
                                   testing::Le(cv::countNonZero(difference > 23))));
    });
}

TEST_P(Pipelines, NetworkInput) {
    const cv::Mat frame = scene(CV_8UC3, 1);
    const cv::Scalar mean(124, 116, 104);
    const cv::Scalar deviation(58, 57, 59);
    cv::Mat x;
    cv::cvtColor(frame, x, cv::COLOR_BGR2RGB);
    cv::resize(x, x, {64, 48});
    cv::copyMakeBorder(x, x, 8, 8, 0, 0, cv::BORDER_CONSTANT, cv::Scalar::all(114));
    cv::divide(as(x, CV_32F) - mean, deviation, x);
    cv::Mat expected;
    cv::vconcat(std::vector{plane(x, 0), plane(x, 1), plane(x, 2)}, expected);

    const GpuMat uploaded(frame);
    const GpuMat buffer = cuda::createContinuous(3 * 64, 64, CV_32F);
    const auto calls = [&](cuda::Stream& s) {
        std::vector<GpuMat> planes;
        for (const int c : {0, 1, 2}) planes.emplace_back(64, 64, CV_32F, buffer.data + buffer.step * 64 * c);
        GpuMat y;
        cuda::cvtColor(uploaded, y, cv::COLOR_BGR2RGB, 0, s);
        cuda::resize(y, y, {64, 48}, 0, 0, cv::INTER_LINEAR, s);
        cuda::copyMakeBorder(y, y, 8, 8, 0, 0, cv::BORDER_CONSTANT, cv::Scalar::all(114), s);
        y.convertTo(y, CV_32F, s);
        cuda::subtract(y, mean, y, none, -1, s);
        cuda::divide(y, deviation, y, 1, -1, s);
        cuda::split(y, planes, s);
    };
    run(calls, [&] { EXPECT_TRUE(near(buffer, expected, 1 / 56.9)); });
    const auto in_scope = [&] {
        cuda::Stream stream;
        const cuda::FusedScope scope(stream);
        calls(stream);
    };
    EXPECT_EQ(cost_of(in_scope).launches, 1);
}

TEST_P(Pipelines, PhaseCorrelation) {
    const cv::Mat whole = random_mat({200, 160}, CV_32F, 1);
    const cv::Size size(128, 96);
    const std::array images{whole({{30, 20}, size}), whole({{37, 25}, size})};
    cv::Mat window;
    cv::createHanningWindow(window, size, CV_32F);
    const cv::Point expected(-cv::phaseCorrelate(images[0].clone(), images[1].clone(), window));

    const std::array uploaded{GpuMat(images[0]), GpuMat(images[1]), GpuMat(window)};
    GpuMat values;
    GpuMat places;
    const auto calls = [&](cuda::Stream& s) {
        std::array<GpuMat, 2> x;
        for (const int i : {0, 1}) {
            cuda::multiply(uploaded[i], uploaded[2], x[i], 1, -1, s);
            cuda::dft(x[i], x[i], size, 0, s);
        }
        cuda::mulSpectrums(x[0], x[1], x[0], 0, true, s);
        cuda::magnitude(x[0], x[1], s);
        cuda::merge({x[1], x[1]}, x[1], s);
        cuda::divide(x[0], x[1], x[0], 1, -1, s);
        cuda::dft(x[0], x[0], size, cv::DFT_REAL_OUTPUT, s);
        cuda::findMinMaxLoc(x[0], values, places, none, s);
    };
    run(calls, [&] { EXPECT_EQ(cv::Mat(places).at<int>(1), expected.y * size.width + expected.x); });
}

TEST_P(Pipelines, Ssim) {
    const std::array images{scene(CV_8UC3, 1), cv::Mat(scene(CV_8UC3, 1) * 0.8 + scene(CV_8UC3, 2) * 0.2)};
    const auto blurred = [](const cv::Mat& x) {
        cv::Mat y;
        cv::GaussianBlur(x, y, {11, 11}, 1.5);
        return y;
    };
    const cv::Mat a = as(images[0], CV_64F);
    const cv::Mat b = as(images[1], CV_64F);
    const cv::Mat product = blurred(a).mul(blurred(b));
    const cv::Mat squares = blurred(a).mul(blurred(a)) + blurred(b).mul(blurred(b));
    const cv::Scalar c1 = cv::Scalar::all(6.5025);
    const cv::Scalar c2 = cv::Scalar::all(58.5225);
    const cv::Mat map = (2 * product + c1).mul(2 * (blurred(a.mul(b)) - product) + c2) /
                        (squares + c1).mul(blurred(a.mul(a) + b.mul(b)) - squares + c2);

    const std::array uploaded{GpuMat(images[0]), GpuMat(images[1])};
    GpuMat total;
    const auto calls = [&](cuda::Stream& s) {
        const auto step = [](const auto& call) {
            GpuMat result;
            call(result);
            return result;
        };
        const auto times = [&](const GpuMat& x, const GpuMat& y) {
            return step([&](GpuMat& z) { cuda::multiply(x, y, z, 1, -1, s); });
        };
        const auto mix = [&](const GpuMat& x, double p, const GpuMat& y, double q, double offset) {
            return step([&](GpuMat& z) { cuda::addWeighted(x, p, y, q, offset, z, -1, s); });
        };
        const auto blur = [&](const GpuMat& x) {
            return step([&](GpuMat& z) {
                cuda::createGaussianFilter(CV_32FC3, -1, {11, 11}, 1.5)->apply(x, z, s);
            });
        };
        const GpuMat x = step([&](GpuMat& z) { uploaded[0].convertTo(z, CV_32F, s); });
        const GpuMat y = step([&](GpuMat& z) { uploaded[1].convertTo(z, CV_32F, s); });
        const std::array means{blur(x), blur(y)};
        const GpuMat both = times(means[0], means[1]);
        const GpuMat each = mix(times(means[0], means[0]), 1, times(means[1], means[1]), 1, 0);
        GpuMat ratio;
        cuda::divide(times(mix(both, 1, both, 1, c1[0]), mix(blur(times(x, y)), 2, both, -2, c2[0])),
                     times(mix(each, 1, each, 0, c1[0]),
                           mix(blur(mix(times(x, x), 1, times(y, y), 1, 0)), 1, each, -1, c2[0])),
                     ratio, 1, -1, s);
        cuda::calcSum(ratio, total, none, s);
    };
    run(calls, [&] { EXPECT_TRUE(near(total, cv::Mat(1, 1, CV_64FC3, cv::sum(map)), 1e-5 * a.total())); });
}

TEST_P(Pipelines, FlatField) {
    const cv::Mat raw = random_mat({113, 50}, CV_16U, 1, 0, 4000);
    const cv::Mat dark = random_mat(raw.size(), CV_16U, 2, 0, 300);
    cv::Mat gain = random_mat(raw.size(), CV_32F, 3, 0.5, 2);
    gain.row(7).setTo(0);
    cv::Mat expected = as(as(raw - dark, CV_32F) / gain, CV_16U);
    expected.row(7).setTo(0);

    const std::array uploaded{GpuMat(raw), GpuMat(dark), GpuMat(gain)};
    GpuMat x;
    const auto calls = [&](cuda::Stream& s) {
        cuda::subtract(uploaded[0], uploaded[1], x, none, -1, s);
        x.convertTo(x, CV_32F, s);
        cuda::divide(x, uploaded[2], x, 1, -1, s);
        x.convertTo(x, CV_16U, s);
    };
    run(calls, [&] { EXPECT_TRUE(near(x, expected)); });
}

TEST_P(Pipelines, ColourSegmentation) {
    const cv::Mat frame = scene(CV_8UC3, 1);
    const std::array<cv::Scalar, 4> reds{{{0, 70, 50}, {10, 255, 255}, {170, 70, 50}, {180, 255, 255}}};
    cv::Mat hsv;
    std::array<cv::Mat, 2> masks;
    cv::cvtColor(frame, hsv, cv::COLOR_BGR2HSV);
    cv::inRange(hsv, reds[0], reds[1], masks[0]);
    cv::inRange(hsv, reds[2], reds[3], masks[1]);
    cv::Mat expected;
    cv::reduce(masks[0] | masks[1], expected, 0, cv::REDUCE_SUM, CV_32S);

    const GpuMat uploaded(frame);
    GpuMat columns;
    const auto calls = [&](cuda::Stream& s) {
        std::array<GpuMat, 3> x;
        cuda::cvtColor(uploaded, x[2], cv::COLOR_BGR2HSV, 0, s);
        cuda::inRange(x[2], reds[0], reds[1], x[0], s);
        cuda::inRange(x[2], reds[2], reds[3], x[1], s);
        cuda::bitwise_or(x[0], x[1], x[0], none, s);
        cuda::reduce(x[0], columns, 0, cv::REDUCE_SUM, CV_32S, s);
    };
    run(calls, [&] { EXPECT_TRUE(near(columns, expected)); });
}

TEST_P(Pipelines, FlowDisplay) {
    const cv::Mat flow = as(scene(CV_8UC2, 1), CV_32F) - cv::Scalar::all(127.5);
    cv::Mat length;
    cv::Mat angle;
    cv::cartToPolar(plane(flow, 0), plane(flow, 1), length, angle, true);
    cv::normalize(length, length, 0, 255, cv::NORM_MINMAX);
    const cv::Mat full(flow.size(), CV_32F, cv::Scalar(255));
    const cv::Mat expected_hsv = as(merged({angle / 2, full, length}), CV_8U);

    const std::array uploaded{GpuMat(flow), GpuMat(full)};
    GpuMat hsv;
    GpuMat picture;
    const auto calls = [&](cuda::Stream& s) {
        std::vector<GpuMat> x;
        cuda::split(uploaded[0], x, s);
        cuda::cartToPolar(x[0], x[1], x[0], x[1], true, s);
        cuda::normalize(x[0], x[0], 0, 255, cv::NORM_MINMAX, -1, none, s);
        cuda::multiply(x[1], 0.5, x[1], 1, -1, s);
        cuda::merge({x[1], uploaded[1], x[0]}, x[0], s);
        x[0].convertTo(hsv, CV_8U, s);
        cuda::cvtColor(hsv, picture, cv::COLOR_HSV2BGR, 0, s);
    };
    // One step of hue is many of a primary, so each half is compared by itself.
    run(calls, [&] {
        EXPECT_TRUE(near(hsv, expected_hsv, 1));
        cv::Mat expected;
        cv::cvtColor(cv::Mat(hsv), expected, cv::COLOR_HSV2BGR);
        EXPECT_TRUE(near(picture, expected, 1));
    });
}

TEST_P(Pipelines, BlendingAndUnsharpMasking) {
    const std::array images{as(scene(CV_8UC3, 1), CV_32F), as(scene(CV_8UC3, 2), CV_32F)};
    const cv::Mat alpha = random_mat(images[0].size(), CV_32F, 3, 0, 1);
    const cv::Mat blend = images[1] + (images[0] - images[1]).mul(merged({alpha, alpha, alpha}));
    cv::Mat expected;
    cv::GaussianBlur(blend, expected, {}, 2);
    cv::addWeighted(blend, 1.5, expected, -0.5, 0, expected);

    const std::array uploaded{GpuMat(images[0]), GpuMat(images[1]), GpuMat(alpha)};
    GpuMat x;
    const auto calls = [&](cuda::Stream& s) {
        GpuMat y;
        cuda::cvtColor(uploaded[2], y, cv::COLOR_GRAY2BGR, 0, s);
        cuda::subtract(uploaded[0], uploaded[1], x, none, -1, s);
        cuda::multiply(x, y, x, 1, -1, s);
        cuda::add(x, uploaded[1], x, none, -1, s);
        cuda::createGaussianFilter(CV_32FC3, -1, {}, 2)->apply(x, y, s);
        cuda::addWeighted(x, 1.5, y, -0.5, 0, x, -1, s);
    };
    run(calls, [&] { EXPECT_TRUE(near(x, expected, 255e-5)); });
}

}  // namespace
}  // namespace adapter_test
