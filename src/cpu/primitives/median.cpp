#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "core/geometry.hpp"
#include "core/parallel.hpp"
#include "cpu/primitives/primitives.hpp"

// Perreault and Hébert, "Median filtering in constant time", 2007. Each column has a histogram of the
// window's rows, in 16 groups of 16 levels. A window's histogram is the sum of its columns'.
namespace pixfuse::cpu {
namespace {

/// For each of 16 bins, the cells in it and in those before it. Its loops become vector instructions.
struct RunningCounts {
    std::array<std::uint16_t, 16> through{};

    void trade(const RunningCounts& entering, const RunningCounts& leaving) {
        RunningCounts sum;
        for (int bin = 0; bin < 16; ++bin)
            sum.through[bin] = through[bin] + entering.through[bin] - leaving.through[bin];
        *this = sum;
    }

    /// The bin that has the cell of that rank.
    int bin_of(int rank) const {
        int bin = 0;
        for (int step = 8; step > 0; step /= 2) bin += through[bin + step - 1] <= rank ? step : 0;
        return bin;
    }
};

constexpr RunningCounts no_cell;
constexpr auto one_cell_in = [] {
    std::array<RunningCounts, 16> cells;
    for (int bin = 0; bin < 16; ++bin)
        std::fill(cells[bin].through.begin() + bin, cells[bin].through.end(), 1);
    return cells;
}();

/// One channel of some columns of the result.
class MedianStrip {
public:
    MedianStrip(const detail::PrimitiveCall& call, int channel, int left, int width)
        : source_(call.operand(0)),
          target_(call.result()),
          grid_(call.payload.as<ir::WindowGrid>()),
          sign_(source_.type.depth == Depth::s8 ? 0x80 : 0),
          first_element_(left * source_.type.channels + channel),
          width_(width),
          elements_(width + grid_.width - 1),
          groups_(elements_.size()),
          levels_(16 * elements_.size()) {
        for (int i = 0; i < std::ssize(elements_); ++i) {
            const int column = ir::tap_index(grid_.border_x, left - grid_.left + i, source_.size.width);
            elements_[i] = column * source_.type.channels + channel;
        }
    }

    void write_rows(int top, int bottom) {
        for (int j = 0; j + 1 < grid_.height; ++j) count_row<true>(top - grid_.top + j);
        for (int y = top; y < bottom; ++y) {
            count_row<true>(y + grid_.top);
            write_row(target_.row<std::uint8_t>(y) + first_element_);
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
    void write_row(std::uint8_t* out) const {
        const int rank = grid_.width * grid_.height / 2;
        RunningCounts groups;
        std::array<RunningCounts, 16> levels;
        std::array<int, 16> updated_at{};
        updated_at.fill(-grid_.width);
        for (int x = 0; x < width_; ++x, out += target_.type.channels) {
            slide(groups, groups_.data(), x > 0 ? x - 1 : -grid_.width, x);
            const int group = groups.bin_of(rank);
            slide(levels[group], &levels_[group * elements_.size()], std::exchange(updated_at[group], x), x);
            const int below = group > 0 ? groups.through[group - 1] : 0;
            *out = static_cast<std::uint8_t>((16 * group + levels[group].bin_of(rank - below)) ^ sign_);
        }
    }

    detail::View source_;
    detail::View target_;
    ir::WindowGrid grid_;
    int sign_;
    int first_element_;
    int width_;
    std::vector<int> elements_;  ///< Of each column in a row, or negative for a constant border.
    std::vector<RunningCounts> groups_;
    std::vector<RunningCounts> levels_;  ///< All columns of one group, then those of the next.
};

}  // namespace

void median_of_bytes(const detail::PrimitiveCall& call) {
    // The histograms of a strip fit the second cache, and a band spends little on its first window.
    constexpr int strip_width = 512;
    const int band_rows = std::max(128, 4 * call.payload.as<ir::WindowGrid>().height);
    const Size size = call.result().size;
    const int channels = call.result().type.channels;
    const std::int64_t strips = detail::divide_up(size.width, strip_width);
    const auto write_parts = [&](std::int64_t first, std::int64_t last) {
        for (std::int64_t part = first; part < last; ++part) {
            const auto left = static_cast<int>(part / channels % strips * strip_width);
            const auto top = static_cast<int>(part / channels / strips * band_rows);
            MedianStrip(call, static_cast<int>(part % channels), left,
                        std::min(strip_width, size.width - left))
                .write_rows(top, std::min(top + band_rows, size.height));
        }
    };
    detail::parallel_for(strips * detail::divide_up(size.height, band_rows) * channels,
                         call.result().bytes() * sizeof(RunningCounts), write_parts);
}

}  // namespace pixfuse::cpu
