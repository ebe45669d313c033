#pragma once

#include "core/view.hpp"
#include "cpu/loops/loops.hpp"

namespace pixfuse::cpu {

/// One tile of a sample node. Its loop rounds the pixels up to loop_granule.
struct SampledTile {
    const detail::View& source;
    const std::byte* outside;  ///< The pixel of a constant border.
    int border;
    /// A plane for each part, or else only the first, which has them as channels.
    std::array<const std::byte*, 4> positions;
    int parts;
    std::size_t pixels;
    std::byte* out;
};
using SampleLoop = void (*)(const SampledTile& tile);

SampleLoop sample_loop(ir::Sampling sampling, Depth source, Depth positions);

}  // namespace pixfuse::cpu
