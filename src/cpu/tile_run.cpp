#include <algorithm>
#include <cstring>

#include "core/parallel.hpp"
#include "cpu/tile_program.hpp"

// Running a TileProgram: its scalars, its tiles, and the results of its reductions.
namespace pixfuse::cpu {
namespace {

using detail::Arguments;
using detail::View;
using ir::Instruction;
using ir::Op;
using ir::Stage;

/// Float sums are kept apart for each band of about this many pixels, whichever thread runs it, and then
/// added in order. So they do not depend on the number of threads.
constexpr std::int64_t band_pixels = 1 << 15;

/// Memory that a thread keeps between calls, so that a warm call allocates nothing.
class Workspace {
public:
    /// Makes room for the kernel's scalars, or for its tile buffers.
    void lay_out(const TileProgram& kernel, bool scalars) {
        const std::size_t lines = (scalars ? kernel.scalar_bytes : kernel.tile_bytes) / sizeof(Line);
        if (lines_.size() < lines) lines_.resize(lines);
        values.resize(kernel.operations.size());
    }
    std::byte* buffer(const TileProgram::Operation& operation) {
        return reinterpret_cast<std::byte*>(lines_.data()) + operation.offset;
    }

    std::vector<const std::byte*> values;  ///< Where each instruction's result is.
    std::vector<Total> totals;

private:
    struct alignas(64) Line {
        std::array<std::byte, 64> bytes;
    };
    std::vector<Line> lines_;
};

/// The thread's workspace, or a new one while the thread is ending and has lost its own.
template <bool scalars>
class BorrowedWorkspace {
public:
    explicit BorrowedWorkspace(const TileProgram& kernel) : workspace_(gone() ? spare_ : kept()) {
        workspace_.lay_out(kernel, scalars);
    }
    Workspace* operator->() const noexcept { return &workspace_; }

private:
    static bool& gone() {
        static thread_local bool flag = false;
        return flag;
    }
    static Workspace& kept() {
        static thread_local struct Kept : Workspace {
            ~Kept() { gone() = true; }
        } workspace;
        return workspace;
    }

    Workspace spare_;
    Workspace& workspace_;
};

void fill_pattern(std::byte* target, std::size_t bytes, const std::byte* pattern, std::size_t pattern_bytes) {
    std::memcpy(target, pattern, pattern_bytes);
    for (std::size_t done = pattern_bytes; done < bytes; done *= 2) {
        std::memcpy(target + done, target, std::min(done, bytes - done));
    }
}

class Call {
public:
    Call(const TileProgram& kernel, const Arguments& arguments)
        : kernel_(kernel),
          program_(kernel.program),
          arguments_(arguments),
          scalars_(kernel),
          width_(std::int64_t{arguments.domain.width} * program_.flattened),
          height_(arguments.domain.height) {
        const auto& views = arguments.views;
        if (!program_.needs_coordinates() &&
            std::all_of(views.begin(), views.end(), std::mem_fn(&View::continuous))) {
            width_ *= std::exchange(height_, 1);
        }
        tile_pixels_ = std::min(static_cast<std::int64_t>(kernel.tile_pixels), width_);
        tiles_per_row_ = detail::divide_up(width_, tile_pixels_);
        tiles_per_band_ =
            std::max<std::int64_t>(band_pixels / std::max<std::int64_t>(tile_pixels_, loop_granule), 1);
    }

    void run() {
        run_scalars(Stage::before);
        const std::int64_t bands = detail::divide_up(tiles_per_row_ * height_, tiles_per_band_);
        scalars_->totals.assign(bands * kernel_.totals, {});
        detail::parallel_for(bands, kernel_.tile_bytes / kernel_.tile_pixels * width_ * height_,
                             [this](std::int64_t first, std::int64_t last) { run_bands(first, last); });
        run_scalars(Stage::after);
        for (const ir::Store& store : program_.stores) {
            if (program_.code[store.value].stage == Stage::pixel) continue;
            std::memcpy(arguments_.views[store.view].data, scalars_->values[store.value],
                        kernel_.operations[store.value].pixel_bytes);
        }
    }

private:
    /// Pixels x to x + count of row y.
    struct Span {
        std::int64_t x;
        std::int64_t y;
        std::size_t count;
    };

