#include "core/geometry.hpp"
#include "cuda/device/primitives/feature_arguments.hpp"
#include "cuda/primitives/key_lists.hpp"
#include "cuda/primitives/passes.hpp"
#include "cuda/primitives/primitives.hpp"
#include "ir/corner_search.hpp"

// The primitives of keypoints and their descriptors.
namespace pixfuse::cuda {
namespace {

int blocks_for_warps(int warps) {
    return detail::divide_up(warps, primitive_threads / 32);
}

void list_corners_by(Passes& passes, const detail::PrimitiveCall& call) {
    using detail::divide_up;
    const auto search = call.payload.as<ir::CornerSearch>();
    const int levels = search.shares.levels;
    const auto quotas = search.shares.quotas(search.times);
    const auto room_for = [&](int level) {
        const Rect part = search.searched(call.operand(level).size);
        const int apart = search.peaks_only != 0 ? 2 : 1;  // No two peaks touch.
        return Size{divide_up(part.width, apart), divide_up(part.height, apart)}.area();
    };
    std::int64_t room = 1;
    for (int level = 0; level < levels; ++level) room += room_for(level);
    KeyLists lists(passes, levels, room);
    CornerArguments arguments{plane_of(call.result()), plane_of(call.result(1)), search.threshold,
                              search.margin, search.peaks_only};
    int most_tiles = 0;
    for (int level = 0; level < levels; ++level) {
        const Rect part = search.searched(call.operand(level).size);
        const int across = std::max(divide_up(part.width, corner_tile_width - 2), 1);
        const int tiles = across * std::max(divide_up(part.height, corner_tile_height - 2), 1);
        arguments.levels[level] = {plane_of(call.operand(level)),
                                   plane_of(call.operand(levels + level)),
                                   lists.next(room_for(level)),
                                   across,
                                   tiles,
                                   quotas[level].first,
                                   quotas[level].count};
        most_tiles = std::max(most_tiles, tiles);
    }
    passes.launch({PrimitiveKernel::list_corners, {CornerArguments::gather}}, most_tiles, arguments, levels);
    passes.launch({PrimitiveKernel::list_corners, {CornerArguments::sort}},
                  lists.blocks(call.result().size.height), arguments, levels);
}

void choose_keypoints_by(Passes& passes, const detail::PrimitiveCall& call) {
    const auto choice = call.payload.as<ir::KeypointChoice>();
    const int levels = choice.shares.levels;
    const auto quotas = choice.shares.quotas(choice.times());
    const int corners = call.operand(0).size.height;
    KeyLists lists(passes, levels, corners);
    KeypointArguments arguments{
        plane_of(call.operand(0)), plane_of(call.operand(1)),  passes.memory<ir::Keypoint>(corners),
        plane_of(call.result()),   call.result(1).row<int>(0), choice.radius,
        choice.by_harris};
    int most_corners = 0;
    for (int level = 0; level < levels; ++level) {
        const auto [first, count] = quotas[level];
        arguments.levels[level] = {plane_of(call.operand(2 + level)), lists.next(count), first,
                                   count / choice.times()};
        most_corners = std::max(most_corners, count);
    }
    passes.launch({PrimitiveKernel::choose_keypoints, {KeypointArguments::measure}},
                  blocks_for_warps(most_corners), arguments, levels);
    passes.launch({PrimitiveKernel::choose_keypoints, {KeypointArguments::sort}},
                  lists.blocks(choice.shares.capacity), arguments, levels);
}

void describe_keypoints_by(Passes& passes, const detail::PrimitiveCall& call) {
    DescribeArguments arguments{plane_of(call.operand(0)),
                                plane_of(call.result()),
                                {},
                                ir::PatchTests::of(call.payload.as<ir::PatchTests::Form>())};
    for (std::size_t level = 0; level < ir::max_pyramid_levels; ++level)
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

PIXFUSE_BY_PASSES(list_corners)
PIXFUSE_BY_PASSES(choose_keypoints)
PIXFUSE_BY_PASSES(describe_keypoints)
PIXFUSE_BY_PASSES(match_rows)

}  // namespace pixfuse::cuda
