#include "planner/step_order.hpp"

#include <algorithm>

namespace pixfuse::detail {
namespace {

/// For each step, those whose results it reads. The one that needs the most temporaries of its own comes
/// first, while the others' results take no room (Sethi and Ullman, 1970).
std::vector<std::vector<int>> sorted_writers(const Plan& plan) {
    std::vector<std::vector<int>> writers(plan.steps.size());
    std::vector<int> need(plan.steps.size(), 1);
    for (int step = 0; step < std::ssize(plan.steps); ++step) {
        std::vector<int>& own = writers[step];
        for (const int image : plan.steps[step].images) {
            const int writer = image < 0 ? -1 : plan.images[image].written_at;
            if (writer >= 0 && writer != step && std::ranges::count(own, writer) == 0) own.push_back(writer);
        }
        std::ranges::sort(own, {}, [&](int writer) { return std::pair(-need[writer], writer); });
        for (int held = 0; held < std::ssize(own); ++held)
            need[step] = std::max(need[step], need[own[held]] + held);
    }
    return writers;
}

}  // namespace

void put_off_steps(Plan& plan) {
    std::vector<std::vector<int>> writers = sorted_writers(plan);
    std::vector<bool> writes_output(plan.steps.size());
    for (const PlannedImage& image : plan.images) {
        if (image.output >= 0) writes_output[image.written_at] = true;
    }
    std::vector<bool> is_listed(plan.steps.size());
    std::vector<Step> ordered;
    for (int last = 0; last < std::ssize(plan.steps); ++last) {
        if (!writes_output[last] || is_listed[last]) continue;
        for (std::vector pending{last}; !pending.empty();) {
            const int step = pending.back();
            const auto missing =
                std::ranges::find_if(writers[step], [&](int writer) { return !is_listed[writer]; });
            if (missing != writers[step].end()) {
                pending.push_back(*missing);
                continue;
            }
            is_listed[step] = true;
            ordered.push_back(std::move(plan.steps[step]));
            pending.pop_back();
        }
    }
    plan.steps = std::move(ordered);
}

}  // namespace pixfuse::detail
