#include <algorithm>
#include <cstring>

#include "core/number.hpp"
#include "cuda/device/primitives/window_arguments.hpp"
#include "cuda/primitives/passes.hpp"
#include "cuda/primitives/primitives.hpp"

// The primitives of wide medians, boxes and filters.
namespace pixfuse::cuda {
namespace {

using detail::divide_up;
using detail::PrimitiveCall;
using detail::View;

/// Each band must first count a whole window, so there are only as many as the GPU runs at once.
int rows_of_band(int height, std::int64_t blocks_across, int resident_blocks) {
    return divide_up(height, static_cast<int>(std::max<std::int64_t>(resident_blocks / blocks_across, 1)));
}

/// Past this side a network is slower than histograms, or takes seconds to compile.
int longest_network_side(int element_bytes) {
    return element_bytes == 1 || element_bytes == 8 ? 9 : 11;
}

PrimitiveKernel histograms_kernel(PrimitiveKernel::Template which, int side) {
    // Each is about twice the work of the one before. Up to 35, a lane's own counts fit bytes.
    constexpr std::array longest_sides{15, 23, 35, 71, 135, 255};
    return {which, {*std::ranges::lower_bound(longest_sides, side)}};
}

void launch_in_bands(Passes& passes, const PrimitiveKernel& kernel, const MedianImages& images, int strips,
                     int band_rows) {
    passes.launch(kernel, std::int64_t{strips} * images.channels * divide_up(images.source.height, band_rows),
                  MedianArguments{images, band_rows, static_cast<unsigned>(strips)});
}

/// In rounds that each fill the GPU once, so that a larger image takes no more memory.
void median_by_ranked_tiles(Passes& passes, const MedianImages& images, int element_bytes) {
    const ir::RankedTiles tiles(images.source.width, images.source.height, images.channels, images.side,
                                most_cells_in_room);
    const PrimitiveKernel slide = histograms_kernel(PrimitiveKernel::median_of_levels, images.side);
    const std::int64_t count = tiles.count();
    const std::int64_t strips = divide_up(tiles.width, median_threads);
    const std::int64_t at_once =
        divide_up(count, divide_up(count, std::max<std::int64_t>(passes.resident_blocks(slide) / strips, 1)));
    const std::int64_t cells = at_once * tiles.padded_cells();
    RankedArguments a{images,
                      tiles,
                      SmallDivisor(tiles.width),
                      SmallDivisor(tiles.columns()),
                      SmallDivisor(tiles.bin_cells),
                      0,
                      passes.memory<unsigned>(cells),
                      passes.memory<unsigned>(cells),
                      passes.memory<unsigned char>(cells)};
    for (std::int64_t first = 0; first < count; first += at_once) {
        const std::int64_t round = std::min(at_once, count - first);
        a.first_tile = static_cast<unsigned>(first);
        passes.launch({PrimitiveKernel::rank_tiles, {element_bytes}}, round, a);
        passes.launch(slide, round * strips, a);
        passes.launch({PrimitiveKernel::walk_bins, {element_bytes}},
                      divide_up(tiles.width * tiles.height, walked_pixels), a, static_cast<int>(round));
    }
}

void wide_median_by(Passes& passes, const PrimitiveCall& call) {
    const View& source = call.operand(0);
    const auto grid = call.payload.as<ir::WindowGrid>();
    const Depth depth = source.type.depth;
    const auto bytes = static_cast<int>(size_of(depth));
    const MedianImages images{plane_of(source),
                              plane_of(call.result()),
                              ir::middle_of(bytes, !detail::is_unsigned(depth), is_float(depth)),
                              source.type.channels,
                              grid.width,
                              grid.border_x};
    if (images.side <= longest_network_side(bytes)) {
        launch_in_bands(passes, {PrimitiveKernel::median_by_network, {bytes, images.side}}, images,
                        divide_up(source.size.width, network_threads - images.side + 1),
                        network_band_rows(bytes));
    } else if (bytes == 1) {
        const PrimitiveKernel kernel = histograms_kernel(PrimitiveKernel::wide_median, images.side);
        const int strips = divide_up(source.size.width, median_threads);
        launch_in_bands(passes, kernel, images, strips,
                        rows_of_band(source.size.height, std::int64_t{strips} * images.channels,
                                     passes.resident_blocks(kernel)));
    } else {
        median_by_ranked_tiles(passes, images, bytes);
    }
}

void wide_box_by(Passes& passes, const PrimitiveCall& call) {
    const View& source = call.operand(0);
    const View& target = call.result();
    const auto grid = call.payload.as<ir::WindowGrid>();
    const PrimitiveKernel kernel{
        PrimitiveKernel::wide_box,
        {static_cast<int>(source.type.depth), static_cast<int>(target.type.depth), source.type.channels}};
    constexpr int aligned_pixels = 16;
    const int most_pixels = (ir::box_strip_columns - grid.width) / aligned_pixels * aligned_pixels;
    const int strips = divide_up(source.size.width, most_pixels);
    const int band_rows =
        detail::round_up(rows_of_band(source.size.height, strips, passes.resident_blocks(kernel)), 4);
    const BoxArguments arguments{plane_of(source),
                                 plane_of(target),
                                 grid,
                                 call.weights[0].as<float>(),
                                 band_rows,
                                 detail::round_up(divide_up(source.size.width, strips), aligned_pixels),
                                 static_cast<unsigned>(strips)};
    passes.launch(kernel, std::int64_t{strips} * divide_up(source.size.height, band_rows), arguments);
}

/// Short pieces balance better, but each must first sum the columns of its halo.
int strides_of_piece(const ir::SumRing& ring, int strides, int bands, int resident_blocks) {
    constexpr int rounds_of_blocks = 3;
    constexpr int halos_in_piece = 4;
    const auto for_rounds = [&](int rounds) {
        return divide_up(strides, divide_up(rounds * resident_blocks, bands));
    };
    return std::clamp(divide_up(halos_in_piece * ring.halo_runs, ring.stride_runs),
                      for_rounds(rounds_of_blocks), for_rounds(1));
}

void wide_filter_by(Passes& passes, const PrimitiveCall& call) {
    const View& source = call.operand(0);
    const auto grid = call.payload.as<ir::WindowGrid>();
    const auto [guarded, in_f64] = call.variant.wide_filter_form();
    const Depth work = in_f64 ? Depth::f64 : Depth::f32;
    const ir::SumRing ring(grid.width, source.type.channels, static_cast<int>(size_of(work)));
    // With these, a T4 runs two blocks or one, and an RTX card three or two.
    const int ring_bytes = ring.bytes() <= 25 << 10 ? 25 << 10 : ir::SumRing::most_bytes;
    const PrimitiveKernel kernel{
        guarded ? PrimitiveKernel::guarded_wide_filter : PrimitiveKernel::wide_filter,
        {static_cast<int>(source.type.depth), static_cast<int>(work),
         static_cast<int>(call.result().type.depth), ring_bytes}};
    const int stride = ring.stride_runs * ring.run;
    const int bands = divide_up(source.size.height, ring.run);
    const int piece_pixels = stride * strides_of_piece(ring, divide_up(source.size.width, stride), bands,
                                                       passes.resident_blocks(kernel));
    WideFilterArguments arguments{
        plane_of(source),
        plane_of(call.result()),
        grid.border_y == 0 ? passes.zeroed(WideFilterArguments::zero_words) : nullptr,
        grid,
        ring,
        SmallDivisor(source.type.channels),
        SmallDivisor(ring.stride_runs),
        piece_pixels,
        static_cast<unsigned>(divide_up(source.size.width, piece_pixels)),
        {}};
    std::memcpy(arguments.weights, call.weights.data(), std::span(call.weights).size_bytes());
    passes.launch(kernel, std::int64_t{arguments.pieces} * bands, arguments);
}

}  // namespace

PIXFUSE_BY_PASSES(wide_median)
PIXFUSE_BY_PASSES(wide_box)
PIXFUSE_BY_PASSES(wide_filter)

}  // namespace pixfuse::cuda
