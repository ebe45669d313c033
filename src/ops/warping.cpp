#include "ops/warping.hpp"

#include <pixfuse/channels.hpp>
#include <pixfuse/items.hpp>
#include <pixfuse/operators.hpp>
#include <pixfuse/warping.hpp>

#include <algorithm>
#include <numbers>

#include "core/geometry.hpp"
#include "ops/items.hpp"
#include "ops/windows.hpp"

namespace pixfuse {
namespace {

using namespace ops;
using ir::Sampling;

/// A number for each pixel, as a sum that is never rounded. `fine` may be undefined.
struct InTwoParts {
    Expr coarse;
    Expr fine;

    Expr rounded() const { return fine.defined() ? apply(Op::add, {coarse, fine}) : coarse; }
};
using Positions = std::array<InTwoParts, 2>;

/// Along a longer side, two parts in 32F are too coarse.
constexpr int longest_side_in_floats = 1 << 16;

/// In the depth of the positions, if it blends pixels.
Expr blended_at(std::string_view name, const Expr& image, const Positions& at, const SampleOptions& options) {
    detail::check_enum(name, "interpolation", options.interpolation, Interpolation::lanczos);
    const Surroundings outside =
        surroundings_of(name, image, options.border, options.border, options.border_value);
    const auto& [x, y] = at;
    const Expr positions = x.fine.defined() ? ir::join(std::array{x.coarse, y.coarse, x.fine, y.fine})
                                            : ir::join(std::array{x.coarse, y.coarse});
    const Size size = positions.size();
    detail::check_shape(name, size, image.type());
    const int items = ir::common_items(name, image.items(), positions.items());
    if (size.empty()) return ir::with_items(fill(size, image.type(), 0), items);
    if (image.size().empty()) fail(name, "an empty image has no pixels to make ", size, " from");

    constexpr std::array samplings{Sampling::nearest, Sampling::linear, Sampling::linear, Sampling::cubic,
                                   Sampling::lanczos};
    const ir::SampleForm form{samplings[static_cast<int>(options.interpolation)],
                              static_cast<int>(options.border)};
    const bool blends = form.sampling != Sampling::nearest;
    const Expr source = ir::convert(image, blends ? arithmetic_depth(image.depth()) : image.depth());
    const Type type{blends ? positions.depth() : source.depth(), image.channels()};
    return ir::make_image(Op::sample, size, type, {source, outside_value(outside, source.depth()), positions},
                          form);
}

Expr sampled(std::string_view name, const Expr& image, const Positions& at, const SampleOptions& options) {
    return ir::convert(blended_at(name, image, at, options), image.depth());
}

/// row[0] * x + row[1] * y + row[2]. In 32F, the coarse part has factors on so wide a grid that it is exact.
InTwoParts plane_at(const double* row, const Cartesian& pixel) {
    const Depth depth = pixel.x.depth();
    const auto plane = [&](const std::array<double, 3>& factors) {
        const Expr of_row = apply(Op::fma, {pixel.y, number(factors[1], depth), number(factors[2], depth)});
        return apply(Op::fma, {pixel.x, number(factors[0], depth), of_row});
    };
    std::array rest{row[0], row[1], row[2]};
    if (depth == Depth::f64) return {plane(rest)};
    const auto [width, height] = pixel.x.size();
    const double bound = std::abs(row[0]) * width + std::abs(row[1]) * height + std::abs(row[2]);
    const double grid = std::ldexp(1.0, std::ilogb(std::max(bound, 0x1p-100)) - 22);
    std::array<double, 3> coarse{};
    for (int i = 0; i < 3; ++i) rest[i] -= coarse[i] = std::nearbyint(row[i] / grid) * grid;
    return {plane(coarse), plane(rest)};
}

/// The rounded quotient, and what the remainder of the division adds to it.
InTwoParts quotient_of(const InTwoParts& above, const InTwoParts& below, const Expr& reciprocal) {
    if (!above.fine.defined()) return {apply(Op::divide, {above.coarse, below.coarse})};
    const Expr quotient = apply(Op::multiply, {above.rounded(), reciprocal});
    const Expr negated = apply(Op::multiply, {quotient, number(-1, Depth::f32)});
    const Expr remainder = apply(Op::add, {apply(Op::fma, {negated, below.coarse, above.coarse}),
                                           apply(Op::fma, {negated, below.fine, above.fine})});
    return {quotient, apply(Op::multiply, {remainder, reciprocal})};
}

Positions warped(std::string_view name, const Matrix& matrix, Size size, bool inverse, Depth depth) {
    detail::check_shape(name, size, Depth::u8);
    if (!std::ranges::all_of(matrix.values(), [](double value) { return std::isfinite(value); }))
        fail(name, "the matrix has a number that is not finite");
    const std::optional<Matrix> backwards = inverse ? matrix : inverse_of(matrix);
    if (!backwards) fail(name, "the matrix is singular");
    std::vector<double> rows = backwards->values();
    const Cartesian pixel = coordinates(size, depth);
    if (rows.size() == 6) return {plane_at(rows.data(), pixel), plane_at(&rows[3], pixel)};

    // A homography may have any scale, which 32F might not hold.
    const double largest = std::max({std::abs(rows[6]), std::abs(rows[7]), std::abs(rows[8])});
    for (double& value : rows) value = largest > 0 ? std::ldexp(value, -std::ilogb(largest)) : value;
    const InTwoParts below = plane_at(&rows[6], pixel);
    const Expr reciprocal = apply(Op::divide, {number(1, depth), below.rounded()});
    return {quotient_of(plane_at(rows.data(), pixel), below, reciprocal),
            quotient_of(plane_at(&rows[3], pixel), below, reciprocal)};
}

Expr warp(std::string_view name, int rows, const Expr& x, const Matrix& matrix, Size size, bool inverse,
          const SampleOptions& options) {
    check_image(name, x);
    if (matrix.size() != Size{3, rows})
        fail(name, "the matrix must have ", rows, " rows of 3 numbers, not ", matrix.size().height, " of ",
             matrix.size().width);
    return sampled(name, x, warped(name, matrix, size, inverse, depth_of_positions(x, size, options)),
                   options);
}

/// As inverse_of(), on the device, for a matrix in each row of `length` numbers.
Expr inverted_rows(const Expr& rows, int length, Depth depth) {
    std::vector<Expr> m = split(ir::convert(rows_as_pixels(rows, false), Depth::f64));
    if (length == 6) m.insert(m.end(), {0, 0, 1});
    const auto at = [&](int row, int column) { return m[row % 3 * 3 + column % 3]; };
    const auto cofactor = [&](int row, int column) {
        return at(row + 1, column + 1) * at(row + 2, column + 2) -
               at(row + 1, column + 2) * at(row + 2, column + 1);
    };
    const Expr determinant = m[6] * cofactor(2, 0) + m[7] * cofactor(2, 1) + m[8] * cofactor(2, 2);
    std::vector<Expr> inverse;
    inverse.reserve(length);
    for (int i = 0; i < length; ++i)
        inverse.push_back(ir::convert(cofactor(i % 3, i / 3) / determinant, depth));
    return merge(inverse);
}

}  // namespace

Depth ops::depth_of_positions(const Expr& image, Size size, const SampleOptions& options) {
    const int longest = std::max({size.width, size.height, image.size().width, image.size().height});
    if (longest > longest_side_in_floats) return Depth::f64;
    return options.interpolation == Interpolation::nearest ? Depth::f32
                                                           : working_depth({image}, image.depth());
}

Expr ops::unrounded_sample(std::string_view name, const Expr& image, const Cartesian& at,
                           const SampleOptions& options) {
    return blended_at(name, image, {{{at.x}, {at.y}}}, options);
}

std::optional<Matrix> ops::inverse_of(const Matrix& warp) {
    std::array<double, 9> m{0, 0, 0, 0, 0, 0, 0, 0, 1};
    std::ranges::copy(warp.values(), m.begin());
    const auto at = [&](int row, int column) { return m[row % 3 * 3 + column % 3]; };
    const auto cofactor = [&](int row, int column) {
        return at(row + 1, column + 1) * at(row + 2, column + 2) -
               at(row + 1, column + 2) * at(row + 2, column + 1);
    };
    const double determinant = m[6] * cofactor(2, 0) + m[7] * cofactor(2, 1) + m[8] * cofactor(2, 2);
    if (determinant == 0) return {};
    std::vector<double> inverse(warp.values().size());
    for (int i = 0; i < std::ssize(inverse); ++i) inverse[i] = cofactor(i % 3, i / 3) / determinant;
    return Matrix(warp.size(), std::move(inverse));
}

Matrix ops::rotation(double degrees, double shift_x, double shift_y) {
    int quarters = 0;
    const double radians = std::remquo(degrees, 90.0, &quarters) * (std::numbers::pi / 180);
    double cosine = std::cos(radians);
    double sine = std::sin(radians);
    for (int turn = 0; turn < (quarters & 3); ++turn) cosine = -std::exchange(sine, cosine);
    return {{cosine, sine, shift_x}, {-sine, cosine, shift_y}};
}

Cartesian coordinates(Size size, Depth depth) {
    detail::check_shape("coordinates", size, depth);
    const auto along = [&](int axis) {
        return ir::convert(ir::make_image(Op::position, size, Depth::s32, {}, ir::Variant::with_axis(axis)),
                           depth);
    };
    return {along(0), along(1)};
}

Expr sample(const Expr& image, const Expr& x, const Expr& y, const SampleOptions& options) {
    constexpr std::string_view name = "sample";
    check_image(name, image);
    check_operands(name, {x, y});
    if (x.is_scalar() && y.is_scalar())
        fail(name, "x or y must be an image, which gives the result its size");
    if (x.channels() != 1 || y.channels() != 1)
        fail(name, "x and y must have one channel, not ", x.channels(), " and ", y.channels());
    const Depth depth = depth_of_positions(image, {}, options);
    const auto is_long = [](const Expr& at) { return at.depth() == Depth::f64 && !fits(at, Depth::f32); };
    const auto parts_of = [&](const Expr& at) -> InTwoParts {
        const Expr coarse = ir::convert(at, depth);
        if (depth == Depth::f64 || !(is_long(x) || is_long(y))) return {coarse};
        const Expr rest = apply(Op::subtract, {ir::convert(at, Depth::f64), ir::convert(coarse, Depth::f64)});
        return {coarse, ir::convert(rest, depth)};
    };
    return sampled(name, image, {parts_of(x), parts_of(y)}, options);
}

Expr warp_affine(const Expr& x, const Matrix& matrix, Size size, bool inverse, const SampleOptions& options) {
    return warp("warp_affine", 2, x, matrix, size, inverse, options);
}

Expr warp_perspective(const Expr& x, const Matrix& matrix, Size size, bool inverse,
                      const SampleOptions& options) {
    return warp("warp_perspective", 3, x, matrix, size, inverse, options);
}

Expr warp_items(const Expr& x, const Expr& matrices, Size size, bool inverse, const SampleOptions& options) {
    constexpr std::string_view name = "warp_items";
    check_image(name, x);
    const int length = row_length(name, "matrices", matrices);
    if (length != 6 && length != 9) fail(name, "a matrix is a row of 6 or 9 numbers, not of ", length);
    ir::common_items(name, x.items(), matrices.size().height);
    const Depth work = depth_of_positions(x, size, options);
    const std::vector<Expr> m =
        split(ir::convert(per_item(inverse ? matrices : inverted_rows(matrices, length, work)), work));
    const Cartesian pixel = coordinates(size, work);
    const auto plane = [&](int first) {
        return apply(Op::fma, {pixel.x, m[first], apply(Op::fma, {pixel.y, m[first + 1], m[first + 2]})});
    };
    const auto along = [&](int first) {
        return length == 6 ? plane(first) : apply(Op::divide, {plane(first), plane(6)});
    };
    return sampled(name, x, {{{along(0)}, {along(3)}}}, options);
}

Cartesian warp_positions(const Matrix& matrix, Size size, bool inverse) {
    constexpr std::string_view name = "warp_positions";
    if (matrix.size() != Size{3, 2} && matrix.size() != Size{3, 3})
        fail(name, "the matrix must have 2 or 3 rows of 3 numbers, not ", matrix.size().height, " of ",
             matrix.size().width);
    const bool is_long = std::max(size.width, size.height) > longest_side_in_floats;
    const auto [x, y] = warped(name, matrix, size, inverse, is_long ? Depth::f64 : Depth::f32);
    return {ir::convert(x.rounded(), Depth::f32), ir::convert(y.rounded(), Depth::f32)};
}

Expr rotate(const Expr& x, double degrees, const SampleOptions& options) {
    constexpr std::string_view name = "rotate";
    check_image(name, x);
    if (!std::isfinite(degrees)) fail(name, "the angle is ", degrees);
    const double centre_x = (x.size().width - 1) / 2.0;
    const double centre_y = (x.size().height - 1) / 2.0;
    const std::vector<double> back = rotation(-degrees, 0, 0).values();
    const Matrix matrix = rotation(-degrees, centre_x - back[0] * centre_x - back[1] * centre_y,
                                   centre_y - back[3] * centre_x - back[4] * centre_y);
    return warp(name, 2, x, matrix, x.size(), true, options);
}

}  // namespace pixfuse
