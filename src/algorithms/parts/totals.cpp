#include <pixfuse/channels.hpp>
#include <pixfuse/operators.hpp>
#include <pixfuse/tables.hpp>

#include <algorithm>

#include "algorithms/parts/ranks.hpp"
#include "algorithms/parts/survey.hpp"
#include "ops/operands.hpp"

// How the totals of an image follow from those of its parts.
namespace pixfuse::detail {
namespace {

using ir::Op;

/// 64F holds the sum of any part's numbers exactly, if they are whole and below this.
constexpr double half_word = 1 << 16;

/// The multiple of half_word in a whole number, and the rest.
std::array<Expr, 2> halves_of(const Expr& whole) {
    const Expr high = floor(whole / half_word);
    return {high, whole - high * half_word};
}

/// Terms that are exact, where a sum of integers would be rounded.
std::vector<Expr> terms_of_sum(const Expr& total) {
    const Op op = ir::node_of(total).op;
    const Expr x = ir::operand_of(total, 0);
    if (is_float(x.depth()) || size_of(x.depth()) <= (op == Op::sqr_sum ? 1 : 2)) return {total};
    std::vector<Expr> terms;
    const auto add = [&](const Expr& words, double weight) {
        const auto [high, low] = halves_of(words);
        terms.push_back(ir::make_scalar(Op::sum, total.type(), {high}) * (weight * half_word));
        terms.push_back(ir::make_scalar(Op::sum, total.type(), {low}) * weight);
    };
    const Expr wide = convert(x, Depth::f64);
    if (op != Op::sqr_sum || size_of(x.depth()) == 2) {
        add(op == Op::sum ? wide : op == Op::abs_sum ? abs(wide) : sqr(wide), 1);
        return terms;
    }
    const auto [high, low] = halves_of(wide);
    add(sqr(high), half_word * half_word);
    add(high * low, 2 * half_word);
    add(sqr(low), 1);
    return terms;
}

/// Among ties the first pixel in row order wins.
Total total_of_extremum(const Expr& extremum, double left, double top) {
    const Expr value = channel(extremum, 0);
    const Expr is_found = channel(extremum, 1) >= 0;
    const Expr x = select(is_found, channel(extremum, 1) + left, -1);
    const Expr y = select(is_found, channel(extremum, 2) + top, -1);
    return {{merge({value, x, y})},
            merge({convert(~is_found, Depth::f64), ir::node_of(extremum).op == Op::minimum ? value : -value,
                   y, x})};
}

Total total_of(const Node& node, double left, double top) {
    const Expr own = without_marks(ir::shared(node));
    switch (node.op) {
        case Op::sum:
        case Op::abs_sum:
        case Op::sqr_sum: return {terms_of_sum(own), {}};
        case Op::minimum:
        case Op::maximum: return total_of_extremum(own, left, top);
        case Op::histogram:
            return {
                {histogram(ir::operand_of(own, 0), node.in[1] != nullptr ? ir::operand_of(own, 1) : Expr())},
                {}};
        case Op::first_pixel: return {{convert(own, Depth::f64)}, ir::constant({top, left}, Depth::f64)};
        default: return {{own}, {}};
    }
}

}  // namespace

Resolved resolve(std::span<const Expr> values, std::span<const std::vector<Expr>> rounds, double left,
                 double top) {
    std::vector<Expr> rest = with_ranks_by_counts(values);
    for (const std::vector<Expr>& results : rounds) rest = with_totals(rest, results);
    Resolved resolved;
    for (const Node* node : next_totals(rest)) resolved.totals.push_back(total_of(*node, left, top));
    if (resolved.totals.empty())
        std::ranges::transform(rest, std::back_inserter(resolved.values), without_marks);
    return resolved;
}

}  // namespace pixfuse::detail
