#pragma once

#include "cuda/device/primitives/tile_forest.cuh"

// All runs with a strong pixel are node 0, so they need no joins.
namespace pixfuse::cuda {

template <int pass>
__forceinline__ void hysteresis(const ForestArguments& a) {
    constexpr int contact = ForestArguments::by_strength;
    await_previous_kernel();
    if constexpr (pass == ForestArguments::join_in_tile) {
        join_in_tile<contact>(a);
    } else if constexpr (pass == ForestArguments::join_tiles) {
        join_tiles<contact>(a);
    } else {
        const Strand strand(a.mask);
        if (strand.count == 0) return;
        const Runs own = image_grid<contact>(a).at(strand.x / strand_pixels, strand.y);
        u32 kept = own.all;
        Forest{a.parents}.for_roots_of(own.pairs(), own.first_node, [&](u32 pair, int root) {
            if (root != 0) kept ^= first_run(own.weak & (0 - pair));
        });
        strand.write_mask(a.target, kept);
    }
}

}  // namespace pixfuse::cuda
