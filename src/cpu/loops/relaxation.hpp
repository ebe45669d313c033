#pragma once

#include <cstddef>
#include <cstdint>

#include "ir/shared/relaxation.hpp"

// The two halves of an iteration of TV-L1, on one row.
namespace pixfuse::cpu {

/// A row of each plane, one after another. Each has this many floats of 0 on both sides.
struct FlowRow {
    static constexpr int margin = 16;

    /// The flow's components follow these, and then each one's two duals.
    enum : std::uint8_t { g_x, g_y, offset, per_texture, terms };

    float* first;
    std::ptrdiff_t plane_step;
    int width;
    int components;

    static int planes(int components) { return terms + 3 * components; }
    float* plane(int index) const { return first + index * plane_step; }
    float* u(int component) const { return plane(terms + component); }
    float* p(int component, int axis) const { return plane(terms + components + 2 * component + axis); }
};

struct RelaxationLoops {
    /// Returns the units of change.
    std::uint64_t (*move_flow)(const ir::Relaxation& how, const FlowRow& row, const FlowRow& above);
    void (*move_duals)(const ir::Relaxation& how, const FlowRow& row, const FlowRow& below);
};

RelaxationLoops relaxation_loops(int components);

}  // namespace pixfuse::cpu
