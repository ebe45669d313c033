#pragma once

#include <cstddef>
#include <cstdint>

#include "ir/shared/mixtures.hpp"

namespace pixfuse::cpu {

/// A row of a MOG2 model, and of the frame.
struct MixtureRow {
    float* first;
    std::size_t mode_step;  ///< In bytes.
    int width;
    int capacity;
    const float* frame;  ///< Each channel in turn.

    float* field(int mode, int index) const {
        return reinterpret_cast<float*>(reinterpret_cast<std::byte*>(first) + mode * mode_step) +
               std::ptrdiff_t{index} * width;
    }
};

/// Does what ir::Modes would for most pixels that are background and join their first mode. It lists the
/// other pixels, which it leaves as they were, and returns their count.
using StillLoop = int (*)(const MixtureRow& row, const ir::Mixture& mixture, const ir::Learning& learning,
                          int* others);

StillLoop still_loop(int channels);

}  // namespace pixfuse::cpu
