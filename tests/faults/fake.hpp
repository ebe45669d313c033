#pragma once

#include <cstddef>
#include <functional>

// Controls the fake NVIDIA libraries. They keep real books on memory, handles and the order of streams,
// really copy, and launch kernels that do nothing. Work runs as late as CUDA's rules allow, so a missing wait
// shows. They abort on what would crash, or spoil a capture.
namespace fake {

/// Set it before CUDA starts. There are two GPUs of 1 GiB.
struct Machine {
    int driver_version = 12080;
    int shared_bytes = 228 << 10;  ///< Of a multiprocessor.
    int memory_bits = 10240;       ///< With these two, it has the balance of an H100.
    int double_ratio = 2;
    bool has_pools = true;
    /// A Jetson's: it reads pageable memory where it lies.
    bool is_integrated = false;
    bool has_peer_access = true;
};
Machine& machine();
inline constexpr std::size_t gpu_bytes = std::size_t{1} << 30;

/// Makes `times` calls of the function return `status`, after `skipped` more have gone through.
void fail(const char* function, int status, int skipped = 0, int times = 1);
/// Whether those failures have happened.
bool failed();
/// Gives the status that a function should return now.
int enter(const char* function);
int calls(const char* function);
/// Runs inside each call of the function, with nothing locked.
void during(const char* function, std::function<void()> action);

/// From now on work runs only when the host waits for it. Until then, asking about an event runs it too.
void slow_down();
/// Runs all the work that is not held.
void catch_up();
/// The stream's later work can't run until it is let go.
void hold(void* stream);
void let_go(void* stream);
/// The queued work fails, as after a kernel's wild read.
void lose_context(int status);

// The program's own CUDA code, on the first GPU.
void* make_stream(bool blocking);
void fill(void* handle, void* data, unsigned char value, std::size_t bytes);
void begin_capture(void* stream);
void end_capture(void* stream);
/// Managed memory without concurrent access: the host's touch is a crash.
void* allocate_managed(std::size_t bytes);

/// Allocations, events and streams that have not been freed.
int live_objects();
bool is_allocated(const void* data);
int loaded_modules();

/// What the first GPU has given away, to allocations and to the pool.
std::size_t reserved_bytes();
/// The most device memory that was ever allocated at once.
std::size_t peak_device_bytes();

/// The NVTX ranges that were open at each launch, a line each.
const char* launch_log();

}  // namespace fake
