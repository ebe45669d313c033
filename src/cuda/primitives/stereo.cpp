#include <algorithm>

#include "core/geometry.hpp"
#include "cuda/device/primitives/stereo_arguments.hpp"
#include "cuda/primitives/passes.hpp"
#include "cuda/primitives/primitives.hpp"

// The primitives of stereo.
namespace pixfuse::cuda {
namespace {

void match_blocks_by(Passes& passes, const detail::PrimitiveCall& call) {
    const auto search = call.payload.as<ir::BlockSearch>();
    const Size size = call.result().size;
    const int across = detail::divide_up(size.width, primitive_threads - 2 * search.radius);
    const std::int64_t down = detail::divide_up(size.height, block_tile_rows);
    const std::int64_t piece_rows = down + 2 * search.radius / block_tile_rows;
    const BlockArguments arguments{
        plane_of(call.operand(0)),
        plane_of(call.operand(1)),
        plane_of(call.result()),
        search,
        across,
        passes.memory<ColumnPiece>(piece_rows * BlockArguments::copies * size.width)};
    passes.launch({PrimitiveKernel::pack_columns, {}},
                  piece_rows * detail::divide_up(size.width, primitive_threads), arguments,
                  BlockArguments::copies);
    const bool is_strict = search.uniqueness > 0;
    passes.launch(
        {is_strict ? PrimitiveKernel::match_unique_blocks : PrimitiveKernel::match_blocks, {is_strict}},
        across * down, arguments);
}

void match_paths_by(Passes& passes, const detail::PrimitiveCall& call) {
    const auto search = call.payload.as<ir::PathSearch>();
    const Size size = call.result().size;
    const Depth depth = ir::census_bits + search.jump_penalty <= UINT8_MAX ? Depth::u8 : Depth::u16;
    const std::int64_t sums = size.area() * search.disparities * search.directions;
    const PathArguments arguments{plane_of(call.operand(0)),
                                  plane_of(call.operand(1)),
                                  plane_of(call.result()),
                                  plane_of(call.result(1)),
                                  passes.memory<std::byte>(sums * static_cast<int>(size_of(depth))),
                                  search};
    constexpr std::int64_t warps = primitive_threads / 32;
    const int per_lane = search.disparities / 32;
    passes.launch({PrimitiveKernel::match_paths, {static_cast<int>(depth), per_lane, search.directions}},
                  detail::divide_up<std::int64_t>(std::max(size.width, size.height), warps), arguments,
                  search.directions);
    passes.launch(
        {PrimitiveKernel::choose_disparities, {static_cast<int>(depth), per_lane, search.directions}},
        detail::divide_up(std::int64_t{detail::divide_up(size.width, chosen_run)} * size.height, warps),
        arguments);
}

}  // namespace

PIXFUSE_BY_PASSES(match_blocks)
PIXFUSE_BY_PASSES(match_paths)

}  // namespace pixfuse::cuda
