#pragma once

#include <variant>
#include <vector>

#include "cpu/chains.hpp"
#include "cpu/mixes.hpp"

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
    int last;  ///< The last instruction that it does.
    std::variant<Single, Pair, Picks, Joint, Chain, Mix> work;
    std::array<int, ir::max_operands> in;  ///< Of a Pair, or else of the last instruction.
    Loop plain = nullptr;                  ///< Its loop, if that needs only the operands.
};

/// Keeps the listed instructions, in that order. Returns where each went.
std::vector<int> rearrange(ir::Program& program, std::span<const int> order);

/// Moves the picks of each value next to its first. Puts off float arithmetic, and the mask of a stored
/// image, until something else reads them, so that chains are long.
void gather_neighbours(ir::Program& program);

/// `pending` lists the instructions. `last_use` is as for longest_chain.
std::vector<LoopCall> make_steps(const ir::Program& program, std::span<const int> pending,
                                 std::span<const int> last_use, const Mixes& mixes);

}  // namespace pixfuse::cpu
