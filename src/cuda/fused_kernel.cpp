#include "cuda/fused_kernel.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "cuda/driver/profiler.hpp"
#include "cuda/stand_in.hpp"

namespace pixfuse::cuda {
namespace {

using detail::Arguments;
using detail::divide_up;
using detail::View;

/// Many short blocks balance better than a few that loop, so only very large images loop.
constexpr unsigned max_rounds_of_blocks = 64;
/// Unless they are slow to start, and of one image: the items of a batch differ in their work. Each thread
/// then takes several groups.
constexpr unsigned most_rounds_of_slow_blocks = 4;
constexpr unsigned groups_of_slow_thread = 3;

// A batch that is past either of these takes several launches.
constexpr std::size_t most_blocks_down = 65535;
constexpr std::size_t most_batch_mailboxes = 1 << 20;

std::atomic<std::uint64_t> kernels_made = 0;

/// A grid-stride loop's step of `threads` places, in rows of `row_length`.
void set_stride(Geometry& geometry, std::uint64_t threads, unsigned row_length) {
    geometry.stride_rows = static_cast<unsigned>(threads / row_length);
    geometry.stride_groups = static_cast<unsigned>(threads % row_length);
}

/// Up to how many pixels continuous rows can be taken as one.
int most_joined_pixels(const ir::Program& program, const KernelShape& shape) {
    if (program.maps_pixels() || shape.streamed.empty() || shape.band_rows > 1) return 0;
    int channels = 1;
    for (const ir::Instruction& i : program.code) {
        if (i.stage == ir::Stage::pixel) channels = std::max(channels, i.type.channels);
    }
    return max_extent / channels;
}

/// The rows of a swath that make up for what its resizes do at its start: they work out their taps, and read
/// source rows that the swath above reads too.
int worthwhile_rows(const ir::Program& program, const Arguments& arguments) {
    double rows = 1;
    for (const ir::Instruction& i : program.code) {
        if (i.op != ir::Op::resize) continue;
        const ir::ResizeForm form = i.variant.resize_form();
        const double scale = arguments.payloads[i.payload].as<ir::Scaling>().y.value();
        const int taps = ir::taps_of(form.down);
        const double source_rows = form.has_fixed_taps() ? taps * std::max(0.75 * taps, 2.0) : 24;
        // Those of an enlargement are cheap.
        if (form.down != ir::Sampling::unchanged)
            rows = std::max(rows, source_rows / (scale * std::min(scale, 1.0)));
    }
    return static_cast<int>(std::min<double>(rows, ir::lanes_in_warp));
}

Batching batching_of(const Arguments& arguments) {
    return arguments.items > 1 ? Batching::even : Batching::none;
}

}  // namespace

FusedKernel::FusedKernel(ir::Program program, Build build, ir::TileRoom room,
                         std::vector<ir::Program> elsewhere)
    : program_(std::move(program)),
      room_(room),
      elsewhere_(std::move(elsewhere)),
      shape_(program_, build, room),
      most_joined_pixels_(most_joined_pixels(program_, shape_)),
      argument_words_((sizeof(Geometry) + program_.views * sizeof(Plane)) / 8 +
                      shape_.payload_words.back() / 2 + 1),
      number_(++kernels_made) {}

// Continuous images are one long row: then only its end has an edge, whatever the width.
Rows FusedKernel::shape_rows(const Arguments& arguments) const {
    Size domain = arguments.domain;
    if (shape_.tiled_scaling >= 0) {
        const auto scaling = arguments.payloads[shape_.tiled_scaling].as<ir::Scaling>();
        domain = {scaling.width, scaling.height};
    }
    const int width = domain.width * program_.flattened;
    bool joins = std::int64_t{width} * domain.height <= most_joined_pixels_;
    std::uint64_t odd_starts = 0;
    std::uint64_t odd_steps = 0;
    for (const KernelShape::Streamed& streamed : shape_.streamed) {
        const View& view = arguments.views[streamed.view];
        joins &= view.step == static_cast<std::size_t>(width) * streamed.pixel_bytes;
        odd_starts |= (api::pointer(view.data) | view.item_step) & (streamed.alignment - 1);
        odd_steps |= view.step & (streamed.alignment - 1);
    }
    // The aligned kernel's borders move whole groups, and reflect them only once.
    const bool has_odd_edges = shape_.by_tiles() && (width % shape_.pixels != 0 ||
                                                     width <= shape_.tiling.margin_lanes * shape_.pixels);
    const bool shifted =
        !shape_.by_elements && !shape_.by_pixels() &&
        (has_odd_edges || odd_starts != 0 || (odd_steps != 0 && !joins && domain.height > 1));
    return joins ? Rows{width * domain.height, 1, width, shifted}
                 : Rows{width, domain.height, 0, shifted, worthwhile_rows(program_, arguments)};
}

unsigned FusedKernel::most_blocks(unsigned resident_blocks) const {
    if (!shape_.reduces) return resident_blocks * max_rounds_of_blocks;
    const auto with_mailboxes = static_cast<unsigned>(Launcher::usual_scratch_bytes / mailbox_bytes());
    return std::clamp<unsigned>(std::min(resident_blocks, with_mailboxes), 2,
                                shape_.by_tiles() ? 4 * shape_.threads : reduction_threads);
}

unsigned FusedKernel::spread_tiles(Geometry& geometry, int swath_rows, unsigned resident_blocks,
                                   bool ragged) const {
    const ir::Tiling& tiling = shape_.tiling;
    geometry.groups_per_row = divide_up(geometry.width, tiling.width());
    geometry.tile_rows = tiling.rows;
    if (tiling.rows == 0) {
        // Longer swaths share more work, but the GPU needs enough of them.
        const auto rows_for = [&](std::uint64_t rounds_of_blocks) {
            const auto most_tiles_down = static_cast<int>(
                std::max<std::uint64_t>(rounds_of_blocks * resident_blocks / geometry.groups_per_row, 1));
            return divide_up(geometry.height, most_tiles_down * tiling.warps);
        };
        const int rows =
            std::min({detail::round_up(rows_for(4), swath_rows), rows_for(1), ir::lanes_in_warp});
        geometry.tile_rows = tiling.warps * detail::round_up(rows, tiling.rows_at_once);
    }
    geometry.rows_of_tiles = divide_up(geometry.height, geometry.tile_rows);
    const std::uint64_t tiles = std::uint64_t{geometry.groups_per_row} * geometry.rows_of_tiles;
    const std::uint64_t blocks =
        shape_.reduces || ragged ? std::min<std::uint64_t>(tiles, most_blocks(resident_blocks)) : tiles;
    set_stride(geometry, blocks, geometry.groups_per_row);
    return static_cast<unsigned>(blocks);
}

unsigned FusedKernel::spread_groups(Geometry& geometry, bool shifted, unsigned resident_blocks,
                                    Batching batching) const {
    const int group = shape_.pixels;
    const int margins = 2 * shape_.margin(shifted);
    const int inner_rows = std::max(geometry.height - 2 * shape_.rim_rows, 0);
    auto groups_per_row = static_cast<unsigned>(std::max(geometry.width - margins, 0) / group);
    if (shape_.band_rows > 1)
        groups_per_row = detail::round_up<unsigned>(groups_per_row, band_lanes) * shape_.band_rows;
    geometry.groups_per_row = std::max(groups_per_row, 1U);
    geometry.edges_per_row =
        std::min(margins + (shifted ? 2 * (group - 1) : geometry.width % group), geometry.width);

    const auto threads = static_cast<std::uint64_t>(shape_.threads);
    const std::uint64_t groups = std::uint64_t{groups_per_row} * divide_up(inner_rows, shape_.band_rows);
    const std::uint64_t edges = std::uint64_t{geometry.edges_per_row} * inner_rows +
                                static_cast<std::uint64_t>(geometry.width) * (geometry.height - inner_rows);
    const std::uint64_t slow_rounds = std::clamp<std::uint64_t>(
        divide_up(groups, threads * groups_of_slow_thread * resident_blocks), 1, most_rounds_of_slow_blocks);
    const std::uint64_t most = shape_.is_slow_to_start && batching == Batching::none
                                   ? slow_rounds * resident_blocks
                                   : most_blocks(resident_blocks);
    // Unrolling must not leave multiprocessors idle on a small image.
    const std::uint64_t wanted =
        std::max(divide_up(groups, threads * shape_.unroll),
                 std::min<std::uint64_t>(divide_up(groups, threads), resident_blocks / 4));
    std::uint64_t edge_blocks = divide_up(edges, threads);
    if (wanted + edge_blocks > most && edge_blocks > 0) {
        edge_blocks = std::clamp<std::uint64_t>(most * edge_blocks / (wanted + edge_blocks), 1,
                                                wanted > 0 ? most - 1 : most);
    }
    const std::uint64_t group_blocks = std::min(wanted, most - edge_blocks);
    geometry.edge_blocks = static_cast<unsigned>(edge_blocks);
    set_stride(geometry, group_blocks * threads, geometry.groups_per_row);
    return static_cast<unsigned>(edge_blocks + group_blocks);
}

unsigned FusedKernel::spread_pixels(Geometry& geometry, unsigned resident_blocks) const {
    geometry.groups_per_row = divide_up(geometry.width, shape_.threads);
    const unsigned pieces = geometry.groups_per_row * geometry.height;
    return shape_.reduces ? std::min(pieces, most_blocks(resident_blocks)) : pieces;
}

unsigned FusedKernel::spread_elements(Geometry& geometry, unsigned resident_blocks) const {
    const auto threads = static_cast<std::uint64_t>(shape_.threads);
    const auto channels = static_cast<std::uint64_t>(shape_.channels);
    const std::uint64_t pixels = static_cast<std::uint64_t>(geometry.width) * geometry.height;
    // So many blocks take a whole number of pixels.
    const std::uint64_t unit = shape_.reduces ? channels : channels / std::gcd(channels, threads);
    const std::uint64_t most =
        shape_.reduces ? reduction_threads : std::max<std::uint64_t>(resident_blocks, unit);
    const std::uint64_t blocks = std::min(divide_up(pixels * channels, threads * unit), most / unit) * unit;
    set_stride(geometry, blocks * threads / channels, geometry.width);
    return static_cast<unsigned>(blocks);
}

KernelSource FusedKernel::source_for(Gpu& gpu, bool shifted, Batching batching) const {
    const auto record_for_other_room = [&](const ir::Program& program, const KernelShape& shape,
                                           std::initializer_list<bool> shifts) {
        if (!shape.by_tiles()) return;
        using enum ir::TileRoom;
        const KernelShape other(program, Build::tuned, room_ == small ? large : small);
        if (other.tiling.shared_bytes == shape.tiling.shared_bytes) return;
        for (const bool is_shifted : shifts)
            gpu.kernels.record(generate(program, other, is_shifted, batching));
    };
    // Which of its two kernels another program would need depends on views that this one lacks.
    for (const ir::Program& program : elsewhere_) {
        const KernelShape shape(program, Build::tuned, room_);
        for (const bool is_shifted : {false, true})
            gpu.kernels.record(generate(program, shape, is_shifted, batching));
        record_for_other_room(program, shape, {false, true});
    }
    record_for_other_room(program_, shape_, {shifted});
    return generate(program_, shape_, shifted, batching);
}

std::function<void()> FusedKernel::load_of(Gpu& gpu, bool shifted, Batching batching) const {
    return [this, self = shared_from_this(), &gpu, shifted, batching] {
        slot(shifted, batching)
            .function.set(gpu.kernels.get(source_for(gpu, shifted, batching), shape_.threads));
    };
}

bool FusedKernel::load_stand_in(Gpu& gpu, bool shifted, Batching batching) const {
    const std::optional<Build> only = only_build();
    if (only == Build::tuned) return false;
    const KernelSource source = source_for(gpu, shifted, batching);
    if (!only && !gpu.kernels.is_new(source)) return false;
    std::shared_ptr<const StandIn> quick = StandIn::load(gpu, program_, shape_, batching);
    if (!quick) return false;
    slot(shifted, batching).interim.set({std::move(quick), only ? nullptr : gpu.kernels.put_off(source)});
    return true;
}

const StandIn* FusedKernel::stand_in(const Launcher& launcher, const Slot& place) {
    const Interim* interim = place.interim.get();
    if (interim == nullptr || launcher.capture()) return nullptr;  // A graph would keep it for good.
    if (Compilation* tuned = interim->tuned.get()) {
        if (tuned->has_ended() && launcher.gpu.late_loads.may_try()) return nullptr;
        // Sooner, it would hold up the compiles that the program waits for, or the end of a short program.
        if (launcher.gpu.kernels.has_settled()) tuned->start();
    }
    return interim->stand_in.get();
}

std::function<void()> FusedKernel::preparation(const Launcher& launcher, bool shifted,
                                               Batching batching) const {
    Gpu& gpu = launcher.gpu;
    std::function<void()> load = load_of(gpu, shifted, batching);
    if (launcher.capture()) return load;
    const bool is_late = slot(shifted, batching).interim.get() != nullptr;
    return [this, load = std::move(load), &gpu, shifted, batching, is_late] {
        if (is_late ? gpu.late_loads.try_to_drain() : !load_stand_in(gpu, shifted, batching)) load();
    };
}

void FusedKernel::list_missing(const Launcher& launcher, const Arguments& arguments,
                               Gpu::Loads& loads) const {
    const bool shifted = shape_rows(arguments).shifted;
    const Slot& place = slot(shifted, batching_of(arguments));
    if (place.function.get() == nullptr && stand_in(launcher, place) == nullptr)
        loads.push_back(preparation(launcher, shifted, batching_of(arguments)));
}

Geometry FusedKernel::spread(Rows rows, unsigned resident_blocks, Batching batching) const {
    Geometry geometry{};
    geometry.width = rows.width;
    geometry.height = rows.height;
    geometry.joined_width = rows.joined_width;
    const bool ragged = batching == Batching::ragged;
    geometry.blocks = shape_.by_elements   ? spread_elements(geometry, resident_blocks)
                      : shape_.by_pixels() ? spread_pixels(geometry, resident_blocks)
                      : shape_.by_tiles()  ? spread_tiles(geometry, rows.swath_rows, resident_blocks, ragged)
                                           : spread_groups(geometry, rows.shifted, resident_blocks, batching);
    return geometry;
}

void FusedKernel::pack(Launcher& launcher, const Arguments& arguments, Geometry geometry, std::size_t first,
                       std::size_t items) const {
    if (shape_.reduces)
        geometry.mailboxes = reinterpret_cast<unsigned long long*>(
            launcher.zeroed_scratch(mailbox_bytes() * geometry.blocks * items).get());

    // The last payload is copied whole, and a batch's steps follow.
    const std::size_t words = argument_words_ + sizeof(ir::Payload) / 8 + arguments.views.size();
    if (launcher.arguments.size() < words) launcher.arguments.resize(words);
    auto* next = reinterpret_cast<std::byte*>(launcher.arguments.data());
    const auto append = [&next](const auto& value) {
        std::memcpy(next, &value, sizeof(value));
        next += sizeof(value);
    };
    append(geometry);
    for (const View& view : arguments.views) append(plane_of(view.item(static_cast<std::int64_t>(first))));
    for (std::size_t i = 0; i < arguments.payloads.size(); ++i) {
        std::memcpy(next + sizeof(std::uint32_t) * shape_.payload_words[i], &arguments.payloads[i],
                    sizeof(ir::Payload));  // The next one overwrites what the kernel does not read.
    }
}

void FusedKernel::launch(Launcher& launcher, const Arguments& arguments) const {
    const Rows rows = shape_rows(arguments);
    const Slot& place = slot(rows.shifted, batching_of(arguments));
    const FunctionRef* loaded = place.function.get();
    if (loaded == nullptr) {
        if (const StandIn* quick = stand_in(launcher, place)) return quick->launch(launcher, arguments);
        launcher.gpu.ask_to_load({preparation(launcher, rows.shifted, batching_of(arguments))});
    }
    const FunctionRef& kernel = *loaded;
    const ProfilerRange range(title_.c_str());
    if (arguments.items > 1) return launch_items(launcher, kernel, arguments, rows);
    Launcher::LastGeometry& last = launcher.last_geometries[number_ % launcher.last_geometries.size()];
    if (last.kernel != number_ || last.rows != rows)
        last = {number_, rows, spread(rows, launcher.resident_blocks(kernel), Batching::none)};
    pack(launcher, arguments, last.geometry);
    launcher.launch(kernel, {last.geometry.blocks, 1}, launcher.arguments.data());
}

void FusedKernel::launch_items(Launcher& launcher, const FunctionRef& kernel, const Arguments& arguments,
                               Rows rows) const {
    const auto items = static_cast<unsigned>(arguments.items);
    const Geometry geometry =
        spread(rows, divide_up(launcher.resident_blocks(kernel), items), Batching::even);
    const std::size_t mailboxes = std::size_t{geometry.blocks} * shape_.accumulator_words;
    const auto most = static_cast<unsigned>(std::clamp<std::size_t>(
        most_batch_mailboxes / std::max<std::size_t>(mailboxes, 1), 1, most_blocks_down));
    for (unsigned first = 0; first < items; first += most) {
        const unsigned count = std::min(most, items - first);
        pack(launcher, arguments, geometry, first, count);
        std::uint64_t* steps = launcher.arguments.data() + argument_words_;
        for (const View& view : arguments.views) *steps++ = view.item_step;
        *steps = mailboxes;
        launcher.launch(kernel, {geometry.blocks, count}, launcher.arguments.data());
    }
}

void FusedKernel::launch_batch(Launcher& launcher, std::span<const Arguments> items) const {
    const ProfilerRange range(title_.c_str());
    const bool shifted = std::any_of(items.begin(), items.end(),
                                     [&](const Arguments& item) { return shape_rows(item).shifted; });
    const FunctionRef* loaded = slot(shifted, Batching::ragged).function.get();
    if (loaded == nullptr) launcher.gpu.ask_to_load({load_of(launcher.gpu, shifted, Batching::ragged)});
    const FunctionRef& kernel = *loaded;
    // Every item gets the blocks of the largest, so they share a bounded number and loop for the rest.
    const auto count = static_cast<unsigned>(items.size());
    const unsigned share = divide_up(launcher.resident_blocks(kernel), count);
    std::vector<std::uint64_t> all;
    all.reserve(items.size() * argument_words_);
    unsigned blocks = 0;
    for (const Arguments& item : items) {
        Rows rows = shape_rows(item);
        rows.shifted = shifted;
        const Geometry geometry = spread(rows, share, Batching::ragged);
        blocks = std::max(blocks, geometry.blocks);
        pack(launcher, item, geometry);
        all.insert(all.end(), launcher.arguments.data(), launcher.arguments.data() + argument_words_);
    }
    const auto on_device = launcher.upload(std::as_bytes(std::span(all)));
    const std::byte* address = on_device.get();
    launcher.launch(kernel, {blocks, count}, &address);
}

}  // namespace pixfuse::cuda
