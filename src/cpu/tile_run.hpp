#pragma once

#include "cpu/mapped.hpp"
#include "cpu/workspace.hpp"

namespace pixfuse::cpu {

/// What one thread needs to run tiles.
struct TileThread {
    BorrowedWorkspace<false> workspace;
    Rings* rings;                                    ///< Null without tiers.
    std::vector<std::unique_ptr<Stencil>> stencils;  ///< By instruction, if there are any.
};

/// One call of a TileProgram: its scalars, its tiles, and the results of its reductions.
class TileRun {
public:
    TileRun(const TileProgram& kernel, const detail::Arguments& arguments, bool nested);

    void run();

    /// For a stencil's source or a tier, which runs on one thread, a row at a time.
    void begin_rows(TileThread& thread);
    void run_row(const TileThread& thread, int y) const;

private:
    std::size_t cost() const;
    std::int64_t pixels_in_a_band() const;
    bool is_direct() const;
    static const Tile& aim(Tile& tile, int index, const std::array<int, ir::max_operands>& in,
                           std::byte* const* values, std::size_t pixels);
    const Tile& aim(Tile& tile, int index, std::byte* const* values, std::size_t pixels) const;
    MappedSource source(int index, Stencil* stencil = nullptr) const;
    std::byte* address(const TileProgram::Port& port, RowPart span, Rings* rings = nullptr) const;
    RowPart tile_at(std::int64_t x, int y) const;
    RowPart next(RowPart tile) const;

    void run_scalars(ir::Stage stage);
    void finish_reduction(const ir::Instruction& instruction, int first_total, double* out) const;

    void prepare(TileThread& thread) const;
    std::unique_ptr<Stencil> stencil_for(int index, Rings* rings) const;
    void start_prefetching(const TileThread& thread) const;

    void run_in_parts(std::int64_t bands) const;
    void run_bands(const TileThread& thread, std::int64_t first, std::int64_t last) const;
    void run_span(const TileThread& thread, RowPart tile, bool direct, Total* totals) const;
    void run_tile(const TileThread& thread, RowPart span, bool direct, Total* totals) const;
    void run_step(const TileThread& thread, const LoopCall& step, Tile& tile, RowPart span, bool direct,
                  Total* totals) const;
    void run_sample(const LoopCall& step, std::byte* const* values, std::size_t pixels) const;

    const TileProgram& kernel_;
    const ir::Program& program_;
    const detail::Arguments& arguments_;
    BorrowedWorkspace<true> scalars_;
    std::int64_t width_;
    std::int64_t height_;
    std::int64_t tile_pixels_;
    std::int64_t tiles_per_row_;
    std::int64_t tiles_per_band_;
    bool outgrows_cache_;
};

}  // namespace pixfuse::cpu
