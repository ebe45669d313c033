#include "import.hpp"

#include <pixfuse/arithmetic.hpp>

#include <algorithm>

#include "channel_guess.hpp"
#include "foreign_array.hpp"
#include "laziness.hpp"
#include "library.hpp"

namespace pixfuse::python {
namespace {

std::optional<Depth> depth_of(const ArrayView& array) {
    const std::int64_t bytes = array.element == Element::complex ? array.item_bytes / 2 : array.item_bytes;
    const auto among = [bytes](std::initializer_list<Depth> depths) -> std::optional<Depth> {
        for (const Depth depth : depths) {
            if (static_cast<std::int64_t>(size_of(depth)) == bytes) return depth;
        }
        return {};
    };
    switch (array.element) {
        case Element::signed_integer: return among({Depth::s8, Depth::s16, Depth::s32});
        case Element::unsigned_integer: return among({Depth::u8, Depth::u16});
        case Element::real:
        case Element::complex: return among({Depth::f16, Depth::f32, Depth::f64});
        case Element::boolean: return among({Depth::u8});
        default: return {};
    }
}

/// An array's axes as rows, columns and channels.
struct Axes {
    Axes(std::string_view operation, const ArrayView& array, Purpose purpose) {
        const bool is_complex = array.element == Element::complex;
        const int most = is_complex ? 2 : 3;
        if (array.rank > most) {
            refuse_value(operation, "an array of rank " + std::to_string(array.rank) +
                                        " is no image, which has " +
                                        (is_complex ? "2 axes if it is complex" : "2 or 3 axes"));
        }
        const bool is_column = purpose == Purpose::column || purpose == Purpose::column_or_numbers;
        scalar =
            array.rank == 0 || (array.rank == 1 && purpose != Purpose::table && !is_column && !is_complex);
        const int first = scalar ? 2 : array.rank == 1 && !is_column ? 1 : 0;
        for (int axis = 0; axis < array.rank; ++axis) {
            extents[first + axis] = array.extents[axis];
            strides[first + axis] = array.strides[axis];
        }
        if (is_complex) {
            extents[2] = 2;
            strides[2] = array.item_bytes / 2;
        }
        if (extents[2] < 1 || extents[2] > max_channels) {
            refuse_value(operation, "the last axis holds the channels, of which there may be 1 to " +
                                        std::to_string(max_channels) + ", not " + std::to_string(extents[2]) +
                                        ". If the layout has them first, move them last: permute(1, 2, 0).");
        }
        if (extents[0] > max_extent || extents[1] > max_extent)
            refuse_value(operation, "an axis may have at most " + std::to_string(max_extent) + " elements");
    }

    bool empty() const { return extents[0] == 0 || extents[1] == 0; }

    /// Whether rows are packed, aligned and in order.
    bool is_pitched(const void* data, std::int64_t element) const {
        const std::int64_t pixel = extents[2] * element;
        return (extents[2] == 1 || strides[2] == element) && (extents[1] == 1 || strides[1] == pixel) &&
               (extents[0] == 1 || (strides[0] >= extents[1] * pixel && strides[0] % element == 0)) &&
               reinterpret_cast<std::uintptr_t>(data) % element == 0;
    }

