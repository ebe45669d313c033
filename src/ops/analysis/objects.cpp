#include <pixfuse/channels.hpp>
#include <pixfuse/objects.hpp>
#include <pixfuse/reductions.hpp>
#include <pixfuse/warping.hpp>

#include "ops/analysis/lists.hpp"

namespace pixfuse {

using namespace ops;

Components connected_components(const Expr& x, int connectivity) {
    constexpr std::string_view name = "connected_components";
    check_searchable(name, x);
    if (connectivity != 4 && connectivity != 8)
        fail(name, "the connectivity must be 4 or 8, not ", connectivity);
    if (x.size().empty()) return {ir::convert(x, Depth::s32), nothing_found(x, 1, Depth::s32).count};
    const std::array<ir::ResultShape, 2> shapes{{{x.size(), Depth::s32}, {{1, 1}, Depth::s32}}};
    const auto results =
        ir::primitive(Op::label, std::array{as_mask(x)}, shapes, {}, ir::Payload::of(connectivity));
    return {results[0], as_scalar(results[1])};
}

Regions measure_regions(const Expr& labels, int capacity) {
    constexpr std::string_view name = "measure_regions";
    check_searchable(name, labels);
    check_capacity(name, capacity);
    if (is_float(labels.depth())) fail(name, "labels must be integers, not ", labels.depth());
    const Size size{1, capacity};
    const std::array<ir::ResultShape, 3> shapes{
        {{size, Depth::s32}, {size, {Depth::s32, 4}}, {size, {Depth::f64, 2}}}};
    const Expr stored = labels.size().empty() ? ir::with_items(fill({1, 1}, Depth::s32, 0), labels.items())
                                              : ir::convert(labels, Depth::s32);
    const auto results = ir::primitive(Op::measure_labels, std::array{stored}, shapes);
    return {results[0], results[1], results[2]};
}

Expr moments(const Expr& x, int order) {
    check_plane("moments", x);
    if (order < 1 || order > 3) fail("moments", "the order must be 1, 2 or 3, not ", order);
    const Cartesian pixel = coordinates(x.size(), Depth::f64);
    std::vector<Expr> terms{convert(x, Depth::f64)};
    std::vector<Expr> sums{sum(terms[0])};
    for (int degree = 1; degree <= order; ++degree) {
        terms.push_back(terms.back() * pixel.y);
        for (int q = 0; q < degree; ++q) terms[q] *= pixel.x;
        for (const Expr& term : terms) sums.push_back(sum(term));
    }
    return merge(sums);
}

}  // namespace pixfuse
