#include "cpu/loops/stereo.hpp"

#include <algorithm>
#include <memory>
#include <vector>

#include "core/parallel.hpp"
#include "cpu/primitives/primitives.hpp"

namespace pixfuse::cpu {
namespace {

/// A row of the right view as StereoLoops take it, with 0 outside the image.
template <class T>
class MirroredRow {
public:
    MirroredRow(int width, int first_disparity, int disparities)
        : width_(width), first_disparity_(first_disparity), values_(width + disparities) {}

    const T* of(const T* row) {
        const int last = width_ - 1 - first_disparity_;  // The pixel that comes first.
        const int end = std::min(last + 1, static_cast<int>(values_.size()));
        for (int i = std::max(-first_disparity_, 0); i < end; ++i) values_[i] = row[last - i];
        return values_.data() + width_ - 1;
    }

private:
    int width_;
    int first_disparity_;
    std::vector<T> values_;
};

/// A number for each pixel and disparity. It holds anything at first.
template <class T>
class CostVolume {
public:
    CostVolume(Size size, int disparities)
        : width_(size.width),
          disparities_(disparities),
          values_(std::make_unique_for_overwrite<T[]>(size.area() * disparities)) {}

    T* at(int x, std::int64_t y) const { return values_.get() + (y * width_ + x) * disparities_; }

private:
    int width_;
    int disparities_;
    std::unique_ptr<T[]> values_;
};

/// The sums along the lines `first` to `last` of one direction.
void sum_lines(const ir::PathSearch& search, Size size, int direction, int first, int last,
               const CostVolume<std::uint8_t>& costs, const CostVolume<std::uint16_t>& totals) {
    const StereoLoops loops = stereo_loops();
    // Lines that cross the rows go side by side, and so read memory in order.
    const int together = direction < 2 ? 1 : 32;
    constexpr int margin = 32;
    constexpr std::uint16_t no_path = 1 << 15;
    const std::ptrdiff_t step = search.disparities + margin;
    std::vector<std::uint16_t> memory((2 * together + 1) * step + margin, no_path);
    const auto sums = [&](int index) { return memory.data() + margin + index * step; };
    std::uint16_t* const nothing = sums(2 * together);
    std::fill_n(nothing, search.disparities, 0);

    struct Walk {
        ir::PathLine line;
        const std::uint16_t* earlier;
        int least;
    };
    std::vector<Walk> walks;
    for (; first < last; first += together) {
        walks.clear();
        for (int index = first; index < std::min(first + together, last); ++index)
            walks.push_back({ir::PathLine::of(direction, index, size.width, size.height), nothing, 0});
        for (int taken = 0; taken < walks[0].line.length; ++taken) {
            for (int i = 0; i < std::ssize(walks); ++i) {
                auto& [line, earlier, least] = walks[i];
                std::uint16_t* next = sums(2 * i + taken % 2);
                least = loops.extend_path(search, earlier, least, costs.at(line.x, line.y), next,
                                          totals.at(line.x, line.y), direction == 0);
                earlier = next;
                if (!line.advance(size.width)) walks[i] = {line, nothing, 0};
            }
        }
    }
}

}  // namespace

void match_blocks(const detail::PrimitiveCall& call) {
    const auto search = call.payload.as<ir::BlockSearch>();
    const detail::View& result = call.result();
    const Size size = result.size;
    const int radius = search.radius;
    for (int y = 0; y < size.height; ++y)
        std::fill_n(result.row<std::int16_t>(y), size.width, ir::no_disparity);
    const int count = size.width - radius - search.first_column();
    if (count <= 0 || size.height <= 2 * radius) return;
    const StereoLoops loops = stereo_loops();
    // A band first sums a block's height of rows, so it is several times as high.
    const int band_rows = 16 * radius;
    const int rows = size.height - 2 * radius;
    const auto match_bands = [&](int first_row, int end_row) {
        std::vector<std::int32_t> columns(static_cast<std::size_t>(count + 2 * radius) * search.disparities);
        MirroredRow<std::uint8_t> right(size.width, 0, search.disparities);
        const auto add_row = [&](std::int64_t y, int sign) {
            loops.add_squares(call.operand(0).row<std::uint8_t>(y),
                              right.of(call.operand(1).row<std::uint8_t>(y)), search.disparities, size.width,
                              search.disparities, sign, columns.data());
        };
        for (int row = 0; row < 2 * radius; ++row) add_row(first_row + row, 1);
        for (std::int64_t top = first_row; top < end_row; ++top) {
            add_row(top + radius + radius, 1);
            loops.choose_blocks(search, columns.data(), count,
                                result.row<std::int16_t>(top + radius) + search.first_column());
            add_row(top, -1);
        }
    };
    detail::parallel_bands(rows, band_rows, size.area() * search.disparities, match_bands);
}

void match_paths(const detail::PrimitiveCall& call) {
    const auto search = call.payload.as<ir::PathSearch>();
    const Size size = call.result().size;
    const std::size_t cells = size.area() * search.disparities;
    const StereoLoops loops = stereo_loops();
    const CostVolume<std::uint8_t> costs(size, search.disparities);
    const CostVolume<std::uint16_t> totals(size, search.disparities);
    detail::parallel_for(size.height, cells, [&](std::int64_t first, std::int64_t last) {
        MirroredRow<std::uint32_t> right(size.width, search.first_disparity, search.disparities);
        for (std::int64_t y = first; y < last; ++y)
            loops.compare_codes(call.operand(0).row<std::uint32_t>(y),
                                right.of(call.operand(1).row<std::uint32_t>(y)), size.width,
                                search.disparities, costs.at(0, y));
    });
    for (int direction = 0; direction < search.directions; ++direction) {
        detail::parallel_for(ir::PathLine::count(direction, size.width, size.height), cells,
                             [&](std::int64_t first, std::int64_t last) {
                                 sum_lines(search, size, direction, static_cast<int>(first),
                                           static_cast<int>(last), costs, totals);
                             });
    }
    detail::parallel_for(size.height, cells, [&](std::int64_t first, std::int64_t last) {
        std::vector<std::int32_t> mirrored;
        for (std::int64_t y = first; y < last; ++y) {
            mirrored.assign(size.width + search.disparities, INT32_MAX);
            for (int x = 0; x < size.width; ++x)
                call.result().row<std::int16_t>(y)[x] = static_cast<std::int16_t>(
                    loops.choose_path(search, totals.at(x, y), &mirrored[size.width - 1 - x]));
            std::reverse_copy(mirrored.data(), mirrored.data() + size.width,
                              call.result(1).row<std::int32_t>(y));
        }
    });
}

}  // namespace pixfuse::cpu
