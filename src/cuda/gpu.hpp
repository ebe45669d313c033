#pragma once

#include "cuda/jit/kernel_cache.hpp"
#include "cuda/late_loads.hpp"
#include "cuda/memory_pools.hpp"

namespace pixfuse::cuda {

/// What all queues of one GPU share. It uses the primary context, as the CUDA runtime and PyTorch do.
class Gpu final : public detail::Backend {
public:
    /// The context must be current.
    Gpu(int index, api::Handle primary_context);

    std::string description() const override;
    std::shared_ptr<detail::Queue> make_queue() override;
    std::shared_ptr<detail::Queue> wrap_queue(void* native_handle) override;
    ir::Balance balance() const noexcept override { return properties.balance; }
    detail::KernelRef prepare(const ir::Program& program, std::vector<ir::Program> elsewhere) override;
    detail::KernelRef prepare_source(const ir::Program& program) override;
    detail::Reclaimer& reclaimer() noexcept override { return context.reclaimer; }
    std::shared_ptr<detail::Block> allocate(Memory kind, std::size_t bytes) override;
    void trim() override { memory.trim(); }

    /// Each compiles or loads one thing. They run side by side, in the context.
    using Loads = std::vector<std::function<void()>>;
    void load(const Loads& loads);
    /// Throws the Unloaded that runs them.
    [[noreturn]] void ask_to_load(Loads loads);

    const Device device;
    const GpuProperties properties;
    Context context;
    const std::shared_ptr<WholeDevice> whole;
    MemoryPools memory;
    KernelCache kernels;
    LateLoads late_loads{*whole};
};

/// Throws DeviceError if it is missing.
Gpu& gpu_at(int index);

}  // namespace pixfuse::cuda
