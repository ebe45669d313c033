#pragma once

#include <algorithm>

#include "planner/plan_cache.hpp"

namespace pixfuse::detail {

/// A plan that a stream has run of late, which it finds again without the device's lock.
struct RecentPlan {
    PlanCache::EntryRef planned;
    /// Hashes of the sizes and alignments for which the plan's kernels are known to be loaded.
    std::array<std::uint64_t, 4> ready_layouts{};
    unsigned layouts_seen = 0;
};

/// One eval that is ready to run: its plan, and the nodes and targets that have its pixels and numbers.
struct Job {
    const ir::Node& node(int vertex) const noexcept { return *nodes[vertex]; }
    const Mat& mat_of(const PlannedImage& input_or_output) const noexcept {
        if (!input_or_output.is_input) return *targets[input_or_output.output];
        return inputs.empty() ? node(input_or_output.vertex).mat
                              : *inputs[&input_or_output - plan.images.data()];
    }
    void append_payloads(const Step& step, std::vector<ir::Payload>& payloads) const {
        for (const int vertex : step.payload_vertices) payloads.push_back(node(vertex).payload);
    }
    Arguments arguments_of(const Step& step, std::span<const View> views,
                           std::span<const ir::Payload> payloads, bool in_place) const noexcept {
        return {node(step.vertex).size, views, payloads, in_place, node(step.items_vertex).items};
    }
    /// The plan's only step, if that is a kernel. Else null.
    const Step* only_kernel() const noexcept {
        return plan.steps.size() == 1 && !plan.steps[0].is_primitive() ? plan.steps.data() : nullptr;
    }

    std::span<const ir::Node* const> nodes;
    RecentPlan& recent;
    std::span<const Mat* const> targets;
    /// For each of the plan's images, where the nodes of its inputs have no pixels.
    std::span<const Mat* const> inputs = {};
    const Plan& plan = recent.planned->plan;
};

/// Whether the last step that reads an input may write an output that overlaps it.
inline bool may_overwrite(const PlannedImage& input, const View& read, const View& written) {
    return input.read_in_place && coincide(read, written);
}

inline constexpr std::size_t temporary_alignment = 256;

/// Stands in a Forecast for a temporary that does not exist yet.
inline View like_a_temporary(Size size, Type type) {
    alignas(temporary_alignment) static std::byte stand_in{};
    return View::continuous_at(&stand_in, size, type);
}

/// For a call that has already done something, and so can't start over: a kernel that its Forecast missed, or
/// that has been compiled since, is loaded here.
inline void launch_midway(Queue& queue, const KernelRef& kernel, const Arguments& arguments, bool on_host) {
    while (true) {
        try {
            return queue.launch(kernel, arguments, on_host);
        } catch (const Unloaded& unloaded) {
            unloaded.load();
        }
    }
}

}  // namespace pixfuse::detail
