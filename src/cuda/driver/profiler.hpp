#pragma once

namespace pixfuse::cuda {

/// Names what is queued during its life in Nsight, through NVTX. Without a profiler it loads nothing.
class ProfilerRange {
public:
    explicit ProfilerRange(const char* name);
    ProfilerRange(const ProfilerRange&) = delete;
    ProfilerRange& operator=(const ProfilerRange&) = delete;
    ~ProfilerRange();
};

}  // namespace pixfuse::cuda
