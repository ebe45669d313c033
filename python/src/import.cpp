#include "import.hpp"

#include <pixfuse/arithmetic.hpp>

#include <algorithm>

#include "array_axes.hpp"
#include "channel_guess.hpp"
#include "laziness.hpp"
#include "library.hpp"

namespace pixfuse::python {
namespace {

Image view_of(ForeignArray& array, const ArrayAxes& axes) {
    Mat mat = axes.pixels();
    if (array.device.is_cuda()) {
        std::optional<void*> home;
        if (array.home) home = reinterpret_cast<void*>(*array.home);  // NOLINT(performance-no-int-to-ptr)
        mat = detail::with_owner(mat, for_any_thread(array.owner), home);
        if (array.ready_on && array.ready_on->captured == nullptr)
            detail::note_write(mat, array.ready_on->stream);
    }
    auto buffer = std::make_shared<Buffer>(mat);
    buffer->has_mat = false;
    buffer->owner = std::move(array.owner);
    buffer->read_only = array.read_only;
    buffer->library = array.library;
    buffer->producer = std::move(array.producer);
    if (array.guest) buffer->keep_guest(array.guest);
    return {std::move(mat), std::move(buffer), axes.is_scalar, axes.traits};
}

/// Through a packed copy, which the array's own library makes at each use.
Image staged_view_of(std::string_view operation, nb::handle object, const ForeignArray& array,
                     const ArrayAxes& axes, Purpose purpose, const Naming& naming) {
    // The halves of an int64 are channels, so it has no planes.
    const bool is_turned = axes.traits.axes.channels_first && axes.traits.kind == Kind::int64;
    const nb::object pair = support("stage")(object, array.device.is_cuda(), is_turned);
    if (pair.is_none()) {
        refuse_value(operation, "the rows of this " + type_name_of(object) +
                                    " are not packed, and copying it needs CuPy; make it contiguous");
    }
    const nb::object staging = pair[1];
    ForeignArray packed = ForeignArray::of(operation, staging).value();
    packed.element = array.element;
    const ArrayAxes packed_axes =
        ArrayAxes::of(operation, packed, is_output(purpose) ? Purpose::stored : purpose, naming).value();
    Image image = view_of(packed, packed_axes);
    image.buffer->original = pair[0];
    image.buffer->staging = staging;
    image.buffer->original_layout = {reinterpret_cast<std::uintptr_t>(array.data), axes.extents, axes.strides,
                                     image.element_bytes()};
    return image;
}

Imported import_mat(std::string_view operation, const Image& image, Purpose purpose) {
    const Mat& mat = image.mat;
    if (is_for_cv2(purpose) &&
        (mat.items() != 1 || mat.planar() || image.is_int64() || mat.depth() == Depth::bf16))
        refuse_type(operation, "cv2's functions take no batch, planar channels, int64 or bfloat16");
    return {.image = image};
}

}  // namespace

Imported import_array(std::string_view operation, nb::handle object, Purpose purpose, Tenure tenure,
                      const Naming& naming) {
    if (const Value* value = instance<Value>(object))
        return value->buffer ? import_mat(operation, *static_cast<const Image*>(value), purpose) : Imported{};
    if (const Slot* slot = instance<Slot>(object))
        return {.image = slot->image ? *slot->image : Image({}, std::make_shared<Buffer>(Mat()))};
    std::optional<ForeignArray> array = ForeignArray::of(operation, object);
    if (!array) return {};
    if (array->is_tensor && array->element != Element::signed_integer &&
        array->element != Element::unsigned_integer && array->element != Element::boolean)
        Tensor::check_floats(operation, object, is_output(purpose));
    const bool is_real = array->element != Element::other && array->element != Element::complex;
    const bool may_be_numbers = purpose == Purpose::operand || purpose == Purpose::argument ||
                                (purpose == Purpose::column_or_numbers && array->extents[0] <= 4);
    if (may_be_numbers && array->rank < 2 && is_real && !array->device.is_cuda() &&
        naming.of_rank(array->rank) != Layout::nc) {
        const bool is_whole =
            array->element == Element::signed_integer || array->element == Element::unsigned_integer;
        if (purpose == Purpose::argument) return {.numbers = Scalar()};
        const Scalar numbers = scalar_of(operation, support("numbers_in")(object));
        return {.numbers = numbers,
                .traits_of_numbers = {is_whole                             ? Kind::python_int
                                      : array->element == Element::boolean ? Kind::boolean
                                                                           : Kind::plain,
                                      numbers.channels() > 1,
                                      is_whole && array->item_bytes < 8 ? depth_of(*array) : std::nullopt}};
    }

    const std::optional<ArrayAxes> axes = ArrayAxes::of(operation, *array, purpose, naming);
    if (!axes) refuse_type(operation, text_of(support("explain_array_dtype")(object, is_for_cv2(purpose))));
    if (is_output(purpose) && array->read_only) refuse_value(operation, "the output is read-only");
    Tensor tensor;
    if (array->is_tensor) {
        tensor = Tensor(object);
        if (tenure == Tenure::lasting || Tracing::current() != nullptr) tensor.watch(array->data);
    }
    Image image = axes->is_usable() ? view_of(*array, *axes)
                                    : staged_view_of(operation, object, *array, *axes, purpose, naming);
    image.buffer->tensor = std::move(tensor);
    return {.image = std::move(image)};
}

std::optional<HomeArrays::Array> HomeArrays::take(std::string_view operation, nb::handle object,
                                                  bool is_output, const Naming& naming, Uses& uses) {
    const ArrayLibrary& library = ArrayLibrary::of(object);
    const std::optional<ArrayView> array = ArrayView::glimpse(operation, object, library);
    if (!array || !array->device.is_cuda()) return {};
    const auto axes =
        ArrayAxes::of(operation, *array, is_output ? Purpose::output : Purpose::operand, naming);
    if (!axes || !axes->is_usable()) return {};

    if (&library != known_to_be_home_ || uses.home->device() != array->device) {
        const StreamHandle current = library.current_stream(array->device);
        if (library.name == ArrayLibrary::Name::torch) follow_current_stream_of(library);
        const StreamRef bound = uses.home          ? uses.home
                                : entered_stream() ? entered_stream()
                                                   : ambient_stream(array->device);
        if (!bound->is(array->device, current) || bound->captured != nullptr) return {};
        uses.home = bound;
        known_to_be_home_ = &library;
    }
    if (library.name == ArrayLibrary::Name::torch) {
        if (is_float(axes->depth)) Tensor::check_floats(operation, object, is_output);
        if (is_output && uses.written_at_home.empty()) uses.written_at_home.reserve(4);
        if (is_output) uses.written_at_home.push_back(nb::borrow(object));
    }
    return Array{axes->pixels(), axes->traits, axes->is_scalar};
}

void check_apart(std::string_view operation, std::span<const Image> outputs) {
    const auto is_staged = [](const Image& image) { return image.buffer->is_staged(); };
    if (outputs.size() < 2 || std::ranges::none_of(outputs, is_staged)) return;
    nb::list layouts;
    for (const Image& image : outputs) {
        const Mat& mat = image.mat;
        const auto [address, extents, strides, element_bytes] =
            is_staged(image) ? image.buffer->original_layout
                             : ArrayLayout{reinterpret_cast<std::uintptr_t>(detail::address_of(mat)),
                                           {mat.items(), mat.height(), mat.width(), image.channels()},
                                           image.strides(),
                                           image.element_bytes()};
        const auto listed = [](const AxisNumbers& axes) {
            return nb::make_tuple(axes[0], axes[1], axes[2], axes[3]);
        };
        layouts.append(nb::make_tuple(address, listed(extents), listed(strides), element_bytes));
    }
    if (support("any_overlap")(layouts).ptr() == Py_True) refuse_value(operation, "two outputs overlap");
}

Scalar scalar_of(std::string_view operation, nb::handle numbers) {
    const auto number_of = [&](nb::handle item) {
        const double value = PyFloat_AsDouble(item.ptr());
        if (value == -1 && PyErr_Occurred() != nullptr) {
            const nb::python_error error;
            if (error.matches(PyExc_OverflowError)) refuse_value(operation, "a number is too large for 64F");
            refuse_type(operation, "a scalar is made of numbers, not of " + type_name_of(item));
        }
        return value;
    };
    if (!is_sequence(numbers)) return number_of(numbers);
    const std::size_t count = nb::len(numbers);
    if (count == 0 || count > max_channels) {
        refuse_value(operation, "a scalar has 1 to " + std::to_string(max_channels) + " numbers, not " +
                                    std::to_string(count));
    }
    std::array<double, max_channels> values;  // NOLINT(*-member-init): only the first few are used
    for (std::size_t c = 0; c < count; ++c) values[c] = number_of(nb::borrow(peek(numbers, c)));
    return Scalar(std::span<const double>(values.data(), count));
}

Term numbers_of(std::string_view operation, nb::handle numbers) {
    const Scalar values = scalar_of(operation, numbers);
    if (PyBool_Check(numbers.ptr())) return {convert(values, Depth::u8), {Kind::boolean}};
    if (!is_sequence(numbers)) {
        // NumPy's float64 is a Python float too, but it keeps its precision.
        return {values,
                {PyLong_Check(numbers.ptr())         ? Kind::python_int
                 : PyFloat_CheckExact(numbers.ptr()) ? Kind::python_float
                                                     : Kind::plain}};
    }
    bool are_whole = true;
    for (int c = 0; c < values.channels() && are_whole; ++c) {
        const nb::handle item = peek(numbers, c);
        are_whole = !PyFloat_Check(item.ptr()) &&
                    (PyLong_Check(item.ptr()) || support("is_integer")(item).ptr() == Py_True);
    }
    // A short tuple is a colour.
    const bool is_row = values.channels() > (PyList_Check(numbers.ptr()) ? 1 : max_evident_channels);
    return {values, {are_whole ? Kind::python_int : Kind::python_float, is_row}};
}

}  // namespace pixfuse::python
