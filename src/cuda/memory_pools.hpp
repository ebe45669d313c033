#pragma once

#include <map>
#include <mutex>

#include "cuda/janitor.hpp"

namespace pixfuse::cuda {

class CudaQueue;

/// A GPU's device and pinned memory. Both are kept for reuse when freed. The context must be current.
class MemoryPools {
public:
    MemoryPools(Device device, int ordinal, std::size_t memory_bytes, api::Handle context, Janitor& janitor);

    /// Valid for the queue's later work. This one needs no current context.
    std::shared_ptr<detail::Block> allocate_device(std::size_t bytes, CudaQueue& queue);
    /// Valid everywhere at once.
    std::shared_ptr<detail::Block> allocate_device(std::size_t bytes);
    std::shared_ptr<detail::Block> allocate_pinned(std::size_t bytes);

    /// Zeroes memory that nothing uses yet, and waits for that.
    void clear_now(void* data, std::size_t bytes);

    /// Frees the blocks that are kept for one queue, or for all. False if there were none.
    bool free_spares(const CudaQueue* queue = nullptr) noexcept;
    void trim();

private:
    class DeviceBlock;
    class PinnedBlock;

    /// A freed block that its queue can have again without a call to the driver.
    struct Spare {
        std::shared_ptr<CudaQueue> queue;
        std::size_t bytes;
        std::byte* data;
    };

    std::shared_ptr<detail::Block> from_driver(std::size_t bytes, api::Handle stream);
    void keep_spare(Spare spare) noexcept;
    void free(const Spare& spare) noexcept;
    void recycle_pinned(void* data, std::size_t bytes) noexcept;

    Device device_;
    const std::size_t max_spare_bytes_;
    api::Handle context_;
    Janitor& janitor_;
    api::Handle pool_ = nullptr;
    api::Handle idle_stream_ = nullptr;  ///< Never has work, so allocating or freeing on it is immediate.

    std::mutex mutex_;
    std::vector<Spare> spares_;  ///< The oldest first.
    std::size_t spare_bytes_ = 0;
    std::multimap<std::size_t, void*> idle_pinned_;  ///< Freeing pinned memory waits for the whole device.
    std::size_t idle_pinned_bytes_ = 0;
};

}  // namespace pixfuse::cuda
