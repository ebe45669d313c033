#include "ops/analysis/histograms.hpp"

#include <pixfuse/channels.hpp>
#include <pixfuse/filters.hpp>
#include <pixfuse/histograms.hpp>
#include <pixfuse/integrals.hpp>
#include <pixfuse/tables.hpp>
#include <pixfuse/warping.hpp>

#include <algorithm>
#include <bit>
#include <limits>

#include "core/geometry.hpp"
#include "ir/shared/equalizing.hpp"
#include "ir/shared/ranks.hpp"
#include "ops/analysis/lists.hpp"

namespace pixfuse {
namespace {

using namespace ops;

bool has_few_values(Depth depth) {
    return !is_float(depth) && size_of(depth) <= 2;
}

int values_of(Depth depth) {
    return 1 << (8 * size_of(depth));
}

double lowest_of(Depth depth) {
    return detail::round_to(depth, -std::numeric_limits<double>::infinity());
}

/// A row for each tile of the plane. Indices outside the bins are not counted.
Expr tile_counts(const Expr& indices, int bins, Size tile, const Expr& mask = {}) {
    if (tile.empty()) return for_each_item("histogram", fill({bins, 1}, Depth::s32, 0), {indices, mask});
    const auto tiles = static_cast<int>(indices.size().area() / tile.area());
    return ir::make_image(Op::count_indices, {bins, tiles}, Depth::s32, {indices, mask}, {},
                          ir::Payload::of(tile));
}

template <class IndexOf>
Expr channel_counts(const Expr& x, int bins, const Expr& mask, IndexOf index_of) {
    std::vector<Expr> planes = split(x);
    for (Expr& plane : planes) plane = tile_counts(index_of(plane), bins, x.size(), mask);
    return merge(planes);
}

/// In each row, the sum of the counts before each place; so it is one wider.
Expr totals_before(const Expr& counts, Depth depth = Depth::s32) {
    const Expr table = integral(counts, depth);
    const int width = table.size().width;
    const int rows = counts.size().height;
    return crop(table, {0, 1, width, rows}) - crop(table, {0, 0, width, rows});
}

/// Likewise, with the place's own.
Expr running_totals(const Expr& counts, Depth depth = Depth::s32) {
    return crop(totals_before(counts, depth), {1, 0, counts.size().width, counts.size().height});
}

/// Beyond its ends a row repeats them.
Expr entry_at(const Expr& row, const Expr& index, const Expr& which_row = 0) {
    return sample(row, index, which_row, {Interpolation::nearest, Border::replicate});
}

/// For few values it is quicker to count each, and then to gather those counts into the bins.
Expr gathered_counts(std::string_view name, const Expr& x, const Expr& levels, const Expr& mask) {
    const Expr first_values =
        clip(0 - floor(lowest_of(x.depth()) - convert(levels, Depth::f64)), 0, values_of(x.depth()));
    const Expr below = entry_at(totals_before(value_counts(name, x, mask)), first_values);
    const int bins = levels.size().width - 1;
    return max(crop(below, {1, 0, bins, 1}) - crop(below, {0, 0, bins, 1}), 0);
}

void check_bins(std::string_view name, std::int64_t bins) {
    if (bins < 1 || bins > max_bins) fail(name, "there must be 1 to ", max_bins, " bins, not ", bins);
}

void check_unsigned_plane(std::string_view name, const Expr& x) {
    check_searchable(name, x);
    if (!detail::is_unsigned(x.depth())) fail(name, "the image must be 8UC1 or 16UC1, not ", x.type());
}

/// For each tile of a 16U image, a row that maps its values, as ir::TileTables has it for bytes.
Expr wide_tile_tables(const Expr& x, Size tile, int limit) {
    const int bins = values_of(x.depth());
    const Expr counts = tile_counts(x, bins, tile);
    const auto area = static_cast<double>(tile.area());
    const Expr clipped =
        ir::make_image(Op::scan_rows, counts.size(), Depth::s32, {counts}, {}, ir::Payload::of(limit));

    // Each bin gets an equal share of what was cut off. Of the rest, every so many bins get one.
    const Expr excess = subtract(area, crop(clipped, {bins - 1, 0, 1, counts.size().height}), Depth::f64);
    const Expr share = floor(excess / bins);
    const Expr rest = excess - share * bins;
    const Expr spread =
        pad(merge({share, rest, floor(bins / max(rest, 1))}), {.right = bins - 1}, Border::replicate);
    const Expr bin = coordinates(counts.size(), Depth::f64).x;
    const Expr given =
        channel(spread, 0) * (bin + 1) + min(floor(bin / channel(spread, 2)) + 1, channel(spread, 1));
    const float scale = static_cast<float>(bins - 1) / static_cast<float>(area);
    return convert(add(clipped, given, Depth::f32), x.depth(), scale);
}

}  // namespace

Expr ops::value_counts(std::string_view operation, const Expr& x, const Expr& mask) {
    check_countable(operation, x);
    if (x.depth() == Depth::u8) {
        if (x.size().empty() || is_part(x)) return convert(histogram(x, mask), Depth::s32);
        return ir::make_image(Op::histogram, {values_of(Depth::u8), 1}, {Depth::s32, x.channels()},
                              {x, mask});
    }
    const Depth index = size_of(x.depth()) == 1 ? Depth::u8 : Depth::u16;
    return channel_counts(x, values_of(x.depth()), mask, [&](const Expr& plane) {
        return plane.depth() == index ? plane : ir::pixelwise(Op::unsign, index, {plane});
    });
}

Expr ops::wide_otsu_level(const Expr& x, const Expr& mask) {
    if (!is_part(x)) check_countable("otsu_level", x);
    const Expr counts = histogram(x, mask);
    const Expr running =
        running_totals(merge({counts, counts * coordinates(counts.size(), Depth::f64).x}), Depth::f64);
    const Expr whole = as_scalar(crop(running, {counts.size().width - 1, 0, 1, 1}));
    const Expr below = channel(running, 0);
    const Expr above = channel(whole, 0) - below;
    const Expr gap = (channel(whole, 1) - channel(running, 1)) / above - channel(running, 1) / below;
    // A level with nothing on one side has a score of NaN.
    return convert(max(channel(min_max(below * above * gap * gap).max_location, 0), 0), Depth::f64);
}

Expr ops::wide_lookup(const Expr& x, const Expr& table) {
    std::vector<Expr> planes = split(x);
    const bool has_one_each = x.channels() > 1 && table.channels() > 1;
    for (int c = 0; c < x.channels(); ++c) {
        const Expr value = convert(planes[c], Depth::f32);
        const Expr index =
            x.depth() == Depth::u16 ? value : select(value < 0, value + values_of(x.depth()), value);
        const Expr own = has_one_each ? channel(table, c) : table;
        planes[c] = table.size().height == 1 ? entry_at(own, index) : entry_at(own, 0, index);
    }
    return merge(planes);
}

Expr histogram_even(const Expr& x, int bins, double low, double high, const Expr& mask) {
    constexpr std::string_view name = "histogram_even";
    check_countable(name, x);
    check_mask(name, x, mask);
    check_bins(name, bins);
    if (!(low < high) || !std::isfinite((high - low) * bins))
        fail(name, "the range from ", low, " to ", high, " is empty or not finite");
    if (has_few_values(x.depth()))
        return gathered_counts(name, x, coordinates({bins + 1, 1}, Depth::f64).x * (high - low) / bins + low,
                               mask);
    return channel_counts(x, bins, mask, [&](const Expr& plane) {
        const Expr bin = floor((convert(plane, Depth::f64) - low) * bins / (high - low));
        return select((plane >= low) & (plane < high), min(convert(bin, Depth::s32), bins - 1), -1);
    });
}

Expr histogram_between(const Expr& x, const Expr& levels, const Expr& mask) {
    constexpr std::string_view name = "histogram_between";
    check_countable(name, x);
    check_mask(name, x, mask);
    check_plane(name, levels);
    if (std::min(levels.size().width, levels.size().height) != 1)
        fail(name, "the levels must be one row or one column, not ", levels.size());
    check_bins(name, levels.size().area() - 1);
    const Expr row = levels.size().height == 1 ? levels : transpose(levels);
    if (has_few_values(x.depth())) return gathered_counts(name, x, row, mask);
    const int bins = row.size().width - 1;
    return channel_counts(x, bins, mask, [&](const Expr& plane) {
        // A binary search for the last level that is not above the pixel. Past the end there is no bin.
        Expr bin = fill(x.size(), Depth::s32, -1);
        for (unsigned step = std::bit_floor(bins + 1U); step > 0; step /= 2) {
            const Expr next = bin + step;
            bin = select(entry_at(row, next) <= plane, next, bin);
        }
        return bin;
    });
}

Expr percentile(const Expr& x, double percent, const Expr& mask) {
    constexpr std::string_view name = "percentile";
    check_mask(name, x, mask);
    if (!is_part(x)) check_countable(name, x);
    check_within(name, "percentage", percent, 0, 100);
    if (x.size().empty()) return for_each_item(name, number(0, Depth::f64), {x, mask});
    const Depth depth = x.depth();
    ir::Quantile quantile{percent / 100, detail::is_unsigned(depth) ? 0 : 1ULL << (8 * size_of(depth) - 1),
                          0};
    if (is_float(depth))
        detail::write_element(&quantile.infinity, 0, depth, std::numeric_limits<double>::infinity());
    const std::array<ir::ResultShape, 2> shapes{{{{1, 1}, {depth, 2}}, {{1, 1}, Depth::f64}}};
    const std::vector<Expr> operands = mask.defined() ? std::vector{x, mask} : std::vector{x};
    const std::vector<Expr> found =
        ir::primitive(Op::select_ranks, operands, shapes, {}, ir::Payload::of(quantile));
    const Expr lower = convert(channel(found[0], 0), Depth::f64);
    const Expr upper = convert(channel(found[0], 1), Depth::f64);
    const Expr& weight = found[1];
    // From the nearer end, so that neither is overshot. Infinite ends have no difference.
    const Expr between =
        select(weight < 0.5, lower + (upper - lower) * weight, upper - (upper - lower) * (1 - weight));
    const Expr is_finite = abs(upper - lower) < std::numeric_limits<double>::infinity();
    return as_scalar(
        select(lower == upper, lower, select(is_finite, between, lower * (1 - weight) + upper * weight)));
}

Expr equalize(const Expr& x) {
    check_unsigned_plane("equalize", x);
    // The steps below take four more launches, which would be most of the time.
    if (x.depth() == Depth::u8 && !x.size().empty() && !is_part(x))
        return lookup(x, ir::make_image(Op::equalizing_table, {values_of(Depth::u8), 1}, Depth::u8, {x}));
    const Expr running = running_totals(value_counts("equalize", x, {}));
    const Expr lowest = min_max(running, running != 0).min;
    const Expr others = area_of(x) - lowest;
    // OpenCV's table for bytes is in 32F.
    const Depth work = x.depth() == Depth::u8 ? Depth::f32 : Depth::f64;
    const Expr scale = divide(number(values_of(x.depth()) - 1, work), convert(others, work), work);
    const Expr spread = convert(subtract(running, lowest, work), work) * scale;
    return lookup(x, convert(select(others == 0, coordinates(running.size(), work).x, spread), x.depth()));
}

Expr clahe(const Expr& x, double clip_limit, Size tiles) {
    constexpr std::string_view name = "clahe";
    check_unsigned_plane(name, x);
    if (std::min(tiles.width, tiles.height) < 1 || std::max(tiles.width, tiles.height) > max_tiles)
        fail(name, "there must be 1 to ", max_tiles, " tiles each way, not ", tiles);
    if (std::isnan(clip_limit)) fail(name, "the limit is NaN");
    detail::check_shape(name, values_of(x.depth()), tiles.area(), Depth::s32);
    const auto [width, height] = x.size();
    if (x.size().empty()) return x;
    // Unless the grid divides both sides, OpenCV pads both.
    const int more = width % tiles.width == 0 && height % tiles.height == 0 ? 0 : 1;
    const Size tile{width / tiles.width + more, height / tiles.height + more};
    const Expr padded =
        pad(x, {.bottom = tile.height * tiles.height - height, .right = tile.width * tiles.width - width},
            Border::reflect_101);
    check_countable(name, padded);
    const int bins = values_of(x.depth());
    const auto area = static_cast<double>(tile.area());
    const auto limit =
        static_cast<int>(clip_limit > 0 ? std::clamp(std::floor(clip_limit * area / bins), 1.0, area) : area);

    // A pixel lies among the middles of four tiles, of which the top left one may be outside.
    const Cartesian pixel = coordinates(x.size());
    const Expr across = pixel.x * (1.0F / static_cast<float>(tile.width)) - 0.5;
    const Expr down = pixel.y * (1.0F / static_cast<float>(tile.height)) - 0.5;
    const Expr left = floor(across);
    const Expr top = floor(down);
    Expr four;
    if (x.depth() == Depth::u8) {
        // Small tables are stored side by side, so that a pixel reads one word.
        const int columns = tiles.width + 1;
        const ir::TileTables how{tile.width, tile.height, tiles.width, tiles.height, limit};
        const Expr tables = ir::make_image(Op::tile_tables, {bins, columns * (tiles.height + 1)},
                                           {Depth::u8, 4}, {padded}, {}, ir::Payload::of(how));
        four = entry_at(tables, x, scale_add(top, columns, left + (columns + 1)));
    } else {
        const Expr tables = wide_tile_tables(padded, tile, limit);
        const auto of_tile = [&](int dx, int dy) {
            return entry_at(tables, x,
                            scale_add(clip(top + dy, 0, tiles.height - 1), tiles.width,
                                      clip(left + dx, 0, tiles.width - 1)));
        };
        four = merge({of_tile(0, 0), of_tile(1, 0), of_tile(0, 1), of_tile(1, 1)});
    }
    const auto blend = [](const Expr& a, const Expr& b, const Expr& weight) {
        return scale_add(subtract(b, a, Depth::f32), weight, a, Depth::f32);
    };
    return convert(blend(blend(channel(four, 0), channel(four, 1), across - left),
                         blend(channel(four, 2), channel(four, 3), across - left), down - top),
                   x.depth());
}

Expr adaptive_threshold(const Expr& x, int side, double offset, bool gaussian) {
    constexpr std::string_view name = "adaptive_threshold";
    check_image(name, x);
    if (side < 1 || side % 2 == 0) fail(name, "the side must be odd and positive, not ", side);
    const FilterOptions options{.border = Border::replicate};
    const Expr mean =
        gaussian ? gaussian_blur(x, {side, side}, 0, 0, options) : box_blur(x, {side, side}, options);
    // Bytes stay bytes, as a difference that stops at 0 still falls on the same side.
    if (x.depth() == Depth::u8) return offset > 0 ? mean - x < offset : x - mean > -offset;
    return subtract(x, mean, size_of(x.depth()) == 1 ? Depth::s16 : working_depth({x}, x.depth())) > -offset;
}

}  // namespace pixfuse
