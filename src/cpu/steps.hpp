#pragma once

#include <variant>
#include <vector>

#include "cpu/chains.hpp"

// Which neighbouring instructions share a loop.
namespace pixfuse::cpu {

/// An instruction with its own loop.
struct Single {};

/// A comparison or a join of positions, and the one instruction that reads it.
struct Pair {
    Loop loop;  ///< Null for a sample, which has its own.
    std::array<int, ir::max_operands> in;
};

/// The picks of all the channels of a value.
struct Picks {
    SplitLoop loop;
    std::array<int, ir::max_operands> planes;
};

/// Two reductions of one value.
struct Joint {
    JointAccumulator loop;
    int first;
    int second;
};

/// One call of a loop for every tile.
struct LoopCall {
    const std::array<int, ir::max_operands>& operands(const ir::Program& program) const noexcept {
        const Pair* pair = std::get_if<Pair>(&work);
        return pair != nullptr ? pair->in : program.code[last].in;
    }

    int last;  ///< The last instruction that it does.
    std::variant<Single, Pair, Picks, Joint, Chain> work;
};

/// Moves the picks of each value next to its first, and the mask of a stored image next to its first reader.
void gather_neighbours(ir::Program& program);

/// `pending` lists the instructions. `last_use` is as for longest_chain.
std::vector<LoopCall> make_steps(const ir::Program& program, std::span<const int> pending,
                                 std::span<const int> last_use);

}  // namespace pixfuse::cpu
