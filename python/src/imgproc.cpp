#include <algorithm>

#include "bindings.hpp"
#include "opencv/plan.hpp"
#include "operation.hpp"
#include "submission.hpp"

// Colour, resizing, separable filters and batches.
namespace pixfuse::python {
namespace {

using namespace nb::literals;
using E = const Expr&;
using MaybeDepth = std::optional<Depth>;
using MaybeBorder = std::optional<Border>;
using Anchor = std::optional<Size>;

FilterOptions options_of(MaybeDepth depth, Border border, MaybeBorder vertical, Anchor anchor = {}) {
    const auto [x, y] = anchor.value_or(Size{-1, -1});
    return {depth, border, vertical, x, y};
}

void bind_filters(nb::module_& m) {
    const auto dtype = "dtype"_a = nb::none();
    const auto border = "border"_a = "reflect_101";
    const auto vertical = "vertical_border"_a = nb::none();
    const auto anchor = "anchor"_a = nb::none();
    const auto separable = [](E x, const Weights& across, const Weights& down, MaybeDepth depth, Border mode,
                              MaybeBorder other, Anchor at) {
        return separable_filter(x, across, down, options_of(depth, mode, other, at));
    };
    define(m, "separable_filter", +separable,
           "Correlates columns with `down` and rows with `across`: up to 31 taps each.", "x"_a, "across"_a,
           "down"_a, dtype, border, vertical, anchor);
    const auto gaussian = [](E x, Size taps, double sigma_x, double sigma_y, MaybeDepth depth, Border mode,
                             MaybeBorder other) {
        return gaussian_blur(x, taps, sigma_x, sigma_y, options_of(depth, mode, other));
    };
    define(m, "gaussian_blur", +gaussian,
           "`taps` is (across, down), and odd. A 0 follows from the others, as in OpenCV.", "x"_a, "taps"_a,
           "sigma_x"_a, "sigma_y"_a = 0.0, dtype, border, vertical);
    const auto box = [](E x, Size taps, MaybeDepth depth, Border mode, MaybeBorder other, Anchor at) {
        return box_blur(x, taps, options_of(depth, mode, other, at));
    };
    define(m, "box_blur", +box, "The mean of a box of (width, height).", "x"_a, "taps"_a, dtype, border,
           vertical, anchor);
    const auto derivative = [](E x, int order_x, int order_y, int taps, double scale, MaybeDepth depth,
                               Border mode, MaybeBorder other) {
        return sobel(x, order_x, order_y, taps, scale, options_of(depth, mode, other));
    };
    define(m, "sobel", +derivative, "A derivative. Name a signed dtype, or what is negative saturates.",
           "x"_a, "order_x"_a, "order_y"_a, "taps"_a = 3, "scale"_a = 1.0, dtype, border, vertical);
}

nb::object evaluate_batch(Given<std::vector<Expr>> given, nb::handle out, Given<bool> given_planar,
                          Given<LaneRef> stream) {
    Call call("eval_batch", stream.object.is_none() ? Tenure::brief : Tenure::queued);
    std::vector<Expr> values = given.read(call);
    const bool planar = given_planar.read(call);
    if (values.empty()) refuse_value(call.name, "there are no values");
    if (planar) call.channels.check(call.name, false);
    const int slices = planar ? values[0].channels() : 1;
    const Type type(values[0].depth(), values[0].channels() / slices);

    int width = 0;
    for (const Expr& value : values) width = std::max(width, value.size().width);
    const auto leaves_gaps_in = [&](int whole_width) {
        return std::ranges::any_of(values, [&](E value) { return value.size().width < whole_width; });
    };
    Mat target;
    if (!out.is_none()) {
        const auto differs = [&](E value) {
            return value.size() != values[0].size() || value.channels() != values[0].channels();
        };
        const Target output = call.output(support("stacked_rows")(
            out, values.size(), Shape(values[0]).tuple(), std::ranges::any_of(values, differs), planar));
        target = output.mat;
        for (Expr& value : values) value = as_stored_in(output, {value});
        // An array that is written through a copy must keep its pixels beside narrow values.
        if (leaves_gaps_in(target.width())) add_once(call.uses.reads, call.uses.writes);
        if (target.channels() != type.channels)
            refuse_value(call.name, "the output has " + std::to_string(target.channels()) +
                                        " channel(s), not " + std::to_string(type.channels));
    }
    LaneRef lane = stream.read(call);
    if (!lane && !out.is_none() && stays_on_host(call.uses)) lane = lane_for_host_work(values);
    if (!lane) lane = lane_for(call.uses);
    Submission::run(lane, call.uses, [&] {
        if (out.is_none()) {
            std::int64_t rows = 0;
            for (const Expr& value : values) rows += std::int64_t{slices} * value.size().height;
            const Size size{width, static_cast<int>(std::min<std::int64_t>(rows, INT_MAX))};
            target = leaves_gaps_in(width) ? eval(fill(size, type, 0), lane->stream)
                                           : Mat(size, type, Memory::device, lane->device());
        }
        eval_batch(values, target, lane->stream);
    });
    if (!out.is_none()) return nb::borrow(out);
    return nb::cast(Image(target, Submission::adopt(lane, target), false, {call.shared_kind()}));
}

}  // namespace

Weights Parameter<Weights>::read(Call& call, nb::handle object) {
    if (is_sequence(object) && nb::len(object) == 0) return {};
    const Scalar numbers =
        scalar_of(call.name, nb::hasattr(object, "tolist") ? support("numbers_in")(object) : object);
    return {numbers.values().begin(), numbers.values().end()};
}

void bind_imgproc(nb::module_& module) {
    define(module, "convert_color", convert_color, "x in another colour space, by OpenCV's definitions.",
           "x"_a, "source"_a, "to"_a);
    const auto video = [](const Mat& luma, VideoMatrix matrix, VideoRange range, Color to, E chroma) {
        return chroma.defined() ? from_nv12(luma, chroma, matrix, range, to)
                                : from_nv12(luma, matrix, range, to);
    };
    define(module, "from_nv12", +video,
           "From a decoder's luma, or without `chroma` its whole frame. It tells the matrix and the range.",
           "luma"_a, "matrix"_a, "range"_a, "to"_a = "bgr", "chroma"_a = nb::none());
    const auto linear = "interpolation"_a = "linear";
    define(Family(module).keeping_kinds(), "resize", resize,
           "x at a size of (width, height), with cv2.resize's pixel positions.", "x"_a, "size"_a, linear);
    define(Family(module).keeping_kinds(), "resize_by", resize_by, "x, so many times as wide and as high.",
           "x"_a, "factor_x"_a, "factor_y"_a, linear);
    bind_filters(module);
    module.def(
        "eval_batch", evaluate_batch, "values"_a, "out"_a = nb::none(), nb::kw_only(), "planar"_a = false,
        "stream"_a = nb::none(),
        nb::sig("def eval_batch(values: collections.abc.Sequence[Operand], out: Output | None = None, *, "
                "planar: bool = False, stream: Stream | None = None) -> typing.Any"),
        "Writes the images one below another, in one launch if the same calls built them.\n\n"
        "With `planar`, each channel is a plane. `out` is one tall image, or a contiguous array of\n"
        "(N, H, W, C), or with `planar` of (N, C, H, W). Returns `out`, or a new tall Mat.");
}

}  // namespace pixfuse::python
