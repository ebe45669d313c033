#include "ir/tiling.hpp"

#include <algorithm>

#include "core/geometry.hpp"
#include "ir/tier_demands.hpp"

namespace pixfuse::ir {
namespace {

using detail::divide_up;

constexpr int most_margin_lanes = 15;
constexpr int most_swath_rows = 8;
/// For a narrower margin, barriers cost more than they save.
constexpr int least_traded_margin = 9;

/// The last tile of a row is half empty, on average.
constexpr double usual_width = 2000;

/// Tries the shapes of a tile.
class Search {
public:
    Search(const Program& program, int turns) : tiers_(program.all_tiers()), sides_(tiers_.size()) {
        blank_.turns = turns;
        blank_.tiers.resize(tiers_.size());
        for (std::size_t tier = 0; tier < tiers_.size(); ++tier) {
            demands_.emplace_back(*tiers_[tier], turns);
            for (const Store& store : tiers_[tier]->stores) {
                if (store.on_chip < 0) continue;
                writers_.resize(std::max<std::size_t>(writers_.size(), store.on_chip + 1));
                blank_.on_chip.resize(writers_.size());
                writers_[store.on_chip] = tier;
                blank_.on_chip[store.on_chip].type = tiers_[tier]->code[store.value].type;
            }
        }
        for (std::size_t tier = tiers_.size(); tier-- > 0;) pass_on_halos(tier);
    }

    Tiling best(int most_shared_bytes) const {
        Tiling best;
        for (int across = 1; across <= (may_trade() ? 4 : 1); across *= 2) {
            for (int pixels = 8; pixels > 0; pixels /= 2) {
                if (!allows(pixels)) continue;
                const int down = warps_for(across) / across;
                const int step = tiers_.size() > 1 ? 1 : down;
                for (int rows = step; rows <= most_swath_rows * down; rows += step) {
                    Tiling tried = with(across, pixels, rows);
                    if (tried.shared_bytes > most_shared_bytes) break;
                    if (!best.is_possible() || tried.cost < best.cost) best = std::move(tried);
                }
            }
        }
        return best;
    }

private:
    /// Calls `visit(reader, frame)` for each instruction that reads an image at or around the pixel.
    template <class Visit>
    static void for_each_read(const Program& tier, Visit visit) {
        for (const Instruction& i : tier.code) {
            if (i.op == Op::resize) {
                const int reach = taps_of(i.variant.resize_form().across) / 2;
                for (const Instruction& read : tier.sources[i.source].code) {
                    if (read.on_chip >= 0) visit(read, Frame{2 * reach + 1, 2 * reach + 1, reach, reach});
                }
                continue;
            }
            if (i.op != Op::filter) {
                visit(i, i.has_frame() ? i.variant.frame() : Frame{1, 1});
                continue;
            }
            for (const Instruction& read : tier.sources[i.source].code) visit(read, i.variant.frame());
        }
    }

    // A reflection may show pixels from the other side, so halos are the same both ways.
    void pass_on_halos(std::size_t tier) {
        for_each_read(*tiers_[tier], [&](const Instruction& read, Frame frame) {
            const int side = sides_[tier] + std::max(frame.left, frame.right());
            margin_ = std::max(margin_, side);
            if (read.on_chip < 0) return;
            const std::size_t writer = writers_[read.on_chip];
            sides_[writer] = std::max(sides_[writer], side);
            int& halo = blank_.tiers[writer].halo;
            halo = std::max(halo, blank_.tiers[tier].halo + std::max(frame.top, frame.bottom()));
        });
    }

    /// Small blocks balance better. But tiers share more in large ones, and a reduction has fewer to collect.
    int warps_for(int across) const {
        if (tiers_.back()->resizes_tiles()) return 4;  // It shares no halo.
        return across == 1 && (tiers_.size() > 1 || tiers_[0]->reduces()) ? 8 : 4;
    }

    bool may_trade() const {
        return tiers_.size() == 1 && margin_ >= least_traded_margin &&
               std::ranges::all_of(tiers_[0]->code,
                                   [](const Instruction& i) { return !i.has_frame() || i.op == Op::filter; });
    }

