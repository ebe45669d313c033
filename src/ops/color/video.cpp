#include "ops/color/video.hpp"

#include <pixfuse/layout.hpp>
#include <pixfuse/resize.hpp>
#include <pixfuse/warping.hpp>

#include "core/geometry.hpp"

namespace pixfuse {
namespace {

using namespace ops;

/// How a video's planes stand for light.
struct VideoCoding {
    VideoCoding(std::string_view name, Depth depth, VideoMatrix matrix, VideoRange range, int used_bits) {
        detail::check_enum(name, "matrix", matrix, VideoMatrix::bt2020);
        detail::check_enum(name, "range", range, VideoRange::full);
        if (depth != Depth::u8 && depth != Depth::u16) fail(name, "the depth must be 8U or 16U, not ", depth);
        const int all_bits = depth == Depth::u8 ? 8 : 16;
        const int bits = used_bits == 0 ? all_bits : used_bits;
        if (bits < 8 || bits > all_bits) fail(name, "samples of ", depth, " can't have ", bits, " bits");
        constexpr std::array reds{0.299, 0.2126, 0.2627};
        constexpr std::array blues{0.114, 0.0722, 0.0593};
        red = reds[static_cast<int>(matrix)];
        blue = blues[static_cast<int>(matrix)];
        green = 1 - red - blue;
        const double byte_step = 1 << (all_bits - 8);
        const bool limited = range == VideoRange::limited;
        step = 1 << (all_bits - bits);
        top = white(depth) + 1 - step;
        black = limited ? 16 * byte_step : 0;
        grey = 128 * byte_step;
        luma_gain = white(depth) / (limited ? 219 * byte_step : top);
        chroma_gain = white(depth) / (limited ? 224 * byte_step : top);
    }

