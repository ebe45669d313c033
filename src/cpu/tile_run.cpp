#include "cpu/tile_run.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>

#include "core/parallel.hpp"
#include "cpu/row_run.hpp"

namespace pixfuse::cpu {
namespace {

using detail::Arguments;
using ir::Instruction;
using ir::Op;
using ir::Stage;

/// A call that moves more than this leaves little of its result in a usual last-level cache.
constexpr std::size_t cached_bytes = 8 << 20;

/// How far past a pixel of the view a loop prefetches. What lies beside a short row is of no use, and a ring
/// is in the cache.
std::size_t prefetch_distance(const detail::View& view) {
    if (is_ring(view)) return 0;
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

void run_item(const TileProgram& kernel, const Arguments& arguments) {
    if (kernel.tiers.empty()) return TileRun(kernel, arguments, false).run();
    const std::vector<Instruction>& code = kernel.program.code;
    const Size size = kernel.program.resizes_tiles()
                          ? source_size(*std::ranges::find(code, Op::resize, &Instruction::op), arguments)
                          : arguments.domain;
    const std::vector<detail::View> views = with_rings(arguments.views, kernel, kernel.tiers, size);
    TileRun(kernel, {arguments.domain, views, arguments.payloads, arguments.in_place}, false).run();
}

}  // namespace

TileRun::TileRun(const TileProgram& kernel, const Arguments& arguments, bool nested)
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
        std::max<std::int64_t>(pixels_in_a_band() / std::max<std::int64_t>(tile_pixels_, loop_granule), 1);
}

void TileRun::run() {
    run_scalars(Stage::before);
    const std::int64_t bands = detail::divide_up(tiles_per_row_ * height_, tiles_per_band_);
    scalars_->totals.assign(bands * kernel_.totals, {});
    if (kernel_.has_stencils) {
        run_in_parts(bands);
    } else {
        detail::parallel_for(bands, cost(), [&](std::int64_t first, std::int64_t last) {
            TileThread thread{{kernel_, false}, nullptr};
            prepare(thread);
            run_bands(thread, first, last);
        });
    }
    run_scalars(Stage::after);
    for (const ir::Store& store : program_.stores) {
        if (program_.code[store.value].stage == Stage::pixel) continue;
        std::memcpy(arguments_.views[store.view].data, scalars_->values()[store.value],
                    kernel_.operations[store.value].pixel_bytes);
    }
}

void TileRun::begin_rows(TileThread& thread) {
    run_scalars(Stage::before);
    prepare(thread);
}

void TileRun::run_row(const TileThread& thread, int y) const {
    for (RowPart tile = tile_at(0, y); tile.y == y; tile = next(tile)) run_span(thread, tile, true, nullptr);
}

// Without sums, bands of costly pixels are shorter, so that a small result keeps many threads busy.
std::int64_t TileRun::pixels_in_a_band() const {
    const auto worthwhile = static_cast<std::int64_t>(cost() / (detail::min_parallel_bytes / 2));
    return kernel_.totals > 0 || worthwhile < 2 ? band_pixels
                                                : std::min(band_pixels, width_ * height_ / worthwhile);
}

std::size_t TileRun::cost() const {
    constexpr int cells_per_pixel_cost = 16;
    std::int64_t pixels = width_ * height_;
    for (std::size_t index = 0; index < program_.code.size() && kernel_.has_stencils; ++index) {
        const Instruction& i = program_.code[index];
        if (i.source >= 0) pixels = std::max(pixels, source_size(i, arguments_).area());
        if (ir::family(i.op) != ir::Family::window) continue;
        const auto grid = arguments_.payloads[i.payload].as<ir::WindowGrid>();
        pixels += width_ * height_ * grid.width * grid.height * ir::facts(i.op).effort / cells_per_pixel_cost;
    }
    return kernel_.pixel_cost * pixels;
}

[[gnu::always_inline]] inline const Tile& TileRun::aim(Tile& tile, int index,
                                                       const std::array<int, ir::max_operands>& in,
                                                       std::byte* const* values, std::size_t pixels) {
    tile.out = values[index];
    tile.in = {values[in[0]], values[in[1]], values[in[2]], values[in[3]]};
    tile.pixels = pixels;
    return tile;
}

[[gnu::always_inline]] inline const Tile& TileRun::aim(Tile& tile, int index, std::byte* const* values,
                                                       std::size_t pixels) const {
    const Instruction& instruction = program_.code[index];
    aim(tile, index, instruction.in, values, pixels);
    if (instruction.op == Op::lookup) tile.in[1] = arguments_.views[instruction.view].data;
    return tile;
}

[[gnu::always_inline]] inline MappedSource TileRun::source(int index, Stencil* stencil) const {
    return {program_, program_.code[index], arguments_, kernel_.operations[index].loop, stencil};
}

[[gnu::always_inline]] inline std::byte* TileRun::address(const TileProgram::Port& port, RowPart span,
                                                          Rings* rings) const {
    return ImageRows(arguments_.views, port.view, rings).row(span.y) + span.x * port.pixel_bytes;
}

void TileRun::run_scalars(Stage stage) {
    for (int index = 0; index < std::ssize(program_.code); ++index) {
        const Instruction& instruction = program_.code[index];
        if (instruction.stage != stage) continue;
        const TileProgram::Operation& operation = kernel_.operations[index];
        std::byte* out = scalars_->buffer(operation);
        scalars_->values()[index] = out;
        if (instruction.op == Op::constant) {
            std::memcpy(out, arguments_.payloads[instruction.payload].words.data(), operation.pixel_bytes);
        } else if (ir::family(instruction.op) == ir::Family::source) {
            source(index).read({0, 0, 1}, out, false);
        } else if (operation.accumulator != nullptr) {
            finish_reduction(instruction, operation.first_total, reinterpret_cast<double*>(out));
        } else {
            Tile tile = operation.shape;
            operation.loop(aim(tile, index, scalars_->values(), 1));
        }
    }
}

void TileRun::finish_reduction(const Instruction& instruction, int first_total, double* out) const {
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

RowPart TileRun::tile_at(std::int64_t x, int y) const {
    return {x, y, y < height_ ? static_cast<int>(std::min(tile_pixels_, width_ - x)) : 0};
}
/// The next tile, which is empty after the last one.
RowPart TileRun::next(RowPart tile) const {
    if (tile.count == 0) return tile;
    return tile.x + tile_pixels_ < width_ ? tile_at(tile.x + tile_pixels_, tile.y) : tile_at(0, tile.y + 1);
}

std::unique_ptr<Stencil> TileRun::stencil_for(int index, Rings* rings) const {
    const Instruction& i = program_.code[index];
    if (i.source < 0) return make_window(i, arguments_, rings, scalars_->values()[i.in[0]]);
    auto rows = rows_of(kernel_.sources[i.source], arguments_, rings, source_size(i, arguments_));
    if (i.op == Op::filter) return make_filter(i, arguments_, std::move(rows));
    return make_resize(i, arguments_, source(index).columns(), std::move(rows));
}

void TileRun::prepare(TileThread& thread) const {
    const auto& workspace = thread.workspace;
    if (kernel_.has_stencils) thread.stencils.resize(program_.code.size());
    for (int index = 0; index < std::ssize(program_.code); ++index) {
        const Instruction& instruction = program_.code[index];
        if (instruction.stage != Stage::pixel) continue;
        const TileProgram::Operation& operation = kernel_.operations[index];
        workspace->values()[index] = workspace->buffer(operation);
        if (operation.is_stencil) thread.stencils[index] = stencil_for(index, thread.rings);
        if (instruction.op != Op::splat) continue;
        const std::size_t pixels =
            std::min<std::size_t>(tile_pixels_, operation.one_block ? max_block_elements : SIZE_MAX);
        fill_pattern(workspace->buffer(operation), pixels * operation.pixel_bytes,
                     scalars_->values()[instruction.in[0]],
                     kernel_.operations[instruction.in[0]].pixel_bytes);
    }
    // Small images are likely in the cache.
    if (is_direct() && cost() >= detail::min_parallel_bytes) start_prefetching(thread);
}

void TileRun::start_prefetching(const TileThread& thread) const {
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
        const auto& in = step.in;
        tile->in_ahead = {ahead[in[0]], ahead[in[1]], ahead[in[2]], ahead[in[3]]};
        tile++->out_ahead = ahead[step.last];
    }
}

bool TileRun::is_direct() const {
    return !arguments_.in_place || kernel_.writes_last;
}

/// Each thread sets up its stencils once. Their rows start anew for each part, so those are few and long.
void TileRun::run_in_parts(std::int64_t bands) const {
    const std::int64_t threads = std::min<std::int64_t>(bands, detail::thread_count());
    const std::int64_t parts = std::min(bands, 2 * threads);
    std::atomic<std::int64_t> taken = 0;
    detail::parallel_for(threads, cost(), [&](std::int64_t /*first*/, std::int64_t /*last*/) {
        if (taken >= parts) return;
        const std::unique_ptr<Rings> rings = rings_of(kernel_, arguments_);
        TileThread thread{{kernel_, false}, rings.get()};
        prepare(thread);
        for (std::int64_t part = taken++; part < parts; part = taken++)
            run_bands(thread, part * bands / parts, (part + 1) * bands / parts);
    });
}

void TileRun::run_bands(const TileThread& thread, std::int64_t first, std::int64_t last) const {
    const std::int64_t start = first * tiles_per_band_;
    RowPart tile = tile_at(start % tiles_per_row_ * tile_pixels_, static_cast<int>(start / tiles_per_row_));
    const bool direct = is_direct();
    for (std::int64_t band = first; band < last; ++band) {
        Total* totals = scalars_->totals.data() + band * kernel_.totals;
        for (std::int64_t i = 0; i < tiles_per_band_ && tile.count > 0; ++i) {
            run_span(thread, tile, direct, totals);
            tile = next(tile);
        }
    }
}

[[gnu::always_inline]] inline void TileRun::run_span(const TileThread& thread, RowPart tile, bool direct,
                                                     Total* totals) const {
    const int rest = kernel_.only_copies ? 0 : tile.count % int{loop_granule};
    const int whole = tile.count - rest;
    if (whole > 0) run_tile(thread, {tile.x, tile.y, whole}, direct, totals);
    if (rest > 0) run_tile(thread, {tile.x + whole, tile.y, rest}, false, totals);
}

void TileRun::run_sample(const LoopCall& step, std::byte* const* values, std::size_t pixels) const {
    const int index = step.last;
    const Instruction& sample = program_.code[index];
    const auto [a, b, c, d] =
        std::holds_alternative<Pair>(step.work) ? step.in : std::array{sample.in[0], -1, -1, -1};
    kernel_.operations[index].sampler({arguments_.views[sample.view],
                                       scalars_->values()[sample.in[1]],
                                       sample.variant.sample_form().border,
                                       {values[a], values[b], values[c], values[d]},
                                       program_.code[sample.in[0]].type.channels,
                                       pixels,
                                       values[index]});
}

[[gnu::always_inline]] inline void TileRun::run_step(const TileThread& thread, const LoopCall& step,
                                                     Tile& tile, RowPart span, bool direct,
                                                     Total* totals) const {
    std::byte** values = thread.workspace->values();
    const int index = step.last;
    const TileProgram::Operation& operation = kernel_.operations[index];
    if (operation.is_mapped || operation.is_stencil) {
        const bool may_point = direct && operation.direct_store < 0;
        std::byte* room = operation.direct_store < 0 ? thread.workspace->buffer(operation) : values[index];
        Stencil* stencil = operation.is_stencil ? thread.stencils[index].get() : nullptr;
        values[index] = operation.is_mapped ? source(index, stencil).read(span, room, may_point)
                                            : stencil->pixels_of(span, room);
    } else if (const Chain* chain = std::get_if<Chain>(&step.work)) {
        chain->loop(chain->links, values, thread.workspace->ahead(),
                    std::int64_t{span.count} * operation.shape.channels);
    } else if (const Mix* mix = std::get_if<Mix>(&step.work)) {
        mix->loop(aim(tile, index, values, span.count), *mix, scalars_->values());
    } else if (operation.sampler != nullptr) {
        run_sample(step, values, span.count);
    } else if (const Picks* split = std::get_if<Picks>(&step.work)) {
        const auto [a, b, c, d] = split->planes;
        split->loop(aim(tile, index, values, span.count), {values[a], values[b], values[c], values[d]});
    } else if (const Joint* joint = std::get_if<Joint>(&step.work)) {
        joint->loop(aim(tile, index, values, span.count), static_cast<int>(span.x), span.y,
                    totals[kernel_.operations[joint->first].first_total],
                    totals[kernel_.operations[joint->second].first_total]);
    } else if (operation.accumulator != nullptr) {
        operation.accumulator(aim(tile, index, values, span.count), static_cast<int>(span.x), span.y,
                              totals + operation.first_total);
    } else {
        operation.loop(aim(tile, index, values, span.count));
    }
}

/// Loops run past the end of a short span, so a short span goes through buffers, and is not `direct`.
void TileRun::run_tile(const TileThread& thread, RowPart span, bool direct, Total* totals) const {
    const auto& workspace = thread.workspace;
    std::byte** values = workspace->values();
    for (const TileProgram::Port& input : kernel_.inputs) {
        std::byte* pixels = address(input, span, thread.rings);
        values[input.value] = direct ? pixels : workspace->buffer(kernel_.operations[input.value]);
        if (!direct) std::memcpy(values[input.value], pixels, span.count * input.pixel_bytes);
    }
    for (const TileProgram::Port& output : kernel_.outputs) {
        const TileProgram::Operation& operation = kernel_.operations[output.value];
        if (operation.direct_store == output.view)
            values[output.value] = direct ? address(output, span) : workspace->buffer(operation);
    }
    Tile* tile = workspace->tiles.data();
    // Only a lone loop writes past the cache.
    if (outgrows_cache_) tile->outgrows_cache = direct;
    std::size_t fetched = 0;
    std::size_t wanted = 0;
    if (kernel_.fetched_by_step > 0 && direct && workspace->ahead()[kernel_.outputs[0].value] > 0)
        wanted = span.count * kernel_.outputs[0].pixel_bytes;
    for (const LoopCall& step : kernel_.steps) {
        for (const std::size_t end = std::min(fetched + kernel_.fetched_by_step, wanted); fetched < end;
             fetched += cache_line_bytes)
            __builtin_prefetch(values[kernel_.outputs[0].value] + wanted + fetched, 0, 2);
        if (step.plain != nullptr) {
            step.plain(aim(*tile, step.last, step.in, values, span.count));
        } else {
            run_step(thread, step, *tile, span, direct, totals);
        }
        ++tile;
    }
    for (const TileProgram::Port& output : kernel_.outputs) {
        std::byte* target = address(output, span);
        if (target != values[output.value])
            std::memcpy(target, values[output.value], span.count * output.pixel_bytes);
    }
}

void TileProgram::run(const Arguments& arguments) const {
    if (arguments.items == 1) return run_item(*this, arguments);
    const std::size_t cost = pixel_cost * arguments.domain.area() * program.flattened * arguments.items;
    detail::parallel_for(arguments.items, cost, [&](std::int64_t first, std::int64_t last) {
        std::vector<detail::View> views(arguments.views.size());
        const Arguments item{arguments.domain, views, arguments.payloads, arguments.in_place};
        for (std::int64_t index = first; index < last; ++index) {
            for (std::size_t i = 0; i < views.size(); ++i) views[i] = arguments.views[i].item(index);
            run_item(*this, item);
        }
    });
}

}  // namespace pixfuse::cpu
