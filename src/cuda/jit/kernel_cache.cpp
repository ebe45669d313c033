#include "cuda/jit/kernel_cache.hpp"

#include <algorithm>
#include <utility>

#include "cuda/driver/driver.hpp"
#include "cuda/jit/compiler.hpp"
#include "cuda/jit/disk_cache.hpp"

namespace pixfuse::cuda {

FunctionRef KernelCache::get(const KernelSource& source, int threads) {
    const std::shared_ptr<Entry> entry = loaded_entry(source, threads);
    return {entry, &entry->function};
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
    const std::shared_ptr<Entry> entry = loaded_entry(kernel.source(), kernel.threads());
    const std::lock_guard lock(mutex_);
    primitives_[kernel] = entry;
    return {entry, &entry->function};
}

bool KernelCache::is_new(const KernelSource& source) {
    const std::shared_ptr<Entry> entry = entry_for(source);
    const std::lock_guard lock(entry->mutex);
    if (entry->module != nullptr) return false;
    return entry->put_off || std::ranges::none_of(toolkits_for(driver().version), [&](int toolkit) {
               return disk_cache().has_source(cache_key(source, architecture_, toolkit));
           });
}

void KernelCache::record(const KernelSource& source) const {
    const std::string key = cache_key(source, architecture_, toolkits_for(driver().version).front());
    if (!disk_cache().has_source(key)) disk_cache().write(key, source, "");
}

std::shared_ptr<Compilation> KernelCache::put_off(const KernelSource& source) {
    const std::shared_ptr<Entry> entry = entry_for(source);
    const std::lock_guard lock(entry->mutex);
    if (entry->put_off) return entry->put_off;
    entry->put_off = std::make_shared<Compilation>(source, architecture_);
    record(source);
    return entry->put_off;
}

bool KernelCache::has_settled() const noexcept {
    return std::chrono::steady_clock::now() - last_compile_.load() > std::chrono::milliseconds(100);
}

std::shared_ptr<KernelCache::Entry> KernelCache::entry_for(const KernelSource& source) {
    const std::string key = cache_key(source, architecture_, 0);  // Whichever toolkit compiled it.
    const std::lock_guard lock(mutex_);
    std::shared_ptr<Entry>& entry = entries_[key];
    if (!entry) entry = std::make_shared<Entry>();
    entry->last_use = ++uses_;
    return entry;
}

std::shared_ptr<KernelCache::Entry> KernelCache::loaded_entry(const KernelSource& source, int threads) {
    std::shared_ptr<Entry> entry = entry_for(source);
    const std::lock_guard loading(entry->mutex);
    if (entry->function.handle != nullptr) return entry;
    make_way();
    if (entry->module == nullptr) entry->module = load_module(source, entry->put_off.get());
    Function function{.threads = threads};
    const std::string doing = "load " + source.name;
    check(driver().cuModuleGetFunction(&function.handle, entry->module, source.name.c_str()), doing);
    check(driver().cuOccupancyMaxActiveBlocksPerMultiprocessor(&function.blocks_per_multiprocessor,
                                                               function.handle, threads, 0),
          doing);
    function.blocks_per_multiprocessor = std::max(function.blocks_per_multiprocessor, 1);
    entry->function = function;
    return entry;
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

api::Handle KernelCache::load_module(const KernelSource& source, Compilation* put_off) {
    const std::string doing = "load " + source.name;
    api::Handle module = nullptr;
    for (const int toolkit : toolkits_for(driver().version)) {
        const auto cached = disk_cache().read(cache_key(source, architecture_, toolkit));
        if (!cached) continue;
        // A sound entry may still be refused: PTX from a later minor version than the driver's.
        const api::Status status = driver().cuModuleLoadData(&module, cached->c_str());
        if (status == api::success) return module;
        if (status == api::out_of_memory) throw_driver_error(status, doing);
    }
    const bool waits = put_off == nullptr || !put_off->has_ended();
    const std::string code = put_off != nullptr ? put_off->take() : Compilation(source, architecture_).take();
    if (waits) last_compile_ = std::chrono::steady_clock::now();
    check(driver().cuModuleLoadData(&module, code.c_str()), doing);
    return module;
}

}  // namespace pixfuse::cuda
