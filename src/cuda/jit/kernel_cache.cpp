#include "cuda/jit/kernel_cache.hpp"

#include <algorithm>
#include <utility>

#include "core/counters.hpp"
#include "cuda/driver/driver.hpp"
#include "cuda/jit/background.hpp"
#include "cuda/jit/compiler.hpp"
#include "cuda/jit/disk_cache.hpp"

namespace pixfuse::cuda {

FunctionRef KernelCache::get(const KernelSource& source, int threads) {
    const std::shared_ptr<Entry> entry = entry_for(source);
    load(*entry, source, threads, true);
    return {entry, &entry->function};
}

FunctionRef KernelCache::get_if_compiled(const KernelSource& source, int threads) {
    const std::shared_ptr<Entry> entry = entry_for(source);
    return load(*entry, source, threads, false) ? FunctionRef(entry, &entry->function) : nullptr;
}

FunctionRef KernelCache::find(const PrimitiveKernel& kernel) {
    const std::lock_guard lock(mutex_);
    const auto known = primitives_.find(kernel);
    const std::shared_ptr<Entry> entry = known != primitives_.end() ? known->second.lock() : nullptr;
    if (!entry) return nullptr;
    entry->last_use = ++uses_;
    return {entry, &entry->function};
}

FunctionRef KernelCache::get(const PrimitiveKernel& kernel) {
    if (FunctionRef known = find(kernel)) return known;
    const KernelSource source = kernel.source();
    const std::shared_ptr<Entry> entry = entry_for(source);
    load(*entry, source, kernel.threads(), true);
    const std::lock_guard lock(mutex_);
    primitives_[kernel] = entry;
    return {entry, &entry->function};
}

KernelCache::Readiness KernelCache::order(const KernelSource& source) {
    const std::shared_ptr<Entry> entry = entry_for(source);
    const std::lock_guard lock(entry->mutex);
    if (!entry->is_ordered && !entry->is_ready) {
        // A recording must have the kernel, though the program may end first.
        disk_cache().write(cache_key(source, architecture_, compiler().toolkit()), source, "");
        entry->is_ordered = run_in_background([this, entry, source] {
            const std::lock_guard compiling(entry->compiling);
            try {
                if (!entry->is_ready) entry->code = compile(source);
            } catch (const std::exception&) {  // get() tries again, and has a caller to tell.
            }
            entry->is_ready = true;
        });
        if (!entry->is_ordered) return nullptr;
    }
    return {entry, &entry->is_ready};
}

std::shared_ptr<KernelCache::Entry> KernelCache::entry_for(const KernelSource& source) {
    const std::string key = cache_key(source, architecture_, 0);  // Whichever toolkit compiled it.
    const std::lock_guard lock(mutex_);
    std::shared_ptr<Entry>& entry = entries_[key];
    if (!entry) entry = std::make_shared<Entry>();
    entry->last_use = ++uses_;
    return entry;
}

bool KernelCache::load(Entry& entry, const KernelSource& source, int threads, bool may_compile) {
    const std::lock_guard loading(entry.mutex);
    if (entry.function.handle != nullptr) return true;
    make_way();
    if (entry.module == nullptr) entry.module = load_from_disk(source);
    if (entry.module == nullptr && !may_compile && !entry.is_ready) return false;

    const std::string doing = "load " + source.name;
    const std::lock_guard compiling(entry.compiling);
    std::string code = std::exchange(entry.code, {});
    if (entry.module == nullptr && code.empty()) {
        code = compile(source);
        ++detail::tally().compiles;
    }
    if (entry.module == nullptr) check(driver().cuModuleLoadData(&entry.module, code.c_str()), doing);
    entry.is_ready = true;

    Function function{.threads = threads};
    check(driver().cuModuleGetFunction(&function.handle, entry.module, source.name.c_str()), doing);
    check(driver().cuOccupancyMaxActiveBlocksPerMultiprocessor(&function.blocks_per_multiprocessor,
                                                               function.handle, threads, 0),
          doing);
    function.blocks_per_multiprocessor = std::max(function.blocks_per_multiprocessor, 1);
    entry.function = function;
    return true;
}

// Unloading may wait for the device, as loading may. So only a thread that is about to load does it.
void KernelCache::make_way() {
    std::unique_lock lock(mutex_);
    const std::vector<api::Handle> finished = std::exchange(finished_modules_, {});
    std::vector<api::Handle> dropped;
    if (entries_.size() > max_kernels) {
        std::map<std::uint64_t, decltype(entries_)::iterator> unheld;  // The least recently used first.
        for (auto entry = entries_.begin(); entry != entries_.end(); ++entry) {
            if (entry->second.use_count() == 1) unheld.emplace(entry->second->last_use, entry);
        }
        for (const auto& [last_use, entry] : unheld) {
            if (entries_.size() <= max_kernels - max_kernels / 8) break;
            if (entry->second->module != nullptr) dropped.push_back(entry->second->module);
            entries_.erase(entry);
        }
        std::erase_if(primitives_, [](const auto& primitive) { return primitive.second.expired(); });
    }
    lock.unlock();

    for (const api::Handle module : finished) driver().cuModuleUnload(module);
    if (dropped.empty()) return;
    whole_device_.keep_until_done({std::shared_ptr<void>(nullptr, [this, dropped](void* /*none*/) {
        const std::lock_guard finishing(mutex_);
        finished_modules_.insert(finished_modules_.end(), dropped.begin(), dropped.end());
    })});
}

api::Handle KernelCache::load_from_disk(const KernelSource& source) const {
    for (const int toolkit : toolkits_for(driver().version)) {
        const auto cached = disk_cache().read(cache_key(source, architecture_, toolkit));
        if (!cached) continue;
        // A sound entry may still be refused: PTX from a later minor version than the driver's.
        api::Handle module = nullptr;
        const api::Status status = driver().cuModuleLoadData(&module, cached->c_str());
        if (status == api::success) return module;
        if (status == api::out_of_memory) throw_driver_error(status, "load " + source.name);
    }
    return nullptr;
}

std::string KernelCache::compile(const KernelSource& source) const {
    std::string code = compiler().compile(source, architecture_);
    if (source.build == Build::tuned)
        disk_cache().write(cache_key(source, architecture_, compiler().toolkit()), source, code);
    return code;
}

}  // namespace pixfuse::cuda
