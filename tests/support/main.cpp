#include <gmock/gmock.h>
#include <hwy/targets.h>

#include <cstdlib>
#include <string_view>

// Beside GoogleTest's flags, --instruction-set=NAME makes the CPU back end use that Highway target.
int main(int argc, char** argv) {
    testing::InitGoogleMock(&argc, argv);
    GTEST_FLAG_SET(death_test_style, "threadsafe");
    // Most tests call a kernel once, which would only ever run its stand-in.
    static char tuned[] = "PIXFUSE_KERNELS=tuned";
    if (std::getenv("PIXFUSE_KERNELS") == nullptr) putenv(tuned);
    constexpr std::string_view flag = "--instruction-set=";
    if (argc > 1 && std::string_view(argv[1]).starts_with(flag)) {
        const std::string_view wanted = argv[1] + flag.size();
        // The portable target is the fallback for any that was not compiled.
        std::int64_t allowed = HWY_SCALAR | HWY_EMU128;
        for (std::int64_t target = 1; target < HWY_EMU128; target <<= 1) {
            if (wanted == hwy::TargetName(target)) allowed |= target;
        }
        hwy::DisableTargets(~allowed);
    }
    return RUN_ALL_TESTS();
}
