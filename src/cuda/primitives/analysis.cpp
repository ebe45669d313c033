#include <algorithm>
#include <bit>

#include "cuda/device/primitives/analysis_arguments.hpp"
#include "cuda/primitives/key_lists.hpp"
#include "cuda/primitives/passes.hpp"
#include "cuda/primitives/primitives.hpp"

// The primitives that count, list, label and vote. None makes the host wait.
namespace pixfuse::cuda {
namespace {

using detail::PrimitiveCall;
using detail::View;
using Template = PrimitiveKernel::Template;

std::int64_t blocks_for(std::int64_t items, int per_thread = 1) {
    return detail::divide_up<std::int64_t>(items, std::int64_t{primitive_threads} * per_thread);
}

std::int64_t strips_of(int width, int height) {
    return blocks_for(width) * detail::divide_up(height, strip_rows);
}

std::int64_t strands_of(Size size) {
    return std::int64_t{detail::divide_up(size.width, strand_pixels)} * size.height;
}

int table_for(int counts) {
    return counts <= few_counts ? few_counts : counts <= many_counts ? many_counts : 0;
}

template <class T>
View rows_at(T* memory, std::int64_t count) {
    return {reinterpret_cast<std::byte*>(memory),
            sizeof(T),
            {1, static_cast<int>(count)},
            {Depth::s32, sizeof(T) / 4}};
}

void set_words(Passes& passes, const View& target, int word) {
    ClearArguments arguments{plane_of(target), static_cast<unsigned>(word)};
    arguments.target.width = static_cast<int>(target.row_bytes() / 4);
    const auto words = static_cast<std::int64_t>(target.bytes() / 4);
    passes.launch({Template::clear, {}}, std::min<std::int64_t>(blocks_for(words, 4), passes.full_grid()),
                  arguments);
}

Tally tally_for(Passes& passes, std::int64_t blocks, int* total) {
    return {passes.memory<unsigned>(blocks), passes.zeroed(1), total};
}

void list_into(Passes& passes, const View& mask, const View& entries, int* count, int cleared) {
    // Each block adds up the counts of all, so there are only enough to fill the GPU.
    const std::int64_t strands = strands_of(mask.size);
    const auto rounds = static_cast<int>(blocks_for(strands, passes.full_grid()));
    const std::int64_t blocks = std::max(blocks_for(strands, rounds),
                                         std::min<std::int64_t>(blocks_for(cleared, 16), passes.full_grid()));
    const ListArguments arguments{plane_of(mask),
                                  plane_of(entries),
                                  static_cast<unsigned>(rounds),
                                  passes.memory<unsigned>(blocks),
                                  count,
                                  cleared};
    for (const int writes : {0, 1}) passes.launch({Template::list_pixels, {writes}}, blocks, arguments);
}

/// With room for every pixel.
SpotList whole_list(Passes& passes, const View& mask) {
    int* count = passes.memory<int>(1);
    const View entries = rows_at(passes.memory<ir::Spot>(mask.size.area()), mask.size.area());
    list_into(passes, mask, entries, count, 0);
    return {plane_of(entries), count};
}

void count_indices_by(Passes& passes, const PrimitiveCall& call) {
    const View& counts = call.result();
    const auto [width, height] = call.payload.as<Size>();
    set_words(passes, counts, 0);
    passes.launch(
        {Template::count_indices,
         {static_cast<int>(size_of(call.operand(0).type)), table_for(counts.size.width)}},
        strips_of(width, height),
        CountArguments{plane_of(call.operand(0)), plane_of(call.operand(1)), plane_of(counts), width, height},
        counts.size.height);
}

void tile_tables_by(Passes& passes, const PrimitiveCall& call) {
    const auto how = call.payload.as<ir::TileTables>();
    const PrimitiveKernel kernel{Template::tile_tables, {}};
    const int tiles = how.across * how.down;
    const std::int64_t worthwhile = blocks_for(strands_of({how.tile_width, how.tile_height}), 2);
    const auto parts =
        static_cast<int>(std::clamp<std::int64_t>(passes.resident_blocks(kernel) / tiles, 1, worthwhile));
    const int rows = detail::divide_up(how.tile_height, parts);
    const int blocks = detail::divide_up(how.tile_height, rows);
    auto* scratch = reinterpret_cast<unsigned long long*>(passes.zeroed(blocks > 1 ? 2 * 256 * tiles : 1));
    passes.launch(kernel, blocks,
                  TileTableArguments{plane_of(call.operand(0)), plane_of(call.result()), how, rows, scratch},
                  tiles);
}

void scan_rows_by(Passes& passes, const PrimitiveCall& call) {
    passes.launch({Template::scan_rows, {}}, call.result().size.height,
                  ScanArguments{plane_of(call.operand(0)), plane_of(call.result()), call.payload.as<int>()});
}

void select_ranks_by(Passes& passes, const PrimitiveCall& call) {
    const View& source = call.operand(0);
    const auto bytes = static_cast<int>(size_of(source.type.depth));
    RankArguments arguments{plane_of(source),
                            plane_of(call.operand(1)),
                            source.type.channels,
                            ir::top_digit_shift(bytes),
                            call.payload.as<ir::Quantile>(),
                            passes.memory<ir::RankSearch>(1),
                            passes.zeroed(2 * ir::rank_digits + 1),
                            call.result().data,
                            call.result(1).row<double>(0)};
    arguments.source.width = source.row_elements();
    for (; arguments.shift >= 0; arguments.shift -= ir::rank_digit_bits)
        passes.launch({Template::select_ranks, {bytes}}, strips_of(source.row_elements(), source.size.height),
                      arguments);
}

void list_pixels_by(Passes& passes, const PrimitiveCall& call) {
    list_into(passes, call.operand(0), call.result(), call.result(1).row<int>(0), call.result().size.height);
}

void list_strongest_by(Passes& passes, const PrimitiveCall& call) {
    const Size size = call.operand(0).size;
    const auto ranking = call.payload.as<ir::Ranking>();
    const bool thins = ranking.least_squared_distance > 0;
    const Size cells{detail::divide_up(size.width, ranking.cell),
                     detail::divide_up(size.height, ranking.cell)};
    KeyLists lists(passes, 1, size.area());
    const RankingArguments arguments{
        plane_of(call.operand(0)),
        plane_of(call.operand(1)),
        ranking,
        lists.next(size.area()),
        thins ? ir::KeptSpots{passes.memory<ir::Spot>(cells.area()), cells.width, cells.height}
              : ir::KeptSpots{},
        plane_of(call.result()),
        call.result(1).row<int>(0)};
    const auto launch = [&](RankingArguments::Pass pass, std::int64_t blocks) {
        passes.launch({Template::list_strongest, {pass}}, blocks, arguments);
    };
    launch(RankingArguments::gather,
           std::min<std::int64_t>(blocks_for(strands_of(size)), passes.full_grid()));
    launch(RankingArguments::sort, lists.blocks(call.result().size.height));
    if (thins) launch(RankingArguments::thin, 1);
}

ForestArguments join_runs(Passes& passes, const PrimitiveCall& call, Template which, int contact) {
    const Size size = call.operand(0).size;
    const int across = detail::divide_up(size.width, ForestArguments::tile_strands * strand_pixels);
    const std::int64_t tiles =
        std::int64_t{across} * detail::divide_up(size.height, ForestArguments::tile_rows);
    const ForestArguments arguments{
        plane_of(call.operand(0)), plane_of(call.result()), across, passes.memory<unsigned>(strands_of(size)),
        passes.memory<int>(1 + Size{detail::divide_up(size.width, 2), size.height}.area())};
    passes.launch({which, {ForestArguments::join_in_tile, contact}}, tiles, arguments);
    passes.launch({which, {ForestArguments::join_tiles, contact}},
                  blocks_for(tiles * ForestArguments::rim_threads), arguments);
    return arguments;
}

void label_by(Passes& passes, const PrimitiveCall& call) {
    const int contact = call.payload.as<int>() == 8 ? ForestArguments::by_corners : ForestArguments::by_sides;
    const Size size = call.operand(0).size;
    ForestArguments arguments = join_runs(passes, call, Template::label, contact);
    const std::int64_t blocks = blocks_for(strands_of(
        {size.width, detail::divide_up(size.height, 1 << ForestArguments::row_halvings(contact))}));
    arguments.tally = tally_for(passes, blocks, call.result(1).row<int>(0));
    for (const auto pass : {ForestArguments::count_roots, ForestArguments::number_roots})
        passes.launch({Template::label, {pass, contact}}, blocks, arguments);
    passes.launch({Template::label, {ForestArguments::paint, contact}}, blocks_for(2 * strands_of(size)),
                  arguments);
}

void hysteresis_by(Passes& passes, const PrimitiveCall& call) {
    const ForestArguments arguments =
        join_runs(passes, call, Template::hysteresis, ForestArguments::by_strength);
    passes.launch({Template::hysteresis, {ForestArguments::paint}},
                  blocks_for(strands_of(call.operand(0).size)), arguments);
}

void measure_labels_by(Passes& passes, const PrimitiveCall& call) {
    const View& labels = call.operand(0);
    const int capacity = call.result().size.height;
    const RegionArguments arguments{plane_of(labels), passes.memory<ir::RegionTotals>(capacity),
                                    plane_of(call.result(0)), plane_of(call.result(1)),
                                    plane_of(call.result(2))};
    set_words(passes, rows_at(arguments.totals, capacity), 0);
    passes.launch({Template::measure_labels, {0}}, strips_of(labels.size.width, labels.size.height),
                  arguments);
    passes.launch({Template::measure_labels, {1}}, blocks_for(capacity), arguments);
}

void vote_lines_by(Passes& passes, const PrimitiveCall& call) {
    using Arguments = LineVoteArguments;
    const Size size = call.operand(0).size;
    const auto [columns, rows] = call.result().size;
    const Arguments arguments{plane_of(call.operand(0)),  plane_of(call.operand(1)),
                              plane_of(call.result()),    passes.memory<unsigned>(size.area()),
                              passes.memory<unsigned>(1), passes.zeroed(2)};
    set_words(passes, call.result(), 0);
    const std::int64_t tiles = blocks_for(strands_of({size.width, Arguments::gathered_rows})) *
                               detail::divide_up(size.height, Arguments::gathered_rows);
    passes.launch({Template::vote_lines, {Arguments::gather, 0}},
                  std::min<std::int64_t>(tiles, passes.full_grid()), arguments);

    const auto angles_on_chip =
        static_cast<int>(std::bit_floor(std::min(2U * many_counts / (columns - 1), 4U)));
    const PrimitiveKernel kernel{Template::vote_lines, {Arguments::vote, angles_on_chip}};
    const int blocks = detail::divide_up(rows, std::max(angles_on_chip, 1));
    // Each part clears and adds up a table of its own, so there are only enough to fill the GPU.
    const std::int64_t parts =
        std::clamp<std::int64_t>(passes.resident_blocks(kernel) / blocks, 1, blocks_for(size.area(), 64));
    passes.launch(kernel, blocks, arguments, static_cast<int>(parts));
}

CircleVoteArguments start_votes(Passes& passes, const PrimitiveCall& call) {
    set_words(passes, call.result(), 0);
    return {whole_list(passes, call.operand(0)),
            {plane_of(call.operand(1)), call.operand(2).row<int>(0)},
            plane_of(call.result()),
            call.payload.as<ir::Radii>()};
}

void vote_radii_by(Passes& passes, const PrimitiveCall& call) {
    const auto [radii, centres] = call.result().size;
    passes.launch({Template::vote_radii, {table_for(radii)}}, centres, start_votes(passes, call));
}

void vote_centres_by(Passes& passes, const PrimitiveCall& call) {
    passes.launch({Template::vote_centres, {}},
                  std::min<std::int64_t>(blocks_for(call.operand(0).size.area()), passes.full_grid()),
                  start_votes(passes, call));
}

void trace_segments_by(Passes& passes, const PrimitiveCall& call) {
    const View& lines = call.operand(2);
    const Size size = call.operand(0).size;
    const std::int64_t blocks = blocks_for(lines.size.height);
    const auto padded = [](int side) {
        return detail::round_up(side + 1, 32 * SegmentArguments::words_at_once);
    };
    const Size packed{padded(size.width), padded(size.height)};
    const std::int64_t words = packed.area() / 32;
    const SegmentArguments arguments{plane_of(call.operand(0)),
                                     plane_of(call.operand(1)),
                                     {plane_of(lines), call.operand(3).row<int>(0)},
                                     call.payload.as<ir::Tracing>(),
                                     plane_of(call.result()),
                                     {passes.memory<unsigned>(words), static_cast<unsigned>(packed.height)},
                                     {passes.memory<unsigned>(words), static_cast<unsigned>(packed.width)},
                                     passes.memory<unsigned>(lines.size.height),
                                     tally_for(passes, blocks, call.result(1).row<int>(0))};
    set_words(passes, call.result(), -1);
    const auto launch = [&](SegmentArguments::Pass pass, std::int64_t count) {
        passes.launch({Template::trace_segments, {pass}}, count, arguments);
    };
    const std::int64_t walkers =
        std::min<std::int64_t>(blocks_for(32LL * lines.size.height), 4LL * passes.full_grid());
    launch(SegmentArguments::pack, blocks_for(words));
    launch(SegmentArguments::count, walkers);
    launch(SegmentArguments::add_up, blocks);
    launch(SegmentArguments::find_places, blocks);
    launch(SegmentArguments::write, walkers);
}

}  // namespace

PIXFUSE_BY_PASSES(count_indices)
PIXFUSE_BY_PASSES(tile_tables)
PIXFUSE_BY_PASSES(scan_rows)
PIXFUSE_BY_PASSES(select_ranks)
PIXFUSE_BY_PASSES(list_pixels)
PIXFUSE_BY_PASSES(list_strongest)
PIXFUSE_BY_PASSES(label)
PIXFUSE_BY_PASSES(hysteresis)
PIXFUSE_BY_PASSES(measure_labels)
PIXFUSE_BY_PASSES(vote_lines)
PIXFUSE_BY_PASSES(vote_radii)
PIXFUSE_BY_PASSES(vote_centres)
PIXFUSE_BY_PASSES(trace_segments)

}  // namespace pixfuse::cuda
