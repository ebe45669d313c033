#include "core/geometry.hpp"
#include "core/parallel.hpp"
#include "cpu/loops/windows.hpp"
#include "cpu/primitives/primitives.hpp"
#include "cpu/primitives/ranked_medians.hpp"
#include "cpu/row_buffer.hpp"

namespace pixfuse::cpu {
namespace {

void median_of_bytes(const detail::PrimitiveCall& call) {
    const auto grid = call.payload.as<ir::WindowGrid>();
    // The histograms of a strip fit the second cache, and a band spends little on its first window.
    constexpr int strip_width = 512;
    const int band_rows = std::max(128, 4 * grid.height);
    const detail::View& target = call.result();
    const Size size = target.size;
    const int channels = target.type.channels;
    const int sign = target.type.depth == Depth::s8 ? 0x80 : 0;
    const std::int64_t strips = detail::divide_up(size.width, strip_width);
    const auto write_parts = [&](std::int64_t first, std::int64_t last) {
        for (std::int64_t part = first; part < last; ++part) {
            const auto channel = static_cast<int>(part % channels);
            const auto left = static_cast<int>(part / channels % strips * strip_width);
            const auto top = static_cast<int>(part / channels / strips * band_rows);
            MedianStrip(call.operand(0), grid, channel, left, std::min(strip_width, size.width - left))
                .slide_down(top, std::min(top + band_rows, size.height), [=](int x, int y, int level, int) {
                    target.row<std::uint8_t>(y)[(left + x) * channels + channel] =
                        static_cast<std::uint8_t>(level ^ sign);
                });
        }
    };
    detail::parallel_for(strips * detail::divide_up(size.height, band_rows) * channels,
                         target.bytes() * sizeof(RunningCounts), write_parts);
}

/// Of the result's pixels in a rectangle.
template <class Bits>
void run_network_on(Rect tile, const MedianCells<Bits>& images, const MedianNetwork& network) {
    constexpr int slot_keys = network_slot_bytes / sizeof(Bits);
    const auto run = network_loop(sizeof(Bits)).run;
    const int side = images.grid.width;
    const int channels = images.source.type.channels;
    const auto windows = static_cast<int>(network.medians.size());
    const int rows = detail::round_up(tile.height, windows) + side - 1;
    const int elements = tile.width * channels;
    const std::size_t step = elements + (side - 1) * channels;
    const RowBuffer<Bits> keys(rows * step + slot_keys);
    const RowBuffer<Bits> slots(network.slots * slot_keys);
    for (int j = 0; j < rows; ++j)
        images.read(tile.x - side / 2, tile.y - side / 2 + j, tile.width + side - 1, &keys[j * step]);
    std::vector<const std::byte*> cells;
    for (int j = 0; j < side + windows - 1; ++j) {
        for (int i = 0; i < side; ++i)
            cells.push_back(reinterpret_cast<std::byte*>(&keys[j * step + i * channels]));
    }
    for (int y = 0; y < tile.height; y += windows) {
        for (int e = 0; e < elements; e += slot_keys) {
            run(network, cells, (y * step + e) * sizeof(Bits), reinterpret_cast<std::byte*>(slots.data()));
            for (int j = 0; j < std::min(windows, tile.height - y); ++j) {
                images.write(tile.x * channels + e, tile.y + y + j, &slots[network.medians[j] * slot_keys],
                             std::min(slot_keys, elements - e));
            }
        }
    }
}

template <class Bits>
void median_by_network(const detail::PrimitiveCall& call) {
    // A tile's keys fit the second cache.
    constexpr int tile_rows = 64;
    const MedianCells<Bits> images(call);
    const int tile_width = std::max(2048 / static_cast<int>(size_of(images.target.type)), 32);
    const MedianNetwork network(images.grid.width);
    const Size size = images.target.size;
    const std::int64_t across = detail::divide_up(size.width, tile_width);
    const auto write_tiles = [&](std::int64_t first, std::int64_t last) {
        for (std::int64_t tile = first; tile < last; ++tile) {
            const auto x = static_cast<int>(tile % across * tile_width);
            const auto y = static_cast<int>(tile / across * tile_rows);
            run_network_on({x, y, std::min(tile_width, size.width - x), std::min(tile_rows, size.height - y)},
                           images, network);
        }
    };
    detail::parallel_for(across * detail::divide_up(size.height, tile_rows),
                         images.target.bytes() * images.grid.width, write_tiles);
}

template <class Bits>
void median_by_ranked_tiles(const detail::PrimitiveCall& call) {
    const detail::View& target = call.result();
    const ir::RankedTiles tiles(target.size.width, target.size.height, target.type.channels,
                                call.payload.as<ir::WindowGrid>().width);
    const auto write_tiles = [&](std::int64_t first, std::int64_t last) {
        RankedMedians<Bits> medians(call, tiles);
        for (std::int64_t tile = first; tile < last; ++tile) medians.write_tile(static_cast<unsigned>(tile));
    };
    detail::parallel_for(tiles.count(), target.bytes() * sizeof(RunningCounts), write_tiles);
}

template <class Bits>
void median_of_keys(const detail::PrimitiveCall& call) {
    // A network takes about three comparisons for each cell. The other methods take as long at any side.
    constexpr int most_cells_for_a_lane = sizeof(Bits) == 1 ? 9 : 20;
    const int side = call.payload.as<ir::WindowGrid>().width;
    if (side * side <= most_cells_for_a_lane * network_loop(sizeof(Bits)).lanes)
        return median_by_network<Bits>(call);
    if constexpr (sizeof(Bits) == 1) {
        median_of_bytes(call);
    } else {
        median_by_ranked_tiles<Bits>(call);
    }
}

}  // namespace

void wide_median(const detail::PrimitiveCall& call) {
    switch (size_of(call.result().type.depth)) {
        case 1: return median_of_keys<std::uint8_t>(call);
        case 2: return median_of_keys<std::uint16_t>(call);
        case 4: return median_of_keys<std::uint32_t>(call);
        default: return median_of_keys<std::uint64_t>(call);
    }
}

}  // namespace pixfuse::cpu
