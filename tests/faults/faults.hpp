#pragma once

#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>

#include "faults/fake.hpp"
#include "support/backend_test.hpp"

// The CUDA back end over a fake driver. A process starts CUDA once, so each scenario runs in a child.
namespace pixfuse::test {

namespace fs = std::filesystem;
using testing::HasSubstr;

inline constexpr int out_of_memory = 2;
inline constexpr int launch_refused = 701;

class Faults : public testing::Test {
protected:
    void SetUp() override {
        std::string name = fs::temp_directory_path() / "pixfuse-XXXXXX";
        folder = mkdtemp(name.data());
        cache = folder / "cache";
        setenv("PIXFUSE_CACHE_DIR", cache.c_str(), 1);
        unsetenv("PIXFUSE_DEVICE");
        setenv("PIXFUSE_CUDA_LIBRARY_PATH", (folder.string() + ":" + PIXFUSE_FAKE_FOLDER).c_str(), 1);
    }
    void TearDown() override { fs::remove_all(folder); }

    /// Without the fake NVRTC of a version, a file that is no NVRTC hides it and any real one.
    void hide_nvrtc(const std::string& major) const {
        fs::create_symlink(fs::path(PIXFUSE_FAKE_FOLDER) / "libcuda.so.1", folder / ("libnvrtc.so." + major));
    }

    static pid_t start(const std::function<void()>& scenario) {
        std::fflush(nullptr);
        const pid_t child = fork();
        if (child != 0) return child;
        EXPECT_NO_THROW(scenario());
        std::exit(HasFailure() ? 1 : 0);
    }

    static void finish(pid_t child) {
        int status = -1;
        waitpid(child, &status, 0);
        EXPECT_EQ(status, 0);
    }

    static void in_child(const std::function<void()>& scenario) { finish(start(scenario)); }

    /// Several kernels, temporaries and transfers.
    static void pipeline(const Stream& stream) {
        const Mat image = eval(fill({300, 200}, Depth::u8, 1), stream);
        const Mat pinned(image.size(), Depth::u8, Memory::pinned);
        Mat host({}, Depth::u8);
        Mat total({}, Depth::u8);
        const Expr value = transpose(
            normalize(image + pinned + make_image(image.size(), Depth::u8, [](int x, int, int) { return x; }),
                      Norm::l2));
        eval({{host, value}, {total, sum(value)}}, stream);
    }

    static std::uint64_t compiles_of_pipeline() {
        return cost_of([] { pipeline(Stream(Device::cuda())); }).compiles;
    }

    /// What `action` writes to standard error.
    static std::string warnings_of(const std::function<void()>& action) {
        testing::internal::CaptureStderr();
        action();
        return testing::internal::GetCapturedStderr();
    }

    std::vector<fs::path> entries() const { return {fs::directory_iterator(cache), {}}; }

    fs::path folder;
    fs::path cache;
};

}  // namespace pixfuse::test
