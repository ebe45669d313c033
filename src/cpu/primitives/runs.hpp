#pragma once

#include <algorithm>
#include <bit>
#include <cstring>
#include <numeric>
#include <vector>

#include "core/parallel.hpp"
#include "core/view.hpp"
#include "cpu/loops/loops.hpp"
#include "ir/shared/lists.hpp"
#include "memory/storage.hpp"

// Walking the pixels of a mask that are not 0.
namespace pixfuse::cpu {

/// A bit for each of up to 64 bytes that is not 0.
inline std::uint64_t bits_of_bytes(const std::uint8_t* bytes, int count) {
    static_assert(std::endian::native == std::endian::little);
    std::array<std::uint64_t, 8> words{};
    count == 64 ? std::memcpy(words.data(), bytes, 64) : std::memcpy(words.data(), bytes, count);
    if (std::accumulate(words.begin(), words.end(), std::uint64_t{0}, std::bit_or()) == 0) return 0;
    std::uint64_t bits = 0;
#pragma GCC unroll 8
    for (int i = 0; i < 8; ++i) {
        constexpr std::uint64_t low_bits = 0x7F7F7F7F7F7F7F7F;
        const std::uint64_t tops = (((words[i] & low_bits) + low_bits) | words[i]) & ~low_bits;
        bits |= tops * 0x0002040810204081 >> 56 << 8 * i;  // The product gathers them in its highest byte.
    }
    return bits;
}

/// A mask as bits, which all threads gather. Whoever walks it then has an eighth to read.
class MaskBits {
public:
    explicit MaskBits(const detail::View& mask)
        : words_(mask.size.width / 64 + 1),
          memory_(detail::allocate_host(words_ * mask.size.height * sizeof(std::uint64_t))) {
        detail::parallel_for(mask.size.height, mask.bytes(), [&](std::int64_t first, std::int64_t last) {
            for (std::int64_t y = first; y < last; ++y) {
                row(y).back() = 0;
                find_non_zero({mask.row<const std::uint8_t>(y), mask.row_bytes()}, row(y).data());
            }
        });
    }

    int count_runs(std::int64_t y) const {
        int count = 0;
        std::uint64_t before = 0;
        for (const std::uint64_t bits : row(y)) {
            if (bits != 0) count += std::popcount(bits & ~(bits << 1 | before));
            before = bits >> 63;
        }
        return count;
    }

    /// Calls `visit(start, end)` for each run of set pixels in one row.
    template <class Visit>
    void for_each_run(std::int64_t y, Visit visit) const {
        int start = -1;
        std::int64_t x = 0;
        for (const std::uint64_t bits : row(y)) {
            for (std::uint64_t changes = bits ^ (bits << 1 | (start < 0 ? 0 : 1)); changes != 0;
                 changes &= changes - 1) {
                const auto at = static_cast<int>(x + std::countr_zero(changes));
                if (start >= 0) visit(start, at);
                start = start < 0 ? at : -1;
            }
            x += 64;
        }
    }

    template <class Visit>
    void for_each_pixel(std::int64_t y, Visit visit) const {
        std::int64_t x = 0;
        for (std::uint64_t bits : row(y)) {
            for (; bits != 0; bits &= bits - 1) visit(static_cast<int>(x + std::countr_zero(bits)));
            x += 64;
        }
    }

private:
    /// Its last bit is never set, so every run ends.
    std::span<std::uint64_t> row(std::int64_t y) const {
        return {reinterpret_cast<std::uint64_t*>(memory_->data) + y * words_, words_};
    }

    std::size_t words_;
    std::shared_ptr<detail::Block> memory_;
};

/// In row order.
template <class Visit>
void for_each_spot(const detail::View& mask, Visit visit) {
    const MaskBits bits(mask);
    for (int y = 0; y < mask.size.height; ++y) bits.for_each_pixel(y, [&](int x) { visit(ir::Spot{x, y}); });
}

inline std::vector<ir::Spot> spots_of(const detail::View& mask) {
    std::vector<ir::Spot> spots;
    for_each_spot(mask, [&](ir::Spot spot) { spots.push_back(spot); });
    return spots;
}

inline void set_bytes(const detail::View& target, int value) {
    detail::parallel_for(target.size.height, target.bytes(), [&](std::int64_t first, std::int64_t last) {
        for (std::int64_t y = first; y < last; ++y) std::memset(target.row(y), value, target.row_bytes());
    });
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
