#include <pixfuse/arithmetic.hpp>
#include <pixfuse/filters.hpp>
#include <pixfuse/morphology.hpp>

#include <algorithm>

#include "ops/windows.hpp"

namespace pixfuse {
namespace {

using namespace ops;

/// What loses to every pixel.
double loser_of(Op op, Depth depth) {
    if (is_float(depth)) return std::numeric_limits<double>::quiet_NaN();
    return std::numeric_limits<double>::max() * (op == Op::window_min ? 1 : -1);
}

Expr extremum(std::string_view name, Op op, const Expr& x, const Matrix& shape,
              const MorphologyOptions& options) {
    check_image(name, x);
    const std::int64_t zeros = std::ranges::count(shape.values(), 0.0);
    if (zeros == shape.size().area()) fail(name, "the shape has no cell that is not 0");
    const int times = options.iterations;
    if (times < 0 || times > max_iterations)
        fail(name, "the iterations must be 0 to ", max_iterations, ", not ", times);
    const Cells cells = anchored(name, shape.size(), options.anchor_x, options.anchor_y);
    const Border border = options.border.value_or(Border::constant);
    const Surroundings outside = surroundings_of(
        name, x, border, border, options.border ? options.border_value : loser_of(op, x.depth()));

    const Depth work = arithmetic_depth(x.depth());
    Expr result = ir::convert(x, work);
    // A reflection shows other pixels after each pass.
    const bool passes_add_up = zeros == 0 && border != Border::reflect && border != Border::reflect_101;
    const int longest = std::max({shape.size().width, shape.size().height, 2}) - 1;
    const int at_once = passes_add_up ? std::max((max_taps - 1) / longest, 1) : 1;
    for (int done = 0; done < times; done += at_once) {
        const int n = std::min(at_once, times - done);
        const Size size{n * (cells.size.width - 1) + 1, n * (cells.size.height - 1) + 1};
        result = zeros == 0 ? fold_rectangle(op, result, {size, n * cells.left, n * cells.top}, outside, work)
                            : fold_shape(op, result, cells, shape.values(), outside);
    }
    return ir::convert(result, x.depth());
}

}  // namespace

Expr erode(const Expr& x, const Matrix& shape, const MorphologyOptions& options) {
    return extremum("erode", Op::window_min, x, shape, options);
}

Expr dilate(const Expr& x, const Matrix& shape, const MorphologyOptions& options) {
    return extremum("dilate", Op::window_max, x, shape, options);
}

Expr morphology(const Expr& x, Morphology operation, const Matrix& shape, const MorphologyOptions& options) {
    constexpr std::string_view name = "morphology";
    detail::check_enum(name, "operation", operation, Morphology::black_hat);
    const auto eroded = [&](const Expr& of) { return extremum(name, Op::window_min, of, shape, options); };
    const auto dilated = [&](const Expr& of) { return extremum(name, Op::window_max, of, shape, options); };
    switch (operation) {
        case Morphology::erode: return eroded(x);
        case Morphology::dilate: return dilated(x);
        case Morphology::open: return dilated(eroded(x));
        case Morphology::close: return eroded(dilated(x));
        case Morphology::gradient: return subtract(dilated(x), eroded(x));
        case Morphology::top_hat: return subtract(x, dilated(eroded(x)));
        default: return subtract(eroded(dilated(x)), x);
    }
}

}  // namespace pixfuse
