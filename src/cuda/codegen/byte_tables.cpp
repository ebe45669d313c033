#include "cuda/codegen/byte_tables.hpp"

#include <algorithm>

namespace pixfuse::cuda {
namespace {

using ir::Instruction;
using ir::Op;

/// Each takes up to 2 KiB of a block's 48 KiB of shared memory. Reductions take up to 40; and so do tiles,
/// beside which a batch keeps its arguments.
constexpr std::size_t max_tables = 4;
constexpr std::size_t max_tables_beside_tiles = 1;

/// From this effort on, looking the result up is quicker.
constexpr int effort_of_table = 8;

struct Origin {
    static constexpr int several = -1;
    static constexpr int none = -2;  ///< It is the same in every pixel and channel.

    int byte = several;  ///< The one instruction of 8 bits that a value depends on.
    int effort = 0;      ///< Of the steps on floats from there. Those on bytes do four at a time.
};

std::vector<Origin> trace_origins(const ir::Program& program) {
    std::vector<Origin> origins;
    for (const Instruction& i : program.code) {
        Origin origin;
        if (i.op == Op::splat && program.code[i.in[0]].type.channels == 1) origin.byte = Origin::none;
        if (i.stage == ir::Stage::pixel && ir::family(i.op) == ir::Family::elementwise) {
            origin = {Origin::none, is_float(i.type.depth) ? ir::facts(i.op).effort : 0};
            for (const int operand : i.in) {
                if (operand < 0 || origins[operand].byte == Origin::none) continue;
                const bool agrees = origin.byte == Origin::none || origin.byte == origins[operand].byte;
                origin = {agrees ? origins[operand].byte : Origin::several,
                          std::min(origin.effort + origins[operand].effort, effort_of_table)};
            }
        }
        if (origin.byte == Origin::several && i.stage == ir::Stage::pixel && size_of(i.type.depth) == 1)
            origin = {static_cast<int>(origins.size()), 0};
        origins.push_back(origin);
    }
    return origins;
}

std::vector<int> code_between(const ir::Program& program, int byte, int last) {
    std::vector<bool> leads_there(last + 1);
    std::vector<int> code;
    leads_there[last] = true;
    for (int index = last; index >= 0; --index) {
        if (!leads_there[index] || index == byte || program.code[index].stage != ir::Stage::pixel) continue;
        code.insert(code.begin(), index);
        for (const int operand : program.code[index].in) {
            if (operand >= 0) leads_there[operand] = true;
        }
    }
    return code;
}

}  // namespace

ByteTables::ByteTables(const ir::Program& program) : needed(program.code.size()) {
    const std::vector<Origin> origins = trace_origins(program);
    const std::size_t most =
        program.has_frames() || program.resizes_tiles() ? max_tables_beside_tiles : max_tables;
    for (const ir::Store& store : program.stores) needed[store.value] = true;
    for (auto index = static_cast<int>(program.code.size()); index-- > 0;) {
        if (!needed[index]) continue;
        if (const auto [byte, effort] = origins[index];
            byte >= 0 && effort >= effort_of_table && tables.size() < most) {
            tables.push_back({byte, code_between(program, byte, index)});
            needed[byte] = true;
            continue;
        }
        for (const int operand : program.code[index].in) {
            if (operand >= 0) needed[operand] = true;
        }
    }
}

const ByteTables::Table* ByteTables::of(int instruction) const noexcept {
    const auto found = std::find_if(tables.begin(), tables.end(),
                                    [&](const Table& table) { return table.code.back() == instruction; });
    return found == tables.end() ? nullptr : &*found;
}

}  // namespace pixfuse::cuda
