#include "cuda/memory_pools.hpp"

#include <algorithm>
#include <bit>

#include "core/fail.hpp"
#include "cuda/cuda_queue.hpp"

namespace pixfuse::cuda {
namespace {

constexpr std::size_t max_spares = 64;
constexpr std::size_t max_idle_pinned_bytes = std::size_t{512} << 20;

/// Eight sizes to each power of two: at most an eighth is wasted, and changing sizes still find a block.
std::size_t pinned_size_class(std::size_t bytes) {
    return detail::round_up(bytes, std::max<std::size_t>(std::bit_floor(bytes) / 8, 4096));
}

}  // namespace

class MemoryPools::DeviceBlock final : public detail::Block {
public:
    DeviceBlock(MemoryPools& pools, std::size_t bytes) : pools_(pools), bytes_(bytes) {}

    ~DeviceBlock() override {
        if (data == nullptr) return;
        pools_.janitor_.dispose([address = api::pointer(data), stream = pools_.idle_stream_] {
            driver().cuMemFreeAsync(address, stream);
        });
    }

    bool free_in_order(detail::Timeline& timeline) noexcept override {
        auto* queue = dynamic_cast<CudaQueue*>(&timeline);
        if (queue == nullptr || queue->device != pools_.device_ || driver().forked() ||
            detail::CallbackScope::active() || queue->owner.expired()) {
            return false;
        }
        pools_.keep_spare({queue->shared_from_this(), bytes_, std::exchange(data, nullptr)});
        return true;
    }

private:
    MemoryPools& pools_;
    std::size_t bytes_;
};

class MemoryPools::PinnedBlock final : public detail::Block {
public:
    PinnedBlock(MemoryPools& pools, std::size_t bytes) : pools_(pools), bytes_(bytes) {}

