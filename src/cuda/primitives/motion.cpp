#include <algorithm>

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

void relax_flow_by(Passes& passes, const detail::PrimitiveCall& call) {
    const Size size = call.result().size;
    const int components = call.result().type.channels;
    const auto spare_plane = [&](int channels) {
        return plane_of({reinterpret_cast<std::byte*>(passes.memory<float>(size.area() * channels)),
                         sizeof(float) * channels * size.width,
                         size,
                         {Depth::f32, channels}});
    };
    const int across = detail::divide_up(size.width, RelaxArguments::kept_width);
    RelaxArguments arguments{
        plane_of(call.operand(0)),
        {plane_of(call.operand(1)), plane_of(call.operand(2))},
        {spare_plane(components), spare_plane(2 * components)},
        {spare_plane(components), spare_plane(2 * components)},
        {plane_of(call.result()), plane_of(call.result(1))},
        passes.memory<RelaxArguments::Progress>(1),
        reinterpret_cast<unsigned long long*>(passes.zeroed(2 * RelaxArguments::batch_length + 1)),
        call.payload.as<ir::Relaxation>(),
        0,
        across,
        across * detail::divide_up(size.height, RelaxArguments::kept_height)};
    // Most launches find that the flow has settled, and a small grid is over sooner.
    const int blocks = std::min(arguments.tiles, passes.full_grid());
    for (; arguments.batch * RelaxArguments::batch_length < arguments.relaxation.iterations;
         ++arguments.batch)
        passes.launch({PrimitiveKernel::relax_flow, {components, 0}}, blocks, arguments);
    passes.launch({PrimitiveKernel::relax_flow, {components, 1}}, blocks, arguments);
}

}  // namespace

PIXFUSE_BY_PASSES(learn_mixture)
PIXFUSE_BY_PASSES(track_windows)
PIXFUSE_BY_PASSES(relax_flow)

}  // namespace pixfuse::cuda
