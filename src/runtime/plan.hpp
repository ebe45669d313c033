#pragma once

#include "ir/graph.hpp"
#include "runtime/backend.hpp"

namespace pixfuse::detail {

/// What a library call or a table needs of an image's layout, in rising strictness.
enum class Packing : std::uint8_t {
    any,
    whole_pixels,  ///< The address and the step are multiples of the pixel's size, and the step fits an int.
    continuous,    ///< No gaps, from an address that suits any access.
};

bool suits(const View& view, Packing packing);

/// An image in memory during one eval: an input, an output, or a temporary between two steps.
struct Buffer {
    int vertex = -1;
    int output = -1;  ///< Which root it receives.
    bool is_input = false;
    Packing packing = Packing::any;
    int written_at = -1;  ///< The step.
    int last_read_at = -1;
    /// In that last step, each pixel is read only to compute the same pixel.
    bool read_in_place = true;
};

/// A fused kernel, or a primitive if the program is empty.
struct Step {
    ir::Program program;
    /// For a kernel, a vertex of the domain's size; for a primitive, its own.
    int vertex = -1;
    /// The program's views, or the primitive's operands and then its result.
    std::vector<int> buffers;
    std::vector<int> payload_vertices;
    KernelRef kernel;  ///< The program, as the PlanCache has had its device prepare it.

    bool is_primitive() const noexcept { return program.code.empty(); }
};

/// How to evaluate every graph with one Structure.
struct Plan {
    std::vector<Buffer> buffers;
    std::vector<Step> steps;
};

/// Splits a graph into as few steps as its reductions, its primitives and the size of a kernel allow.
Plan make_plan(const ir::Structure& structure);

}  // namespace pixfuse::detail
