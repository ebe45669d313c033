#include "parameters.hpp"

#include <nanobind/stl/string_view.h>

#include <algorithm>
#include <climits>

#include "submission.hpp"

namespace pixfuse::python {
namespace {

std::string repr_of(nb::handle object) {
    return nb::repr(object).c_str();
}

bool is_array(nb::handle object) {
    return !is_sequence(object) && nb::hasattr(object, "tolist");
}

}  // namespace

Integers read_integers(Call& call, nb::handle given, std::size_t least, std::size_t most,
                       const char* expected) {
    const nb::object object = is_array(given) ? support("numbers_in")(given) : nb::borrow(given);
    if (!is_sequence(object) || nb::len(object) < least || nb::len(object) > most)
        refuse_type(call.name, std::string("expected ") + expected + ", not " + repr_of(given));
    Integers numbers{{}, nb::len(object)};
    for (std::size_t index = 0; index < numbers.count; ++index)
        numbers[index] = Parameter<int>::read(call, nb::borrow(peek(object, index)));
    return numbers;
}

Expr Parameter<Expr>::read(Call& call, nb::handle object) {
    return call.operand(object);
}

Term Parameter<Term>::read(Call& call, nb::handle object) {
    return call.term(object);
}

Table Parameter<Table>::read(Call& call, nb::handle object) {
    return {call.operand(object, Purpose::table)};
}

Rows Parameter<Rows>::read(Call& call, nb::handle object) {
    // A fused function has taken one axis for a scalar's channels.
    if (const Image* image = instance<Image>(object);
        image != nullptr && image->expr.is_scalar() && image->mat.items() == 1) {
        const Mat column = image->mat.reshape({1, image->channels()}, image->is_int64() ? 2 : 1);
        return {
            call.operand(nb::cast(Image(column, image->buffer, false, {image->traits.kind})), Purpose::rows)};
    }
    return {call.operand(object, Purpose::rows)};
}

std::vector<Expr> Parameter<std::vector<Expr>>::read(Call& call, nb::handle object) {
    if (!has_items(object))
        refuse_type(call.name, "expected a sequence of images, not " + type_name_of(object));
    std::vector<Expr> parts;
    std::vector<nb::object> items = items_of(object);
    parts.reserve(items.size());
    for (const nb::object& item : items) call.look_at(item);
    for (const nb::object& item : items) parts.push_back(call.operand(item));
    call.hold(std::move(items));
    return parts;
}

bool Parameter<bool>::read(Call& call, nb::handle object) {
    if (PyUnicode_Check(object.ptr()))
        refuse_type(call.name, "expected True or False, not " + repr_of(object));
    return static_cast<bool>(nb::bool_(object));
}

int Parameter<int>::read(Call& call, nb::handle object) {
    if (PyIndex_Check(object.ptr()) == 0)
        refuse_type(call.name, "expected an integer, not " + type_name_of(object));
    const Py_ssize_t number = PyNumber_AsSsize_t(object.ptr(), nullptr);
    if (number == -1 && PyErr_Occurred() != nullptr) throw nb::python_error();
    if (number < INT_MIN || number > INT_MAX) refuse_value(call.name, repr_of(object) + " is out of range");
    return static_cast<int>(number);
}

double Parameter<double>::read(Call& call, nb::handle object) {
    if (PyNumber_Check(object.ptr()) == 0)
        refuse_type(call.name, "expected a number, not " + type_name_of(object));
    return scalar_of(call.name, object)[0];
}

Depth Parameter<Depth>::read(Call& call, nb::handle object) {
    return depth_of(call.name, object);
}

Device Parameter<Device>::read(Call& /*call*/, nb::handle object) {
    return Device::parse(text_of(object));  // A torch.device prints as we spell it.
}

StreamRef Parameter<StreamRef>::read(Call& call, nb::handle object) {
    const auto* stream = instance<StreamObject>(object);
    if (stream == nullptr)
        refuse_type(call.name,
                    "expected a pixfuse.Stream, not " + type_name_of(object) + "; see Stream.wrap");
    return stream->bound;
}

ImageShape Parameter<ImageShape>::read(Call& call, nb::handle object) {
    const auto axes = read_integers(call, object, 0, 3, "a shape of at most 3 axes");
    if (axes.count < 2) return {{1, 1}, axes.count == 0 ? 1 : axes[0], true};
    return {{axes[1], axes[0]}, axes.count == 3 ? axes[2] : 1};
}

Size Parameter<Size>::read(Call& call, nb::handle object) {
    const auto numbers = read_integers(call, object, 2, 2, "(width, height)");
    return {numbers[0], numbers[1]};
}

Matrix Parameter<Matrix>::read(Call& call, nb::handle object) {
    const nb::object parts = support("matrix_of")(nb::str(call.name.data(), call.name.size()), object);
    const nb::bytes numbers = nb::cast<nb::bytes>(parts[2]);
    std::vector<double> values(numbers.size() / sizeof(double));
    std::ranges::copy_n(numbers.c_str(), static_cast<std::ptrdiff_t>(numbers.size()),
                        reinterpret_cast<char*>(values.data()));
    return {{nb::cast<int>(parts[0]), nb::cast<int>(parts[1])}, std::move(values)};
}

Weights Parameter<Weights>::read(Call& call, nb::handle object) {
    const Matrix taps = Parameter<Matrix>::read(call, object);
    if (std::min(taps.size().width, taps.size().height) > 1)
        throw ArgumentError(std::string(call.name) + ": the taps must be one row or one column, not " +
                            to_string(taps.size()));
    return taps.values();
}

Point Parameter<Point>::read(Call& call, nb::handle object) {
    const auto numbers = read_integers(call, object, 2, 2, "(x, y)");
    return {numbers[0], numbers[1]};
}

std::vector<int> Parameter<std::vector<int>>::read(Call& call, nb::handle object) {
    const nb::object items = is_array(object) ? support("numbers_in")(object) : nb::borrow(object);
    if (!is_sequence(items))
        refuse_type(call.name, "expected a sequence of integers, not " + repr_of(object));
    std::vector<int> numbers;
    for (const nb::handle item : items) numbers.push_back(Parameter<int>::read(call, item));
    return numbers;
}

Rect Parameter<Rect>::read(Call& call, nb::handle object) {
    const auto numbers = read_integers(call, object, 4, 4, "(x, y, width, height)");
    return {numbers[0], numbers[1], numbers[2], numbers[3]};
}

Margins Parameter<Margins>::read(Call& call, nb::handle object) {
    const bool is_one =
        PyIndex_Check(object.ptr()) != 0 && (!is_array(object) || nb::cast<int>(object.attr("ndim")) == 0);
    if (is_one) {
        const int width = Parameter<int>::read(call, object);
        return {width, width, width, width};
    }
    const auto numbers = read_integers(call, object, 4, 4, "an integer or (top, bottom, left, right)");
    return {numbers[0], numbers[1], numbers[2], numbers[3]};
}

Device device_or_default(Call& call, const Given<std::optional<Device>>& given) {
    const std::optional<Device> device = given.read(call);
    return device ? *device : known_default_device();
}

int read_choice(const Call& call, nb::handle object, std::string_view choices) {
    const auto cause = [&] { return "expected one of " + std::string(choices) + ", not " + repr_of(object); };
    if (!PyUnicode_Check(object.ptr())) refuse_type(call.name, cause());
    const auto word = nb::cast<std::string_view>(object);
    int index = 0;
    for (std::size_t start = 1; start < choices.size(); ++index) {
        const std::size_t end = choices.find('\'', start);
        if (choices.substr(start, end - start) == word) return index;
        start = end + std::string_view("', '").size();
    }
    refuse_value(call.name, cause());
}

}  // namespace pixfuse::python
