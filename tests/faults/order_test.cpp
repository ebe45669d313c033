#include <pixfuse/opencv/detail/queue.hpp>

#include <thread>

#include "faults/faults.hpp"

// Our streams beside the program's own. Kernels do nothing here, so pixels move by copies and fills.
namespace pixfuse::test {
namespace {

using Order = Faults;
namespace rules = opencv::rules;

const Size image_size{1024, 1024};
void* const per_thread = reinterpret_cast<void*>(2);  // NOLINT(performance-no-int-to-ptr)

Mat host_image_of(int value) {
    Mat host(image_size, Depth::u8);
    std::fill_n(host.row<unsigned char>(0), image_size.area(), value);
    return host;
}

bool is_all(const Mat& host, int value) {
    const auto* first = host.row<unsigned char>(0);
    return std::count(first, first + image_size.area(), value) == image_size.area();
}

Mat download_without_a_stream(const Mat& image) {
    Mat host(image.size(), image.type());
    const rules::Result result{Expr(image)};
    rules::CvStream().write(std::array{rules::Output{&result, host, true}});
    return host;
}

TEST_F(Order, ACallWithoutAStreamFollowsTheProgramsOwn) {
    in_child([] {
        fake::slow_down();
        const Mat image(image_size, Depth::u8, Memory::device);
        int value = 0;
        const rules::CvStream non_blocking = rules::CvStream::create(1);
        for (void* stream :
             {fake::make_stream(true), static_cast<void*>(nullptr), per_thread, non_blocking.handle()}) {
            fake::fill(stream, image.data(), ++value, image_size.area());
            EXPECT_TRUE(is_all(download_without_a_stream(image), value));
        }
        // As in cv::cuda, a call that computes ends with a wait for every stream, and a transfer does not.
        void* const apart = fake::make_stream(false);
        fake::fill(apart, image.data(), 9, image_size.area());
        EXPECT_TRUE(is_all(download_without_a_stream(image), value));
        rules::CvStream().fetch(sum(image));
        EXPECT_TRUE(is_all(download_without_a_stream(image), 9));
    });
}

TEST_F(Order, LentMemoryIsNotReusedUnderTheProgramsWork) {
    for (const int driver_version : {12080, 12020}) {
        for (const Memory memory : {Memory::device, Memory::pinned}) {
            in_child([&] {
                fake::machine().driver_version = driver_version;
                const Stream stream;
                void* const theirs = fake::make_stream(false);
                fake::hold(theirs);  // The fake dies if anyone waits for it.
                void* const lent = [&] {
                    const Mat image(image_size, Depth::u8, memory);
                    fake::fill(theirs, image.data(), 9, image_size.area());
                    return image.data();
                }();
                for (int turn = 0; turn < 40; ++turn, stream.synchronize())
                    ASSERT_NE(Mat(image_size, Depth::u8, memory).data(), lent);
                fake::let_go(theirs);
                for (int turn = 0; turn < 1000 && fake::is_allocated(lent); ++turn) trim_memory();
                EXPECT_FALSE(fake::is_allocated(lent));
            });
        }
    }
}

// The fake dies if the whole device is asked about during a capture.
TEST_F(Order, FreeingSpoilsNoCapture) {
    in_child([] {
        const auto churn = [] {
            for (int turn = 0; turn < 40; ++turn)
                EXPECT_NE(Mat(image_size, Depth::u8, Memory::device).data(), nullptr);
            trim_memory();
        };
        const Stream stream;
        static_cast<void>(Graph::capture(stream, [&] { std::thread(churn).join(); }));
        for (const bool blocking : {true, false}) {
            void* const theirs = fake::make_stream(blocking);
            fake::begin_capture(theirs);
            if (!blocking) static_cast<void>(eval(fill(image_size, Depth::u8, 1), Stream::wrap(theirs)));
            churn();
            fake::end_capture(theirs);
        }
        EXPECT_EQ(fake::calls("cuCtxRecordEvent"), 0);
        stream.synchronize();
        trim_memory();
        trim_memory();  // What a graph lets go of takes a second pass.
        EXPECT_EQ(fake::reserved_bytes(), 0);
    });
}

TEST_F(Order, ThreadsTakeTurnsAtCapturesAndCallsWithoutAStream) {
    in_child([] {
        const Mat image = eval(host_image_of(3), rules::CvStream().native());
        const rules::CvStream queue = rules::CvStream::create();
        std::atomic<bool> is_done = false;
        const std::jthread caller([&] {
            for (int turn = 0; turn < 20; ++turn) EXPECT_TRUE(is_all(download_without_a_stream(image), 3));
            is_done = true;
        });
        while (!is_done) {
            queue.capture([] { std::this_thread::sleep_for(std::chrono::milliseconds(1)); });
            std::this_thread::sleep_for(std::chrono::milliseconds(1));
        }
    });
}

TEST_F(Order, APerThreadStreamIsOneQueue) {
    in_child([] {
        fake::slow_down();
        const Stream stream = Stream::wrap(per_thread);
        const Mat image(image_size, Depth::u8, Memory::device);
        for (int value = 1; value < 20; value += 2) {
            fake::fill(per_thread, image.data(), value, image_size.area());
            EXPECT_TRUE(is_all(download(image, stream), value));
            copy(host_image_of(value + 1), image, stream);
            std::thread([&] { EXPECT_TRUE(is_all(download(image, stream), value + 1)); }).join();
        }
    });
}

TEST_F(Order, CallbacksHearOfADeviceError) {
    in_child([] {
        constexpr int illegal_address = 700;
        const Stream stream;
        std::vector<int> heard;
        stream.call([&] { heard.push_back(-1); });
        stream.call([&](int status) { heard.push_back(status); });
        fake::lose_context(illegal_address);
        EXPECT_THAT(heard, testing::ElementsAre(-1, illegal_address));
        EXPECT_THAT(refusal<DeviceError>([&] { stream.synchronize(); }), HasSubstr("CUDA error 700"));
    });
}

TEST_F(Order, OnlyThreadsThatNeedAKernelWaitForItsCompile) {
    in_child([] {
        const Stream stream;
        const Mat image(image_size, Depth::u8, Memory::device);
        const Mat square = image.view({1, 1, 100, 100});
        const Mat out(image_size, Depth::u8, Memory::device);
        const Mat large({4096, 2048}, Depth::u8);
        const auto warm_call = [&] { copy(image + image, out, stream); };
        warm_call();
        std::mutex mutex;
        std::vector<std::future<void>> others;
        fake::during("nvrtcCompileProgram", [&] {
            const std::lock_guard lock(mutex);
            others.push_back(std::async(std::launch::async, warm_call));
            EXPECT_EQ(others.back().wait_for(std::chrono::seconds(10)), std::future_status::ready);
        });
        const std::vector<std::function<void()>> cold_calls{
            [&] { copy(image - 1, out, stream); },
            [&] { static_cast<void>(eval(square + square, stream)); },
            [&] { static_cast<void>(fetch(sum(integral(image)), stream)); },
            [&] { copy(flip(square, Flip::both), square, stream); },
            [&] { copy(large * 2, large, stream); },
            [&] {
                eval_batch(std::array{~square, ~square}, out.view({0, 0, 100, 200}), stream);
            },
        };
        for (const auto& call : cold_calls) EXPECT_GT(cost_of(call).compiles, 0);
    });
}

}  // namespace
}  // namespace pixfuse::test
