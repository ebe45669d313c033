#include "core/geometry.hpp"
#include "cuda/device/primitives/feature_arguments.hpp"
#include "cuda/primitives/passes.hpp"
#include "cuda/primitives/primitives.hpp"

// The primitives of keypoints and their descriptors.
namespace pixfuse::cuda {
namespace {

int blocks_for_warps(int warps) {
    return detail::divide_up(warps, primitive_threads / 32);
}

void measure_keypoints_by(Passes& passes, const detail::PrimitiveCall& call) {
    passes.launch({PrimitiveKernel::measure_keypoints, {}}, blocks_for_warps(call.result().size.height),
                  MeasureArguments{plane_of(call.operand(0)), plane_of(call.operand(1)),
                                   plane_of(call.result()), call.payload.as<int>()});
}

void describe_keypoints_by(Passes& passes, const detail::PrimitiveCall& call) {
    DescribeArguments arguments{plane_of(call.operand(0)),
                                plane_of(call.result()),
                                {},
                                ir::PatchTests::of(call.payload.as<ir::PatchTests::Form>())};
    for (std::size_t level = 0; level < ir::max_described_levels; ++level)
        arguments.levels[level] = plane_of(call.operand(1 + level));
    passes.launch({PrimitiveKernel::describe_keypoints, {}}, blocks_for_warps(call.result().size.height),
                  arguments);
}

void match_rows_by(Passes& passes, const detail::PrimitiveCall& call) {
    passes.launch(
        {PrimitiveKernel::match_rows, {static_cast<int>(call.payload.as<ir::RowSum>())}},
        detail::divide_up(call.result().size.height, RowMatchArguments::block_queries),
        RowMatchArguments{plane_of(call.operand(0)), plane_of(call.operand(1)), plane_of(call.operand(3)),
                          plane_of(call.result()), plane_of(call.result(1)), call.operand(2).row<int>(0),
                          static_cast<int>(call.operand(0).row_bytes())});
}

}  // namespace

PIXFUSE_BY_PASSES(measure_keypoints)
PIXFUSE_BY_PASSES(describe_keypoints)
PIXFUSE_BY_PASSES(match_rows)

}  // namespace pixfuse::cuda
