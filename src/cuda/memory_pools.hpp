#pragma once

#include <map>
#include <mutex>
#include <set>

#include "cuda/properties.hpp"
#include "cuda/whole_device.hpp"

namespace pixfuse::cuda {

class CudaQueue;

/// A GPU's device and pinned memory. Both are kept for reuse when freed, up to a bound.
///
/// Device memory comes from a private stream-ordered pool, or from cuMemAlloc where the GPU has no pools. In
/// front of either lie the *spares*: recently freed blocks, which serve again without a call to the driver.
class MemoryPools {
public:
    /// The context must be current.
    MemoryPools(const GpuProperties& properties, Context& context, WholeDevice& whole);

    /// Valid for the queue's later work; without a queue, everywhere at once.
    std::shared_ptr<detail::Block> allocate_device(std::size_t bytes, CudaQueue* queue);
    std::shared_ptr<detail::Block> allocate_pinned(std::size_t bytes);

    /// Calls `attempt`. If memory runs out, waits for all that is about to be freed, and calls it once more.
    template <class Attempt>
    auto with_room(const Attempt& attempt) {
        try {
            return attempt();
        } catch (const OutOfMemoryError&) {
            make_room();
            return attempt();
        }
    }

    /// Zeroes memory that nothing uses yet, and blocks until it is zero. The context must be current.
    void clear_now(void* data, std::size_t bytes);
    /// Lets another GPU's copies go straight to and from this one's memory, where the hardware can.
    void open_to(const GpuProperties& peer);

    /// Frees the spares of one queue, or all.
    void free_spares(const CudaQueue* queue = nullptr) noexcept;
    void trim();

private:
    class DeviceBlock;
    class PinnedBlock;

    struct Spare {
        std::shared_ptr<CudaQueue> queue;  ///< Whose work may still be using it; null if it suits anyone.
        std::size_t bytes;
        std::byte* data;
    };

    std::byte* take_spare(std::size_t bytes, const CudaQueue* queue) noexcept;
    bool may_be_spare(std::size_t bytes) const noexcept { return bytes <= max_spare_bytes_ / 2; }
    void keep_spare(Spare spare) noexcept;
    void free(const Spare& spare) noexcept;
    std::byte* from_driver(std::size_t bytes, const CudaQueue* queue);
    void to_driver(std::byte* data, std::size_t bytes) noexcept;
    void trim_pool(std::size_t kept_bytes) noexcept;

    void* take_pinned(std::size_t bytes) noexcept;
    void recycle_pinned(void* data, std::size_t bytes) noexcept;
    void release_idle() noexcept;
    void make_room();

    const GpuProperties& properties_;
    const std::size_t max_idle_bytes_;   ///< Of device memory, in spares and in the pool together.
    const std::size_t max_spare_bytes_;  ///< The spare blocks' share of the idle memory.
    Context& context_;
    WholeDevice& whole_;
    api::Handle pool_ = nullptr;
    api::Handle idle_stream_ = nullptr;  ///< Never has work, so allocating or freeing on it is immediate.
    std::atomic<std::size_t> bytes_from_pool_ = 0;

    std::mutex mutex_;           ///< Callbacks take it, so it is never held across a CUDA call.
    std::vector<Spare> spares_;  ///< The oldest first.
    std::size_t spare_bytes_ = 0;
    std::multimap<std::size_t, void*> idle_pinned_;  ///< Freeing pinned memory waits for the whole device.
    std::size_t idle_pinned_bytes_ = 0;
    std::set<int> peers_;
};

}  // namespace pixfuse::cuda
