#include <random>
#include <thread>

#include "opencv/support.hpp"

namespace adapter_test {
namespace {

THROUGH_THE_ADAPTER(AdapterFusion);

const cv::Size frame(113, 64);

/// Runs the calls with and without a scope, and gives the launches with it.
std::uint64_t launches_in_scope(const cuda::Stream& stream,
                                const std::function<std::vector<GpuMat>()>& calls) {
    const std::vector<GpuMat> eager = calls();
    std::vector<GpuMat> fused;
    const std::uint64_t launches = cost_of([&] {
                                       const cuda::FusedScope scope(stream);
                                       fused = calls();
                                   }).launches;
    for (std::size_t i = 0; i < eager.size(); ++i) EXPECT_TRUE(near(fused[i], cv::Mat(eager[i])));
    return launches;
}

TEST_P(AdapterFusion, ABackgroundModelConvertsItsFrames) {
    for (cuda::Stream stream : {cuda::Stream(), cuda::Stream::Null()}) {
        const auto check = [&](const auto& eager, const auto& fused) {
            GpuMat expected;
            GpuMat mask;
            unsigned time = 0;
            const auto apply = [&](const auto& model, const GpuMat& picture, GpuMat& result) {
                GpuMat grey;
                cuda::cvtColor(picture, grey, cv::COLOR_BGR2GRAY, 0, stream);
                model->apply(grey, result, -1, stream);
            };
            const auto launches_for = [&](int frames) {
                std::vector<GpuMat> pictures;
                while (std::ssize(pictures) < frames)
                    pictures.emplace_back(random_mat(frame, CV_8UC3, ++time));
                for (const GpuMat& picture : pictures) apply(eager, picture, expected);
                const std::uint64_t launches = cost_of([&] {
                                                   const cuda::FusedScope scope(stream);
                                                   for (const GpuMat& picture : pictures)
                                                       apply(fused, picture, mask);
                                               }).launches;
                EXPECT_TRUE(near(mask, cv::Mat(expected)));
                return launches;
            };
            for (int i = 0; i < 3; ++i) EXPECT_EQ(launches_for(1), 1);
            // The next frame's call ends the fusion, while its grey image still lives.
            EXPECT_EQ(launches_for(2), 3);
            cv::Mat background;
            eager->getBackgroundImage(background);
            fused->getBackgroundImage(mask, stream);
            EXPECT_TRUE(near(mask, background));
        };
        check(cuda::createBackgroundSubtractorMOG2(), cuda::createBackgroundSubtractorMOG2());
        check(cuda::createBackgroundSubtractorMOG(), cuda::createBackgroundSubtractorMOG());
    }
}

TEST_P(AdapterFusion, ChainsAreOneLaunch) {
    const GpuMat a(random_mat(frame, CV_8UC3, 1));
    const GpuMat b(random_mat(frame, CV_8UC3, 2));
    const GpuMat x(random_mat(frame, CV_32F, 3));
    const GpuMat zone(random_mat(frame, CV_8UC3, 4));
    for (const cuda::Stream& s : {cuda::Stream(), cuda::Stream::Null()}) {
        const auto motion = [&] {
            GpuMat moving;
            GpuMat count;
            cuda::absdiff(a, b, moving, s);
            cuda::threshold(moving, moving, 25, 255, cv::THRESH_BINARY, s);
            cuda::bitwise_and(moving, zone, moving, cv::noArray(), s);
            cuda::countNonZero(moving, count, s);
            return std::vector{moving, count};
        };
        const auto preprocess = [&] {
            GpuMat scaled;
            GpuMat centred;
            std::vector<GpuMat> planes;
            a.convertTo(scaled, CV_32F, 1 / 255.0, s);
            cuda::subtract(scaled, cv::Scalar(0.4, 0.5, 0.6), centred, cv::noArray(), -1, s);
            cuda::divide(centred, cv::Scalar(0.2, 0.3, 0.4), scaled, 1, -1, s);
            cuda::split(scaled, planes, s);
            return planes;
        };
        const auto psnr = [&] {
            GpuMat first;
            GpuMat second;
            GpuMat sums;
            a.convertTo(first, CV_32F, s);
            b.convertTo(second, CV_32F, s);
            cuda::absdiff(first, second, first, s);
            cuda::multiply(first, first, second, 1, -1, s);
            cuda::calcSum(second, sums, cv::noArray(), s);
            return std::vector{sums};
        };
        const auto edges = [&] {
            GpuMat y;
            cuda::magnitude(x, x, y, s);
            cuda::add(y, 1, y, cv::noArray(), -1, s);
            cuda::log(y, y, s);
            y.convertTo(y, CV_8U, 40, s);
            return std::vector{y};
        };
        EXPECT_EQ(launches_in_scope(s, motion), 1);
        EXPECT_EQ(launches_in_scope(s, preprocess), 1);
        EXPECT_EQ(launches_in_scope(s, psnr), 1);
        EXPECT_EQ(launches_in_scope(s, edges), 1);
    }
}

TEST_P(AdapterFusion, ObserversSeePendingResults) {
    const cuda::Stream stream;
    const cuda::Stream other;
    GpuMat x(4, 4, CV_8U, cv::Scalar(0));
    GpuMat y;
    const cuda::FusedScope scope(stream);
    x.setTo(1, stream);
    EXPECT_EQ(cuda::sum(x)[0], 16);
    x.setTo(2, stream);
    cuda::Event event;
    event.record(stream);
    other.waitEvent(event);
    x.copyTo(y, other);
    other.waitForCompletion();
    EXPECT_EQ(cuda::sum(y)[0], 32);
    x.setTo(3, stream);
    EXPECT_EQ(cost_of([&] { stream.cudaPtr(); }).launches, 1);
    EXPECT_CV_ERROR(cuda::add(x, GpuMat(2, 3, CV_8U), y, cv::noArray(), -1, stream), "sizes differ");
}

TEST_P(AdapterFusion, AStreamComesAfterAScopeOnTheNullStream) {
    const cuda::Stream stream;
    GpuMat x(4, 4, CV_8U, cv::Scalar(0));
    cv::Mat host;
    const cuda::FusedScope scope;
    x.setTo(1);
    x.download(host, stream);
    EXPECT_EQ(cv::sum(host)[0], 16);
}

TEST_P(AdapterFusion, TheNativeApiComesAfterAScopeOnTheNullStream) {
    const cuda::Stream stream;
    const pixfuse::Stream unrelated;
    GpuMat x(4, 4, CV_8U, cv::Scalar(0));
    const pixfuse::Expr total = pixfuse::sum(x.native());
    const cuda::FusedScope scope;
    x.setTo(1);
    EXPECT_EQ(pixfuse::fetch(total, stream.native())[0], 16);
    x.setTo(2);
    EXPECT_EQ(pixfuse::fetch(pixfuse::sum(x.native()), unrelated)[0], 32);
}

TEST_P(AdapterFusion, TakingAPointerQueuesWhatIsRecordedForIt) {
    const GpuMat memory(4, 4, CV_8U, cv::Scalar(0));
    const GpuMat bystander(4, 4, CV_8U);
    const std::vector<std::function<const void*(GpuMat&)>> ways{
        [](GpuMat& x) { return x.ptr(1); },
        [](const GpuMat& x) { return x.ptr<char>(); },
        [](GpuMat& x) { return x.cudaPtr(); },
        [](GpuMat& x) { return cuda::PtrStepSzb(x).data; },
        [](GpuMat& x) { return cuda::PtrStepb(x).data; },
        [](GpuMat& x) { return x.header().data; }};
    int value = 0;
    for (const cuda::Stream& stream : {cuda::Stream(), cuda::Stream::Null()}) {
        for (GpuMat x : {memory, GpuMat(4, 4, CV_8U, memory.data, memory.step)}) {
            const cuda::FusedScope scope(stream);
            for (const auto& take_pointer : ways) {
                x.setTo(++value, stream);
                EXPECT_EQ(cost_of([&] { bystander.ptr(); }).launches, 0);
                EXPECT_EQ(cost_of([&] { take_pointer(x); }).launches, 1);
                EXPECT_TRUE(GetParam().is_cuda() || stream || *memory.data == value);
            }
        }
    }
}

/// Draws calls on a few images, some of which are views of one another.
class RandomCalls {
public:
    RandomCalls(unsigned seed, const cuda::Stream& stream) : random_(seed), stream_(stream) {
        for (unsigned i = 0; i < images_.size(); ++i)
            images_[i].upload(random_mat({40, 24}, CV_32F, seed + i, -9, 9));
        mask_.upload(random_mat({40, 24}, CV_8U, seed, -200, 255));
    }

