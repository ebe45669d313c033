#pragma once

#include <map>
#include <mutex>

#include "cuda/janitor.hpp"

namespace pixfuse::cuda {

/// A GPU's device and pinned memory. Both are kept for reuse when freed. The context must be current.
class MemoryPools {
public:
    MemoryPools(Device device, int ordinal, Janitor& janitor);

    /// Valid for the stream's later work.
    std::shared_ptr<detail::Block> allocate_device(std::size_t bytes, api::Handle stream);
    /// Valid everywhere at once.
    std::shared_ptr<detail::Block> allocate_device(std::size_t bytes);
    std::shared_ptr<detail::Block> allocate_pinned(std::size_t bytes);

    void trim();

private:
    class DeviceBlock;
    class PinnedBlock;

    void recycle_pinned(void* data, std::size_t bytes) noexcept;

    Device device_;
    Janitor& janitor_;
    api::Handle pool_ = nullptr;
    api::Handle idle_stream_ = nullptr;  ///< Never has work, so allocating or freeing on it is immediate.

    std::mutex mutex_;
    std::multimap<std::size_t, void*> idle_pinned_;  ///< Freeing pinned memory waits for the whole device.
    std::size_t idle_pinned_bytes_ = 0;
};

}  // namespace pixfuse::cuda
