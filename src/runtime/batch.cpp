#include <pixfuse/batch.hpp>

#include <algorithm>
#include <unordered_map>

#include "core/fail.hpp"
#include "ir/rewriting.hpp"
#include "runtime/stream_state.hpp"

namespace pixfuse {
namespace {

using detail::fail;
using detail::View;

constexpr std::string_view batch_operation = "eval_batch";

/// How many slices each value fills.
int check_batch(std::span<const Expr> values, const Mat& target) {
    if (values.size() > max_batch)
        fail(batch_operation, values.size(), " values are past the limit of ", max_batch);
    std::int64_t rows = 0;
    for (const Expr& value : values) {
        if (!value.defined() || value.is_scalar()) fail(batch_operation, "every value must be an image");
        if (value.items() != 1) fail(batch_operation, "a value is a batch of ", value.items(), " already");
        if (value.type() != values[0].type())
            fail(batch_operation, "types differ (", values[0].type(), " and ", value.type(), ")");
        if (value.size().width > target.width())
            fail(batch_operation, "a value of ", value.size(), " is wider than the target of ",
                 target.size());
        rows += value.size().height;
    }
    const Type type = values.empty() ? target.type() : values[0].type();
    if (target.items() != 1 || target.planar()) {
        const auto fills_an_item = [&](const Expr& value) { return value.size() == target.size(); };
        if (std::ssize(values) != target.items() || type != target.type() ||
            !std::ranges::all_of(values, fills_an_item))
            fail(batch_operation, "the target needs ", target.items(), " value(s) of ", target.size(), " of ",
                 target.type());
        return target.planar() ? type.channels : 1;
    }
    if (target.type() != type && target.type() != Type(type.depth))
        fail(batch_operation, "values of ", type, " need a target of that type or of one channel, not ",
             target.type());
    const int slices = type.channels / target.channels();
    if (rows * slices != target.height())
        fail(batch_operation, "the values need ", rows * slices, " rows, but the target has ",
             target.height());
    return slices;
}

/// The items of a batch that share a kernel.
struct ItemGroup {
    detail::PlanCache::EntryRef planned;
    std::vector<Size> domains;
    std::vector<View> views;
    std::vector<ir::Payload> payloads;
};

struct SortedItems {
    std::vector<ItemGroup> groups;
    std::vector<std::size_t> alone;  ///< The first root of each item that needs a run of its own.
    std::vector<Expr> shared;        ///< What several of those would each store as a temporary.
};

/// Sorts roots and their targets, which are slices of `whole`, `per_item` at a time. Nothing if an input
/// overlaps `whole`.
std::optional<SortedItems> sort_items(detail::StreamState& state, detail::Evaluator::Roots roots,
                                      detail::Evaluator::Targets targets, std::size_t per_item,
                                      const Mat& whole) {
    const detail::Queue& queue = *state.queue;
    SortedItems sorted;
    auto& [groups, alone, shared] = sorted;
    std::unordered_map<const ir::Node*, int> storers;
    for (std::size_t first = 0; first < roots.size(); first += per_item) {
        const detail::Job job =
            state.evaluator.plan(roots.subspan(first, per_item), targets.subspan(first, per_item));
        bool joins = queue.launches_batches() && queue.reaches(whole);
        for (const ir::Node* node : job.nodes) {
            if (node->op != ir::Op::load) continue;
            bool overlaps = false;
            detail::for_each_part(
                whole, [&](const Mat& part) { overlaps |= overlap(View::of(node->mat), View::of(part)); });
            if (overlaps) return {};
            joins &= queue.reaches(node->mat);
            state.evaluator.uses.note(node->mat, detail::Role::reader);
        }
        const detail::Step* step = job.only_kernel();
        const auto view_of = [&](int index) { return View::of(job.mat_of(job.plan.images[index])); };
        const auto is_usable = [&](int index) {
            return suits(view_of(index), job.plan.images[index].packing);
        };
        if (!joins || step == nullptr || !std::ranges::all_of(step->images, is_usable)) {
            alone.push_back(first);
            for (const detail::PlannedImage& image : job.plan.images) {
                const ir::Node& node = job.node(image.vertex);
                if (!image.is_input && image.output < 0 && image.last_read_at >= 0 && ++storers[&node] == 2)
                    shared.push_back(ir::shared(node));
            }
            continue;
        }
        auto group = std::find_if(groups.begin(), groups.end(), [&](const ItemGroup& known) {
            return known.planned == job.recent.planned ||
                   known.planned->plan.steps.front().program == step->program;
        });
        if (group == groups.end()) group = groups.insert(group, {job.recent.planned});
        group->domains.push_back(targets[first]->size());
        for (const int image : step->images) group->views.push_back(view_of(image));
        job.append_payloads(*step, group->payloads);
    }
    state.evaluator.uses.note(whole, detail::Role::writer);
    return sorted;
}

/// The values, with each of `parts` computed once and read from memory.
std::vector<Expr> with_stored(std::span<const Expr> parts, std::span<const Expr> values,
                              const Stream& stream) {
    std::vector<Mat> images(parts.size());
    std::vector<Assignment> assignments;
    for (std::size_t i = 0; i < parts.size(); ++i) assignments.emplace_back(images[i], parts[i]);
    eval(assignments, stream);
    std::unordered_map<const ir::Node*, Expr> stored;
    for (std::size_t i = 0; i < parts.size(); ++i)
        stored[&ir::node_of(parts[i])] = parts[i].is_scalar() ? as_scalar(images[i]) : images[i];

    ir::Rewriting rewriting(
        [&](const ir::Node& node) { return stored.contains(&node) ? stored.at(&node) : Expr(); },
        [](const ir::Node& node, const ir::Rewriting::NewOperands& operands) {
            // A later result is tied to its primitive, and not to the first result's pixels.
            return node.op == ir::Op::later_result ? ir::shared(node)
                                                   : ir::Rewriting::keeping_shape(node, operands);
        });
    std::vector<Expr> results;
    for (const Expr& value : values) results.push_back(rewriting.of(value));
    return results;
}

void launch_group(detail::Queue& queue, const ItemGroup& group) {
    const detail::Step& step = group.planned->plan.steps.front();
    const std::size_t views = step.program.views;
    const std::size_t payloads = step.program.payloads;
    std::vector<detail::Arguments> items;
    items.reserve(group.domains.size());
    for (const Size domain : group.domains) {
        items.push_back({domain, std::span(group.views).subspan(items.size() * views, views),
                         std::span(group.payloads).subspan(items.size() * payloads, payloads)});
    }
    queue.launch_batch(step.kernel, items);
}

/// With `shares`, it writes nothing if items share temporaries, and returns those.
std::vector<Expr> write_items(std::span<const Expr> values, const Mat& target, const Stream& stream,
                              bool shares) {
    const int per_item = check_batch(values, target);
    std::vector<Expr> planes;
    std::vector<Mat> slices;
    planes.reserve(values.size() * per_item);
    slices.reserve(planes.capacity());
    int top = 0;
    for (const Expr& value : values) {
        const auto [width, height] = value.size();
        const Mat item = target.items() == 1 ? target : target.item(static_cast<int>(&value - values.data()));
        for (int c = 0; c < per_item; ++c, top += height) {
            if (value.size().empty()) continue;
            planes.push_back(ir::pick(value, c, value.channels() / per_item));
            slices.push_back(target.planar()      ? item.plane(c)
                             : target.items() > 1 ? item
                                                  : target.view({0, top, width, height}));
        }
    }
    std::vector<const ir::Node*> roots(planes.size());
    std::vector<const Mat*> targets(planes.size());
    std::transform(planes.begin(), planes.end(), roots.begin(), detail::Access::node);
    std::transform(slices.begin(), slices.end(), targets.begin(), [](const Mat& slice) { return &slice; });

    detail::StreamState& state = detail::StreamAccess::state(stream);
    const auto batch = state.call(batch_operation, [&] {
        state.flush();
        state.evaluator.follow_capture();
        auto sorted =
            state.records_calls() ? std::nullopt : sort_items(state, roots, targets, per_item, target);
        // As one call, every input is read before any slice is written.
        if (!sorted && !roots.empty()) state.submit(roots, targets);
        return sorted;
    });
    if (!batch) return {};
    if (shares && !batch->shared.empty() && batch->shared.size() <= max_assignments) return batch->shared;
    // The parts are independent, so each may start over by itself.
    for (const auto& group : batch->groups)
        state.call(batch_operation, [&] { launch_group(*state.queue, group); });
    for (const std::size_t first : batch->alone) {
        state.call(batch_operation, [&] {
            state.evaluator.run(std::span(roots).subspan(first, per_item),
                                std::span(targets).subspan(first, per_item));
        });
    }
    return {};
}

}  // namespace

void eval_batch(std::span<const Expr> values, const Mat& target, const Stream& stream) {
    const std::vector<Expr> shared = write_items(values, target, stream, true);
    if (!shared.empty()) write_items(with_stored(shared, values, stream), target, stream, false);
}

}  // namespace pixfuse
