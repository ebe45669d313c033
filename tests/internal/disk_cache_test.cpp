#include "cuda/jit/disk_cache.hpp"

#include <gtest/gtest.h>

#include <fstream>
#include <random>

namespace pixfuse::cuda {
namespace {

namespace fs = std::filesystem;

TEST(DiskCache, EvictsOnlyItsOwnOldestEntries) {
    const fs::path folder = fs::temp_directory_path() / ("pixfuse-" + std::to_string(std::random_device()()));
    const std::string code(1000, 'x');
    const KernelSource source{"name", "source"};
    for (const char* key : {"old", "middle"}) DiskCache(folder).write(key, source, code);
    std::ofstream(folder / "notes.txt") << code << code << code;
    for (const char* file : {"old.pixfuse-kernel", "notes.txt"}) {
        fs::last_write_time(folder / file, fs::file_time_type::clock::now() - std::chrono::hours(1));
    }

    DiskCache small(folder, 2500);
    small.write("new", source, code);
    EXPECT_FALSE(small.read("old"));
    EXPECT_EQ(small.read("middle"), code);
    EXPECT_EQ(small.read("new"), code);
    EXPECT_TRUE(fs::exists(folder / "notes.txt"));
    fs::remove_all(folder);
}

}  // namespace
}  // namespace pixfuse::cuda
