#include "ops/analysis/lists.hpp"

#include <pixfuse/channels.hpp>
#include <pixfuse/warping.hpp>

#include <algorithm>
#include <numbers>

#include "ir/shared/lists.hpp"

namespace pixfuse {
namespace ops {

void check_countable(std::string_view operation, const Expr& x) {
    check_image(operation, x);
    if (x.size().area() * x.channels() > INT32_MAX)
        fail(operation, "the image must have fewer than 2^31 elements, not ", x.size(), " of ", x.type());
}

void check_searchable(std::string_view operation, const Expr& x) {
    check_plane(operation, x);
    check_countable(operation, x);
}

void check_capacity(std::string_view operation, int capacity) {
    if (capacity < 1 || capacity > max_extent)
        fail(operation, "the capacity must be 1 to ", max_extent, ", not ", capacity);
}

Expr as_mask(const Expr& x) {
    return x.depth() == Depth::u8 ? x : x != 0;
}

Found listed(Op op, std::initializer_list<Expr> operands, int capacity, Type entry,
             const ir::Payload& payload) {
    const std::array<ir::ResultShape, 2> shapes{{{{1, capacity}, entry}, {{1, 1}, Depth::s32}}};
    const std::vector<Expr> results = ir::primitive(op, operands, shapes, {}, payload);
    return {results[0], as_scalar(results[1])};
}

Found nothing_found(const Expr& searched, int capacity, Type entry) {
    return {ir::with_items(fill({1, capacity}, entry, -1), searched.items()),
            as_scalar(ir::with_items(fill({1, 1}, Depth::s32, 0), searched.items()))};
}

Expr stored_count(const Found& found) {
    return ir::operand_of(found.count, 0);
}

Found ranked(std::string_view operation, const Expr& scores, const Expr& mask, int capacity,
             double min_distance, bool later_first) {
    check_capacity(operation, capacity);
    if (!(min_distance >= 0)) fail(operation, "the distance must be 0 or more, not ", min_distance);
    if (scores.size().empty())
        return nothing_found(for_each_item(operation, scores, {mask}), capacity, {Depth::s32, 2});
    // No two pixels are closer than 1, or as far apart as this.
    const double distance =
        min_distance <= 1 ? 0
                          : std::min(min_distance, 1.5 * std::max(scores.size().width, scores.size().height));
    const ir::Ranking ranking{
        static_cast<long long>(std::ceil(distance * distance)),
        std::clamp(static_cast<int>(std::ceil(distance / std::numbers::sqrt2)), 1, max_extent),
        later_first ? 1 : 0};
    return listed(Op::list_strongest, {mask, ir::convert(scores, Depth::f32)}, capacity, {Depth::s32, 2},
                  ir::Payload::of(ranking));
}

Expr values_at(const Expr& image, const Expr& spots) {
    return sample(image, channel(spots, 0), channel(spots, 1), {Interpolation::nearest});
}

Expr where_listed(const Expr& spots, const Expr& entries) {
    return select(channel(spots, 0) < 0, -1, entries);
}

}  // namespace ops

Found non_zero_pixels(const Expr& x, int capacity) {
    constexpr std::string_view name = "non_zero_pixels";
    ops::check_searchable(name, x);
    if (capacity == 0) capacity = static_cast<int>(std::clamp<std::int64_t>(x.size().area(), 1, max_extent));
    ops::check_capacity(name, capacity);
    if (x.size().empty()) return ops::nothing_found(x, capacity, {Depth::s32, 2});
    return ops::listed(ir::Op::list_pixels, {ops::as_mask(x)}, capacity, {Depth::s32, 2});
}

Found strongest_pixels(const Expr& scores, int capacity, const Expr& mask, double min_distance) {
    constexpr std::string_view name = "strongest_pixels";
    ops::check_searchable(name, scores);
    ops::check_mask(name, scores, mask);
    const Expr is_number = compare(scores, scores, Comparison::equal);
    return ops::ranked(name, scores, mask.defined() ? is_number & mask : is_number, capacity, min_distance);
}

}  // namespace pixfuse
