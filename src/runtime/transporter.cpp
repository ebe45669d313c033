#include "runtime/transporter.hpp"

#include <pixfuse/eval.hpp>

#include "memory/access.hpp"

namespace pixfuse::detail {
namespace {

Mat host_image(const View& view) {
    return Mat::wrap(view.data, view.size, view.type, view.step);
}

}  // namespace

// The CPU can't address a GPU's memory, so a stream of that GPU does the copy while both wait.
const Stream& Transporter::bridge_to(const Mat& mat) {
    if (!bridge_ || bridge_->device() != mat.device()) bridge_.emplace(mat.device());
    queue_.synchronize();
    return *bridge_;
}

void Transporter::copy_in(const Mat& source, const View& target) {
    if (target.items > 1) {
        for (const auto& [from, to] : as_single_images(View::of(source), target))
            copy_in(Access::alias(source, from, source.memory()), to);
        return;
    }
    if (Transfers* transfers = queue_.transfers()) return transfers->copy_in(source, target);
    copy(source, host_image(target), bridge_to(source));
}

void Transporter::copy_out(const View& source, const Mat& target) {
    if (source.items > 1) {
        for (const auto& [from, to] : as_single_images(source, View::of(target)))
            copy_out(from, Access::alias(target, to, target.memory()));
        return;
    }
    if (Transfers* transfers = queue_.transfers()) return transfers->copy_out(source, target);
    const Stream& bridge = bridge_to(target);
    copy(host_image(source), target, bridge);
    bridge.synchronize();
}

bool Transporter::run_in_bands(const Job& job, bool in_place) {
    using Operand = Transfers::Operand;
    const Step& step = job.plan.steps.front();
    const auto on_host = [](const Mat* mat) { return mat->memory() == Memory::host; };
    if (std::none_of(job.targets.begin(), job.targets.end(), on_host) || queue_.transfers() == nullptr ||
        step.program.reduces() || step.program.needs_coordinates() || job.node(step.items_vertex).items > 1) {
        return false;
    }
    std::vector<Operand> operands;
    for (const int index : step.images) {
        const PlannedImage& image = job.plan.images[index];
        const Mat& mat = job.mat_of(image);
        if (!image.read_in_place || !(on_host(&mat) || queue_.reaches(mat))) return false;
        operands.push_back({View::of(mat), !on_host(&mat)   ? Operand::resident
                                           : image.is_input ? Operand::host_input
                                                            : Operand::host_output});
    }
    const auto is_uploaded = [](const Operand& operand) { return operand.role == Operand::host_input; };
    if (std::none_of(operands.begin(), operands.end(), is_uploaded)) return false;
    Forecast::Launch band{step.kernel, operands[0].view.size};
    for (const auto& [view, role] : operands)
        band.views.push_back(role == Operand::resident ? view : like_a_temporary(view.size, view.type));
    std::vector<ir::Payload> payloads;
    job.append_payloads(step, payloads);
    return queue_.transfers()->run_in_bands(
        operands, [&] { queue_.expect({{band}}); },
        [&](std::span<const View> views) {
            launch_midway(queue_, step.kernel, {views[0].size, views, payloads, in_place}, true);
        });
}

}  // namespace pixfuse::detail
