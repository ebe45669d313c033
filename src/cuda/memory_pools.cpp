#include "cuda/memory_pools.hpp"

#include <algorithm>
#include <bit>

#include "core/fail.hpp"
#include "cuda/cuda_queue.hpp"

namespace pixfuse::cuda {
namespace {

constexpr std::size_t max_spares = 128;
constexpr std::size_t max_idle_pinned_bytes = std::size_t{512} << 20;

/// For memory that only we can reuse. With eight sizes to each power of two, at most an eighth is wasted,
/// and changing sizes still find a block.
std::size_t size_class(std::size_t bytes) {
    return detail::round_up(bytes, std::max<std::size_t>(std::bit_floor(bytes) / 8, 4096));
}

}  // namespace

class MemoryPools::DeviceBlock final : public detail::Block {
public:
    enum class Fate : std::uint8_t {
        spare_of_its_queue,  ///< A queue asked for it, and so may well ask again.
        spare,
        driver,
    };

    DeviceBlock(MemoryPools& pools, std::size_t size, Fate fate) : pools_(pools), fate_(fate) {
        bytes = size;
    }

    ~DeviceBlock() override {
        if (data == nullptr || driver().forked()) return;
        if (fate_ != Fate::driver && pools_.may_be_spare(bytes)) {
            pools_.keep_spare({nullptr, bytes, data});
        } else {
            pools_.to_driver(data, bytes);
        }
    }

    bool keep_for(detail::Timeline& only_user) noexcept override {
        auto* queue = dynamic_cast<CudaQueue*>(&only_user);
        if (fate_ != Fate::spare_of_its_queue || queue == nullptr ||
            queue->device != pools_.properties_.device || driver().forked() || queue->owner.expired() ||
            !pools_.may_be_spare(bytes)) {
            return false;
        }
        pools_.keep_spare({std::static_pointer_cast<CudaQueue>(queue->shared_from_this()), bytes,
                           std::exchange(data, nullptr)});
        return true;
    }

    detail::Timeline* whole_device() noexcept override { return &pools_.whole_; }

private:
    MemoryPools& pools_;
    const Fate fate_;
};

class MemoryPools::PinnedBlock final : public detail::Block {
public:
    PinnedBlock(MemoryPools& pools, std::size_t size) : pools_(pools) { bytes = size; }

    ~PinnedBlock() override {
        if (data != nullptr && !driver().forked()) pools_.recycle_pinned(data, bytes);
    }

