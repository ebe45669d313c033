#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <span>

#include "cuda/codegen/generator.hpp"
#include "cuda/driver/api.hpp"

namespace pixfuse::cuda {

/// A kernel that is loaded on a GPU.
struct Function {
    api::Handle handle = nullptr;
    int threads = 0;                    ///< In a block.
    int blocks_per_multiprocessor = 0;  ///< That can be resident at once.
};

/// The kernels of one GPU. They stay loaded: unloading would wait for the whole device.
class KernelCache {
public:
    explicit KernelCache(int architecture) : architecture_(architecture) {}

    /// From memory, the disk or the compiler. Threads that want other kernels do not wait for this one.
    /// The GPU's context must be current.
    Function get(const KernelSource& source, int threads);

    /// Compiles those that are neither in memory nor on disk, on several threads, for get() to load.
    void compile_together(std::span<const KernelSource> sources);

private:
    struct Entry {
        std::mutex mutex;
        Function function;
        std::string code;  ///< Compiled, and not yet loaded.

        bool is_missing() const noexcept { return function.handle == nullptr && code.empty(); }
    };

    Entry& entry_for(const std::string& key);
    api::Handle load(const KernelSource& source, const std::string& key, std::string code) const;

    int architecture_;
    std::mutex mutex_;
    std::map<std::string, Entry> entries_;
};

}  // namespace pixfuse::cuda
