#pragma once

#include "cuda/codegen/kernel_shape.hpp"
#include "cuda/launcher.hpp"

namespace pixfuse::cuda {

/// A Program on a GPU. It is compiled when first launched, once for aligned views and once for the rest.
class FusedKernel final : public detail::Kernel {
public:
    explicit FusedKernel(ir::Program program);

    /// Of the kernel that launch() would take.
    KernelSource source(const detail::Arguments& arguments) const;

    void launch(Launcher& launcher, const detail::Arguments& arguments);

    void launch_batch(Launcher& launcher, std::span<const detail::Arguments> items);

private:
    /// The domain as the kernel walks it.
    struct Rows {
        int width;
        int height;
        int joined_width;
        bool shifted;

        friend bool operator==(const Rows&, const Rows&) = default;
    };

    Rows shape_rows(const detail::Arguments& arguments) const;
    const Function& function(Launcher& launcher, bool shifted, bool batched);
    /// Fills arguments_.
    void pack(Launcher& launcher, const detail::Arguments& arguments, Geometry geometry);
    Geometry spread(Rows rows, unsigned resident_blocks) const;
    unsigned spread_groups(Geometry& geometry, bool shifted, unsigned resident_blocks) const;
    unsigned spread_tiles(Geometry& geometry, unsigned resident_blocks) const;
    /// Of each block.
    std::size_t mailbox_bytes() const noexcept { return sizeof(std::uint64_t) * shape_.accumulator_words; }
    unsigned most_blocks(unsigned resident_blocks) const;
    unsigned spread_elements(Geometry& geometry, unsigned resident_blocks) const;

    ir::Program program_;
    KernelShape shape_;
    int most_joined_pixels_;
    std::string title_ = program_.title();
    std::array<std::array<Function, 2>, 2> functions_;  ///< By whether batched, and whether shifted.
    std::size_t argument_words_;
    std::vector<std::uint64_t>
        arguments_;  ///< The generated Arguments struct, and room for one more payload.
    Rows last_rows_{};
    Geometry last_geometry_{};
};

}  // namespace pixfuse::cuda
