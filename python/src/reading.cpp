#include <nanobind/stl/string.h>

#include "bindings.hpp"
#include "laziness.hpp"
#include "parameters.hpp"
#include "submission.hpp"

// Bringing a value to the host: as an array, a number or text.
namespace pixfuse::python {
namespace {

using namespace nb::literals;
using Self = nb::pointer_and_handle<Value>;

/// `copy` is NumPy's. Left to us, it goes by the kind of memory, and so is the same on every device.
nb::object to_numpy(Self self, nb::handle copy) {
    const Image* image = instance<Image>(self.h);
    const bool must_share = !copy.is_none() && !nb::bool_(copy);
    const bool is_foreign = self.p->expr.depth() == Depth::bf16;
    if (must_share && is_foreign)
        refuse_value("numpy", "NumPy has no bfloat16, so it gets a copy in float32");
    const bool can_share = image != nullptr && !image->buffer->on_gpu() && !is_foreign;
    if (must_share && !can_share) refuse_value("numpy", "only a Mat that the host can address needs no copy");
    if (must_share || (can_share && copy.is_none() && image->mat.memory() != Memory::device))
        return share_with_numpy(*image);

    if (image == nullptr && self.p->history.length > 0 && !is_temporary(self.h) &&
        Tracing::current() == nullptr)
        compute("numpy", std::array{nb::borrow(self.h)});
    Call call("numpy");
    call.fresh_memory = Memory::host;
    Term value = call.whole_term(self.h);
    if (is_foreign) value.expr = convert(value.expr, Depth::f32);
    // Pixels that the host can address need no GPU to copy them.
    const bool is_on_host = can_share && !entered_stream();
    const nb::object result =
        call.evaluate(value, {}, {}, is_on_host ? default_stream(Device::cpu()) : nullptr);
    return share_with_numpy(*instance<Image>(result));
}

nb::object to_array(Self self, nb::handle dtype, nb::handle copy) {
    nb::object array = to_numpy(self, copy);
    if (dtype.is_none()) return array;
    nb::object converted = array.attr("astype")(dtype, "copy"_a = false);
    if (copy.ptr() == Py_False && !converted.is(array)) refuse_value("numpy", "another dtype needs a copy");
    return converted;
}

Scalar fetch_numbers(std::string_view operation, Self self) {
    if (const Size size = self.p->expr.size(); size.area() != 1)
        refuse_value(operation, "the value must be a scalar or 1x1, not " + to_string(size));
    if (const int items = self.p->expr.items(); items != 1)
        refuse_value(operation,
                     "the value has " + std::to_string(items) + " items; index one, or use numpy()");
    if (self.p->numbers) return *self.p->numbers;
    Call call(operation);
    const Term value = call.whole_term(self.h);
    const StreamRef bound =
        stays_on_host(call.uses) ? stream_for_host_work({&value.expr, 1}) : stream_for(call.uses);
    Scalar numbers;
    Submission::run(bound, call.uses, [&] { numbers = fetch(value.expr, bound->stream); });
    if (!self.p->buffer) keep_result(*self.p, numbers);
    return numbers;
}

std::int64_t whole_at(const Scalar& halves, int channel) {
    return static_cast<std::int64_t>(halves[2 * channel + 1]) << 32 |
           static_cast<std::uint32_t>(static_cast<std::int32_t>(halves[2 * channel]));
}

double fetch_number(std::string_view operation, Self self) {
    if (const int channels = self.p->channels(); channels != 1)
        refuse_value(operation, "the value has " + std::to_string(channels) + " channels; use item()");
    const Scalar numbers = fetch_numbers(operation, self);
    return self.p->is_int64() ? static_cast<double>(whole_at(numbers, 0)) : numbers[0];
}

nb::object to_item(Self self) {
    const Scalar numbers = fetch_numbers("item", self);
    nb::list items;
    for (int c = 0; c < self.p->channels(); ++c) {
        const double number = numbers[c];
        items.append(self.p->is_int64()               ? nb::cast(whole_at(numbers, c))
                     : self.p->is_bool()              ? nb::cast(number != 0)
                     : is_float(self.p->expr.depth()) ? nb::cast(number)
                                                      : nb::cast(static_cast<int>(number)));
    }
    return items.size() == 1 ? nb::object(items[0]) : nb::tuple(items);
}

}  // namespace

void bind_reading(nb::class_<Value>& expr) {
    expr.def("numpy", to_numpy, nb::kw_only(), "copy"_a = nb::none(),
             nb::sig("def numpy(self, *, copy: bool | None = None) -> NDArray[typing.Any]"),
             "A view of a Mat in 'host' or 'pinned' memory, and otherwise a new array. Blocks.\n\n"
             "With copy=True it is always new. With copy=False it is a view, or an error.");
    expr.def("__array__", to_array, "dtype"_a = nb::none(), "copy"_a = nb::none(),
             nb::sig("def __array__(self, dtype: typing.Any = None, copy: bool | None = None) -> "
                     "NDArray[typing.Any]"));
    expr.def("item", to_item, nb::sig("def item(self) -> typing.Any"),
             "The number in a scalar or 1x1 image; with several channels, a tuple. Blocks.");
    expr.def("__float__", [](Self self) { return fetch_number("float", self); });
    expr.def("__int__", [](Self self) { return nb::int_(nb::float_(fetch_number("int", self))); });
    expr.def("__bool__", [](Self self) { return fetch_number("bool", self) != 0; });
}

}  // namespace pixfuse::python
