#include <cstdio>

#include "bench.hpp"

namespace pixfuse::bench {
namespace {

Expr network_input(const Mat& bgr, const NetworkInput& how) {
    const auto [mean, deviation] = std::pair(NetworkInput::mean, NetworkInput::deviation);
    const Expr rgb = resize(convert_color(bgr, Color::bgr, Color::rgb), how.inner);
    const Expr square = pad(rgb, {.bottom = how.side - how.inner.height, .right = how.side - how.inner.width},
                            Border::constant, NetworkInput::grey);
    return (convert(square, Depth::f32) - Scalar(mean[0], mean[1], mean[2])) /
           Scalar(deviation[0], deviation[1], deviation[2]);
}

Mat planes_of(const Mat& buffer, int item, int count = 3) {
    return buffer.view({0, item * count * buffer.width(), buffer.width(), count * buffer.width()});
}

/// `crops(frame)` lists the inputs of one call.
void compare(const char* name, const NetworkInput& how,
             const std::function<std::vector<Mat>(const Mat&)>& crops, const Stream& stream) {
    // Smooth, because NPP puts its samples elsewhere than OpenCV does.
    std::vector<Mat> frames(16);
    for (Mat& frame : frames) frame = eval(resize(noise({32, 18}, 3, 6, 0, 255), {3840, 2160}), stream);
    const auto items = static_cast<int>(crops(frames[0]).size());
    const auto make_buffer = [&] {
        return Mat({how.side, items * 3 * how.side}, Depth::f32, Memory::device, stream.device());
    };
    const Mat buffer = make_buffer();
    const auto ours = [&](int i) {
        std::vector<Expr> values;
        for (const Mat& crop : crops(frames[i % frames.size()])) values.push_back(network_input(crop, how));
        if (items > 1) return eval_batch(values, buffer, stream);
        const std::vector<Expr> planes = split(values[0]);
        eval({{planes_of(buffer, 0, 1), planes[0]},
              {planes_of(buffer, 1, 1), planes[1]},
              {planes_of(buffer, 2, 1), planes[2]}},
             stream);
    };
    const std::uint64_t before = counters().launches;
    ours(0);
    const auto launches = static_cast<int>(counters().launches - before);
    const double time = microseconds_per_call(40, stream, ours);
    std::printf("%-24s %8d %9.1f", name, launches, time);

    if (const NetworkCall npp = npp_network_input(how, stream)) {
        const Mat other = make_buffer();
        const double theirs = microseconds_per_call(40, stream, [&](int i) {
            for (int item = 0; const Mat& crop : crops(frames[i % frames.size()]))
                npp(crop, planes_of(other, item++));
        });
        if (fetch(norm_diff(buffer, other, Norm::inf), stream)[0] > 0.2)
            throw std::runtime_error("NPP gives another network input");
        std::printf(" %9.1f %8.2f", theirs, theirs / time);
    }
    std::printf("\n");
}

}  // namespace

void compare_network_input(const Stream& stream) {
    std::printf("\n%-24s %8s %9s %9s %8s\n", "network input", "launches", "us", "NPP", "speed-up");
    compare(
        "4K to 640x640", {{640, 360}, 640}, [](const Mat& frame) { return std::vector{frame}; }, stream);
    const auto crops = [](const Mat& frame) {
        std::vector<Mat> views;
        views.reserve(64);
        for (int i = 0; i < 64; ++i)
            views.push_back(frame.view({i % 8 * 401, i / 8 * 211, 150 + 7 * i, 500 - 5 * i}));
        return views;
    };
    compare("64 crops to 224x224", {{224, 208}, 224}, crops, stream);
}

}  // namespace pixfuse::bench
