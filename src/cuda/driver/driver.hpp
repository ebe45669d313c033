#pragma once

#include <string_view>

#include "cuda/driver/api.hpp"
#include "cuda/driver/loader.hpp"

namespace pixfuse::cuda {

inline constexpr int oldest_driver_version = 12000;

/// The CUDA driver, loaded and initialised on first use. Call nothing in it unless `problem` is empty.
struct Driver : Loaded<api::Driver>, api::OptionalDriver {
    Driver();

    /// Whether this process is a fork of the one that initialised CUDA, which makes it unusable.
    bool forked() const noexcept { return fork_generation != os::fork_generation(); }
    std::string message(api::Status status) const;

    int version = 0;  ///< 12040 for 12.4.
    int devices = 0;
    bool may_have_gpu = false;   ///< The driver is there, and has not said that it finds none.
    bool is_integrated = false;  ///< The first GPU is, as a Jetson's is.
    const unsigned fork_generation = os::fork_generation();
};

const Driver& driver();

/// The major versions of CUDA whose code a driver of this version can run, newest first; for 0, all.
inline std::vector<int> toolkits_for(int driver_version) {
    if (driver_version > 0 && driver_version < 13000) return {12};
    return {13, 12};
}

/// Loads a toolkit's library, whose ABI version is `in_cuda_13` there, and one less in CUDA 12.
template <class Table>
Loaded<Table> load_from_toolkit(std::string_view name, int in_cuda_13, std::vector<int> toolkits) {
    for (int& toolkit : toolkits) toolkit += in_cuda_13 - 13;
    // NVIDIA's wheels are built for servers, and a Jetson needs JetPack's libraries.
    return {name, toolkits, driver().is_integrated ? Wheels::last : Wheels::first};
}

[[noreturn]] void throw_driver_error(api::Status status, std::string_view doing);

/// Throws OutOfMemoryError or DeviceError: "<doing>: CUDA error 700 (an illegal memory access ...)".
inline void check(api::Status status, std::string_view doing) {
    if (status != api::success) throw_driver_error(status, doing);
}

/// The answer of a query: whether the stream or event is done.
inline bool is_done(api::Status status, std::string_view doing = "done") {
    if (status != api::not_ready) check(status, doing);
    return status == api::success;
}

enum class AddressKind : std::uint8_t {
    pageable,
    page_locked,
    drivers,  ///< Managed memory, or a GPU's. The host may not touch it while kernels run, if ever.
};

/// A context must be current.
AddressKind kind_of_address(const void* data) noexcept;

/// Makes a context current, and gives the thread its own back afterwards.
class ContextScope {
public:
    explicit ContextScope(api::Handle context) noexcept {
        api::Handle current = nullptr;
        driver().cuCtxGetCurrent(&current);
        pushed_ = current != context && driver().cuCtxPushCurrent(context) == api::success;
    }
    ContextScope(const ContextScope&) = delete;
    ContextScope& operator=(const ContextScope&) = delete;
    ~ContextScope() {
        api::Handle popped = nullptr;
        if (pushed_) driver().cuCtxPopCurrent(&popped);
    }

private:
    bool pushed_;
};

/// While anyone captures a graph, the driver refuses waits, queries and allocations, and spoils the capture.
/// This lifts that for calls that do not touch the captured stream.
class BesideCapture {
public:
    BesideCapture() noexcept { driver().cuThreadExchangeStreamCaptureMode(&mode_); }
    BesideCapture(const BesideCapture&) = delete;
    BesideCapture& operator=(const BesideCapture&) = delete;
    ~BesideCapture() { driver().cuThreadExchangeStreamCaptureMode(&mode_); }

private:
    int mode_ = api::capture_mode_relaxed;
};

}  // namespace pixfuse::cuda
