#include <nanobind/stl/string.h>

#include <algorithm>
#include <utility>

#include "bindings.hpp"
#include "laziness.hpp"
#include "operation.hpp"
#include "submission.hpp"
#include "wide_integers.hpp"

// The classes Expr and Mat, and the functions that make a Mat.
namespace pixfuse::python {
namespace {

using namespace nb::literals;
using MaybeLayout = Given<std::optional<Layout>>;

constexpr std::array memory_names{"host", "pinned", "device"};

/// A sequence of plain numbers is one scalar.
bool holds_several(nb::handle values) {
    if (!is_sequence(values)) return false;
    for (std::size_t index = 0; index < nb::len(values); ++index) {
        const nb::handle item = peek(values, index);
        if (instance<Value>(item) != nullptr || has_items(item) || instance<Slot>(item) != nullptr)
            return true;
    }
    return nb::len(values) == 0;
}

/// Refuses to give a value's axes other names. to_layout() moves them.
void check_named(const Call& call, nb::handle given, Term& value) {
    const std::optional<Layout> layout = call.naming.layout;
    if (!layout) return;
    if (instance<Value>(given) != nullptr && *layout != value.layout()) {
        refuse_value(call.name,
                     std::string("the value's layout is ") + layout_names[static_cast<int>(value.layout())] +
                         "; to_layout() gives it another, and fuse(layout=) names that of arguments");
    }
    value.traits.guessed_channels = false;
}

nb::object evaluate(nb::handle values, nb::handle out, Given<Expr> given_mask, Given<StreamRef> stream) {
    Call call("eval", stream.object.is_none() ? Tenure::brief : Tenure::queued);
    call.look_at(values);
    const Expr mask = given_mask.read(call);
    const auto check_mask = [&] {
        if (mask.defined()) call.channels.check(call.name, true);
    };
    const auto read = [&](nb::handle value) {
        Term term = call.whole_term(value);
        if (mask.defined()) call.channels.add(narrowed(term));
        return term;
    };
    if (!holds_several(values)) {
        const bool is_kept = !is_temporary(values);
        const Term value = read(values);
        check_mask();
        return call.evaluate(value, out, mask, stream.read(call), is_kept ? values : nb::handle());
    }
    bool are_kept = !is_temporary(values);
    for (std::size_t index = 0; index < nb::len(values); ++index)
        are_kept |= !is_temporary(peek(values, index));
    std::vector<Term> terms;
    terms.reserve(nb::len(values));
    for (std::size_t index = 0; index < terms.capacity(); ++index) terms.push_back(read(peek(values, index)));
    check_mask();
    return call.evaluate_all(terms, out, mask, stream.read(call),
                             are_kept ? items_of(values) : std::vector<nb::object>());
}

std::string explain_values(nb::handle values, Given<std::optional<Device>> given_device, Given<bool> source) {
    Call call("explain");
    const std::vector<Expr> expressions = holds_several(values)
                                              ? Parameter<std::vector<Expr>>::read(call, values)
                                              : std::vector{call.operand(values)};
    const std::optional<Device> device = given_device.read(call);
    return explain(expressions, {device ? *device : stream_for(call.uses)->device(), source.read(call),
                                 call.axes.is_planar ? Channels::planar : Channels::interleaved})
        .text;
}

Returned<AnyMat> as_mat(nb::handle array, nb::handle copy, MaybeLayout layout) {
    Call call("asmat");
    call.naming = {layout.read(call), true};
    const auto named = [&](Image image) {
        check_named(call, array, image);
        return nb::cast(std::move(image));
    };
    const bool must_share = !copy.is_none() && !nb::bool_(copy);
    if (const Value* value = instance<Value>(array); value != nullptr && !value->buffer)
        return named(*instance<Image>(call.evaluate(call.whole_term(array), {}, {}, {}, array)));

    const std::optional<Image> image =
        import_array(call.name, array, Purpose::stored, Tenure::lasting, call.naming).image;
    if (!image) refuse_type(call.name, "expected an array, not " + type_name_of(array));
    if (!image->buffer->original.is_valid() && (must_share || copy.is_none())) {
        image->buffer->has_mat = true;
        return instance<Image>(array) != nullptr && !call.naming.layout ? nb::borrow(array) : named(*image);
    }
    if (must_share) {
        refuse_value(
            call.name,
            "the array's rows are not packed, aligned and in order, so a Mat can't share its memory. "
            "With copy=None or copy=True it gets a copy, whose writes the array does not see.");
    }
    const Mat& pixels = image->mat;
    const Mat own = without_gil([&] {
        return Mat::batch(pixels.items(), pixels.size(), pixels.type(),
                          pixels.planar() ? Channels::planar : Channels::interleaved, pixels.memory(),
                          pixels.device());
    });
    call.read(image->buffer);
    return call.evaluate(*image,
                         named({own, std::make_shared<Buffer>(own), image->expr.is_scalar(), image->traits}));
}

Returned<AnyMat> as_unchanging(nb::handle array) {
    Image image = import_array("Expr", array, Purpose::stored, Tenure::lasting).image.value();
    image.buffer->is_private = true;
    image.traits.guessed_channels = false;
    return nb::cast(std::move(image));
}

Image make_empty(Given<ImageShape> given_shape, Given<Depth> dtype, Given<std::optional<Device>> given_device,
                 Given<Memory> given_memory, MaybeLayout given_layout) {
    Call call("empty");
    const Layout layout = given_layout.read(call).value_or(Layout::hwc);
    Traits traits{is_bool_dtype(dtype.object)    ? Kind::boolean
                  : is_int64_dtype(dtype.object) ? Kind::int64
                                                 : Kind::plain};
    traits.axes = Axes::of(layout);
    ImageShape shape;
    int items = 1;
    if (layout == Layout::hwc) {
        shape = given_shape.read(call);
    } else {
        const Integers extents =
            read_integers(call, given_shape.object, 1, max_rank, "a shape of at most 4 axes");
        const AxisList list(traits.axes, layout == Layout::nc, layout == Layout::nc && extents.count > 1);
        if (std::cmp_not_equal(extents.count, list.rank))
            refuse_value(call.name, "a shape of " + std::to_string(extents.count) + " axes is no " +
                                        layout_names[static_cast<int>(layout)]);
        std::array by_role{1, 1, 1, 1};
        for (int axis = 0; axis < list.rank; ++axis) by_role[list.roles[axis]] = extents[axis];
        shape = {{by_role[column_axis], by_role[row_axis]}, by_role[channel_axis], layout == Layout::nc};
        items = by_role[item_axis];
    }
    const Type type = traits.kind == Kind::int64
                          ? Type(Depth::s32, 2 * std::clamp(shape.channels, 0, max_channels))
                          : Type(traits.kind == Kind::boolean ? Depth::u8 : dtype.read(call), shape.channels);
    const Channels channels =
        traits.axes.is_planar && traits.kind != Kind::int64 ? Channels::planar : Channels::interleaved;
    const Memory memory = given_memory.read(call);
    std::optional<Device> device = given_device.read(call);
    if (!device && memory != Memory::host)
        device = entered_stream() ? entered_stream()->device() : known_default_device();
    const Mat mat =
        without_gil([&] { return Mat::batch(items, shape.size, type, channels, memory, device); });
    return {mat, std::make_shared<Buffer>(mat), shape.scalar, traits};
}

Returned<Result<Expr>> to_layout(nb::pointer_and_handle<Value> self, Given<Layout> given) {
    Call call("to_layout", Tenure::lasting);
    const Layout layout = given.read(call);
    Term value = call.whole_term(self.h);
    call.channels.add(narrowed(value));
    call.channels.check(call.name, false);
    const auto refuse = [&](const std::string& cause) {
        refuse_value(call.name, cause + " can't be " + layout_names[static_cast<int>(layout)]);
    };
    value.traits.axes = Axes::of(layout);
    if (value.expr.is_scalar() != (layout == Layout::nc))
        refuse(value.expr.is_scalar() ? "a scalar" : "an image");
    if (!value.traits.axes.has_items && value.expr.items() != 1)
        refuse("a batch of " + std::to_string(value.expr.items()));
    if (layout == Layout::nhw && value.channels() > 1) refuse(std::to_string(value.channels()) + " channels");
    return call.lazy(std::move(value));
}

void bind_expr(nb::class_<Value>& expr) {
    const auto make = [](nb::pointer_and_handle<Value> self, Given<Expr> given, MaybeLayout layout) {
        Call call("Expr", Tenure::lasting);
        call.naming = {layout.read(call), true};
        Term term = call.whole_term(given.object);
        check_named(call, given.object, term);
        const nb::object made = call.lazy(std::move(term));
        new (self.p) Value(std::move(*instance<Value>(made)));
        enrol(self.h);
    };
    expr.def("__init__", make, "value"_a, nb::kw_only(), "layout"_a = nb::none(),
             "An array, a number or a tuple of numbers as an expression, which has operators.\n\n"
             "`layout` says what the array's axes are: N for items, C for channels, H for rows and W for "
             "columns.");
    expr.def_prop_ro(
        "shape", [](const Value& self) { return Shape(self).tuple(); },
        nb::sig("def shape(self, /) -> tuple[int, ...]"),
        "In the order of `layout`. In HWC, one channel has no axis, and a scalar has only that one.");
    expr.def_prop_ro(
        "layout", [](const Value& self) { return layout_names[static_cast<int>(self.layout())]; },
        "What the axes are. An operation keeps its operands'.");
    expr.def("to_layout", to_layout, "layout"_a,
             "The same pixels with their axes in another order, which is that of their memory once they are "
             "computed.");
    expr.def_prop_ro(
        "dtype", [](const Value& self) { return numpy_dtype(self); },
        nb::sig("def dtype(self, /) -> numpy.dtype[typing.Any]"));
    expr.def_prop_ro("ndim", [](const Value& self) { return Shape(self).rank; });
    expr.def_prop_ro("channels", [](const Value& self) { return self.channels(); });
    // For pickles and Dask, which rebuild a value from its pixels or its shape.
    expr.def_prop_rw(
        "_traits",
        [](const Value& self) {
            nb::list names;
            if (self.traits.guessed_channels) names.append("guessed_channels");
            if (self.traits.kind == Kind::mask) names.append("mask");
            if (self.is_complex()) names.append("complex");
            return names;
        },
        [](Value& self, const nb::list& names) {
            const auto has = [&](const char* name) {
                return PySequence_Contains(names.ptr(), nb::str(name).ptr()) == 1;
            };
            self.traits.guessed_channels = has("guessed_channels");
            if (has("mask") && self.expr.depth() == Depth::u8) self.traits.kind = Kind::mask;
            if (has("complex") && self.expr.channels() == 2) self.traits.kind = Kind::complex;
        },
        nb::for_getter(nb::sig("def _traits(self, /) -> list[str]")),
        nb::for_setter(nb::sig("def _traits(self, names: list[str], /) -> None")));
}

void bind_mat(nb::class_<Image, Value>& mat) {
    mat.def_prop_ro(
        "device", [](const Image& self) { return to_string(self.mat.device()); }, "'cpu' or 'cuda:N'.");
    mat.def_prop_ro(
        "memory", [](const Image& self) { return memory_names[static_cast<int>(self.mat.memory())]; },
        "'host', 'pinned' or 'device'.");
}

}  // namespace

nb::object numpy_dtype(const Term& value) {
    if (value.is_int64()) return support("INT64").object;
    return value.is_bool() ? support("BOOL").object : dtype_of(value.expr.depth());
}

void bind_images(nb::module_& module) {
    nb::class_<Value> expr(
        module, "Expr", nb::pooled(),
        "An image or a scalar that is computed when it is needed, from the pixels that its\n"
        "operands had when it was written.");
    nb::class_<Image, Value> mat(module, "Mat", nb::type_slots(buffer_slots()),
                                 "An image or a scalar in memory. eval(), empty() and asmat() make one.");
    bind_expr(expr);
    bind_mat(mat);
    bind_reading(expr);
    bind_methods(expr);
    bind_operators(module, expr, mat);
    bind_indexing(expr, mat);
    bind_export(expr, mat);

    module.def(
        "eval", evaluate, "values"_a, "out"_a = nb::none(), nb::kw_only(), "mask"_a = nb::none(),
        "stream"_a = nb::none(),
        "Computes a value, or a sequence of them together, in as few passes over memory as it can.\n\n"
        "Returns `out`, with a new Mat on the stream's device in place of each None. An output of another\n"
        "dtype gets the value converted. Where the uint8 or bool mask is 0, an output keeps its pixels and\n"
        "a new one gets 0.");
    module.def(
        "explain", explain_values, "values"_a, nb::kw_only(), "device"_a = nb::none(), "source"_a = false,
        nb::sig(
            "def explain(values: Operand | collections.abc.Sequence[Operand], *, device: str | None = None, "
            "source: bool = False) -> str"),
        "What eval() would do: its kernels, their temporaries and the bytes moved. `source` adds their "
        "code.");
    module.def("asmat", as_mat, "array"_a, nb::kw_only(), "copy"_a.none() = false, "layout"_a = nb::none(),
               nb::sig("def asmat(array: Operand, *, copy: bool | None = False, layout: "
                       "typing.Literal['HWC', 'CHW', 'NHW', 'NHWC', 'NCHW', 'NC'] | None = None) -> Mat"),
               "A Mat that shares the array's memory, which needs packed rows. An Expr is computed.\n\n"
               "With copy=True it has a copy, and with copy=None it has one if it can't share.");
    module.def("empty", make_empty, "shape"_a, "dtype"_a, nb::kw_only(), "device"_a = nb::none(),
               "memory"_a = "device", "layout"_a = nb::none(),
               "A Mat with uninitialised pixels, by default on the current stream's device.");
    module.def("_unchanging", as_unchanging,
               "An array that nobody will write, so expressions need not copy it.");
}

}  // namespace pixfuse::python
