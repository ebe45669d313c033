#include "cuda/memory_pools.hpp"

#include <bit>

#include "core/fail.hpp"
#include "cuda/cuda_queue.hpp"

namespace pixfuse::cuda {
namespace {

constexpr std::size_t max_idle_pinned_bytes = std::size_t{512} << 20;

/// Eight sizes to each power of two: at most an eighth is wasted, and changing sizes still find a block.
std::size_t pinned_size_class(std::size_t bytes) {
    return detail::round_up(bytes, std::max<std::size_t>(std::bit_floor(bytes) / 8, 4096));
}

}  // namespace

class MemoryPools::DeviceBlock final : public detail::Block {
public:
    explicit DeviceBlock(MemoryPools& pools) : pools_(pools) {}

    ~DeviceBlock() override {
        if (data == nullptr) return;
        pools_.janitor_.dispose([address = api::pointer(data), stream = pools_.idle_stream_] {
            driver().cuMemFreeAsync(address, stream);
        });
    }

    bool free_in_order(detail::Timeline& timeline) noexcept override {
        auto* queue = dynamic_cast<CudaQueue*>(&timeline);
        if (queue == nullptr || queue->device != pools_.device_ || !queue->free_in_order(data)) return false;
        data = nullptr;
        return true;
    }

private:
    MemoryPools& pools_;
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

MemoryPools::MemoryPools(Device device, int ordinal, Janitor& janitor) : device_(device), janitor_(janitor) {
    constexpr std::string_view doing = "create a memory pool";
    const api::PoolProperties properties{api::allocation_pinned, 0, api::location_device, ordinal, {}};
    check(driver().cuMemPoolCreate(&pool_, &properties), doing);
    std::uint64_t keep_everything = UINT64_MAX;
    check(driver().cuMemPoolSetAttribute(pool_, api::pool_release_threshold, &keep_everything), doing);
    int never = 0;  // Or the driver may make one stream wait for another, to reuse its memory.
    check(driver().cuMemPoolSetAttribute(pool_, api::pool_reuse_by_internal_dependencies, &never), doing);
    check(driver().cuStreamCreate(&idle_stream_, api::stream_non_blocking), doing);
}

std::shared_ptr<detail::Block> MemoryPools::allocate_device(std::size_t bytes, api::Handle stream) {
    janitor_.collect();
    auto block = std::make_shared<DeviceBlock>(*this);
    api::Pointer address = 0;
    const api::Status status = driver().cuMemAllocFromPoolAsync(&address, bytes, pool_, stream);
    if (status == api::out_of_memory)
        detail::fail<OutOfMemoryError>("allocate", "no room for ", bytes, " bytes on ", device_);
    check(status, "allocate");
    block->data = reinterpret_cast<std::byte*>(address);  // NOLINT(performance-no-int-to-ptr)
    return block;
}

std::shared_ptr<detail::Block> MemoryPools::allocate_device(std::size_t bytes) {
    auto block = allocate_device(bytes, idle_stream_);
    check(driver().cuStreamSynchronize(idle_stream_), "allocate");
    return block;
}

std::shared_ptr<detail::Block> MemoryPools::allocate_pinned(std::size_t bytes) {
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
