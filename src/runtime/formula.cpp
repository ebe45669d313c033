#include <pixfuse/detail/formula.hpp>

#include <algorithm>
#include <unordered_map>

#include "runtime/stream_state.hpp"

namespace pixfuse::detail {
namespace {

using Place = Formula::Place;

std::optional<Place> place_in_image(const View& whole, const View& part) {
    if (const auto offset = offset_in(whole, part)) return Place{0, offset->row, offset->byte, false};
    if (part.begin() < whole.begin() || part.end() > whole.end()) return {};
    const std::size_t row = (part.begin() - whole.begin()) / whole.step;
    const std::size_t byte = (part.begin() - whole.begin()) % whole.step;
    if (whole.continuous() || byte + (part.end() - part.begin()) <= whole.row_bytes())
        return Place{0, row, byte, true};
    return {};
}

/// Where `part` starts in `whole`, if `part` is a view of `whole`.
std::optional<Place> place_in(const View& whole, const View& part) {
    if (whole.bytes() == 0 || part.bytes() == 0 || part.begin() < whole.begin() || part.end() > whole.end() ||
        part.type.depth != whole.type.depth)
        return {};
    const std::size_t item = whole.items > 1 ? (part.begin() - whole.begin()) / whole.item_step : 0;
    const Place::Items items = part.item_step == whole.item_step ? Place::Items::same
                               : part.item_step == whole.step    ? Place::Items::rows
                                                                 : Place::Items::own;
    // Items with a step of their own are a reshaping, all of which must lie in one item.
    std::optional<Place> place = place_in_image(whole.item(static_cast<std::int64_t>(item)),
                                                items == Place::Items::same ? part.item(0) : part);
    if (place) place = {item, place->row, place->byte, place->is_reshaped, items};
    return place;
}

bool any_is_planar(std::span<const Mat> images) {
    return std::ranges::any_of(images, &Mat::planar);
}

std::vector<Mat> parts_of(std::span<const Mat> images) {
    std::vector<Mat> parts;
    for (const Mat& image : images) for_each_part(image, [&](const Mat& part) { parts.push_back(part); });
    return parts;
}

std::atomic<std::uint64_t> formulas_made = 0;

}  // namespace

Mat Formula::StandIns::make(Size size, Type type, int items, Channels channels) {
    const int planes = channels == Channels::planar ? type.channels : 1;
    const Type of_plane{type.depth, type.channels / planes};
    // Rows have a gap, as an argument's may. The next plane, item or image starts after another.
    const std::size_t step = row_bytes(size, of_plane) + sizeof(double);
    const auto plane_step = round_up<std::size_t>(step * (size.height + std::size_t{1}), sizeof(double));
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    auto* data = size.empty() || items == 0 ? nullptr : reinterpret_cast<std::byte*>(next_);
    next_ += plane_step * planes * items;
    const Mat first = Access::alias(
        {}, {data, step, size, of_plane, items, items > 1 ? plane_step * planes : 0}, Memory::host);
    return planes > 1 ? Access::from_planes(first, planes, plane_step) : first;
}

// Not through a Graph, which holds only one device's side of a choice.
Formula::Formula(std::span<const Expr> values, std::span<const Mat> parameters) : id_(++formulas_made) {
    const std::vector<Mat> parts = parts_of(parameters);
    std::unordered_map<const Node*, int> step_of;  // -1 for what depends on no parameter.
    const auto settle = [&](const Node& node) {
        Step step{ir::shared(node)};
        bool depends = false;
        for (int i = 0; i < ir::max_operands && node.in[i] != nullptr; ++i)
            depends |= (step.operands[i] = step_of.at(node.in[i])) >= 0;
        const bool reads_image = node.op == ir::Op::load && !node.scalar;
        for (int i = 0; reads_image && !depends && i < std::ssize(parts); ++i) {
            const auto place = place_in(View::of(parts[i]), View::of(node.mat));
            depends = place.has_value();
            if (place) step = {step.model, i, *place};
        }
        if (node.op == ir::Op::load && !depends) fixed_images_.push_back(node.mat);
        step_of[&node] = depends ? static_cast<int>(steps_.size()) : -1;
        if (depends) steps_.push_back(std::move(step));
    };

    for (const Expr& value : values) {
        std::vector pending{Access::node(value)};
        while (!pending.empty()) {
            const Node* node = pending.back();
            const std::size_t waiting = pending.size();
            for (const Node* operand : node->in) {
                if (operand != nullptr && !step_of.contains(operand)) pending.push_back(operand);
            }
            if (pending.size() > waiting) continue;
            if (!step_of.contains(node)) settle(*node);
            pending.pop_back();
        }
        const int step = step_of.at(Access::node(value));
        results_.push_back(step >= 0 ? step : static_cast<int>(steps_.size()));
        if (step < 0) steps_.push_back({value});
    }
}

std::vector<Expr> Formula::of(std::span<const Mat> arguments) const {
    if (any_is_planar(arguments)) return of(parts_of(arguments));
    std::vector<Expr> built;
    built.reserve(steps_.size() + results_.size());
    for (const Step& step : steps_) {
        const Node& model = ir::node_of(step.model);
        if (step.parameter >= 0) {
            const Mat& whole = arguments[step.parameter];
            const Place& at = step.place;
            View part = View::of(model.mat);
            part.data = address_of(whole) + at.item * whole.item_step() + at.row * whole.step() + at.byte;
            if (!at.is_reshaped) part.step = whole.step();
            if (at.items != Place::Items::own)
                part.item_step = at.items == Place::Items::rows ? whole.step() : whole.item_step();
            built.push_back(ir::load(Access::alias(whole, part, whole.memory())));
            continue;
        }
        std::array<const Node*, ir::max_operands> operands = model.in;
        for (int i = 0; i < ir::max_operands; ++i) {
            if (step.operands[i] >= 0) operands[i] = Access::node(built[step.operands[i]]);
        }
        built.push_back(operands == model.in ? step.model : ir::with_operands(model, operands));
    }
    for (const int step : results_) built.push_back(built[step]);
    built.erase(built.begin(), built.begin() + std::ssize(steps_));
    return built;
}

void Formula::write(std::span<const Mat> arguments, std::span<const Mat> outputs,
                    const Stream& stream) const {
    std::array<const Mat*, CallName::max_images> images{};
    std::size_t count = 0;
    bool has_name = !outputs.empty() && !any_is_planar(arguments) && !any_is_planar(outputs);
    for (const std::span<const Mat> group : {outputs, arguments, std::span(fixed_images_)}) {
        for (const Mat& image : group) {
            has_name = has_name && count < images.size() && !image.empty();
            if (has_name) images[count++] = &image;
        }
    }
    // The adapter's names are all longer.
    const CallName name{{&id_, 1}, {images.data(), count}, outputs.size()};
    StreamState& state = StreamAccess::state(stream);
    if (has_name && state.repeat(name)) return;

    const std::vector<Expr> values = of(arguments);
    if (has_name && has_outputs_apart(name)) {
        std::array<const Node*, CallName::max_images> roots{};
        std::ranges::transform(values, roots.begin(), Access::node);
        state.write({roots.data(), values.size()},
                    std::span<const Mat* const>(name.images).first(outputs.size()), &name);
        return;
    }
    std::vector<Assignment> assignments;
    assignments.reserve(values.size());
    for (std::size_t index = 0; index < values.size(); ++index)
        assignments.emplace_back(outputs[index], values[index]);
    eval(assignments, stream);
}

}  // namespace pixfuse::detail