    Tile tile_for(const Instruction& instruction, const std::byte* const* values, std::byte* out,
                  std::size_t pixels) const {
        Tile tile{.out = out,
                  .pixels = pixels,
                  .channels = instruction.type.channels,
                  .detail = instruction.detail};
        for (int i = 0; i < ir::max_operands && instruction.in[i] >= 0; ++i) {
            tile.in[i] = values[instruction.in[i]];
            tile.in_channels[i] = program_.code[instruction.in[i]].type.channels;
        }
        if (instruction.op == Op::lookup) tile.in[1] = arguments_.views[instruction.view].data;
        return tile;
    }

    ir::Run follow(int map, ir::Run run) const {
        if (map < 0) return run;
        const ir::Map& step = program_.maps[map];
        return ir::follow(step.mapping, arguments_.payloads[step.payload].as<ir::Window>(),
                          follow(step.parent, run));
    }

    /// Fills `out` from a mapped load or from `inside`, halving the span until each part is a regular run.
    void read_mapped(int index, Span span, std::byte* out) const {
        const Instruction& instruction = program_.code[index];
        const std::size_t bytes = kernel_.operations[index].pixel_bytes;
        const int x = static_cast<int>(span.x);
        const ir::Run run = follow(instruction.map,
                                   {x, x + static_cast<int>(span.count) - 1, static_cast<int>(span.y), true});
        const bool single = span.count == 1;
        if (instruction.op == Op::inside) {
            const auto window = arguments_.payloads[instruction.payload].as<ir::Window>();
            const bool first = ir::covers(window, run.first, run.y);
            const int nearest =
                std::clamp(window.left, std::min(run.first, run.last), std::max(run.first, run.last));
            if (single || (run.regular && (first ? ir::covers(window, run.last, run.y)
                                                 : !ir::covers(window, nearest, run.y)))) {
                std::memset(out, first ? 0xFF : 0, span.count);
                return;
            }
        } else if (single || run.regular) {
            const std::byte* row = arguments_.views[instruction.view].row(run.y);
            if (single || run.first < run.last) {
                std::memcpy(out, row + run.first * bytes, span.count * bytes);
            } else {
                kernel_.operations[index].loop({.out = out,
                                                .in = {row + run.last * bytes},
                                                .pixels = span.count,
                                                .channels = static_cast<int>(bytes)});
            }
            return;
        }
        const std::size_t half = span.count / 2;
        read_mapped(index, {span.x, span.y, half}, out);
        read_mapped(index, {span.x + static_cast<std::int64_t>(half), span.y, span.count - half},
                    out + half * bytes);
    }

    void run_scalars(Stage stage) {
        for (int index = 0; index < std::ssize(program_.code); ++index) {
            const Instruction& instruction = program_.code[index];
            if (instruction.stage != stage) continue;
            const TileProgram::Operation& operation = kernel_.operations[index];
            std::byte* out = scalars_->buffer(operation);
            scalars_->values[index] = out;
            if (instruction.op == Op::constant) {
                std::memcpy(out, arguments_.payloads[instruction.payload].words.data(),
                            operation.pixel_bytes);
            } else if (ir::family(instruction.op) == ir::Family::source) {
                read_mapped(index, {0, 0, 1}, out);
            } else if (operation.accumulator != nullptr) {
                finish_reduction(instruction, operation.first_total, reinterpret_cast<double*>(out));
            } else {
                operation.loop(tile_for(instruction, scalars_->values.data(), out, 1));
            }
        }
    }

    void finish_reduction(const Instruction& instruction, int first_total, double* out) const {
        const int channels = program_.code[instruction.in[0]].type.channels;
        const bool pooled = instruction.type.channels == 1;
        const std::vector<Total>& totals = scalars_->totals;
        Total all;
        for (int c = 0; c < channels; ++c) {
            if (!pooled) all = {};
            for (std::size_t i = first_total + c; i < totals.size(); i += kernel_.totals) {
                all.exact += totals[i].exact;
                all.real += totals[i].real;
                if (instruction.op == Op::minimum) all.best.keep_better<false>(totals[i].best);
                if (instruction.op == Op::maximum) all.best.keep_better<true>(totals[i].best);
            }
            out[pooled ? 0 : c] = static_cast<double>(all.exact) + all.real;
        }
        if (ir::is_extremum(instruction.op)) {
            out[0] = all.best.value;
            out[1] = all.best.x();
            out[2] = all.best.y();
        }
    }

