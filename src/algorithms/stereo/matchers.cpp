#include <pixfuse/channels.hpp>
#include <pixfuse/filters.hpp>
#include <pixfuse/stereo.hpp>
#include <pixfuse/warping.hpp>

#include <algorithm>
#include <limits>

#include "ir/shared/stereo.hpp"
#include "ops/analysis/lists.hpp"

namespace pixfuse {
namespace {

using namespace ops;

constexpr double no_match = std::numeric_limits<double>::quiet_NaN();
static_assert(max_disparities <= 1 << ir::disparity_bits);

void check_views(std::string_view name, const Expr& left, const Expr& right, int disparities, int multiple) {
    check_searchable(name, left);
    check_searchable(name, right);
    if (left.size() != right.size() || left.type() != right.type())
        fail(name, "the views differ: ", left.size(), " of ", left.type(), ", and ", right.size(), " of ",
             right.type());
    if (disparities < multiple || disparities > max_disparities || disparities % multiple != 0)
        fail(name, "the number of disparities must be a multiple of ", multiple, " up to ", max_disparities,
             ", not ", disparities);
}

void check_odd_side(std::string_view name, std::string_view setting, int side, int greatest) {
    if (side < 3 || side > greatest || side % 2 == 0)
        fail(name, "the ", setting, " must be odd, from 3 to ", greatest, ", not ", side);
}

Expr slope_along_rows(const Expr& view) {
    return sobel(view, 1, 0, 3, 1, {.depth = Depth::f32, .border = Border::replicate});
}

Expr prefiltered(const Expr& view, const BlockMatchOptions& options) {
    if (options.prefilter == Prefilter::none) return view;
    const int side = options.prefilter_side;
    const int limit = options.prefilter_limit;
    const Expr response =
        options.prefilter == Prefilter::sobel
            ? slope_along_rows(view)
            : 4 * (convert(view, Depth::f32) -
                   box_blur(view, {side, side}, {.depth = Depth::f32, .border = Border::replicate}));
    return convert(clip(response, -limit, limit) + limit, Depth::u8);
}

/// Zabih and Woodfill's census: the pixel against its neighbours in 7x5, without the corners. A code is four
/// bytes, as a vector holds the most of those. Noise alone would set the bits of a faint surface, so in 8U
/// two of three neighbours must be clearly brighter or darker.
Expr census_of(const Expr& view) {
    const Expr padded = through_memory(pad(view, {2, 2, 3, 3}, Border::replicate));
    const auto cell = [&](int dx, int dy) {
        return by_device(neighbour(view, dx, dy, Border::replicate),
                         crop(padded, {3 + dx, 2 + dy, view.size().width, view.size().height}));
    };
    constexpr int above_noise = 6;
    const bool has_margins = view.depth() == Depth::u8;
    const Expr brighter = has_margins ? view + above_noise : view;
    const Expr darker = has_margins ? view - above_noise : view;
    std::array<Expr, 4> bytes;
    int bit = 0;
    for (int index = 0; index < 7 * 5; ++index) {
        const int dx = index % 7 - 3;
        const int dy = index / 7 - 2;
        const int steps = std::abs(dx) + std::abs(dy);
        if (steps == 0 || steps == 5) continue;
        const Expr is_set =
            bit % 3 == 2 ? cell(dx, dy) < darker : cell(dx, dy) > (bit % 3 == 0 ? view : brighter);
        const Expr own = is_set & (1 << bit % 8);
        bytes[bit / 8] = bit % 8 == 0 ? own : bytes[bit / 8] | own;
        ++bit;
    }
    return merge({bytes[0], bytes[1], bytes[2], bytes[3]});
}

}  // namespace

Expr block_disparity(const Expr& left, const Expr& right, const BlockMatchOptions& options) {
    constexpr std::string_view name = "block_disparity";
    check_views(name, left, right, options.disparities, 8);
    if (left.depth() != Depth::u8) fail(name, "the views must be 8U, not ", left.type());
    check_odd_side(name, "block's side", options.block, 101);
    detail::check_enum(name, "prefilter", options.prefilter, Prefilter::contrast);
    if (options.prefilter == Prefilter::contrast)
        check_odd_side(name, "prefilter's side", options.prefilter_side, max_window_side);
    if (options.prefilter != Prefilter::none)
        check_within(name, "prefilter's limit", options.prefilter_limit, 1, 127);
    check_within(name, "least texture", options.least_texture, 0, 1e6);
    check_within(name, "uniqueness", options.uniqueness, 0, 1e6);
    if (left.size().empty())
        return for_each_item(name, fill(left.size(), Depth::f32, no_match), {left, right});

    const std::array views{prefiltered(left, options), prefiltered(right, options)};
    const std::array<ir::ResultShape, 1> shape{{{left.size(), Depth::s16}}};
    const ir::BlockSearch search{options.disparities, options.block / 2, options.uniqueness};
    const Expr found = ir::primitive(Op::match_blocks, views, shape, {}, ir::Payload::of(search))[0];
    Expr is_match = found != ir::no_disparity;
    if (options.least_texture > 0) {
        const Size block{options.block, options.block};
        is_match &= box_sum(abs(slope_along_rows(views[0])), block) >=
                    options.least_texture * static_cast<double>(block.area());
    }
    return select(is_match, convert(found, Depth::f32), no_match);
}

Expr semi_global_disparity(const Expr& left, const Expr& right, const SemiGlobalOptions& options) {
    constexpr std::string_view name = "semi_global_disparity";
    check_views(name, left, right, options.disparities, 32);
    // A 32F holds sixteenths up to 2^20, and 16 bits hold the sum of eight paths.
    check_within(name, "first disparity", options.first_disparity, -(1 << 19), 1 << 19);
    check_within(name, "jump penalty", options.jump_penalty, 0, 8000);
    check_within(name, "step penalty", options.step_penalty, 0, 8000);
    check_within(name, "uniqueness", options.uniqueness, 0, 100);
    const Size size = left.size();
    if (size.empty()) return for_each_item(name, fill(size, Depth::f32, no_match), {left, right});

    const ir::PathSearch search{options.first_disparity, options.disparities, options.step_penalty,
                                options.jump_penalty,    options.uniqueness,  options.diagonals ? 8 : 4};
    const std::array<ir::ResultShape, 2> shapes{{{size, Depth::s16}, {size, Depth::s32}}};
    const std::vector<Expr> views = ir::primitive(
        Op::match_paths, std::array{census_of(left), census_of(right)}, shapes, {}, ir::Payload::of(search));
    // In the median, no disparity counts as the highest.
    const Expr sixteenths = median_blur(select(views[0] == ir::no_disparity, INT16_MAX, views[0]), 3);
    const Expr of_right = median_blur(convert(views[1] & ((1 << ir::disparity_bits) - 1), Depth::s16), 3);
    const Expr own = convert(sixteenths, Depth::f32) * (1.0 / 16);
    const auto [x, y] = coordinates(size);
    const Expr there = x - floor(own);
    const Expr answer = sample(of_right, there, y, {Interpolation::nearest});
    const Expr agrees = (there < 0) | (absdiff(answer, floor(own), Depth::f32) <= 1);
    const Expr is_in_view =
        (there >= options.first_disparity) & (there < size.width + options.first_disparity);
    return select((sixteenths != INT16_MAX) & agrees & is_in_view, own + options.first_disparity, no_match);
}

}  // namespace pixfuse
