#include "cpu/tile_program.hpp"

#include <algorithm>

#include "core/fail.hpp"

namespace pixfuse::cpu {
namespace {

using ir::Family;
using ir::Instruction;
using ir::Op;
using ir::Stage;

/// Half of a small L1 cache: the rest is for the image rows that stream through.
constexpr std::size_t cache_bytes_for_buffers = 16 << 10;

Loop loop_for(const ir::Program& program, const Instruction& instruction) {
    const Op op = instruction.op;
    const Depth depth = instruction.type.depth;
    const Instruction& count = program.code[std::max(instruction.in[1], 0)];
    const bool uniform_count = count.op == Op::splat && program.code[count.in[0]].type.channels == 1;
    for (const Loop loop :
         {arithmetic_loop(op, depth), logic_loop(op, depth, uniform_count), function_loop(op, depth),
          conversion_loop(op, program.code[instruction.in[0]].type.depth, depth), channel_loop(op, depth)}) {
        if (loop != nullptr) return loop;
    }
    detail::fail<Error>("cpu", "there is no loop for ", ir::name(op), " on ", depth);
}

}  // namespace

TileProgram::TileProgram(ir::Program source) : program(std::move(source)), operations(program.code.size()) {
    choose_loops();
    assign_buffers();
}

void TileProgram::choose_loops() {
    for (int index = 0; index < std::ssize(program.code); ++index) {
        const Instruction& instruction = program.code[index];
        const Family family = ir::family(instruction.op);
        Operation& operation = operations[index];
        operation.pixel_bytes = size_of(instruction.type);
        if (family == Family::reduction) {
            const Type reduced = program.code[instruction.in[0]].type;
            operation.accumulator = reduction_loop(instruction.op, reduced.depth);
            operation.first_total = std::exchange(totals, totals + reduced.channels);
        } else if (instruction.op == Op::load) {
            operation.loop = reverse_loop();
        } else if (family != Family::source && instruction.op != Op::splat) {
            operation.loop = loop_for(program, instruction);
        }
        if (family == Family::reduction ||
            (instruction.stage == Stage::pixel && instruction.op != Op::splat)) {
            per_tile.push_back(index);
        }
    }
    for (const ir::Store& store : program.stores) {
        const Op op = program.code[store.value].op;
        if (ir::family(op) != Family::source && op != Op::splat)
            operations[store.value].direct_store = store.view;
    }
    writes_last =
        program.stores.size() == 1 && !per_tile.empty() && per_tile.back() == program.stores[0].value;
}

void TileProgram::assign_buffers() {
    const int size = static_cast<int>(program.code.size());
    std::vector<int> last_use(size, 0);
    for (int index = 0; index < size; ++index) {
        for (const int operand : program.code[index].in) {
            if (operand >= 0) last_use[operand] = index;
        }
    }
    for (const ir::Store& store : program.stores) last_use[store.value] = size;

    struct Slot {
        std::size_t start;  // In bytes per pixel, until the tile's size is known.
        std::size_t width;
        int busy_until;
    };
    std::vector<Slot> slots;
    std::size_t width = 0;
    std::size_t hot_width = 1;
    for (int index = 0; index < size; ++index) {
        const Instruction& instruction = program.code[index];
        Operation& operation = operations[index];
        if (instruction.stage != Stage::pixel) {
            operation.offset = scalar_bytes;
            scalar_bytes += detail::round_up<std::size_t>(instruction.type.channels, loop_granule) *
                            size_of(instruction.type.depth);
            continue;
        }
        // A splat is filled once for all tiles. Most tiles of loads and stores bypass their buffers.
        const bool lasting = instruction.op == Op::splat;
        const bool bypassed =
            (instruction.op == Op::load && instruction.map < 0) || operation.direct_store >= 0;
        auto slot = std::find_if(slots.begin(), slots.end(), [&](const Slot& s) {
            return s.busy_until < index && s.width == operation.pixel_bytes;
        });
        if (lasting || bypassed || slot == slots.end()) {
            slot = slots.insert(slots.end(), {width, operation.pixel_bytes, 0});
            width += operation.pixel_bytes;
            hot_width += bypassed ? 0 : operation.pixel_bytes;
        }
        slot->busy_until = lasting || bypassed ? size : last_use[index];
        operation.offset = slot->start;
    }

    // With a direct loop only tails are buffered, but the buffers must still be of a sane size.
    const std::size_t fitting = cache_bytes_for_buffers / std::max(hot_width, width / 8);
    tile_pixels = std::clamp(fitting - fitting % loop_granule, loop_granule, max_tile_pixels);
    tile_bytes = width * tile_pixels;
    for (int index = 0; index < size; ++index) {
        if (program.code[index].stage == Stage::pixel) operations[index].offset *= tile_pixels;
    }
}

}  // namespace pixfuse::cpu
