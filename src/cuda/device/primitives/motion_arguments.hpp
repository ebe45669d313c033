#pragma once

#include "cuda/device/primitives/arguments.hpp"
#include "ir/shared/mixtures.hpp"
#include "ir/shared/relaxation.hpp"
#include "ir/shared/tracking.hpp"

// What the host passes to the kernels of backgrounds and flow. A Plane without data is absent.
namespace pixfuse::cuda {

struct MixtureArguments {
    int width;  ///< Of the frame.
    int height;
    Plane earlier;
    Plane model;
    Plane mask;
    const ir::Learning* computed_learning;  ///< Or null.
    ir::Learning known_learning;
    ir::Mixture mixture;
    int capacity;
};

struct TrackArguments {
    /// A warp tracks a point. A lane takes runs of so many elements down a column of the window.
    static constexpr int run_length = 7;
    /// Where every pixel of one channel is tracked, a block takes a tile of them, if their windows fit.
    static constexpr int dense_columns = 32;
    static constexpr int dense_rows = primitive_threads / dense_columns;
    static constexpr int most_dense_side = 41;

    Plane frames[ir::Tracking::most_levels][2];
    Plane guesses;
    Plane points;
    Plane results;
    Plane found;
    Plane errors;
    ir::Tracking tracking;
    int runs;
};

/// A block runs a batch of iterations on a tile that stays in registers. Each iteration spoils a pixel of the
/// tile's rim, so tiles overlap by a batch on every side.
struct RelaxArguments {
    static constexpr int threads = 256;
    static constexpr int batch_length = 4;
    static constexpr int thread_rows = 4;
    static constexpr int tile_width = 2 * 32;
    static constexpr int tile_height = threads / 32 * thread_rows;
    static constexpr int kept_width = tile_width - 2 * batch_length;
    static constexpr int kept_height = tile_height - 2 * batch_length;
    /// Between batches, a row has so many pairs of pixels of each channel in turn.
    static constexpr int planar_pairs = 16;

    /// What the blocks tell each other.
    struct Progress {
        unsigned long long changes[batch_length];  ///< In each iteration of the batch.
        unsigned tickets;                          ///< One for each tile of each batch, in order.
        unsigned last_tickets;                     ///< For the repeat of the last batch.
        unsigned finished_tiles;                   ///< Of the batch.
        unsigned verdict;  ///< Twice the iterations that count so far, and 1 if no more will.
        unsigned departures;
    };
    struct State {
        Plane flow;
        Plane duals;
    };

    Plane terms;
    State given;
    State result;
    Plane planar_terms;
    Plane planar_states[2];      ///< What the even batches write, and the odd ones.
    Progress* progress;          ///< Zeroed, as is the next.
    unsigned* finished_in_rows;  ///< For each row of tiles, in all batches.
    ir::Relaxation relaxation;
    int tiles_across;
    int tiles_down;
};

}  // namespace pixfuse::cuda
