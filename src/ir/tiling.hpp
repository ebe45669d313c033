#pragma once

#include "ir/program.hpp"

namespace pixfuse::ir {

inline constexpr int lanes_in_warp = 32;

/// How much shared memory a tile may take, so that a multiprocessor still runs several blocks.
enum class TileRoom : std::uint8_t { small, large };

/// Every GPU gives a block 48 KiB, of which tables of bytes need some. With the lesser figure, a T4 has room
/// for two blocks and an RTX card for three.
constexpr int shared_bytes_of(TileRoom room) noexcept {
    return room == TileRoom::small ? 32 << 10 : 40 << 10;
}

/// How a GPU's blocks cover a Program that has frames or resizes, and what that costs.
///
/// A block takes a *tile*, which is as wide as one warp's groups. In each tier a warp computes a *swath* of
/// its rows. Lanes get their neighbours' pixels by shuffles, so the outermost lanes only serve the others.
/// Where wide filters would leave few others, the warps lie side by side and trade through shared memory.
/// Where all channels of a sum would crowd the registers, and no step mixes them, a block takes them in
/// *turns*.
struct Tiling {
    /// The cheapest by the estimate. Plans are made for the small room, which every GPU has.
    static Tiling of(const Program& program, TileRoom room = TileRoom::small);
    /// Other programs have no Tiling but for its cost.
    static bool is_needed(const Program& program) noexcept;

    struct Tier {
        int halo = 0;  ///< The rows above and below the tile that later tiers need.
        int swath_rows = 1;
        /// The source rows, counted from the swath's first, that a loop takes. Long code outgrows a GPU's
        /// cache.
        int first_looped = 0;
        int looped_rows = 0;
    };
    /// An image that stays in shared memory.
    struct OnChip {
        Type type;
        int halo = 0;
        int rows = 0;
        int offset = 0;  ///< In bytes.
    };

    int width() const noexcept { return (lanes_in_warp * warps_across - 2 * margin_lanes) * pixels; }
    bool is_possible() const noexcept { return pixels > 0; }

    int pixels = 0;        ///< In a group.
    int margin_lanes = 0;  ///< On each side.
    int warps = 0;
    int warps_across = 1;
    int turns = 1;            ///< If more, the rest describes for_one_channel() of the program.
    int rows = 0;             ///< 0 without frames: the launch then chooses.
    int rows_at_once = 1;     ///< Without frames: a shorter swath would take as long.
    std::vector<Tier> tiers;  ///< The program's own is the last.
    std::vector<OnChip> on_chip;
    std::vector<int> trading_offsets;  ///< With warps across: in shared memory, for each filter.
    int shared_bytes = 0;
    double registers = 0;  ///< That a thread holds values in, roughly.
    double cost = 0;       ///< In instructions for each pixel.
};

/// The program with one channel in each pixel. Its scalars stay as they are.
Program for_one_channel(Program program);

/// Whether a stencil's source only reads 8U as 32F.
bool widens_bytes(const Program& source) noexcept;

/// Whether the instruction takes bytes in memory a step down a pyramid, for which a GPU has a shorter way.
bool halves_bytes(const Program& program, const Instruction& i) noexcept;
/// Likewise, whether it sums a box of bytes as they are read.
bool boxes_bytes(const Program& program, const Instruction& i) noexcept;

}  // namespace pixfuse::ir