    ~PinnedBlock() override {
        if (data != nullptr)
            pools_.janitor_.dispose(
                [&pools = pools_, data = data, bytes = bytes_] { pools.recycle_pinned(data, bytes); });
    }

private:
    MemoryPools& pools_;
    std::size_t bytes_;
};

MemoryPools::MemoryPools(Device device, int ordinal, std::size_t memory_bytes, api::Handle context,
                         Janitor& janitor)
    : device_(device), max_spare_bytes_(memory_bytes / 32), context_(context), janitor_(janitor) {
    constexpr std::string_view doing = "create a memory pool";
    const api::PoolProperties properties{api::allocation_pinned, 0, api::location_device, ordinal, {}};
    check(driver().cuMemPoolCreate(&pool_, &properties), doing);
    std::uint64_t keep_everything = UINT64_MAX;
    check(driver().cuMemPoolSetAttribute(pool_, api::pool_release_threshold, &keep_everything), doing);
    int never = 0;  // Or the driver may make one stream wait for another, to reuse its memory.
    check(driver().cuMemPoolSetAttribute(pool_, api::pool_reuse_by_internal_dependencies, &never), doing);
    check(driver().cuStreamCreate(&idle_stream_, api::stream_non_blocking), doing);
}

std::shared_ptr<detail::Block> MemoryPools::from_driver(std::size_t bytes, api::Handle stream) {
    const ContextScope scope(context_);
    const BesideCapture beside_capture;
    auto block = std::make_shared<DeviceBlock>(*this, bytes);
    api::Pointer address = 0;
    api::Status status = driver().cuMemAllocFromPoolAsync(&address, bytes, pool_, stream);
    if (status == api::out_of_memory && free_spares())
        status = driver().cuMemAllocFromPoolAsync(&address, bytes, pool_, stream);
    if (status == api::out_of_memory)
        detail::fail<OutOfMemoryError>("allocate", "no room for ", bytes, " bytes on ", device_);
    check(status, "allocate");
    block->data = reinterpret_cast<std::byte*>(address);  // NOLINT(performance-no-int-to-ptr)
    return block;
}

std::shared_ptr<detail::Block> MemoryPools::allocate_device(std::size_t bytes, CudaQueue& queue) {
    janitor_.collect();
    std::unique_lock lock(mutex_);
    const auto spare = std::find_if(spares_.rbegin(), spares_.rend(), [&](const Spare& candidate) {
        return candidate.queue.get() == &queue && candidate.bytes == bytes;
    });
    if (spare == spares_.rend()) {
        lock.unlock();
        return from_driver(bytes, queue.stream());
    }
    auto block = std::make_shared<DeviceBlock>(*this, bytes);
    block->data = spare->data;
    spare_bytes_ -= bytes;
    spares_.erase(std::next(spare).base());
    return block;
}

std::shared_ptr<detail::Block> MemoryPools::allocate_device(std::size_t bytes) {
    janitor_.collect();
    auto block = from_driver(bytes, idle_stream_);
    const BesideCapture beside_capture;
    check(driver().cuStreamSynchronize(idle_stream_), "allocate");
    return block;
}

void MemoryPools::clear_now(void* data, std::size_t bytes) {
    check(driver().cuMemsetD8Async(api::pointer(data), 0, bytes, idle_stream_), "clear scratch memory");
    check(driver().cuStreamSynchronize(idle_stream_), "clear scratch memory");
}

void MemoryPools::keep_spare(Spare spare) noexcept {
    if (spare.bytes > max_spare_bytes_ / 4) return free(spare);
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
    if (spare.queue->free_in_order(spare.data)) return;
    auto block = std::make_shared<DeviceBlock>(*this, spare.bytes);
    block->data = spare.data;
    spare.queue->keep_until_done(std::move(block));
}

bool MemoryPools::free_spares(const CudaQueue* queue) noexcept {
    std::vector<Spare> freed;
    std::unique_lock lock(mutex_);
    std::erase_if(spares_, [&](const Spare& spare) {
        if (queue != nullptr && spare.queue.get() != queue) return false;
        spare_bytes_ -= freed.emplace_back(spare).bytes;
        return true;
    });
    lock.unlock();
    for (const Spare& spare : freed) free(spare);
    return !freed.empty();
}

std::shared_ptr<detail::Block> MemoryPools::allocate_pinned(std::size_t bytes) {
    const BesideCapture beside_capture;
    janitor_.collect();
    bytes = pinned_size_class(bytes);
    auto block = std::make_shared<PinnedBlock>(*this, bytes);
    void* data = nullptr;
    if (const std::lock_guard lock(mutex_); const auto idle = idle_pinned_.extract(bytes)) {
        data = idle.mapped();
        idle_pinned_bytes_ -= bytes;
    }
    if (data == nullptr) {
        const api::Status status = driver().cuMemHostAlloc(&data, bytes, api::host_alloc_portable);
        if (status == api::out_of_memory)
            detail::fail<OutOfMemoryError>("allocate", "no room for ", bytes, " bytes of pinned memory");
        check(status, "allocate");
    }
    block->data = static_cast<std::byte*>(data);
    return block;
}

void MemoryPools::recycle_pinned(void* data, std::size_t bytes) noexcept {
    if (const std::lock_guard lock(mutex_); idle_pinned_bytes_ + bytes <= max_idle_pinned_bytes) {
        idle_pinned_.emplace(bytes, data);
        idle_pinned_bytes_ += bytes;
        return;
    }
    driver().cuMemFreeHost(data);
}

void MemoryPools::trim() {
    const BesideCapture beside_capture;
    free_spares();
    janitor_.collect();
    std::unique_lock lock(mutex_);
    const auto idle = std::exchange(idle_pinned_, {});
    idle_pinned_bytes_ = 0;
    lock.unlock();
    for (const auto& [bytes, data] : idle) driver().cuMemFreeHost(data);
    check(driver().cuStreamSynchronize(idle_stream_), "trim_memory");
    check(driver().cuMemPoolTrimTo(pool_, 0), "trim_memory");
}

}  // namespace pixfuse::cuda
