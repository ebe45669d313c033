#include "ir/program_builder.hpp"

#include <algorithm>
#include <utility>

namespace pixfuse::ir {
namespace {

template <class T>
int index_or_append(std::vector<T>& list, const T& item) {
    const auto index = static_cast<std::size_t>(std::find(list.begin(), list.end(), item) - list.begin());
    if (index == list.size()) list.push_back(item);
    return static_cast<int>(index);
}

void share_slots(Program& program, int views) {
    for (Program& source : program.sources) {
        source.stores[0].view = views;
        source.views = views + 1;
        source.payloads = program.payloads;
        share_slots(source, views);
    }
}

}  // namespace

int weight(const Vertex& vertex) noexcept {
    // Accumulators also take scratch memory, in proportion to the channels that a thread holds.
    if (family(vertex.op) == Family::reduction)
        return accumulator_words(vertex.op) * std::min<int>(vertex.channels, max_narrow_channels);
    return facts(vertex.op).weight * (vertex.op == Op::constant ? vertex.channels : 1);
}

int ProgramBuilder::store(int vertex) {
    int stored = value(vertex, {});
    Program& program = bound_.program;
    if (program.code[stored].stage == Stage::before)
        stored = broadcast(stored, vertices_[vertex].channels, true);
    program.stores.push_back({stored, static_cast<int>(bound_.view_vertices.size())});
    bound_.view_vertices.push_back(vertex);
    cost_ += memory_access_weight;
    return program.stores.back().view;
}

int ProgramBuilder::value(int vertex, Context context) {
    if (vertices_[vertex].is_scalar()) context = {.map = -1, .once = true};
    const std::tuple key(vertex, context.map, context.once);
    if (const auto known = values_.find(key); known != values_.end()) return known->second;
    return values_[key] = lower(vertex, context);
}

int ProgramBuilder::lower(int vertex, Context context) {
    const Vertex& v = vertices_[vertex];
    const Stage stage = context.once ? Stage::before : Stage::pixel;
    if (v.op == Op::load || in_memory_(vertex)) {
        cost_ += memory_access_weight;
        return emit({.stage = stage, .type = v.type(), .view = view_of(vertex), .map = context.map});
    }
    cost_ += weight(v);
    switch (v.op) {
        case Op::constant:
        case Op::inside:
            return emit({.op = v.op,
                         .stage = stage,
                         .type = v.type(),
                         .payload = payload_of(vertex),
                         .map = context.map});
        case Op::position:
            return emit(
                {.op = v.op, .stage = stage, .type = v.type(), .variant = v.variant, .map = context.map});
        case Op::reindex:
            context.map =
                index_or_append(bound_.program.maps, {v.variant.mapping(), context.map, payload_of(vertex)});
            return value(v.in[0], context);
        case Op::resize:
        case Op::filter: return stencil(vertex, context);
        case Op::through_memory:
        case Op::first_pixel: return value(v.in[0], context);
        case Op::splat: return broadcast(value(v.in[0], context), v.channels, !context.once);
        default: return stored_operand(v.op) == 0 ? gather(vertex, context) : compute(vertex, context);
    }
}

int ProgramBuilder::compute(int vertex, Context context) {
    const Vertex& v = vertices_[vertex];
    Instruction instruction{.op = v.op, .stage = Stage::before, .type = v.type(), .variant = v.variant};
    if (family(v.op) == Family::reduction) {
        instruction.stage = Stage::after;
        context = {};
    }
    const bool matches_channels = family(v.op) == Family::elementwise || v.op == Op::lookup;
    for (int i = 0; i < max_operands && v.in[i] >= 0; ++i) {
        if (v.op == Op::lookup && i == 1) {
            instruction.view = view_of(v.in[i]);
            instruction.variant = Variant::with_table_channels(vertices_[v.in[i]].channels);
            break;
        }
        const int channels = matches_channels ? v.channels : vertices_[v.in[i]].channels;
        instruction.in[i] = broadcast(value(v.in[i], context), channels, !context.once);
        instruction.stage = std::max(instruction.stage, bound_.program.code[instruction.in[i]].stage);
    }
    return emit(instruction);
}

int ProgramBuilder::stencil(int vertex, Context context) {
    const Vertex& v = vertices_[vertex];
    Instruction instruction{.op = v.op,
                            .type = v.type(),
                            .variant = v.variant,
                            .payload = v.op == Op::resize ? payload_of(vertex) : -1,
                            .map = context.map};
    link_weights(v.in[1], instruction);

    Program other = std::exchange(bound_.program, {});
    auto outer_values = std::exchange(values_, {});
    const int sampled = value(v.in[0], {});
    bound_.program.stores.push_back({sampled, -1});
    std::swap(other, bound_.program);
    values_ = std::move(outer_values);
    instruction.source = index_or_append(bound_.program.sources, other);
    return emit(instruction);
}

int ProgramBuilder::gather(int vertex, Context context) {
    const Vertex& v = vertices_[vertex];
    Instruction instruction{.op = v.op,
                            .type = v.type(),
                            .variant = v.variant,
                            .view = view_of(v.in[0]),
                            .view_depth = vertices_[v.in[0]].depth};
    const int outside = broadcast(value(v.in[1], context), v.channels, false);
    if (v.op == Op::sample) {
        instruction.in = {value(v.in[2], context), outside, -1, -1};
    } else {
        instruction.in[0] = outside;
        if (v.op != Op::neighbour) instruction.payload = payload_of(vertex);
        link_weights(v.in[2], instruction);
    }
    return emit(instruction);
}

void ProgramBuilder::link_weights(int chain, Instruction& instruction) {
    for (int link = chain; link >= 0; link = vertices_[link].in[0]) {
        cost_ += weight(vertices_[link]);
        const int slot = payload_of(link);
        if (instruction.weight_payloads++ == 0) instruction.weights = slot;
    }
}

int ProgramBuilder::broadcast(int value, int channels, bool to_pixels) {
    const Instruction& source = bound_.program.code[value];
    Instruction wider{.op = Op::repeat, .stage = source.stage, .type = {source.type.depth, channels}};
    wider.in[0] = value;
    if (to_pixels && source.stage != Stage::pixel) {
        wider.op = Op::splat;
        wider.stage = Stage::pixel;
    } else if (source.type.channels == channels) {
        return value;
    }
    return emit(wider);
}

int ProgramBuilder::emit(const Instruction& instruction) {
    return index_or_append(bound_.program.code, instruction);
}

int ProgramBuilder::view_of(int vertex) {
    const auto [entry, added] = read_views_.emplace(vertex, static_cast<int>(bound_.view_vertices.size()));
    if (added) bound_.view_vertices.push_back(vertex);
    return entry->second;
}

int ProgramBuilder::payload_of(int vertex) {
    return index_or_append(bound_.payload_vertices, vertex);
}

BoundProgram ProgramBuilder::finish() && {
    bound_.program.views = static_cast<int>(bound_.view_vertices.size());
    bound_.program.payloads = static_cast<int>(bound_.payload_vertices.size());
    share_slots(bound_.program, bound_.program.views);
    return std::move(bound_);
}

}  // namespace pixfuse::ir
