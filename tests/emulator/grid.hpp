#pragma once

#include "emulator/thread.hpp"

namespace emulator {

/// Loads what the emulator's NVRTC made. It is never unloaded.
const Kernel& load(const void* library);

/// Runs the blocks one after another, in order, with a fibre for each thread. One grid runs at a time.
///
/// A warp runs until it must wait for the block, and a lane until it must wait for its warp. From block to
/// block the order of both changes. So where a barrier is missing, some thread is far ahead of one that it
/// needs.
void run_grid(const Kernel& kernel, Index blocks, unsigned threads, const void* parameter);

}  // namespace emulator
