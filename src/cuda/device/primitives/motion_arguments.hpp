#pragma once

#include "cuda/device/primitives/arguments.hpp"
#include "ir/shared/mixtures.hpp"
#include "ir/shared/relaxation.hpp"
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

/// A launch runs a batch of iterations on tiles that stay in registers. Each iteration spoils a pixel of the
/// tile's rim, so tiles overlap by a batch on every side.
struct RelaxArguments {
    static constexpr int batch_length = 4;
    static constexpr int thread_rows = 8;
    static constexpr int tile_width = 32;
    static constexpr int tile_height = primitive_threads / 32 * thread_rows;
    static constexpr int kept_width = tile_width - 2 * batch_length;
    static constexpr int kept_height = tile_height - 2 * batch_length;

    /// Only when a batch is over is it known that the flow settled within it. The batches after that do
    /// nothing, and a last launch runs it again, as far as it should have gone.
    struct Progress {
        int batch;
        int iterations;
        int has_settled;
    };
    struct State {
        Plane flow;
        Plane duals;
    };

    Plane terms;
    State given;
    State even;  ///< What the even batches write.
    State odd;
    State result;
    Progress* progress;
    unsigned long long* changes;  ///< Zeroed: one for each iteration of a batch, and a count of blocks.
    ir::Relaxation relaxation;
    int batch;
    int tiles_across;
    int tiles;
};

}  // namespace pixfuse::cuda