    void run_bands(std::int64_t first, std::int64_t last) const {
        const BorrowedWorkspace<false> workspace(kernel_);
        for (int index = 0; index < std::ssize(program_.code); ++index) {
            const Instruction& splat = program_.code[index];
            if (splat.op != Op::splat) continue;
            const TileProgram::Operation& operation = kernel_.operations[index];
            workspace->values[index] = workspace->buffer(operation);
            fill_pattern(workspace->buffer(operation), tile_pixels_ * operation.pixel_bytes,
                         scalars_->values[splat.in[0]], kernel_.operations[splat.in[0]].pixel_bytes);
        }
        const std::int64_t end = std::min(last * tiles_per_band_, tiles_per_row_ * height_);
        for (std::int64_t tile = first * tiles_per_band_; tile < end; ++tile) {
            Total* totals = scalars_->totals.data() + tile / tiles_per_band_ * kernel_.totals;
            const std::int64_t x = tile % tiles_per_row_ * tile_pixels_;
            const std::int64_t y = tile / tiles_per_row_;
            const std::int64_t count = std::min(tile_pixels_, width_ - x);
            const std::int64_t whole = count - count % static_cast<std::int64_t>(loop_granule);
            if (whole > 0) {
                run_tile(workspace, {x, y, static_cast<std::size_t>(whole)},
                         !arguments_.in_place || kernel_.writes_last, totals);
            }
            if (whole < count)
                run_tile(workspace, {x + whole, y, static_cast<std::size_t>(count - whole)}, false, totals);
        }
    }

    /// Loops run past the end of a short span, so that one goes through buffers, and not `direct`.
    void run_tile(const BorrowedWorkspace<false>& workspace, Span span, bool direct, Total* totals) const {
        const std::byte** values = workspace->values.data();
        const auto address = [&](int view, std::size_t pixel_bytes) {
            return arguments_.views[view].row(span.y) + span.x * pixel_bytes;
        };
        for (const int index : kernel_.per_tile) {
            const Instruction& instruction = program_.code[index];
            const TileProgram::Operation& operation = kernel_.operations[index];
            if (operation.accumulator != nullptr) {
                operation.accumulator(tile_for(instruction, values, nullptr, span.count),
                                      static_cast<int>(span.x), static_cast<int>(span.y),
                                      totals + operation.first_total);
                continue;
            }
            std::byte* out = workspace->buffer(operation);
            if (instruction.op == Op::load && instruction.map < 0) {
                std::byte* pixels = address(instruction.view, operation.pixel_bytes);
                if (direct) {
                    out = pixels;
                } else {
                    std::memcpy(out, pixels, span.count * operation.pixel_bytes);
                }
            } else if (ir::family(instruction.op) == ir::Family::source) {
                read_mapped(index, span, out);
            } else {
                if (direct && operation.direct_store >= 0)
                    out = address(operation.direct_store, operation.pixel_bytes);
                operation.loop(tile_for(instruction, values, out, span.count));
            }
            values[index] = out;
        }
        for (const ir::Store& store : program_.stores) {
            if (program_.code[store.value].stage != Stage::pixel) continue;
            const std::size_t bytes = kernel_.operations[store.value].pixel_bytes;
            std::byte* target = address(store.view, bytes);
            if (target != values[store.value]) std::memcpy(target, values[store.value], span.count * bytes);
        }
    }

    const TileProgram& kernel_;
    const ir::Program& program_;
    const Arguments& arguments_;
    BorrowedWorkspace<true> scalars_;
    std::int64_t width_;
    std::int64_t height_;
    std::int64_t tile_pixels_;
    std::int64_t tiles_per_row_;
    std::int64_t tiles_per_band_;
};

}  // namespace

void TileProgram::run(const Arguments& arguments) const {
    Call(*this, arguments).run();
}

}  // namespace pixfuse::cpu
