#include <algorithm>

#include "core/geometry.hpp"
#include "cuda/device/primitives/polynomial_arguments.hpp"
#include "cuda/primitives/passes.hpp"
#include "cuda/primitives/primitives.hpp"

// The primitives of Farneback's flow.
namespace pixfuse::cuda {
namespace {

void shrink_frames_by(Passes& passes, const detail::PrimitiveCall& call) {
    const Size size = call.result().size;
    const auto bell = call.payload.as<ir::Bell>();
    // As many pixels as one round of columns serves, if their taps leave room for that.
    const std::int64_t room = std::max(ShrinkArguments::block_columns - 2 * bell.radius - 2, 2 * bell.radius);
    const auto piece_width = static_cast<int>(
        std::clamp<std::int64_t>(room * size.width / call.operand(0).size.width, 1, primitive_threads));
    passes.launch({PrimitiveKernel::shrink_frames, {static_cast<int>(call.operand(0).type.depth)}},
                  std::int64_t{detail::divide_up(size.width, piece_width)} * size.height,
                  ShrinkArguments{{plane_of(call.operand(0)), plane_of(call.operand(1))},
                                  {plane_of(call.result(0)), plane_of(call.result(1))},
                                  bell,
                                  piece_width},
                  2);
}

/// Returns the count of tiles. Large ones have less halo, but a small image needs enough to share its work
/// out.
std::int64_t lay_tiles(PolynomialArguments& arguments, Size size, int enough) {
    constexpr int step = 8;
    for (arguments.square_side = PolynomialArguments::most_square_side;; arguments.square_side -= step) {
        const int tile = arguments.square_side - 2 * arguments.window.radius;
        arguments.tiles_across = detail::divide_up(size.width, tile);
        const std::int64_t tiles =
            std::int64_t{arguments.tiles_across} * detail::divide_up(size.height, tile);
        if (tiles >= enough || tile < 2 * step) return tiles;
    }
}

void match_polynomials_by(Passes& passes, const detail::PrimitiveCall& call) {
    using enum PolynomialArguments::Pass;
    const auto [window, iterations] = call.payload.as<ir::PolynomialMatching>();
    const Size size = call.result().size;
    PolynomialArguments arguments{.earlier = {call.operand(0).row<float>(0), call.operand(1).row<float>(0)},
                                  .later = {call.operand(2).row<float>(0), call.operand(3).row<float>(0)},
                                  .flow = call.operand(4).row<ir::Displacement>(0),
                                  .width = size.width,
                                  .height = size.height,
                                  .window = window};
    std::vector forms{window.radius};
    std::int64_t blocks = detail::divide_up<std::int64_t>(size.area(), primitive_threads);
    if (window.radius <= PolynomialArguments::most_tiled_radius) {
        blocks = lay_tiles(arguments, size, passes.full_grid() / 8);
        for (int offset = 0; offset <= window.radius; ++offset)
            arguments.weights[offset] = window.weight(offset);
    } else {
        forms = {write_equations, blend_columns, blend_rows};
        arguments.equations = passes.memory<ir::FlowEquations>(size.area());
        arguments.column_means = passes.memory<ir::FlowEquations>(size.area());
    }
    const std::array flows{call.result().row<ir::Displacement>(0),
                           passes.memory<ir::Displacement>(size.area())};
    for (int left = iterations - 1; left >= 0; --left) {
        arguments.guess = std::exchange(arguments.flow, flows[left % 2]);
        arguments.backwards = !arguments.backwards;
        for (const int form : forms)
            passes.launch({PrimitiveKernel::match_polynomials, {form}}, blocks, arguments);
    }
}

}  // namespace

PIXFUSE_BY_PASSES(shrink_frames)
PIXFUSE_BY_PASSES(match_polynomials)

}  // namespace pixfuse::cuda
