#pragma once

#include <pixfuse/device.hpp>

#include <cstdint>
#include <string>

namespace pixfuse {

/// What the calling thread's calls have caused since it started. Subtract two readings to measure.
struct Counters {
    std::uint64_t launches = 0;     ///< Kernels, or passes over memory on the CPU.
    std::uint64_t compiles = 0;     ///< Kernels that neither cache had.
    std::uint64_t allocations = 0;  ///< Images and temporaries, in any memory.
    std::uint64_t bytes_uploaded = 0;
    std::uint64_t bytes_downloaded = 0;

    friend Counters operator-(const Counters& after, const Counters& before) noexcept {
        return {after.launches - before.launches, after.compiles - before.compiles,
                after.allocations - before.allocations, after.bytes_uploaded - before.bytes_uploaded,
                after.bytes_downloaded - before.bytes_downloaded};
    }
};

PIXFUSE_API Counters counters() noexcept;

PIXFUSE_API std::string version();

/// The model of a device, for people to read. Throws DeviceError if it is missing.
PIXFUSE_API std::string describe(Device device);

/// What `pixfuse info` prints: the devices, the libraries found, the kernel cache, and why no GPU is in
/// use if none is. The wording is for people, and may change.
PIXFUSE_API std::string describe_system();

}  // namespace pixfuse
