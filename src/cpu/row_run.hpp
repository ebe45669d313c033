#pragma once

#include "cpu/stencil.hpp"
#include "cpu/tile_program.hpp"

// The programs inside a kernel, which make a row when it is asked for: its stencils' sources, and its tiers.
namespace pixfuse::cpu {

/// All the views of `kernel`: the shared ones, and a ring of an image of `size` for each store of `writers`.
std::vector<detail::View> with_rings(std::span<const detail::View> shared, const TileProgram& kernel,
                                     std::span<const TileProgram> writers, Size size);

std::unique_ptr<SourceRows> rows_of(const TileProgram& source, const detail::Arguments& arguments,
                                    Rings* rings, Size size);

/// Null without tiers.
std::unique_ptr<Rings> rings_of(const TileProgram& kernel, const detail::Arguments& arguments);

}  // namespace pixfuse::cpu