    // The primaries' shares in the luma.
    double red;
    double green;
    double blue;
    // In the planes' units.
    double step;
    double top;
    double black;
    double grey;
    // From those units to the primaries'.
    double luma_gain;
    double chroma_gain;
};

Expr decoded_video(std::string_view name, const Expr& luma, const Expr& chroma, VideoMatrix matrix,
                   VideoRange range, Color to, int bits) {
    const Depth depth = luma.depth();
    const VideoCoding coding(name, depth, matrix, range, bits);
    const Expr pairs = at_full_size(name, chroma, luma.size());
    const Reals real(Depth::f32);
    const Expr y = real(luma - coding.black) * coding.luma_gain;
    if (to == Color::grey) return ir::convert(y, depth);
    const Expr u = subtract(channel(pairs, 0), coding.grey, Depth::f32);
    const Expr v = subtract(channel(pairs, 1), coding.grey, Depth::f32);
    const double blue_per_u = 2 * (1 - coding.blue) * coding.chroma_gain;
    const double red_per_v = 2 * (1 - coding.red) * coding.chroma_gain;
    const Expr green = real.fma(u, -blue_per_u * coding.blue / coding.green,
                                real.fma(v, -red_per_v * coding.red / coding.green, y));
    return in_color(name,
                    {ir::convert(real.fma(u, blue_per_u, y), depth), ir::convert(green, depth),
                     ir::convert(real.fma(v, red_per_v, y), depth)},
                    to);
}

std::pair<Rect, Rect> frame_layout(std::string_view name, Size size, Type type) {
    if (type.channels != 1 || size.width % 2 != 0 || size.height % 3 != 0)
        fail(name, "a frame has one channel, an even width and a multiple of 3 rows, not ", size, " of ",
             type);
    const int height = size.height / 3 * 2;
    return {{0, 0, size.width, height}, {0, height, size.width, height / 2}};
}

}  // namespace

std::pair<Mat, Mat> ops::frame_parts(std::string_view operation, const Mat& frame) {
    const auto [luma, rest] = frame_layout(operation, frame.size(), frame.type());
    return {frame.view(luma), frame.view(rest)};
}

Expr ops::at_full_size(std::string_view operation, const Expr& chroma, Size size) {
    const auto grown = [&](int given, int full) {
        if (given == full) return full;
        if (given == detail::divide_up(full, 2)) return 2 * given;
        fail(operation, "the chroma's ", chroma.size(), " is not half of the luma's ", size,
             ", nor all of it");
    };
    const Size even{grown(chroma.size().width, size.width), grown(chroma.size().height, size.height)};
    return crop(resize(chroma, even, Interpolation::nearest), {0, 0, size.width, size.height});
}

Expr from_nv12(const Expr& luma, const Expr& chroma, VideoMatrix matrix, VideoRange range, Color to,
               int bits) {
    constexpr std::string_view name = "from_nv12";
    check_image(name, luma);
    check_image(name, chroma);
    if (luma.channels() != 1 || chroma.type() != Type(luma.depth(), 2))
        fail(name, "the planes must have one depth, and 1 and 2 channels, not ", luma.type(), " and ",
             chroma.type());
    return decoded_video(name, luma, chroma, matrix, range, to, bits);
}

Expr from_nv12(const Expr& frame, VideoMatrix matrix, VideoRange range, Color to, int bits) {
    constexpr std::string_view name = "from_nv12";
    check_image(name, frame);
    const auto [luma, rest] = frame_layout(name, frame.size(), frame.type());
    const Size half{rest.width / 2, rest.height};
    if (const ir::Node& node = ir::node_of(frame); node.op == Op::load)
        return from_nv12(node.mat.view(luma), node.mat.view(rest).reshape(half, 2), matrix, range, to, bits);
    const Expr rows = crop(frame, rest);
    const auto every_other = [&](int first) {
        return resize(pad(crop(rows, {first, 0, rest.width - first, rest.height}), {.right = first}), half,
                      Interpolation::nearest);
    };
    return from_nv12(crop(frame, luma), merge({every_other(0), every_other(1)}), matrix, range, to, bits);
}

Expr from_yuv_planes(const Expr& luma, const Expr& u, const Expr& v, VideoMatrix matrix, VideoRange range,
                     Color to, int bits) {
    constexpr std::string_view name = "from_yuv_planes";
    for (const Expr* plane : {&luma, &u, &v}) {
        check_image(name, *plane);
        if (plane->type() != Type(luma.depth()))
            fail(name, "the planes must have one depth and one channel, not ", luma.type(), " and ",
                 plane->type());
    }
    check_operands(name, {u, v});
    return decoded_video(name, luma, merge({u, v}), matrix, range, to, bits);
}

Nv12 to_nv12(const Expr& x, Color source, VideoMatrix matrix, VideoRange range, int bits) {
    constexpr std::string_view name = "to_nv12";
    const Primaries p = primaries_of(name, x, source);
    const Depth depth = x.depth();
    const VideoCoding coding(name, depth, matrix, range, bits);
    const Reals real(Depth::f32);
    const auto stored = [&](const Expr& value, double scale, double offset) {
        const Expr steps = round(real.fma(value, scale / coding.step, offset / coding.step));
        return ir::convert(min(steps * coding.step, coding.top), depth);
    };
    const Expr y = real.fma(p.red, coding.red, real.fma(p.green, coding.green, real(p.blue) * coding.blue));
    const Expr differences =
        merge({(real(p.blue) - y) * (0.5 / (1 - coding.blue)), (real(p.red) - y) * (0.5 / (1 - coding.red))});
    const auto [width, height] = x.size();
    const Expr even = pad(differences, {.bottom = height % 2, .right = width % 2}, Border::replicate);
    const Expr halved = resize(even, {even.size().width / 2, even.size().height / 2});
    return {stored(y, 1 / coding.luma_gain, coding.black),
            stored(halved, 1 / coding.chroma_gain, coding.grey)};
}

}  // namespace pixfuse
