#include "ir/rings.hpp"

#include <algorithm>
#include <span>

namespace pixfuse::ir {
namespace {

/// Each thread makes the rows above and below its own again.
constexpr int most_ring_rows = 18;
/// For each column. The rings of a wide image should stay in L2.
constexpr std::size_t most_ring_bytes = 192;

}  // namespace

int ring_rows(const Program& program, std::size_t tier) {
    // A running sum also reads the row that it leaves.
    int rows = 2;
    const std::vector<const Program*> tiers = program.all_tiers();
    for (const Program* later : std::span(tiers).subspan(tier + 1)) {
        int reach = 0;  // Either way, as a border may reflect.
        for (const Instruction& i : later->code)
            reach = std::max({reach, i.variant.frame().top, i.variant.frame().bottom()});
        rows += 2 * reach;
    }
    return rows;
}

bool suits_rings(const Program& program) {
    // An interpolation holds rows that may lie far apart, and a filter of a resize reads another size.
    const auto reads_afar = [](const Program* tier) {
        return std::ranges::any_of(tier->sources,
                                   [](const Program& source) { return !source.sources.empty(); });
    };
    const auto interpolates = [](const Instruction& i) {
        return i.op == Op::resize && i.variant.resize_form().across != Sampling::nearest;
    };
    if (std::ranges::any_of(program.all_tiers(), reads_afar) ||
        (program.resizes_tiles() && std::ranges::any_of(program.code, interpolates)))
        return false;
    std::size_t bytes = 0;
    for (std::size_t tier = 0; tier < program.tiers.size(); ++tier) {
        for (const Store& store : program.tiers[tier].stores) {
            // A row may be made by two threads, or by none.
            if (store.view >= 0) return false;
            bytes += ring_rows(program, tier) * size_of(program.tiers[tier].code[store.value].type);
        }
    }
    return ring_rows(program, 0) <= most_ring_rows && bytes <= most_ring_bytes;
}

}  // namespace pixfuse::ir
