#include "support/every_operation.hpp"

namespace pixfuse::test {

#define CALL(name, type, ...)                                                     \
    {                                                                             \
        #name, type,                                                              \
            []([[maybe_unused]] const Expr& a, [[maybe_unused]] const Expr& b,    \
               [[maybe_unused]] const Expr& mask) -> Expr { return __VA_ARGS__; } \
    }

const std::vector<Usage>& every_operation() {
    constexpr Type grey(Depth::u8);
    constexpr Type colour(Depth::u8, 3);
    constexpr Type real(Depth::f32);
    constexpr Type complex(Depth::f32, 2);
    static const std::vector<Usage> calls{
        CALL(add, colour, add(a, b)),
        CALL(subtract, colour, subtract(a, b)),
        CALL(absdiff, colour, absdiff(a, b)),
        CALL(multiply, colour, multiply(a, b)),
        CALL(divide, colour, divide(a, b)),
        CALL(min, colour, min(a, b)),
        CALL(max, colour, max(a, b)),
        CALL(pow, colour, pow(a, b)),
        CALL(bitwise_and, colour, bitwise_and(a, b)),
        CALL(bitwise_or, colour, bitwise_or(a, b)),
        CALL(bitwise_xor, colour, bitwise_xor(a, b)),
        CALL(negate, colour, negate(a)),
        CALL(abs, colour, abs(a)),
        CALL(sqr, colour, sqr(a)),
        CALL(sqrt, colour, sqrt(a)),
        CALL(floor, real, floor(a)),
        CALL(round, real, round(a)),
        CALL(clip, colour, clip(a, 20, b)),
        CALL(floor_divide, colour, floor_divide(a, b)),
        CALL(modulo, colour, modulo(a, b)),
        CALL(exp, colour, exp(a)),
        CALL(log, colour, log(a)),
        CALL(bitwise_not, colour, bitwise_not(a)),
        CALL(channel_min, colour, channel_min(a)),
        CALL(channel_max, colour, channel_max(a)),
        CALL(transpose, colour, transpose(a)),
        CALL(integral, colour, integral(a)),
        CALL(sqr_integral, colour, sqr_integral(a)),
        CALL(add_weighted, colour, add_weighted(a, 0.25, b, 0.5, 1)),
        CALL(scale_add, colour, scale_add(a, mask, b)),
        CALL(convert, colour, convert(a, Depth::f16, 0.5)),
        CALL(fill, colour, fill(a.size(), a.type(), mean(b))),
        CALL(as_scalar, colour, a - as_scalar(crop(b, {1, 2, 1, 1}))),
        CALL(compare, colour, compare(a, b, Comparison::less)),
        CALL(in_range, colour, in_range(a, 20, b)),
        CALL(select, colour, select(mask, a, b)),
        CALL(threshold, colour, threshold(a, b, 9)),
        CALL(shift_left, colour, shift_left(a, mask)),
        CALL(shift_right, colour, shift_right(a, 2)),
        CALL(channel, colour, channel(a, 1, 2)),
        CALL(split, colour, split(a)[2]),
        CALL(merge, colour, merge({a, mask, b})),
        CALL(magnitude, real, magnitude(a, b)),
        CALL(magnitude_sqr, real, magnitude_sqr(a, b)),
        CALL(phase, real, phase(a, b)),
        CALL(cart_to_polar, complex, cart_to_polar(a)),
        CALL(polar_to_cart, complex, polar_to_cart(a)),
        CALL(multiply_spectra, complex, multiply_spectra(a, b)),
        CALL(sum, colour, sum(a, mask)),
        CALL(abs_sum, colour, abs_sum(a, mask)),
        CALL(sqr_sum, colour, sqr_sum(a, mask)),
        CALL(mean, colour, mean(a, mask)),
        CALL(count_non_zero, colour, count_non_zero(a, mask)),
        CALL(histogram, colour, histogram(a, mask)),
        CALL(norm, colour, norm(a, Norm::l1, mask)),
        CALL(norm_diff, colour, norm_diff(a, b, Norm::l2, mask)),
        CALL(min_max, grey, min_max(a, mask).max_location),
        CALL(mean_stddev, grey, mean_stddev(a, mask).stddev),
        CALL(flip, colour, flip(a, Flip::both)),
        CALL(crop, colour, crop(a + b, {1, 2, 30, 20})),
        CALL(pad, colour, pad(a, {1, 2, 3, 4}, Border::reflect)),
        CALL(lookup, grey, lookup(a, histogram(b))),
        CALL(otsu_level, grey, threshold(a, otsu_level(a, mask), 255)),
        CALL(normalize, colour, normalize(a, Norm::inf, 100, {}, mask)),
        CALL(normalize_range, colour, normalize_range(a, 0, 255, {}, mask)),
        CALL(reduce_to_row, colour, reduce_to_row(a, Reduction::sum)),
        CALL(reduce_to_column, colour, reduce_to_column(a, Reduction::max)),
        CALL(rect_stddev, grey, rect_stddev(integral(a), sqr_integral(a), {0, 0, 3, 3})),
        CALL(convert_color, colour, convert_color(a, Color::bgr, Color::hsv)),
        CALL(from_nv12, grey,
             from_nv12(a, crop(merge({a, b}), {0, 0, a.size().width / 2, a.size().height / 2}),
                       VideoMatrix::bt709, VideoRange::limited)),
        CALL(resize, colour, resize(a + b, {20, 50})),
        CALL(resize_by, colour, resize_by(a, 0.3, 0.4, Interpolation::area)),
        CALL(separable_filter, real, separable_filter(a, std::array{1.0, -2.0}, std::array{3.0})),
        CALL(gaussian_blur, colour, gaussian_blur(a, {5, 3}, 1.5) - b),
        CALL(box_blur, grey, box_blur(a, {4, 4})),
        CALL(sobel, grey, sobel(a, 1, 0, 3, 1, {.depth = Depth::s16})),
        CALL(reorder_channels, colour, reorder_channels(a, {2, 0, 0, 1})),
        CALL(derivative, real, derivative(a, 1, 1, 5)),
        CALL(scharr, grey, scharr(a, 0, 1, 1, {.depth = Depth::s16})),
        CALL(gemm, real, gemm(a, b, 2, a)),
        CALL(dft, complex, dft(a)),
        CALL(inverse_dft, complex, inverse_dft(a)),
        CALL(real_dft, real, real_dft(a)),
        CALL(inverse_real_dft, real, inverse_real_dft(real_dft(a), a.size().width)),
        CALL(convolve, real, convolve(a, b, ConvolutionExtent::same, ConvolutionMethod::fft)),
        CALL(correlate, real, correlate(a, crop(b, {0, 0, 3, 3}))),
    };
    return calls;
}

}  // namespace pixfuse::test
