#include "algorithms/parts/ranks.hpp"

#include <pixfuse/channels.hpp>
#include <pixfuse/integrals.hpp>
#include <pixfuse/layout.hpp>
#include <pixfuse/operators.hpp>
#include <pixfuse/reductions.hpp>

#include <limits>
#include <map>

#include "core/number.hpp"
#include "ir/rewriting.hpp"
#include "ir/shared/ranks.hpp"
#include "ops/operands.hpp"

// A radix selection. Each round of totals counts one digit of the keys that start with the digits found so
// far.
namespace pixfuse::detail {
namespace {

using ir::Op;

/// The bytes of x's elements as pixels of another type, one for each element.
Expr elements_as(const Expr& x, Type type) {
    return ir::make_image(Op::regroup, {x.size().width * x.channels(), x.size().height}, type, {x});
}

Expr one_pixel(const Expr& scalar) {
    return ir::make_image(Op::splat, {1, 1}, scalar.type(), {scalar});
}

class RankSelection {
public:
    RankSelection(const Expr& x, const Expr& mask, double fraction)
        : depth_(x.depth()),
          digit_depth_(size_of(depth_) == 1 ? Depth::u8 : Depth::u16),
          bins_(1 << (8 * size_of(digit_depth_))) {
        const auto digits = static_cast<int>(size_of(depth_) / size_of(digit_depth_));
        const Expr bits = elements_as(x, {digit_depth_, digits});
        keys_ = split(flipped(bits, channel(bits, digits - 1) >= bins_ / 2));
        const Expr is_number = is_float(depth_) ? x >= -std::numeric_limits<double>::infinity()
                                                : fill(x.size(), {Depth::u8, x.channels()}, 255);
        counted_ = elements_as(mask.defined() ? select(mask != 0, is_number, 0) : is_number, Depth::u8);
        top_counts_ = counts_of(keys_.back(), counted_);
        count_ = sum(top_counts_);
        place_ = max(count_ - 1, 0) * ops::number(fraction, Depth::f64);
    }

    /// As select_ranks gives them.
    std::array<Expr, 2> results() const {
        const Expr weight = place_ - floor(place_);
        const Expr both = merge({bits_at(floor(place_)), bits_at(floor(place_) + select(weight > 0, 1, 0))});
        return {ir::make_image(Op::regroup, {1, 1}, {depth_, 2}, {select(count_ > 0, both, 0)}),
                one_pixel(weight)};
    }

private:
    /// From an element's digits to its key's, which are in the order of the elements; or back.
    Expr flipped(const Expr& digits, const Expr& is_negative) const {
        if (is_unsigned(depth_)) return digits;
        std::vector<double> sign(digits.channels());
        sign.back() = bins_ / 2.0;
        const Expr with_other_sign = digits ^ ir::constant(Scalar(sign), digit_depth_);
        return is_float(depth_) ? select(is_negative, ~digits, with_other_sign) : with_other_sign;
    }

    Expr counts_of(const Expr& digit, const Expr& counted) const {
        return convert(ir::make_image(Op::count_indices, {bins_, 1}, Depth::s32, {digit, counted}, {},
                                      ir::Payload::of(digit.size())),
                       Depth::f64);
    }

    /// The digits of the element of a rank, as one pixel.
    Expr bits_at(Expr rank) const {
        std::vector<Expr> found(keys_.size());
        Expr counted = counted_;
        for (std::size_t i = keys_.size(); i-- > 0;) {
            const Expr counts = i + 1 == keys_.size() ? top_counts_ : counts_of(keys_[i], counted);
            const Expr is_below = crop(integral(counts), {1, 1, bins_, 1}) <= rank;
            const Expr digit = convert(count_non_zero(is_below), digit_depth_);
            rank -= sum(counts, is_below);
            counted &= keys_[i] == digit;
            found[i] = one_pixel(digit);
        }
        return flipped(merge(found), found.back() < bins_ / 2);
    }

    Depth depth_;
    Depth digit_depth_;
    int bins_;
    std::vector<Expr> keys_;  ///< Their digits, from the lowest on.
    Expr counted_;
    Expr top_counts_;
    Expr count_;
    Expr place_;
};

}  // namespace

std::vector<Expr> with_ranks_by_counts(std::span<const Expr> values) {
    std::map<const Node*, Expr> weights;
    const auto keep_parts = [](const Node& node) { return ir::is_part(node) ? ir::shared(node) : Expr(); };
    ir::Rewriting rewriting(keep_parts, [&](const Node& node, const ir::Rewriting::NewOperands& operands) {
        if (node.op == Op::later_result && node.in[0]->op == Op::select_ranks) return weights.at(node.in[0]);
        if (node.op != Op::select_ranks) return ir::Rewriting::keeping_shape(node, operands);
        const Expr mask = operands[1] != nullptr ? ir::shared(*operands[1]) : Expr();
        const std::array results =
            RankSelection(ir::shared(*operands[0]), mask, node.payload.as<ir::Quantile>().fraction).results();
        weights[&node] = results[1];
        return results[0];
    });
    std::vector<Expr> rebuilt;
    for (const Expr& value : values) rebuilt.push_back(rewriting.of(value));
    return rebuilt;
}

}  // namespace pixfuse::detail