    /// Each filter has two rows of every thread's group, with room for the margins' reads.
    void make_room_to_trade(Tiling& tiling) const {
        const int groups = 2 * (tiling.warps * lanes_in_warp + 2 * tiling.margin_lanes);
        for (const Instruction& i : tiers_[0]->code) {
            if (i.op != Op::filter) continue;
            tiling.trading_offsets.push_back(tiling.shared_bytes);
            tiling.shared_bytes +=
                detail::round_up(groups * tiling.pixels * static_cast<int>(size_of(i.type)), 16);
        }
    }

    bool allows(int pixels) const {
        const auto fills_words = [pixels](Type type) { return size_of(type) * pixels % 4 == 0; };
        return divide_up(margin_, pixels) <= most_margin_lanes && (blank_.turns == 1 || pixels >= 4) &&
               std::ranges::all_of(demands_, [&](const TierDemands& tier) {
                   return std::ranges::all_of(tier.whole_words, fills_words);
               });
    }

    Tiling with(int across, int pixels, int rows) const {
        Tiling tiling = blank_;
        tiling.warps_across = across;
        tiling.warps = warps_for(across);
        tiling.pixels = pixels;
        tiling.margin_lanes = divide_up(margin_, pixels);
        tiling.rows = rows;
        const int down = tiling.warps / across;
        if (across > 1) make_room_to_trade(tiling);
        for (std::size_t tier = 0; tier < tiers_.size(); ++tier) {
            const int halo = tiling.tiers[tier].halo;
            const int swath_rows = divide_up(rows + 2 * halo, down);
            tiling.tiers[tier] = demands_[tier].tier_of(halo, swath_rows);
            tiling.registers = std::max(tiling.registers, demands_[tier].registers(pixels, swath_rows));
            const int swaths = divide_up(rows + 2 * halo, swath_rows);
            // A warp that only waits is not quite free.
            tiling.cost += (0.7 * swaths + 0.3 * down) * demands_[tier].cost(pixels, swath_rows, across > 1);
            // The last swath may run past the tile, and reads and writes as the others do.
            const auto cover = [&, end = swaths * swath_rows - halo](int image, int more) {
                Tiling::OnChip& kept = tiling.on_chip[image];
                kept.halo = tiling.tiers[writers_[image]].halo;
                kept.rows = std::max(kept.rows, kept.halo + end + more);
            };
            for (const Store& store : tiers_[tier]->stores) {
                if (store.on_chip >= 0) cover(store.on_chip, 0);
            }
            for_each_read(*tiers_[tier], [&](const Instruction& read, Frame frame) {
                if (read.on_chip >= 0) cover(read.on_chip, frame.bottom());
            });
        }
        for (Tiling::OnChip& kept : tiling.on_chip) {
            kept.offset = tiling.shared_bytes;
            tiling.shared_bytes += kept.rows * lanes_in_warp * pixels * static_cast<int>(size_of(kept.type));
        }
        tiling.cost *= (1 + tiling.width() / usual_width / 2) * lanes_in_warp * across * tiling.turns /
                       (tiling.width() * rows);
        return tiling;
    }

