#include <algorithm>
#include <cstring>

#include "core/parallel.hpp"
#include "cpu/mapped.hpp"
#include "cpu/workspace.hpp"

// Running a TileProgram: its scalars, its tiles, and the results of its reductions.
namespace pixfuse::cpu {
namespace {

using detail::Arguments;
using ir::Instruction;
using ir::Op;
using ir::Stage;

/// A call that moves more than this leaves little of its result in a usual last-level cache.
constexpr std::size_t cached_bytes = 8 << 20;

/// How far past a pixel of the view a loop prefetches. What lies beside a short row is of no use.
std::size_t prefetch_distance(const detail::View& view) {
    constexpr std::size_t bytes = usual_prefetch_bytes;
    const std::size_t row = view.row_bytes();
    const bool wastes_little = view.size.height == 1 || std::min(view.step - row, bytes) <= row / 8;
    return wastes_little ? bytes : view.step * detail::divide_up(bytes, row);
}

/// Of the image that a resize or a filter samples.
Size source_size(const Instruction& stencil, const Arguments& arguments) noexcept {
    if (stencil.op == Op::filter) return arguments.domain;
    const auto scaling = arguments.payloads[stencil.payload].as<ir::Scaling>();
    return {scaling.width, scaling.height};
}

/// What one thread needs to run tiles.
struct TileThread {
    BorrowedWorkspace<false> workspace;
    std::vector<std::unique_ptr<Stencil>> stencils;  ///< By instruction, if there are any.
};

class TileRun {
public:
    TileRun(const TileProgram& kernel, const Arguments& arguments, bool nested)
        : kernel_(kernel),
          program_(kernel.program),
          arguments_(arguments),
          scalars_(kernel, nested),
          width_(std::int64_t{arguments.domain.width} * program_.flattened),
          height_(arguments.domain.height) {
        const auto& views = arguments.views;
        if (!program_.needs_coordinates() &&
            std::all_of(views.begin(), views.end(), std::mem_fn(&detail::View::continuous))) {
            width_ *= std::exchange(height_, 1);
        }
        tile_pixels_ = std::min(static_cast<std::int64_t>(kernel.tile_pixels), width_);
        outgrows_cache_ = !nested && kernel.steps.size() == 1 && cost() > cached_bytes;
        tiles_per_row_ = detail::divide_up(width_, tile_pixels_);
        tiles_per_band_ =
            std::max<std::int64_t>(band_pixels / std::max<std::int64_t>(tile_pixels_, loop_granule), 1);
    }

    void run() {
        run_scalars(Stage::before);
        const std::int64_t bands = detail::divide_up(tiles_per_row_ * height_, tiles_per_band_);
        scalars_->totals.assign(bands * kernel_.totals, {});
        // A stencil sets up its rows for each range, so it gets few and long ones.
        const std::int64_t parts =
            !kernel_.has_stencils ? bands : std::min<std::int64_t>(bands, 2 * detail::thread_count());
        detail::parallel_for(parts, cost(), [&](std::int64_t first, std::int64_t last) {
            parts == bands ? run_bands(first, last) : run_bands(first * bands / parts, last * bands / parts);
        });
        run_scalars(Stage::after);
        for (const ir::Store& store : program_.stores) {
            if (program_.code[store.value].stage == Stage::pixel) continue;
            std::memcpy(arguments_.views[store.view].data, scalars_->values()[store.value],
                        kernel_.operations[store.value].pixel_bytes);
        }
    }

    /// For a stencil's source, which runs on one thread, a row at a time.
    void begin_rows(TileThread& thread) {
        run_scalars(Stage::before);
        prepare(thread);
    }

    void run_row(const TileThread& thread, int y) const {
        for (RowPart tile = tile_at(0, y); tile.y == y; tile = next(tile))
            run_span(thread, tile, true, nullptr);
    }

private:
    std::size_t cost() const {
        constexpr int cells_per_pixel_cost = 16;
        std::int64_t pixels = width_ * height_;
        for (std::size_t index = 0; index < program_.code.size() && kernel_.has_stencils; ++index) {
            const Instruction& i = program_.code[index];
            if (i.source >= 0) pixels = std::max(pixels, source_size(i, arguments_).area());
            if (ir::family(i.op) != ir::Family::window) continue;
            const auto grid = arguments_.payloads[i.payload].as<ir::WindowGrid>();
            pixels +=
                width_ * height_ * grid.width * grid.height * ir::facts(i.op).effort / cells_per_pixel_cost;
        }
        return kernel_.pixel_cost * pixels;
    }

