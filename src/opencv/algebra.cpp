#include <pixfuse/pixfuse.hpp>

#include "opencv/arguments.hpp"
#include "ops/convolution.hpp"

namespace pixfuse::opencv::rules {
namespace {

enum : int {
    dft_inverse = 1,
    dft_scale = 2,
    dft_rows = 4,
    dft_complex_output = 16,
    dft_real_output = 32,
    dft_complex_input = 64,
};

Expr transformed(const Mat& x, Size signal, int flags) {
    constexpr std::string_view name = "dft";
    const DftOptions options{.by_rows = (flags & dft_rows) != 0, .scaled = (flags & dft_scale) != 0};
    // One column is one signal, whose half spectrum is a shorter column.
    const bool is_column = signal.width == 1 && !options.by_rows;
    if ((flags & dft_real_output) != 0) {
        if (x.channels() != 2)
            fail(name, "DFT_REAL_OUTPUT needs a spectrum of 2 channels, not ", x.channels());
        const Size half =
            is_column ? Size{1, signal.height / 2 + 1} : Size{signal.width / 2 + 1, signal.height};
        if (x.size() != half && x.size() != signal)
            fail(name, "a signal of ", signal, " has a spectrum of ", half, " or its own size, not ",
                 x.size());
        if (is_column) return transpose(inverse_real_dft(transpose(x), signal.height, options));
        return inverse_real_dft(x, signal.width, options);
    }
    if (x.size() != signal)
        fail(name, "sizes differ (the source is ", x.size(), " and dft_size ", signal, ")");
    if (x.channels() != 1)
        return (flags & dft_inverse) != 0 ? inverse_dft(x, options) : pixfuse::dft(x, options);
    if ((flags & dft_complex_output) != 0) return pixfuse::dft(x, options);
    return is_column ? transpose(real_dft(transpose(x), options)) : real_dft(x, options);
}

/// With `declared`, the flags must say whether the input is complex.
Result transform(const Mat& x, Size signal, int flags, bool declared) {
    constexpr int known =
        dft_inverse | dft_scale | dft_rows | dft_complex_output | dft_real_output | dft_complex_input;
    constexpr int either_output = dft_complex_output | dft_real_output;
    if ((flags & ~known) != 0 || (flags & either_output) == either_output)
        fail("dft", "unknown flags ", flags);
    const bool says_complex = (flags & dft_complex_input) != 0;
    if ((declared || says_complex) && says_complex != (x.channels() == 2)) {
        fail("dft", "the flags ", says_complex ? "have" : "lack", " DFT_COMPLEX_INPUT, but the source is ",
             x.type());
    }
    if (x.empty()) return Expr(x);
    Result result(transformed(x, signal == Size{} ? x.size() : signal, flags));
    result.continuous = true;
    return result;
}

}  // namespace

Result gemm(const Mat& a, const Mat& b, double alpha, const Mat& c, double beta, int flags) {
    if (flags < 0 || flags > 7) fail("gemm", "unknown flags ", flags);
    const auto operand = [flags](const Mat& x, int transposing) {
        return (flags & transposing) != 0 ? transpose(x) : Expr(x);
    };
    return pixfuse::gemm(operand(a, 1), operand(b, 2), alpha, c.empty() ? Expr() : operand(c, 4), beta);
}

Result dft(const Mat& x, Size signal, int flags) {
    return transform(x, signal, flags, false);
}

DFT make_dft(Size signal, int flags) {
    return {signal, flags};
}

Result compute_dft(const DFT* transform, const Mat& x) {
    return rules::transform(x, transform->signal, transform->flags, true);
}

Convolution make_convolution() {
    return {};
}

Result convolve(const Convolution* /*convolution*/, const Mat& image, const Mat& kernel, bool correlate) {
    return correlate ? pixfuse::correlate(image, kernel, ConvolutionExtent::valid)
                     : ops::convolve_from_origin(image, kernel);
}

}  // namespace pixfuse::opencv::rules