    std::vector<const Program*> tiers_;
    std::vector<TierDemands> demands_;
    std::vector<std::size_t> writers_;  ///< The tier of each image on the chip.
    std::vector<int> sides_;            ///< As Tier::halo, for the left and the right.
    int margin_ = 0;                    ///< In pixels.
    Tiling blank_;
};

/// A thread keeps the taps of its columns, and walks down as many rows as the launch gives it.
Tiling for_resizes(const Program& program) {
    int pixels = 4;
    int rows_at_once = 1;
    double words = 0;
    bool needs_whole_words = false;
    for (const Instruction& i : program.code) {
        if (i.op != Op::resize) continue;
        const ResizeForm form = i.variant.resize_form();
        needs_whole_words |= form.across == Sampling::unchanged || halves_bytes(program, i);
        if (form.across == Sampling::unchanged) {
            pixels = std::min(pixels, widens_bytes(program.sources[i.source]) ? 4 : 2);
            words += words_of(i.type);
            continue;
        }
        if (!form.has_fixed_taps()) pixels = 1;
        if (form.down == Sampling::unchanged) rows_at_once = widens_bytes(program.sources[i.source]) ? 8 : 4;
        words += halves_bytes(program, i) ? 2 * words_of(i.type)
                                          : taps_of(form.down) * words_of(i.type) + taps_of(form.across);
    }
    while (pixels > 1 &&
           pixels * (words + TierDemands(program).widest) > TierDemands::ample_registers * 3 / 4)
        pixels /= 2;
    // Each store of a longer group would write only parts of its sectors.
    constexpr std::size_t most_stored_bytes = 16;
    for (const Store& store : program.stores) {
        const Instruction& value = program.code[store.value];
        while (!needs_whole_words && value.stage == Stage::pixel && pixels > 1 &&
               pixels * size_of(value.type) > most_stored_bytes)
            pixels /= 2;
    }
    return {.pixels = pixels,
            .warps = program.reduces() ? 8 : 4,
            .rows_at_once = rows_at_once,
            .tiers = {{}},
            .registers = pixels * words,
            .cost = pixel_work(program)};
}

/// Whether the pixels have so many channels throughout, and the same steps make each from its own.
bool keeps_apart(const Program& program, int channels) {
    const auto is_alike = [&](const Instruction& i) {
        if (family(i.op) == Family::reduction) return !is_extremum(i.op) && i.op != Op::spread;
        if (i.stage != Stage::pixel) return true;
        if (i.map >= 0 || i.type.channels != channels) return false;
        if (i.op == Op::splat) return program.code[i.in[0]].type.channels == 1;
        return family(i.op) == Family::elementwise || i.op == Op::load ||
               (i.has_frame() && !i.variant.frame().has_value);
    };
    const auto does_too = [channels](const Program& part) { return keeps_apart(part, channels); };
    return std::ranges::all_of(program.code, is_alike) && std::ranges::all_of(program.sources, does_too) &&
           std::ranges::all_of(program.tiers, does_too);
}

bool widens_unmapped_bytes(const Program& source) {
    return widens_bytes(source) && source.code[0].map < 0;
}

bool stores_pixels(const Program* tier) {
    return std::ranges::any_of(tier->stores, [&](const Store& store) {
        return store.view >= 0 && tier->code[store.value].stage == Stage::pixel;
    });
}

}  // namespace

Program for_one_channel(Program program) {
    for (Instruction& i : program.code) {
        if (i.stage == Stage::pixel) i.type.channels = 1;
    }
    for (Program& source : program.sources) source = for_one_channel(std::move(source));
    for (Program& tier : program.tiers) tier = for_one_channel(std::move(tier));
    return program;
}

bool widens_bytes(const Program& source) noexcept {
    const auto& code = source.code;
    return code.size() == 2 && code[0].op == Op::load && code[0].type.depth == Depth::u8 &&
           code[1].op == Op::convert && code[1].type.depth == Depth::f32;
}

bool halves_bytes(const Program& program, const Instruction& i) noexcept {
    return i.op == Op::resize && i.variant.resize_form().across == Sampling::pyramid_down && i.map < 0 &&
           widens_unmapped_bytes(program.sources[i.source]) && program.sources[i.source].code[0].view >= 0;
}

bool boxes_bytes(const Program& program, const Instruction& i) noexcept {
    return i.op == Op::filter && i.variant.filter_form().counts &&
           widens_unmapped_bytes(program.sources[i.source]);
}

bool Tiling::is_needed(const Program& program) noexcept {
    return !program.is_wide() && (program.has_frames() || !program.sources.empty());
}

Tiling Tiling::of(const Program& program, TileRoom room) {
    if (!program.has_frames() && !program.resizes_tiles()) return for_resizes(program);
    Tiling together = Search(program, 1).best(shared_bytes_of(room));
    const auto framed = std::ranges::find_if(program.code, &Instruction::has_frame);
    const int channels = framed == program.code.end() ? 1 : framed->type.channels;
    // To store one channel at a time would cost more than turns ever save.
    if (channels == 1 || std::ranges::any_of(program.all_tiers(), stores_pixels) ||
        !keeps_apart(program, channels))
        return together;
    Tiling in_turns = Search(for_one_channel(program), channels).best(shared_bytes_of(room));
    constexpr double clear_gain = 0.8;
    const bool gains =
        in_turns.is_possible() && (!together.is_possible() || in_turns.cost < clear_gain * together.cost);
    return gains ? in_turns : together;
}

}  // namespace pixfuse::ir
