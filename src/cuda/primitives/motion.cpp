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
    passes.launch(call.source,
                  {PrimitiveKernel::learn_mixture, {mixture.kind, std::min(frame.type.channels, 3)}},
                  detail::divide_up<std::int64_t>(frame.size.area(), primitive_threads),
                  MixtureArguments{frame.size.width, frame.size.height, plane_of(call.operand(2)),
                                   plane_of(call.result()), plane_of(call.result(1)),
                                   call.operand(1).row<ir::Learning>(0),
                                   call.weights.empty() ? ir::Learning{} : call.weights[0].as<ir::Learning>(),
                                   mixture, call.result().size.height / frame.size.height});
}

void track_windows_by(Passes& passes, const detail::PrimitiveCall& call) {
    const auto [depth, channels] = call.operand(0).type;
    const auto tracking = call.payload.as<ir::Tracking>();
    const int frames = 2 * tracking.levels;
    TrackArguments arguments{
        {},
        plane_of(call.operand(frames)),
        plane_of(call.operand(frames + 1)),
        plane_of(call.result()),
        plane_of(call.result(1)),
        plane_of(call.result(2)),
        tracking,
        tracking.width * channels * detail::divide_up(tracking.height, TrackArguments::run_length)};
    for (int i = 0; i < frames; ++i) arguments.frames[i / 2][i % 2] = plane_of(call.operand(i));
    const Size size = call.result().size;
    if (call.operands.size() == 3 && channels == 1 &&
        std::max(tracking.width, tracking.height) <= TrackArguments::most_dense_side) {
        return passes.launch({PrimitiveKernel::track_pixels, {static_cast<int>(depth)}},
                             std::int64_t{detail::divide_up(size.width, TrackArguments::dense_columns)} *
                                 detail::divide_up(size.height, TrackArguments::dense_rows),
                             arguments);
    }
    // A lane has registers to keep two runs, or to keep one and work out others.
    const int runs_of_lane = detail::divide_up(arguments.runs, 32);
    passes.launch({PrimitiveKernel::track_windows,
                   {static_cast<int>(depth), channels, runs_of_lane == 2 ? 2 : 1, runs_of_lane > 2}},
                  detail::divide_up<std::int64_t>(size.area(), primitive_threads / 32), arguments);
}

void relax_flow_by(Passes& passes, const detail::PrimitiveCall& call) {
    const Size size = call.result().size;
    const int components = call.result().type.channels;
    const auto planar = [&](int channels) {
        const int width = detail::round_up(size.width, 2 * RelaxArguments::planar_pairs);
        const std::size_t step = sizeof(float) * channels * width;
        return Plane{passes.memory<unsigned char>(static_cast<std::int64_t>(step * size.height)), step, width,
                     size.height};
    };
    const int across = detail::divide_up(size.width, RelaxArguments::kept_width);
    const int down = detail::divide_up(size.height, RelaxArguments::kept_height);
    constexpr std::size_t progress_words = sizeof(RelaxArguments::Progress) / sizeof(unsigned);
    unsigned* zeroed = passes.zeroed(progress_words + down);
    const PrimitiveKernel kernel{PrimitiveKernel::relax_flow, {components}};
    passes.launch(kernel, std::min(across * down, passes.resident_blocks(kernel)),
                  RelaxArguments{plane_of(call.operand(0)),
                                 {plane_of(call.operand(1)), plane_of(call.operand(2))},
                                 {plane_of(call.result()), plane_of(call.result(1))},
                                 planar(3),
                                 {planar(3 * components), planar(3 * components)},
                                 reinterpret_cast<RelaxArguments::Progress*>(zeroed),
                                 zeroed != nullptr ? zeroed + progress_words : nullptr,
                                 call.payload.as<ir::Relaxation>(),
                                 across,
                                 down});
}

}  // namespace

PIXFUSE_BY_PASSES(learn_mixture)
PIXFUSE_BY_PASSES(track_windows)
PIXFUSE_BY_PASSES(relax_flow)

}  // namespace pixfuse::cuda