    void call() {
        const bool in_views = pick(4) == 0;
        const auto image = [&] {
            GpuMat& whole = images_[pick(images_.size())];
            return in_views ? whole({pick(2) * 20, pick(3) * 2, 20, 20}) : whole;
        };
        const GpuMat a = image();
        const GpuMat b = image();
        GpuMat dst = image();
        const GpuMat mask = mask_({{}, a.size()});
        GpuMat temporary;
        switch (pick(13)) {
            case 0: return cuda::add(a, b, dst, mask, -1, stream_);
            case 1: return cuda::divide(a, b, dst, 0.3, -1, stream_);
            case 2: return cuda::flip(a, dst, pick(3) - 1, stream_);
            case 3: return a.copyTo(dst, stream_);
            case 4: return cuda::addWeighted(a, 0.3, b, 0.6, 1, dst, -1, stream_);
            case 5: return cuda::calcSum(a, results_.emplace_back(), mask, stream_);
            case 6: return cuda::normalize(a, dst, -5, 5, cv::NORM_MINMAX, -1, cv::noArray(), stream_);
            case 7: return dst.upload(random_mat(a.size(), CV_32F, random_()), stream_);
            case 8: return cuda::reduce(a, results_.emplace_back(), 1, cv::REDUCE_SUM, -1, stream_);
            case 9: return cuda::compare(a, b, mask, cv::CMP_LT, stream_);
            case 10:
                a.convertTo(temporary, CV_8S, 3, stream_);
                cuda::calcSqrSum(temporary, results_.emplace_back(), cv::noArray(), stream_);
                return cuda::subtract(temporary, results_.back(), dst, cv::noArray(), CV_32F, stream_);
            case 11: return cuda::findMinMax(a, results_.emplace_back(), cv::noArray(), stream_);
            default:
                cuda::abs(images_[pick(images_.size())], temporary, stream_);
                images_[pick(images_.size())] = temporary;
        }
    }

