#include "cuda/jit/kernel_cache.hpp"

#include <algorithm>
#include <atomic>
#include <future>
#include <utility>

#include "core/counters.hpp"
#include "core/parallel.hpp"
#include "cuda/driver/driver.hpp"
#include "cuda/jit/compiler.hpp"
#include "cuda/jit/disk_cache.hpp"

namespace pixfuse::cuda {

KernelCache::Entry& KernelCache::entry_for(const std::string& key) {
    const std::lock_guard lock(mutex_);
    return entries_[key];
}

Function KernelCache::get(const KernelSource& source, int threads) {
    const std::string key = cache_key(source, architecture_);
    Entry& entry = entry_for(key);
    const std::lock_guard lock(entry.mutex);
    if (entry.function.handle == nullptr) {
        Function function{.threads = threads};
        const std::string doing = "load " + source.name;
        const api::Handle module = load(source, key, std::exchange(entry.code, {}));
        check(driver().cuModuleGetFunction(&function.handle, module, source.name.c_str()), doing);
        check(driver().cuOccupancyMaxActiveBlocksPerMultiprocessor(&function.blocks_per_multiprocessor,
                                                                   function.handle, threads, 0),
              doing);
        function.blocks_per_multiprocessor = std::max(function.blocks_per_multiprocessor, 1);
        entry.function = function;
    }
    return entry.function;
}

void KernelCache::compile_together(std::span<const KernelSource> sources) {
    std::vector<std::pair<Entry*, const KernelSource*>> missing;
    for (const KernelSource& source : sources) {
        const std::string key = cache_key(source, architecture_);
        Entry& entry = entry_for(key);
        const std::unique_lock lock(entry.mutex, std::try_to_lock);  // Else another thread is at it.
        if (lock && entry.is_missing() && !disk_cache().read(key)) missing.emplace_back(&entry, &source);
    }
    std::atomic<std::size_t> next = 0;
    const auto work = [&] {
        for (std::size_t i = next++; i < missing.size(); i = next++) {
            const auto [entry, source] = missing[i];
            const std::lock_guard lock(entry->mutex);
            if (entry->is_missing()) entry->code = compiler().compile(*source, architecture_);
        }
    };
    // Threads of their own, as a compile would hold up the work of a shared pool.
    std::vector<std::future<void>> helpers;
    while (helpers.size() + 1 < missing.size() && std::ssize(helpers) + 1 < detail::thread_count())
        helpers.push_back(std::async(work));
    work();
    for (std::future<void>& helper : helpers) helper.get();
}

api::Handle KernelCache::load(const KernelSource& source, const std::string& key, std::string code) const {
    api::Handle module = nullptr;
    // A sound entry may still be refused, if a newer NVRTC than this driver made it.
    if (const auto cached = code.empty() ? disk_cache().read(key) : std::nullopt;
        cached && driver().cuModuleLoadData(&module, cached->c_str()) == api::success) {
        return module;
    }
    if (code.empty()) code = compiler().compile(source, architecture_);
    ++detail::tally().compiles;
    check(driver().cuModuleLoadData(&module, code.c_str()), "load " + source.name);
    disk_cache().write(key, source, code);
    return module;
}

}  // namespace pixfuse::cuda
