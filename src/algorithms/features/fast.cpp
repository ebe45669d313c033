#include "algorithms/features/fast.hpp"

// Rosten and Drummond, "Machine learning for high-speed corner detection", 2006.
namespace pixfuse {

void ops::check_grey_bytes(std::string_view operation, const Expr& x, const Expr& mask) {
    check_searchable(operation, x);
    if (x.depth() != Depth::u8) fail(operation, "the image must be 8UC1, not ", x.type());
    check_mask(operation, x, mask);
}

std::vector<Expr> ops::listed_corners(std::span<const Expr> levels_and_masks,
                                      const ir::CornerSearch& search) {
    const std::array<ir::ResultShape, 2> shapes{
        {{{1, search.shares.capacity * search.times}, {Depth::s32, 3}},
         {{1, search.shares.levels}, Depth::s32}}};
    return ir::primitive(Op::list_corners, levels_and_masks, shapes, {}, ir::Payload::of(search));
}

Found fast_corners(const Expr& x, int threshold, int capacity, bool peaks_only, const Expr& mask) {
    using namespace ops;
    constexpr std::string_view name = "fast_corners";
    check_grey_bytes(name, x, mask);
    check_within(name, "threshold", threshold, 0, 255);
    check_capacity(name, capacity);
    if (x.size().empty()) return nothing_found(for_each_item(name, x, {mask}), capacity, {Depth::s32, 3});
    const std::vector<Expr> found =
        listed_corners(mask.defined() ? std::vector{x, mask} : std::vector{x},
                       {{2, 1, capacity}, 1, threshold, ir::FastCircle::radius, peaks_only ? 1 : 0});
    return {found[0], as_scalar(found[1])};
}

}  // namespace pixfuse
