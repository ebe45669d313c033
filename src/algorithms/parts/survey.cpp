#include "algorithms/parts/survey.hpp"

#include <pixfuse/layout.hpp>

#include <algorithm>
#include <bit>

#include "core/fail.hpp"
#include "ir/rewriting.hpp"

namespace pixfuse::detail {
namespace {

using ir::Family;
using ir::Op;

/// What a node's pixels depend on.
struct Dependence {
    bool on_parts = false;  ///< Other than through a total.
    bool on_totals = false;
    bool on_place = false;  ///< In a way that neither the halo nor the period covers.
    bool is_total = false;
    bool is_local = true;
    Size halo;
    int period = 1;
};

int farthest(int before, int length) {
    return std::max(std::abs(before), std::abs(length - 1 - before));
}

/// How far a node that reads other pixels of in[0] looks. Nothing if that has no bound.
std::optional<Size> halo_of(const Node& node) {
    constexpr auto wrap = static_cast<int>(Border::wrap);
    const Size source = node.in[0]->size;
    if (node.op == Op::filter || node.op == Op::neighbour) {
        const ir::Frame frame = node.variant.frame();
        if (frame.border_x == wrap || frame.border_y == wrap) return {};
        return Size{farthest(frame.left, frame.width), farthest(frame.top, frame.height)};
    }
    Size halo;
    if (ir::family(node.op) == Family::window || node.op == Op::wide_median || node.op == Op::wide_box ||
        node.op == Op::wide_filter) {
        const auto grid = node.payload.as<ir::WindowGrid>();
        if (grid.border_x == wrap || grid.border_y == wrap) return {};
        halo = {farthest(grid.left, (grid.width - 1) * grid.step_x + 1),
                farthest(grid.top, (grid.height - 1) * grid.step_y + 1)};
    } else if (node.op == Op::correlate) {
        const auto how = node.payload.as<ir::Correlation>();
        halo = {farthest(how.left, node.in[1]->size.width), farthest(how.top, node.in[1]->size.height)};
    } else if (node.op == Op::reindex && node.variant.mapping() > ir::Mapping::flip_xy &&
               node.variant.mapping() != ir::Mapping::wrap) {
        const auto placed = node.payload.as<ir::SourceRect>();
        // A margin mirrors as many pixels again.
        halo = {std::max(std::abs(placed.left), node.size.width - source.width - placed.left),
                std::max(std::abs(placed.top), node.size.height - source.height - placed.top)};
    } else {
        return {};
    }
    return halo;
}

bool is_total(const Node& node) {
    if (node.op == Op::count_indices) return node.payload.as<Size>() == node.in[0]->size;
    return (ir::family(node.op) == Family::reduction && node.op != Op::spread) || node.op == Op::histogram ||
           node.op == Op::select_ranks || node.op == Op::first_pixel;
}

/// Which operands give a pixel from their own one.
bool is_pixelwise(const Node& node, int operand) {
    if (node.op == Op::lookup) return operand == 0;
    if (node.op == Op::sample) return operand == 2;
    return ir::family(node.op) == Family::elementwise ||
           (ir::family(node.op) == Family::structure && node.op != Op::reindex);
}

class Survey {
public:
    explicit Survey(std::span<const Expr> values) {
        const auto stop = [this](const Node& node) -> Expr {
            if (!ir::is_part(node)) return {};
            found_[&node] = {.on_parts = true};
            return ir::shared(node);
        };
        ir::Rewriting walk(stop, [this](const Node& node, const auto& /*operands*/) {
            add(node);
            return ir::shared(node);
        });
        for (const Expr& value : values) static_cast<void>(walk.of(value));
    }

    const Dependence& of(const Node& node) const { return found_.at(&node); }

    std::vector<const Node*> next_totals;

private:
    void add(const Node& node) {
        Dependence& own = found_[&node];
        if (node.op == Op::by_device || (node.op == Op::later_result && of(*node.in[0]).is_total)) {
            own = of(*node.in[0]);
        } else if (const auto period = period_of(node)) {
            own.period = *period;
        } else {
            own.on_place = node.op == Op::position || (node.op == Op::load && !node.scalar);
            for (int i = 0; i < ir::max_operands && node.in[i] != nullptr; ++i) add_operand(node, i, own);
            if (own.on_parts && is_total(node)) make_total(node, own);
        }
    }

