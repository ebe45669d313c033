#pragma once

#include <pixfuse/export.hpp>

#include <cstddef>
#include <filesystem>
#include <functional>

namespace pixfuse {

struct WarmOptions {
    /// 87 for sm_87. With 0 it is the first GPU's; with any other, no GPU is needed.
    int architecture = 0;
    /// The PIXFUSE_CACHE_DIR of an earlier run of this release, on any GPU: its kernels are the ones
    /// compiled. Without it, they are the common element-wise operations and reductions, each by itself.
    std::filesystem::path recording;
    /// Called after each kernel, on one thread at a time.
    std::function<void(std::size_t done, std::size_t total)> progress;
    /// 12 or 13: whose NVRTC compiles. A driver runs the code of its own version of CUDA and of older ones.
    /// With 0 it is the one that this machine would use.
    int cuda_version = 0;
};

/// Compiles kernels into the disk cache ahead of their use, on all cores, and returns how many it lacked.
/// Throws DeviceError if NVRTC is missing or the cache can't be written.
PIXFUSE_API std::size_t warm_cache(const WarmOptions& options = {});

}  // namespace pixfuse
