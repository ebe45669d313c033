#include "ops/features/fast.hpp"

#include <pixfuse/channels.hpp>
#include <pixfuse/morphology.hpp>

#include <algorithm>

#include "ir/shared/features.hpp"
#include "ops/windows.hpp"

// Rosten and Drummond, "Machine learning for high-speed corner detection", 2006. A pixel gets its score
// from minima and maxima of bytes, and not from a decision tree.
namespace pixfuse {
namespace {

using namespace ops;

using ir::FastCircle;
using Circle = std::array<Expr, FastCircle::pixels>;

/// With min as `within` and max as `among`: the highest value that all 9 pixels of some arc reach.
Expr best_arc(const Circle& circle, Op within, Op among) {
    // Runs of 2, 4 and then 8 from each odd pixel. Two arcs share each run of 8.
    std::array<Expr, 8> runs;
    for (int i = 0; i < 8; ++i) runs[i] = apply(within, {circle[2 * i + 1], circle[(2 * i + 2) % 16]});
    for (const int step : {1, 2}) {
        const std::array halves = runs;
        for (int i = 0; i < 8; ++i) runs[i] = apply(within, {halves[i], halves[(i + step) % 8]});
    }
    Expr best;
    for (std::size_t i = 0; i < 8; ++i) {
        const Expr arc = apply(within, {runs[i], apply(among, {circle[2 * i], circle[(2 * i + 9) % 16]})});
        best = best.defined() ? apply(among, {best, arc}) : arc;
    }
    return best;
}

/// 1 more than each pixel's score, or 0.
Expr corner_strength(const Expr& x) {
    Circle circle;
    for (int i = 0; i < FastCircle::pixels; ++i)
        circle[i] = neighbour(x, FastCircle::dx(i), FastCircle::dy(i), Border::replicate);
    return max(best_arc(circle, Op::min, Op::max) - x, x - best_arc(circle, Op::max, Op::min));
}

/// 0 within `margin` of the edge.
Expr without_rim(const Expr& x, int margin) {
    const auto [width, height] = x.size();
    return pad(crop(x, {margin, margin, width - 2 * margin, height - 2 * margin}),
               {margin, margin, margin, margin});
}

/// It is 0 where the circle leaves the image, and may be where it is not above the threshold.
Expr stored_strength(const Expr& x, int threshold) {
    constexpr int radius = FastCircle::radius;
    // A CPU would pass each of the hundred minima and maxima through its cache.
    const Expr in_one_loop =
        fold_square(Op::arc_contrast, x, 2 * radius + 1, Border::replicate, Depth::u8,
                    ir::weight_chain(std::array<double, 1>{1.0 * threshold}, Depth::s32));
    return through_memory(by_device(without_rim(through_memory(corner_strength(x)), radius),
                                    in_one_loop & without_rim(fill(x.size(), Depth::u8, 255), radius)));
}

}  // namespace

void ops::check_grey_bytes(std::string_view operation, const Expr& x, const Expr& mask) {
    check_searchable(operation, x);
    if (x.depth() != Depth::u8) fail(operation, "the image must be 8UC1, not ", x.type());
    check_mask(operation, x, mask);
}

ops::FastCorners ops::listed_fast_corners(std::string_view operation, const Expr& x, int threshold,
                                          int capacity, bool peaks_only, const Expr& mask, int margin) {
    check_within(operation, "threshold", threshold, 0, 255);
    check_capacity(operation, capacity);
    margin = std::max(margin, FastCircle::radius);
    if (std::min(x.size().width, x.size().height) <= 2 * margin)
        return {nothing_found(x, capacity, {Depth::s32, 2}), fill({1, capacity}, Depth::u8, 0)};
    const Expr strength = stored_strength(through_memory(x), threshold);
    Expr is_corner = strength > threshold;
    // What is no corner has the score 0, which a corner of the score 0 does not beat.
    if (peaks_only) is_corner &= strength > max(dilate(strength, {{1, 1, 1}, {1, 0, 1}, {1, 1, 1}}), 1);
    if (mask.defined()) is_corner &= mask;
    if (margin > FastCircle::radius) is_corner &= without_rim(fill(x.size(), Depth::u8, 255), margin);
    const Found spots = ranked(operation, strength, is_corner, capacity, 0);
    return {spots, values_at(strength, spots.entries) - 1};
}

Found fast_corners(const Expr& x, int threshold, int capacity, bool peaks_only, const Expr& mask) {
    constexpr std::string_view name = "fast_corners";
    check_grey_bytes(name, x, mask);
    const auto [spots, scores] = listed_fast_corners(name, x, threshold, capacity, peaks_only, mask, 0);
    return {where_listed(spots.entries, merge({spots.entries, convert(scores, Depth::s32)})), spots.count};
}

}  // namespace pixfuse
