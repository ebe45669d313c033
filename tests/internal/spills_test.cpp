#include "cuda/jit/compiler.hpp"
#include "cuda/jit/disk_cache.hpp"
#include "support/backend_test.hpp"

// A kernel that runs out of registers keeps values in memory, and is often far slower.
namespace pixfuse::test {
namespace {

/// The compiler's complaint, or nothing.
std::string spills_of(const cuda::KernelSource& source) {
    static const cuda::Compiler compiler({13, 12});
    constexpr std::array strict{"--ptxas-options=--warn-on-spills", "--ptxas-options=--warning-as-error"};
    try {
        compiler.compile(source, 90, strict);
        return "";
    } catch (const DeviceError& error) {
        return error.what();
    }
}

// PIXFUSE_TEST_RECORDING names the kernel cache of a run of the benchmark.
TEST(Spills, TheRecordedKernelsHaveNone) {
    const char* recording = std::getenv("PIXFUSE_TEST_RECORDING");
    if (recording == nullptr) GTEST_SKIP() << "./dev kernels runs it";
    const std::string greedy =
        R"(extern "C" __global__ void __launch_bounds__(1024, 2) greedy(volatile float* p) {
        float kept[64];
        for (int i = 0; i < 64; ++i) kept[i] = p[i];
        for (int i = 0; i < 64; ++i) p[i] = kept[63 - i];
    })";
    EXPECT_THAT(spills_of({"greedy", greedy}), testing::HasSubstr("bytes spill stores"));

    const std::vector<cuda::KernelSource> sources = cuda::DiskCache(recording).sources();
    EXPECT_GT(sources.size(), 40);
    for (const cuda::KernelSource& source : sources)
        EXPECT_EQ(spills_of(source), "") << source.code.substr(0, source.code.find('\n'));
}

}  // namespace
}  // namespace pixfuse::test
