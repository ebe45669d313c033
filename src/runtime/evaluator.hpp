#pragma once

#include "ir/node.hpp"
#include "runtime/shortcuts.hpp"
#include "runtime/staged_run.hpp"

namespace pixfuse::detail {

/// Takes expressions through the passes that turn them into work on one queue. It serves one thread at a
/// time, and reuses its memory from call to call. Its calls throw Unloaded, with nothing done, if they need
/// a kernel that is not ready.
class Evaluator {
public:
    using Roots = std::span<const ir::Node* const>;
    using Targets = std::span<const Mat* const>;

    explicit Evaluator(const std::shared_ptr<Queue>& queue);

    /// Writes each root to its target, which has its size and type. None is empty.
    void run(Roots roots, Targets targets);
    /// The passes of run() up to the plan. The job is valid until the evaluator's next call.
    Job plan(Roots roots, Targets targets);

    /// Comes straight after run(), if the call that led to it has a name. Returns whether it is kept.
    bool keep_last_run(const CallName& name);
    /// Runs a kept call of that name on the name's images. False, with nothing done, if there is none.
    bool repeat(const CallName& name);

    /// Notices that a capture of the queue has begun or ended. Call it ahead of any other work.
    void follow_capture() {
        // A graph may run beside the stream's later work, so they share no memory.
        if (uses.follow_capture()) staged_.drop_arena();
    }
    /// Refuses a call that a graph could not repeat.
    void check_recordable(Roots roots, Targets targets);

    UseTracker uses;

private:
    RecentPlan& plan_for(const ir::Structure& structure);
    bool run_as_transfer(Roots roots, Targets targets);
    void launch(const Job& job);
    bool run_as_one_kernel(const Job& job);

    Queue& queue_;  ///< `uses` keeps it alive.
    PlanCache& plans_;
    ir::Dag dag_;
    std::vector<RecentPlan> recent_plans_;  ///< By fingerprint. Empty until one is needed.
    Transporter transporter_{queue_};
    StagedRun staged_{queue_, plans_, uses, transporter_};
    Shortcuts shortcuts_;

    RecentPlan* last_plan_ = nullptr;  ///< Of the last run, unless that was a plain transfer.
    std::vector<View> views_;
    std::vector<ir::Payload> payloads_;
};

}  // namespace pixfuse::detail
