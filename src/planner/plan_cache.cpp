#include "planner/plan_cache.hpp"

#include <algorithm>

#include "core/per_process.hpp"

namespace pixfuse::detail {
namespace {

bool runs(const Plan& plan, const ir::Program& program) {
    return std::ranges::count(plan.steps, program, &Step::program) > 0;
}

/// The programs of the other plans that lack this one, unless its own plan has them too.
std::vector<ir::Program> in_place_of(const ir::Program& program, const Plan& own,
                                     std::span<const Plan> others) {
    std::vector<ir::Program> programs;
    for (const Plan& other : others) {
        if (runs(other, program)) continue;
        for (const Step& step : other.steps) {
            if (!runs(own, step.program) && std::ranges::count(programs, step.program) == 0)
                programs.push_back(step.program);
        }
    }
    return programs;
}

}  // namespace

PlanCache& PlanCache::of(Backend& backend) {
    struct Caches {
        std::mutex mutex;
        std::map<const Backend*, PlanCache> by_backend;
    };
    auto& caches = per_process<Caches>();
    const std::lock_guard lock(caches.mutex);
    return caches.by_backend.try_emplace(&backend, backend).first->second;
}

PlanCache::PlanCache(Backend& backend) : backend_(backend) {
    for (std::size_t depth = 0; depth < copy_kernels_.size(); ++depth) {
        ir::Program program;
        program.code = {{.type = static_cast<Depth>(depth), .view = 0}};
        program.stores = {{.value = 0, .view = 1}};
        program.views = 2;
        copy_kernels_[depth] = backend.prepare(program, {});
    }
}

PlanCache::EntryRef PlanCache::get(const ir::Structure& structure, std::uint64_t fingerprint) {
    std::unique_lock lock(mutex_);
    const auto known = entries_.find(fingerprint);
    EntryRef cached = known != entries_.end() ? known->second : nullptr;
    lock.unlock();
    if (cached && cached->structure == structure) return cached;

    auto entry = std::make_shared<Entry>();
    entry->structure = structure;
    entry->plan = make_plan(structure, backend_.balance());
    std::vector<Plan> others;
    for (const ir::Balance other : ir::Balance::all()) {
        if (entry->plan.depends_on_balance && other != backend_.balance())
            others.push_back(make_plan(structure, other));
    }
    for (Step& step : entry->plan.steps) {
        if (!step.is_primitive())
            step.kernel = backend_.prepare(step.program, in_place_of(step.program, entry->plan, others));
        if (step.has_source()) step.kernel = backend_.prepare_source(step.source);
    }
    entry->last_use = ++plans_made_;

    lock.lock();
    if (entries_.size() >= max_plans || vertices_ > max_vertices) drop_least_used();
    EntryRef& place = entries_[fingerprint];
    if (place) vertices_ -= place->structure.vertices.size();
    vertices_ += structure.vertices.size();
    return place = std::move(entry);
}

// An eighth at a time, so that the sorting costs each new plan little.
void PlanCache::drop_least_used() {
    std::vector<std::pair<std::uint64_t, std::uint64_t>> by_use;
    by_use.reserve(entries_.size());
    for (const auto& [fingerprint, entry] : entries_) by_use.emplace_back(entry->last_use, fingerprint);
    std::sort(by_use.begin(), by_use.end());
    for (const auto& [last_use, fingerprint] : by_use) {
        if (entries_.size() <= max_plans - max_plans / 8 && vertices_ <= max_vertices - max_vertices / 8)
            break;
        vertices_ -= entries_.extract(fingerprint).mapped()->structure.vertices.size();
    }
}

}  // namespace pixfuse::detail
