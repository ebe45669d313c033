#include <malloc.h>
#include <unistd.h>

#include <fstream>

#include "support/backend_test.hpp"
#include "support/own_cuda.hpp"

// The size of a process that runs for long.
namespace pixfuse::test {
namespace {

constexpr std::int64_t mebibyte = 1 << 20;

class Footprint : public OnDevice, public testing::WithParamInterface<Device> {
protected:
    void SetUp() override {
#ifdef PIXFUSE_SANITIZED
        GTEST_SKIP() << "a sanitizer holds freed memory back";
#endif
        open(GetParam());
    }

    static std::int64_t resident_bytes() {
        std::int64_t size = 0;
        std::int64_t pages = 0;
        std::ifstream("/proc/self/statm") >> size >> pages;
        return pages * sysconf(_SC_PAGESIZE);
    }
    std::int64_t free_device_bytes() const { return device().is_cuda() ? own_cuda::free_bytes() : 0; }

    /// Runs so many turns, or PIXFUSE_TEST_LOOPS times as many, and gives the most memory that they added to
    /// the host's and the device's together, less what each is meant to keep.
    std::int64_t growth_of(int turns, const std::function<void()>& turn, std::int64_t kept_bytes = 0) const {
        if (const char* times = std::getenv("PIXFUSE_TEST_LOOPS")) turns *= std::stoi(times);
        turn();
        stream().synchronize();
        trim_memory(device());
        malloc_trim(0);
        const std::int64_t before = resident_bytes() - free_device_bytes();
        std::int64_t most = 0;
        for (int done = 1; done <= turns; ++done) {
            turn();
            if (done % (turns / 20) == 0)
                most = std::max(most, resident_bytes() - free_device_bytes() - before - done * kept_bytes);
        }
        stream().synchronize();
        std::cout << turns << " turns added " << most / mebibyte << " MiB\n";
        return most;
    }
};

INSTANTIATE_ON_EVERY_BACKEND(Footprint);

TEST_P(Footprint, KeptResultsTakeAboutTheirSize) {
    const Mat image = upload(random_image({64, 64}, {Depth::u8, 3}, 1));
    std::vector<Mat> kept;
    const auto turn = [&] { kept.push_back(eval(gaussian_blur(image + 1, {5, 5}, 0), stream())); };
    EXPECT_LT(growth_of(10'000, turn, 64 * 64 * 3 * 21 / 20), 48 * mebibyte);
}

TEST_P(Footprint, ALoopThatRunsAheadHoldsAFewImages) {
    Mat x = eval(fill({1024, 1024}, Depth::f32, 1), stream());
    EXPECT_LT(growth_of(1000, [&] { x = eval(box_blur(x, {3, 3}), stream()); }), 64 * mebibyte);
    const auto through_a_lent_local = [&] {
        const Mat local(x.size(), x.type(), Memory::device, device());
        copy(x + 1, local, stream());
        copy(local - 1, x, stream());
        EXPECT_NE(local.data(), nullptr);
    };
    EXPECT_LT(growth_of(400, through_a_lent_local), 128 * mebibyte);
}

TEST_P(Footprint, ALongScopeHoldsAFewInputs) {
    const Mat frame = get(fill({2000, 2000}, {Depth::u8, 3}, 1));
    Mat total = eval(fill(frame.size(), frame.type(), 0), stream());
    const auto add_a_frame = [&] { eval({{total, total + upload(frame)}}, stream()); };
    const FusedScope scope(stream());
    for (int warming = 0; warming < 20; ++warming) add_a_frame();
    EXPECT_LT(growth_of(200, add_a_frame), 20 * 12 * mebibyte);
    EXPECT_EQ(number(min_max(total).min), std::getenv("PIXFUSE_TEST_LOOPS") == nullptr ? 221 : 255);
}

TEST_P(Footprint, AResultDoesNotKeepItsStream) {
    const Mat frame = get(fill({2000, 2000}, Depth::u8, 1));
    std::vector<Mat> kept;
    const auto turn = [&] {
        const Stream brief(device());
        kept.push_back(eval(sum(frame), brief));
        brief.synchronize();
    };
    EXPECT_LT(growth_of(200, turn), 64 * mebibyte);
}

TEST_P(Footprint, AMillionCallsWithChangingSizesHoldMemoryFlat) {
    std::minstd_rand random(1);
    const auto run = [&](int calls) {
        Mat total;
        for (int call = 0; call < calls; call += 2) {
            const Size size{1 + static_cast<int>(random() % 200), 1 + static_cast<int>(random() % 20)};
            const Mat image = eval(fill(size, Depth::u8, call), stream());
            eval({{total, sum(image)}}, stream());
        }
        stream().synchronize();
    };
    run(50'000);
    const std::int64_t resident = resident_bytes();
    const std::int64_t free = free_device_bytes();
    run(1'000'000);
    EXPECT_LT(resident_bytes() - resident, 4 * mebibyte);
    EXPECT_LT(free - free_device_bytes(), 4 * mebibyte);
}

TEST_P(Footprint, TrimmingGivesIdleMemoryBack) {
    const Mat kept = eval(fill({100, 100}, Depth::u8, 1), stream());
    for (const bool is_lent : {false, true}) {
        Mat large = eval(fill({1 << 14, device().is_cuda() ? 1 << 14 : 1}, Depth::u8, 1), stream());
        stream().synchronize();
        const std::int64_t before = free_device_bytes();
        EXPECT_TRUE(!is_lent || large.data() != nullptr);
        large = {};
        trim_memory(device());
        EXPECT_GE(free_device_bytes() - before, device().is_cuda() ? 224 * mebibyte : 0);
    }
    EXPECT_EQ(number(sum(kept)), 10'000);
}

using CpuFootprint = Footprint;
INSTANTIATE_TEST_SUITE_P(, CpuFootprint, testing::Values(Device::cpu()), [](const auto&) { return "cpu"; });

TEST_P(CpuFootprint, IdleImagesAreBoundedAndCanBeGivenBack) {
    int rows = 1000;
    const auto turn = [&] {
        static_cast<void>(eval(fill({8192, rows = std::min(rows * 8 / 7, 14'000)}, Depth::u8, 1), stream()));
        stream().synchronize();
        malloc_trim(0);
    };
    EXPECT_LT(growth_of(20, turn), (256 + 128) * mebibyte);
    const std::int64_t before = resident_bytes();
    trim_memory(device());
    malloc_trim(0);
    EXPECT_GT(before - resident_bytes(), 128 * mebibyte);
}

using GpuFootprint = Footprint;
INSTANTIATE_TEST_SUITE_P(, GpuFootprint, testing::Values(Device::cuda()), [](const auto&) { return "cuda"; });

TEST_P(GpuFootprint, MostOfTheCardCanBeHadAgainAtOnceAndIsThenGivenBack) {
    const auto filled = [&](std::int64_t bytes, const Stream& on) {
        return eval(fill({1 << 20, static_cast<int>(bytes >> 20)}, Depth::u8, 1), on);
    };
    static_cast<void>(filled(mebibyte, stream()));
    stream().synchronize();
    trim_memory(device());
    const std::int64_t free = free_device_bytes();
    const Stream other(device());
    for (int turn = 0; turn < 2; ++turn) {
        static_cast<void>(filled(free * 6 / 10, stream()));
        EXPECT_NE(filled(free * 6 / 10, other).data(), nullptr);
    }
    static_cast<void>(filled(free * 6 / 10, stream()));
    stream().synchronize();
    EXPECT_GT(free_device_bytes(), free * 85 / 100);
    EXPECT_THROW(filled(free * 13 / 10, stream()), OutOfMemoryError);
    EXPECT_GT(free_device_bytes(), free - 128 * mebibyte);
}

}  // namespace
}  // namespace pixfuse::test
