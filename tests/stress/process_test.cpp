#include <sys/wait.h>
#include <unistd.h>

#include "support/backend_test.hpp"

// The start and the end of a process.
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

}  // namespace
}  // namespace pixfuse::test
