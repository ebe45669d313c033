#include <algorithm>

#include "bench.hpp"

// Each case has as many items as make up about the frame's pixels.
namespace pixfuse::bench {
namespace {

constexpr Size input_size{224, 224};

int items_in(const Mat& frame, Size size) {
    return static_cast<int>(std::max<std::int64_t>(frame.size().area() / size.area(), 2));
}

Mat planar_output() {
    return Mat::batch(0, {}, {}, Channels::planar, Memory::device, Device::cpu());
}

/// Made in the first call.
const Mat& batch_of(Buffers& s, Size size, Channels channels, const Stream& stream) {
    if (s.maps[0].empty()) {
        if (channels == Channels::planar) s.maps[0] = planar_output();
        copy(repeat_items(resize(s.a, size, Interpolation::nearest), items_in(s.a, size)), s.maps[0], stream);
    }
    return s.maps[0];
}

void write_planes(Buffers& s, const Expr& value, const Stream& stream) {
    if (s.out[0].empty()) s.out[0] = planar_output();
    copy(value, s.out[0], stream);
}

void frames_to_planes(Buffers& s, const Stream& stream) {
    const Expr rgb =
        convert_color(batch_of(s, {640, 360}, Channels::interleaved, stream), Color::bgr, Color::rgb);
    write_planes(s, convert(resize(rgb, input_size), Depth::f32, 1 / 255.0), stream);
}

void classifier_input(Buffers& s, const Stream& stream) {
    const Expr small =
        resize(batch_of(s, {500, 375}, Channels::planar, stream), {341, 256}, Interpolation::linear, true);
    write_planes(s, convert(crop(small, {58, 16, 224, 224}), Depth::bf16, {0.017, 0.0175, 0.0174}, -2),
                 stream);
}

void crops_by_boxes(Buffers& s, const Stream& stream) {
    if (s.maps[0].empty()) {
        const Expr index = coordinates({1, items_in(s.a, {360, 360})}).y;
        const Expr left = modulo(index * 401.3, s.a.width());
        const Expr top = modulo(index * 211.7, s.a.height());
        s.maps[0] = eval(merge({left, top, left + 150 + index * 7, top + 300}), stream);
    }
    write_planes(s, crop_boxes(s.a, s.maps[0], input_size, {.depth = Depth::f32}), stream);
}

void planar_gaussian(Buffers& s, const Stream& stream) {
    if (s.maps[0].empty()) copy(s.a, s.maps[0] = planar_output(), stream);
    write_planes(s, gaussian_blur(s.maps[0], {5, 5}, 1, 0, {.border = Border::replicate}), stream);
}

}  // namespace

std::vector<Case> batch_cases() {
    constexpr Type u8c3(Depth::u8, 3);
    return {
        {"imgproc_batch_gaussian_u8c3", u8c3, 6,
         ONE_OUTPUT(gaussian_blur(batch_of(s, input_size, Channels::interleaved, stream), {5, 5}, 1))},
        {"imgproc_batch_means_u8c3", u8c3, 3,
         ONE_OUTPUT(mean(batch_of(s, input_size, Channels::interleaved, stream)))},
        {"imgproc_batch_to_planes", u8c3, 5.61, frames_to_planes},
        {"imgproc_batch_classifier", u8c3, 3.9, classifier_input},
        {"imgproc_batch_crops", u8c3, 7.3, crops_by_boxes},
        {"imgproc_planar_gaussian_u8c3", u8c3, 6, planar_gaussian},
    };
}

}  // namespace pixfuse::bench
