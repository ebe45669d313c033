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
        if (ir::family(i.op) == ir::Family::window) words[i.payload] = sizeof(ir::WindowGrid) / 4;
        if (i.weights >= 0)
            std::fill_n(words.begin() + i.weights, i.weight_payloads, sizeof(ir::Payload) / 4);
    });
    std::exclusive_scan(words.begin(), words.end(), words.begin(), 0);
    return words;
}

/// The longest group for an instruction that holds several source pixels for each of its own.
int most_gathered_pixels(const ir::Instruction& i) {
    constexpr int most_elements = 12;
    const auto pixel_bytes = static_cast<int>(size_of(Type(i.view_depth, i.type.channels)));
    int pixels = std::min(most_elements / i.type.channels, access_bytes / pixel_bytes);
    if (i.op == Op::bilateral) pixels = std::min(pixels, 4);
    if (i.op == Op::sample)
        pixels = std::min(pixels, ir::taps_of(i.variant.sample_form().sampling) > 2 ? 1 : 4);
    return static_cast<int>(std::bit_floor<unsigned>(std::max(pixels, 1)));
}

int least_blocks_for(const ir::Program& program) {
    const auto count = [&](auto is_meant) { return std::ranges::count_if(program.code, is_meant); };
    // Merging totals would take so many registers that one block filled a multiprocessor. The sums of many
    // filters do need them.
    if (program.reduces()) return count([](const auto& i) { return i.op == Op::filter; }) > 2 ? 1 : 2;
    // Left alone, the compiler spills a few registers of these to fit one more block.
    const auto has_many_taps = [](const ir::Instruction& i) {
        return i.op == Op::sample ||
               (i.op == Op::resize && ir::has_kernel_taps(i.variant.resize_form().across));
    };
    if (count([](const auto& i) { return ir::family(i.op) == ir::Family::window; }) > 2) return 3;
    return count(has_many_taps) > 0 ? 4 : 0;
}

/// Taller tiles compute fewer rows of the source twice, but take shared memory and registers.
void choose_tile(const ir::Program& program, KernelShape& shape) {
    constexpr int max_tile_bytes = 32 << 10;
    constexpr int max_kept_bytes = 256;
    int taps = 0;
    int widest_bytes = 0;
    int kept_bytes = 0;
    for (const ir::Instruction& i : program.code) {
        if (i.op != Op::filter) continue;
        taps = std::max(taps, i.variant.filter_form().across);
        widest_bytes = std::max(widest_bytes, static_cast<int>(size_of(i.type)));
        kept_bytes += static_cast<int>(size_of(i.type));
    }
    if (taps == 0) return;
    int rows = 16;
    while (rows * shape.threads * widest_bytes > max_tile_bytes ||
           (rows > tile_group && rows * kept_bytes > max_kept_bytes))
        rows /= 2;
    shape.tile = {(shape.threads - taps + 1) / 8 * 8, rows};
    shape.tile_bytes = rows * shape.threads * widest_bytes;
    shape.pixels = tile_group;
}

}  // namespace

KernelShape::KernelShape(const ir::Program& program)
    : reduces(program.reduces()),
      by_elements(program.is_wide()),
      threads(reduces ? reduction_threads : plain_threads),
      least_blocks(least_blocks_for(program)),
      payload_words(place_payloads(program)) {
    for (const ir::Store& store : program.stores) {
        const ir::Instruction& value = program.code[store.value];
        if (value.stage != Stage::pixel) continue;
        streamed.push_back({store.view, static_cast<int>(size_of(value.type)), 0});
        channels = value.type.channels;
    }
    int widest_channels = 1;
    int widest_unit = 1;  // The power of two in a pixel's size: that many pixels fewer fill an access.
    int loaded_bytes = 0;
    int work = 0;
    int most_pixels = access_bytes;
    bool has_slow_arithmetic = false;
    if (!by_elements) byte_tables = ByteTables(program);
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
    if (by_elements) return;

    for (const Streamed& view : streamed)
        widest_unit = std::max(widest_unit, std::gcd(view.pixel_bytes, access_bytes));
    pixels = access_bytes / widest_unit;
    // Long groups of slow arithmetic take so many registers that few threads fit.
    const int most_elements = has_slow_arithmetic ? max_group_elements / 2 : max_group_elements;
    while (pixels * widest_channels > most_elements) pixels /= 2;
    // A resize fetches pixel by pixel, so long groups would only part the accesses of a warp.
    if (!program.sources.empty()) pixels = std::max(pixels / 8, 1);
    pixels = std::min(pixels, most_pixels);
    choose_tile(program, *this);
    for (Streamed& view : streamed) view.alignment = std::gcd(view.pixel_bytes * pixels, access_bytes);

    const int bytes_in_flight = reduces ? 64 : 32;  // A reduction has fewer threads.
    while (unroll < max_unroll && program.sources.empty() && loaded_bytes > 0 &&
           2 * unroll * pixels * loaded_bytes <= bytes_in_flight &&
           2 * unroll * pixels * work <= max_unrolled_work) {
        unroll *= 2;
    }
}

}  // namespace pixfuse::cuda
