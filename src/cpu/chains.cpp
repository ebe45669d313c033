#include "cpu/chains.hpp"

#include "core/number.hpp"

#include <algorithm>

namespace pixfuse::cpu {
namespace {

using ir::Instruction;
using ir::Op;

bool is_store(const Link& link) {
    return link.action >= Action::store_u8 && link.action <= Action::store_f64;
}

/// The load or store of `depth`, given that of 8U.
Action in_depth(Action of_u8, Depth depth) {
    const auto index = std::find(chain_depths.begin(), chain_depths.end(), depth) - chain_depths.begin();
    return static_cast<Action>(static_cast<int>(of_u8) + index);
}

bool is_bytes(const std::vector<Instruction>& code, int value) {
    return value >= 0 && code[value].type.depth == Depth::u8;
}

class Linker {
public:
    Linker(const ir::Program& program, Depth depth) : code_(program.code), depth_(depth) {}

    /// Every result is stored at first.
    void append(int index) {
        const Instruction& instruction = code_[index];
        if (std::find(instruction.in.begin(), instruction.in.end(), held_) == instruction.in.end()) {
            held_ = instruction.in[0];
            link(in_depth(Action::load_u8, code_[held_].type.depth), held_);
        }
        if (instruction.op != Op::convert) compute(instruction);
        link(in_depth(Action::store_u8, instruction.type.depth), index);
        if (instruction.type.depth == depth_) held_ = index;
    }

    /// Drops the stores that nothing reads, and keeps to one block what only the chain reads.
    std::vector<Link> finish(int last, std::span<const int> last_use) && {
        for (Link& store : links_) {
            const int value = store.operands[0].value;
            if (!is_store(store) || last_use[value] > last) continue;
            for (Link& reader : links_) {
                for (Link::Operand& operand : reader.operands) {
                    if (is_store(reader) || operand.value != value) continue;
                    operand.one_block = store.operands[0].one_block = true;
                }
            }
        }
        std::erase_if(links_, [&](const Link& link) {
            return is_store(link) && last_use[link.operands[0].value] <= last && !link.operands[0].one_block;
        });
        return std::move(links_);
    }

private:
    void compute(const Instruction& instruction) {
        const auto [a, b, c, unused] = instruction.in;
        const bool first = held_ == a;
        const int other = first ? b : a;
        switch (instruction.op) {
            case Op::add: return link(Action::add, other);
            case Op::subtract: return link(first ? Action::subtract : Action::subtract_from, other);
            case Op::absdiff: return link(Action::absdiff, other);
            case Op::multiply: return a == b ? link(Action::square, -1) : link(Action::multiply, other);
            case Op::divide:
                if (!first) return link(Action::divide_into, other);
                return link(is_uniform(other) ? Action::divide_uniform : Action::divide, other);
            case Op::sqrt: return link(Action::sqrt, -1);
            case Op::floor: return link(Action::floor, -1);
            case Op::round: return link(Action::round, -1);
            default: break;
        }
        if (held_ == c) return link(is_uniform(b) ? Action::add_product_uniform : Action::add_product, a, b);
        link(is_uniform(other) && is_uniform(c) ? Action::scale_add_uniform : Action::scale_add, other, c);
    }

    void link(Action action, int a, int b = -1) {
        links_.push_back(
            {action, {{{a, is_uniform(a), is_bytes(code_, a)}, {b, is_uniform(b), is_bytes(code_, b)}}}});
    }

    bool is_uniform(int value) const {
        return value >= 0 && code_[value].op == Op::splat && code_[code_[value].in[0]].type.channels == 1;
    }

    const std::vector<Instruction>& code_;
    Depth depth_;
    std::vector<Link> links_;
    int held_ = -2;  ///< The value in the registers. -1 would match an absent operand.
};

}  // namespace

std::optional<Depth> working_depth(const ir::Program& program, const Instruction& instruction) {
    const Depth result = instruction.type.depth;
    switch (instruction.op) {
        case Op::add:
        case Op::subtract:
        case Op::absdiff:
        case Op::multiply:
        case Op::divide:
        case Op::sqrt:
        case Op::floor:
        case Op::round:
        case Op::fma: return is_float(result) ? std::optional(result) : std::nullopt;
        case Op::convert: break;
        default: return {};
    }
    const Depth source = program.code[instruction.in[0]].type.depth;
    if (detail::is_short_float(source) || detail::is_short_float(result)) return {};
    if (source == Depth::f64 || result == Depth::f64) return Depth::f64;
    if (result == Depth::f32 || (source == Depth::f32 && result != Depth::s32)) return Depth::f32;
    return {};
}

void read_bytes_directly(const ir::Program& program, std::span<const int> readers, Instruction& instruction) {
    if (instruction.stage != ir::Stage::pixel || instruction.op == Op::convert ||
        working_depth(program, instruction) != Depth::f32 || chain_loop(Depth::f32) == nullptr)
        return;
    for (int& operand : instruction.in) {
        if (operand < 0 || readers[operand] > 1 || program.code[operand].op != Op::convert) continue;
        const int source = program.code[operand].in[0];
        if (is_bytes(program.code, source) && program.code[source].op != Op::splat) operand = source;
    }
}

void Chain::fetch_ahead(int value, std::size_t element_bytes) {
    const auto touches = [value](const Link& link) {
        return link.operands[0].value == value || link.operands[1].value == value;
    };
    if (std::ranges::any_of(links, touches)) return;
    // Spread out, as only so many lines can be on their way.
    const std::size_t turn = std::ranges::count(links, Action::fetch, &Link::action);
    links.insert(links.begin() + static_cast<std::ptrdiff_t>(turn * 5 % links.size()),
                 {Action::fetch, {{{value}, {}}}, static_cast<std::uint32_t>(element_bytes)});
}

const Link::Operand* Chain::kept(int instruction) const {
    const auto found = std::find_if(links.begin(), links.end(), [&](const Link& link) {
        return is_store(link) && link.operands[0].value == instruction;
    });
    return found != links.end() ? found->operands.data() : nullptr;
}

Chain longest_chain(const ir::Program& program, std::span<const int> pending, std::span<const int> last_use) {
    const Instruction& first = program.code[pending.front()];
    const std::optional<Depth> depth = working_depth(program, first);
    if (!depth || chain_loop(*depth) == nullptr) return {};
    Linker linker(program, *depth);
    std::size_t count = 0;
    for (; count < pending.size(); ++count) {
        const Instruction& next = program.code[pending[count]];
        if (working_depth(program, next) != depth || next.type.channels != first.type.channels) break;
        linker.append(pending[count]);
    }
    const auto reads_bytes = [&](int operand) { return is_bytes(program.code, operand); };
    if (count < 2 && (first.op == Op::convert || std::ranges::none_of(first.in, reads_bytes))) return {};
    return {chain_loop(*depth), std::move(linker).finish(pending[count - 1], last_use), count};
}

}  // namespace pixfuse::cpu
