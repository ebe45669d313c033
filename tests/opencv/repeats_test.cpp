#include <random>

#include "opencv/support.hpp"

// A stream knows a call again by its numbers and the shapes of its images. In a scope it never does.
namespace adapter_test {
namespace {

THROUGH_THE_ADAPTER(Repeats);

TEST_P(Repeats, AskTheRuleOnlyWhenSomethingButThePixelsHasChanged) {
    static int asked = 0;
    cuda::Stream stream;
    const auto asks = [&](const GpuMat& a, const GpuMat& b, double weight, GpuMat& dst) {
        const auto rule = [](cv::InputArray x, cv::InputArray y, double factor) {
            ++asked;
            return pixfuse::scale_add(cuda::detail::image(x), factor, cuda::detail::image(y));
        };
        cv::Mat expected;
        cv::addWeighted(cv::Mat(a), weight, cv::Mat(b), 1, 0, expected);
        asked = 0;
        cuda::detail::run_pure(stream, dst, rule, cv::_InputArray(a), cv::_InputArray(b), weight);
        EXPECT_TRUE(near(dst, expected));
        return asked == 1;
    };
    const auto image = [](unsigned seed) { return random_mat({21, 9}, CV_16S, seed); };
    const GpuMat a(image(1));
    const GpuMat b(image(2));
    GpuMat dst(image(3));
    GpuMat view = upload_view(image(4));
    EXPECT_TRUE(asks(a, a, 2, dst));
    EXPECT_FALSE(asks(b, b, 2, dst));
    EXPECT_TRUE(asks(a, b, 2, dst));
    EXPECT_FALSE(asks(b, a, 2, view));
    EXPECT_FALSE(asks(view, a, 2, dst));
    EXPECT_TRUE(asks(a, b, 3, dst));
    EXPECT_TRUE(asks(dst, b, 3, dst));
    EXPECT_FALSE(asks(view, a, 3, view));

    const GpuMat wide(random_mat({22, 9}, CV_16S, 5));
    GpuMat right = wide.colRange(1, 22);
    EXPECT_FALSE(asks(wide.colRange(0, 21), b, 3, right));
    GpuMat empty;
    EXPECT_TRUE(asks(a, b, 3, empty));
    GpuMat another_empty;
    EXPECT_FALSE(asks(b, a, 3, another_empty));
    EXPECT_NE(another_empty.data, empty.data);
    stream = cuda::Stream::Null();
    EXPECT_TRUE(asks(a, b, 4, dst));
    EXPECT_FALSE(asks(b, a, 4, dst));
    EXPECT_TRUE(asks(a, b, 3, dst));
    const cuda::FusedScope scope(stream);
    EXPECT_TRUE(asks(a, b, 3, dst));
}

TEST_P(Repeats, ServeSeveralOutputs) {
    static int asked = 0;
    const auto rule = [](cv::InputArray x, cv::InputArray y) {
        ++asked;
        const pixfuse::Expr a = cuda::detail::image(x);
        return cuda::detail::both_of(std::pair{a + cuda::detail::image(y), a - cuda::detail::image(y)});
    };
    cuda::Stream stream;
    const auto asks = [&](const GpuMat& a, const GpuMat& b, GpuMat& sum, GpuMat& difference) {
        const cv::Mat expected_sum = cv::Mat(a) + cv::Mat(b);
        const cv::Mat expected_difference = cv::Mat(a) - cv::Mat(b);
        asked = 0;
        cuda::detail::run_pure_for_all(stream, std::array<cv::_OutputArray, 2>{sum, difference}, rule,
                                       cv::_InputArray(a), cv::_InputArray(b));
        EXPECT_TRUE(near(sum, expected_sum));
        EXPECT_TRUE(near(difference, expected_difference));
        return asked == 1;
    };
    GpuMat a(random_mat({21, 9}, CV_16S, 1));
    GpuMat b(random_mat({21, 9}, CV_16S, 2));
    GpuMat first;
    GpuMat second(3, 3, CV_16S);
    EXPECT_TRUE(asks(a, b, first, second));
    EXPECT_TRUE(asks(a, b, first, second));
    EXPECT_FALSE(asks(b, a, second, first));
    EXPECT_TRUE(asks(a, b, b, a));
    EXPECT_FALSE(asks(first, second, second, first));

    std::vector<GpuMat> planes;
    for (const unsigned seed : {1, 2, 3, 4}) {
        const cv::Mat colour = random_mat({21, 9}, CV_8UC(seed < 4 ? 4 : 3), seed);
        cuda::split(GpuMat(colour), planes, stream);
        std::vector<cv::Mat> expected;
        cv::split(colour, expected);
        ASSERT_EQ(planes.size(), expected.size());
        for (std::size_t c = 0; c < planes.size(); ++c) EXPECT_TRUE(near(planes[c], expected[c]));
    }
}

TEST_P(Repeats, ServeSeveralStepsOnPartsOfAnImage) {
    static int asked = 0;
    const auto rule = [](cv::InputArray array) {
        ++asked;
        const pixfuse::Mat x = cuda::detail::image(array);
        return x.view({1, 0, 20, 4}) - pixfuse::min_max(x.view({0, 4, 21, 5})).min;
    };
    const cuda::Stream stream;
    GpuMat dst(4, 20, CV_16S);
    asked = 0;
    for (unsigned seed = 1; seed <= 3; ++seed) {
        const cv::Mat image = random_mat({21, 9}, CV_16S, seed, -900, 900);
        double least = 0;
        cv::minMaxLoc(image.rowRange(4, 9), &least);
        const GpuMat source = seed == 2 ? upload_view(image) : GpuMat(image);
        cuda::detail::run_pure(stream, dst, rule, cv::_InputArray(source));
        EXPECT_TRUE(near(dst, cv::Mat(image({1, 0, 20, 4}) - least))) << seed;
    }
    EXPECT_EQ(asked, 1);
}

TEST_P(Repeats, KeepTheirImagesAlive) {
    const cuda::Stream stream;
    const cv::Size size(900, 700);
    GpuMat sum(size, CV_8U);
    cuda::add(GpuMat(size, CV_8U, cv::Scalar(1)), 1, sum, cv::noArray(), -1, stream);
    GpuMat source(size, CV_8U, cv::Scalar(5));
    dawdle(stream.native());
    cuda::add(source, 1, sum, cv::noArray(), -1, stream);
    source.release();
    const cuda::Stream other;
    source.create(size, CV_8U);
    source.setTo(9, other);
    EXPECT_TRUE(near(sum, cv::Mat(size, CV_8U, cv::Scalar(6))));
}

/// Few types, shapes and numbers, so that most calls are like an earlier one in all but something.
std::vector<cv::Mat> outcome_of_random_calls(unsigned seed, int type, cuda::Stream stream, bool in_scopes) {
    std::mt19937 random(seed);
    const auto pick = [&](unsigned count) { return static_cast<int>(random() % count); };
    std::array<GpuMat, 3> images;
    std::array<GpuMat, 2> masks;
    for (GpuMat& image : images) image.upload(random_mat({24, 8}, type, random(), 1, 99));
    for (GpuMat& mask : masks) mask.upload(random_mat({24, 8}, CV_8U, random(), -200, 255));
    const auto clahe = cuda::createCLAHE(2, {2, 2});
    std::vector<cv::Mat> outcome;
    for (int call = 0; call < 1500; ++call) {
        const bool in_views = pick(3) == 0;
        const auto draw = [&](auto& from) {
            const GpuMat& whole = from[pick(from.size())];
            return in_views ? whole({pick(3) * 6, 0, 12, 8}) : whole;
        };
        const GpuMat a = draw(images);
        const GpuMat b = draw(images);
        const GpuMat mask = draw(masks);
        GpuMat dst = draw(images);
        const double number = pick(2) + 2;
        const int kind = pick(14);
        if (kind != 7 && kind != 10 && kind != 11 && pick(3) == 0) dst = GpuMat();
        std::optional<cuda::FusedScope> scope;
        if (in_scopes) scope.emplace(stream);
        switch (kind) {
            case 0: cuda::add(a, b, dst, cv::noArray(), -1, stream); break;
            case 1: cuda::subtract(a, b, dst, mask, -1, stream); break;
            case 2: cuda::subtract(cv::Scalar(90, 80, number), a, dst, cv::noArray(), -1, stream); break;
            case 3: cuda::divide(a, number, dst, 1, -1, stream); break;
            case 4: cuda::addWeighted(a, 0.3, b, 1 / number, 1, dst, -1, stream); break;
            case 5: cuda::flip(a, dst, pick(2), stream); break;
            case 6: a.copyTo(dst, mask, stream); break;
            case 7: dst.setTo(cv::Scalar::all(number), mask, stream); break;
            case 8: a.convertTo(dst, type, 0.5, number, stream); break;
            case 9: cuda::threshold(a, dst, 20 * number, 7, cv::THRESH_TRUNC, stream); break;
            case 10: cuda::inRange(a, cv::Scalar::all(number), cv::Scalar::all(60), mask, stream); break;
            case 11:
                clahe->setClipLimit(20 * number);
                clahe->apply(draw(masks), mask, stream);
                break;
            case 12: cuda::normalize(a, dst, 90 * number, 0, cv::NORM_L2, -1, cv::noArray(), stream); break;
            default: dst.upload(random_mat(a.size(), type, random(), 1, 99), stream);
        }
        scope.reset();
        (kind == 11 ? mask : dst).download(outcome.emplace_back(), stream);
    }
    return outcome;
}

TEST_P(Repeats, GiveWhatScopesGive) {
    for (const int type : {CV_8UC1, CV_32FC3}) {
        const std::vector<cv::Mat> expected = outcome_of_random_calls(type, type, cuda::Stream(), true);
        for (const cuda::Stream& stream : {cuda::Stream(), cuda::Stream::Null()}) {
            const std::vector<cv::Mat> actual = outcome_of_random_calls(type, type, stream, false);
            for (std::size_t i = 0; i < expected.size(); ++i) ASSERT_TRUE(near(actual[i], expected[i])) << i;
        }
    }
}

}  // namespace
}  // namespace adapter_test
