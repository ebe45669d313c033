#include <algorithm>

#include "core/parallel.hpp"
#include "cpu/primitives/primitives.hpp"
#include "cpu/primitives/runs.hpp"
#include "ir/shared/regions.hpp"

namespace pixfuse::cpu {
namespace {

using detail::View;

/// A mask's runs, joined into trees where they touch. A parent comes before its children.
class RunForest {
public:
    struct Run {
        int start;
        int end;
        int root;
    };

    RunForest(const View& mask, bool joins_corners) {
        const int slack = joins_corners ? 1 : 0;
        firsts_.push_back(0);
        for (int y = 0; y < mask.size.height; ++y) {
            int above = firsts_[std::max(y - 1, 0)];
            const int last_above = firsts_[y];
            for_each_run(mask, y, [&](int start, int end) {
                const auto own = static_cast<int>(runs_.size());
                runs_.push_back({start, end, own});
                while (above < last_above && runs_[above].end + slack <= start) ++above;
                for (int other = above; other < last_above && runs_[other].start < end + slack; ++other)
                    join(own, other);
            });
            firsts_.push_back(static_cast<int>(runs_.size()));
        }
        for (Run& run : runs_) run.root = runs_[run.root].root;
    }

    std::size_t size() const { return runs_.size(); }
    std::span<const Run> row(std::int64_t y) const {
        return {runs_.data() + firsts_[y], runs_.data() + firsts_[y + 1]};
    }

    /// Each run gets the value of its root, and all other pixels 0.
    template <class T>
    void paint(const View& target, const std::vector<T>& values) const {
        detail::parallel_for(target.size.height, target.bytes(), [&](std::int64_t first, std::int64_t last) {
            for (std::int64_t y = first; y < last; ++y) {
                T* out = target.row<T>(y);
                std::fill_n(out, target.size.width, T{0});
                for (const Run& run : row(y)) std::fill(out + run.start, out + run.end, values[run.root]);
            }
        });
    }

private:
    int root_of(int run) {
        while (runs_[run].root != run) run = runs_[run].root = runs_[runs_[run].root].root;
        return run;
    }
    void join(int one, int other) {
        const int a = root_of(one);
        const int b = root_of(other);
        runs_[std::max(a, b)].root = std::min(a, b);
    }

    std::vector<Run> runs_;
    std::vector<int> firsts_;  ///< The first run of each row.
};

}  // namespace

void label(const detail::PrimitiveCall& call) {
    const View& mask = call.operand(0);
    const bool joins_corners = call.payload.as<int>() == 8;
    const RunForest forest(mask, joins_corners);
    std::vector<int> numbers(forest.size());
    int count = 0;
    // With corners, two rows at a time are met from left to right.
    for (int y = 0; y < mask.size.height; y += joins_corners ? 2 : 1) {
        auto upper = forest.row(y);
        auto lower = joins_corners && y + 1 < mask.size.height ? forest.row(y + 1) : upper.first(0);
        while (!upper.empty() || !lower.empty()) {
            auto& next =
                lower.empty() || (!upper.empty() && upper[0].start <= lower[0].start) ? upper : lower;
            if (numbers[next[0].root] == 0) numbers[next[0].root] = ++count;
            next = next.subspan(1);
        }
    }
    forest.paint(call.result(), numbers);
    write_count(call.result(1), count);
}

void hysteresis(const detail::PrimitiveCall& call) {
    const View& classes = call.operand(0);
    const RunForest forest(classes, true);
    std::vector<std::uint8_t> marks(forest.size());
    for (int y = 0; y < classes.size.height; ++y) {
        const auto* row = classes.row<const std::uint8_t>(y);
        for (const auto& [start, end, root] : forest.row(y)) {
            if (marks[root] == 0 && std::find(row + start, row + end, 2) != row + end) marks[root] = 255;
        }
    }
    forest.paint(call.result(), marks);
}

void measure_labels(const detail::PrimitiveCall& call) {
    const View& labels = call.operand(0);
    std::vector<ir::RegionTotals> regions(call.result().size.height);
    for (int y = 0; y < labels.size.height; ++y) {
        const int* row = labels.row<int>(y);
        for (int start = 0, end = 0; start < labels.size.width; start = end) {
            const int number = row[start];
            while (end < labels.size.width && row[end] == number) ++end;
            if (number < 1 || number > std::ssize(regions)) continue;
            ir::RegionTotals& region = regions[number - 1];
            const std::uint64_t length = end - start;
            region.area += length;
            region.x_sum += length * (std::uint64_t{0} + start + end - 1) / 2;
            region.y_sum += length * y;
            region.not_left = std::max<unsigned>(region.not_left, ~start);
            region.not_top = std::max<unsigned>(region.not_top, ~y);
            region.right = std::max<unsigned>(region.right, end - 1);
            region.bottom = y;
        }
    }
    for (int index = 0; index < std::ssize(regions); ++index) {
        regions[index].write(call.result(0).row<int>(index), call.result(1).row<int>(index),
                             call.result(2).row<double>(index));
    }
}

}  // namespace pixfuse::cpu
