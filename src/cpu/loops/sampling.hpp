#pragma once

#include "core/view.hpp"
#include "cpu/loops/loops.hpp"

namespace pixfuse::cpu {

/// One tile of a sample node. Its loop rounds the pixels up to loop_granule.
struct SampledTile {
    const detail::View& source;
    const std::byte* outside;  ///< The pixel of a constant border.
    int border;
    const std::byte* positions;
    int parts;  ///< The channels of the positions.
    std::size_t pixels;
    std::byte* out;
};
using SampleLoop = void (*)(const SampledTile& tile);

SampleLoop sample_loop(ir::Sampling sampling, Depth source, Depth positions);

}  // namespace pixfuse::cpu
