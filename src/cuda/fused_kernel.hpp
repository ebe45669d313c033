#pragma once

#include "cuda/codegen/generator.hpp"
#include "cuda/launcher.hpp"

namespace pixfuse::cuda {

/// A Program on a GPU. It has a function for aligned views and one for the rest, each with a twin for
/// either kind of batch. The functions are loaded when first asked for; until then a launch throws Unloaded.
class FusedKernel final : public detail::Kernel, public std::enable_shared_from_this<FusedKernel> {
public:
    explicit FusedKernel(ir::Program program);

    /// Adds what launch() would ask to have loaded.
    void list_missing(Gpu& gpu, const detail::Arguments& arguments, Gpu::Loads& loads) const;

    void launch(Launcher& launcher, const detail::Arguments& arguments) const;

    void launch_batch(Launcher& launcher, std::span<const detail::Arguments> items) const;

private:
    /// Set once, by whichever thread has loaded it first.
    struct Slot {
        std::once_flag once;
        FunctionRef function;
        std::atomic<bool> is_loaded = false;
    };

    Rows shape_rows(const detail::Arguments& arguments) const;
    Slot& slot(bool shifted, Batching batching) const noexcept {
        return slots_[static_cast<int>(batching)][shifted ? 1 : 0];
    }
    std::function<void()> load_of(Gpu& gpu, bool shifted, Batching batching) const;
    const FunctionRef& function(Gpu& gpu, bool shifted, Batching batching) const;
    void launch_items(Launcher& launcher, const detail::Arguments& arguments) const;
    /// Fills the launcher's arguments with the generated Arguments struct, for `items` from `first` on.
    void pack(Launcher& launcher, const detail::Arguments& arguments, Geometry geometry,
              std::size_t first = 0, std::size_t items = 1) const;
    Geometry spread(Rows rows, unsigned resident_blocks, Batching batching) const;
    unsigned spread_groups(Geometry& geometry, bool shifted, unsigned resident_blocks,
                           Batching batching) const;
    unsigned spread_tiles(Geometry& geometry, int swath_rows, unsigned resident_blocks, bool ragged) const;
    /// Of each block.
    std::size_t mailbox_bytes() const noexcept { return sizeof(std::uint64_t) * shape_.accumulator_words; }
    unsigned most_blocks(unsigned resident_blocks) const;
    unsigned spread_elements(Geometry& geometry, unsigned resident_blocks) const;

    ir::Program program_;
    KernelShape shape_;
    int most_joined_pixels_;
    std::string title_ = program_.title();
    std::size_t argument_words_;
    std::uint64_t number_;  ///< Never reused, unlike the address.
    mutable std::array<std::array<Slot, 2>, 3> slots_;
};

}  // namespace pixfuse::cuda