    detail::Timeline* whole_device() noexcept override { return &pools_.whole_; }

private:
    MemoryPools& pools_;
};

MemoryPools::MemoryPools(const GpuProperties& properties, Context& context, WholeDevice& whole)
    : properties_(properties),
      // An integrated GPU's memory is the system's.
      max_idle_bytes_(properties.memory_bytes / (properties.is_integrated ? 16 : 8)),
      max_spare_bytes_(properties.has_pools ? properties.memory_bytes / 32 : max_idle_bytes_),
      context_(context),
      whole_(whole) {
    constexpr std::string_view doing = "create a memory pool";
    check(driver().cuStreamCreate(&idle_stream_, api::stream_non_blocking), doing);
    if (!properties.has_pools) return;
    const api::PoolProperties pool{api::allocation_pinned, 0, api::location_device, properties.ordinal, {}};
    check(driver().cuMemPoolCreate(&pool_, &pool), doing);
    // The driver's threshold counts memory in use too, so to_driver() bounds the idle memory instead.
    std::uint64_t keep_everything = UINT64_MAX;
    check(driver().cuMemPoolSetAttribute(pool_, api::pool_release_threshold, &keep_everything), doing);
    int never = 0;  // Or the driver may make one stream wait for another, to reuse its memory.
    check(driver().cuMemPoolSetAttribute(pool_, api::pool_reuse_by_internal_dependencies, &never), doing);
}

std::shared_ptr<detail::Block> MemoryPools::allocate_device(std::size_t bytes, CudaQueue* queue) {
    if (pool_ == nullptr && may_be_spare(bytes)) bytes = size_class(bytes);
    auto block = std::make_shared<DeviceBlock>(
        *this, bytes, queue != nullptr ? DeviceBlock::Fate::spare_of_its_queue : DeviceBlock::Fate::spare);
    block->data = take_spare(bytes, queue);
    if (block->data != nullptr) return block;
    context_.reclaimer.collect();
    // Only here may a call wait for other streams: their work keeps dropped memory from being used again.
    context_.reclaimer.throttle(whole_, max_idle_bytes_ / 2);
    block->data = take_spare(bytes, queue);
    if (block->data == nullptr) block->data = with_room([&] { return from_driver(bytes, queue); });
    return block;
}

std::byte* MemoryPools::take_spare(std::size_t bytes, const CudaQueue* queue) noexcept {
    const std::lock_guard lock(mutex_);
    const auto spare = std::find_if(spares_.rbegin(), spares_.rend(), [&](const Spare& candidate) {
        return candidate.bytes == bytes && (!candidate.queue || candidate.queue.get() == queue);
    });
    if (spare == spares_.rend()) return nullptr;
    std::byte* data = spare->data;
    spare_bytes_ -= bytes;
    spares_.erase(std::next(spare).base());
    return data;
}

std::byte* MemoryPools::from_driver(std::size_t bytes, const CudaQueue* queue) {
    const ContextScope scope(context_.handle);
    const BesideCapture beside_capture;
    const bool in_order = queue != nullptr && !queue->is_default_stream();
    api::Pointer address = 0;
    const api::Status status = pool_ == nullptr
                                   ? driver().cuMemAlloc(&address, bytes)
                                   : driver().cuMemAllocFromPoolAsync(
                                         &address, bytes, pool_, in_order ? queue->stream() : idle_stream_);
    if (status == api::out_of_memory) {
        trim_pool(0);  // The failed attempt has taken all that there was.
        detail::fail<OutOfMemoryError>("allocate", "no room for ", bytes, " bytes on ", properties_.device);
    }
    check(status, "allocate");
    bytes_from_pool_ += bytes;
    if (pool_ != nullptr && !in_order) check(driver().cuStreamSynchronize(idle_stream_), "allocate");
    return reinterpret_cast<std::byte*>(address);  // NOLINT(performance-no-int-to-ptr)
}

void MemoryPools::to_driver(std::byte* data, std::size_t bytes) noexcept {
    context_.dispose([this, data, bytes] {
        const std::size_t in_use = bytes_from_pool_ -= bytes;
        if (pool_ == nullptr) return static_cast<void>(driver().cuMemFree(api::pointer(data)));
        driver().cuMemFreeAsync(api::pointer(data), idle_stream_);
        std::uint64_t reserved = 0;
        driver().cuMemPoolGetAttribute(pool_, api::pool_reserved_bytes, &reserved);
        const std::size_t allowed = max_idle_bytes_ - max_spare_bytes_;
        if (reserved > in_use + allowed) trim_pool(in_use + allowed / 2);
    });
}

void MemoryPools::trim_pool(std::size_t kept_bytes) noexcept {
    if (pool_ == nullptr) return;
    driver().cuStreamSynchronize(idle_stream_);  // The pool gives back only what the host has seen freed.
    driver().cuMemPoolTrimTo(pool_, kept_bytes);
}

void MemoryPools::clear_now(void* data, std::size_t bytes) {
    check(driver().cuMemsetD8Async(api::pointer(data), 0, bytes, idle_stream_), "clear scratch memory");
    check(driver().cuStreamSynchronize(idle_stream_), "clear scratch memory");
}

void MemoryPools::open_to(const GpuProperties& peer) {
    if (const std::lock_guard lock(mutex_); pool_ == nullptr || !peers_.insert(peer.ordinal).second) return;
    // Without access the driver copies through the host, so a refusal is no error.
    int can_access = 0;
    driver().cuDeviceCanAccessPeer(&can_access, peer.ordinal, properties_.ordinal);
    const api::AccessRule rule{api::location_device, peer.ordinal, api::access_read_write};
    if (can_access != 0) driver().cuMemPoolSetAccess(pool_, &rule, 1);
}

void MemoryPools::keep_spare(Spare spare) noexcept {
    std::unique_lock lock(mutex_);
    spare_bytes_ += spare.bytes;
    spares_.push_back(std::move(spare));
    while (spares_.size() > max_spares || spare_bytes_ > max_spare_bytes_) {
        const Spare oldest = std::move(spares_.front());
        spares_.erase(spares_.begin());
        spare_bytes_ -= oldest.bytes;
        lock.unlock();
        free(oldest);
        lock.lock();
    }
}

void MemoryPools::free(const Spare& spare) noexcept {
    auto block = std::make_shared<DeviceBlock>(*this, spare.bytes, DeviceBlock::Fate::driver);
    block->data = spare.data;
    if (spare.queue) spare.queue->keep_until_done(detail::Held::block(std::move(block)));
}

void MemoryPools::free_spares(const CudaQueue* queue) noexcept {
    std::vector<Spare> freed;
    std::unique_lock lock(mutex_);
    std::erase_if(spares_, [&](const Spare& spare) {
        if (queue != nullptr && spare.queue.get() != queue) return false;
        spare_bytes_ -= freed.emplace_back(spare).bytes;
        return true;
    });
    lock.unlock();
    for (const Spare& spare : freed) free(spare);
}

std::shared_ptr<detail::Block> MemoryPools::allocate_pinned(std::size_t bytes) {
    bytes = size_class(bytes);
    auto block = std::make_shared<PinnedBlock>(*this, bytes);
    void* data = take_pinned(bytes);
    if (data == nullptr) {
        context_.reclaimer.collect();
        context_.reclaimer.throttle(whole_, max_idle_bytes_ / 2);
        data = take_pinned(bytes);
    }
    const auto pin_more = [&] {
        const ContextScope scope(context_.handle);
        const BesideCapture beside_capture;
        const api::Status status = driver().cuMemHostAlloc(&data, bytes, api::host_alloc_portable);
        if (status == api::out_of_memory)
            detail::fail<OutOfMemoryError>("allocate", "no room for ", bytes, " bytes of pinned memory");
        check(status, "allocate");
    };
    if (data == nullptr) with_room(pin_more);
    block->data = static_cast<std::byte*>(data);
    return block;
}

void* MemoryPools::take_pinned(std::size_t bytes) noexcept {
    const std::lock_guard lock(mutex_);
    const auto idle = idle_pinned_.extract(bytes);
    if (!idle) return nullptr;
    idle_pinned_bytes_ -= bytes;
    return idle.mapped();
}

void MemoryPools::recycle_pinned(void* data, std::size_t bytes) noexcept {
    if (const std::lock_guard lock(mutex_); idle_pinned_bytes_ + bytes <= max_idle_pinned_bytes) {
        idle_pinned_.emplace(bytes, data);
        idle_pinned_bytes_ += bytes;
        return;
    }
    context_.dispose([data] { driver().cuMemFreeHost(data); });
}

void MemoryPools::release_idle() noexcept {
    free_spares();
    std::unique_lock lock(mutex_);
    const auto idle = std::exchange(idle_pinned_, {});
    idle_pinned_bytes_ = 0;
    lock.unlock();
    context_.dispose([this, idle] {
        for (const auto& [bytes, data] : idle) driver().cuMemFreeHost(data);
        trim_pool(0);
    });
}

void MemoryPools::make_room() {
    free_spares();
    context_.reclaimer.drain();
    release_idle();
}

void MemoryPools::trim() {
    free_spares();
    context_.reclaimer.collect_all();
    release_idle();
}

}  // namespace pixfuse::cuda
