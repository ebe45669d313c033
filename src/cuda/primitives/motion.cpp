#include "core/geometry.hpp"
#include "cuda/device/primitives/motion_arguments.hpp"
#include "cuda/primitives/passes.hpp"
#include "cuda/primitives/primitives.hpp"

// The primitives of backgrounds and flow.
namespace pixfuse::cuda {
namespace {

void learn_mixture_by(Passes& passes, const detail::PrimitiveCall& call) {
    const detail::View& frame = call.operand(0);
    const auto mixture = call.payload.as<ir::Mixture>();
    passes.launch({PrimitiveKernel::learn_mixture,
                   {static_cast<int>(frame.type.depth), mixture.kind, frame.type.channels}},
                  detail::divide_up<std::int64_t>(frame.size.area(), primitive_threads),
                  MixtureArguments{plane_of(frame), plane_of(call.operand(2)), plane_of(call.result()),
                                   plane_of(call.result(1)), call.operand(1).row<ir::Learning>(0), mixture});
}

void track_windows_by(Passes& passes, const detail::PrimitiveCall& call) {
    const auto [depth, channels] = call.operand(0).type;
    const auto tracking = call.payload.as<ir::Tracking>();
    // A small window leaves registers for more warps.
    constexpr int few_elements = 6;
    const int kept =
        tracking.width * tracking.height * channels <= 32 * few_elements ? few_elements : most_kept_elements;
    passes.launch(
        {PrimitiveKernel::track_windows, {static_cast<int>(depth), channels, kept}},
        detail::divide_up<std::int64_t>(call.result().size.area(), primitive_threads / 32),
        TrackArguments{plane_of(call.operand(0)), plane_of(call.operand(1)), plane_of(call.operand(2)),
                       plane_of(call.operand(3)), plane_of(call.result()), plane_of(call.result(1)),
                       plane_of(call.result(2)), tracking});
}

}  // namespace

PIXFUSE_BY_PASSES(learn_mixture)
PIXFUSE_BY_PASSES(track_windows)

}  // namespace pixfuse::cuda
