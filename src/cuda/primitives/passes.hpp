#pragma once

#include <set>
#include <vector>

#include "backend/backend.hpp"
#include "cuda/codegen/primitive_kernel.hpp"
#include "cuda/launcher.hpp"

namespace pixfuse::cuda {

/// The launches of a primitive that has many. Its steps are written once: without a Launcher they only list
/// their kernels.
class Passes {
public:
    explicit Passes(Launcher* launcher = nullptr) : launcher_(launcher) {}

    template <class Arguments>
    void launch(const PrimitiveKernel& kernel, std::int64_t blocks, const Arguments& arguments,
                int layers = 1) {
        if (launcher_ == nullptr) return static_cast<void>(kernels_.insert(kernel));
        launcher_->launch(launcher_->gpu.kernels.get(kernel),
                          {static_cast<unsigned>(blocks), static_cast<unsigned>(layers)}, &arguments);
    }

    /// Memory for the passes to share. It holds anything at first.
    template <class T>
    T* memory(std::int64_t count) {
        if (launcher_ == nullptr) return nullptr;
        const std::size_t bytes = detail::round_up<std::size_t>(count * sizeof(T), 16);
        constexpr std::size_t in_workspace = 4 << 20;
        if (used_ + bytes > in_workspace)
            return reinterpret_cast<T*>(held_.emplace_back(launcher_->temporary(bytes)).get());
        if (!workspace_) workspace_ = launcher_->workspace(in_workspace);
        return reinterpret_cast<T*>(workspace_.get() + std::exchange(used_, used_ + bytes));
    }

    /// Words that are 0 when each kernel starts and ends.
    unsigned* zeroed(std::size_t count) {
        return launcher_ == nullptr
                   ? nullptr
                   : static_cast<unsigned*>(launcher_->zeroed_scratch(count * sizeof(unsigned)));
    }

    /// About how many blocks fill the GPU.
    int full_grid() const { return launcher_ == nullptr ? 1 : 8 * launcher_->gpu.properties.multiprocessors; }

    /// How many of the kernel's blocks the GPU runs at once.
    int resident_blocks(const PrimitiveKernel& kernel) const {
        return launcher_ == nullptr
                   ? 1
                   : static_cast<int>(launcher_->resident_blocks(launcher_->gpu.kernels.get(kernel)));
    }

    const std::set<PrimitiveKernel>& kernels() const { return kernels_; }

private:
    Launcher* launcher_;
    std::set<PrimitiveKernel> kernels_;
    std::shared_ptr<std::byte> workspace_;
    std::size_t used_ = 0;
    std::vector<std::shared_ptr<std::byte>> held_;
};

/// Defines a primitive's two methods of Primitives, from its function NAME_by.
#define PIXFUSE_BY_PASSES(name)                                                                            \
    void Primitives::name(const detail::PrimitiveCall& call) {                                             \
        Passes passes(&launcher_);                                                                         \
        name##_by(passes, call);                                                                           \
    }                                                                                                      \
    void Primitives::list_missing_for_##name(const detail::PrimitiveCall& call, Gpu::Loads& loads) const { \
        Passes passes;                                                                                     \
        name##_by(passes, call);                                                                           \
        for (const PrimitiveKernel& kernel : passes.kernels()) require(kernel, loads);                     \
    }

}  // namespace pixfuse::cuda
