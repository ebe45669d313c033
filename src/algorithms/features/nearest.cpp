#include <pixfuse/features.hpp>
#include <pixfuse/warping.hpp>

#include "ir/shared/features.hpp"
#include "ops/analysis/lists.hpp"

namespace pixfuse {

Nearest nearest_rows(const Expr& queries, const Expr& candidates, Distance distance, int count,
                     const NearestOptions& options) {
    using namespace ops;
    constexpr std::string_view name = "nearest_rows";
    constexpr double infinity = std::numeric_limits<double>::infinity();
    check_searchable(name, queries);
    check_searchable(name, candidates);
    detail::check_enum(name, "distance", distance, Distance::hamming_pairs);
    check_within(name, "count", count, 1, max_extent);
    if (std::isnan(options.farthest)) fail(name, "the farthest distance is NaN");
    for (const Expr* limit : {&options.query_count, &options.candidate_count}) {
        if (limit->defined()) check_scalar(name, *limit, 1);
    }
    const Size size{count, queries.size().height};
    if (queries.size().empty() || candidates.size().empty())
        return {for_each_item(name, fill(size, Depth::s32, -1), {queries, candidates}),
                for_each_item(name, fill(size, Depth::f32, infinity), {queries, candidates})};
    if (queries.size().width != candidates.size().width || queries.type() != candidates.type())
        fail(name, "the rows differ: ", queries.size().width, " of ", queries.type(), ", and ",
             candidates.size().width, " of ", candidates.type());
    // 32F holds the count of their bits.
    check_within(name, "length of a row", queries.size().width, 1, 1 << 19);
    const bool is_of_bits = distance == Distance::hamming || distance == Distance::hamming_pairs;
    if (is_of_bits && is_float(queries.depth()))
        fail(name, "Hamming's distance is of integers, not ", queries.type());
    const Size pairs{candidates.size().height, size.height};
    if (options.mask.defined() && (options.mask.size() != pairs || options.mask.type() != Type(Depth::u8)))
        fail(name, "the mask must be ", pairs, " of 8UC1, not ", options.mask.size(), " of ",
             options.mask.type());

    const Depth depth = is_of_bits ? queries.depth() : Depth::f32;
    std::vector operands{
        convert(queries, depth), convert(candidates, depth),
        fill({1, 1}, Depth::s32, options.candidate_count.defined() ? options.candidate_count : pairs.width)};
    if (options.mask.defined()) operands.push_back(options.mask);
    const ir::RowSum kind = distance == Distance::hamming ? ir::RowSum::bits
                            : is_of_bits                  ? ir::RowSum::bit_pairs
                            : distance == Distance::l1    ? ir::RowSum::absolutes
                                                          : ir::RowSum::squares;
    const std::array<ir::ResultShape, 2> shapes{{{size, Depth::s32}, {size, Depth::f32}}};
    const std::vector<Expr> found =
        ir::primitive(Op::match_rows, operands, shapes, {}, ir::Payload::of(kind));
    const Expr length = distance == Distance::l2 ? sqrt(found[1]) : found[1];
    if (options.farthest == infinity && !options.query_count.defined()) return {found[0], length};
    Expr is_kept = length <= options.farthest;
    if (options.query_count.defined()) is_kept &= coordinates(size, Depth::s32).y < options.query_count;
    return {select(is_kept, found[0], -1), select(is_kept, length, infinity)};
}

}  // namespace pixfuse
