#include "bench.hpp"

namespace pixfuse::bench {
namespace {

constexpr Type u8c1(Depth::u8);
constexpr Type u8c3(Depth::u8, 3);
constexpr Type u16c1(Depth::u16);
constexpr Type f32c1(Depth::f32);
constexpr Type f32c2(Depth::f32, 2);

void into_planes(Buffers& s, const Expr& x, const Stream& stream) {
    eval({{s.out[0], channel(x, 0)}, {s.out[1], channel(x, 1)}, {s.out[2], channel(x, 2)}}, stream);
}

void cart_to_polar_case(Buffers& s, const Stream& stream) {
    const Polar polar = cart_to_polar(s.a, s.b);
    eval({{s.out[0], polar.magnitude}, {s.out[1], polar.angle}}, stream);
}

void mean_stddev_case(Buffers& s, const Stream& stream) {
    const MeanStddev statistics = mean_stddev(s.a);
    eval({{s.out[0], merge({statistics.mean, statistics.stddev})}}, stream);
}

void min_max_loc_case(Buffers& s, const Stream& stream) {
    const Extrema e = min_max(s.a);
    eval({{s.out[0], merge({e.min, e.max})}, {s.out[1], merge({e.min_location, e.max_location})}}, stream);
}

void otsu_case(Buffers& s, const Stream& stream) {
    const Expr level = otsu_level(s.a);
    double on_host = 0;
    eval({{s.out[0], threshold(s.a, level, 255)}, {Mat::wrap(&on_host, {1, 1}, Depth::f64), level}}, stream);
}

void chain_motion(Buffers& s, const Stream& stream) {
    const Expr moving = threshold(absdiff(s.a, s.b), 25, 255) & s.mask;
    eval({{s.out[0], moving}, {s.out[1], count_non_zero(moving)}}, stream);
}

void chain_preprocess(Buffers& s, const Stream& stream) {
    into_planes(
        s, (convert(s.a, Depth::f32, 1 / 255.0) - Scalar{0.485, 0.456, 0.406}) / Scalar{0.229, 0.224, 0.225},
        stream);
}

void chain_psnr(Buffers& s, const Stream& stream) {
    const Expr difference = absdiff(convert(s.a, Depth::f32), convert(s.b, Depth::f32));
    eval({{s.out[0], sum(difference * difference)}}, stream);
}

std::vector<Case> arithmetic_cases() {
    return {
        {"add_u8c1", u8c1, 3, ONE_OUTPUT(s.a + s.b)},
        {"add_u8c3", u8c3, 9, ONE_OUTPUT(s.a + s.b)},
        {"add_u8c3_roi", u8c3, 9, ONE_OUTPUT(s.a + s.b), Case::offset_views},
        {"add_u8c1_masked", u8c1, 5, ONE_OUTPUT(s.a + s.b, s.mask)},
        {"add_f32c1", f32c1, 12, ONE_OUTPUT(s.a + s.b)},
        {"subtract_scalar_u8c3", u8c3, 6, ONE_OUTPUT(s.a - Scalar{10, 20, 30})},
        {"multiply_u8c3", u8c3, 9, ONE_OUTPUT(multiply(s.a, s.b, 1 / 255.0))},
        {"divide_f32c1", f32c1, 12, ONE_OUTPUT(s.a / s.b)},
        {"absdiff_u8c3", u8c3, 9, ONE_OUTPUT(absdiff(s.a, s.b))},
        {"add_weighted_u8c3", u8c3, 9, ONE_OUTPUT(add_weighted(s.a, 0.7, s.b, 0.3, 5))},
        {"bitwise_and_u8c3", u8c3, 9, ONE_OUTPUT(s.a & s.b)},
        {"lshift_u16c1", u16c1, 4, ONE_OUTPUT(s.a << 2)},
        {"compare_f32c1", f32c1, 9, ONE_OUTPUT(s.a > s.b)},
        {"threshold_u8c1", u8c1, 2, ONE_OUTPUT(threshold(s.a, 100, 255))},
        {"threshold_otsu_u8c1", u8c1, 3, otsu_case},
        {"in_range_u8c3", u8c3, 4, ONE_OUTPUT(in_range(s.a, Scalar{10, 20, 30}, Scalar{200, 210, 220}))},
        {"lut_u8c3", u8c3, 6, ONE_OUTPUT(lookup(s.a, s.table))},
        {"convert_u8c3_f32", u8c3, 15, ONE_OUTPUT(convert(s.a, Depth::f32, 1 / 255.0))},
        {"log_f32c1", f32c1, 8, ONE_OUTPUT(log(s.a))},
        {"cart_to_polar_f32c1", f32c1, 16, cart_to_polar_case},
        {"mul_spectrums_f32c2", f32c2, 24, ONE_OUTPUT(multiply_spectra(s.a, s.b, Conjugate::second))},
        {"split_u8c3", u8c3, 6, [](Buffers& s, const Stream& stream) { into_planes(s, s.a, stream); }},
        {"merge_u8c3", u8c1, 6, ONE_OUTPUT(merge({s.a, s.b, s.c}))},
        {"flip_x_u8c3", u8c3, 6, ONE_OUTPUT(flip(s.a, Flip::horizontal))},
        {"transpose_u8c1", u8c1, 2, ONE_OUTPUT(transpose(s.a))},
        {"transpose_f32c1", f32c1, 8, ONE_OUTPUT(transpose(s.a))},
        {"border_reflect101_u8c3", u8c3, 6, ONE_OUTPUT(pad(s.a, {5, 5, 5, 5}, Border::reflect_101))},
        {"sum_u8c3", u8c3, 3, ONE_OUTPUT(sum(s.a))},
        {"sum_f32c1", f32c1, 4, ONE_OUTPUT(sum(s.a))},
        {"norm_l2_diff_u8c1", u8c1, 2, ONE_OUTPUT(norm_diff(s.a, s.b))},
        {"mean_stddev_u8c1", u8c1, 1, mean_stddev_case},
        {"min_max_loc_f32c1", f32c1, 4, min_max_loc_case},
        {"count_non_zero_u8c1", u8c1, 1, ONE_OUTPUT(count_non_zero(s.a))},
        {"reduce_to_row_u8c1", u8c1, 1, ONE_OUTPUT(reduce_to_row(s.a, Reduction::sum, Depth::s32))},
        {"reduce_to_column_f32c1", f32c1, 4, ONE_OUTPUT(reduce_to_column(s.a, Reduction::sum, Depth::f32))},
        {"normalize_minmax_f32c1", f32c1, 9, ONE_OUTPUT(normalize_range(s.a, 0, 255, Depth::u8))},
        {"integral_u8c1", u8c1, 5, ONE_OUTPUT(integral(s.a, Depth::s32))},
        {"sqr_integral_u8c1", u8c1, 9, ONE_OUTPUT(sqr_integral(s.a))},
        // Plans are cached, so the one call stands beside both of the peer's forms.
        {"dft_f32c2", f32c2, 16, ONE_OUTPUT(dft(s.a))},
        {"dft_planned_f32c2", f32c2, 16, ONE_OUTPUT(dft(s.a))},
        {"convolve_5x5_f32c1", f32c1, 8,
         ONE_OUTPUT(convolve(s.a, s.b.view({0, 0, 5, 5}), ConvolutionExtent::valid))},
        {"convolve_63x63_f32c1", f32c1, 8,
         ONE_OUTPUT(convolve(s.a, s.b.view({0, 0, 63, 63}), ConvolutionExtent::valid))},
        {"host_upload_u8c3", u8c3, 3, ONE_OUTPUT(s.a), Case::host_inputs},
        {"host_download_u8c3", u8c3, 3, ONE_OUTPUT(s.a), Case::host_output},
        {"host_add_u8c3", u8c3, 9, ONE_OUTPUT(s.a + s.b), Case::host_all},
        {"chain_motion_u8c1", u8c1, 4, chain_motion},
        {"chain_preprocess_u8c3", u8c3, 15, chain_preprocess},
        {"chain_psnr_u8c3", u8c3, 6, chain_psnr},
        // What comes from a logarithm may round to the next integer.
        Case{"chain_edges_f32c1", f32c1, 9, ONE_OUTPUT(convert(log(magnitude(s.a, s.b) + 1), Depth::u8, 40))}
            .within(1),
    };
}

}  // namespace

const std::vector<Case>& cases() {
    static const std::vector<Case> all = [] {
        std::vector<Case> list = arithmetic_cases();
        for (Case& which : imaging_cases()) list.push_back(std::move(which));
        for (Case& which : analysis_cases()) list.push_back(std::move(which));
        for (Case& which : motion_cases()) list.push_back(std::move(which));
        for (Case& which : batch_cases()) list.push_back(std::move(which));
        return list;
    }();
    return all;
}

}  // namespace pixfuse::bench
