#pragma once

#include "cuda/device/primitives/arguments.hpp"
#include "ir/shared/polynomials.hpp"

// What the host passes to the kernels of Farneback's flow.
namespace pixfuse::cuda {

/// A block makes a piece of one row. It sums down so many of the frame's columns at a time, into shared
/// memory.
struct ShrinkArguments {
    static constexpr int block_columns = 2 * primitive_threads;

    Plane frames[2];  ///< The grid's y chooses one.
    Plane results[2];
    ir::Bell bell;
    int piece_width;  ///< At most a block's threads.
};

/// One iteration. A block keeps the equations of a square in shared memory: its tile, and a window's radius
/// around that. Those of a wider window go through `equations` and `column_means`, in three launches.
struct PolynomialArguments {
    static constexpr int most_square_side = 49;
    static constexpr int most_tiled_radius = 12;
    enum Pass { write_equations = -3, blend_columns, blend_rows };

    struct Polynomials {
        const float* first_four;
        const float* a_xy;
    };

    Polynomials earlier;
    Polynomials later;
    const ir::Displacement* guess;
    ir::Displacement* flow;
    int width;
    int height;
    int square_side;
    int tiles_across;
    bool backwards;  ///< Every other iteration, so that each starts with what the last left in the cache.
    float weights[most_tiled_radius + 1];  ///< From the middle out.
    ir::Bell window;
    ir::FlowEquations* equations;
    ir::FlowEquations* column_means;
};

}  // namespace pixfuse::cuda
