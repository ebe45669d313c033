#include <sys/resource.h>

#include <csignal>
#include <fstream>
#include <thread>

#include "faults/faults.hpp"
#include "support/every_operation.hpp"

// Failures of the driver, the compiler and the kernel cache.
namespace pixfuse::test {
namespace {

TEST_F(Faults, ReductionsTakeAMebibyteAtMost) {
    in_child([] {
        const Stream stream;
        const Mat image({4000, 1100}, {Depth::s32, 4}, Memory::device);
        const Mat mask(image.size(), Depth::u8, Memory::device);
        const Mat row({image.width(), 1}, {Depth::f64, 4}, Memory::device);
        const std::size_t before = fake::peak_device_bytes();
        eval({{image, image * 3 + 1, mask}}, stream);
        eval({{row, reduce_to_row(image, Reduction::sum)}}, stream);
        std::vector<Assignment> assignments;
        assignments.reserve(60);
        for (int i = 0; i < 60; ++i)
            assignments.emplace_back(row.view({i, 0, 1, 1}),
                                     i < 40 ? sum(image + i) : mean_stddev(image + i, mask).stddev);
        eval(assignments, stream);
        EXPECT_LE(fake::peak_device_bytes() - before, 1 << 20);
    });
}

TEST_F(Faults, ALaunchThatFailsAtTheEndOfAScopeIsReportedOnce) {
    in_child([] {
        const Stream stream;
        Mat image;
        {
            const FusedScope scope(stream);
            image = eval(fill({30, 20}, Depth::u8, 1), stream);
            fake::fail("cuLaunchKernelEx", launch_refused);
        }
        EXPECT_THAT(refusal<DeviceError>([&] { stream.synchronize(); }), HasSubstr("launch: CUDA error 701"));
        pipeline(stream);
    });
}

TEST_F(Faults, AGraphHoldsItsMemoryAndNoLonger) {
    in_child([] {
        pipeline(Stream());
        trim_memory();
        const int baseline = fake::live_objects();
        for (const bool instantiates : {true, false}) {
            std::optional<Stream> stream(std::in_place);
            Mat earlier = eval(fill({300, 200}, Depth::u8, 1), *stream);
            const auto calls = [&] {
                // The fake dies if this is freed on the stream that is being captured.
                const Mat sums = eval(sum(transpose(std::exchange(earlier, {}))), *stream);
            };
            if (instantiates) {
                const Graph graph = Graph::capture(*stream, calls);
                graph.replay(*stream);
                stream.reset();
                trim_memory();
                EXPECT_GE(fake::live_objects(), baseline + 3);
            } else {
                fake::fail("cuGraphInstantiate", out_of_memory);
                EXPECT_THAT(refusal<OutOfMemoryError>([&] { return Graph::capture(*stream, calls); }),
                            HasSubstr("capture"));
                pipeline(*stream);
                stream.reset();
            }
            trim_memory();
            EXPECT_EQ(fake::live_objects(), baseline);
        }
    });
}

TEST_F(Faults, EachFailingCallGivesAnErrorLeaksNothingAndIsSurvived) {
    const std::vector<std::tuple<const char*, int, const char*>> faults{
        {"cuMemAllocFromPoolAsync", out_of_memory, "bytes on cuda:0"},
        {"cuMemHostAlloc", out_of_memory, "bytes of pinned memory"},
        {"cuLaunchKernelEx", launch_refused, "launch: CUDA error 701 (injected)"},
        {"cuMemcpyAsync", 1, "copy: CUDA error 1"},
        {"cuMemsetD8Async", 1, "CUDA error 1"},
        {"cuStreamCreate", out_of_memory, "Stream: CUDA error 2"}};
    in_child([&] {
        pipeline(Stream());
        trim_memory();
        const int baseline = fake::live_objects();
        for (const auto& [function, status, message] : faults) {
            // Fail the first call of the function, then the second, until the pipeline makes no more.
            for (int skipped = 0;; ++skipped) {
                // An allocation is tried twice.
                fake::fail(function, status, skipped, std::string_view(message).starts_with("bytes") ? 2 : 1);
                std::optional<Stream> stream;
                const std::string error = refusal<Error>([&] { pipeline(stream.emplace()); });
                const bool happened = fake::failed();
                fake::fail("", 0);
                EXPECT_THAT(error, HasSubstr(happened ? message : "nothing was thrown"));
                if (stream) pipeline(*stream);
                stream.reset();
                trim_memory();
                EXPECT_EQ(fake::live_objects(), baseline) << function << " " << skipped;
                EXPECT_TRUE(happened || skipped > 0) << function << " is never called";
                if (!happened) break;
            }
        }
    });
}

TEST_F(Faults, RunningOutOfMemoryHasItsOwnExceptionAndKeepsTheOutput) {
    in_child([] {
        const Stream stream;
        Mat output = eval(make_image(Depth::u8, {7}), stream);
        fake::fail("cuMemAllocFromPoolAsync", out_of_memory, 0, 2);
        EXPECT_EQ(refusal<OutOfMemoryError>([&] {
                      eval({{output, fill({10, 10}, Depth::f32, 0)}}, stream);
                  }),
                  "allocate: no room for 400 bytes on cuda:0");
        EXPECT_EQ(fetch(output, stream)[0], 7);
    });
}

TEST_F(Faults, AFailedCompileShowsItsLogAndIsTriedAgain) {
    in_child([] {
        const Stream stream;
        fake::fail("nvrtcCompileProgram", 6);
        EXPECT_THAT(refusal<DeviceError>([&] { pipeline(stream); }),
                    testing::AllOf(HasSubstr("compile pixfuse_"), HasSubstr("kernel.cu(1): injected")));
        pipeline(stream);
    });
}

// A kernel that was foreseen wrongly would be compiled and never used, and one that was missed, too late.
TEST_F(Faults, AnEvalCompilesJustItsOwnKernelsBeforeItLaunchesAny) {
    const auto evaluate = [](const Stream& stream) {
        const Mat image = Mat({640, 480}, Depth::u8, Memory::device).view({1, 0, 601, 480});
        const Expr turned = transpose(threshold(image, otsu_level(image + 1), 9));
        const Expr sums = convert(integral(turned), Depth::f32);
        const Expr smooth = convolve(sums, fill({3, 3}, Depth::f32, 1));
        return eval(
            sum(reduce_to_row(smooth, Reduction::sum)) + sum(reduce_to_column(turned, Reduction::max)),
            stream);
    };
    in_child([&] {
        const Stream stream;
        int compiled = 0;
        fake::during("cuLaunchKernelEx", [&] {
            if (compiled == 0) compiled = fake::calls("nvrtcCompileProgram");
        });
        evaluate(stream);
        EXPECT_GE(compiled, 10);
        EXPECT_EQ(fake::calls("nvrtcCompileProgram"), compiled);
        EXPECT_LE(compiled, fake::calls("cuLaunchKernelEx"));
        EXPECT_EQ(std::ssize(entries()), compiled);
    });
}

TEST_F(Faults, AnOldOrBrokenDriverLeavesTheCpu) {
    const auto expect_cpu = [](const char* why) {
        setenv("PIXFUSE_DEVICE", "cpu", 1);
        EXPECT_THAT(devices(), testing::ElementsAre(Device::cpu()));
        EXPECT_THAT(describe_system(), HasSubstr(why));
        EXPECT_THAT(refusal<DeviceError>([] { return Stream(Device::cuda()); }), HasSubstr(why));
    };
    in_child([&] {
        fake::machine().driver_version = 11080;
        expect_cpu("the NVIDIA driver is too old: it supports CUDA 11.8");
    });
    in_child([&] {
        fake::fail("cuInit", 100);
        expect_cpu("the NVIDIA driver did not start: CUDA error 100");
    });
}

TEST_F(Faults, ADeviceCanBeChosen) {
    in_child([] {
        setenv("PIXFUSE_DEVICE", "cuda:1", 1);
        EXPECT_THAT(devices(), testing::ElementsAre(Device::cpu(), Device::cuda(0), Device::cuda(1)));
        const Stream first(Device::cuda(0));
        const Mat on_second = eval(make_image(Depth::u8, {5}), Stream());
        const Mat on_first = eval(on_second, first);
        EXPECT_EQ(on_second.device(), Device::cuda(1));
        EXPECT_EQ(on_first.device(), Device::cuda(0));
        EXPECT_EQ(fetch(on_first, first)[0], 5);
        EXPECT_THAT(refusal<DeviceError>([] { return Stream(Device::cuda(2)); }),
                    HasSubstr("the driver reports 2 GPU(s)"));
    });
}

TEST_F(Faults, OnlyCallsThatNeedAMissingLibrarySaySo) {
    for (const char* name : {"libcublas.so.12", "libcufft.so.11"})
        fs::create_symlink(fs::path(PIXFUSE_FAKE_FOLDER) / "libcuda.so.1", folder / name);
    in_child([] {
        const Stream stream;
        for (const Usage& call : every_operation()) {
            const Mat image({36, 36}, call.type, Memory::device);
            const Expr value = call.build(image, image, Mat(image.size(), Depth::u8, Memory::device));
            const bool transforms = call.name.ends_with("dft") || call.name == "convolve";
            EXPECT_THAT(refusal<DeviceError>([&] { return eval(value, stream); }),
                        HasSubstr(call.name == "gemm" ? "gemm: cuBLAS is missing"
                                  : transforms        ? "dft: cuFFT is missing"
                                                      : "nothing was thrown"));
        }
    });
}

TEST_F(Faults, DamagedCacheEntriesAreCompiledAgain) {
    in_child([] { EXPECT_GE(compiles_of_pipeline(), 4); });
    in_child([] { EXPECT_EQ(compiles_of_pipeline(), 0); });
    const std::vector<fs::path> files = entries();
    ASSERT_GE(files.size(), 4);
    fs::copy_file(files[0], files[1], fs::copy_options::overwrite_existing);
    fs::resize_file(files[0], fs::file_size(files[0]) - 3);
    fs::resize_file(files[2], 0);
    std::fstream(files[3]).seekp(-1, std::ios::end).put('?');
    in_child([] { EXPECT_EQ(compiles_of_pipeline(), 4); });
    in_child([] {
        fake::fail("cuModuleLoadData", 209);  // A sound entry that this driver refuses.
        EXPECT_EQ(compiles_of_pipeline(), 1);
    });
}

TEST_F(Faults, AFullOrUnwritableCacheOnlyCostsCompiles) {
    in_child([] {
        std::signal(SIGXFSZ, SIG_IGN);
        const rlimit few_bytes{100, 100};
        setrlimit(RLIMIT_FSIZE, &few_bytes);
        EXPECT_GT(compiles_of_pipeline(), 0);
    });
    EXPECT_THAT(entries(), testing::IsEmpty());
    fs::remove(cache);
    std::ofstream(cache) << "not a folder";
    in_child([] {
        EXPECT_GT(compiles_of_pipeline(), 0);
        EXPECT_THAT(refusal<DeviceError>([] { return warm_cache(); }),
                    HasSubstr("warm: can't write the kernel cache"));
    });
}

TEST_F(Faults, ProcessesShareOneCache) {
    const auto fill_cache = [] { warm_cache(); };
    for (const pid_t child : {start(fill_cache), start(fill_cache), start(fill_cache)}) finish(child);
    in_child([] { EXPECT_EQ(warm_cache(), 0); });
    for (const fs::path& file : entries()) EXPECT_THAT(file.filename().string(), HasSubstr("-sm90-"));
}

TEST_F(Faults, TheDefaultCacheIsPrivate) {
    fs::create_directories(folder / "pixfuse");
    fs::permissions(folder / "pixfuse", fs::perms::all);
    in_child([&] {
        unsetenv("PIXFUSE_CACHE_DIR");
        setenv("XDG_CACHE_HOME", folder.c_str(), 1);
        pipeline(Stream());
    });
    EXPECT_EQ(fs::status(folder / "pixfuse").permissions(), fs::perms::owner_all);
    EXPECT_FALSE(fs::is_empty(folder / "pixfuse"));
}

TEST_F(Faults, AWarmedCacheWorksWithoutNvrtc) {
    const fs::path recording = folder / "recording";
    in_child([&] {
        setenv("PIXFUSE_CACHE_DIR", recording.c_str(), 1);
        pipeline(Stream());
    });
    in_child([&] {
        std::size_t reported = 0;
        const std::size_t added = warm_cache(
            {.recording = recording, .progress = [&](std::size_t done, std::size_t) { reported = done; }});
        EXPECT_GE(added, 4);
        EXPECT_EQ(reported, added);
        EXPECT_EQ(warm_cache({.architecture = 75, .recording = recording}), added);
        EXPECT_GT(warm_cache(), 100);
        EXPECT_REFUSED(warm_cache({.recording = folder}), "has no kernels of this release");
        EXPECT_REFUSED(warm_cache({.architecture = 9}), "needs sm_75 or later");
    });
    hide_nvrtc("12");
    const auto written = fs::last_write_time(cache);
    in_child([] {
        setenv("PIXFUSE_DEVICE", "cuda", 1);
        const Stream stream;
        const Mat image({64, 64}, {Depth::u8, 3}, Memory::device);
        EXPECT_EQ(stream.device(), Device::cuda());
        pipeline(stream);
        static_cast<void>(eval(threshold(image.view({1, 1, 50, 50}), 77, 200), stream));
        EXPECT_THAT(refusal<DeviceError>([&] { return eval(exp(log(image)), stream); }),
                    HasSubstr("not in the cache, and NVRTC is missing"));
    });
    EXPECT_EQ(fs::last_write_time(cache), written);
    in_child([] {  // The default device must run every expression.
        EXPECT_THAT(warnings_of([] { EXPECT_EQ(default_device(), Device::cpu()); }),
                    HasSubstr("NVRTC is missing"));
    });
}

TEST_F(Faults, OperationsAreNamedForAProfiler) {
    fs::create_symlink(fs::path(PIXFUSE_FAKE_FOLDER) / "libcuda.so.1", folder / "libnvtx3interop.so.1");
    in_child([] {
        setenv("NVTX_INJECTION64_PATH", "a profiler", 1);
        const Mat image({8, 8}, Depth::u8, Memory::device);
        static_cast<void>(eval(transpose(absdiff(image, 3) + image), Stream()));
        EXPECT_STREQ(fake::launch_log(), "absdiff_add\ntranspose\n");
    });
}

// For ThreadSanitizer: the back end's own books, as kernels do nothing here.
TEST_F(Faults, ManyThreadsCompileOnceAndLeakNothing) {
    in_child([&] {
        const Stream shared;
        pipeline(shared);
        const Mat common({64, 64}, Depth::u8, Memory::device);
        trim_memory();
        const int baseline = fake::live_objects();
        const int compiles = fake::calls("nvrtcCompileProgram");
        std::vector<std::jthread> threads(16);
        for (std::jthread& thread : threads) {
            thread = std::jthread([&] {
                for (int round = 0; round < 20; ++round) {
                    const Stream own;
                    const Mat result = eval(common - 1, own);
                    shared.wait(own.record());
                    shared.call([held = eval(result - 1, shared)] {});
                    EXPECT_EQ(download(result, own).size(), common.size());
                }
            });
        }
        threads.clear();
        shared.synchronize();
        trim_memory();
        trim_memory();  // What callbacks let go of takes a second pass.
        EXPECT_EQ(fake::calls("nvrtcCompileProgram"), compiles + 1);
        EXPECT_EQ(fake::live_objects(), baseline);
    });
}

}  // namespace
}  // namespace pixfuse::test
