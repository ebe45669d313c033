#include <algorithm>
#include <atomic>

#include "core/parallel.hpp"
#include "cpu/pool.hpp"
#include "cpu/primitives/primitives.hpp"
#include "cpu/primitives/runs.hpp"
#include "ir/shared/regions.hpp"

namespace pixfuse::cpu {
namespace {

using detail::View;

/// A mask's runs, joined into trees where they touch. A parent comes before its children. Threads join the
/// runs of bands of rows, and then one joins the roots where bands meet.
class RunForest {
public:
    struct Run {
        int start;
        int end;
        int parent;  ///< In the end, its band's root; or for one of those, the whole tree's.
    };

    RunForest(const View& mask, bool joins_corners)
        : slack_(joins_corners ? 1 : 0), firsts_(mask.size.height + std::size_t{1}) {
        const MaskBits bits(mask);
        const std::int64_t height = mask.size.height;
        detail::parallel_for(height, mask.bytes() / 2, [&](std::int64_t first, std::int64_t last) {
            for (std::int64_t y = first; y < last; ++y) firsts_[y + 1] = bits.count_runs(y);
        });
        std::partial_sum(firsts_.begin(), firsts_.end(), firsts_.begin());
        memory_ = allocate_pooled(size() * sizeof(Run));
        runs_ = reinterpret_cast<Run*>(memory_->data);

        const std::int64_t bands = std::clamp<std::int64_t>(
            static_cast<std::int64_t>(cost() / cost_of_band), 1,
            std::clamp<std::int64_t>(height, 1, std::int64_t{2} * detail::thread_count()));
        detail::parallel_for(bands, cost(), [&](std::int64_t first, std::int64_t last) {
            for (std::int64_t band = first; band < last; ++band)
                grow(bits, band * height / bands, (band + 1) * height / bands);
        });
        std::vector<std::array<int, 2>> meetings;
        for (std::int64_t band = 1; band < bands; ++band) {
            for_each_touch(band * height / bands, [&](int run, int above) {
                meetings.push_back({runs_[run].parent, runs_[above].parent});
            });
        }
        for (const auto& [one, other] : meetings) join(one, other);
        for (const auto& roots : meetings) {
            for (const int root : roots) runs_[root].parent = climb(root);
        }
    }

    std::size_t size() const { return firsts_.back(); }
    /// As the bytes that memory would deliver while the runs are walked.
    std::size_t cost() const { return 64 * size(); }
    std::span<const Run> row(std::int64_t y) const { return {runs_ + firsts_[y], runs_ + firsts_[y + 1]}; }
    int root_of(const Run& run) const { return runs_[run.parent].parent; }

    /// Each run gets `value_of(root)`, and all other pixels 0.
    template <class T, class ValueOf>
    void paint(const View& target, ValueOf value_of) const {
        detail::parallel_for(
            target.size.height, target.bytes() + cost(), [&](std::int64_t first, std::int64_t last) {
                for (std::int64_t y = first; y < last; ++y) {
                    T* out = target.row<T>(y);
                    std::fill_n(out, target.size.width, T{0});
                    for (const Run& run : row(y)) {
                        const T value = value_of(root_of(run));
                        out[run.start] = out[run.end - 1] = value;  // Most runs of an edge are no longer.
                        if (run.end - run.start > 2) std::fill(out + run.start, out + run.end, value);
                    }
                }
            });
    }

private:
    static constexpr std::size_t cost_of_band = 32 << 10;

    void grow(const MaskBits& bits, std::int64_t top, std::int64_t bottom) {
        for (std::int64_t y = top; y < bottom; ++y) {
            int own = firsts_[y];
            bits.for_each_run(y, [&](int start, int end) {
                runs_[own] = {start, end, own};
                ++own;
            });
            if (y > top) for_each_touch(y, [this](int run, int above) { join(run, above); });
        }
        for (Run& run : std::span(runs_ + firsts_[top], runs_ + firsts_[bottom])) run.parent = root_of(run);
    }

    /// Calls `visit(run, above)` for those of row y that touch one in the row above.
    template <class Visit>
    void for_each_touch(std::int64_t y, Visit visit) const {
        int above = firsts_[y - 1];
        const int last_above = firsts_[y];
        for (int run = last_above, last = firsts_[y + 1]; run < last; ++run) {
            const int start = runs_[run].start - slack_;
            const int end = runs_[run].end + slack_;
            while (above < last_above && runs_[above].end <= start) ++above;
            for (int other = above; other < last_above && runs_[other].start < end; ++other)
                visit(run, other);
        }
    }

    int climb(int run) {
        while (runs_[run].parent != run) run = runs_[run].parent = root_of(runs_[run]);
        return run;
    }
    void join(int one, int other) {
        const int a = climb(one);
        const int b = climb(other);
        runs_[std::max(a, b)].parent = std::min(a, b);
    }

    int slack_;
    std::vector<int> firsts_;  ///< The first run of each row.
    std::shared_ptr<detail::Block> memory_;
    Run* runs_ = nullptr;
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
            if (int& number = numbers[forest.root_of(next[0])]; number == 0) number = ++count;
            next = next.subspan(1);
        }
    }
    forest.paint<int>(call.result(), [&](int root) { return numbers[root]; });
    write_count(call.result(1), count);
}

void hysteresis(const detail::PrimitiveCall& call) {
    const View& classes = call.operand(0);
    const RunForest forest(classes, true);
    std::vector<std::atomic<std::uint8_t>> marks(forest.size());
    detail::parallel_for(classes.size.height, forest.cost(), [&](std::int64_t first, std::int64_t last) {
        for (std::int64_t y = first; y < last; ++y) {
            const auto* row = classes.row<const std::uint8_t>(y);
            for (const RunForest::Run& run : forest.row(y)) {
                auto& mark = marks[forest.root_of(run)];
                if (mark.load(std::memory_order_relaxed) == 0 &&
                    std::find(row + run.start, row + run.end, 2) != row + run.end)
                    mark.store(255, std::memory_order_relaxed);
            }
        }
    });
    forest.paint<std::uint8_t>(call.result(),
                               [&](int root) { return marks[root].load(std::memory_order_relaxed); });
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
