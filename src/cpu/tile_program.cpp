#include "cpu/tile_program.hpp"

#include <algorithm>
#include <numeric>

#include "core/fail.hpp"
#include "cpu/stencil.hpp"

namespace pixfuse::cpu {
namespace {

using ir::Family;
using ir::Instruction;
using ir::Op;
using ir::Stage;

/// Half of a small L1 cache: the rest is for the image rows that stream through.
constexpr std::size_t cache_bytes_for_buffers = 16 << 10;

/// Calling a loop for fewer bytes costs more than missing L1 does, as long as the buffers stay well inside
/// L2.
constexpr std::size_t bytes_worth_a_call = 3072;
constexpr std::size_t most_bytes_for_buffers = 64 << 10;

/// Memory would idle while the steps in L1 compute. So a tile of several steps is short, and what
/// its loops prefetch is most of the next one.
constexpr std::size_t image_bytes_per_tile = 8 << 10;

/// A loop that works on the images alone gains from long runs. Only tails go through its buffers.
constexpr std::size_t max_idle_buffer_bytes = 512 << 10;

/// About how many times faster a simple loop runs in L1 than memory delivers.
constexpr std::size_t cache_speed_up = 16;

/// Finding a sample's pixel takes as long as memory does for so many bytes.
constexpr std::size_t cost_of_a_position = 12;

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

/// The last instruction that reads each value; the size of the code for one that is stored.
std::vector<int> last_uses(const ir::Program& program) {
    const int size = static_cast<int>(program.code.size());
    std::vector<int> last_use(size, 0);
    for (int index = 0; index < size; ++index) {
        for (const int operand : program.code[index].in) {
            if (operand >= 0) last_use[operand] = index;
        }
    }
    for (const ir::Store& store : program.stores) last_use[store.value] = size;
    return last_use;
}

bool is_input(const Instruction& instruction) {
    return instruction.op == Op::load && instruction.map < 0;
}

/// Gives each image on the chip a view after the others, from `first` on. That leaves `views` in all.
void number_rings(ir::Program& program, int first, int views) {
    program.views = views;
    for (Instruction& i : program.code) i.view = i.on_chip >= 0 ? first + i.on_chip : i.view;
    for (ir::Store& store : program.stores)
        store.view = store.on_chip >= 0 ? first + store.on_chip : store.view;
    for (ir::Program& tier : program.tiers) number_rings(tier, first, views);
    for (ir::Program& source : program.sources) {
        number_rings(source, first, views + 1);
        source.stores[0].view = views;
    }
}

/// Without its last conversion, if that widens bytes and its stencils can do so themselves.
ir::Program narrowed_source(const ir::Program& program, int index) {
    ir::Program source = program.sources[index];
    const Instruction& last = source.code[source.stores[0].value];
    const auto takes_them = [index](const Instruction& i) { return i.source != index || takes_bytes(i); };
    if (last.op == Op::convert && last.stage == Stage::pixel &&
        source.code[last.in[0]].type.depth == Depth::u8 && std::ranges::all_of(program.code, takes_them))
        source.stores[0].value = last.in[0];
    return source;
}

}  // namespace

TileProgram::TileProgram(ir::Program source) : program(std::move(source)) {
    int views = program.views;
    for (const ir::Program& tier : program.tiers) views += static_cast<int>(tier.stores.size());
    if (!program.tiers.empty()) number_rings(program, program.views, views);
    for (const ir::Program& tier : program.tiers) tiers.emplace_back(tier);
    for (int index = 0; index < std::ssize(program.sources); ++index)
        sources.emplace_back(narrowed_source(program, index));
    gather_neighbours(program);
    const Mixes mixes = extract_mixes(program);
    operations.resize(program.code.size());
    const std::vector<int> per_tile = choose_loops();
    const std::vector<int> last_use = last_uses(program);
    for (const ir::Store& store : program.stores) {
        if (program.code[store.value].stage != Stage::pixel) continue;
        outputs.push_back({store.value, store.view, operations[store.value].pixel_bytes});
        if (std::binary_search(per_tile.begin(), per_tile.end(), store.value))
            operations[store.value].direct_store = store.view;
    }
    writes_last =
        program.stores.size() == 1 && !per_tile.empty() && per_tile.back() == program.stores[0].value;
    only_copies = std::all_of(per_tile.begin(), per_tile.end(), [&](int index) {
        return ir::family(program.code[index].op) == Family::source;
    });
    steps = make_steps(program, per_tile, last_use, mixes);
    find_plain_loops();
    study_splats();
    estimate_cost(per_tile);
    assign_buffers(last_use);
    fetch_while_computing();
}

std::vector<int> TileProgram::choose_loops() {
    std::vector<int> per_tile;
    for (int index = 0; index < std::ssize(program.code); ++index) {
        const Instruction& instruction = program.code[index];
        const Family family = ir::family(instruction.op);
        Operation& operation = operations[index];
        operation.pixel_bytes = size_of(instruction.type);
        operation.is_mapped = instruction.op == Op::resize || family == Family::source;
        operation.is_stencil = instruction.fetches() && instruction.op != Op::load;
        operation.shape = {.channels = instruction.type.channels, .variant = instruction.variant};
        for (int i = 0; i < ir::max_operands && instruction.in[i] >= 0; ++i)
            operation.shape.in_channels[i] = program.code[instruction.in[i]].type.channels;
        if (family == Family::reduction) {
            const Type reduced = program.code[instruction.in[0]].type;
            operation.accumulator = reduction_loop(instruction.op, reduced.depth);
            operation.first_total = std::exchange(totals, totals + reduced.channels);
            per_tile.push_back(index);
        } else if (instruction.fetches()) {
            operation.loop = reverse_loop();
            has_stencils |= operation.is_stencil;
        } else if (instruction.op == Op::sample) {
            operation.sampler =
                sample_loop(instruction.variant.sample_form().sampling, instruction.view_depth,
                            program.code[instruction.in[0]].type.depth);
        } else if (family != Family::source && instruction.op != Op::splat) {
            operation.loop = loop_for(program, instruction);
        }
        if (instruction.stage != Stage::pixel || instruction.op == Op::splat) continue;
        if (is_input(instruction)) {
            inputs.push_back({index, instruction.view, operation.pixel_bytes});
        } else {
            per_tile.push_back(index);
        }
    }
    return per_tile;
}

void TileProgram::find_plain_loops() {
    for (LoopCall& step : steps) {
        const Instruction& last = program.code[step.last];
        if (const Pair* pair = std::get_if<Pair>(&step.work)) step.plain = pair->loop;
        if (std::holds_alternative<Single>(step.work) && !last.fetches() && last.op != Op::lookup)
            step.plain = operations[step.last].loop;
    }
}

void TileProgram::study_splats() {
    const auto numbers_in = [&](int value) {
        return program.code[value].op == Op::splat ? program.code[program.code[value].in[0]].type.channels
                                                   : 0;
    };
    for (int index = 0; index < std::ssize(program.code); ++index)
        operations[index].one_block = numbers_in(index) == 1;
    for (const Port& output : outputs) operations[output.value].one_block = false;
    for (const LoopCall& step : steps) {
        if (std::holds_alternative<Chain>(step.work)) continue;
        const auto& in = step.in;
        for (int i = 0; i < ir::max_operands && in[i] >= 0; ++i) {
            operations[in[i]].one_block = false;
            operations[step.last].shape.in_periods[i] =
                std::lcm(static_cast<int>(max_block_elements), numbers_in(in[i]));
        }
    }
}

// The loops that touch the images may be too short to hide the wait for memory.
void TileProgram::fetch_while_computing() {
    const auto links_of = [](const LoopCall& step) {
        const Chain* chain = std::get_if<Chain>(&step.work);
        return chain != nullptr ? chain->links.size() : 0;
    };
    const auto longest = std::ranges::max_element(steps, {}, links_of);
    // Anything shorter would only wait for its own prefetches.
    constexpr std::size_t many_links = 8;
    constexpr std::size_t many_steps = 6;
    if (longest == steps.end() || links_of(*longest) < many_links) {
        if (steps.size() >= many_steps && !outputs.empty())
            fetched_by_step =
                detail::round_up(tile_pixels * outputs[0].pixel_bytes / steps.size(), cache_line_bytes);
        return;
    }
    const int channels = operations[longest->last].shape.channels;
    for (const auto* ports : {&inputs, &outputs}) {
        for (const Port& port : *ports) {
            if (port.pixel_bytes % channels == 0)
                std::get<Chain>(longest->work).fetch_ahead(port.value, port.pixel_bytes / channels);
        }
    }
}

void TileProgram::estimate_cost(std::span<const int> per_tile) {
    std::size_t computed = 0;
    for (const int index : per_tile) {
        const Instruction& instruction = program.code[index];
        const bool is_slow = instruction.fetches() || instruction.op == Op::sample ||
                             function_loop(instruction.op, Depth::f32) != nullptr;
        const int measured = operations[index].accumulator != nullptr ? instruction.in[0] : index;
        const std::size_t bytes =
            operations[measured].pixel_bytes + (instruction.op == Op::sample ? cost_of_a_position : 0);
        computed += bytes * (is_slow ? cache_speed_up : 1);
    }
    for (const LoopCall& step : steps) {
        if (std::holds_alternative<Mix>(step.work))
            computed += cache_speed_up * operations[step.last].pixel_bytes;
    }
    pixel_cost = port_bytes() + computed / cache_speed_up;
    for (const TileProgram& sampled : sources) pixel_cost += sampled.pixel_cost;
    for (const TileProgram& tier : tiers) pixel_cost += tier.pixel_cost;
}

std::size_t TileProgram::port_bytes() const {
    std::size_t bytes = 0;
    for (const Port& input : inputs) bytes += input.pixel_bytes;
    for (const Port& output : outputs) bytes += output.pixel_bytes;
    return bytes;
}

void TileProgram::assign_buffers(std::span<const int> last_use) {
    const int size = static_cast<int>(program.code.size());
    struct Slot {
        std::size_t start;  // In bytes per pixel, until the tile's size is known.
        std::size_t width;
        int busy_until;
    };
    std::vector<Slot> slots;
    std::size_t width = 0;
    std::size_t hot_width = 0;
    auto step = steps.begin();
    for (int index = 0; index < size; ++index) {
        const Instruction& instruction = program.code[index];
        Operation& operation = operations[index];
        if (instruction.stage != Stage::pixel) {
            operation.offset = scalar_bytes;
            scalar_bytes += detail::round_up<std::size_t>(instruction.type.channels, loop_granule) *
                            size_of(instruction.type.depth);
            continue;
        }
        while (step != steps.end() && step->last < index) ++step;
        // A splat is filled once for all tiles, and most loops read only its start. Most tiles of loads and
        // stores bypass their buffers. A value that stays within its step has none, or uses one block.
        const bool lasting = instruction.op == Op::splat;
        bool bypassed = is_input(instruction) || operation.direct_store >= 0 || operation.one_block;
        if (!lasting && !bypassed) {
            if (std::holds_alternative<Pair>(step->work) && index != step->last) continue;
            if (const Chain* chain = std::get_if<Chain>(&step->work)) {
                const Link::Operand* kept = chain->kept(index);
                if (kept == nullptr) continue;
                bypassed = kept->one_block;
            }
        }
        auto slot = std::find_if(slots.begin(), slots.end(), [&](const Slot& s) {
            return s.busy_until < index && s.width == operation.pixel_bytes;
        });
        if (lasting || bypassed || slot == slots.end()) {
            slot = slots.insert(slots.end(), {width, operation.pixel_bytes, 0});
            width += operation.pixel_bytes;
            hot_width += bypassed || lasting ? 0 : operation.pixel_bytes;
        }
        slot->busy_until = lasting || bypassed ? size : last_use[index];
        operation.offset = slot->start;
    }

    choose_tile(width, hot_width);
    for (int index = 0; index < size; ++index) {
        if (program.code[index].stage == Stage::pixel) operations[index].offset *= tile_pixels;
    }
}

void TileProgram::choose_tile(std::size_t buffer_bytes, std::size_t hot_bytes) {
    std::size_t pixels = totals > 0 ? max_tile_pixels : band_pixels;
    const auto fit = [&](std::size_t room, std::size_t bytes) {
        if (bytes > 0) pixels = std::min(pixels, room / bytes);
    };
    fit(max_idle_buffer_bytes, buffer_bytes);
    // Programs of bytes get longer tiles. Those of wide pixels get no shorter ones than a plane of floats.
    std::size_t written = 0;
    for (const LoopCall& step : steps) written += std::min<std::size_t>(operations[step.last].pixel_bytes, 4);
    const std::size_t pixels_worth_a_call =
        bytes_worth_a_call * steps.size() / std::max<std::size_t>(written, 1);
    fit(std::clamp(hot_bytes * pixels_worth_a_call, cache_bytes_for_buffers, most_bytes_for_buffers),
        hot_bytes);
    if (steps.size() > 1) fit(image_bytes_per_tile, port_bytes());
    const std::size_t unit = pixels > max_block_elements ? max_block_elements : loop_granule;
    tile_pixels = std::max((pixels + unit / 2) / unit * unit, loop_granule);
    tile_bytes = buffer_bytes * tile_pixels;
}

}  // namespace pixfuse::cpu
