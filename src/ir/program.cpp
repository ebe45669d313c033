#include "ir/program.hpp"

#include <algorithm>

#include "core/fail.hpp"

namespace pixfuse::ir {

std::vector<const Program*> Program::all_tiers() const {
    std::vector<const Program*> all;
    all.reserve(tiers.size() + 1);
    for (const Program& tier : tiers) all.push_back(&tier);
    all.push_back(this);
    return all;
}

void Program::flatten() {
    if (needs_coordinates()) return;
    int channels = 0;
    for (const Instruction& i : code) {
        if (family(i.op) == Family::reduction && i.type.channels != 1) return;
        if (i.op == Op::sample) return;
        if (i.stage != Stage::pixel) continue;
        const bool alike = family(i.op) != Family::structure ||
                           (i.op == Op::lookup && i.variant.table_channels() == 1) ||
                           (i.op == Op::splat && code[i.in[0]].type.channels == 1);
        if (!alike || (channels != 0 && i.type.channels != channels)) return;
        channels = i.type.channels;
    }
    // A wide scalar keeps the program on the element-per-thread path, which counts on real channels.
    for (const Instruction& i : code) {
        if (i.stage != Stage::pixel && i.type.channels > max_narrow_channels) return;
    }
    flattened = channels;
    for (Instruction& i : code) {
        if (i.stage == Stage::pixel) i.type.channels = 1;
    }
}

bool Program::has_frames() const noexcept {
    return std::ranges::any_of(code, &Instruction::has_frame);
}

bool Program::reduces() const noexcept {
    return std::any_of(code.begin(), code.end(),
                       [](const auto& i) { return family(i.op) == Family::reduction; });
}

bool Program::maps_pixels() const noexcept {
    return !sources.empty() || std::any_of(code.begin(), code.end(), [](const Instruction& i) {
        return i.stage == Stage::pixel &&
               (i.map >= 0 || i.op == Op::inside || i.op == Op::position || family(i.op) == Family::window);
    });
}

bool Program::needs_coordinates() const noexcept {
    return maps_pixels() ||
           std::any_of(code.begin(), code.end(), [](const Instruction& i) { return is_extremum(i.op); });
}

bool Program::uses_place(int extremum) const noexcept {
    const auto reads_place = [&](const Instruction& i) {
        const bool picks_value = i.op == Op::pick && i.variant.first_channel() == 0 && i.type.channels == 1;
        return !picks_value && std::find(i.in.begin(), i.in.end(), extremum) != i.in.end();
    };
    return std::any_of(code.begin(), code.end(), reads_place) ||
           std::any_of(stores.begin(), stores.end(), [&](const Store& s) { return s.value == extremum; });
}

bool Program::is_wide() const noexcept {
    bool wide = false;
    for_each_instruction([&](const Instruction& i) { wide |= i.type.channels > max_narrow_channels; });
    return wide;
}

bool Program::reverses_x(int map) const noexcept {
    bool reversed = false;
    for (; map >= 0; map = maps[map].parent) reversed ^= ir::reverses_x(maps[map].mapping);
    return reversed;
}

std::string Program::title() const {
    constexpr std::size_t most_named = 6;
    std::vector<Op> named;
    std::string title;
    for_each_instruction([&](const Instruction& instruction) {
        const Op op = instruction.op;
        if (family(op) == Family::source || op == Op::splat || op == Op::repeat || op == Op::mask) return;
        if (named.size() == most_named || std::find(named.begin(), named.end(), op) != named.end()) return;
        title.append(named.empty() ? "" : "_").append(name(op));
        named.push_back(op);
    });
    if (!title.empty()) return title;
    return maps.empty() ? "copy" : "reindex";
}

std::string Program::listing(const std::string& indent) const {
    using detail::text;
    std::string lines;
    for (const Program& tier : tiers) lines += tier.listing(indent);
    for (std::size_t index = 0; index < code.size(); ++index) {
        const Instruction& i = code[index];
        lines += text(indent, 'v', index, " = ", name(i.op), ' ', i.type);
        for (const int operand : i.in) lines += operand >= 0 ? text(" v", operand) : "";
        lines += text(i.view >= 0 ? text(" from view ", i.view) : "",
                      i.on_chip >= 0 ? text(" from ring ", i.on_chip) : "",
                      i.map >= 0 ? text(" through map ", i.map) : "", i.stage == Stage::pixel ? "" : ", once",
                      "\n");
        if (i.source >= 0) lines += sources[i.source].listing(indent + "   ");
    }
    for (const Store& store : stores)
        lines += text(indent, "store v", store.value, store.view >= 0 ? " in view " : " in ring ",
                      store.view >= 0 ? store.view : store.on_chip, "\n");
    return lines;
}

}  // namespace pixfuse::ir
