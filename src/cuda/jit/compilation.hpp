#pragma once

#include <atomic>
#include <memory>
#include <mutex>

#include "cuda/codegen/generator.hpp"

namespace pixfuse::cuda {

/// One kernel's way through NVRTC and into the disk cache, in the background or for whoever needs it first.
class Compilation : public std::enable_shared_from_this<Compilation> {
public:
    Compilation(KernelSource source, int architecture)
        : source_(std::move(source)), architecture_(architecture) {}

    /// Hands it to run_in_background(), under its rules, unless that has it already. It never waits.
    void start();

    /// The code is there, or has been taken, or the compiler has failed.
    bool has_ended() const noexcept { return has_ended_; }

    /// Waits for the code, or compiles it now.
    std::string take();

private:
    std::string compile() const;

    const KernelSource source_;
    const int architecture_;
    std::atomic<bool> is_started_ = false;
    std::atomic<bool> has_ended_ = false;
    std::mutex mutex_;
    std::string code_;
};

}  // namespace pixfuse::cuda
