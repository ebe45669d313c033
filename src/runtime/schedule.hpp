#pragma once

#include "ir/program_builder.hpp"

namespace pixfuse::detail {

/// The most ir::weight in the expression of one stored value. Two fit a kernel's 4 KiB of arguments.
inline constexpr int max_value_cost = 192;

/// Sorts vertices into waves. A kernel loads what earlier waves left in memory, and computes the rest.
class Schedule {
public:
    enum class Reach : std::uint8_t { pixel, nearest, interpolation, filter };

    struct Entry {
        int wave = 0;  ///< The first in which the vertex can be computed.
        /// For a reduction, or a scalar that its kernel can finish: the image that is reduced. Else -1.
        int reduced = -1;
        int cost = 0;                ///< At least that of computing it in its wave.
        int nesting = 0;             ///< The most joins and folds above one another in that.
        Reach reach = Reach::pixel;  ///< The farthest of the stencils in that.
        bool wide = false;           ///< That involves more than ir::max_narrow_channels.
        bool settled = false;        ///< Later waves load it, where they would compute another vertex again.
        bool cut = false;            ///< It is settled, and whatever uses it waits for a later wave.
    };

    explicit Schedule(const std::vector<ir::Vertex>& vertices);

    const Entry& operator[](int vertex) const noexcept { return entries_[vertex]; }
    ir::ProgramBuilder builder(int wave) const;

private:
    void cut_what_cannot_fuse(const ir::Vertex& vertex);
    void place(int vertex);
    void place_scalar(int vertex);
    bool fits_one_kernel(int vertex);
    bool cut_below(int vertex);
    int first_wave_as_operand(int vertex) const noexcept;
    int first_wave_in_memory(int vertex) const noexcept;

    const std::vector<ir::Vertex>& vertices_;
    std::vector<Entry> entries_;
};

}  // namespace pixfuse::detail
