#include <pixfuse/channels.hpp>
#include <pixfuse/items.hpp>
#include <pixfuse/networks.hpp>
#include <pixfuse/operators.hpp>

#include <algorithm>

#include "core/geometry.hpp"
#include "ops/items.hpp"
#include "ops/warping.hpp"

namespace pixfuse {
namespace {

using namespace ops;

struct Leader {
    Expr value;
    Expr index;
};

/// A tournament, which the planner can cut into few kernels.
Leader leader_of(const Expr& x, int first, int count) {
    if (count == 1) {
        const Expr value = ir::convert(ir::pick(x, first, 1), arithmetic_depth(x.depth()));
        const Expr lowest = number(-std::numeric_limits<double>::infinity(), value.depth());
        return {is_float(x.depth()) ? apply(Op::max, {value, lowest}) : value, number(first, Depth::s32)};
    }
    const Leader a = leader_of(x, first, count / 2);
    const Leader b = leader_of(x, first + count / 2, count - count / 2);
    const Expr b_wins = ir::mask(apply(Op::less, {a.value, b.value}), Depth::s32);
    return {apply(Op::max, {a.value, b.value}), apply(Op::select, {b_wins, b.index, a.index})};
}

}  // namespace

Rect letterbox_rect(Size source, Size size) {
    constexpr std::string_view name = "letterbox";
    if (source.empty() || size.empty()) fail(name, source, " can't be fitted into ", size);
    const double factor = std::min(static_cast<double>(size.width) / source.width,
                                   static_cast<double>(size.height) / source.height);
    const auto scaled = [factor](int length) {
        return std::max(static_cast<int>(std::lrint(length * factor)), 1);
    };
    const Size fitted{scaled(source.width), scaled(source.height)};
    return {(size.width - fitted.width) / 2, (size.height - fitted.height) / 2, fitted.width, fitted.height};
}

Expr letterbox(const Expr& x, Size size, const Expr& value, Interpolation interpolation, bool antialias) {
    check_image("letterbox", x);
    check_scalar("letterbox", value, x.channels());
    const auto [left, top, width, height] = letterbox_rect(x.size(), size);
    return pad(resize(x, {width, height}, interpolation, antialias),
               {top, size.height - height - top, left, size.width - width - left}, Border::constant, value);
}

Expr crop_boxes(const Expr& x, const Expr& boxes, Size size, const CropOptions& options) {
    constexpr std::string_view name = "crop_boxes";
    check_image(name, x);
    const int length = row_length(name, "boxes", boxes);
    // An empty list has no rows to tell their length.
    if (length != 4 && boxes.size().height == 0)
        return crop_boxes(x, fill({4, 0}, Depth::f32, 0), size, options);
    if (length != 4) fail(name, "a box is a row of 4 numbers, not of ", length);
    ir::common_items(name, x.items(), boxes.size().height);
    check_within(name, "samples", options.samples, 1, 4);
    const Depth result = result_depth(name, {x}, options.depth);
    const Expr outside = options.outside.defined() ? options.outside : 0;
    check_scalar(name, outside, x.channels());
    const SampleOptions linear{.border = Border::replicate};
    const Depth work = depth_of_positions(x, size, linear);

    Expr used = boxes;
    if (options.count.defined()) {
        check_scalar(name, options.count, 1);
        if (options.count.items() != 1) fail(name, "the count must have 1 item, not ", options.count.items());
        used = select(coordinates(boxes.size(), Depth::s32).y < options.count, convert(boxes, work),
                      std::numeric_limits<double>::quiet_NaN());
    }
    const std::vector<Expr> box = split(ir::convert(per_item(used), work));
    const Cartesian pixel = coordinates(size, work);
    const auto real = [work](double value) { return number(value, work); };
    struct Place {
        Expr at;
        Expr is_near;
    };
    const auto places_along = [&](int axis, const Expr& index, int count, int length) {
        const Expr pitch = apply(Op::divide, {apply(Op::subtract, {box[2 + axis], box[axis]}), real(count)});
        const Expr edge = apply(Op::subtract, {box[axis], real(0.5)});
        std::vector<Place> places;
        for (int sample = 0; sample < options.samples; ++sample) {
            const Expr first = apply(Op::fma, {pitch, real((sample + 0.5) / options.samples), edge});
            const Expr at = apply(Op::fma, {index, pitch, first});
            // Outside, and at NaN, the source would be read element by element for nothing.
            places.push_back({apply(Op::min, {apply(Op::max, {at, real(0)}), real(length - 1)}),
                              apply(Op::bit_and, {apply(Op::less_equal, {real(-1), at}),
                                                  apply(Op::less_equal, {at, real(length)})})});
        }
        return places;
    };
    const std::vector<Place> columns = places_along(0, pixel.x, size.width, x.size().width);
    const Expr filling = ir::convert(outside, work);
    Expr sum;
    for (const Place& row : places_along(1, pixel.y, size.height, x.size().height)) {
        for (const Place& column : columns) {
            const Expr found = ir::convert(unrounded_sample(name, x, {column.at, row.at}, linear), work);
            const Expr value =
                apply(Op::select, {apply(Op::bit_and, {column.is_near, row.is_near}), found, filling});
            sum = sum.defined() ? apply(Op::add, {sum, value}) : value;
        }
    }
    return ir::convert(
        options.samples == 1 ? sum : apply(Op::divide, {sum, real(options.samples * options.samples)}),
        result);
}

Expr channel_argmax(const Expr& x) {
    check_operands("channel_argmax", {x});
    if (x.channels() > 1) return leader_of(x, 0, x.channels()).index;
    return ir::with_items(x.is_scalar() ? number(0, Depth::s32) : fill(x.size(), Depth::s32, 0), x.items());
}

Expr overlay(const Expr& x, const Expr& labels, const Expr& palette, const Expr& opacity, int background) {
    constexpr std::string_view name = "overlay";
    check_image(name, x);
    check_plane(name, labels);
    check_operands(name, {x, labels, opacity});
    if (is_float(labels.depth())) fail(name, "the labels must be integers, not ", labels.depth());
    if (const int length = row_length(name, "colours", palette); length != x.channels())
        fail(name, "a colour must have the image's ", x.channels(), " channel(s), not ", length);
    if (palette.size().empty()) fail(name, "the palette is empty");

    const Depth work = working_depth({x}, x.depth());
    const Expr last = palette.size().height - 1;
    const Expr colour =
        sample(rows_as_pixels(palette, false), 0, min(max(convert(labels, Depth::f32), 0), last),
               {Interpolation::nearest, Border::replicate});
    const Expr blend = scale_add(subtract(colour, x, work), convert(opacity, work), convert(x, work), work);
    return select(in_range(labels, 0, last) & (labels != background), convert(blend, x.depth()), x);
}

}  // namespace pixfuse
