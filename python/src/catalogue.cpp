#include "bindings.hpp"
#include "kinds.hpp"
#include "operation.hpp"

namespace pixfuse::python {
namespace {

using namespace nb::literals;
using E = const Expr&;
using MaybeDepth = std::optional<Depth>;

auto dtype() {
    return "dtype"_a = nb::none();
}

auto mask() {
    return "mask"_a = nb::none();
}

void bind_arithmetic(nb::module_& module) {
    const Family m = Family(module).in_any_layout();
    using Scaled = Expr (*)(E, E, double, MaybeDepth);
    define(m, "add", add, "a + b. Integers saturate.", "a"_a, "b"_a, dtype());
    define(m, "subtract", subtract, "a - b. Integers saturate.", "a"_a, "b"_a, dtype());
    define(m, "absdiff", absdiff, "|a - b|", "a"_a, "b"_a, dtype());
    define(m, "multiply", Scaled{multiply}, "(a * b) * scale", "a"_a, "b"_a, "scale"_a = 1.0, dtype());
    define(m, "divide", Scaled{divide},
           "(a * scale) / b. Integers round half to even, and give 0 where b is 0.", "a"_a, "b"_a,
           "scale"_a = 1.0, dtype());
    define(m, "floor_divide", floor_divide, "a // b. Integers give 0 where b is 0.", "a"_a, "b"_a, dtype());
    define(m, "modulo", modulo, "a % b, with b's sign. Integers give 0 where b is 0.", "a"_a, "b"_a, dtype());
    define(m, "clip", clip, "min(max(x, low), high), but a NaN in x stays.", "x"_a, "low"_a, "high"_a,
           dtype());
    define(m.keeping_kinds(), "min", min, "The lesser at each pixel. A NaN loses to a number.", "a"_a, "b"_a,
           dtype());
    define(m.keeping_kinds(), "max", max, "The greater at each pixel. A NaN loses to a number.", "a"_a, "b"_a,
           dtype());
    define(m, "add_weighted", add_weighted, "a * alpha + b * beta + gamma. The weights may be images.", "a"_a,
           "alpha"_a, "b"_a, "beta"_a, "gamma"_a = 0, dtype());
    define(m, "scale_add", scale_add, "a * alpha + b, rounded once.", "a"_a, "alpha"_a, "b"_a, dtype());
    define(m, "negate", negate, "-x. It saturates, so an unsigned image gives 0.", "x"_a, dtype());
    define(m, "abs", pixfuse::abs, "|x|. The lowest signed value becomes the highest.", "x"_a, dtype());
    define(m, "sqr", sqr, "x * x", "x"_a, dtype());
    define(m, "sqrt", pixfuse::sqrt, "The square root.", "x"_a, dtype());
    define(m, "floor", pixfuse::floor, "The greatest whole number that is not above x.", "x"_a, dtype());
    define(m, "round", pixfuse::round, "The nearest whole number; a half goes to the even one.", "x"_a,
           dtype());
    define(m, "exp", pixfuse::exp, "e to the power x.", "x"_a, dtype());
    define(m, "log", pixfuse::log, "The natural logarithm.", "x"_a, dtype());
    define(m, "pow", pixfuse::pow, "As C's pow: a negative base needs a whole power.", "base"_a, "power"_a,
           dtype());
    const auto scaled = [](E x, Depth depth, E scale, E offset) {
        if (!scale.defined() && !offset.defined()) return convert(x, depth);
        return convert(x, depth, scale.defined() ? scale : 1, offset.defined() ? offset : 0);
    };
    define(m, "convert", +scaled, "x * scale + offset as another dtype, rounded half to even and saturated.",
           "x"_a, "dtype"_a, "scale"_a = nb::none(), "offset"_a = nb::none());
    const auto filled = [](ImageShape shape, Depth depth, E value) {
        const Expr image = fill(shape.size, {depth, shape.channels}, value);
        return shape.scalar ? as_scalar(image) : image;
    };
    define(m, "fill", +filled, "An image with the scalar `value` at every pixel.", "shape"_a, "dtype"_a,
           "value"_a);
}

void bind_logic(nb::module_& module) {
    const Family m = Family(module).in_any_layout();
    define(m.giving_masks(), "compare", compare, "uint8: 255 where the comparison holds exactly, else 0.",
           "a"_a, "b"_a, "comparison"_a);
    define(Family(module).giving_masks(), "in_range", in_range,
           "One uint8 channel: 255 where lower <= x <= upper in every channel.", "x"_a, "lower"_a, "upper"_a);
    const auto chosen = [](E condition, const Term& a, const Term& b) {
        return Term{pixfuse::select(condition, a.expr, b.expr),
                    {a.traits.kind == b.traits.kind ? stored_traits(a.traits).kind : Kind::plain}};
    };
    define(m, "select", +chosen, "a where the uint8 or bool condition is not 0, else b.", "condition"_a,
           "a"_a, "b"_a);
    define(m, "threshold", threshold, "By default, `value` where x > level and 0 elsewhere, in x's dtype.",
           "x"_a, "level"_a, "value"_a, "kind"_a = "binary");
    define(m, "bitwise_and", logical_and, "a & b, on the raw bits of any dtype. A bool is a mask.", "a"_a,
           "b"_a);
    define(m, "bitwise_or", logical_or, "a | b, on the raw bits of any dtype. A bool is a mask.", "a"_a,
           "b"_a);
    define(m, "bitwise_xor", logical_xor, "a ^ b, on the raw bits of any dtype. A bool is a mask.", "a"_a,
           "b"_a);
    define(m, "bitwise_not", logical_not, "~x, on the raw bits of any dtype. A bool is a mask.", "x"_a);
    define(m, "shift_left", shift_left, "x << count, for integers. Bits that leave are dropped.", "x"_a,
           "count"_a);
    define(m, "shift_right", shift_right, "x >> count, for integers. The sign is kept.", "x"_a, "count"_a);
}

void bind_channels(nb::module_& module) {
    const Family m = Family(module).keeping_kinds();
    define(m, "channel", channel, "`count` channels of x, from `first` on.", "x"_a, "first"_a, "count"_a = 1);
    define(m, "split", split, "Every channel of x. `out` may be one array with the channels first.", "x"_a);
    const auto merged = [](const std::vector<Expr>& parts) { return merge(parts); };
    define(m, "merge", +merged, "The channels of all parts, in order.", "parts"_a);
    define(m, "channel_min", channel_min, "The least channel of each pixel; of a comparison, 'all'.", "x"_a);
    define(m, "channel_max", channel_max, "The greatest channel of each pixel; of a comparison, 'any'.",
           "x"_a);
}

void bind_polar(nb::module_& m) {
    const auto second = "y"_a = nb::none();
    const auto unit = "unit"_a = "radians";
    const auto length = [](E x, E y) { return y.defined() ? magnitude(x, y) : magnitude(x); };
    define(m, "magnitude", +length, "sqrt(x*x + y*y), of two planes or one two-channel image.", "x"_a,
           second);
    const auto squared = [](E x, E y) { return y.defined() ? magnitude_sqr(x, y) : magnitude_sqr(x); };
    define(m, "magnitude_sqr", +squared, "x*x + y*y, of two planes or one two-channel image.", "x"_a, second);
    const auto angle = [](E x, E y, Angle in) { return y.defined() ? phase(x, y, in) : phase(x, in); };
    define(m, "phase", +angle, "The angle of (x, y), from 0 to a full turn.", "x"_a, second, unit);
    const auto polar = [](E x, E y, Angle in) {
        return y.defined() ? OneOr<Polar>{.pair = cart_to_polar(x, y, in)}
                           : OneOr<Polar>{cart_to_polar(x, in)};
    };
    define(m, "cart_to_polar", +polar, "(magnitude, angle) of two planes; of one image, those as channels.",
           "x"_a, second, unit);
    const auto cartesian = [](E radius, E turn, Angle in) {
        return turn.defined() ? OneOr<Cartesian>{.pair = polar_to_cart(radius, turn, in)}
                              : OneOr<Cartesian>{polar_to_cart(radius, in)};
    };
    define(m, "polar_to_cart", +cartesian, "(x, y) of two planes; of one image, those as channels.",
           "magnitude"_a, "angle"_a = nb::none(), unit);
    const auto product = [](E a, E b, bool conjugate, double scale) {
        return multiply_spectra(a, b, conjugate ? Conjugate::second : Conjugate::none, scale);
    };
    define(m, "multiply_spectra", +product, "The complex product of a and b, or b's conjugate, times scale.",
           "a"_a, "b"_a, "conjugate"_a = false, "scale"_a = 1.0);
}

void bind_reductions(nb::module_& m) {
    define(m, "sum", sum, "The sum of each channel: a float64 scalar, exact for integers.", "x"_a, mask());
    define(m, "abs_sum", abs_sum, "The sum of |x| in each channel.", "x"_a, mask());
    define(m, "sqr_sum", sqr_sum, "The sum of x * x in each channel.", "x"_a, mask());
    define(m, "mean", mean, "The mean of each channel; 0 where no pixel counts.", "x"_a, mask());
    define(m, "mean_stddev", mean_stddev, "The mean and deviation (divisor N) of each channel.", "x"_a,
           mask());
    define(Family(m).in_any_layout(), "count_non_zero", count_non_zero,
           "How many elements are not 0, over all channels.", "x"_a, mask());
    define(Family(m).in_any_layout(), "norm", pixfuse::norm, "A norm over all channels.", "x"_a,
           "kind"_a = "l2", mask());
    define(Family(m).in_any_layout(), "norm_diff", norm_diff, "The norm of a - b, which does not saturate.",
           "a"_a, "b"_a, "kind"_a = "l2", mask());
    define(m, "min_max", min_max,
           "The extrema and their (x, y). NaN is skipped, and the first of a tie wins.", "x"_a, mask());
    define(m, "as_scalar", as_scalar, "A 1x1 image as a scalar.", "pixel"_a);
}

void bind_layout(nb::module_& module) {
    const Family m = Family(module).keeping_kinds();
    define(m, "flip", flip, "Reverses the columns ('horizontal'), the rows or both.", "x"_a, "direction"_a);
    define(m, "crop", crop, "The rectangle (x, y, width, height), which must lie inside x.", "x"_a, "rect"_a);
    define(m, "pad", pad, "x with margins: one width, or (top, bottom, left, right).", "x"_a, "margins"_a,
           "border"_a = "constant", "value"_a = 0);
    define(m, "transpose", transpose, "Swaps rows and columns. Channels stay.", "x"_a);
}

void bind_tables(nb::module_& m) {
    const auto looked_up = [](E x, const Table& table) { return lookup(x, table); };
    define(m, "lookup", +looked_up, "table[x], for 8-bit x and a table of 256 pixels.", "x"_a, "table"_a);
    define(m, "histogram", histogram, "One row of 256 float64 counts, for each channel of a uint8 image.",
           "x"_a, mask());
    define(m, "otsu_level", otsu_level, "Otsu's level of one uint8 channel: a scalar for threshold().", "x"_a,
           mask());
    define(Family(m).in_any_layout(), "normalize", normalize,
           "x scaled so that its norm under the mask is `value`.", "x"_a, "kind"_a, "value"_a = 1.0, dtype(),
           mask());
    define(Family(m).in_any_layout(), "normalize_range", normalize_range,
           "x stretched so that under the mask it spans low to high.", "x"_a, "low"_a, "high"_a, dtype(),
           mask());
}

void bind_integrals(nb::module_& m) {
    const auto wide = "dtype"_a = "float64";
    define(m, "reduce_to_row", reduce_to_row, "One row: a value for each column.", "x"_a, "reduction"_a,
           dtype());
    define(m, "reduce_to_column", reduce_to_column, "One column: a value for each row.", "x"_a, "reduction"_a,
           dtype());
    define(m, "integral", integral, "The total above and left of each entry; one row and column larger.",
           "x"_a, wide);
    define(m, "sqr_integral", sqr_integral, "The integral of x * x.", "x"_a, wide);
    define(m, "rect_stddev", rect_stddev, "float32: the deviation of the box `rect`, moved to each pixel.",
           "integral"_a, "sqr_integral"_a, "rect"_a);
}

template <Expr (*transform)(E, DftOptions)>
Expr transformed(E x, bool by_rows, bool scaled) {
    return transform(x, {by_rows, scaled});
}

template <Expr (*filter)(E, E, ConvolutionExtent, ConvolutionMethod)>
Expr filtered(E image, const Table& kernel, ConvolutionExtent extent, ConvolutionMethod method) {
    return filter(image, kernel, extent, method);
}

void bind_signal(nb::module_& m) {
    define(m, "gemm", gemm, "alpha * (a @ b) + beta * c, in float32 or float64. Two channels are complex.",
           "a"_a, "b"_a, "alpha"_a = 1.0, "c"_a = nb::none(), "beta"_a = 1.0);

    const auto by_rows = "by_rows"_a = false;
    const auto scaled = "scaled"_a = false;
    define(m, "dft", transformed<dft>, "The two-channel spectrum of a real or complex image.", "x"_a, by_rows,
           scaled);
    define(m, "inverse_dft", transformed<inverse_dft>,
           "The inverse of dft(); a round trip needs `scaled` once.", "spectrum"_a, by_rows, scaled);
    define(m, "real_dft", transformed<real_dft>, "Columns 0 to width // 2 of a real image's spectrum.", "x"_a,
           by_rows, scaled);
    const auto real = [](E spectrum, int width, bool rows, bool scale) {
        return inverse_real_dft(spectrum, width, {rows, scale});
    };
    define(m, "inverse_real_dft", +real, "The real image of `width` columns, from its half or full spectrum.",
           "spectrum"_a, "width"_a, by_rows, scaled);

    const auto extent = "extent"_a = "same";
    const auto method = "method"_a = "automatic";
    define(m, "convolve", filtered<convolve>,
           "Convolves each channel, which is 0 outside the image, into floats.", "image"_a, "kernel"_a,
           extent, method);
    define(m, "correlate", filtered<correlate>, "As convolve(), but the kernel is not turned.", "image"_a,
           "kernel"_a, extent, method);
}

}  // namespace

void bind_catalogue(nb::module_& module) {
    for (const auto bind : {bind_arithmetic, bind_logic, bind_channels, bind_polar, bind_reductions,
                            bind_layout, bind_tables, bind_integrals, bind_signal})
        bind(module);
}

}  // namespace pixfuse::python
