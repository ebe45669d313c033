#pragma once

#include "cpu/loops/loops.hpp"
#include "cpu/stencil.hpp"

namespace pixfuse::cpu {

/// Reads a load, a resize, `position` or `inside` through its coordinate maps.
class MappedSource {
public:
    /// `reverse` is the reverse_loop(). If the instruction is a resize, `stencil` has its rows.
    MappedSource(const ir::Program& program, const ir::Instruction& source,
                 const detail::Arguments& arguments, Loop reverse, Stencil* stencil)
        : program_(program), source_(source), arguments_(arguments), reverse_(reverse), stencil_(stencil) {}

    /// The columns that the kernel's rows read.
    Columns columns() const;

    /// The span's pixels: in `room`, or if it `may_point`, in the image where they lie there in order.
    std::byte* read(RowPart span, std::byte* room, bool may_point) const;

private:
    /// Pixels of one row, `step` apart: -1, 0 or 1. Like a RowPart, it is never copied whole from the stack.
    struct Walk {
        int x;
        int y;
        int step;
        int count;
    };

    /// Where the start of the span comes from: as much of it as is one walk.
    void trace(RowPart span, Walk& walk) const;
    void follow(int map, Walk& walk) const;
    std::byte* first_pixel(const Walk& walk) const;
    void copy(const Walk& walk, std::byte* out) const;
    void count_up(const Walk& walk, std::byte* out) const;
    void mark_inside(const Walk& walk, std::byte* out) const;

    const ir::Program& program_;
    const ir::Instruction& source_;
    const detail::Arguments& arguments_;
    Loop reverse_;
    Stencil* stencil_;
};

/// Repeats a pattern of bytes. `bytes` is at least `pattern_bytes`.
void fill_pattern(std::byte* target, std::size_t bytes, const std::byte* pattern, std::size_t pattern_bytes);

}  // namespace pixfuse::cpu
