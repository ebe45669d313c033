#pragma once

#include "runtime/transporter.hpp"
#include "runtime/use_tracker.hpp"

namespace pixfuse::detail {

/// Runs any job: it finds memory for each of the plan's images, so that no output spoils an input, and then
/// runs the steps. It reuses its own memory from job to job.
class StagedRun {
public:
    StagedRun(Queue& queue, const PlanCache& plans, UseTracker& uses, Transporter& transporter)
        : queue_(queue), plans_(plans), uses_(uses), transporter_(transporter) {}

    /// Throws Unloaded, with nothing done, if a kernel is not ready.
    void run(const Job& job);
    /// Later jobs share no memory with earlier ones.
    void drop_arena() noexcept { arena_ = {}; }

private:
    /// Where a PlannedImage is during this job.
    struct Place {
        View view;
        Mat temporary;
        bool detoured = false;  ///< An output that is written elsewhere, and copied to its target at the end.
        View in_inbox;          ///< Where a small output for host memory waits; see Transfers::inbox.
    };

    void place_inputs(const Job& job);
    void place_outputs(const Job& job);
    void place_in_inbox(Place& place, const PlannedImage& image, const Mat& target);
    void place_temporary(const Job& job, int image);
    void load_kernels(const Job& job);
    Forecast forecast(const Job& job) const;
    void stage_inputs(const Job& job);
    void run_step(const Job& job, int index);
    bool regroups_in_place(const Job& job, const Step& step);
    void run_primitive(const Job& job, const Step& step);
    void deliver_outputs(const Job& job);
    Forecast::Launch copying(View source, View target) const;
    Forecast::Launch regrouping(const View& source, const View& target) const;
    void copy_by_kernel(const View& source, const View& target);
    void launch_copy(const Forecast::Launch& copy);

    Queue& queue_;
    const PlanCache& plans_;
    UseTracker& uses_;
    Transporter& transporter_;

    std::vector<Place> places_;
    std::vector<View> views_;
    std::vector<ir::Payload> payloads_;
    PrimitiveCall primitive_{};
    bool in_place_ = false;
    bool touches_host_ = false;

    Mat arena_;  ///< Holds small temporaries, such as the results of reductions.
    std::size_t arena_used_ = 0;
    std::size_t inbox_used_ = 0;
};

}  // namespace pixfuse::detail
