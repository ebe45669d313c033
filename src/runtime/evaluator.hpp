#pragma once

#include <optional>

#include "runtime/plan_cache.hpp"
#include "runtime/shortcuts.hpp"

namespace pixfuse::detail {

/// Runs expressions on one queue: finds their plan, stages what the queue can't reach, and keeps outputs
/// from spoiling inputs. It serves one thread at a time, and reuses its memory from call to call. Its calls
/// throw Unloaded, with nothing done, if they need a kernel that is not ready.
class Evaluator {
public:
    explicit Evaluator(std::shared_ptr<Queue> queue)
        : queue_(std::move(queue)), timeline_(queue_), plans_(PlanCache::of(queue_->device)) {}

    /// Writes each root to its target, which has its size and type. None is empty.
    void run(std::span<const ir::Node* const> roots, std::span<const Mat* const> targets);

    /// Comes straight after run(), if the call that led to it has a name.
    void keep_last_run(const CallName& name);
    /// Runs a kept call of that name on the name's images. False, with nothing done, if there is none.
    bool repeat(const CallName& name);

    /// The items of a batch that share a kernel.
    struct Group {
        PlanCache::EntryRef planned;
        std::vector<Size> domains;
        std::vector<View> views;
        std::vector<ir::Payload> payloads;
    };
    struct Batch {
        std::vector<Group> groups;
        std::vector<std::size_t> alone;  ///< The first root of each item that needs a run() of its own.
    };
    /// Sorts roots and their targets, which are slices of `whole`, `per_item` at a time. Nothing if an input
    /// overlaps `whole`.
    std::optional<Batch> sort_batch(std::span<const ir::Node* const> roots,
                                    std::span<const Mat* const> targets, std::size_t per_item,
                                    const Mat& whole);
    void run_group(const Group& group);

    /// An image for work queued from now on.
    Mat allocate(Size size, Type type);

    /// Notices that a capture of the queue has begun or ended. Call it ahead of run() and allocate().
    void follow_capture();
    bool capturing() const noexcept { return timeline_ != queue_; }
    /// Refuses a call that a graph could not repeat.
    void check_recordable(std::span<const ir::Node* const> roots, std::span<const Mat* const> targets);

    struct Use {
        std::weak_ptr<Storage> storage;
        Role role;
    };
    /// Keeps the memory from being freed ahead of the queue's work.
    void note_use(const Mat& mat, Role role) {
        Storage* storage = Access::storage(mat);
        // Calls are done with host memory on return.
        if (storage == nullptr || mat.memory() == Memory::host) return;
        storage->used_by(timeline_, role);
        if (use_log_ != nullptr) log_use(mat, role);
    }
    void note_use(const Use& use);
    /// Also lists the uses there, until it is given null.
    void log_uses(std::vector<Use>* log) noexcept { use_log_ = log; }

private:
    /// Where a Buffer is during this call.
    struct Place {
        View view;
        Mat temporary;
        bool detoured = false;  ///< An output that is written elsewhere, and copied to its target at the end.
        View in_inbox;          ///< Where a small output for host memory waits for the host.
    };

    /// A plan that this stream has run of late, which it finds again without the device's lock.
    struct RecentPlan {
        PlanCache::EntryRef planned;
        std::array<std::uint64_t, 4>
            ready_layouts{};  ///< Hashes of those whose kernels are known to be loaded.
        unsigned layouts_seen = 0;
    };

    RecentPlan& plan_for(const ir::Structure& structure);
    void log_use(Mat owner, Role role);
    const Mat& mat_of(const Buffer& input_or_output, std::span<const Mat* const> targets) const noexcept {
        return input_or_output.is_input ? graph_.node(input_or_output.vertex).mat
                                        : *targets[input_or_output.output];
    }
    bool run_as_one_kernel(const Plan& plan, std::span<const Mat* const> targets);
    bool run_in_bands(const Plan& plan, std::span<const Mat* const> targets);
    Arguments arguments_of(const Step& step, Size domain, std::span<const View> views);
    void launch_midway(const KernelRef& kernel, const Arguments& arguments);
    void place_inputs(const Plan& plan);
    void place_outputs(const Plan& plan, std::span<const Mat* const> targets);
    void place_in_inbox(Place& place, const Buffer& buffer, const Mat& target);
    void place_temporary(Place& place, Size size, Type type);
    void stage_inputs(const Plan& plan);
    void expect(RecentPlan& recent, std::span<const Mat* const> targets);
    Forecast forecast(const Plan& plan, std::span<const Mat* const> targets) const;
    Forecast::Launch copying(View source, View target) const;
    void run_step(const Plan& plan, const Step& step, int index);
    void deliver_outputs(std::span<const Mat* const> targets);
    void deliver(const View& source, const Mat& target);
    void copy_in(const Mat& source, const View& target);
    void copy_by_kernel(const View& source, const View& target);
    const Stream& bridge_to(const Mat& mat);

    std::shared_ptr<Queue> queue_;
    std::shared_ptr<Timeline> timeline_;  ///< The same object, or the graph that it is captured into.
    std::vector<Use>* use_log_ = nullptr;

    ir::Graph graph_;
    PlanCache& plans_;
    std::vector<RecentPlan> recent_plans_;  ///< By fingerprint. Empty until one is needed.

    Shortcuts shortcuts_;
    const Step* only_step_ = nullptr;  ///< Of the last run, if that was one kernel without copies.

    std::vector<Place> places_;
    std::vector<View> views_;
    std::vector<ir::Payload> payloads_;
    bool in_place_ = false;
    bool touches_host_ = false;

    Mat arena_;  ///< Holds small temporaries, such as the results of reductions.
    std::size_t arena_used_ = 0;
    std::size_t inbox_used_ = 0;
    std::optional<Stream> bridge_;
};

}  // namespace pixfuse::detail
