#pragma once

#include <pixfuse/cache.hpp>

#include "backend/backend.hpp"

// What each back end defines for the layers above it.
namespace pixfuse::cpu {

detail::Backend& backend();

}  // namespace pixfuse::cpu

namespace pixfuse::cuda {

/// Throws DeviceError, which says what was looked for, if the GPU is missing.
detail::Backend& backend(int index);
/// 0 without a usable driver.
int device_count();
/// Why the GPU can't be the default device; empty if it can.
std::string obstacle(int index);
/// That of an H100 if the GPU is missing. It makes no context.
ir::Balance balance_of(int index);
/// Whether the machine seems to have an NVIDIA GPU, usable or not.
bool is_present();
/// The libraries found and the kernel cache, a line each.
std::string describe_installation();
/// The CUDA C++ of the kernel for whole images. It needs no GPU.
std::string source_of(const ir::Program& program);
/// Compiles the programs, and the options' recording, into the disk cache. Returns how many it lacked.
std::size_t warm(std::span<const ir::Program> programs, const WarmOptions& options);

}  // namespace pixfuse::cuda
