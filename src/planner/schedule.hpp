#pragma once

#include "ir/program_builder.hpp"

namespace pixfuse::detail {

/// The most ir::weight in the expression of one stored value. Two fit a kernel's 4 KiB of arguments.
inline constexpr int max_value_cost = 192;

/// Sorts vertices into waves, and chooses which go through memory. A wave is a set of kernels that need
/// nothing from each other: each loads what earlier waves have stored, and computes the rest.
///
/// In `x / sum(x) + 1`, the sum is stored by wave 0. The division and the addition are one kernel of wave 1.
class Schedule {
public:
    /// Which other pixels a pixel is computed from, in rising order of their number.
    enum class Footprint : std::uint8_t { pixel, mapped, nearest, interpolation, neighbourhood };

    /// A vertex's "subtree" is the vertex, and those of its operands that its kernel computes too.
    struct Entry {
        int wave = 0;  ///< The first in which the vertex can be computed.
        /// For a reduction, or a scalar that the reduction's kernel can finish: the reduced image. Else -1.
        int reduced = -1;
        int cost = 0;     ///< At least the ir::weight of the subtree.
        int effort = 0;   ///< Likewise for its OpFacts::effort.
        int nesting = 0;  ///< The most joins and folds above one another in the subtree.
        Footprint footprint = Footprint::pixel;  ///< The largest in the subtree.
        bool wide = false;    ///< The subtree has a value of more than ir::max_narrow_channels.
        bool stored = false;  ///< Kernels of later waves load the vertex, and do not compute it again.
        bool cut = false;     ///< The vertex is stored, and all its users wait for a later wave.
    };

    explicit Schedule(const ir::Structure& structure);

    const Entry& operator[](int vertex) const noexcept { return entries_[vertex]; }
    ir::ProgramBuilder builder(int wave) const;

private:
    struct Users {
        int all = 0;
        int maps = 0;
        int filtered = 0;  ///< Those that are filters' sources.
    };

    bool fuses_its_source(const ir::Vertex& vertex) const;
    void cut_shared_factors(const ir::Vertex& source);
    int narrowest_of(int source) const;
    void cut_source(int source);
    int operand_in_memory(const ir::Vertex& vertex) const;
    void place(int vertex);
    void place_primitive(int vertex);
    void place_scalar(int vertex);
    bool fits_one_kernel(int vertex);
    bool cut_below(int vertex);
    int first_wave_as_operand(int vertex) const noexcept;
    int first_wave_in_memory(int vertex) const noexcept;

    const std::vector<ir::Vertex>& vertices_;
    bool for_gpu_;
    std::vector<Entry> entries_;
    std::vector<Users> users_;
};

}  // namespace pixfuse::detail
