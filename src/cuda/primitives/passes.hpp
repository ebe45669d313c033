#pragma once

#include <set>
#include <vector>

#include "backend/backend.hpp"
#include "cuda/codegen/primitive_kernel.hpp"
#include "cuda/launcher.hpp"

namespace pixfuse::cuda {

/// The launches of a primitive. Its steps are written once, for one item. Passes runs them, or only lists
/// their kernels, or for a batch gathers each step of all the items into one launch.
class Passes {
public:
    using Steps = void (*)(Passes& passes, const detail::PrimitiveCall& call);

    static void run(Steps steps, const detail::PrimitiveCall& call, Launcher& launcher);
    static std::set<PrimitiveKernel> kernels_of(Steps steps, const detail::PrimitiveCall& call);

    template <class Arguments>
    void launch(const PrimitiveKernel& kernel, std::int64_t blocks, const Arguments& arguments,
                int layers = 1) {
        launch_bytes(kernel, blocks, layers, std::as_bytes(std::span(&arguments, 1)));
    }

    /// For a kernel that computes its first operand.
    template <class Arguments>
    void launch(const detail::PrimitiveCall::Source& source, const PrimitiveKernel& kernel,
                std::int64_t blocks, const Arguments& arguments) {
        static_assert(alignof(Arguments) == alignof(Plane));
        launch_with_source(source, kernel, blocks, std::as_bytes(std::span(&arguments, 1)));
    }

    /// Lists a kernel whose launch depends on the GPU.
    void may_launch(const PrimitiveKernel& kernel);

    /// Memory for the passes to share. It holds anything at first.
    template <class T>
    T* memory(std::int64_t count) {
        return reinterpret_cast<T*>(take_memory(count * sizeof(T)));
    }

    /// Words that are 0 when each kernel starts and ends. A kernel can have those of only one call.
    unsigned* zeroed(std::size_t count);

    /// About how many blocks fill the item's share of the GPU.
    int full_grid() const;
    /// How many of the kernel's blocks that share runs at once.
    int resident_blocks(const PrimitiveKernel& kernel) const;

private:
    /// One launch of one item of a batch.
    struct Gathered {
        int turn;  ///< Among the item's launches.
        PrimitiveKernel kernel;
        std::array<unsigned, 2> blocks;
        std::size_t first_byte;  ///< Of its arguments.
        std::size_t bytes;

        auto group() const { return std::tie(turn, kernel, blocks); }
    };

    /// Without a Launcher it lists. `items` is the most that share a launch, and 0 outside a batch.
    Passes(Launcher* launcher, int items) : launcher_(launcher), items_(items) {}

    void take_items(Steps steps, const detail::PrimitiveCall& call, int first, int count);
    PrimitiveKernel variant_of(PrimitiveKernel kernel) const;
    int share_of(int blocks) const;
    void launch_bytes(const PrimitiveKernel& kernel, std::int64_t blocks, int layers,
                      std::span<const std::byte> arguments);
    void launch_with_source(const detail::PrimitiveCall::Source& source, PrimitiveKernel kernel,
                            std::int64_t blocks, std::span<const std::byte> arguments);
    std::byte* take_memory(std::size_t bytes);
    void launch_gathered();

    Launcher* launcher_;
    int items_;
    int item_ = 0;
    int turn_ = 0;
    std::set<PrimitiveKernel> kernels_;
    std::vector<Gathered> gathered_;
    std::vector<std::byte> gathered_arguments_;
    std::shared_ptr<std::byte> workspace_;
    std::vector<std::shared_ptr<std::byte>> held_;
    std::span<std::byte> free_;
    std::size_t taken_bytes_ = 0;
    std::size_t expected_bytes_ = 0;  ///< Of all the items, which can then share one allocation.
};

/// Defines a primitive's two methods of Primitives, from its function NAME_by.
#define PIXFUSE_BY_PASSES(name)                                                                            \
    void Primitives::name(const detail::PrimitiveCall& call) {                                             \
        Passes::run(name##_by, call, launcher_);                                                           \
    }                                                                                                      \
    void Primitives::list_missing_for_##name(const detail::PrimitiveCall& call, Gpu::Loads& loads) const { \
        for (const PrimitiveKernel& kernel : Passes::kernels_of(name##_by, call)) require(kernel, loads);  \
    }

}  // namespace pixfuse::cuda