    /// Of the low bits of a coordinate.
    static std::optional<int> period_of(const Node& node) {
        if (node.op != Op::bit_and || node.in[0]->op != Op::position || node.in[1]->op != Op::constant)
            return {};
        const double bits = ir::literal_at(*node.in[1], 0);
        if (bits < 0 || bits > 255 || node.in[1]->type.channels > 1) return {};
        return std::bit_ceil(static_cast<unsigned>(bits) + 1);
    }

    void add_operand(const Node& node, int index, Dependence& own) const {
        Dependence operand = of(*node.in[index]);
        own.on_totals |= operand.on_totals;
        own.is_local &= operand.is_local;
        if (node.in[index]->scalar) return;
        if (!is_pixelwise(node, index) && !is_total(node)) {
            // Tables and kernels are the same for every part.
            if (index > 0 || node.op == Op::sample) {
                own.is_local &= !operand.on_parts;
                return;
            }
            const std::optional<Size> halo = halo_of(node);
            own.is_local &= halo || !operand.on_parts;
            own.on_place |= !halo;
            operand.halo = {operand.halo.width + halo.value_or(Size()).width,
                            operand.halo.height + halo.value_or(Size()).height};
        }
        own.on_parts |= operand.on_parts;
        own.on_place |= operand.on_place;
        own.halo = {std::max(own.halo.width, operand.halo.width),
                    std::max(own.halo.height, operand.halo.height)};
        own.period = std::max(own.period, operand.period);
    }

    void make_total(const Node& node, Dependence& own) {
        const bool is_local = own.is_local && !own.on_place && own.halo == Size() && own.period == 1;
        if (!own.on_totals) next_totals.push_back(&node);
        own = {.on_totals = true, .on_place = !node.scalar, .is_total = true, .is_local = is_local};
    }

    std::unordered_map<const Node*, Dependence> found_;
};

}  // namespace

Expr as_part(const Expr& image) {
    return ir::make_image(Op::by_device, image.size(), image.type(), {image, image});
}

Expr without_marks(const Expr& value) {
    return ir::Rewriting(
               [](const Node& node) { return ir::is_part(node) ? ir::shared(*node.in[0]) : Expr(); })
        .of(value);
}

std::optional<Reach> reach_of(const Expr& value) {
    const Dependence found = Survey({&value, 1}).of(ir::node_of(value));
    if (!found.is_local || (found.on_parts && found.on_place)) return {};
    // Such as a fill of the part's size, which no total has made.
    const bool has_pixels = found.on_parts || (!found.on_totals && !value.is_scalar());
    if (has_pixels && found.on_place) return {};
    return Reach{has_pixels, found.halo, found.period};
}

std::vector<const Node*> next_totals(std::span<const Expr> values) {
    return Survey(values).next_totals;
}

std::vector<Expr> with_totals(std::span<const Expr> values, std::span<const Expr> results) {
    const std::vector<const Node*> totals = next_totals(values);
    if (totals.size() != results.size())
        fail("totals", "there are ", totals.size(), ", not ", results.size());
    ir::Rewriting rewriting([&](const Node& node) -> Expr {
        if (ir::is_part(node)) return ir::shared(node);
        // Counts that are wanted in 64F may be more than their own depth holds.
        const bool widens = node.op == Op::convert && node.type.depth == Depth::f64 &&
                            !is_float(node.in[0]->type.depth) && !node.scalar;
        const std::size_t index = std::ranges::find(totals, widens ? node.in[0] : &node) - totals.begin();
        if (index == totals.size()) return {};
        const Expr& result = results[index];
        if (result.size() != node.size || result.channels() != node.type.channels)
            fail("totals", "one of ", node.size, " of ", node.type, " was given ", result.size(), " of ",
                 result.type());
        const Expr stored = ir::convert(result, node.type.depth);
        return node.scalar ? ir::make_scalar(Op::first_pixel, node.type, {stored}) : stored;
    });
    std::vector<Expr> rebuilt;
    for (const Expr& value : values) rebuilt.push_back(rewriting.of(value));
    return rebuilt;
}

}  // namespace pixfuse::detail
