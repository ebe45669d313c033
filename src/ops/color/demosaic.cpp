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

/// By a mask as it is, so that it is not tested for bits again.
Expr choose(const Expr& mask, const Expr& a, const Expr& b) {
    return apply(Op::select, {a.depth() == Depth::u8 ? mask : ir::mask(mask, a.depth()), a, b});
}

/// `at(dx, dy)` gives a neighbour in the arithmetic depth of x.
template <class At>
Guesses by_means(const Expr& x, bool follows_edges, At at) {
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
Guesses by_filters(const Expr& x, Border border) {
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

/// Chang, Cheung and Pang, "Color filter array recovery using a threshold-based variable number of
/// gradients", 1999.
class VariableGradients {
public:
    VariableGradients(const Expr& x, const Expr& is_green, Border border)
        : real_(reals_for(x.depth(), "demosaic")), depth_(x.depth()), is_green_(is_green) {
        for (int i = 0; i < 25; ++i)
            pixels_[i] = real_(i == 12 ? x : neighbour(x, i % 5 - 2, i / 5 - 2, border));
        for (const auto& [dx, dy] : {std::pair{1, 0}, {0, 1}, {-1, 0}, {0, -1}}) add_directions(dx, dy);
    }

    Guesses guesses() const {
        Expr least = directions_[0].gradient;
        Expr most = least;
        for (const Direction& each : std::span(directions_).subspan(1)) {
            least = min(least, each.gradient);
            most = max(most, each.gradient);
        }
        const Expr limit = through_memory(least + most * 0.5);
        std::array sums{real_(0), real_(0), real_(0)};
        for (const auto& [gradient, first, second] : directions_) {
            const Expr is_smooth = gradient <= limit;
            sums = {sums[0] + real_.where(is_smooth, first, 0), sums[1] + real_.where(is_smooth, second, 0),
                    sums[2] + real_.where(is_smooth, 1, 0)};
        }
        const Expr first = ir::convert(pixels_[12] + sums[0] / sums[2], depth_);
        const Expr second = ir::convert(pixels_[12] + sums[1] / sums[2], depth_);
        return {first, second, second, first};
    }

private:
    /// How much the image changes that way, and by how much the two colours that the pixel lacks are above
    /// its own there. At a green pixel they are those beside and above it; at another, green and the
    /// corners'.
    struct Direction {
        Expr gradient;
        Expr first;
        Expr second;
    };

    /// The one along (dx, dy), and the diagonal on one side of it.
    void add_directions(int dx, int dy) {
        const auto at = [&](int ahead, int aside) -> const Expr& {
            return pixels_[12 + ahead * dx - aside * dy + 5 * (ahead * dy + aside * dx)];
        };
        const auto step = [&](int ahead, int aside, int back, int over) {
            return absdiff(at(ahead, aside), at(ahead - back, aside - over));
        };
        const auto by_colour = [&](const Expr& green, const Expr& other) {
            return real_.where(is_green_, green, other);
        };
        const auto add = [&](const Expr& gradient, const Expr& ahead, const Expr& aside, const Expr& green,
                             const Expr& corners) {
            directions_.push_back({gradient, by_colour(dx != 0 ? ahead : aside, green),
                                   by_colour(dx != 0 ? aside : ahead, corners)});
        };
        const Expr own = (at(2, 0) + at(0, 0)) * 0.5;
        const Expr next = at(1, 0) - own;
        add(step(1, 0, 2, 0) + step(2, 0, 2, 0) +
                (step(1, 1, 2, 0) + step(1, -1, 2, 0) + step(2, 1, 2, 0) + step(2, -1, 2, 0)) * 0.5,
            next, (at(2, 1) + at(2, -1) + at(0, 1) + at(0, -1)) * 0.25 - own, next,
            (at(1, 1) + at(1, -1)) * 0.5 - own);

        const Expr far_own = (at(2, 2) + at(0, 0)) * 0.5;
        const Expr ahead = (at(1, 0) + at(1, 2)) * 0.5;
        const Expr aside = (at(0, 1) + at(2, 1)) * 0.5;
        add(step(1, 1, 2, 2) + step(2, 2, 2, 2) +
                by_colour(step(2, 1, 2, 2) + step(1, 2, 2, 2),
                          (step(1, 0, 1, 1) + step(0, 1, 1, 1) + step(2, 1, 1, 1) + step(1, 2, 1, 1)) * 0.5),
            ahead - at(1, 1), aside - at(1, 1), (ahead + aside) * 0.5 - far_own, at(1, 1) - far_own);
    }

    Reals real_;
    Depth depth_;
    Expr is_green_;
    std::array<Expr, 25> pixels_;  ///< In row order.
    std::vector<Direction> directions_;
};

/// The two masks that say which colour each pixel has.
struct Sensor {
    Sensor(Size size, Bayer pattern)
        : is_green(with_parity(size, true, pattern == Bayer::rggb || pattern == Bayer::bggr ? 1 : 0)),
          in_red_row(with_parity(size, false, pattern == Bayer::bggr || pattern == Bayer::gbrg ? 1 : 0)) {}

    Primaries colours(const Expr& own, const Guesses& guesses) const {
        const auto& [beside, above, at_corners, all_around] = guesses;
        const Expr of_this_row = choose(is_green, beside, own);
        const Expr of_the_next = choose(is_green, above, at_corners);
        return {choose(in_red_row, of_the_next, of_this_row), choose(is_green, own, all_around),
                choose(in_red_row, of_this_row, of_the_next)};
    }

    Expr is_green;
    Expr in_red_row;
};

/// Along one axis, three neighbours of the nearest inner pixel, from those at -1 to 2 with a mirrored border.
/// At the far end they come in reverse, which no mean shows.
template <class At>
std::array<Expr, 3> around_inner(const Expr& is_outer, At at) {
    const Expr before = at(-1);
    const Expr own = at(0);
    return {choose(is_outer, own, before), choose(is_outer, before, own), choose(is_outer, at(2), at(1))};
}

}  // namespace

Cartesian ops::outermost(Size size) {
    const auto [column, row] = coordinates(size, Depth::s32);
    return {(column == 0) | (column == size.width - 1), (row == 0) | (row == size.height - 1)};
}

Primaries ops::demosaiced_from_inside(const Expr& x, Bayer pattern, bool follows_edges) {
    const Expr wide = ir::convert(x, arithmetic_depth(x.depth()));
    const Cartesian is_outer = outermost(x.size());
    std::array<std::array<Expr, 3>, 4> rows;
    for (int dy = -1; dy <= 2; ++dy)
        rows[dy + 1] =
            around_inner(is_outer.x, [&](int dx) { return neighbour(wide, dx, dy, Border::reflect_101); });
    std::array<std::array<Expr, 3>, 3> columns;
    for (int i = 0; i < 3; ++i)
        columns[i] = around_inner(is_outer.y, [&](int dy) { return rows[dy + 1][i]; });
    const auto at = [&](int dx, int dy) { return columns[dx + 1][dy + 1]; };
    Sensor sensor(x.size(), pattern);
    sensor.is_green = sensor.is_green ^ is_outer.x ^ is_outer.y;
    sensor.in_red_row = sensor.in_red_row ^ is_outer.y;
    return sensor.colours(ir::convert(at(0, 0), x.depth()), by_means(x, follows_edges, at));
}

Primaries ops::demosaiced(std::string_view operation, const Expr& x, Bayer pattern, Demosaic method,
                          Border border) {
    check_plane(operation, x);
    detail::check_enum(operation, "pattern", pattern, Bayer::gbrg);
    detail::check_enum(operation, "method", method, Demosaic::vng);
    static_cast<void>(reals_for(x.depth(), operation));
    if (!x.size().empty() && std::min(x.size().width, x.size().height) < 2)
        fail(operation, "an image of ", x.size(), " lacks a colour; the least is 2x2");
    const Sensor sensor(x.size(), pattern);
    if (method == Demosaic::vng)
        return sensor.colours(x, VariableGradients(x, sensor.is_green, border).guesses());
    if (method == Demosaic::malvar) return sensor.colours(x, by_filters(x, border));
    const Expr wide = ir::convert(x, arithmetic_depth(x.depth()));
    const auto at = [&](int dx, int dy) { return neighbour(wide, dx, dy, border); };
    return sensor.colours(x, by_means(x, method == Demosaic::edge_aware, at));
}

Expr demosaic(const Expr& x, Bayer pattern, Color to, Demosaic method) {
    constexpr std::string_view name = "demosaic";
    return in_color(name, demosaiced(name, x, pattern, method, Border::reflect_101), to);
}

}  // namespace pixfuse
