#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <mutex>

#include "cuda/codegen/primitive_kernel.hpp"
#include "cuda/driver/api.hpp"
#include "cuda/jit/compilation.hpp"
#include "memory/storage.hpp"

namespace pixfuse::cuda {

/// A kernel that is loaded on a GPU.
struct Function {
    api::Handle handle = nullptr;
    int threads = 0;                    ///< In a block.
    int blocks_per_multiprocessor = 0;  ///< How many can be resident at once.
};
/// The kernel stays loaded for as long as a reference lives, and then until its launches are done.
using FunctionRef = std::shared_ptr<const Function>;

/// The kernels of one GPU. Safe on any thread, and threads that want other kernels do not wait for a compile.
class KernelCache {
public:
    /// Past this, the least recently used go, of those that no plan or graph holds.
    static constexpr std::size_t max_kernels = 2048;

    KernelCache(int architecture, detail::Timeline& whole_device)
        : architecture_(architecture), whole_device_(whole_device) {}

    /// From memory, the disk or the compiler. The GPU's context must be current.
    FunctionRef get(const KernelSource& source, int threads);
    FunctionRef get(const PrimitiveKernel& kernel);
    /// Null unless it is loaded.
    FunctionRef find(const PrimitiveKernel& kernel);

    /// Whether it is not loaded, and no other process has met it.
    bool is_new(const KernelSource& source);
    /// Keeps the source on disk, for warm().
    void record(const KernelSource& source) const;
    /// Records a kernel, and leaves its compilation to the caller to start. get() finishes that.
    std::shared_ptr<Compilation> put_off(const KernelSource& source);
    /// Whether the program seems to have the kernels that it needs for now.
    bool has_settled() const noexcept;

private:
    struct Entry {
        std::mutex mutex;  ///< Held while it is loaded.
        api::Handle module = nullptr;
        Function function;
        std::shared_ptr<Compilation> put_off;
        std::uint64_t last_use = 0;
    };

    std::shared_ptr<Entry> entry_for(const KernelSource& source);
    std::shared_ptr<Entry> loaded_entry(const KernelSource& source, int threads);
    api::Handle load_module(const KernelSource& source, Compilation* put_off);
    void make_way();

    const int architecture_;
    detail::Timeline& whole_device_;
    std::mutex mutex_;
    std::map<std::string, std::shared_ptr<Entry>> entries_;
    std::map<PrimitiveKernel, std::weak_ptr<Entry>> primitives_;
    std::uint64_t uses_ = 0;
    std::atomic<std::chrono::steady_clock::time_point> last_compile_;
    std::vector<api::Handle> finished_modules_;  ///< Dropped from the cache, and with no launch left to run.
};

}  // namespace pixfuse::cuda
