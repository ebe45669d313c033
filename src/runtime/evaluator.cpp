#include "runtime/evaluator.hpp"

#include "core/fail.hpp"
#include "runtime/devices.hpp"

namespace pixfuse::detail {
namespace {

constexpr std::size_t recent_plan_slots = 128;

}  // namespace

Evaluator::Evaluator(const std::shared_ptr<Queue>& queue)
    : uses(queue), queue_(*queue), plans_(PlanCache::of(backend_of(queue->device))) {}

void Evaluator::run(Roots roots, Targets targets) {
    last_plan_ = nullptr;
    if (uses.capturing()) check_recordable(roots, targets);
    for (const Mat* target : targets) uses.note(*target, Role::writer);
    if (run_as_transfer(roots, targets)) return;

    // 1. List the nodes, and part their structure from their sizes, pointers and numbers.
    dag_.read(roots, queue_.device.is_cuda());
    // 2. Find the structure's plan. The first time, make_plan() schedules the nodes into waves and lowers
    //    each wave to programs, and the back end prepares a kernel for each program.
    RecentPlan& planned = plan_for(dag_.structure());
    // 3. Bind the plan to this call's pixels and numbers, and launch it.
    launch({dag_.nodes(), planned, targets});
    last_plan_ = &planned;
}

// At once if the images can be used as they are, and else with temporaries and copies.
void Evaluator::launch(const Job& job) {
    if (!run_as_one_kernel(job)) staged_.run(job);
}

Job Evaluator::plan(Roots roots, Targets targets) {
    dag_.read(roots, queue_.device.is_cuda());
    return {dag_.nodes(), plan_for(dag_.structure()), targets};
}

RecentPlan& Evaluator::plan_for(const ir::Structure& structure) {
    const std::uint64_t fingerprint = structure.fingerprint();
    if (recent_plans_.empty()) recent_plans_.resize(recent_plan_slots);
    RecentPlan& recent = recent_plans_[(fingerprint ^ fingerprint >> 32) % recent_plan_slots];
    if (!recent.planned || recent.planned->structure != structure)
        recent = {plans_.get(structure, fingerprint)};
    plans_.note_use(*recent.planned);
    return recent;
}

void Evaluator::check_recordable(Roots roots, Targets targets) {
    const auto check = [this](const Mat& mat) {
        if (mat.memory() == Memory::host || (queue_.device.is_cuda() && !mat.device().is_cuda())) {
            fail("eval",
                 "the stream is being captured, and a graph can't use host memory or return a value; ",
                 "use pinned or device memory of ", queue_.device);
        }
    };
    for (const Mat* target : targets) check(*target);
    dag_.read(roots, queue_.device.is_cuda());
    for (const ir::Node* node : dag_.nodes()) {
        if (node->op == ir::Op::load && !node->scalar) check(node->mat);
    }
}

// An upload or a download needs no kernel and no temporary.
bool Evaluator::run_as_transfer(Roots roots, Targets targets) {
    if (roots.size() > 1 || roots[0]->op != ir::Op::load) return false;
    const Mat& source = roots[0]->mat;
    if (queue_.reaches(source) == queue_.reaches(*targets[0])) return false;
    uses.note(source, Role::reader);
    queue_.reaches(source) ? transporter_.copy_out(View::of(source), *targets[0])
                           : transporter_.copy_in(source, View::of(*targets[0]));
    return true;
}

// The usual call, which needs no temporary. False, with nothing done, for any other.
bool Evaluator::run_as_one_kernel(const Job& job) {
    const Step* step = job.only_kernel();
    if (step == nullptr) return false;
    bool resident = true;
    bool touches_host = false;
    bool in_place = false;
    views_.clear();
    for (const int index : step->images) {
        const PlannedImage& image = job.plan.images[index];
        const Mat& mat = job.mat_of(image);
        const View& view = views_.emplace_back(View::of(mat));
        if (image.packing != Packing::any) return false;
        resident &= queue_.reaches(mat);
        touches_host |= mat.memory() == Memory::host;
        if (!image.is_input) continue;
        uses.note(mat, Role::reader);
        for (const Mat* target : job.targets) {
            if (!overlap(view, View::of(*target))) continue;
            if (!may_overwrite(image, view, View::of(*target))) return false;
            in_place = true;
        }
    }
    if (!resident) return transporter_.run_in_bands(job, in_place);
    payloads_.clear();
    job.append_payloads(*step, payloads_);
    queue_.launch(step->kernel, job.arguments_of(*step, views_, payloads_, in_place), touches_host);
    return true;
}

bool Evaluator::keep_last_run(const CallName& name) {
    return last_plan_ != nullptr && shortcuts_.keep(name, {dag_.nodes(), *last_plan_, {}});
}

bool Evaluator::repeat(const CallName& name) {
    return shortcuts_.repeat(name, [this](const Job& job) {
        plans_.note_use(*job.recent.planned);
        for (const Mat* target : job.targets) uses.note(*target, Role::writer);
        launch(job);
    });
}

}  // namespace pixfuse::detail
