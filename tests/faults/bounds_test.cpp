#include "faults/faults.hpp"

// How much memory, and how many kernels, a long program holds. The fake GPU runs only when it is waited for.
namespace pixfuse::test {
namespace {

using Bounds = Faults;

constexpr std::size_t mebibyte = 1 << 20;

Mat on_gpu(int mebibytes, const Stream& stream) {
    return eval(fill({1 << 20, mebibytes}, Depth::u8, 1), stream);
}

/// Runs the scenario with and without pools, and with and without events for a whole context.
void on_each_driver(const std::function<void(const std::function<void()>&)>& run,
                    const std::function<void()>& scenario) {
    for (const fake::Machine machine :
         {fake::Machine{}, fake::Machine{.has_pools = false}, fake::Machine{.driver_version = 12020}}) {
        run([&] {
            fake::machine() = machine;
            fake::slow_down();
            scenario();
        });
    }
}

TEST_F(Bounds, ALoopThatRunsAheadHoldsAFewImages) {
    on_each_driver(in_child, [] {
        const Stream stream;
        const Mat kept = on_gpu(8, stream);
        for (int turn = 0; turn < 300; ++turn) {
            const Mat made_first(kept.size(), Depth::u8, Memory::device);
            copy(kept + 1, made_first, stream);
            const Mat lent = eval(made_first + 1, stream);
            EXPECT_NE(lent.data(), nullptr);
        }
        // Older drivers tell later that lent memory is free, so the bound is the one for any stream's work.
        const bool is_old = fake::machine().driver_version < 12050;
        constexpr int stated = 96 + 3 * 8;
        constexpr int alive = 3 * 8;
        EXPECT_LE(fake::peak_device_bytes(), (is_old ? 24 * 8 : stated + alive) * mebibyte);
    });
}

TEST_F(Bounds, WarmFramesOfASequenceAskTheDriverForNoMemory) {
    on_each_driver(in_child, [] {
        const Stream stream;
        const Mat a = eval(fill({320, 240}, Depth::u8, 1), stream);
        const Mat b = eval(a + 1, stream);
        const Mat points = eval(fill({50, 1}, {Depth::f32, 2}, 9), stream);
        const auto asked_when_warm = [&](const std::function<Expr(const Mat&)>& next) {
            trim_memory(stream.device());
            Mat out;
            const auto asked_after = [&](int frames) {
                for (int frame = 0; frame < frames; ++frame) eval({{out, next(out)}}, stream);
                return fake::calls("cuMemAllocFromPoolAsync") + fake::calls("cuMemAlloc");
            };
            const int warm = asked_after(3);
            return asked_after(5) - warm;
        };
        EXPECT_EQ(asked_when_warm([&](const Mat& model) { return mog2(a, 0.1, model).model; }), 0);
        EXPECT_EQ(asked_when_warm([&](const Mat& model) { return mog(a, 0.1, model).model; }), 0);
        const std::array results{farneback_flow(a, b),
                                 lucas_kanade_flow(a, b),
                                 tv_l1_flow(a, b),
                                 track_points(a, b, points).points,
                                 block_disparity(a, b),
                                 semi_global_disparity(a, b, {.disparities = 32}),
                                 orb_features(a).descriptors,
                                 nearest_rows(a, b, Distance::hamming).index};
        for (std::size_t i = 0; i < results.size(); ++i)
            EXPECT_EQ(asked_when_warm([&](const Mat&) { return results[i]; }), 0) << i;
    });
}

TEST_F(Bounds, ChangingSizesAndLongPlansHoldAFewImages) {
    on_each_driver(in_child, [] {
        const Stream stream;
        for (int turn = 0; turn < 300; ++turn) static_cast<void>(on_gpu(17 + turn % 7, stream));
        Expr turned = eval(fill({5000, 4000}, Depth::u8, 1), stream);
        for (int step = 0; step < 100; ++step) turned = transpose(turned + 1);
        static_cast<void>(eval(turned, stream));
        EXPECT_LE(fake::peak_device_bytes(), 12 * 23 * mebibyte);
    });
}

TEST_F(Bounds, MemoryThatIsAboutToBeFreeIsWaitedFor) {
    on_each_driver(in_child, [] {
        const Stream stream;
        const Stream other;
        for (int turn = 0; turn < 3; ++turn) {
            static_cast<void>(on_gpu(600, stream));
            EXPECT_NE(on_gpu(600, other).data(), nullptr);
            const Mat made_without_a_stream({1 << 20, 600}, Depth::u8, Memory::device);
        }
    });
}

TEST_F(Bounds, TrimmingAndARefusalLeaveNothingIdle) {
    on_each_driver(in_child, [] {
        const Stream stream;
        for (const int mebibytes : {1, 100, 600}) {
            {
                const Mat image = on_gpu(mebibytes, stream);
                stream.synchronize();
            }
            trim_memory();
            EXPECT_EQ(fake::reserved_bytes(), 0);
        }
        EXPECT_THROW(on_gpu(2000, stream), OutOfMemoryError);
        EXPECT_EQ(fake::reserved_bytes(), 0);
    });
}

TEST_F(Bounds, IdleMemoryIsAFractionOfTheDevice) {
    for (const bool is_jetson : {false, true}) {
        on_each_driver(in_child, [&] {
            fake::machine().is_integrated = is_jetson;
            const Stream stream;
            std::vector<Mat> images;
            for (const int mebibytes : {300, 100, 50}) images.push_back(on_gpu(mebibytes, stream));
            for (int i = 0; i < 100; ++i) images.push_back(on_gpu(4, stream));
            images.clear();
            stream.synchronize();
            EXPECT_LE(fake::reserved_bytes(), fake::gpu_bytes / (is_jetson ? 16 : 8));
        });
    }
}

/// Each number gives another kernel.
Expr numbered(const Mat& image, int number) {
    Expr value = image;
    for (; number > 0; number /= 4) {
        const std::array steps{value + image, value - image, value ^ image, absdiff(value, image)};
        value = steps[number % 4];
    }
    return value;
}

TEST_F(Bounds, TheLeastUsedKernelsGo) {
    fs::remove_all(folder);
    setenv("PIXFUSE_CACHE_DIR", "/dev/null/none", 1);  // So each load is a compile.
    in_child([] {
        fake::slow_down();
        const Stream stream;
        const Mat image({8, 8}, Depth::u8, Memory::device);
        const Mat out({8, 8}, Depth::u8, Memory::device);
        const auto compiles_of = [&](int number, const Stream& on) {
            return cost_of([&] { copy(numbered(image, number), out, on); }).compiles;
        };
        EXPECT_EQ(compiles_of(1, stream), 1);
        int most = 0;
        for (int number = 2; number < 3000; ++number) {
            ASSERT_EQ(compiles_of(number, stream), 1);
            if (number % 100 != 0) continue;
            EXPECT_EQ(compiles_of(1, Stream()), 0);
            fake::catch_up();  // The fake dies if a queued kernel has been unloaded.
            most = std::max(most, fake::loaded_modules());
        }
        EXPECT_LE(most, 2048 + 100);
        EXPECT_EQ(compiles_of(2, stream), 1);
    });
}

}  // namespace
}  // namespace pixfuse::test
