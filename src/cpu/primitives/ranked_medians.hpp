#pragma once

#include <bit>
#include <numeric>
#include <span>

#include "cpu/primitives/median_cells.hpp"
#include "cpu/primitives/median_strip.hpp"

namespace pixfuse::cpu {

/// The medians of one tile after another; see ir/shared/medians.hpp.
template <class Bits>
class RankedMedians {
public:
    RankedMedians(const detail::PrimitiveCall& call, const ir::RankedTiles& tiles)
        : images_(call),
          tiles_(tiles),
          columns_(tiles.padded_cells()),
          rows_(tiles.padded_cells()),
          levels_(tiles.cells()) {}

    void write_tile(unsigned tile) {
        const ir::RankedTiles::Origin origin = tiles_.origin_of(tile);
        const Size size{std::min(tiles_.width, images_.target.size.width - origin.x),
                        std::min(tiles_.height, images_.target.size.height - origin.y)};
        const Size covered{size.width + tiles_.side - 1, size.height + tiles_.side - 1};
        read_cells(origin, covered);
        sort_cells();
        place_cells(covered.width);
        const auto levels =
            detail::View::continuous_at(reinterpret_cast<std::byte*>(levels_.data()), covered, Depth::u8);
        MedianStrip(levels, {0, 0, tiles_.side, tiles_.side, 1, 1, 0, 0}, 0, 0, size.width)
            .slide_down(0, size.height, [&](int x, int y, int level, int rank) {
                images_.write((origin.x + x) * tiles_.channels + origin.channel, origin.y + y,
                              &cells_[walk_bin(x, y, level, rank)].key, 1);
            });
    }

private:
    struct Cell {
        Bits key;
        std::uint16_t column;
        std::uint16_t row;
    };

    void read_cells(ir::RankedTiles::Origin origin, Size size) {
        std::vector<Bits> keys(size.width);
        cells_.resize(size.area());
        Cell* cell = cells_.data();
        for (int j = 0; j < size.height; ++j) {
            images_.read_channel(origin.x - images_.grid.left, origin.y - images_.grid.top + j,
                                 origin.channel, size.width, keys.data());
            for (int i = 0; i < size.width; ++i)
                *cell++ = {keys[i], static_cast<std::uint16_t>(i), static_cast<std::uint16_t>(j)};
        }
    }

    /// By one byte of the keys at a time, from the lowest.
    void sort_cells() {
        const auto digit_of = [](const Cell& cell, std::size_t digit) {
            return cell.key >> 8 * digit & 0xFF;
        };
        std::array<std::array<std::uint32_t, 256>, sizeof(Bits)> counts{};
        for (const Cell& cell : cells_) {
            for (std::size_t digit = 0; digit < sizeof(Bits); ++digit) ++counts[digit][digit_of(cell, digit)];
        }
        spare_.resize(cells_.size());
        for (std::size_t digit = 0; digit < sizeof(Bits); ++digit) {
            if (counts[digit][digit_of(cells_[0], digit)] == cells_.size()) continue;
            std::array<std::uint32_t, 256> next{};
            std::exclusive_scan(counts[digit].begin(), counts[digit].end(), next.begin(), 0U);
            for (const Cell& cell : cells_) spare_[next[digit_of(cell, digit)]++] = cell;
            cells_.swap(spare_);
        }
    }

    void place_cells(int width) {
        std::uint8_t* const levels = levels_.data();
        std::uint16_t* column = columns_.data();
        std::uint16_t* row = rows_.data();
        const std::span<const Cell> cells = cells_;
        const std::size_t length = tiles_.bin_cells;
        for (std::size_t level = 0, first = 0; first < cells.size(); ++level, first += length) {
            for (const Cell cell : cells.subspan(first, std::min(length, cells.size() - first))) {
                *column++ = cell.column;
                *row++ = cell.row;
                levels[cell.row * width + cell.column] = static_cast<std::uint8_t>(level);
            }
        }
    }

    /// The index of the cell of that rank, among those of a bin that the window from (x, y) on has.
    int walk_bin(int x, int y, int level, int rank) const {
        constexpr int stride = ir::RankedTiles::stride;
        constexpr std::uint64_t ones = 0x0101010101010101;
        const auto side = static_cast<std::uint16_t>(tiles_.side);
        for (int first = level * tiles_.bin_cells;; first += stride) {
            std::array<std::uint8_t, stride> is_inside{};
#pragma GCC unroll 1  // So that it becomes vector instructions.
            for (int i = 0; i < stride; ++i) {
                is_inside[i] = std::max(static_cast<std::uint16_t>(columns_[first + i] - x),
                                        static_cast<std::uint16_t>(rows_[first + i] - y)) < side;
            }
            // Each byte becomes the count up to its own cell.
            auto [low, high] = std::bit_cast<std::array<std::uint64_t, 2>>(is_inside);
            low *= ones;
            high = (high + (low >> 56)) * ones;
            if (const auto count = static_cast<int>(high >> 56); rank >= count) {
                rank -= count;
                continue;
            }
            const auto are_passed = [&](std::uint64_t counts) {
                return ((0x80 + rank) * ones - counts) >> 7 & ones;
            };
            return first + static_cast<int>((are_passed(low) + are_passed(high)) * ones >> 56);
        }
    }

    MedianCells<Bits> images_;
    ir::RankedTiles tiles_;
    std::vector<Cell> cells_;
    std::vector<Cell> spare_;
    std::vector<std::uint16_t> columns_;  ///< Of the sorted cells.
    std::vector<std::uint16_t> rows_;
    std::vector<std::uint8_t> levels_;  ///< In row order.
};

}  // namespace pixfuse::cpu
