#include <algorithm>
#include <map>
#include <numbers>
#include <random>

#include "bench.hpp"

namespace pixfuse::bench {
namespace {

constexpr double degree = std::numbers::pi / 180;

Mat scene_of(Size size, int channels) {
    Mat image(size, {Depth::u8, channels});
    std::fill_n(image.row<std::uint8_t>(0), size.area() * channels, 110);
    std::mt19937 random(1);
    const auto below = [&](int limit) { return static_cast<int>(random() % limit); };
    for (std::int64_t shape = 0; shape < size.area() / 4000; ++shape) {
        const bool is_disc = shape % 2 == 0;
        const int x = below(size.width);
        const int y = below(size.height);
        const int across = 5 + below(is_disc ? 50 : 120);
        const int down = is_disc ? across : 3 + below(20);
        const std::array shade{below(200), below(200), below(200)};
        for (int j = std::max(y - down, 0); j < std::min(y + down, size.height); ++j) {
            for (int i = std::max(x - across, 0); i < std::min(x + across, size.width); ++i) {
                if (is_disc && std::hypot(i - x, j - y) >= across) continue;
                for (int c = 0; c < channels; ++c)
                    image.row<std::uint8_t>(j)[i * channels + c] = shade[c] + 20 * (i - x + across) / across;
            }
        }
    }
    return download(gaussian_blur(image, {3, 3}, 0.8) + (noise(size, channels, 1, 1, 250) >> 5),
                    Stream(Device::cpu()));
}

void list_into(Buffers& s, const Stream& stream, const Found& found) {
    eval({{s.out[0], found.entries}, {s.out[1], found.count}}, stream);
}

#define ONE_LIST(...) [](Buffers& s, const Stream& stream) { list_into(s, stream, __VA_ARGS__); }

/// The frame has the picture for its luma, and the picture's upper half for its chroma.
void decode_frame(Buffers& s, const Stream& stream) {
    if (s.maps[0].empty()) s.maps[0] = eval(pad(s.a, {.bottom = s.a.height() / 2}, Border::wrap), stream);
    eval({{s.out[0], from_nv12(s.maps[0], VideoMatrix::bt601, VideoRange::limited)}}, stream);
}

}  // namespace

Expr rendered(Case::Picture picture, Size size, int channels) {
    static std::map<std::array<int, 3>, Mat> made;
    Mat& scene = made[{size.width, size.height, channels}];
    if (scene.empty()) scene = scene_of(size, channels);
    return picture == Case::scene            ? scene
           : picture == Case::edges_of_scene ? canny(scene, 60, 180)
                                             : scene > 128;
}

std::vector<Case> analysis_cases() {
    constexpr Type u8c1(Depth::u8);
    constexpr Type u8c3(Depth::u8, 3);
    std::vector<Case> list{
        {"imgproc_hsv_u8c3", u8c3, 6, ONE_OUTPUT(convert_color(s.a, Color::bgr, Color::hsv))},
        {"chain_hsv_in_range", u8c3, 4,
         ONE_OUTPUT(in_range(convert_color(s.a, Color::bgr, Color::hsv), {20, 60, 60}, {90, 255, 255}))},
        // What comes from a logarithm may round to the next integer.
        Case{"imgproc_lab_u8c3", u8c3, 6, ONE_OUTPUT(convert_color(s.a, Color::bgr, Color::lab))}.within(1),
        {"imgproc_bayer_u8c1", u8c1, 4, ONE_OUTPUT(demosaic(s.a, Bayer::rggb))},
        {"imgproc_nv12", u8c1, 4.5, decode_frame},
        {"imgproc_histogram_u8c1", u8c1, 1, ONE_OUTPUT(histogram(s.a))},
        {"imgproc_equalize_u8c1", u8c1, 3, ONE_OUTPUT(equalize(s.a))},
        {"imgproc_clahe_u8c1", u8c1, 3, ONE_OUTPUT(clahe(s.a, 2))},
        {"imgproc_adaptive_15_u8c1", u8c1, 2, ONE_OUTPUT(adaptive_threshold(s.a, 15, 3))},
        {"imgproc_canny_u8c1", u8c1, 2, ONE_OUTPUT(canny(s.a, 60, 180))},
        {"imgproc_harris_u8c1", u8c1, 5, ONE_OUTPUT(harris_response(s.a, 5))},
        {"imgproc_good_features_u8c1", u8c1, 1,
         ONE_LIST(strongest_corners(min_eigenvalue(s.a), 1000, 0.01, 10))},
        {"imgproc_hough_lines", u8c1, 1, ONE_LIST(hough_lines(s.a, 1, degree, 250)), Case::whole,
         Case::edges_of_scene},
        {"imgproc_hough_segments", u8c1, 1, ONE_LIST(hough_segments(s.a, 1, degree, 100, 5)), Case::whole,
         Case::edges_of_scene},
        {"imgproc_hough_circles", u8c1, 1, ONE_LIST(hough_circles(s.a, 10, 60, 40, 30, 150))},
        {"imgproc_template_32_u8c1", u8c1, 5, ONE_OUTPUT(match_template(s.a, s.a.view({40, 40, 32, 32})))},
        {"imgproc_components_u8c1", u8c1, 5, ONE_OUTPUT(connected_components(s.a).labels), Case::whole,
         Case::mask_of_scene},
    };
    for (Case& which : list) which.picture = std::max(which.picture, Case::scene);
    return list;
}

}  // namespace pixfuse::bench
