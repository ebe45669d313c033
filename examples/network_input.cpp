// From a 4K BGR frame to a detector's input, and from many crops to a classifier's: one launch each.
#include <iostream>
#include <pixfuse/pixfuse.hpp>

namespace pf = pixfuse;

namespace {

/// RGB, shrunk to fit a square, padded with grey, and normalised.
pf::Expr letterbox(const pf::Mat& bgr, int side) {
    const int longer = std::max(bgr.width(), bgr.height());
    const pf::Size size{bgr.width() * side / longer, bgr.height() * side / longer};
    const pf::Expr rgb = pf::resize(pf::convert_color(bgr, pf::Color::bgr, pf::Color::rgb), size);
    const pf::Expr square =
        pf::pad(rgb, {.bottom = side - size.height, .right = side - size.width}, pf::Border::constant, 114);
    return (pf::convert(square, pf::Depth::f32) - pf::Scalar(124, 116, 104)) / pf::Scalar(58, 57, 57);
}

}  // namespace

int main() try {
    const pf::Stream stream;
    const pf::Mat frame = pf::eval(pf::fill({3840, 2160}, {pf::Depth::u8, 3}, {47, 173, 240}), stream);

    // Mat::wrap would put the network's own buffer here. One channel means planes: CHW.
    const pf::Mat input({640, 3 * 640}, pf::Depth::f32, pf::Memory::device);
    const std::vector<pf::Expr> planes = pf::split(letterbox(frame, 640));
    pf::eval({{input.view({0, 0, 640, 640}), planes[0]},
              {input.view({0, 640, 640, 640}), planes[1]},
              {input.view({0, 1280, 640, 640}), planes[2]}},
             stream);

    std::vector<pf::Expr> crops;
    crops.reserve(64);
    for (int i = 0; i < 64; ++i)
        crops.push_back(letterbox(frame.view({50 * i, 25 * i, 100 + i, 100 + i}), 224));
    const pf::Mat batch({224, 64 * 3 * 224}, pf::Depth::f32, pf::Memory::device);
    pf::eval_batch(crops, batch, stream);

    std::cout << "red of the frame: " << pf::fetch(input.view({0, 0, 1, 1}), stream)[0] << '\n'
              << "blue of the padding: " << pf::fetch(input.view({0, 1919, 1, 1}), stream)[0] << '\n'
              << "mean of the batch: " << pf::fetch(pf::mean(batch), stream)[0] << '\n';
    return 0;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
