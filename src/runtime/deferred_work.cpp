#include "runtime/deferred_work.hpp"

#include <algorithm>

#include "core/number.hpp"

namespace pixfuse::detail {
namespace {

using ir::Op;

// Past these, one more call would not share a kernel with the first anyway.
constexpr std::size_t max_outputs = 64;
constexpr std::size_t max_deferred_nodes = 2048;

// A scope keeps its inputs alive. Past both of these it runs what it has, and so lets go of them.
constexpr std::size_t max_held_images = 8;
constexpr std::size_t max_held_bytes = std::size_t{64} << 20;

constexpr double unbounded = std::numeric_limits<double>::infinity();

double constant_bound(const ir::Node& node) {
    double bound = 0;
    for (int c = 0; c < node.type.channels; ++c) {
        const double value = read_element(node.payload.words.data(), c, node.type.depth);
        bound = value == std::floor(value) ? std::max(bound, std::abs(value)) : unbounded;
    }
    return bound;
}

/// Rounding a whole number to a float leaves it whole, so wholeness survives all of these.
double whole_bound(const ir::Node& node, const std::array<double, ir::max_operands>& in) {
    if (node.op == Op::constant) return constant_bound(node);
    if (!is_float(node.type.depth)) return std::ldexp(1, 8 * static_cast<int>(size_of(node.type.depth)));
    switch (node.op) {
        case Op::convert:
        case Op::splat:
        case Op::pick:
        case Op::join:
        case Op::reindex:
        case Op::min:
        case Op::max: return *std::max_element(in.begin(), in.end());
        case Op::select: return std::max(in[1], in[2]);
        case Op::bit_and: return node.in[1]->op == Op::mask ? in[0] : unbounded;
        case Op::add:
        case Op::subtract:
        case Op::absdiff: return in[0] + in[1];
        case Op::multiply:
        case Op::fma: return std::max(in[0], 1.0) * std::max(in[1], 1.0) + in[2];
        default: return unbounded;
    }
}

/// Whether the result could differ with the kernel that computes it, and so with what is fused into that.
bool depends_on_kernel(const ir::Node& node, double operand_bound) {
    if (node.op == Op::spread) return true;
    if (node.op != Op::sum && node.op != Op::abs_sum && node.op != Op::sqr_sum)
        return ir::family(node.op) == ir::Family::primitive && node.op != Op::later_result &&
               !ir::takes_source(node.op);
    const ir::Node& summed = *node.in[0];
    const double term = node.op == Op::sqr_sum ? operand_bound * operand_bound : operand_bound;
    constexpr double exact_in_any_order = 0x1p52;  // Half of what 64F holds, as bounds ignore rounding up.
    return is_float(summed.type.depth) &&
           term * static_cast<double>(summed.size.area() * summed.type.channels) > exact_in_any_order;
}

}  // namespace

DeferredWork::DeferredOutput* DeferredWork::output_at(const Mat& mat) noexcept {
    const auto found = std::find_if(outputs_.begin(), outputs_.end(), [&](const DeferredOutput& output) {
        return coincide(output.target.view(), View::of(mat)) && output.target.view().type == mat.type();
    });
    return found == outputs_.end() ? nullptr : &*found;
}

bool DeferredWork::overlaps_output(const View& pixels) const noexcept {
    return std::any_of(outputs_.begin(), outputs_.end(),
                       [&](const DeferredOutput& output) { return overlap(output.target.view(), pixels); });
}

bool DeferredWork::overlaps_input(const View& pixels) const noexcept {
    return std::any_of(inputs_.begin(), inputs_.end(),
                       [&](const View& input) { return overlap(input, pixels); });
}

bool DeferredWork::touches(const View& pixels) const noexcept {
    return overlaps_output(pixels) || overlaps_input(pixels);
}

void DeferredWork::note_input(const Mat& input) {
    inputs_.push_back(View::of(input));
    const Storage* storage = Access::storage(input);
    if (storage == nullptr || std::find(held_.begin(), held_.end(), storage) != held_.end()) return;
    held_.push_back(storage);
    held_bytes_ += std::max(storage->block().bytes, inputs_.back().bytes());
}

void DeferredWork::rewrite(int vertex) {
    const ir::Node& node = dag_.node(vertex);
    if (const DeferredOutput* output = node.op == Op::load ? output_at(node.mat) : nullptr) {
        const Expr& value = output->value;
        rewritten_.push_back(
            {value.is_scalar() ? ir::make_image(Op::splat, node.size, node.type, {value}) : value,
             output->bound});
        return;
    }
    std::array<const ir::Node*, ir::max_operands> operands = node.in;
    std::array<double, ir::max_operands> bounds{};
    for (int i = 0; i < ir::max_operands && node.in[i] != nullptr; ++i) {
        const Rewritten& operand = rewritten_[dag_.structure().vertices[vertex].in[i]];
        bounds[i] = operand.bound;
        if (operand.value.defined()) operands[i] = Access::node(operand.value);
    }
    rewritten_.push_back(
        {operands == node.in ? Expr() : ir::with_operands(node, operands), whole_bound(node, bounds)});
}

DeferredWork::Verdict DeferredWork::offer(std::span<const ir::Node* const> roots,
                                          std::span<const Mat* const> targets, const Queue& queue) {
    // The memory of a dead output may already belong to another image.
    std::erase_if(outputs_, [](const DeferredOutput& output) { return output.target.expired(); });
    if (outputs_.empty()) clear();
    dag_.read(roots, queue.device.is_cuda());
    struct Cleanup {
        std::vector<Rewritten>& rewritten;
        ~Cleanup() { rewritten.clear(); }
    } const cleanup{rewritten_};

    bool fusible = targets.size() <= max_outputs && dag_.nodes().size() <= max_deferred_nodes;
    bool related = false;  // To the deferred work, so that it can't overtake that.
    bool partly_overlaps = false;
    bool loses_place = false;  // An image that a primitive could update where it is would have to be copied.
    const auto look_at = [&](const Mat& mat) {
        fusible &= mat.memory() != Memory::host && queue.reaches(mat);
        if (!overlaps_output(View::of(mat))) return;
        related = true;
        partly_overlaps |= output_at(mat) == nullptr;
    };
    for (int vertex = 0; vertex < std::ssize(dag_.nodes()); ++vertex) {
        const ir::Node& node = dag_.node(vertex);
        rewrite(vertex);
        if (node.op == Op::load && !node.scalar) look_at(node.mat);
        if (const int updated = ir::updated_operand(node.op); updated >= 0 && node.in[updated] != nullptr)
            loses_place |= node.in[updated]->op == Op::load && touches(View::of(node.in[updated]->mat));
        const int operand = dag_.structure().vertices[vertex].in[0];
        fusible &= operand < 0 || !depends_on_kernel(node, rewritten_[operand].bound);
    }
    for (const Mat* target : targets) look_at(*target);

    if (!fusible) {
        for (const Mat* target : targets) {
            // A call that blocks for its output tells the caller that earlier work is done.
            related |= target->memory() == Memory::host || overlaps_input(View::of(*target));
        }
        return related && !empty() ? Verdict::conflicts : Verdict::independent;
    }
    if (partly_overlaps || loses_place || outputs_.size() + targets.size() > max_outputs ||
        nodes_ + dag_.nodes().size() > max_deferred_nodes ||
        (held_.size() >= max_held_images && held_bytes_ > max_held_bytes)) {
        return Verdict::conflicts;
    }

    nodes_ += dag_.nodes().size();
    for (const ir::Node* node : dag_.nodes()) {
        if (node->op == Op::load && output_at(node->mat) == nullptr) note_input(node->mat);
    }
    for (std::size_t i = 0; i < targets.size(); ++i) {
        const Rewritten& root = rewritten_[dag_.structure().roots[i]];
        Expr value = root.value.defined() ? root.value : ir::shared(*roots[i]);
        if (DeferredOutput* earlier = output_at(*targets[i])) {
            earlier->value = std::move(value);
            earlier->bound = root.bound;
        } else {
            outputs_.push_back({WeakMat(*targets[i]), std::move(value), root.bound});
        }
    }
    return Verdict::deferred;
}

void DeferredWork::list(std::vector<Expr>& values, std::vector<Mat>& targets) const {
    values.reserve(outputs_.size());
    targets.reserve(outputs_.size());
    for (const DeferredOutput& output : outputs_) {
        if (std::optional<Mat> target = output.target.lock()) {
            targets.push_back(std::move(*target));
            values.push_back(output.value);
        }
    }
}

void DeferredWork::clear() noexcept {
    outputs_.clear();
    inputs_.clear();
    held_.clear();
    held_bytes_ = nodes_ = 0;
}

}  // namespace pixfuse::detail
