#include "cpu/steps.hpp"

#include <algorithm>
#include <optional>

namespace pixfuse::cpu {
namespace {

using ir::Instruction;
using ir::Op;

bool picks_a_plane(const Instruction& instruction, int source) {
    return instruction.op == Op::pick && instruction.stage == ir::Stage::pixel &&
           instruction.type.channels == 1 && instruction.in[0] == source;
}

bool masks_an_image(const ir::Program& program, int index) {
    const Instruction& instruction = program.code[index];
    return instruction.op == Op::mask && program.code[instruction.in[0]].op == Op::load;
}

std::optional<Picks> split_at(const ir::Program& program, std::span<const int> pending) {
    const int source = program.code[pending[0]].in[0];
    if (!picks_a_plane(program.code[pending[0]], source)) return {};
    const Type type = program.code[source].type;
    Picks split{split_loop(type), {-1, -1, -1, -1}};
    if (split.loop == nullptr || std::ssize(pending) < type.channels) return {};
    for (const int index : pending.first(type.channels)) {
        const Instruction& pick = program.code[index];
        if (!picks_a_plane(pick, source) || split.planes[pick.variant.first_channel()] >= 0) return {};
        split.planes[pick.variant.first_channel()] = index;
    }
    return split;
}

std::optional<Pair> pair_at(const ir::Program& program, std::span<const int> pending,
                            std::span<const int> last_use) {
    if (pending.size() < 2 || last_use[pending[0]] != pending[1]) return {};
    const Instruction& first = program.code[pending[0]];
    const Instruction& second = program.code[pending[1]];
    if (first.op == Op::join && second.op == Op::sample) {
        const auto is_plane = [&](int part) { return part < 0 || program.code[part].type.channels == 1; };
        return std::ranges::all_of(first.in, is_plane) ? std::optional(Pair{nullptr, first.in})
                                                       : std::nullopt;
    }
    const int other = second.in[second.in[0] == pending[0] ? 1 : 0];
    const Loop loop = comparison_loop(first.op, first.type.depth, second.op, second.type.depth);
    if (loop == nullptr || other == pending[0]) return {};
    if (first.op == Op::mask) {
        const bool keeps_size = size_of(program.code[first.in[0]].type) == size_of(first.type);
        if (!keeps_size || second.in[0] != pending[0] || second.in[2] == pending[0]) return {};
        return Pair{loop, {first.in[0], second.in[1], second.in[2], -1}};
    }
    return Pair{loop, {first.in[0], first.in[1], other, -1}};
}

std::optional<Joint> joint_at(const ir::Program& program, std::span<const int> pending) {
    const auto in = program.code[pending[0]].in;
    if (pending.size() < 2 || program.code[pending[1]].in != in || in[0] < 0 || in[1] >= 0) return {};
    const Type type = program.code[in[0]].type;
    if (type.channels != 1) return {};
    for (const auto& [first, second] :
         {std::pair(pending[0], pending[1]), std::pair(pending[1], pending[0])}) {
        if (const auto loop =
                joint_reduction_loop(program.code[first].op, program.code[second].op, type.depth))
            return Joint{loop, first, second};
    }
    return {};
}

}  // namespace

std::vector<int> rearrange(ir::Program& program, std::span<const int> order) {
    std::vector<int> moved_to(program.code.size(), -1);
    std::vector<Instruction> code;
    for (const int index : order) {
        moved_to[index] = static_cast<int>(code.size());
        for (int& operand : code.emplace_back(program.code[index]).in)
            operand = operand < 0 ? -1 : moved_to[operand];
    }
    program.code = std::move(code);
    for (ir::Store& store : program.stores) store.value = moved_to[store.value];
    return moved_to;
}

void gather_neighbours(ir::Program& program) {
    const int size = static_cast<int>(program.code.size());
    std::vector<bool> is_placed(size);
    std::vector<int> order;
    const auto place = [&](const auto& self, int index) -> void {
        if (index < 0 || is_placed[index]) return;
        is_placed[index] = true;
        for (const int operand : program.code[index].in) self(self, operand);
        order.push_back(index);
    };
    for (int index = 0; index < size; ++index) {
        const Instruction& instruction = program.code[index];
        if (masks_an_image(program, index) ||
            (instruction.stage == ir::Stage::pixel && working_depth(program, instruction)))
            continue;
        place(place, index);
        if (!picks_a_plane(instruction, instruction.in[0])) continue;
        for (int later = index + 1; later < size; ++later) {
            if (picks_a_plane(program.code[later], instruction.in[0])) place(place, later);
        }
    }
    for (const ir::Store& store : program.stores) place(place, store.value);
    rearrange(program, order);
}

std::vector<LoopCall> make_steps(const ir::Program& program, std::span<const int> pending,
                                 std::span<const int> last_use, const Mixes& mixes) {
    std::vector<LoopCall> steps;
    const auto take = [&](std::size_t count, auto work) {
        LoopCall& step = steps.emplace_back(
            LoopCall{pending[count - 1], std::move(work), program.code[pending[count - 1]].in});
        if (const Pair* pair = std::get_if<Pair>(&step.work)) step.in = pair->in;
        pending = pending.subspan(count);
    };
    while (!pending.empty()) {
        if (mixes.contains(pending[0])) {
            take(1, mixes.at(pending[0]));
        } else if (const auto split = split_at(program, pending)) {
            take(program.code[program.code[pending[0]].in[0]].type.channels, *split);
        } else if (const auto pair = pair_at(program, pending, last_use)) {
            take(2, *pair);
        } else if (const auto joint = joint_at(program, pending)) {
            take(2, *joint);
        } else if (const Chain chain = longest_chain(program, pending, last_use); chain.loop != nullptr) {
            take(chain.instructions, chain);
        } else {
            take(1, Single{});
        }
    }
    return steps;
}

}  // namespace pixfuse::cpu
