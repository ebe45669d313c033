#include <pixfuse/arithmetic.hpp>
#include <pixfuse/filters.hpp>
#include <pixfuse/morphology.hpp>

#include <algorithm>

#include "core/geometry.hpp"
#include "ops/chords.hpp"

namespace pixfuse {
namespace {

using namespace ops;

/// What loses to every pixel.
double loser_of(Op op, Depth depth) {
    if (is_float(depth)) return std::numeric_limits<double>::quiet_NaN();
    return std::numeric_limits<double>::max() * (op == Op::window_min ? 1 : -1);
}

/// Rectangles that each hold the anchor, and together make the shape, as those of a disc or a cross do. None
/// if there are no such.
std::vector<Cells> as_rectangles(const Matrix& shape, Cells cells) {
    const auto [width, height] = cells.size;
    struct Run {
        int first;
        int end;

        bool holds(Run other) const {
            return other.first == other.end || (first <= other.first && other.end <= end);
        }
    };
    std::vector<Run> runs;
    for (int y = 0; y < height; ++y) {
        const auto row = std::span(shape.values()).subspan(static_cast<std::size_t>(y) * width, width);
        Run run{cells.left, cells.left};
        while (run.end < width && row[run.end] != 0) ++run.end;
        while (run.first > 0 && run.first < run.end && row[run.first - 1] != 0) --run.first;
        if (std::ranges::count(row, 0.0) != width - (run.end - run.first)) return {};
        if (y > 0 && !(y <= cells.top ? run.holds(runs.back()) : runs.back().holds(run))) return {};
        runs.push_back(run);
    }
    std::vector<Cells> rectangles;
    for (int y = 0; y < height; ++y) {
        const Run run = runs[y];
        const auto holds_it = [&](Run other) { return other.holds(run); };
        const auto is_it = [&](Run other) { return other.holds(run) && run.holds(other); };
        if (run.first == run.end || std::any_of(runs.begin(), runs.begin() + y, is_it)) continue;
        const auto top = static_cast<int>(std::ranges::find_if(runs, holds_it) - runs.begin());
        const auto rows = static_cast<int>(std::ranges::count_if(runs, holds_it));
        rectangles.push_back({{run.end - run.first, rows}, cells.left - run.first, cells.top - top});
    }
    return rectangles;
}

constexpr int side_for_any_pixel = 21;

/// A thread has too few registers for the longest frames of large pixels.
bool suits_a_frame(const Expr& x, Cells cells) {
    return std::max(cells.size.width, cells.size.height) <=
           (size_of(x.type()) > 8 ? side_for_any_pixel : ir::Frame::max_rectangle_side);
}

/// A shape of more is quicker by its chords.
int most_rectangles(Type type) {
    if (size_of(type) > 16) return 5;
    return type.channels > 1 || type.depth == Depth::f64 ? 8 : 10;
}

Expr over_shape(Op op, const Expr& x, Cells cells, const Matrix& shape, const Surroundings& outside) {
    if (is_one_patch(cells.size, x.type())) return fold_patch(op, x, cells, shape.values(), outside);
    const std::vector<Cells> rectangles = as_rectangles(shape, cells);
    const auto count = static_cast<int>(rectangles.size());
    if (count == 0 || count > (suits_a_frame(x, cells) ? most_rectangles(x.type()) : 2))
        return fold_chords(op, x, cells, shape.values(), outside);
    // More than these would crowd one kernel's registers.
    const int kernels = detail::divide_up(count, size_of(x.type()) > 8 ? 5 : 6);
    Expr whole;
    for (int i = 0; i < count; ++i) {
        if (i > 0 && i % detail::divide_up(count, kernels) == 0) whole = through_memory(whole);
        whole = better_of(op, whole, fold_rectangle(op, x, rectangles[i], outside, x.depth()));
    }
    // A CPU takes a pass for each rectangle.
    constexpr int few_rectangles = 3;
    if (count <= few_rectangles) return whole;
    return by_device(whole, fold_chords(op, x, cells, shape.values(), outside));
}

/// A GPU is quickest with rectangles that fit a frame, so there one of middling size is several of those in
/// turn. All but the last are even around their anchor, so that their results have the image's reflections.
Expr over_rectangle(Op op, const Expr& x, Cells cells, const Surroundings& outside) {
    constexpr int radius = side_for_any_pixel / 2;
    constexpr int most_steps = 4;
    Expr at_once = fold_rectangle(op, x, cells, outside, x.depth());
    if (suits_a_frame(x, cells)) return at_once;
    Expr stepped = x;
    for (int steps = 0; std::max(cells.size.width, cells.size.height) > 2 * radius + 1; ++steps) {
        const int across = std::min({radius, cells.left, cells.size.width - 1 - cells.left});
        const int down = std::min({radius, cells.top, cells.size.height - 1 - cells.top});
        if (steps == most_steps) return at_once;
        stepped =
            fold_rectangle(op, stepped, {{2 * across + 1, 2 * down + 1}, across, down}, outside, x.depth());
        cells = {{cells.size.width - 2 * across, cells.size.height - 2 * down},
                 cells.left - across,
                 cells.top - down};
    }
    return by_device(fold_rectangle(op, stepped, cells, outside, x.depth()), at_once);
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
        result = zeros == 0 ? over_rectangle(op, result, {size, n * cells.left, n * cells.top}, outside)
                            : over_shape(op, result, cells, shape, outside);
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
