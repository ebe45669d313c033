#include "planner/schedule.hpp"

#include <algorithm>

#include "ir/shared/stencils.hpp"

namespace pixfuse::detail {

using ir::Family;
using ir::Op;

namespace {

using Footprint = Schedule::Footprint;

Footprint footprint_of(const ir::Vertex& vertex) {
    if (vertex.op == Op::filter || ir::family(vertex.op) == Family::window) return Footprint::neighbourhood;
    if (vertex.op == Op::resize && vertex.variant.resize_form().across == ir::Sampling::nearest)
        return Footprint::nearest;
    return vertex.op == Op::resize || vertex.op == Op::sample ? Footprint::interpolation : Footprint::pixel;
}

// Fusing a source saves a pass through memory. It loses when the source's effort, times the number of copies
// of its code, is above one of these.
/// A filter's copies each serve many pixels, so only the time to compile them grows.
constexpr int most_effort_in_filter = 1200;
constexpr int most_effort_in_resize = 600;
/// Each map computes every pixel again.
constexpr int most_effort_under_maps = 64;

/// Of a filter's tile on a GPU, at most. A thread computes the source once for each row, and for the halo.
constexpr int tile_rows = 16;

}  // namespace

Schedule::Schedule(const std::vector<ir::Vertex>& vertices)
    : vertices_(vertices), entries_(vertices.size()), users_(vertices.size()) {
    for (const ir::Vertex& vertex : vertices) {
        for (const int operand : vertex.in) {
            if (operand >= 0) ++users_[operand].all;
        }
        if (vertex.op == Op::reindex) ++users_[vertex.in[0]].maps;
    }
    for (int vertex = 0; vertex < std::ssize(vertices); ++vertex) {
        if (!fuses_its_source(vertices[vertex])) cut_source(vertices[vertex].in[0]);
        do {
            place(vertex);
        } while (!fits_one_kernel(vertex) && cut_below(vertex));
    }
}

bool Schedule::fits_one_kernel(int vertex) {
    // A wide kernel writes the code under a join or fold again for each of its uses.
    constexpr int max_wide_nesting = 3;
    Entry& entry = entries_[vertex];
    if (entry.wide && entry.nesting > max_wide_nesting) return false;
    if (entry.cost <= max_value_cost || ir::family(vertices_[vertex].op) == Family::primitive) return true;
    // The estimate counts a shared operand once per use, so look before cutting.
    ir::ProgramBuilder trial = builder(entry.wave);
    trial.store(vertex);
    entry.cost = trial.cost();
    return entry.cost <= max_value_cost;
}

ir::ProgramBuilder Schedule::builder(int wave) const {
    return {vertices_,
            [this, wave](int vertex) { return entries_[vertex].stored && entries_[vertex].wave < wave; }};
}

int Schedule::first_wave_as_operand(int vertex) const noexcept {
    const Entry& entry = entries_[vertex];
    return entry.wave + (entry.cut || entry.reduced >= 0 ? 1 : 0);
}

int Schedule::first_wave_in_memory(int vertex) const noexcept {
    return vertices_[vertex].op == Op::load ? 0 : entries_[vertex].wave + 1;
}

// Filters and windows work on the kernel's own pixels, so in flip(blur(x)) the blur is cut. So is the inner
// one of blur(blur(x)), as the taps of taps would multiply.
bool Schedule::fuses_its_source(const ir::Vertex& vertex) const {
    const auto fits = [&](Footprint largest, std::int64_t copies, int most_effort) {
        const Entry& source = entries_[vertex.in[0]];
        return source.cut || (source.footprint <= largest && copies * source.effort <= most_effort);
    };
    switch (vertex.op) {
        case Op::through_memory: return entries_[vertex.in[0]].cut;
        case Op::first_pixel: return fits(Footprint::pixel, 0, 0);
        case Op::reindex:
            return fits(Footprint::interpolation, users_[vertex.in[0]].maps - 1, most_effort_under_maps);
        case Op::filter:
            return fits(Footprint::nearest, tile_rows + vertex.variant.filter_form().down - 1,
                        most_effort_in_filter);
        case Op::resize: {
            const ir::ResizeForm form = vertex.variant.resize_form();
            return fits(Footprint::nearest, std::int64_t{ir::taps_of(form.across)} * ir::taps_of(form.down),
                        most_effort_in_resize);
        }
        default: return true;
    }
}

// A stencil reads its source as floats. What goes through memory is the narrower value below the conversion.
void Schedule::cut_source(int source) {
    const ir::Vertex& v = vertices_[source];
    const bool widens = v.op == Op::convert && users_[source].all == 1 &&
                        size_of(v.depth) > size_of(vertices_[v.in[0]].depth);
    Entry& entry = entries_[widens ? v.in[0] : source];
    entry.stored = entry.cut = true;
    if (widens) place(source);
}

void Schedule::place(int vertex) {
    const ir::Vertex& v = vertices_[vertex];
    const Family family = ir::family(v.op);
    if (family == Family::primitive) return place_primitive(vertex);
    if (v.op == Op::more_operands) return;
    Entry& entry = entries_[vertex];
    const bool folds = v.op == Op::fold_min || v.op == Op::fold_max;
    // Each element of a wide kernel would fold its whole pixel again.
    const bool apart = folds && vertices_[v.in[0]].channels > ir::max_narrow_channels;
    entry = {.cost = ir::weight(v),
             .effort = ir::facts(v.op).effort,
             .footprint = footprint_of(v),
             .wide = v.channels > ir::max_narrow_channels,
             .stored = apart || family == Family::reduction,
             .cut = apart};
    for (int i = 0; i < ir::max_operands && v.in[i] >= 0; ++i) {
        Entry& operand = entries_[v.in[i]];
        // What follows from a reduction, such as a scale, is finished and stored by the reduction's kernel.
        // Otherwise each of a GPU's threads would work it out again in 64F, for its few pixels.
        if (!v.is_scalar() && operand.reduced >= 0) operand.stored = true;
        if (i == ir::stored_operand(v.op)) {
            operand.stored |= v.op != Op::lookup;
            entry.wave = std::max(entry.wave, first_wave_in_memory(v.in[i]));
            continue;
        }
        entry.wave = std::max(entry.wave, first_wave_as_operand(v.in[i]));
        entry.cost += operand.cut ? ir::memory_access_weight : operand.cost;
        if (!operand.cut && !vertices_[v.in[i]].is_scalar() && !v.is_scalar()) {
            entry.footprint = std::max(entry.footprint, operand.footprint);
            entry.effort = std::min(entry.effort + operand.effort, most_effort_in_filter);
        }
        entry.nesting = std::max(entry.nesting, operand.cut ? 0 : operand.nesting);
        entry.wide |= operand.cut ? vertices_[v.in[i]].channels > ir::max_narrow_channels : operand.wide;
    }
    if (folds || v.op == Op::join) ++entry.nesting;
    if (family == Family::reduction) {
        entry.reduced = v.in[0];
    } else if (v.is_scalar() && v.op != Op::weights && v.op != Op::lookup && !entry.wide) {
        place_scalar(vertex);
    }
}

void Schedule::place_primitive(int vertex) {
    const ir::Vertex& v = vertices_[vertex];
    Entry& entry = entries_[vertex];
    entry = {
        .cost = ir::weight(v), .wide = v.channels > ir::max_narrow_channels, .stored = true, .cut = true};
    if (v.op == Op::later_result) {
        entry.wave = entries_[v.in[0]].wave;
        return;
    }
    for (const int operand : ir::all_operands(vertices_, vertex)) {
        if (!v.is_scalar() && entries_[operand].reduced >= 0) entries_[operand].stored = true;
        entry.wave = std::max(entry.wave, first_wave_in_memory(operand));
    }
}

// A scalar that waits only for the reductions of one kernel is finished by that kernel, a wave sooner.
void Schedule::place_scalar(int vertex) {
    Entry& entry = entries_[vertex];
    int reduced = -1;
    for (const int operand : vertices_[vertex].in) {
        if (operand < 0 || first_wave_as_operand(operand) < entry.wave) continue;
        const Entry& latest = entries_[operand];
        if (latest.reduced < 0 || latest.cut) return;
        if (reduced >= 0 && vertices_[reduced].size_class != vertices_[latest.reduced].size_class) return;
        reduced = latest.reduced;
    }
    if (reduced < 0) return;
    entry.reduced = reduced;
    --entry.wave;
}

// Sends the costliest operand through memory. False if none is left to send.
bool Schedule::cut_below(int vertex) {
    int costliest = -1;
    for (const int operand : vertices_[vertex].in) {
        if (operand < 0 || entries_[operand].cut || ir::family(vertices_[operand].op) == Family::source)
            continue;
        if (ir::stored_operand(vertices_[vertex].op) == 0 && operand == vertices_[vertex].in[0]) continue;
        if (costliest < 0 || entries_[operand].cost > entries_[costliest].cost) costliest = operand;
    }
    if (costliest < 0) return false;
    entries_[costliest].stored = entries_[costliest].cut = true;
    return true;
}

}  // namespace pixfuse::detail
