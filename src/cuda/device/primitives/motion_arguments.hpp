#pragma once

#include "cuda/device/primitives/arguments.hpp"
#include "ir/shared/mixtures.hpp"
#include "ir/shared/tracking.hpp"

// What the host passes to the kernels of backgrounds and flow. A Plane without data is absent.
namespace pixfuse::cuda {

struct MixtureArguments {
    Plane frame;
    Plane earlier;
    Plane model;
    Plane mask;
    const ir::Learning* learning;
    ir::Mixture mixture;
};

struct TrackArguments {
    Plane earlier;
    Plane later;
    Plane guesses;
    Plane points;
    Plane shifts;
    Plane found;
    Plane errors;
    ir::Tracking tracking;
};

/// A warp tracks a point, and each lane keeps up to so many of its window's elements in registers.
inline constexpr int most_kept_elements = 16;

}  // namespace pixfuse::cuda
