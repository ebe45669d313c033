#pragma once

#include <optional>
#include <vector>

#include "cpu/loops/chain.hpp"

namespace pixfuse::cpu {

/// Neighbouring instructions that run as one loop.
struct Chain {
    ChainLoop loop = nullptr;
    std::vector<Link> links;
    std::size_t instructions = 0;

    /// The link's operand that receives the instruction's result; null if that never leaves the registers.
    const Link::Operand* kept(int instruction) const;
    /// Makes it prefetch the next tile of an image that other loops read or write.
    void fetch_ahead(int value, std::size_t element_bytes);
};

/// The depth of the chains that the instruction can be part of.
std::optional<Depth> working_depth(const ir::Program& program, const ir::Instruction& instruction);

/// The longest chain at the start of `pending`, a list of instructions. It is empty if it would not hold two.
/// `last_use` has the last instruction that reads each value, or more for a value that is stored.
Chain longest_chain(const ir::Program& program, std::span<const int> pending, std::span<const int> last_use);

/// Where arithmetic in 32F is the one reader of converted bytes, it takes the bytes, and only a chain can
/// then run it. `readers` counts those of each instruction.
void read_bytes_directly(const ir::Program& program, std::span<const int> readers,
                         ir::Instruction& instruction);

}  // namespace pixfuse::cpu
