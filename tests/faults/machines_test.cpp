#include <pixfuse/opencv/detail/platform.hpp>

#include "faults/faults.hpp"

// Cards and drivers that are not an H100's.
namespace pixfuse::test {
namespace {

using Machines = Faults;

TEST_F(Machines, WithoutPoolsAGpuWorksAndReusesItsMemory) {
    in_child([] {
        fake::machine().has_pools = false;
        EXPECT_EQ(warnings_of([] { EXPECT_EQ(default_device(), Device::cuda()); }), "");
        pipeline(Stream());
        trim_memory();
        const int baseline = fake::live_objects();
        {
            const Stream stream;
            for (int turn = 0; turn < 500; ++turn) {
                const Mat image = random_image({400 + turn % 50, 30}, Depth::u8, turn);
                ASSERT_TRUE(identical(download(eval(image, stream), stream), image));
            }
            EXPECT_LT(fake::calls("cuMemAlloc"), 20);
        }
        trim_memory();
        EXPECT_EQ(fake::live_objects(), baseline);
    });
}

TEST_F(Machines, AGpuThatIsPassedOverGivesOneWarning) {
    const auto warnings = [] { return warnings_of([] { pipeline(Stream()), pipeline(Stream()); }); };
    const auto is_one_line_with = [](const char* words) {
        return testing::AllOf(testing::MatchesRegex("pixfuse: running on the CPU[^\n]*\n"), HasSubstr(words));
    };
    in_child([&] {
        fake::machine().driver_version = 11080;
        EXPECT_THAT(warnings(), is_one_line_with("needs 12.0 (driver 525) or later"));
    });
    in_child([&] {
        fake::fail("cuInit", 100);  // There is no GPU.
        EXPECT_EQ(warnings(), "");
    });
    hide_nvrtc("12");  // That leaves CUDA 13's, which a driver of CUDA 12 can't use.
    in_child([&] { EXPECT_THAT(warnings(), is_one_line_with("pixfuse's cu12 extra")); });
    in_child([&] {
        setenv("PIXFUSE_DEVICE", "cpu", 1);
        EXPECT_EQ(warnings(), "");
    });
}

TEST_F(Machines, ACacheCanBeWarmedForAnOlderCuda) {
    const fs::path recording = folder / "recording";
    const auto on_cuda_13 = [](const std::function<void()>& scenario) {
        in_child([&] { fake::machine().driver_version = 13000, scenario(); });
    };
    on_cuda_13([&] { setenv("PIXFUSE_CACHE_DIR", recording.c_str(), 1), pipeline(Stream()); });
    on_cuda_13([&] {
        const std::size_t added = warm_cache({.recording = recording});
        EXPECT_GE(added, 4);
        EXPECT_EQ(warm_cache({.recording = recording, .cuda_version = 12}), added);
        EXPECT_REFUSED(warm_cache({.cuda_version = 11}), "must be 12 or 13");
    });
    hide_nvrtc("12");
    in_child([] { EXPECT_EQ(compiles_of_pipeline(), 0); });
    // A newer driver runs them too.
    for (const fs::path& entry : entries()) {
        if (entry.filename().string().find("-cuda13-") != std::string::npos) fs::remove(entry);
    }
    on_cuda_13([] { EXPECT_EQ(compiles_of_pipeline(), 0); });
}

TEST_F(Machines, ARecordingServesAGpuWithOtherTiles) {
    const auto compiles_of_chain = [](int shared_kib) {
        fake::machine().shared_bytes = shared_kib << 10;
        const Stream stream(Device::cuda());
        const Mat image({300, 200}, {Depth::f32, 2}, Memory::device, stream.device());
        Mat result;
        return cost_of([&] {
                   eval({{result, box_blur(sqr(box_blur(image, {5, 5})), {9, 9})}}, stream);
               })
            .compiles;
    };
    for (const auto& [recorded_on, run_on] : {std::array{228, 64}, std::array{100, 164}}) {
        const fs::path recording = folder / std::to_string(recorded_on);
        fs::remove_all(cache);
        in_child([&, kib = recorded_on] {
            setenv("PIXFUSE_CACHE_DIR", recording.c_str(), 1);
            EXPECT_EQ(compiles_of_chain(kib), 1);
        });
        in_child([&] { EXPECT_EQ(warm_cache({.recording = recording}), 2); });
        in_child([&, kib = run_on] { EXPECT_EQ(compiles_of_chain(kib), 0); });
    }
}

TEST_F(Machines, ChainsFuseAsTheCardsBalanceSaysAndARecordingServesAll) {
    const auto cost_of_chain = [](int memory_bits, int double_ratio, Depth depth, int side) {
        fake::machine().memory_bits = memory_bits;
        fake::machine().double_ratio = double_ratio;
        const Stream stream(Device::cuda());
        const Mat image({320, 200}, depth, Memory::device, stream.device());
        const Expr twice = gaussian_blur(gaussian_blur(image, {side, side}, 2), {side, side}, 3);
        const Counters cost = cost_of([&] { static_cast<void>(eval(twice, stream)); });
        EXPECT_EQ(explain(twice, {stream.device()}).kernels, cost.launches);
        return cost;
    };
    struct Card {
        int memory_bits;
        int double_ratio;
        int launches;
    };
    // Slow memory makes a join worth its halo, and slow 64F makes it not.
    for (const auto& [depth, side, cards] :
         {std::tuple{Depth::u8, 15, std::array<Card, 2>{{{10240, 2, 2}, {2560, 2, 1}}}},
          {Depth::f64, 7, {{{10240, 2, 1}, {10240, 64, 2}}}}}) {
        for (const int first : {0, 1}) {
            const fs::path recording = folder / "recording";
            fs::remove_all(recording), fs::remove_all(cache);
            const auto run = [&, depth = depth, side = side](const Card& card) {
                const Counters cost = cost_of_chain(card.memory_bits, card.double_ratio, depth, side);
                EXPECT_EQ(cost.launches, card.launches);
                return cost.compiles;
            };
            in_child([&, card = cards[first]] {
                setenv("PIXFUSE_CACHE_DIR", recording.c_str(), 1);
                EXPECT_GT(run(card), 0);
            });
            in_child([&] { warm_cache({.recording = recording}); });
            in_child([&, card = cards[1 - first]] { EXPECT_EQ(run(card), 0); });
        }
    }
}

TEST_F(Machines, AJetsonPrefersItsOwnLibrariesToTheWheels) {
    const fs::path wheel = folder / "wheel";
    fs::create_directory(wheel);
    fs::copy_file(fs::path(PIXFUSE_FAKE_FOLDER) / "libnvrtc.so.12", wheel / "libnvrtc.so.12");
    for (const bool is_jetson : {false, true}) {
        in_child([&] {
            unsetenv("PIXFUSE_CUDA_LIBRARY_PATH");
            setenv("CUDA_HOME", folder.c_str(), 1);
            if (is_jetson) fs::create_directory_symlink(PIXFUSE_FAKE_FOLDER, folder / "lib64");
            fake::machine().is_integrated = is_jetson;
            opencv::rules::add_library_folder(wheel);
            EXPECT_EQ(default_device(), Device::cuda());
            EXPECT_EQ(describe_system().find(wheel) == std::string::npos, is_jetson);
        });
    }
}

TEST_F(Machines, ASmallUploadHasReadItsSourceOnReturn) {
    for (const bool is_jetson : {false, true}) {
        in_child([&] {
            fake::machine().is_integrated = is_jetson;
            const Stream stream;
            const Mat host = make_image(Depth::u8, {1, 2, 3});
            const Mat uploaded = eval(host, stream);
            std::fill_n(host.row<char>(0), 3, 0);
            EXPECT_TRUE(identical(download(uploaded, stream), make_image(Depth::u8, {1, 2, 3})));
        });
    }
}

// The fake's managed memory crashes whoever touches it but the driver.
TEST_F(Machines, ManagedMemoryIsLeftToTheDriver) {
    in_child([] {
        const Stream stream;
        for (const Size size : {Size{5, 3}, Size{3000, 2000}}) {
            const Mat image = random_image(size, Depth::u8, 1);
            const Mat managed = Mat::wrap(fake::allocate_managed(size.area()), size, Depth::u8);
            copy(eval(image, stream), managed, stream);
            EXPECT_TRUE(stream.done());
            const Mat uploaded = eval(managed, stream);
            EXPECT_TRUE(stream.done());
            EXPECT_TRUE(identical(download(uploaded, stream), image));
            eval({{managed, managed + 1}}, stream);
        }
    });
}

TEST_F(Machines, TwoGpusCopyAsPeers) {
    for (const bool has_peer_access : {true, false}) {
        in_child([&] {
            fake::machine().has_peer_access = has_peer_access;
            const Stream first(Device::cuda(0));
            const Stream second(Device::cuda(1));
            const Mat image = random_image({40, 30}, Depth::u16, 1);
            const Mat here = eval(image, first);
            first.synchronize();
            for (const Rect part : {Rect{0, 0, 40, 30}, Rect{3, 2, 20, 10}}) {
                const Mat pulled = eval(here.view(part), second);
                const Mat pushed = Mat(image.size(), Depth::u16, Memory::device, first.device()).view(part);
                copy(pulled, pushed, second);
                first.wait(second.record());
                EXPECT_TRUE(identical(download(pushed, first), image.view(part)));
            }
            EXPECT_EQ(fake::calls("cuMemPoolSetAccess"), has_peer_access ? 2 : 0);
        });
    }
}

}  // namespace
}  // namespace pixfuse::test