    std::array<std::int64_t, 3> extents{1, 1, 1};
    std::array<std::int64_t, 3> strides{};
    bool scalar = false;
};

Mat pixels_of(const ArrayView& array, const Axes& axes, Depth depth) {
    const Size size{static_cast<int>(axes.extents[1]), static_cast<int>(axes.extents[0])};
    return Mat::wrap(axes.empty() ? nullptr : array.data, size, {depth, static_cast<int>(axes.extents[2])},
                     axes.empty() || size.height == 1 ? 0 : axes.strides[0],
                     array.device.is_cuda() ? Memory::device : Memory::host, array.device);
}

Traits traits_of(const ArrayView& array, const Axes& axes) {
    return {array.element == Element::boolean   ? Kind::boolean
            : array.element == Element::complex ? Kind::complex
                                                : Kind::plain,
            axes.extents[2] > (axes.scalar ? 1 : max_evident_channels) && array.element != Element::complex};
}

/// cv2's functions write 255 for true, which a copy back makes 1.
bool is_usable(const ArrayView& array, const Axes& axes, Depth depth, bool is_output) {
    return axes.is_pitched(array.data, static_cast<std::int64_t>(size_of(depth))) && !array.swapped &&
           !(is_output && array.element == Element::boolean);
}

Image view_of(ForeignArray& array, const Axes& axes, Depth depth) {
    Mat mat = pixels_of(array, axes, depth);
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
    return {std::move(mat), std::move(buffer), axes.scalar, traits_of(array, axes)};
}

/// Through a packed copy, which the array's own library makes at each use.
Image staged_view_of(std::string_view operation, nb::handle object, const ForeignArray& array,
                     Purpose purpose, Depth depth) {
    const nb::object pair = support("stage")(object, array.device.is_cuda());
    if (pair.is_none()) {
        refuse_value(operation, "the rows of this " + type_name_of(object) +
                                    " are not packed, and copying it needs CuPy; make it contiguous");
    }
    const nb::object staging = pair[1];
    ForeignArray packed = ForeignArray::of(operation, staging).value();
    packed.element = array.element;
    Image image = view_of(packed, Axes(operation, packed, purpose), depth);
    const Axes axes(operation, array, purpose);
    image.buffer->original = pair[0];
    image.buffer->staging = staging;
    image.buffer->original_layout = {reinterpret_cast<std::uintptr_t>(array.data), axes.extents, axes.strides,
                                     size_of(depth)};
    return image;
}

}  // namespace

Imported import_array(std::string_view operation, nb::handle object, Purpose purpose, Tenure tenure) {
    if (const Value* value = instance<Value>(object))
        return value->buffer ? Imported{.image = *static_cast<const Image*>(value)} : Imported{};
    if (const Slot* slot = instance<Slot>(object))
        return {.image = slot->image ? *slot->image : Image({}, std::make_shared<Buffer>(Mat()))};
    std::optional<ForeignArray> array = ForeignArray::of(operation, object);
    if (!array) return {};
    const bool is_real = array->element != Element::other && array->element != Element::complex;
    const bool may_be_numbers = purpose == Purpose::operand || purpose == Purpose::argument ||
                                (purpose == Purpose::column_or_numbers && array->extents[0] <= 4);
    if (may_be_numbers && array->rank < 2 && is_real && !array->device.is_cuda()) {
        if (purpose == Purpose::argument) return {.numbers = Scalar()};
        const Scalar numbers = scalar_of(operation, support("numbers_in")(object));
        return {.numbers = numbers,
                .traits_of_numbers = {array->element == Element::real      ? Kind::plain
                                      : array->element == Element::boolean ? Kind::boolean
                                                                           : Kind::python_int,
                                      numbers.channels() > 1,
                                      array->element == Element::real || array->element == Element::boolean
                                          ? std::nullopt
                                          : depth_of(*array)}};
    }

    const std::optional<Depth> depth = depth_of(*array);
    if (!depth) refuse_type(operation, text_of(support("explain_array_dtype")(object)));
    if (purpose == Purpose::output && array->read_only) refuse_value(operation, "the output is read-only");
    Tensor tensor;
    if (array->is_tensor) {
        if (is_float(*depth)) Tensor::check_floats(operation, object, purpose == Purpose::output);
        tensor = Tensor(object);
        if (tenure == Tenure::lasting || Tracing::current() != nullptr) tensor.watch(array->data);
    }
    const Axes axes(operation, *array, purpose);
    const bool usable = is_usable(*array, axes, *depth, purpose == Purpose::output);
    Image image = usable || axes.empty() ? view_of(*array, axes, *depth)
                                         : staged_view_of(operation, object, *array, purpose, *depth);
    image.buffer->tensor = std::move(tensor);
    return {.image = std::move(image)};
}

std::optional<HomeArrays::Array> HomeArrays::take(std::string_view operation, nb::handle object,
                                                  bool is_output, Uses& uses) {
    const ArrayLibrary& library = ArrayLibrary::of(object);
    const std::optional<ArrayView> array = ArrayView::glimpse(operation, object, library);
    if (!array || !array->device.is_cuda()) return {};
    const std::optional<Depth> depth = depth_of(*array);
    if (!depth) return {};
    const Axes axes(operation, *array, Purpose::stored);
    if (!is_usable(*array, axes, *depth, is_output)) return {};

    if (&library != known_to_be_home_ || uses.home->device() != array->device) {
        const StreamHandle current = library.current_stream(array->device);
        const StreamRef& bound = uses.home          ? uses.home
                                 : entered_stream() ? entered_stream()
                                                    : default_stream(array->device);
        if (!bound->is(array->device, current) || bound->captured != nullptr) return {};
        uses.home = bound;
        known_to_be_home_ = &library;
    }
    if (library.name == ArrayLibrary::Name::torch) {
        if (is_float(*depth)) Tensor::check_floats(operation, object, is_output);
        if (is_output && uses.written_at_home.empty()) uses.written_at_home.reserve(4);
        if (is_output) uses.written_at_home.push_back(nb::borrow(object));
    }
    return Array{pixels_of(*array, axes, *depth), traits_of(*array, axes), axes.scalar};
}

void check_apart(std::string_view operation, std::span<const Image> outputs) {
    const auto is_staged = [](const Image& image) { return image.buffer->is_staged(); };
    if (outputs.size() < 2 || std::ranges::none_of(outputs, is_staged)) return;
    nb::list layouts;
    for (const Image& image : outputs) {
        const Mat& mat = image.mat;
        const auto element = static_cast<std::int64_t>(size_of(mat.depth()));
        const auto [address, extents, strides, element_bytes] =
            is_staged(image)
                ? image.buffer->original_layout
                : ArrayLayout{reinterpret_cast<std::uintptr_t>(detail::address_of(mat)),
                              {mat.height(), mat.width(), mat.channels()},
                              {static_cast<std::int64_t>(mat.step()), element * mat.channels(), element},
                              size_of(mat.depth())};
        const auto triple = [](const auto& axes) { return nb::make_tuple(axes[0], axes[1], axes[2]); };
        layouts.append(nb::make_tuple(address, triple(extents), triple(strides), element_bytes));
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
