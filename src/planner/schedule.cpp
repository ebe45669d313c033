#include "planner/schedule.hpp"

#include <algorithm>
#include <set>
#include <span>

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
    if (vertex.op == Op::resize || vertex.op == Op::sample) return Footprint::interpolation;
    const bool has_place = vertex.op == Op::reindex || vertex.op == Op::position || vertex.op == Op::inside;
    return has_place ? Footprint::mapped : Footprint::pixel;
}

// Fusing a source saves a pass through memory. It loses when the source's effort, times the number of times
// that each pixel is computed, is above one of these.
constexpr int most_effort_in_resize = 600;
/// Each map computes every pixel again.
constexpr int most_effort_under_maps = 64;
/// Each filter computes its source for itself.
constexpr int most_effort_in_filter = 48;
/// On a GPU so does each swath, with its halo. A costlier source is better off as a tier.
constexpr int most_effort_in_swath = 8;

}  // namespace

Schedule::Schedule(const ir::Structure& structure)
    : vertices_(structure.vertices),
      for_gpu_(structure.for_gpu),
      entries_(vertices_.size()),
      users_(vertices_.size()) {
    for (const ir::Vertex& vertex : vertices_) {
        for (const int operand : vertex.in) {
            if (operand >= 0) ++users_[operand].all;
        }
        if (vertex.op == Op::reindex) ++users_[vertex.in[0]].maps;
    }
    std::set<int> filtered;
    for (const ir::Vertex& vertex : vertices_) {
        if (vertex.op != Op::filter || !filtered.insert(vertex.in[0]).second) continue;
        for (const int operand :
             std::set(vertices_[vertex.in[0]].in.begin(), vertices_[vertex.in[0]].in.end())) {
            if (operand >= 0) ++users_[operand].filtered;
        }
    }
    for (int vertex = 0; vertex < std::ssize(vertices_); ++vertex) {
        const ir::Vertex& v = vertices_[vertex];
        if (filtered.contains(vertex)) cut_shared_factors(v);
        if (v.op != Op::filter && !fuses_its_source(v)) cut_source(v.in[0]);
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

// Filters and windows work on the kernel's own pixels, so in flip(blur(x)) the blur is cut. The inner one of
// blur(blur(x)) is stored, as the taps of taps would multiply.
bool Schedule::fuses_its_source(const ir::Vertex& vertex) const {
    const auto fits = [&](Footprint largest, std::int64_t copies, int most_effort) {
        const Entry& source = entries_[vertex.in[0]];
        return source.cut || (source.footprint <= largest && copies * source.effort <= most_effort);
    };
    if (ir::takes_source(vertex.op)) return fits(Footprint::nearest, 0, 0) && !entries_[vertex.in[0]].wide;
    switch (vertex.op) {
        case Op::through_memory: return entries_[vertex.in[0]].cut;
        case Op::first_pixel: return fits(Footprint::mapped, 0, 0);
        case Op::reindex:
            return fits(Footprint::interpolation, users_[vertex.in[0]].maps - 1, most_effort_under_maps);
        case Op::filter:
            return for_gpu_ ? fits(Footprint::pixel, 1, most_effort_in_swath)
                            : fits(Footprint::nearest, 1, most_effort_in_filter);
        case Op::resize: {
            const ir::ResizeForm form = vertex.variant.resize_form();
            return fits(Footprint::nearest, std::int64_t{ir::taps_of(form.across)} * ir::taps_of(form.down),
                        most_effort_in_resize);
        }
        default: return true;
    }
}

// A stencil reads its source as floats. What goes through memory is the narrower value below the conversion.
int Schedule::narrowest_of(int source) const {
    const ir::Vertex& v = vertices_[source];
    return v.op == Op::convert && size_of(v.depth) > size_of(vertices_[v.in[0]].depth) ? v.in[0] : source;
}

void Schedule::cut_source(int source) {
    const int stored = users_[source].all == 1 ? narrowest_of(source) : source;
    entries_[stored].stored = entries_[stored].cut = true;
    if (stored != source) place(source);
}

// Filters of dx * dx, dx * dy and dy * dy need only two images stored.
void Schedule::cut_shared_factors(const ir::Vertex& source) {
    if (source.op != Op::multiply) return;
    const auto factors = std::span(source.in).first(2);
    if (!std::ranges::all_of(factors, [&](int factor) { return users_[factor].filtered > 1; })) return;
    for (const int factor : factors) {
        Entry& entry = entries_[factor];
        if (entry.footprint == Footprint::neighbourhood) entry.stored = entry.cut = true;
    }
}

// Unlike a cut, such an operand does not hold up its other users.
int Schedule::operand_in_memory(const ir::Vertex& vertex) const {
    return vertex.op == Op::filter && !fuses_its_source(vertex) ? 0 : ir::stored_operand(vertex.op);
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
        if (i == operand_in_memory(v)) {
            const int stored = v.op == Op::filter ? narrowest_of(v.in[i]) : v.in[i];
            entries_[stored].stored |= v.op != Op::lookup;
            entry.wave = std::max(entry.wave, first_wave_in_memory(stored));
            entry.cost += ir::memory_access_weight;
            continue;
        }
        entry.wave = std::max(entry.wave, first_wave_as_operand(v.in[i]));
        entry.cost += operand.cut ? ir::memory_access_weight : operand.cost;
        if (!operand.cut && !vertices_[v.in[i]].is_scalar() && !v.is_scalar()) {
            entry.footprint = std::max(entry.footprint, operand.footprint);
            entry.effort = std::min(entry.effort + operand.effort, most_effort_in_resize + 1);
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
    const std::vector<int> operands = ir::all_operands(vertices_, vertex);
    if (ir::takes_source(v.op)) entry.wave = first_wave_as_operand(v.in[0]);
    for (const int operand : std::span(operands).subspan(ir::takes_source(v.op) ? 1 : 0)) {
        if (vertices_[operand].op == Op::weights) continue;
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
        // Each item's kernel would repeat a reduction that they share.
        if (vertices_[operand].batch_class != vertices_[vertex].batch_class) return;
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
        if (operand_in_memory(vertices_[vertex]) == 0 && operand == vertices_[vertex].in[0]) continue;
        if (costliest < 0 || entries_[operand].cost > entries_[costliest].cost) costliest = operand;
    }
    if (costliest < 0) return false;
    entries_[costliest].stored = entries_[costliest].cut = true;
    return true;
}

}  // namespace pixfuse::detail
