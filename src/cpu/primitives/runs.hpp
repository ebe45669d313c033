#pragma once

#include <algorithm>
#include <cstring>
#include <vector>

#include "core/view.hpp"
#include "ir/shared/lists.hpp"

// Walking the pixels of a mask that are not 0.
namespace pixfuse::cpu {

/// Calls `visit(start, end)` for each run of them in one row.
template <class Visit>
void for_each_run(const detail::View& mask, int y, Visit visit) {
    const auto* row = mask.row<const std::uint8_t>(y);
    const int width = mask.size.width;
    const auto word_at = [row](int x) {
        std::uint64_t word = 0;
        std::memcpy(&word, row + x, sizeof(word));
        return word;
    };
    for (int x = 0;;) {
        while (x + 8 <= width && word_at(x) == 0) x += 8;
        while (x < width && row[x] == 0) ++x;
        if (x == width) return;
        const int start = x;
        constexpr std::uint64_t ones = 0x0101010101010101;
        while (x + 8 <= width && ((word_at(x) - ones) & ~word_at(x) & ones << 7) == 0)
            x += 8;  // No byte is 0.
        while (x < width && row[x] != 0) ++x;
        visit(start, x);
    }
}

/// In row order.
template <class Visit>
void for_each_spot(const detail::View& mask, Visit visit) {
    for (int y = 0; y < mask.size.height; ++y) {
        for_each_run(mask, y, [&](int start, int end) {
            for (int x = start; x < end; ++x) visit(ir::Spot{x, y});
        });
    }
}

inline std::vector<ir::Spot> spots_of(const detail::View& mask) {
    std::vector<ir::Spot> spots;
    for_each_spot(mask, [&](ir::Spot spot) { spots.push_back(spot); });
    return spots;
}

inline void set_bytes(const detail::View& target, int value) {
    for (int y = 0; y < target.size.height; ++y) std::memset(target.row(y), value, target.row_bytes());
}

/// Fills a primitive's list, whose other entries are -1, and its count.
template <class Entry>
class ListWriter {
public:
    explicit ListWriter(const detail::View& entries) : entries_(entries) { set_bytes(entries, 0xFF); }

    bool is_full() const { return count_ >= entries_.size.height; }
    void add(const Entry& entry) {
        if (!is_full()) *entries_.row<Entry>(count_) = entry;
        ++count_;
    }
    std::int64_t count() const { return count_; }

private:
    const detail::View& entries_;
    std::int64_t count_ = 0;
};

/// Into a result that may be absent.
inline void write_count(const detail::View& result, std::int64_t count) {
    if (result.data != nullptr)
        *result.row<int>(0) = static_cast<int>(std::min<std::int64_t>(count, INT32_MAX));
}

}  // namespace pixfuse::cpu
