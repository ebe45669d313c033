#include <cmath>
#include <numbers>

#include "bench.hpp"

namespace pixfuse::bench {
namespace {

Size scaled(const Mat& image, int above, int below) {
    return {image.width() * above / below, image.height() * above / below};
}

/// The maps are those of a lens with barrel distortion.
void remap_case(Buffers& s, const Stream& stream) {
    if (s.maps[0].empty()) {
        const auto [width, height] = s.a.size();
        const auto [x, y] = coordinates(s.a.size());
        const Expr dx = x - width / 2.0;
        const Expr dy = y - height / 2.0;
        const Expr squared = (dx * dx + dy * dy) / std::pow(0.65 * width, 2);
        const Expr growth = squared * (0.05 * squared - 0.2);
        eval({{s.maps[0], x + dx * growth}, {s.maps[1], y + dy * growth}}, stream);
    }
    eval({{s.out[0], sample(s.a, s.maps[0], s.maps[1])}}, stream);
}

Cartesian slopes(const Expr& x) {
    return {sobel(x, 1, 0, 3, 1, {Depth::f32}), sobel(x, 0, 1, 3, 1, {Depth::f32})};
}

Expr strong_edges(const Expr& colour) {
    const auto [dx, dy] = slopes(gaussian_blur(convert_color(colour, Color::bgr, Color::grey), {5, 5}, 1.2));
    return magnitude(dx, dy) > 60;
}

Expr harris_by_steps(const Expr& grey) {
    const auto [dx, dy] = slopes(grey);
    const Expr xx = box_blur(dx * dx, {5, 5});
    const Expr yy = box_blur(dy * dy, {5, 5});
    const Expr xy = box_blur(dx * dy, {5, 5});
    return xx * yy - xy * xy - 0.04 * sqr(xx + yy);
}

Expr guided_by_itself(const Expr& grey) {
    const auto local_mean = [](const Expr& of) { return box_blur(of, {9, 9}); };
    const Expr x = convert(grey, Depth::f32);
    const Expr average = local_mean(x);
    const Expr variance = local_mean(x * x) - average * average;
    const Expr gain = variance / (variance + 100);
    return convert(local_mean(gain) * x + local_mean(average - gain * average), Depth::u8);
}

Expr similarity(const Expr& first, const Expr& second) {
    const auto blur = [](const Expr& of) { return gaussian_blur(of, {11, 11}, 1.5); };
    const Expr x = convert(first, Depth::f32);
    const Expr y = convert(second, Depth::f32);
    const Expr mean_x = blur(x);
    const Expr mean_y = blur(y);
    const Expr product = mean_x * mean_y;
    const Expr squares = mean_x * mean_x + mean_y * mean_y;
    return mean((2 * product + 6.5) * (2 * (blur(x * y) - product) + 58.5) /
                ((squares + 6.5) * (blur(x * x + y * y) - squares + 58.5)));
}

}  // namespace

Matrix uneven_kernel() {
    std::vector<double> weights(25);
    for (int i = 0; i < 25; ++i) weights[i] = i % 7 / 70.0;
    return {{5, 5}, weights};
}

Matrix ellipse_5() {
    return {{0, 0, 1, 0, 0}, {1, 1, 1, 1, 1}, {1, 1, 1, 1, 1}, {1, 1, 1, 1, 1}, {0, 0, 1, 0, 0}};
}

Matrix turn_of(Size size) {
    const double cosine = 1.1 * std::cos(17 * std::numbers::pi / 180);
    const double sine = 1.1 * std::sin(17 * std::numbers::pi / 180);
    const double x = size.width / 2.0;
    const double y = size.height / 2.0;
    return {{cosine, sine, (1 - cosine) * x - sine * y}, {-sine, cosine, sine * x + (1 - cosine) * y}};
}

Matrix tilt() {
    return {{1.05, 0.08, -60}, {-0.03, 1.1, 20}, {1e-5, 2e-5, 1}};
}

std::vector<Case> imaging_cases() {
    using enum Interpolation;
    constexpr Type u8c1(Depth::u8);
    constexpr Type u8c3(Depth::u8, 3);
    constexpr Type f32c1(Depth::f32);
    return {
        {"imgproc_grey_u8c3", u8c3, 4, ONE_OUTPUT(convert_color(s.a, Color::bgr, Color::grey))},
        {"imgproc_gaussian_f32c1", f32c1, 8,
         ONE_OUTPUT(gaussian_blur(s.a, {11, 11}, 1.5, 0, {.border = Border::replicate}))},
        {"imgproc_gaussian_u8c3", u8c3, 6,
         ONE_OUTPUT(gaussian_blur(s.a, {5, 5}, 1, 0, {.border = Border::replicate}))},
        {"imgproc_resize_u8c3", u8c3, 4, ONE_OUTPUT(resize_by(s.a, 0.575, 0.575))},
        {"imgproc_gaussian_31_u8c3", u8c3, 6, ONE_OUTPUT(gaussian_blur(s.a, {31, 31}, 6.2))},
        {"imgproc_gaussian_3_u8c1", u8c1, 2, ONE_OUTPUT(gaussian_blur(s.a, {3, 3}, 0.6))},
        {"imgproc_sobel_u8c1_f32", u8c1, 5, ONE_OUTPUT(sobel(s.a, 1, 0, 3, 1, {Depth::f32}))},
        {"imgproc_box_21_u8c1", u8c1, 2, ONE_OUTPUT(box_blur(s.a, {21, 21}))},
        {"imgproc_laplacian_3_u8c1", u8c1, 2, ONE_OUTPUT(laplacian(s.a, 3))},
        {"imgproc_linear_5_u8c1", u8c1, 2, ONE_OUTPUT(linear_filter(s.a, uneven_kernel()))},
        {"imgproc_erode_3_u8c1", u8c1, 2, ONE_OUTPUT(erode(s.a, Matrix::ones({3, 3})))},
        {"imgproc_dilate_15_u8c1", u8c1, 2, ONE_OUTPUT(dilate(s.a, Matrix::ones({15, 15})))},
        {"imgproc_open_disc_5_u8c1", u8c1, 2, ONE_OUTPUT(morphology(s.a, Morphology::open, ellipse_5()))},
        {"imgproc_median_3_u8c1", u8c1, 2, ONE_OUTPUT(median_blur(s.a, 3))},
        {"imgproc_median_5_u8c1", u8c1, 2, ONE_OUTPUT(median_blur(s.a, 5))},
        {"imgproc_median_11_u8c1", u8c1, 2, ONE_OUTPUT(median_blur(s.a, 11))},
        {"imgproc_bilateral_5_u8c3", u8c3, 6, ONE_OUTPUT(bilateral_filter(s.a, 5, 30, 3))},
        {"imgproc_bilateral_9_u8c3", u8c3, 6, ONE_OUTPUT(bilateral_filter(s.a, 9, 30, 3))},
        {"imgproc_resize_two_thirds_u8c3", u8c3, 4.33, ONE_OUTPUT(resize(s.a, scaled(s.a, 2, 3)))},
        {"imgproc_resize_double_u8c3", u8c3, 15, ONE_OUTPUT(resize(s.a, scaled(s.a, 2, 1)))},
        {"imgproc_resize_cubic_u8c3", u8c3, 4.33, ONE_OUTPUT(resize(s.a, scaled(s.a, 2, 3), cubic))},
        {"imgproc_resize_area_224_u8c3", u8c3, 3, ONE_OUTPUT(resize(s.a, {224, 224}, area))},
        {"imgproc_resize_area_u8c3", u8c3, 3.36, ONE_OUTPUT(resize(s.a, scaled(s.a, 1333, 3840), area))},
        {"imgproc_resize_antialiased_u8c3", u8c3, 3.08,
         ONE_OUTPUT(resize(s.a, scaled(s.a, 1, 6), cubic, true))},
        {"imgproc_warp_affine_u8c3", u8c3, 6, ONE_OUTPUT(warp_affine(s.a, turn_of(s.a.size()), s.a.size()))},
        {"imgproc_warp_perspective_u8c3", u8c3, 6, ONE_OUTPUT(warp_perspective(s.a, tilt(), s.a.size()))},
        {"imgproc_remap_u8c3", u8c3, 14, remap_case},
        {"imgproc_pyr_down_u8c3", u8c3, 3.75, ONE_OUTPUT(pyramid_down(s.a))},
        {"chain_unsharp_u8c3", u8c3, 6,
         ONE_OUTPUT(add_weighted(s.a, 1.5, gaussian_blur(s.a, {7, 7}, 1.5), -0.5))},
        {"chain_blur_sobel_threshold", u8c3, 4, ONE_OUTPUT(strong_edges(s.a))},
        {"chain_harris_u8c1", u8c1, 5, ONE_OUTPUT(harris_by_steps(s.a))},
        {"chain_guided_filter_u8c1", u8c1, 2, ONE_OUTPUT(guided_by_itself(s.a))},
        {"chain_ssim_u8c3", u8c3, 6, ONE_OUTPUT(similarity(s.a, s.b))},
        {"chain_blur_then_halve_u8c3", u8c3, 3.75,
         ONE_OUTPUT(resize(gaussian_blur(s.a, {5, 5}, 1), scaled(s.a, 1, 2), nearest))},
    };
}

}  // namespace pixfuse::bench
