#include <oneapi/tbb/parallel_for_each.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <numbers>

#include "bench.hpp"

// Whether filters and geometry have cliffs: steps of one argument that cost several times more.
namespace pixfuse::bench {
namespace {

constexpr double cliff = 2.5;
/// A series ends at the first call that takes so long.
constexpr double longest_microseconds = 20'000;

using Build = std::function<Expr(const Expr& x, double argument)>;

struct Family {
    std::string name;
    std::vector<double> arguments;
    Build build;
    bool scales = false;  ///< The larger of the source and the result then has the sweep's size.
};

Size square(double side) {
    return {static_cast<int>(side), static_cast<int>(side)};
}

Expr turned(const Expr& x, double degrees, Interpolation interpolation) {
    const double cosine = std::cos(degrees * std::numbers::pi / 180);
    const double sine = std::sin(degrees * std::numbers::pi / 180);
    const double across = x.size().width / 2.0;
    const double down = x.size().height / 2.0;
    const Matrix turn{{cosine, sine, (1 - cosine) * across - sine * down},
                      {-sine, cosine, sine * across + (1 - cosine) * down}};
    return warp_affine(x, turn, x.size(), false, {interpolation});
}

std::vector<Family> families() {
    using enum Interpolation;
    // Each is about half as much again as the last, or is just past one of the engine's limits.
    const std::vector<double> sides{3, 5, 7, 9, 11, 13, 15, 21, 31, 33, 47, 63, 65, 101};
    const std::vector<double> scales{0.01, 0.03, 0.1,  0.25, 0.26, 0.49, 0.5,
                                     0.75, 0.99, 1.01, 1.5,  2,    3.7,  8};
    const std::vector<double> angles{0, 1, 17, 45, 89, 90, 135, 180};
    std::vector<Family> all{
        {"gaussian", sides,
         [](const Expr& x, double side) { return gaussian_blur(x, square(side), side / 6); }},
        {"box", sides, [](const Expr& x, double side) { return box_blur(x, square(side)); }},
        {"erode_square", sides,
         [](const Expr& x, double side) { return erode(x, Matrix::ones(square(side))); }},
        {"erode_disc", sides,
         [](const Expr& x, double side) { return erode(x, Matrix::disc(square(side).width / 2)); }},
        {"median", sides, [](const Expr& x, double side) { return median_blur(x, square(side).width); }},
        {"bilateral", sides,
         [](const Expr& x, double side) { return bilateral_filter(x, square(side).width, 30, 3); }}};
    const auto add_resize = [&](const std::string& name, Interpolation interpolation, bool antialias) {
        const auto resized = [=](const Expr& x, double scale) {
            return resize_by(x, scale, scale, interpolation, antialias);
        };
        all.push_back({"resize_" + name, scales, resized, true});
    };
    add_resize("area", area, false);
    add_resize("antialiased", linear, true);
    for (const auto& each : {std::pair{"nearest", nearest}, {"linear", linear}, {"cubic", cubic}}) {
        add_resize(each.first, each.second, false);
        all.push_back({std::string("turn_") + each.first, angles,
                       [each](const Expr& x, double degrees) { return turned(x, degrees, each.second); }});
    }
    return all;
}

/// One operation on one type and layout, at each of its arguments.
struct Series {
    std::string name() const {
        return family->name + "," + to_string(type) + (is_offset ? ",odd_view" : ",whole");
    }

    /// Returns a call that repeats it, into the same output.
    IndexedCall call_at(double argument, Size size, const Stream& stream) const {
        const double shrinking = family->scales ? std::max(argument, 1.0) : 1;
        const Size source{static_cast<int>(size.width / shrinking) / 16 * 16,
                          static_cast<int>(size.height / shrinking)};
        const Mat bytes = noise({256, 256}, type.channels, 1, 1, 120);
        // A wide median sorts by bytes, so wider depths vary in two.
        const Expr pixels = size_of(type.depth) == 1
                                ? convert(bytes, type.depth)
                                : add_weighted(bytes, 256, transpose(bytes), 1, 0, type.depth);
        Mat x = eval(crop(pad(pixels, {.bottom = size.height, .right = size.width}, Border::wrap),
                          {0, 0, source.width, source.height}),
                     stream);
        if (is_offset) x = x.view({1, 0, source.width - 1, source.height});
        const Expr value = family->build(x, argument);
        return [value, stream, out = eval(value, stream)](int) mutable { eval({{out, value}}, stream); };
    }

    const Family* family;
    Type type;
    bool is_offset;
};

/// Returns how many cliffs it has.
int time_series(const Series& series, Size size, const Stream& stream, std::ostream& csv) {
    int cliffs = 0;
    double last_argument = 0;
    double last_time = 0;
    for (const double argument : series.family->arguments) {
        const IndexedCall call = series.call_at(argument, size, stream);
        double time = time_run(0, 1, stream, call);
        if (time < 500) time = std::min(time_run(0, 8, stream, call), time_run(0, 8, stream, call));
        csv << series.name() << ',' << argument << ',' << std::round(time * 10) / 10 << '\n';
        if (last_time > 0 && std::max(time / last_time, last_time / time) > cliff) {
            std::printf("%-40s %6g: %9.1f %6g: %9.1f\n", series.name().c_str(), last_argument, last_time,
                        argument, time);
            ++cliffs;
        }
        if (time > longest_microseconds) break;
        last_argument = argument;
        last_time = time;
    }
    return cliffs;
}

}  // namespace

void sweep_imaging(const std::function<bool(const std::string&)>& wanted, Size size, const Stream& stream,
                   std::ostream& csv) {
    const std::vector<Family> all = families();
    std::vector<Series> list;
    for (const Family& family : all) {
        for (int code = 0; code <= static_cast<int>(Depth::bf16); ++code) {
            for (const int channels : {1, 3, 4}) {
                for (const bool is_offset : {false, true}) {
                    const Series series{&family, {static_cast<Depth>(code), channels}, is_offset};
                    if (wanted(series.name())) list.push_back(series);
                }
            }
        }
    }
    // All cores compile the kernels first, on small images. Only one thread at a time may make noise.
    for (const int channels : {1, 3, 4}) noise({256, 256}, channels, 1, 1, 120);
    tbb::parallel_for_each(list, [&](const Series& series) {
        const Stream own(stream.device());
        for (const double argument : series.family->arguments) series.call_at(argument, {400, 128}, own);
        own.synchronize();
    });
    csv << "operation,type,layout,argument,pixfuse_us\n";
    int cliffs = 0;
    for (const Series& series : list) cliffs += time_series(series, size, stream, csv);
    std::printf("%zu series have %d steps that cost over %.1f times more\n", list.size(), cliffs, cliff);
}

}  // namespace pixfuse::bench
