#include "import.hpp"

#include <algorithm>

#include "foreign_array.hpp"

namespace pixfuse::python {
namespace {

using Kind = ForeignArray::Kind;

std::optional<Depth> depth_of(const ForeignArray& array) {
    const std::int64_t bytes = array.kind == Kind::complex ? array.item_bytes / 2 : array.item_bytes;
    const auto among = [bytes](std::initializer_list<Depth> depths) -> std::optional<Depth> {
        for (const Depth depth : depths) {
            if (static_cast<std::int64_t>(size_of(depth)) == bytes) return depth;
        }
        return {};
    };
    switch (array.kind) {
        case Kind::signed_integer: return among({Depth::s8, Depth::s16, Depth::s32});
        case Kind::unsigned_integer: return among({Depth::u8, Depth::u16});
        case Kind::real:
        case Kind::complex: return among({Depth::f16, Depth::f32, Depth::f64});
        case Kind::boolean: return among({Depth::u8});
        default: return {};
    }
}

/// An array's axes as rows, columns and channels.
struct Axes {
    Axes(std::string_view operation, const ForeignArray& array, Role role) {
        const bool is_complex = array.kind == Kind::complex;
        const int most = is_complex ? 2 : 3;
        if (array.rank > most) {
            refuse_value(operation, "an array of rank " + std::to_string(array.rank) +
                                        " is no image, which has " +
                                        (is_complex ? "2 axes if it is complex" : "2 or 3 axes"));
        }
        const bool is_column = role == Role::column || role == Role::column_or_numbers;
        scalar = array.rank == 0 || (array.rank == 1 && role != Role::table && !is_column && !is_complex);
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
                                        std::to_string(max_channels) + ", not " + std::to_string(extents[2]));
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

Image view_of(ForeignArray& array, const Axes& axes, Depth depth) {
    const Size size{static_cast<int>(axes.extents[1]), static_cast<int>(axes.extents[0])};
    Mat mat = Mat::wrap(axes.empty() ? nullptr : array.data, size, {depth, static_cast<int>(axes.extents[2])},
                        axes.empty() || size.height == 1 ? 0 : axes.strides[0],
                        array.device.is_cuda() ? Memory::device : Memory::host, array.device);
    if (array.device.is_cuda()) {
        std::optional<void*> home;
        if (array.home) home = reinterpret_cast<void*>(*array.home);  // NOLINT(performance-no-int-to-ptr)
        mat = detail::with_owner(mat, for_any_thread(array.owner), home);
    }
    auto buffer = std::make_shared<Buffer>(mat);
    buffer->owner = std::move(array.owner);
    // A bool array must hold nothing but 0 and 1.
    buffer->read_only = array.read_only || array.kind == Kind::boolean;
    buffer->library = array.library;
    if (array.ready_on && array.ready_on->captured == nullptr)
        detail::note_write(mat, array.ready_on->stream);
    if (array.guest) buffer->keep_guest(array.guest);
    return {mat, std::move(buffer), axes.scalar};
}

}  // namespace

Imported import_array(std::string_view operation, nb::handle object, Role role) {
    if (const Image* image = instance<Image>(object)) return {.image = *image};
    if (const Slot* slot = instance<Slot>(object))
        return {.image = slot->image ? *slot->image : Image({}, std::make_shared<Buffer>(Mat()))};
    if (instance<Value>(object) != nullptr) return {};
    std::optional<ForeignArray> array = ForeignArray::of(operation, object);
    if (!array) return {};
    const bool is_real = array->kind != Kind::other && array->kind != Kind::complex;
    const bool may_be_numbers =
        role == Role::operand || (role == Role::column_or_numbers && array->extents[0] <= 4);
    if (may_be_numbers && array->rank < 2 && is_real && !array->device.is_cuda())
        return {.numbers = scalar_of(operation, support("numbers_in")(object))};

    const std::optional<Depth> depth = depth_of(*array);
    if (!depth) refuse_type(operation, text_of(support("explain_array_dtype")(object)));
    if (role == Role::output && array->read_only) refuse_value(operation, "the output is read-only");
    const Axes axes(operation, *array, role);
    const bool usable = axes.is_pitched(array->data, static_cast<std::int64_t>(size_of(*depth))) &&
                        !array->swapped && !(role == Role::output && array->kind == Kind::boolean);
    if (usable || axes.empty()) return {.image = view_of(*array, axes, *depth)};

    const nb::object pair = support("stage")(object, array->device.is_cuda());
    if (pair.is_none()) {
        refuse_value(operation, "the rows of this " + type_name_of(object) +
                                    " are not packed, and copying it needs CuPy; make it contiguous");
    }
    const nb::object staging = pair[1];
    ForeignArray packed = ForeignArray::of(operation, staging).value();
    Image image = view_of(packed, Axes(operation, packed, role), *depth);
    image.buffer()->original = pair[0];
    image.buffer()->staging = staging;
    image.buffer()->original_layout = {reinterpret_cast<std::uintptr_t>(array->data), axes.extents,
                                       axes.strides, size_of(*depth)};
    return {.image = std::move(image)};
}

void check_apart(std::string_view operation, std::span<const Image> outputs) {
    const auto is_staged = [](const Image& image) { return image.buffer()->original.is_valid(); };
    if (outputs.size() < 2 || std::ranges::none_of(outputs, is_staged)) return;
    nb::list layouts;
    for (const Image& image : outputs) {
        const Mat& mat = image.mat;
        const auto element = static_cast<std::int64_t>(size_of(mat.depth()));
        const auto [address, extents, strides, element_bytes] =
            is_staged(image)
                ? image.buffer()->original_layout
                : ArrayLayout{reinterpret_cast<std::uintptr_t>(detail::address_of(mat)),
                              {mat.height(), mat.width(), mat.channels()},
                              {static_cast<std::int64_t>(mat.step()), element * mat.channels(), element},
                              size_of(mat.depth())};
        const auto tuple_of = [](const auto& axes) { return nb::make_tuple(axes[0], axes[1], axes[2]); };
        layouts.append(nb::make_tuple(address, tuple_of(extents), tuple_of(strides), element_bytes));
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
    std::vector<double> values;
    values.reserve(4);
    for (const nb::handle item : numbers) values.push_back(number_of(item));
    if (values.empty() || values.size() > max_channels) {
        refuse_value(operation, "a scalar has 1 to " + std::to_string(max_channels) + " numbers, not " +
                                    std::to_string(values.size()));
    }
    return Scalar(values);
}

}  // namespace pixfuse::python