    std::vector<cv::Mat> outcome() const {
        std::vector<cv::Mat> all{cv::Mat(mask_)};
        for (const GpuMat& image : images_) all.emplace_back(image);
        for (const GpuMat& result : results_) all.emplace_back(result);
        return all;
    }

private:
    int pick(std::size_t count) { return static_cast<int>(random_() % count); }

    std::mt19937 random_;
    cuda::Stream stream_;
    std::array<GpuMat, 4> images_;
    GpuMat mask_;
    std::vector<GpuMat> results_;
};

class RandomSequences : public testing::TestWithParam<std::tuple<pixfuse::Device, int>> {
    void SetUp() override { require_as_default(std::get<0>(GetParam())); }
};

TEST_P(RandomSequences, GiveTheSameBitsInAScope) {
    const auto [device, shard] = GetParam();
    const int sequences = device.is_cuda() ? 2 : 40;  // Each is a few new kernels.
    std::int64_t launches_saved = 0;
    for (int seed = shard * 1000; seed < shard * 1000 + sequences; ++seed) {
        const cuda::Stream stream = seed % 4 == 1 ? cuda::Stream::Null() : cuda::Stream();
        const auto outcome = [&](bool in_scope) {
            RandomCalls calls(seed, stream);
            const auto launches = static_cast<std::int64_t>(cost_of([&] {
                                                                std::optional<cuda::FusedScope> scope;
                                                                if (in_scope) scope.emplace(stream);
                                                                for (int call = 0; call < 16; ++call)
                                                                    calls.call();
                                                            }).launches);
            launches_saved += in_scope ? -launches : launches;
            return calls.outcome();
        };
        const std::vector<cv::Mat> eager = outcome(false);
        const std::vector<cv::Mat> fused = outcome(true);
        for (std::size_t i = 0; i < eager.size(); ++i)
            ASSERT_TRUE(near(fused[i], eager[i])) << "seed " << seed << ", image " << i;
    }
    EXPECT_GT(launches_saved, 0);
}

INSTANTIATE_TEST_SUITE_P(, RandomSequences, testing::Combine(backends(), testing::Range(0, 16)),
                         [](const auto& test) {
                             return backend_name(std::get<0>(test.param)) + "_" +
                                    std::to_string(std::get<1>(test.param));
                         });

TEST_P(AdapterFusion, AGraphRepeatsItsCallsOnNewPixels) {
    const cuda::Stream stream;
    cuda::HostMem input(frame, CV_8U);
    cuda::HostMem count;
    const cuda::Graph graph = cuda::Graph::capture(stream, [&] {
        const cuda::FusedScope scope(stream);
        GpuMat x;
        x.upload(input, stream);
        cuda::threshold(x, x, 100, 255, cv::THRESH_BINARY, stream);
        cuda::countNonZero(x, count, stream);
    });
    for (const unsigned seed : {1, 2}) {
        random_mat(frame, CV_8U, seed).copyTo(input);
        seed == 1 ? graph.replay(stream) : graph.replay();
        stream.waitForCompletion();
        EXPECT_EQ(count.at<int>(0), cv::countNonZero(input > 100));
    }
    EXPECT_CV_ERROR(static_cast<void>(cuda::Graph::capture(cuda::Stream::Null(), [] {})), "null stream");
}

TEST_P(AdapterFusion, ACaptureRefusesCallsWithoutAStream) {
    const cuda::Stream stream;
    GpuMat x(4, 4, CV_8U, cv::Scalar(1));
    const auto capture = [&](const std::function<void()>& blocking) {
        static_cast<void>(cuda::Graph::capture(stream, [&] {
            x.setTo(2, stream);
            blocking();
        }));
    };
    EXPECT_CV_ERROR(capture([&] { cuda::sum(x); }), "can't be recorded");
    EXPECT_CV_ERROR(capture([&] { cuda::add(x, x, x); }), "can't be recorded");
    EXPECT_EQ(cuda::sum(x)[0], 16);
}

TEST_P(AdapterFusion, AReplayWithoutAStreamComesAfterAnyThreadsWorkOnItsImages) {
    const cuda::Stream stream;
    const cuda::Stream other(1);
    GpuMat x(4, 4, CV_8U, cv::Scalar(1));
    GpuMat y;
    const cuda::Graph graph = cuda::Graph::capture(stream, [&] { x.copyTo(y, stream); });
    std::thread([&] {
        dawdle(other.native());
        x.setTo(2, other);
    }).join();
    graph.replay();
    EXPECT_EQ(cuda::sum(y)[0], 32);
}

}  // namespace
}  // namespace adapter_test
