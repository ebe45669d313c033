#include "ops/color/demosaic.hpp"

#include <pixfuse/filters.hpp>
#include <pixfuse/warping.hpp>

namespace pixfuse {
namespace {

using namespace ops;

/// Guesses at the colours that a pixel lacks, named by where the sensor has them.
struct Guesses {
    Expr beside;
    Expr above;
    Expr at_corners;
    Expr all_around;  ///< Green, at a red or a blue pixel.
};

Guesses by_means(const Expr& x, bool follows_edges, Border border) {
    const Expr wide = ir::convert(x, arithmetic_depth(x.depth()));
    const auto at = [&](int dx, int dy) { return neighbour(wide, dx, dy, border); };
    const auto of_two = [&](const Expr& a, const Expr& b) {
        return is_float(x.depth()) ? ir::convert((a + b) * 0.5, x.depth()) : apply(Op::average, {a, b});
    };
    const auto of_four = [&](const Expr& a, const Expr& b, const Expr& c, const Expr& d) {
        return is_float(x.depth()) ? ir::convert((a + b + (c + d)) * 0.25, x.depth())
                                   : apply(Op::average_of_four, {a, b, c, d});
    };
    const Expr left = at(-1, 0);
    const Expr right = at(1, 0);
    const Expr up = at(0, -1);
    const Expr down = at(0, 1);
    const Expr beside = of_two(left, right);
    const Expr above = of_two(up, down);
    return {beside, above, of_four(at(-1, -1), at(1, -1), at(-1, 1), at(1, 1)),
            follows_edges ? select(absdiff(left, right) > absdiff(up, down), above, beside)
                          : of_four(left, right, up, down)};
}

/// A mask of the pixels whose row, or whose row plus column, has that parity.
Expr with_parity(Size size, bool adds_column, int parity) {
    const auto pattern = [&](int rows) {
        const auto [column, row] = coordinates({size.width, rows}, Depth::s32);
        return (adds_column ? (column & 1) ^ (row & 1) : row & 1) == parity;
    };
    // A CPU reads two rows of bytes faster than it narrows the coordinates.
    return by_device(pattern(size.height), ir::reindex(through_memory(pattern(2)), ir::Mapping::wrap, size));
}

/// Malvar, He and Cutler, "High-quality linear interpolation for demosaicing of Bayer-patterned color
/// images", 2004. Their filters are in 8ths.
Guesses by_gradients(const Expr& x, Border border) {
    const Depth work = working_depth({x}, x.depth());
    const auto filtered = [&](const Matrix& kernel) {
        return convert(linear_filter(x, kernel, {.depth = work, .border = border}), x.depth(), 0.125);
    };
    return {
        filtered(
            {{0, 0, 0.5, 0, 0}, {0, -1, 0, -1, 0}, {-1, 4, 5, 4, -1}, {0, -1, 0, -1, 0}, {0, 0, 0.5, 0, 0}}),
        filtered(
            {{0, 0, -1, 0, 0}, {0, -1, 4, -1, 0}, {0.5, 0, 5, 0, 0.5}, {0, -1, 4, -1, 0}, {0, 0, -1, 0, 0}}),
        filtered({{0, 0, -1.5, 0, 0},
                  {0, 2, 0, 2, 0},
                  {-1.5, 0, 6, 0, -1.5},
                  {0, 2, 0, 2, 0},
                  {0, 0, -1.5, 0, 0}}),
        filtered({{0, 0, -1, 0, 0}, {0, 0, 2, 0, 0}, {-1, 2, 4, 2, -1}, {0, 0, 2, 0, 0}, {0, 0, -1, 0, 0}})};
}

}  // namespace

Primaries ops::demosaiced(std::string_view operation, const Expr& x, Bayer pattern, Demosaic method,
                          Border border) {
    check_plane(operation, x);
    detail::check_enum(operation, "pattern", pattern, Bayer::gbrg);
    detail::check_enum(operation, "method", method, Demosaic::malvar);
    static_cast<void>(reals_for(x.depth(), operation));
    if (!x.size().empty() && std::min(x.size().width, x.size().height) < 2)
        fail(operation, "an image of ", x.size(), " lacks a colour; the least is 2x2");
    const auto [beside, above, at_corners, all_around] =
        method == Demosaic::malvar ? by_gradients(x, border)
                                   : by_means(x, method == Demosaic::edge_aware, border);
    const Expr is_green =
        with_parity(x.size(), true, pattern == Bayer::rggb || pattern == Bayer::bggr ? 1 : 0);
    const Expr in_red_row =
        with_parity(x.size(), false, pattern == Bayer::bggr || pattern == Bayer::gbrg ? 1 : 0);
    // Of masks, so that they are not tested for bits again.
    const auto choose = [depth = x.depth()](const Expr& mask, const Expr& a, const Expr& b) {
        return apply(Op::select, {depth == Depth::u8 ? mask : ir::mask(mask, depth), a, b});
    };
    const Expr of_this_row = choose(is_green, beside, x);
    const Expr of_the_next = choose(is_green, above, at_corners);
    return {choose(in_red_row, of_the_next, of_this_row), choose(is_green, x, all_around),
            choose(in_red_row, of_this_row, of_the_next)};
}

Expr demosaic(const Expr& x, Bayer pattern, Color to, Demosaic method) {
    constexpr std::string_view name = "demosaic";
    return in_color(name, demosaiced(name, x, pattern, method, Border::reflect_101), to);
}

}  // namespace pixfuse
