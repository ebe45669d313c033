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
    const Depth depth = x.depth();
    const Depth wide = is_float(depth)      ? arithmetic_depth(depth)
                       : depth == Depth::u8 ? Depth::u16
                                            : Depth::s32;
    const auto at = [&](int dx, int dy) { return ir::convert(neighbour(x, dx, dy, border), wide); };
    // A half rounds up.
    const auto mean = [&](const Expr& sum, int count) {
        return ir::convert(is_float(depth) ? sum * (1.0 / count) : (sum + count / 2) >> (count / 2), depth);
    };
    const Expr row = at(-1, 0) + at(1, 0);
    const Expr column = at(0, -1) + at(0, 1);
    Guesses guesses{mean(row, 2), mean(column, 2), mean(at(-1, -1) + at(1, -1) + at(-1, 1) + at(1, 1), 4),
                    mean(row + column, 4)};
    if (follows_edges) {
        guesses.all_around = select(absdiff(at(-1, 0), at(1, 0)) > absdiff(at(0, -1), at(0, 1)),
                                    guesses.above, guesses.beside);
    }
    return guesses;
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
    const auto [column, row] = coordinates(x.size(), Depth::s32);
    const Expr in_red_column = (column & 1) == (pattern == Bayer::grbg || pattern == Bayer::bggr ? 1 : 0);
    const Expr in_red_row = (row & 1) == (pattern == Bayer::bggr || pattern == Bayer::gbrg ? 1 : 0);
    const auto by_place = [&](const Expr& at_red, const Expr& beside_red, const Expr& above_red,
                              const Expr& at_blue) {
        return select(in_red_row, select(in_red_column, at_red, beside_red),
                      select(in_red_column, above_red, at_blue));
    };
    return {by_place(at_corners, above, beside, x), select(in_red_row ^ in_red_column, x, all_around),
            by_place(x, beside, above, at_corners)};
}

Expr demosaic(const Expr& x, Bayer pattern, Color to, Demosaic method) {
    constexpr std::string_view name = "demosaic";
    return in_color(name, demosaiced(name, x, pattern, method, Border::reflect_101), to);
}

}  // namespace pixfuse
