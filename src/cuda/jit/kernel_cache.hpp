#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>

#include "cuda/codegen/primitive_kernel.hpp"
#include "cuda/driver/api.hpp"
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
    /// As get(), but null where that would wait for the compiler.
    FunctionRef get_if_compiled(const KernelSource& source, int threads);

    /// Turns true when get() need not wait for the compiler, or when that has failed and get() will say why.
    using Readiness = std::shared_ptr<const std::atomic<bool>>;
    /// Has the kernel compiled by run_in_background(), under its rules. Null if that refuses.
    Readiness order(const KernelSource& source);

private:
    struct Entry {
        std::mutex mutex;  ///< Held while it is loaded.
        api::Handle module = nullptr;
        Function function;
        std::uint64_t last_use = 0;
        bool is_ordered = false;

        std::mutex compiling;  ///< Taken after the other. It guards the code.
        std::string code;      ///< Until it is loaded.
        std::atomic<bool> is_ready = false;
    };

    std::shared_ptr<Entry> entry_for(const KernelSource& source);
    /// False if it would have had to compile.
    bool load(Entry& entry, const KernelSource& source, int threads, bool may_compile);
    api::Handle load_from_disk(const KernelSource& source) const;
    std::string compile(const KernelSource& source) const;
    void make_way();

    const int architecture_;
    detail::Timeline& whole_device_;
    std::mutex mutex_;
    std::map<std::string, std::shared_ptr<Entry>> entries_;
    std::map<PrimitiveKernel, std::weak_ptr<Entry>> primitives_;
    std::uint64_t uses_ = 0;
    std::vector<api::Handle> finished_modules_;  ///< Dropped from the cache, and with no launch left to run.
};

}  // namespace pixfuse::cuda
