// Compares two frames in one fused pass: which pixels changed, how many, and the PSNR.
#include <CLI/CLI.hpp>
#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <pixfuse/pixfuse.hpp>

#include "image_files/image_files.hpp"

namespace {

namespace pf = pixfuse;

/// Of 255. 16-bit frames are held to the same fraction of their range.
constexpr int tolerance = 25;

struct Results {
    pf::Mat mask;
    pf::Mat changed;
    pf::Mat squared_error;
    pf::Mat difference;  // Only the unfused form writes these two.
    pf::Mat largest;
};

double peak_of(const pf::Mat& frame) {
    return frame.depth() == pf::Depth::u16 ? 65535 : 255;
}

void compare_fused(const pf::Mat& a, const pf::Mat& b, Results& out, const pf::Stream& stream) {
    const pf::Expr difference = pf::absdiff(a, b);
    const pf::Expr mask = pf::channel_max(difference) > tolerance * peak_of(a) / 255;
    pf::eval({{out.mask, mask},
              {out.changed, pf::count_non_zero(mask)},
              {out.squared_error, pf::norm(difference, pf::Norm::l2_sqr)}},
             stream);
}

void compare_unfused(const pf::Mat& a, const pf::Mat& b, Results& out, const pf::Stream& stream) {
    pf::eval({{out.difference, pf::absdiff(a, b)}}, stream);
    if (a.channels() > 1) pf::eval({{out.largest, pf::channel_max(out.difference)}}, stream);
    pf::eval({{out.mask, (a.channels() > 1 ? out.largest : out.difference) > tolerance * peak_of(a) / 255}},
             stream);
    pf::eval({{out.changed, pf::count_non_zero(out.mask)}}, stream);
    pf::eval({{out.squared_error, pf::norm(out.difference, pf::Norm::l2_sqr)}}, stream);
}

template <class Compare>
Results time(const char* name, Compare compare, const pf::Mat& a, const pf::Mat& b,
             const pf::Stream& stream) {
    Results results;
    const auto launches_before = pf::counters().launches;
    compare(a, b, results, stream);  // This one compiles and allocates.
    const auto launches = static_cast<int>(pf::counters().launches - launches_before);
    const auto repeats = std::clamp<std::int64_t>(200'000'000 / a.size().area(), 1, 200);
    stream.synchronize();
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < repeats; ++i) compare(a, b, results, stream);
    stream.synchronize();
    const std::chrono::duration<double, std::micro> elapsed = std::chrono::steady_clock::now() - start;
    std::printf("%s: %.1f us in %d launch%s\n", name, elapsed.count() / static_cast<double>(repeats),
                launches, launches == 1 ? "" : "es");
    return results;
}

/// Files of one scene may differ in form, as when an editor saves a grey frame as colour. This widens a
/// frame, without loss, to what the other one has.
pf::Expr in_common_form(const pf::Mat& frame, const pf::Mat& other) {
    const auto colours = [](const pf::Mat& image) { return image.channels() < 3 ? 1 : 3; };
    const auto has_alpha = [](const pf::Mat& image) { return image.channels() % 2 == 0; };
    pf::Expr wide = frame;
    if (peak_of(other) > peak_of(frame)) wide = pf::multiply(frame, 257, 1, pf::Depth::u16);
    std::vector<pf::Expr> parts(std::max(colours(frame), colours(other)) / colours(frame),
                                pf::channel(wide, 0, colours(frame)));
    if (has_alpha(frame)) {
        parts.push_back(pf::channel(wide, colours(frame)));
    } else if (has_alpha(other)) {
        parts.emplace_back(std::max(peak_of(frame), peak_of(other)));
    }
    return pf::merge(parts);
}

/// An alpha channel that is opaque throughout says nothing, and would only raise the PSNR.
pf::Mat read_frame(const std::string& path) {
    pf::Mat frame = image_files::read(path);
    const pf::Stream cpu(pf::Device::cpu());
    const int last = frame.channels() - 1;
    if (last % 2 == 0 || pf::fetch(pf::min_max(pf::channel(frame, last)).min, cpu)[0] < peak_of(frame))
        return frame;
    return pf::download(pf::channel(frame, 0, last), cpu);
}

