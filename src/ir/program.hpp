#pragma once

#include <array>
#include <string>
#include <vector>

#include <pixfuse/types.hpp>

#include "ir/op.hpp"
#include "ir/shared/coordinates.hpp"

namespace pixfuse::ir {

/// The most 32-bit words that a reduction keeps for a channel.
constexpr int accumulator_words(Op op) noexcept {
    return op == Op::spread ? 8 : 4;
}

/// When an instruction runs. Scalars are one pixel wide.
enum class Stage : std::uint8_t {
    before,  ///< Once, ahead of the pixels. A load reads pixel (0, 0).
    pixel,
    after,  ///< Once, when the reductions are known. A reduction's operands are in the pixel stage.
};

/// Operands of an element-wise instruction have its channels, and its stage unless both are scalar. Those of
/// a sample are the positions and the border's scalar; that of a window is the border's scalar.
struct Instruction {
    Op op = Op::load;
    Stage stage = Stage::pixel;
    Type type;
    Variant variant;
    std::array<int, max_operands> in{-1, -1, -1, -1};  ///< Earlier instructions, or -1.
    int view = -1;                                     ///< Of a load, or of the stored_operand().
    int on_chip = -1;                                  ///< In place of the view: what an earlier tier stored.
    Depth view_depth = Depth::u8;                      ///< Of a sample's or a window's source.
    int payload = -1;                                  ///< Of a constant, `inside`, a resize or a window.
    int map = -1;      ///< The coordinates of a source or a resize; -1 is the pixel's own.
    int source = -1;   ///< What a stencil samples, in place of an operand.
    int weights = -1;  ///< The first of the payloads of weights, which are neighbours.
    int weight_payloads = 0;

    /// Whether its pixels come from memory, and not from the pixels of earlier instructions.
    bool fetches() const noexcept {
        return op == Op::load || family(op) == Family::stencil || family(op) == Family::window;
    }

    bool has_frame() const noexcept { return variant.frame().width > 0; }

    friend bool operator==(const Instruction&, const Instruction&) = default;
};

/// Coordinates: those of `parent`, followed through a mapping whose SourceRect is in a payload.
struct Map {
    Mapping mapping;
    int parent;
    int payload;

    friend bool operator==(const Map&, const Map&) = default;
};

struct Store {
    int value;
    int view;          ///< -1 if only later tiers need the value.
    int on_chip = -1;  ///< Its number, if they do.

    friend bool operator==(const Store&, const Store&) = default;
};

/// One pass over an image domain: what a back end turns into a kernel. It holds no size, pointer or value.
struct Program {
    std::vector<Instruction> code;
    std::vector<Map> maps;
    std::vector<Store> stores;
    /// What the stencils sample. They share this program's slots, and each stores one value, in the view
    /// that follows those.
    std::vector<Program> sources;
    /// On a GPU, the programs that each block runs first, in order, on its tile and a halo. They share the
    /// slots too.
    std::vector<Program> tiers;
    int views = 0;
    int payloads = 0;
    /// Where all channels are treated alike, each element counts as a one-channel pixel, and rows are this
    /// many times as long.
    int flattened = 1;

    friend bool operator==(const Program&, const Program&) = default;

    /// Visits the instructions of the tiers and the sources, at any depth, and then its own.
    template <class Visit>
    void for_each_instruction(Visit&& visit) const {
        for (const Program& tier : tiers) tier.for_each_instruction(visit);
        for (const Program& source : sources) source.for_each_instruction(visit);
        for (const Instruction& instruction : code) visit(instruction);
    }

    /// The tiers, and then itself.
    std::vector<const Program*> all_tiers() const;
    /// Sets `flattened`, if all channels are treated alike.
    void flatten();

    bool has_frames() const noexcept;
    /// Whether its tiers compute the source of its one resize. The tiles then lie in that source.
    bool resizes_tiles() const noexcept { return !tiers.empty() && !has_frames(); }
    bool reduces() const noexcept;
    /// Whether a pixel's value depends on its position, so that continuous rows can't be treated as one.
    bool maps_pixels() const noexcept;
    /// Whether maps_pixels() holds, or a reduction reports a position.
    bool needs_coordinates() const noexcept;
    /// Whether more than the value of an extremum is used.
    bool uses_place(int extremum) const noexcept;
    /// Whether a value has more than max_narrow_channels.
    bool is_wide() const noexcept;
    /// Whether rising x in the domain is falling x at `map`.
    bool reverses_x(int map) const noexcept;
    /// The first few operations, for profilers: "absdiff_less_count".
    std::string title() const;
    /// A line for each instruction and each store, for people to read.
    std::string listing(const std::string& indent = "   ") const;
};

}  // namespace pixfuse::ir
