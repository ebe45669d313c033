#include <algorithm>

#include "bindings.hpp"
#include "parameters.hpp"
#include "submission.hpp"

namespace pixfuse::python {
namespace {

using namespace nb::literals;
using E = const Expr&;

nb::object evaluate_batch(Given<std::vector<Expr>> given, nb::handle out, Given<bool> given_planar,
                          Given<StreamRef> stream) {
    Call call("eval_batch", stream.object.is_none() ? Tenure::brief : Tenure::queued);
    std::vector<Expr> values = given.read(call);
    const bool planar = given_planar.read(call);
    if (values.empty()) refuse_value(call.name, "there are no values");
    if (call.axes.has_items) refuse_value(call.name, "a value is a batch already");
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
        const Target output =
            call.output(support("stacked_rows")(out, values.size(), Shape(Term{values[0]}).tuple(),
                                                std::ranges::any_of(values, differs), planar));
        target = output.mat;
        for (Expr& value : values) value = as_stored_in(output, {value});
        // An array that is written through a copy must keep its pixels beside narrow values.
        if (leaves_gaps_in(target.width())) add_once(call.uses.reads, call.uses.writes);
        if (output.traits.kind == Kind::int64 && planar && slices > 1)
            refuse_value(call.name, "the planes of an output can't be int64");
        if (output.traits.kind != Kind::int64 && target.items() == 1 && !target.planar() &&
            target.channels() != type.channels)
            refuse_value(call.name, "the output has " + std::to_string(target.channels()) +
                                        " channel(s), not " + std::to_string(type.channels));
    }
    StreamRef bound = stream.read(call);
    if (!bound && !out.is_none() && stays_on_host(call.uses)) bound = stream_for_host_work(values);
    if (!bound) bound = stream_for(call.uses);
    Submission::run(bound, call.uses, [&] {
        if (out.is_none()) {
            std::int64_t rows = 0;
            for (const Expr& value : values) rows += std::int64_t{slices} * value.size().height;
            const Size size{width, static_cast<int>(std::min<std::int64_t>(rows, INT_MAX))};
            target = leaves_gaps_in(width) ? eval(fill(size, type, 0), bound->stream)
                                           : Mat(size, type, Memory::device, bound->device());
        }
        eval_batch(values, target, bound->stream);
    });
    if (!out.is_none()) return nb::borrow(out);
    return nb::cast(Image(target, Submission::adopt(bound, target), false, {call.shared_kind()}));
}

}  // namespace

void bind_batch(nb::module_& module) {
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
