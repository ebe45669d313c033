#include <atomic>
#include <cmath>
#include <thread>

#include "support/backend_test.hpp"

namespace pixfuse::test {
namespace {

ON_EVERY_BACKEND(Threads);

constexpr int thread_count = 16;

/// PIXFUSE_TEST_CALLS sets how many checked calls a test makes.
int calls_wanted() {
    const char* wanted = std::getenv("PIXFUSE_TEST_CALLS");
    return wanted != nullptr ? std::stoi(wanted) : 8000;
}

/// One thread's calls. Each has a known answer that depends on the thread and on the call.
class Caller {
public:
    Caller(const Stream& stream, const Mat& ramp, unsigned seed)
        : stream_(stream), ramp_(ramp), random_(seed) {}

    /// Queues several calls before it waits for any. Returns how many gave a wrong value.
    int run_batch(int calls) {
        const Mat results({calls, 1}, Depth::f64, Memory::pinned, stream_.device());
        std::vector<double> expected;
        if (random_() % 4 == 0)
            stream_.call([] { std::this_thread::yield(); });  // So that the CPU queues too.
        for (int i = 0; i < calls; ++i) {
            const auto [value, answer] = next();
            eval({{results.view({i, 0, 1, 1}), convert(value, Depth::f64)}}, stream_);
            expected.push_back(answer);
        }
        stream_.record().synchronize();
        int wrong = 0;
        for (int i = 0; i < calls; ++i)
            wrong += std::fabs(results.row<double>(0)[i] - expected[i]) <= 1e-9 * expected[i] ? 0 : 1;
        return wrong;
    }

private:
    /// Each row of the ramp counts up from 0.
    std::pair<Expr, double> next() {
        const int side = random_() % 2 == 0 ? 128 : 113;
        const int left = static_cast<int>(random_() % 9);
        const int k = 1 + static_cast<int>(random_() % 100);
        const Mat view = ramp_.view({left, 0, side, side});
        const double average = left + (side - 1) / 2.0;
        const double last = left + side - 1;
        switch (random_() % 10) {
            case 0: return {mean_stddev(view).stddev, std::sqrt((side * side - 1) / 12.0)};
            case 1: return {mean_stddev(eval(view + k, stream_)).mean, average + k};
            case 2:
                return {sqr_sum(eval(fill(view.size(), Depth::u8, k), stream_)), 1.0 * side * side * k * k};
            case 3: return {count_non_zero(view >= left + k), 1.0 * side * (side - k)};
            case 4: return {min_max(transpose(view) + k).max, last + k};
            case 5: return {crop(integral(view), {side, k, 1, 1}), average * side * k};
            case 6: return {crop(reduce_to_row(view, Reduction::sum), {k, 0, 1, 1}), 1.0 * side * (left + k)};
            case 7:
                return {crop(histogram(min(view, left + k)), {left + k, 0, 1, 1}), 1.0 * side * (side - k)};
            case 8: return {mean(normalize_range(view, 0, k, Depth::f64)), k / 2.0};
            default: return {mean(download(flip(view, Flip::horizontal) + k, stream_)), average + k};
        }
    }

    Stream stream_;
    Mat ramp_;
    std::minstd_rand random_;
};

// The first batches meet cold caches on all threads at once.
TEST_P(Threads, MixedCallsOnOwnAndSharedStreams) {
    constexpr int batch = 10;
    const Mat ramp = upload(make_image({144, 128}, Depth::u8, [](int x, int, int) { return x; }));
    stream().synchronize();
    std::atomic<int> made = 0;
    std::atomic<int> wrong = 0;
    std::vector<std::jthread> threads;
    for (unsigned seed = 1; seed <= thread_count; ++seed) {
        threads.emplace_back([&, seed] {
            while (made < calls_wanted()) {
                // Streams come and go too.
                Caller caller(seed % 2 == 0 ? stream() : Stream(device()), ramp, seed + thread_count * made);
                for (int round = 0; round < 100 && made < calls_wanted(); ++round, made += batch)
                    wrong += caller.run_batch(batch);
            }
        });
    }
    threads.clear();
    EXPECT_EQ(wrong, 0);
    std::cout << made << " checked calls\n";
}

}  // namespace
}  // namespace pixfuse::test
