#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <fstream>

#include "support/backend_test.hpp"

// The start, the end and the size of a process.
namespace pixfuse::test {
namespace {

ON_EVERY_BACKEND(Process);

[[noreturn]] void exit_with_work_in_flight(Device device) {
    static const Stream stream(device);
    static Mat image = eval(fill({2000, 2000}, Depth::f32, 1), stream);
    for (int i = 0; i < 200; ++i) eval({{image, sqrt(image + mean(image))}}, stream);
    const Stream abandoned(device);
    for (int i = 0; i < 20; ++i) static_cast<void>(eval(exp(fill({2000, 2000}, Depth::f32, i)), abandoned));
    std::exit(0);
}

TEST_P(Process, ExitsCleanlyWithWorkInFlight) {
    EXPECT_EXIT(exit_with_work_in_flight(device()), testing::ExitedWithCode(0), "^$");
}

TEST_P(Process, AForkedChildGetsClearErrorsAndTheCpu) {
    std::optional<Mat> image = eval(fill({1000, 1000}, Depth::u8, 1), stream());
    const Event event = stream().record();
    stream().synchronize();
    const pid_t child = fork();
    if (child == 0) {
        const auto says_fork = [](auto action) {
            return refusal<DeviceError>(action).find("before this process forked") != std::string::npos;
        };
        bool right =
            says_fork([&] { return number(sum(*image)); }) && says_fork([&] { return event.done(); });
        if (device().is_cuda()) right = right && says_fork([&] { return Stream(device()); });
        image.reset();
        right = right && fetch(sum(fill({1000, 1000}, Depth::u8, 2)), Stream(Device::cpu()))[0] == 2e6;
        _exit(right ? 0 : 1);
    }
    int status = -1;
    waitpid(child, &status, 0);
    EXPECT_EQ(status, 0);
    EXPECT_EQ(number(sum(*image)), 1e6);
}

std::int64_t resident_bytes() {
    std::int64_t size = 0;
    std::int64_t pages = 0;
    std::ifstream("/proc/self/statm") >> size >> pages;
    return pages * sysconf(_SC_PAGESIZE);
}

/// What the driver counts as free; 0 on the CPU. It is the whole GPU's, so other processes must keep off it.
std::int64_t free_device_bytes(Device device) {
    if (!device.is_cuda()) return 0;
    void* driver = dlopen("libcuda.so.1", RTLD_NOW);
    void* context = nullptr;
    std::size_t free = 0;
    std::size_t total = 0;
    reinterpret_cast<int (*)(void**, int)>(dlsym(driver, "cuDevicePrimaryCtxRetain"))(&context,
                                                                                      device.index());
    reinterpret_cast<int (*)(void*)>(dlsym(driver, "cuCtxSetCurrent"))(context);
    EXPECT_EQ(reinterpret_cast<int (*)(std::size_t*, std::size_t*)>(dlsym(driver, "cuMemGetInfo_v2"))(&free,
                                                                                                      &total),
              0);
    return static_cast<std::int64_t>(free);
}

TEST_P(Process, AMillionCallsWithChangingSizesHoldMemoryFlat) {
#ifdef PIXFUSE_SANITIZED
    GTEST_SKIP() << "a sanitizer holds freed memory back";
#endif
    std::minstd_rand random(1);
    const auto run = [&](int calls) {
        Mat total;
        for (int call = 0; call < calls; call += 2) {
            const Mat image =
                eval(fill({1 + static_cast<int>(random() % 200), 1 + static_cast<int>(random() % 20)},
                          Depth::u8, call),
                     stream());
            eval({{total, sum(image)}}, stream());
        }
        stream().synchronize();
    };
    run(50'000);
    const std::int64_t resident = resident_bytes();
    const std::int64_t free = free_device_bytes(device());
    run(1'000'000);
    EXPECT_LT(resident_bytes() - resident, 4 << 20);
    EXPECT_LT(free - free_device_bytes(device()), 4 << 20);
}

TEST_P(Process, TrimmingGivesIdleMemoryBack) {
    const Mat kept = eval(fill({100, 100}, Depth::u8, 1), stream());
    static_cast<void>(eval(fill({1 << 14, device().is_cuda() ? 1 << 16 : 1}, Depth::u8, 1), stream()));
    stream().synchronize();
    const std::int64_t before = free_device_bytes(device());
    trim_memory(device());
    EXPECT_GE(free_device_bytes(device()) - before, device().is_cuda() ? 900 << 20 : 0);
    EXPECT_EQ(number(sum(kept)), 10'000);
}

}  // namespace
}  // namespace pixfuse::test