/// The frame as RGB, half red where the mask is set.
pf::Expr marked(const pf::Mat& frame, const pf::Mat& mask) {
    const pf::Expr colour = frame.channels() < 3
                                ? pf::convert_color(pf::channel(frame, 0), pf::Color::grey, pf::Color::rgb)
                                : pf::channel(frame, 0, 3);
    return pf::select(mask, (colour >> 1) + pf::Scalar{(peak_of(frame) + 1) / 2, 0, 0}, colour);
}

/// A ball over a gradient.
pf::Mat render_frame(int ball_x) {
    pf::Mat frame({1920, 1080}, {pf::Depth::u8, 3});
    for (int y = 0; y < frame.height(); ++y) {
        auto* pixel = frame.row<std::uint8_t>(y);
        for (int x = 0; x < frame.width(); ++x, pixel += 3) {
            const bool ball = (x - ball_x) * (x - ball_x) + (y - 540) * (y - 540) < 200 * 200;
            pixel[0] = ball ? 240 : x / 16;
            pixel[1] = ball ? 140 : y / 8;
            pixel[2] = ball ? 30 : 160;
        }
    }
    return frame;
}

}  // namespace

int main(int argc, char** argv) try {
    CLI::App app("Finds the pixels where any channel of two frames differs by more than 25, and the PSNR");
    std::vector<std::string> paths;
    std::string mask_path = "changed.png";
    app.add_option("frames", paths, "Two PNG or JPEG files; without them, two rendered frames")->expected(2);
    app.add_option("-o,--output", mask_path, "Where to write the mask, as a PNG")->capture_default_str();
    CLI11_PARSE(app, argc, argv);

    const std::string marked_path =
        std::filesystem::path(mask_path).replace_extension().string() + "-marked.png";
    for (const std::string& path : paths) {
        std::error_code missing;
        if (std::filesystem::equivalent(path, mask_path, missing) ||
            std::filesystem::equivalent(path, marked_path, missing))
            throw std::runtime_error("a result would overwrite " + path + "; name another --output");
    }
    const pf::Mat first = paths.empty() ? render_frame(800) : read_frame(paths[0]);
    const pf::Mat second = paths.empty() ? render_frame(900) : read_frame(paths[1]);
    if (first.size() != second.size()) {
        throw std::runtime_error("the frames' sizes differ (" + to_string(first.size()) + " and " +
                                 to_string(second.size()) + ")");
    }

    static char no_stand_ins[] = "PIXFUSE_KERNELS=tuned";  // They would be timed in a first run.
    putenv(no_stand_ins);
    const pf::Stream stream;
    const pf::Mat a = pf::eval(in_common_form(first, second), stream);
    const pf::Mat b = pf::eval(in_common_form(second, first), stream);
    std::printf("device: %s (%s)\n", to_string(stream.device()).c_str(), describe(stream.device()).c_str());
    std::printf("frames: %s, %s\n", to_string(a.size()).c_str(), to_string(a.type()).c_str());
    const Results results = time("fused", compare_fused, a, b, stream);
    time("unfused", compare_unfused, a, b, stream);

    const double mean_error =
        pf::fetch(results.squared_error, stream)[0] / static_cast<double>(a.size().area() * a.channels());
    std::printf("changed pixels: %.0f\n", pf::fetch(results.changed, stream)[0]);
    std::printf("psnr: %.4f dB\n", 10 * std::log10(peak_of(a) * peak_of(a) / mean_error));
    image_files::write_png(mask_path, pf::download(results.mask, stream));
    std::printf("mask: %s\n", mask_path.c_str());
    image_files::write_png(marked_path, pf::download(marked(b, results.mask), stream));
    std::printf("marked: %s\n", marked_path.c_str());
    return 0;
} catch (const std::exception& error) {
    std::fprintf(stderr, "demo: %s\n", error.what());
    return 1;
}
