#include <pixfuse/arithmetic.hpp>
#include <pixfuse/channels.hpp>
#include <pixfuse/layout.hpp>
#include <pixfuse/signal.hpp>

#include "core/geometry.hpp"
#include "ops/operands.hpp"

// Matrix products and Fourier transforms.
namespace pixfuse {
namespace {

using namespace ops;

void check_numbers(std::string_view name, const Expr& x, int fewest_channels, int most_channels) {
    check_image(name, x);
    if (x.depth() != Depth::f32 && x.depth() != Depth::f64)
        fail(name, "the depth must be 32F or 64F, not ", x.depth());
    if (x.channels() < fewest_channels || x.channels() > most_channels) {
        const char* wanted = most_channels == 1     ? "1 channel"
                             : fewest_channels == 1 ? "1 or 2 channels"
                                                    : "2 channels";
        fail(name, "the operand must have ", wanted, ", not ", x.channels());
    }
}

Expr scaled(const Expr& x, Size signal, DftOptions options) {
    if (!options.scaled) return x;
    return multiply(x, 1 / static_cast<double>(options.by_rows ? signal.width : signal.area()));
}

Expr transform(const Expr& x, Size size, int channels, bool inverse, bool by_rows) {
    return ir::make_image(Op::dft, size, {x.depth(), channels}, {x}, {},
                          ir::Payload::of(ir::Transform{inverse, by_rows}));
}

Expr complex_transform(std::string_view name, const Expr& x, bool inverse, DftOptions options) {
    check_numbers(name, x, 1, 2);
    Expr complex = x.channels() == 2 ? x : merge({x, 0});
    if (x.size().width == 1 && (options.by_rows || x.size().height == 1)) return complex;
    return scaled(transform(complex, x.size(), 2, inverse, options.by_rows), x.size(), options);
}

int half_width(int width) {
    return width == 0 ? 0 : width / 2 + 1;
}

}  // namespace

Expr gemm(const Expr& a, const Expr& b, double alpha, const Expr& c, double beta) {
    constexpr std::string_view name = "gemm";
    check_numbers(name, a, 1, 2);
    check_image(name, b);
    if (a.type() != b.type()) fail(name, "types differ (", a.type(), " and ", b.type(), ")");
    if (a.size().width != b.size().height) {
        fail(name, "the first matrix has ", a.size().width, " columns, but the second has ", b.size().height,
             " rows");
    }
    const Size size{b.size().width, a.size().height};
    if (c.defined()) {
        check_image(name, c);
        if (c.size() != size || c.type() != a.type()) {
            fail(name, "the product is ", size, " of ", a.type(), ", but the addend is ", c.size(), " of ",
                 c.type());
        }
    }

    const auto is_transposed = [](const Expr& x) { return ir::node_of(x).op == Op::transpose; };
    const auto as_stored = [&](const Expr& x) { return is_transposed(x) ? ir::operand_of(x, 0) : x; };
    const auto how = ir::Payload::of(ir::Product{alpha, is_transposed(a), is_transposed(b)});
    Expr product = a.size().width == 0
                       ? for_each_item(name, fill(size, a.type(), 0), {a, b})
                       : ir::make_image(Op::gemm, size, a.type(), {as_stored(a), as_stored(b)}, {}, how);
    return c.defined() && beta != 0 ? scale_add(c, beta, product) : product;
}

Expr dft(const Expr& x, DftOptions options) {
    return complex_transform("dft", x, false, options);
}
Expr inverse_dft(const Expr& spectrum, DftOptions options) {
    return complex_transform("inverse_dft", spectrum, true, options);
}

Expr real_dft(const Expr& x, DftOptions options) {
    check_numbers("real_dft", x, 1, 1);
    const Size size = x.size();
    if (size.width == 1) return dft(x, options);
    const Size half{half_width(size.width), size.height};
    detail::check_shape("real_dft", half, {x.depth(), 2});
    return scaled(transform(x, half, 2, false, options.by_rows), size, options);
}

Expr inverse_real_dft(const Expr& spectrum, int width, DftOptions options) {
    constexpr std::string_view name = "inverse_real_dft";
    check_numbers(name, spectrum, 2, 2);
    const Size size{width, spectrum.size().height};
    detail::check_shape(name, size, spectrum.depth());
    if (spectrum.size().width != half_width(width) && spectrum.size().width != width) {
        fail(name, "a width of ", width, " has a spectrum of ", half_width(width), " or ", width,
             " columns, not ", spectrum.size().width);
    }
    if (width == 1) return channel(inverse_dft(spectrum, options), 0);
    // The transform overwrites its operand. A node that nothing else uses gets a temporary of its own.
    const Expr half = crop(spectrum, {0, 0, half_width(width), size.height});
    const Expr own_copy = ir::pixelwise(Op::pick, half.depth(), {half}, 2);
    return scaled(transform(own_copy, size, 1, true, options.by_rows), size, options);
}

}  // namespace pixfuse
