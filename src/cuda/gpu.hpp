#pragma once

#include "cuda/jit/kernel_cache.hpp"
#include "cuda/memory_pools.hpp"

namespace pixfuse::cuda {

inline constexpr int oldest_architecture = 75;

/// Why no stream can be made on the GPU; empty if one can.
std::string hardware_obstacle(int index);

/// What the driver tells of a GPU without making a context on it.
struct GpuProperties {
    explicit GpuProperties(int index);

    int ordinal = 0;
    std::string name;
    int architecture = 0;  ///< 90 for sm_90.
    int multiprocessors = 0;
    std::size_t memory_bytes = 0;
    bool has_pools = false;
};

/// What all queues of one GPU share. It uses the primary context, as the CUDA runtime and PyTorch do.
class Gpu final : public detail::Backend {
public:
    /// The context must be current.
    Gpu(int index, api::Handle primary_context);

    std::string description() const override;
    std::shared_ptr<detail::Queue> make_queue() override;
    std::shared_ptr<detail::Queue> wrap_queue(void* native_handle) override;
    std::shared_ptr<detail::Block> allocate(Memory kind, std::size_t bytes) override;
    void trim() override;

    const Device device;
    const GpuProperties properties;
    const api::Handle context;
    Janitor janitor;
    MemoryPools memory;
    KernelCache kernels;
};

}  // namespace pixfuse::cuda
