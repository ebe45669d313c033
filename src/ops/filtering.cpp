#include "ops/filtering.hpp"

#include <cfloat>

#include "core/geometry.hpp"
#include "core/number.hpp"
#include "ir/byte_weights.hpp"
#include "ir/shared/boxes.hpp"

namespace pixfuse::ops {
namespace {

const ir::Node& before_widening(const ir::Node& node) {
    return ir::widens(node) ? *node.in[0] : node;
}

/// No value is greater in size, and all are whole. Infinite unless they are narrow integers, or products of
/// two.
double whole_bound(const ir::Node& node) {
    const auto of_factor = [](const ir::Node& factor) {
        const Depth depth = before_widening(factor).type.depth;
        return is_float(depth) ? HUGE_VAL : std::exp2(8.0 * static_cast<double>(size_of(depth)));
    };
    return node.op == Op::multiply ? of_factor(*node.in[0]) * of_factor(*node.in[1]) : of_factor(node);
}

bool has_exact_box(const ir::Node& pixels, Size taps) {
    // A running sum may hold the rows of a swath besides those of the window.
    const auto most_terms = static_cast<double>(std::max<std::int64_t>(taps.area(), taps.height + 64));
    return most_terms * whole_bound(pixels) <= 0x1p24;
}

ir::TapPattern symmetry_of(Weights taps) {
    return std::equal(taps.begin(), taps.end(), taps.rbegin()) ? ir::TapPattern::symmetric
                                                               : ir::TapPattern::any;
}

ir::TapPattern pattern_of(Weights taps, bool of_integers) {
    using enum ir::TapPattern;
    if (std::ranges::count(taps, 1.0) == std::ssize(taps)) return ones;
    if (of_integers && std::ranges::equal(taps, std::array{1.0, 2.0, 1.0})) return smoothing;
    return of_integers && std::ranges::equal(taps, std::array{-1.0, 0.0, 1.0}) ? difference : any;
}

Size size_of_taps(Weights across, Weights down) {
    return {static_cast<int>(across.size()), static_cast<int>(down.size())};
}

/// Markstein's correction of a product, which takes a GPU a third as long as a division. For a whole number
/// below 2^22 it is correctly rounded, but for ties among subnormals.
Expr divided_by_count(const Expr& sum, double count, bool is_finite) {
    const Depth depth = sum.depth();
    if (count >= 0x1p22) return apply(Op::divide, {sum, number(count, depth)});
    const Expr inverse = number(1 / count, depth);
    const Expr guess = apply(Op::multiply, {sum, inverse});
    Expr rest = apply(Op::fma, {guess, number(-count, depth), sum});
    // That of an infinity is NaN, which loses to any number.
    if (!is_finite) rest = apply(Op::min, {rest, number(depth == Depth::f32 ? FLT_MAX : DBL_MAX, depth)});
    return apply(Op::fma, {rest, inverse, guess});
}

}  // namespace

void check_taps(std::string_view name, std::int64_t count) {
    if (count < 1 || count > max_taps)
        fail(name, "a filter has 1 to ", max_taps, " taps along an axis, not ", count);
}

Expr Filtering::tile_node(const Expr& pixels, Weights across, Weights down, int left, int top,
                          bool guarded) const {
    const bool of_integers = !is_float(x.depth()) && !guarded;
    std::array patterns{pattern_of(across, of_integers), pattern_of(down, of_integers)};
    const bool are_known = std::ranges::all_of(patterns, ir::has_known_weights);
    if (!are_known) patterns = {symmetry_of(across), symmetry_of(down)};
    const bool is_box = std::ranges::count(patterns, ir::TapPattern::ones) == 2;
    const bool counts = is_box && has_exact_box(ir::node_of(pixels), size_of_taps(across, down));
    const auto are_modest = [](Weights taps) {
        return std::ranges::all_of(taps, [](double tap) {
            return tap == 0 || (std::abs(tap) >= 0x1p-40 && std::abs(tap) <= 0x1p20);
        });
    };
    // Bytes that the caller has converted are likely to be needed as floats anyway.
    const bool has_bytes = work == Depth::f32 && x.depth() == Depth::u8;
    const ir::FilterForm form{guarded, counts,
                              has_bytes && !guarded && !are_known &&
                                  x.channels() <= ir::max_narrow_channels && are_modest(across) &&
                                  are_modest(down),
                              patterns[0], patterns[1]};
    const ir::Frame frame = frame_of({size_of_taps(across, down), left, top}, outside);
    std::array<double, 2 * ir::Frame::max_side + 2> weights{};
    double* const gains = std::ranges::copy(down, std::ranges::copy(across, weights.data()).out).out;
    for (std::size_t tap = 0; form.weighs_bytes && tap < across.size() + down.size(); ++tap)
        weights[tap] *= tap < across.size() ? ir::byte_gain_across : ir::byte_gain_down;
    if (guarded) std::ranges::copy(std::array{gain_of(across), gain_of(down)}, gains);
    return ir::make_image(Op::filter, x.size(), pixels.type(),
                          {pixels, ir::weight_chain(Weights(weights).first(form.weights(frame)), work)},
                          {form, frame});
}

Expr Filtering::sum_by_tiles(Cells cells, Weights across, Weights down, bool guarded) const {
    const auto [taps, left, top] = cells;
    const Expr pixels = ir::convert(x, work);
    if (x.channels() <= ir::max_narrow_channels) return tile_node(pixels, across, down, left, top, guarded);
    // So many channels don't fit a tile. A pass for each axis has the same sums.
    constexpr std::array identity{1.0};
    return tile_node(tile_node(pixels, identity, down, 0, top, guarded), across, identity, left, 0, guarded);
}

Expr Filtering::sum_by_windows(Cells cells, Weights across, Weights down, bool guarded) const {
    const auto [taps, left, top] = cells;
    const Expr columns =
        weigh_cells(stored_image(), {{1, taps.height}, 0, top}, down, outside, work, guarded);
    Surroundings beside = outside;
    if (beside.value.defined())
        beside.value = apply(Op::multiply, {outside_value(outside, work), number(gain_of(down), work)});
    return weigh_cells(columns, {{taps.width, 1}, left, 0}, across, beside, work, guarded);
}

/// Whether a GPU's warps would hold so few rows that they read each many times, which costs more than fusing
/// saves.
bool Filtering::crowds_a_tile(Size taps) const {
    const ir::Node& source = before_widening(ir::node_of(x));
    const std::size_t pixel_bytes = size_of(work == Depth::f64 ? Type(work, x.channels()) : source.type);
    // Other work before it would have to be stored.
    const std::size_t most_bytes = source.op == Op::load ? 440 : 1000;
    return (x.channels() > 1 || work == Depth::f64) &&
           (taps.width + taps.height) * pixel_bytes > most_bytes && !ir::planar_image(source);
}

bool Filtering::fits_a_ring(Weights across, Weights down, bool guarded) const {
    const auto is_zero = [&](double weight) { return detail::round_to(work, weight) == 0; };
    const bool skips_taps = (guarded || is_float(x.depth())) &&
                            (std::ranges::any_of(across, is_zero) || std::ranges::any_of(down, is_zero));
    return !skips_taps && !outside.value.defined() && std::ssize(down) <= ir::SumRing::most_taps_down &&
           (ir::WideWeights::first_across + across.size() + down.size()) * size_of(work) <=
               ir::WideWeights::most_bytes &&
           ir::SumRing(static_cast<int>(across.size()), x.channels(), static_cast<int>(size_of(work)))
               .is_worthwhile();
}

Expr Filtering::wide_filter(Cells cells, Weights across, Weights down, bool guarded, Ending ending) const {
    std::vector chain{ending.scale, ending.count, gain_of(across), gain_of(down)};
    chain.insert(chain.end(), across.begin(), across.end());
    chain.insert(chain.end(), down.begin(), down.end());
    const Expr source = ir::widens(ir::node_of(x)) ? ir::operand_of(x, 0) : x;
    return ir::make_image(
        Op::wide_filter, x.size(), {ending.depth, x.channels()}, {source, padded_chain(chain, work)},
        ir::WideFilterForm{guarded, work == Depth::f64}, ir::Payload::of(grid_of(cells, outside)));
}

Expr Filtering::separable(Weights across, Weights down, Ending ending) const {
    const Cells cells = cells_of(size_of_taps(across, down));
    const bool is_tiled = fits_a_tile(cells);
    // In a tile a guard would be most of a blur's work, and positive taps neither cancel nor hide a pixel.
    const bool guarded = (needs_guard(across) || needs_guard(down)) &&
                         (!is_tiled || std::min(std::ranges::min(across), std::ranges::min(down)) <= 0);
    const auto fused = [&] {
        return ended(is_tiled ? sum_by_tiles(cells, across, down, guarded)
                              : sum_by_windows(cells, across, down, guarded),
                     ending);
    };
    if ((is_tiled && !crowds_a_tile(cells.size)) || !fits_a_ring(across, down, guarded)) return fused();
    const Expr alone = wide_filter(cells, across, down, guarded, ending);
    return is_tiled ? by_device(alone, fused()) : alone;
}

/// A tile's sums of bytes slide, but those of 16 bits would not be exact. So they cost as much as a blur's.
bool Filtering::is_wide_box(Cells cells) const {
    constexpr int most_added_taps = 50;
    const auto bytes = static_cast<int>(size_of(x.depth()));
    const auto [width, height] = cells.size;
    const bool is_slow = !fits_a_tile(cells) || (bytes > 1 && width + height > most_added_taps);
    return is_slow && bytes <= 2 && !is_float(x.depth()) && !outside.value.defined() &&
           x.channels() <= ir::max_box_channels && width <= ir::max_box_width &&
           cells.size.area() <= ir::max_box_area(bytes);
}

Expr Filtering::wide_box(Cells cells, Depth depth, double scale) const {
    return ir::make_image(Op::wide_box, x.size(), {depth, x.channels()},
                          {x, ir::weight_chain(std::array{scale}, Depth::f32)}, {},
                          ir::Payload::of(grid_of(cells, outside)));
}

Expr Filtering::box(Cells cells, Ending ending) const {
    if (is_wide_box(cells))
        return ending.depth == x.depth() ? wide_box(cells, ending.depth, ending.scale)
                                         : ended(wide_box(cells, work, 1), ending);
    const AxisWeights across(name, cells.size.width, 1);
    const AxisWeights down(name, cells.size.height, 1);
    // Exact sums slide, and so crowd no tile.
    if (fits_a_tile(cells) && has_exact_box(ir::node_of(x), cells.size))
        return ended(sum_by_tiles(cells, across.taps(), down.taps(), false), ending);
    if (fits_a_tile(cells)) return separable(across.taps(), down.taps(), ending);
    return ended(fold_rectangle(Op::window_sum, stored_image(), cells, outside, work), ending);
}

Expr Filtering::ended(const Expr& sum, Ending ending) const {
    if (ending.count == 0)
        return ir::convert(ending.scale == 1 ? sum : apply(Op::multiply, {sum, number(ending.scale, work)}),
                           ending.depth);
    const bool is_finite = std::isfinite(whole_bound(ir::node_of(x))) && !outside.value.defined();
    return ir::convert(divided_by_count(sum, ending.count, is_finite), ending.depth);
}

Expr Filtering::kernel_sum(const Matrix& kernel) const {
    return weigh_cells(stored_image(), cells_of(kernel.size()), kernel.values(), outside, work,
                       needs_guard(kernel.values()));
}

}  // namespace pixfuse::ops
