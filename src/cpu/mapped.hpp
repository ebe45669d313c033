#pragma once

#include "cpu/loops/loops.hpp"
#include "cpu/stencil.hpp"

namespace pixfuse::cpu {

/// Pixels x to x + count of row y. It fits two registers: a copy on the stack would have to wait for a tile's
/// stores to reach memory.
struct RowPart {
    std::int64_t x;
    int y;
    int count;
};

/// Reads a load, a stencil, a window, `position` or `inside` through its coordinate maps.
class MappedSource {
public:
    /// `reverse` is the reverse_loop(). If the instruction is a stencil, `stencil` has its rows.
    MappedSource(const ir::Program& program, const ir::Instruction& source,
                 const detail::Arguments& arguments, Loop reverse, Stencil* stencil)
        : program_(program), source_(source), arguments_(arguments), reverse_(reverse), stencil_(stencil) {}

    /// The columns that the kernel's rows read.
    Columns columns() const;

    /// The span's pixels in the image, if they lie there in order; else null.
    std::byte* find(RowPart span) const;

    void read(RowPart span, std::byte* out) const;

private:
    /// Pixels of one row, `step` apart: -1, 0 or 1.
    struct Walk {
        int x;
        int y;
        int step;
        int count;
    };

    /// Where the start of the span comes from: as much of it as is one walk.
    Walk trace(RowPart span) const;
    Walk follow(int map, Walk walk) const;
    std::byte* first_pixel(Walk walk) const;
    void copy(Walk walk, std::byte* out) const;
    void count_up(Walk walk, std::byte* out) const;
    void mark_inside(Walk walk, std::byte* out) const;

    const ir::Program& program_;
    const ir::Instruction& source_;
    const detail::Arguments& arguments_;
    Loop reverse_;
    Stencil* stencil_;
};

/// Repeats a pattern of bytes. `bytes` is at least `pattern_bytes`.
void fill_pattern(std::byte* target, std::size_t bytes, const std::byte* pattern, std::size_t pattern_bytes);

}  // namespace pixfuse::cpu
