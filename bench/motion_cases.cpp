#include "bench.hpp"

namespace pixfuse::bench {
namespace {

/// In the first call it learns so many versions of the picture, each as a mode of every pixel.
void segment(Buffers& s, const Stream& stream, int modes) {
    const auto learn = [&](const Expr& frame, double rate) {
        const auto [mask, model] = mog2(frame, rate, s.maps[0]);
        eval({{s.out[0], mask}, {s.maps[0], model}}, stream);
    };
    if (s.maps[0].empty()) {
        for (int mode = 0; mode < modes; ++mode) learn(s.a ^ (64 * mode), 1.0 / (mode + 1));
    }
    learn(s.a, 0.002);
}

void segment_in_grey(Buffers& s, const Stream& stream) {
    const Expr grey = convert_color(s.a, Color::bgr, Color::grey);
    if (s.maps[0].empty()) s.maps[0] = eval(mog2(grey, 1).model, stream);
    const auto [mask, model] = mog2(grey, 0.002, s.maps[0]);
    eval({{s.out[0], mask}, {s.maps[0], model}}, stream);
}

/// The picture, turned and moved by a few pixels.
const Mat& later_frame(Buffers& s, const Stream& stream) {
    if (s.maps[0].empty()) {
        const Matrix motion{{1, 0.002, 2.5}, {-0.002, 1, -1.25}};
        s.maps[0] = eval(warp_affine(s.a, motion, s.a.size(), false, {.border = Border::replicate}), stream);
    }
    return s.maps[0];
}

void track_corners(Buffers& s, const Stream& stream) {
    if (s.maps[1].empty())
        s.maps[1] =
            eval(convert(strongest_corners(min_eigenvalue(s.a), 2000, 0.001, 7).entries, Depth::f32), stream);
    const auto [points, found, error] = track_points(s.a, later_frame(s, stream), s.maps[1]);
    eval({{s.out[0], points}, {s.out[1], found}, {s.out[2], error}}, stream);
}

/// The picture as a second camera sees it, if the scene is a floor that comes nearer at the bottom.
const Mat& right_view(Buffers& s, const Stream& stream) {
    if (s.maps[0].empty()) {
        const Matrix shear{{1, 40.0 / s.a.height(), 8}, {0, 1, 0}};
        s.maps[0] = eval(warp_affine(s.a, shear, s.a.size(), true, {.border = Border::replicate}), stream);
    }
    return s.maps[0];
}

void list_corners(Buffers& s, const Stream& stream) {
    const auto [entries, count] = fast_corners(s.a);
    eval({{s.out[0], entries}, {s.out[1], count}}, stream);
}

void describe_corners(Buffers& s, const Stream& stream) {
    const auto [keypoints, descriptors, count] = orb_features(s.a, {}, {.capacity = 2000, .blur = false});
    eval({{s.out[0], keypoints}, {s.out[1], descriptors}, {s.out[2], count}}, stream);
}

void match_descriptors(Buffers& s, const Stream& stream) {
    for (unsigned i = 0; i < 2; ++i) {
        if (s.maps[i].empty()) s.maps[i] = eval(noise({32, 5000}, 1, i, 0, 255), stream);
    }
    const auto [index, distance] = nearest_rows(s.maps[0], s.maps[1], Distance::hamming, 2);
    eval({{s.out[0], index}, {s.out[1], distance}}, stream);
}

}  // namespace

std::vector<Case> motion_cases() {
    constexpr Type u8c1(Depth::u8);
    constexpr Type u8c3(Depth::u8, 3);
    static constexpr SemiGlobalOptions as_opencv{.step_penalty = 10, .jump_penalty = 120};
    std::vector<Case> list{
        {"imgproc_mog2_u8c3", u8c3, 48, [](Buffers& s, const Stream& stream) { segment(s, stream, 1); }},
        {"imgproc_mog2_busy_u8c3", u8c3, 72, [](Buffers& s, const Stream& stream) { segment(s, stream, 4); }},
        {"imgproc_mog2_of_grey_u8c3", u8c3, 24, segment_in_grey},
        {"imgproc_flow_farneback", u8c1, 10, ONE_OUTPUT(farneback_flow(s.a, later_frame(s, stream)))},
        // Devices add a window in other orders, so a point may take one step more.
        Case{"imgproc_flow_2000_points", u8c1, 2, track_corners}.within(0.02, 0.01),
        Case{"imgproc_flow_every_pixel", u8c1, 10,
             ONE_OUTPUT(lucas_kanade_flow(s.a, later_frame(s, stream), {{13, 13}}))}
            .within(0.02, 0.01),
        {"imgproc_flow_tv_l1", u8c1, 10, ONE_OUTPUT(tv_l1_flow(s.a, later_frame(s, stream)))},
        {"imgproc_stereo_blocks_64", u8c1, 6, ONE_OUTPUT(block_disparity(s.a, right_view(s, stream)))},
        {"imgproc_stereo_paths_128", u8c1, 6,
         ONE_OUTPUT(semi_global_disparity(s.a, right_view(s, stream), as_opencv))},
        {"imgproc_features_fast", u8c1, 1, list_corners},
        // Angles differ in their last bits, which may move a descriptor's test to the next pixel.
        Case{"imgproc_features_orb_2000", u8c1, 1, describe_corners}.within(0, 0.01),
        {"imgproc_features_5000_by_5000", u8c1, 1, match_descriptors},
    };
    for (Case& which : list) which.picture = Case::scene;
    return list;
}

}  // namespace pixfuse::bench