    [[gnu::always_inline]] static const Tile& aim(Tile& tile, int index,
                                                  const std::array<int, ir::max_operands>& in,
                                                  std::byte* const* values, std::size_t pixels) {
        tile.out = values[index];
        tile.in = {values[in[0]], values[in[1]], values[in[2]], values[in[3]]};
        tile.pixels = pixels;
        return tile;
    }

    [[gnu::always_inline]] const Tile& aim(Tile& tile, int index, std::byte* const* values,
                                           std::size_t pixels) const {
        const Instruction& instruction = program_.code[index];
        aim(tile, index, instruction.in, values, pixels);
        if (instruction.op == Op::lookup) tile.in[1] = arguments_.views[instruction.view].data;
        return tile;
    }

    MappedSource source(int index, Stencil* stencil = nullptr) const {
        return {program_, program_.code[index], arguments_, kernel_.operations[index].loop, stencil};
    }

    std::byte* address(const TileProgram::Port& port, RowPart span) const {
        return arguments_.views[port.view].row(span.y) + span.x * port.pixel_bytes;
    }

    void run_scalars(Stage stage) {
        for (int index = 0; index < std::ssize(program_.code); ++index) {
            const Instruction& instruction = program_.code[index];
            if (instruction.stage != stage) continue;
            const TileProgram::Operation& operation = kernel_.operations[index];
            std::byte* out = scalars_->buffer(operation);
            scalars_->values()[index] = out;
            if (instruction.op == Op::constant) {
                std::memcpy(out, arguments_.payloads[instruction.payload].words.data(),
                            operation.pixel_bytes);
            } else if (ir::family(instruction.op) == ir::Family::source) {
                source(index).read({0, 0, 1}, out);
            } else if (operation.accumulator != nullptr) {
                finish_reduction(instruction, operation.first_total, reinterpret_cast<double*>(out));
            } else {
                Tile tile = operation.shape;
                operation.loop(aim(tile, index, scalars_->values(), 1));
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

    RowPart tile_at(std::int64_t x, int y) const {
        return {x, y, y < height_ ? static_cast<int>(std::min(tile_pixels_, width_ - x)) : 0};
    }
    /// The next tile, which is empty after the last one.
    RowPart next(RowPart tile) const {
        if (tile.count == 0) return tile;
        return tile.x + tile_pixels_ < width_ ? tile_at(tile.x + tile_pixels_, tile.y)
                                              : tile_at(0, tile.y + 1);
    }

    std::unique_ptr<Stencil> stencil_for(int index) const {
        const Instruction& i = program_.code[index];
        if (i.source < 0) return make_window(i, arguments_, scalars_->values()[i.in[0]]);
        auto rows = rows_of(kernel_.sources[i.source], arguments_, source_size(i, arguments_));
        if (i.op == Op::filter) return make_filter(i, arguments_, std::move(rows));
        return make_resize(i, arguments_, source(index).columns(), std::move(rows));
    }

    void prepare(TileThread& thread) const {
        const auto& workspace = thread.workspace;
        if (kernel_.has_stencils) thread.stencils.resize(program_.code.size());
        for (int index = 0; index < std::ssize(program_.code); ++index) {
            const Instruction& instruction = program_.code[index];
            if (instruction.stage != Stage::pixel) continue;
            const TileProgram::Operation& operation = kernel_.operations[index];
            workspace->values()[index] = workspace->buffer(operation);
            if (instruction.fetches() && instruction.op != Op::load)
                thread.stencils[index] = stencil_for(index);
            if (instruction.op != Op::splat) continue;
            const std::size_t pixels =
                std::min<std::size_t>(tile_pixels_, operation.one_block ? max_block_elements : SIZE_MAX);
            fill_pattern(workspace->buffer(operation), pixels * operation.pixel_bytes,
                         scalars_->values()[instruction.in[0]],
                         kernel_.operations[instruction.in[0]].pixel_bytes);
        }
    }

    void start_prefetching(const TileThread& thread) const {
        std::size_t* ahead = thread.workspace->ahead();
        for (const TileProgram::Port& input : kernel_.inputs)
            ahead[input.value] = prefetch_distance(arguments_.views[input.view]);
        for (const TileProgram::Port& output : kernel_.outputs) {
            if (kernel_.operations[output.value].direct_store == output.view)
                ahead[output.value] = prefetch_distance(arguments_.views[output.view]);
        }
        Tile* tile = thread.workspace->tiles.data();
        for (const LoopCall& step : kernel_.steps) {
            // A load through a map most often wants the next row next.
            if (const Instruction& last = program_.code[step.last]; last.op == Op::load)
                ahead[step.last] = arguments_.views[last.view].step;
            const auto& in = step.operands(program_);
            tile->in_ahead = {ahead[in[0]], ahead[in[1]], ahead[in[2]], ahead[in[3]]};
            tile++->out_ahead = ahead[step.last];
        }
    }

    void run_bands(std::int64_t first, std::int64_t last) const {
        TileThread thread{{kernel_, false}};
        prepare(thread);
        const std::int64_t start = first * tiles_per_band_;
        RowPart tile =
            tile_at(start % tiles_per_row_ * tile_pixels_, static_cast<int>(start / tiles_per_row_));
        const bool direct = !arguments_.in_place || kernel_.writes_last;
        // Small images are likely in the cache.
        if (direct && cost() >= detail::min_parallel_bytes) start_prefetching(thread);
        for (std::int64_t band = first; band < last; ++band) {
            Total* totals = scalars_->totals.data() + band * kernel_.totals;
            for (std::int64_t i = 0; i < tiles_per_band_ && tile.count > 0; ++i) {
                run_span(thread, tile, direct, totals);
                tile = next(tile);
            }
        }
    }

    [[gnu::always_inline]] void run_span(const TileThread& thread, RowPart tile, bool direct,
                                         Total* totals) const {
        const int rest = kernel_.only_copies ? 0 : tile.count % int{loop_granule};
        const int whole = tile.count - rest;
        if (whole > 0) run_tile(thread, {tile.x, tile.y, whole}, direct, totals);
        if (rest > 0) run_tile(thread, {tile.x + whole, tile.y, rest}, false, totals);
    }

    void run_sample(const LoopCall& step, std::byte* const* values, std::size_t pixels) const {
        const int index = step.last;
        const Instruction& sample = program_.code[index];
        const auto [a, b, c, d] = std::holds_alternative<Pair>(step.work)
                                      ? step.operands(program_)
                                      : std::array{sample.in[0], -1, -1, -1};
        kernel_.operations[index].sampler({arguments_.views[sample.view],
                                           scalars_->values()[sample.in[1]],
                                           sample.variant.sample_form().border,
                                           {values[a], values[b], values[c], values[d]},
                                           program_.code[sample.in[0]].type.channels,
                                           pixels,
                                           values[index]});
    }

    /// Loops run past the end of a short span, so a short span goes through buffers, and is not `direct`.
    void run_tile(const TileThread& thread, RowPart span, bool direct, Total* totals) const {
        const auto& workspace = thread.workspace;
        std::byte** values = workspace->values();
        for (const TileProgram::Port& input : kernel_.inputs) {
            values[input.value] =
                direct ? address(input, span) : workspace->buffer(kernel_.operations[input.value]);
            if (!direct)
                std::memcpy(values[input.value], address(input, span), span.count * input.pixel_bytes);
        }
        for (const TileProgram::Port& output : kernel_.outputs) {
            const TileProgram::Operation& operation = kernel_.operations[output.value];
            if (operation.direct_store == output.view)
                values[output.value] = direct ? address(output, span) : workspace->buffer(operation);
        }
        Tile* next_tile = workspace->tiles.data();
        for (const LoopCall& step : kernel_.steps) {
            Tile* tile = next_tile++;
            const int index = step.last;
            const TileProgram::Operation& operation = kernel_.operations[index];
            if (const Chain* chain = std::get_if<Chain>(&step.work)) {
                chain->loop(chain->links, values, workspace->ahead(),
                            std::int64_t{span.count} * operation.shape.channels);
            } else if (operation.sampler != nullptr) {
                run_sample(step, values, span.count);
            } else if (const Pair* pair = std::get_if<Pair>(&step.work)) {
                pair->loop(aim(*tile, index, pair->in, values, span.count));
            } else if (const Picks* split = std::get_if<Picks>(&step.work)) {
                const auto [a, b, c, d] = split->planes;
                tile->outgrows_cache = outgrows_cache_ && direct;
                split->loop(aim(*tile, index, values, span.count),
                            {values[a], values[b], values[c], values[d]});
            } else if (const Joint* joint = std::get_if<Joint>(&step.work)) {
                joint->loop(aim(*tile, index, values, span.count), static_cast<int>(span.x), span.y,
                            totals[kernel_.operations[joint->first].first_total],
                            totals[kernel_.operations[joint->second].first_total]);
            } else if (operation.accumulator != nullptr) {
                operation.accumulator(aim(*tile, index, values, span.count), static_cast<int>(span.x), span.y,
                                      totals + operation.first_total);
            } else if (!operation.is_mapped) {
                tile->outgrows_cache = outgrows_cache_ && direct;
                operation.loop(aim(*tile, index, values, span.count));
            } else {
                const MappedSource fetched =
                    source(index, thread.stencils.empty() ? nullptr : thread.stencils[index].get());
                std::byte* const in_order =
                    direct && operation.direct_store < 0 ? fetched.find(span) : nullptr;
                if (operation.direct_store < 0)
                    values[index] = in_order != nullptr ? in_order : workspace->buffer(operation);
                if (in_order == nullptr) fetched.read(span, values[index]);
            }
        }
        for (const TileProgram::Port& output : kernel_.outputs) {
            std::byte* target = address(output, span);
            if (target != values[output.value])
                std::memcpy(target, values[output.value], span.count * output.pixel_bytes);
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
    bool outgrows_cache_;
};

/// Runs a stencil's source into a view whose rows are all one buffer.
class ProgramRows final : public SourceRows {
public:
    ProgramRows(const TileProgram& source, const Arguments& outer, Size size)
        : source_(source),
          views_(with_result(outer.views.first(source.program.views - 1), size)),
          arguments_{size, views_, outer.payloads},
          run_(source, arguments_, true),
          thread_{{source, true}} {
        run_.begin_rows(thread_);
    }

    const std::byte* find(int y) const override {
        return source_.steps.empty() && !source_.inputs.empty() ? views_[source_.inputs[0].view].row(y)
                                                                : nullptr;
    }

    void compute(int y, std::byte* out) override {
        views_.back().data = out;
        run_.run_row(thread_, y);
    }

    const detail::View* bytes() const override {
        const std::vector<Instruction>& code = source_.program.code;
        const bool only_widens = code.size() == 2 && !source_.inputs.empty() &&
                                 code[0].type.depth == Depth::u8 && code[1].op == Op::convert &&
                                 code[1].type.depth == Depth::f32;
        return only_widens ? &views_[code[0].view] : nullptr;
    }

private:
    static std::vector<detail::View> with_result(std::span<const detail::View> shared, Size size) {
        std::vector<detail::View> views(shared.begin(), shared.end());
        views.push_back({.size = size});
        return views;
    }

    const TileProgram& source_;
    std::vector<detail::View> views_;
    Arguments arguments_;
    TileRun run_;
    TileThread thread_;
};

}  // namespace

std::unique_ptr<SourceRows> rows_of(const detail::Kernel& source, const Arguments& outer, Size size) {
    return std::make_unique<ProgramRows>(static_cast<const TileProgram&>(source), outer, size);
}

void TileProgram::run(const Arguments& arguments) const {
    if (arguments.items == 1) return TileRun(*this, arguments, false).run();
    const std::size_t cost = pixel_cost * arguments.domain.area() * program.flattened * arguments.items;
    detail::parallel_for(arguments.items, cost, [&](std::int64_t first, std::int64_t last) {
        std::vector<detail::View> views(arguments.views.size());
        const Arguments item{arguments.domain, views, arguments.payloads, arguments.in_place};
        for (std::int64_t index = first; index < last; ++index) {
            for (std::size_t i = 0; i < views.size(); ++i) views[i] = arguments.views[i].item(index);
            TileRun(*this, item, false).run();
        }
    });
}

}  // namespace pixfuse::cpu
