#include "opencv/video_layouts.hpp"

#include <pixfuse/resize.hpp>
#include <pixfuse/warping.hpp>

#include "core/view.hpp"
#include "ops/color/video.hpp"

namespace pixfuse::opencv::rules {
namespace {

using ops::Primaries;

constexpr int video_bits = 20;
constexpr double video_unit = 1.0 / (1 << video_bits);

bool is_packed(VideoLayout layout) {
    return layout >= VideoLayout::uyvy;
}

bool has_v_first(VideoLayout layout) {
    return layout == VideoLayout::nv21 || layout == VideoLayout::yv12 || layout == VideoLayout::yvyu;
}

/// Samples in the order that the frame has them.
struct VideoPlanes {
    Expr luma;
    Expr chroma;
};

/// A row of the frame holds two rows of a chroma plane.
Expr chroma_of_planes(const Mat& rows) {
    const Size size{rows.width() / 2, rows.height()};
    const Cartesian pixel = coordinates(size, Depth::s32);
    const auto plane = [&](int first_row) {
        const Expr row = pixel.y + first_row;
        return sample(rows, select((row & 1) == 0, pixel.x, pixel.x + size.width), row >> 1,
                      {Interpolation::nearest});
    };
    Expr sampled = merge({plane(0), plane(size.height)});
    if (size.empty() || !pixfuse::detail::View::of(rows).continuous()) return sampled;
    // A CPU reads rows much faster than it gathers.
    const Mat both = rows.reshape({size.width, 2 * size.height}, 1);
    const auto view = [&](int top) { return Expr(both.view({0, top, size.width, size.height})); };
    return ops::by_device(sampled, merge({view(0), view(size.height)}));
}

VideoPlanes planes_of(const Mat& frame, VideoLayout layout) {
    if (frame.type() != Type(Depth::u8, is_packed(layout) ? 2 : 1) || frame.width() % 2 != 0) {
        pixfuse::detail::fail("cvtColor", "this layout is ", is_packed(layout) ? "8UC2" : "8UC1",
                              " of an even width, not ", frame.size(), " of ", frame.type());
    }
    if (is_packed(layout)) {
        const int luma = layout == VideoLayout::uyvy ? 1 : 0;
        const Mat pairs = frame.reshape({frame.width() / 2, frame.height()}, 4);
        return {channel(frame, luma), reorder_channels(pairs, {1 - luma, 3 - luma})};
    }
    const auto [luma, rest] = ops::frame_parts("cvtColor", frame);
    return {luma, layout <= VideoLayout::nv21 ? rest.reshape({rest.width() / 2, rest.height()}, 2)
                                              : chroma_of_planes(rest)};
}

Expr video_sum(double start, const Primaries& p, const std::array<int, 3>& weights) {
    const std::initializer_list<ops::Weighted> terms{{p.red, weights[0] * video_unit},
                                                     {p.green, weights[1] * video_unit},
                                                     {p.blue, weights[2] * video_unit}};
    return p.red.depth() == Depth::u8 ? ops::weighted_bytes(start, terms, video_bits)
                                      : ops::weighted_sum(start, terms, Depth::u8, video_bits);
}

/// In the layout's order.
std::array<Expr, 2> chromas_of(const Primaries& p, VideoLayout layout) {
    const Expr u = video_sum(128, p, {-155188, -305135, 460324});
    const Expr v = video_sum(128, p, {460324, -385875, -74448});
    return has_v_first(layout) ? std::array{v, u} : std::array{u, v};
}

/// The layout's first chroma where the mask is set, and else its second.
Expr chroma_of(const Primaries& p, const Expr& is_first, VideoLayout layout) {
    const auto [first, second] = chromas_of(p, layout);
    return select(is_first, first, second);
}

/// For a CPU: each plane in its own shape, and then their elements in the frame's.
Expr stacked_chromas(const Expr& bgr, VideoLayout layout) {
    const Size half{bgr.size().width / 2, bgr.size().height / 2};
    const auto [first, second] = chromas_of(
        ops::primaries_of("cvtColor", resize(bgr, half, Interpolation::nearest), Color::bgr), layout);
    const Expr both = pad(ops::through_memory(first), {.bottom = half.height}) |
                      pad(ops::through_memory(second), {.top = half.height});
    return ir::make_image(ir::Op::regroup, {2 * half.width, half.height}, Depth::u8, {both});
}

template <class Function>
Primaries each_of(const Primaries& p, Function function) {
    return {function(p.blue), function(p.green), function(p.red)};
}

}  // namespace

Expr from_video(const Mat& frame, VideoLayout layout, Color to) {
    const auto [luma, chroma] = planes_of(frame, layout);
    if (to == Color::grey) return luma;
    const Expr pairs = ops::at_full_size("cvtColor", chroma, luma.size());
    const Expr u = subtract(channel(pairs, has_v_first(layout) ? 1 : 0), 128, Depth::f32);
    const Expr v = subtract(channel(pairs, has_v_first(layout) ? 0 : 1), 128, Depth::f32);
    const ops::Weighted y{convert(luma - 16, Depth::f32), 1220542 * video_unit};
    const auto primary = [](std::initializer_list<ops::Weighted> terms) {
        return ops::weighted_bytes(0, terms, video_bits);
    };
    return ops::in_color("cvtColor",
                         {primary({y, {u, 2116026 * video_unit}}),
                          primary({y, {u, -409993 * video_unit}, {v, -852492 * video_unit}}),
                          primary({y, {v, 1673527 * video_unit}})},
                         to);
}

Expr to_video(const Primaries& picture, VideoLayout layout) {
    const Size size = picture.blue.size();
    if (picture.blue.depth() != Depth::u8 || size.width % 2 != 0 ||
        (size.height % 2 != 0 && !is_packed(layout)))
        pixfuse::detail::fail("cvtColor", "this layout needs 8U and an even size, not ", size, " of ",
                              picture.blue.depth());
    const Expr luma = video_sum(16, picture, {269484, 528482, 102760});
    if (is_packed(layout)) {
        const Expr is_left = (coordinates(size, Depth::s32).x & 1) == 0;
        const Primaries means = each_of(picture, [&](const Expr& plane) {
            const Expr partner = select(is_left, neighbour(plane, 1, 0), neighbour(plane, -1, 0));
            return add(plane, partner, Depth::f32) * 0.5;
        });
        const Expr chroma = chroma_of(means, is_left, layout);
        return layout == VideoLayout::uyvy ? merge({chroma, luma}) : merge({luma, chroma});
    }
    // Each 2x2 block gives the chroma of its top left pixel.
    const Size half{size.width / 2, size.height / 2};
    const auto [x, y] = coordinates({size.width, half.height}, Depth::s32);
    const Expr is_left = x < half.width;
    const Expr row = select(is_left, y + y, y + y + 1);
    const Expr is_first = row < half.height;
    const Expr bgr = merge({picture.blue, picture.green, picture.red});
    const Expr corners = sample(bgr, select(is_left, x, x - half.width) << 1,
                                select(is_first, row, row - half.height) << 1, {Interpolation::nearest});
    Expr chroma = chroma_of(ops::primaries_of("cvtColor", corners, Color::bgr), is_first, layout);
    if (!size.empty()) chroma = ops::by_device(chroma, stacked_chromas(bgr, layout));
    return pad(luma, {.bottom = half.height}) | pad(chroma, {.top = size.height});
}

}  // namespace pixfuse::opencv::rules
