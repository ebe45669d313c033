#pragma once

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "core/view.hpp"
#include "ir/shared/stencils.hpp"
#include "ir/shared/windows.hpp"

// Perreault and Hébert, "Median filtering in constant time", 2007. Each column has a histogram of the
// window's rows, in 16 groups of 16 levels. A window's histogram is the sum of its columns'.
namespace pixfuse::cpu {

/// For each of 16 bins, the cells in it and in those before it. Its loops become vector instructions.
struct RunningCounts {
    std::array<std::uint16_t, 16> through{};

    void trade(const RunningCounts& entering, const RunningCounts& leaving) {
        RunningCounts sum;
        for (int bin = 0; bin < 16; ++bin)
            sum.through[bin] = through[bin] + entering.through[bin] - leaving.through[bin];
        *this = sum;
    }

    int before(int bin) const { return bin > 0 ? through[bin - 1] : 0; }

    /// The bin that has the cell of that rank.
    int bin_of(int rank) const {
        int bin = 0;
        for (int step = 8; step > 0; step /= 2) bin += through[bin + step - 1] <= rank ? step : 0;
        return bin;
    }
};

inline constexpr RunningCounts no_cell;
inline constexpr auto one_cell_in = [] {
    std::array<RunningCounts, 16> cells;
    for (int bin = 0; bin < 16; ++bin)
        std::fill(cells[bin].through.begin() + bin, cells[bin].through.end(), 1);
    return cells;
}();

/// The medians of one channel of some columns of an image of bytes. Signed ones count from the lowest.
class MedianStrip {
public:
    MedianStrip(const detail::View& source, const ir::WindowGrid& grid, int channel, int left, int width)
        : source_(source),
          grid_(grid),
          sign_(source_.type.depth == Depth::s8 ? 0x80 : 0),
          width_(width),
          elements_(width + grid_.width - 1),
          groups_(elements_.size()),
          levels_(16 * elements_.size()) {
        for (int i = 0; i < std::ssize(elements_); ++i) {
            const int column = ir::tap_index(grid_.border_x, left - grid_.left + i, source_.size.width);
            elements_[i] = column * source_.type.channels + channel;
        }
    }

    /// Calls `take(x, y, level, rank)` with each median, and its rank among the cells that equal it. x counts
    /// from the strip's left.
    template <class Take>
    void slide_down(int top, int bottom, Take take) {
        for (int j = 0; j + 1 < grid_.height; ++j) count_row<true>(top - grid_.top + j);
        for (int y = top; y < bottom; ++y) {
            count_row<true>(y - grid_.top + grid_.height - 1);
            slide_across(y, take);
            count_row<false>(y - grid_.top);
        }
    }

private:
    template <bool enters>
    void count_row(int y) {
        const int shown = ir::tap_index(grid_.border_y, y, source_.size.height);
        const auto* row = source_.row<std::uint8_t>(std::max(shown, 0));
        const auto count = [](RunningCounts& counts, const RunningCounts& cell) {
            counts.trade(enters ? cell : no_cell, enters ? no_cell : cell);
        };
        const std::size_t columns = elements_.size();
        for (std::size_t i = 0; i < columns; ++i) {
            const unsigned level = ((elements_[i] | shown) < 0 ? 0 : row[elements_[i]]) ^ sign_;
            count(groups_[i], one_cell_in[level / 16]);
            count(levels_[level / 16 * columns + i], one_cell_in[level % 16]);
        }
    }

    /// Moves the sum of a window's columns from pixel `from` to pixel x, or adds them anew if that is less.
    void slide(RunningCounts& window, const RunningCounts* columns, int from, int x) const {
        const int side = grid_.width;
        RunningCounts sum;
        if (2 * (x - from) > side) {
            for (int i = x; i < x + side; ++i) sum.trade(columns[i], no_cell);
        } else {
            sum = window;
            for (int i = from; i < x; ++i) sum.trade(columns[i + side], columns[i]);
        }
        window = sum;
    }

    /// The levels of a group are brought up to date only where it has the median.
    template <class Take>
    void slide_across(int y, Take take) const {
        const int middle = grid_.width * grid_.height / 2;
        RunningCounts groups;
        std::array<RunningCounts, 16> levels;
        std::array<int, 16> updated_at{};
        updated_at.fill(-grid_.width);
        for (int x = 0; x < width_; ++x) {
            slide(groups, groups_.data(), x > 0 ? x - 1 : -grid_.width, x);
            const int group = groups.bin_of(middle);
            slide(levels[group], &levels_[group * elements_.size()], std::exchange(updated_at[group], x), x);
            const int rank = middle - groups.before(group);
            const int level = levels[group].bin_of(rank);
            take(x, y, 16 * group + level, rank - levels[group].before(level));
        }
    }

    detail::View source_;
    ir::WindowGrid grid_;
    int sign_;
    int width_;
    std::vector<int> elements_;  ///< Of each column in a row, or negative for a constant border.
    std::vector<RunningCounts> groups_;
    std::vector<RunningCounts> levels_;  ///< All columns of one group, then those of the next.
};

}  // namespace pixfuse::cpu
