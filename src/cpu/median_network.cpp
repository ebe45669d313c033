#include "cpu/median_network.hpp"

#include <algorithm>
#include <map>
#include <numeric>

// After Adams, "Fast median filters using separable sorting networks", 2021. Each row of a window is sorted,
// and those that several windows share are merged only once.
namespace pixfuse::cpu {
namespace {

/// Values are numbered: first the cells, and then the two results of each comparison.
class NetworkPlan {
public:
    using Sorted = std::vector<int>;

    NetworkPlan(int side, int windows) : cells(side * (side + windows - 1)), side_(side) {
        find_medians(0, windows, of_rows(windows - 1, side - windows + 1));
    }

    int cells;
    std::vector<std::pair<int, int>> operands;
    std::vector<int> medians;

private:
    void append_in_order(int a, int b, Sorted& values) {
        const int low = cells + 2 * static_cast<int>(operands.size());
        operands.emplace_back(a, b);
        values.insert(values.end(), {low, low + 1});
    }

    static Sorted every_other(const Sorted& values, std::size_t first) {
        Sorted part;
        for (std::size_t i = first; i < values.size(); i += 2) part.push_back(values[i]);
        return part;
    }

    /// Batcher's odd-even merge (Knuth, volume 3, section 5.3.4).
    Sorted merged(const Sorted& a, const Sorted& b) {
        if (a.empty() || b.empty()) return a.empty() ? b : a;
        Sorted all;
        if (a.size() + b.size() == 2) {
            append_in_order(a[0], b[0], all);
            return all;
        }
        const Sorted even = merged(every_other(a, 0), every_other(b, 0));
        const Sorted odd = merged(every_other(a, 1), every_other(b, 1));
        all.push_back(even[0]);
        for (std::size_t i = 0; i < std::min(odd.size(), even.size() - 1); ++i)
            append_in_order(odd[i], even[i + 1], all);
        if (all.size() < a.size() + b.size())
            all.push_back(even.size() > odd.size() ? even.back() : odd.back());
        return all;
    }

    Sorted sorted_run(int first, int length) {
        if (length == 1) return {first};
        const Sorted left = sorted_run(first, length / 2);
        return merged(left, sorted_run(first + length / 2, length - length / 2));
    }

    /// Of the cells of so many rows, only those in the middle can be the median.
    Sorted candidates(const Sorted& a, const Sorted& b, int rows) {
        const Sorted all = merged(a, b);
        const auto unseen = static_cast<std::ptrdiff_t>(side_ - rows) * side_;
        const std::ptrdiff_t ruled_out = std::max<std::ptrdiff_t>(std::ssize(all) - unseen - 1, 0) / 2;
        return {all.begin() + ruled_out, all.end() - ruled_out};
    }

    const Sorted& of_rows(int first, int rows) {
        Sorted& known = known_[{first, rows}];
        if (!known.empty()) return known;
        if (rows == 1) return known = sorted_run(first * side_, side_);
        const int upper = rows == 2 ? 1 : (rows + 2) / 4 * 2;
        const Sorted& above = of_rows(first, upper);
        return known = candidates(above, of_rows(first + upper, rows - upper), rows);
    }

    /// Of `count` windows from `first` on, given the rows that they all have.
    void find_medians(int first, int count, const Sorted& common) {
        if (count == 1) return medians.push_back(common[0]);
        const int half = count / 2;
        const int rows = side_ - half + 1;
        find_medians(first, half, candidates(common, of_rows(first + half - 1, half), rows));
        find_medians(first + half, half, candidates(common, of_rows(first + side_, half), rows));
    }

    int side_;
    std::map<std::pair<int, int>, Sorted> known_;
};

/// How often each value is read, by the comparisons that a median needs.
std::vector<int> count_readers(const NetworkPlan& plan) {
    std::vector<int> readers(plan.cells + 2 * plan.operands.size());
    for (const int median : plan.medians) ++readers[median];
    for (std::size_t i = plan.operands.size(); i-- > 0;) {
        if (readers[plan.cells + 2 * i] + readers[plan.cells + 2 * i + 1] == 0) continue;
        ++readers[plan.operands[i].first];
        ++readers[plan.operands[i].second];
    }
    return readers;
}

/// The comparisons by their distance from the cells, so that none waits for the one before it.
std::vector<int> in_waves(const NetworkPlan& plan) {
    std::vector<int> waves;
    const auto wave_of = [&](int value) { return value < plan.cells ? 0 : waves[(value - plan.cells) / 2]; };
    for (const auto& [a, b] : plan.operands) waves.push_back(1 + std::max(wave_of(a), wave_of(b)));
    std::vector<int> order(waves.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](int comparison) { return waves[comparison]; });
    return order;
}

}  // namespace

MedianNetwork::MedianNetwork(int side) {
    const NetworkPlan plan(side, side > 9 ? 8 : side > 3 ? 4 : 2);
    std::vector<int> readers = count_readers(plan);
    std::vector<std::uint16_t> slot_of(readers.size());
    std::iota(slot_of.begin(), slot_of.begin() + plan.cells, 0);
    const auto unread = static_cast<std::uint16_t>(plan.cells);
    slots = unread + 1;
    std::vector<std::uint16_t> spare;
    const auto read = [&](int value) {
        if (--readers[value] == 0) spare.push_back(slot_of[value]);
        return slot_of[value];
    };
    const auto write = [&](int value) {
        if (readers[value] == 0) return unread;
        if (spare.empty()) spare.push_back(static_cast<std::uint16_t>(slots++));
        slot_of[value] = spare.back();
        spare.pop_back();
        return slot_of[value];
    };
    for (const int comparison : in_waves(plan)) {
        const auto [a, b] = plan.operands[comparison];
        const int low = plan.cells + 2 * comparison;
        if (readers[low] + readers[low + 1] > 0)
            comparisons.push_back({read(a), read(b), write(low), write(low + 1)});
    }
    for (const int median : plan.medians) medians.push_back(slot_of[median]);
}

}  // namespace pixfuse::cpu
