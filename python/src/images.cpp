#include <nanobind/stl/string.h>

#include "bindings.hpp"
#include "operation.hpp"
#include "submission.hpp"

// The classes Expr and Mat, and the functions that make a Mat.
namespace pixfuse::python {
namespace {

using namespace nb::literals;
using Self = nb::pointer_and_handle<Value>;

constexpr std::array memory_names{"host", "pinned", "device"};

struct AnyMat {
    static constexpr auto name = nb::detail::const_name("Mat");
};

nb::object to_numpy(Self self) {
    const Image* image = instance<Image>(self.h);
    if (image != nullptr && !image->buffer()->on_gpu()) {
        image->buffer()->hand_to_host();  // The buffer protocol would turn its errors into BufferError.
        return support("view_as_numpy")(self.h);
    }
    Call call("numpy");
    return support("view_as_numpy")(call.download(call.operand(*self.p)));
}

nb::object to_array(Self self, nb::handle dtype, nb::handle copy) {
    const Image* image = instance<Image>(self.h);
    const bool shares = image != nullptr && !image->buffer()->on_gpu();
    if (!shares && copy.ptr() == Py_False) refuse_value("__array__", "only a Mat on the host needs no copy");
    const nb::object array = to_numpy(self);
    return array.attr("astype")(dtype.is_none() ? array.attr("dtype") : dtype,
                                "copy"_a = shares && copy.ptr() == Py_True);
}

Scalar numbers_of(const char* operation, const Value& value) {
    if (value.expr.size().area() != 1)
        refuse_value(operation, "the value must be a scalar or 1x1, not " + to_string(value.expr.size()));
    const Uses uses{.reads = value.sources};
    const LaneRef lane = lane_for(uses);
    Scalar numbers;
    Submission::run(lane, uses, [&] { numbers = fetch(value.expr, lane->stream); });
    return numbers;
}

double number_of(const char* operation, const Value& value) {
    if (value.expr.channels() != 1)
        refuse_value(operation,
                     "the value has " + std::to_string(value.expr.channels()) + " channels; use item()");
    return numbers_of(operation, value)[0];
}

nb::object to_item(const Value& value) {
    const Scalar numbers = numbers_of("item", value);
    nb::list items;
    for (const double number : numbers.values()) {
        items.append(is_float(value.expr.depth()) ? nb::cast(number) : nb::cast(static_cast<int>(number)));
    }
    return items.size() == 1 ? nb::object(items[0]) : nb::tuple(items);
}

std::string describe_layout(const Expr& expr) {
    return "shape=" + text_of(Shape(expr).tuple()) + ", dtype=" + text_of(dtype_of(expr.depth()));
}

std::string describe_mat(const Image& image) {
    const Memory memory = image.mat.memory();
    return "Mat(" + describe_layout(image.expr) + ", device='" + to_string(image.mat.device()) + "'" +
           (memory == Memory::device
                ? ""
                : std::string(", memory='") + memory_names[static_cast<int>(memory)] + "'") +
           ")";
}

nb::object evaluate(nb::handle values, nb::handle out, Given<Expr> given_mask, Given<LaneRef> stream) {
    Call call("eval");
    const Expr mask = given_mask.read(call);
    // A sequence of plain numbers is one scalar.
    bool several = is_sequence(values) && nb::len(values) == 0;
    if (is_sequence(values)) {
        for (const nb::handle item : values) {
            several = several || instance<Value>(item) != nullptr || has_items(item) ||
                      instance<Slot>(item) != nullptr;
        }
    }
    if (!several) return call.evaluate(call.operand(values), out, mask, stream.read(call));
    return call.evaluate_all(Parameter<std::vector<Expr>>::read(call, values), out, mask, stream.read(call));
}

Returned<AnyMat> as_mat(nb::handle array) {
    if (instance<Image>(array) != nullptr) return nb::borrow(array);
    Call call("asmat");
    if (const Value* value = instance<Value>(array)) return call.evaluate(call.operand(*value));
    const std::optional<Image> image = import_array(call.name, array, Role::stored).image;
    if (!image) refuse_type(call.name, "expected an array, not " + type_name_of(array));
    if (Buffer& buffer = *image->buffer(); buffer.original.is_valid()) {
        support("copy")(buffer.staging, buffer.original);
        return as_mat(buffer.staging);
    }
    return nb::cast(*image);
}

Image make_empty(Given<ImageShape> given_shape, Given<Depth> dtype, Given<std::optional<Device>> given_device,
                 Given<Memory> given_memory) {
    Call call("empty");
    const ImageShape shape = given_shape.read(call);
    const Type type(dtype.read(call), shape.channels);
    const Memory memory = given_memory.read(call);
    std::optional<Device> device = given_device.read(call);
    if (const LaneRef lane = entered_lane(); lane && !device) device = lane->device();
    const Mat mat = without_gil([&] { return Mat(shape.size, type, memory, device); });
    return {mat, std::make_shared<Buffer>(mat), shape.scalar};
}

void bind_expr(nb::class_<Value>& expr) {
    expr.def(
        "__init__",
        [](Value* self, Given<Expr> value) {
            Call call("Expr");
            Expr built = value.read(call);
            new (self) Value{std::move(built), std::move(call.uses.reads)};
        },
        "value"_a, "An array, a number or a tuple of numbers as an expression, which has operators.");
    expr.def_prop_ro(
        "shape", [](const Value& self) { return Shape(self.expr).tuple(); },
        nb::sig("def shape(self, /) -> tuple[int, ...]"),
        "(height, width, channels), without the last if it is 1. A scalar has only that one.");
    expr.def_prop_ro(
        "dtype", [](const Value& self) { return dtype_of(self.expr.depth()); },
        nb::sig("def dtype(self, /) -> numpy.dtype[typing.Any]"));
    expr.def_prop_ro("ndim", [](const Value& self) { return Shape(self.expr).rank; });
    expr.def_prop_ro("channels", [](const Value& self) { return self.expr.channels(); });
    expr.def("numpy", to_numpy, nb::sig("def numpy(self) -> NDArray[typing.Any]"),
             "The pixels on the host: a view of a Mat that is there, and otherwise a new array. Blocks.");
    expr.def("__array__", to_array, "dtype"_a = nb::none(), "copy"_a = nb::none(),
             nb::sig("def __array__(self, dtype: typing.Any = None, copy: bool | None = None) -> "
                     "NDArray[typing.Any]"));
    expr.def("item", to_item, nb::sig("def item(self) -> typing.Any"),
             "The number in a scalar or 1x1 image; with several channels, a tuple. Blocks.");
    expr.def("__float__", [](const Value& self) { return number_of("float", self); });
    expr.def("__int__", [](const Value& self) { return nb::int_(nb::float_(number_of("int", self))); });
    expr.def("__bool__", [](const Value& self) { return number_of("bool", self) != 0; });
    expr.def("__repr__", [](const Value& self) { return "Expr(" + describe_layout(self.expr) + ")"; });
}

void bind_mat(nb::class_<Image, Value>& mat) {
    mat.def_prop_ro(
        "device", [](const Image& self) { return to_string(self.mat.device()); }, "'cpu' or 'cuda:N'.");
    mat.def_prop_ro(
        "memory", [](const Image& self) { return memory_names[static_cast<int>(self.mat.memory())]; },
        "'host', 'pinned' or 'device'.");
    mat.def("__repr__", describe_mat);
    mat.def(
        "__reduce__",
        [](nb::handle self) { return nb::module_::import_("pixfuse._pickle").attr("save_mat")(self); },
        nb::sig("def __reduce__(self) -> tuple[typing.Any, ...]"));
}

}  // namespace

void bind_images(nb::module_& module) {
    nb::class_<Value> expr(
        module, "Expr", nb::pooled(),
        "The recipe for an image or a scalar. Its arrays are read each time it is computed.");
    nb::class_<Image, Value> mat(module, "Mat", nb::type_slots(buffer_slots()),
                                 "An image or a scalar in memory. eval(), empty() and asmat() make one.");
    bind_expr(expr);
    bind_mat(mat);
    bind_operators(expr, mat);
    bind_indexing(expr, mat);
    bind_export(expr, mat);

    module.def(
        "eval", evaluate, "values"_a, "out"_a = nb::none(), nb::kw_only(), "mask"_a = nb::none(),
        "stream"_a = nb::none(),
        nb::sig("def eval(values: Operand | collections.abc.Sequence[Operand], out: Output | None = None, "
                "*, mask: Operand | None = None, stream: Stream | None = None) -> typing.Any"),
        "Computes a value, or a sequence of them together, in as few passes over memory as it can.\n\n"
        "Returns `out`, with a new Mat on the stream's device in place of each None. Where the uint8\n"
        "or bool mask is 0, an output keeps its pixels and a new one gets 0.");
    module.def(
        "asmat", as_mat, "array"_a,
        "A Mat that shares the array's memory, or has a copy if its rows are not packed and in order.");
    module.def("empty", make_empty, "shape"_a, "dtype"_a, nb::kw_only(), "device"_a = nb::none(),
               "memory"_a = "device",
               "A Mat with uninitialised pixels, by default on the current stream's device.");
}

}  // namespace pixfuse::python
