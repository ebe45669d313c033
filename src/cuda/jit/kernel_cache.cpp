#include "cuda/jit/kernel_cache.hpp"

#include <algorithm>

#include "core/counters.hpp"
#include "cuda/driver/driver.hpp"
#include "cuda/jit/compiler.hpp"
#include "cuda/jit/disk_cache.hpp"

namespace pixfuse::cuda {

Function KernelCache::get(const KernelSource& source, int threads) {
    const std::string key = cache_key(source, architecture_);
    std::unique_lock index_lock(mutex_);
    Entry& entry = entries_[key];
    index_lock.unlock();

    const std::lock_guard lock(entry.mutex);
    if (entry.function.handle == nullptr) {
        Function function{.threads = threads};
        const std::string doing = "load " + source.name;
        check(driver().cuModuleGetFunction(&function.handle, load(source, key), source.name.c_str()), doing);
        check(driver().cuOccupancyMaxActiveBlocksPerMultiprocessor(&function.blocks_per_multiprocessor,
                                                                   function.handle, threads, 0),
              doing);
        function.blocks_per_multiprocessor = std::max(function.blocks_per_multiprocessor, 1);
        entry.function = function;
    }
    return entry.function;
}

api::Handle KernelCache::load(const KernelSource& source, const std::string& key) const {
    api::Handle module = nullptr;
    // A sound entry may still be refused, if a newer NVRTC than this driver made it.
    if (const auto cached = disk_cache().read(key);
        cached && driver().cuModuleLoadData(&module, cached->c_str()) == api::success) {
        return module;
    }
    const std::string code = compiler().compile(source, architecture_);
    ++detail::tally().compiles;
    check(driver().cuModuleLoadData(&module, code.c_str()), "load " + source.name);
    disk_cache().write(key, source, code);
    return module;
}

}  // namespace pixfuse::cuda
