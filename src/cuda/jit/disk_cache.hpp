#pragma once

#include <atomic>
#include <filesystem>
#include <optional>
#include <string>

#include "cuda/codegen/generator.hpp"

namespace pixfuse::cuda {

/// Names the machine code of a source for one architecture, by one major version of CUDA: an older driver
/// refuses a newer one's. It also covers the compiler's options, the device headers and pixfuse's version.
std::string cache_key(const KernelSource& source, int architecture, int toolkit);

/// Compiled kernels in a folder that any number of processes may share. It never throws: a damaged entry is
/// a miss, and what can't be written is compiled again next time.
class DiskCache {
public:
    static constexpr std::uintmax_t default_capacity = std::uintmax_t{1} << 30;

    /// An empty path turns the cache off. Past `capacity` bytes the oldest entries go.
    explicit DiskCache(std::filesystem::path folder, std::uintmax_t capacity = default_capacity)
        : folder_(std::move(folder)), capacity_(capacity) {}

    std::optional<std::string> read(const std::string& key) const;
    bool has_source(const std::string& key) const;
    /// False if it could not be written. Without code, the entry only records the source.
    bool write(const std::string& key, const KernelSource& source, const std::string& code);

    /// Of this release's entries, for any architecture.
    std::vector<KernelSource> sources() const;

    /// The folder and what it holds, for people.
    std::string describe() const;

private:
    void evict() const;

    std::filesystem::path folder_;
    std::uintmax_t capacity_;
    std::atomic<unsigned> writes_ = 0;
};

/// In PIXFUSE_CACHE_DIR, or else in a folder that is private to the user.
DiskCache& disk_cache();

}  // namespace pixfuse::cuda
