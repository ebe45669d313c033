#pragma once

#include <functional>
#include <map>
#include <tuple>

#include "ir/dag.hpp"
#include "ir/program.hpp"

namespace pixfuse::ir {

/// OpFacts::weight, for a vertex with its channels.
int weight(const Vertex& vertex) noexcept;

inline constexpr int memory_access_weight = facts(Op::load).weight;

/// A Program, and the vertices whose data fill its slots.
struct BoundProgram {
    Program program;
    std::vector<int> view_vertices;  ///< For a stored view, the vertex that is stored.
    std::vector<int> payload_vertices;
};

/// Lowers vertices to one Program. It pushes coordinate maps down to the loads, makes broadcasts explicit,
/// and computes equal values once. It recurses, so the planner must have bounded what it is given.
class ProgramBuilder {
public:
    /// `in_memory` tells which vertices an earlier kernel has left to be loaded.
    ProgramBuilder(const std::vector<Vertex>& vertices, std::function<bool(int)> in_memory)
        : vertices_(vertices), in_memory_(std::move(in_memory)) {}

    /// Computes the vertex, and stores it through a new view, which is returned.
    int store(int vertex);
    int cost() const noexcept { return cost_; }
    BoundProgram finish() &&;

private:
    /// Where a vertex is asked for: at which coordinates, and whether for one pixel only.
    struct Context {
        int map = -1;
        bool once = false;
    };

    int value(int vertex, Context context);
    int lower(int vertex, Context context);
    int compute(int vertex, Context context);
    int stencil(int vertex, Context context);
    int gather(int vertex, Context context);
    void link_weights(int chain, Instruction& instruction);
    int broadcast(int value, int channels, bool to_pixels);
    int emit(const Instruction& instruction);
    int view_of(int vertex);
    int payload_of(int vertex);

    const std::vector<Vertex>& vertices_;
    std::function<bool(int)> in_memory_;
    BoundProgram bound_;
    std::map<std::tuple<int, int, bool>, int> values_;
    std::map<int, int> read_views_;
    int cost_ = 0;
};

}  // namespace pixfuse::ir
