#include <algorithm>
#include <limits>
#include <mutex>
#include <numeric>

#include "core/parallel.hpp"
#include "cpu/primitives/primitives.hpp"
#include "cpu/primitives/runs.hpp"
#include "ir/shared/ranks.hpp"

namespace pixfuse::cpu {
namespace {

using detail::PrimitiveCall;
using detail::View;

/// Calls `body` with an unsigned integer of the size of the view's elements.
template <class Body>
void with_bits_of(const View& view, Body body) {
    switch (size_of(view.type.depth)) {
        case 1: return body(std::uint8_t{});
        case 2: return body(std::uint16_t{});
        case 4: return body(std::uint32_t{});
        default: return body(std::uint64_t{});
    }
}

/// Neighbours are often equal, and adding to one counter twice in a row stalls. So each bin has several.
constexpr std::size_t counters_per_bin = 4;

template <class Index>
void count_part(const View& indices, const View& mask, Rect part, std::span<int> counts) {
    const std::size_t bins = counts.size() / counters_per_bin;
    for (int y = part.y; y < part.y + part.height; ++y) {
        const Index* row = indices.row<Index>(y);
        const auto* selected = mask.row<std::uint8_t>(y);
        std::size_t x = part.x;
        const std::size_t end = x + part.width;
        for (; selected == nullptr && bins > std::numeric_limits<Index>::max() && x + counters_per_bin <= end;
             x += counters_per_bin) {
#pragma GCC unroll 4
            for (std::size_t k = 0; k < counters_per_bin; ++k) ++counts[counters_per_bin * row[x + k] + k];
        }
#pragma GCC unroll 4
        for (; x < end; ++x) {
            if (row[x] < bins && (selected == nullptr || selected[x] != 0))
                ++counts[counters_per_bin * row[x] + x % counters_per_bin];
        }
    }
}

using DigitCounts = std::array<std::array<unsigned, ir::rank_digits>, 2>;

template <class Bits>
DigitCounts count_digits(const PrimitiveCall& call, const ir::RankSearch& search, int shift) {
    const auto quantile = call.payload.as<ir::Quantile>();
    const View& source = call.operand(0);
    DigitCounts totals{};
    std::mutex mutex;
    detail::parallel_for(source.size.height, 4 * source.bytes(), [&](std::int64_t first, std::int64_t last) {
        DigitCounts counts{};
        const int channels = source.type.channels;
        for (std::int64_t y = first; y < last; ++y) {
            const auto* selected = call.operand(1).row<std::uint8_t>(y);
            const Bits* row = source.row<Bits>(y);
            for (int i = 0; i < source.row_elements(); ++i) {
                if (quantile.is_nan(row[i]) || (selected != nullptr && selected[i / channels] == 0)) continue;
                const std::uint64_t upper = std::uint64_t{quantile.key_of(row[i])} >> shift;
                if (upper >> ir::rank_digit_bits == search.prefix[0]) {
                    ++counts[0][upper % ir::rank_digits];
                } else if (upper >> ir::rank_digit_bits == search.prefix[1]) {
                    ++counts[1][upper % ir::rank_digits];
                }
            }
        }
        const std::lock_guard lock(mutex);
        for (const int which : {0, 1})
            std::ranges::transform(totals[which], counts[which], totals[which].begin(), std::plus());
    });
    if (search.prefix[0] == search.prefix[1]) totals[1] = totals[0];
    return totals;
}

template <class Bits>
void select_ranks_of(const PrimitiveCall& call) {
    const auto quantile = call.payload.as<ir::Quantile>();
    constexpr int top = ir::top_digit_shift(sizeof(Bits));
    ir::RankSearch search{};
    unsigned elements = 0;
    for (int shift = top; shift >= 0; shift -= ir::rank_digit_bits) {
        const DigitCounts counts = count_digits<Bits>(call, search, shift);
        if (shift == top) {
            elements = std::accumulate(counts[0].begin(), counts[0].end(), 0U);
            search = ir::RankSearch::among(elements, quantile.fraction);
        }
        if (elements == 0) break;
        for (const int which : {0, 1}) {
            int digit = 0;
            while (search.rank[which] >= counts[which][digit]) search.rank[which] -= counts[which][digit++];
            search.prefix[which] = search.prefix[which] * ir::rank_digits + digit;
        }
    }
    for (const int which : {0, 1})
        call.result().row<Bits>(0)[which] =
            elements == 0 ? 0 : quantile.bits_of(static_cast<Bits>(search.prefix[which]));
    if (call.result(1).data != nullptr) *call.result(1).row<double>(0) = search.weight;
}

}  // namespace

void count_indices(const PrimitiveCall& call) {
    const View& indices = call.operand(0);
    const View& result = call.result();
    const auto tile = call.payload.as<Size>();
    const int across = indices.size.width / tile.width;
    const int bands = std::min(detail::divide_up(detail::thread_count(), result.size.height), tile.height);
    set_bytes(result, 0);
    std::mutex mutex;
    detail::parallel_for(
        std::int64_t{result.size.height} * bands, 4 * indices.bytes(),
        [&](std::int64_t first, std::int64_t last) {
            std::vector<int> counts(counters_per_bin * result.size.width);
            for (std::int64_t piece = first; piece < last; ++piece) {
                const auto index = static_cast<int>(piece / bands);
                const auto top = static_cast<int>(piece % bands * tile.height / bands);
                const auto bottom = static_cast<int>((piece % bands + 1) * tile.height / bands);
                const Rect part{index % across * tile.width, index / across * tile.height + top, tile.width,
                                bottom - top};
                with_bits_of(indices, [&]<class Index>(Index) {
                    count_part<Index>(indices, call.operand(1), part, counts);
                });
                const auto lock = bands > 1 ? std::unique_lock(mutex) : std::unique_lock<std::mutex>();
                int* total = result.row<int>(index);
                for (std::size_t i = 0; i < counts.size(); i += counters_per_bin)
                    *total++ += std::accumulate(&counts[i], &counts[i] + counters_per_bin, 0);
                std::ranges::fill(counts, 0);
            }
        });
}

void scan_rows(const PrimitiveCall& call) {
    const View& counts = call.operand(0);
    const auto cut = [most = call.payload.as<int>()](int count) { return std::min(count, most); };
    detail::parallel_for(counts.size.height, 2 * counts.bytes(), [&](std::int64_t first, std::int64_t last) {
        for (std::int64_t y = first; y < last; ++y) {
            const int* row = counts.row<int>(y);
            std::transform_inclusive_scan(row, row + counts.size.width, call.result().row<int>(y),
                                          std::plus(), cut);
        }
    });
}

void select_ranks(const PrimitiveCall& call) {
    with_bits_of(call.operand(0), [&]<class Bits>(Bits) { select_ranks_of<Bits>(call); });
}

}  // namespace pixfuse::cpu
