#include <algorithm>
#include <cmath>
#include <mutex>
#include <numeric>

#include "core/number.hpp"
#include "core/parallel.hpp"
#include "cpu/primitives/primitives.hpp"
#include "ir/shared/equalizing.hpp"
#include "ir/shared/otsu.hpp"

namespace pixfuse::cpu {
namespace {

using detail::View;
using Counts = std::array<std::uint64_t, 256>;

/// Neighbouring pixels are often equal, and adding to one counter twice in a row stalls. So they take turns
/// among several copies of the table.
constexpr std::size_t copies = 4;

void count_row(const std::uint8_t* pixels, std::size_t stride, const std::uint8_t* mask, std::size_t width,
               Counts* tables) {
    std::size_t x = 0;
    for (; mask == nullptr && x + copies <= width; x += copies) {
#pragma GCC unroll 4
        for (std::size_t copy = 0; copy < copies; ++copy) ++tables[copy][pixels[(x + copy) * stride]];
    }
    for (; x < width; ++x) tables[x % copies][pixels[x * stride]] += mask == nullptr || mask[x] != 0 ? 1 : 0;
}

std::vector<Counts> count_values(const View& image, const View& mask) {
    const std::size_t channels = image.type.channels;
    std::vector<Counts> totals(channels);
    std::mutex mutex;
    detail::parallel_for(image.size.height, 4 * image.bytes(), [&](std::int64_t first, std::int64_t last) {
        std::vector<Counts> tables(channels * copies);
        for (std::int64_t y = first; y < last; ++y) {
            for (std::size_t c = 0; c < channels; ++c) {
                count_row(image.row<std::uint8_t>(y) + c, channels, mask.row<std::uint8_t>(y),
                          image.size.width, &tables[c * copies]);
            }
        }
        const std::lock_guard lock(mutex);
        for (std::size_t table = 0; table < tables.size(); ++table) {
            Counts& total = totals[table / copies];
            std::transform(total.begin(), total.end(), tables[table].begin(), total.begin(), std::plus());
        }
    });
    return totals;
}

/// The exact test is slow, so it only settles what rounding may have misjudged.
bool improves(const ir::Split& split, const ir::Split& best) {
    const double score = split.score();
    const double best_score = best.score();
    return ir::Split::contends(score, best_score) &&
           (!ir::Split::contends(best_score, score) || split.beats(best));
}

std::uint8_t otsu_level(const Counts& counts) {
    ir::Split split{};
    for (std::size_t level = 0; level < counts.size(); ++level) {
        split.total_count += counts[level];
        split.total_sum += counts[level] * level;
    }
    ir::Split best{};
    std::size_t best_level = 0;
    for (std::size_t level = 0; level < counts.size(); ++level) {
        split.count += counts[level];
        split.sum += counts[level] * level;
        if (counts[level] == 0 || !split.parts_the_image()) continue;
        if (best.count != 0 && !improves(split, best)) continue;
        best = split;
        best_level = level;
    }
    return static_cast<std::uint8_t>(best_level);
}

}  // namespace

void otsu(const detail::PrimitiveCall& call) {
    const std::uint8_t level = otsu_level(count_values(call.operand(0), call.operand(1))[0]);
    for (const View& result : call.results) {
        if (result.data != nullptr) detail::write_element(result.data, 0, result.type.depth, level);
    }
}

void histogram(const detail::PrimitiveCall& call) {
    const std::vector<Counts> counts = count_values(call.operand(0), call.operand(1));
    const View& result = call.result();
    int index = 0;
    for (std::size_t level = 0; level < counts[0].size(); ++level) {
        for (const Counts& channel : counts)
            detail::write_element(result.data, index++, result.type.depth,
                                  static_cast<double>(channel[level]));
    }
}

void equalizing_table(const detail::PrimitiveCall& call) {
    const Counts counts = count_values(call.operand(0), {})[0];
    const auto lowest = static_cast<std::int64_t>(*std::ranges::find_if(counts, std::identity()));
    std::int64_t running = 0;
    for (int level = 0; level < std::ssize(counts); ++level) {
        running += static_cast<std::int64_t>(counts[level]);
        detail::write_element(call.result().data, level, Depth::u8,
                              ir::equalized(level, running, lowest, call.operand(0).size.area()));
    }
}

void tile_tables(const detail::PrimitiveCall& call) {
    const auto how = call.payload.as<ir::TileTables>();
    const View& image = call.operand(0);
    const int tiles = how.across * how.down;
    detail::parallel_for(
        tiles, 4 * image.bytes() + call.result().bytes(), [&](std::int64_t first, std::int64_t last) {
            for (auto tile = static_cast<int>(first); tile < last; ++tile) {
                View part = image;
                part.data = image.row<std::byte>(tile / how.across * how.tile_height) +
                            tile % how.across * how.tile_width;
                part.size = {how.tile_width, how.tile_height};
                std::array<int, 256> running{};
                const Counts counts = count_values(part, {})[0];
                std::transform_inclusive_scan(
                    counts.begin(), counts.end(), running.begin(), std::plus(),
                    [&](std::uint64_t count) { return std::min(static_cast<int>(count), how.limit); });
                std::array<std::uint8_t, 256> table{};
                for (int level = 0; level < 256; ++level)
                    table[level] = static_cast<std::uint8_t>(
                        std::lrint(how.level(level, running[level], running.back())));
                how.for_places_of(tile, [&](int row, int channel) {
                    for (int level = 0; level < 256; ++level)
                        call.result().row<std::uint8_t>(row)[4 * level + channel] = table[level];
                });
            }
        });
}

}  // namespace pixfuse::cpu
