#include "cuda/codegen/kernel_shape.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include "core/geometry.hpp"
#include "cuda/device/arguments.hpp"
#include "ir/payload.hpp"
#include "ir/shared/stencils.hpp"

namespace pixfuse::cuda {
namespace {

using ir::Op;
using ir::Stage;

constexpr int access_bytes = 16;
constexpr int max_group_elements = 48;
constexpr int max_unroll = 4;
/// Unrolling past this many operations on elements only slows the compiler.
constexpr int max_unrolled_work = 512;

std::vector<int> place_payloads(const ir::Program& program) {
    std::vector<int> words(program.payloads + 1, sizeof(ir::SourceRect) / 4);
    program.for_each_instruction([&](const ir::Instruction& i) {
        if (i.op == Op::constant) words[i.payload] = detail::divide_up(static_cast<int>(size_of(i.type)), 4);
        if (i.op == Op::resize) words[i.payload] = sizeof(ir::Scaling) / 4;
        if (ir::family(i.op) == ir::Family::window && i.payload >= 0)
            words[i.payload] = sizeof(ir::WindowGrid) / 4;
        if (i.weights >= 0)
            std::fill_n(words.begin() + i.weights, i.weight_payloads, sizeof(ir::Payload) / 4);
    });
    std::exclusive_scan(words.begin(), words.end(), words.begin(), 0);
    return words;
}

bool has_op(const ir::Program& program, Op op) {
    return std::ranges::count(program.code, op, &ir::Instruction::op) > 0;
}

/// Whether a thread reads the cells of a window one after another.
bool walks_cells(const ir::Instruction& i) {
    return ir::family(i.op) == ir::Family::window && i.op != Op::neighbour && i.op != Op::bilateral &&
           !i.has_frame() && !i.variant.window_form().is_one_patch;
}

/// The group for such a window: whole accesses of its source, and for a sum enough elements to share a
/// weight.
int walking_pixels(const ir::Instruction& i) {
    constexpr int most_sum_bytes = 64;
    const int channels = i.type.channels;
    const int pixels =
        access_bytes / std::gcd(static_cast<int>(size_of(Type(i.view_depth, channels))), access_bytes);
    if (i.op != Op::window_sum) return pixels;
    const int most = std::max(most_sum_bytes / static_cast<int>(size_of(i.type)), 1);
    const int least = i.variant.window_form().width > 1 ? std::max(most / 2, 1) : 1;
    return static_cast<int>(std::bit_floor<unsigned>(std::clamp(pixels, least, most)));
}

/// The longest group for an instruction that holds several source pixels for each of its own.
int most_gathered_pixels(const ir::Instruction& i) {
    if (walks_cells(i)) return walking_pixels(i);
    constexpr int most_elements = 12;
    const auto pixel_bytes = static_cast<int>(size_of(Type(i.view_depth, i.type.channels)));
    int pixels = std::min(most_elements / i.type.channels, access_bytes / pixel_bytes);
    // The rows of a small disc are so short that their ends would be much of the work.
    const bool is_small_disc =
        i.variant.window_form().is_one_patch && pixel_bytes <= 3 && size_of(i.view_depth) == 1;
    if (i.op == Op::bilateral) pixels = is_small_disc ? 8 : std::min(pixels, 4);
    if (i.op == Op::sample && i.variant.sample_form().sampling == ir::Sampling::nearest)
        pixels = std::min(8, 2 * access_bytes / pixel_bytes);
    else if (i.op == Op::sample)
        pixels = std::min(pixels, ir::taps_of(i.variant.sample_form().sampling) > 2 ? 1 : 4);
    return static_cast<int>(std::bit_floor<unsigned>(std::max(pixels, 1)));
}

/// Whether the compiler would take so many registers that only two blocks wait at their barriers in turn, and
/// can do with fewer. It takes few for windows anyway.
bool fits_three_blocks(const ir::Program& program, const ir::Tiling& tiling) {
    constexpr double few_registers = 56;
    constexpr int few_filters = 4;
    constexpr int few_rows = 15;  // It may read all of a filter's rows before it adds any.
    for (const ir::Program* tier : program.all_tiers()) {
        if (std::ranges::count(tier->code, Op::filter, &ir::Instruction::op) > few_filters) return false;
        for (const ir::Instruction& i : tier->code) {
            if (i.op == Op::resize || ir::stored_operand(i.op) == 0) return false;
            if (i.has_frame() && i.variant.frame().height > few_rows) return false;
        }
    }
    return tiling.tiers.size() > 1 && tiling.registers <= few_registers;
}

/// Whether a resize has so many taps that the compiler should be told to take registers for them. Left alone,
/// it works their places out again in every row.
bool has_long_taps(const ir::Program& program, const ir::Tiling& tiling) {
    constexpr double few_registers = 48;
    return tiling.rows == 0 && tiling.registers <= few_registers &&
           std::ranges::any_of(program.code, [&](const ir::Instruction& i) {
               return i.op == Op::resize && i.variant.resize_form().across > ir::Sampling::linear &&
                      !ir::halves_bytes(program, i);
           });
}

/// Whether a filter or a window is so light that the compiler would give it the fewest registers, with which
/// few of its reads are in flight at once.
bool has_light_frames(const ir::Tiling& tiling) {
    constexpr double few_registers = 16;
    constexpr double few_instructions = 32;
    return tiling.rows > 0 && tiling.tiers.size() == 1 && tiling.registers <= few_registers &&
           tiling.cost <= few_instructions;
}

/// How many blocks should fit a multiprocessor; 0 leaves it to the compiler.
int least_blocks_of_tiles(const ir::Program& program, const ir::Tiling& tiling) {
    constexpr int warps_with_128_registers = 16;
    constexpr int warps_with_96_registers = 20;
    constexpr int warps_with_64_registers = 32;
    if (fits_three_blocks(program, tiling)) return 3;
    if (tiling.turns > 1) return warps_with_128_registers / tiling.warps;
    if (has_light_frames(tiling) && !program.reduces()) return warps_with_64_registers / tiling.warps;
    if (!has_long_taps(program, tiling)) return 0;
    // Scaled taps of integers keep no guard, and never more than a few rows.
    const bool is_light =
        !program.reduces() && program.sources.size() == 1 &&
        std::ranges::all_of(program.code, [](const ir::Instruction& i) {
            const ir::ResizeForm form = i.variant.resize_form();
            return i.op != Op::resize || (i.type.depth == Depth::f32 && i.type.channels <= 4 &&
                                          !form.guarded && !form.has_fixed_taps());
        });
    return (is_light ? warps_with_96_registers : warps_with_128_registers) / tiling.warps;
}

/// Of a bilateral filter, if it is structure. Else 0.
int fixed_radius(ir::WindowForm form) {
    return form.is_one_patch ? form.width / 2 : static_cast<int>(form.cells);
}

bool has_long_start(const ir::Instruction& i) {
    return i.op == Op::sample || i.op == Op::bilateral;
}

int least_blocks_for(const ir::Program& program) {
    // Merging totals would take so many registers that one block filled a multiprocessor.
    if (program.reduces()) return 2;
    // Left alone, the compiler spills a few registers of these to fit one more block.
    return has_op(program, Op::sample) ? 4 : has_op(program, Op::bilateral) ? 3 : 0;
}

}  // namespace

KernelShape::KernelShape(const ir::Program& program, Build wanted, ir::TileRoom room)
    : build(wanted),
      reduces(program.reduces()),
      by_elements(program.is_wide() || (build == Build::quick && ir::Tiling::is_needed(program))),
      threads(reduces ? reduction_threads : plain_threads),
      least_blocks(least_blocks_for(program)),
      payload_words(place_payloads(program)) {
    for (const ir::Store& store : program.stores) {
        const ir::Instruction& value = program.code[store.value];
        if (value.stage != Stage::pixel) continue;
        streamed.push_back({store.view, static_cast<int>(size_of(value.type)), 0});
        channels = std::max(channels, value.type.channels);
    }
    int widest_channels = 1;
    int widest_unit = 1;  // The power of two in a pixel's size: that many pixels fewer fill an access.
    int loaded_bytes = 0;
    int work = 0;
    int most_pixels = access_bytes;
    bool has_slow_arithmetic = false;
    if (!by_elements && build == Build::tuned) byte_tables = ByteTables(program);
    for (int index = 0; index < std::ssize(program.code); ++index) {
        const ir::Instruction& i = program.code[index];
        if (ir::family(i.op) == ir::Family::reduction) {
            channels = program.code[i.in[0]].type.channels;
            accumulator_words += ir::accumulator_words(i.op) * (by_elements ? 1 : i.type.channels);
        }
        if (i.stage != Stage::pixel) continue;
        const int bytes = static_cast<int>(size_of(i.type));
        widest_channels = std::max(widest_channels, i.type.channels);
        const bool computed = !byte_tables.skips(index) && byte_tables.of(index) == nullptr;
        const bool slow = computed && ir::family(i.op) == ir::Family::elementwise &&
                          ir::facts(i.op).effort >= ir::effort_of_division;
        has_slow_arithmetic |= slow;
        if (!byte_tables.skips(index)) work += i.type.channels * (slow || i.map >= 0 ? 16 : 1);
        if (ir::stored_operand(i.op) == 0) {
            most_pixels = std::min(most_pixels, most_gathered_pixels(i));
            work = max_unrolled_work;
        }
        if (i.op != Op::load) continue;
        loaded_bytes += bytes;
        widest_unit = std::max(widest_unit, std::gcd(bytes, access_bytes));
        if (i.map < 0) streamed.push_back({i.view, bytes, 0});
    }
    if (by_elements || by_pixels()) return;
    if (ir::Tiling::is_needed(program)) {
        shape_tiles(program, room);
        return;
    }

    for (const Streamed& view : streamed)
        widest_unit = std::max(widest_unit, std::gcd(view.pixel_bytes, access_bytes));
    // Bands would cost a kernel that reads its positions more than they gain. And an extremum counts on each
    // thread meeting its pixels in row order.
    const bool samples = loaded_bytes == 0 && has_op(program, Op::sample);
    // The rows of a band find each other's cells in the cache.
    const bool walks = std::ranges::any_of(program.code, walks_cells);
    if (!reduces && (samples || walks || has_op(program, Op::bilateral))) band_rows = sampled_band_rows;
    is_slow_to_start =
        !reduces && (!byte_tables.tables.empty() || std::ranges::any_of(program.code, has_long_start));
    pixels = walks ? most_pixels : access_bytes / widest_unit;
    // Long groups of slow arithmetic take so many registers that few threads fit.
    const int most_elements = has_slow_arithmetic ? max_group_elements / 2 : max_group_elements;
    while (pixels * widest_channels > most_elements) pixels /= 2;
    pixels = std::min(pixels, most_pixels);
    for (const ir::Instruction& i : program.code) {
        if (i.op == Op::bilateral && pixels > 1 && !reduces)
            rim_rows = std::max(rim_rows, fixed_radius(i.variant.window_form()));
    }
    for (Streamed& view : streamed) view.alignment = std::gcd(view.pixel_bytes * pixels, access_bytes);

    const int bytes_in_flight = reduces ? 64 : 32;  // A reduction has fewer threads.
    while (unroll < max_unroll && loaded_bytes > 0 && 2 * unroll * pixels * loaded_bytes <= bytes_in_flight &&
           2 * unroll * pixels * work <= max_unrolled_work) {
        unroll *= 2;
    }
}

int KernelShape::margin(bool shifted) const noexcept {
    // Reads of whole words reach up to 6 bytes past a window.
    if (rim_rows > 0) return detail::round_up(rim_rows + 6, pixels);
    return shifted ? shifted_margin : 0;
}

void KernelShape::shape_tiles(const ir::Program& program, ir::TileRoom room) {
    tiling = ir::Tiling::of(program, room);
    pixels = tiling.pixels;
    threads = tiling.warps * ir::lanes_in_warp;
    least_blocks = least_blocks_of_tiles(program, tiling);
    if (program.resizes_tiles())
        tiled_scaling = std::ranges::find(program.code, Op::resize, &ir::Instruction::op)->payload;
    streamed.clear();
    const auto add = [&](int view, Type type) {
        const auto bytes = static_cast<int>(size_of(type));
        if (view >= 0) streamed.push_back({view, bytes, std::gcd(bytes * pixels, access_bytes)});
    };
    const auto add_own_load = [&](const ir::Instruction& i) {
        if (i.op == Op::load && i.stage == Stage::pixel && i.map < 0) add(i.view, i.type);
    };
    for (const ir::Program* tier : program.all_tiers()) {
        if (tier->resizes_tiles()) continue;
        for (const ir::Store& store : tier->stores) {
            if (tier->code[store.value].stage == Stage::pixel) add(store.view, tier->code[store.value].type);
        }
        for (const ir::Instruction& i : tier->code) {
            add_own_load(i);
            if (i.has_frame()) add(i.view, {i.view_depth, i.type.channels});
            if (i.op == Op::filter) std::ranges::for_each(tier->sources[i.source].code, add_own_load);
        }
    }
}

}  // namespace pixfuse::cuda
