#include "cuda/primitives/fft.hpp"

#include "core/counters.hpp"
#include "core/fail.hpp"

namespace pixfuse::cuda {
namespace {

using detail::fail;

void check_cufft(api::Status status) {
    if (status == api::cufft_out_of_memory) fail<OutOfMemoryError>("dft", "cuFFT is out of memory");
    if (status != api::success) fail<DeviceError>("dft", "cuFFT error ", status);
}

int kind_of(Type source, Type result) {
    const bool single = source.depth == Depth::f32;
    if (source.channels == 1) return single ? api::cufft_r2c : api::cufft_d2z;
    if (result.channels == 1) return single ? api::cufft_c2r : api::cufft_z2d;
    return single ? api::cufft_c2c : api::cufft_z2z;
}

}  // namespace

const Loaded<api::Cufft>& cufft() {
    static const auto& library =
        *new auto(load_from_toolkit<api::Cufft>("cufft", 12, toolkits_for(driver().version)));
    return library;
}

Fft::FftShape Fft::shape_of(const detail::PrimitiveCall& call) {
    const detail::View& source = call.operand(0);
    return {call.result().type.channels == 1 ? call.result().size : source.size,
            kind_of(source.type, call.result().type), call.payload.as<ir::Transform>().by_rows, call.items};
}

Fft::CufftPlan Fft::make_plan(const FftShape& shape, Spares<CufftPlan>& spares) {
    if (!cufft().problem.empty()) fail<DeviceError>("dft", "cuFFT is missing: ", cufft().problem);
    // Only this slow path destroys plans, as that may wait for the device.
    while (const auto excess = spares.take([](const CufftPlan&) { return true; }, max_plans))
        cufft().cufftDestroy(excess->handle);
    const auto [width, height] = shape.size;
    std::array<long long, 2> lengths{height, width};
    const bool flat = shape.by_rows || width == 1 || height == 1;
    if (flat) lengths[0] = shape.by_rows ? width : shape.size.area();
    const long long signals = (shape.by_rows ? height : 1LL) * shape.items;
    CufftPlan plan{shape, 0, 0};
    check_cufft(cufft().cufftCreate(&plan.handle));
    api::Status status = cufft().cufftSetAutoAllocation(plan.handle, 0);
    if (status == api::success) {
        status = cufft().cufftMakePlanMany64(plan.handle, flat ? 1 : 2, lengths.data(), nullptr, 1, 0,
                                             nullptr, 1, 0, shape.kind, signals, &plan.work_bytes);
    }
    if (status != api::success) cufft().cufftDestroy(plan.handle);
    check_cufft(status);
    return plan;
}

void Fft::list_missing(const detail::PrimitiveCall& call, Gpu::Loads& loads) const {
    const FftShape shape = shape_of(call);
    Spares<CufftPlan>& spares = Spares<CufftPlan>::of(gpu_);
    const auto suits = [shape](const CufftPlan& plan) { return plan.shape == shape; };
    if (std::any_of(plans_.begin(), plans_.end(), [&](const auto& plan) { return suits(*plan); }) ||
        spares.has(suits)) {
        return;
    }
    loads.emplace_back([&spares, shape, suits] {
        static std::mutex& one_at_a_time = *new std::mutex;  // An eval may list one shape several times.
        const std::lock_guard lock(one_at_a_time);
        if (!spares.has(suits)) spares.give(make_plan(shape, spares));
    });
}

const std::shared_ptr<Fft::CufftPlan>& Fft::plan_for(Launcher& launcher, const FftShape& shape) {
    const auto suits = [&shape](const CufftPlan& plan) { return plan.shape == shape; };
    const auto cached =
        std::find_if(plans_.begin(), plans_.end(), [&](const auto& plan) { return suits(*plan); });
    if (cached != plans_.end()) {
        plans_.splice(plans_.begin(), plans_, cached);
        return plans_.front();
    }
    Spares<CufftPlan>& spares = Spares<CufftPlan>::of(gpu_);
    const std::optional<CufftPlan> spare = spares.take(suits);
    if (plans_.size() == max_plans) {
        launcher.keep_until_done({std::move(plans_.back())});
        plans_.pop_back();
    }
    std::shared_ptr<CufftPlan> plan(new CufftPlan(spare ? *spare : make_plan(shape, spares)),
                                    [&spares](CufftPlan* unused) {
                                        if (!driver().forked()) spares.give(*unused);
                                        delete unused;
                                    });
    check_cufft(cufft().cufftSetStream(plan->handle, launcher.stream));
    return plans_.emplace_front(std::move(plan));
}

void Fft::transform(Launcher& launcher, const detail::PrimitiveCall& call) {
    const auto how = call.payload.as<ir::Transform>();
    const detail::View& source = call.operand(0);
    const auto& plan = plan_for(launcher, shape_of(call));
    if (launcher.capture()) launcher.keep_until_done({plan});
    const auto work = launcher.workspace(plan->work_bytes);
    if (plan->work_area != work.get()) check_cufft(cufft().cufftSetWorkArea(plan->handle, work.get()));
    plan->work_area = work.get();
    check_cufft(cufft().cufftXtExec(plan->handle, source.data, call.result().data,
                                    how.inverse ? api::cufft_inverse : api::cufft_forward));
    ++detail::tally().launches;
}

}  // namespace pixfuse::cuda
