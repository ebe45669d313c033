#pragma once

#include <atomic>

// Controls the stand-in for core/parallel.cpp.
namespace pixfuse::test {

inline int threads_to_use = 1;
inline std::atomic<int> loops_on_several_threads = 0;

}  // namespace pixfuse::test
