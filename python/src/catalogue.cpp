#include "bindings.hpp"
#include "kinds.hpp"
#include "opencv/outcome.hpp"
#include "operation.hpp"

// The operations whose Python form differs from their declaration: one function stands for several overloads,
// or a parameter has another meaning. python/generate binds all the others.
namespace pixfuse::python {
namespace {

using namespace nb::literals;
using E = const Expr&;

void bind_pixels(nb::module_& module) {
    const Section m = Section(module).in_any_layout();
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
    const auto chosen = [](E condition, const Term& a, const Term& b) {
        return Term{pixfuse::select(condition, a.expr, b.expr),
                    {a.traits.kind == b.traits.kind ? stored_traits(a.traits).kind : Kind::plain}};
    };
    define(m, "select", +chosen, "a where the uint8 or bool condition is not 0, else b.", "condition"_a,
           "a"_a, "b"_a);
    define(m, "bitwise_and", logical_and, "a & b, on the raw bits of any dtype. A bool is a mask.", "a"_a,
           "b"_a);
    define(m, "bitwise_or", logical_or, "a | b, on the raw bits of any dtype. A bool is a mask.", "a"_a,
           "b"_a);
    define(m, "bitwise_xor", logical_xor, "a ^ b, on the raw bits of any dtype. A bool is a mask.", "a"_a,
           "b"_a);
    define(m, "bitwise_not", logical_not, "~x, on the raw bits of any dtype. A bool is a mask.", "x"_a);
}

void bind_channels(nb::module_& m) {
    const auto merged = [](const std::vector<Expr>& parts) { return merge(parts); };
    define(Section(m).keeping_kinds(), "merge", +merged, "The channels of all parts, in order.", "parts"_a);
    const auto video = [](E luma, VideoMatrix matrix, VideoRange range, Color to, E chroma, int bits) {
        return chroma.defined() ? from_nv12(luma, chroma, matrix, range, to, bits)
                                : from_nv12(luma, matrix, range, to, bits);
    };
    define(m, "from_nv12", +video,
           "From a decoder's luma, or without `chroma` its whole frame. It tells the matrix and the range.",
           "luma"_a, "matrix"_a, "range"_a, "to"_a = "bgr", "chroma"_a = nb::none(), "bits"_a = 0);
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

void bind_letterbox(nb::module_& m) {
    m.def(
        "letterbox_rect",
        [](Given<Size> source, Given<Size> size) {
            Call call("letterbox_rect");
            const Size from = source.read(call);
            const auto [x, y, width, height] = letterbox_rect(from, size.read(call));
            return nb::make_tuple(x, y, width, height);
        },
        "source"_a, "size"_a,
        nb::sig("def letterbox_rect(source: Integers, size: Integers) -> tuple[int, int, int, int]"),
        "Where letterbox() puts an image of the size `source` in a result of `size`: (x, y, width, height).");
}

}  // namespace

void bind_catalogue(nb::module_& module) {
    for (const auto bind : {bind_declared, bind_pixels, bind_channels, bind_polar, bind_letterbox})
        bind(module);
}

}  // namespace pixfuse::python
