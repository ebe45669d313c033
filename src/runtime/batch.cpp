#include <pixfuse/batch.hpp>

#include <algorithm>

#include "core/fail.hpp"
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
        if (value.type() != values[0].type())
            fail(batch_operation, "types differ (", values[0].type(), " and ", value.type(), ")");
        if (value.size().width > target.width())
            fail(batch_operation, "a value of ", value.size(), " is wider than the target of ",
                 target.size());
        rows += value.size().height;
    }
    const Type type = values.empty() ? target.type() : values[0].type();
    if (target.type() != type && target.type() != Type(type.depth))
        fail(batch_operation, "values of ", type, " need a target of that type or of one channel, not ",
             target.type());
    const int slices = type.channels / target.channels();
    if (rows * slices != target.height())
        fail(batch_operation, "the values need ", rows * slices, " rows, but the target has ",
             target.height());
    return slices;
}

}  // namespace

std::optional<detail::Evaluator::Batch> detail::Evaluator::sort_batch(std::span<const ir::Node* const> roots,
                                                                      std::span<const Mat* const> targets,
                                                                      std::size_t per_item,
                                                                      const Mat& whole) {
    Batch batch;
    auto& [groups, alone] = batch;
    for (std::size_t first = 0; first < roots.size(); first += per_item) {
        graph_.read(roots.subspan(first, per_item), queue_->device.is_cuda());
        bool joins = queue_->launches_batches() && queue_->reaches(whole);
        for (const ir::Node* node : graph_.nodes()) {
            if (node->op != ir::Op::load) continue;
            if (overlap(View::of(node->mat), View::of(whole))) return {};
            joins &= queue_->reaches(node->mat);
            note_use(node->mat, Role::reader);
        }
        const PlanCache::EntryRef& planned = plan_for(graph_.structure()).planned;
        const Plan& plan = planned->plan;
        const Step& step = plan.steps.front();
        const auto view_of = [&](int index) {
            const Buffer& buffer = plan.buffers[index];
            return View::of(buffer.is_input ? graph_.node(buffer.vertex).mat
                                            : *targets[first + buffer.output]);
        };
        const auto is_usable = [&](int index) { return suits(view_of(index), plan.buffers[index].packing); };
        if (!joins || plan.steps.size() > 1 || step.is_primitive() ||
            !std::all_of(step.buffers.begin(), step.buffers.end(), is_usable)) {
            alone.push_back(first);
            continue;
        }

        auto group = std::find_if(groups.begin(), groups.end(), [&](const Group& known) {
            return known.planned == planned || known.planned->plan.steps.front().program == step.program;
        });
        if (group == groups.end()) group = groups.insert(group, {planned});
        group->domains.push_back(targets[first]->size());
        for (const int buffer : step.buffers) group->views.push_back(view_of(buffer));
        for (const int vertex : step.payload_vertices) group->payloads.push_back(graph_.node(vertex).payload);
    }

    note_use(whole, Role::writer);
    return batch;
}

void detail::Evaluator::run_group(const Group& group) {
    const Step& step = group.planned->plan.steps.front();
    const std::size_t views = step.program.views;
    const std::size_t payloads = step.program.payloads;
    std::vector<Arguments> items;
    items.reserve(group.domains.size());
    for (const Size domain : group.domains) {
        items.push_back({domain, std::span(group.views).subspan(items.size() * views, views),
                         std::span(group.payloads).subspan(items.size() * payloads, payloads)});
    }
    queue_->launch_batch(step.kernel, items);
}

void eval_batch(std::span<const Expr> values, const Mat& target, const Stream& stream) {
    const int per_item = check_batch(values, target);
    std::vector<Expr> planes;
    std::vector<Mat> slices;
    planes.reserve(values.size() * per_item);
    slices.reserve(planes.capacity());
    int top = 0;
    for (const Expr& value : values) {
        const auto [width, height] = value.size();
        for (int c = 0; c < per_item; ++c, top += height) {
            if (value.size().empty()) continue;
            planes.push_back(ir::pick(value, c, target.channels()));
            slices.push_back(target.view({0, top, width, height}));
        }
    }
    std::vector<const ir::Node*> roots(planes.size());
    std::vector<const Mat*> targets(planes.size());
    std::transform(planes.begin(), planes.end(), roots.begin(), detail::Access::node);
    std::transform(slices.begin(), slices.end(), targets.begin(), [](const Mat& slice) { return &slice; });

    detail::StreamState& state = detail::Access::state(stream);
    const auto batch = state.call(batch_operation, [&] {
        state.flush();
        state.evaluator.follow_capture();
        auto sorted = state.records_calls() ? std::nullopt
                                            : state.evaluator.sort_batch(roots, targets, per_item, target);
        // As one call, every input is read before any slice is written.
        if (!sorted && !roots.empty()) state.submit(roots, targets);
        return sorted;
    });
    if (!batch) return;
    // The parts are independent, so each may start over by itself.
    for (const auto& group : batch->groups)
        state.call(batch_operation, [&] { state.evaluator.run_group(group); });
    for (const std::size_t first : batch->alone) {
        state.call(batch_operation, [&] {
            state.evaluator.run(std::span(roots).subspan(first, per_item),
                                std::span(targets).subspan(first, per_item));
        });
    }
}

}  // namespace pixfuse
