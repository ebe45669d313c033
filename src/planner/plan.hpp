#pragma once

#include "backend/backend.hpp"
#include "ir/dag.hpp"

namespace pixfuse::detail {

using ir::Packing;

bool suits(const View& view, Packing packing);

/// An image in memory during one eval: an input, an output, or a temporary between two steps.
struct PlannedImage {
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
    int items_vertex = -1;  ///< One with as many items as the step runs over.
    /// Indices of the plan's images: the program's views; or the primitive's operands and then its results,
    /// with -1 for weights, for a source, and for a result that nothing uses. What the source reads follows
    /// the operands, and counts among them.
    std::vector<int> images;
    std::size_t operands = 0;  ///< How many of those a primitive reads.
    std::vector<int> payload_vertices;
    int weight = 0;    ///< The ir::weight of its nodes.
    KernelRef kernel;  ///< The program or the source, as the PlanCache has had its device prepare it.
    std::vector<int> chain_vertices;  ///< Of a primitive's weights.
    ir::Program source;  ///< What computes the first operand, of a primitive that ir::takes_source().
    int source_vertex = -1;

    bool is_primitive() const noexcept { return program.code.empty(); }
    bool has_source() const noexcept { return !source.code.empty(); }
    /// Where the source's views start, among a primitive's images.
    std::size_t first_of_source() const noexcept {
        return has_source() ? operands - (source.views - 1) : operands;
    }
};

/// How to evaluate every Dag with one Structure.
struct Plan {
    std::vector<PlannedImage> images;
    std::vector<Step> steps;
    bool depends_on_balance = false;
};

/// Splits a Dag into as few steps as its reductions, its primitives and the size of a kernel allow.
Plan make_plan(const ir::Structure& structure, ir::Balance balance);

}  // namespace pixfuse::detail
