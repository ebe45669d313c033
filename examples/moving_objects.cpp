// Finds what moves in a rendered sequence, boxes it, and draws its flow in colour.
#include <cmath>
#include <iostream>
#include <pixfuse/pixfuse.hpp>

#include "image_files/image_files.hpp"

namespace pf = pixfuse;

namespace {

constexpr pf::Size size{320, 240};
constexpr int most_objects = 100;

pf::Expr pattern(const pf::Expr& x, const pf::Expr& y) {
    return pf::sin(x * 0.5 + pf::sin(y * 0.3)) * pf::cos(y * 0.4) * 25;
}

/// From frame 20 on, two bright squares cross a dim, flickering ground.
pf::Expr frame_at(int time) {
    const auto [x, y] = pf::coordinates(size);
    pf::Expr scene = 60 + pattern(x, y) + pf::sin(x * 7 + y * 13 + time * 2) * 2;
    const int since = time - 20;
    for (const auto& [left, top] : {std::pair{20 + 3 * since, 40}, {200, 180 - 2 * since}}) {
        const pf::Expr is_inside = (x >= left) & (x < left + 40) & (y >= top) & (y < top + 40);
        if (since >= 0) scene = pf::select(is_inside, 190 + pattern(x - left, y - top), scene);
    }
    return pf::convert(scene, pf::Depth::u8);
}

/// The hue shows the direction, and the brightness the speed.
pf::Expr in_colour(const pf::Expr& flow) {
    const auto [speed, direction] =
        pf::cart_to_polar(pf::channel(flow, 0), pf::channel(flow, 1), pf::Angle::degrees);
    const pf::Expr hsv = pf::merge({direction, pf::fill(size, pf::Depth::f32, 1), pf::min(speed / 3, 1)});
    return pf::convert(pf::convert_color(hsv, pf::Color::hsv, pf::Color::rgb), pf::Depth::u8, 255);
}

}  // namespace

int main(int count, char** arguments) try {
    const pf::Stream stream;
    pf::Mat previous;
    pf::Mat frame;
    pf::Mat model;
    pf::Mat mask;
    for (int time = 0; time < 30; ++time) {
        std::swap(previous, frame);
        pf::eval({{frame, frame_at(time)}}, stream);
        const pf::Segmented next = pf::mog2(frame, 0.002, model);
        pf::eval({{mask, next.mask}, {model, next.model}}, stream);
    }
    const pf::Expr moving = pf::morphology(mask == 255, pf::Morphology::open, pf::Matrix::ones({3, 3}));
    const pf::Mat boxes =
        pf::download(pf::measure_regions(pf::connected_components(moving).labels, most_objects).box, stream);
    const pf::Mat flow = pf::eval(pf::farneback_flow(previous, frame), stream);

    for (int index = 0; index < most_objects && boxes.row<int>(index)[2] > 0; ++index) {
        const int* box = boxes.row<int>(index);
        const pf::Scalar speed =
            pf::fetch(flow.view({box[0] + box[2] / 2, box[1] + box[3] / 2, 1, 1}), stream);
        std::cout << box[2] << 'x' << box[3] << " at " << box[0] << ", " << box[1] << " moves by "
                  << std::lround(speed[0]) << ", " << std::lround(speed[1]) << '\n';
    }
    if (count > 1) image_files::write_png(arguments[1], pf::download(in_colour(flow), stream));
    return 0;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
