#pragma once

#include "cuda/codegen/kernel_shape.hpp"
#include "cuda/launcher.hpp"

namespace pixfuse::cuda {

/// A Program on a GPU. It is compiled when first launched, once for aligned views and once for the rest.
class FusedKernel final : public detail::Kernel {
public:
    explicit FusedKernel(ir::Program program);

    void launch(Launcher& launcher, const detail::Arguments& arguments);

    void launch_batch(Launcher& launcher, std::span<const detail::Arguments> items);

private:
    bool needs_shifts(const detail::Arguments& arguments, const Geometry& rows) const;
    const Function& function(Launcher& launcher, bool shifted, bool batched);
    /// Fills arguments_, and returns the blocks that they need.
    unsigned pack(Launcher& launcher, const detail::Arguments& arguments, Geometry geometry, bool shifted,
                  unsigned resident_blocks);
    Geometry shape_rows(const detail::Arguments& arguments) const;
    unsigned spread_groups(Geometry& geometry, bool shifted, unsigned resident_blocks) const;
    unsigned spread_tiles(Geometry& geometry, unsigned resident_blocks) const;
    unsigned most_blocks(unsigned resident_blocks) const;
    unsigned spread_elements(Geometry& geometry, unsigned resident_blocks) const;

    ir::Program program_;
    KernelShape shape_;
    bool maps_pixels_;
    std::string title_ = program_.title();
    std::array<std::array<Function, 2>, 2> functions_;  ///< By whether batched, and whether shifted.
    std::vector<std::uint64_t> arguments_;              ///< The generated Arguments struct.
};

}  // namespace pixfuse::cuda
