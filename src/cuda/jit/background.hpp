#pragma once

#include <functional>

namespace pixfuse::cuda {

/// Runs a job that uses NVRTC, and neither throws nor calls CUDA, on another thread. False if it will not:
/// too many wait, there is no thread to be had, or the process is ending.
///
/// A process that ends waits for the job that has begun, and drops the others. That must come before
/// NVRTC's destructors, the last of which its first compile registers: so call this only after a compile.
bool run_in_background(std::function<void()> job);

}  // namespace pixfuse::cuda
