#pragma once

#include <pixfuse/export.hpp>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace pixfuse {

/// Names a processor. Whether it exists is checked when a Stream or Mat is made on it.
class PIXFUSE_API Device {
public:
    static constexpr Device cpu() noexcept { return {false, 0}; }
    static constexpr Device cuda(int index = 0) noexcept { return {true, index}; }
    /// Reads "cpu", "cuda" or "cuda:N".
    static Device parse(std::string_view name);

    constexpr bool is_cuda() const noexcept { return cuda_; }
    constexpr int index() const noexcept { return index_; }
    friend constexpr bool operator==(Device a, Device b) noexcept {
        return a.cuda_ == b.cuda_ && a.index_ == b.index_;
    }
    friend constexpr bool operator!=(Device a, Device b) noexcept { return !(a == b); }

private:
    constexpr Device(bool is_cuda, int index) noexcept : cuda_(is_cuda), index_(index) {}

    bool cuda_;
    int index_;
};

/// Where an image lives. The rules are the same on every device, the CPU included.
enum class Memory : std::uint8_t {
    host,    ///< Pageable. A call has read such inputs, and written such outputs, when it returns.
    pinned,  ///< Page-locked. Read and written in stream order: synchronize before touching it.
    device,  ///< The device's own. Read and written in stream order.
};

/// The device named by PIXFUSE_DEVICE; without that, the first usable GPU, or else the CPU.
/// It is chosen once per process, with a warning if a GPU is passed over.
/// Throws DeviceError if the named device is missing.
PIXFUSE_API Device default_device();

/// The CPU, then every usable GPU.
PIXFUSE_API std::vector<Device> devices();

/// Gives the device's idle pooled memory back to the system. Does not wait for running work.
PIXFUSE_API void trim_memory(Device device = default_device());

PIXFUSE_API std::string to_string(Device device);  ///< "cpu" or "cuda:0"

}  // namespace pixfuse
